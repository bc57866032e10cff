"""The picture and the report, which graphs and results offer alike."""

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal

from dagwright.data.names import Variable

if TYPE_CHECKING:
    from dagwright.report.pictures import Picture

View = Literal["auto", "graph", "matrix", "window"]


class Drawable:
    """The modules that do the work load on first use."""

    def plot(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        view: View = "auto",
        around: Variable | Iterable[Variable] | None = None,
        radius: int = 1,
        reference: Any = None,
        tiers: Sequence[Iterable[Variable]] | None = None,
    ) -> "Picture":
        """A picture that shows itself in a notebook. With `path` it is saved as SVG, PNG or PDF.

        Args:
            view: "graph" or "matrix"; "auto" takes the matrix where lines would be too many to
                read. "window" unrolls a time series, with one column for each step.
            around: show only these variables and those within `radius` edges of them.
            reference: a graph to compare with.
            tiers: groups of variables, drawn in this order. By default, those of the knowledge.
        """
        from dagwright.report.pictures import plot

        return plot(self, path, view, around, radius, reference, tiers)

    def report(self, path: str | os.PathLike[str], *, data: Any = None) -> None:
        """Write one interactive HTML page that works offline. `data` adds checks of the data."""
        from dagwright.report.page import write_report

        write_report(self, path, data=data)
