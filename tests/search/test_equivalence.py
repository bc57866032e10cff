"""GES, GIES and exact search against brute force."""

from functools import cache
from itertools import permutations

import naive
import numpy as np
import pandas as pd
import pytest
from cases import simulated, sprinkler_data
from naive import ARROW, TAIL

import dagwright as dw


def bic(data, node, parents):
    design = np.column_stack([np.ones(len(data)), data[:, list(parents)]])
    residuals = data[:, node] - design @ np.linalg.lstsq(design, data[:, node])[0]
    return -len(data) * np.log(residuals.var()) - len(parents) * np.log(len(data))


def scorer(local):
    local = cache(local)
    return lambda dag: sum(
        local(v, tuple(np.flatnonzero(row == ARROW))) for v, row in enumerate(dag)
    )


def members(dag, targets):
    """The equivalent DAGs that agree on each edge with exactly one end in some target."""
    inside = np.array([[v in target for v in range(len(dag))] for target in targets])
    told = (inside[:, :, None] != inside[:, None]).any(axis=0)
    return [m for m in naive.equivalent_graphs(dag, hidden=False) if (m == dag)[told].all()]


def neighbours(dag, phase):
    for a, b in permutations(range(len(dag)), 2):
        if dag[a, b] == (0 if phase == "insert" else TAIL):
            other = dag.copy()
            ends = {"insert": (TAIL, ARROW), "delete": (0, 0), "turn": (ARROW, TAIL)}[phase]
            other[a, b], other[b, a] = ends
            if naive.is_ancestral(other):
                yield other


def naive_gies(total, d, targets, phases):
    """Each step is the best change of one edge in any member of the class."""
    dag, start = np.zeros((d, d), np.int8), -np.inf
    while total(dag) > start:
        start = total(dag)
        for phase in phases:
            while True:
                moves = [other for m in members(dag, targets) for other in neighbours(m, phase)]
                if total(best := max(moves, key=total, default=dag)) < total(dag) + 1e-6:
                    break
                dag = best
    return naive.shared_marks(members(dag, targets), TAIL)


def experiments(d, degree, n, n_domains, seed):
    dag = dw.simulate.random_dag(d, degree, seed=seed)
    model = dw.simulate.domains(dag, n, n_domains, change="effects", seed=seed)
    parts = [model.data[model.env == domain] for domain in range(n_domains)]
    return [p - p.mean(axis=0) for p in parts], [model.targets.get(e, []) for e in range(n_domains)]


@pytest.mark.parametrize("seed", range(24))
def test_every_step_is_the_best_over_all_members(seed):
    parts, targets = experiments(6, 3, 200, 1 + seed % 3, seed)

    def local(node, parents):
        rows = np.vstack([p for p, t in zip(parts, targets, strict=True) if node not in t])
        return bic(rows, node, parents) - len(parents) * np.log(200 * len(parts) / len(rows))

    turning = seed % 4 > 0
    expected = naive_gies(scorer(local), 6, targets, ["insert", "delete", "turn"][: 2 + turning])
    found = dw.gies(parts, targets=targets, penalty=1, turning=turning)
    assert np.array_equal(found.structure.marks, expected)


@pytest.mark.parametrize("seed", range(8))
def test_gies_agrees_with_the_gies_package(seed):
    gies = pytest.importorskip("gies")
    parts, targets = experiments(8, 3, 300, 1 + seed % 4, seed)
    parts = [part + shift for shift, part in enumerate(parts)]
    tails = dw.gies(parts, targets=targets, penalty=1).structure.marks == TAIL
    assert np.array_equal(tails, gies.fit_bic(parts, targets)[0] != 0)


@pytest.mark.parametrize("method", [dw.ges, dw.exact_search])
def test_noise_free_covariances_give_the_true_class(method):
    for seed in range(60):
        model = simulated(5 + seed % 5, 3, 10, seed, standardize=False)
        mixing = np.linalg.inv(np.eye(len(model.weights)) - model.weights)
        assert method(dw.Covariance(mixing.T @ mixing, 10**9)).structure == model.cpdag


def test_an_experiment_directs_the_edges_at_its_target():
    rng, frames = np.random.default_rng(0), {}
    for name, strength in (("watched", 1.0), ("set b", 0.0)):
        a, b, c = rng.normal(size=(3, 500))
        b += strength * a
        frames[name] = pd.DataFrame({"a": a, "b": b, "c": c + b})
    out = dw.gies(frames, targets={"set b": ["b"]})
    assert out.structure.oriented_edges() == [("a", "b", "directed"), ("b", "c", "directed")]
    assert dw.ges(frames["watched"]).structure.count_dags() == 3


def random_knowledge(d, rng):
    order = rng.permutation(d).tolist()
    pairs = [(order[i], order[j]) for i, j in permutations(range(d), 2)]
    pairs = [pairs[i] for i in rng.permutation(len(pairs))]
    required = [(a, b) for a, b in pairs[:3] if order.index(a) < order.index(b)]
    return dw.Knowledge(
        required=required, forbidden=pairs[3 : 3 + d], tiers=[order[:1], order[-1:]]
    )


def honours(dag, knowledge):
    known, arcs = knowledge.resolve(None, len(dag)), dag == TAIL
    return arcs[known.required].all() and not arcs[known.forbidden].any()


