"""How well a number for each variable, such as its variance, gives the causal order away."""

import numpy as np

from dagwright.runtime.jit import Array

_MOST_DENSE = 40  # variables
_TIE = 1e-9  # relative; standardised variances differ by rounding alone


def ranks_of(keys: Array) -> Array:
    """Whole numbers in the order of `keys`, equal where those differ by rounding alone."""
    order = np.argsort(keys)
    rises = np.diff(keys[order], prepend=keys[order[0]]) > _TIE * np.abs(keys[order])
    return rises.cumsum()[np.argsort(order)]


def sortability(edges: Array, keys: Array) -> float:
    """The share of directed paths whose key rises from start to end; a tie counts half.

    Paths with the same ends and length count once (Reisach et al., 2021). With none it is 0.5.
    """
    from scipy.sparse import csr_array

    ranks, step = ranks_of(keys), edges if len(edges) <= _MOST_DENSE else csr_array(edges)
    reached, rising, paths = step, 0.0, 0
    while len((ends := reached.nonzero())[0]):
        rising += (1 + np.sign(ranks[ends[1]] - ranks[ends[0]])).sum() / 2
        reached, paths = reached @ step, paths + len(ends[0])
    return float(rising / paths) if paths else 0.5


def explained_shares(correlation: Array) -> Array:
    """Each variable's R² on all the others."""
    return 1 - 1 / np.linalg.inv(correlation).diagonal()
