"""Where mixes were tested, and how far inside or outside of that a new one lies."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform

from concrete_bench import columns
from concrete_bench.arrays import Floats, Ints
from concrete_bench.concrete.ingredient import BINDER, Ingredient
from concrete_bench.concrete.quantities import (
    VOLUME,
    WATER_BINDER,
    Quantity,
    governing,
    share_of_group,
)
from concrete_bench.concrete.relation_search import slips
from concrete_bench.concrete.relations import Balance
from concrete_bench.concrete.units import Unit
from concrete_bench.core.data.rows import Data
from concrete_bench.core.evaluation.intervals import MixSpace, coordinates
from concrete_bench.errors import UserError

DISTANCE = "distance to a tested mix"
# A limit that has been through a change of units, or a CSV file, is still that limit.
_FLOATING_POINT = 1e-9
# A range that is narrower than this share of its end is one value, rounded.
_FIXED = 1e-3

# Amounts are rounded, so a mix that is meant to be on a limit may lie this far beyond it.
ROUNDING = 0.005
# A table may close its cubic metre with other densities than ours, and its air may not be listed.
_VOLUME_DOUBT = 0.015
_TITLES = {BINDER: "total binder", VOLUME: "volume in litres"}

_LEAST_DISTANCE_QUANTILE, _USUAL_DISTANCE_QUANTILE = 0.1, 0.99
_MOST_DESIGNED_MIXES = 60
# From a corner of a square to its middle, and a little more.
_TO_THE_MIDDLE = 0.75


@dataclass(frozen=True)
class _Range:
    bounded: Bounded
    low: float
    high: float

    def margin(self, X: pd.DataFrame) -> pd.Series:
        values, allowance = self.bounded.quantity.value(X), self.bounded.allowance
        low, high = self.low - allowance * abs(self.low), self.high + allowance * abs(self.high)
        is_fixed = self.high - self.low <= _FIXED * abs(self.high)
        width = self.high if is_fixed else self.high - self.low
        above, below = values - low, high - values
        # No mix can hold less than none or more than all, so those are no edges to keep away from.
        above[(above >= 0) & (self.low == 0)] = np.inf
        below[(below >= 0) & (self.high >= self.bounded.quantity.most - 1e-6)] = np.inf
        margin = (np.minimum(above, below) / (abs(width) or 1)).clip(max=1)
        # Nor is a value that every tested mix has.
        return pd.Series(np.where((margin >= 0) & is_fixed, 1, margin), X.index)

    def reasons(self, X: pd.DataFrame, units: Mapping[str, Unit]) -> pd.Series:
        quantity = self.bounded.quantity
        unit = units.get(self.bounded.measured_like)
        factor, symbol = (unit.factor, f" {unit.symbol}") if unit and unit.factor != 1 else (1, "")
        digits = 6 if quantity.name in X and factor == 1 else 4
        low, high = (f"{limit / factor:.{digits}g}" for limit in (self.low, self.high))
        tested = f"not in {low} to {high}" if low != high else f"tested only at {low}"
        values = pd.Series(quantity.value(X) / factor, X.index)
        return values.map(lambda value: f"{quantity.name} {tested}{symbol} (it is {value:.4g})")


class TestedDomain:
    """The tested range of each input and of what governs concrete, and nearness to a tested mix."""

    __test__ = False  # For pytest, which goes by the name.

    def __init__(
        self, tested: Data, inputs: Sequence[str], levels: Mapping[str, list[str]]
    ) -> None:
        """``levels`` are those that the model tells apart, where it may not know all."""
        self.neighbours = Neighbours(tested, inputs)
        self._levels = {
            name: levels.get(name) or list(values.dropna().unique())
            for name, values in tested.X.select_dtypes(exclude="number").items()
        }
        self._tested, self._inputs = tested, inputs
        self.quantities = governing(batching := tested.batching)
        own = [
            Bounded(Quantity.of_input(n, "", batching), _FLOATING_POINT, n) for n in tested.numeric
        ]
        self._ranges: dict[str, _Range] = {}
        for bounded in [*governing_quantities(tested), *own]:
            values = pd.Series(bounded.quantity.value(tested.X)).replace([np.inf, -np.inf], np.nan)
            self._ranges[bounded.quantity.name] = _Range(bounded, values.min(), values.max())

    def margins(self, X: pd.DataFrame) -> pd.DataFrame:
        """Give a column for each limit. A mix is inside if none of its margins is negative.

        A range's margin is the way to its nearer end, as a share of its width. An untested level
        has -1, and so has a derived input that contradicts the amounts. ``X`` has the data set's
        own names and units, and a gap gives NaN.
        """
        X = self.completed(X)
        derived = self._tested.description.relations.workable_from(list(X))
        agreement = {str(r): 1 - 2.0 * slips(r, X, self._tested.X) for r in derived}
        return self.limit_margins(X, self.neighbours.space.nearest(X)[0]).assign(**agreement)

    def completed(self, X: pd.DataFrame) -> pd.DataFrame:
        """Work out the derived inputs that are left out, and refuse if any other is."""
        derived = self._tested.description.relations.workable_from(list(X))
        X = X.assign(**{r.name: r.value(X) for r in derived if r.name not in X})
        if absent := [name for name in self._inputs if name not in X]:
            raise UserError(
                f"The mixes have no column for {', '.join(absent)}.", code="missing_column"
            )
        return X

    def water_binder(self, X: pd.DataFrame) -> pd.Series:
        """Give the w/b of the amounts; NaN if they do not tell it."""
        quantity = self.quantities.get(WATER_BINDER)
        return pd.Series(quantity.value(X) if quantity else np.nan, X.index)

    def limit_margins(self, X: pd.DataFrame, distances: Floats) -> pd.DataFrame:
        """The margins of mixes that are known to be whole, given their neighbours' distances."""
        found = {name: limits.margin(X) for name, limits in self._ranges.items()}
        if not set(self._tested.numeric) <= set(X):
            # These need an input that the model does without.
            found = {name: margins for name, margins in found.items() if margins.notna().any()}
        for name, levels in self._levels.items():
            if name in X:
                found[name] = (2.0 * X[name].isin(levels) - 1).where(X[name].notna())
        nearest = distances[:, 0]
        usual = self.neighbours.usual_distance + _FLOATING_POINT
        found[DISTANCE] = pd.Series((usual - nearest) / (usual if usual > 1e-6 else 1), X.index)
        return pd.DataFrame(found)

    def reasons(
        self, X: pd.DataFrame, margins: pd.DataFrame, units: Mapping[str, Unit]
    ) -> Iterator[pd.Series]:
        """Say in words, and in these units, which limits each row passes."""
        for name in margins.columns[(margins < 0).any()]:
            outside = X[margins[name] < 0]
            if name in self._ranges:
                yield self._ranges[name].reasons(outside, units)
            elif name in self._levels:
                is_rare = outside[name].isin(self._tested.X[name])
                yield is_rare.map({True: f"{name} tested too seldom", False: f"{name} not tested"})
            else:
                yield pd.Series("far from every tested mix", outside.index, dtype=object)


