"""How well `bootstrap` and `markov_check` are calibrated, on 30 variables and 600 rows."""

import numpy as np

import dagwright as dw

RUNS = 10  # for each seed


def model_of(seed, degree=2, **options):
    dag = dw.simulate.random_dag(30, degree, seed=seed)
    return dw.simulate.linear(dag, 600, seed=seed, **options)


def frequencies(seeds):
    print("| Method | Degree | Scheme | True at 0.9 or more | Of all true edges | True at 0.5 |")
    print("|---|--:|---|--:|--:|--:|")
    for method, degree in (("pc", 2), ("pc", 4), ("boss", 2), ("boss", 4)):
        for scheme in ("subsample", "replace"):
            shares, true = [], []
            for model in (model_of(seed, degree) for seed in seeds):
                edges = dw.bootstrap(method, model.data, 50, scheme=scheme).edges
                shares += edges["adjacent"].tolist()
                true += (model.dag.marks[edges["source"], edges["target"]] > 0).tolist()
            high, half = (np.array(true)[np.array(shares) >= least] for least in (0.9, 0.5))
            held = high.sum() / (15 * degree * len(seeds))
            figures = f"{high.mean():.1%} | {held:.1%} | {half.mean():.1%}"
            print(f"| {method} | {degree} | {scheme} | {figures} |")


def markov(seeds):
    passed = caught = suspected = 0
    for model in map(model_of, seeds):
        check = dw.markov_check(model.data, model.cpdag)
        passed, suspected = passed + check.passed, suspected + bool(check.hidden_causes)
        strongest = np.unravel_index(np.abs(model.weights).argmax(), model.weights.shape)
        edges = [edge for edge in model.dag.oriented_edges() if edge[:2] != strongest]
        smaller = dw.GraphStructure.from_edges(edges, n_variables=30)
        caught += not dw.markov_check(model.data, smaller).passed
    print(
        f"\nOf {len(seeds)} true graphs, `markov_check` passes {passed} and sees signs of a hidden "
        f"cause in {suspected}. Without its strongest edge, {caught} fail."
    )


def report(seeds):
    frequencies(range(seeds[0] * RUNS, (seeds[-1] + 1) * RUNS))
    markov(range(seeds[0] * 10 * RUNS, (seeds[-1] + 1) * 10 * RUNS))
