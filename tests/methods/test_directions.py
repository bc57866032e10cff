"""The methods that direct every edge: what each finds, and what all of them promise."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from cases import simulated, sprinkler_data

import dagwright as dw

pytestmark = pytest.mark.filterwarnings("ignore::dagwright.IdentifiabilityWarning")

LINGAMS = [dw.direct_lingam, dw.ica_lingam]
CONTINUOUS = [dw.notears, dw.dagma]
UNIT_FREE = [*LINGAMS, *CONTINUOUS, dw.cam]
LINEAR = [*LINGAMS, *CONTINUOUS, dw.equal_variance, dw.sortnregress]
ALL = [*LINEAR, dw.cam]


def each(methods):
    return pytest.mark.parametrize("method", methods, ids=lambda method: method.__name__)


def arcs(result):
    return {(cause, effect) for cause, effect, _ in result.structure.oriented_edges()}


def raw(seed, d=12, noise="gaussian"):
    return simulated(d, 3, 1000, seed, noise=noise, weights=(0.5, 2), standardize=False)


def quietly(method, data, **options):
    with warnings.catch_warnings(action="error"):
        return method(data, **options)


@each(LINGAMS)
def test_uniform_noise_gives_the_direction(method):
    x, noise = np.random.default_rng(0).uniform(-(3**0.5), 3**0.5, (2, 400))
    result = quietly(method, pd.DataFrame({"y": x + noise, "x": x}))
    assert arcs(result) == {("x", "y")}
    assert result.metadata["order"] == ["x", "y"]
    assert result.metadata["identified"]
    assert result.weights[1, 0] == pytest.approx(np.polyfit(x, x + noise, 1)[0])


@each(LINGAMS)
@pytest.mark.parametrize("noise", ["uniform", "laplace", "exponential", "student_t"])
def test_lingam_recovers_the_dag(method, noise):
    model = simulated(25, 4, 3000, 1, noise=noise)
    result = quietly(method, model.data)
    assert result.structure == model.dag
    assert np.abs(result.weights - model.weights).max() < 0.1


@each([*LINGAMS, dw.cam])
def test_linear_gaussian_directions_are_not_identified(method):
    with pytest.warns(dw.IdentifiabilityWarning, match="not identified"):
        result = method(sprinkler_data())
    assert not result.metadata["identified"]
    assert not result.edges["identified"].all()
    assert "not identified" in str(result)


@each(LINGAMS)
def test_gaussian_noise_still_gives_the_right_class(method):
    model = simulated(15, 3, 3000, 1)
    assert method(model.data).structure.cpdag() == model.cpdag


@each(LINGAMS)
def test_one_gaussian_noise_is_allowed(method):
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    result = quietly(method, np.column_stack([x, x + rng.uniform(-2, 2, 2000)]))
    assert (arcs(result), result.metadata["gaussian_residuals"]) == ({(0, 1)}, [0])


def test_ica_recovers_from_an_unmixing_that_no_order_fits():
    model = simulated(25, 10, 1000, 3, noise="laplace", weights=(0.5, 2))
    assert dw.metrics.shd(dw.ica_lingam(model.data), model.dag) < model.dag.n_edges / 10


def test_ica_says_when_it_runs_out_of_steps():
    assert "raise max_iter" in str(dw.ica_lingam(raw(0, noise="uniform").data, max_iter=1))


@each(CONTINUOUS)
def test_the_default_finds_the_class_and_marks_what_it_leaves_open(method):
    result = quietly(method, sprinkler_data())
    sure = result.edges.query("identified")
    assert set(sure.source + sure.target) == {"BD", "CD", "DE"}
    assert len(result.edges) == 5
    models = [simulated(20, 4, 2000, seed) for seed in range(5)]
    errors = [dw.metrics.shd(method(m.data).structure.cpdag(), m.cpdag) for m in models]
    assert np.median(errors) <= 1


@each(CONTINUOUS)
@pytest.mark.parametrize("refine", [True, False])
def test_the_papers_form_follows_the_variances_and_warns(method, refine):
    model = raw(0)
    with pytest.warns(dw.IdentifiabilityWarning, match="follows the variances"):
        result = method(model.data, standardize=False, refine=refine)
    assert dw.metrics.shd(result, model.dag) <= (0 if refine else model.dag.n_edges / 4)
    assert not refine or np.abs(result.weights - model.weights).max() < 0.15
    rescaled = model.data / model.data.var(axis=0)
    assert dw.metrics.shd(method(rescaled, standardize=False, refine=refine), model.dag) > 10


@each(CONTINUOUS)
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("refine", [True, False])
def test_extreme_units_still_give_a_dag(method, standardize, refine):
    data = raw(1, d=7).data * np.logspace(-12, 12, 7)
    assert method(data, standardize=standardize, refine=refine).structure.is_valid()


def test_the_threshold_drops_small_weights():
    data = sprinkler_data()
    assert arcs(dw.dagma(data, standardize=False, threshold=0.76)) == {
        *map(tuple, ["AB", "BD", "CD"])
    }


def test_sorting_by_variance_works_only_on_raw_data():
    models = [raw(seed) for seed in range(5)]
    on_raw = sum(dw.metrics.shd(quietly(dw.sortnregress, m.data), m.dag) for m in models)
    with pytest.warns(dw.IdentifiabilityWarning, match="arbitrary"):
        results = [dw.sortnregress(m.data / m.data.std(axis=0)) for m in models]
    standardized = sum(map(dw.metrics.shd, results, [m.dag for m in models]))
    edges = sum(m.dag.n_edges for m in models)
    assert on_raw < edges / 3 < edges / 1.5 < standardized
    assert "reads the units" in str(results[0])


def test_sorting_by_r2_ignores_units():
    data = raw(0).data
    expected = arcs(dw.sortnregress(data, by="r2"))
    assert expected == arcs(dw.sortnregress(data / data.var(0), by="r2"))


def test_equal_variance_directs_gaussian_edges_and_checks_its_assumption():
    model = raw(2)
    result = quietly(dw.equal_variance, model.data)
    assert result.structure == model.dag
    assert "reads the units" in str(result)
    with pytest.warns(dw.IdentifiabilityWarning, match="not equal"):
        dw.equal_variance(model.data * np.arange(1, 13))


@pytest.mark.parametrize("seed", range(3))
def test_cam_recovers_an_additive_model(seed):
    model = dw.simulate.additive(dw.simulate.random_dag(15, 3, seed=seed), 1000, seed=seed)
    result = quietly(dw.cam, model.data)
    assert result.structure == model.dag
    assert result.edges["nonlinear"].mean() > 0.9
    assert (result.edges["score_gain"] > 0).all()
    assert not hasattr(result, "weights")


@each(UNIT_FREE)
@pytest.mark.parametrize(("d", "noise"), [(2, "gaussian"), (12, "gaussian"), (12, "laplace")])
def test_units_offsets_order_and_threads_change_nothing(method, d, noise):
    rng, data = np.random.default_rng(d), simulated(d, 3, 400, 3, noise=noise).data
    expected, columns = method(data, n_jobs=1), rng.permutation(d)[::-1]
    units = 10 ** rng.uniform(-12, 12, d) * rng.choice([-1, 1], d)
    scaled = method(data * units, n_jobs=2)
    assert scaled.structure == expected.structure == method(data + 1e9).structure
    shuffled = method(rng.permutation(data)[:, columns])
    assert {(columns[a], columns[b]) for a, b in arcs(shuffled)} == arcs(expected)
    if method is not dw.cam:
        assert scaled.weights * units[:, None] / units == pytest.approx(expected.weights)


@each(ALL)
@pytest.mark.parametrize("seed", range(3))
def test_knowledge_holds_even_against_the_data(method, seed):
    model = raw(seed, d=8, noise="uniform")
    a, b, c, d, e, *_ = np.random.default_rng(seed).permutation(8).tolist()
    forbidden = [edge for edge in arcs(method(model.data)) if edge not in {(a, b), (b, c)}][:3]
    # The required path leads from the later tier back into the earlier one.
    known = dw.Knowledge(required=[(a, b), (b, c)], forbidden=forbidden, tiers=[[c, d], [a, e]])
    result = method(model.data, knowledge=known)
    assert result.structure.is_valid()
    assert {(a, b), (b, c)} <= arcs(result)
    assert not arcs(result) & {*forbidden, (a, c), (a, d), (e, c), (e, d)}
    place = result.metadata["order"].index
    assert all(place(cause) < place(effect) for cause, effect in arcs(result))


@each(ALL)
def test_forbidding_one_direction_leaves_the_other(method):
    data = simulated(2, 1, 500, 0, standardize=False).data
    for pair in [(0, 1), (1, 0)]:
        result = method(data, knowledge=dw.Knowledge(forbidden=[pair]))
        assert arcs(result) == {pair[::-1]}
        assert result.metadata.get("identified", True)


@each(ALL)
def test_results_survive_saving(method, tmp_path):
    result = method(sprinkler_data())
    result.save(tmp_path / "result.json")
    loaded = dw.StructureOutput.load(tmp_path / "result.json")
    assert loaded.metadata == result.metadata == json.loads(result.to_json())["metadata"]
    assert loaded.edges.equals(result.edges)
    assert method is dw.cam or np.array_equal(loaded.weights, result.weights)


@each(ALL)
def test_unusable_input_is_named(method):
    data = sprinkler_data()
    for bad, message in [
        (data.assign(A=data.A.where(data.A > 0)), "missing values: 'A'"),
        (data.assign(B=data.B > 0), "categories: 'B'"),
        (data.assign(C=1.0), "Constant: 'C'"),
        (data.assign(D=data.A + data.B), "dependent"),
        (data.head(2), "rows"),
        (np.zeros((3, 6000)), "the limit is"),
    ]:
        with pytest.raises(ValueError, match=f"{method.__name__}: .*{message}"):
            method(bad)


@each(ALL)
def test_a_covariance_is_enough_or_is_refused(method):
    data = sprinkler_data()
    covariance = dw.Covariance(data.cov(), len(data))
    if method in (*LINGAMS, dw.cam):
        with pytest.raises(ValueError, match="needs the rows"):
            method(covariance)
    else:
        assert method(covariance).weights == pytest.approx(method(data).weights)


@each(ALL)
def test_few_rows_give_a_sparse_graph_or_are_refused(method):
    data = simulated(40, 2, 25, 0, standardize=False).data
    if method in (*LINGAMS, dw.equal_variance):
        with pytest.raises(ValueError, match="at least 42 rows"):
            method(data)
    else:
        with pytest.warns(dw.SampleSizeWarning):
            assert method(data).structure.n_edges < 60


@each(ALL)
def test_one_column_or_unrelated_columns_give_no_edges(method):
    data = np.random.default_rng(0).uniform(size=(500, 6))
    assert not arcs(method(data))
    assert method(data[:, :1]).edges.empty


@each([method for method in ALL if method is not dw.sortnregress])
def test_a_run_cut_short_is_valid_and_says_so(method):
    result = method(raw(0).data, time_limit=1e-9, knowledge=dw.Knowledge(required=[(5, 2)]))
    assert result.metadata["cut_short"]
    assert result.structure.is_valid()
    assert (5, 2) in arcs(result)


def test_direct_lingam_has_andreys_order():
    andrey = pytest.importorskip("andrey")
    data = simulated(10, 4, 500, 0, noise="laplace").data
    assert dw.direct_lingam(data).metadata["order"] == list(andrey.direct_lingam(data).ordering)
