"""The one form in which data reach a test or a score."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from dagwright.data.covariance import Covariance
from dagwright.data.names import (
    Labels,
    Variable,
    as_variables,
    checked_labels,
    listing,
    names_of,
    positions_of,
)
from dagwright.numerics.moments import column_means, correlation_of, scatter_matrix
from dagwright.runtime.jit import Array


@dataclass(frozen=True, eq=False)
class Table:
    """Numbers in rows and columns, with NaN for a gap; or only their covariance.

    A categorical column holds the codes 0, 1, ... of its `levels`. The last `contexts` columns say
    which domain each row comes from.
    """

    rows: Array | None
    labels: Labels = None
    levels: dict[int, Sequence[Any]] = field(default_factory=dict)
    covariance: Covariance | None = None
    contexts: tuple[str, ...] = ()

    @property
    def values(self) -> Array:
        if self.rows is None:
            raise ValueError("this needs the rows of the data; a covariance matrix is not enough")
        return self.rows

    @property
    def n_rows(self) -> int:
        return self.covariance.n if self.covariance else len(self.values)

    @property
    def n_columns(self) -> int:
        return len(self.covariance.matrix) if self.covariance else self.values.shape[1]

    @property
    def n_variables(self) -> int:
        """The columns that are not contexts."""
        return self.n_columns - len(self.contexts)

    @cached_property
    def names(self) -> list[Variable]:
        """Every column's label, or its position where there are no labels."""
        return [*names_of(self.labels, self.n_variables), *self.contexts]

    @cached_property
    def means(self) -> Array:
        """Not finite for a column with a gap or an infinity."""
        return np.zeros(self.n_columns) if self.covariance else column_means(self.values)

    @cached_property
    def is_complete(self) -> bool:
        return bool(np.isfinite(self.means).all())

    @cached_property
    def _spread_and_correlation(self) -> tuple[Array, Array]:
        if self.covariance:
            return correlation_of(self.covariance.matrix.copy())
        spread, correlation = correlation_of(scatter_matrix(self.values, self.means))
        return spread / np.sqrt(self.n_rows - 1), correlation

    @property
    def deviations(self) -> Array:
        """Each column's standard deviation, for complete data."""
        return self._spread_and_correlation[0]

    @property
    def correlation(self) -> Array:
        """The correlation matrix, for complete data."""
        return self._spread_and_correlation[1]

    def standardized(self) -> Array:
        """A copy of the values, each column with mean 0 and variance 1 over its observed rows."""
        centred = self.values - np.nanmean(self.values, axis=0)
        centred /= np.sqrt(np.nanmean(centred**2, axis=0))
        return centred

    def positions(self, variables: Iterable[Variable], role: str) -> list[int]:
        return positions_of(variables, self.labels, self.n_variables, role)

    def listing(self, columns: Iterable[int]) -> str:
        return listing(self.names[column] for column in columns)

    def select(self, columns: Sequence[int]) -> "Table":
        """These variables, in this order, followed by all contexts."""
        labels = None if self.labels is None else tuple(self.labels[c] for c in columns)
        if self.covariance:
            matrix = self.covariance.matrix[np.ix_(columns, columns)]
            return Table(None, labels, covariance=Covariance(matrix, self.n_rows, labels))
        kept = [*columns, *range(self.n_variables, self.n_columns)]
        levels = {new: self.levels[old] for new, old in enumerate(kept) if old in self.levels}
        return Table(self.values[:, kept], labels, levels, contexts=self.contexts)

    def with_categories(self, columns: Iterable[int]) -> "Table":
        """The same table with these columns read as categories too."""
        new = [column for column in columns if column not in self.levels]
        if not new:
            return self
        values, levels = self.values.copy(), dict(self.levels)
        observed = np.isfinite(values)
        if fractional := [c for c in new if (values[observed[:, c], c] % 1).any()]:
            raise ValueError(
                f"columns read as categories must hold whole numbers, but these do not: "
                f"{self.listing(fractional)}. Bin them, or read them as numbers"
            )
        for column in new:
            seen = observed[:, column]
            found, values[seen, column] = np.unique(values[seen, column], return_inverse=True)
            levels[column] = [int(level) for level in found]
        return Table(values, self.labels, levels, contexts=self.contexts)


