from collections import Counter
from itertools import combinations, islice, pairwise
from math import factorial

import naive
import numpy as np
import pytest
from cases import SPRINKLER, chordal_dag
from scipy import stats

import dagwright as dw

Graph = dw.GraphStructure
CHAIN = Graph.from_edges(pairwise("ABCD"))


def keys(graphs):
    return [np.asarray(getattr(graph, "marks", graph)).tobytes() for graph in graphs]


@pytest.mark.parametrize(("d", "dags", "classes"), [(3, 25, 11), (4, 543, 185)])
def test_classes_partition_all_dags(d, dags, classes):
    everything = list(naive.all_dags(d))
    cpdags = {Graph.from_numpy(marks).cpdag() for marks in everything}
    assert len(cpdags) == classes
    assert sum(cpdag.count_dags() for cpdag in cpdags) == dags
    assert sorted(keys(dag for cpdag in cpdags for dag in cpdag.dags())) == sorted(keys(everything))


def test_what_experiments_leave_of_the_chain():
    assert CHAIN.count_dags() == 1
    assert CHAIN.cpdag().count_dags() == 4
    assert [CHAIN.after_interventions([v]).count_dags() for v in "ABCD"] == [1, 1, 2, 3]
    assert CHAIN.after_interventions([["A", "B"]]).count_dags() == 2
    assert CHAIN.cpdag().after_experiment("C", ["D"]) == CHAIN.after_interventions("C")


def test_what_is_left_of_the_sprinkler():
    dag = Graph.from_edges(SPRINKLER)
    assert dag.cpdag().count_dags() == 3
    assert dag.after_interventions(["B"]).count_dags() == 2
    assert dag.after_interventions(["D"]).count_dags() == 3
    season_first = dw.Knowledge(tiers=[["A"], ["B", "C", "D", "E"]])
    assert list(dag.cpdag().with_knowledge(season_first).dags()) == [dag]


@pytest.mark.parametrize("seed", range(40))
def test_members_agree_with_brute_force_under_known_directions(seed):
    rng = np.random.default_rng(seed)
    dag = chordal_dag(6, rng, 0.6) if seed % 2 else dw.simulate.random_dag(6, 2.7, seed=seed)
    known = [(a, b) for a, b, _ in dag.edge_positions if rng.random() < 0.2]
    members = naive.equivalent_graphs(dag.marks, hidden=False)
    members = [marks for marks in members if all(marks[a, b] == naive.TAIL for a, b in known)]
    graph = dag.cpdag().with_directions(known)
    assert np.array_equal(graph.marks, naive.shared_marks(members, naive.TAIL))
    assert graph.is_valid()
    assert graph.count_dags() == len(members)
    assert sorted(keys(graph.dags())) == sorted(keys(members))


@pytest.mark.parametrize("seed", range(40))
def test_count_matches_the_listing_on_larger_cliques(seed):
    rng = np.random.default_rng(seed)
    dag = chordal_dag(9, rng)
    graph = dag.cpdag().with_directions(e[:2] for e in dag.edge_positions if rng.random() < 0.15)
    listed = set(keys(islice(graph.dag_class.members(), 2000)))
    assert min(graph.count_dags(), 2000) == len(listed)


@pytest.mark.parametrize("seed", range(10))
def test_count_matches_cliquepicking(seed):
    peer = pytest.importorskip("cliquepicking")
    cpdag = chordal_dag(80, np.random.default_rng(seed), 0.9).cpdag()
    assert cpdag.count_dags() == peer.mec_size(list(cpdag.to_networkx().edges))


@pytest.mark.parametrize("seed", range(6))
def test_samples_are_uniform(seed):
    dag = chordal_dag(7, np.random.default_rng(seed), 0.7)
    graph = dag.cpdag().with_directions(edge[:2] for edge in dag.edge_positions[: seed % 3])
    counts = Counter(keys(graph.sample_dags(20 * graph.count_dags(), seed=seed)))
    assert set(counts) == set(keys(graph.dags()))
    assert stats.chisquare(list(counts.values())).pvalue > 1e-3
    assert graph.sample_dags(3, seed=1) == graph.sample_dags(3, seed=1)


def test_huge_classes_are_counted_exactly_and_listed_lazily():
    complete = Graph.from_edges(combinations(range(40), 2)).cpdag()
    assert complete.count_dags() == factorial(40)
    assert next(complete.dags()).is_markov_equivalent(complete)
    tiers = dw.Knowledge(tiers=[range(20), range(20, 39)])
    assert complete.with_knowledge(tiers).count_dags() == factorial(20) * factorial(19) * 40
    chain = Graph.from_edges(pairwise(range(2000))).cpdag()
    assert chain.count_dags() == 2000
    assert chain.sample_dags()[0].is_markov_equivalent(chain)


def test_tangled_knowledge_is_refused(monkeypatch):
    monkeypatch.setattr("dagwright.graph.orders._MOST_SUBSETS", 10)
    complete = Graph.from_edges(combinations(range(12), 2)).cpdag()
    fence = complete.with_directions((a, b) for a in range(6) for b in range(6, 12) if b != a + 6)
    with pytest.raises(ValueError, match="tangled"):
        fence.count_dags()


def test_markov_equivalence_aligns_names_and_covers_hidden_causes():
    assert CHAIN.is_markov_equivalent(Graph.from_edges(pairwise("DCBA")))
    assert not CHAIN.is_markov_equivalent(Graph.from_edges(["AB", "CB", "CD"]))
    confounded = Graph.from_edges([("A", "B", "bidirected"), "BC", "CD"], kind="mag")
    assert confounded.is_markov_equivalent(CHAIN)


@pytest.mark.parametrize(
    ("knowledge", "message"),
    [
        ({"required": [("A", "E")]}, "no such edge"),
        ({"required": [("E", "D")]}, "opposite direction"),
        ({"forbidden": [("A", "B"), ("B", "A")]}, "both ways"),
        ({"required": [("B", "A"), ("C", "A")]}, "new collider"),
    ],
)
def test_knowledge_that_no_member_fits_is_an_error(knowledge, message):
    with pytest.raises(ValueError, match=message):
        Graph.from_edges(SPRINKLER).cpdag().with_knowledge(dw.Knowledge(**knowledge))


def test_graphs_that_are_no_class_of_dags_are_refused():
    square = Graph.from_edges([(*e, "undirected") for e in pairwise("ABCDA")], kind="pdag")
    with pytest.raises(ValueError, match="represents no graph"):
        square.count_dags()
    with pytest.raises(ValueError, match="hidden causes"):
        CHAIN.pag().dags()


def test_an_edge_is_visible_only_with_a_witness():
    assert [CHAIN.mag().is_visible(*edge) for edge in ("AB", "BC", "CB")] == [False, True, False]
    assert CHAIN.is_visible("A", "B")
    through_collider = ["VC", ("C", "X", "bidirected"), "CY", "XY"]
    assert Graph.from_edges(through_collider, kind="mag").is_visible("X", "Y")
    assert not Graph.from_edges([*through_collider, "VY"], kind="mag").is_visible("X", "Y")
