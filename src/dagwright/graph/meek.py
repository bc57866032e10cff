"""Meek's rules (1995), which finish a CPDAG from its colliders and any background knowledge."""

from dagwright.graph.marks import CIRCLE, MEEK, NONE, Graph, direct, is_directed, is_unshielded
from dagwright.runtime.jit import kernel, step


@kernel
def apply_meek_rules(graph: Graph) -> None:
    """Direct every open edge that only one direction suits."""
    changed = True
    while changed:
        changed = False
        for a in graph.order:
            for i in range(graph.start[a], graph.start[a + 1]):
                b = graph.neighbours[i]
                rule = _rule_that_directs(graph, a, b) if graph.marks[a, b] == CIRCLE else 0
                if rule:
                    direct(graph, a, b, MEEK + rule)
                    changed = True


@step
def _rule_that_directs(graph: Graph, a: int, b: int) -> int:
    """The number of a rule that turns a - b into a -> b, or 0."""
    marks = graph.marks
    for i in range(graph.start[a], graph.start[a + 1]):
        c = graph.neighbours[i]
        if is_directed(marks, c, a) and is_unshielded(graph, c, a, b):
            return 1  # c -> a - b would become a new collider
        if not is_directed(marks, c, b):
            continue
        if is_directed(marks, a, c):
            return 2  # a -> c -> b would become a cycle
        for j in range(graph.start[a], graph.start[a + 1]):
            e = graph.neighbours[j]
            if marks[a, e] != CIRCLE or marks[a, c] == NONE:
                continue
            if marks[a, c] == CIRCLE and is_directed(marks, e, b) and is_unshielded(graph, c, a, e):
                return 3  # c -> b <- e would force c -> a <- e
            if is_directed(marks, e, c) and is_unshielded(graph, e, a, b):
                return 4  # e -> c -> b would force e -> a <- b
    return 0
