"""Tells rows that follow one another in time from rows that are only sorted."""

import numpy as np

from dagwright.data.table import Table
from dagwright.runtime.jit import Array, kernel

_FEWEST_ROWS, _MOST_ROWS = 40, 400
_FAR = 8  # rows
_STRONG = 0.5
_MOSTLY = 0.6  # the share of closer neighbours at about that autocorrelation
_BEYOND_CHANCE = 4.5  # standard errors


def autocorrelations(table: Table) -> dict[int, float]:
    """The lag-1 autocorrelation of each column in which it is strong.

    In such a column a value is mostly closer to the next one than to one several rows on. That is
    not so where rows are sorted by domain, or by a column that others depend on. Only the first rows
    are screened in this way, so independent rows cost next to nothing.
    """
    if table.rows is None or table.n_rows < _FEWEST_ROWS:
        return {}
    head = np.require(table.rows[:_MOST_ROWS, : table.n_variables], requirements="CW")
    counts = np.zeros((4, head.shape[1]))
    _count(head, counts)
    closer, farther, rises, falls = counts
    compared = closer + farther
    strong = (closer > _MOSTLY * compared) & (
        (closer - farther) ** 2 > _BEYOND_CHANCE**2 * compared
    )
    if not strong.any():
        return {}
    # A sorted column is smooth, and so is what follows it closely. A clock has even steps.
    is_sorted = np.minimum(rises, falls) < 0.1 * (rises + falls)
    moves = np.abs(np.diff(head[:, is_sorted & strong], axis=0))
    if len(moves.T) and (np.abs(moves - moves[0]) > 1e-6 * moves[0]).mean(axis=0).max() > 0.9:
        return {}
    columns = np.flatnonzero(strong & ~is_sorted & (rises + falls > len(head) / 10))
    centred = np.nan_to_num(table.rows[:, columns] - np.nanmean(table.rows[:, columns], axis=0))
    found = (centred[1:] * centred[:-1]).sum(axis=0) / (centred**2).sum(axis=0)
    return {int(c): float(r) for c, r in zip(columns, found, strict=True) if r >= _STRONG}


@kernel
def _count(head: Array, counts: Array) -> None:
    closer, farther, rises, falls = counts[0], counts[1], counts[2], counts[3]
    for row in range(len(head) - _FAR):
        now, following, later = head[row], head[row + 1], head[row + _FAR]
        for column in range(len(now)):
            near, far = following[column] - now[column], abs(later[column] - now[column])
            closer[column] += abs(near) < far
            farther[column] += abs(near) > far
            rises[column] += near > 0
            falls[column] += near < 0
