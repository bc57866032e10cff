"""Decides which of two variables is the cause, from a noise model in each direction."""

import math
from typing import NamedTuple

import numpy as np

from dagwright.numerics.tails import log_chi2_tail, log_normal_tails
from dagwright.runtime.jit import Array
from dagwright.search.noise_models import LEAST_NOISE, NoiseModel

# Each cost's typical difference between the directions, and its weight in the vote. Both come from
# simulated pairs alone: `python -m benchmarks.pair_weights` prints them.
SCALES = np.array([0.29, 0.6, 0.47, 0.99, 0.23, 0.14, 0.29, 0.56, 0.51, 0.2])
WEIGHTS = np.array([0.64, 0.94, 0.9, 0.76, 0.0, 1.28, 0.68, 0.61, 0.42, 1.6])

_CONFIDENT = 0.75
_LEVEL = 0.01
_FEWEST_VALUES = 4
_CLEAR_RATIO = 10.0  # of two p-values
_ROUGH_RATIO = 3.0  # of two sizes of dependence


class Verdict(NamedTuple):
    """`lean` is positive for the first variable as the cause. It counts only if `is_decided`."""

    lean: float
    is_decided: bool
    reason: str


def additive_verdict(forward: NoiseModel, backward: NoiseModel, alpha: float) -> Verdict:
    """The rule of Hoyer et al. (2009): keep the direction whose residuals are independent."""
    lean = forward.additive.log_p - backward.additive.log_p
    better, worse = (forward.additive, backward.additive)[:: 1 if lean >= 0 else -1]
    if worse.log_p < math.log(alpha) <= better.log_p and abs(lean) > math.log(_CLEAR_RATIO):
        return Verdict(lean, True, "additive noise fits in this direction only")
    if better.log_p >= math.log(alpha / _CLEAR_RATIO) and abs(lean) <= math.log(_CLEAR_RATIO):
        return Verdict(lean, False, "additive noise fits about as well in both directions")
    if worse.log_p >= math.log(alpha):
        return Verdict(lean, False, "additive noise fits in both directions")
    if better.log_p >= math.log(alpha / _CLEAR_RATIO) or worse.size > _ROUGH_RATIO * better.size:
        return Verdict(lean, True, "additive noise fits only roughly, but far better this way")
    return Verdict(lean, False, "additive noise fits in neither direction; try cause_effect")


def voted_verdict(forward: NoiseModel, backward: NoiseModel, distinct: int) -> Verdict:
    """A weighted vote of all the costs. Its lean is the log odds, as on simulated pairs."""
    lean = float(WEIGHTS @ np.tanh((costs(backward) - costs(forward)) / SCALES))
    if distinct < _FEWEST_VALUES:
        return Verdict(lean, False, f"a variable takes only {distinct} values")
    if _is_linear_gaussian(forward, backward):
        return Verdict(
            lean, False, "the pair looks linear and Gaussian, which fits both directions"
        )
    if confidence(lean) < _CONFIDENT:
        return Verdict(lean, False, "the evidence for the two directions is too close")
    return Verdict(lean, True, f"the noise is simpler this way (confidence {confidence(lean):.2f})")


def confidence(lean: float) -> float:
    return 1 / (1 + math.exp(-abs(lean)))


def costs(model: NoiseModel) -> Array:
    """Measures that each tend to be lower in the causal direction than in the other."""
    cause, log_spread = _entropy(model.cause), np.log(model.spread).mean()
    log_range = math.log(np.ptp(model.effect) + LEAST_NOISE)
    tests = (model.linear, model.additive, model.scaled)
    return np.array(
        [
            # How far the cause is from independent of the noise, in each of the three models.
            *(-math.exp(test.log_p / 6) for test in tests),
            math.log(model.scaled.size + 3 / len(model.cause)),
            # The likelihood, with any density for the cause and the noise (Kpotufe et al., 2014).
            cause + _entropy(model.residuals),
            cause + _entropy(model.noise) + log_spread,
            # The size of the noise, against the effect's spread and range (Blöbaum et al., 2018).
            log_spread,
            log_spread - log_range,
            math.log(model.residuals.std() + LEAST_NOISE) - log_range,
            # A curve tends to carry the effect further from Gaussian (Janzing et al., 2012).
            -cause,
        ]
    )


def _entropy(values: Array) -> float:
    """From the gaps between order statistics (Vasicek, 1976)."""
    ordered, n = np.sort(values), len(values)
    reach = max(1, round(math.sqrt(n) / 2))
    low, high = np.maximum(np.arange(n) - reach, 0), np.minimum(np.arange(n) + reach, n - 1)
    return float(np.log((ordered[high] - ordered[low] + 1e-9) * n / (high - low)).mean())


def _is_linear_gaussian(forward: NoiseModel, backward: NoiseModel) -> bool:
    """Whether neither Mardia's tests of normality nor a test of either line's residuals object."""
    x, y, n = forward.cause, forward.effect, len(forward.cause)
    e = y - (x @ y / n) * x
    e /= e.std() + 1e-300
    skew = sum(math.comb(3, k) * np.mean(x**k * e ** (3 - k)) ** 2 for k in range(4)) * n / 6
    kurtosis = (np.mean((x * x + e * e) ** 2) - 8) * math.sqrt(n) / 8
    log_p = log_chi2_tail(skew, 4), log_normal_tails(kurtosis)
    return min(*log_p, forward.linear.log_p, backward.linear.log_p) > math.log(_LEVEL / 4)
