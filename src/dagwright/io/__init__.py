"""Reads users' files."""

from dagwright.io.tables import read_table

__all__ = ["read_table"]
