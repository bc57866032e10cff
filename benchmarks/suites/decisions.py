"""Coverage of effect intervals, the length of experiment plans, and the cost of large queries."""

import time
from functools import cache

import networkx as nx
import numpy as np
import pandas as pd

import dagwright as dw
from benchmarks.harness import peak_megabytes

CONFOUNDED = dw.GraphStructure.from_edges(["ZX", "ZY", "XY"])


def _systems(rng, n):
    """Each gives Z, X, Y and the average effect of X on Y."""
    z, wobble, noise = rng.normal(size=(3, n))
    x, group = z + wobble, rng.integers(3, size=n)
    treated = rng.random(n) < np.array([0.5, 0.5, 0.15])[group]
    level = np.array(list("abc"))[group]
    return {
        "equal variances": (z, x, x + 2 * z + noise, 1),
        "unequal variances": (z, x, x + 2 * z + wobble**2 * noise, 1),
        "heavy tails": (z, x, x + 2 * z + rng.standard_t(3, n), 1),
        "categorical covariate": (level, x + group**2, x + noise * (1 + group), 1),
        "binary cause, varying effect": (
            level,
            treated,
            group + 6 * treated * (group == 2) + noise,
            2,
        ),
    }


def coverage(seeds, repeats=500):
    print("| System | Rows | 95% intervals that cover |\n|---|--:|--:|")
    rng = np.random.default_rng(seeds[0])
    for n in (100, 1000):
        covered = {}
        for _ in range(repeats * len(seeds)):
            for name, (*columns, truth) in _systems(rng, n).items():
                data = pd.DataFrame(dict(zip("ZXY", columns, strict=True)))
                try:
                    low, high = dw.effect(data, CONFOUNDED, "X", "Y").interval
                except ValueError:
                    low = high = np.nan
                covered.setdefault(name, []).append(low < truth < high)
        for name, hits in covered.items():
            print(f"| {name} | {n} | {np.mean(hits):.1%} |")


def _open_ends(graph):
    return sorted(
        {v for *ends, type_ in graph.edge_positions if type_ == "undirected" for v in ends}
    )


def _planned(graph):
    return int(dw.plan_experiments(graph, budget=1).variable[0])


def _worst_case(choices):
    """The experiments needed at worst, when each is the best of `choices(graph)`."""

    @cache
    def needed(graph):
        def after(v):
            responses = {tuple(dag.descendants(v)) for dag in graph.dags()}
            return max(needed(graph.after_experiment(v, changed)) for changed in responses)

        return 1 + min(map(after, choices(graph))) if _open_ends(graph) else 0

    return needed


def _used(dag, choose):
    known, count = dag.cpdag(), 0
    while _open_ends(known):
        v = choose(known)
        known, count = known.after_experiment(v, dag.descendants(v)), count + 1
    return count


def _lower_bound(dag):
    """Even one who knows the DAG must set an end of each edge that can be reversed alone."""
    arcs = dag.to_networkx()
    covered = [(a, b) for a, b in arcs.edges if {*arcs.pred[b]} == {a, *arcs.pred[a]}]
    return len(nx.max_weight_matching(nx.Graph(covered)))


def _chordal(d, rng, keep):
    """Each node's parents are part of a recent node's family, so every edge is open."""
    families = [[0]]
    for node in range(1, d):
        family = families[rng.integers(max(0, node - 4), node)]
        families.append([*(v for v in family[:-1] if rng.random() < keep), family[-1], node])
    column = rng.permutation(d).tolist()
    edges = [(column[v], column[family[-1]]) for family in families for v in family[:-1]]
    return dw.GraphStructure.from_edges(edges)


def plans(seeds):
    rng = np.random.default_rng(seeds[0])
    best, ours = _worst_case(_open_ends), _worst_case(lambda graph: [_planned(graph)])
    small = [_chordal(7, rng, 0.4).cpdag() for _ in range(20 * len(seeds))]
    extra = np.bincount([ours(graph) - best(graph) for graph in small]).tolist()
    print(f"\nClasses on 7 variables that need 0, 1, ... more than the optimum at worst: {extra}")
    print(
        "\n| Graph | Lower bound | Replanning | Random open variable | Random order | Fixed plan |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    for name, make in {
        "tree with hubs, 300 variables": lambda: dw.simulate.hub_dag(
            300, 2, seed=rng.integers(1e9)
        ),
        "chordal, 100 variables": lambda: _any_member(_chordal(100, rng, 0.7), rng),
        "sparse, 200 variables": lambda: dw.simulate.random_dag(200, 2, seed=rng.integers(1e9)),
    }.items():
        counts = [
            (
                _lower_bound(dag),
                _used(dag, _planned),
                _used(dag, lambda graph: int(rng.choice(_open_ends(graph)))),
                _used(dag, lambda _, order=order: next(order)),
                len(dw.plan_experiments(dag.cpdag())),
            )
            for dag in (make() for _ in range(5 * len(seeds)))
            for order in [iter(rng.permutation(dag.n_variables).tolist())]
        ]
        print(f"| {name} | " + " | ".join(f"{mean:.1f}" for mean in np.mean(counts, axis=0)) + " |")


def _any_member(dag, rng):
    return dag.cpdag().sample_dags(seed=rng.integers(1e9))[0]


def scale(seeds):
    """The first query also prepares the graph, which reads its whole matrix once."""
    print("\n| Variables | Query on a CPDAG | First, ms | Later, ms |\n|--:|---|--:|--:|")
    for d in (50, 1250, 2500, 5000):
        dag = dw.simulate.random_dag(d, 4, seed=seeds[0])
        x, y, _ = next(edge for edge in dag.cpdag().edge_positions if edge[2] == "directed")
        for name, query in {
            "check_adjustment": lambda graph, x=x, y=y: dw.check_adjustment(graph, x, y),
            "markov_blanket": lambda graph, x=x: dw.markov_blanket(graph, x),
            "count_dags": lambda graph: graph.count_dags(),
        }.items():
            graph, times = dag.cpdag(), []
            for _ in range(6):
                start = time.perf_counter()
                query(graph)
                times.append(1000 * (time.perf_counter() - start))
            if d > 50:  # the smallest only warms up
                print(f"| {d} | {name} | {times[0]:.1f} | {np.median(times[1:]):.2f} |")
    data = np.random.default_rng(seeds[0]).normal(size=(2000, 20_000))
    data[:, 0] += data[:, 1] + data[:, 2]
    peak = peak_megabytes(lambda data: dw.markov_blanket(data, 0), data)
    print(f"\n`markov_blanket` on 2,000 by 20,000 values (320 MB) holds {peak:.0f} MB more.")


def report(seeds):
    for study in (coverage, plans, scale):
        study(seeds)
