"""A Dagster data warehouse for billiards halls on the Feiqiu point-of-sale service."""
