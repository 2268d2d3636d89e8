"""From the JSON of a record to its key, day, hash and typed values."""
