"""Each test's false-positive rate and power at alpha 0.05, in percent, given 0 to 4 variables.

Every test meets the kinds of data that its assumptions cover. Each seed adds 400 independent and
100 dependent tables to a cell, and a quarter as many for the kernel and neighbour tests."""

import warnings

import numpy as np

import dagwright as dw
from benchmarks.questions import categories, domains, graded, mixed, numbers
from dagwright.citests.choice import TESTS

ALPHA, SIZES, TABLES = 0.05, range(5), 400
DOMAINS = "a number and 3 domains, 300 rows"
CURVED = {"curved, 300 rows": numbers(300, curved=True)}
BY_TYPE = {
    "continuous": {
        "linear, 200 rows": numbers(200),
        "linear, 300 rows, 10% missing": numbers(300, gaps=0.1),
        DOMAINS: domains(300),
    },
    "categorical": {
        "3 levels, 1,000 rows": categories(1000, 3, 3, copied=0.15),
        "3 levels, 100 rows": categories(100, 3, 3, copied=0.4),
        "10 levels, 300 rows": categories(300, 10),
        "25 levels, 300 rows, 10% missing": categories(300, 25, gaps=0.1),
        "50 levels, 300 rows": categories(300, 50),
        "30 skewed levels, 300 rows": categories(300, 30, skew=1.2),
    },
    "mixed": {
        "two numbers, 300 rows": mixed(300, 0, 0),
        "3 levels and a number, 300 rows, 10% missing": mixed(300, 3, 0, gaps=0.1, strength=0.6),
        "40 levels and a number, 300 rows": mixed(300, 40, 0, strength=1.0),
        "3 levels each, 300 rows": mixed(300, 3, 3),
        "30 levels each, 300 rows": mixed(300, 30, 30),
        "30 skewed levels each, 300 rows": mixed(300, 30, 30, skew=1.2),
        DOMAINS: domains(300),
    },
}
FURTHER = {"cond_gauss": {"3 grades cut from numbers, 500 rows": graded(500, 3)}, "basis": CURVED}


def is_nonparametric(test):
    return TESTS[test].reads == "continuous" and not TESTS[test].linear


def scenarios(test):
    further = CURVED if is_nonparametric(test) else FURTHER.get(test, {})
    return BY_TYPE[TESTS[test].reads] | further


def rejected(test, name, size, effect, tables, seed):
    """The share of tables on which the test rejects."""
    make, rng, count = scenarios(test)[name], np.random.default_rng([seed, size, effect]), 0
    with warnings.catch_warnings(action="ignore"):
        for _ in range(tables):
            data, categorical = make(rng, size, effect)
            if name == DOMAINS:
                data, env = np.delete(data, 1, axis=1), data[:, 1]
                result = dw.ci_test(data, 0, "index", range(1, size + 1), indep_test=test, env=env)
            else:
                given = range(2, size + 2)
                result = dw.ci_test(data, 0, 1, given, indep_test=test, categorical=categorical)
            count += result.p_value <= ALPHA
    return count / tables


def report(seeds, tests=TESTS):
    print(
        "| Test | Data | False positives, given 0 to 4 | Power, given 0 to 4 |\n|---|---|---|---|"
    )
    for test in tests:
        tables = TABLES // 4 if is_nonparametric(test) else TABLES
        for name in scenarios(test):
            rates = [
                [np.mean([rejected(test, name, k, effect, count, s) for s in seeds]) for k in SIZES]
                for effect, count in ((0, tables), (1, tables // 4))
            ]
            false, true = (" ".join(f"{100 * r:.{1 - e}f}" for r in rates[e]) for e in (0, 1))
            print(f"| `{test}` | {name} | {false} | {true} |", flush=True)
