"""`pc` with the kernel and neighbour tests, at alpha 0.05 and otherwise each package's defaults.

Each variable is a sum of curved functions of its parents, plus Gaussian noise; the graphs have
degree 2. Errors are SHD to the CPDAG."""

from functools import partial

import andrey
import numpy as np

import dagwright as dw
from benchmarks.common import shd
from benchmarks.harness import Case, Contestant

CURVES = (lambda z: z + np.sin(z), lambda z: 2 * np.cos(z), lambda z: 2 * np.tanh(z))
SIZES = {
    "rcot": [(10, 500), (20, 1000), (20, 5000)],
    "kci": [(10, 200), (10, 500)],
    "gpdc": [(6, 200), (8, 400)],
    "cmiknn": [(6, 200), (6, 400)],
}


def curved_case(d, n):
    def make(seed):
        dag, rng = dw.simulate.random_dag(d, 2, seed=seed), np.random.default_rng(seed)
        data, edges = rng.normal(size=(n, d)), dag.oriented_edges()
        while edges:
            unfinished = {effect for _, effect, _ in edges}
            cause, effect, _ = edge = next(e for e in edges if e[0] not in unfinished)
            weight = rng.choice([-1, 1]) * rng.uniform(0.5, 1)
            data[:, effect] += weight * CURVES[rng.integers(3)](
                data[:, cause] / data[:, cause].std()
            )
            edges.remove(edge)
        return data, dag.cpdag()

    return make


def cases():
    for test, sizes in SIZES.items():
        contestants = [
            Contestant(package.__name__, partial(package.pc, indep_test=test), shd)
            for package in (dw, andrey)
        ]
        for d, n in sizes:
            yield Case(f"{test}, {d} variables, {n} rows", curved_case(d, n), contestants)
