"""Tables in text files."""

import os
from pathlib import Path
from typing import Any

MISSING = ["", "NA", "NaN", "nan", "*", "?"]


def read_table(path: str | os.PathLike[str]) -> Any:
    """A CSV or TSV file as a pandas DataFrame."""
    import pandas as pd

    with Path(path).open("rb") as file:
        separator = "\t" if b"\t" in file.readline() else ","
    return pd.read_csv(path, sep=separator, na_values=MISSING, keep_default_na=False)
