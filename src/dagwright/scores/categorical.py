"""Binds the scores for categories to a table."""

import numpy as np

from dagwright.data.table import Table
from dagwright.numerics.level_bits import packed_levels
from dagwright.scores.counts import Tables
from dagwright.scores.interface import Options, Score
from dagwright.scores.penalty import Costs

_MOST_PARENTS = 12


class CategoricalScore(Score):
    """BDeu with an equivalent sample size of `prior_rows`, or with 0 the multinomial BIC."""

    def __init__(self, table: Table, options: Options, prior_rows: float = 0.0) -> None:
        super().__init__(table, options)
        self.max_parents, self._prior_rows = min(self.max_parents, _MOST_PARENTS), prior_rows
        self.seconds = 2e-7 + table.n_rows * 2e-10
        d, n = table.n_variables, table.n_rows
        group, kept = np.zeros(d, np.int64), np.ones((1, n), bool)
        if options.interventions is not None:
            group, kept = options.interventions.groups()
        codes = np.vstack([table.codes, kept.astype(table.codes.dtype) - 1])
        levels = np.append(table.n_levels, np.ones(len(kept), np.int64))
        words = np.random.default_rng(0).integers(1, 1 << 62, len(codes))
        bits = packed_levels(codes, levels)
        self.core = Tables(
            codes,
            levels,
            *bits,
            words,
            d + group,
            np.log(np.maximum(np.arange(n + 1.0), 1.0)),
            prior_rows,
            self.costs(),
        )

    def costs(self, n_edges: int | None = None) -> Costs:
        costs = super().costs(n_edges)
        return costs._replace(per_parameter=0.0) if self._prior_rows else costs
