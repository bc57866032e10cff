"""How far a standardised variable is from Gaussian, by the approximation of Hyvärinen (1998).

The logarithm and the exponential are single-precision polynomials, so that the loops vectorise.
Their errors, under 1e-6, are far below the sampling error of any table.
"""

import numpy as np

from dagwright.runtime.jit import Array, kernel, step

_EVEN_WEIGHT, _ODD_WEIGHT, _GAUSSIAN_LOG_COSH = 79.047, 7.4129, 0.37457
_LOG_2 = float(np.log(2))
_ZERO, _HALF, _FAR = np.float32(0), np.float32(0.5), np.float32(16)


def _fitted(function: np.ufunc, low: float, high: float, degree: int) -> tuple[np.float32, ...]:
    series = np.polynomial.Chebyshev.interpolate(function, degree, (low, high))
    return tuple(series.convert(kind=np.polynomial.Polynomial).coef[::-1].astype(np.float32))


_EXP = _fitted(np.exp, -1, 0, 7)
_LOG1P = _fitted(np.log1p, 0, 1, 7)


@step
def _polynomial(c: tuple[np.float32, ...], x: np.float32) -> np.float32:
    high = ((c[0] * x + c[1]) * x + c[2]) * x + c[3]
    return (((high * x + c[4]) * x + c[5]) * x + c[6]) * x + c[7]


@step
def _decay(x: np.float32) -> np.float32:
    """exp(-x), for x >= 0."""
    root = _polynomial(_EXP, -x / _FAR)
    root *= root
    root *= root
    root *= root
    return root * root if x < _FAR else _ZERO


@step
def mixture_negentropy(x: Array, x_weight: float, y: Array, y_weight: float) -> float:
    """The negentropy of a weighted sum of two variables, which must have mean 0 and variance 1."""
    even = odd = 0.0
    for row in range(len(x)):
        value = np.float32(x_weight * x[row] + y_weight * y[row])
        size = abs(value)
        even += float(size + _polynomial(_LOG1P, _decay(size + size)))
        odd += float(value * _decay(_HALF * value * value))
    log_cosh = even / len(x) - _LOG_2
    return _EVEN_WEIGHT * (log_cosh - _GAUSSIAN_LOG_COSH) ** 2 + _ODD_WEIGHT * (odd / len(x)) ** 2


@kernel
def negentropies(series: Array) -> Array:
    """For each standardised row of `series`. If it is Gaussian, 2n times this is chi-square(2)."""
    found = np.empty(len(series))
    for i in range(len(series)):
        found[i] = mixture_negentropy(series[i], 1.0, series[i], 0.0)
    return found
