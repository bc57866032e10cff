"""The result of a time-series method: links in place of edges."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

import numpy as np

from dagwright.data.names import Variable, lagged_name, positions_of, printable
from dagwright.graph.lagged import LaggedGraph, link_text
from dagwright.result.evidence import Evidence
from dagwright.result.explanation import Explanation, reason_for, set_text, value_text
from dagwright.result.output import StructureOutput
from dagwright.result.saving import FORMAT_VERSION
from dagwright.runtime.jit import Array

_LINK_KEYS = ("source", "lag", "target", "type")


@dataclass
class LinkTests:
    """For each possible link, the test that removed it or came closest.

    A variable at a lag is numbered `lag * d + variable`. A test is given its entry in `given`,
    and, unless it was `screened` out while parents were chosen, the `parents` of both its ends.
    """

    p_values: Array  # [lag, source, target]; NaN where there was no test
    parents: list[list[int]]
    given: dict[tuple[int, int], list[int]]
    screened: Array
    alpha: float

    def conditions(self, source: int, lag: int, target: int) -> list[int]:
        shift = lag * len(self.parents)
        given = {*self.given.get((shift + source, target), ())}
        if not self.screened[lag, source, target]:
            given.update(self.parents[target], (shift + past for past in self.parents[source]))
        return sorted(given - {shift + source})

    def to_dict(self) -> dict[str, Any]:
        return {
            "p_values": np.where(np.isnan(self.p_values), None, self.p_values).tolist(),  # type: ignore[call-overload]
            "parents": self.parents,
            "given": [[a, b, given] for (a, b), given in self.given.items()],
            "screened": self.screened.astype(int).tolist(),
            "alpha": self.alpha,
        }

    @staticmethod
    def from_dict(saved: dict[str, Any], shape: tuple[int, ...]) -> "LinkTests":
        return LinkTests(
            np.array(saved["p_values"], np.float64).reshape(shape),
            saved["parents"],
            {(a, b): members for a, b, members in saved["given"]},
            np.array(saved["screened"], bool).reshape(shape),
            saved["alpha"],
        )


@dataclass
class LinkEvidence(Evidence):
    """`edges` has one value per link in each column."""

    link_tests: LinkTests | None = field(default=None, repr=False)


class LaggedOutput(StructureOutput):
    """A `StructureOutput` whose structure is a `LaggedGraph`."""

    structure: LaggedGraph  # type: ignore[assignment]
    evidence: LinkEvidence

    def __init__(
        self,
        structure: LaggedGraph,
        metadata: dict[str, Any],
        evidence: LinkEvidence | Callable[[], LinkEvidence] = LinkEvidence,
    ) -> None:
        self.structure, self.metadata, self._evidence = structure, metadata, evidence

    def _edge_rows(self) -> tuple[list[Any], list[str]]:
        return self.structure.links(), list(_LINK_KEYS)

    @property
    def p_values(self) -> Array:
        """`[lag, source, target]` for every possible link, found or not; NaN if never tested."""
        if self.evidence.link_tests is None:
            raise AttributeError(f"{self.metadata.get('algorithm', 'this result')} runs no tests")
        return self.evidence.link_tests.p_values.copy()

    @property
    def weights(self) -> Array:
        """`W[lag, cause, effect]` in the data's units, from the methods that fit a linear model."""
        if "weight" not in self.evidence.edges:
            raise AttributeError(f"{self.metadata.get('algorithm', 'this result')} fits no weights")
        matrix = np.zeros(self.structure.to_numpy().shape)
        links = zip(self.structure.link_positions, self.evidence.edges["weight"], strict=True)
        for (cause, lag, effect, _), weight in links:
            matrix[lag, cause, effect] = weight
        return matrix

    def explain(self, a: Variable, b: Variable, lag: int | None = None) -> Explanation:
        """Why `a`, `lag` steps ago, is linked to `b` or not. By default, at every lag.

        The attributes then describe the lag with the firmest evidence.
        """
        graph = self.structure
        source, target = positions_of([a, b], graph.labels, graph.n_variables, "explain")
        lags = range(source == target, graph.max_lag + 1)
        if lag is not None and lag not in lags:
            raise ValueError(f"lag must be from {lags[0]} to {lags[-1]}; got {lag!r}")
        parts = [self._explain_link(source, k, target) for k in lags if lag in (None, k)]
        whole = Explanation("\n".join(parts))
        firmest = min(parts, key=lambda p: (p.edge is None, 2 if p.p_value is None else p.p_value))
        vars(whole).update(vars(firmest))
        return whole

    def _explain_link(self, source: int, lag: int, target: int) -> Explanation:
        graph, tests, names = self.structure, self.evidence.link_tests, self.structure.names
        p_value, given, edge, facts = None, None, None, {}
        if tests and not math.isnan(tests.p_values[lag, source, target]):
            p_value = float(tests.p_values[lag, source, target])
            given = named_columns(tests.conditions(source, lag, target), graph)
        links = graph.link_positions
        for a, b in [(source, target), (target, source)][: 1 if lag else 2]:
            row = bisect_left(links, (a, b, lag), key=itemgetter(0, 2, 1))
            if row < len(links) and links[row][:3] == (a, lag, b):
                edge = (names[a], lag, names[b], links[row][3])
                facts = {key: column[row] for key, column in self.evidence.edges.items()}
        separated = bool(tests and p_value is not None and p_value > tests.alpha and not edge)
        if edge:
            lines = [link_text(*edge)]
            if tests and p_value is not None:
                lines.append(f"Weakest evidence: p = {p_value:.3g}, given {set_text(given)}.")
            if rule := facts.pop("rule", None):
                lines.append(f"Direction: {reason_for(rule)}.")
            lines += [
                f"{key}: {value_text(value)}"
                for key, value in facts.items()
                if value is not None and not (tests and key in ("p_value", "given"))
            ]
        else:
            cause = printable(lagged_name(names[source], lag))
            lines = [f"{cause} and {printable(names[target])} are not linked."]
            if separated:
                lines.append(f"They are independent given {set_text(given)} (p = {p_value:.3g}).")
            elif tests and not lag and self.metadata.get("algorithm") == "pcmci":
                lines.append("pcmci looks for no links within one step; pcmciplus does.")
            elif tests:
                lines.append("No test separated them: knowledge or repair keeps them apart.")
        explanation = Explanation("\n  ".join(lines))
        vars(explanation).update(
            edge=edge, p_value=p_value, given=given, separating_set=given if separated else None
        )
        return explanation

    def to_saved(self) -> dict[str, Any]:
        graph, evidence = self.structure, self.evidence
        keys = (*_LINK_KEYS, *evidence.edges)
        rows = zip(graph.links(), *evidence.edges.values(), strict=True)
        return {
            "format_version": FORMAT_VERSION,
            "kind": graph.kind,
            "variables": list(graph.names),
            "max_lag": graph.max_lag,
            "edges": [dict(zip(keys, (*link, *facts), strict=True)) for link, *facts in rows],
            "evidence_columns": list(evidence.edges),
            "metadata": self.metadata,
            "tests": evidence.link_tests and evidence.link_tests.to_dict(),
        }

    @staticmethod
    def from_saved(saved: dict[str, Any]) -> "LaggedOutput":
        names = saved["variables"]
        links = {tuple(link[key] for key in _LINK_KEYS): link for link in saved["edges"]}
        graph = LaggedGraph.from_links(
            links,
            kind=saved["kind"],
            labels=names if any(isinstance(name, str) for name in names) else None,
            n_variables=len(names),
            max_lag=saved["max_lag"],
        )
        rows = [links[link] for link in graph.links()]
        columns = {key: [row[key] for row in rows] for key in saved["evidence_columns"]}
        tests = saved["tests"] and LinkTests.from_dict(saved["tests"], graph.to_numpy().shape)
        return LaggedOutput(graph, dict(saved["metadata"]), LinkEvidence(columns, link_tests=tests))


def named_columns(columns: list[int], graph: LaggedGraph) -> list[Variable]:
    """Names such as `x[t-1]`, for variables numbered `lag * d + variable`."""
    d, names = graph.n_variables, graph.names
    return [lagged_name(names[column % d], column // d) for column in columns]
