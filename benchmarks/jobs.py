"""Every public function that is no method, as a call on a `Problem`. Graphs are made afresh for
each call, so that nothing is remembered from the one before."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import dagwright as dw
from benchmarks.shapes import Problem, problem


def prepared(shape, seed):
    """A table and its true graph, with a result that was learned from it."""
    given = problem("discover", shape, seed)
    graphs = {"dag": given.model.dag, "cpdag": given.model.cpdag}
    graphs["result"] = dw.ges(given.data)
    return Problem(given.data, given.model, {**given.options, **graphs, "pair": given.far_pair})


def _fresh(given, kind="cpdag"):
    return dw.GraphStructure(given.options[kind].marks, kind)


def _in_file(suffix, write, read=None):
    def run(given):
        with tempfile.TemporaryDirectory() as folder:
            write(given, path := Path(folder, "file" + suffix))
            return read and read(path)

    return run


def _root_causes(given):
    incident = given.data[:5] + 4 * (np.arange(given.data.shape[1]) == given.options["pair"][0])
    return dw.root_causes(given.data, incident, graph=_fresh(given, "dag"))


def _graph_file(suffix):
    return _in_file(suffix, lambda g, path: dw.io.write_graph(_fresh(g), path), dw.io.read_graph)


ON_TABLES = {
    "ci_test": lambda g: dw.ci_test(g.data, 0, 1, [2, 3]),
    "hsic": lambda g: dw.hsic(g.data[:, 0], g.data[:, 1]),
    "check_data": lambda g: dw.check_data(g.data),
    "markov_check": lambda g: dw.markov_check(g.data, _fresh(g)),
    "markov_blanket of a table": lambda g: dw.markov_blanket(g.data, g.options["pair"][0]),
    "effect": lambda g: dw.effect(g.data, _fresh(g, "dag"), *g.options["pair"]),
    "effect on a class": lambda g: dw.effect(g.data, _fresh(g), *g.options["pair"]),
    "root_causes": _root_causes,
    "bootstrap": lambda g: dw.bootstrap("pc", g.data, resamples=10, alpha=0.001),
    "sensitivity": lambda g: dw.sensitivity("ges", g.data),
    "varsortability": lambda g: dw.metrics.varsortability(g.data, _fresh(g, "dag")),
    "r2_sortability": lambda g: dw.metrics.r2_sortability(g.data, _fresh(g, "dag")),
    "simulate.linear": lambda g: dw.simulate.linear(_fresh(g, "dag"), len(g.data)),
    "simulate.additive": lambda g: dw.simulate.additive(_fresh(g, "dag"), len(g.data)),
    "Parquet, out and in": _in_file(
        ".parquet",
        lambda g, path: pd.DataFrame(g.data).add_prefix("x").to_parquet(path),
        dw.io.read_table,
    ),
}
ON_GRAPHS = {
    "cpdag": lambda g: _fresh(g, "dag").cpdag(),
    "pag": lambda g: _fresh(g, "dag").pag(hidden=[0, 1]),
    "is_valid": lambda g: _fresh(g).is_valid(),
    "is_separated": lambda g: _fresh(g).is_separated(*g.options["pair"]),
    "count_dags": lambda g: _fresh(g).count_dags(),
    "sample_dags": lambda g: _fresh(g).sample_dags(),
    "adjustment_set": lambda g: dw.adjustment_set(_fresh(g, "dag"), *g.options["pair"]),
    "check_adjustment": lambda g: dw.check_adjustment(_fresh(g), *g.options["pair"]),
    "markov_blanket": lambda g: dw.markov_blanket(_fresh(g), g.options["pair"][0]),
    "plan_experiments": lambda g: dw.plan_experiments(_fresh(g)),
    "shd": lambda g: dw.metrics.shd(_fresh(g), g.options["result"]),
    "arrowhead_recall": lambda g: dw.metrics.arrowhead_recall(_fresh(g), g.options["result"]),
    "adjustment_distance": lambda g: dw.metrics.adjustment_distance(_fresh(g), _fresh(g, "dag")),
    "random_dag": lambda g: dw.simulate.random_dag(g.data.shape[1]),
    "hub_dag": lambda g: dw.simulate.hub_dag(g.data.shape[1]),
    "to_networkx": lambda g: _fresh(g).to_networkx(),
    "save and load": _in_file(
        ".json", lambda g, path: g.options["result"].save(path), dw.StructureOutput.load
    ),
    "report": _in_file(".html", lambda g, path: g.options["result"].report(path)),
    "plot": _in_file(".svg", lambda g, path: g.options["result"].plot(path)),
    **{
        f"{suffix}, out and in": _graph_file(suffix)
        for suffix in (".txt", ".csv", ".dot", ".graphml", ".dagitty")
    },
}
