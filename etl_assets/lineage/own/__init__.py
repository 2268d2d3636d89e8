"""The lineage of the warehouse itself, derived from the table files."""
