"""What every test owes to awkward values, and the public `ci_test`."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from cases import real_data, sprinkler_data
from scipy import stats

import dagwright as dw
from dagwright.citests.choice import TESTS
from dagwright.cli import main

COMPILED = [name for name, entry in TESTS.items() if entry.linear or entry.reads == "categorical"]
pytestmark = pytest.mark.filterwarnings("ignore::dagwright.DataTypeWarning")


def data_for(test, gaps=0.0):
    frame = sprinkler_data()
    for name in {"continuous": "", "mixed": "BE", "categorical": "ABCDE"}[TESTS[test].reads]:
        frame[name] = pd.qcut(frame[name], 3, ["low", "middle", "high"])
    return frame.mask(np.random.default_rng(0).random(frame.shape) < gaps)


def marks(result, names="ABCDE"):
    labels = result.structure.labels
    return pd.DataFrame(result.structure.to_numpy(), labels, labels).loc[[*names], [*names]]


@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize("test", COMPILED)
def test_units_order_and_coding_change_nothing(test, gaps):
    frame = data_for(test, gaps)
    other = frame.sample(frac=1, random_state=0)[list("DBEAC")]
    for name, (unit, offset) in zip("ACD", [(1e-12, 0), (-1e12, 0), (1, 1e9)], strict=True):
        if other[name].dtype == float:
            other[name] = other[name] * unit + offset
    if other.B.dtype != float:
        other["B"] = other.B.cat.rename_categories(["z", "a", "m"])
    first, second = (
        dw.fci(frame, indep_test=test, n_jobs=1),
        dw.fci(other, indep_test=test, n_jobs=2),
    )
    assert marks(first).equals(marks(second))
    assert first.metadata.get("rows_tested") == second.metadata.get("rows_tested")
    for x, y, *given in ("BCA", "ADBC", "BEDC", "BEACD"):
        expected = dw.ci_test(frame, x, y, given, indep_test=test).p_value
        found = dw.ci_test(other, y, x, given[::-1], indep_test=test).p_value
        assert found == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize("test", sorted(set(COMPILED) - {"normal_scores"}))
def test_the_search_reports_what_single_tests_give(test, gaps):
    frame = data_for(test, gaps)
    for edge in dw.pc(frame, indep_test=test).edges.itertuples():
        single = dw.ci_test(frame, edge.source, edge.target, edge.given, indep_test=test)
        assert single.p_value == pytest.approx(edge.p_value, rel=1e-6)


@pytest.mark.parametrize("test", sorted(set(COMPILED) - {"normal_scores", "basis"}))
@pytest.mark.parametrize("query", ["BCA", "ADBC", "BEDC", "AEDB"])
def test_gaps_delete_rows_test_by_test(query, test):
    frame, (x, y, *given) = data_for(test, gaps=0.15), query
    complete = frame[list(query)].dropna()
    found, expected = (dw.ci_test(data, x, y, given, indep_test=test) for data in (frame, complete))
    assert found.n_rows == len(complete)
    assert (found.p_value, found.statistic) == pytest.approx((expected.p_value, expected.statistic))


@pytest.mark.parametrize("test", COMPILED)
def test_no_row_need_be_complete_but_every_pair_must_meet(test):
    frame = data_for(test)
    frame = frame.mask(np.arange(1000)[:, None] % 5 == np.arange(5))
    result = dw.pc(frame, indep_test=test, max_depth=2)
    assert result.metadata["rows_tested"]["min"] == 200
    assert marks(result).loc["D", "E"]
    frame.loc[:499, "A"], frame.loc[500:, "E"] = np.nan, np.nan
    with pytest.raises(ValueError, match=r"cannot test '[AE]', '[AE]' together.* 0 rows"):
        dw.pc(frame, indep_test=test)


@pytest.mark.parametrize("test", COMPILED)
def test_more_columns_than_rows_give_a_sparse_graph(test):
    data = np.random.default_rng(0).normal(size=(30, 60))
    categorical = range({"continuous": 0, "mixed": 30, "categorical": 60}[TESTS[test].reads])
    data[:, categorical] = data[:, categorical] > 0
    with pytest.warns(dw.SampleSizeWarning):
        result = dw.pc(data, indep_test=test, categorical=categorical)
    assert len(result.edges) < 60


def test_declared_types_choose_the_test():
    numbers, mixed, categories = map(data_for, ["fisherz", "cond_gauss", "gsq"])
    assert dw.pc(categories).metadata["indep_test"] == "gsq"
    assert dw.pc(numbers.round()).metadata["indep_test"] == "fisherz"
    metadata = dw.pc(mixed).metadata
    assert (metadata["indep_test"], metadata["categorical"]) == ("cond_gauss", ["B", "E"])
    assert dw.pc(numbers.round().to_numpy(), categorical=[3]).metadata["categorical"] == [3]
    dosed = dw.fci_jci(categories, numbers.A, env_type="numeric", max_depth=0)
    assert dosed.metadata["indep_test"] == "cond_gauss"
    with pytest.raises(ValueError, match="categorical: 'B', 'E'"):
        dw.pc(mixed, indep_test="fisherz")


def test_codes_read_as_numbers_bring_one_warning(recwarn):
    frame = sprinkler_data().assign(coded_once=np.arange(1000) % 3)
    dw.pc(frame), dw.pc(frame)
    assert [w.category for w in recwarn if "'coded_once'" in str(w.message)] == [dw.DataTypeWarning]


def test_a_covariance_serves_the_tests_that_need_no_rows():
    frame = sprinkler_data()
    covariance = dw.Covariance(frame.cov(), len(frame))
    assert marks(dw.pc(covariance)).equals(marks(dw.pc(frame)))
    found, expected = (dw.ci_test(data, "B", "C", "A") for data in (covariance, frame))
    assert (found.p_value, found.n_rows) == (pytest.approx(expected.p_value), 1000)
    for test in set(TESTS) - {"fisherz", "student_t"}:
        with pytest.raises(ValueError, match=f"'{test}' needs the rows"):
            dw.pc(covariance, indep_test=test)


def test_gaussian_statistics_are_the_textbook_ones():
    frame = sprinkler_data()[:40]
    precision = np.linalg.inv(frame[list("BCA")].cov())
    r = abs(precision[0, 1]) / math.sqrt(precision[0, 0] * precision[1, 1])
    z, t = math.atanh(r) * 6, r * math.sqrt(37 / (1 - r * r))
    for test, expected in (
        ("fisherz", (z, stats.norm.sf(z))),
        ("student_t", (t, stats.t.sf(t, 37))),
    ):
        result = dw.ci_test(frame, "B", "C", ["A"], indep_test=test)
        assert (result.statistic, float(result) / 2) == pytest.approx(expected)


@pytest.mark.parametrize("test", TESTS)
def test_ci_test_serves_every_test_and_ignores_other_columns(test):
    frame = data_for(test, gaps=0.05)[:200].assign(day=pd.Timestamp(0), constant=1.0)
    result = dw.ci_test(frame, "D", 4, "A", indep_test=test)
    assert (result.x, result.y, result.given, result.indep_test) == ("D", "E", ("A",), test)
    assert result.n_rows == len(frame[list("ADE")].dropna())
    assert result.p_value < 0.02 < result.statistic


def test_a_function_is_told_positions_in_the_whole_table():
    def function(data, x, y, given):
        return (data.shape[1], x, y, given) == (5, 1, 4, (3,)) and 0.25

    assert dw.ci_test(sprinkler_data(), "B", "E", "D", indep_test=function).p_value == 0.25


@pytest.mark.parametrize(
    ("query", "options", "message"),
    [
        (("A", "A"), {}, "must all be different"),
        (("A", "B", [0]), {}, "must all be different"),
        (("A", "b"), {}, "nearest: 'B'"),
        (("A", 9), {}, "positions run from 0 to 4"),
        (("A", "B"), {"indep_test": "pearson"}, "must be one of"),
        (("A", "B", ["C", "D", "E"]), {}, "too few rows"),
    ],
)
@pytest.mark.filterwarnings("ignore::dagwright.SampleSizeWarning")
def test_a_bad_query_is_explained(query, options, message):
    with pytest.raises(ValueError, match=message):
        dw.ci_test(sprinkler_data()[:5], *query, **options)


@pytest.mark.parametrize(
    ("name", "test", "pair"),
    [
        ("auto-mpg.data.mixed.max.3.categories.txt", "fisherz", {"mpg", "weight"}),
        ("student-performance.data.mixed.maximum.3.txt", "cond_gauss", {"G2", "G3"}),
        ("bridges.data.version21.txt", "cond_gauss", {"MATERIAL", "TYPE"}),
    ],
)
def test_fci_runs_on_real_tables_with_no_options(name, test, pair, capsys):
    main(["run", "fci", str(real_data(f"tables/{name}")), "--json"])
    saved = json.loads(capsys.readouterr().out)
    assert saved["metadata"]["indep_test"] == test
    assert pair in [{edge["source"], edge["target"]} for edge in saved["edges"]]
