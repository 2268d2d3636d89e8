"""The client of the Feiqiu API."""
