"""The table of families, for searches that hold no entry and so let it start over when full."""

from typing import Any

from dagwright.runtime.jit import Array, step, widened
from dagwright.search.by_score.families import ENTRIES, POOLED, Families, entry_of

_ENTRIES_PER_VARIABLE = 128


def new_memo(rules: Array, ranking: Array) -> Families:
    return Families.empty(_ENTRIES_PER_VARIABLE * len(ranking) - 1, rules, ranking.argsort())


@step
def recall(core: Any, work: Any, families: Families, node: int, parents: Array, size: int) -> int:
    """The family's entry, which holds until the next call."""
    counters = families.counters
    room = len(families.pool) - counters[POOLED]
    if counters[ENTRIES] >= len(families.keys) - 1 or room < 2 * len(families.rank):
        for slot in range(len(families.slots)):
            families.slots[slot] = 0
        counters[ENTRIES], counters[POOLED] = 1, 0
    for k in range(size):
        families.parents[k] = parents[k]
    return widened(entry_of(core, work, families, node, size))
