"""The operators of GES (Chickering, 2002) and GIES (Hauser and Bühlmann, 2012).

Each picks a member of the class, by the `clique` of neighbours that it makes parents of `node`,
and changes the edge between `other` and `node` there:

- insert adds other -> node, unless a semi-directed path leads back round the clique;
- delete removes other -> node;
- turn makes node -> other into other -> node.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from dagwright.graph.draft import neighbour, remove_edge, set_arc
from dagwright.graph.marks import NONE
from dagwright.runtime.jit import Array, step, widened
from dagwright.scores.interface import gains_of_adding, gains_of_removing
from dagwright.search.by_score.essential import (
    Essential,
    compelled_parents,
    is_compelled,
    lead_with,
    may_turn,
    new_walk,
    relabel,
    walk,
)
from dagwright.search.by_score.families import (
    N_WANTED,
    TOLERANCE,
    WANTED,
    WORST,
    Families,
    list_wanted,
)
from dagwright.search.by_score.memo import recall

INSERT, DELETE, TURN = range(3)
MOST_CLIQUES = 1 << 12  # at one node; a dozen neighbours that are all adjacent have this many


class Moves(NamedTuple):
    """The best move at each node, in the current phase."""

    gain: Array  # single precision, so that rounding breaks no tie; 0 where no move helps
    other: Array
    cliques: Array
    sizes: Array
    reached_from: Array  # [b, a]: a path from a to b may have ruled out a better insertion at a
    blocked: Array  # nodes at which a cycle ruled out a better turn
    truncated: Array  # nodes that have had more than MOST_CLIQUES
    parents: Array  # scratch, as are the rest
    places: Array
    spare: Array

    @staticmethod
    def empty(d: int, max_parents: int) -> "Moves":
        other, sizes, parents, places, spare = np.zeros((5, d + 2), np.int64)
        blocked, truncated = np.zeros((2, d), bool)
        cliques, reached_from = np.empty((d, max_parents + 2), np.int64), np.zeros((d, d), bool)
        fields = (other, cliques, sizes, reached_from, blocked, truncated, parents, places, spare)
        return Moves(np.zeros(d, np.float32), *fields)


class Search(NamedTuple):
    graph: Essential
    moves: Moves
    families: Families


@step
def find_move(core: Any, work: Any, search: Search, phase: int, node: int) -> None:
    """Try the node with each clique of its neighbours as further parents, depth first."""
    graph, moves = search.graph, search.moves
    parents, most = moves.parents, moves.cliques.shape[1] - 2
    fixed = size = compelled_parents(graph, node, parents)
    moves.gain[node], moves.blocked[node], place = 0, False, 0
    for _ in range(MOST_CLIQUES):
        if phase == INSERT:
            _find_insertion(core, work, search, node, fixed, size)
        elif phase == DELETE:
            _find_deletion(core, work, search, node, fixed, size)
        else:
            _find_turn(core, work, search, node, fixed, size)
        while size >= most or not _extends(graph, node, place, parents, fixed, size):
            if place < graph.member.degree[node]:
                place += 1
            elif size == fixed:
                return
            else:
                size -= 1
                place = moves.places[size] + 1
        parents[size], moves.places[size] = neighbour(graph.member, node, place), place
        size, place = size + 1, place + 1
    moves.truncated[node] = True


@step
def _extends(
    graph: Essential, node: int, place: int, parents: Array, fixed: int, size: int
) -> bool:
    """Whether the node's neighbour at this place can join the clique `parents[fixed:size]`."""
    if place >= graph.member.degree[node]:
        return False
    other = neighbour(graph.member, node, place)
    fits = graph.reversible[node, other]
    for k in range(fixed, size):
        fits &= graph.reversible[parents[k], other]
    return fits


@step
def _beats(search: Search, node: int, other: int, gain: float) -> bool:
    best, rank = search.moves.gain[node], search.families.rank
    if not gain > TOLERANCE or np.float32(gain) < best:
        return False
    return np.float32(gain) > best or rank[other] < rank[search.moves.other[node]]


@step
def _keep(moves: Moves, node: int, other: int, gain: float, fixed: int, size: int) -> None:
    moves.gain[node], moves.other[node], moves.sizes[node] = gain, other, size - fixed
    for k in range(fixed, size):
        moves.cliques[node, k - fixed] = moves.parents[k]


@step
def _walk_round(graph: Essential, node: int, clique: Array, size: int) -> int:
    """Walk the semi-directed paths from the node that avoid the clique."""
    stamp = new_walk(graph)
    for k in range(size):
        graph.seen[clique[k]] = stamp - 1
    return walk(graph, node, stamp)


@step
def _was_reached(graph: Essential, node: int) -> bool:
    return graph.seen[node] == graph.seen[-1]


