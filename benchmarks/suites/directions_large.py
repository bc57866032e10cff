"""The cases of `directions` on which the peers take minutes."""

from functools import partial

import dagwright as dw
from benchmarks.harness import Case, Contestant
from benchmarks.suites import directions
from benchmarks.suites.directions import dag_case, dag_shd, lingams


def cases():
    for method in ("direct_lingam", "ica_lingam"):
        yield Case(
            f"{method}, 200 variables", dag_case(200, 2000, noise="uniform"), lingams(method)
        )
    both = [
        Contestant("dagwright", partial(dw.dagma, standardize=False), dag_shd),
        Contestant("dagma", directions.dagma_package, dag_shd),
    ]
    make = dag_case(100, 1000, **directions.PAPERS_SIMULATION)
    yield Case("dagma, paper's form, 100 variables", make, both)
