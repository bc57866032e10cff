"""Every method at its defaults, on tables of every shape, beside its fastest peer at its own.

flopsearch has no default effort, and gets 20 restarts. Where no peer has the method, the nearest
one stands in. The methods for two variables get two columns.
Errors are the pairs wrongly joined or left apart, which every kind of graph has. Use
`--patience 5`: a peer that is stopped gives a lower bound."""

import contextlib
import warnings
from functools import cache, partial

import numpy as np

from benchmarks.harness import Case, Contestant, beside_fastest
from benchmarks.peers import peers_of
from benchmarks.shapes import HIDDEN, Shape, problem, solve
from dagwright.methods import METHODS

SHAPES = [
    Shape(5, 100),
    Shape(10, 500),
    Shape(20, 1000, degree=4),
    Shape(100),
    Shape(300),
    Shape(10, 1_000_000),
    Shape(40, degree=12),
    Shape(100, degree=4, hubs=True),
    Shape(20, 10_000, domains=100),
    Shape(10, 10_000, levels=30),
    Shape(20, gaps=0.1),
    Shape(20, tiers=4),
]


def adjacent(found):
    """`[lag, a, b]`, from a result of ours or of a peer's."""
    graph = getattr(found, "structure", found)
    if hasattr(graph, "lags"):
        links = [(k, a, b) for k in graph.lags for a, b, _ in graph.lag(k).oriented_edges()]
    elif hasattr(graph, "links"):
        links = [(lag, a, b) for a, lag, b, _ in graph.links()]
    elif np.ndim(matrix := graph.to_numpy() if hasattr(graph, "to_numpy") else graph) == 3:
        links = np.argwhere(matrix)[:, [0, 2, 1]].tolist()
    else:
        links = [(0, a, b) for a, b in np.argwhere(matrix).tolist()]
    return {(lag, *(sorted(ends) if lag == 0 else ends)) for lag, *ends in links}


def wrong_pairs(method, found, given):
    truth = given.model.pag if method in HIDDEN else given.model.dag
    return sum(max(ends) < given.data.shape[1] for _, *ends in adjacent(found) ^ adjacent(truth))


def case_of(method, shape):
    runs = {"dagwright": partial(solve, method), **peers_of(method, shape)}
    contestants = [Contestant(*run, partial(wrong_pairs, method)) for run in runs.items()]
    return Case(
        f"{method} | {shape}", lambda seed: (problem(method, shape, seed),) * 2, contestants
    )


@cache
def warm_up(method, tiny):
    """Compile and import here, so that no child process spends its patience on that."""
    case = case_of(method, tiny)
    for contestant in case.contestants:
        with contextlib.suppress(ValueError):
            contestant.run(case.make(0)[0])


def cases(settings):
    for method in METHODS:
        for shape in SHAPES:
            if shape.suits(method) and settings.wants((case := case_of(method, shape)).name):
                warm_up(method, shape.tiny())
                yield case


def sweep(settings):
    warnings.simplefilter("ignore")
    beside_fastest(cases(settings), settings)
