"""The test that a known graph answers: it shows what a method finds with unlimited data."""

from typing import Any

from dagwright.data.names import Variable, positions_of
from dagwright.data.table import Table
from dagwright.graph.reach import CONNECTED, reach
from dagwright.graph.structure import Variables, as_structure


class Oracle:
    """Pass as `indep_test`. It gives p = 1 for variables that the graph separates, else 0.

    The data only name the columns: by label if both have labels, else the graph's variables in
    order, without the `hidden` and `selected` ones, and with any contexts last.
    """

    __name__ = "oracle"

    def __init__(self, graph: Any, *, hidden: Variables = (), selected: Variables = ()) -> None:
        self._graph = as_structure(graph).extension()
        self._selected = self._graph.positions(selected, "selected")
        unseen = {*self._graph.positions(hidden, "hidden"), *self._selected}
        self._nodes = [node for node in range(self._graph.n_variables) if node not in unseen]

    def __call__(self, data: Any, x: int, y: int, given: tuple[int, ...]) -> float:
        nodes = self._nodes
        conditioned = [*(nodes[column] for column in given), *self._selected]
        return float(not reach(self._graph.working, [nodes[x]], CONNECTED, conditioned)[nodes[y]])

    def aligned_to(self, table: Table) -> "Oracle":
        """The oracle for this table's columns."""
        if len(self._nodes) != table.n_columns:
            raise ValueError(
                f"the oracle has {len(self._nodes)} observed variables, "
                f"but the data has {table.n_columns} columns, counting contexts"
            )
        if self._graph.labels is None or table.labels is None:
            return self
        observed = tuple(self._graph.labels[node] for node in self._nodes)
        unnamed = iter(label for label in observed if label not in table.names)
        contexts = [name if name in observed else next(unnamed) for name in table.contexts]
        names: list[Variable] = [*table.labels, *contexts]
        aligned = Oracle(self._graph, selected=self._selected)
        aligned._nodes = [
            self._nodes[i] for i in positions_of(names, observed, len(observed), "data")
        ]
        return aligned
