"""The correlations that the regression scores read, for each group of rows."""

from typing import NamedTuple

import numpy as np

from dagwright.data.table import Table
from dagwright.runtime.jit import Array
from dagwright.scores.targets import Interventions

_FEWEST_ROWS = 4


class Moments(NamedTuple):
    group: Array  # of each variable
    rows: Array  # how many, for each group
    matrices: Array
    deviations: Array


def moments_of(table: Table, interventions: Interventions | None) -> Moments:
    if not table.is_complete:
        raise ValueError("scores need complete data")
    if interventions is None:
        group, rows = np.zeros(table.n_variables, np.int64), np.array([float(table.n_rows)])
        matrix = np.ascontiguousarray(table.correlation)
        return Moments(group, rows, matrix[None], table.deviations[None])
    group, kept = interventions.groups()
    rows, d = kept.sum(axis=1, dtype=np.float64), table.n_columns
    rows[rows < _FEWEST_ROWS] = 0
    matrices, deviations = np.tile(np.eye(d), (len(rows), 1, 1)), np.zeros((len(rows), d))
    for number in rows.nonzero()[0].tolist():
        part = Table(table.values[kept[number]])
        matrices[number], deviations[number] = part.correlation, part.deviations
    return Moments(group, rows, matrices, deviations)
