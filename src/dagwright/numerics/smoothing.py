"""Nonlinear regression on kernel features, in time and memory linear in the rows.

Rows come in blocks, each with an intercept of its own; `starts` holds their bounds.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from dagwright.numerics.kernel_features import cholesky_features, normal_scores, tamed
from dagwright.numerics.single_index import fit_index, index_freedom
from dagwright.runtime.jit import Array, kernel

FeatureMap = Callable[[Array, float, int], Array]  # points, kernel width, most features

_RIDGE = 1e-9  # per row; it only keeps features that repeat each other from being inverted
_LEAST_KEPT = 1e-4
_NOISE_RATIOS = np.geomspace(1e-8, 1e4, 49)[:, None]
_JOINT_WIDTH = 1.3
_ADDITIVE_SHARE = 0.6


class Fit(NamedTuple):
    residuals: Array
    kept: Array  # the share of each row's noise variance that is left in its residual
    freedom: float  # the variance of a sum of products of two such residuals, for unit noise

    @property
    def error(self) -> float:
        """Generalised cross-validation, up to a factor."""
        return float(self.residuals @ self.residuals / self.kept.sum() ** 2)


def regression_basis(
    points: Array, features: FeatureMap, width: float, rank: int, room: int
) -> Array:
    """Features of a linear kernel, a Gaussian one for each variable, and one for all together.

    Each variable gets up to `rank` features, and there is `room` for so many in all. Additive
    effects, which are far easier to learn than joint ones, come first.
    """
    k = len(points)
    if k == 0:
        return points.copy()
    own = min(rank, int(max(room - k, 0) * (1 if k == 1 else _ADDITIVE_SHARE) / k))
    joint = min(rank * min(2 * k - 2, 8), room - k - k * own)
    near, parts = tamed(points), [points]
    if own > 1:
        parts += [features(row[None], width * rank / own, own) for row in near]
    if joint > 1:
        parts.append(features(near, _JOINT_WIDTH * math.sqrt(k * width), joint))
    return np.concatenate(parts)


class Regression:
    """Regression on standardized points, prepared once for any number of targets."""

    def __init__(self, points: Array, starts: Array) -> None:
        self._points, self._starts = points, starts
        sizes = starts[1:] - starts[:-1]
        self.kept = (1 - 1 / sizes).repeat(sizes)  # as in `Fit`, for `residuals`

    def residuals(self, targets: Array) -> Array:
        """What is left of each row of `targets`."""
        raise NotImplementedError

    def fit(self, target: Array) -> Fit:
        """In three or more dimensions a kernel cannot follow a sharp curve along one direction,
        so such a curve is taken out first where that fits better."""
        plain, (k, n) = self._fit(target), self._points.shape
        if k < 3 or plain.freedom < 2 * index_freedom(k):
            return plain
        residuals, kept, freedom = self._fit(target - fit_index(self._points, target))
        share = 1 - index_freedom(k) / n
        curved = Fit(residuals, kept * share, freedom * share)
        return curved if curved.error < plain.error else plain

    def _fit(self, target: Array) -> Fit:
        raise NotImplementedError

    def _centred(self, values: Array) -> Array:
        values = np.array(values, order="C", ndmin=2)
        _centre_blocks(values, self._starts)
        return values


class Projection(Regression):
    """Least squares on a fixed basis."""

    def __init__(self, points: Array, starts: Array, basis: Array) -> None:
        super().__init__(points, starts)
        _centre_blocks(basis, starts)
        self._basis = _whitener(basis @ basis.T, _RIDGE * starts[-1]) @ basis
        leverage = np.einsum("ji,ji->i", self._basis, self._basis)
        self.kept = np.maximum(self.kept - leverage, _LEAST_KEPT)
        self._freedom = self.kept.sum()

    def residuals(self, targets: Array) -> Array:
        targets = self._centred(targets)
        if len(self._basis):
            targets -= (targets @ self._basis.T) @ self._basis
        return targets

    def _fit(self, target: Array) -> Fit:
        return Fit(self.residuals(target)[0], self.kept, self._freedom)


class GaussianProcess(Regression):
    """The kernel's width and the noise level are chosen for each target, by marginal likelihood."""

    def __init__(self, points: Array, starts: Array, widths: Sequence[float], room: int) -> None:
        super().__init__(points, starts)
        self._kernels = []
        # A smooth function of the ranks follows a logarithm or a root where the data are dense.
        by_rank = [cholesky_features(normal_scores(row)[None], 2.0, 6) for row in points]
        for width in widths if len(points) else widths[:1]:
            basis = regression_basis(points, cholesky_features, width, int(6 + 8 / width), room)
            basis = self._centred(np.concatenate([basis, *by_rank]))
            variances, axes = np.linalg.eigh(basis @ basis.T)
            useful = variances > 1e-12 * variances.max(initial=1.0)
            variances = variances[useful]
            self._kernels.append((variances, (axes[:, useful] / np.sqrt(variances)).T @ basis))

    def residuals(self, targets: Array) -> Array:
        return np.array([self._fit(target).residuals for target in targets])

    def _fit(self, target: Array) -> Fit:
        target, freedom = self._centred(target)[0], self.kept.sum()
        total, options = target @ target, []
        for variances, axes in self._kernels:
            scores, shrinkage = axes @ target, variances / (variances + _NOISE_RATIOS)
            misfit = np.maximum(total - shrinkage @ scores**2, 1e-14 * total + 1e-300)
            losses = freedom * np.log(misfit) + np.log1p(variances / _NOISE_RATIOS).sum(axis=1)
            options.append((losses.min(), shrinkage[losses.argmin()], scores, axes))
        _, shrinkage, scores, axes = min(options, key=lambda option: option[0])
        left = (1 - shrinkage) ** 2
        kept = np.maximum(self.kept - (1 - left) @ axes**2, _LEAST_KEPT)
        return Fit(target - (shrinkage * scores) @ axes, kept, freedom - (1 - left**2).sum())


@kernel
def _centre_blocks(values: Array, starts: Array) -> None:
    for row in range(len(values)):
        for block in range(len(starts) - 1):
            part, total = values[row, starts[block] : starts[block + 1]], 0.0
            for i in range(len(part)):
                total += part[i]
            mean = total / len(part)
            for i in range(len(part)):
                part[i] -= mean


@kernel
def _whitener(gram: Array, ridge: float) -> Array:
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
