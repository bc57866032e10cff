"""What every format needs to turn names and edges into a graph."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, get_args

from dagwright.data.checks import MAX_COLUMNS
from dagwright.data.names import listing
from dagwright.graph.edges import Kind, typed_edge
from dagwright.graph.lagged import LaggedGraph
from dagwright.graph.marks import ARROW, CIRCLE, TAIL
from dagwright.graph.structure import GraphStructure, as_structure
from dagwright.result.lagged import LaggedOutput
from dagwright.result.output import StructureOutput

Edge = tuple[str, str, str]

_MARKS = {"-": TAIL, "<": ARROW, ">": ARROW, "o": CIRCLE, "@": CIRCLE}


def is_lagged(structure: Any) -> bool:
    return isinstance(structure, LaggedGraph)


def as_result(graph: Any) -> StructureOutput:
    if isinstance(graph, StructureOutput):
        return graph
    return LaggedOutput(graph, {}) if is_lagged(graph) else StructureOutput(as_structure(graph), {})


def plain_graph(graph: Any) -> GraphStructure:
    """For the formats that know no lags, a time series is its window."""
    structure = as_result(graph).structure
    if not isinstance(structure, LaggedGraph):
        return structure
    labels = tuple(map(str, structure.names))  # without labels, no name would show its lag
    return LaggedGraph(structure.to_numpy(), structure.kind, labels).window()


def edge_between(a: str, b: str, marks: Sequence[int]) -> Edge:
    source, target, type_ = typed_edge((0, 1), marks)
    return (a, b)[source], (a, b)[target], type_


def drawn_edge(a: str, symbol: str, b: str) -> Edge:
    """The edge of a symbol such as `<-o`, whose outer characters are its marks."""
    return edge_between(a, b, (_MARKS[symbol[0]], _MARKS[symbol[-1]]))


def assemble(names: Iterable[str], edges: Sequence[Edge], kind: Any = None) -> GraphStructure:
    """Variables named 0, 1, ... in order are positions. Without `kind`, the marks decide it."""
    labels = list(dict.fromkeys([*names, *(end for edge in edges for end in edge[:2])]))
    if not labels:
        raise ValueError("the graph has no variables")
    if len(labels) > MAX_COLUMNS:
        raise ValueError(f"the graph has {len(labels):,} variables; the limit is {MAX_COLUMNS:,}")
    if loops := [source for source, target, _ in edges if source == target]:
        raise ValueError(f"these variables have an edge to themselves: {listing(loops)}")
    marks = GraphStructure.from_edges(edges, kind="pdag", labels=labels).marks
    is_numbered = labels == list(map(str, range(len(labels))))
    return with_kind(marks, None if is_numbered else labels, kind)


def with_kind(marks: Any, labels: Iterable[str] | None, kind: Kind | None) -> GraphStructure:
    graph = GraphStructure.from_numpy(marks, kind=kind or "pdag", labels=labels)
    if kind is not None:
        return graph
    types = {type_ for _, _, type_ in graph.edge_positions}
    if (graph.marks == CIRCLE).any():
        return GraphStructure(graph.marks, "pag", graph.labels)
    kinds: list[Kind] = (
        ["mag"]
        if "bidirected" in types
        else ["cpdag", "mpdag"]
        if "undirected" in types
        else ["dag"]
    )
    candidates = (GraphStructure(graph.marks, each, graph.labels) for each in kinds)
    return next(filter(GraphStructure.is_valid, candidates), graph)


def stated_kind(word: object) -> Kind | None:
    """The kind that a file states, if it is one of ours."""
    return next((kind for kind in get_args(Kind) if kind == word), None)


def check_names(graph: GraphStructure, unfit: str, format_name: str, reason: str) -> None:
    """Refuse names in which the regular expression `unfit` is found."""
    if refused := [name for name in graph.labels or () if re.search(unfit, name)]:
        raise ValueError(
            f"{format_name} cannot hold names with {reason}: {listing(refused)}. "
            "Rename them, or choose another format"
        )
