"""Draw the candidates for trials, and have them ranked."""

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
from concrete_bench.design.rules.rule import Rule, are_linear, keep, linear_measures
from concrete_bench.design.search.blends import Blends, Corners
from concrete_bench.design.search.choosing import MEETS, Choice, best_tested
from concrete_bench.design.search.evolution import WIDTH, Pool, by_promise, mutated
from concrete_bench.design.search.relaxing import NoMixError
from concrete_bench.design.trials.acquisition import choose_trials
from concrete_bench.errors import UserError
from concrete_bench.notes import Remedy

EXPECTED, CHANCE = "expected strength", "chance of reaching the strength"
_DRAWN, _MOST_CANDIDATES = 12_000, 2_500
#: How far past a tested mix a trial may go, as a share of its distance from another.
_BEYOND = 0.3
# Blends that promise to save less than this share are not worth a batch.
_LEAST_SAVING = 0.005
_VOLUME_ROOM = 0.01


@dataclass
class Trials:
    """Seek a saving once some tested mix meets the request, and strength until then."""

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
        # A trial is cast to find out, so its prediction need only reach these limits.
        predicted = {ASSURED_EARLY: EARLY, ASSURED_SLUMP: SLUMP, SLUMP: SLUMP}
        by_model = [
            replace(r, name=predicted[r.name]) for r in problem.rules if r.name in predicted
        ]
        self.rules = [*by_model, *problem.asked_rules]

    def among_candidates(self, X: pd.DataFrame, names: Sequence[str]) -> Choice:
        if self.seeks_saving:
            self.problem.ask_for_factors(pd.concat([X, self.tested.X]))
        pool = Pool(X, self.problem.measure(X))
        rows = np.flatnonzero(keep(self.rules, pool.measures))
        if not len(rows):
            raise NoMixError(pool, self.rules, "the candidates")
        if left_out := len(pool) - len(rows):
            self.problem.notes.append(f"{left_out} candidate(s) break a rule, and are left out.")
        mixes, order = self._ranked(pool.take(rows))
        labels = [f"trial {rank}: {names[row]}" for rank, row in enumerate(rows[order], 1)]
        return Choice(mixes, labels, pool)

    def among_blends(self) -> Choice:
        problem = self.problem
        if self.seeks_saving:
            problem.ask_for_factors(self.tested.X)
        footprints = self.tested.measures.get(
            problem.objective, pd.Series(np.zeros(len(self.tested)))
        )
        order = by_promise(footprints, pd.Series(self._strengths[problem.parents]))
        of_table = [r for r in problem.table_rules if r.name != DOMAIN]
        inside = [*self.rules, *problem.table_rules]
        corners = Corners(problem, inside, order)
        pool = self._drawn(corners, inside, may_go_beyond=False)
        mixes = self._ranked(pool)[0] if len(pool) else pool
        if not self._promise_a_saving(mixes):
            beyond = [*self.rules, *map(_with_room, of_table)]
            pool = Pool.joined([pool, self._drawn(corners, beyond, may_go_beyond=True)])
            if not len(pool):
                self._refuse(Corners(problem, [], order), beyond)
            mixes = self._ranked(pool)[0]
        return Choice(mixes, [f"trial {rank + 1}" for rank in range(len(mixes))], pool)

    def _refuse(self, corners: Corners, rules: Sequence[Rule]) -> None:
        firm = [rule for rule in rules if not rule.can_be_relaxed]
        if not len(pool := self._drawn(corners, firm, may_go_beyond=True)):
            raise UserError(
                "Trials are made from two or more different mixes of the same materials, and the "
                "table has none.",
                Remedy("List the mixes that you could cast", {"candidates": None}),
                code="too_few_mixes",
            )
        raise NoMixError(pool, rules, "the mixes near the tested ones")

    def _drawn(self, corners: Corners, rules: Sequence[Rule], may_go_beyond: bool) -> Pool:
        """Draw new mixes that keep the rules; first those that would save something."""
        problem, random = self.problem, np.random.default_rng(self.problem.request.seed)
        starts = corners.alone(WIDTH).take(corners.drawn(np.arange(len(corners)), _DRAWN, random))
        if may_go_beyond:
            moved = _stepped_back(starts, corners, random)
        else:
            moved = mutated(mutated(starts, corners, random), corners, random)
        X = corners.mixes(moved, may_go_beyond)
        X = X[~pd.concat([self.tested.X, X]).duplicated().to_numpy()[len(self.tested) :]]
        linear, description = are_linear(rules), problem.predictor.tested.description
        X = X[keep(linear, linear_measures(linear, X)) & description.can_be_cast(X)]
        if self.seeks_saving and len(X):
            saves = self._savings(problem.measure_inputs(X)) > 0
            X = X.iloc[np.argsort(~saves, kind="stable")]
        X = X.head(_MOST_CANDIDATES).reset_index(drop=True)
        if X.empty:
            return Pool(X, pd.DataFrame())
        pool = Pool(X, problem.measure(X))
        return pool.take(np.flatnonzero(keep(rules, pool.measures)))

    def _savings(self, measures: pd.DataFrame) -> Floats:
        """As a share of the best tested mix's footprint."""
        footprint, best = self.problem.objective, best_tested(self.problem, self.tested)
        measures_of_tested = self.tested.measures[footprint]
        least = measures_of_tested.max() if best is None else measures_of_tested[best]
        return 1 - measures[footprint].to_numpy() / least

    def _promise_a_saving(self, mixes: Pool) -> bool:
        if not (self.seeks_saving and len(mixes) >= (self.problem.request.trials or 0)):
            return False
        return (mixes.measures[CHANCE] * self._savings(mixes.measures)).max() >= _LEAST_SAVING

    def _ranked(self, pool: Pool) -> tuple[Pool, Ints]:
        problem, is_known = self.problem, np.isfinite(self._strengths)
        inputs = [name for name in problem.tested.X if name != columns.AGE]
        found = choose_trials(
            problem.tested.X.loc[is_known, inputs],
            self._strengths[is_known],
            pool.X[inputs],
            problem.request.trials or 0,
            problem.strength.limit,
            self._savings(pool.measures) if self.seeks_saving else None,
        )
        mixes = pool.take(found.index.to_numpy())
        mixes.measures[[EXPECTED, CHANCE]] = found[["expected", "chance"]].to_numpy()
        return mixes, found.index.to_numpy()


def _stepped_back(starts: Blends, corners: Corners, random: np.random.Generator) -> Blends:
    """Step from each corner away from another of its family."""
    members, weights = starts.corners.copy(), starts.weights.copy()
    members[:, 1] = corners.relatives(members[:, 0], random)
    weights[:, 1] = -random.uniform(0, _BEYOND, len(starts))
    weights[:, 0] -= weights[:, 1]
    return Blends(members, weights)


def _with_room(rule: Rule) -> Rule:
    room = _VOLUME_ROOM * (rule.quantity is not None)
    return replace(rule, limit=rule.limit * (1 + (room if rule.sense == "at most" else -room)))
