"""An evolutionary search among blends, for several goals at once. It works with any model."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from concrete_bench.arrays import Floats, Ints
from concrete_bench.design.footprints import FOOTPRINTS, LEAST_CO2
from concrete_bench.design.ingredients import Ingredients
from concrete_bench.design.problem import ASSURED, Problem
from concrete_bench.design.rules.rule import (
    Rule,
    is_feasible,
    linear_measures,
    linear_rules,
    total_violation,
)
from concrete_bench.design.search.blends import Blends, Corners

#: The most corners in a blend.
BLEND_SIZE = 6
# Many lineages at first, so that the search does not settle on the nearest optimum.
_FIRST_ELITE, _LAST_ELITE = 24, 1
# A violation of 1% costs this many % of the objective, which is more than it could gain.
_VIOLATION_PENALTY = 3
# This many blends are bred for each one that is measured, since the linear rules reject most.
_OVERSAMPLING = 3

# A trace of an ingredient needs a silo of its own, so it must save more than this share.
_TRACE_PENALTY = 0.02
# A trace is less than any tested dose, and less than this share of the largest.
_TRACE_SHARE = 0.1
_MORE_STRENGTH = 1.1
_TRADE_OFF_LEVELS = 8
_MOST_FRONTS = 40


@dataclass(frozen=True, eq=False)
class Pool:
    """A set of mixes with their measures. Both tables are indexed by position."""

    X: pd.DataFrame
    measures: pd.DataFrame
    _amounts: dict[Ingredients, pd.DataFrame] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.X)

    def amounts(self, ingredients: Ingredients) -> pd.DataFrame:
        """Return the mixes' amounts of each ingredient, cached because every goal needs them."""
        if ingredients not in self._amounts:
            self._amounts[ingredients] = ingredients.amounts(self.X)
        return self._amounts[ingredients]

    def take(self, rows: Sequence[int] | Ints) -> Pool:
        return Pool(*(part.iloc[rows].reset_index(drop=True) for part in (self.X, self.measures)))

    @classmethod
    def joined(cls, parts: Sequence[Pool]) -> Pool:
        parts = [part for part in parts if len(part)] or parts[:1]
        X = pd.concat([part.X for part in parts], ignore_index=True)
        return cls(X, pd.concat([part.measures for part in parts], ignore_index=True))


@dataclass(frozen=True, eq=False)
class Goal:
    """An objective to minimise, subject to rules."""

    rules: Sequence[Rule]
    #: What to minimise, on a scale on which 0.01 is about 1%.
    objective: Callable[[Pool], Floats]
    #: Its share of the search, relative to the other goals'.
    effort: float = 1.0

    def ranked(self, pool: Pool) -> Ints:
        """Return the positions of the feasible mixes, the best first."""
        objectives = self.objective(pool)
        kept = np.flatnonzero(is_feasible(self.rules, pool.measures) & np.isfinite(objectives))
        return kept[np.argsort(objectives[kept], kind="stable")]

    def elite(self, pool: Pool, lineages: Ints, size: int) -> Ints:
        """Return the positions of the mixes to breed from.

        The mixes are ranked in two ways, and each ranking gives the best mix of each of its
        ``size`` leading lineages. One puts feasible mixes first. The other only penalises
        violations, so that it keeps good mixes that are nearly feasible.
        """
        violation, objectives = total_violation(self.rules, pool.measures), self.objective(pool)
        weight = _VIOLATION_PENALTY if (violation == 0).any() else 10 * _VIOLATION_PENALTY
        orders = (
            np.lexsort([objectives, violation]),
            np.argsort(objectives + weight * violation, kind="stable"),
        )
        leaders = (np.sort(np.unique(lineages[order], return_index=True)[1]) for order in orders)
        return np.concatenate([o[first[:size]] for o, first in zip(orders, leaders, strict=True)])


