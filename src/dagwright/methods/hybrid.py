"""A graph found by score, then made a PAG: GFCI and BOSS-FCI."""

from typing import Annotated, Any

import numpy as np

from dagwright.data.domains import is_split, with_contexts
from dagwright.data.inputs import as_table
from dagwright.data.table import Table
from dagwright.graph.draft import Draft
from dagwright.knowledge import Constraints, Knowledge
from dagwright.methods import arguments as arg
from dagwright.methods.boss import averages_by_default
from dagwright.methods.constraint_based import learn_by_tests
from dagwright.methods.fci import ConfoundedIndex
from dagwright.methods.score_based import score_metadata
from dagwright.result.output import StructureOutput
from dagwright.runtime.settings import resolve_seed
from dagwright.runtime.watch import Watch
from dagwright.scores.choice import make_score
from dagwright.scores.contexts import without_contexts
from dagwright.scores.interface import Options
from dagwright.search.adjacency import Adjacencies
from dagwright.search.background import Background
from dagwright.search.confounders import find_confounders
from dagwright.search.equivalence import search_classes
from dagwright.search.guided import search_guided
from dagwright.search.inquiry import Inquiry
from dagwright.search.order import search_orders
from dagwright.search.rules import rules_of

# The test that reads the columns as the score does, where their declared types would not say.
_TEST_FOR_SCORE = {
    "normal_scores": "normal_scores",
    "bdeu": "gsq",
    "multinomial": "gsq",
    "basis": "basis",
}

Refine = Annotated[
    bool,
    arg.Option("Find hidden causes by score. Otherwise tests find them, as in textbook GFCI."),
]


@arg.checked
def gfci(
    data: Any,
    env: arg.Env = None,
    *,
    score: arg.ScoreChoice = None,
    penalty: arg.Penalty = None,
    max_parents: arg.MaxParents = None,
    refine: Refine = False,
    alpha: arg.Alpha = 0.05,
    indep_test: arg.IndepTest = None,
    max_depth: arg.MaxDepth = None,
    categorical: arg.Categorical = None,
    confounded_index: ConfoundedIndex = True,
    env_type: arg.EnvType = "categorical",
    baseline: arg.Baseline = None,
    changes: arg.Changes = "any",
    knowledge: arg.PriorKnowledge = None,
    seed: arg.Seed = None,
    n_jobs: arg.Jobs = None,
    progress: arg.Progress = None,
    time_limit: arg.TimeLimit = None,
) -> StructureOutput:
    """Learn a PAG from the graph that `ges` finds, allowing hidden causes.

    This is GFCI (Ogarrio, Spirtes and Ramsey, 2016). `env` and its options are as in `fci_jci`.
    """
    watch = Watch(n_jobs, progress, time_limit)
    return learn_guided(
        "gfci",
        _table_of(data, env, categorical, env_type, baseline),
        watch,
        score=score,
        options=Options(penalty, None, max_parents, watch),
        restarts=None,
        refine=refine,
        knowledge=knowledge,
        seed=seed,
        alpha=alpha,
        indep_test=indep_test,
        max_depth=max_depth,
        confounded_index=confounded_index if env is not None or is_split(data) else None,
        changes=changes,
    )


@arg.checked
def boss_fci(
    data: Any,
    env: arg.Env = None,
    *,
    score: arg.ScoreChoice = None,
    penalty: arg.Penalty = None,
    restarts: arg.Restarts = None,
    max_parents: arg.MaxParents = None,
    refine: Refine = True,
    alpha: arg.Alpha = 0.01,
    indep_test: arg.IndepTest = None,
    max_depth: arg.MaxDepth = None,
    categorical: arg.Categorical = None,
    confounded_index: ConfoundedIndex = True,
    env_type: arg.EnvType = "categorical",
    baseline: arg.Baseline = None,
    changes: arg.Changes = "any",
    knowledge: arg.PriorKnowledge = None,
    seed: arg.Seed = None,
    n_jobs: arg.Jobs = None,
    progress: arg.Progress = None,
    time_limit: arg.TimeLimit = None,
) -> StructureOutput:
    """Learn a PAG from the graph that `boss` finds, allowing hidden causes.

    It is `gfci` with the better search. `env` and its options are as in `fci_jci`.
    """
    watch = Watch(n_jobs, progress, time_limit)
    return learn_guided(
        "boss_fci",
        _table_of(data, env, categorical, env_type, baseline),
        watch,
        score=score,
        options=Options(penalty, None, max_parents, watch),
        restarts=restarts,
        refine=refine,
        knowledge=knowledge,
        seed=seed,
        alpha=alpha,
        indep_test=indep_test,
        max_depth=max_depth,
        confounded_index=confounded_index if env is not None or is_split(data) else None,
        changes=changes,
    )


def _table_of(data: Any, env: Any, categorical: Any, env_type: str, baseline: Any) -> Table:
    if env is None and baseline is None and not is_split(data):
        return as_table(data, categorical)
    return with_contexts(data, env, categorical, env_type, baseline)


def learn_guided(
    algorithm: str,
    table: Table,
    watch: Watch,
    *,
    score: Any,
    options: Options,
    restarts: int | None,
    knowledge: Knowledge | None,
    seed: int | None,
    hidden: bool = True,
    refine: bool = True,
    indep_test: Any = None,
    **testing: Any,
) -> StructureOutput:
    """Search by score, and hand the graph to the steps of the test-based methods."""
    seed, restarts = resolve_seed(seed), None if restarts is None else int(restarts)
    metadata: dict[str, Any] = {"seed": seed, "refine": bool(refine)} if hidden else {"seed": seed}
    if indep_test is None and isinstance(score, str):
        indep_test = _TEST_FOR_SCORE.get(score)

    def guide(inquiry: Inquiry, background: Background, by_rank: bool) -> Adjacencies:
        bound = make_score(without_contexts(table, score), score, options)
        constraints = _constraints(knowledge, table, bound.table.n_variables)
        if algorithm == "gfci":
            bound, parents, rules, ranking, _ = search_classes(bound, constraints, True, watch)
        else:
            average = averages_by_default(bound, restarts)
            bound, dag = search_orders(bound, constraints, restarts, seed, watch, average=average)
            parents, ranking = dag.parents, bound.ranking(watch)
            rules, metadata["restarts"] = rules_of(bound, constraints)[0], restarts
        described = score_metadata(bound, parents)
        metadata.update((key, described[key]) for key in ("score", "penalty", "edge_cost"))
        graph = Draft.of(parents, ranking.argsort())
        if hidden and refine:
            find_confounders(bound, rules, ranking, graph, seed, watch)
        return search_guided(inquiry, background, by_rank, graph, ranking.argsort(), not refine)

    out = learn_by_tests(
        algorithm,
        table,
        watch,
        hidden=hidden,
        indep_test=indep_test,
        collider_rule="sepsets",
        knowledge=knowledge,
        repair=True,
        seed=seed,
        guide=guide,
        **testing,
    )
    out.metadata |= metadata
    return out


def _constraints(knowledge: Knowledge | None, table: Table, n_scored: int) -> Constraints | None:
    """The knowledge, and that nothing causes a context that is scored as a variable."""
    d = table.n_variables
    if n_scored == d:
        return knowledge.resolve(table.labels, d) if knowledge else None
    known = (knowledge or Knowledge()).resolve(table.labels, d)
    required, forbidden = (np.pad(m, (0, n_scored - d)) for m in (known.required, known.forbidden))
    forbidden[:d, d:] = True
    return Constraints(required, forbidden)
