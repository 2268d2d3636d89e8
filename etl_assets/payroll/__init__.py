"""Closing a month's payroll, and explaining a payslip."""
