"""The arguments and first steps that the time-series methods share."""

import warnings
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np

from dagwright.data.drift import Drift, find_drift, harmonics_of, without
from dagwright.data.series import Series
from dagwright.data.table import Table
from dagwright.data.warnings import StationarityWarning
from dagwright.methods.arguments import Option, at_least
from dagwright.numerics.dependence import SINGULAR

MaxLag = Annotated[int, at_least(1, "The longest delay of any effect, in time steps.")]
Time = Annotated[
    Any, Option("The column with each row's time. By default a date column, or the rows' order.")
]
Group = Annotated[Any, Option("The column that says which series a row belongs to.")]
Trend = Annotated[
    Literal["auto", "remove", "keep"],
    Option("Remove trends and each series' own level: where they are found, always, or never."),
]
Season = Annotated[
    float | Literal["auto", "keep"],
    Option(
        "A period, in steps, to remove. 'auto' removes the seasons that it finds; 'keep' none.",
        "a period of at least 2 steps, 'auto' or 'keep'",
        lambda season: isinstance(season, str) or 2 <= season < np.inf,
    ),
]

_NOTICEABLE = 0.05  # the share of a column's variance from which a message names the column


def steadied(series: Series, trend: str, season: float | str) -> tuple[Series, dict[str, Any]]:
    """The series without its trends and seasons, and the metadata that say what was done."""
    asked = Drift(
        1 if trend == "remove" else None,
        fixed=() if isinstance(season, str) else harmonics_of(season, series),
    )
    found = find_drift(series, asked)
    removed = replace(
        found,
        degree=None if trend == "keep" else found.degree,
        found=() if season == "keep" else found.found,
    )
    steady, notes = without(series, removed), []
    periods = found.periods()
    seasons = f"a season of {' and '.join(f'{period:g}' for period in periods)} steps"
    level = "a trend" if found.degree else "a level of its own in each series"
    for option, choice, text, part in (
        ("season", season, seasons, Drift(found=found.found if periods else ())),
        ("trend", trend, level, Drift(found.degree if asked.degree is None else None)),
    ):
        if part:
            notes.append(f"Found {text} in {series.table.listing(_affected(series, part))}. ")
            notes[-1] += (
                f"It was kept, and can create false links; {option}='auto' removes it."
                if choice == "keep"
                else f"It was removed, since it would create false links; {option}='keep' keeps it."
            )
            warnings.warn(notes[-1], StationarityWarning, stacklevel=2)
    if series.step == "1 business day":
        notes.append("Time is counted in business days, so a weekend is no gap.")
    given = [] if isinstance(season, str) else [float(season)]
    return steady, {
        **series.metadata(),
        "seasons": given + periods,
        "trend_degree": found.degree,
        "removed": [
            name
            for name, part in (
                ("season", removed.found + removed.fixed),
                ("trend", removed.degree is not None),
            )
            if part
        ],
        "notes": notes,
    }


def _affected(series: Series, drift: Drift) -> list[int]:
    before = series if drift.degree == 0 else without(series, Drift(0))
    after = without(series, drift).table.values
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = np.nan_to_num(
            1 - np.nanvar(after, axis=0) / np.nanvar(before.table.values, axis=0)
        )
    return np.flatnonzero(shares >= min(_NOTICEABLE, shares.max() / 2)).tolist()


def check_lagged(lagged: Table, d: int) -> None:
    """Refuse a variable that repeats an earlier value, of its own or of another."""
    if lagged.levels or not lagged.is_complete:
        return
    block = lagged.correlation[:d, d:]
    if max(block.max(), -block.min()) > 1 - SINGULAR:
        pairs = np.argwhere(np.abs(block) > 1 - SINGULAR)
        first = pairs[np.unique(pairs[:, 0], return_index=True)[1]]
        copies = [f"{lagged.names[now]!r} of {lagged.names[d + past]!r}" for now, past in first]
        raise ValueError(
            f"unusable columns. Copies of an earlier value, up to scale and shift: "
            f"{', '.join(copies)}; drop them. Pass a clock as time=, and let max_lag add the lags"
        )
