import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import dagwright as dw


def centred_kernel(values):
    values = values.reshape(len(values), -1)
    distances, centring = pdist(values / values.std(axis=0)), np.eye(len(values)) - 1 / len(values)
    return centring @ np.exp(-0.5 * squareform(distances / np.median(distances)) ** 2) @ centring


@pytest.mark.parametrize("columns", [1, 3])
def test_the_statistic_is_the_textbook_one(columns):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(150, columns))
    y = x[:, 0] ** 2 + rng.normal(size=150)
    expected = np.vdot(centred_kernel(x), centred_kernel(y)) / 150**2
    assert dw.hsic(x, y).statistic == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("n", [20, 200])
def test_gamma_agrees_with_permutation(n):
    for seed in range(4):
        x, noise = np.random.default_rng(seed).normal(size=(2, n))
        y = x * 2 / np.sqrt(n) + noise
        counted = dw.hsic(x, y, method="permutation", permutations=3000).p_value
        assert dw.hsic(x, y).p_value == pytest.approx(counted, rel=0.25, abs=0.003)


def test_level_with_heavy_tails():
    rng = np.random.default_rng(0)
    found = np.array([float(dw.hsic(*rng.standard_t(2, (2, 60)))) for _ in range(600)])
    assert 0.025 < np.mean(found < 0.05) < 0.08


@pytest.mark.parametrize("method", ["gamma", "permutation"])
def test_units_order_and_gaps_change_nothing(method):
    x, y = np.random.default_rng(0).normal(size=(2, 600))
    expected = pytest.approx(dw.hsic(x, y, method=method, permutations=99))
    assert dw.hsic(x[::-1] * 1e-12, y[::-1] * 1e12, method=method, permutations=99) == expected
    with_gap = pd.Series([*x, None], dtype="Float64"), [*y, 1]
    assert dw.hsic(*with_gap, method=method, permutations=99) == expected


def test_categories_have_no_order():
    labels = np.array(["a", "b", "c"] * 60)
    y = np.random.default_rng(0).normal(size=180) + (labels == "b")
    assert dw.hsic(labels, y).p_value < 1e-4
    assert dw.hsic(labels, y) == pytest.approx(dw.hsic(np.where(labels == "b", "z", labels), y))


def test_memory_is_linear():
    x, noise = np.random.default_rng(0).normal(size=(2, 50_000))
    dw.hsic(x[:50], noise[:50])
    tracemalloc.start()
    found = dw.hsic(x, 0.05 * x**2 + noise)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.p_value < 1e-6
    assert peak < 1500 * len(x)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([1, 2, 3], "same number of rows"),
        ([1, 1, 1, 1, 1], "x is constant"),
        ([1, 2, 3, 4, np.inf], "x holds infinite"),
        ([1, 2, 3, np.nan, np.nan], "too few rows"),
    ],
)
def test_bad_input(x, message):
    with pytest.raises(ValueError, match=message):
        dw.hsic(x, [3, 1, 4, 1, 5])
