"""Parquet that is read piece by piece: a folder of files, or one file too large to load."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from dagwright.data.names import listing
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
    if not path.is_dir() and (categorical or not _is_parquet(path)):
        return None
    import pyarrow.dataset

    with naming(path):
        files = _parquet_files(path) if path.is_dir() else [str(path)]
        whole = pyarrow.dataset.dataset(files, partitioning="hive", partition_base_dir=str(path))
        kept, declared = choose(whole.schema.names, columns, drop, categorical)
        if path.is_file() and whole.count_rows() * len(kept) <= _MOST_LOADED:
            return None
        _check_alike(whole)
        schema = pa.schema(map(whole.schema.field, kept), whole.schema.metadata)
        chosen = whole.replace_schema(schema)
        return loaded(chosen).astype(dict.fromkeys(declared, "category")) if declared else chosen


def _is_parquet(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _parquet_files(folder: Path) -> list[str]:
    """Writers keep their records and unfinished parts under names that start with _ or a dot."""
    files = [
        str(path)
        for path in sorted(folder.rglob("*"))
        if not any(part.startswith(("_", ".")) for part in path.relative_to(folder).parts)
        and (_is_parquet(path) or (path.suffix == ".parquet" and path.is_file()))
    ]
    if not files:
        raise ValueError("it is a folder with no Parquet file")
    return files


def _check_alike(dataset: Any) -> None:
    """PyArrow would take the first file's columns, and fill in or drop those of the others."""
    first, *others = dataset.get_fragments()
    for other in others:
        differing = set(first.physical_schema.names) ^ set(other.physical_schema.names)
        if odd := [name for name in differing if not name.startswith("__index_level_")]:
            raise ValueError(
                f"{first.path} and {other.path} must have the same columns, but only one of them "
                f"has {listing(sorted(odd))}"
            )
