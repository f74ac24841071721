"""Answer a design request with a fitted run. Nothing here writes files or tracks in MLflow."""

from __future__ import annotations

import numpy as np
import pandas as pd

from concrete_bench.core.data.studies import NEW_STUDY
from concrete_bench.core.store.result import production_notes
from concrete_bench.design.answer import sentences, tables
from concrete_bench.design.answer.design import Design
from concrete_bench.design.footprints import FOOTPRINTS
from concrete_bench.design.problem import ASSURED, Problem
from concrete_bench.design.request import DesignRequest
from concrete_bench.design.rules.rule import Rule, is_feasible
from concrete_bench.design.search.choosing import (
    MEASURED,
    MEETS,
    Candidates,
    Selection,
    best_tested,
    choose_blends,
    choose_candidates,
    read_candidates,
    tested_pool,
)
from concrete_bench.design.search.evolution import Pool, pareto_front
from concrete_bench.design.trials.proposing import Trials
from concrete_bench.prediction.predictor import Predictor

BEST_TESTED = "best tested"
_MOST_SHOWN, _MOST_ON_THE_FRONT = 6, 60
# A clearly better mix has under this share of the footprint. The saving exceeds the search's
# penalty for a trace of an ingredient.
_CLEARLY_BETTER = 0.97


def design(
    predictor: Predictor,
    request: DesignRequest,
    slump: Predictor | None = None,
    candidates: Candidates | None = None,
) -> Design:
    """Return the design, or the trials, that the request asks for.

    ``slump`` predicts the slump of the same table. The mixes are chosen among ``candidates`` if
    those are given, and otherwise among blends of the tested mixes.
    """
    predictor = predictor.for_study(request.study)
    if slump is not None and predictor.laboratory.study != slump.laboratory.study:
        has_slumps = predictor.laboratory.study in slump.studies
        slump = slump.for_study(predictor.laboratory.study if has_slumps else NEW_STUDY)
    problem = Problem(predictor, request, slump, candidates is not None)
    tested = tested_pool(problem)
    offered = None if candidates is None else read_candidates(problem, candidates)
    if request.trials:
        trials = Trials(problem, tested)
        choice = trials.among_candidates(*offered) if offered else trials.among_blends()
        rules, mixes = trials.rules, tables.trials_table(problem, choice.mixes, choice.names)
        summary = list(sentences.describe_trials(problem, trials.seeks_saving, len(choice.mixes)))
    else:
        choice = choose_candidates(problem, *offered) if offered else choose_blends(problem)
        rules, mixes = problem.rules, tables.mixes_table(problem, choice.mixes, choice.names)
        summary = list(sentences.describe_recommendation(problem, choice))
        summary += sentences.describe_stand_ins(problem, choice)

    row = best_tested(problem, tested)
    best = tested.take([] if row is None else [row])
    names = [] if row is None else [problem.tested.names[problem.parents[row]]]
    rules_table = tables.rules_table(
        problem, rules, choice.mixes.take([0]), _blocking_rules(problem, choice)
    )
    if not request.trials:
        summary.append(sentences.describe_binding_rules(rules_table, offered is None))
    summary += sentences.describe_best_tested(problem, tested, best, names)
    shown = choice.mixes.take(list(range(min(len(choice.mixes), _MOST_SHOWN))))
    headers = [*choice.names[: len(shown)], *[BEST_TESTED] * len(best)]
    if len(shown) < len(choice.mixes):
        summary.append(f"The first {len(shown)} are shown, and the sheet has them all.")
    footprints = {footprint: tested.measures[name] for footprint, name in FOOTPRINTS.items()}
    changes = production_notes(predictor.result)
    return Design(
        request=request,
        run=predictor.result,
        required=problem.strength.limit,
        mixes=mixes,
        batch=tables.batch_table(problem, Pool.joined([shown, best]), headers),
        rules=rules_table,
        best_tested=tables.mixes_table(problem, best, names).drop(columns="origin"),
        front=_front_table(problem, choice.tried),
        tested=pd.DataFrame(
            {"mix": np.array(problem.tested.names)[problem.parents], **footprints}
        ).assign(measured=tested.measures[MEASURED], meets_request=tested.measures[MEETS]),
        factors=problem.footprints.figures(),
        footprint_units={name: problem.footprints.unit(name) for name in FOOTPRINTS},
        summary=[*changes, *summary],
        notes=[note for note in dict.fromkeys(sentences.notes(problem)) if note not in changes],
        tested_rows=tables.tested_rows_table(problem) if request.trials else pd.DataFrame(),
    )


def _blocking_rules(problem: Problem, choice: Selection) -> list[Rule]:
    """Return each rule whose removal alone would admit a mix with a clearly lower CO₂ or cost."""
    if problem.request.trials or not problem.objective:
        return []
    footprints = choice.tried.measures[problem.objective]
    limit = _CLEARLY_BETTER * choice.mixes.measures[problem.objective].iloc[0]
    better = choice.tried.measures[footprints < limit]
    return [
        rule
        for rule in problem.rules
        if rule.can_be_relaxed
        and is_feasible([r for r in problem.rules if r is not rule], better).any()
    ]


def _front_table(problem: Problem, tried: Pool) -> pd.DataFrame:
    """Tabulate the Pareto front of footprint and assured strength, under all the other rules."""
    footprint = problem.objective or FOOTPRINTS["co2"]
    others = [rule for rule in problem.rules if rule is not problem.strength]
    is_known = tried.measures[footprint].notna() & (not problem.request.trials)
    pool = tried.take(np.flatnonzero(is_feasible(others, tried.measures) & is_known))
    rows = pareto_front(pool.measures[footprint].to_numpy(), pool.measures[ASSURED].to_numpy())
    strengths = pool.measures[ASSURED].to_numpy()[rows]
    if len(rows) > _MOST_ON_THE_FRONT:
        steps = [
            *np.linspace(strengths[0], strengths[-1], _MOST_ON_THE_FRONT),
            problem.strength.limit,
        ]
        rows = rows[np.unique(np.searchsorted(strengths, steps).clip(max=len(rows) - 1))]
    return tables.mixes_table(
        problem, pool.take(rows), [f"front {n + 1}" for n in range(len(rows))]
    )