def search(
    problem: Problem,
    corners: Corners,
    firm_rules: Sequence[Rule],
    goals: Sequence[Goal],
    generations: int,
    offspring_count: int,
) -> Pool:
    """Evolve blends towards all the goals, and return every mix that was measured.

    None of those breaks a linear rule among ``firm_rules``.
    """
    random, linear = np.random.default_rng(problem.request.seed), linear_rules(firm_rules)
    seen: set[int] = set()

    def tried(offspring: Blends, most: int) -> tuple[Blends, Pool]:
        X = corners.mixes(offspring)
        keys = pd.util.hash_pandas_object(X, index=False)
        is_new = ~keys.duplicated().to_numpy() & np.array([key not in seen for key in keys])
        rows = np.flatnonzero(is_new & is_feasible(linear, linear_measures(linear, X)))[:most]
        seen.update(keys.iloc[rows])
        X = X.iloc[rows].reset_index(drop=True)
        return offspring.take(rows), Pool(X, problem.measure(X) if len(X) else pd.DataFrame())

    # Rounding may push a corner over a limit that it lies on, so begin with blends of them too.
    alone = corners.as_blends(BLEND_SIZE)
    first = Blends.joined([alone, mutate(alone, corners, random), mutate(alone, corners, random)])
    blends, population = tried(first, len(corners) + offspring_count)
    shares = np.array([goal.effort for goal in goals]) / sum(goal.effort for goal in goals)
    counts, every = np.ceil(_OVERSAMPLING * offspring_count * shares).astype(int), [population]
    for size in np.geomspace(_FIRST_ELITE, _LAST_ELITE, generations if len(population) else 0):
        lineages = corners.origin[blends.heaviest]
        elites = [goal.elite(population, lineages, round(size)) for goal in goals]
        parents = [random.choice(elite, n) for elite, n in zip(elites, counts, strict=True)]
        chosen = blends.take(random.permutation(np.concatenate(parents)))
        offspring, found = tried(mutate(chosen, corners, random), offspring_count)
        survivors = np.unique(np.concatenate(elites))
        blends = Blends.joined([blends.take(survivors), offspring])
        population = Pool.joined([population.take(survivors), found])
        every.append(found)
    return Pool.joined(every)


def mutate(blends: Blends, corners: Corners, random: np.random.Generator) -> Blends:
    """Return the blends with some weight moved to one corner, which may be a new one.

    The weight comes from one other corner, or from all the others.
    """
    members, weights = blends.corners.copy(), blends.weights.copy()
    count, rows = len(blends), np.arange(len(blends))
    # Some blends move twice: two moves can slide along a limit that either alone would cross.
    for moving in (rows, rows[random.random(count) < 0.4]):
        size = len(moving)
        is_new = random.random(size) < 0.5
        lightest, used = (
            weights[moving].argmin(axis=1),
            _draw_used_position(weights[moving], random),
        )
        target = np.where(is_new, lightest, used)
        renewed = moving[is_new]
        members[renewed, lightest[is_new]] = corners.draw_relatives(members[renewed, 0], random)
        weights[renewed, lightest[is_new]] = 0
        weights /= weights.sum(axis=1, keepdims=True)

        source = _draw_used_position(weights[moving], random)
        step = np.minimum(10 ** random.uniform(-2, 0.2, size), 1)
        from_one = (np.arange(BLEND_SIZE) == source[:, None]) | (random.random((size, 1)) < 0.35)
        given = weights[moving] * from_one * step[:, None]
        weights[moving] -= given
        weights[moving, target] += given.sum(axis=1)
    return Blends(members, weights)


def _draw_used_position(weights: Floats, random: np.random.Generator) -> Ints:
    """Draw, for each blend, the position of a corner whose weight is above 0."""
    return (random.random(weights.shape) * (weights > 0)).argmax(axis=1)


