"""`discover` on a time series: PCMCI+ on the usable columns."""

from dataclasses import replace
from typing import Any

import numpy as np

from dagwright.data.names import Variable, lagged_name
from dagwright.data.series import Series
from dagwright.graph.lagged import LaggedGraph
from dagwright.knowledge import Knowledge
from dagwright.methods.link_tests import learn_links
from dagwright.methods.usable import Usable
from dagwright.result.lagged import LaggedOutput, LinkEvidence, LinkTests
from dagwright.runtime.watch import Watch
from dagwright.search.lagged_knowledge import link_constraints, split_lag


def discover_links(
    series: Series,
    max_lag: int,
    trend: str,
    season: float | str,
    knowledge: Knowledge | None,
    seed: int | None,
    watch: Watch,
) -> LaggedOutput:
    usable = Usable.of(series.table)
    whole, table = usable.whole, usable.table
    if table is not whole:  # by name, every variable stays what it was in the whole table
        table = replace(table, labels=tuple(str(whole.names[column]) for column in usable.kept))
        knowledge = knowledge and _narrowed(knowledge, usable, max_lag)
    out = learn_links(
        replace(series, table=table),
        watch,
        collider_rule="majority",
        max_lag=max_lag,
        knowledge=knowledge,
        trend=trend,
        season=season,
        seed=seed,
    )
    method = (
        f"Method: pcmciplus, with the test {out.metadata['indep_test']!r} at alpha "
        f"{out.metadata['alpha']:.2g}. It assumes linear effects among numbers, no hidden common "
        "cause, no delay beyond max_lag, and links that do not change over time."
    )
    out.metadata["notes"] = [method, *usable.reasons, *out.metadata["notes"]]
    unusable = sorted(set(range(whole.n_variables)) - set(usable.kept))
    out.metadata["set_aside"] = [whole.names[column] for column in unusable]
    return _by_position(out, usable) if unusable and whole.labels is None else out


def _narrowed(knowledge: Knowledge, usable: Usable, max_lag: int) -> Knowledge:
    """The knowledge about the kept variables, by name."""
    whole = usable.whole
    link_constraints(knowledge, whole, max_lag)

    def name_of(variable: Variable) -> str | None:
        plain, lag = split_lag(variable, whole)
        [column] = whole.positions([plain], "knowledge")
        name = (
            f"{whole.names[column]}[t]" if lag == 0 else lagged_name(whole.names[column], lag or 0)
        )
        return name if column in usable.kept else None

    def kept(groups: Any) -> list[list[str]]:
        return [[name for name in map(name_of, group) if name is not None] for group in groups]

    def pairs(groups: Any) -> list[list[str]]:
        return [pair for pair in kept(groups) if len(pair) == 2]

    if len(pairs(knowledge.required)) < len(knowledge.required):
        raise ValueError(f"knowledge requires a link at an unusable column. {usable.reasons[0]}")
    return Knowledge(
        required=pairs(knowledge.required),
        forbidden=pairs(knowledge.forbidden),
        allowed=None if knowledge.allowed is None else pairs(knowledge.allowed),
        tiers=kept(knowledge.tiers),
        forbidden_within=knowledge.forbidden_within,
    )


def _by_position(out: LaggedOutput, usable: Usable) -> LaggedOutput:
    """Unnamed columns that were set aside stay in the graph, with no links."""
    d, kept, tests = usable.whole.n_variables, usable.kept, out.evidence.link_tests
    assert tests is not None

    def spread(values: Any, empty: Any) -> Any:
        whole = np.full((len(values), d, d), empty, values.dtype)
        whole[:, *np.ix_(kept, kept)] = values
        return whole

    def moved(columns: Any) -> list[int]:
        return [column // len(kept) * d + kept[column % len(kept)] for column in columns]

    parents = dict(zip(kept, map(moved, tests.parents), strict=True))
    tests = LinkTests(
        spread(tests.p_values, np.nan),
        [parents.get(column, []) for column in range(d)],
        {(*moved(link),): moved(given) for link, given in tests.given.items()},  # type: ignore[misc]
        spread(tests.screened, False),
        tests.alpha,
    )
    for conflict in out.metadata["conflicts"]:
        conflict.update(a=int(conflict["a"]), b=int(conflict["b"]))
    structure = LaggedGraph(spread(out.structure.to_numpy(), 0), out.structure.kind)
    return LaggedOutput(structure, out.metadata, LinkEvidence(out.evidence.edges, link_tests=tests))
