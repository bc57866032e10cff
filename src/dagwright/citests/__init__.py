"""Conditional-independence tests, one family a file. They know nothing of searches."""
