"""Order search: one descent, then rounds of annealed restarts whose better parts are joined."""

import queue
from collections.abc import Callable
from functools import partial

import numpy as np

from dagwright.knowledge import Constraints
from dagwright.runtime.jit import Array
from dagwright.runtime.signals import claim_job, new_signals, should_stop
from dagwright.runtime.watch import Watch
from dagwright.scores.interface import Score
from dagwright.search.classes import Classes
from dagwright.search.climber import Climber
from dagwright.search.consensus import consensus, posterior
from dagwright.search.crossover import Dag, causes_first, crossed
from dagwright.search.rules import rules_of

DEFAULT_RESTARTS = 8
_ROUND = 4  # climbs from the same graph. It is fixed, so that threads cannot change the result
_PATIENCE = 2
_HEATS = (0.5, 0.35, 0.2)  # of successive sweeps, in units of an edge's cost
_GAINS_PER_PAIR = 100  # a generous guess at the work of one descent
_DRAWS = 8  # of each chain
_MOVES_PER_DRAW, _MOST_SWEEPS_PER_DRAW = 1_500, 6


def search_orders(
    score: Score,
    constraints: Constraints | None,
    restarts: int,
    seed: int,
    watch: Watch,
    start: Array | None = None,
    average: bool = False,
) -> tuple[Score, Dag]:
    """The best DAG found, and the score with the penalty that it was found under.

    `start` is an order to begin from, with the cause of each required edge first. With `average`,
    the DAG is the consensus of the plausible orders around the best.
    """
    search = _Search(score, constraints, seed, watch)
    if start is not None:
        search.best = search.best._replace(order=start)
    search.descend()
    for _ in range(score.adaptations):
        search.adapt()
    for first in range(0, restarts, _ROUND):
        search.restart(range(first, min(first + _ROUND, restarts)), restarts)
        if watch.cut_short:
            break
        if first == 0:
            search.adapt()
    if average and score.max_parents:
        search.average(Classes(score, constraints))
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
        self._climbs = 0

    def descend(self) -> None:
        (self.best,) = self._climb(partial(_anneal, heats=()), 1, "Order search") or [self.best]

    def adapt(self) -> None:
        """Descend again, if the best graph calls for another default penalty."""
        if not self._watch.cut_short:
            before, self.score = self.score, self.score.adapted(self.best.parents)
            if self.score is not before:
                self.descend()

    def restart(self, numbers: range, total: int) -> None:
        stage = f"Restarts {numbers.start + 1} to {numbers.stop} of {total}"
        for dag in self._climb(partial(_anneal, heats=_HEATS), len(numbers), stage):
            self.best = crossed(self.best, dag)

    def average(self, classes: Classes) -> None:
        climate = posterior(self.score, self.best.parents)
        sweeps = min(-(-_MOVES_PER_DRAW // len(self._ranking)), _MOST_SWEEPS_PER_DRAW)

        def wander(climber: Climber, rng: np.random.Generator) -> list[Dag]:
            drawn = []
            for _ in range(1 + _DRAWS):
                for _ in range(sweeps):
                    climber.sweep(rng, climate)
                drawn.append(climber.dag())
            return drawn[1:]

        drawn = self._climb(wander, _ROUND, "Drawing orders")
        if not self._watch.cut_short:
            self.best = consensus([self.best, *drawn], classes)

    def _climb(
        self, climb: Callable[[Climber, np.random.Generator], list[Dag]], jobs: int, stage: str
    ) -> list[Dag]:
        """Each job gets random numbers of its own, and a climber that stands on the best graph."""
        found: list[list[Dag]] = [[] for _ in range(jobs)]
        first, self._climbs = self._climbs, self._climbs + jobs

        def work(signals: Array) -> None:
            climber = self._idle_climber()
            climber.signals = signals
            climber.use(self.score)
            while not should_stop(signals) and (job := claim_job(signals)) < jobs:
                climber.start(self.best.order, self.best.parents)
                found[job] = climb(climber, np.random.default_rng([self._seed, first + job]))
            self._idle.put(climber)

        self._watch.run(work, jobs, stage, jobs * self._seconds, self.score.threads)
        return [dag for dags in found for dag in dags]

    def _idle_climber(self) -> Climber:
        try:
            return self._idle.get_nowait()
        except queue.Empty:
            return Climber(self.score, self._rules, self._ranking, new_signals())


def _anneal(climber: Climber, rng: np.random.Generator, heats: tuple[float, ...]) -> list[Dag]:
    costs = climber.score.core.costs
    for heat in heats if climber.score.max_parents else ():
        climber.sweep(rng, climber.climate(heat * max(costs.per_parameter + costs.by_size[1], 8.0)))
    climber.descend(rng, _PATIENCE)
    return [climber.dag()]
