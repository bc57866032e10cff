"""Counts and draws the orders of a clique's nodes that keep some known arrows."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate
from math import comb, factorial
from random import Random

Nodes = frozenset[int]

# The problem is #P-hard (Brightwell and Winkler, 1991), so tangled knowledge must be refused.
_MOST_SUBSETS = 50_000
_MOST_TANGLED = 250


class Orders:
    """The linear extensions of `parents`, the known arrows into each node."""

    def __init__(self, parents: Mapping[int, Nodes]) -> None:
        self._parents = parents
        self._counts: dict[Nodes, int] = {}

    def can_precede(self, first: Nodes, rest: Nodes) -> bool:
        return all(self._parents[node].isdisjoint(rest) for node in first)

    def count(self, nodes: Nodes, prefixes: Sequence[Nodes] = ()) -> int:
        """The orders that begin with none of `prefixes`, which are nested, smallest first."""
        unbarred: list[tuple[Nodes, int]] = []
        for whole in (*prefixes, nodes):
            barred = sum(
                ways * self._count(whole - prefix)
                for prefix, ways in unbarred
                if self.can_precede(prefix, whole - prefix)
            )
            unbarred.append((whole, self._count(whole) - barred))
        return unbarred[-1][1]

    def draw(self, nodes: Nodes, prefixes: Sequence[Nodes], random: Random) -> list[int]:
        """One of the orders that `count` counts, uniformly."""
        while True:
            order, left = [], nodes
            while not self.can_precede(left, left):
                sources = sorted(node for node in left if self._parents[node].isdisjoint(left))
                totals = list(accumulate(self._count(left - {node}) for node in sources))
                order.append(sources[draw_index(totals, random)])
                left -= {order[-1]}
            order += random.sample(sorted(left), len(left))
            if not any(prefix.issuperset(order[: len(prefix)]) for prefix in prefixes):
                return order

    def _count(self, nodes: Nodes) -> int:
        if self.can_precede(nodes, nodes):
            return factorial(len(nodes))
        if nodes not in self._counts:
            self._counts[nodes] = self._count_tangled(nodes)
        return self._counts[nodes]

    def _count_tangled(self, nodes: Nodes) -> int:
        children: dict[int, set[int]] = {node: set() for node in nodes}
        for node in nodes:
            for parent in self._parents[node] & nodes:
                children[parent].add(node)
        joined = [next(node for node in nodes if children[node])]
        apart = set(nodes) - {*joined}
        for node in joined:
            found = apart & (children[node] | self._parents[node])
            joined += found
            apart -= found
        if len(self._counts) > _MOST_SUBSETS or len(joined) > _MOST_TANGLED:
            raise ValueError(
                "too many known directions are tangled with open edges in one clique to count "
                "its DAGs. Use dags() to list some, or count the DAGs of cpdag()"
            )
        if apart:
            shuffles = comb(len(nodes), len(apart))
            return shuffles * self._count(frozenset(joined)) * self._count(frozenset(apart))
        twins = defaultdict(list)  # sources with the same children, as in a tier, count alike
        for node in nodes:
            if self._parents[node].isdisjoint(nodes):
                twins[frozenset(children[node])].append(node)
        return sum(len(group) * self._count(nodes - {min(group)}) for group in twins.values())


def draw_index(totals: Sequence[int], random: Random) -> int:
    """An index, by the weights whose running sums are `totals`. Exact for integers of any size."""
    return bisect(totals, random.randrange(totals[-1]))
