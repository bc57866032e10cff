"""Finds one graph that a matrix of marks represents."""

import numpy as np

from dagwright.graph.marks import CIRCLE, NONE
from dagwright.graph.member import KnowledgeCycle
from dagwright.graph.skeleton import Skeleton
from dagwright.graph.triples import is_collider
from dagwright.runtime.jit import Array


def decided_marks(marks: Array, hidden: bool) -> Array:
    """Every mark that is not open."""
    return np.where(marks == (CIRCLE if hidden else marks.T), NONE, marks)


def member_of(marks: Array, hidden: bool) -> Array | None:
    """The marks of a DAG, or with `hidden` a MAG, that keeps every decided mark, if one does."""
    skeleton = Skeleton.of(marks, hidden, decided_marks(marks, hidden) if hidden else None)
    before = skeleton.ends()
    try:
        skeleton.member()
    except KnowledgeCycle:
        return None
    after, member = skeleton.ends(), skeleton.graph.marks
    if ((before != CIRCLE) & (before != after)).any() or not after.all():
        return None
    if not hidden and (before == CIRCLE).any():
        triples = skeleton.triples
        if (is_collider(member, triples) != is_collider(marks, triples)).any():
            return None
    return member
