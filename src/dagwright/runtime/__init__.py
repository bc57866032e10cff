"""Compilation, its cache, threads and progress. No other package imports Numba."""
