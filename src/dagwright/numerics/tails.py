"""Logarithms of upper tail probabilities, compiled, and finite far beyond where p underflows."""

import math

from dagwright.runtime.jit import step

_PRECISION = 1e-15
_TINY = 1e-300


@step
def log_normal_tails(z: float) -> float:
    """log P(|Z| > |z|) for a standard normal Z."""
    x = abs(z) / math.sqrt(2.0)
    if x < 25.0:
        return math.log(math.erfc(x))
    return -x * x - math.log(x * math.sqrt(math.pi)) + math.log1p(-0.5 / (x * x))


@step
def log_chi2_tail(statistic: float, freedom: float) -> float:
    """log P(chi-square > statistic): the incomplete gamma function, by series or fraction."""
    a, x = freedom / 2, statistic / 2
    if x <= 0.0 or a <= 0.0:
        return 0.0
    if not x < math.inf:
        return -x
    log_front = a * math.log(x) - x - math.lgamma(a)
    if x < a + 1:
        term = total = 1 / a
        while term > total * _PRECISION:
            a += 1
            term *= x / a
            total += term
        return math.log1p(-total * math.exp(log_front))
    b = x + 1 - a
    c, d = 1 / _TINY, 1 / b
    fraction = d
    for i in range(1, 100_000):
        b += 2
        d = 1 / (b - i * (i - a) * d)
        c = b - i * (i - a) / c
        fraction *= c * d
        if abs(c * d - 1) < _PRECISION:
            break
    return log_front + math.log(fraction)


@step
def log_beta_head(x: float, a: float, b: float) -> float:
    """log P(Beta(a, b) < x): the incomplete beta function, by its continued fraction."""
    if x >= 1.0:
        return 0.0
    if not x > 0.0:
        return -math.inf if x <= 0.0 else x
    mirrored = x > (a + 1) / (a + b + 2)
    if mirrored:
        x, a, b = 1 - x, b, a
    c, d = 1.0, 1 / (1 - (a + b) * x / (a + 1))
    fraction = d
    for i in range(2, 200_000):
        m = i // 2
        top = -(a + m) * (a + b + m) if i % 2 else m * (b - m)
        term = top * x / ((a + i - 1) * (a + i))
        d = 1 / (1 + term * d)
        c = 1 + term / c
        fraction *= c * d
        if i % 2 and abs(c * d - 1) < _PRECISION:
            break
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    log_head = a * math.log(x) + b * math.log1p(-x) - log_beta + math.log(fraction / a)
    return math.log1p(-math.exp(log_head)) if mirrored else log_head


@step
def combined(log_p: float, other_log_p: float, share: float) -> float:
    """One log p from two independent ones, when the first gets `share` of the level (Tippett)."""
    if min(log_p, other_log_p) < -30:
        return min(log_p - math.log(share), other_log_p - math.log(1 - share))
    first = -math.log1p(-min(math.exp(log_p), 1 - 1e-16)) / share
    second = -math.log1p(-min(math.exp(other_log_p), 1 - 1e-16)) / (1 - share)
    return math.log(-math.expm1(-min(first, second)))
