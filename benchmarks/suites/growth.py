"""Every public function at one size and at ten times that size, with its peak memory at the larger.

Work that is linear grows 10 times, and work on all pairs of variables 100 times. The test-based
methods hold alpha at 0.001, since chance alone gives each of 5,000 variables 250 edges at 0.05."""

import warnings
from dataclasses import replace
from functools import partial

from benchmarks import jobs
from benchmarks.harness import Case, Contestant, measure
from benchmarks.shapes import MOST_VARIABLES, PAIRS, SERIES, Shape, problem, solve
from dagwright.methods import METHODS

ROWS, VARIABLES = ("rows", Shape(10, 100_000)), ("variables", Shape(500))
AXES = [
    ROWS,
    VARIABLES,
    ("domains", Shape(20, 50_000, domains=100)),
    ("levels", Shape(10, 100_000, levels=10)),
    ("rows", Shape(20, 20_000, gaps=0.1)),
    ("rows", Shape(10, 100_000, levels=3)),
    ("variables", Shape(30, gaps=0.1)),
    ("variables", Shape(100, tiers=4)),
    ("variables", Shape(50, degree=4, hubs=True)),
]
_BY_TESTS = ("pc", "fci", "fci_jci", "cdnod", "pcmci", "pcmciplus")


def _strict_problem(method, shape, seed):
    given = problem(method, shape, seed)
    if method in _BY_TESTS:
        given.options["alpha"] = 0.001
    return given


def _method_axes(method):
    for axis, shape in AXES:
        if (axis, shape) == VARIABLES:
            most = 1000 if method in (*SERIES, "equal_variance") else 5000
            shape = Shape(MOST_VARIABLES.get(method, most) // 10)
        if _grown(axis, shape).suits(method) and (method not in PAIRS or axis == "rows"):
            yield axis, shape


def _grown(axis, shape):
    return replace(shape, **{axis: 10 * getattr(shape, axis)})


def _entries():
    for method in METHODS:
        for axis, shape in _method_axes(method):
            yield method, partial(solve, method), partial(_strict_problem, method), axis, shape
    for name, run in (jobs.ON_TABLES | jobs.ON_GRAPHS).items():
        wide = ("variables", Shape(100)) if name in ("r2_sortability", "sensitivity") else VARIABLES
        for axis, shape in (ROWS, wide) if name in jobs.ON_TABLES else (wide,):
            yield name, run, jobs.prepared, axis, shape


def sweep(settings):
    warnings.simplefilter("ignore")
    print("| Function | Table | Ten times the | Seconds | Then | Growth | Peak MB |")
    print("|---|---|---|--:|--:|--:|--:|")
    for name, run, make, axis, shape in _entries():
        if not settings.wants(row := f"{name} | {shape} | {axis}"):
            continue
        if name != "adjustment_distance":  # gadjid's threads do not survive a fork
            run(make(shape.tiny(), 0))  # compile here, not on a child's patience
        small, large = (
            measure(
                Case(name, lambda seed, size=size, make=make: (make(size, seed), None), []),
                Contestant(name, run),
                settings._replace(memory=settings.memory and size != shape),
            )
            for size in (shape, _grown(axis, shape))
        )
        cells = [x if isinstance(x, str) else f"{x.seconds:.3g}" for x in (small, large)]
        if not isinstance(small, str) and not isinstance(large, str):
            cells.append(f"{large.seconds / small.seconds:.0f}")
            cells.append("" if large.megabytes is None else f"{large.megabytes:.0f}")
        print(f"| {row} | {' | '.join(cells)} |", flush=True)
