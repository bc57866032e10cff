"""`anm` on a smooth random curve plus Gaussian noise. An error is any answer but the true edge."""

import andrey
import numpy as np
from causallearn.search.FCMBased.ANM.ANM import ANM

import dagwright as dw
from benchmarks.common import shd
from benchmarks.harness import Case, Contestant


def additive_pair(n):
    def make(seed):
        model = dw.simulate.additive(dw.simulate.random_dag(2, 1, seed=seed), n, seed=seed)
        return model.data, model.dag

    return make


def causal_learn(data):
    forward, backward = ANM().cause_or_effect(*np.hsplit(data, 2))
    return (0, 1) if forward > backward else (1, 0)


def cases():
    contestants = [
        Contestant("dagwright", lambda data: dw.anm(data, force=True), shd),
        Contestant("andrey", andrey.anm, shd),
        Contestant("causal-learn", causal_learn, lambda e, dag: e != dag.oriented_edges()[0][:2]),
    ]
    for n in (100, 300, 1000):
        yield Case(f"anm, {n} rows", additive_pair(n), contestants)
