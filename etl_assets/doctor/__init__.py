"""Compares the real API and the stored records with what the table files and mappings expect."""
