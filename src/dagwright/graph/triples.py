"""Unshielded triples: a - middle - b with a and b apart."""

import numpy as np

from dagwright.graph.marks import ARROW, COLLIDER, NONE, TAIL, Graph, set_mark
from dagwright.runtime.jit import Array, kernel


def unshielded_triples(graph: Graph) -> Array:
    """The rows `(a, middle, b)`, in the graph's visiting order."""
    degrees = graph.start[1:] - graph.start[:-1]
    triples = np.empty((degrees @ (degrees - 1) // 2, 3), np.int64)
    return triples[: _list_triples(graph, triples)]


def is_collider(marks: Array, triples: Array) -> Array:
    a, middle, b = triples.T
    return (marks[middle, a] == ARROW) & (marks[middle, b] == ARROW)


@kernel
def _list_triples(graph: Graph, triples: Array) -> int:
    count = 0
    for middle in graph.order:
        for i in range(graph.start[middle], graph.start[middle + 1]):
            for j in range(i + 1, graph.start[middle + 1]):
                a, b = graph.neighbours[i], graph.neighbours[j]
                if graph.marks[a, b] == NONE:
                    triples[count, 0], triples[count, 1], triples[count, 2] = a, middle, b
                    count += 1
    return count


@kernel
def orient_colliders(graph: Graph, triples: Array, with_tails: bool) -> None:
    """Put arrowheads at each triple's middle, unless a tail is already there.

    With no hidden causes, an arrowhead at one end means a tail at the other.
    """
    for row in range(len(triples)):
        middle = triples[row, 1]
        if TAIL in (graph.marks[middle, triples[row, 0]], graph.marks[middle, triples[row, 2]]):
            continue
        for side in range(0, 3, 2):
            set_mark(graph, middle, triples[row, side], ARROW, COLLIDER)
            if with_tails:
                set_mark(graph, triples[row, side], middle, TAIL, COLLIDER)
