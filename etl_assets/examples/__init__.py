"""Tests of a table's SQL: given and expected rows, and two traps."""
