"""Reads FineReport templates (.cpt) and dashboards (.frm)."""
