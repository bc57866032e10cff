"""The list of scores, and the choice of one for a table."""

from collections.abc import Callable
from typing import Any

from dagwright.data.checks import check_table
from dagwright.data.table import Table
from dagwright.scores.gaussian import GaussianScore
from dagwright.scores.interface import Options, Score

SCORES = {"bic": GaussianScore}


def make_score(table: Table, choice: str | Callable[..., Any] | None, options: Options) -> Score:
    """Check the table for the chosen score, or for the one that its declared types call for."""
    name = choice or "bic"
    if not isinstance(name, str) or name not in SCORES:
        raise ValueError(f"score must be one of {list(SCORES)} or a function; got {name!r}")
    if table.levels:
        raise ValueError(f"these columns are categorical: {table.listing(table.levels)}")
    check_table(table)
    score = SCORES[name](table, options)
    score.metadata["score"] = name
    return score
