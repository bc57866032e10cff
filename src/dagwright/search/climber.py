"""One thread's order search: descends to a local optimum, or wanders under heat."""

import itertools

import numpy as np

from dagwright.numerics.lists import Lists
from dagwright.runtime.jit import Array
from dagwright.runtime.signals import should_stop
from dagwright.scores.interface import Score
from dagwright.search.crossover import Dag
from dagwright.search.families import ENTRIES, FULL, PARENTS, POOLED, SIZE, TOLERANCE, Families
from dagwright.search.reinsertion import Arrangement, Climate, reinsert

_ENTRIES_PER_VARIABLE = 256
_POOLED_PER_ENTRY = 32
_MOST_ENTRIES = 1 << 20  # unless the current families need more


class Climber:
    """What it remembers saves time, and never changes where it goes."""

    def __init__(self, score: Score, rules: Array, ranking: Array, signals: Array) -> None:
        self.score, self.signals, self._ranking = score, signals, ranking
        d = len(ranking)
        words = np.random.default_rng(0).integers(1 << 62, size=(2, d))
        self._fixed = words, rules, ranking.argsort()
        self._work = score.new_workspace()
        capacity = min(_ENTRIES_PER_VARIABLE * d, _MOST_ENTRIES)
        self._families = Families.empty(capacity, capacity * _POOLED_PER_ENTRY, *self._fixed)

    def start(self, order: Array, parents: Lists) -> None:
        """Take this order, and settle each family from these parents."""
        for attempt in itertools.count():
            self._state = Arrangement.of(order, parents)
            self._reinsert(order, np.empty((0, 2)), self.climate(0.0))
            if not self._families.counters[FULL]:
                return
            self._forget(must_grow=attempt > 0)

    def use(self, score: Score) -> None:
        """Change to this score. A start must follow."""
        if score is not self.score:
            self.score, self._work = score, score.new_workspace()
            self._families.slots.fill(0)
            self._families.counters[:] = 1, 0, 0

    def climate(self, heat: float) -> Climate:
        return Climate(heat, self.score.edge_price * self.score.unevenness, np.empty(0), 0.0)

    def sweep(self, rng: np.random.Generator, climate: Climate) -> None:
        """Move every variable once."""
        nodes, chances = rng.permutation(self._ranking), rng.random((len(self._ranking), 2))
        fresh = False
        while not should_stop(self.signals):
            done = self._reinsert(nodes, chances, climate)
            if not self._families.counters[FULL]:
                return
            dag = self.dag()
            self._forget(must_grow=fresh and done < len(self._ranking) / 100)
            self.start(dag.order, dag.parents)
            nodes, chances, fresh = nodes[done:], chances[done:], True

    def descend(self, rng: np.random.Generator, patience: int) -> None:
        """Sweep until the score has stood still `patience` times. Ties move, to cross plateaus."""
        idle = 0
        while idle < patience and not should_stop(self.signals):
            before = self._total()
            self.sweep(rng, self.climate(0.0))
            idle = 0 if self._total() > before + 100 * TOLERANCE else idle + 1

    def dag(self) -> Dag:
        """The current graph; or the first one, unscored, if a stop came before it was settled."""
        families, state = self._families, self._state
        if not state.entry.all():
            return Dag(state.order, state.first_parents, np.full(len(state.order), -np.inf))
        sizes, firsts = families.entries[state.entry, SIZE], families.entries[state.entry, PARENTS]
        parents = Lists.gathered(firsts, firsts + sizes, families.pool)
        return Dag(state.order.copy(), parents, families.scores[state.entry])

    def _total(self) -> float:
        return float(self._families.scores[self._state.entry].sum())

    def _reinsert(self, nodes: Array, chances: Array, climate: Climate) -> int:
        context = self.score.core, self._work, self._families, self._state
        return self.score.runnable(reinsert)(*context, nodes, chances, climate, self.signals)

    def _forget(self, must_grow: bool) -> None:
        """Replace the full table. Whichever part ran out doubles, up to a limit."""
        families = self._families
        capacity, pooled = len(families.keys), len(families.pool)
        if 2 * families.counters[ENTRIES] > capacity and (must_grow or capacity < _MOST_ENTRIES):
            capacity *= 2
        small = pooled < _MOST_ENTRIES * _POOLED_PER_ENTRY
        if 2 * families.counters[POOLED] > pooled and (must_grow or small):
            pooled *= 2
        self._families = Families.empty(capacity, pooled, *self._fixed)
