"""`fisherz`, `student_t` and `normal_scores`: picks the fastest form that the table allows."""

from dataclasses import replace

import numpy as np

from dagwright.citests.domain_gaussian import DomainGaussianTest
from dagwright.citests.interface import IndependenceTest, Options
from dagwright.citests.partial_correlation import PartialCorrelationTest
from dagwright.data.table import Table


def fisherz(table: Table, options: Options, student: bool = False) -> IndependenceTest:
    if len(table.levels) < len(table.contexts) and options.changes == "any":  # a dose or a time
        from dagwright.citests.contexts import ChangeFindingTest

        return ChangeFindingTest(DomainGaussianTest(table, student, mean_only=False), options)
    if table.is_complete and not table.levels:
        return PartialCorrelationTest(table, student)
    return DomainGaussianTest(table, student, mean_only=options.changes == "mean")


def student_t(table: Table, options: Options) -> IndependenceTest:
    return fisherz(table, options, student=True)


def normal_scores(table: Table, options: Options) -> IndependenceTest:
    return fisherz(with_normal_scores(table), options)


def with_normal_scores(table: Table) -> Table:
    """Each numeric column replaced by the normal quantiles of its ranks. Ties share a rank."""
    from scipy.special import ndtri

    scores = np.array(table.values, order="F")
    for column in set(range(table.n_columns)) - set(table.levels):
        observed = ~np.isnan(scores[:, column])
        _, level, counts = np.unique(
            scores[observed, column], return_inverse=True, return_counts=True
        )
        ranks = np.cumsum(counts) - (counts - 1) / 2
        scores[observed, column] = ndtri(ranks / (len(level) + 1))[level]
    return replace(table, rows=scores)
