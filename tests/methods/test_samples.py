"""`pc` and `fci` on real samples: worked examples, naive references, and what must not matter."""

import naive
import numpy as np
import pandas as pd
import pytest
from cases import simulated, sprinkler_data

import dagwright as dw


@pytest.mark.parametrize("rule", ["sepsets", "conservative", "majority"])
@pytest.mark.parametrize("alpha", [0.01, 0.05])
def test_sprinkler(rule, alpha):
    out = dw.pc(sprinkler_data(), alpha=alpha, collider_rule=rule)
    assert out.structure.oriented_edges() == [
        ("A", "B", "undirected"),
        ("A", "C", "undirected"),
        ("B", "D", "directed"),
        ("C", "D", "directed"),
        ("D", "E", "directed"),
    ]
    for pair, given, p in [("BC", "A", 0.809), ("AE", "D", 0.08), ("AD", "BC", 0.968)]:
        assert out.explain(*pair).separating_set == list(given)
        assert out.explain(*pair).p_value == pytest.approx(p, abs=0.005)


@pytest.mark.parametrize("missing", [0, 0.1])
def test_skeleton_and_p_values_match_a_naive_search(missing):
    for seed in range(6):
        data = simulated(9, 3, 200, seed).data
        data[np.random.default_rng(seed).random(data.shape) < missing] = np.nan
        out = dw.pc(data, repair=False)
        expected = naive.stable_skeleton(9, lambda *q, data=data: naive.fisher_z(data, *q) > 0.05)
        assert ((out.structure.marks != 0) == expected).all()
        for a, b in zip(*np.triu_indices(9, 1), strict=True):
            evidence = out.explain(a, b)
            assert evidence.p_value == pytest.approx(naive.fisher_z(data, a, b, evidence.given))


def test_skeleton_matches_andrey():
    andrey = pytest.importorskip("andrey")
    data = simulated(60, 4, 1000, 0).data
    ours, theirs = dw.pc(data, alpha=0.01, repair=False), andrey.pc(data, alpha=0.01)
    assert ((ours.structure.marks != 0) == (theirs.structure.to_numpy() != 0)).all()


def test_a_users_test_gives_what_the_built_in_one_does():
    data = simulated(8, 3, 200, 1, hidden=2).data
    assert dw.fci(data, indep_test=naive.fisher_z).structure == dw.fci(data).structure
    with pytest.raises(ValueError, match="must return a p-value"):
        dw.pc(data, indep_test=lambda *_: np.nan)


@pytest.mark.parametrize("rule", ["sepsets", "majority"])
@pytest.mark.parametrize("method", [dw.pc, dw.fci, dw.fci_jci, dw.cdnod])
def test_order_units_coding_and_threads_change_nothing(method, rule, monkeypatch):
    for seed in range(12):
        rng, dag = np.random.default_rng(seed), dw.simulate.random_dag(20, 4, seed=seed)
        change = ["mean", "variance", "effects"][seed % 3]
        model = dw.simulate.domains(dag, 100, 6, change=change, hidden=3, seed=seed)
        rows, columns = rng.permutation(600), rng.permutation(20)
        offsets = 1e9 * (columns % 2)
        units = np.where(offsets, 1.0, 10.0 ** rng.integers(-12, 13, 20)) * rng.choice([-1, 1], 20)
        other = model.data[np.ix_(rows, columns)] * units + offsets
        labels = np.array(list("qwerty"))[model.env[rows]]
        env, recoded = ([], []) if method in (dw.pc, dw.fci) else ([model.env], [labels])
        plain = method(model.data, *env, collider_rule=rule, n_jobs=1)
        with monkeypatch.context() as patch:
            patch.setattr("dagwright.runtime.watch.WORTH_A_THREAD", 0)
            shuffled = method(other, *recoded, collider_rule=rule, n_jobs=3)
        assert (plain.structure.marks[np.ix_(columns, columns)] == shuffled.structure.marks).all()


def test_tie_break_sets_the_order_of_possible_dsep():
    data = sprinkler_data()
    assert dw.fci(data).metadata["possible_dsep"] == "order_free"
    with dw.config(tie_break="position"):
        metadata = dw.fci(data).metadata
    assert (metadata["tie_break"], metadata["possible_dsep"]) == ("position", "fast")
    assert dw.config.tie_break == "rank"


@pytest.mark.parametrize("method", [dw.pc, dw.fci])
def test_max_depth_caps_every_test(method):
    sizes = set()

    def recording(data, x, y, given):
        sizes.add(len(given))
        return naive.fisher_z(data, x, y, given)

    method(simulated(8, 4, 300, 0, hidden=2).data, indep_test=recording, max_depth=1)
    assert sizes == {0, 1}


def test_a_banned_pair_invents_no_collider():
    knowledge = dw.Knowledge(forbidden=[("B", "C"), ("C", "B")])
    for rule in ("sepsets", "majority"):
        out = dw.pc(sprinkler_data(), knowledge=knowledge, collider_rule=rule)
        assert ("A", "B", "undirected") in out.structure.oriented_edges()


def test_tiers_with_hidden_causes_add_only_an_arrowhead():
    out = dw.fci(sprinkler_data()[["A", "B"]], knowledge=dw.Knowledge(tiers=[["A"], ["B"]]))
    assert out.structure.oriented_edges() == [("A", "B", "partially_directed")]


def test_more_columns_than_rows_gives_a_sparse_graph():
    with pytest.warns(dw.SampleSizeWarning):
        out = dw.pc(simulated(100, 2, 40, 0).data)
    assert 0 < out.structure.n_edges < 150


@pytest.mark.parametrize(
    ("error", "options", "message"),
    [
        (TypeError, {"alpha": "0.05"}, "fci: alpha must be a number between 0 and 1; got '0.05'"),
        (ValueError, {"alpha": 1}, "alpha must be"),
        (ValueError, {"collider_rule": "vote"}, "'sepsets', 'conservative', 'majority'"),
        (ValueError, {"max_depth": -1}, "at least 0"),
        (TypeError, {"max_depth": 1.5}, "whole number"),
        (ValueError, {"indep_test": "z"}, "fisherz"),
        (TypeError, {"knowledge": {}}, "a Knowledge"),
        (TypeError, {"categorical": "A"}, "a list of column names"),
        (ValueError, {"knowledge": dw.Knowledge(tiers=[["a"], ["F"]])}, "'a' .nearest: 'A'.*'F'"),
        (ValueError, {"knowledge": dw.Knowledge(required=[(0, 1), (1, 0)])}, "contradicts"),
    ],
)
def test_bad_arguments(error, options, message):
    with pytest.raises(error, match=message):
        dw.fci(sprinkler_data(), **options)


def test_one_and_two_columns():
    assert dw.pc(sprinkler_data()[["A"]]).structure.n_edges == 0
    pair = pd.DataFrame(sprinkler_data()[["A", "B"]])
    assert dw.fci(pair).structure.oriented_edges() == [("A", "B", "circle")]


@pytest.mark.parametrize("rule", ["sepsets", "conservative", "majority"])
def test_a_banned_pair_gets_its_separating_set_under_every_rule(rule):
    knowledge = dw.Knowledge(forbidden=[("B", "C"), ("C", "B")])
    out = dw.pc(sprinkler_data(), collider_rule=rule, knowledge=knowledge)
    assert "independent given {A}" in str(out.explain("B", "C"))
