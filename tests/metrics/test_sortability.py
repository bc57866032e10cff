import numpy as np
import pandas as pd
import pytest
from cases import simulated

import dagwright as dw

TRIANGLE = dw.GraphStructure.from_edges([("a", "b"), ("b", "c"), ("a", "c")])


def test_paths_count_once_for_each_length():
    noise = np.random.default_rng(0).normal(size=(500, 3))
    data = pd.DataFrame(noise * [3, 1, 2], columns=["c", "b", "a"])
    # a -> b falls; b -> c, a -> c and a -> b -> c rise.
    assert dw.metrics.varsortability(data, TRIANGLE) == 0.75
    matrix = pd.DataFrame(np.triu(np.ones((3, 3)), 1), index=list("abc"), columns=list("abc"))
    assert dw.metrics.varsortability(data, matrix) == 0.75


def test_standardising_hides_the_order_from_variances_but_not_from_r2():
    model = simulated(20, 4, 1000, 0, weights=(0.5, 2), standardize=False)
    standardized = model.data / model.data.std(axis=0)
    assert dw.metrics.varsortability(model.data, model.dag) > 0.9
    assert dw.metrics.varsortability(standardized, model.weights) == 0.5
    by_r2 = dw.metrics.r2_sortability(standardized, model.dag)
    assert by_r2 == dw.metrics.r2_sortability(model.data, model.dag) > 0.75


def test_r2_is_that_of_a_regression_on_all_others():
    model = simulated(6, 3, 300, 1)
    shares = [
        1 - np.linalg.lstsq(np.delete(model.data, j, axis=1), model.data[:, j])[1][0] / 300
        for j in range(6)
    ]
    expected = dw.metrics.varsortability(model.data * shares, model.dag)
    assert dw.metrics.r2_sortability(model.data, model.dag) == expected


def test_only_a_dag_of_the_right_size_is_accepted():
    data = simulated(3, 2, 50, 0).data
    assert dw.metrics.varsortability(data, np.zeros((3, 3))) == 0.5
    for graph, message in [
        (TRIANGLE.cpdag(), "must be a dag"),
        (np.roll(np.eye(3), 1, axis=1), "cycle"),
        (np.zeros((4, 4)), "4 variables"),
        (np.zeros((3, 4)), "square"),
    ]:
        with pytest.raises(ValueError, match=message):
            dw.metrics.varsortability(data, graph)


def test_a_large_graph_counts_as_the_sum_of_its_parts():
    scales = np.tile([2, 1, 3], 20)
    data = np.random.default_rng(0).normal(size=(500, 60)) * scales
    triangles = np.kron(np.eye(20), np.triu(np.ones((3, 3)), 1))
    assert dw.metrics.varsortability(data, triangles) == 0.75
