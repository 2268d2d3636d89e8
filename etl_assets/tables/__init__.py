"""Table specs: immutable values, read from files with no database or network."""
