"""Every way of saying which domain a row comes from, turned into context columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from dagwright.data.inputs import as_frame, as_table, is_frame
from dagwright.data.names import Variable, as_variables, listing, positions_of
from dagwright.data.streams import is_large, summarised
from dagwright.data.table import Table
from dagwright.runtime.jit import Array

INDEX = "index"  # the name of a context that the user did not name
_FEW_DOMAINS = 10


def with_contexts(
    data: Any,
    env: Any,
    categorical: Sequence[Variable] | None = None,
    env_type: str = "categorical",
    baseline: Any = None,
    *,
    may_sample: bool = False,
    fewest_values: int = 2,
) -> Table:
    """The table with one last column for each context that takes `fewest_values` or more.

    With `may_sample`, a data set too large to load gives a sample of each domain, and its totals.
    """
    if may_sample and env_type == "categorical" and _is_text(env) and is_large(data):
        return _sampled(data, as_variables(env), categorical, baseline)
    data, contexts = split_domains(data, env)
    table = as_table(data, categorical)
    coded = {name: _code(name, labels, table.n_rows) for name, labels in contexts.items()}
    if baseline is not None:
        if env_type == "numeric" or len(coded) != 1:
            raise ValueError("baseline needs env to be one column of categories")
        coded = _against_baseline(*coded.popitem()[1], baseline)
    coded = {name: context for name, context in coded.items() if len(context[1]) >= fewest_values}
    if not coded:
        return table
    columns, levels, names = [], dict(table.levels), []
    for position, (name, (codes, found)) in enumerate(coded.items(), table.n_columns):
        if env_type == "categorical" and len(found) > max(table.n_rows / 2, _FEW_DOMAINS):
            raise ValueError(
                f"env has {len(found)} domains for {table.n_rows} rows. For a dose or a time, "
                "pass env_type='numeric'"
            )
        if env_type == "categorical":
            levels[position] = found
        elif isinstance(found[0], str):
            raise ValueError(f"env_type='numeric' needs numbers, but {name!r} holds text")
        columns.append(codes if position in levels else np.array(found, np.float64)[codes])
        names.append(f"{name} (context)" if name in (table.labels or ()) else name)
    values = np.column_stack([table.values, *columns])
    return Table(values, table.labels, levels, contexts=tuple(names))


def _sampled(data: Any, env: list[Any], categorical: Any, baseline: Any) -> Table:
    import pandas as pd

    labels, summary = summarised(data, env)
    totals = [totals for totals in summary.values() for _ in totals.sample]
    keys = pd.DataFrame([key for key, t in summary.items() for _ in t.sample], columns=env)
    rows = pd.DataFrame(np.vstack([t.sample for t in summary.values()]), columns=labels)
    return replace(with_contexts(rows, keys, categorical, baseline=baseline), totals=totals)


def _is_text(env: Any) -> bool:
    return isinstance(env, str | list | tuple) and all(isinstance(name, str) for name in env)


def is_split(data: Any) -> bool:
    """Whether `data` holds each domain's rows apart."""
    if isinstance(data, Mapping):
        return True
    listed = isinstance(data, list | tuple) and len(data) > 0
    return listed and (is_frame(data[0]) or np.ndim(data[0]) == 2)


def split_domains(data: Any, env: Any) -> tuple[Any, dict[str, Any]]:
    """The data without its contexts, and each context's label for every row."""
    if is_split(data):
        if env is not None:
            raise ValueError("env must be None when data holds each domain's rows apart")
        return _stack(data if isinstance(data, Mapping) else dict(enumerate(data)))
    if env is None:
        raise TypeError(
            "env must give each row's domain, or name the column that does, unless data is a list "
            "or mapping with one table per domain; got None"
        )
    if is_frame(data):
        data = as_frame(data)
    if names_columns(env, data):
        names = [env] if isinstance(env, str) else list(dict.fromkeys(env))
        labels = tuple(map(str, data.columns)) if is_frame(data) else None
        found = positions_of(names, labels, len(labels or ()), "env")
        contexts = {name: data.iloc[:, column] for name, column in zip(names, found, strict=True)}
        return data.drop(columns=data.columns[found]), contexts
    if is_frame(env):
        return data, {
            str(name): aligned_with(labels, data) for name, labels in as_frame(env).items()
        }
    if np.ndim(env) == 0:
        raise TypeError(f"env must be a column name, or one label per row; got {env!r}")
    return data, {str(getattr(env, "name", None) or INDEX): aligned_with(env, data)}


