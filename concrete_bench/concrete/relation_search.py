"""Find the exact relations between a table's inputs, and the groups of inputs that they tie.

A relation need hold only to within the rounding of the table. A recipe is a distinct row of inputs.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench import columns
from concrete_bench.arrays import Floats
from concrete_bench.concrete.batch import Batching
from concrete_bench.concrete.ingredient import AGGREGATE, BINDER
from concrete_bench.concrete.relations import Balance, Derived, Relations, total

#: A relation holds if this share of the recipes satisfy it. The rest are reported as errors.
SHARE_KEPT = 0.95

_SEARCHED_RECIPES, _CHECKED_RECIPES = 40, 2_000
_MAX_AMOUNTS, _MAX_COMBINED, _MAX_OTHERS = 30, 14, 60
# Whole numbers such as 5 and 10% are exact, so rounding is never taken for more than this share.
_MAX_ROUNDING, _MIN_ROUNDING = 0.025, 1e-5
# With fewer distinct values than this, some of the many unlikely formulas would fit by chance.
_VALUES_FOR_ANY_FORMULA, _VALUES_FOR_A_SLOPE = 5, 4

# The largest ratio of densities between two materials that replace each other by volume.
_DENSITY_RATIO = 3
_PERFECT_CORRELATION = 0.9999
_UNITS_OF_AMOUNTS = ("", "%", *columns.AMOUNT_UNITS)

Names = tuple[str, ...]


def find_relations(
    X: pd.DataFrame,
    kinds: Mapping[str, str],
    units: Mapping[str, str],
    batching: Batching,
) -> Relations:
    """Return the formulas and fixed sums among the numeric inputs that are not conditions."""
    names = [n for n in X.select_dtypes("number") if kinds[n] != "condition" and X[n].any()]
    recipes = _even_sample(X[names].drop_duplicates(), _CHECKED_RECIPES)
    if len(recipes) < 2:
        return Relations()
    weighed = [
        n
        for n in names
        if kinds[n] == "ingredient" and units.get(n, "") in ("", *columns.AMOUNT_UNITS)
    ]
    weighed = sorted(weighed, key=lambda n: (n not in columns.INGREDIENTS, -recipes[n].mean()))
    binders, aggregates = batching.names(BINDER), batching.names(AGGREGATE)
    search = _RelationSearch(
        recipes, _rounding(recipes), weighed[:_MAX_AMOUNTS], binders, aggregates
    )
    derived = []
    # The largest first, so that a total is removed from the amounts before its parts are tried.
    for name in sorted(search.amounts, key=lambda name: -recipes[name].mean()):
        if found := search.best(name, search.sums(name)):
            derived.append(found)
            search.amounts.remove(name)
            search.totals.append(found.of)
    # With no unit and no known name, a column that is small may be a ratio.
    largest = recipes[search.amounts].mean().max()
    for name in [n for n in search.amounts if not (units.get(n) or n in columns.INGREDIENTS)]:
        if recipes[name].mean() < largest / 10:
            place = search.amounts.index(name)
            search.amounts.remove(name)
            if found := search.best(name, search.formulas(name, is_expected=False)):
                derived.append(found)
            else:
                search.amounts.insert(place, name)
    # A property in a unit of its own, such as a fibre's modulus, is no function of the amounts.
    others = [
        n
        for n in names
        if n not in weighed and (kinds[n] != "property" or units.get(n, "") in _UNITS_OF_AMOUNTS)
    ]
    for name in others[:_MAX_OTHERS]:
        is_expected = kinds[name] != "property"
        if found := search.best(name, search.formulas(name, is_expected)):
            derived.append(found)
    followed = {relation.name for relation in derived}
    shares = [n for n in names if kinds[n] == "ingredient" and n not in {*weighed, *followed}]
    return Relations(derived=tuple(derived), balances=tuple(search.balances(shares)))


def breaks_relation(
    relation: Derived | Balance, X: pd.DataFrame, *alike: pd.DataFrame
) -> pd.Series:
    """Return a mask of the rows that break a relation by more than rounding can explain.

    The rounding is the coarsest of that in ``X`` and in the ``alike`` tables.
    """
    names = sorted(relation.inputs)
    roundings = [_rounding(rows[names].head(20_000)) for rows in (X, *alike)]
    return _scaled_error(relation, X[names], pd.concat(roundings, axis=1).max(axis=1)) > 1


def _balance_order(balance: Balance) -> tuple[bool, int]:
    """Return a key that sorts the sums that are fixed over the whole table first, short to long.

    Sums that are fixed only within each series follow, the longest first.
    """
    in_series = balance.total is None
    return in_series, -len(balance.weights) if in_series else len(balance.weights)


def _scaled_error(relation: Derived | Balance, X: pd.DataFrame, rounding: pd.Series) -> pd.Series:
    """Return each row's error as a multiple of what rounding allows; NaN where it is unknown."""
    value = relation.value(X)
    if isinstance(relation, Balance):
        allowed = sum(abs(weight) * rounding[name] for name, weight in relation.weights.items())
        return (value - (value if relation.total is None else relation.total)).abs() / allowed
    per = total(X, relation.per) if relation.per else 1
    carried = relation.factor * rounding[list(relation.of)].sum()
    carried += value.abs() * rounding[list(relation.per)].sum()
    return (value - X[relation.name]).abs() / (rounding[relation.name] + carried / per)


