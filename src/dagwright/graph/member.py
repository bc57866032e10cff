"""Turns any marked graph into a DAG or a MAG, keeping the best-supported marks.

For a valid CPDAG or PAG nothing has to give, and the outcome is a member of its class.
"""

from typing import NamedTuple

import numpy as np

from dagwright.graph.marks import ARROW, CIRCLE, KNOWN, NONE, TAIL, Graph, is_directed
from dagwright.numerics.bitsets import empty_sets, has, list_members, overlap, toggle, unite
from dagwright.runtime.jit import Array, kernel, step


class Ancestry(NamedTuple):
    """Who descends from whom by the edges placed so far, as bit sets that include the node."""

    ancestors: Array
    descendants: Array
    barred: Array  # the nodes that an arrowhead says a node is no ancestor of
    members: Array  # scratch


class KnowledgeCycle(Exception):
    """A known edge `source -> target` would lead to a node that has a known arrowhead from it."""

    def __init__(self, source: int, target: int) -> None:
        self.source, self.target = source, target


def choose_member(graph: Graph, edges: Array, hidden: bool, support: Array | None = None) -> None:
    """Fill every circle in place, so that the graph is acyclic, or with `hidden` a MAG.

    `support` weighs the mark at each end of each edge. Edges are placed from the best supported
    down, known ones first. One that does not fit as it stands is reversed or changed between ->
    and <->; it is dropped only when that would contradict knowledge.
    """
    d = len(graph.order)
    if hidden:
        _reopen_stranded_undirected(graph, edges)
    ends, known = graph.ends(edges), graph.rules[edges, edges[:, ::-1]] == KNOWN
    weights = np.zeros(edges.shape) if support is None else support
    weakest_head = np.where(ends == ARROW, weights, np.inf).min(axis=1)
    ranked = np.lexsort((-weakest_head, ~(known & (ends == TAIL)).any(axis=1)))
    is_open = ends.min(axis=1) == CIRCLE
    ancestry = Ancestry(
        empty_sets(d, d), empty_sets(d, d), empty_sets(d, d), np.empty(d + 1, np.int64)
    )
    _start(ancestry, graph, hidden)
    decided = edges[ranked[~is_open[ranked]]]
    if (stuck := _place(ancestry, graph, decided, hidden)) >= 0:
        a, b = decided[stuck].tolist()
        raise KnowledgeCycle(*((a, b) if graph.marks[a, b] == TAIL else (b, a)))
    if is_open.any():
        _point_open_edges(graph, np.zeros(d, np.int8), np.empty(d + 2 * len(edges), np.int64))
        _place(ancestry, graph, edges[is_open], hidden)
    if hidden and (graph.ends(edges) == ARROW).all(axis=1).sum() >= 3:
        strength = np.zeros((d, d), np.float32)
        strength[edges, edges[:, ::-1]] = np.minimum(weights, 1e30)
        _make_maximal(ancestry, graph, strength, np.zeros((4, d + 1), np.int64))


def _reopen_stranded_undirected(graph: Graph, edges: Array) -> None:
    """In a MAG, no arrowhead can meet an undirected edge."""
    ends = graph.ends(edges)
    undirected = edges[(ends == TAIL).all(axis=1)]
    if not len(undirected):
        return
    exposed = np.zeros(len(graph.order), bool)
    exposed[edges[ends != TAIL]] = True
    while (stranded := exposed[undirected].any(axis=1)).any():
        graph.set_ends(undirected[stranded], CIRCLE)
        exposed[undirected[stranded]] = True
        undirected = undirected[~stranded]


@kernel
def _start(ancestry: Ancestry, graph: Graph, hidden: bool) -> None:
    for a in graph.order:
        toggle(ancestry.ancestors, a, a)
        toggle(ancestry.descendants, a, a)
        for i in range(graph.start[a], graph.start[a + 1] if hidden else 0):
            b = graph.neighbours[i]
            if graph.marks[a, b] == ARROW and graph.rules[a, b] == KNOWN:
                toggle(ancestry.barred, a, b)


@kernel
def _place(ancestry: Ancestry, graph: Graph, edges: Array, hidden: bool) -> int:
    """Place each edge in turn. Returns -1, or the row of a known edge that no MAG can hold."""
    marks = graph.marks
    for row in range(len(edges)):
        a, b = edges[row, 0], edges[row, 1]
        if marks[a, b] == ARROW or marks[b, a] == TAIL:
            a, b = b, a
        if marks[a, b] == TAIL and marks[b, a] == TAIL:
            continue
        if marks[a, b] == ARROW and not has(ancestry.descendants, a, b):
            fits = False
        else:
            fits = _can_point(ancestry, a, b)
        if not fits and marks[a, b] == TAIL and graph.rules[a, b] == KNOWN:
            if hidden:
                return row
            marks[a, b] = marks[b, a] = NONE
        elif fits or has(ancestry.descendants, b, a):
            _point(ancestry, graph, a if fits else b, b if fits else a)
        else:
            marks[a, b] = marks[b, a] = ARROW
            _bar(ancestry, graph, a, b)
            _bar(ancestry, graph, b, a)
    return -1


@step
def _bar(ancestry: Ancestry, graph: Graph, a: int, b: int) -> None:
    """Set or lift the bar of the arrowhead at a. A known arrowhead keeps its bar."""
    if graph.rules[a, b] != KNOWN:
        toggle(ancestry.barred, a, b)


