"""Files that people supply."""
