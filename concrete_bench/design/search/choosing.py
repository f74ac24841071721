"""Choose the recommended mix and its alternatives, among blends or among a user's candidates."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench import columns
from concrete_bench.arrays import Ints
from concrete_bench.core.store.result import production_notes
from concrete_bench.design.conditions import condition_names
from concrete_bench.design.preconditions import MORE_TRIALS
from concrete_bench.design.problem import ASSURED, ASSURED_EARLY, ASSURED_SLUMP, SLUMP, Problem
from concrete_bench.design.rules.durability import AIR_CONTENT
from concrete_bench.design.rules.rule import Rule, is_feasible, linear_rules
from concrete_bench.design.search.blends import Corners
from concrete_bench.design.search.evolution import Goal, Goals, Pool, pareto_order, search
from concrete_bench.design.search.relaxing import (
    NoMixError,
    Relaxation,
    relaxed_goal,
    single_relaxations,
)
from concrete_bench.errors import UserError
from concrete_bench.importer.frames import table_of_new_mixes
from concrete_bench.importer.layout import Table, read_table
from concrete_bench.importer.new_mixes import read_new_mixes
from concrete_bench.importer.values import ColumnReader
from concrete_bench.notes import Note, Remedy
from concrete_bench.prediction.predictor import mix_label

RECOMMENDED = "recommended"
_GENERATIONS, _OFFSPRING = 20, 400
_GENERATIONS_TO_RELAX, _OFFSPRING_TO_RELAX = 8, 150
_ALTERNATIVES = 3
# An alternative differs from each mix before it by this share of some ingredient's tested range.
_LEAST_DIFFERENCE = 0.12
# A rule may hold the search back if a good mix's slack is under this many times the binding slack.
_NEAR_LIMIT = 6

MOST_CANDIDATES = 5_000
Candidates: TypeAlias = pd.DataFrame | ColumnReader | str | os.PathLike[str]

MEASURED, MEASURED_EARLY, MEASURED_SLUMP = "measured", "measured early", "measured slump"
MEETS = "meets the request"


@dataclass(frozen=True, eq=False)
class Selection:
    """The mixes that a search has chosen, and all that it has tried."""

    #: The chosen mixes, the recommended one first, and a name that says what sets each apart.
    mixes: Pool
    names: Sequence[str]
    #: Every mix that was tried.
    tried: Pool


def choose_blends(problem: Problem) -> Selection:
    """Search the blends of tested mixes, and choose the best one and its alternatives.

    If none is feasible, search again without some rules, so that NoMixError can say which to relax.
    """
    X = problem.conditions.apply_to(problem.tested.X.iloc[problem.parents]).reset_index(drop=True)
    problem.check_factors(X)
    parents = Pool(X, problem.measure(X))
    footprints = parents.measures.get(problem.objective, pd.Series(np.zeros(len(X))))
    order, goals = pareto_order(footprints, parents.measures[ASSURED]), Goals(problem, parents)

    def tried(
        rules: Sequence[Rule], wanted: Sequence[Goal], generations: int, offspring: int
    ) -> Pool:
        return search(
            problem, Corners(problem, rules, order), rules, wanted, generations, offspring
        )

    def nearest(relaxed: Sequence[Rule]) -> Pool:
        goal = relaxed_goal(problem.rules, relaxed)
        return tried(goal.rules, [goal], _GENERATIONS_TO_RELAX, _OFFSPRING_TO_RELAX)

    wanted = [goals.best, *(goal for _, goal in goals.alternatives()), *goals.trade_off()]
    wanted += goals.with_least_factors()
    pool = tried(problem.rules, wanted, _GENERATIONS, _OFFSPRING)
    if not (len(pool) and len(goals.best.ranked(pool))):
        pool = Pool.joined([pool, *(nearest([rule]) for rule in _limiting_rules(problem, pool))])
        if not single_relaxations(pool, problem.rules):
            relaxable = [rule for rule in problem.rules if rule.can_be_relaxed]
            pool = Pool.joined([pool, nearest(relaxable)])
    return _choose(problem, pool, goals, "the blends of tested mixes")


def choose_candidates(problem: Problem, X: pd.DataFrame, names: Sequence[str]) -> Selection:
    """Choose the best of the user's candidates and its alternatives, or raise NoMixError."""
    problem.check_factors(X)
    pool = Pool(X, problem.measure(X))
    return _choose(problem, pool, Goals(problem, pool), "the candidates", names)


def _limiting_rules(problem: Problem, pool: Pool) -> list[Rule]:
    """Return the linear rules that may be why no mix is feasible.

    The search never tries a mix that breaks a linear rule, so no violation points to them. A rule
    is suspected instead if the most nearly feasible mixes are close to its limit.
    """
    linear = linear_rules(problem.rules)
    if not len(pool):
        return linear
    by_the_model = [r for r in problem.rules if r.can_be_relaxed and r not in linear]
    nearest = pool.measures.iloc[relaxed_goal(problem.rules, by_the_model).ranked(pool)[:20]]
    return [
        rule
        for rule in linear
        if nearest.empty
        or rule.slack(nearest).min() <= _NEAR_LIMIT * rule.binding_share * rule.scale
    ]


def _advice(problem: Problem, relaxations: Sequence[Relaxation]) -> list[Remedy]:
    """Return the remedies for a NoMixError: a lower class, the aggregate's size, more trials."""
    weaker = [r.limit for r in relaxations if r.rule is problem.strength]
    served = filter(None, (problem.describe_class_for(mean) for mean in weaker))
    remedies = [Remedy(sentence.removesuffix(".")) for sentence in served]
    if any(relaxation.rule.name == AIR_CONTENT for relaxation in relaxations):
        remedies += problem.exposure.air_remedies()
    changes = production_notes(problem.predictor.result)
    return [*remedies, *(Remedy(note.message.removesuffix(".")) for note in changes), MORE_TRIALS]


