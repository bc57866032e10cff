"""What is left of a class after knowledge or experiments. Arrows are rows `(cause, effect)`."""

from collections.abc import Sequence

import numpy as np

from dagwright.data.names import Variable
from dagwright.graph.classes import DagClass, with_arrows
from dagwright.graph.marks import ARROW, CIRCLE, TAIL, edges_of
from dagwright.graph.skeleton import Skeleton
from dagwright.graph.triples import is_collider
from dagwright.runtime.jit import Array

_MOST_SHOWN = 10


def known_arrows(marks: Array, required: Array, forbidden: Array) -> Array:
    """An edge that is forbidden both ways gives both arrows, which no member has."""
    return np.argwhere(required | ((marks != 0) & forbidden.T))


def revealed_arrows(dag: Array, experiments: Sequence[Sequence[int]]) -> Array:
    """An experiment shows the direction of each edge that has just one end among its targets."""
    edges = edges_of(dag)
    cut = np.zeros(len(edges), bool)
    for targets in experiments:
        cut |= np.isin(edges, targets).sum(axis=1) == 1
    edges = edges[cut]
    return np.where(dag[edges, edges[:, ::-1]][:, :1] == TAIL, edges, edges[:, ::-1])


def outcome_arrows(marks: Array, target: int, changed: Sequence[int]) -> Array:
    """A neighbour that responded is a child. Across an open edge, one that did not is a parent."""
    arrows = [
        (target, other) if other in changed else (other, target)
        for other in np.flatnonzero(marks[target]).tolist()
        if other in changed or marks[other, target] == TAIL
    ]
    return np.array(arrows, np.int64).reshape(-1, 2)


def narrowed(members: DagClass, arrows: Array, names: Sequence[Variable]) -> Array:
    """The marks of the members that have all these arrows. An error names those that none has."""
    at_cause, at_effect = members.marks[arrows, arrows[:, ::-1]].T
    marks = with_arrows(members.marks, arrows)
    for wrong, problem in (
        (at_cause == 0, "the graph has no such edge"),
        (at_cause == ARROW, "the graph has the opposite direction"),
        (marks[arrows[:, 0], arrows[:, 1]] != TAIL, "the edge is ruled out both ways"),
    ):
        if wrong.any():
            raise _no_member(arrows[wrong], names, problem)
    if not _has_member_like(marks, members.marks):
        problem = "together they make a cycle or a new collider"
        raise _no_member(arrows[at_effect == TAIL], names, problem)
    return DagClass(marks).marks


def _has_member_like(marks: Array, wider: Array) -> bool:
    """Whether the open edges can be directed with no cycle and only the colliders of `wider`."""
    skeleton = Skeleton.of(marks, hidden=False)
    before = skeleton.ends()
    member = skeleton.member()
    made, allowed = (is_collider(m, skeleton.triples) for m in (member.graph.marks, wider))
    return ((before == CIRCLE) | (before == skeleton.ends())).all() and (made == allowed).all()


def _no_member(arrows: Array, names: Sequence[Variable], problem: str) -> ValueError:
    shown = ", ".join(f"{names[a]!r} -> {names[b]!r}" for a, b in arrows[:_MOST_SHOWN].tolist())
    more = f" and {len(arrows) - _MOST_SHOWN} more" if len(arrows) > _MOST_SHOWN else ""
    remedy = "To overrule the graph, learn it again with this as knowledge"
    return ValueError(f"no DAG of the class has {shown}{more}: {problem}. {remedy}")
