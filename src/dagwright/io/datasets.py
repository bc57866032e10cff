"""Parquet that is read piece by piece: a folder of files, or one file too large to load."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from dagwright.data.parquet import is_parquet, open_parquet
from dagwright.data.streams import loaded
from dagwright.io.selection import Columns, choose
from dagwright.io.source import naming

_MOST_LOADED = 1 << 27  # values: 1 GB


def open_dataset(
    path: Path, columns: Columns = None, drop: Columns = None, categorical: Columns = None
) -> Any:
    """A PyArrow data set of the chosen columns, or None for a file that `read_table` can load.

    A folder with `categorical` columns is loaded, as a DataFrame.
    """
    if not path.is_dir() and (categorical or not is_parquet(path)):
        return None
    with naming(path):
        whole = open_parquet(path)
        kept, declared = choose(whole.schema.names, columns, drop, categorical)
        if path.is_file() and whole.count_rows() * len(kept) <= _MOST_LOADED:
            return None
        schema = pa.schema(map(whole.schema.field, kept), whole.schema.metadata)
        chosen = whole.replace_schema(schema)
        return loaded(chosen).astype(dict.fromkeys(declared, "category")) if declared else chosen
