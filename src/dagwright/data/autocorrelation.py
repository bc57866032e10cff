"""Tells rows that follow one another in time from rows that are only sorted."""

import numpy as np

from dagwright.data.table import Table
from dagwright.runtime.jit import Array, kernel

_FEWEST_ROWS, _MOST_ROWS = 40, 400
_FAR = 8  # rows
_STRONG = 0.5
_MOSTLY = 0.6  # the share of closer neighbours at about that autocorrelation
_JUMP = 3.0  # times the mean size of a move
_BEYOND_CHANCE = 4.5  # standard errors


def autocorrelations(table: Table) -> dict[int, float]:
    """The lag-1 autocorrelation of each column in which it is strong.

    In such a column a value is mostly closer to the next one than to one several rows on. That is
    not so where rows are sorted by domain, or by a column that others depend on. Only the first
    rows are screened in this way, so independent rows cost next to nothing.
    """
    if table.rows is None or table.n_rows < _FEWEST_ROWS:
        return {}
    head = table.rows[:_MOST_ROWS, : table.n_variables]
    columns = np.flatnonzero(_is_smooth(head))
    if not len(columns):
        return {}
    head = head[:, columns]
    moves = np.nan_to_num(np.diff(head, axis=0, prepend=head[:1]))
    rises, falls, sizes = (moves > 0).sum(axis=0), (moves < 0).sum(axis=0), np.abs(moves)
    # A sorted column is smooth, and so is what follows it closely. A clock has even steps.
    is_sorted = np.minimum(rises, falls) < 0.1 * (rises + falls)
    is_uneven = (np.abs(sizes - sizes[1]) > 1e-6 * sizes[1]).mean(axis=0) > 0.9
    if (is_sorted & is_uneven).any():
        return {}
    # Many small domains also bring neighbours closer, but only by the jumps between them.
    jumps = moves * (sizes > _JUMP * sizes.sum(axis=0) / np.maximum(rises + falls, 1))
    varies = rises + falls > len(head) / 10
    columns = columns[~is_sorted & varies & _is_smooth(head - jumps.cumsum(axis=0))]
    centred = np.nan_to_num(table.rows[:, columns] - np.nanmean(table.rows[:, columns], axis=0))
    found = (centred[1:] * centred[:-1]).sum(axis=0) / (centred**2).sum(axis=0)
    return {int(c): float(r) for c, r in zip(columns, found, strict=True) if r >= _STRONG}


def _is_smooth(head: Array) -> Array:
    closer, farther = np.zeros((2, head.shape[1]))
    _count(np.require(head, requirements=["C", "W"]), closer, farther)
    compared = closer + farther
    return (closer > _MOSTLY * compared) & ((closer - farther) ** 2 > _BEYOND_CHANCE**2 * compared)


@kernel
def _count(head: Array, closer: Array, farther: Array) -> None:
    for row in range(len(head) - _FAR):
        now, following, later = head[row], head[row + 1], head[row + _FAR]
        for column in range(len(now)):
            near, far = abs(following[column] - now[column]), abs(later[column] - now[column])
            closer[column] += near < far
            farther[column] += near > far
