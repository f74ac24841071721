"""An evolutionary search among blends, for several goals at once. Any model can be searched so."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from concrete_bench.arrays import Floats, Ints
from concrete_bench.design.footprints import FOOTPRINTS, LEAST_CO2
from concrete_bench.design.ingredients import Ingredients
from concrete_bench.design.problem import ASSURED, Problem
from concrete_bench.design.rules.rule import Rule, are_linear, keep, linear_measures, total_breach
from concrete_bench.design.search.blends import Blends, Corners

#: The most corners in a blend.
WIDTH = 6
# Many lineages at first, so that the search does not settle on the nearest optimum.
_FIRST_ELITE, _LAST_ELITE = 24, 1
# A breach of 1% weighs as much as this many % of the aim, which is more than it could buy.
_PENALTY = 3
# So many are bred for each that is measured, since the cheap rules reject most.
_SURPLUS = 3

# A trace of an ingredient is not worth a silo, unless it saves more than this share.
_FOR_EACH_TRACE = 0.02
_TRACE_SHARE = 0.1
_MORE_STRENGTH = 1.1
_TRADE_OFF_LEVELS = 8
_MOST_FRONTS = 40


@dataclass(frozen=True, eq=False)
class Pool:
    """Mixes, and what was measured of them. Both are indexed by position."""

    X: pd.DataFrame
    measures: pd.DataFrame
    _amounts: dict[Ingredients, pd.DataFrame] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.X)

    def amounts(self, ingredients: Ingredients) -> pd.DataFrame:
        """Give the mixes' batches, which every goal asks for."""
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
    rules: Sequence[Rule]
    #: What to minimise, on a scale on which 0.01 is about 1%.
    aim: Callable[[Pool], Floats]
    #: Its share of the search, relative to the other goals'.
    effort: float = 1.0

    def ranked(self, pool: Pool) -> Ints:
        """Give the mixes that keep the rules, the best first."""
        aims = self.aim(pool)
        kept = np.flatnonzero(keep(self.rules, pool.measures) & np.isfinite(aims))
        return kept[np.argsort(aims[kept], kind="stable")]

    def elite(self, pool: Pool, lineages: Ints, size: int) -> Ints:
        """The best that keep the rules, and the best that nearly do, of so many lineages."""
        breach, aims = total_breach(self.rules, pool.measures), self.aim(pool)
        weight = _PENALTY if (breach == 0).any() else 10 * _PENALTY
        orders = np.lexsort([aims, breach]), np.argsort(aims + weight * breach, kind="stable")
        leaders = (np.sort(np.unique(lineages[order], return_index=True)[1]) for order in orders)
        return np.concatenate([o[first[:size]] for o, first in zip(orders, leaders, strict=True)])


def search(
    problem: Problem,
    corners: Corners,
    firm_rules: Sequence[Rule],
    goals: Sequence[Goal],
    generations: int,
    brood: int,
) -> Pool:
    """Return every mix that was tried. None breaks a linear rule among the firm ones."""
    random, linear = np.random.default_rng(problem.request.seed), are_linear(firm_rules)
    seen: set[int] = set()

    def tried(offspring: Blends, most: int) -> tuple[Blends, Pool]:
        X = corners.mixes(offspring)
        keys = pd.util.hash_pandas_object(X, index=False)
        is_new = ~keys.duplicated().to_numpy() & np.array([key not in seen for key in keys])
        rows = np.flatnonzero(is_new & keep(linear, linear_measures(linear, X)))[:most]
        seen.update(keys.iloc[rows])
        X = X.iloc[rows].reset_index(drop=True)
        return offspring.take(rows), Pool(X, problem.measure(X) if len(X) else pd.DataFrame())

    # A corner on a limit may pass it as it is rounded, and blends of such corners may not.
    alone = corners.alone(WIDTH)
    first = Blends.joined([alone, mutated(alone, corners, random), mutated(alone, corners, random)])
    blends, living = tried(first, len(corners) + brood)
    shares = np.array([goal.effort for goal in goals]) / sum(goal.effort for goal in goals)
    counts, every = np.ceil(_SURPLUS * brood * shares).astype(int), [living]
    for size in np.geomspace(_FIRST_ELITE, _LAST_ELITE, generations if len(living) else 0):
        lineages = corners.origin[blends.heaviest]
        elites = [goal.elite(living, lineages, round(size)) for goal in goals]
        parents = [random.choice(elite, n) for elite, n in zip(elites, counts, strict=True)]
        chosen = blends.take(random.permutation(np.concatenate(parents)))
        offspring, found = tried(mutated(chosen, corners, random), brood)
        survivors = np.unique(np.concatenate(elites))
        blends = Blends.joined([blends.take(survivors), offspring])
        living = Pool.joined([living.take(survivors), found])
        every.append(found)
    return Pool.joined(every)


