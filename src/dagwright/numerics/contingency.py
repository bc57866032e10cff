"""Chi-square and G-square summed over strata, with p-values that hold on sparse tables.

The chi-square distribution fits only where cells are well filled. So each table also gives the
mean and variance that its statistic has over all tables with the same margins. Where these differ
from chi-square's, the tail is matched to them.
"""

import math
from typing import NamedTuple

import numpy as np

from dagwright.numerics.tails import log_chi2_tail
from dagwright.runtime.jit import Array, kernel, step

# The places in a row of totals. EVENTS is the expected number of the coincidences that move the
# statistic: with few of them, it takes only a few values.
STATISTIC, FREEDOM, MEAN, VARIANCE, EVENTS, ROWS = range(6)
N_TOTALS = 6

_SERIES_FROM = 8.0  # the expected count above which a series gives a cell's moments
_CLOSE_MEAN, _CLOSE_VARIANCE, _MANY_EVENTS = 0.14, 0.1, 4.0


class Crosstab(NamedTuple):
    """Scratch for one table, which is `cells[x * y_levels + y]`."""

    cells: Array
    margins: Array  # [side, i]: the totals of the levels that occur
    slopes: Array  # by column


@kernel
def new_crosstab(most_levels: int) -> Crosstab:
    return Crosstab(
        np.zeros(most_levels**2, np.int32),
        np.zeros((2, most_levels), np.int64),
        np.zeros(most_levels),
    )


def log_counts(n_rows: int) -> Array:
    """log k for each count up to `n_rows`, with 0 for k = 0."""
    return np.log(np.maximum(np.arange(n_rows + 1.0), 1.0))


@step
def add_table(tab: Crosstab, x_levels: int, y_levels: int, logs: Array, totals: Array) -> None:
    """Add one stratum's table to the totals: G-square, or with no `logs` Pearson's chi-square."""
    cells, margins = tab.cells, tab.margins
    for j in range(y_levels):
        margins[1, j] = 0
    n = 0
    for i in range(x_levels):
        size = 0
        for j in range(y_levels):
            size += cells[i * y_levels + j]
            margins[1, j] += cells[i * y_levels + j]
        margins[0, i] = size
        n += size
    statistic = 0.0
    for i in range(x_levels):
        for j in range(y_levels if margins[0, i] else 0):
            count = cells[i * y_levels + j]
            if len(logs):
                logged = logs[count] + logs[n] - logs[margins[0, i]] - logs[margins[1, j]]
                statistic += 2 * count * logged
            elif margins[1, j]:
                expected = margins[0, i] * margins[1, j] / n
                statistic += (count - expected) ** 2 / expected
    totals[ROWS] += n
    add_null_moments(tab, x_levels, y_levels, n, logs, statistic, totals)


@step
def add_null_moments(
    tab: Crosstab,
    x_levels: int,
    y_levels: int,
    n: int,
    logs: Array,
    statistic: float,
    totals: Array,
) -> None:
    """Add a statistic, and what independence leads one to expect of it given `tab.margins`."""
    r, x_inverses, x_pairs, x_spread = _summarise(tab.margins[0], x_levels, n)
    c, y_inverses, y_pairs, y_spread = _summarise(tab.margins[1], y_levels, n)
    if r < 2 or c < 2:
        return
    mean = (r - 1) * (c - 1) * n / (n - 1)
    quadratic, linear = pearson_variance(n, r, c, x_inverses, y_inverses)
    if len(logs):
        mean, ratio, linear = _deviance_moments(tab, r, c, n, logs)
        quadratic *= ratio
    totals[STATISTIC] += statistic
    totals[FREEDOM] += (r - 1) * (c - 1)
    totals[MEAN] += mean
    totals[VARIANCE] += quadratic + linear
    totals[EVENTS] += min(x_spread * y_spread, x_pairs * y_pairs / (2 * n)) / (n - 1)


@step
def _summarise(margin: Array, levels: int, n: int) -> tuple[int, float, float, float]:
    """Move the levels that occur to the front. Returns their number, and three sums over them."""
    present, inverses, pairs, spread = 0, 0.0, 0.0, 0.0
    for i in range(levels):
        size = margin[i]
        if size:
            margin[present] = size
            present += 1
            inverses += 1 / size
            pairs += size * (size - 1)
            spread += size * float(n - size) ** 2
    return present, inverses, pairs, spread / (n * n)


