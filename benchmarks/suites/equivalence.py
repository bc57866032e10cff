"""`ges`, `gfci` and `exact_search` beside andrey's, at the same penalty, on 2,000 rows.

The penalty is 2, and 1 for `exact_search`, where andrey has no other. `gfci` has alpha 0.01 and one
hidden cause for every ten variables. The networks have 10,000 categorical rows, and BDeu as score.
Errors are SHD to the CPDAG, or for `gfci` endpoint SHD to the PAG."""

from functools import partial

import andrey

import dagwright as dw
from benchmarks.common import endpoint_shd, graph_of, linear_case, shd
from benchmarks.harness import Case, Contestant
from benchmarks.suites.tables import network_case


def pair(method, errors, ours, theirs, **shared):
    return [
        Contestant(package.__name__, partial(getattr(package, method), **own, **shared), errors)
        for package, own in ((dw, ours), (andrey, theirs))
    ]


def class_shd(result, truth):
    """andrey's exact search returns one DAG of the class."""
    return dw.metrics.shd(graph_of(result).cpdag(), truth)


def cases():
    twice = {"penalty": 2}, {"lambda_value": 2}
    bdeu = {"score": "bdeu"}, {"score_func": "local_score_BDeu"}
    for d, degree in [(20, 4), (100, 2), (100, 4), (400, 4)]:
        name = f"ges, {d} variables, degree {degree}"
        yield Case(name, linear_case(d, degree), pair("ges", shd, *twice))
    for network in ("child", "alarm", "hepar2"):
        yield Case(f"ges, {network}", network_case(network), pair("ges", shd, *bdeu))
    for d, degree in [(20, 4), (60, 2), (60, 4), (200, 2)]:
        make = linear_case(d, degree, hidden=d // 10, truth="pag")
        contestants = pair("gfci", endpoint_shd, *twice, alpha=0.01)
        yield Case(f"gfci, {d} variables, degree {degree}", make, contestants)
    for d, degree in [(10, 4), (13, 4), (16, 2)]:
        contestants = pair("exact_search", class_shd, {"penalty": 1}, {})
        yield Case(
            f"exact_search, {d} variables, degree {degree}", linear_case(d, degree), contestants
        )
