"""Running unattended: run reports and alerts."""
