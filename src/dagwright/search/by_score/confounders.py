"""Improves a DAG into a MAG, by score.

A DAG mimics a hidden cause of a and b with an edge between them, and extra edges from the parents
of one to the other. So each edge in turn is made bidirected, the edges round its ends are chosen
anew, and the outcome is kept if it scores higher.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dagwright.graph.draft import Draft, neighbour, ranked, set_arc, set_edge
from dagwright.graph.marks import ARROW, NONE, TAIL
from dagwright.runtime.jit import Array, kernel, step, widened
from dagwright.runtime.signals import claim_job, should_stop
from dagwright.runtime.watch import Watch
from dagwright.scores.interface import Score
from dagwright.search.by_score.districts import Districts, is_ancestral_at, score_at, total_score
from dagwright.search.by_score.essential import may_turn
from dagwright.search.by_score.families import TOLERANCE, rule_for
from dagwright.search.by_score.memo import new_memo

# The marks at the two ends of a pair: apart, directed either way, and bidirected.
_ENDS = ((NONE, NONE), (TAIL, ARROW), (ARROW, TAIL), (ARROW, ARROW))
_ROUNDS = 6  # each starts from another member of the class
# In units of an edge's cost: the most that a first step may lose, and the least that all must gain.
# Two paths that nearly cancel also let a bidirected edge save an edge, but with less to spare.
_SLACK, _MARGIN = 2.0, 0.4
_LONGEST_REPAIR = 64
_GAINS_PER_EDGE = 2000  # a generous guess


class Trial(NamedTuple):
    state: Districts
    slack: float
    margin: float
    changed: Array  # by node, the last round in which its edges changed
    tried: Array  # by pair, the last round in which it was tried
    log: Array  # the pairs changed so far, with their earlier marks
    near: Array


def find_confounders(
    score: Score, rules: Array, ranking: Array, mag: Draft, seed: int, watch: Watch
) -> None:
    """Change the graph in place. Its score only rises, and it stays a MAG."""
    d, rank, costs = len(ranking), ranking.argsort(), score.core.costs
    price = costs.per_parameter + costs.by_size[min(score.max_parents, 1)]
    trial = Trial(
        Districts.of(mag, new_memo(rules, ranking)),
        _SLACK * max(price, math.log(score.table.n_rows)),
        _MARGIN * price + TOLERANCE,
        np.ones(d, np.int8),
        np.zeros((d, d), np.int8),
        np.empty((_LONGEST_REPAIR, 4), np.int64),
        np.empty(2 * d, np.int64),
    )
    rng, run = (
        np.random.default_rng(seed),
        partial(score.runnable(_try_edges), score.core, score.new_workspace(), trial),
    )
    for number in range(1, _ROUNDS + 1):
        edges = ranked(mag.edges(), rank)
        turns = rng.integers(len(edges) or 1, size=2 * len(edges) * (number > 1))
        seconds = _GAINS_PER_EDGE * len(edges) * score.seconds
        work = partial(run, edges, turns, number)
        watch.run(work, len(edges), "Looking for hidden causes", seconds, threads=1)


@kernel
def _try_edges(
    core: Any, work: Any, trial: Trial, edges: Array, turns: Array, number: int, signals: Array
) -> None:
    """Turn those of the edges `turns` that can turn within the class, then try each edge."""
    state = trial.state
    for row in turns:
        a, b = _from_tail(state.mag, edges[row, 0], edges[row, 1])
        if _is_covered(state.mag, a, b) and may_turn(state.families, a, b):
            set_arc(state.mag, b, a)
            trial.changed[a] = trial.changed[b] = number
    total = total_score(core, work, state)
    while not should_stop(signals):
        row = claim_job(signals)
        if row >= len(edges):
            return
        a, b = _from_tail(state.mag, edges[row, 0], edges[row, 1])
        is_news = max(trial.changed[a], trial.changed[b]) > trial.tried[a, b]
        if not is_news or state.mag.marks[a, b] != TAIL or rule_for(state.families, b, a) > 0:
            continue
        trial.tried[a, b] = trial.tried[b, a] = number
        gain, length = _confound(core, work, trial, a, b)
        # A new path may join the members of a district elsewhere, so check the whole graph.
        after = total_score(core, work, state) if gain > trial.margin else total
        for i in range(length - 1, -1, -1):
            u, v = trial.log[i, 0], trial.log[i, 1]
            if after > total + TOLERANCE:
                trial.changed[u] = trial.changed[v] = number + 1
            else:
                set_edge(state.mag, u, v, trial.log[i, 2], trial.log[i, 3])
        total = max(total, after)


@step
def _from_tail(mag: Draft, a: int, b: int) -> tuple[int, int]:
    return (b, a) if mag.marks[b, a] == TAIL else (a, b)


@step
def _is_covered(mag: Draft, a: int, b: int) -> bool:
    """Whether a -> b can turn within the class: they share their other parents, and siblings."""
    for node, twin in ((a, b), (b, a)):
        for i in range(mag.degree[node]):
            other = neighbour(mag, node, i)
            if other == twin or mag.marks[node, other] == TAIL:
                continue
            if mag.marks[twin, other] != ARROW or mag.marks[other, twin] != mag.marks[other, node]:
                return False
    return mag.marks[a, b] == TAIL


@step
def _may_become(state: Districts, a: int, b: int, at_a: int, at_b: int) -> bool:
    """Whether these marks are a change, and one that knowledge allows."""
    forward, backward = rule_for(state.families, b, a), rule_for(state.families, a, b)
    if (
        forward > 0
        or backward > 0
        or (state.mag.marks[a, b], state.mag.marks[b, a]) == (at_a, at_b)
    ):
        return False
    if at_a == at_b:
        return at_a == NONE or forward == 0 or backward == 0
    return (forward if at_a == TAIL else backward) == 0


@step
def _score_with(
    core: Any, work: Any, state: Districts, a: int, b: int, at_a: int, at_b: int, floor: float
) -> float:
    """The score at a and b with these marks, if it tops `floor` and they close no cycle."""
    mag = state.mag
    was_a, was_b = widened(mag.marks[a, b]), widened(mag.marks[b, a])
    set_edge(mag, a, b, at_a, at_b)
    score = score_at(core, work, state, a, b)
    if score <= floor or not (is_ancestral_at(state, a) and is_ancestral_at(state, b)):
        score = -math.inf
    set_edge(mag, a, b, was_a, was_b)
    return score


@step
def _confound(core: Any, work: Any, trial: Trial, a: int, b: int) -> tuple[float, int]:
    """Make a <-> b, then the best change between an end and a neighbour of either, while one
    helps. Returns the gain, and the length of the log."""
    state, mag, near = trial.state, trial.state.mag, trial.near
    before, head = score_at(core, work, state, a, b), widened(ARROW)
    best = _score_with(core, work, state, a, b, head, head, before - trial.slack) - before
    count = 0
    for end in (a, b):
        for i in range(mag.degree[end]):
            near[count] = neighbour(mag, end, i)
            is_new = end == a or mag.marks[a, near[count]] == NONE
            count += is_new and near[count] != a and near[count] != b
    move, gain, length = (a, b, head, head), 0.0, 0
    while best > -math.inf and length < _LONGEST_REPAIR:
        u, v = move[0], move[1]
        row = trial.log[length]
        row[0], row[1], row[2], row[3] = u, v, mag.marks[u, v], mag.marks[v, u]
        set_edge(mag, u, v, move[2], move[3])
        gain, length, best = gain + best, length + 1, -math.inf
        for end in (a, b):
            for i in range(count):
                before = score_at(core, work, state, end, near[i])
                for here, there in _ENDS:
                    if _may_become(state, end, near[i], here, there):
                        floor = before + max(best, 0.0) + TOLERANCE
                        score = _score_with(core, work, state, end, near[i], here, there, floor)
                        if score > floor:
                            best, move = score - before, (end, near[i], here, there)
    return gain, length
