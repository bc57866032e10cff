"""From a DAG to the class that a score cannot tell apart."""

import numpy as np

from dagwright.graph.marks import ARROW, TAIL
from dagwright.graph.skeleton import Skeleton
from dagwright.knowledge import Constraints
from dagwright.numerics.lists import Lists
from dagwright.runtime.jit import Array
from dagwright.scores.interface import Score
from dagwright.search.background import background_of


class Classes:
    """Equivalence classes, narrowed by knowledge and by known targets."""

    def __init__(self, score: Score, constraints: Constraints | None) -> None:
        interventions, self._d = score.options.interventions, score.table.n_variables
        self._known = background_of(constraints, self._d).marks
        self._group = None if interventions is None else interventions.groups()[0]

    def by_target(self, edges: Array) -> Array:
        """Which edges take their direction from an intervention, rather than from knowledge."""
        if self._group is None:
            return np.zeros(len(edges), bool)
        split = self._group[edges[:, 0]] != self._group[edges[:, 1]]
        return split if self._known is None else split & (self._known[tuple(edges.T)] == 0)

    def of(self, parents: Lists) -> Skeleton:
        """Its edges are `(parent, child)`, in the order of `parents.items`."""
        d, edges, known = self._d, np.column_stack([parents.items, parents.owners()]), self._known
        if self._group is not None:
            known = np.zeros((d, d), np.int8) if known is None else known.copy()
            decided = edges[self.by_target(edges)]
            known[decided, decided[:, ::-1]] = TAIL, ARROW
        skeleton = Skeleton(np.arange(d), edges, hidden=False, known=known)
        skeleton.graph.set_ends(edges, np.array([TAIL, ARROW]))
        return skeleton.generalise()
