import numpy as np
import pytest
from scipy.special import xlogy
from scipy.stats import random_table

from dagwright.numerics.null_moments import deviance_moments, log_counts, pearson_variance

MARGINS = [
    ([2, 2], [2, 2]),
    ([1, 4], [1, 1, 3]),
    ([3, 5, 2], [4, 4, 2]),
    ([2, 198], [30, 170]),
    ([6] * 20, [4] * 30),
    ([60, 20, 10, 4, 3, 1, 1, 1], [50, 30, 10, 5, 2, 2, 1]),
    ([60, 70, 50], [40, 80, 60]),
]


@pytest.mark.parametrize(("of_x", "of_y"), MARGINS)
def test_moments_match_those_of_random_tables_with_these_margins(of_x, of_y):
    of_x, of_y, n = np.array(of_x), np.array(of_y), sum(of_x)
    draws = 200_000 // max(len(of_x) * len(of_y) // 10, 2)
    tables, expected = (
        random_table.rvs(of_x, of_y, size=draws, random_state=0),
        of_x[:, None] * of_y / n,
    )
    pearson = ((tables - expected) ** 2 / expected).sum(axis=(1, 2))
    deviance = 2 * xlogy(tables, tables / expected).sum(axis=(1, 2))

    quadratic, linear = pearson_variance(n, len(of_x), len(of_y), sum(1 / of_x), sum(1 / of_y))
    assert quadratic + linear == pytest.approx(pearson.var(), rel=0.06)
    mean, ratio, linear = deviance_moments(of_x, of_y, n, log_counts(n), np.empty((5, 30)))
    assert mean == pytest.approx(deviance.mean(), abs=4 * deviance.std() / draws**0.5)
    assert quadratic * ratio + linear == pytest.approx(deviance.var(), rel=0.2)
