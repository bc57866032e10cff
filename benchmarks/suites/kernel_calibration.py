"""The nonlinear tests at alpha 0.05, in percent, where 0 to 4 given variables act strongly.

Each seed adds 200 tables of 300 rows to a cell of false positives, and 40 to one of power."""

import numpy as np

import dagwright as dw

ROWS, TABLES, SIZES, ALPHA = 300, 200, range(5), 0.05


def separate_curves(z, noise):
    return (z**2 + 2 * np.sin(2 * z)).sum(axis=1) + noise


def curve_of_the_sum(z, noise):
    return 2 * np.sin(z.sum(axis=1)) + noise


def shared_spread(z, noise):
    return z.sum(axis=1) + noise * (0.4 + np.abs(z.sum(axis=1)) / np.sqrt(max(z.shape[1], 1)))


def rejected(test, mechanism, size, effect, tables, seed):
    rng, count = np.random.default_rng([seed, size, effect, *mechanism.__name__.encode()]), 0
    for table in range(tables):
        z, (a, b) = rng.normal(size=(ROWS, size)), rng.normal(size=(2, ROWS))
        b += 0.3 * effect * (np.tanh(a) + np.cos(1.5 * a))
        data = np.column_stack([mechanism(z, a), mechanism(z, b), z])
        result = dw.ci_test(data, 0, 1, range(2, size + 2), indep_test=test, seed=table)
        count += result.p_value <= ALPHA
    return count / tables


def report(seeds, tests=("kci", "rcot", "gpdc", "cmiknn")):
    print("| Test | Effect of the set | False positives | Power |\n|---|---|---|---|")
    for test in tests:
        for mechanism in (separate_curves, curve_of_the_sum, shared_spread):
            cells = []
            for effect, tables in enumerate((TABLES, TABLES // 5)):
                runs = [
                    [rejected(test, mechanism, k, effect, tables, s) for s in seeds] for k in SIZES
                ]
                cells.append(" ".join(f"{100 * np.mean(run):.{1 - effect}f}" for run in runs))
            name = mechanism.__name__.replace("_", " ")
            print(f"| `{test}` | {name} | {' | '.join(cells)} |", flush=True)
