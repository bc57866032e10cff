"""Refuses variables of a time series that have no noise of their own: every test on them fails."""

import numpy as np

from dagwright.data.table import Table
from dagwright.numerics.dependence import copied_columns, dependent_columns

_LEAST_NOISE = 1e-10  # as a share of a column's variance


class DeterminedColumns(ValueError):
    """Dropping the `redundant` variables cures it."""

    def __init__(self, problem: str, redundant: tuple[int, ...] = ()) -> None:
        super().__init__(f"unusable columns. {problem}; drop them, or name a clock in time=.")
        self.problem, self.redundant = problem, redundant

    def __reduce__(self) -> tuple[type, tuple[str, tuple[int, ...]]]:
        return DeterminedColumns, (self.problem, self.redundant)


def check_past(lagged: Table, d: int, max_lag: int) -> None:
    """Raise if the past fixes a variable, as it does a shifted copy or a running total."""
    if lagged.levels or not lagged.is_complete:
        return
    last = d * (max_lag + 1) - 1
    oldest_first = lagged.correlation[last::-1, last::-1].copy()
    find = dependent_columns if lagged.n_rows > last + 2 else copied_columns
    groups = [[last - c for c in group] for group in find(oldest_first) if group[-1] > last - d]
    if groups:
        fixed = "; ".join(
            f"{lagged.names[group[-1]]!r} by {lagged.listing(group[-2::-1])}" for group in groups
        )
        redundant = tuple(group[-1] for group in groups)
        raise DeterminedColumns(f"Determined by earlier values: {fixed}", redundant)


def check_noise(table: Table, steady: Table) -> None:
    """Raise if nothing is left of a variable without its trend and season, as of a calendar."""
    left, whole = (part.observed.deviation**2 for part in (steady, table))
    if spent := np.flatnonzero(left < _LEAST_NOISE * whole).tolist():
        raise DeterminedColumns(
            f"Nothing but a trend or a season: {table.listing(spent)}", (*spent,)
        )
