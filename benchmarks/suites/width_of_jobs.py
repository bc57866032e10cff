"""The functions that are no method, beside the peer that has one for the same job.

Each side starts from its own type of graph, and ours from one that has answered nothing yet.
Install DoWhy and CausalDisco with `--no-deps`."""

import contextlib
import io
import logging
import warnings
from functools import partial

import gadjid
import networkx as nx
import numpy as np
import pandas as pd

from benchmarks import jobs
from benchmarks.harness import Case, Contestant, beside_fastest
from benchmarks.shapes import Shape

SHAPES = [Shape(10, 500), Shape(200, 5000)]


def _prepared(shape, seed):
    from causallearn.graph.Dag import Dag
    from causallearn.graph.GraphNode import GraphNode

    given = jobs.prepared(shape, seed)
    arcs = given.model.dag.to_networkx()
    theirs = Dag([GraphNode(str(node)) for node in arcs])
    for a, b in arcs.edges:
        theirs.add_directed_edge(theirs.nodes[a], theirs.nodes[b])
    given.options.update(
        arcs=arcs,
        named=nx.relabel_nodes(arcs, "x{}".format),
        frame=pd.DataFrame(given.data).add_prefix("x"),
        causal_learn=theirs,
        matrix=nx.to_numpy_array(arcs, dtype=np.int8),
        open=list(given.model.cpdag.to_networkx().edges),
    )
    return given, None


def _ci_test(given):
    from causallearn.utils.cit import CIT

    return CIT(given.data[:, :4], "fisherz")(0, 1, [2, 3])


def _hsic(given):
    from lingam.hsic import hsic_test_gamma

    return hsic_test_gamma(given.data[:, 0], given.data[:, 1])


def _dowhy_model(given):
    from dowhy import CausalModel

    ends = (f"x{end}" for end in given.options["pair"])
    return CausalModel(given.options["frame"], *ends, graph=given.options["named"])


def _effect(given):
    model = _dowhy_model(given)
    estimand = model.identify_effect(method_name="maximal-adjustment")
    return model.estimate_effect(estimand, "backdoor.linear_regression")


def _adjustment_set(given):
    back_door, (cause, outcome) = given.options["arcs"].copy(), given.options["pair"]
    allowed = set(back_door) - nx.descendants(back_door, cause)
    back_door.remove_edges_from(list(back_door.out_edges(cause)))
    return nx.find_minimal_d_separator(back_door, cause, outcome, restricted=allowed)


def _root_causes(given):
    from dowhy import gcm

    gcm.config.disable_progress_bars()
    graph, frame = given.options["named"], given.options["frame"]
    model = gcm.StructuralCausalModel(graph.copy())
    linear = gcm.ml.create_linear_regressor
    for node, parents in graph.in_degree:
        mechanism = gcm.AdditiveNoiseModel(linear()) if parents else gcm.EmpiricalDistribution()
        model.set_causal_mechanism(node, mechanism)
    gcm.fit(model, frame)
    return gcm.anomaly_scores(model, frame[:5] + 4)


def _cpdag(given):
    from causallearn.utils.DAG2CPDAG import dag2cpdag

    return dag2cpdag(given.options["causal_learn"])


def _pag(given):
    from causallearn.utils.DAG2PAG import dag2pag

    with contextlib.redirect_stdout(io.StringIO()):
        return dag2pag(dag := given.options["causal_learn"], dag.nodes[:2])


def _count_dags(given):
    import cliquepicking

    return cliquepicking.mec_size(given.options["open"])


def _sortability(name, given):
    from CausalDisco import analytics

    return getattr(analytics, name)(given.data, given.options["matrix"].astype(float))


PEERS = {
    "ci_test": ("causal-learn", _ci_test),
    "hsic": ("lingam", _hsic),
    "effect": ("DoWhy", _effect),
    "adjustment_set": ("NetworkX", _adjustment_set),
    "root_causes": ("DoWhy", _root_causes),
    "is_separated": (
        "NetworkX",
        lambda g: nx.is_d_separator(g.options["arcs"], *g.options["pair"], set()),
    ),
    "cpdag": ("causal-learn", _cpdag),
    "pag": ("causal-learn", _pag),
    "count_dags": ("cliquepicking", _count_dags),
    "shd": ("gadjid", lambda g: gadjid.shd(g.options["matrix"], g.options["matrix"])),
    "varsortability": ("CausalDisco", partial(_sortability, "var_sortability")),
    "r2_sortability": ("CausalDisco", partial(_sortability, "r2_sortability")),
}


def cases(settings):
    for name, peer in PEERS.items():
        contestants = [Contestant("dagwright", (jobs.ON_TABLES | jobs.ON_GRAPHS)[name])]
        contestants.append(Contestant(*peer))
        for shape in SHAPES:
            case = Case(f"{name} | {shape}", partial(_prepared, shape), contestants)
            if settings.wants(case.name):
                # Compile and import here; but gadjid's threads would not survive the fork.
                for contestant in contestants[: 1 if peer[0] == "gadjid" else 2]:
                    contestant.run(_prepared(shape.tiny(), 0)[0])
                yield case


def sweep(settings):
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    beside_fastest(cases(settings), settings)
