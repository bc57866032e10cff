"""Slow, obvious references, which share no code with the package.

A graph is a matrix of marks: `[a, b]` is the mark at a on its edge with b.
"""

from itertools import combinations, product

import numpy as np
from scipy import stats

TAIL, ARROW, CIRCLE = 1, 2, 3


def subsets(items):
    items = list(items)
    return (set(s) for size in range(len(items) + 1) for s in combinations(items, size))


def closure(steps):
    """`[a, b]`: whether b can be reached from a, in zero or more steps."""
    reached = steps | np.eye(len(steps), dtype=bool)
    for k in range(len(steps)):
        reached = reached | (reached[:, [k]] & reached[[k]])
    return reached


def ancestry(marks):
    return closure((marks == TAIL) & (marks.T == ARROW))


def separated(marks, x, y, given):
    """m-separation by its definition: no path is open."""
    opens = ancestry(marks)[:, list(given)].any(axis=1)

    def extends(path):
        here = path[-1]
        for after in np.flatnonzero(marks[here]):
            if after in path:
                continue
            if len(path) > 1:
                collider = marks[here, path[-2]] == marks[here, after] == ARROW
                if not opens[here] if collider else here in given:
                    continue
            if after == y or extends([*path, after]):
                return True
        return False

    return not extends([x])


def is_ancestral(marks):
    if (ancestry(marks) & (marks == ARROW)).any():
        return False
    undirected = ((marks == TAIL) & (marks.T == TAIL)).any(axis=1)
    return not (undirected & (marks == ARROW).any(axis=1)).any()


def anterior_sets(marks):
    """For each pair that is apart, the set that must separate it if the graph is maximal."""
    before = closure(marks == TAIL)
    apart = [(x, y) for x, y in combinations(range(len(marks)), 2) if not marks[x, y]]
    return [(x, y, set(np.flatnonzero(before[:, x] | before[:, y])) - {x, y}) for x, y in apart]


def is_mag(marks):
    return is_ancestral(marks) and all(separated(marks, *q) for q in anterior_sets(marks))


def all_dags(d):
    pairs = list(combinations(range(d), 2))
    for choice in product([(0, 0), (TAIL, ARROW), (ARROW, TAIL)], repeat=len(pairs)):
        marks = np.zeros((d, d), np.int8)
        for (a, b), ends in zip(pairs, choice, strict=True):
            marks[a, b], marks[b, a] = ends
        if is_ancestral(marks):
            yield marks


def independences(marks):
    nodes = range(len(marks))
    return frozenset(
        (x, y, frozenset(given))
        for x, y in combinations(nodes, 2)
        for given in subsets(set(nodes) - {x, y})
        if separated(marks, x, y, given)
    )


def mag_of(dag, hidden=(), selected=()):
    """Two variables are adjacent when no set separates them."""
    seen = [v for v in range(len(dag)) if v not in hidden and v not in selected]
    above, marks = ancestry(dag), np.zeros((len(seen),) * 2, np.int8)
    for (i, x), (j, y) in combinations(enumerate(seen), 2):
        others = subsets(set(seen) - {x, y})
        if not any(separated(dag, x, y, given | set(selected)) for given in others):
            marks[i, j] = TAIL if above[x, [y, *selected]].any() else ARROW
            marks[j, i] = TAIL if above[y, [x, *selected]].any() else ARROW
    return marks


def equivalent_graphs(marks, hidden):
    """Every DAG, or every MAG, with the same independences."""
    edges = [(a, b) for a, b in combinations(range(len(marks)), 2) if marks[a, b]]
    types = [(TAIL, ARROW), (ARROW, TAIL)] + [(ARROW, ARROW), (TAIL, TAIL)] * hidden
    own, other = anterior_sets(marks), np.zeros_like(marks)

    def keeps_colliders(middle, end):
        apart = [v for v in np.flatnonzero(other[middle]) if v != end and not marks[v, end]]
        return all(
            (other[middle, v] == other[middle, end] == ARROW)
            == (marks[middle, v] == marks[middle, end] == ARROW)
            for v in apart
        )

    def fill(count):
        if count == len(edges):
            same = all(separated(other, *q) for q in own)
            if same and all(separated(marks, *q) for q in anterior_sets(other)):
                yield other.copy()
            return
        a, b = edges[count]
        for other[a, b], other[b, a] in types:
            if keeps_colliders(a, b) and keeps_colliders(b, a) and is_ancestral(other):
                yield from fill(count + 1)
        other[a, b] = other[b, a] = 0

    return list(fill(0))


def shared_marks(graphs, open_mark):
    stacked = np.array(graphs)
    return np.where((stacked == stacked[0]).all(axis=0), stacked[0], open_mark)


def cpdag_of(dag):
    return shared_marks(equivalent_graphs(dag, hidden=False), TAIL)


def pag_of(mag):
    return shared_marks(equivalent_graphs(mag, hidden=True), CIRCLE)


def fisher_z(data, x, y, given):
    """The p-value, from the residuals of two regressions on the complete rows."""
    rows = data[~np.isnan(data[:, [x, y, *given]]).any(axis=1)]
    design = np.column_stack([np.ones(len(rows)), rows[:, list(given)]])
    left = rows[:, [x, y]] - design @ np.linalg.lstsq(design, rows[:, [x, y]])[0]
    z = np.arctanh(np.corrcoef(left.T)[0, 1]) * np.sqrt(len(rows) - len(given) - 3)
    return 2 * stats.norm.sf(abs(z))


def stable_skeleton(d, independent):
    adjacent = ~np.eye(d, dtype=bool)
    for size in range(d - 1):
        frozen = adjacent.copy()
        for x, y in np.argwhere(frozen):
            pool = [v for v in np.flatnonzero(frozen[x]) if v != y]
            if adjacent[x, y] and any(independent(x, y, s) for s in combinations(pool, size)):
                adjacent[x, y] = adjacent[y, x] = False
    return adjacent
