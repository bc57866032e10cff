"""`pc` and `fci` at their defaults and alpha 0.01, on 2,000 linear-Gaussian rows.

Errors are SHD to the CPDAG for `pc`. For `fci` they are endpoint SHD to the PAG, with one hidden
cause for every ten variables."""

from functools import partial

import andrey

import dagwright as dw
from benchmarks.common import endpoint_shd, linear_case, shd
from benchmarks.harness import Case, Contestant

SIZES = [(60, 2), (60, 4), (60, 8), (200, 4), (200, 8), (400, 4), (1000, 2), (1000, 4)]


def cases():
    for method, errors in (("pc", shd), ("fci", endpoint_shd)):
        contestants = [
            Contestant(package.__name__, partial(getattr(package, method), alpha=0.01), errors)
            for package in (dw, andrey)
        ]
        for d, degree in SIZES:
            hidden, truth = (d // 10, "pag") if method == "fci" else (0, "cpdag")
            make = linear_case(d, degree, hidden=hidden, truth=truth)
            yield Case(f"{method}, {d} variables, degree {degree}", make, contestants)
