"""Follows columns through SQL."""
