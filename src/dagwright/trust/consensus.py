"""From the edges of many refits to one table of frequencies, and one valid graph."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from dagwright.graph.lagged import LaggedGraph
from dagwright.graph.marks import ARROW, CIRCLE, edges_of
from dagwright.graph.skeleton import Skeleton
from dagwright.graph.structure import EDGE_TYPES, GraphStructure
from dagwright.runtime.jit import Array
from dagwright.trust.refit import Link

# The name of each one-way type when it runs from the table's target to its source.
REVERSED = {
    "directed": "reversed",
    "partially_directed": "partially_reversed",
    "partially_undirected": "partially_undirected_reversed",
}
_PLAIN = ("directed", "reversed", "undirected")
_HIDDEN = (*REVERSED, *REVERSED.values(), "undirected", "bidirected", "circle")


class Pair(NamedTuple):
    """How often two variables were joined by each type. One-way types mostly run from `source`."""

    source: int
    lag: int
    target: int
    counts: Counter[str]

    @property
    def adjacent(self) -> int:
        return self.counts.total()

    def link(self, open_type: str) -> Link:
        """The most frequent edge. A tie leaves it open."""
        (type_, most), *others = self.counts.most_common(2)
        if others and others[0][1] == most:
            type_ = open_type
        forward = {name: type_ for type_, name in REVERSED.items()}
        if type_ in forward:
            return self.target, 0, self.source, forward[type_]
        return self.source, self.lag, self.target, type_


def pairs_of(tally: Counter[Link]) -> list[Pair]:
    """Every pair that some refit joined, the most often joined first."""
    found: dict[tuple[int, int, int], list[tuple[int, str, int]]] = defaultdict(list)
    for (a, lag, b, type_), count in tally.items():
        found[(a, lag, b) if lag or a < b else (b, 0, a)].append((a, type_, count))
    pairs = []
    for (a, lag, b), edges in found.items():
        if sum(n if start == a else -n for start, type_, n in edges if type_ in REVERSED) < 0:
            a, b = b, a
        counts: Counter[str] = Counter()
        for start, type_, count in edges:
            counts[type_ if start == a else REVERSED.get(type_, type_)] += count
        pairs.append(Pair(a, lag, b, counts))
    return sorted(pairs, key=lambda pair: (-pair.adjacent, pair.source, pair.target, pair.lag))


def has_hidden(graph: Any, pairs: Iterable[Pair]) -> bool:
    return graph.kind in ("pag", "mag") or any(pair.counts.keys() - _PLAIN for pair in pairs)


def orientations(hidden: bool) -> list[str]:
    return list(dict.fromkeys((*_PLAIN, *_HIDDEN) if hidden else _PLAIN))


def consensus(pairs: list[Pair], like: Any, refined: bool) -> Any:
    """A valid graph of `like`'s kind on these pairs, which keeps the most frequent marks.

    `refined` says that knowledge or contexts may direct more than the class does.
    """
    hidden, d = has_hidden(like, pairs), like.n_variables
    size = d * (1 + getattr(like, "max_lag", 0))  # each lag of each variable is a node
    marks, support = np.zeros((size, size), np.int8), np.zeros((size, size), np.float32)
    for pair in pairs:
        a, lag, b, type_ = pair.link("circle")
        a += lag * d
        is_open = type_ == "undirected" and not hidden
        marks[a, b], marks[b, a] = EDGE_TYPES["circle" if is_open else type_][:2]
        support[a, b] = support[b, a] = max(pair.counts.values()) + pair.adjacent / 1e4
    skeleton = _skeleton(marks, support, like, hidden)
    skeleton = skeleton.member(support[skeleton.edges, skeleton.edges[:, ::-1]].astype(float))
    kind = (
        ("pag" if hidden else "mpdag" if refined else "cpdag") if like.kind == "pdag" else like.kind
    )
    if kind not in ("dag", "mag"):
        kept = (skeleton.graph.marks == marks) & (marks != CIRCLE)
        kept[:d, :d] &= refined
        skeleton.known = np.where(kept if hidden else kept & kept.T, marks, 0)
        skeleton.generalise()
    if isinstance(like, LaggedGraph):
        return LaggedGraph.from_window(skeleton.marks(), d, kind, like.labels)
    return GraphStructure(skeleton.marks(), kind, like.labels)


def _skeleton(marks: Array, support: Array, like: Any, hidden: bool) -> Skeleton:
    """Nodes and edges go by their support and then their names, not by their columns."""
    names = np.resize(np.array(like.names), len(marks))
    order = np.lexsort((names, (support * (1 + (marks == ARROW))).sum(axis=1, dtype=float)))
    ranks = np.sort(order.argsort()[edges_of(marks)], axis=1)
    edges = order[ranks[np.lexsort(ranks.T)]]
    skeleton = Skeleton(order, edges, hidden, selection=hidden)
    skeleton.graph.set_ends(edges, marks[edges, edges[:, ::-1]])
    return skeleton
