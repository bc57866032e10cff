"""What a family pays for its size, in units of twice the log-likelihood."""

import math
from typing import NamedTuple

import numpy as np

from dagwright.runtime.jit import Array, step

MOST_PARENTS = 500
_USUAL_DEGREE = 3.0


class Costs(NamedTuple):
    """Each part is the same for equivalent DAGs, which share their pairs and their family sizes."""

    per_parameter: float
    by_size: Array  # for that many parents; the last entry is infinite
    by_pair: Array  # extra, symmetric and not negative; one row of zeros where there is none


@step
def cost_of_size(costs: Costs, size: int) -> float:
    return costs.by_size[min(size, len(costs.by_size) - 1)]


@step
def cost_of_pair(costs: Costs, node: int, parent: int) -> float:
    return costs.by_pair[min(node, len(costs.by_pair) - 1), parent]


@step
def cost_of_family(costs: Costs, node: int, parents: Array, size: int) -> float:
    total = cost_of_size(costs, size)
    for k in range(size):
        total += cost_of_pair(costs, node, parents[k])
    return total


def cost_of_edge(n_variables: int, n_edges: float | None = None) -> float:
    """Twice the log of the odds against an edge, when a graph has about this many."""
    edges = n_variables * _USUAL_DEGREE / 2 if n_edges is None else n_edges
    pairs = n_variables * (n_variables - 1) / 2
    return 2 * math.log(max((pairs - edges + 1) / (edges + 1), 1.0))


def costs_by_size(per_edge: float, per_parameter: float, n_rows: int, most: int) -> Array:
    """The default's costs. A parent costs more as it uses up rows, since chance gains grow so."""
    inflation = n_rows / np.maximum(n_rows - 2.0 - np.arange(most), 1.0)
    each = (per_edge + per_parameter) * inflation - per_parameter
    return np.concatenate([[0.0], each.cumsum(), [np.inf]])
