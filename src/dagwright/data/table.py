"""The one form in which data reach a test or a score."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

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
from dagwright.data.streams import Totals, covariance_of, is_large, is_stream, loaded
from dagwright.data.warnings import DataTypeWarning, warn_once
from dagwright.numerics.counts import code_whole_numbers, read_codes
from dagwright.numerics.moments import column_means, correlation_of, scatter_matrix
from dagwright.runtime.jit import Array

_NARROW_SPAN = 4096  # whole numbers this close together are coded without sorting
_FEW_LEVELS = 20
_NUMBER = re.compile(r"\s*[-+]?\d*[.,]?\d+([eE][-+]?\d+)?\s*")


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
    totals: Sequence[Totals] = ()  # if `rows` are only a sample: the whole of each row's domain

    @property
    def values(self) -> Array:
        if self.rows is None:
            raise ValueError("this needs the rows of the data; a covariance matrix is not enough")
        return self.rows

    @property
    def n_rows(self) -> int:
        return self.covariance.n if self.covariance else len(self.values)

    @property
    def n_rows_in_all(self) -> int:
        """With those that a sample leaves out."""
        return sum(totals.count for totals in set(self.totals)) or self.n_rows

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

    @cached_property
    def n_levels(self) -> Array:
        """For each column, how many levels it has; 0 for a number."""
        return np.array([len(self.levels.get(c, ())) for c in range(self.n_columns)], np.int64)

    @cached_property
    def _codes_and_counts(self) -> tuple[Array, dict[int, Array]]:
        codes = np.zeros((self.n_columns, self.n_rows), np.int32)
        counts = {column: np.zeros(len(found), np.int64) for column, found in self.levels.items()}
        for column, count in counts.items():
            read_codes(np.require(self.values[:, column], float, ["C", "W"]), codes[column], count)
        for column in np.flatnonzero(np.isnan(self.means) & (self.n_levels == 0)).tolist():
            codes[column] -= np.isnan(self.values[:, column])
        return codes, counts

    @property
    def codes(self) -> Array:
        """`codes[column, row]` is a category's level, or -1 for a gap. A number is level 0."""
        return self._codes_and_counts[0]

    @property
    def level_counts(self) -> dict[int, Array]:
        """For each categorical column, the number of rows at each level."""
        return self._codes_and_counts[1]

    def rows_with(self, columns: Sequence[int]) -> int:
        """How many rows have a value in each of these columns."""
        if self.is_complete:
            return self.n_rows
        return int((~np.isnan(self.values[:, list(columns)])).all(axis=1).sum())

    def standardized(self) -> Array:
        """A copy of the values, each column with mean 0 and variance 1 over its observed rows."""
        mean = np.mean if self.is_complete else np.nanmean
        centred = self.values - mean(self.values, axis=0)
        centred -= mean(centred, axis=0)  # what rounding left of a large offset
        centred /= np.sqrt(mean(centred**2, axis=0))
        return centred

    def positions(self, variables: Iterable[Variable], role: str) -> list[int]:
        return positions_of(variables, self.labels, self.n_variables, role)

    def listing(self, columns: Iterable[int]) -> str:
        return listing(self.names[column] for column in columns)

    def select(self, columns: Sequence[int], contexts: Sequence[int] | None = None) -> "Table":
        """These variables, in this order, followed by these contexts or else by all."""
        labels = None if self.labels is None else tuple(self.labels[c] for c in columns)
        if self.covariance:
            matrix = self.covariance.matrix[np.ix_(columns, columns)]
            return Table(None, labels, covariance=Covariance(matrix, self.n_rows, labels))
        contexts = range(self.n_variables, self.n_columns) if contexts is None else contexts
        kept, names = [*columns, *contexts], tuple(str(self.names[c]) for c in contexts)
        levels = {new: self.levels[old] for new, old in enumerate(kept) if old in self.levels}
        return Table(self.values[:, kept], labels, levels, contexts=names)

    def with_categories(self, columns: Iterable[int]) -> "Table":
        """The same table with these columns read as categories too."""
        new = [column for column in columns if column not in self.levels]
        if not new:
            return self
        values, levels = np.array(self.values, order="F"), dict(self.levels)
        scratch = np.empty(_NARROW_SPAN, np.int64)
        found = {column: _code_in_place(values[:, column], scratch) for column in new}
        levels |= {column: seen for column, seen in found.items() if seen is not None}
        if fractional := [column for column in new if column not in levels]:
            raise ValueError(
                f"columns read as categories must hold whole numbers, but these do not: "
                f"{self.listing(fractional)}. Bin them, or read them as numbers"
            )
        return Table(values, self.labels, levels, contexts=self.contexts)


def _code_in_place(column: Array, scratch: Array) -> list[int] | None:
    """Turn whole numbers into codes and return their levels, or None if there are fractions."""
    lowest, span = code_whole_numbers(column, scratch)
    if span >= 0:
        return [int(lowest) + step for step in scratch[:span].nonzero()[0].tolist()]
    observed = np.isfinite(column)
    found, column[observed] = np.unique(column[observed], return_inverse=True)
    return None if (found % 1).any() else [int(level) for level in found]