def as_table(data: Any, categorical: Sequence[Variable] | None = None) -> Table:
    """Read an array, a pandas, Polars or Arrow table, or a `Covariance`.

    `categorical=None` takes the declared types: category, bool and text. Values never decide.
    """
    if isinstance(data, Covariance):
        data = Table(None, data.labels, covariance=data)
    if isinstance(data, Table):
        table = data
    elif is_frame(data):
        table = _from_frame(as_frame(data), categorical)
    else:
        table = Table(_as_matrix(data))
    if table.n_columns == 0 or table.n_rows < 2:
        shape = f"{table.n_rows} rows and {table.n_columns} columns"
        raise ValueError(f"data must have at least 2 rows and 1 column; got {shape}")
    if categorical is not None and len(categorical):
        return table.with_categories(table.positions(categorical, "categorical"))
    return table


def is_frame(data: Any) -> bool:
    return hasattr(data, "columns") or hasattr(data, "column_names")


def as_frame(data: Any) -> Any:
    """A pandas DataFrame, from any of the three table libraries."""
    if hasattr(type(data), "collect"):
        data = data.collect()
    return data.to_pandas() if hasattr(type(data), "to_pandas") else data


def _as_matrix(data: Any) -> Array:
    if isinstance(data, np.ma.MaskedArray):
        data = data.astype(np.float64).filled(np.nan)
    accepted = "data must be a 2-D array of real numbers, or a pandas, Polars or Arrow table"
    try:
        values = np.asarray(data)
        if values.ndim == 0 or values.dtype.kind in "cmM":
            raise TypeError(f"got {type(data).__name__} of type {values.dtype}")
        values = values.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{accepted}; {error}") from None
    if values.ndim != 2:
        raise ValueError(f"{accepted}; got shape {values.shape}")
    return values


def _from_frame(frame: Any, categorical: Sequence[Variable] | None) -> Table:
    columns = frame.columns.tolist()
    labels = checked_labels(None if columns == list(range(len(columns))) else columns, len(columns))
    types = frame.dtypes.tolist()
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in types):
        return Table(frame.to_numpy(np.float64), labels)
    names = names_of(labels, len(columns))
    if dated := [names[c] for c, dtype in enumerate(types) if dtype.kind in "mMc"]:
        raise ValueError(
            f"these columns hold dates, durations or complex numbers: {listing(dated)}. "
            "Drop them, or convert them to real numbers"
        )
    chosen = positions_of(as_variables(categorical), labels, len(columns), "categorical")
    values, levels, unread = np.empty(frame.shape, order="F"), {}, []
    for position, (_, column) in enumerate(frame.infer_objects().items()):
        may_be_category = categorical is None or position in chosen
        if may_be_category and not _holds_numbers(column):
            values[:, position], levels[position] = category_codes(column)
            continue
        try:
            values[:, position] = column.astype("Float64").to_numpy(np.float64, na_value=np.nan)
        except (TypeError, ValueError):
            unread.append(names[position])
    if unread:
        raise ValueError(f"these columns hold text, but categorical omits them: {listing(unread)}")
    return Table(values, labels, levels)


def _holds_numbers(column: Any) -> bool:
    from pandas.api.types import infer_dtype

    numeric = ("floating", "integer", "mixed-integer-float", "decimal", "empty")
    return column.dtype.kind in "fiu" or infer_dtype(column) in numeric


def category_codes(column: Any) -> tuple[Array, list[Any]]:
    """The codes of a pandas column, NaN for a gap, and its levels, whatever the row order."""
    codes, found = column.factorize()
    levels = [level.item() if isinstance(level, np.generic) else level for level in found]
    order = sorted(range(len(levels)), key=lambda i: _sort_key(levels[i]))
    return np.append(np.argsort(order), np.nan)[codes], [levels[i] for i in order]


def _sort_key(level: Any) -> tuple[float, str]:
    return (level, "") if isinstance(level, int | float) else (np.inf, str(level))
