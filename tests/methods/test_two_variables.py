import numpy as np
import pandas as pd
import pytest

import dagwright as dw

both_methods = pytest.mark.parametrize("method", [dw.anm, dw.cause_effect])


def pair(kind, seed=0, n=600):
    rng = np.random.default_rng(seed)
    (x, e), (u, v) = rng.normal(size=(2, n)), rng.uniform(-np.sqrt(3), np.sqrt(3), (2, n))
    columns = {
        "gaussian": (x, 2 * x + e),
        "uniform": (u, u + v),
        "cubic": (x, x**3 + x + e),
        "saturating": (x, np.tanh(2 * x) + 0.2 * e),
        "even": (x, x**2 + 0.5 * e),
        "fanning": (u, u + (1 + 0.5 * u) * e),
        "spread only": (x, (0.3 + np.abs(x)) * e),
        "independent": (u, e),
    }[kind]
    return pd.DataFrame(dict(zip("xy", columns, strict=True)))


def directions(method, kind, **options):
    return [method(pair(kind, seed), **options).metadata["direction"] for seed in range(10)]


def test_the_uniform_noise_example():
    """y = x + e: the backward residual is uncorrelated with y, but not independent of it."""
    x, y = pair("uniform").to_numpy().T
    assert dw.hsic(x, y - x).p_value > 0.05
    assert dw.hsic(y, x - y / 2).p_value < 1e-3
    found = dw.anm(pair("uniform")).metadata
    assert found["p_backward"] < 1e-3 < 0.05 < found["p_forward"]


@both_methods
@pytest.mark.parametrize("kind", ["uniform", "cubic", "saturating", "even"])
def test_additive_noise_is_directed(method, kind):
    found = directions(method, kind)
    assert found.count("x -> y") >= 9
    assert "y -> x" not in found


@pytest.mark.parametrize("kind", ["fanning", "spread only"])
def test_the_spread_may_vary(kind):
    assert directions(dw.cause_effect, kind).count("x -> y") >= 9


@both_methods
def test_linear_gaussian_is_undecided_unless_forced(method):
    assert directions(method, "gaussian").count("undecided") >= 9
    result = method(pair("gaussian"))
    assert result.structure.oriented_edges() == [("x", "y", "undirected")]
    assert "undecided" in str(result)
    forced = method(pair("gaussian"), force=True)
    assert (forced.structure.kind, forced.structure.n_edges) == ("dag", 1)
    assert forced.metadata["forced"]


@both_methods
def test_independent_columns_get_no_edge_unless_forced(method):
    result = method(pair("independent"))
    assert (result.structure.n_edges, result.metadata["direction"]) == (0, "undecided")
    assert method(pair("independent"), force=True).metadata["cause"] in ("x", "y")


def test_a_yes_or_no_variable_is_undecided():
    data = pair("cubic").assign(y=lambda frame: (frame.y > 0) * 1.0)
    assert dw.cause_effect(data).metadata["direction"] == "undecided"


@both_methods
@pytest.mark.parametrize(("kind", "decimals"), [("gaussian", 12), ("gaussian", 1), ("even", 1)])
def test_only_the_values_matter(method, kind, decimals):
    data = pair(kind).round(decimals)
    expected = method(data, force=True).metadata
    for changed in (data * [1e-12, 1e12], data + 1e9, data.sample(frac=1, random_state=0)):
        found = method(changed, force=True).metadata
        assert found["direction"] == expected["direction"]
        assert found["p_forward"] == pytest.approx(expected["p_forward"], rel=1e-3)
    swapped = method(data[["y", "x"]], force=True).metadata
    assert swapped["direction"] == expected["direction"]
    assert swapped["p_backward"] == expected["p_forward"]


@both_methods
def test_knowledge_is_honoured(method):
    def edges(kind, **knowledge):
        return method(pair(kind), knowledge=dw.Knowledge(**knowledge)).structure.oriented_edges()

    backward = [("y", "x", "directed")]
    assert edges("cubic", forbidden=[("x", "y")]) == backward
    assert edges("gaussian", tiers=[["y"], ["x"]]) == backward
    assert edges("independent", required=[("y", "x")]) == backward
    assert edges("independent", forbidden=[("x", "y")]) == []
    assert edges("cubic", allowed=[]) == []


@both_methods
def test_gaps_are_dropped_and_the_result_saves(method, tmp_path):
    data = pair("cubic")
    data.iloc[:50, 0] = np.nan
    result = method(data)
    assert result.metadata["rows_tested"]["min"] == 550
    assert result.metadata["p_forward"] == method(data.dropna()).metadata["p_forward"]
    result.save(tmp_path / "pair.json")
    loaded = dw.StructureOutput.load(tmp_path / "pair.json")
    assert loaded.metadata == result.metadata
    assert result.metadata["reason"] in loaded.explain("x", "y")


@both_methods
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data.assign(z=data.x**2), "exactly 2 columns"),
        (lambda data: data.assign(y=data.y > 0), "categories: 'y'"),
        (lambda data: data.assign(y=1.0), "Constant: 'y'"),
        (lambda data: data.assign(y=2 * data.x), "Copies"),
        (lambda data: data[:5], "too few rows"),
        (lambda data: dw.Covariance(data.cov().to_numpy(), 600), "needs the rows"),
    ],
)
def test_bad_input(method, change, message):
    with pytest.raises(ValueError, match=message):
        method(change(pair("cubic")))