@step
def _find_insertion(core: Any, work: Any, search: Search, node: int, fixed: int, size: int) -> None:
    graph, moves, families = search
    entry = recall(core, work, families, node, moves.parents, size)
    list_wanted(core, work, families, entry)
    row, reached, was_blocked = families.entries[entry], 0, False
    for i in range(row[WANTED], row[WANTED] + row[N_WANTED]):
        other, gain = widened(families.pool[i]), np.float64(families.pool_gains[i])
        if graph.member.marks[node, other] == NONE and _beats(search, node, other, gain):
            if not reached:
                reached = _walk_round(graph, node, moves.parents[fixed:], size - fixed)
            if _was_reached(graph, other):
                was_blocked = True
            else:
                _keep(moves, node, other, gain, fixed, size)
    for i in range(reached if was_blocked else 0):
        moves.reached_from[graph.queue[i], node] = True


@step
def _find_deletion(core: Any, work: Any, search: Search, node: int, fixed: int, size: int) -> None:
    _, moves, families = search
    entry = recall(core, work, families, node, moves.parents, size)
    worst = widened(families.entries[entry, WORST])
    if worst >= 0:
        gains_of_removing(core, work, node, moves.parents, size, families.gains)
        for k in range(size):
            if moves.parents[k] == worst and _beats(search, node, worst, families.gains[k]):
                _keep(moves, node, worst, families.gains[k], fixed, size)


@step
def _find_turn(core: Any, work: Any, search: Search, node: int, fixed: int, size: int) -> None:
    graph, moves, families = search
    member, parents, theirs = graph.member, moves.parents, moves.spare
    for i in range(member.degree[node]):
        other = neighbour(member, node, i)
        if is_compelled(graph, other, node) or not may_turn(families, node, other):
            continue
        count = before = compelled_parents(graph, other, theirs)
        if graph.reversible[node, other]:
            is_parent = False
            for k in range(fixed, size):
                is_parent |= parents[k] == other
                theirs[count] = parents[k]
                count += graph.reversible[other, parents[k]]
            if is_parent or count - before == size - fixed:  # no edge, or a covered one, to turn
                continue
            theirs[count] = node
            count += 1
        families.found[0] = other
        gains_of_adding(core, work, node, parents, size, families.found, widened(1), families.gains)
        gain = families.gains[0]
        gains_of_removing(core, work, other, theirs, count, families.gains)
        for k in range(count):
            gain += families.gains[k] if theirs[k] == node else 0.0
        if gain < math.inf and _beats(search, node, other, gain):
            if _can_turn(graph, node, other, parents[fixed:], size - fixed):
                _keep(moves, node, other, gain, fixed, size)
            else:
                moves.blocked[node] = True


@step
def _can_turn(graph: Essential, node: int, other: int, clique: Array, size: int) -> bool:
    """Whether some member has no path from the node to `other` but their edge."""
    if graph.reversible[node, other]:
        stamp = new_walk(graph)
        graph.seen[node] = stamp - 1
        for k in range(size):
            if graph.reversible[other, clique[k]]:
                graph.seen[clique[k]] = stamp - 1
        walk(graph, other, stamp)
        for k in range(size):
            if _was_reached(graph, clique[k]):
                return False
        return True
    _walk_round(graph, node, clique, size)
    for i in range(graph.member.degree[other]):
        parent = neighbour(graph.member, other, i)
        if parent != node and is_compelled(graph, parent, other) and _was_reached(graph, parent):
            return False
    return True


@step
def is_still_valid(search: Search, phase: int, node: int) -> bool:
    """Moves elsewhere can open a path that a stored move would close to a cycle."""
    graph, moves, _ = search
    other, clique, size = moves.other[node], moves.cliques[node], moves.sizes[node]
    if phase == INSERT:
        _walk_round(graph, node, clique, size)
        return not _was_reached(graph, other)
    return phase == DELETE or _can_turn(graph, node, other, clique, size)


@step
def apply_move(search: Search, phase: int, node: int) -> None:
    graph, moves, families = search
    member, other, first, count = graph.member, moves.other[node], moves.spare, moves.sizes[node]
    for k in range(count):
        first[k] = moves.cliques[node, k]
    first[count], first[count + 1] = node, other
    within = phase == TURN and graph.reversible[node, other]
    lead_with(graph, first, count + 1 + within)
    first[0], first[1] = other, node
    if phase == TURN and not within:
        lead_with(graph, first, widened(1))
    graph.reversible[node, other] = graph.reversible[other, node] = False
    if phase == DELETE:
        remove_edge(member, other, node)
    else:
        set_arc(member, other, node)
    graph.changed[node] = graph.changed[other] = True
    for i in range(member.degree[node]):  # the cliques of their shared neighbours
        shared = neighbour(member, node, i)
        graph.changed[shared] |= graph.reversible[node, shared] and graph.reversible[other, shared]
    relabel(graph, families, first, widened(2))
