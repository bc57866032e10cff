"""The moments of a table's statistic over all the tables that have its margins."""

import numpy as np

from dagwright.runtime.jit import Array, step

# A series gives a cell's moments above this expected count, and this multiple of its dispersion.
# Neither is a round number, so that rounding never decides.
_FEWEST, _SERIES_FROM = 3.0000123, 5.0000123


def log_counts(n_rows: int) -> Array:
    """log k for each count up to `n_rows`, with 0 for k = 0."""
    return np.log(np.maximum(np.arange(n_rows + 1.0), 1.0))


@step
def pearson_variance(
    n: int, r: int, c: int, x_inverses: float, y_inverses: float
) -> tuple[float, float]:
    """The exact variance of Pearson's statistic on `n` rows with `r` by `c` levels, in two parts.

    The first comes from pairs of rows that share a cell, and the second from single rows in cells
    where two rare levels meet. The inverses are the sums of one over each level's count.
    """
    if n < 3:
        return 0.0, 0.0
    less_one, less_two = 1 / (n - 1), 1 / (n - 2)
    x_uneven, y_uneven = (n * x_inverses - r * r) * less_two, (n * y_inverses - c * c) * less_two
    x_even, y_even = (r - 1) * (n - r) * less_one, (c - 1) * (n - c) * less_one
    quadratic = 2 * n / max(n - 3, 1) * (x_even - x_uneven) * (y_even - y_uneven)
    return quadratic, n * less_one * n * x_uneven * y_uneven


@step
def deviance_moments(
    of_x: Array, of_y: Array, n: int, logs: Array, scratch: Array
) -> tuple[float, float, float]:
    """G-square's mean given its margins, and its variance in the two parts that Pearson's has.

    The first part is given as a ratio to Pearson's, which each cell's own distribution tells. The
    second is the variance of the cells' slopes, less what fixed margins hold constant.

    A cell's moments follow from its two totals, so levels with equal totals are worked out once.
    """
    by_column, x_totals, y_totals = scratch[0], scratch[1], scratch[2]
    x_times, y_times = scratch[3], scratch[4]
    n_x, n_y = _distinct(of_x, x_totals, x_times), _distinct(of_y, y_totals, y_times)
    mean = own = pearson = squares = overall = 0.0
    share, less_one, less_two = 1 / n, 1 / (n - 1), 1 / max(n - 2, 1)
    for j in range(n_y):
        by_column[j] = 0.0
    for i in range(n_x):
        a, by_row = int(x_totals[i]), 0.0
        for j in range(n_y):
            b, times = int(y_totals[j]), x_times[i] * y_times[j]
            expected, dispersion = a * share * b, (n - a) * share * (n - b) * less_one
            skew = (n - 2 * a) * share * (n - 2 * b) * less_two
            if expected > max(_FEWEST, _SERIES_FROM * dispersion):
                cell = _by_series(expected, dispersion, skew)
            else:
                cell = _by_summing(a, b, n, logs, expected, dispersion * expected, skew)
            mean, slope = mean + times * cell[0], cell[1]
            own, pearson = own + times * cell[2], pearson + times * cell[3]
            squares += times * slope * slope * a * b
            by_row += y_times[j] * b * slope
            by_column[j] += x_times[i] * a * slope
        squares -= x_times[i] * a * by_row * by_row * share
        overall += x_times[i] * a * by_row * share
    for j in range(n_y):
        squares -= y_times[j] * y_totals[j] * by_column[j] ** 2 * share
    ratio = own / pearson if pearson > 1e-9 else 0.0
    return mean, ratio, max(squares + overall * overall, 0.0) * less_one


@step
def _distinct(margin: Array, totals: Array, times: Array) -> int:
    """List the different totals, and how often each occurs. Returns their number."""
    count = 0
    for total in margin:
        totals[count], times[count], place = total, 0.0, 0
        while totals[place] != total:
            place += 1
        times[place] += 1
        count += place == count
    return count


@step
def _by_summing(
    a: int, b: int, n: int, logs: Array, expected: float, variance: float, skew: float
) -> tuple[float, float, float, float]:
    """For a hypergeometric count: the mean of its deviance, that deviance's slope on the count,
    the variance round the slope, and the same variance for Pearson's term."""
    weight, total, first, second, cross, fourth = 1.0, 0.0, 0.0, 0.0, 0.0, 0.0
    for k in range(max(0, a + b - n), min(a, b) + 1):
        term, offset = k * logs[np.uint32(k)], k - expected
        total += weight
        first += weight * term
        second += weight * term * term
        cross += weight * term * offset
        fourth += weight * offset**4
        weight *= (a - k) * (b - k) / ((k + 1) * (n - a - b + k + 1))
        if k >= 2 and weight < 1e-6 * total:
            break
    scale = 1 / total
    first, slope = first * scale, cross * scale / variance
    log_expected = logs[np.uint32(a)] + logs[np.uint32(b)] - logs[np.uint32(n)]
    return (
        2 * (first - expected * log_expected),
        2 * (slope - log_expected - 1),
        4 * (second * scale - first * first - slope * slope * variance),
        (fourth * scale - variance * (variance + skew * skew)) / expected**2,
    )


@step
def _by_series(
    expected: float, dispersion: float, skew: float
) -> tuple[float, float, float, float]:
    """The same, in powers of one over the expected count. The cubic term stands for all higher."""
    inverse = 1 / expected
    excess = 1 + (dispersion / 2 - skew / 3) * inverse + 0.8 * (dispersion * inverse) ** 3
    excess += (dispersion * (dispersion - skew) + skew * skew / 6) * inverse**2
    pearson = 2 * dispersion**2
    return dispersion * excess, (skew - dispersion) * inverse, pearson * excess**2, pearson