def _rounding(X: pd.DataFrame) -> pd.Series:
    """Return each column's rounding error: half a unit in its last digit, within limits."""
    halves = {}
    for name, column in X.items():
        values = np.abs(column.dropna().to_numpy())
        typical = np.median(values[values > 0]) if values.any() else 1.0
        digits = next((d for d in range(7) if np.allclose(values, values.round(d), 0, 1e-9)), 7)
        limits = _MIN_ROUNDING * typical, _MAX_ROUNDING * typical
        # Amounts converted from pounds have many digits, and were rounded all the same.
        halves[name] = np.clip(0.501 * 10.0**-digits if digits < 7 else typical / 1000, *limits)
    return pd.Series(halves, dtype=float)


def _even_sample(rows: pd.DataFrame, count: int) -> pd.DataFrame:
    """Return at most ``count`` evenly spaced rows."""
    return (
        rows if len(rows) <= count else rows.iloc[np.linspace(0, len(rows) - 1, count, dtype=int)]
    )


@dataclass
class _RelationSearch:
    """The search for relations. It screens candidates on a sample, then checks every recipe."""

    recipes: pd.DataFrame
    rounding: pd.Series
    amounts: list[str]
    binders: Collection[str]
    aggregates: Collection[str]

    def __post_init__(self) -> None:
        self.totals: list[Names] = []
        self.sample = _even_sample(self.recipes, _SEARCHED_RECIPES)
        self._sums: dict[Names, Floats] = {}

    def groups(self) -> list[Names]:
        """Return the sets of amounts by whose sums mixes are designed, the likeliest first."""
        binders = [name for name in self.amounts if name in self.binders]
        aggregates = [name for name in self.amounts if name in self.aggregates]
        cement = [name for name in binders if name == columns.CEMENT]
        fewer = combinations(binders, len(binders) - 1) if len(binders) > 2 else ()
        found = [binders, *self.totals, *fewer, cement, aggregates, self.amounts]
        return list(dict.fromkeys(tuple(group) for group in found if group))

    def sums(self, name: str) -> Iterator[Derived]:
        """Yield the candidate formulas that make an amount the sum of other amounts."""
        varies = self._distinct(name) >= _VALUES_FOR_A_SLOPE
        if name in columns.INGREDIENTS and not varies:
            return
        groups = [tuple(part for part in group if part != name) for group in self.groups()]
        combined = [*self._subsets(2), *self._subsets(3)] if varies else []
        sets = [names for names in groups + combined if len(names) > 1 and name not in names]
        yield from self._screen(name, [(names, ()) for names in sets], (1,))

    def formulas(self, name: str, is_expected: bool) -> Iterator[Derived]:
        """Yield the candidate sums, shares and ratios for an input, the likeliest first.

        If the input ``is_expected`` to be derived, fewer distinct values are enough evidence.
        """
        groups, singles, pairs = self.groups(), self._subsets(1), self._subsets(2)
        distinct = self._distinct(name)
        likely: list[tuple[Names, Names]] = []
        if name == columns.WATER_BINDER and columns.WATER in self.amounts:
            likely += product([(columns.WATER,)], groups)
        elif is_expected:
            likely += [(group, ()) for group in groups if len(group) > 1]
            numerators = singles if distinct > 1 else [n for n in singles if n == (columns.WATER,)]
            likely += product(numerators, groups)
        if is_expected and distinct > 1:
            likely += [((part,), pair) for pair in pairs for part in pair]
        if distinct >= (_VALUES_FOR_ANY_FORMULA - 2 if is_expected else _VALUES_FOR_ANY_FORMULA):
            likely += [*product(singles, singles), *product(groups, singles + groups)]
        if distinct >= _VALUES_FOR_ANY_FORMULA:
            likely += [*product(singles, pairs), *product(pairs, singles + groups)]
            likely += [(names, ()) for names in pairs + self._subsets(3)]
        yield from self._screen(name, [(of, per) for of, per in likely if of != per], (1, 100))
        if is_expected and distinct >= _VALUES_FOR_A_SLOPE - 1:
            # Another unit, such as fibres in % of the volume or ounces per 100 lb of binder.
            yield from self._screen(name, list(product(singles, [(), *groups[:1]])), ())

    def best(self, name: str, candidates: Iterator[Derived]) -> Derived | None:
        """Return the first formula that the most recipes satisfy; None if too few do."""
        best, most = None, SHARE_KEPT - 1e-9
        for _, relation in zip(range(40), candidates, strict=False):
            excess = _scaled_error(relation, self.recipes, self.rounding)
            # A dose of zero fits any formula.
            kept = self._share_kept(excess[(self.recipes[name] != 0) | (excess > 1)])
            if kept > most:
                best, most = relation, kept
            if most == 1:
                break
        return best

    def balances(self, shares: Sequence[str]) -> Iterator[Balance]:
        """Yield the fixed sums, and then the linear relations between pairs of inputs."""

        def moves(name: str) -> bool:
            return bool(np.ptp(self.recipes[name].dropna()) > 8 * self.rounding[name])

        linked: list[set[str]] = []
        amounts, shares = list(filter(moves, self.amounts)), list(filter(moves, shares))
        groups = [tuple(n for n in group if n in amounts) for group in self.groups()]
        sets = [*groups[:-1], *self._subsets(2), *self._subsets(3), tuple(shares), *groups[-1:]]
        sets += [names for size in (2, 3) for names in combinations(shares[:_MAX_COMBINED], size)]
        sets = [
            names
            for names in dict.fromkeys(sets)
            if len(names) > 1 and {*names} <= {*amounts, *shares}
        ]
        found_sums = [self._fixed_sum(names, names in groups[:-1]) for names in sets]
        # A fixed total, of the fewest terms, explains the most; then one that differs by series.
        for found in sorted(filter(None, found_sums), key=_balance_order):
            if not any(
                known <= found.inputs or (found.total is None and known & found.inputs)
                for known in linked
            ):
                linked.append(found.inputs)
                yield found
        for first, second in combinations([*amounts, *shares][:_MAX_AMOUNTS], 2):
            is_new = not any({first, second} <= known for known in linked)
            if is_new and (line := self._straight_line(first, second, second in shares)):
                together = [known for known in linked if known & {first, second}]
                linked.append({first, second}.union(*together))
                yield line

    def _fixed_sum(self, names: Names, is_likely: bool) -> Balance | None:
        """Return the balance of inputs whose sum is constant, overall or within each series."""
        allowed = self.rounding[list(names)].sum()
        sums = self._sum(names)
        if np.isnan(sums).all() or not (is_likely or np.nanstd(sums) <= 20 * allowed):
            return None
        parts = self.recipes[list(names)].dropna().drop_duplicates()
        if parts.empty:
            return None
        # A small term would hide in the rounding of the others.
        is_hidden = not is_likely and (parts.max() - parts.min()).min() < 4 * allowed
        if is_hidden or len(parts) < (2 if is_likely else len(names) + 1):
            return None
        weights = dict.fromkeys(parts.mean().sort_values(ascending=False).index, 1.0)
        sums = np.sort(parts.sum(axis=1))
        found = Balance(weights=weights, total=float(f"{np.median(sums):.6g}"))
        if self._share_kept(_scaled_error(found, parts, self.rounding)) >= SHARE_KEPT:
            return found
        series = 1 + np.sum(np.diff(sums) > allowed / 10)
        is_in_series = is_likely and 2 * series <= parts[next(iter(weights))].nunique()
        return Balance(weights=weights) if is_in_series else None

    def _straight_line(self, first: str, second: str, is_share: bool) -> Balance | None:
        """Return the balance of two inputs that are proportional, or that replace each other."""
        with np.errstate(all="ignore"):
            if abs(np.corrcoef(self._sum((first,)), self._sum((second,)))[0, 1]) < 0.99:
                return None
        pair = self.recipes[[first, second]].dropna().drop_duplicates()
        if pair.nunique().min() < _VALUES_FOR_A_SLOPE:
            return None
        slope, intercept = np.polyfit(pair[second], pair[first], 1)
        # Two doses that were merely stepped together are not tied.
        is_in_proportion = slope > 0 and abs(intercept) < 0.01 * pair[first].mean()
        is_replaced = (
            abs(intercept / slope + 100) < 1
            if is_share
            else -_DENSITY_RATIO < slope < -1 / _DENSITY_RATIO
        )
        if not (is_in_proportion or is_replaced):
            return None
        weights = {first: 1.0, second: float(f"{-slope:.6g}")}
        found = Balance(weights=weights, total=round(float(intercept), 4) + 0.0)
        return found if self._share_kept(_scaled_error(found, pair, self.rounding)) == 1 else None

    def _screen(
        self, name: str, formulas: Sequence[tuple[Names, Names]], factors: Sequence[float]
    ) -> Iterator[Derived]:
        """Yield the formulas that roughly fit an input on the sample of recipes.

        With no ``factors``, each formula gets the factor that fits it.
        """
        values = self.sample[name].to_numpy()
        informative: NDArray[np.bool_] = np.abs(values) > 0
        if not formulas or not informative.any():
            return
        of, per = (np.array([self._sum(f[side]) for f in formulas]) for side in (0, 1))
        with np.errstate(all="ignore"):
            ratios = pd.DataFrame((values * per / of)[:, informative])
            typical = ratios.median(axis=1).to_numpy()
            is_steady = ratios.div(typical, axis=0).sub(1).abs().median(axis=1).to_numpy() < 0.03
        for at in np.flatnonzero(is_steady & (typical > 0)).tolist():
            for factor in factors or [float(f"{typical[at]:.6g}")]:
                if abs(typical[at] / factor - 1) < 0.03:
                    yield Derived(name=name, of=formulas[at][0], per=formulas[at][1], factor=factor)

    def _sum(self, names: Names) -> Floats:
        """Return the sum of some inputs over the sample; ones if there are no names."""
        if names not in self._sums:
            parts = [self.sample[name].to_numpy() for name in names]
            self._sums[names] = np.sum(parts, axis=0) if parts else np.ones(len(self.sample))
        return self._sums[names]

    def _subsets(self, size: int) -> list[Names]:
        return list(combinations(self.amounts[: _MAX_COMBINED if size > 1 else None], size))

    def _distinct(self, name: str) -> int:
        """Return the number of an input's distinct values other than zero."""
        values = self.recipes[name]
        return values[values != 0].nunique()

    @staticmethod
    def _share_kept(excess: pd.Series) -> float:
        return float((excess.dropna() <= 1).mean()) if excess.count() > 1 else 0.0


