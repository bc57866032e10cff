"""P-values by shuffling, which stop as soon as the answer is plain."""

import math
from collections.abc import Callable

import numpy as np

from dagwright.numerics.cross_covariance import log_skewed_tail
from dagwright.runtime.jit import Array

_BATCH = 32
_ENOUGH_EXCEEDANCES = 16
_BEYOND_DOUBT = 1e-5
_RISK = 0.01  # of stopping on the wrong side of alpha, for a p that lies just there
_TAIL_FREEDOM = 6.0  # the fitted curve is a chi-square, whose skew keeps it on the safe side


def sequential_log_p(
    observed: float, shuffled: Callable[[int], Array], most: int, alpha: float | None = None
) -> float:
    """Log p of a statistic, where `shuffled(count)` gives that many draws from its null.

    It stops once enough draws have reached the statistic (Besag and Clifford, 1991), or p is
    surely below `alpha`. If no draw reaches it, p comes from a curve fitted to the draws, so that
    strong dependences can be ranked.
    """
    from scipy.special import bdtr

    draws, sure = np.empty(0), math.log(_RISK * alpha if alpha else _BEYOND_DOUBT)
    while True:
        draws = np.append(draws, shuffled(_BATCH))
        reached = np.flatnonzero(draws >= observed - 1e-12)
        if len(reached) >= _ENOUGH_EXCEEDANCES:
            return math.log(_ENOUGH_EXCEEDANCES / (reached[_ENOUGH_EXCEEDANCES - 1] + 1))
        log_p = math.log((len(reached) + 1) / (len(draws) + 1))
        if not len(reached):
            excess = float(observed - draws.mean()) / max(float(draws.std(ddof=1)), 1e-9)
            log_p = min(log_p, log_skewed_tail(excess, _TAIL_FREEDOM))
        is_settled = log_p < sure or (alpha and bdtr(len(reached), len(draws), alpha) < _RISK)
        if is_settled or len(draws) >= most:
            return log_p
