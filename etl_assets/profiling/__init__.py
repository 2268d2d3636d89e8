"""What a table's columns really hold."""
