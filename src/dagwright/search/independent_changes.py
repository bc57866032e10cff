"""CD-NOD's last step (Huang et al., 2020), for two neighbours that the domains both change.

A cause's mechanism and its effect's change independently from domain to domain. Read backwards,
the two mechanisms mix the same changes, and so change together.
"""

from functools import cache

import numpy as np

from dagwright.data.domains import context_codes
from dagwright.data.table import Table
from dagwright.graph.marks import ARROW, CHANGES, CIRCLE, Graph, direct
from dagwright.graph.meek import apply_meek_rules
from dagwright.runtime.jit import Array
from dagwright.search.orientation import Oriented

FEWEST_DOMAINS = 5
_SPARE_ROWS = 8
_CLEAR = 6.0  # twice the log Bayes factor between the directions


def orient_by_changes(table: Table, order: Array, oriented: Oriented) -> None:
    """Direct the clearest edge, apply Meek's rules, and repeat."""
    d, edges = table.n_variables, oriented.edges
    graph = Graph.blank(order, edges)
    graph.set_ends(edges, oriented.ends, oriented.rules)
    marks = graph.marks
    time = table.values[:, d] if len(table.contexts) == 1 and d not in table.levels else None
    changing = marks[d:].any(axis=0) & ~np.isin(np.arange(len(marks)), list(table.levels))
    domains = np.unique(context_codes(table), axis=1, return_inverse=True)[1].ravel()

    @cache
    def lead(a: int, b: int, given: tuple[int, ...]) -> float:
        return _lead(table.values[:, [*given, a, b]], domains, time)

    while True:
        candidates = []
        for a, b in edges[
            changing[edges].all(axis=1) & (graph.ends(edges)[:, 0] == CIRCLE)
        ].tolist():
            parents = ((marks[a, :d] == ARROW) | (marks[b, :d] == ARROW)).nonzero()[0].tolist()
            if not table.levels.keys() & parents:
                found = lead(a, b, tuple(parents))
                candidates.append((abs(found), *((a, b) if found > 0 else (b, a))))
        strength, cause, effect = max(candidates, default=(0.0, 0, 0))
        if strength < _CLEAR:
            break
        direct(graph, cause, effect, CHANGES)
        apply_meek_rules(graph)
    ends = graph.ends(edges)
    oriented.textbook = np.where(oriented.textbook == oriented.ends, ends, oriented.textbook)
    oriented.ends, oriented.rules = ends, graph.rules[edges, edges[:, ::-1]]


def _lead(values: Array, domains: Array, time: Array | None) -> float:
    """The evidence that the last column but one causes the last, given the others."""
    kept = ~np.isnan(values).any(axis=1)
    values, domains = values[kept], domains[kept]
    if len(values) < FEWEST_DOMAINS * _SPARE_ROWS or not values.std(axis=0).all():
        return 0.0
    design = np.column_stack([np.ones(len(values)), (values - values.mean(0)) / values.std(0)])
    width, sums = design.shape[1], []
    for rows in np.split(domains.argsort(), np.bincount(domains).cumsum()[:-1]):
        if len(rows) >= width + _SPARE_ROWS:
            part = design[rows] if time is None else _detrended(design[rows], time[kept][rows])
            sums.append(part.T @ part)
    if len(sums) < FEWEST_DOMAINS:
        return 0.0
    swapped = [*range(width - 2), -1, -2]
    forward, backward = (
        _cost(both, time is not None) + _cost(both[:, :-1, :-1], time is not None)
        for both in (np.array(sums), np.array(sums)[:, swapped][:, :, swapped])
    )
    return backward - forward


def _detrended(part: Array, time: Array) -> Array:
    centred = time - time.mean()
    return part - np.outer(centred, centred @ part) / (centred @ centred or 1.0)


def _cost(sums: Array, drifts: bool) -> float:
    """-2 log of the chance that parameters which vary independently give these domains' mechanisms.

    A mechanism is the last column's coefficients and log noise. Both directions fit every domain
    equally well, so only this cost of their parameters differs.
    """
    rows, size = sums[:, 0, 0], sums.shape[1] - 1
    inverse = np.linalg.inv(sums[:, :-1, :-1] + 1e-9 * rows[:, None, None] * np.eye(size))
    weights = np.einsum("kij,kj->ki", inverse, sums[:, :-1, -1])
    left = sums[:, -1, -1] - np.einsum("ki,ki->k", weights, sums[:, :-1, -1])
    noise = np.maximum(left / (rows - size), 1e-12)
    parameters = np.column_stack([weights, np.log(noise)])
    errors = np.zeros(sums.shape)
    errors[:, :-1, :-1], errors[:, -1, -1] = noise[:, None, None] * inverse, 2 / rows
    if drifts:  # any two trends are correlated, but their steps need not be
        parameters, errors = np.diff(parameters, axis=0), errors[1:] + errors[:-1]
    changes = parameters - parameters.mean(axis=0)
    variation = changes.var(axis=0, ddof=1) - errors.mean(axis=0).diagonal()
    spread = errors + np.diag(np.maximum(variation, 0))
    distance = (changes * np.linalg.solve(spread, changes[:, :, None])[:, :, 0]).sum()
    volume = (np.linalg.slogdet(spread)[1] - np.linalg.slogdet(errors)[1]).mean()
    return float(distance + (len(changes) - 1) * volume)
