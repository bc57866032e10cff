"""Decomposable scores, one file per family. They know nothing of searches."""
