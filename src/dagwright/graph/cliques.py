"""Clique-Picking (Wienöbst, Bannach and Liśkiewicz, 2021), with known arrows (Sharma, 2023).

It counts and draws the acyclic, collider-free orientations of a connected chordal graph. Each has
an order that starts with a maximal clique; picking that clique splits the rest into smaller graphs.
"""

from collections import defaultdict
from collections.abc import Mapping
from itertools import accumulate
from math import prod
from random import Random
from typing import NamedTuple

from dagwright.graph.orders import Nodes, Orders, draw_index

Link = tuple[int, int]  # from one clique of a clique tree to the next


class CliqueTree(NamedTuple):
    """Maximal cliques, each after its parent.

    An order that starts with one of a clique's `prefixes` is counted at an earlier clique.
    """

    cliques: list[Nodes]
    separators: list[dict[int, Nodes]]  # what a clique shares with each of its neighbours
    prefixes: list[list[Nodes]]


class Branch(NamedTuple):
    """What lies beyond a link when the first clique is behind it."""

    part: Nodes  # the nodes that stay joined by open edges, next to the link
    exits: list[Link]
    ways: int


class Picking(NamedTuple):
    tree: CliqueTree
    branches: dict[Link, Branch]
    totals: list[int]  # running sums of the orientations that start with each clique


class CliquePicker:
    """`parents` are the known arrows into each node. Sets of `nodes` must be connected."""

    def __init__(self, neighbours: Mapping[int, Nodes], parents: Mapping[int, Nodes]) -> None:
        self._neighbours, self._orders = neighbours, Orders(parents)
        self._pickings: dict[Nodes, Picking] = {}

    def count(self, nodes: Nodes) -> int:
        return 1 if len(nodes) == 1 else self._picking(nodes).totals[-1]

    def draw(self, nodes: Nodes, random: Random) -> list[int]:
        """A causal order of a uniformly drawn orientation."""
        if len(nodes) == 1:
            return list(nodes)
        tree, branches, totals = self._picking(nodes)
        first = draw_index(totals, random)
        order = self._orders.draw(tree.cliques[first], tree.prefixes[first], random)
        links = [(first, other) for other in tree.separators[first]]
        for link in links:
            order += self.draw(branches[link].part, random)
            links += branches[link].exits
        return order

    def _picking(self, nodes: Nodes) -> Picking:
        if nodes not in self._pickings:
            tree = clique_tree(self._neighbours, nodes)
            down = [(min(tree.separators[child]), child) for child in range(1, len(tree.cliques))]
            branches: dict[Link, Branch] = {}
            for link in [*down[::-1], *(link[::-1] for link in down)]:  # each after its exits
                branches[link] = self._branch(tree, link, branches)
            weights = (
                self._orders.count(clique, tree.prefixes[first])
                * prod(branches[first, other].ways for other in tree.separators[first])
                for first, clique in enumerate(tree.cliques)
            )
            self._pickings[nodes] = Picking(tree, branches, list(accumulate(weights)))
        return self._pickings[nodes]

    def _branch(self, tree: CliqueTree, link: Link, branches: dict[Link, Branch]) -> Branch:
        """Edges stay open only among nodes that the whole of the link's separator points into."""
        separator = tree.separators[link[0]][link[1]]
        inside = [link]
        exits: list[Link] = []
        for behind, clique in inside:
            for other, shared in tree.separators[clique].items():
                if other != behind:
                    (inside if shared > separator else exits).append((clique, other))
        part = frozenset().union(*(tree.cliques[clique] for _, clique in inside)) - separator
        if not self._orders.can_precede(separator, part):
            return Branch(part, exits, 0)
        return Branch(part, exits, self.count(part) * prod(branches[e].ways for e in exits))


def clique_tree(neighbours: Mapping[int, Nodes], nodes: Nodes) -> CliqueTree:
    """By maximum cardinality search (Blair and Peyton, 1993)."""
    tree = CliqueTree([frozenset()], [{}], [[]])
    seen: dict[int, list[int]] = {node: [] for node in nodes}  # visited neighbours, in order
    waiting: dict[int, dict[int, None]] = defaultdict(dict, {0: {min(nodes): None}})
    home: dict[int, int] = {}
    last_with: dict[Nodes, int] = {}
    most = 0
    for _ in nodes:
        while not waiting[most]:
            most -= 1
        node, _ = waiting[most].popitem()
        earlier, new = frozenset(seen[node]), len(tree.cliques)
        if most < len(tree.cliques[-1]):
            # Cliques with one separator form a chain, so that a hub gives no clique many links.
            parent = last_with.get(earlier, home[seen[node][-1]])
            last_with[earlier] = new
            tree.cliques.append(earlier)
            tree.separators.append({parent: earlier})
            tree.separators[parent][new] = earlier
            tree.prefixes.append([*(p for p in tree.prefixes[parent] if p < earlier), earlier])
        tree.cliques[-1] |= {node}
        home[node] = len(tree.cliques) - 1
        for other in sorted(neighbours[node] & nodes):
            if other not in home:
                waiting[len(seen[other])].pop(other, None)
                seen[other].append(node)
                waiting[len(seen[other])][other] = None
        most += 1
    return tree
