"""The evidence for each pair, in the form that the page looks it up in."""

import math
from itertools import combinations_with_replacement
from typing import Any

from dagwright.data.names import Variable
from dagwright.io.formats.assembly import is_lagged
from dagwright.report.diagram import Diagram
from dagwright.result.output import StructureOutput

_MOST_IN_WORDS = 1500  # pairs, adjacent or not
_MOST_EDGES_IN_WORDS = 5000
_MOST_TESTS = 600_000


def pair_evidence(result: StructureOutput, diagram: Diagram) -> dict[str, Any]:
    """`texts` explains every pair of a small graph, but only the edges of a large one.

    There the other pairs get `tests`: rounded p-values in the order of `PairTests`, and their sets.
    """
    names = [node.name for node in diagram.nodes]
    everything = math.comb(len(names), 2) <= _MOST_IN_WORDS
    if everything:
        pairs = list(combinations_with_replacement(range(len(names)), 2))
    else:
        pairs = sorted({(min(line[:2]), max(line[:2])) for line in diagram.lines})
    texts = {
        f"{a} {b}": _explained(result, names[a], names[b])
        for a, b in pairs[:_MOST_EDGES_IN_WORDS]
        if a != b or is_lagged(result.structure)
    }
    tests = result.evidence.tests
    if everything or tests is None or len(tests.p_values) > _MOST_TESTS:
        return {"texts": texts}
    rounded = (f"{p:.2g}".removeprefix("0" * (p > 1e-4)) for p in tests.p_values.tolist())
    given = {f"{a} {b}": members for (a, b), members in tests.given.items()}
    return {"texts": texts, "tests": {"p": " ".join(rounded), "given": given}}


def _explained(result: StructureOutput, a: Variable, b: Variable) -> str:
    if not is_lagged(result.structure) or a == b:
        return str(result.explain(a, b))
    lagged: Any = result
    backward = [lagged.explain(b, a, lag) for lag in range(1, lagged.structure.max_lag + 1)]
    return "\n".join([result.explain(a, b), *backward])


def resampled_pairs(result: StructureOutput, diagram: Diagram) -> list[dict[str, Any]]:
    """For each pair that a resample joined: how often, and with which marks."""
    position = {node.name: at for at, node in enumerate(diagram.nodes)}
    return [
        {
            "ends": [position[row["source"]], position[row["target"]]],
            "lag": row.get("lag", 0),
            "adjacent": row["adjacent"],
            "shares": {
                key: share
                for key, share in row.items()
                if isinstance(share, float) and share > 0 and key != "adjacent"
            },
        }
        for row in result.metadata.get("bootstrap", {}).get("edges", ())
    ]
