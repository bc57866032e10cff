"""Linear models with non-Gaussian noise, in which every direction can be learned."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from dagwright.methods import arguments as arg
from dagwright.methods.weighted import Problem, doubt, numeric_table
from dagwright.numerics.negentropy import negentropies
from dagwright.result.output import StructureOutput
from dagwright.runtime.jit import Array
from dagwright.runtime.watch import Watch
from dagwright.search.exogenous import exogenous_order
from dagwright.search.precedence import order_of, precedence_of
from dagwright.search.pruning import linear_score
from dagwright.search.reversals import Residuals, likeliest_equivalent
from dagwright.search.unmixing import causal_claims, unmix

_LEAST_GAIN = 1e-3
_NORMALITY_LEVEL = 0.01  # the chance that any Gaussian residual is taken for non-Gaussian


@arg.checked
def direct_lingam(
    data: Any,
    *,
    penalty: arg.Penalty = None,
    knowledge: arg.PriorKnowledge = None,
    seed: arg.Seed = None,
    n_jobs: arg.Jobs = None,
    progress: arg.Progress = None,
    time_limit: arg.TimeLimit = None,
) -> StructureOutput:
    """Learn a weighted DAG, assuming linear effects, non-Gaussian noise and no hidden cause.

    This is DirectLiNGAM (Shimizu et al., 2011). Where the residuals look Gaussian, the result says
    that its directions are not identified.
    """
    watch = Watch(n_jobs, progress, time_limit)
    problem = Problem.of(numeric_table(data, tall=True), knowledge, penalty, watch)
    order = problem.order_by(lambda before: exogenous_order(problem.standardized, before, watch))
    return _result("direct_lingam", problem, order, seed)


@arg.checked
def ica_lingam(
    data: Any,
    *,
    penalty: arg.Penalty = None,
    max_iter: Annotated[int, arg.at_least(1, "Most steps of FastICA.")] = 200,
    knowledge: arg.PriorKnowledge = None,
    seed: arg.Seed = None,
    n_jobs: arg.Jobs = None,
    progress: arg.Progress = None,
    time_limit: arg.TimeLimit = None,
) -> StructureOutput:
    """Learn the model of `direct_lingam` by independent component analysis.

    This is ICA-LiNGAM (Shimizu et al., 2006). Where the residuals look Gaussian, the result says
    that its directions are not identified.
    """
    watch = Watch(n_jobs, progress, time_limit)
    problem = Problem.of(numeric_table(data, tall=True), knowledge, penalty, watch)
    unmixing, settled = unmix(problem.standardized, problem.correlation, max_iter, watch)
    claims = causal_claims(unmixing)
    order = problem.order_by(lambda before: order_of(precedence_of(claims, before)))
    result = _result("ica_lingam", problem, order, seed)
    if not settled and not watch.cut_short:
        note = f"FastICA was still moving after {max_iter} steps; raise max_iter."
        result.metadata.setdefault("notes", []).append(note)
    return result


def looks_gaussian(residuals: Array) -> Array:
    """For each centred column, whether a test of its negentropy leaves normality standing."""
    series = np.ascontiguousarray((residuals / residuals.std(axis=0)).T)
    return _is_chance(negentropies(series), len(residuals))


def _is_chance(negentropy: Array, n: int) -> Array:
    return n * negentropy < math.log(len(negentropy) / _NORMALITY_LEVEL)


class _Fit(NamedTuple):
    edges: Array
    gaussian: Array  # for each variable's residual
    unidentified: Array  # the edges between two of those
    score: float

    @staticmethod
    def of(problem: Problem, edges: Array) -> "_Fit":
        n, known = problem.table.n_rows, problem.before | problem.constraints.forbidden.T
        residuals = Residuals.of(problem.standardized, problem.correlation, edges)
        gaussian = _is_chance(residuals.negentropy, n)
        score = 2 * n * residuals.log_likelihood() - edges.sum() * problem.penalty * math.log(n)
        return _Fit(edges, gaussian, edges & gaussian & gaussian[:, None] & ~known, score)


def _by_sparsity(problem: Problem, seed: int | None) -> Array:
    """The likeliest DAG of the class that order search finds."""
    score = linear_score(problem.correlation, problem.table.n_rows, problem.penalty)
    edges, known = problem.search(score, None, seed)[2], problem.constraints
    barred = known.forbidden | known.required.T
    return likeliest_equivalent(
        problem.standardized, problem.correlation, edges, barred, problem.watch
    )


def _result(algorithm: str, problem: Problem, order: Array, seed: int | None) -> StructureOutput:
    fit, table = _Fit.of(problem, problem.prune(order)), problem.table
    if fit.unidentified.any() and not problem.watch.out_of_time():
        # An order that the noise leaves open is arbitrary, and a wrong order adds false edges.
        rival = _Fit.of(problem, _by_sparsity(problem, seed))
        if rival.score > fit.score + _LEAST_GAIN:
            fit, order = rival, order_of(precedence_of(rival.edges))
    edges, gaussian, unidentified, _ = fit
    suspects = np.sort(problem.columns[gaussian]).tolist()
    metadata = {
        "identified": not unidentified.any(),
        "gaussian_residuals": [table.names[column] for column in suspects],
    }
    if unidentified.any():
        metadata["notes"] = doubt(
            f"The residuals of {table.listing(suspects)} look Gaussian, so the directions of "
            f"{unidentified.sum()} of the {edges.sum()} edges are not identified. "
            "boss shows which directions hold without non-Gaussian noise."
        )
    return problem.result(algorithm, order, edges, metadata, lambda: {"identified": ~unidentified})
