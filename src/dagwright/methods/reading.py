"""How `discover` reads the columns: which score, and on what scale."""

from collections.abc import Callable
from typing import Any, NamedTuple

from dagwright.data.table import Table
from dagwright.runtime.watch import Watch
from dagwright.scores.choice import SCORES, default_score
from dagwright.scores.interface import Options


class Reading(NamedTuple):
    table: Table
    score: str | Callable[..., Any]
    notes: list[str]
    metadata: dict[str, Any]


def read_for_scores(
    table: Table,
    score: str | Callable[..., Any] | None,
    options: Options,
    may_guess: bool,
    watch: Watch,
) -> Reading:
    """The user's score if there is one. `may_guess` lets whole numbers be read as categories."""
    chosen = score or default_score(table, options.penalty)
    known = isinstance(chosen, str) and chosen in SCORES
    notes = [f"Score: {chosen}. It assumes {SCORES[str(chosen)].assumes}."] if known else []
    return Reading(table, chosen, notes, {})
