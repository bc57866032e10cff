"""Rows grouped into strata by categorical columns, for counting within each.

`codes[column, row]` holds a level 0, 1, ..., or -1 for a gap.
"""

from typing import NamedTuple

import numpy as np

from dagwright.runtime.jit import Array, kernel, step


class Strata(NamedTuple):
    """A stack of ever finer groupings. At depth k there are `n_strata[k]`, and stratum s holds
    `rows[k, start[k, s]:start[k, s + 1]]`. Depth 0 is one stratum of all rows."""

    rows: Array
    start: Array
    n_strata: Array
    tally: Array  # scratch, by level


@kernel
def new_strata(n_rows: int, depth: int, most_levels: int) -> Strata:
    """Room for `depth` splits."""
    strata = Strata(
        np.empty((depth + 1, n_rows), np.uint32),
        np.empty((depth + 1, n_rows + 1), np.int64),
        np.ones(depth + 1, np.int64),
        np.zeros(most_levels + 1, np.int64),
    )
    for row in range(n_rows):
        strata.rows[0, row] = row
    strata.start[0, 0], strata.start[0, 1] = 0, n_rows
    return strata


@step
def split_strata(strata: Strata, depth: int, codes: Array, levels: int, fewest: int) -> None:
    split_into(strata, depth, depth + 1, codes, levels, fewest)


@step
def split_into(
    strata: Strata, depth: int, finer: int, codes: Array, levels: int, fewest: int
) -> None:
    """Fill the grouping `finer` by splitting each stratum of `depth` by one column's codes.

    Rows with a gap drop out, and so do strata of under `fewest` rows, which must be at least 1.
    With `levels` 1, nothing is split and only those rows drop out.
    """
    tally, target = strata.tally, strata.rows[finer]
    count = filled = strata.start[finer, 0] = 0
    for stratum in range(strata.n_strata[depth]):
        rows = strata.rows[depth, strata.start[depth, stratum] : strata.start[depth, stratum + 1]]
        for level in range(levels + 1):
            tally[level] = 0
        for row in rows:
            tally[np.uint32(min(codes[row] + 1, levels))] += 1
        # Rows that drop out are put behind the kept ones, where the next stratum overwrites them.
        spare = filled + len(rows)
        for level in range(levels + 1):
            size = tally[level]
            if level and size >= fewest:
                tally[level] = filled
                filled, count = filled + size, count + 1
                strata.start[finer, count] = filled
            else:
                spare -= size
                tally[level] = spare
        for row in rows:
            own = np.uint32(min(codes[row] + 1, levels))
            target[np.uint64(tally[own])] = row
            tally[own] += 1
    strata.n_strata[finer] = count


@kernel
def code_whole_numbers(values: Array, present: Array) -> tuple[float, int]:
    """Replace whole numbers, in place, by their rank among the distinct ones.

    Returns the lowest, and the span up to the highest: `present[i]` is then positive if
    `lowest + i` occurs. The span is -1, and nothing changes, for fractions or too wide a span.
    """
    lowest, highest, fractions = np.inf, -np.inf, 0
    for value in values:
        if abs(value) < np.inf:
            lowest = value if value < lowest else lowest
            highest = value if value > highest else highest
            fractions += value != np.floor(value)
    if fractions or not 0 <= highest - lowest < len(present):
        return lowest, -1
    span, found = int(highest - lowest) + 1, 0
    for i in range(span):
        present[i] = 0
    for value in values:
        if abs(value) < np.inf:
            present[int(value - lowest)] = 1
    for i in range(span):
        found += present[i]
        present[i] *= found
    for row in range(len(values)):
        if abs(values[row]) < np.inf:
            values[row] = present[int(values[row] - lowest)] - 1
    return lowest, span


@kernel
def read_codes(values: Array, codes: Array, counts: Array) -> None:
    """Copy one column's codes from floats, and add up how often each level occurs."""
    for row in range(len(values)):
        codes[row] = values[row] if 0 <= values[row] < len(counts) else -1
    for code in codes:
        if code >= 0:
            counts[code] += 1
