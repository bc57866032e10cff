"""What each form of `notears` and `dagma` gets right, and whether units change any default graph.

The first table gives the mean SHD between CPDAGs, on 20 variables with 40 edges and 1,000 rows."""

import warnings
from functools import partial

import numpy as np

import dagwright as dw
from benchmarks.suites.directions import (
    PAPERS_SIMULATION,
    class_shd,
    dag_case,
    dagma_package,
)

FORMS = ["", "refine=False", "standardize=False", "standardize=False, refine=False"]


def contestants():
    for method in (dw.notears, dw.dagma):
        for form in FORMS:
            options = {name: False for name in ("standardize", "refine") if name in form}
            yield f"`{method.__name__}({form})`", partial(method, **options)
    yield "dagma package", dagma_package
    yield "`sortnregress()`", dw.sortnregress
    yield "`equal_variance()`", dw.equal_variance


def report(seeds):
    warnings.simplefilter("ignore")
    raw = [dag_case(20, 1000, **PAPERS_SIMULATION)(seed) for seed in seeds]
    standardized = [(data / data.std(axis=0), dag) for data, dag in raw]
    print("| Method | Raw units | Standardised |\n|---|--:|--:|")
    for name, run in contestants():
        errors = [
            np.mean([class_shd(run(data), dag) for data, dag in cases])
            for cases in (raw, standardized)
        ]
        print(f"| {name} | {errors[0]:.1f} | {errors[1]:.1f} |", flush=True)

    makers = [
        dag_case(20, 1000, noise="uniform"),
        dag_case(20, 1000),
        dag_case(20, 1000, dw.simulate.additive),
    ]
    print("\nGraphs that changed when each column was rescaled by 1e-6 to 1e6:\n")
    print("| Method | Linear, uniform | Linear, Gaussian | Additive |\n|---|--:|--:|--:|")
    for method in (dw.direct_lingam, dw.ica_lingam, dw.notears, dw.dagma, dw.cam):
        counts = [sum(changes(method, make(seed)[0], seed) for seed in seeds) for make in makers]
        print(f"| `{method.__name__}` |", *(f"{count} of {len(seeds)} |" for count in counts))


def changes(method, data, seed):
    units = 10 ** np.random.default_rng(seed).uniform(-6, 6, data.shape[1])
    return method(data * units).structure != method(data).structure