@step
def pearson_variance(
    n: int, r: int, c: int, x_inverses: float, y_inverses: float
) -> tuple[float, float]:
    """The exact variance of Pearson's statistic given the margins (Haldane, 1940; Dawson, 1954).

    Its first part comes from pairs of rows that share a cell, and its second from single rows in
    cells where two rare levels meet. The inverses are the sums of one over each level's count.
    """
    if n < 3:
        return 0.0, 0.0
    x_uneven, y_uneven = (n * x_inverses - r * r) / (n - 2), (n * y_inverses - c * c) / (n - 2)
    x_even, y_even = (r - 1) * (n - r) / (n - 1), (c - 1) * (n - c) / (n - 1)
    quadratic = 2 * n / max(n - 3, 1) * (x_even - x_uneven) * (y_even - y_uneven)
    return quadratic, n * n / (n - 1) * x_uneven * y_uneven


@step
def _deviance_moments(
    tab: Crosstab, r: int, c: int, n: int, logs: Array
) -> tuple[float, float, float]:
    """G-square's exact mean, and its variance in the two parts that Pearson's has.

    The first part is given as a ratio to Pearson's, which each cell's own distribution tells. The
    second is the variance of the cells' slopes, less what fixed margins hold constant.
    """
    margins, by_column = tab.margins, tab.slopes
    mean = own = pearson = squares = overall = 0.0
    for j in range(c):
        by_column[j] = 0.0
    for i in range(r):
        a, by_row = margins[0, i], 0.0
        for j in range(c):
            b = margins[1, j]
            cell_mean, slope, cell_own, cell_pearson = _cell_moments(a, b, n, logs)
            mean, own, pearson = mean + cell_mean, own + cell_own, pearson + cell_pearson
            squares += a * b * slope * slope
            by_row += b * slope
            by_column[j] += a * slope
        squares -= a * by_row * by_row / n
        overall += a * by_row / n
    for j in range(c):
        squares -= margins[1, j] * by_column[j] ** 2 / n
    ratio = own / pearson if pearson > 1e-9 else 0.0
    return mean, ratio, max(squares + overall * overall, 0.0) / (n - 1)


@step
def _cell_moments(a: int, b: int, n: int, logs: Array) -> tuple[float, float, float, float]:
    """For a hypergeometric count: the mean of its deviance, that deviance's slope on the count,
    the variance round the slope, and the same variance for Pearson's term."""
    share = 1 / n
    expected = a * b * share
    inverse = 1 / expected
    dispersion = (n - a) * (n - b) * share / (n - 1)
    skew = (n - 2 * a) * (n - 2 * b) * share / max(n - 2, 1)
    if expected > _SERIES_FROM:
        excess = 1 + (dispersion / 2 - skew / 3) * inverse
        excess += (dispersion * (dispersion - skew) + skew * skew / 6) * inverse**2
        pearson = 2 * dispersion**2
        return dispersion * excess, (skew - dispersion) * inverse, pearson * excess**2, pearson
    weight, total, first, second, cross, fourth = 1.0, 0.0, 0.0, 0.0, 0.0, 0.0
    for k in range(max(0, a + b - n), min(a, b) + 1):
        term, offset = k * logs[k], k - expected
        total += weight
        first += weight * term
        second += weight * term * term
        cross += weight * term * offset
        fourth += weight * offset**4
        weight *= (a - k) * (b - k) / ((k + 1) * (n - a - b + k + 1))
        if k >= 2 and weight < 1e-7 * total:
            break
    variance, scale = dispersion * expected, 1 / total
    first, slope = first * scale, cross * scale / variance
    log_expected = logs[a] + logs[b] - logs[n]
    return (
        2 * (first - expected * log_expected),
        2 * (slope - log_expected - 1),
        4 * (second * scale - first * first - slope * slope * variance),
        (fourth * scale - variance * (variance + skew * skew)) * inverse**2,
    )


@step
def log_p_of_totals(totals: Array) -> float:
    """Minus infinity where no stratum has two levels of both variables: there is no answer.

    NaN where there are not even two rows.
    """
    statistic, freedom, events = totals[STATISTIC], totals[FREEDOM], totals[EVENTS]
    mean, variance = totals[MEAN], totals[VARIANCE]
    if freedom == 0:
        return -math.inf if totals[ROWS] >= 2 else math.nan
    if (
        abs(mean - freedom) < _CLOSE_MEAN * math.sqrt(2 * freedom)
        and abs(variance / (2 * freedom) - 1) < _CLOSE_VARIANCE
        and events > _MANY_EVENTS
    ):
        return log_chi2_tail(statistic, freedom)
    if variance < 1e-9 or events == 0:  # the margins fix the statistic
        return 0.0
    # Few events make the statistic skewed, and call for a continuity correction of half an event.
    shape = max(1.0, min(freedom, 2 * mean * mean / variance, 8 * events))
    z = (statistic - mean) / math.sqrt(variance) - 0.5 / math.sqrt(events)
    return log_chi2_tail(shape + z * math.sqrt(2 * shape), shape)
