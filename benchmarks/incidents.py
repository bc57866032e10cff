"""Simulated incidents with a known root cause, and the plain rankings to compare with."""

import json
from functools import partial
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np
import pandas as pd

import dagwright as dw


class Incident(NamedTuple):
    normal: pd.DataFrame
    incident: pd.DataFrame
    target: str
    graph: dw.GraphStructure
    cause: str


def _system(d, degree, seed):
    """A DAG, its parents in causal order, and a target with the most ancestors."""
    dag = dw.simulate.random_dag(d, degree, seed=seed)
    parents = {v: [a for a, b, _ in dag.edge_positions if b == v] for v in range(d)}
    ordered = {v: parents[v] for v in TopologicalSorter(parents).static_order()}
    return dag, ordered, max(range(d), key=lambda v: len(dag.ancestors(v)))


def _incident(normal, incident, target, dag, cause):
    names = [f"m{v}" for v in range(dag.n_variables)]
    frames = (pd.DataFrame(values, columns=names) for values in (normal, incident))
    graph = dw.GraphStructure.from_numpy(dag.marks, labels=names)
    return Incident(*frames, names[target], graph, names[cause])


def linear(seed, rows=5, shift=0.0, spread=1.0, decoy=None):
    """30 linear-Gaussian metrics. One ancestor's noise moves by `shift` or widens by `spread`.

    A decoy is a larger shift that does the target no harm: in a metric "elsewhere", or in an
    "upstream" one whose edges carry next to nothing.
    """
    rng, (dag, parents, target) = np.random.default_rng(seed), _system(30, 3, seed)
    weights = rng.uniform(0.5, 1.5, (30, 30)) * rng.choice([-1, 1], (30, 30))
    cause, values = rng.choice(dag.ancestors(target)), rng.normal(size=(1000 + rows, 30))
    values[1000:, cause] = shift + spread * values[1000:, cause]
    if decoy:
        upstream = np.isin(range(30), dag.ancestors(target))
        pool = np.flatnonzero(upstream if decoy == "upstream" else ~upstream)
        other = rng.choice(np.setdiff1d(pool, [target, cause, *dag.descendants(cause)]))
        values[1000:, other] += 1.5 * shift
        weights[other] *= 0.01 if decoy == "upstream" else 1
    for v, causes in parents.items():
        values[:, v] += values[:, causes] @ weights[causes, v]
    return _incident(values[:1000], values[1000:], target, dag, cause)


def services(seed):
    """Latencies of 30 services, each its own skewed time plus a share of what it calls.

    Load is a hidden common cause, queues amplify a slow callee, and any metric can spike for a
    row. Five incident rows follow 500 normal ones, and the fault starts in one of the first three.
    A tenth of the values and of the services are missing.
    """
    rng, (dag, parents, target) = np.random.default_rng(seed), _system(30, 3, seed)
    cause, n = rng.choice(dag.ancestors(target)), 500
    load = np.sin(np.arange(n + 5) / 40 + rng.uniform(0, 6))[:, None] * rng.uniform(0, 0.2, 30)
    noise = rng.uniform(0.05, 0.5, 30) * rng.normal(size=(n + 5, 30))
    values = np.exp(rng.normal(size=30) + load + noise)
    for v, callees in parents.items():
        waits, usual = values[:, callees], values[:n, callees].mean(axis=0)
        queueing = np.maximum(waits / usual / 2, 1) ** rng.uniform(0, 0.4, len(callees))
        values[:, v] += (waits * queueing) @ rng.uniform(0.2, 1, len(callees))
        if v == cause:
            values[n + rng.integers(3) :, v] += values[:n, v].std() * 10 ** rng.uniform(0.7, 2)
    values *= 1 + (rng.random(values.shape) < 0.005) * rng.exponential(3, values.shape)
    values[rng.random(values.shape) < 0.1] = np.nan
    values[:, rng.choice(np.setdiff1d(range(30), [cause, target]), 3, replace=False)] = np.nan
    return _incident(values[:n], values[n:], target, dag, cause)


def z_scores(case):
    """How far each incident mean is from the normal one, in normal standard deviations."""
    spread = case.normal.std()
    return ((case.incident.mean() - case.normal.mean()).abs() / spread[spread > 0]).dropna()


def by_z_score(case):
    return z_scores(case).sort_values(ascending=False).index.tolist()


def by_walking(case):
    """Follow anomalous parents up from the target. Its ends come first, each group by z-score."""
    z, edges = z_scores(case), case.graph.oriented_edges()
    reached, ends = [case.target], []
    for node in reached:
        anomalous = [a for a, b, _ in edges if b == node and z.get(a, 0) > 3]
        reached += [parent for parent in anomalous if parent not in reached]
        ends += [] if anomalous else [node]
    return sorted(by_z_score(case), key=lambda node: (node not in ends, node not in reached))


def petshop(folder):
    """The incidents of Hardt et al., each on the metric that raised its alarm."""
    calls = pd.read_csv(folder / "graph.csv", index_col=0).stack()
    graph = dw.GraphStructure.from_edges(
        (callee, caller) for caller, callee in calls[calls > 0].index
    )
    read = partial(pd.read_csv, header=[0, 1, 2], index_col=0)
    normal = read(folder / "noissue" / "metrics.csv")
    for path in sorted(folder.glob("*/issue_*")):
        truth = json.loads((path / "target.json").read_text())
        alarm = truth["target"]
        periods = (
            metrics.xs((alarm["metric"], alarm["agg"]), axis=1, level=[1, 2])
            for metrics in (normal, read(path / "metrics.csv"))
        )
        yield Incident(*periods, alarm["node"], graph, truth["root_cause"]["node"])
