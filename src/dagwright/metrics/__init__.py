"""How far a learned graph is from the truth."""

from dagwright.metrics.identification import adjustment_distance
from dagwright.metrics.sortability import r2_sortability, varsortability
from dagwright.metrics.structural import (
    adjacency_precision,
    adjacency_recall,
    arrowhead_precision,
    arrowhead_recall,
    endpoint_shd,
    shd,
)

__all__ = [
    "adjacency_precision",
    "adjacency_recall",
    "adjustment_distance",
    "arrowhead_precision",
    "arrowhead_recall",
    "endpoint_shd",
    "r2_sortability",
    "shd",
    "varsortability",
]
