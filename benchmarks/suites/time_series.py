"""Linear series of 1,000 steps with links at lags up to 3. Errors are wrong links, by lag.

Both packages get the same levels: 0.01 throughout, or in "wide" rows the peer's defaults of 0.2 for
parents and 0.05 for links. `pcmci`'s series have no same-step links, and `var_lingam`'s noise is
uniform. Its peer would pull in PyTorch, so install that with `--no-deps`: lingam, semopy, pygam,
psy, autograd, sympy, mpmath, numdifftools, progressbar2, python-utils and graphviz."""

from functools import partial

import andrey
import numpy as np

import dagwright as dw
from benchmarks.harness import Case, Contestant

MAX_LAG = 3


def series_case(d, same_step, truth="cpdag", noise="gaussian", n=1000):
    def make(seed):
        dag = dw.simulate.random_lagged_dag(d, MAX_LAG, same_step=same_step, seed=seed)
        model = dw.simulate.time_series(dag, n, noise=noise, seed=seed)
        return model.data, getattr(model, truth)

    return make


def errors_of_links(links, truth):
    size = {"n_variables": truth.n_variables, "max_lag": truth.max_lag}
    return dw.metrics.shd(dw.LaggedGraph.from_links(links, kind="pdag", **size), truth)


def andrey_errors(result, truth):
    graphs = {lag: result.structure.lag(lag) for lag in result.structure.lags}
    links = [(a, lag, b, type_) for lag, g in graphs.items() for a, b, type_ in g.oriented_edges()]
    return errors_of_links(links, truth)


def lingam_weights(data, lags=MAX_LAG):
    from lingam import VARLiNGAM

    return VARLiNGAM(lags=lags, criterion=None).fit(data).adjacency_matrices_


def lingam_errors(weights, truth):
    return errors_of_links(np.argwhere(weights)[:, [2, 0, 1]].tolist(), truth)


def pair(method, ours, theirs):
    run = partial(getattr(dw, method), max_lag=MAX_LAG, **ours)
    peer = partial(getattr(andrey, method), tau_max=MAX_LAG, **theirs)
    return [Contestant("dagwright", run, dw.metrics.shd), Contestant("andrey", peer, andrey_errors)]


def cases():
    # The peer needs seven steps a series, so it refuses 200 series of 1,000 steps.
    for d, n in ((30, 1000), (60, 1000), (120, 1000), (200, 1500)):
        size = f"{d} series" + (f", {n} steps" if n > 1000 else "")
        plus = pair("pcmciplus", {"alpha": 0.01}, {"pc_alpha": 0.01})
        yield Case(f"pcmciplus, {size}", series_case(d, 0.5, n=n), plus)
        lagged = pair("pcmci", {"alpha": 0.01}, {"pc_alpha": 0.01, "alpha_level": 0.01})
        yield Case(f"pcmci, {size}", series_case(d, 0, n=n), lagged)
    for d in (30, 120):
        wide = pair("pcmci", {"alpha": 0.05, "pc_alpha": 0.2}, {})
        yield Case(f"pcmci, wide, {d} series", series_case(d, 0), wide)
    contestants = [
        Contestant("dagwright", partial(dw.var_lingam, max_lag=MAX_LAG), dw.metrics.shd),
        Contestant("lingam", lingam_weights, lingam_errors),
    ]
    for d in (5, 10, 30):
        yield Case(f"var_lingam, {d} series", series_case(d, 0.5, "dag", "uniform"), contestants)
