"""The compiled parts of least squares on a basis that is kept in single precision.

That halves the memory that a fit has to read. All sums are in double precision.
"""

import math

import numpy as np

from dagwright.runtime.jit import Array, kernel, step


@kernel
def centre_blocks(values: Array, starts: Array) -> None:
    """Subtract from each row its mean within each block of columns."""
    for row in range(len(values)):
        for block in range(len(starts) - 1):
            part, total = values[row, starts[block] : starts[block + 1]], 0.0
            for i in range(len(part)):
                total += part[i]
            mean = total / len(part)
            for i in range(len(part)):
                part[i] -= mean


@kernel
def whitener_of(gram: Array, ridge: float) -> Array:
    """The inverse of the Cholesky factor of `gram` plus a ridge. It overwrites `gram`."""
    inverse = np.zeros(gram.shape)
    for i in range(len(gram)):
        inverse[i, i] = 1.0
        for j in range(i + 1):
            entry = gram[i, j]
            for k in range(j):
                entry -= gram[i, k] * gram[j, k]
            if j == i:
                gram[i, i] = math.sqrt(max(entry, 0.0) + ridge)
                for k in range(i + 1):
                    inverse[i, k] /= gram[i, i]
            else:
                gram[i, j] = entry = entry / gram[j, j]
                for k in range(j + 1):
                    inverse[i, k] -= entry * inverse[j, k]
    return inverse


@kernel
def project_out(basis: Array, whitener: Array, targets: Array) -> Array:
    """Leave residuals in `targets`. Returns their scores on the orthogonalised features."""
    p = len(basis)
    # Four features at a time share each load of a target. The padding gets zero coefficients.
    products, scores = np.zeros((len(targets), p + 3)), np.zeros((len(targets), p))
    for j in range(0, p, 4):
        for t in range(len(targets)):
            _four_products(basis, j, targets[t], products[t])
    coefficients = np.zeros(products.shape)
    for t in range(len(targets)):
        for j in range(p):
            score = 0.0
            for k in range(j + 1):
                score += whitener[j, k] * products[t, k]
            for k in range(j + 1):
                coefficients[t, k] += score * whitener[j, k]
            scores[t, j] = score
    for j in range(0, p, 4):
        for t in range(len(targets)):
            _subtract_four(basis, j, coefficients[t], targets[t])
    return scores


@step
def _four_products(basis: Array, j: int, target: Array, products: Array) -> None:
    last = len(basis) - 1
    b, c, d = min(j + 1, last), min(j + 2, last), min(j + 3, last)
    first = second = third = fourth = 0.0
    for i in range(len(target)):
        first += basis[j, i] * target[i]
        second += basis[b, i] * target[i]
        third += basis[c, i] * target[i]
        fourth += basis[d, i] * target[i]
    products[j], products[j + 1], products[j + 2], products[j + 3] = first, second, third, fourth


@step
def _subtract_four(basis: Array, j: int, coefficients: Array, target: Array) -> None:
    last = len(basis) - 1
    b, c, d = min(j + 1, last), min(j + 2, last), min(j + 3, last)
    first, second = coefficients[j], coefficients[j + 1]
    third, fourth = coefficients[j + 2], coefficients[j + 3]
    for i in range(len(target)):
        near = first * basis[j, i] + second * basis[b, i]
        target[i] -= near + third * basis[c, i] + fourth * basis[d, i]
