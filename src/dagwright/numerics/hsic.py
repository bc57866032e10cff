"""The Hilbert-Schmidt independence criterion (Gretton et al., 2005), from low-rank features."""

import math

import numpy as np

from dagwright.numerics.cross_covariance import log_skewed_tail
from dagwright.runtime.jit import Array


class Embedding:
    """A variable's centred kernel matrix, as `features.T @ features`."""

    def __init__(self, features: Array) -> None:
        self.features = features - features.mean(axis=1, keepdims=True)
        n, gram = features.shape[1], self.features @ self.features.T
        diagonal = np.einsum("ji,ji->i", self.features, self.features)
        self.trace, self.square = float(gram.trace()), float(np.vdot(gram, gram))
        self.freedom = self.square**3 / max(float(np.vdot(gram @ gram, gram)) ** 2, 1e-300)
        # The two terms of the variance under shuffling (Kazi-Aoual et al., 1995).
        self.spread = (n - 1) * self.square - self.trace**2
        self.unevenness = n * (n + 1) * float(diagonal @ diagonal) - (n - 1) * (
            self.trace**2 + 2 * self.square
        )


def overlap(a: Array, b: Array) -> float:
    """The trace of the product of two kernel matrices, from their features: n² times HSIC."""
    covariance = a @ b.T
    return float(np.vdot(covariance, covariance))


def gamma_log_p(a: Embedding, b: Embedding, observed: float) -> float:
    """Log p of an overlap, by a shifted gamma with its exact mean and variance under shuffling."""
    n = a.features.shape[1]
    variance = 2 * a.spread * b.spread / ((n - 1) ** 2 * (n + 1) * (n - 2))
    variance += a.unevenness * b.unevenness / math.perm(n + 1, 5)
    mean = a.trace * b.trace / (n - 1)
    if not variance > 1e-14 * mean**2:
        return 0.0
    return log_skewed_tail((observed - mean) / math.sqrt(variance), a.freedom * b.freedom)
