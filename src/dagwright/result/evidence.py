"""The evidence behind a graph, as plain data that can be saved."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dagwright.data.names import Variable
from dagwright.runtime.jit import Array


@dataclass
class PairTests:
    """For each pair of columns, the test that separated it or came closest.

    Columns are the variables followed by the contexts. `p_values` is the upper triangle by rows,
    NaN for an untested pair. `given` lists only the sets that are not empty.
    """

    names: list[Variable]
    p_values: Array
    given: dict[tuple[int, int], list[int]]
    alpha: float

    def of(self, a: int, b: int) -> tuple[float | None, list[Variable] | None]:
        """A pair's p-value and conditioning set, or None twice."""
        a, b = min(a, b), max(a, b)
        p = float(self.p_values[a * (2 * len(self.names) - a - 1) // 2 + b - a - 1])
        if math.isnan(p):
            return None, None
        return p, [self.names[column] for column in self.given.get((a, b), ())]

    def to_dict(self) -> dict[str, Any]:
        return {
            "names": self.names,
            "alpha": self.alpha,
            "p_values": np.where(np.isnan(self.p_values), None, self.p_values).tolist(),  # type: ignore[call-overload]
            "given": [[a, b, given] for (a, b), given in self.given.items()],
        }

    @staticmethod
    def from_dict(saved: dict[str, Any]) -> "PairTests":
        names, p_values = saved["names"], np.array(saved["p_values"], np.float64)
        if p_values.shape != (len(names) * (len(names) - 1) // 2,):
            raise ValueError("the p-values do not match the variables")
        given = {(a, b): members for a, b, members in saved["given"]}
        return PairTests(names, p_values, given, saved["alpha"])


@dataclass
class Evidence:
    """`edges` maps a column name, such as `p_value` or `weight`, to one value per oriented edge.

    `changes` has one row for each edge from a context, in the order of `metadata["context_edges"]`.
    """

    edges: dict[str, list[Any]] = field(default_factory=dict)
    tests: PairTests | None = None
    changes: list[dict[str, Any]] = field(default_factory=list)
