import pickle
from collections import defaultdict
from itertools import combinations

import naive
import numpy as np
import pytest
from cases import SPRINKLER, simulated

import dagwright as dw
from dagwright import GraphStructure


@pytest.mark.parametrize(("d", "dags", "classes"), [(3, 25, 11), (4, 543, 185)])
def test_cpdag_is_what_equivalent_dags_share(d, dags, classes):
    by_model = defaultdict(list)
    for marks in naive.all_dags(d):
        by_model[naive.independences(marks)].append(marks)
    assert (sum(map(len, by_model.values())), len(by_model)) == (dags, classes)
    for members in by_model.values():
        for marks in members:
            cpdag = GraphStructure.from_numpy(marks).cpdag()
            assert (cpdag.to_numpy() == naive.shared_marks(members, naive.TAIL)).all()
        assert cpdag.is_valid()
        assert any((cpdag.extension().to_numpy() == marks).all() for marks in members)


@pytest.mark.parametrize("seed", range(25))
def test_separation_in_every_kind_of_graph(seed):
    dag = dw.simulate.random_dag(8, 2.8, seed=seed)
    marks, selected = dag.to_numpy(), [7] * (seed % 2)
    hidden = sorted({5, 6, 7} - set(selected))
    mag, pag, cpdag = dag.mag(hidden, selected), dag.pag(hidden, selected), dag.cpdag()
    assert (mag.to_numpy() == naive.mag_of(marks, hidden, selected)).all()
    assert mag.is_valid() and pag.is_valid()
    for x, y in combinations(range(5), 2):
        for given in naive.subsets(set(range(5)) - {x, y}):
            truth = naive.separated(marks, x, y, given | set(selected))
            assert mag.is_separated(x, y, given) == pag.is_separated(x, y, given) == truth
            assert dag.is_separated(x, y, [*given, *selected]) == truth
            assert cpdag.is_separated(x, y, [*given, *selected]) == truth


def test_validity_of_random_marks_agrees_with_brute_force():
    rng, seen = np.random.default_rng(0), set()
    for _ in range(600):
        adjacent = np.triu(rng.random((5, 5)) < 0.55, 1)
        marks = rng.choice([1, 2], (5, 5), p=[0.3, 0.7]) * (adjacent | adjacent.T)
        valid = GraphStructure.from_numpy(marks, kind="mag").is_valid()
        assert valid == naive.is_mag(marks)
        seen.add(valid)
    assert seen == {True, False}


def test_an_inducing_path_makes_a_graph_no_mag():
    edges = [(0, 1, "bidirected"), (1, 2, "bidirected"), (2, 3, "bidirected"), (1, 3), (2, 0)]
    assert not GraphStructure.from_edges(edges, kind="mag").is_valid()


def test_only_the_185_cpdags_of_four_nodes_are_valid():
    pairs, valid = list(combinations(range(4), 2)), 0
    for number in range(4**6):
        marks = np.zeros((4, 4), int)
        for place, (a, b) in enumerate(pairs):
            marks[a, b], marks[b, a] = [(0, 0), (1, 1), (1, 2), (2, 1)][number >> 2 * place & 3]
        valid += GraphStructure.from_numpy(marks, kind="cpdag").is_valid()
    assert valid == 185


def test_a_pag_with_one_mark_changed_is_valid_only_if_it_is_some_mags_pag():
    rng = np.random.default_rng(0)
    for seed in range(60):
        marks = simulated(5, 2, 5, seed, hidden=1).pag.to_numpy()
        a, b = rng.choice(np.argwhere(marks))
        marks[a, b] = marks[a, b] % 3 + 1
        graph = GraphStructure.from_numpy(marks, kind="pag")
        if graph.has_extension():
            assert graph.is_valid() == (naive.pag_of(graph.extension().to_numpy()) == marks).all()
        else:
            assert not graph.is_valid()


def test_edges_marks_and_arcs_follow_the_documented_conventions():
    edges = [
        ("b", "a", "directed"),
        ("c", "a", "partially_directed"),
        ("a", "d", "bidirected"),
        ("b", "c", "circle"),
        ("d", "b", "partially_undirected"),
        ("c", "d", "undirected"),
    ]
    graph = GraphStructure.from_edges(edges, kind="pag", labels="abcd")
    assert graph.oriented_edges() == edges
    assert graph.to_numpy()[:2].tolist() == [[0, 2, 2, 2], [1, 0, 3, 3]]
    assert graph.to_networkx().has_edge("b", "a") and not graph.to_networkx().has_edge("a", "b")
    assert pickle.loads(pickle.dumps(graph)) == graph


def test_a_graph_cannot_be_changed_through_its_arrays():
    marks = GraphStructure.from_edges(SPRINKLER).to_numpy()
    graph = GraphStructure.from_numpy(marks)
    marks[:] = 0
    graph.to_numpy()[:] = 0
    assert graph.n_edges == 5
    assert graph.ancestors(3) == [0, 1, 2] and graph.descendants(1) == [3, 4]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: GraphStructure.from_edges([(0, 1), (1, 2), (2, 0)]), "cycle"),
        (lambda: GraphStructure.from_edges([(0, 1), (1, 0)]), "two different edges"),
        (lambda: GraphStructure.from_edges([(0, 1, "circle")]), "cannot have circle"),
        (lambda: GraphStructure.from_numpy([[0, 1], [0, 0]]), "both ends"),
        (lambda: GraphStructure.from_edges(SPRINKLER).is_separated("a", "E"), "nearest: 'A'"),
    ],
)
def test_bad_graphs_are_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_renaming_keeps_the_edges():
    graph = dw.GraphStructure.from_edges(["ab", "bc"])
    assert graph.renamed({"b": "B", 2: "C"}) == dw.GraphStructure.from_edges(["aB", "BC"])
    with pytest.raises(ValueError, match="repeated: 'a'"):
        graph.renamed({"b": "a"})
