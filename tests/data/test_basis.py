import numpy as np
import pytest
from numpy.testing import assert_allclose

from dagwright.data.basis import CURVES, expand
from dagwright.data.inputs import as_table


def test_blocks_are_orthonormal_where_observed_and_span_what_they_stand_for():
    rng, n = np.random.default_rng(0), 200
    data = np.column_stack([rng.integers(4, size=n), rng.normal(size=n), rng.integers(3, size=n)])
    data[rng.random(data.shape) < 0.1] = np.nan
    features, start, linear = expand(as_table(data, [0]), CURVES)
    assert (np.diff(start).tolist(), linear.tolist()) == ([3, 8, 2], [3, 1, 1])
    for column, function in enumerate([lambda v: v == 2, np.square, np.exp]):
        seen = ~np.isnan(data[:, column])
        block = features[start[column] : start[column + 1]]
        assert not block[:, ~seen].any()
        block = np.vstack([block[:, seen], np.ones(seen.sum())])
        assert_allclose(block @ block.T / seen.sum(), np.eye(len(block)), atol=1e-8)
        values = function(data[seen, column])
        assert_allclose(block @ values @ block / seen.sum(), values, atol=1e-7)


def test_too_many_features_are_refused():
    data = np.random.default_rng(0).normal(size=(5, 3000))
    with pytest.raises(ValueError, match="24000 features"):
        expand(as_table(data), CURVES)
