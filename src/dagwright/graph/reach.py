"""The one reachability walk. A small table of allowed turns makes it answer each question."""

from collections.abc import Callable, Iterable
from itertools import product

import numpy as np

from dagwright.graph.marks import ARROW, CIRCLE, TAIL, Graph
from dagwright.runtime.jit import Array, kernel

START = 0  # in place of a mark, at the node where a walk begins


def turns(allowed: Callable[[bool, int, int, int], bool]) -> Array:
    """Tabulate `allowed(flagged, entered, leaving, arriving)`.

    `flagged` says whether the node is in the walk's special set. `entered` and `leaving` are the
    marks at the node on the edges in and out, and `arriving` the mark at the next node.
    """
    table = np.zeros((2, 4, 4, 4), bool)
    ends = (TAIL, ARROW, CIRCLE)
    for flagged, entered, leaving, arriving in product((0, 1), (START, *ends), ends, ends):
        table[flagged, entered, leaving, arriving] = allowed(
            flagged == 1, entered, leaving, arriving
        )
    return table


# A walk, unlike a path, can go down to a conditioned descendant of a collider and come back.
CONNECTED = turns(lambda given, into, out, _: into == START or given == (into == out == ARROW))
ANCESTORS = turns(lambda blocked, _, out, far: not blocked and out == ARROW and far == TAIL)
DESCENDANTS = turns(lambda blocked, _, out, far: not blocked and out == TAIL and far == ARROW)


def reach(graph: Graph, sources: Iterable[int], table: Array, flagged: Iterable[int] = ()) -> Array:
    """Which nodes a walk from `sources` can get to, themselves included, as a mask."""
    d = len(graph.order)
    flags, visited = np.zeros(d, np.int8), np.zeros((4, d), bool)
    flags[list(flagged)] = 1
    visited[START, list(sources)] = True
    _walk(graph, table, flags, visited, np.empty(4 * d, np.int64))
    return np.asarray(visited.any(axis=0))


@kernel
def _walk(graph: Graph, table: Array, flags: Array, visited: Array, stack: Array) -> None:
    height = 0
    for node in range(len(flags)):
        if visited[START, node]:
            stack[height] = 4 * node
            height += 1
    while height:
        height -= 1
        node, entered = stack[height] >> 2, stack[height] & 3
        for i in range(graph.start[node], graph.start[node + 1]):
            after = graph.neighbours[i]
            arriving = graph.marks[after, node]
            allowed = table[flags[node], entered, graph.marks[node, after], arriving]
            if allowed and not visited[arriving, after]:
                visited[arriving, after] = True
                stack[height] = 4 * after + arriving
                height += 1
