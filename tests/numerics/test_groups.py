import numpy as np
import pandas as pd

from dagwright.numerics.groups import centred_by_group, products_by_group


def test_centring_is_that_of_pandas_with_gaps_and_a_large_offset():
    rng = np.random.default_rng(0)
    values, group = rng.normal(size=(500, 4)), rng.integers(30, size=500)
    values[1:][rng.random((499, 4)) < 0.3] = np.nan
    expected = values - pd.DataFrame(values).groupby(group).transform("mean").to_numpy()
    np.testing.assert_allclose(centred_by_group(values + 1e9, group), expected, atol=1e-6)


def test_products_are_those_of_each_group():
    columns = np.random.default_rng(0).normal(size=(3, 50))
    expected = [part @ part.T for part in np.split(columns, [1, 20], axis=1)]
    np.testing.assert_allclose(products_by_group(columns, np.array([0, 1, 20])), expected)
