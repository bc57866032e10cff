"""Linear models with non-Gaussian noise, in which every direction can be learned."""

import math
import warnings
from typing import Any

import numpy as np

from dagwright.data.warnings import IdentifiabilityWarning
from dagwright.methods import arguments as arg
from dagwright.methods.weighted import Problem, numeric_table
from dagwright.numerics.negentropy import negentropies
from dagwright.result.output import StructureOutput
from dagwright.runtime.jit import Array
from dagwright.runtime.watch import Watch
from dagwright.search.exogenous import exogenous_order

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
    return _result("direct_lingam", problem, order)


def looks_gaussian(residuals: Array) -> Array:
    """For each centred column, whether a test of its negentropy leaves normality standing."""
    n, d = residuals.shape
    series = np.ascontiguousarray((residuals / residuals.std(axis=0)).T)
    return n * negentropies(series) < math.log(d / _NORMALITY_LEVEL)


def _result(algorithm: str, problem: Problem, order: Array) -> StructureOutput:
    edges, values, table = problem.prune(order), problem.standardized, problem.table
    gaussian = looks_gaussian(values - values @ problem.weights(edges))
    known = problem.before | problem.constraints.forbidden.T
    unidentified = edges & gaussian & gaussian[:, None] & ~known
    suspects = np.sort(problem.columns[gaussian]).tolist()
    metadata = {
        "identified": not unidentified.any(),
        "gaussian_residuals": [table.names[column] for column in suspects],
    }
    if unidentified.any():
        note = (
            f"The residuals of {table.listing(suspects)} look Gaussian, so the directions of "
            f"{unidentified.sum()} of the {edges.sum()} edges are not identified. "
            "boss shows which directions hold without non-Gaussian noise."
        )
        metadata["notes"] = [note]
        warnings.warn(note, IdentifiabilityWarning, stacklevel=4)
    return problem.result(algorithm, order, edges, metadata, lambda: {"identified": ~unidentified})
