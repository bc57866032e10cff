"""Gram-Schmidt on features that are the first `n` entries of a matrix's rows."""

from dagwright.runtime.jit import Array, step

_REDUNDANT = 1e-9  # a mean square, for features of about unit size


@step
def dot(first: Array, second: Array) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@step
def admit(features: Array, count: int, n: int) -> int:
    """Give `features[count]` mean 0, variance 1 and no correlation with the earlier ones.

    Returns the new count, which stays as it was if the earlier features determine this one.
    """
    values, total = features[count, :n], 0.0
    for i in range(n):
        total += values[i]
    # Each pass removes one feature, and finds the weight of the next or the variance that is left.
    for i in range(n):
        values[i] -= total / n
    weight = dot(values, features[0, :n]) / n
    for k in range(count):
        feature, following, total = features[k, :n], features[k + 1, :n], 0.0
        if k + 1 < count:
            for i in range(n):
                left = values[i] - weight * feature[i]
                values[i] = left
                total += left * following[i]
        else:
            for i in range(n):
                left = values[i] - weight * feature[i]
                values[i] = left
                total += left * left
        weight = total / n
    if not weight > _REDUNDANT:
        return count
    scale = weight**-0.5
    for i in range(n):
        values[i] *= scale
    return count + 1
