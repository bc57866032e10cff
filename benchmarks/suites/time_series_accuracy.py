"""Agreement with tigramite, errors at the defaults, and the detection of seasons and trends."""

import warnings

import numpy as np

import dagwright as dw
from benchmarks.suites.time_series import MAX_LAG, errors_of_links, series_case


def tigramite_on(data):
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    return PCMCI(DataFrame(data), ParCorr())


def tigramite_links(graph):
    """A link with conflicting directions counts as undirected."""
    types = {"-->": "directed", "o-o": "undirected", "x-x": "undirected"}
    found = np.argwhere(np.isin(graph, list(types))).tolist()
    return [(a, lag, b, types[graph[a, b, lag]]) for a, b, lag in found]


def agreement(seeds):
    print("| Series | Steps | Lagged links in both | In one only | PCMCI p-values differ by "
          "at most | SHD, ours | SHD, tigramite |\n|--:|--:|--:|--:|--:|--:|--:|")  # fmt: skip
    for d, n in ((5, 300), (10, 300), (10, 1000)):
        rows = []
        for seed in seeds:
            data, truth = series_case(d, 1.0, n=n)(seed)
            options = {"max_lag": MAX_LAG, "trend": "keep", "season": "keep"}
            ours = dw.pcmciplus(data, alpha=0.01, **options)
            links = tigramite_links(tigramite_on(data).run_pcmciplus(tau_max=MAX_LAG)["graph"])
            a, b = (
                {link for link in found if link[1]} for found in (ours.structure.links(), links)
            )
            p = tigramite_on(data).run_pcmci(tau_min=1, tau_max=MAX_LAG, pc_alpha=0.2)["p_matrix"]
            gap = np.abs(dw.pcmci(data, pc_alpha=0.2, **options).p_values - p.transpose(2, 0, 1))
            errors = dw.metrics.shd(ours, truth), errors_of_links(links, truth)
            rows.append((len(a & b), len(a ^ b), gap[1:].max(), *errors))
        both, one, gaps, ours, theirs = np.transpose(rows)
        cells = f"{both.sum():.0f} | {one.sum():.0f} | {gaps.max():.0e} | {ours.mean():.1f}"
        print(f"| {d} | {n} | {cells} | {theirs.mean():.1f} |", flush=True)


def defaults(seeds):
    print("\n| Method | Series | True links | SHD, default | SHD, alpha 0.01 | SHD, fdr | "
          "False share, fdr |\n|---|--:|--:|--:|--:|--:|--:|")  # fmt: skip
    for method, same_step in ((dw.pcmci, 0), (dw.pcmciplus, 0.5)):
        for d in (10, 30, 100):
            rows = []
            for seed in seeds:
                data, truth = series_case(d, same_step)(seed)
                settings = ({}, {"alpha": 0.01}, {"fdr": True})
                results = [method(data, max_lag=MAX_LAG, **options) for options in settings]
                false = 1 - dw.metrics.adjacency_precision(results[-1], truth)
                rows.append([truth.n_edges, *(dw.metrics.shd(r, truth) for r in results), false])
            cells = " | ".join(f"{mean:.3g}" for mean in np.mean(rows, axis=0))
            print(f"| {method.__name__} | {d} | {cells} |", flush=True)


def drift(seeds):
    print("\n| Added to 10 unlinked series of 500 steps | Reported | False links, default | False "
          "links, kept |\n|---|--:|--:|--:|")  # fmt: skip
    t = np.arange(500)[:, None]
    shared = {
        "nothing": 0 * t,
        "a sine of period 12, height 0.5": 0.5 * np.sin(2 * np.pi * t / 12),
        "a sine of period 52, height 2": 2 * np.sin(2 * np.pi * t / 52),
        "a weekend of height 2": 2 * (t % 7 > 4),
        "a line that rises by 5": t / 100,
    }
    for name, added in shared.items():
        rows = []
        for seed in seeds:
            dag = dw.simulate.random_lagged_dag(10, lagged=0, same_step=0, seed=seed)
            data = dw.simulate.time_series(dag, 500, seed=seed).data + added
            results = [
                dw.pcmciplus(data, max_lag=MAX_LAG, trend=c, season=c) for c in ("auto", "keep")
            ]
            false = [sum(a != b for a, _, b, _ in r.structure.links()) for r in results]
            rows.append([100 * bool(results[0].metadata["notes"]), *false])
        print("| {} | {:.0f}% | {:.1f} | {:.1f} |".format(name, *np.mean(rows, axis=0)), flush=True)


def report(seeds):
    with warnings.catch_warnings(action="ignore", category=dw.StationarityWarning):
        agreement(seeds)
        defaults(seeds)
        drift(seeds)