def tied_groups(relations: Relations, X: pd.DataFrame, batching: Batching) -> list[list[str]]:
    """Partition the inputs into groups that cannot vary independently.

    Each group begins with its most informative input: a share or a ratio, if it has one.
    """
    groups = [[name] for name in X]
    # The mix's whole mass or volume would tie everything, and leave nothing to tell apart.
    ties = [
        r.inputs
        for r in relations.every
        if r.inputs.isdisjoint(batching.names("water"))
        or r.inputs.isdisjoint(batching.names(AGGREGATE))
    ]
    for tie in [*ties, *_collinear_sets(X)]:
        tied = [group for group in groups if not tie.isdisjoint(group)]
        if len(tied) > 1:
            tied[0] += [name for group in tied[1:] for name in group]
            groups = [group for group in groups if group not in tied[1:]]
    return [sorted(group, key=lambda name: _order_in_group(name, relations)) for group in groups]


def _collinear_sets(X: pd.DataFrame) -> list[set[str]]:
    """Return the sets of inputs that are perfectly correlated.

    They arise where a study has two base mixes, which differ in several amounts at once.
    """
    numbers = X.select_dtypes("number").loc[:, lambda table: table.max() > table.min()]
    centred = (numbers - numbers.mean()).fillna(0).to_numpy()
    standard = centred / np.linalg.norm(centred, axis=0)
    are_one = np.abs(standard.T @ standard) > _PERFECT_CORRELATION
    return [set(numbers.columns[row]) for row in are_one if row.sum() > 1]


def _order_in_group(name: str, relations: Relations) -> int:
    """Return a sort key: shares and ratios first, and totals and replaced amounts last."""
    formula: Derived | None = next((r for r in relations.derived if r.name == name), None)
    if formula and (formula.per or len(formula.of) == 1):
        return 0
    gives_way = any(name == next(iter(balance.weights)) for balance in relations.balances)
    return 2 if formula or gives_way else 1
