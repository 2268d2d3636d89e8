"""The seeded history of a tenant. All money here is in fen and all times are in seconds."""