@dataclass(frozen=True)
class Bounded:
    """A quantity that a new mix should have within its tested range."""

    quantity: Quantity
    #: How far it may pass that range, as a share of the limit.
    allowance: float = ROUNDING
    #: The input whose unit it has, if any.
    measured_like: str = ""


def governing_quantities(tested: Data) -> list[Bounded]:
    """Give w/b, the binder and its shares, the volume, and the sums that the table keeps fixed.

    One that the table has an input for is left to that input.
    """
    batching, relations = tested.batching, tested.description.relations
    binders = [name for name in batching.names(BINDER) if tested.has_any(name)]
    is_whole = np.mean(batching.complete(tested.X).binder > 0) > 0.5
    like = next(filter(batching.is_weighed, binders), "")
    found = [
        Bounded(
            replace(quantity, name=_TITLES.get(name, name)),
            _VOLUME_DOUBT if name == VOLUME else ROUNDING,
            like if name == BINDER else "",
        )
        for name, quantity in governing(batching).items()
        if (is_whole or name == VOLUME) and not (name == BINDER and len(binders) == 1 and like)
    ]
    if is_whole and len(binders) > 1:
        found += [Bounded(share_of_group(batching, name)) for name in binders]
    found = [bounded for bounded in found if not _has_an_input(bounded.quantity, tested)]
    worked_out = {relation.name for relation in relations.derived}
    for statement in batching.statements:
        if statement in batching.water_ratios and statement.name not in worked_out:
            found.append(Bounded(_over_the_amounts(statement, tested), 4 * ROUNDING))
    fixed = (b for b in relations.balances if b.total and b.inputs != set(binders))
    return found + [Bounded(_of_balance(balance, tested)) for balance in fixed]


def _has_an_input(quantity: Quantity, tested: Data) -> bool:
    kinds, values = tested.description.kinds, quantity.value(tested.X)
    worked_out = {relation.name for relation in tested.description.relations.derived}
    exact = {*worked_out, *(part.name for part in tested.batching.parts)}
    others = (
        n
        for n in tested.numeric
        if n in exact and (kinds[n] == "derived" or not tested.batching.is_weighed(n))
    )
    return any(np.allclose(values, tested.X[n], rtol=0.025, equal_nan=True) for n in others)


