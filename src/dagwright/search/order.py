"""Order search: one descent, then rounds of annealed restarts whose better parts are joined."""

import queue
from collections.abc import Callable
from typing import Any

import numpy as np

from dagwright.knowledge import Constraints
from dagwright.runtime.jit import Array
from dagwright.runtime.signals import claim_job, new_signals, should_stop
from dagwright.runtime.watch import Watch
from dagwright.scores.interface import Score
from dagwright.search.climber import Climber
from dagwright.search.crossover import Dag, causes_first, crossed
from dagwright.search.rules import rules_of

DEFAULT_RESTARTS = 8
_ROUND = 4  # restarts from the same graph. It is fixed, so that threads cannot change the result
_PATIENCE = 2
_HEATS = (0.5, 0.35, 0.2)  # of successive sweeps, in units of an edge's cost
_GAINS_PER_PAIR = 100  # a generous guess at the work of one descent


def search_orders(
    score: Score,
    constraints: Constraints | None,
    restarts: int,
    seed: int,
    watch: Watch,
    start: Array | None = None,
) -> tuple[Score, Dag]:
    """The best DAG found, and the score with the penalty that it was found under.

    `start` is an order to begin from, with the cause of each required edge first.
    """
    search = _Search(score, constraints, seed, watch)
    if start is not None:
        search.best = search.best._replace(order=start)
    search.descend()
    search.restart(restarts)
    return search.score, search.best


class _Search:
    def __init__(
        self, score: Score, constraints: Constraints | None, seed: int, watch: Watch
    ) -> None:
        d = score.table.n_variables
        self.score, self._seed, self._watch = score, seed, watch
        self._seconds = _GAINS_PER_PAIR * d * d * score.seconds
        watch.warn_if_long(self._seconds / 10, "Use fewer variables or the score 'bic'")
        self._ranking = order = score.ranking(watch)
        self._rules, required = rules_of(score, constraints)
        if constraints is not None:
            later = (constraints.forbidden & ~constraints.banned).sum(axis=1)
            order = causes_first(order[later[order].argsort(kind="stable")], required)
        self.best = Dag(order, required, np.zeros(d))
        self._idle: queue.SimpleQueue[Climber] = queue.SimpleQueue()

    def descend(self) -> None:
        """Climb from the best graph, then again under the penalty that suits the outcome."""

        def climb(climber: Climber, _: int) -> None:
            rng = np.random.default_rng(self._seed)
            climber.descend(rng, _PATIENCE)
            adapted = self.score.adapted(climber.dag().parents)
            if adapted is not self.score and not should_stop(climber.signals):
                self.score = adapted
                climber.rescore(adapted)
                climber.descend(rng, _PATIENCE)
            self.best = climber.dag()

        self._run(climb, 1, "Order search")

    def restart(self, restarts: int) -> None:
        found: dict[int, Dag] = {}
        for first in range(0, restarts, _ROUND):

            def anneal(climber: Climber, job: int, first: int = first) -> None:
                rng, costs = (
                    np.random.default_rng([self._seed, first + job + 1]),
                    self.score.core.costs,
                )
                for heat in _HEATS:
                    climber.sweep(rng, heat * (costs.per_parameter + costs.by_size[1]))
                climber.descend(rng, _PATIENCE)
                found[job] = climber.dag()

            count = min(_ROUND, restarts - first)
            self._run(anneal, count, f"Restarts {first + 1} to {first + count} of {restarts}")
            for job in sorted(found):
                self.best = crossed(self.best, found.pop(job))
            if self._watch.cut_short:
                return

    def _run(self, climb: Callable[[Climber, int], Any], jobs: int, stage: str) -> None:
        """Each job gets a climber that stands on the best graph. Climbers keep their memory."""

        def work(signals: Array) -> None:
            climber = self._climber()
            climber.signals = signals
            while not should_stop(signals) and (job := claim_job(signals)) < jobs:
                climber.start(self.best.order, self.best.parents)
                climb(climber, job)
            self._idle.put(climber)

        self._watch.run(work, jobs, stage, jobs * self._seconds, self.score.threads)

    def _climber(self) -> Climber:
        try:
            return self._idle.get_nowait()
        except queue.Empty:
            return Climber(self.score, self._rules, self._ranking, new_signals())
