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
def project_out(features: Array, count: int, values: Array) -> float:
    """Centre `values` and remove the first `count` features. Returns the mean square left."""
    n, total = len(values), 0.0
    for i in range(n):
        total += values[i]
    for i in range(n):
        values[i] -= total / n
    for k in range(count):
        feature = features[k, :n]
        weight = dot(feature, values) / n
        for i in range(n):
            values[i] -= weight * feature[i]
    return dot(values, values) / n


@step
def admit(features: Array, count: int, n: int) -> int:
    """Give `features[count]` mean 0, variance 1 and no correlation with the earlier ones.

    Returns the new count, which stays as it was if the earlier features determine this one.
    """
    values = features[count, :n]
    left = project_out(features, count, values)
    if not left > _REDUNDANT:
        return count
    scale = left**-0.5
    for i in range(n):
        values[i] *= scale
    return count + 1
