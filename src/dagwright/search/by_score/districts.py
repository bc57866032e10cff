"""The score of a MAG, from any score of families.

A district is a set of variables that bidirected edges connect. Its score is a sum over its heads
(Richardson, 2009) of their interaction given their tails, which is an alternating sum of family
scores (Andrews et al., 2022; Hu and Evans, 2024). A DAG gets its usual score, and equivalent MAGs
score the same.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from dagwright.graph.draft import Draft, list_parents, mark_ancestors, neighbour
from dagwright.graph.marks import ARROW
from dagwright.runtime.jit import Array, step, widened
from dagwright.search.by_score.families import Families
from dagwright.search.by_score.memo import recall

LARGEST_DISTRICT = 6  # a district of k variables takes up to 3 to the k family scores


class Districts(NamedTuple):
    """A MAG, and scratch for one district. Sets of its members are bit masks."""

    mag: Draft
    families: Families
    members: Array
    siblings: Array  # by member
    above: Array  # by member: the members that are its ancestors
    family: Array
    seen: Array  # set where it equals its last entry
    stack: Array

    @staticmethod
    def of(mag: Draft, families: Families) -> "Districts":
        return Districts(mag, families, *np.zeros((6, len(mag.degree) + 2), np.int64))


@step
def _is_bidirected(mag: Draft, a: int, b: int) -> bool:
    return mag.marks[a, b] == ARROW and mag.marks[b, a] == ARROW


@step
def is_ancestral_at(state: Districts, node: int) -> bool:
    """Whether no ancestor of the node has an arrowhead on an edge with it."""
    stamp = mark_ancestors(state.mag, node, state.seen, state.stack)
    for i in range(state.mag.degree[node]):
        other = neighbour(state.mag, node, i)
        if state.seen[other] == stamp and state.mag.marks[other, node] == ARROW:
            return False
    return True


@step
def _list_members(state: Districts, node: int) -> int:
    """List the node's district, and each member's siblings. Stops once it is too large."""
    mag, members = state.mag, state.members
    members[0], size, done = node, 1, 0
    while done < size <= LARGEST_DISTRICT:
        state.siblings[done] = state.above[done] = 0
        for i in range(mag.degree[members[done]]):
            other = neighbour(mag, members[done], i)
            if size <= LARGEST_DISTRICT and _is_bidirected(mag, members[done], other):
                members[size], place = other, 0
                while members[place] != other:
                    place += 1
                size += place == size
                state.siblings[done] |= 1 << place
        done += 1
    return size


@step
def district_score(core: Any, work: Any, state: Districts, node: int) -> tuple[float, int]:
    """The score of the node's district, and its size; `members` then lists it.

    The score is minus infinity if the district is too large or the graph is not maximal there.
    """
    size, members = _list_members(state, node), state.members
    if size > LARGEST_DISTRICT:
        return -math.inf, size
    for i in range(size if size > 2 else 0):
        stamp = mark_ancestors(state.mag, members[i], state.seen, state.stack)
        for j in range(size):
            state.above[i] |= (state.seen[members[j]] == stamp) << j
    total = 0.0
    for head in range(1, 1 << size):
        above = _union(state.above, head)
        if head & above:
            continue
        joined, grown = 0, head & -head
        while grown != joined:
            joined, grown = grown, grown | _union(state.siblings, grown) & (head | above)
        if not head & ~joined:
            total += _interaction(core, work, state, head, joined, size)
    return total, size


@step
def _union(sets: Array, chosen: int) -> int:
    union, place = 0, 0
    while chosen >> place:
        union |= sets[place] * (chosen >> place & 1)
        place += 1
    return union


@step
def _interaction(
    core: Any, work: Any, state: Districts, head: int, joined: int, size: int
) -> float:
    """`joined` is the head's district among its own ancestors; the tail is the rest of that, and
    all of its parents."""
    members, family, seen = state.members, state.family, state.seen
    seen[-1] += 1
    in_tail, first = 0, widened(-1)
    for i in range(size):
        if joined >> i & 1:
            count = list_parents(state.mag, members[i], state.stack)
            state.stack[count] = members[i]
            for k in range(count + 1 - (head >> i & 1)):
                family[in_tail] = state.stack[k]
                in_tail += seen[state.stack[k]] != seen[-1]
                seen[state.stack[k]] = seen[-1]
            first = i if first < 0 and head >> i & 1 else first
    rest = head ^ 1 << first
    if rest and not rest & (rest - 1) and not rest & state.siblings[first]:
        return -math.inf  # two variables that are apart, and that no set separates
    total, subset = 0.0, rest
    while True:
        count, sign = widened(in_tail), 1.0
        for i in range(size):
            family[count] = members[i]
            count += subset >> i & 1
            sign = -sign if (rest ^ subset) >> i & 1 else sign
        entry = recall(core, work, state.families, members[first], family, count)
        if state.families.scores[entry] == -math.inf:
            return -math.inf
        total += sign * state.families.scores[entry]
        if not subset:
            return total
        subset = (subset - 1) & rest


@step
def score_at(core: Any, work: Any, state: Districts, a: int, b: int) -> float:
    """The score of the districts of two nodes."""
    total, size = district_score(core, work, state, a)
    for i in range(size):
        if state.members[i] == b:
            return total
    return total + district_score(core, work, state, b)[0]


@step
def total_score(core: Any, work: Any, state: Districts) -> float:
    """Minus infinity if a bidirected edge joins a variable to its ancestor."""
    total = 0.0
    for node in range(len(state.mag.degree)):
        score, size = district_score(core, work, state, node)
        if size > 1 and not is_ancestral_at(state, node):
            return -math.inf
        total += score / size
    return total
