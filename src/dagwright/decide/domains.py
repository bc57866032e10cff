"""The domains behind a result. Its graph leaves them out, but they can be a common cause."""

from dataclasses import dataclass, field
from typing import Any

from dagwright.data.domains import INDEX
from dagwright.data.names import Variable, as_variables


@dataclass(frozen=True)
class Domains:
    """The columns that say which domain a row is in, and the variables that the domains change.

    Contexts may depend on one another, so all of them count as one cause.
    """

    columns: list[str]
    changed: list[Variable]
    are_numbers: bool
    targets: dict[Any, list[Variable]] = field(default_factory=dict)  # that each domain set

    @staticmethod
    def of(graph: Any) -> "Domains":
        metadata = getattr(graph, "metadata", {})
        arguments = (getattr(graph, "call", None) or {}).get("arguments", {})
        edges = metadata.get("context_edges", {})
        changes = [(context, name) for context in edges for name, _ in edges[context]]
        if resampled := metadata.get("bootstrap"):
            rows = [r for r in resampled["changes"] if r["frequency"] >= resampled["threshold"]]
            changes = [(row["condition"], row["variable"]) for row in rows]
        targets = dict(metadata.get("targets", ()))
        changes += [(INDEX, name) for names in targets.values() for name in names]
        columns = list(dict.fromkeys(context for context, _ in changes))
        if changes and isinstance(arguments.get("env"), str):  # `baseline` names contexts by level
            columns = [arguments["env"]]
        changed = list(dict.fromkeys(name for _, name in changes))
        return Domains(columns, changed, arguments.get("env_type") == "numeric", targets)

    def without(self, given: Any) -> list[Variable]:
        """Those of `given` that are variables of the graph."""
        return [name for name in as_variables(given) if name not in self.columns]

    def among(self, given: Any) -> list[str]:
        return [name for name in self.columns if name in as_variables(given)]