def _over_the_amounts(statement: Ingredient, tested: Data) -> Quantity:
    name = f"{statement.name} over the amounts' own w/b"
    return Quantity(
        name,
        "",
        tested.batching,
        lambda b: b.figure(statement.name),
        lambda b: b.written(statement),
    )


def _of_balance(balance: Balance, tested: Data) -> Quantity:
    name, weights = str(balance).rpartition(" = ")[0], balance.weights
    return Quantity(
        name, "", tested.batching, lambda b: sum(w * b.figure(n) for n, w in weights.items())
    )


class Neighbours:
    """Names the tested mixes that are nearest to others.

    Attributes
    ----------
    space : Where the tested mixes lie.
    usual_distance : A mix that is farther than this from every tested one lies in a gap.
    least_distance : Few tested mixes are nearer than this to another.
    """

    def __init__(self, tested: Data, inputs: Sequence[str]) -> None:
        self._tested = tested
        self.space = space = MixSpace(tested, inputs)
        gaps = space.tree.query(space.tree.data, k=[min(2, len(space.mixes))])[0]
        self.usual_distance = float(np.quantile(gaps, _USUAL_DISTANCE_QUANTILE))
        self.least_distance = float(np.quantile(gaps, _LEAST_DISTANCE_QUANTILE))
        numbers = space.mixes.select_dtypes("number")
        if len(numbers) <= _MOST_DESIGNED_MIXES and numbers.shape[1]:
            # In a factorial design, each mix's nearest neighbour shows only the finest step. The
            # coarsest is the longest link of the shortest tree that joins them all.
            links = minimum_spanning_tree(squareform(pdist(coordinates(numbers, numbers))))
            self.usual_distance = max(self.usual_distance, _TO_THE_MIDDLE * links.toarray().max())

    @cached_property
    def _names(self) -> list[str]:
        tested, names = self._tested, pd.Series(self._tested.in_file.mix_names, dtype=object)
        # A name is often written beside the first of a mix's specimens only.
        names = names.reindex(tested.lines).reset_index(drop=True)
        return list(names.fillna(names.groupby(tested.mix).transform("first")).fillna(""))

    def name_of(self, row: int, of_file: str = "") -> str:
        """Name a tested row by its mix and its line."""
        line = f"line {self._tested.lines[row]}{of_file}"
        return f"{self._names[row]} ({line})" if self._names[row] else line

    def describe(self, X: pd.DataFrame, mixes: Ints, unit: Unit, of_file: str = "") -> pd.Series:
        """Name each of these mixes by its specimen of the nearest age."""
        rows, places = np.unique(self.closest_specimens(X, mixes), return_inverse=True)
        tested = self._tested
        ages = tested.X.get(columns.AGE, pd.Series(np.nan, tested.X.index)).to_numpy()
        strengths, texts = tested.y.to_numpy(), []
        for row in rows:
            which = self.name_of(row, of_file)
            own = f" ({strengths[row] / unit.factor:.4g} {unit.symbol})" * (unit.factor != 1)
            when = f" at {ages[row]:g} d" * bool(np.isfinite(ages[row]))
            texts.append(f"{which}: {strengths[row]:.1f} {tested.unit}".rstrip() + own + when)
        described = np.array(texts, dtype=object)[places.reshape(mixes.shape)]
        return pd.Series(["; ".join(row) for row in described.tolist()], X.index, dtype=object)

    def closest_specimens(self, X: pd.DataFrame, mixes: Ints) -> Ints:
        """Give the tested row of each of these mixes whose age is nearest to that asked for."""
        tested = self._tested
        rows = np.unique(tested.mix, return_index=True)[1][mixes]
        if columns.AGE not in X:
            return rows
        wanted = pd.DataFrame(
            {"mix": mixes.ravel(), "age": X[columns.AGE].to_numpy(float).repeat(mixes.shape[1])}
        )
        known = pd.DataFrame({"mix": tested.mix, "age": tested.X[columns.AGE]})
        wanted, known = (
            ages.reset_index(names=name).dropna().sort_values("age", kind="stable")
            for ages, name in ((wanted, "place"), (known.drop_duplicates(), "row"))
        )
        found = pd.merge_asof(wanted, known, on="age", by="mix", direction="nearest").dropna()
        rows.flat[found["place"].to_numpy()] = found["row"].to_numpy(int)
        return rows
