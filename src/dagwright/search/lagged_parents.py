"""PC1 (Runge et al., 2019): a cheap superset of each variable's lagged parents.

It is the adjacency search with one conditioning set a round: the strongest other candidates.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dagwright.citests.partial_correlation import PartialCorrelationTest
from dagwright.numerics.lists import Lists
from dagwright.runtime.jit import Array
from dagwright.search.inquiry import Inquiry
from dagwright.search.lagged_knowledge import LinkConstraints
from dagwright.search.sweep import NOTHING_COVERED, Answers, Questions


class Round(NamedTuple):
    """The tests of one round, one row each. Their sets all have the round's size."""

    effects: Array
    causes: Array
    answers: Answers


@dataclass
class Selection:
    """Each variable's `parents`, strongest first, as `lag * d + variable`."""

    parents: Lists
    rounds: list[Round]

    def mask(self, shape: tuple[int, ...]) -> Array:
        """The parents over `[lag, source, target]`."""
        chosen = np.zeros(shape, bool)
        chosen.reshape(-1, shape[-1])[self.parents.items, self.parents.owners()] = True
        return chosen

    def strongest(self, most: int) -> Lists:
        owners = self.parents.owners()
        kept = np.arange(len(owners)) - self.parents.start[owners] < most
        return Lists.grouped(len(self.parents.start) - 1, owners[kept], self.parents.items[kept])


def select_parents(inquiry: Inquiry, constraints: LinkConstraints) -> Selection:
    d, test = constraints.required.shape[1], inquiry.test
    required = constraints.required.reshape(-1, d).T
    # Ties go to the shorter lag and then by name, so that the order of the columns cannot matter.
    by_name = np.argsort(test.table.names[:d], kind="stable")
    columns = (np.arange(d, required.shape[1], d)[:, None] + by_name).ravel()
    ranked = np.broadcast_to(columns, (d, len(columns)))
    is_left = ~constraints.forbidden.reshape(-1, d).T[:, columns]
    effects, causes = is_left.nonzero()[0], ranked[is_left]
    weakest, rounds = np.full(len(causes), np.inf), []
    for size in range(inquiry.max_size + 1):
        counts = np.bincount(effects, minlength=d)
        if counts.max() <= size or inquiry.watch.out_of_time():
            break
        asked = np.flatnonzero((counts > size)[effects])
        answers = inquiry.ask(_questions(counts, causes[asked], size), "Choosing lagged parents")
        rounds.append(Round(effects[asked], causes[asked], answers))
        check_answers(inquiry, *rounds[-1])
        # The published order is by partial correlation, which t squared scales by its freedom.
        scale = test.core.n - 2 - size if isinstance(test, PartialCorrelationTest) else 1
        weakest[asked] = np.minimum(weakest[asked], answers.strengths / scale)
        kept = required[effects, causes]
        weakest[kept] = np.inf
        stays = np.ones(len(causes), bool)
        stays[asked] = answers.separations == 0
        order = np.flatnonzero(kept | stays)
        # Single precision, so that rounding cannot break a tie; one integer key sorts fastest.
        bits = np.minimum(weakest[order], 1e30).astype(np.float32).view(np.int32)
        order = order[((effects[order] << 32) - bits).argsort(kind="stable")]
        effects, causes, weakest = effects[order], causes[order], weakest[order]
    return Selection(Lists.grouped(d, effects, causes), rounds)


def _questions(counts: Array, causes: Array, size: int) -> Questions:
    """Two jobs a variable. Its `size` strongest candidates draw on a pool with one more, in which
    each leaves itself out. All the others are given just those strongest."""
    nodes = np.flatnonzero(counts > size)
    ends = counts[nodes].cumsum()
    firsts = ends - counts[nodes]
    start = np.zeros((2, 2 * len(nodes) + 1), np.int64)
    start[0, 1::2], start[0, 2::2] = firsts + size, ends
    start[1, 1::2] = size + 1
    start[1, 2::2] = size
    pools = causes[firsts[:, None] + np.arange(2 * size + 1) % (size + 1)].ravel()
    targets = Lists(start[0], causes)
    return Questions(
        nodes.repeat(2),
        targets,
        Lists(start[1].cumsum(), pools),
        size,
        size,
        NOTHING_COVERED,
        False,
    )


def check_answers(inquiry: Inquiry, effects: Array, causes: Array, answers: Answers) -> None:
    """Raise if the data could not support one of these tests."""
    if (untestable := np.isnan(answers.strengths)).any():
        row = int(untestable.argmax())
        given = answers.sets[row].tolist()
        query = [int(effects[row]), int(causes[row]), *given[: given.index(-1)]]
        raise ValueError(inquiry.test.why_untestable(query))
