"""`fci_jci` at alpha 0.01 on the simulation of Mooij et al., with `confounded_index=False`.

Errors are endpoint SHD, over the data's variables, to the PAG that a perfect test gives with
separate contexts. andrey's FCI gets the regime's number as a column, in a tier before the rest."""

import andrey
import numpy as np

import dagwright as dw
from benchmarks.common import graph_of
from benchmarks.harness import Case, Contestant

SETTINGS = [(4, 2, 500), (4, 4, 500), (10, 10, 500), (100, 10, 100)]


def best_pag(model, d):
    """Two extra causes of each context orient its edges, as the JCI assumptions do."""
    edges, size = model.dag.oriented_edges(), model.dag.n_variables
    for (target,) in model.targets.values():
        edges += [(size, target), (size + 1, size), (size + 2, size)]
        size += 3
    return dw.GraphStructure.from_edges(edges).pag(hidden=model.hidden).marks[:d, :d]


def case(d, n_contexts, n):
    def make(seed):
        model = dw.simulate.contexts(d, n_contexts, n, seed=seed)
        return model, best_pag(model, d)

    return make


def ours(**options):
    return lambda m: dw.fci_jci(m.data, m.env, alpha=0.01, confounded_index=False, **options)


def peer(model):
    d = model.data.shape[1]
    tiers = andrey.Knowledge(tiers=[[d], list(range(d))])
    return andrey.fci(np.column_stack([model.data, model.env]), alpha=0.01, knowledge=tiers)


def errors(result, truth):
    return (graph_of(result).marks[: len(truth), : len(truth)] != truth).sum()


def cases():
    contestants = [
        Contestant("dagwright", ours(baseline=0), errors),
        Contestant("dagwright, one index", ours(), errors),
        Contestant("andrey", peer, errors),
    ]
    for d, n_contexts, n in SETTINGS:
        yield Case(f"{d} variables, {n_contexts} contexts", case(d, n_contexts, n), contestants)