@step
def _can_point(ancestry: Ancestry, a: int, b: int) -> bool:
    """Whether a -> b would close neither a directed nor an almost directed cycle."""
    for i in range(list_members(ancestry.ancestors, a, ancestry.members)):
        above = ancestry.members[i]
        if above == b or overlap(ancestry.barred, above, ancestry.descendants, b):
            return False
    return True


@step
def _point(ancestry: Ancestry, graph: Graph, a: int, b: int) -> None:
    graph.marks[a, b], graph.marks[b, a] = TAIL, ARROW
    if not has(ancestry.descendants, a, b):
        for i in range(list_members(ancestry.ancestors, a, ancestry.members)):
            unite(ancestry.descendants, ancestry.members[i], b)
        for i in range(list_members(ancestry.descendants, b, ancestry.members)):
            unite(ancestry.ancestors, ancestry.members[i], a)


@kernel
def _point_open_edges(graph: Graph, removed: Array, stack: Array) -> None:
    """Dor and Tarsi (1992): peel off sinks whose open edges can point in without a new collider.

    Where there is none, take the sink that makes the fewest. Open edges come out as o->.
    """
    d = height = len(graph.order)
    for i in range(d):
        stack[i] = graph.order[i]
    left = d
    while left:
        sink, fewest = -1, d * d
        for i in range(0 if height else d):
            node = graph.order[i]
            made = fewest if removed[node] else _colliders_made(graph, removed, node)
            if made < fewest:
                sink, fewest = node, made
        if sink < 0:
            height -= 1
            sink = stack[height]
            if removed[sink] or _colliders_made(graph, removed, sink):
                continue
        removed[sink] = 1
        left -= 1
        for i in range(graph.start[sink], graph.start[sink + 1]):
            other = graph.neighbours[i]
            if not removed[other]:
                if graph.marks[sink, other] == CIRCLE:
                    graph.marks[sink, other] = ARROW
                stack[height] = other
                height += 1


@step
def _colliders_made(graph: Graph, removed: Array, node: int) -> int:
    """New colliders if `node` came last of the remaining nodes; d * d if it has a child there."""
    marks, made = graph.marks, 0
    for i in range(graph.start[node], graph.start[node + 1]):
        a = graph.neighbours[i]
        if removed[a]:
            continue
        if is_directed(marks, node, a):
            return len(removed) * len(removed)
        for j in range(graph.start[node], graph.start[node + 1] if marks[node, a] == CIRCLE else 0):
            b = graph.neighbours[j]
            made += a != b and not removed[b] and marks[node, b] > TAIL and marks[a, b] == NONE
    return made


@kernel
def _make_maximal(ancestry: Ancestry, graph: Graph, strength: Array, scratch: Array) -> None:
    """Break each inducing path between two nodes that are apart, at its weakest arrowhead.

    In an ancestral graph such a path is a <-> c <-> ... <-> b, where c is an ancestor of b.
    """
    marks, below, seen, came_from, queue = (
        graph.marks,
        scratch[0],
        scratch[1],
        scratch[2],
        scratch[3],
    )
    visit, changed = 0, True
    while changed:
        changed = False
        for a in graph.order:
            for i in range(graph.start[a], graph.start[a + 1]):
                c = graph.neighbours[i]
                if marks[a, c] != ARROW or marks[c, a] != ARROW:
                    continue
                count = 0
                for b in graph.order:
                    below[count] = b
                    count += has(ancestry.descendants, c, b)
                for b in below[:count]:
                    if marks[a, b] != NONE or not overlap(
                        ancestry.barred, b, ancestry.ancestors, a
                    ):
                        continue
                    visit += 1
                    seen[a], queue[0], head, tail = visit, a, 0, 1
                    while head < tail and seen[b] != visit:
                        node = queue[head]
                        head += 1
                        for after in graph.neighbours[graph.start[node] : graph.start[node + 1]]:
                            if (
                                (marks[node, after] == ARROW)
                                & (marks[after, node] == ARROW)
                                & (seen[after] != visit)
                                & (
                                    has(ancestry.ancestors, a, after)
                                    | has(ancestry.ancestors, b, after)
                                )
                            ):
                                seen[after], came_from[after], queue[tail] = visit, node, after
                                tail += 1
                    if seen[b] == visit:
                        _break_path(ancestry, graph, strength, came_from, a, b)
                        changed = True


@step
def _break_path(
    ancestry: Ancestry, graph: Graph, strength: Array, came_from: Array, first: int, last: int
) -> None:
    """Turn the weakest arrowhead that can be a tail into one; failing that, drop an edge."""
    best_a = best_b = last
    best_fits, best_strength = False, np.inf
    while last != first:
        a, b = came_from[last], last
        last = a
        for _ in range(2):
            a, b = b, a
            _bar(ancestry, graph, a, b)
            fits = _can_point(ancestry, a, b)
            _bar(ancestry, graph, a, b)
            if fits > best_fits or (fits == best_fits and strength[a, b] < best_strength):
                best_a, best_b, best_fits, best_strength = a, b, fits, strength[a, b]
    graph.marks[best_a, best_b] = graph.marks[best_b, best_a] = NONE
    if best_fits:
        _bar(ancestry, graph, best_a, best_b)
        _point(ancestry, graph, best_a, best_b)
