"""Endpoint errors to the true PAG, on linear-Gaussian data in which each hidden cause acts on two
variables. andrey's methods run at alpha 0.01, and its GFCI at penalty 2; ours at their defaults.
The ratio is `discover`'s errors over those of the better peer in that row."""

from functools import partial
from statistics import geometric_mean, mean

import andrey

import dagwright as dw
from benchmarks.common import endpoint_shd, linear_case

# Variables, degree, rows, hidden causes, and whether the graph has hubs.
CELLS = [
    (10, 2, 1000, 2, False),
    (20, 2, 1000, 2, False),
    (20, 4, 2000, 4, False),
    (30, 3, 300, 3, False),
    (30, 3, 10000, 6, False),
    (30, 2, 2000, 3, True),
    (50, 2, 1000, 15, False),
    (50, 4, 2000, 5, False),
    (100, 2, 2000, 10, False),
]
METHODS = {
    "discover": partial(dw.discover, hidden_causes=True),
    "gfci": dw.gfci,
    "andrey FCI": partial(andrey.fci, alpha=0.01),
    "andrey GFCI": partial(andrey.gfci, alpha=0.01, lambda_value=2),
}


def report(seeds):
    print(f"| Variables | Degree | Rows | Hidden | {' | '.join(METHODS)} | Ratio |")
    print("|--:" * (len(METHODS) + 5) + "|")
    ratios = []
    for d, degree, n, hidden, hubs in CELLS:
        graph = dw.simulate.hub_dag if hubs else dw.simulate.random_dag
        cases = list(map(linear_case(d, degree, n, hidden, "pag", graph), seeds))
        errors = [mean(endpoint_shd(f(x), truth) for x, truth in cases) for f in METHODS.values()]
        ratios.append(max(errors[0], 0.1) / max(min(errors[2:]), 0.1))
        cells = " | ".join(f"{e:.1f}" for e in errors)
        print(f"| {d} | {degree}{', hubs' * hubs} | {n} | {hidden} | {cells} | {ratios[-1]:.2f} |")
    print(f"\nGeometric mean of the ratios: {geometric_mean(ratios):.2f}")
