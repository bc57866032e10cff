"""Finds and removes trends, seasons and differences in level between series.

Each is a common cause that no lag can block. Autocorrelation mimics them all, so a component
counts only if it stands out from its neighbours: a frequency from those beside it, and a low
polynomial degree from the higher ones. Power is pooled over columns, which reveals a weak component
that many share.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from dagwright.data.series import Series
from dagwright.data.table import Table
from dagwright.runtime.jit import Array

_SHORTEST = 40  # steps; in fewer, a trend or a season cannot be told from autocorrelation
_DEGREES, _TREND_DEGREES = 26, 6
_CLEAR_ALONE, _CLEAR, _LIKELY = 9.0, 7.0, 4.0  # in standard deviations of the neighbours
_LEAST_EXCESS = 3.0  # as a multiple of the neighbours' power
_FEWEST_CYCLES = 1.8
_MOST_LINES = 30
_NEAR, _FAR = 8, 30  # in cycles over the whole series
_ROWS_A_HARMONIC = 40


@dataclass(frozen=True)
class Drift:
    """A polynomial of some `degree`, and waves with these cycles per step, in each series.

    Degree 0 is a level for each series. `fixed` waves keep their size and phase; `found` ones may
    change them slowly, which also makes up for the error in their frequency.
    """

    degree: int | None = None
    found: tuple[float, ...] = ()
    fixed: tuple[float, ...] = ()

    def __bool__(self) -> bool:
        return self != Drift()

    def periods(self) -> list[float]:
        """The periods of the found waves, without those that are harmonics of a longer one."""
        bases: list[float] = []
        for frequency in sorted(self.found):
            ratios = frequency / np.array([*bases, *self.fixed[:1]])
            if not (np.abs(ratios / np.maximum(np.rint(ratios), 1) - 1) < 0.02).any():
                bases.append(frequency)
        return [float(f"{1 / frequency:.3g}") for frequency in bases]

    def regressors(self, steps: Array) -> Array:
        position = 2 * (steps - steps[0]) / max(steps[-1] - steps[0], 1) - 1
        columns = [np.polynomial.legendre.legvander(position, self.degree or 0)]
        for frequencies, size in ((self.fixed + self.found, 1), (self.found, position[:, None])):
            angles = 2 * np.pi * np.outer(steps - steps[0], frequencies)
            columns += [np.cos(angles) * size, np.sin(angles) * size]
        return np.hstack(columns)


def harmonics_of(period: float, series: Series) -> tuple[float, ...]:
    """As many as the length of the series affords."""
    count = max(3, series.table.n_rows // len(series.starts) // _ROWS_A_HARMONIC)
    return tuple(k / period for k in range(1, min(int(period / 2), count) + 1))


def find_drift(series: Series, known: Drift) -> Drift:
    """`known`, with whatever else stands out once that is removed."""
    numbers = _numeric_columns(series.table)
    if not numbers:
        return known
    if known.degree is None and _levels_differ(series, numbers):
        known = replace(known, degree=0)
    while whitened := _whitened(without(series, known), numbers):
        degree, is_plain = _trend_degree(whitened)
        is_new = degree > (known.degree or 0)
        seeks_line = len(known.found) < _MOST_LINES and not (is_new and is_plain)
        if seeks_line and (frequency := _clearest_line(whitened)):
            known = replace(known, found=(*known.found, frequency))
        elif is_new:
            known = replace(known, degree=degree)
        else:
            break
    return known


def without(series: Series, drift: Drift) -> Series:
    """The residuals of each numeric column of each series, around the column's overall mean."""
    if not drift:
        return series
    table, numbers = series.table, _numeric_columns(series.table)
    values = table.values.copy()
    centre = np.nanmean(values[:, numbers], axis=0)
    for span in series.spans:
        part, regressors = values[span, numbers] - centre, drift.regressors(series.steps[span])
        # A short series gets only the first regressors, lest they explain everything.
        regressors = regressors[:, : max(1, len(part) // 3)]
        gaps = np.isnan(part)
        whole = ~gaps.any(axis=0)
        for columns in [whole, *np.flatnonzero(~whole & ~gaps.all(axis=0))[:, None]]:
            rows = ~gaps[:, columns].any(axis=1)
            part[:, columns] -= (
                regressors @ np.linalg.lstsq(regressors[rows], part[rows][:, columns])[0]
            )
        values[span, numbers] = part + centre
    return replace(series, table=Table(values, table.labels, table.levels))


def _numeric_columns(table: Table) -> list[int]:
    return [column for column in range(table.n_columns) if column not in table.levels]


def _levels_differ(series: Series, numbers: list[int]) -> bool:
    """An analysis of variance on the means of long blocks, which are nearly independent."""
    from scipy.special import fdtrc

    sizes = np.diff(series.starts, append=len(series.steps))
    starts, sizes = series.starts[sizes >= 4], sizes[sizes >= 4]
    if len(starts) < 2:
        return False
    count = int(np.clip(sizes.min() // 25, 2, 12))
    bounds = starts[:, None] + sizes[:, None] * np.arange(count + 1) // count
    values = series.table.values[:, numbers]
    values = np.nan_to_num(values - np.nanmean(values, axis=0))
    totals = np.vstack([np.zeros(len(numbers)), values.cumsum(axis=0)])
    means = np.diff(totals[bounds], axis=1) / np.diff(bounds)[:, :, None]
    within = np.maximum(means.var(axis=1, ddof=1).mean(axis=0), 1e-300)
    ratios = count * means.mean(axis=1).var(axis=0, ddof=1) / within
    p_values = fdtrc(len(starts) - 1, len(starts) * (count - 1), ratios)
    # Either one column shows it beyond doubt, or most show it fairly well.
    clear = (p_values < 1e-4 / len(numbers)) | (np.median(p_values) < 1e-3)
    least = _LEAST_EXCESS * (1 if np.median(sizes) >= _SHORTEST else 2)  # short blocks are alike
    return bool((clear & (ratios > least)).any())


def _whitened(series: Series, numbers: list[int]) -> list[Array]:
    """Each long series, a column a row, less what its last step predicts, at unit noise."""
    parts, spans = [], series.spans
    longest = max(span.stop - span.start for span in spans)
    for span in spans:
        steps = series.steps[span] - series.steps[span.start]
        if len(steps) < max(_SHORTEST, longest / 4, steps[-1] / 50):
            continue
        rows = _on_every_step(series.table.values[span].T[numbers], steps)
        n = rows.shape[1]
        cubic = _polynomials(n)[:4]
        level = rows - rows @ cubic.T @ cubic
        total = np.maximum(np.einsum("ij,ij->i", level, level), 1e-300)
        memory = np.einsum("ij,ij->i", level[:, 1:], level[:, :-1]) / total
        noise = np.sqrt(total * (1 - memory**2))
        memory[(1 - memory) * n < _SHORTEST] = 1.0  # it could as well be a random walk
        parts.append((rows[:, 1:] - memory[:, None] * rows[:, :-1]) / noise[:, None])
    return parts


def _on_every_step(rows: Array, steps: Array) -> Array:
    """Centred, with straight lines across the gaps."""
    if len(steps) <= steps[-1] or np.isnan(rows).any():
        grid, seen = np.arange(steps[-1] + 1), ~np.isnan(rows)
        rows = np.array(
            [
                np.interp(grid, steps[known], row[known]) if known.any() else np.zeros(len(grid))
                for row, known in zip(rows, seen, strict=True)
            ]
        )
    return rows - rows.mean(axis=1, keepdims=True)


@lru_cache(maxsize=2)
def _polynomials(n: int) -> Array:
    """Gram's polynomials, which are orthonormal on `n` even steps, one degree a row."""
    rows, position, last = np.zeros((_DEGREES, n)), np.arange(n) - (n - 1) / 2, 0.0
    rows[0] = n**-0.5
    for k in range(1, _DEGREES):
        weight = k / 2 * ((n * n - k * k) / (4 * k * k - 1)) ** 0.5
        rows[k], last = (position * rows[k - 1] - last * rows[k - 2]) / weight, weight
    return rows


def _scores(power: Array, level: float, others: Array, apart: int) -> Array:
    """How far `power` lies above `level`, in the spread of `others` that are this far `apart`.

    Cube roots of pooled power are close to normal, however many columns there are.
    """
    roots = np.cbrt(others) + 1e-100
    changes = (roots[apart:] - roots[:-apart]) / (roots[apart:] + roots[:-apart])
    spread = 2.1 * _median(np.abs(changes))
    return np.where(power > _LEAST_EXCESS * level, (np.cbrt(power / level) - 1) / spread, 0.0)


def _median(values: Array) -> float:
    return max(float(np.sort(values)[len(values) // 2]), 1e-300)


def _trend_degree(whitened: list[Array]) -> tuple[int, bool]:
    """The degree of a trend that stands out, or 0; and whether it bends too little for a wave."""
    power = sum(((part @ _polynomials(part.shape[1]).T) ** 2).sum(axis=0) for part in whitened)
    low, high = power[:_TREND_DEGREES], power[_TREND_DEGREES:]
    scores = _scores(low, max(_median(high[:8]), _median(high)), high, 1)
    if scores.max() <= _CLEAR:
        return 0, False
    # Whitening can lower a trend's degree by one.
    return int(np.flatnonzero(scores > _LIKELY)[-1]) + 1, bool(low.argmax() <= 2)


def _clearest_line(whitened: list[Array]) -> float | None:
    """The frequency, in cycles per step, of a peak that all columns show together, or one alone."""
    from scipy.fft import next_fast_len, rfft

    lengths = [part.shape[1] for part in whitened]
    size = 2 * next_fast_len(max(lengths), real=True)
    power = np.zeros((len(whitened[0]), size // 2 + 1), np.float32)
    for part in whitened:
        cubic = _polynomials(part.shape[1])[:4]
        spectrum = rfft((part - part @ cubic.T @ cubic).astype(np.float32), size)
        power += spectrum.real**2 + spectrum.imag**2
    peak = _peak_in(power.sum(axis=0, dtype=np.float64), size / min(lengths), _CLEAR)
    if peak is None:
        peaked = power[power.max(axis=1).argmax()].astype(np.float64)
        peak = _peak_in(peaked, size / min(lengths), _CLEAR_ALONE)
    return peak and peak / size


def _peak_in(power: Array, bins_a_cycle: float, threshold: float) -> float | None:
    """The place of the highest peak that stands out from both its sides."""
    lowest, gap, near, far = (
        round(cycles * bins_a_cycle) for cycles in (_FEWEST_CYCLES, 1.5, _NEAR, _FAR)
    )
    padded, width = np.append(power, power[-2]), min(len(power), 2 * near + 1)
    excess = power / np.maximum(np.convolve(power, np.full(width, 1 / width), "same"), 1e-300)
    is_peak = (power[1:] >= padded[2:]) & (power[1:] > power[:-1]) & (excess[1:] > 1.5)
    peaks = lowest + np.flatnonzero(is_peak[lowest - 1 :])
    peaks = peaks[np.argsort(-excess[peaks])[:3]]
    for peak in peaks[np.argsort(-power[peaks])].tolist():
        left, right = power[gap : max(peak - gap + 1, gap)][::-1], power[peak + gap :]
        level = max(_median(side[:near]) for side in (left, right) if len(side))
        others = np.concatenate([left[:far][::-1], right[:far]])
        if _scores(power[peak], level, others, gap) > threshold:
            before, top, after = np.sqrt(padded[peak - 1 : peak + 2])
            return float(peak + (after - before) / (2 * (2 * top - before - after)))
    return None
