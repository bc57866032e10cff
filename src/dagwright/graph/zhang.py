"""Zhang's rules R1 to R10 (2008), which finish a PAG from its colliders."""

from collections.abc import Callable

import numpy as np

from dagwright.graph.marks import (
    ARROW,
    CIRCLE,
    NONE,
    TAIL,
    ZHANG,
    Graph,
    direct,
    is_directed,
    is_unshielded,
    may_point,
    set_mark,
)
from dagwright.runtime.jit import Array, kernel, step

# Given a discriminating path from `far` to `c` that ends a, b, c: is b a collider on it?
# Called as (far, a, b, c). None means that the evidence does not say.
Discriminator = Callable[[int, int, int, int], bool | None]


def apply_zhang_rules(graph: Graph, discriminate: Discriminator, selection: bool) -> None:
    """Fill every circle that the rules decide. Only with `selection` do R5 to R7 run."""
    d, ends = len(graph.order), len(graph.neighbours)
    paths = np.empty((ends, 4), np.int64)
    while True:
        apply_local_rules(graph, selection)
        found = _discriminating_paths(graph, paths, np.zeros(d, np.int64), np.empty(d, np.int64))
        if found and _apply_r4(graph, paths[:found].tolist(), discriminate):
            continue
        seen, stack = np.zeros(ends, np.int64), np.empty((ends + 1, 2), np.int64)
        reached = np.zeros((int(np.diff(graph.start).max(initial=0)), d), np.int64)
        if not _apply_path_rules(graph, selection, seen, stack, reached):
            return


def _apply_r4(graph: Graph, paths: list[list[int]], discriminate: Discriminator) -> bool:
    changed = False
    for far, a, b, c in paths:
        if graph.marks[b, c] != CIRCLE or (collider := discriminate(far, a, b, c)) is None:
            continue
        if collider:
            set_mark(graph, b, a, ARROW, ZHANG + 4)
        set_mark(graph, b, c, ARROW if collider else TAIL, ZHANG + 4)
        set_mark(graph, c, b, ARROW, ZHANG + 4)
        changed = True
    return changed


@kernel
def apply_local_rules(graph: Graph, selection: bool) -> None:
    """R1 to R3 and R6 to R8, which look only at triples."""
    changed = True
    while changed:
        changed = False
        for b in graph.order:
            for i in range(graph.start[b], graph.start[b + 1]):
                c = graph.neighbours[i]
                rule = _local_rule(graph, b, c, selection) if graph.marks[b, c] == CIRCLE else 0
                if rule:
                    set_mark(graph, b, c, ARROW if 2 <= rule <= 3 else TAIL, ZHANG + rule)
                    if rule == 1:
                        set_mark(graph, c, b, ARROW, ZHANG + rule)
                    changed = True


@step
def _local_rule(graph: Graph, b: int, c: int, selection: bool) -> int:
    """The number of a rule on triples that fills the circle at b on b o-* c, or 0."""
    marks = graph.marks
    for i in range(graph.start[b], graph.start[b + 1]):
        a = graph.neighbours[i]
        at_b, at_a = marks[b, a], marks[a, b]
        if at_b == ARROW:
            if marks[c, b] != TAIL and is_unshielded(graph, a, b, c):
                return 1  # a *-> b o-* c
            if marks[a, c] == ARROW and TAIL in (marks[c, a], at_a):
                return 2  # c -> a *-> b, or c *-> a -> b
            for j in range(i + 1, graph.start[b + 1] if marks[c, a] == CIRCLE else 0):
                e = graph.neighbours[j]
                if marks[b, e] == ARROW and marks[c, e] == CIRCLE and is_unshielded(graph, a, c, e):
                    return 3  # a *-> b <-* e and a *-o c o-* e
        elif at_b == TAIL:
            if selection and at_a == TAIL:
                return 6  # a --- b o-* c
            if at_a != TAIL and marks[c, b] == ARROW and is_directed(marks, a, c):
                return 8  # b -> a -> c, or b -o a -> c
        elif selection and at_a == TAIL and is_unshielded(graph, a, b, c):
            return 7  # a -o b o-* c
    return 0


