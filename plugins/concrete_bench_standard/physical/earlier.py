"""What ``monotone`` was in results of format 4 and earlier: an ensemble. It only predicts.

Nothing here is ever constructed but by loading a saved model, which sets the attributes. Those
models must go on giving the same answers, so no formula or constant may change.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from concrete_bench.arrays import Floats, Ints
from concrete_bench.columns import AGE, STANDARD_AGE, SUPERPLASTICIZER, WATER, WATER_BINDER
from concrete_bench_standard.physical.arithmetic import (
    FRACTION_STEP,
    VALUE_STEP,
    exact_product,
    ordered_dot,
    round_to,
    round_to_single,
)
from concrete_bench_standard.physical.recipes import TINY, Recipes, signed_log1p

FORMER_MODULES = ("kernels", "laboratory", "migration", "prior", "surface", "trees")
_CONSTRAINED = (AGE, WATER, WATER_BINDER)
_TABLES_AT_ONCE = 128
_STAGE_ENDS = np.array([0.25, 3, 7, 14, STANDARD_AGE, 56, 90, 36_500])


def migrated(state: dict[str, Any]) -> dict[str, Any]:
    """Return a saved ``MonotoneRegressor``'s state in the current layout."""
    if "surfaces_" in state:
        recipes, (by_amount, by_proportion) = state["recipes_"], state["surfaces_"]
        trees = TreesOnTheLaw()
        trees.recipes, trees.law, trees.trees = recipes, state["law_"], state["trees_"]
        members = [
            (0.4, ViewedSurface(recipes, "amounts", by_amount)),
            (0.4, ViewedSurface(recipes, "proportions", by_proportion)),
            (0.2, trees),
        ]
    elif "members_" in state:
        members = [(state["weights_"][name], member) for name, member in state["members_"].items()]
    else:
        return state
    replaced = ("surfaces_", "law_", "trees_", "members_", "weights_", "prior_", "leave_out")
    kept = {name: value for name, value in state.items() if name not in replaced}
    unknown = {"wrong_rows_": np.empty(0, int), "studies_": []}
    return unknown | kept | {"model_": Ensemble(members, state["unit_"])}


@dataclass
class Ensemble:
    """A weighted mean of members, which knows no laboratories."""

    members: list[tuple[float, Any]]
    unit: float

    def predict(self, masses: Floats, study: Ints) -> Floats:
        parts = (weight * member.predict(masses) for weight, member in self.members)
        return self.unit * sum(parts, np.zeros(len(masses)))


def _composition(recipes: Recipes, masses: Floats, omitted: tuple[str, ...] = ()) -> Floats:
    """Return the inputs other than age and water, and the proportions that follow from them."""
    binder = recipes.binder(masses)
    found = [recipes.without(masses, (*_CONSTRAINED, *omitted)), binder, recipes.shares(masses)]
    if SUPERPLASTICIZER in recipes:
        found.append(recipes.amount(masses, SUPERPLASTICIZER) / binder)
    if recipes.coarse and recipes.fine:
        aggregate = np.maximum(recipes.total(masses, [*recipes.coarse, *recipes.fine]), TINY)
        found += [aggregate / binder, recipes.total(masses, recipes.fine) / aggregate]
    return np.column_stack(found)


class MonotoneTrees:
    """LightGBM trees on √strength, with monotone constraints."""

    recipes: Recipes
    trees: Any

    def predict(self, masses: Floats) -> Floats:
        inputs = np.c_[self._rising(masses), _composition(self.recipes, masses)]
        return np.maximum(self.trees.booster_.predict(inputs, num_threads=1), 0) ** 2

    def _rising(self, masses: Floats) -> Floats:
        recipes = self.recipes
        return np.c_[recipes.age(masses), -recipes.water(masses), -recipes.water_binder(masses)]


class TreesOnTheLaw(MonotoneTrees):
    """Trees whose inputs include features derived from Abrams' law."""

    law: Any

    def _rising(self, masses: Floats) -> Floats:
        age, less_water, dryness = super()._rising(masses).T
        shares = self.recipes.shares(masses)
        by_law = self.law.log_strength(shares, -dryness, age)
        effective = dryness / self.law.efficiency(shares), dryness / np.maximum(shares[:, 0], TINY)
        return np.column_stack([age, by_law, less_water, dryness, *effective])


