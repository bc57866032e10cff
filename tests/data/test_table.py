import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import dagwright as dw
from dagwright.data.inputs import as_table

NAN = np.nan
COLUMNS = {
    "real": [0.5, None, -2.0, 4.0],
    "whole": [3, 1, None, 7],
    "text": ["b", "a", "None", None],
    "flag": [True, None, False, True],
    "grade": [30, 10, 10, None],
}
VALUES = [[0.5, 3, 2, 1, 1], [NAN, 1, 1, NAN, 0], [-2, NAN, 0, 0, 0], [4, 7, NAN, 1, NAN]]


def arrow_table():
    table = pa.table(COLUMNS)
    return table.set_column(4, "grade", table["grade"].dictionary_encode())


def polars_frame(grade):
    return pl.DataFrame(COLUMNS).with_columns(pl.col("grade").cast(pl.String).cast(grade))


FRAMES = {
    "pandas": lambda: pd.DataFrame(COLUMNS).astype({"grade": "category"}),
    "objects": lambda: pd.DataFrame(COLUMNS, dtype=object).astype({"grade": "category"}),
    "nullable": lambda: pd.DataFrame(COLUMNS).convert_dtypes().astype({"grade": "category"}),
    "arrow-backed": lambda: arrow_table().to_pandas(types_mapper=pd.ArrowDtype),
    "arrow": arrow_table,
    "arrow batch": lambda: arrow_table().to_batches()[0],
    "polars": lambda: polars_frame(pl.Categorical),
    "polars enum": lambda: polars_frame(pl.Enum(["30", "20", "10"])),
    "polars lazy": lambda: polars_frame(pl.Categorical).lazy(),
}


@pytest.mark.parametrize("library", FRAMES)
def test_every_library_gives_the_same_table(library):
    table = as_table(FRAMES[library]())
    assert table.labels == tuple(COLUMNS)
    assert_array_equal(table.values, VALUES)
    assert sorted(table.levels) == [2, 3, 4]
    assert table.levels[2] == ["None", "a", "b"]
    assert_array_equal(table.codes[[0, 2]], [[0, -1, 0, 0], [2, 1, 0, -1]])
    assert table.level_counts[4].tolist() == [2, 1]


@pytest.mark.parametrize(
    "data",
    [
        [[1, 2], [None, 4]],
        np.array([[1, 2], [NAN, 4]], np.float32),
        np.ma.masked_equal([[1, 2], [0, 4]], 0),
        pd.DataFrame([[1, 2], [pd.NA, 4]]),
        pa.table({"a": [decimal.Decimal(1), None], "b": pa.array([2, 4], pa.uint8())}),
    ],
)
def test_other_spellings_of_numbers_and_gaps(data):
    table = as_table(data)
    assert_array_equal(table.values, [[1, 2], [NAN, 4]])
    assert not table.levels


@pytest.mark.parametrize("codes", [[-3, 5, 0, 5], [-1e9, 1e12, 0, 1e12]])
def test_named_categories_are_coded_in_order_and_the_input_is_kept(codes):
    data = np.array([[*codes, NAN], [0.1, 0.2, 0.3, 0.4, 0.5]]).T
    data.flags.writeable = False
    table = as_table(data, categorical=[0])
    assert_array_equal(table.values[:, 0], [0, 2, 1, 2, NAN])
    assert table.levels == {0: sorted(set(codes))}


def test_categorical_replaces_the_declared_types():
    frame = FRAMES["pandas"]()
    table = as_table(frame, categorical=["text", 1])
    assert sorted(table.levels) == [1, 2]
    assert_array_equal(table.values[:, 4], [30, 10, 10, NAN])
    with pytest.raises(ValueError, match="text, but categorical omits them: 'text'"):
        as_table(frame, categorical=[])
    with pytest.raises(ValueError, match=r"whole numbers.*'real'"):
        as_table(frame, categorical=["real", "text"])
    with pytest.raises(ValueError, match=r"'txet' \(nearest: 'text'"):
        as_table(frame, categorical=["txet"])


def test_values_that_are_neither_numbers_nor_categories_are_all_named():
    days = [datetime.date(2020, 1, 1), datetime.date(2020, 1, 2)]
    odd = {"day": days, "stamp": pd.to_datetime(days), "z": [1j, 2], "list": [[1], [2]]}
    with pytest.raises(ValueError, match="'day', 'stamp', 'z', 'list'"):
        as_table(pd.DataFrame({"fine": [1, 2], **odd}))
    with pytest.raises(ValueError, match="'day'"):
        as_table(pa.table({"day": days}).to_pandas(types_mapper=pd.ArrowDtype))


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        (np.zeros(5), ValueError, "2-D"),
        (np.zeros((1, 3)), ValueError, "at least 2 rows"),
        (pd.DataFrame(), ValueError, "at least 2 rows"),
        ("table.csv", TypeError, "2-D"),
        (np.ones((3, 3), complex), TypeError, "real numbers"),
        (pd.DataFrame(np.eye(2), columns=["a", "a"]), ValueError, "repeated: 'a'"),
    ],
)
def test_what_is_no_table_is_refused(data, error, message):
    with pytest.raises(error, match=message):
        as_table(data)


def test_numbers_spoilt_by_a_word_bring_a_warning():
    frame = pd.DataFrame({"spoilt": [*map(str, np.arange(40) / 4), "n/a"]})
    with pytest.warns(dw.DataTypeWarning, match="most of it is numbers: 'spoilt'"):
        as_table(frame)


def test_a_covariance_frame_is_aligned_by_name():
    frame = pd.DataFrame([[0.5, 4], [1, 0.5]], index=["b", "a"], columns=["a", "b"])
    table = as_table(dw.Covariance(frame, 50))
    assert (table.labels, table.n_rows) == (("a", "b"), 50)
    assert_array_equal(table.correlation, [[1, 0.25], [0.25, 1]])


@pytest.mark.parametrize(
    ("matrix", "n", "message"),
    [
        (np.ones((2, 3)), 9, "square"),
        ([[1, 0.5], [0.4, 1]], 9, "symmetric"),
        ([[1, 2], [2, 1]], 9, "positive semi-definite"),
        ([[-1, 0], [0, 1]], 9, "positive semi-definite"),
        ([[1, NAN], [NAN, 1]], 9, "NaN"),
        (np.eye(2), 1, "at least 2"),
        (np.eye(2), 9.5, "whole number"),
    ],
)
def test_an_impossible_covariance_is_refused(matrix, n, message):
    with pytest.raises((TypeError, ValueError), match=message):
        dw.Covariance(matrix, n)
