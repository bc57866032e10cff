"""100 refits of `pc` at alpha 0.01, on 60 variables and 2,500 rows.

Errors are the pairs whose side of frequency 0.5 is wrong. andrey runs in a loop, on resamples with
replacement as its users write it, and on halves as `bootstrap` draws them."""

import andrey
import numpy as np

import dagwright as dw
from benchmarks.common import linear_case
from benchmarks.harness import Case, Contestant

REFITS = 100


def loop(replace):
    def run(data):
        rng, n, counts = np.random.default_rng(0), len(data), 0
        for _ in range(REFITS):
            rows = rng.choice(n, n if replace else n // 2, replace=replace)
            counts += np.asarray(andrey.pc(data[rows], alpha=0.01).structure.to_numpy()) != 0
        return counts >= REFITS / 2

    return run


def errors(adjacent, truth):
    return (adjacent != (truth.marks != 0)).sum() / 2


def cases():
    def ours(data):
        return dw.bootstrap(dw.pc, data, REFITS, alpha=0.01).structure.marks != 0

    contestants = [
        Contestant("dagwright", ours, errors),
        Contestant("andrey, with replacement", loop(True), errors),
        Contestant("andrey, halves", loop(False), errors),
    ]
    for degree in (2, 4):
        yield Case(f"bootstrap, degree {degree}", linear_case(60, degree, 2500), contestants)