@pytest.mark.parametrize("seed", range(40))
def test_knowledge_holds_in_every_member(seed):
    knowledge = random_knowledge(8, np.random.default_rng(seed))
    data = simulated(8, 4, 300, seed).data
    greedy, best = (m(data, penalty=1, knowledge=knowledge) for m in (dw.ges, dw.exact_search))
    assert greedy.metadata["total_score"] <= best.metadata["total_score"] + 1e-6
    for out in (greedy, best):
        assert out.structure.is_valid()
        assert all(honours(dag.marks, knowledge) for dag in out.structure.dags())


@cache
def dags_on_four():
    return list(naive.all_dags(4))


@pytest.mark.parametrize("seed", range(12))
def test_exact_search_equals_brute_force(seed):
    rng, data = np.random.default_rng(seed), simulated(4, 2.5, 60, seed).data
    knowledge = random_knowledge(4, rng) if seed % 2 else dw.Knowledge()
    most = 2 if seed % 3 == 0 and not seed % 2 else 3
    allowed = [
        dag
        for dag in dags_on_four()
        if honours(dag, knowledge) and (dag == ARROW).sum(axis=1).max() <= most
    ]
    noise = rng.normal(size=(4, 16))

    def arbitrary(_, node, parents):
        return noise[node, sum(1 << p for p in parents)]

    for local, options in ((bic, {"penalty": 1}), (arbitrary, {"score": arbitrary})):
        best = max(allowed, key=scorer(lambda node, parents, f=local: f(data, node, parents)))
        out = dw.exact_search(data, max_parents=most, knowledge=knowledge, **options)
        assert any(np.array_equal(dag.marks, best) for dag in out.structure.dags())


def test_exact_search_reads_interventions():
    for seed in range(5):
        parts, targets = experiments(7, 3, 300, 3, seed)
        best, greedy = (m(parts, targets=targets, penalty=1) for m in (dw.exact_search, dw.gies))
        assert best.metadata["total_score"] >= greedy.metadata["total_score"] - 1e-6
        assert best.structure.kind == "mpdag"


@pytest.mark.parametrize("method", [dw.ges, dw.exact_search, dw.gfci, dw.boss_fci])
@pytest.mark.parametrize("seed", range(6))
def test_units_order_and_threads_change_nothing(method, seed):
    rng, data = np.random.default_rng(seed), simulated(12, 4, 300, seed, hidden=3).data
    order, units = rng.permutation(12), 10.0 ** rng.integers(-12, 12, 12)
    tiers = [[0, 1], [2, 3]] if seed % 2 else []
    marks = method(data, knowledge=dw.Knowledge(tiers=tiers), n_jobs=1).structure.marks
    moved = dw.Knowledge(tiers=order.argsort()[np.array(tiers, int)].tolist())
    other = method(
        ((data + 1e3) * units)[rng.permutation(300)][:, order], knowledge=moved, n_jobs=3
    )
    assert np.array_equal(other.structure.marks, marks[np.ix_(order, order)])


def test_a_function_as_score_gives_the_same_class():
    data = simulated(7, 3, 300, 0).data
    assert dw.ges(data, score=bic).structure == dw.ges(data, penalty=1).structure


def test_a_score_that_tells_equivalent_dags_apart_still_ends():
    noise = np.random.default_rng(0).normal(size=(6, 64))
    out = dw.ges(
        simulated(6, 2, 50, 0).data, score=lambda _, v, ps: noise[v, sum(1 << p for p in ps)]
    )
    assert out.structure.is_valid()


def test_categories_are_scored_as_such():
    rng = np.random.default_rng(0)
    a, b, keep = rng.integers(3, size=2000), rng.integers(3, size=2000), rng.random(2000) < 0.8
    c = np.where(keep, np.maximum(a, b), rng.integers(3, size=2000))
    frame = pd.DataFrame({"a": a, "b": b, "c": c}).astype("category")
    for method in (dw.ges, dw.exact_search):
        edges = method(frame).structure.oriented_edges()
        assert edges == [("a", "c", "directed"), ("b", "c", "directed")]


def test_max_parents_holds():
    out = dw.ges(simulated(12, 6, 500, 0).data, max_parents=2)
    assert (out.structure.extension().marks == ARROW).sum(axis=1).max() == 2


def test_a_large_clique_is_searched_in_part_and_says_so():
    out = dw.ges(dw.Covariance(np.eye(15) + 1, 10**6))
    assert out.structure.n_edges == 15 * 14 // 2
    assert "Too many moves" in out.metadata["notes"][0]


@pytest.mark.parametrize("method", [dw.ges, dw.exact_search, dw.gfci, dw.boss_fci])
def test_a_search_that_is_cut_short_keeps_required_edges(method):
    out = method(sprinkler_data(), knowledge=dw.Knowledge(required=[("E", "A")]), time_limit=1e-9)
    assert out.metadata["cut_short"]
    assert ("E", "A", "directed") in out.structure.oriented_edges()


def test_exact_search_refuses_too_many_variables():
    with pytest.raises(ValueError, match="25 variables, and the limit is 24"):
        dw.exact_search(np.random.default_rng(0).normal(size=(50, 25)))
