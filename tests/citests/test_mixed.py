import numpy as np
import pandas as pd
import pytest
from scipy import stats

import dagwright as dw

MIXED = ["degen_gauss", "cond_gauss", "basis"]
pytestmark = pytest.mark.filterwarnings("ignore::dagwright.DataTypeWarning")


def unrelated(n=400, seed=0):
    rng = np.random.default_rng(seed)
    numbers = dict(zip("uvw", rng.normal(size=(3, n)), strict=True))
    return pd.DataFrame(numbers | {c: rng.choice(list("pqrs")[:k], n) for c, k in LEVELS.items()})


LEVELS = {"a": 3, "b": 4, "c": 2}


def residuals(frame, column, given):
    def expanded(names):
        return pd.get_dummies(frame[names], drop_first=True).to_numpy(float)

    design = np.column_stack([np.ones(len(frame)), expanded(given)])
    return expanded([column]) - design @ np.linalg.lstsq(design, expanded([column]))[0]


@pytest.mark.parametrize(("x", "y"), [("a", "b"), ("u", "b"), ("u", "v")])
def test_degen_gauss_is_the_likelihood_ratio_of_the_indicators(x, y):
    frame = unrelated()
    first, second = (residuals(frame, column, ["c", "w"]) for column in (x, y))
    logs = [np.linalg.slogdet(r.T @ r)[1] for r in (first, second, np.hstack([first, second]))]
    result = dw.ci_test(frame, x, y, ["c", "w"], indep_test="degen_gauss")
    assert result.statistic == pytest.approx(len(frame) * (logs[0] + logs[1] - logs[2]))


def test_special_cases_are_the_classical_tests():
    frame = unrelated()

    def p(test, *query):
        return pytest.approx(dw.ci_test(frame, *query, indep_test=test).p_value)

    assert (
        p("degen_gauss", "u", "b") == stats.f_oneway(*(g for _, g in frame.u.groupby(frame.b)))[1]
    )
    assert p("degen_gauss", "u", "v") == stats.pearsonr(frame.u, frame.v).pvalue
    assert p("cond_gauss", "u", "v", "w") == dw.ci_test(frame, "u", "v", "w").p_value
    assert p("cond_gauss", "a", "b", "c") == dw.ci_test(frame, "a", "b", "c").p_value


@pytest.mark.parametrize("given", [[], ["c"], ["c", "w"]])
def test_cond_gauss_treats_a_category_as_fisherz_treats_a_domain(given):
    frame = unrelated()
    as_domain = dw.ci_test(frame[["u", "w", "b", "c"]], "u", "b", given, env=["b", "c"])
    as_category = dw.ci_test(frame, "u", "b", given)
    assert (as_domain.indep_test, as_category.indep_test) == ("fisherz", "cond_gauss")
    assert as_category.p_value == pytest.approx(as_domain.p_value)


@pytest.mark.parametrize("test", ["cond_gauss", "basis"])
def test_categories_cut_from_one_number_are_independent_given_it(test):
    rng, p = np.random.default_rng(0), []
    for _ in range(200):
        z = rng.normal(size=600)
        x, y = np.digitize(z + rng.normal(size=(2, 600)), [-0.6, 0.6])
        data = np.column_stack([x, y, z])
        p.append(dw.ci_test(data, 0, 1, 2, indep_test=test, categorical=[0, 1]).p_value)
    assert np.mean(np.array(p) < 0.05) < 0.1
    data[:150, 1] = data[:150, 0]
    assert dw.ci_test(data, 0, 1, 2, indep_test=test, categorical=[0, 1]).p_value < 1e-4


def test_basis_sees_curves_and_conditions_on_them():
    rng = np.random.default_rng(0)
    z, first, second, third = rng.normal(size=(4, 1500))
    frame = pd.DataFrame(
        {"z": z, "square": z**2 + first, "bump": 2 * np.cos(z) + second, "far": abs(z) + third > 1}
    )
    edges = dw.pc(frame, indep_test="basis", alpha=0.01).structure.oriented_edges()
    assert edges == [("z", effect, "undirected") for effect in ("square", "bump", "far")]


def changed(change, strength, rng):
    cause, noise, bystander = rng.normal(size=(3, len(strength)))
    effect = {
        "mean": cause + noise + strength,
        "variance": cause + (1 + strength) * noise,
        "effect": (1 - 2 * strength) * cause + noise,
    }[change]
    return pd.DataFrame({"cause": cause, "effect": effect, "bystander": bystander})


def targets(data, env, **options):
    return [
        name for name, _ in dw.fci_jci(data, env, alpha=0.01, **options).metadata["index_edges"]
    ]


@pytest.mark.parametrize("change", ["mean", "variance", "effect"])
@pytest.mark.parametrize("test", ["degen_gauss", "cond_gauss"])
def test_a_change_in_the_middle_domain_is_found(test, change):
    env = np.arange(1200) % 3
    data = changed(change, 0.7 * (env == 1), np.random.default_rng(0))
    found = dw.ci_test(data, "effect", "index", "cause", env=env, indep_test=test)
    assert found.p_value < 1e-6
    assert "bystander" not in targets(data, env, indep_test=test)


@pytest.mark.parametrize("test", [*MIXED, "gsq", "chisq"])
def test_a_domain_index_is_a_category_however_it_is_coded(test):
    env = np.arange(1500) % 3
    data = changed("mean", 1.0 * (env == 1), np.random.default_rng(0)) > 0
    for labels in ([0, 1, 2], [0.5, -7, 2], ["x", "y", "z"]):
        assert targets(data, np.array(labels)[env], indep_test=test) == ["effect"]


@pytest.mark.parametrize("change", ["mean", "variance", "effect"])
@pytest.mark.parametrize("test", ["fisherz", "cond_gauss"])
def test_a_drift_with_a_dose_is_found(test, change):
    rng = np.random.default_rng(1)
    dose = rng.random(1200)
    data, options = changed(change, dose, rng), {"env": dose, "env_type": "numeric"}
    query = {"x": "effect", "y": "index", "given": "cause", "indep_test": test}
    assert dw.ci_test(data, **query, **options).p_value < 1e-6
    assert (dw.ci_test(data, **query, **options, changes="mean").p_value < 0.01) == (
        change == "mean"
    )


def test_a_dose_that_changes_nothing_keeps_the_level():
    rng, p = np.random.default_rng(0), []
    for _ in range(300):
        dose, cause, noise = rng.normal(size=(3, 200))
        data = np.column_stack([cause + dose + noise, cause + dose])
        p.append(dw.ci_test(data, 0, "index", 1, env=dose, env_type="numeric").p_value)
    assert 0.02 < np.mean(np.array(p) < 0.05) < 0.08
