"""P-values by shuffling, which stop as soon as the answer is plain."""

import math
from collections.abc import Callable

import numpy as np

from dagwright.numerics.cross_covariance import log_skewed_tail
from dagwright.runtime.jit import Array

_BATCH = 32
_ENOUGH_EXCEEDANCES = 16
_BEYOND_DOUBT = 8.0  # standard deviations
_TAIL_FREEDOM = 6.0  # as skewed as any null distribution that was measured


def sequential_log_p(observed: float, shuffled: Callable[[int], Array], most: int) -> float:
    """Log p of a statistic, where `shuffled(count)` gives that many draws from its null.

    It stops once enough draws have reached the statistic (Besag and Clifford, 1991). If none
    does, p comes from a curve fitted to the draws, so that strong dependences can be ranked.
    """
    draws = np.empty(0)
    while len(draws) < most:
        draws = np.append(draws, shuffled(_BATCH))
        reached = np.flatnonzero(draws >= observed - 1e-12)
        if len(reached) >= _ENOUGH_EXCEEDANCES:
            return math.log(_ENOUGH_EXCEEDANCES / (reached[_ENOUGH_EXCEEDANCES - 1] + 1))
        excess = float(observed - draws.mean()) / max(float(draws.std(ddof=1)), 1e-9)
        if excess > _BEYOND_DOUBT and not len(reached):
            return log_skewed_tail(excess, _TAIL_FREEDOM)
    counted = math.log((len(reached) + 1) / (len(draws) + 1))
    return counted if len(reached) else min(counted, log_skewed_tail(excess, _TAIL_FREEDOM))
