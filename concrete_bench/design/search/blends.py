"""Make new mixes as blends: weighted means of tested mixes.

A blend keeps every sum that the tested mixes keep, the volume among them, and it is no drier than
they are. Limits on sums and ratios are linear in its weights, or nearly so, and a linear program
finds the blend that keeps them and is nearest to a given mix. Each blend is then checked.

A table's strongest mix seldom has its leanest binder, and blending alone cannot pair the two. So
the proportions of the binders are also exchanged between mixes.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import linprog

from concrete_bench import columns
from concrete_bench.arrays import Floats, Ints
from concrete_bench.concrete.batch import ratio
from concrete_bench.concrete.ingredient import BINDER
from concrete_bench.design.conditions import has_levels
from concrete_bench.design.problem import Problem
from concrete_bench.design.rules.rule import (
    ROUNDING,
    Rule,
    is_feasible,
    linear_measures,
    linear_rules,
)

_MOST_PARENTS, _MOST_PROJECTIONS = 1_500, 80
_MOST_RECIPIENTS, _EXCHANGES_EACH = 80, 3
_SIGNIFICANT_DIGITS, _EXACT_DECIMALS = 4, 6
_RELATIVE_STEP = 1e-4
# A corner is drawn with odds of 1 / (this + its rank), so this rank has half the odds of the best.
_RANK_OFFSET = 10

# These need no more water than cement does. Finer powders need more, so they are not exchanged.
_EXCHANGEABLE = (columns.CEMENT, "slag", "fly_ash", "limestone")
# A sum that the table keeps fixed may move by this share, since densities are not known exactly.
_BALANCE_SLACK = 0.001


@dataclass(frozen=True, eq=False)
class Blends:
    """Blends, one a row: the numbers of a few corners, and weights that add up to 1."""

    corners: Ints
    weights: Floats

    def __len__(self) -> int:
        return len(self.corners)

    @property
    def heaviest(self) -> Ints:
        """The corner with the largest weight in each blend."""
        return self.corners[np.arange(len(self)), self.weights.argmax(axis=1)]

    def take(self, rows: Ints) -> Blends:
        return Blends(self.corners[rows], self.weights[rows])

    @classmethod
    def joined(cls, parts: Sequence[Blends]) -> Blends:
        return cls(
            *(np.concatenate([getattr(p, n) for p in parts]) for n in ("corners", "weights"))
        )


class Corners:
    """The mixes that blends are made from, which are the corners of the search space.

    They are the tested mixes; some of those with their binders exchanged; and, for some that break
    a rule, the nearest blend that does not. Only mixes of the same materials, which form a
    ``family``, are blended with each other.
    """

    def __init__(self, problem: Problem, rules: Sequence[Rule], order: Ints) -> None:
        """Build the corners. ``order`` lists the problem's parents, the most promising first."""
        rows, self._rules = problem.predictor.tested, linear_rules(rules)
        self._relations = rows.description.relations
        mixes = problem.conditions.apply_to(problem.tested.X.iloc[problem.parents])
        self._mixes = mixes = mixes.iloc[order[:_MOST_PARENTS]].reset_index(drop=True)
        free = [name for name in mixes if name not in problem.conditions.values]
        kinds = rows.description.kinds
        materials = [n for n in free if kinds[n] == "property" and has_levels(rows.X[n])]
        self._blended = [name for name in free if name in rows.numeric and name not in materials]
        keys = [np.zeros(len(mixes)), *(mixes[n] for n in free if n not in self._blended)]
        keys += [mixes[name].isna() for name in self._blended if mixes[name].hasnans]
        families = mixes.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()
        self._low, self._high = rows.X[self._blended].min(), rows.X[self._blended].max()
        self._adjusted_inputs = self._choose_adjusted_inputs(mixes)
        #: The tested mix that each corner comes from. Promising ones have low numbers.
        self.origin, self.family = np.arange(len(mixes)), families
        self._values = mixes[self._blended].to_numpy(float)

        recipients = np.repeat(self.origin[:_MOST_RECIPIENTS], _EXCHANGES_EACH)
        donors = self.draw_relatives(recipients, np.random.default_rng(problem.request.seed))
        useful, others = _exchange_binders(problem, mixes.iloc[recipients], mixes.iloc[donors])
        # A mix outside the tested range would be clipped to it, and no longer fill its volume.
        values = others[self._blended]
        is_in_range = ~((values < self._low) | (values > self._high)).any(axis=1).to_numpy()
        self._add(recipients[useful[is_in_range]], list(values[is_in_range].to_numpy(float)))
        self._add(*self._project())

    def _add(self, like: Ints, values: Sequence[Floats]) -> None:
        """Add corners with these inputs, copying the origins and families of those in ``like``."""
        self.origin = np.concatenate([self.origin, self.origin[like]])
        self.family = np.concatenate([self.family, self.family[like]])
        self._values = np.vstack([self._values, *values])

    def __len__(self) -> int:
        return len(self.origin)

    def as_blends(self, width: int) -> Blends:
        """Return each corner as a blend of itself alone, with room for ``width`` corners."""
        weights = np.zeros((len(self), width))
        weights[:, 0] = 1
        return Blends(np.repeat(np.arange(len(self))[:, None], width, axis=1), weights)

    def draw_relatives(self, members: Ints, random: np.random.Generator) -> Ints:
        """Draw, for each of the ``members``, a corner of the same family."""
        drawn, families = np.empty_like(members), self.family[members]
        for family in np.unique(families):
            is_of_family = families == family
            among = np.flatnonzero(self.family == family)
            drawn[is_of_family] = self.draw(among, is_of_family.sum(), random)
        return drawn

    def draw(self, among: Ints, count: int, random: np.random.Generator) -> Ints:
        """Draw ``count`` of the corners in ``among``, favouring the promising ones."""
        odds = 1 / (_RANK_OFFSET + self.origin[among])
        return random.choice(among, count, p=odds / odds.sum())

    def mixes(self, blends: Blends, may_extrapolate: bool = False) -> pd.DataFrame:
        """Return the blends' inputs, rounded as they would be weighed out."""
        values = np.einsum("bc,bci->bi", blends.weights, self._values[blends.corners])
        X = self._mixes.iloc[self.origin[blends.corners[:, 0]]].reset_index(drop=True)
        amounts = self._rounded(pd.DataFrame(values, columns=self._blended))
        # Rounding must not take a mix out of the tested range.
        low, high = (-np.inf, np.inf) if may_extrapolate else (self._low.array, self._high.array)
        X[self._blended] = np.clip(amounts.to_numpy(), low, high)
        for rule in self._rules:
            if rule.name in self._blended and rule.quantity and rule.quantity.is_an_input:
                is_off = (rule.violation(X) > 0) | (rule.sense == "exactly")
                is_near = (X[rule.name] - rule.limit).abs() <= ROUNDING * abs(rule.limit)
                X.loc[is_off & is_near, rule.name] = rule.limit
        X = self._made_exact(X)
        derived = {r.name: r.value(X).fillna(X[r.name]) for r in self._relations.derived}
        derived = {name: values for name, values in derived.items() if name in self._blended}
        X = X.assign(**self._rounded(pd.DataFrame(derived), extra_digits=1))
        names = list(derived)
        if not may_extrapolate:
            X[names] = X[names].clip(self._low[names], self._high[names], axis=1)
        return X

    def _made_exact(self, X: pd.DataFrame) -> pd.DataFrame:
        """Bring each fixed sum or ratio to its exact value, by Newton steps in one input."""
        # Each change disturbs the other fixed quantities a little, so all are repeated.
        for rule, name in [*self._adjusted_inputs.items()] * 2 * len(self._adjusted_inputs):
            assert rule.quantity
            value = rule.quantity.value(X)
            nudged = rule.quantity.value(X.assign(**{name: X[name] * (1 + _RELATIVE_STEP)}))
            with np.errstate(divide="ignore", invalid="ignore"):
                step = _RELATIVE_STEP * (rule.limit - value) / (nudged - value)
            is_near = np.abs(value - rule.limit) <= 2 * ROUNDING * abs(rule.limit)
            is_near &= np.isfinite(step)
            X[name] = (X[name] * (1 + np.where(is_near, step, 0))).round(_EXACT_DECIMALS)
        return X

    def _choose_adjusted_inputs(self, mixes: pd.DataFrame) -> dict[Rule, str]:
        """Return, for each fixed sum or ratio, the free input that it is most sensitive to.

        No input serves two rules, and the sums choose before the ratios.
        """
        exact = [rule for rule in self._rules if rule.sense == "exactly" and rule.quantity]
        taken = {rule.name for rule in exact} | {r.name for r in self._relations.derived}
        adjusted: dict[Rule, str] = {}
        for rule in sorted(exact, key=lambda rule: bool(rule.quantity and rule.quantity.per)):
            quantity, free = rule.quantity, [n for n in self._blended if n not in taken]
            if quantity and free and not quantity.is_an_input:
                value = quantity.value(mixes)
                moves = {
                    n: quantity.value(mixes.assign(**{n: mixes[n] * (1 + _RELATIVE_STEP)})) - value
                    for n in free
                }
                adjusted[rule] = max(
                    free, key=lambda n: np.abs(np.nan_to_num(moves[n], posinf=0, neginf=0)).sum()
                )
                taken.add(adjusted[rule])
        return adjusted

    def _rounded(self, values: pd.DataFrame, extra_digits: int = 0) -> pd.DataFrame:
        """Round each input to the decimal place that suits its largest tested value."""
        largest = np.maximum(self._high.abs(), self._low.abs()).replace(0, 1).fillna(1)
        decimals = _SIGNIFICANT_DIGITS + extra_digits - 1 - np.floor(np.log10(largest)).astype(int)
        # Adding 0 turns -0 into 0.
        return values.round(decimals.clip(lower=0)) + 0.0

    def _project(self) -> tuple[Ints, list[Floats]]:
        """Return some corners that break a rule, and the nearest feasible blend to each."""
        mixes, families = self._mixes.iloc[self.origin].reset_index(drop=True), self.family
        mixes[self._blended] = self._values
        is_kept = is_feasible(self._rules, linear_measures(self._rules, mixes))
        origins, projected, programs = list[int](), list[Floats](), dict[int, _Projection | None]()
        breaking = np.flatnonzero(~is_kept & (np.bincount(families)[families] > 1))
        # The most promising first, and then a thin sample of the rest.
        half = _MOST_PROJECTIONS // 2
        stride = max(1, len(breaking[half:]) // half)
        for row in [*breaking[:half], *breaking[half::stride]]:
            family = families[row]
            if family not in programs:
                programs[family] = _Projection(
                    mixes[families == family], self._blended, self._rules
                )
            program = programs[family]
            nearest = program.nearest(mixes.iloc[row]) if program else None
            if nearest is None:
                programs[family] = None
            else:
                origins.append(row)
                projected.append(nearest)
        return np.array(origins, int), projected


class _Projection:
    """The linear program that projects a mix onto the feasible blends.

    It minimises Σ |blend − mix| / range over the inputs, subject to the rules.
    """

    def __init__(self, mixes: pd.DataFrame, inputs: Sequence[str], rules: Sequence[Rule]) -> None:
        self._values = mixes[inputs].to_numpy(float)
        spread = mixes[inputs].max() - mixes[inputs].min()
        self._spread = spread[spread > 0]
        scaled = (mixes[self._spread.index] / self._spread).to_numpy(float).T
        limits = np.nan_to_num(np.vstack([_inequalities(rule, mixes) for rule in rules]), nan=1)
        # The unknowns are the weights, and then each input's distance.
        distances, unused = -np.eye(len(scaled)), np.zeros((len(limits), len(scaled)))
        self._left = np.block([[scaled, distances], [-scaled, distances], [limits, unused]])
        self._right = np.zeros(len(limits))
        self._is_weight = np.arange(self._left.shape[1]) < len(mixes)

    def nearest(self, mix: pd.Series) -> Floats | None:
        """Return the inputs of the feasible blend nearest to ``mix``; None if there is none."""
        point = (mix[self._spread.index] / self._spread).to_numpy(float)
        right, is_weight = np.concatenate([point, -point, self._right]), self._is_weight
        found = linprog(1.0 * ~is_weight, self._left, right, 1.0 * is_weight[None], [1])
        return found.x[is_weight] @ self._values if found.success else None


def _inequalities(rule: Rule, mixes: pd.DataFrame) -> Floats:
    """Return rows whose product with a blend's weights is at most 0 if it keeps the rule."""
    assert rule.quantity
    leeway = ROUNDING / 4 * abs(rule.limit) if rule.sense == "exactly" else 0.0
    rows = [] if rule.sense == "at least" else [rule.quantity.excess(mixes, rule.limit + leeway)]
    rows += [] if rule.sense == "at most" else [-rule.quantity.excess(mixes, rule.limit - leeway)]
    return np.vstack(rows)


def _exchange_binders(
    problem: Problem, recipients: pd.DataFrame, donors: pd.DataFrame
) -> tuple[Ints, pd.DataFrame]:
    """Give each recipient its donor's proportions of binders, at its own volume of them.

    Return the positions and the new inputs of the mixes that have changed and still keep the
    table's relations.
    """
    ingredients, relations = problem.ingredients, problem.predictor.tested.description.relations
    batching, description = ingredients.batching, problem.predictor.tested.description
    names = [name for name in ingredients.of(BINDER) if batching[name].material in _EXCHANGEABLE]
    if len(names) < 2 or not problem.has_amounts:
        return np.array([], int), recipients.iloc[:0]
    own, given = (batching.complete(mixes, is_scaled=False) for mixes in (recipients, donors))
    scale = ratio(own.litres(names), given.litres(names))
    with np.errstate(invalid="ignore"):
        masses = {name: given.masses[name] * scale for name in names}
    X = batching.edited(recipients, lambda _: masses)
    X = X.assign(**{relation.name: relation.value(X) for relation in relations.derived})
    is_same = np.all([np.isclose(masses[name], own.masses[name]) for name in names], axis=0)
    is_of_use = np.isfinite(scale) & ~is_same
    for balance in relations.balances:
        is_of_use &= np.isclose(balance.value(X), balance.value(recipients), rtol=_BALANCE_SLACK)
    # A derived input that cannot be recomputed would no longer agree with the amounts.
    following = {relation.name for relation in relations.derived}
    following |= {ingredient.name for ingredient in (*batching.parts, *batching.statements)}
    is_of_use &= all(
        kind != "derived" or name in following for name, kind in description.kinds.items()
    )
    return np.flatnonzero(is_of_use), X[is_of_use]