def _choose(
    problem: Problem, pool: Pool, goals: Goals, among: str, names: Sequence[str] = ()
) -> Selection:
    """Choose the best feasible mix of a pool, and alternatives that clearly differ from it."""
    if not (len(pool) and is_feasible(problem.rules, pool.measures).any()):
        raise NoMixError(pool, problem.rules, among, partial(_advice, problem))
    ranked = goals.best.ranked(pool)
    tested = problem.ingredients.amounts(problem.tested.X).replace(np.inf, np.nan)
    spread = (tested.max() - tested.min()).replace(0, np.inf)
    points = (pool.amounts(problem.ingredients) / spread).to_numpy(float)
    chosen = {int(ranked[0]): RECOMMENDED}

    def are_different(rows: Ints) -> NDArray[np.bool_]:
        gaps = np.abs(points[rows, None] - points[list(chosen)]).max(axis=2)
        return gaps.min(axis=1) >= _LEAST_DIFFERENCE

    for name, goal in goals.alternatives():
        best = goal.ranked(pool)[:1]
        if len(chosen) <= _ALTERNATIVES and are_different(best).any():
            chosen[int(best[0])] = name
    for number in range(1, _ALTERNATIVES + 2 - len(chosen)):
        if len(others := ranked[are_different(ranked)]):
            chosen[int(others[0])] = f"alternative {number}"
    labels = [f"{label}: {names[row]}" if names else label for row, label in chosen.items()]
    return Selection(pool.take(list(chosen)), labels, pool)


def read_candidates(problem: Problem, given: Candidates) -> tuple[pd.DataFrame, list[str]]:
    """Return the distinct candidates at the design's age, and their names.

    Notes on how they were read are added to the problem's.
    """
    predictor, conditions = problem.predictor, problem.conditions
    reader = given if isinstance(given, ColumnReader) else ColumnReader(_table(given, problem))
    if len(reader.table.cells) > MOST_CANDIDATES:
        raise UserError(
            f"A design takes at most {MOST_CANDIDATES:,} candidates.", code="too_many_candidates"
        )
    recipe = [name for name in predictor.tested.X if name not in conditions.values]
    new = read_new_mixes(reader, predictor.tested, recipe)
    # A candidate keeps its own curing, unless the request fixes that.
    set_here = (columns.AGE, columns.SPECIMEN, *problem.fixed_conditions)
    values = {n: v for n, v in conditions.values.items() if n in set_here or n not in new.X}
    X = new.X.assign(**values)[list(predictor.tested.X)]
    predictor.refuse_impossible(replace(new, X=X, ages=None))
    problem.notes += reader.notes

    is_wanted = ~X.duplicated()
    for name, level in problem.levels.items():
        is_wanted &= X[name] == level
    for reason, is_untested in new.untested.items():
        if is_untested.any():
            message = f"{is_untested.sum()} candidate(s) are left out: {reason}."
            problem.notes.append(Note(message, "untested_candidates"))
            is_wanted &= ~is_untested
    if not is_wanted.any():
        raise UserError(
            "No candidate is of the materials that were tested and asked for.", code="no_candidate"
        )
    names = [mix_label(line, new.names[line]) for line in X.index[is_wanted]]
    return X[is_wanted].reset_index(drop=True), names


def _table(given: object, problem: Problem) -> Table:
    if isinstance(given, pd.DataFrame):
        return table_of_new_mixes(given, problem.predictor.tested)
    if isinstance(given, str | os.PathLike):
        return read_table(Path(given), are_to_predict=True)
    raise UserError(
        "Give the candidates as a DataFrame with named columns, or as a file.", code="wrong_type"
    )


def tested_pool(problem: Problem) -> Pool:
    """Return the problem's parents with their measured results, and which meet the request."""
    tested, request, rows = problem.tested, problem.request, problem.parents
    X = tested.X.iloc[rows].reset_index(drop=True)
    measures = problem.measure_inputs(X).assign(**{MEASURED: tested.measured()[rows]})
    if request.early_age:
        measures[MEASURED_EARLY] = tested.measured(request.early_age)[rows]
    if problem.slump:
        slumps = problem.slump.tested
        recipe = [name for name in slumps.X if name not in condition_names(slumps)]
        means = slumps.X[recipe].assign(**{MEASURED_SLUMP: problem.slump.laboratory.results})
        means = means.groupby(recipe, as_index=False, dropna=False).mean()
        measures[MEASURED_SLUMP] = X[recipe].merge(means, "left")[MEASURED_SLUMP]
    results = {
        problem.strength.name: MEASURED,
        ASSURED_EARLY: MEASURED_EARLY,
        ASSURED_SLUMP: MEASURED_SLUMP,
        SLUMP: MEASURED_SLUMP,
    }
    by_results = [replace(r, name=results[r.name]) for r in problem.rules if r.name in results]
    return Pool(
        X, measures.assign(**{MEETS: is_feasible([*by_results, *problem.asked_rules], measures)})
    )


def best_tested(problem: Problem, tested: Pool) -> int | None:
    """Return the position of the best tested mix that meets the request, or None."""
    measures = tested.measures
    aims = measures[problem.objective] if problem.objective else -measures[MEASURED]
    aims = aims[measures[MEETS] & np.isfinite(aims)]
    return None if aims.empty else int(pd.Series(aims).idxmin())
