"""The steps that several methods share, from a table to a result."""
