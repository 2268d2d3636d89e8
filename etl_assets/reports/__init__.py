"""What the owner reads: the month's report and the payroll workbook."""
