"""Which columns are categories, and which only look like them."""

from typing import Any, Literal

import numpy as np

from dagwright.data.table import Table
from dagwright.data.warnings import DataTypeWarning, warn_once

Reads = Literal["continuous", "categorical", "mixed"]

MAX_LEVELS = 1_000
_MOST_CODES = 10


def categories(table: Table) -> list[int]:
    return sorted(column for column in table.levels if column < table.n_variables)


def check_levels(table: Table) -> None:
    if crowded := [column for column, found in table.levels.items() if len(found) > MAX_LEVELS]:
        raise ValueError(
            f"these columns have over {MAX_LEVELS} levels: {table.listing(sorted(crowded))}. "
            "Merge rare levels, read them as numbers, or drop them"
        )


def codes_read_as_numbers(table: Table, most: int = _MOST_CODES) -> list[int]:
    """Undeclared columns that hold only a few whole numbers."""
    if table.rows is None or table.n_rows < 3 * _MOST_CODES:
        return []
    head = table.rows[:4, : table.n_variables]
    suspects = np.flatnonzero(~(np.floor(head) < head).any(axis=0)).tolist()
    found = {c: np.unique(table.rows[:, c]) for c in suspects if c not in table.levels}
    levels = {column: values[~np.isnan(values)] for column, values in found.items()}
    return [c for c, seen in levels.items() if 1 < len(seen) <= most and not (seen % 1).any()]


def typed_for(table: Table, name: str, reads: Reads, instead: str) -> Table:
    """The table as the test or score `name` reads it. `instead` names one for mixed columns."""
    if reads == "categorical":
        return table.with_categories(range(table.n_columns))
    if reads == "continuous" and (declared := categories(table)):
        raise ValueError(
            f"{name!r} needs continuous data, but these columns are categorical: "
            f"{table.listing(declared)}. Use {instead}, or drop them"
        )
    if coded := codes_read_as_numbers(table):
        warn_once(
            f"{name!r} reads these columns as numbers, but they look like category codes: "
            f"{table.listing(coded)}. If they are, name them in categorical=.",
            DataTypeWarning,
        )
    return table


def as_learned(table: Table, result: Any) -> Table:
    """With those columns as categories that a result read so."""
    read = set(getattr(result, "metadata", {}).get("categorical", ()))
    return table.with_categories(c for c in range(table.n_variables) if read & {c, table.names[c]})