class Goals:
    """The goals of one search: ``best``, the alternatives, and points along the trade-off."""

    def __init__(self, problem: Problem, parents: Pool) -> None:
        self._problem, self._parents = problem, parents
        amounts = problem.ingredients.amounts(parents.X)
        smallest = amounts.where(amounts > 0).min()
        self._traces = np.minimum(smallest, _TRACE_SHARE * amounts.max()).fillna(0)
        self.best = Goal(problem.rules, self._objective(problem.objective), effort=12)

    def alternatives(self) -> Iterator[tuple[str, Goal]]:
        """Yield each alternative's name, such as "no slag", and its goal."""
        problem, rules = self._problem, self._problem.rules
        used = problem.ingredients_of(self._parents.X)
        for footprint, name in FOOTPRINTS.items():
            is_known = footprint == "co2" or all(
                problem.footprints.factor(n, footprint) for n in used
            )
            if name != problem.objective and is_known:
                yield f"least {name}", Goal(rules, self._objective(name), effort=2)
        amounts = problem.ingredients.amounts(self._parents.X)
        optional = [
            name for name in problem.ingredients.of("addition") if (amounts[name] == 0).any()
        ]
        for name in optional:
            yield (
                f"no {problem.ingredients.label(name)}",
                replace(self.best, objective=self._without([name]), effort=4 / len(optional)),
            )
        if problem.objective:
            stronger = self._at_strength(_MORE_STRENGTH * problem.strength.limit)
            yield f"{_MORE_STRENGTH - 1:.0%} stronger", replace(self.best, rules=stronger, effort=2)
        if len(optional) > 1:
            yield "no additions", replace(self.best, objective=self._without(optional), effort=1)

    def with_least_factors(self) -> list[Goal]:
        """Return the goal of least CO₂ when unknown CO₂ factors are taken as 0, in a list.

        The list is empty unless CO₂ is minimised and some factor is unknown.
        """
        is_open = self._problem.stand_ins and self._problem.objective == FOOTPRINTS["co2"]
        return [Goal(self._problem.rules, self._objective(LEAST_CO2), effort=4)] if is_open else []

    def trade_off(self) -> Iterator[Goal]:
        """Yield goals that trace the Pareto front: the strongest mix, and a range of strengths."""
        strengths = self._parents.measures[ASSURED]
        yield Goal(self._at_strength(0), self._objective(None))
        if self._problem.objective:
            for level in np.linspace(strengths.min(), strengths.max(), _TRADE_OFF_LEVELS):
                yield replace(self.best, rules=self._at_strength(level), effort=0.7)

    def _at_strength(self, level: float) -> list[Rule]:
        """Return the problem's rules with another required strength."""
        main = self._problem.strength
        return [replace(r, limit=level) if r is main else r for r in self._problem.rules]

    def _objective(self, footprint: str | None) -> Callable[[Pool], Floats]:
        """Return the objective: log footprint, or else −log strength, plus a penalty for traces."""

        def objective(pool: Pool) -> Floats:
            amounts = pool.amounts(self._problem.ingredients).to_numpy(float)
            traces = ((amounts > 0) & (amounts < self._traces.to_numpy())).sum(axis=1)
            measure = np.log(pool.measures[footprint or ASSURED].to_numpy().clip(1e-9))
            return (measure if footprint else -measure) + _TRACE_PENALTY * traces

        return objective

    def _without(self, names: Sequence[str]) -> Callable[[Pool], Floats]:
        """Return the main objective, made infinite for a mix with any of the named ingredients."""
        return lambda pool: np.where(
            pool.amounts(self._problem.ingredients)[names].any(axis=1),
            np.inf,
            self.best.objective(pool),
        )


def pareto_front(footprints: Floats, strengths: Floats) -> Ints:
    """Return the positions of the mixes that no other beats in both, the weakest first.

    >>> pareto_front(np.array([200.0, 300, 250, 260]), np.array([30.0, 50, 40, 35])).tolist()
    [0, 2, 1]
    """
    order = np.lexsort([-strengths, footprints])
    best_before = np.maximum.accumulate(np.concatenate([[-np.inf], strengths[order]]))[:-1]
    return order[strengths[order] > best_before]


def pareto_order(footprints: pd.Series, strengths: pd.Series) -> Ints:
    """Return the mixes' positions, sorted by Pareto rank and then by falling strength."""
    costs, gains = footprints.fillna(np.inf).to_numpy(), strengths.fillna(0).to_numpy()
    depth, left = np.full(len(costs), _MOST_FRONTS), np.arange(len(costs))
    for number in range(_MOST_FRONTS):
        on_front = pareto_front(costs[left], gains[left])
        depth[left[on_front]], left = number, np.delete(left, on_front)
    return np.lexsort([-gains, depth])
