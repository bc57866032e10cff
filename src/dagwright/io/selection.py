"""Which columns of a file the user means."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from dagwright.data.names import Variable, as_variables, positions_of

Columns = Variable | Iterable[Variable] | None


def choose(
    names: Sequence[str], columns: Columns, drop: Columns, categorical: Columns
) -> tuple[list[str], list[str]]:
    """The columns to keep, and those of them that are declared categorical."""
    dropped, declared = (
        set(matching(variables, names, role))
        for variables, role in ((drop, "drop"), (categorical, "categorical"))
    )
    chosen = names if columns is None else matching(columns, names, "columns")
    if not (kept := [name for name in chosen if name not in dropped]):
        raise ValueError("no column is left")
    return kept, [name for name in kept if name in declared]


def matching(variables: Columns, names: Sequence[str], role: str) -> list[str]:
    """The columns meant. Text that is no column's name may be a list with commas, or a pattern."""
    known, found = set(names), []
    for variable in as_variables(variables):
        if not isinstance(variable, str) or variable in known:
            found.append(variable)
            continue
        for part in map(str.strip, variable.split(",")):
            found += (
                [part] if part in known else [n for n in names if fnmatchcase(n, part)] or [part]
            )
    return [names[at] for at in dict.fromkeys(positions_of(found, tuple(names), len(names), role))]
