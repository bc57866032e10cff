"""Smooth functions of a weight matrix that are 0 for a DAG, and positive otherwise.

Each gives its value and its gradient with respect to the squared weights. Where it is not
defined, or overflows, the value is infinite.
"""

import math
from collections.abc import Callable

import numpy as np

from dagwright.runtime.jit import Array

Acyclicity = Callable[[Array], tuple[float, Array]]


def trace_exponential(weights: Array) -> tuple[float, Array]:
    """NOTEARS's tr exp(W∘W) - d."""
    from scipy.linalg import expm

    with np.errstate(all="ignore"):
        walks = expm(weights.T**2)
    if not np.isfinite(walks).all():
        return math.inf, walks
    return max(float(walks.trace()) - len(weights), 0.0), np.maximum(walks, 0)


def log_determinant(weights: Array) -> tuple[float, Array]:
    """DAGMA's -log det(I - W∘W), defined while the spectral radius of W∘W is under 1."""
    from scipy.linalg import lapack

    factor, pivots, singular = lapack.dgetrf(np.eye(len(weights)) - weights.T**2, True)
    if singular:
        return math.inf, factor
    value = -float(np.log(np.abs(factor.diagonal())).sum())
    walks = lapack.dgetri(factor, pivots, 32 * len(weights), True)[0]
    if not walks.sum(axis=0).min() > 0:  # the test for an M-matrix
        return math.inf, walks
    return max(value, 0.0), np.maximum(walks, 0)
