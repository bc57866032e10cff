"""The move of order search: take one variable out of the order, and put it back somewhere better.

As in FLOP (Wienöbst, Henckel and Weichwald, 2025), the variable walks past its neighbours one swap
at a time, and parent sets are warm-started. A swap matters only where one of the two has the
other as a parent or wants it as one, so all other swaps cost one bit test.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from dagwright.numerics.bitsets import empty_sets, has, toggle
from dagwright.runtime.jit import Array, kernel, step
from dagwright.runtime.signals import should_stop
from dagwright.search.families import (
    FULL,
    N_WANTED,
    PARENTS,
    SIZE,
    TOLERANCE,
    WANTED,
    Families,
    entry_of,
    rule_for,
    settle,
)

# The fields of a swap that mattered: the position passed, and the new entries of both variables.
_PASSED, _OWN, _OTHER = range(3)
_SLACK = 4  # edges that a walk may add on its way to a better place, besides one for each parent


class Arrangement(NamedTuple):
    """An order, with each variable's family among the variables before it."""

    order: Array
    position: Array
    entry: Array
    interested: Array  # for each variable, the set of those that have or want it as a parent
    swaps: Array  # scratch: the swaps of one walk, by the position passed
    changes: Array  # scratch: the change in score after each

    @staticmethod
    def of(order: Array) -> "Arrangement":
        d = len(order)
        swaps = np.empty((d + 2, 3), np.int64)
        entry = np.zeros(d, np.int64)
        return Arrangement(
            order.copy(), order.argsort(), entry, empty_sets(d, d), swaps, np.empty(d + 2)
        )


@step
def _assign(families: Families, state: Arrangement, node: int, entry: int) -> None:
    for side in range(2 * (entry != state.entry[node])):
        changed = entry if side else state.entry[node]
        row = families.entries[changed]
        for i in range(row[SIZE] if changed else 0):
            toggle(state.interested, np.int64(families.pool[row[PARENTS] + i]), node)
        for i in range(row[N_WANTED] if changed else 0):
            toggle(state.interested, np.int64(families.pool[row[WANTED] + i]), node)
    state.entry[node] = entry


@step
def _nearest(families: Families, state: Arrangement, entry: int, at: int, way: int) -> int:
    """The next position from `at` that holds a parent (going back) or a wanted one (going on)."""
    row, nearest = families.entries[entry], len(state.order) if way > 0 else -1
    first, count = (row[WANTED], row[N_WANTED]) if way > 0 else (row[PARENTS], row[SIZE])
    for i in range(first, first + count):
        place = state.position[families.pool[i]]
        if way * at < way * place < way * nearest:
            nearest = place
    return nearest


@step
def _walk(
    core: Any,
    work: Any,
    families: Families,
    state: Arrangement,
    node: int,
    way: int,
    index: int,
    price: float,
) -> int:
    """Record the swaps that matter from `index` on, towards one end. Returns the last one's index.

    The last is where the walk ended, and is never made: the order's end, a required edge, or the
    first swap after the score has fallen far below its best, in units of an edge's `price`.
    """
    order, position, scores = state.order, state.position, families.scores
    home, entry, change, best = position[node], state.entry[node], 0.0, 0.0
    position[node] = len(order) if way > 0 else -1
    at, own_next = home + way, _nearest(families, state, entry, home, way)
    while 0 <= at < len(order):
        other = order[at]
        interested = has(state.interested, node, other)
        if interested or at == own_next:
            cause, effect = (node, other) if way > 0 else (other, node)
            own, theirs = entry, state.entry[other]
            slack = _SLACK + families.entries[own, SIZE] + families.entries[theirs, SIZE]
            if change < best - slack * price or rule_for(families, effect, cause) > 0:
                break
            if at == own_next:
                lost = other if way < 0 else -1
                own = settle(core, work, families, entry, lost, position, at + (way > 0))
                own_next = _nearest(families, state, own, at, way)
            if interested:
                lost = node if way > 0 else -1
                theirs = settle(core, work, families, theirs, lost, position, at)
            change += scores[own] - scores[entry] + scores[theirs] - scores[state.entry[other]]
            entry, best = own, max(best, change)
            swap = state.swaps[index]
            swap[_PASSED], swap[_OWN], swap[_OTHER], state.changes[index] = at, own, theirs, change
            index += way
        at += way
    position[node], state.swaps[index, _PASSED] = home, at
    return index


@step
def _choose(changes: Array, first: int, last: int, heat: float, chance: float) -> int:
    """Draw one of `first` to `last` by its score. Without heat, it is one of the best."""
    best, total = 0.0, 0.0
    for i in range(first, last + 1):
        best = max(best, changes[i])
    for i in range(first, last + 1):
        total += math.exp(min(changes[i] - best + TOLERANCE, 0.0) / (heat + 1e-12))
        changes[i] = total
    for i in range(first, last):
        if changes[i] > chance * total:
            return i
    return last


@step
def _move(families: Families, state: Arrangement, node: int, chosen: int, chance: float) -> None:
    """Make the swaps up to the chosen one, and stop anywhere before the next that matters."""
    order, position, swaps = state.order, state.position, state.swaps
    home = position[node]
    middle, way = home + 1, 1 if chosen > home + 1 else -1
    for index in range(middle + way, chosen + way, way):
        _assign(families, state, order[swaps[index, _PASSED]], swaps[index, _OTHER])
    if chosen != middle:
        _assign(families, state, node, swaps[chosen, _OWN])
    low = swaps[chosen, _PASSED] if chosen > middle else swaps[chosen - 1, _PASSED] + 1
    high = swaps[chosen, _PASSED] if chosen < middle else swaps[chosen + 1, _PASSED] - 1
    target = low + int(chance * (high - low + 1))
    way = 1 if target > home else -1
    for at in range(home, target, way):
        order[at] = order[at + way]
        position[order[at]] = at
    order[target], position[node] = node, target


@kernel
def reinsert(
    core: Any,
    work: Any,
    families: Families,
    state: Arrangement,
    nodes: Array,
    chances: Array,
    heat: float,
    price: float,
    signals: Array,
) -> int:
    """Move each of `nodes` in turn. Returns how many were moved before a stop or a full table."""
    for i in range(len(nodes)):
        node = nodes[i]
        middle, first, last = state.position[node] + 1, 0, 0
        state.changes[middle] = 0.0
        for way in range(-1, 2, 2):
            first, last = last, _walk(core, work, families, state, node, way, middle + way, price)
        if families.counters[FULL] or should_stop(signals):
            return i
        chosen = _choose(state.changes, first + 1, last - 1, heat, chances[i, 0])
        _move(families, state, node, chosen, chances[i, 1])
    return len(nodes)


@kernel
def arrange(
    core: Any,
    work: Any,
    families: Families,
    state: Arrangement,
    start: Array,
    items: Array,
    signals: Array,
) -> int:
    """Give each variable these parents, and settle them. Returns how many were done."""
    for node in range(len(state.order)):
        size = start[node + 1] - start[node]
        for k in range(size):
            families.parents[k] = items[start[node] + k]
        entry = np.int64(entry_of(core, work, families, node, size))
        if entry and not should_stop(signals):
            entry = settle(
                core, work, families, entry, np.int64(-1), state.position, state.position[node]
            )
        if families.counters[FULL]:
            return node
        _assign(families, state, node, entry)
    return len(state.order)
