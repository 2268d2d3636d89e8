"""Tells the operator of each incident once, and of its end."""
