"""The LiNGAMs, `dagma` and `cam`. Errors are SHD to the true DAG.

The LiNGAMs get 2,000 standardised rows with uniform noise. `dagma` gets 1,000 rows of its paper's
simulation, where one noise variance makes the DAG identifiable in raw units; the default form
ignores units, so there the errors are SHD between CPDAGs. Install dagma with `--no-deps`."""

import contextlib
import io
from functools import partial

import andrey
import numpy as np
from causallearn.search.FCMBased.lingam import ICALiNGAM
from dagma.linear import DagmaLinear

import dagwright as dw
from benchmarks.common import graph_of, shd
from benchmarks.harness import Case, Contestant

PAPERS_SIMULATION = {"weights": (0.5, 2.0), "standardize": False}


def dag_case(d, n, simulate=dw.simulate.linear, degree=4, **options):
    def make(seed):
        model = simulate(dw.simulate.random_dag(d, degree, seed=seed), n, seed=seed, **options)
        return model.data, model.dag

    return make


def dagma_package(data):
    with contextlib.redirect_stderr(io.StringIO()):  # its progress bar
        return DagmaLinear("l2").fit(data.copy())


def causal_learn_ica(data):
    return ICALiNGAM(random_state=0).fit(data).adjacency_matrix_.T


def dag_of(result):
    """From a result, or from a matrix `W[cause, effect]`."""
    if not isinstance(result, np.ndarray):
        return graph_of(result)
    edges = np.argwhere(np.abs(result) > np.abs(result.T)).tolist()
    return dw.GraphStructure.from_edges(edges, kind="pdag", n_variables=len(result))


def dag_shd(result, truth):
    return dw.metrics.shd(dag_of(result), truth)


def class_shd(result, truth):
    return dw.metrics.shd(dag_of(result).cpdag(), truth.cpdag())


def lingams(method):
    return [Contestant(package.__name__, getattr(package, method), shd) for package in (dw, andrey)]


def cases():
    for d in (10, 50, 100):
        make = dag_case(d, 2000, noise="uniform")
        yield Case(f"direct_lingam, {d} variables", make, lingams("direct_lingam"))
    icas = [*lingams("ica_lingam"), Contestant("causal-learn", causal_learn_ica, dag_shd)]
    for d in (10, 50):
        yield Case(f"ica_lingam, {d} variables", dag_case(d, 2000, noise="uniform"), icas)
    forms = {
        "paper's form": (partial(dw.dagma, standardize=False), dag_shd),
        "default": (dw.dagma, class_shd),
    }
    for form, (ours, errors) in forms.items():
        both = [Contestant("dagwright", ours, errors), Contestant("dagma", dagma_package, errors)]
        for d in (20, 50):
            yield Case(
                f"dagma, {form}, {d} variables", dag_case(d, 1000, **PAPERS_SIMULATION), both
            )
    alone = [Contestant("dagwright", dw.cam, shd)]
    yield Case("cam, 100 variables", dag_case(100, 1000, dw.simulate.additive), alone)
