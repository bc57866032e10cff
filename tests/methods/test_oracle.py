"""With a perfect test, each method must give exactly what brute force gives."""

import naive
import numpy as np
import pytest
from cases import SPRINKLER, simulated, with_oracle

import dagwright as dw
from dagwright import GraphStructure

RULES = ["sepsets", "conservative", "majority"]


def test_pc_on_all_four_node_dags():
    for number, marks in enumerate(naive.all_dags(4)):
        out = with_oracle(dw.pc, GraphStructure.from_numpy(marks), collider_rule=RULES[number % 3])
        assert (out.structure.to_numpy() == naive.cpdag_of(marks)).all()
        assert out.metadata["conflicts"] == []


def test_pc_on_random_graphs():
    for seed in range(200):
        dag = dw.simulate.random_dag(7, 1.5 + seed % 3, seed=seed)
        out = with_oracle(dw.pc, dag, collider_rule=RULES[seed // 3 % 3], repair=seed % 2 == 0)
        assert (out.structure.to_numpy() == naive.cpdag_of(dag.to_numpy())).all()


def test_sprinkler_separating_sets():
    out = with_oracle(dw.pc, GraphStructure.from_edges(SPRINKLER))
    sets = {(0, 4): [3], (1, 2): [0], (1, 4): [3], (2, 4): [3], (0, 3): [1, 2]}
    assert {pair: out.explain(*pair).separating_set for pair in sets} == sets


def test_fci_on_random_graphs_with_hidden_causes_and_selection():
    used = set()
    for seed in range(200):
        dag = dw.simulate.random_dag(8, 2.25 + seed % 3 / 4, seed=seed)
        hidden, selected = ([6], [7]) if seed % 3 == 0 else ([6, 7], [])
        truth = naive.pag_of(naive.mag_of(dag.to_numpy(), hidden, selected))
        out = with_oracle(dw.fci, dag, hidden, selected)
        assert (out.structure.to_numpy() == truth).all(), seed
        assert (dag.pag(hidden, selected).to_numpy() == truth).all()
        assert out.metadata["conflicts"] == []
        used |= {*out.edges["source_rule"], *out.edges["target_rule"]}
    assert {f"Zhang R{number}" for number in (1, 2, 3, 4, 9)} <= used


@pytest.mark.parametrize(
    ("rules", "edges", "selected"),
    [
        ([5, 6], [(0, 1), (1, 2), (2, 3), (3, 5), (0, 5), (0, 4)], [5]),
        ([7], [(0, 1), (1, 2), (2, 3), (3, 6), (0, 6), (0, 4), (4, 5)], [6]),
        ([8], [(2, 0), (3, 0), (5, 0), (1, 2), (1, 3), (4, 2), (2, 5), (4, 3), (5, 3)], []),
        ([10], [(0, 1), (0, 2), (0, 3), (0, 4), (1, 2), (3, 1), (4, 2), (3, 4)], []),
    ],
)
def test_fci_on_graphs_built_for_a_rule(rules, edges, selected):
    dag = GraphStructure.from_edges(edges)
    out = with_oracle(dw.fci, dag, selected=selected)
    assert (out.structure.to_numpy() == naive.pag_of(naive.mag_of(dag.marks, (), selected))).all()
    used = {*out.edges["source_rule"], *out.edges["target_rule"]}
    assert {f"Zhang R{number}" for number in rules} <= used


def needs_possible_dsep(seed):
    """A DAG grown round the smallest pattern whose separating set holds a non-neighbour."""
    rng = np.random.default_rng(seed)
    d = 5 + seed % 5
    order = [*rng.permutation(range(5, d))]
    for node, place in zip([4, 2, 3, 0, 1], np.sort(rng.integers(0, d - 4, 5)), strict=True):
        order.insert(place + len(order) - d + 5, node)
    edges = {(4, 2), (4, 3), (2, 1), (3, 0), (d, 0), (d, 2), (d + 1, 1), (d + 1, 3)}
    for _ in range(d - 4):
        edges.add(tuple(order[i] for i in np.sort(rng.choice(d, 2, replace=False))))
    for cause in range(d + 2, d + 2 + seed % 3):
        edges |= {(cause, effect) for effect in rng.choice(d, 2, replace=False)}
    return GraphStructure.from_edges(edges), list(range(d, d + 2 + seed % 3))


def test_pruned_possible_dsep_loses_no_separation():
    beyond_pc = 0
    for seed in range(300):
        dag, hidden = needs_possible_dsep(seed)
        out = with_oracle(dw.fci, dag, hidden, possible_dsep=["fast", "order_free"][seed % 2])
        assert out.structure == dag.pag(hidden), seed
        beyond_pc += with_oracle(dw.pc, dag, hidden).structure.n_edges > out.structure.n_edges
    assert beyond_pc > 50


def test_fci_on_larger_graphs_with_many_hidden_causes():
    for seed in range(60):
        model = simulated(12, 2, 5, seed, hidden=7)
        assert with_oracle(dw.fci, model.dag, model.hidden).structure == model.pag, seed


def test_knowledge_gives_what_the_consistent_dags_share():
    rng = np.random.default_rng(0)
    for seed in range(150):
        dag = dw.simulate.random_dag(6, 3, seed=seed)
        (a, b, _), (c, e, _) = (dag.oriented_edges()[i] for i in rng.choice(9, 2, replace=False))
        x, y = next((x, y) for x, y in np.argwhere(dag.marks == 0) if x != y)
        knowledge = dw.Knowledge(required=[(a, b)], forbidden=[(e, c), (x, y), (y, x)])
        members = naive.equivalent_graphs(dag.to_numpy(), hidden=False)
        members = [marks for marks in members if marks[a, b] == marks[c, e] == naive.TAIL]
        out = with_oracle(dw.pc, dag, knowledge=knowledge, collider_rule=RULES[seed % 3])
        assert (out.structure.to_numpy() == naive.shared_marks(members, naive.TAIL)).all()
        assert out.structure.kind == "mpdag" and out.structure.is_valid()
