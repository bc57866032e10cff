"""Means and sums of products within groups of rows, in one pass whatever their number."""

import numpy as np

from dagwright.runtime.jit import Array, kernel


def centred_by_group(values: Array, group: Array) -> Array:
    """A copy less each group's means. NaN stays, and does not count."""
    # Without its first row, a large offset costs the sums no digits.
    centred = np.subtract(values, np.nan_to_num(values[0]), order="C")
    sums, counts = np.zeros((2, group.max() + 1, values.shape[1]))
    _centre(centred, group.astype(np.int64), sums, counts)
    return centred


@kernel
def _centre(values: Array, group: Array, sums: Array, counts: Array) -> None:
    for row in range(len(values)):
        own, total, count = values[row], sums[group[row]], counts[group[row]]
        for column in range(len(own)):
            is_seen = own[column] == own[column]
            total[column] += own[column] if is_seen else 0.0
            count[column] += is_seen
    for row in range(len(values)):
        own, total, count = values[row], sums[group[row]], counts[group[row]]
        for column in range(len(own)):
            own[column] -= total[column] / count[column]


def products_by_group(columns: Array, start: Array) -> Array:
    """`[group, i, j]`, for a few `columns[i, row]` whose groups begin at the rows `start`."""
    sums = np.empty((len(start), len(columns), len(columns)))
    for i, column in enumerate(columns):
        part = np.add.reduceat(column * columns[: i + 1], start, axis=1).T
        sums[:, i, : i + 1] = sums[:, : i + 1, i] = part
    return sums
