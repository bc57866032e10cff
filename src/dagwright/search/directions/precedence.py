"""Turns claims that one variable comes before another into an order without cycles."""

import numpy as np

from dagwright.runtime.jit import Array, kernel


def precedence_of(strength: Array, settled: Array | None = None) -> Array:
    """`before[a, b]`: the transitive closure of the positive claims, added to those `settled`.

    Claims are taken from the strongest down, and one that would close a cycle is passed over.
    """
    before = np.zeros(strength.shape, bool) if settled is None else settled.copy()
    claims = np.flatnonzero(strength > 0)
    _accept(before, claims[np.argsort(-1.0 * strength.flat[claims], kind="stable")])
    return before


def order_of(before: Array) -> Array:
    """An order that agrees with a transitive `before`."""
    return np.argsort(before.sum(axis=0), kind="stable")


def lowest_first(keys: Array, before: Array) -> Array:
    """Each place goes to the lowest key among the variables that `before` lets take it."""
    waiting, order = before.sum(axis=0), np.empty(len(keys), np.int64)
    for place in range(len(keys)):
        order[place] = chosen = np.where(waiting == 0, keys, np.inf).argmin()
        waiting -= before[chosen]
        waiting[chosen] = -1
    return order


def completed(start: list[int], before: Array) -> Array:
    """The start of an order, followed by any variables that a search had no time for."""
    return np.array(list(dict.fromkeys(start + order_of(before).tolist())))


@kernel
def _accept(before: Array, claims: Array) -> None:
    d = len(before)
    for claim in claims:
        first, second = claim // d, claim % d
        if first == second or before[first, second] or before[second, first]:
            continue
        later = before[second]
        for a in range(d):
            if (a == first or before[a, first]) and not before[a, second]:
                row = before[a]
                for b in range(d):
                    row[b] |= later[b]
                row[second] = True
