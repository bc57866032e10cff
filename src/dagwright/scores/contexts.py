"""Takes a table's contexts into account for scores, which read only variables."""

from typing import Any

import numpy as np

from dagwright.data.basis import expand
from dagwright.data.kinds import categories
from dagwright.data.ranks import with_normal_scores
from dagwright.data.table import Table
from dagwright.numerics.dependence import SINGULAR

_CURVES = 3  # along a numeric context


def without_contexts(table: Table, score: Any) -> Table:
    """Numbers lose what the contexts explain of their means. For a score that reads categories,
    the contexts become the last variables instead."""
    if not table.contexts:
        return table
    if categories(table) or score in ("bdeu", "multinomial", "basis"):
        return Table(table.rows, table.labels and (*table.labels, *table.contexts), table.levels)
    d = table.n_variables
    levels = {column - d: found for column, found in table.levels.items()}
    features = expand(Table(table.values[:, d:], None, levels), _CURVES).features
    design = np.vstack([np.ones(table.n_rows), features]).T
    values = (with_normal_scores(table) if score == "normal_scores" else table).values[:, :d]
    values = values - np.nanmean(values, axis=0)
    observed, left = ~np.isnan(values), np.full(values.shape, np.nan)
    for columns in [slice(d)] if table.is_complete else (slice(c, c + 1) for c in range(d)):
        rows = observed[:, columns.stop - 1]
        known, part = design[rows], values[rows, columns]
        left[rows, columns] = part - known @ np.linalg.lstsq(known.T @ known, known.T @ part)[0]
    # A column that the contexts determine stays, and is then uncorrelated with the rest.
    determined = np.nanvar(left, axis=0) <= SINGULAR * np.nanvar(values, axis=0)
    return Table(np.where(determined, values, left), table.labels)
