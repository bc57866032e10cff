"""A CSV file with one edge a row."""

import csv
import io
import json
import re
from typing import Any

from dagwright.data.names import listing
from dagwright.graph.structure import EDGE_TYPES, GraphStructure, Kind, as_structure
from dagwright.io.formats.assembly import Edge, assemble, check_names, drawn_edge
from dagwright.io.layout import find_separator, split_rows
from dagwright.io.spelling import warn_of_variants
from dagwright.result.output import StructureOutput

_ENDS = [("source", "target"), ("from", "to"), ("cause", "effect"), ("parent", "child")]
_SYMBOL = re.compile(r"[-<o]-[->o]|->|<-|--")
_FORMULA_START = ("=", "+", "-", "@", "'")


def to_edge_csv(graph: Any) -> str:
    """`source`, `target`, `type` and a result's evidence. A variable with no edge has no target."""
    structure = as_structure(graph)
    check_names(structure, r"^$|^\s|\s$", "An edge list", "spaces around them")
    evidence = graph.evidence.edges if isinstance(graph, StructureOutput) else {}
    edges = structure.oriented_edges()
    rows = [(*edge, *facts) for edge, *facts in zip(edges, *evidence.values(), strict=True)]
    joined = {end for edge in edges for end in edge[:2]}
    rows += [
        (name, *[None] * (2 + len(evidence))) for name in structure.names if name not in joined
    ]
    return as_csv([("source", "target", "type", *evidence), *rows])


def as_csv(rows: Any) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def from_edge_csv(text: str, *, kind: Kind | None = None) -> GraphStructure:
    rows = split_rows(text, find_separator(text[:100_000]))
    for position, (cells, _, _) in enumerate(rows[:20]):
        header = [cell.lower() for cell in cells]
        if ends := next((pair for pair in _ENDS if set(pair) <= set(header)), None):
            records = [dict(zip(header, row.cells, strict=False)) for row in rows[position + 1 :]]
            break
    else:
        raise ValueError(
            "it is no saved result, Tetrad, dagitty, DOT or GraphML graph, "
            "and no edge list with the columns source and target"
        )
    names, edges = {}, []
    for record in records:
        if len(record) == 1:
            raise ValueError(f"the row {listing(record.values())} needs a source and a target")
        source, target = (_name(record.get(end, "")) for end in ends)
        names |= dict.fromkeys(filter(None, (source, target)))
        if source and target:
            edges.append(_edge(source, target, record.get("type") or "directed"))
    warn_of_variants(names, "variables")
    if set(names) == (positions := dict.fromkeys(map(str, range(len(names))))).keys():
        names = positions
    return assemble(names, edges, kind)


def _edge(source: str, target: str, type_: str) -> Edge:
    if _SYMBOL.fullmatch(type_):
        return drawn_edge(source, type_, target)
    if type_.lower() not in EDGE_TYPES:
        raise ValueError(f"the edge type {type_!r} is not one of {listing(EDGE_TYPES)}")
    return source, target, type_.lower()


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_START) else value


def _name(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_START) else cell
