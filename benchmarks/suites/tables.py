"""`pc` on categories, mixed types and gaps, at alpha 0.05 and otherwise each package's defaults.

The networks are five bnlearn networks with 10,000 rows each. The mixed data come from andrey's
conditional Gaussian simulator, with half the columns categorical. The data with gaps are linear
and Gaussian, and lack a tenth of their values. Errors are SHD to the CPDAG."""

from functools import partial
from pathlib import Path

import andrey
import andrey.data
import numpy as np

import dagwright as dw
from benchmarks.common import linear_case, shd
from benchmarks.harness import Case, Contestant

NETWORKS = Path(__file__).parents[3] / "shared" / "data" / "networks"


def network_case(name):
    def make(seed):
        truth = dw.io.read_graph(NETWORKS / f"{name}.graph.txt").cpdag()
        data = dw.io.read_table(NETWORKS / f"{name}.txt")[list(truth.labels)].to_numpy(float)
        return data, dw.GraphStructure.from_numpy(truth.to_numpy(), kind="cpdag")

    return make


def mixed_case(d, degree, n):
    def make(seed):
        model = andrey.data.sample_mixed(d=d, n=n, density=degree, categories=(2, 5), seed=seed)
        categorical = np.flatnonzero(~(model.data % 1).any(axis=0)).tolist()
        dag = dw.GraphStructure.from_numpy(np.asarray(model.graph.to_numpy()), kind="dag")
        return (model.data, categorical), dag.cpdag()

    return make


def gappy_case(d, degree, n):
    def make(seed):
        data, truth = linear_case(d, degree, n)(seed)
        return np.where(np.random.default_rng(seed).random(data.shape) < 0.1, np.nan, data), truth

    return make


def mixed_pc(package, test, data):
    return package.pc(data[0], indep_test=test, categorical=data[1])


def causal_learn(data):
    from causallearn.search.ConstraintBased.PC import pc

    return pc(data, indep_test="mv_fisherz", show_progress=False).G.graph


def causal_learn_shd(graph, truth):
    marks = np.select([graph == -1, graph == 1], [1, 2])
    return dw.metrics.shd(dw.GraphStructure.from_numpy(marks, kind="pdag"), truth)


def cases():
    packages = (dw, andrey)
    for test in ("gsq", "chisq") if NETWORKS.exists() else ():
        pair = [Contestant(p.__name__, partial(p.pc, indep_test=test), shd) for p in packages]
        for name in ("asia", "child", "alarm", "hailfinder", "hepar2"):
            yield Case(f"{test}, {name}", network_case(name), pair)
    for test in ("cond_gauss", "degen_gauss"):
        pair = [Contestant(p.__name__, partial(mixed_pc, p, test), shd) for p in packages]
        for d, degree, n in ((20, 2, 500), (40, 2, 2000), (40, 4, 2000)):
            name = f"{test}, {d} variables, degree {degree}, {n} rows"
            yield Case(name, mixed_case(d, degree, n), pair)
    pair = [
        Contestant("dagwright", dw.pc, shd),
        Contestant("causal-learn", causal_learn, causal_learn_shd),
    ]
    for d, degree, n in ((20, 2, 1000), (40, 3, 2000)):
        name = f"fisherz with gaps, {d} variables, degree {degree}, {n} rows"
        yield Case(name, gappy_case(d, degree, n), pair)
