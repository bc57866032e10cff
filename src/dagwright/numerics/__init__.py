"""Numerical building blocks that know nothing of graphs or tables."""
