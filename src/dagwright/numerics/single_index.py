"""Fits a curve along one direction of several variables: one term of projection pursuit."""

import numpy as np

from dagwright.runtime.jit import Array

_CENTRES = np.linspace(-2.8, 2.8, 11)[:, None]
_WIDTH = 0.6
_STEPS = 4
_SETTLED = 4.0  # a gain in squared error, in units of the noise variance
_RIDGE = 1e-7


def index_freedom(dimensions: int) -> int:
    return len(_CENTRES) + dimensions


def fit_index(points: Array, target: Array) -> Array:
    """The fitted values of `target = g(direction . points)`, for standardized points.

    Gauss-Newton steps start from the better of two directions: the steepest slope, which finds odd
    curves, and the sharpest bend (Li, 1992), which finds even ones.
    """
    target = target - target.mean()
    variances, axes = np.linalg.eigh(points @ points.T / len(target))
    white = (axes / np.sqrt(np.maximum(variances, 1e-6))).T @ points
    slope = white @ target / len(target)
    bends, axes = np.linalg.eigh((white * (target - slope @ white)) @ white.T)
    starts = (slope, axes[:, np.abs(bends).argmax()])
    misfit, direction, fitted, gradient = min(
        (_curve(white, target, start) for start in starts), key=lambda curve: curve[0]
    )
    for _ in range(_STEPS):
        across = white - np.outer(direction, direction @ white)
        step = _solve(across * gradient, target - fitted)
        moved = _curve(white, target, direction + step)
        if moved[0] >= misfit - _SETTLED * misfit / len(target):
            break
        misfit, direction, fitted, gradient = moved
    return fitted


def _curve(points: Array, target: Array, direction: Array) -> tuple[float, Array, Array, Array]:
    """The squared error, the unit direction, and the curve's values and slopes."""
    direction = direction / (np.linalg.norm(direction) or 1.0)
    index = direction @ points
    offsets = (index - _CENTRES) / _WIDTH
    bumps = np.exp(np.maximum(-0.5 * offsets**2, -50.0))
    basis = np.vstack([bumps, index, np.ones_like(index)])
    weights = _solve(basis, target)
    fitted = weights @ basis
    gradient = weights[-2] - weights[:-2] @ (bumps * offsets) / _WIDTH
    return float((target - fitted) @ (target - fitted)), direction, fitted, gradient


def _solve(basis: Array, target: Array) -> Array:
    gram = basis @ basis.T
    gram.flat[:: len(gram) + 1] += _RIDGE * len(target)
    return np.linalg.solve(gram, basis @ target)
