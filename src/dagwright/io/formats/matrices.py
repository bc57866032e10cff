"""The matrices of pcalg and causal-learn."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from dagwright.graph.edges import Kind
from dagwright.graph.marks import ARROW, CIRCLE, NONE, TAIL
from dagwright.graph.structure import GraphStructure
from dagwright.io.formats.assembly import plain_graph, with_kind
from dagwright.runtime.jit import Array

_PCALG_PAG = {NONE: 0, CIRCLE: 1, ARROW: 2, TAIL: 3}
_CAUSAL_LEARN = {NONE: 0, TAIL: -1, ARROW: 1, CIRCLE: 2}


def to_pcalg(graph: Any) -> Array:
    """`amat.pag` for a graph with hidden causes, otherwise `amat.cpdag`."""
    graph = plain_graph(graph)
    if graph.has_hidden:
        return _coded(graph.marks.T, _PCALG_PAG)
    return (graph.marks.T == TAIL).astype(int)


def from_pcalg(matrix: Any, *, kind: Kind, labels: Iterable[str] | None = None) -> GraphStructure:
    """`kind` is needed since 1 is a circle in `amat.pag`, but an edge in `amat.cpdag`."""
    values = _square(matrix)
    if kind in ("mag", "pag") or (kind == "pdag" and (values > 1).any()):
        marks = _decoded(values.T, _PCALG_PAG)
    else:
        tails = _decoded(values.T, {NONE: 0, TAIL: 1})
        marks = np.where(tails, TAIL, tails.T * ARROW)
    return with_kind(marks, _labels(matrix, labels), kind)


def to_causal_learn(graph: Any) -> Array:
    """The matrix of a `GeneralGraph`: the mark at the row, -1 tail, 1 arrowhead, 2 circle."""
    return _coded(plain_graph(graph).marks, _CAUSAL_LEARN)


def from_causal_learn(
    matrix: Any, *, kind: Kind | None = None, labels: Iterable[str] | None = None
) -> GraphStructure:
    """Takes a `GeneralGraph`, or its matrix."""
    if hasattr(matrix, "get_node_names"):
        matrix, labels = matrix.graph, matrix.get_node_names() if labels is None else labels
    return with_kind(_decoded(_square(matrix), _CAUSAL_LEARN), _labels(matrix, labels), kind)


def _square(matrix: Any) -> Array:
    values = np.asarray(matrix)
    if values.ndim != 2 or values.shape[0] != values.shape[1]:
        raise ValueError(f"the matrix must be square; got shape {values.shape}")
    return values


def _labels(matrix: Any, labels: Iterable[str] | None) -> Iterable[str] | None:
    return getattr(matrix, "columns", None) if labels is None else labels


def _coded(marks: Array, codes: dict[int, int]) -> Array:
    return np.array([codes[mark] for mark in sorted(codes)])[marks]


def _decoded(values: Array, codes: dict[int, int]) -> Array:
    if not np.isin(values, list(codes.values())).all():
        raise ValueError(f"the matrix of this kind of graph may hold only {sorted(codes.values())}")
    return np.select([values == code for code in codes.values()], list(codes))
