"""Backing the warehouse up, and restoring it."""
