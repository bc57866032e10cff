"""Fits a curve along one direction of several variables: one term of projection pursuit."""

from typing import NamedTuple

import numpy as np

from dagwright.numerics.projection import whitener_of
from dagwright.runtime.jit import Array

_CENTRES, _WIDTH = np.linspace(-2.8, 2.8, 13)[:, None], 0.5
_ADDITIVE_CENTRES = np.linspace(-2.5, 2.5, 6)[:, None, None]
_STEPS = 4
_SETTLED = 2.0  # a gain in squared error, in units of the noise variance
_RIDGE = 1e-7


class Curve(NamedTuple):
    misfit: float
    direction: Array
    values: Array
    slopes: Array
    residuals: Array


def index_freedom(dimensions: int) -> int:
    return len(_CENTRES) + dimensions


def fit_index(points: Array, target: Array) -> Array:
    """The values of g in `target = g(direction . points) + one smooth term for each variable`.

    Gauss-Newton steps start from the better of two directions: the steepest slope, which finds odd
    curves, and the sharpest bend (Li, 1992), which finds even ones. The points are standardized.
    """
    n = len(target)
    bumps = np.exp(-0.5 * (points.clip(-9, 9) - _ADDITIVE_CENTRES) ** 2).reshape(-1, n)
    additive = np.vstack([np.ones(n), points, bumps])
    additive = _whitener(additive) @ additive
    white = _whitener(points) @ points * np.sqrt(n)
    rest = _without(additive, target)

    def curve(direction: Array) -> Curve:
        direction = direction / (np.linalg.norm(direction) or 1.0)
        offsets = ((direction @ white).clip(-9, 9) - _CENTRES) / _WIDTH
        bumps = np.exp(-0.5 * offsets**2)
        basis = _without(additive, bumps)
        weights = _solve(basis, rest)
        residuals, slopes = rest - weights @ basis, -weights @ (bumps * offsets) / _WIDTH
        return Curve(residuals @ residuals, direction, weights @ bumps, slopes, residuals)

    bends, axes = np.linalg.eigh((white * rest) @ white.T)
    starts = (white @ target, axes[:, np.abs(bends).argmax()])
    best = min(map(curve, starts), key=lambda found: found.misfit)
    for _ in range(_STEPS):
        across = white - np.outer(best.direction, best.direction @ white)
        step = _solve(_without(additive, across * best.slopes), best.residuals)
        moved = curve(best.direction + step)
        if moved.misfit >= best.misfit * (1 - _SETTLED / n):
            break
        best = moved
    return best.values


def _whitener(basis: Array) -> Array:
    return whitener_of(basis @ basis.T, _RIDGE * basis.shape[1])


def _without(orthonormal: Array, values: Array) -> Array:
    return values - (values @ orthonormal.T) @ orthonormal


def _solve(basis: Array, target: Array) -> Array:
    whitener = _whitener(basis)
    return (whitener @ (basis @ target)) @ whitener
