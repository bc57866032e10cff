"""Parses a text table with PyArrow, once its first lines have shown how it is laid out."""

import csv
import io
import re
from collections.abc import Callable
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.csv

from dagwright.data.checks import MAX_COLUMNS
from dagwright.io.layout import find_layout, find_separator, split_rows
from dagwright.io.numbers import MISSING, decimal_mark
from dagwright.io.source import encoding_of

HEAD_BYTES = 1 << 22
_SMALLEST_BLOCK = 1 << 20


def head_text(head: bytes, encoding: str | None) -> tuple[str, str]:
    """The whole lines in a file's first bytes, and their encoding."""
    if len(head) == HEAD_BYTES:
        head = head[: max(head.rfind(b"\n"), head.rfind(b"\r"), 0) or None]
    encoding = encoding or encoding_of(head)
    try:
        return head.decode(encoding).removeprefix("\ufeff"), encoding
    except LookupError:
        raise ValueError(f"{encoding!r} is not the name of an encoding") from None


def parse_delimited(
    open_stream: Callable[[], Any],
    head: str,
    encoding: str,
    header: int | None,
    decimal: str | None,
) -> tuple[Any, str]:
    """An Arrow table, in which a column without a name is called "", and the decimal mark."""
    separator = find_separator(head)
    check_width(max((len(row.cells) for row in split_rows(head, separator, 20)), default=0))
    layout = find_layout(head, separator, header)
    decimal = decimal or decimal_mark(chain.from_iterable(layout.sample), separator)
    stream, skipped = open_stream(), layout.lines_above
    if separator == " " or f'{separator} "' in head:  # PyArrow takes no padding around cells
        stream, skipped = _without_padding(stream.read().decode(encoding), separator, skipped), 0
        separator, encoding = "\t", "utf8"
    ragged = []

    def skip_blank(row: Any) -> str:
        if row.text.strip(separator + ' \t\x1a"'):
            ragged.append(row)
            return "error"
        return "skip"

    # Each block costs time in every column, so wide tables get long blocks.
    block = max(_SMALLEST_BLOCK, 4096 * len(layout.names))
    try:
        table = pyarrow.csv.read_csv(
            stream,
            pyarrow.csv.ReadOptions(
                column_names=layout.names, skip_rows=skipped, encoding=encoding, block_size=block
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values='"' in head, invalid_row_handler=skip_blank
            ),
            pyarrow.csv.ConvertOptions(
                null_values=MISSING,
                true_values=["True", "TRUE", "true"],
                false_values=["False", "FALSE", "false"],
                decimal_point=decimal,
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise ValueError(f"it cannot be read as a table ({str(error)[:200]})") from None
        text, found, width = ragged[0].text, ragged[0].actual_columns, len(layout.names)
        raise ValueError(
            f"the row {text[:80]!r} has {found} cells, but the table has {width} columns. "
            "Remove the row, fill it up, or quote the cells that hold the separator"
        ) from None
    return table, decimal


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise ValueError(f"it has {columns:,} columns; the limit is {MAX_COLUMNS:,}")


def as_tab_separated(rows: Any) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(rows)
    return text.getvalue().encode()


def _without_padding(text: str, separator: str, skipped: int) -> Any:
    body = (
        re.split("\r\n?|\n", text.removeprefix("\ufeff"), maxsplit=skipped)[-1] if skipped else text
    )
    return pa.BufferReader(as_tab_separated(row.cells for row in split_rows(body, separator)))
