"""How often `fci_jci` and `cdnod` find what the domains change, at their defaults."""

import numpy as np

import dagwright as dw

RUNS = 100  # for each seed


def three_domains(rng, shift=0.0, spread=1.0, slope=0.7, noise=None):
    """x -> y -> z in three domains of 500 rows, with y's mechanism changed in the middle one."""
    env = np.arange(3).repeat(500)
    x, y, z = (noise or rng.standard_normal)((3, 1500))
    y = np.where(env == 1, slope * x + shift + spread * y, 0.7 * x + y)
    return np.column_stack([x, y, z + 0.7 * y]), env


def one_change(seeds):
    print("| Change in the middle domain | Found | Named exactly |\n|---|--:|--:|")
    changes = {"mean": {"shift": 0.6}, "variance": {"spread": 2}, "effects": {"slope": -0.2}}
    for kind, change in changes.items():
        tables = [three_domains(np.random.default_rng(seed), **change) for seed in seeds]
        rows = [row for t in tables for row in dw.fci_jci(*t).evidence.changes]
        named = [row["change"] for row in rows if row["variable"] == 1]
        print(f"| {kind} | {len(named) / len(seeds):.1%} | {named.count(kind) / len(seeds):.1%} |")
    false = 0
    for rng in map(np.random.default_rng, seeds):
        table = three_domains(rng, noise=lambda size, rng=rng: rng.standard_t(5, size))
        false += len(dw.fci_jci(*table).metadata["index_edges"])
    print(
        f"\nWith no change and t(5) noise, {false / 3 / len(seeds):.1%} of variables get an edge."
    )


def five_targets(seeds):
    print("\n| Five shifts of 1 sd, 500 rows each | Recall | Precision |\n|---|--:|--:|")
    for d in (10, 20, 50):
        hits = claims = 0
        for seed in seeds:
            model = dw.simulate.domains(dw.simulate.random_dag(d, seed=seed), 500, 6, seed=seed)
            rows = dw.fci_jci(model.data, model.env, baseline=0, confounded_index=False).changes
            hits += sum(
                v in model.targets[int(c)] for c, v in rows[["condition", "variable"]].values
            )
            claims += len(rows)
        print(f"| {d} variables | {hits / 5 / len(seeds):.1%} | {hits / claims:.1%} |")


def independent_changes(seeds):
    print("\n| `cdnod`, both ends changing | Right | Wrong | Undirected |\n|---|--:|--:|--:|")
    for count in (5, 10, 30):
        found = []
        for rng in map(np.random.default_rng, seeds):
            env = np.arange(count).repeat(200)
            means, slope = rng.normal(size=(2, count))[:, env], rng.uniform(0.5, 1.5, count)[env]
            x, y = means + rng.uniform(0.5, 2, (2, count))[:, env] * rng.normal(size=means.shape)
            found += dw.cdnod(np.column_stack([x, y + slope * x]), env).structure.oriented_edges()
        outcomes = [(0, 1, "directed"), (1, 0, "directed"), (0, 1, "undirected")]
        shares = " | ".join(f"{found.count(edge) / len(seeds):.0%}" for edge in outcomes)
        print(f"| {count} domains | {shares} |")


def report(seeds):
    runs = range(seeds[0] * RUNS, (seeds[-1] + 1) * RUNS)
    one_change(runs)
    five_targets(runs[: len(runs) // 5])
    independent_changes(runs)
