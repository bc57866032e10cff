"""The steps that the test-based methods share, from a table to a result."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dagwright.citests.choice import make_test
from dagwright.citests.interface import Options
from dagwright.data.table import Table
from dagwright.graph.edges import Kind, typed_edge
from dagwright.graph.marks import ARROW, CIRCLE, TAIL
from dagwright.graph.structure import GraphStructure
from dagwright.knowledge import Knowledge
from dagwright.result.evidence import Evidence, PairTests
from dagwright.result.explanation import rule_name
from dagwright.result.output import StructureOutput
from dagwright.runtime.jit import Array
from dagwright.runtime.settings import config, resolve_seed
from dagwright.runtime.watch import Watch
from dagwright.search.adjacency import Adjacencies, search_adjacencies
from dagwright.search.background import Background, background_of
from dagwright.search.changes import list_changes
from dagwright.search.hidden_changes import restore_changed_effects
from dagwright.search.independent_changes import orient_by_changes
from dagwright.search.inquiry import Inquiry
from dagwright.search.orientation import Oriented, orient
from dagwright.search.possible_dsep import search_possible_dsep

# An edge's text, indexed by the marks at its two ends.
_DRAWN = np.array([[f"{a}-{b}" for b in " ->o"] for a in " -<o"], object)
_DRAWN[0, 0] = "none"


def learn_by_tests(
    algorithm: str,
    table: Table,
    watch: Watch,
    *,
    hidden: bool,
    alpha: float,
    indep_test: Any,
    collider_rule: str,
    max_depth: int | None,
    knowledge: Knowledge | None,
    repair: bool,
    seed: int | None,
    possible_dsep: str | None = None,
    confounded_index: bool | None = None,
    changes: str = "any",
    independent_changes: bool = False,
    guide: Callable[[Inquiry, Background, bool], Adjacencies] | None = None,
) -> StructureOutput:
    """`confounded_index` is None for a method that takes no `env`.

    A `guide` finds the adjacencies, in place of the searches of PC and FCI.
    """
    alpha, by_rank = float(alpha), config.tie_break == "rank"
    constraints = knowledge.resolve(table.labels, table.n_variables) if knowledge else None
    test = make_test(table, indep_test, Options(resolve_seed(seed), changes, alpha, skip_thin=True))
    background = background_of(
        constraints, table.n_variables, len(table.contexts), hidden, bool(confounded_index)
    )
    inquiry = Inquiry(test, alpha, max_depth, watch)
    metadata = {"algorithm": algorithm, "alpha": alpha, "collider_rule": collider_rule}

    found = (guide or search_adjacencies)(inquiry, background, by_rank)
    if hidden and guide is None:
        metadata["possible_dsep"] = possible_dsep or ("order_free" if by_rank else "fast")
        search_possible_dsep(inquiry, found, background, metadata["possible_dsep"] == "order_free")
    # Given the other contexts, a confounded one may depend on variables that it does not reach.
    if (
        changes == "any"
        and len(table.contexts) > 0
        and not (confounded_index and len(table.contexts) > 1)
    ):
        restore_changed_effects(inquiry, found, alpha)
    oriented = orient(inquiry, found, background, hidden, collider_rule, repair)
    if independent_changes and table.contexts and not watch.cut_short:
        orient_by_changes(test.table, found.order, oriented)

    if confounded_index is not None:
        metadata["confounded_index"] = bool(confounded_index)
    metadata |= {"max_depth": None if max_depth is None else int(max_depth), "repair": bool(repair)}
    if collider_rule != "sepsets":
        triples = oriented.ambiguous_triples.tolist()
        metadata["ambiguous_triples"] = sorted([min(a, b), z, max(a, b)] for a, z, b in triples)
    kind: Kind = "pag" if hidden else "cpdag" if background.marks is None else "mpdag"
    return as_result(inquiry, oriented, kind, alpha, metadata)


def as_result(
    inquiry: Inquiry, oriented: Oriented, kind: Kind, alpha: float, metadata: dict[str, Any]
) -> StructureOutput:
    table, edges = inquiry.test.table, oriented.edges
    ends, textbook = oriented.ends, oriented.textbook
    if kind != "pag":
        ends, textbook = (np.where(marks == CIRCLE, TAIL, marks) for marks in (ends, textbook))
    marks = np.zeros((table.n_columns,) * 2, np.int8)
    marks[edges, edges[:, ::-1]] = ends
    d = table.n_variables
    structure = GraphStructure(
        np.ascontiguousarray(marks[:d, :d]), kind if oriented.is_valid else "pdag", table.labels
    )
    metadata |= {
        **inquiry.metadata(),
        "tie_break": config.tie_break,
        "n_rows": table.n_rows_in_all,
        "conflicts": conflicts_of(table, edges, textbook, ends),
        "cut_short": inquiry.watch.cut_short,
    }
    confounded = metadata.get("confounded_index")
    if confounded is not None:
        lists = [_context_edges(table, marks, context) for context in range(d, table.n_columns)]
        metadata["context_edges"] = dict(zip(table.contexts, lists, strict=True))
        if len(lists) <= 1:
            metadata["index_edges"] = lists[0] if lists else []
    record = (inquiry.strength, inquiry.witness, inquiry.sets, inquiry.test.p_values)

    def evidence() -> Evidence:  # worked out only if someone asks for it
        tests = _pair_tests(table.names, alpha, *record)
        changes = list_changes(table, marks, kind == "pag", bool(confounded), alpha)
        return Evidence(_edge_columns(structure, oriented, tests), tests, changes)

    return StructureOutput(structure, metadata, evidence)


def _context_edges(table: Table, marks: Array, context: int) -> list[list[Any]]:
    children = marks[context, : table.n_variables].nonzero()[0].tolist()
    return [[table.names[v], typed_edge((0, 1), (marks[context, v], ARROW))[2]] for v in children]


def conflicts_of(table: Table, edges: Array, textbook: Array, ends: Array) -> list[dict[str, Any]]:
    """One entry for each edge whose marks repair changed, in column order."""
    changed = (textbook != ends).any(axis=1)
    rows = np.hstack([edges[changed], textbook[changed], ends[changed]]).tolist()
    rows = sorted(row if row[0] < row[1] else [row[i ^ 1] for i in range(6)] for row in rows)
    names = table.names
    return [
        {
            "a": names[a],
            "b": names[b],
            "textbook": _DRAWN[was_a, was_b],
            "result": _DRAWN[at_a, at_b],
        }
        for a, b, was_a, was_b, at_a, at_b in rows
    ]


def _pair_tests(
    names: list[Any], alpha: float, strength: Array, witness: Array, sets: Array, p_values: Any
) -> PairTests:
    upper = np.triu(np.ones(strength.shape, bool), 1)
    strengths, first = strength[upper], witness[upper]
    terminators = np.flatnonzero(sets < 0)
    sizes = terminators[np.searchsorted(terminators, first)] - first
    members, (a, b) = sets.tolist(), np.nonzero(upper & (witness > 0))
    spans = zip(
        a.tolist(), b.tolist(), first[first > 0].tolist(), sizes[first > 0].tolist(), strict=True
    )
    given = {(x, y): sorted(members[start : start + size]) for x, y, start, size in spans}
    return PairTests(
        names, np.where(np.isinf(strengths), np.nan, p_values(strengths, sizes)), given, alpha
    )


def _edge_columns(
    structure: GraphStructure, oriented: Oriented, tests: PairTests
) -> dict[str, list[Any]]:
    ends = np.stack([oriented.edges, oriented.edges[:, ::-1]], axis=2).reshape(-1, 2).tolist()
    rules = dict(
        zip(map(tuple, ends), map(rule_name, oriented.rules.ravel().tolist()), strict=True)
    )
    pairs = [(a, b) for a, b, _ in structure.edge_positions]
    weakest = [tests.of(a, b) for a, b in pairs]
    return {
        "p_value": [p for p, _ in weakest],
        "given": [given for _, given in weakest],
        "source_rule": [rules[a, b] for a, b in pairs],
        "target_rule": [rules[b, a] for a, b in pairs],
    }
