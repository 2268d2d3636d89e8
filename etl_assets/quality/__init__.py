"""Proving the warehouse right: comparisons, how far it is complete, and what to repair."""
