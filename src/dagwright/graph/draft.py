"""A graph whose edges come and go, for searches that change one edge at a time."""

from typing import NamedTuple

import numpy as np

from dagwright.graph.marks import ARROW, NONE, TAIL
from dagwright.numerics.lists import Lists
from dagwright.runtime.jit import Array, kernel, step, widened


class Draft(NamedTuple):
    """`marks[a, b]` is the mark at a, whose neighbours are `neighbours[a, :degree[a]]`."""

    marks: Array
    neighbours: Array  # the unused part is never touched, so it takes no memory
    degree: Array

    @staticmethod
    def of(parents: Lists, rank: Array) -> "Draft":
        """The DAG with these parents. Neighbours are listed by `rank`, not by position."""
        d, arcs = len(rank), ranked(np.column_stack([parents.items, parents.owners()]), rank)
        draft = Draft(np.zeros((d, d), np.int8), np.empty((d, d), np.int16), np.zeros(d, np.int64))
        _add_arcs(draft, arcs)
        return draft

    def edges(self) -> Array:
        """Each edge once, as a row: a directed edge from its tail, any other in column order."""
        nodes = np.arange(len(self.degree)).repeat(self.degree)
        places = np.arange(len(nodes)) - (self.degree.cumsum() - self.degree)[nodes]
        others = self.neighbours[nodes, places].astype(np.int64)
        here, there = self.marks[nodes, others], self.marks[others, nodes]
        return np.column_stack([nodes, others])[(here < there) | (here == there) & (nodes < others)]

    def parents(self) -> Lists:
        edges = self.edges()
        arcs = edges[self.marks[edges[:, 0], edges[:, 1]] == TAIL]
        return Lists.grouped(len(self.degree), arcs[:, 1], arcs[:, 0])


def ranked(edges: Array, rank: Array) -> Array:
    """The edges in an order that the ranks of their ends decide."""
    ranks = rank[edges]
    return edges[np.lexsort((ranks.min(axis=1), ranks.max(axis=1)))]


@step
def neighbour(draft: Draft, node: int, place: int) -> int:
    return widened(draft.neighbours[node, place])


@step
def list_parents(draft: Draft, node: int, parents: Array) -> int:
    """Write them to `parents`, and return their number."""
    size = 0
    for i in range(draft.degree[node]):
        parents[size] = neighbour(draft, node, i)
        size += draft.marks[parents[size], node] == TAIL
    return size


@step
def mark_ancestors(draft: Draft, node: int, seen: Array, stack: Array) -> int:
    """Stamp in `seen` the nodes with a directed path into this one, and return the stamp.

    The last stamp is kept in one more place at the end of `seen`.
    """
    seen[-1] += 1
    stack[0], height = node, 1
    while height:
        height -= 1
        child = stack[height]
        for i in range(draft.degree[child]):
            parent = neighbour(draft, child, i)
            if draft.marks[parent, child] == TAIL and seen[parent] != seen[-1]:
                seen[parent], stack[height] = seen[-1], parent
                height += 1
    return seen[-1]


@step
def set_edge(draft: Draft, a: int, b: int, at_a: int, at_b: int) -> None:
    """Add an edge or change its marks; with the marks NONE, remove it."""
    if (draft.marks[a, b] == NONE) != (at_a == NONE):
        _toggle_neighbour(draft, a, b)
        _toggle_neighbour(draft, b, a)
    draft.marks[a, b], draft.marks[b, a] = at_a, at_b


@step
def set_arc(draft: Draft, source: int, target: int) -> None:
    set_edge(draft, source, target, widened(TAIL), widened(ARROW))


@step
def remove_edge(draft: Draft, a: int, b: int) -> None:
    set_edge(draft, a, b, widened(NONE), widened(NONE))


@step
def _toggle_neighbour(draft: Draft, node: int, other: int) -> None:
    row, last = draft.neighbours[node], draft.degree[node] - 1
    if draft.marks[node, other] == NONE:
        row[last + 1] = other
        draft.degree[node] += 1
        return
    for i in range(last):
        if row[i] == other:
            row[i] = row[last]
    draft.degree[node] = last


@kernel
def _add_arcs(draft: Draft, arcs: Array) -> None:
    for row in range(len(arcs)):
        set_arc(draft, arcs[row, 0], arcs[row, 1])
