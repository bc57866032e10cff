"""Inputs and error counts that suites share."""

import numpy as np

import dagwright as dw


def linear_case(d, degree, n=2000, hidden=0, truth="cpdag", graph=dw.simulate.random_dag):
    def make(seed):
        model = dw.simulate.linear(graph(d, degree, seed=seed), n, hidden=hidden, seed=seed)
        return model.data, getattr(model, truth)

    return make


def graph_of(result):
    """A result of ours or of andrey's, whose matrices of marks mean the same."""
    return dw.GraphStructure.from_numpy(np.asarray(result.structure.to_numpy()), kind="pdag")


def shd(result, truth):
    return dw.metrics.shd(graph_of(result), truth)


def endpoint_shd(result, truth):
    return dw.metrics.endpoint_shd(graph_of(result), truth)
