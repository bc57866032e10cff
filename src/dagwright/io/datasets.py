"""Parquet that is read piece by piece: a folder of files, or one file too large to load."""

from pathlib import Path
from typing import Any

from dagwright.io.selection import Columns, choose

_MOST_LOADED = 1 << 27  # values: 1 GB


def open_dataset(path: Path, columns: Columns = None, drop: Columns = None) -> Any:
    """A PyArrow data set of the chosen columns, or None for a file that `read_table` can load."""
    if not path.is_dir() and not (path.is_file() and path.suffix.lower() in (".parquet", ".pq")):
        return None
    import pyarrow.dataset

    whole = pyarrow.dataset.dataset(path, partitioning="hive")
    if not whole.files:
        raise ValueError(f"{path} is a folder with no Parquet file")
    kept, _ = choose(whole.schema.names, columns, drop, None)
    if path.is_file() and whole.count_rows() * len(kept) <= _MOST_LOADED:
        return None
    return whole.replace_schema(
        pyarrow.schema(map(whole.schema.field, kept), whole.schema.metadata)
    )