def as_table(data: Any, categorical: Sequence[Variable] | None = None) -> Table:
    """Read an array, a pandas, Polars or Arrow table, or a `Covariance`.

    `categorical=None` takes the declared types: category, bool and text. Values never decide.
    """
    if is_large(data):
        data = covariance_of(data)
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
    # `collect` comes first, as asking a lazy Polars frame for its columns brings a warning.
    marks = ("collect", "columns", "column_names")
    return any(hasattr(data, name) for name in marks) or is_stream(data)


def as_frame(data: Any) -> Any:
    """A pandas DataFrame, from any of the table libraries."""
    if is_stream(data):
        return loaded(data)
    if hasattr(type(data), "collect"):
        data = data.collect()
    return data.to_pandas() if hasattr(type(data), "to_pandas") else data


def _as_matrix(data: Any) -> Array:
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(np.float64), np.nan)
    accepted = "data must be a 2-D array of real numbers, or a pandas, Polars or Arrow table"
    if isinstance(data, str):
        raise TypeError(f"{accepted}; got {data!r}, and there is no such file")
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


def frame_labels(frame: Any) -> Labels:
    """None where pandas has merely numbered the columns."""
    columns = frame.columns.tolist()
    return checked_labels(None if columns == list(range(len(columns))) else columns, len(columns))


def _from_frame(frame: Any, categorical: Sequence[Variable] | None) -> Table:
    labels, types = frame_labels(frame), frame.dtypes.tolist()
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in types):
        return Table(frame.to_numpy(np.float64), labels)
    names = names_of(labels, len(types))
    series = [column for _, column in frame.items()]
    kinds = [_kind_of(column) for column in series]
    if other := [name for name, kind in zip(names, kinds, strict=True) if kind == "other"]:
        raise ValueError(
            f"these columns hold dates, durations, complex numbers or nested values: "
            f"{listing(other)}. Drop them, or convert them to real numbers or text"
        )
    chosen = positions_of(as_variables(categorical), labels, len(types), "categorical")
    levels: dict[int, Sequence[Any]] = {}
    values, unread = np.empty(frame.shape, order="F"), []
    for position, column in enumerate(series):
        if kinds[position] == "category" and (categorical is None or position in chosen):
            values[:, position], levels[position] = category_codes(column)
            continue
        try:
            values[:, position] = _as_numbers(column)
        except (TypeError, ValueError):
            unread.append(names[position])
    if unread:
        raise ValueError(f"these columns hold text, but categorical omits them: {listing(unread)}")
    if spelt := [names[c] for c in levels if c not in chosen and _spells_numbers(levels[c])]:
        warn_once(
            f"These columns hold text and are read as categories, but most of it is numbers: "
            f"{listing(spelt)}. If they are numbers, convert them, with NaN for a gap.",
            DataTypeWarning,
        )
    return Table(values, labels, levels)


def _kind_of(column: Any) -> Literal["number", "category", "other"]:
    from pandas.api.types import infer_dtype

    if column.dtype.kind in "fiu":
        return "number"
    if column.dtype.kind == "b" or column.dtype.name.startswith(("category", "dictionary")):
        return "category"
    held = infer_dtype(column.dropna().to_numpy(object) if column.dtype.kind == "O" else column)
    if held in ("floating", "integer", "mixed-integer-float", "decimal", "empty"):
        return "number"
    if held in ("mixed", "mixed-integer"):
        return "category" if all(isinstance(item, Hashable) for item in column) else "other"
    return "category" if held in ("string", "bytes", "boolean", "interval") else "other"


def _as_numbers(column: Any) -> Array:
    if column.dtype.kind in "fiub":
        return column.to_numpy(np.float64, na_value=np.nan)
    return np.where(column.isna(), np.nan, column.to_numpy(object)).astype(np.float64)


def _spells_numbers(levels: Sequence[Any]) -> bool:
    """Whether many levels are numbers, with text among them: a stray word spoilt the column."""
    if len(levels) <= _FEW_LEVELS or not any(isinstance(level, str) for level in levels):
        return False
    return sum(_NUMBER.fullmatch(str(level)) is not None for level in levels) > 0.8 * len(levels)


def category_codes(column: Any) -> tuple[Array, list[Any]]:
    """The codes of a pandas column, NaN for a gap, and its levels, whatever the row order."""
    if column.dtype.name == "category":  # it holds its codes already, and maybe unused levels
        codes, found = column.array.codes.astype(np.intp), column.array.categories.tolist()
    else:
        codes, found = column.factorize()
    levels = [level.item() if isinstance(level, np.generic) else level for level in found]
    used = np.bincount(codes + 1)[1:].nonzero()[0].tolist()
    order, recoded = (
        sorted(used, key=lambda i: _sort_key(levels[i])),
        np.full(len(levels) + 1, np.nan),
    )
    recoded[order] = np.arange(len(order))
    return recoded[codes], [levels[i] for i in order]


def _sort_key(level: Any) -> tuple[float, str]:
    return (level, "") if isinstance(level, int | float) else (np.inf, str(level))
