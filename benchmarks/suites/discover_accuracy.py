"""`discover` at its defaults against the best peer in each cell. Errors are SHD to the CPDAG.

The peers are flopsearch (lambda 2; 20, 5 or 2 restarts as graphs grow), andrey's PC (alpha 0.01)
and, where it ends within seconds, andrey's BOSS (penalty 2). Large cells take the first seed only.
A ratio adds 0.5 to both mean errors, since either may be 0. This takes about 15 minutes."""

import warnings
from pathlib import Path
from statistics import geometric_mean, mean

import andrey
import pandas as pd

import dagwright as dw
from benchmarks.common import graph_of
from benchmarks.suites.order_search import flop

# Variables, degree and rows.
CELLS = [
    *[(20, 2, 300), (20, 4, 1000), (20, 8, 10_000), (50, 4, 300), (50, 8, 2000)],
    *[(50, 16, 10_000), (100, 2, 10_000), (100, 4, 1000), (100, 16, 2000), (200, 8, 1000)],
    *[(400, 4, 1000), (1000, 2, 2000)],
]
GRAPHS = {"random": dw.simulate.random_dag, "hub": dw.simulate.hub_dag}
NETWORKS = Path(__file__).parents[3] / "shared" / "data" / "networks"


def peers_for(d, degree):
    peers = {
        "flopsearch": lambda data: flop(data, 20 if d <= 50 else 5 if d <= 200 else 2),
        "PC": lambda data: graph_of(andrey.pc(data, alpha=0.01)),
        "BOSS": lambda data: graph_of(andrey.boss(data, lambda_value=2.0, seed=0)),
    }
    return peers if d <= 100 and degree < 16 else {k: peers[k] for k in ("flopsearch", "PC")}


def grid(seeds):
    print("| Graph | Variables | Degree | Rows | discover | flopsearch | PC | BOSS | Ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    ratios = []
    for d, degree, n in CELLS:
        for name, graph in GRAPHS.items():
            used = seeds if d <= 100 and degree < 16 else seeds[:1]
            models = [dw.simulate.linear(graph(d, degree, seed=s), n, seed=s) for s in used]
            errors = {
                key: mean(dw.metrics.shd(run(model.data), model.cpdag) for model in models)
                for key, run in {"discover": dw.discover, **peers_for(d, degree)}.items()
            }
            ours, *theirs = errors.values()
            ratios.append((ours + 0.5) / (min(theirs) + 0.5))
            cells = [f"{value:.1f}" for value in errors.values()] + [""] * (4 - len(errors))
            print(f"| {name} | {d} | {degree} | {n} | {' | '.join(cells)} | {ratios[-1]:.2f} |")
    print(f"\nGeometric mean of the ratios: {geometric_mean(ratios):.2f}\n")


def miic(frame):
    import pyagrum

    learner = pyagrum.BNLearner(frame.astype(str))
    learner.useMIIC()
    edges = [(learner.nameFromId(a), learner.nameFromId(b)) for a, b in learner.learnDAG().arcs()]
    return dw.GraphStructure.from_edges(edges, labels=frame.columns).cpdag()


def networks():
    contestants = {
        "discover": dw.discover,
        "PC": lambda frame: graph_of(andrey.pc(frame, alpha=0.01, indep_test="gsq")),
        "GES": lambda frame: graph_of(andrey.ges(frame)),
        "MIIC": miic,
    }
    print(f"| Network | {' | '.join(contestants)} |\n|---|--:|--:|--:|--:|")
    for path in sorted(NETWORKS.glob("*.graph.txt")):
        name = path.name.removesuffix(".graph.txt")
        frame = pd.read_csv(NETWORKS / f"{name}.txt", sep=r"\s+").astype("category")
        truth = dw.io.read_graph(path).cpdag().aligned_to(tuple(frame), frame.shape[1])
        errors = (str(dw.metrics.shd(run(frame), truth)) for run in contestants.values())
        print(f"| {name} | {' | '.join(errors)} |", flush=True)


def report(seeds):
    warnings.simplefilter("ignore")
    grid(seeds)
    networks()
