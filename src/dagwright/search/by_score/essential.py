"""An equivalence class that follows a search: one member DAG, and which of its edges can turn.

The class is a chain graph. A variable has the same compelled parents in every member, and its
other parents can be any clique of the neighbours that it has by reversible edges.
"""

from typing import NamedTuple

import numpy as np

from dagwright.graph.draft import Draft, neighbour, set_arc
from dagwright.graph.marks import ARROW, NONE, TAIL
from dagwright.runtime.jit import Array, step
from dagwright.search.by_score.families import Families, rule_for


class Essential(NamedTuple):
    member: Draft
    reversible: Array
    group: Array  # an edge between two groups is compelled, as interventions tell its direction
    changed: Array  # nodes whose edges in the class have changed; the search clears it
    narrowed: Array  # nodes that a semi-directed path can no longer enter as it could
    seen: Array  # scratch for walks: see `new_walk`
    queue: Array
    weight: Array

    @staticmethod
    def of(member: Draft, group: Array) -> "Essential":
        """Call `relabel` from every node before use."""
        d = len(group)
        changed, narrowed = np.zeros((2, d), bool)
        seen, queue, weight = np.zeros((3, d + 1), np.int64)
        reversible = np.zeros((d, d), bool)
        return Essential(member, reversible, group, changed, narrowed, seen, queue, weight)


@step
def is_compelled(graph: Essential, source: int, target: int) -> bool:
    return graph.member.marks[target, source] == ARROW and not graph.reversible[target, source]


@step
def compelled_parents(graph: Essential, node: int, parents: Array) -> int:
    """Write them to `parents`, and return their number."""
    size = 0
    for i in range(graph.member.degree[node]):
        parents[size] = neighbour(graph.member, node, i)
        size += is_compelled(graph, parents[size], node)
    return size


@step
def new_walk(graph: Essential) -> int:
    """The stamp in `seen` of a node that the walk reaches. One less keeps it out of a node."""
    graph.seen[-1] += 2
    return graph.seen[-1]


@step
def walk(graph: Essential, source: int, stamp: int) -> int:
    """Follow the semi-directed paths from `source`. Returns how many nodes `queue` then lists."""
    member, seen, queue = graph.member, graph.seen, graph.queue
    seen[source], queue[0], head, tail = stamp, source, 0, 1
    while head < tail:
        node = queue[head]
        head += 1
        for i in range(member.degree[node]):
            other = neighbour(member, node, i)
            if seen[other] < stamp - 1 and not is_compelled(graph, other, node):
                seen[other], queue[tail] = stamp, other
                tail += 1
    return tail


@step
def lead_with(graph: Essential, first: Array, count: int) -> None:
    """Become the member in which the nodes `first[:count]` start their chain component.

    The rest follow by maximum cardinality search, which makes no collider in a chordal graph.
    """
    member, seen, frontier, weight = graph.member, graph.seen, graph.queue, graph.weight
    placed = new_walk(graph)
    seen[first[0]], frontier[0], waiting, done = placed - 1, first[0], 1, 0
    while waiting:
        best = 0
        for i in range(waiting):
            if done < count:
                best = i if frontier[i] == first[done] else best
            elif weight[frontier[i]] > weight[frontier[best]]:
                best = i
        node, waiting, done = frontier[best], waiting - 1, done + 1
        frontier[best], seen[node] = frontier[waiting], placed
        for i in range(member.degree[node]):
            other = neighbour(member, node, i)
            if graph.reversible[node, other] and seen[other] != placed:
                set_arc(member, node, other)
                if seen[other] != placed - 1:
                    seen[other], weight[other], frontier[waiting] = placed - 1, 0, other
                    waiting += 1
                weight[other] += 1


@step
def relabel(graph: Essential, families: Families, nodes: Array, count: int) -> None:
    """Find the reversible edges again, after the parents of these nodes have changed.

    A node's labels follow from those of its parents (Chickering, 1995), so a change travels down
    only as far as it matters.
    """
    member, seen, queue = graph.member, graph.seen, graph.queue
    queued = new_walk(graph)
    for i in range(count):
        seen[nodes[i]], queue[i] = queued, nodes[i]
    head, tail = 0, count
    while head < tail:
        node = queue[head % len(queue)]
        seen[node], head = 0, head + 1
        if _label(graph, families, node) or head <= count:
            for i in range(member.degree[node]):
                child = neighbour(member, node, i)
                if member.marks[node, child] == TAIL and seen[child] != queued:
                    seen[child], queue[tail % len(queue)] = queued, child
                    tail += 1


@step
def _label(graph: Essential, families: Families, node: int) -> bool:
    """Label the edges into a node. Returns whether that changed any."""
    member, twin, changed = graph.member, -1, False
    for i in range(member.degree[node]):
        parent = neighbour(member, node, i)
        if member.marks[node, parent] == ARROW and _can_join(graph, families, node, parent):
            twin = parent
    for i in range(member.degree[node]):
        parent = neighbour(member, node, i)
        if member.marks[node, parent] == ARROW:
            reversible = twin >= 0 and not is_compelled(graph, parent, twin)
            if reversible != graph.reversible[node, parent]:
                graph.reversible[node, parent] = graph.reversible[parent, node] = reversible
                graph.changed[node] = graph.changed[parent] = changed = True
                graph.narrowed[parent] |= not reversible
    return changed


@step
def _can_join(graph: Essential, families: Families, node: int, twin: int) -> bool:
    """Whether the node shares a chain component with `twin`, as the last of its parents.

    An edge that knowledge directs keeps it out, so that every member honours the knowledge.
    """
    member = graph.member
    if graph.group[node] != graph.group[twin]:
        return False
    for i in range(member.degree[node]):
        parent = neighbour(member, node, i)
        if member.marks[node, parent] == ARROW and not is_compelled(graph, parent, twin):
            is_shared = parent == twin or member.marks[twin, parent] == ARROW
            if not is_shared or not may_turn(families, parent, node):
                return False
    for i in range(member.degree[twin]):
        parent = neighbour(member, twin, i)
        if is_compelled(graph, parent, twin) and member.marks[node, parent] == NONE:
            return False
    return True


@step
def may_turn(families: Families, source: int, target: int) -> bool:
    """Whether knowledge lets source -> target become target -> source."""
    return rule_for(families, target, source) <= 0 and rule_for(families, source, target) >= 0
