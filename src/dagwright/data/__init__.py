"""The typed table that every method reads, and the checks on it."""