def names_columns(env: Any, data: Any) -> bool:
    if isinstance(env, list | tuple) and env and all(isinstance(name, str) for name in env):
        return is_frame(data) and len(env) != len(data) and len(env) <= data.shape[1]
    return isinstance(env, str)


def aligned_with(labels: Any, data: Any) -> Any:
    """A pandas column in the order of the table's rows, when both index the same rows."""
    if hasattr(labels, "iloc") and is_frame(data) and not labels.index.equals(data.index):
        same_rows = len(labels) == len(data) and data.index.isin(labels.index).all()
        if same_rows and labels.index.is_unique and data.index.is_unique:
            return labels.reindex(data.index)
    return labels


def _stack(parts: Mapping[Any, Any]) -> tuple[Any, dict[str, Any]]:
    if not parts:
        raise ValueError("data holds no domain")
    if len({is_frame(part) for part in parts.values()}) > 1:
        raise ValueError("the domains' tables differ in kind: pass all as arrays or all as frames")
    framed = is_frame(next(iter(parts.values())))
    tables: dict[Any, Any] = {k: (as_frame if framed else np.asarray)(t) for k, t in parts.items()}
    first_key, first = next(iter(tables.items()))
    for key, table in tables.items():
        if table.ndim != 2 or len(table) == 0:
            raise ValueError(f"domain {key!r} must be a table with rows; got shape {table.shape}")
        odd = set(table.columns) ^ set(first.columns) if framed else set()
        if odd or table.shape[1] != first.shape[1]:
            detail = listing(sorted(odd, key=str)) or f"{first.shape[1]} and {table.shape[1]}"
            raise ValueError(f"domains {first_key!r} and {key!r} differ in columns: {detail}")
    keys = np.fromiter(tables, object).repeat([len(table) for table in tables.values()])
    return (_stack_frames if framed else np.vstack)(list(tables.values())), {INDEX: keys}


def _stack_frames(frames: list[Any]) -> Any:
    import pandas as pd

    stacked = pd.concat(frames, ignore_index=True)
    # Categories that differ between domains would otherwise turn into plain numbers.
    declared = {name for frame in frames for name in frame.select_dtypes("category")}
    return stacked.astype(dict.fromkeys(declared, "category")) if declared else stacked


def _code(name: str, labels: Any, n_rows: int) -> tuple[Array, list[Any]]:
    """Codes 0, 1, ... in the sorted order of the labels, and the labels."""
    role = "env" if name == INDEX else f"env column {name!r}"
    values = np.asarray(labels, dtype=object if isinstance(labels, list | tuple) else None)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.shape != (n_rows,):
        raise ValueError(f"{role} must hold one value per row ({n_rows}); got shape {values.shape}")
    if values.dtype.kind in "biuf":
        found = np.unique(values)
        codes, distinct = found.searchsorted(values), found.tolist()
    else:
        items = values.astype(str).tolist() if values.dtype.kind in "mM" else values.tolist()
        distinct = list(set(items))
    numbers = [label for label in distinct if isinstance(label, Real | np.bool_)]
    texts = [label for label in distinct if isinstance(label, str) and label != "NaT"]
    if len(numbers) + len(texts) < len(distinct) or not np.isfinite(np.array(numbers, float)).all():
        raise ValueError(f"{role} holds a missing label, NaN or inf; every row needs its domain")
    if numbers and texts:
        raise ValueError(f"{role} mixes strings and numbers, such as {texts[0]!r} and {numbers[0]}")
    if values.dtype.kind not in "biuf":
        code_of = {label: code for code, label in enumerate(sorted(distinct))}
        codes, distinct = np.fromiter(map(code_of.get, items), int, n_rows), list(code_of)
    return codes, [_plain(label) for label in distinct]


def _plain(label: Any) -> Any:
    """A label as JSON keeps it, with 2.0 written as 2."""
    label = label.item() if isinstance(label, np.generic) else label
    return int(label) if isinstance(label, float) and label.is_integer() else label


def _against_baseline(
    codes: Array, levels: list[Any], baseline: Any
) -> dict[str, tuple[Array, list[Any]]]:
    """One yes-or-no context for each condition but the baseline."""
    others = [c for c, level in enumerate(levels) if baseline not in (level, str(level))]
    if len(others) == len(levels):
        raise ValueError(f"baseline {baseline!r} is not one of the conditions: {listing(levels)}")
    return {str(levels[code]): ((codes == code).astype(int), [0, 1]) for code in others}