@kernel
def _discriminating_paths(graph: Graph, paths: Array, seen: Array, queue: Array) -> int:
    """List one shortest discriminating path `(far, a, b, c)` for each b o-* c that has one."""
    marks, count, visit = graph.marks, 0, 0
    for b in graph.order:
        for i in range(graph.start[b], graph.start[b + 1]):
            c = graph.neighbours[i]
            visit += 1
            far = -1
            for j in range(graph.start[b], graph.start[b + 1] if marks[b, c] == CIRCLE else 0):
                a = graph.neighbours[j]
                if marks[a, b] != ARROW or not is_directed(marks, a, c) or seen[a] == visit:
                    continue
                seen[a] = seen[b] = visit
                queue[0], head, tail = a, 0, 1
                while head < tail and far < 0:
                    node = queue[head]
                    head += 1
                    for k in range(graph.start[node], graph.start[node + 1]):
                        before = graph.neighbours[k]
                        if marks[node, before] != ARROW or seen[before] == visit or before == c:
                            continue
                        if marks[before, c] == NONE:
                            far = before
                            break
                        if marks[before, node] == ARROW and is_directed(marks, before, c):
                            seen[before], queue[tail] = visit, before
                            tail += 1
                if far >= 0:
                    paths[count, 0], paths[count, 1], paths[count, 2], paths[count, 3] = (
                        far,
                        a,
                        b,
                        c,
                    )
                    count += 1
                    break
    return count


@kernel
def _apply_path_rules(
    graph: Graph, selection: bool, seen: Array, stack: Array, reached: Array
) -> bool:
    """R5, R9 and R10: the rules on uncovered paths. Returns whether a mark changed.

    `reached[k, v] == a + 1` when such a path that may be directed leaves a by its k-th edge for v.
    """
    marks, changed, visit = graph.marks, False, 0
    for a in graph.order:
        first, last = graph.start[a], graph.start[a + 1]
        has_open_tail = False
        for i in range(first, last):
            b = graph.neighbours[i]
            has_open_tail |= marks[a, b] == CIRCLE and marks[b, a] == ARROW
            if selection and marks[a, b] == CIRCLE and marks[b, a] == CIRCLE:
                visit += 1
                if _walk_uncovered(graph, a, b, True, visit, seen, stack, reached[0]):
                    # R6 and R7 then carry the tails round the cycle.
                    set_mark(graph, a, b, TAIL, ZHANG + 5)
                    set_mark(graph, b, a, TAIL, ZHANG + 5)
                    changed = True
        for i in range(first, last if has_open_tail else 0):
            if may_point(marks, a, graph.neighbours[i]):
                visit += 1
                b = graph.neighbours[i]
                _walk_uncovered(graph, a, b, False, visit, seen, stack, reached[i - first])
        for i in range(first, last if has_open_tail else 0):
            c = graph.neighbours[i]
            is_open = marks[a, c] == CIRCLE and marks[c, a] == ARROW
            rule = _tail_rule(graph, a, c, reached) if is_open else 0
            if rule:
                direct(graph, a, c, ZHANG + rule)
                changed = True
    return changed


@step
def _walk_uncovered(
    graph: Graph,
    a: int,
    b: int,
    circles: bool,
    visit: int,
    seen: Array,
    stack: Array,
    reached: Array,
) -> bool:
    """Follow the uncovered paths that start a, b.

    With `circles` they use only o-o edges, and the answer is whether one closes a cycle through a.
    Otherwise they use edges that may point onward, and `reached` records where they lead.
    """
    marks = graph.marks
    stack[0, 0], stack[0, 1], height = a, b, 1
    while height:
        height -= 1
        before, node = stack[height, 0], stack[height, 1]
        if not circles:
            reached[node] = a + 1
        for i in range(graph.start[node], graph.start[node + 1]):
            after = graph.neighbours[i]
            if circles:
                usable = marks[node, after] == CIRCLE and marks[after, node] == CIRCLE
            else:
                usable = may_point(marks, node, after)
            if not usable or seen[i] == visit or not is_unshielded(graph, before, node, after):
                continue
            if after != a:
                seen[i], stack[height, 0], stack[height, 1] = visit, node, after
                height += 1
            elif circles and is_unshielded(graph, node, a, b):
                return True
    return False


@step
def _tail_rule(graph: Graph, a: int, c: int, reached: Array) -> int:
    """9 or 10 when that rule turns a o-> c into a -> c, else 0."""
    first, degree = graph.start[a], graph.start[a + 1] - graph.start[a]
    for k in range(degree):
        if reached[k, c] == a + 1 and is_unshielded(graph, graph.neighbours[first + k], a, c):
            return 9
    for i in range(graph.start[c], graph.start[c + 1]):
        parent = graph.neighbours[i]
        for k in range(degree if is_directed(graph.marks, parent, c) else 0):
            for j in range(i + 1, graph.start[c + 1] if reached[k, parent] == a + 1 else 0):
                other = graph.neighbours[j]
                for m in range(degree if is_directed(graph.marks, other, c) else 0):
                    one, two = graph.neighbours[first + k], graph.neighbours[first + m]
                    if reached[m, other] == a + 1 and is_unshielded(graph, one, a, two):
                        return 10
    return 0
