"""NOTEARS and DAGMA, which differ only in their measure of cycles."""

import math
from typing import Annotated, Any

import numpy as np

from dagwright.methods import arguments as arg
from dagwright.methods.weighted import READS_UNITS, Problem, doubt, numeric_table
from dagwright.numerics.acyclicity import Acyclicity, log_determinant, trace_exponential
from dagwright.numerics.sortability import sortability
from dagwright.result.output import StructureOutput
from dagwright.runtime.jit import Array
from dagwright.runtime.watch import Watch
from dagwright.search.continuous import Loss, minimise
from dagwright.search.least_squares import improve_order
from dagwright.search.precedence import order_of, precedence_of
from dagwright.search.pruning import linear_score

MAX_VARIABLES = 2000
_PAPERS_L1, _PAPERS_THRESHOLD = 0.03, 0.3
_FOLLOWS_VARIANCES = 0.75


def _size(help: str) -> arg.Option:
    return arg.Option(help, "a number, at least 0", lambda size: 0 <= size < math.inf)


Standardize = Annotated[
    bool, arg.Option("Fit a likelihood that ignores units. Otherwise, the paper's least squares.")
]
L1 = Annotated[float | None, _size("Weight of the L1 penalty in the continuous search.")]
Threshold = Annotated[
    float | None, _size("Smallest weight kept. By default 0, or 0.3 if not standardized.")
]
Refine = Annotated[bool, arg.Option("Improve the order found, by moving single variables.")]


@arg.checked
def notears(
    data: Any,
    *,
    standardize: Standardize = True,
    l1: L1 = None,
    threshold: Threshold = None,
    refine: Refine = True,
    penalty: arg.Penalty = None,
    knowledge: arg.PriorKnowledge = None,
    seed: arg.Seed = None,
    n_jobs: arg.Jobs = None,
    progress: arg.Progress = None,
    time_limit: arg.TimeLimit = None,
) -> StructureOutput:
    """Learn a weighted DAG by continuous optimisation, with tr exp(W∘W) - d as the constraint.

    This is NOTEARS (Zheng et al., 2018). By default the graph does not depend on units, and the
    column `identified` marks the directions that all equivalent DAGs share. `standardize=False` is
    the paper's form, which warns when its answer follows the variances.
    """
    watch = Watch(n_jobs, progress, time_limit)
    problem = Problem.of(numeric_table(data, most=MAX_VARIABLES), knowledge, penalty, watch)
    return _learn("notears", trace_exponential, problem, standardize, l1, threshold, refine, seed)


@arg.checked
def dagma(
    data: Any,
    *,
    standardize: Standardize = True,
    l1: L1 = None,
    threshold: Threshold = None,
    refine: Refine = True,
    penalty: arg.Penalty = None,
    knowledge: arg.PriorKnowledge = None,
    seed: arg.Seed = None,
    n_jobs: arg.Jobs = None,
    progress: arg.Progress = None,
    time_limit: arg.TimeLimit = None,
) -> StructureOutput:
    """Learn a weighted DAG by continuous optimisation, with -log det(I - W∘W) as the constraint.

    This is DAGMA (Bello et al., 2022). In all else it is `notears`: by default its graph does not
    depend on units, and `standardize=False` is the paper's form.
    """
    watch = Watch(n_jobs, progress, time_limit)
    problem = Problem.of(numeric_table(data, most=MAX_VARIABLES), knowledge, penalty, watch)
    return _learn("dagma", log_determinant, problem, standardize, l1, threshold, refine, seed)


def _learn(
    algorithm: str,
    acyclicity: Acyclicity,
    problem: Problem,
    standardize: bool,
    l1: float | None,
    threshold: float | None,
    refine: bool,
    seed: int | None,
) -> StructureOutput:
    n, d, known = problem.table.n_rows, problem.table.n_variables, problem.constraints
    if l1 is None:  # in standard units, the correlation that just pays for an edge
        l1 = math.sqrt(problem.penalty * math.log(n) / n) if standardize else _PAPERS_L1
    if threshold is None:
        threshold = 0.0 if standardize else _PAPERS_THRESHOLD
    covariance = problem.correlation if standardize else problem.covariance
    barred = known.forbidden | problem.before.T | np.eye(d, dtype=bool)
    prices = np.where(barred, np.inf, np.where(known.required, 0.0, l1))
    loss = Loss(covariance, np.ascontiguousarray(prices.T), standardize)
    sizes = np.abs(minimise(loss, acyclicity, problem.watch))

    def find_order(before: Array) -> Array:
        order = order_of(precedence_of(sizes, before))
        if refine and not standardize and n > 2 * d:
            return improve_order(covariance, order, before, problem.watch)
        return order

    order = problem.order_by(find_order)
    edges = problem.prune(order)
    if refine and standardize and not problem.watch.out_of_time():
        score = linear_score(problem.correlation, n, problem.penalty)
        _, order, edges = problem.search(score, None, seed, order)
    spread = np.sqrt(covariance.diagonal())
    if threshold:
        strong = np.abs(problem.weights(edges)) * spread >= threshold * spread[:, None]
        edges &= strong | known.required
    metadata: dict[str, Any] = {
        "standardize": bool(standardize),
        "l1": float(l1),
        "threshold": float(threshold),
        "refine": bool(refine),
    }
    if not standardize:
        return problem.result(algorithm, order, edges, metadata | _role_of_units(edges, spread))
    unidentified = problem.reversible(edges)
    metadata["identified"] = not unidentified.any()
    if unidentified.any():
        metadata["notes"] = [
            f"The directions of {unidentified.sum()} of the {edges.sum()} edges are not "
            "identified: other DAGs fit equally well. See the column `identified` of edges."
        ]
    return problem.result(algorithm, order, edges, metadata, lambda: {"identified": ~unidentified})


def _role_of_units(edges: Array, spread: Array) -> dict[str, Any]:
    share, notes = sortability(edges, spread), [READS_UNITS]
    if share > _FOLLOWS_VARIANCES:
        notes += doubt(
            f"The graph follows the variances: they grow along {share:.0%} of its paths "
            "(varsortability), so the units may have chosen its directions. Compare with "
            "standardize=True."
        )
    return {"reads_units": True, "varsortability": share, "notes": notes}