def mutated(blends: Blends, corners: Corners, random: np.random.Generator) -> Blends:
    """Move weight to a corner, which may be a new one, from one other or from all the others."""
    members, weights = blends.corners.copy(), blends.weights.copy()
    count, rows = len(blends), np.arange(len(blends))
    # Two moves at once can follow a limit, which either alone would cross.
    for moving in (rows, rows[random.random(count) < 0.4]):
        size = len(moving)
        is_new = random.random(size) < 0.5
        lightest, used = weights[moving].argmin(axis=1), _a_used_place(weights[moving], random)
        taker = np.where(is_new, lightest, used)
        renewed = moving[is_new]
        members[renewed, lightest[is_new]] = corners.relatives(members[renewed, 0], random)
        weights[renewed, lightest[is_new]] = 0
        weights /= weights.sum(axis=1, keepdims=True)

        giver = _a_used_place(weights[moving], random)
        step = np.minimum(10 ** random.uniform(-2, 0.2, size), 1)
        from_one = (np.arange(WIDTH) == giver[:, None]) | (random.random((size, 1)) < 0.35)
        given = weights[moving] * from_one * step[:, None]
        weights[moving] -= given
        weights[moving, taker] += given.sum(axis=1)
    return Blends(members, weights)


def _a_used_place(weights: Floats, random: np.random.Generator) -> Ints:
    return (random.random(weights.shape) * (weights > 0)).argmax(axis=1)


class Goals:
    def __init__(self, problem: Problem, parents: Pool) -> None:
        self._problem, self._parents = problem, parents
        amounts = problem.ingredients.amounts(parents.X)
        smallest = amounts.where(amounts > 0).min()
        self._traces = np.minimum(smallest, _TRACE_SHARE * amounts.max()).fillna(0)
        self.best = Goal(problem.rules, self._aim(problem.objective), effort=12)

    def alternatives(self) -> Iterator[tuple[str, Goal]]:
        """Each comes with what sets it apart."""
        problem, rules = self._problem, self._problem.rules
        used = problem.ingredients_of(self._parents.X)
        for footprint, name in FOOTPRINTS.items():
            is_known = footprint == "co2" or all(
                problem.footprints.factor(n, footprint) for n in used
            )
            if name != problem.objective and is_known:
                yield f"least {name}", Goal(rules, self._aim(name), effort=2)
        amounts = problem.ingredients.amounts(self._parents.X)
        optional = [
            name for name in problem.ingredients.of("addition") if (amounts[name] == 0).any()
        ]
        for name in optional:
            yield (
                f"no {problem.ingredients.label(name)}",
                replace(self.best, aim=self._without([name]), effort=4 / len(optional)),
            )
        if problem.objective:
            stronger = self._at_strength(_MORE_STRENGTH * problem.strength.limit)
            yield f"{_MORE_STRENGTH - 1:.0%} stronger", replace(self.best, rules=stronger, effort=2)
        if len(optional) > 1:
            yield "no additions", replace(self.best, aim=self._without(optional), effort=1)

    def with_least_factors(self) -> list[Goal]:
        """Seek the mix that would be best if the CO₂ factors that are not known were 0."""
        is_open = self._problem.stand_ins and self._problem.objective == FOOTPRINTS["co2"]
        return [Goal(self._problem.rules, self._aim(LEAST_CO2), effort=4)] if is_open else []

    def trade_off(self) -> Iterator[Goal]:
        strengths = self._parents.measures[ASSURED]
        yield Goal(self._at_strength(0), self._aim(None))
        if self._problem.objective:
            for level in np.linspace(strengths.min(), strengths.max(), _TRADE_OFF_LEVELS):
                yield replace(self.best, rules=self._at_strength(level), effort=0.7)

    def _at_strength(self, level: float) -> list[Rule]:
        main = self._problem.strength
        return [replace(r, limit=level) if r is main else r for r in self._problem.rules]

    def _aim(self, footprint: str | None) -> Callable[[Pool], Floats]:
        def aim(pool: Pool) -> Floats:
            amounts = pool.amounts(self._problem.ingredients).to_numpy(float)
            traces = ((amounts > 0) & (amounts < self._traces.to_numpy())).sum(axis=1)
            measure = np.log(pool.measures[footprint or ASSURED].to_numpy().clip(1e-9))
            return (measure if footprint else -measure) + _FOR_EACH_TRACE * traces

        return aim

    def _without(self, names: Sequence[str]) -> Callable[[Pool], Floats]:
        return lambda pool: np.where(
            pool.amounts(self._problem.ingredients)[names].any(axis=1), np.inf, self.best.aim(pool)
        )


def front(footprints: Floats, strengths: Floats) -> Ints:
    """Give the mixes that no other beats in both, the weakest first.

    >>> front(np.array([200.0, 300, 250, 260]), np.array([30.0, 50, 40, 35])).tolist()
    [0, 2, 1]
    """
    order = np.lexsort([-strengths, footprints])
    best_before = np.maximum.accumulate(np.concatenate([[-np.inf], strengths[order]]))[:-1]
    return order[strengths[order] > best_before]


def by_promise(footprints: pd.Series, strengths: pd.Series) -> Ints:
    """Order mixes by how many fronts lie before them."""
    costs, gains = footprints.fillna(np.inf).to_numpy(), strengths.fillna(0).to_numpy()
    depth, left = np.full(len(costs), _MOST_FRONTS), np.arange(len(costs))
    for number in range(_MOST_FRONTS):
        on_front = front(costs[left], gains[left])
        depth[left[on_front]], left = number, np.delete(left, on_front)
    return np.lexsort([-gains, depth])