class Term:
    """A Matérn correlation between compositions."""

    lengths: list[Floats]

    def correlation(self, left: Floats, right: Floats) -> Floats:
        scaled = np.sqrt(5) * cdist(left / self.lengths[0], right / self.lengths[0])
        return (1 + scaled * (1 + scaled / 3)) * np.exp(-scaled)


class FamilyTerm(Term):
    """A correlation between compositions by the amounts that they share."""

    def correlation(self, left: Floats, right: Floats) -> Floats:
        distance = np.zeros((len(left), len(right)))
        for ours, theirs, length in zip(left.T, right.T, self.lengths[0], strict=True):
            gaps = np.abs(ours[:, None] - theirs)
            distance += 1 / length * gaps / (gaps + 0.03)
        return np.exp(-distance)


class UsualWater:
    """A regression of log water on composition, to weight the water nodes."""

    slopes: Floats
    intercept: float
    spread: float
    limits: tuple[float, float]

    def weights(self, composition: Floats, log_nodes: Floats) -> Floats:
        usual = self.intercept + ordered_dot(composition, self.slopes)
        score = (log_nodes[:, None] - np.clip(usual, *self.limits)) / self.spread
        return np.gradient(log_nodes)[:, None] / (1 + score**2 / 3) ** 2


class MonotoneSurface:
    """A Gaussian process around Abrams' law, made monotone on a grid of water and age."""

    law: Any
    terms: list[Term]
    contributions: list[Floats]
    usual_water: UsualWater
    typical: Floats
    centre: Floats
    spread: Floats
    compositions: Floats
    water_nodes: Floats
    age_nodes: Floats
    age_weights: Floats

    def predict(
        self, composition: Floats, shares: Floats, binder: Floats, water: Floats, age: Floats
    ) -> Floats:
        composition = (signed_log1p(composition / self.typical) - self.centre) / self.spread
        water_binder, ages = self.water_nodes[:, None] / binder, self.age_nodes[:, None, None]
        tables = np.sqrt(self.law.strength(shares, water_binder, ages))
        for term, contribution in zip(self.terms, self.contributions, strict=True):
            correlation = term.correlation(composition, self.compositions)
            tables += exact_product(correlation, contribution).T.reshape(tables.shape)
        tables, row = _isotonic(tables, self.age_weights[:, None, None]), np.arange(len(age))
        node, fraction = _bracket(-1 / np.sqrt(self.age_nodes), -1 / np.sqrt(age))
        curves = _blend(tables[node, :, row].T, tables[node + 1, :, row].T, fraction)
        weights = self.usual_water.weights(composition, np.log(self.water_nodes))
        curves = -_isotonic(np.ascontiguousarray(-curves), weights)
        node, fraction = _bracket(self.water_nodes, water)
        return _blend(curves[node, row], curves[node + 1, row], fraction) ** 2


