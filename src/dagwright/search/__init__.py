"""Searches over graphs. They see data only through a test or a score."""
