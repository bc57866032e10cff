"""One local search: `boss(restarts=0)` and flopsearch with `restarts=0`, on 2,000 rows.

Both use a penalty of 2, and then Dagwright its default. Errors are SHD to the CPDAG."""

from functools import partial

import flopsearch
import numpy as np

import dagwright as dw
from benchmarks.common import linear_case
from benchmarks.harness import Case, Contestant

SIZES = [(20, 4), (100, 4), (100, 16), (400, 2), (400, 4), (1000, 2)]


def flop_marks(data, restarts):
    """In its matrix, 1 is a directed edge and 2 an undirected one."""
    edges = flopsearch.flop(data, 2.0, restarts=restarts)
    return np.where(edges > 0, 1, 2 * (edges.T == 1))


def flop(data, restarts=0):
    return dw.GraphStructure.from_numpy(flop_marks(data, restarts), kind="pdag")


def cases():
    contestants = [
        Contestant("dagwright, penalty 2", partial(dw.boss, restarts=0, penalty=2), dw.metrics.shd),
        Contestant("dagwright", partial(dw.boss, restarts=0), dw.metrics.shd),
        Contestant("flopsearch", flop, dw.metrics.shd),
    ]
    for d, degree in SIZES:
        yield Case(f"boss, {d} variables, degree {degree}", linear_case(d, degree), contestants)
