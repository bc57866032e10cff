import numpy as np
import pytest

import dagwright as dw


def test_an_effect_is_a_curve_of_its_cause_plus_unit_noise():
    dag = dw.GraphStructure.from_edges([(1, 0)])
    model = dw.simulate.additive(dag, 5000, standardize=False, seed=1)
    effect, cause = model.data.T
    neighbours = np.diff(effect[np.argsort(cause)])
    assert neighbours.var() / 2 == pytest.approx(1, abs=0.1)
    assert effect.var() == pytest.approx(1 + model.weights[1, 0] ** 2, rel=0.1)
    assert np.var(effect - np.polyval(np.polyfit(cause, effect, 1), cause)) > 1.2


def test_columns_are_standardised_and_seeded():
    dag = dw.simulate.random_dag(8, 3, seed=0)
    first, again, other = (dw.simulate.additive(dag, 100, seed=seed) for seed in (0, 0, 1))
    assert first.dag == dag
    assert first.data.std(axis=0) == pytest.approx(1)
    assert np.array_equal(first.data, again.data)
    assert not np.allclose(first.data, other.data)