@dataclass
class ViewedSurface:
    """A surface over the ``amounts`` of a mix, or over its ``proportions``."""

    recipes: Recipes
    view: str
    surface: MonotoneSurface

    def predict(self, masses: Floats) -> Floats:
        parts = np.array_split(masses, 1 + len(masses) // _TABLES_AT_ONCE)
        return np.concatenate([self._predict(part) for part in parts])

    def _predict(self, masses: Floats) -> Floats:
        recipes = self.recipes
        omitted, binder, water = tuple[str, ...](), recipes.binder(masses), recipes.water(masses)
        if self.view == "proportions":
            both = (recipes.coarse[0], recipes.fine[0]) if recipes.coarse and recipes.fine else ()
            omitted = (*recipes.binders, SUPERPLASTICIZER, *both)
            binder, water = np.ones(len(masses)), recipes.water_binder(masses)
        composition, shares = _composition(recipes, masses, omitted), recipes.shares(masses)
        return self.surface.predict(composition, shares, binder, water, recipes.age(masses))


class Terms:
    """The features in which a prior's log strength is linear."""

    recipes: Recipes
    is_portland: bool
    ratio_unit: float
    usual_binder: float

    def share(self, masses: Floats, name: str) -> Floats:
        if not (self.is_portland and name in self.recipes):
            return np.zeros(len(masses))
        return np.minimum(self.recipes.amount(masses, name) / self.recipes.binder(masses), 1)


class Laboratory:
    """A prior's linear law, adjusted to a few mixes, plus a Gaussian process."""

    terms: Terms
    level: float
    driest: float
    slope_beyond: float
    slopes: Floats
    typical: Floats
    middle: Floats
    factors: Floats
    places: Floats
    departures: Floats
    gain_departures: Floats

    def predict(self, masses: Floats) -> Floats:
        terms, recipes = self.terms, self.terms.recipes
        names = ("slag", "fly_ash", "silica_fume", SUPERPLASTICIZER)
        slag, ash, fume, dose = (terms.share(masses, name) for name in names)
        binder = np.log(recipes.binder(masses) / terms.usual_binder)
        known = np.c_[slag, slag**2, ash, ash**2, fume / (fume + 0.1), binder, dose / (dose + 5e-3)]
        covered = ("cement", *names) if terms.is_portland else ()
        others = signed_log1p(recipes.without(masses, (*_CONSTRAINED, *covered)) / self.typical)
        others = np.clip((others - self.middle) * self.factors, -1, 1)
        places = np.c_[known / [0.6, np.inf, 0.4, np.inf, 0.8, 0.4, 1.5], others / 0.33]
        similarity = np.exp(-cdist(places, self.places))

        by_dryness, by_known, *gains, by_stage, by_others = np.split(
            self.slopes, [1, 8, 11, 14, 21]
        )
        slopes = np.r_[by_known, by_others, self.departures]
        log_strength = self.level + ordered_dot(np.c_[known, others, similarity], slopes)
        dryness = -np.minimum(recipes.water_binder(masses) / terms.ratio_unit, 3.0)
        log_strength += by_dryness * np.minimum(dryness, self.driest)
        log_strength += self.slope_beyond * np.maximum(dryness - self.driest, 0)

        own_gain = ordered_dot(similarity, self.gain_departures)
        early, late = (ordered_dot(np.c_[np.ones(len(masses)), slag, ash], g) for g in gains)
        ends, maturity = _maturity(_STAGE_ENDS), _maturity(recipes.age(masses))
        for start, end, extra in zip(ends, ends[1:], by_stage, strict=False):
            gain = (early if start < 0 else late) + own_gain + extra
            stage = np.clip(maturity, start, end) - np.clip(0, start, end)
            log_strength += np.maximum(gain, 0) * stage
        return np.exp(round_to_single(np.clip(log_strength, -50, 5)))


def _maturity(days: Floats) -> Floats:
    """Return Eurocode 2's age term before 28 days, and the log of age after."""
    age = np.clip(days, _STAGE_ENDS[0], _STAGE_ENDS[-1]) / STANDARD_AGE
    return np.minimum(1 - np.sqrt(1 / age), 0) + np.maximum(np.log(round_to_single(age)), 0)


def _isotonic(curves: Floats, weights: Floats) -> Floats:
    """Return the nearest rising curves along the first axis, by the max-min formula."""
    sums, totals, means_ending_at = weights * curves, weights.copy(), []
    for end in range(len(curves)):
        sums[:end] += sums[end]
        totals[:end] += totals[end]
        means_ending_at.append(sums[: end + 1] / totals[: end + 1])
    fitted, lowest = np.empty(curves.shape), means_ending_at[-1]
    for end in reversed(range(len(curves))):
        lowest = np.minimum(lowest[: end + 1], means_ending_at[end])
        fitted[end] = lowest.max(axis=0)
    return fitted


def _bracket(nodes: Floats, at: Floats) -> tuple[Ints, Floats]:
    """Return the interval that holds each point, and how far along it the point is."""
    interval = np.searchsorted(nodes[1:-1], at)
    fraction = (at - nodes[interval]) / np.diff(nodes)[interval]
    return interval, round_to(np.clip(fraction, 0, 1), FRACTION_STEP)


def _blend(start: Floats, end: Floats, fraction: Floats) -> Floats:
    """Interpolate linearly, after rounding both ends so that the result is exact."""
    start, end = (round_to(np.clip(side, 0, 2.0**8), VALUE_STEP) for side in (start, end))
    return start + fraction * (end - start)
