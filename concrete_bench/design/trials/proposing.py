"""Sample candidates for trials, and rank them with the acquisition function."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from concrete_bench import columns
from concrete_bench.arrays import Floats, Ints
from concrete_bench.design import preconditions
from concrete_bench.design.problem import (
    ASSURED_EARLY,
    ASSURED_SLUMP,
    DOMAIN,
    EARLY,
    SLUMP,
    Problem,
)
from concrete_bench.design.rules.rule import Rule, is_feasible, linear_measures, linear_rules
from concrete_bench.design.search.blends import Blends, Corners
from concrete_bench.design.search.choosing import MEETS, Selection, best_tested
from concrete_bench.design.search.evolution import BLEND_SIZE, Pool, mutate, pareto_order
from concrete_bench.design.search.relaxing import NoMixError
from concrete_bench.design.trials.acquisition import choose_trials
from concrete_bench.errors import UserError
from concrete_bench.notes import Note, Remedy

EXPECTED, CHANCE = "expected strength", "chance of reaching the strength"
_SAMPLE_SIZE, _MOST_CANDIDATES = 12_000, 2_500
#: How far past a tested mix a trial may go, as a share of its distance from another.
_MOST_EXTRAPOLATION = 0.3
# Blends that promise to save less than this share are not worth a batch.
_LEAST_SAVING = 0.005
_VOLUME_ROOM = 0.01


@dataclass
class Trials:
    """The planner of trials for one problem.

    It seeks a saving once some tested mix meets the request, and strength until then.
    """

    problem: Problem
    tested: Pool

    def __post_init__(self) -> None:
        problem = self.problem
        self.seeks_saving = bool(problem.objective and self.tested.measures[MEETS].any())
        if self.seeks_saving:
            try:
                preconditions.check_amounts(problem.ingredients, problem.predictor.result)
            except UserError as error:
                remedy = Remedy("Or seek strength alone", {"minimise": "nothing"})
                raise UserError(error.note, remedy) from None
        self._strengths = problem.tested.at_design_age()
        # A trial is an experiment, so the prediction must meet these limits, not its lower bound.
        predicted = {ASSURED_EARLY: EARLY, ASSURED_SLUMP: SLUMP, SLUMP: SLUMP}
        by_model = [
            replace(r, name=predicted[r.name]) for r in problem.rules if r.name in predicted
        ]
        self.rules = [*by_model, *problem.asked_rules]

    def among_candidates(self, X: pd.DataFrame, names: Sequence[str]) -> Selection:
        """Return the user's candidates that are most worth casting, or raise NoMixError."""
        if self.seeks_saving:
            self.problem.check_factors(pd.concat([X, self.tested.X]))
        pool = Pool(X, self.problem.measure(X))
        rows = np.flatnonzero(is_feasible(self.rules, pool.measures))
        if not len(rows):
            raise NoMixError(pool, self.rules, "the candidates")
        if left_out := len(pool) - len(rows):
            message = f"{left_out} candidate(s) break a rule, and are left out."
            self.problem.notes.append(Note(message, "infeasible_candidates"))
        mixes, order = self._ranked(pool.take(rows))
        labels = [f"trial {rank}: {names[row]}" for rank, row in enumerate(rows[order], 1)]
        return Selection(mixes, labels, pool)

    def among_blends(self) -> Selection:
        """Return the new mixes that are most worth casting.

        They are blends inside the tested domain if those promise a saving. Otherwise mixes a little
        beyond the tested ones are considered too.
        """
        problem = self.problem
        if self.seeks_saving:
            problem.check_factors(self.tested.X)
        footprints = self.tested.measures.get(
            problem.objective, pd.Series(np.zeros(len(self.tested)))
        )
        order = pareto_order(footprints, pd.Series(self._strengths[problem.parents]))
        of_table = [r for r in problem.table_rules if r.name != DOMAIN]
        inside = [*self.rules, *problem.table_rules]
        corners = Corners(problem, inside, order)
        pool = self._sample(corners, inside, may_extrapolate=False)
        mixes = self._ranked(pool)[0] if len(pool) else pool
        if not self._promise_a_saving(mixes):
            beyond = [*self.rules, *map(_loosened, of_table)]
            pool = Pool.joined([pool, self._sample(corners, beyond, may_extrapolate=True)])
            if not len(pool):
                self._refuse(Corners(problem, [], order), beyond)
            mixes = self._ranked(pool)[0]
        return Selection(mixes, [f"trial {rank + 1}" for rank in range(len(mixes))], pool)

    def _refuse(self, corners: Corners, rules: Sequence[Rule]) -> None:
        """Raise the error that says why no trial could be drawn."""
        firm = [rule for rule in rules if not rule.can_be_relaxed]
        if not len(pool := self._sample(corners, firm, may_extrapolate=True)):
            raise UserError(
                "Trials are made from two or more different mixes of the same materials, and the "
                "table has none.",
                Remedy("List the mixes that you could cast", {"candidates": None}),
                code="too_few_mixes",
            )
        raise NoMixError(pool, rules, "the mixes near the tested ones")

    def _sample(self, corners: Corners, rules: Sequence[Rule], may_extrapolate: bool) -> Pool:
        """Sample new mixes that keep the rules, preferring any that would save something."""
        problem, random = self.problem, np.random.default_rng(self.problem.request.seed)
        starts = corners.as_blends(BLEND_SIZE).take(
            corners.draw(np.arange(len(corners)), _SAMPLE_SIZE, random)
        )
        if may_extrapolate:
            moved = _extrapolate(starts, corners, random)
        else:
            moved = mutate(mutate(starts, corners, random), corners, random)
        X = corners.mixes(moved, may_extrapolate)
        X = X[~pd.concat([self.tested.X, X]).duplicated().to_numpy()[len(self.tested) :]]
        linear, description = linear_rules(rules), problem.predictor.tested.description
        X = X[is_feasible(linear, linear_measures(linear, X)) & description.can_be_cast(X)]
        if self.seeks_saving and len(X):
            saves = self._savings(problem.measure_inputs(X)) > 0
            X = X.iloc[np.argsort(~saves, kind="stable")]
        X = X.head(_MOST_CANDIDATES).reset_index(drop=True)
        if X.empty:
            return Pool(X, pd.DataFrame())
        pool = Pool(X, problem.measure(X))
        return pool.take(np.flatnonzero(is_feasible(rules, pool.measures)))

    def _savings(self, measures: pd.DataFrame) -> Floats:
        """Return each mix's saving, as a share of the best tested mix's footprint."""
        footprint, best = self.problem.objective, best_tested(self.problem, self.tested)
        measures_of_tested = self.tested.measures[footprint]
        least = measures_of_tested.max() if best is None else measures_of_tested[best]
        return 1 - measures[footprint].to_numpy() / least

    def _promise_a_saving(self, mixes: Pool) -> bool:
        """Return whether there are enough mixes, and one has a worthwhile expected saving."""
        if not (self.seeks_saving and len(mixes) >= (self.problem.request.trials or 0)):
            return False
        return (mixes.measures[CHANCE] * self._savings(mixes.measures)).max() >= _LEAST_SAVING

    def _ranked(self, pool: Pool) -> tuple[Pool, Ints]:
        """Return the mixes to cast with their forecasts, best first, and their rows in ``pool``."""
        problem, is_known = self.problem, np.isfinite(self._strengths)
        inputs = [name for name in problem.tested.X if name != columns.AGE]
        known, laboratory = problem.tested.X[is_known], problem.predictor.laboratory
        prior_means: tuple[Floats | float, Floats | float] = 0.0, 0.0
        if laboratory.learns_from_others:
            prior_means = laboratory.predict(known), laboratory.predict(pool.X)
        found = choose_trials(
            known[inputs],
            self._strengths[is_known],
            pool.X[inputs],
            problem.request.trials or 0,
            problem.strength.limit,
            self._savings(pool.measures) if self.seeks_saving else None,
            prior_means,
        )
        mixes = pool.take(found.index.to_numpy())
        mixes.measures[[EXPECTED, CHANCE]] = found[["expected", "chance"]].to_numpy()
        return mixes, found.index.to_numpy()


def _extrapolate(starts: Blends, corners: Corners, random: np.random.Generator) -> Blends:
    """Return blends that extrapolate from each corner, away from another of its family."""
    members, weights = starts.corners.copy(), starts.weights.copy()
    members[:, 1] = corners.draw_relatives(members[:, 0], random)
    weights[:, 1] = -random.uniform(0, _MOST_EXTRAPOLATION, len(starts))
    weights[:, 0] -= weights[:, 1]
    return Blends(members, weights)


def _loosened(rule: Rule) -> Rule:
    """Return a rule that was derived from the tested mixes, with any limit on volume widened."""
    room = 0.0 if rule.quantity is None else _VOLUME_ROOM
    return replace(rule, limit=rule.limit * (1 + (room if rule.sense == "at most" else -room)))
