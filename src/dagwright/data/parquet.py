"""Opens a Parquet file, or a folder of them, as one data set."""

from pathlib import Path
from typing import Any

from dagwright.data.names import listing


def open_parquet(path: Path) -> Any:
    import pyarrow.dataset

    files = _parquet_files(path) if path.is_dir() else [str(path)]
    dataset = pyarrow.dataset.dataset(files, partitioning="hive", partition_base_dir=str(path))
    _check_alike(dataset)
    return dataset


def is_parquet(path: Path) -> bool:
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
        and (is_parquet(path) or (path.suffix == ".parquet" and path.is_file()))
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
