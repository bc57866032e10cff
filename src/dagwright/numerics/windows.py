"""The correlations among lagged copies of a series, without making the copies."""

import numpy as np

from dagwright.numerics.moments import block_rows, column_means
from dagwright.runtime.jit import Array, kernel


def window_moments(newest_first: Array, reach: int) -> tuple[Array, Array, Array]:
    """Means, deviations and correlations of the rows that join each step to `reach` earlier ones.

    Moving both lags back by one step drops a term from a sum of products and adds another. So only
    the products with lag 0 need a pass over the rows.
    """
    n, d, centre = len(newest_first) - reach, newest_first.shape[1], column_means(newest_first)
    products, totals = np.zeros((d, d * (reach + 1))), np.zeros(d)
    for first in range(0, n, size := block_rows(d)):
        block = newest_first[first : first + size + reach] - centre
        now = block[: len(block) - reach]
        products += np.hstack([now.T @ block[lag : lag + len(now)] for lag in range(reach + 1)])
        totals += len(now) * column_means(now)
    dropped, added = newest_first[:reach] - centre, newest_first[n:] - centre
    sums = np.vstack([totals, added - dropped]).cumsum(axis=0)
    squares = np.vstack([products.diagonal(), added**2 - dropped**2]).cumsum(axis=0)
    spread = np.sqrt(np.maximum(squares - sums**2 / n, 0)).ravel()
    scale, offset = 1 / np.where(spread > 0, spread, np.inf), sums.ravel() / np.sqrt(n)
    correlation = np.empty((len(scale),) * 2)
    _slide(products, dropped.ravel(), added.ravel(), offset, scale, correlation)
    return (centre + sums / n).ravel(), spread / np.sqrt(n - 1), correlation


@kernel
def _slide(
    products: Array, dropped: Array, added: Array, offset: Array, scale: Array, correlation: Array
) -> None:
    d, width = products.shape
    for variable in range(d):
        sums, moved = products[variable].copy(), np.empty(width)
        for row in range(variable, width, d):
            out = correlation[row]
            for column in range(width):
                centred = sums[column] - offset[row] * offset[column]
                out[column] = centred * scale[row] * scale[column]
            out[row] = 1.0
            if row + d < width:
                for column in range(d):
                    moved[column] = products[column, row + d]
                rest, gained, lost = moved[d:], added[row], dropped[row]
                for column in range(width - d):
                    rest[column] = sums[column] + gained * added[column] - lost * dropped[column]
                sums, moved = moved, sums
