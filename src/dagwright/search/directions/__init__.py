"""Searches that direct every edge, by the shape of the noise or by optimisation."""
