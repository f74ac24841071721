"""The tested domain: where the training mixes lie, and how far inside it a new mix is."""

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
from concrete_bench.concrete.relation_search import breaks_relation
from concrete_bench.concrete.relations import Balance
from concrete_bench.concrete.units import Unit
from concrete_bench.core.data.rows import Data
from concrete_bench.core.evaluation.intervals import MixSpace, coordinates
from concrete_bench.errors import UserError
from concrete_bench.prediction.ages import TestedAges

DISTANCE, AGE_GAP = "distance to a tested mix", "gap between tested ages"
# Allows for the error that a change of units, or a CSV file, leaves in a value on a limit.
_FLOATING_POINT = 1e-9
# A range that is narrower than this share of its upper end is taken as one value, rounded.
_FIXED = 1e-3

# Amounts are rounded, so a mix that is meant to be on a limit may lie this far beyond it.
ROUNDING = 0.005
# A table may close its cubic metre with other densities than ours, and its air may not be listed.
_VOLUME_ALLOWANCE = 0.015
_TITLES = {BINDER: "total binder", VOLUME: "volume in litres"}

_LEAST_DISTANCE_QUANTILE, _USUAL_DISTANCE_QUANTILE = 0.1, 0.99
_MOST_DESIGNED_MIXES = 60
# The distance from a unit square's corner to its middle, and a little more.
_TO_THE_MIDDLE = 0.75


class TestedDomain:
    """The applicability domain of a model.

    A mix is inside if each input and each governing quantity, such as w/b, is within its training
    range, its levels are known, its age is in no wide gap, and it is near a training mix.
    """

    __test__ = False  # Otherwise pytest would collect it, because of its name.

    def __init__(
        self, training: Data, inputs: Sequence[str], levels: Mapping[str, list[str]]
    ) -> None:
        """Find the domain. ``levels`` lists those that a model learned, if it may not know all."""
        self.neighbours, self.ages = Neighbours(training, inputs), TestedAges(training)
        self._levels = {
            name: levels.get(name) or list(values.dropna().unique())
            for name, values in training.X.select_dtypes(exclude="number").items()
        }
        self._training, self._inputs = training, inputs
        self.quantities = governing(batching := training.batching)
        own = [
            BoundedQuantity(Quantity.of_input(n, "", batching), _FLOATING_POINT, n)
            for n in training.numeric
        ]
        self._ranges: dict[str, _Range] = {}
        for bounded in [*governing_quantities(training), *own]:
            values = pd.Series(bounded.quantity.value(training.X)).replace(
                [np.inf, -np.inf], np.nan
            )
            self._ranges[bounded.quantity.name] = _Range(bounded, values.min(), values.max())

    def margins(self, X: pd.DataFrame) -> pd.DataFrame:
        """Return a column of margins for each limit. A mix is inside if none is negative.

        A range's margin is the distance to its nearer end, as a share of its width. An untested
        level has -1, as has a derived input that contradicts the amounts. ``X`` has the data
        set's own names and units, and a missing value gives NaN.
        """
        X = self.completed(X)
        derived = self._training.description.relations.computable_from(list(X))
        agreement = {str(r): 1 - 2.0 * breaks_relation(r, X, self._training.X) for r in derived}
        return self.limit_margins(X, self.neighbours.space.nearest(X)[0]).assign(**agreement)

    def completed(self, X: pd.DataFrame) -> pd.DataFrame:
        """Return ``X`` with any absent derived inputs. Raise UserError if it lacks another."""
        derived = self._training.description.relations.computable_from(list(X))
        X = X.assign(**{r.name: r.value(X) for r in derived if r.name not in X})
        if absent := [name for name in self._inputs if name not in X]:
            raise UserError(
                f"The mixes have no column for {', '.join(absent)}.", code="missing_column"
            )
        return X

    def water_binder(self, X: pd.DataFrame) -> pd.Series:
        """Return the w/b that the amounts give; NaN if they give none."""
        quantity = self.quantities.get(WATER_BINDER)
        return pd.Series(quantity.value(X) if quantity else np.nan, X.index)

    def limit_margins(self, X: pd.DataFrame, distances: Floats) -> pd.DataFrame:
        """Return the margins of complete mixes, given the distances to their neighbours.

        Unlike ``margins``, it does not check that the derived inputs agree with the amounts.
        """
        found = {name: limits.margin(X) for name, limits in self._ranges.items()}
        if not set(self._training.numeric) <= set(X):
            # These need an input that the model does without.
            found = {name: margins for name, margins in found.items() if margins.notna().any()}
        for name, levels in self._levels.items():
            if name in X:
                found[name] = (2.0 * X[name].isin(levels) - 1).where(X[name].notna())
        if columns.AGE in X and (in_gap := self.ages.are_in_a_gap(X[columns.AGE].to_numpy())).any():
            found[AGE_GAP] = pd.Series(np.where(in_gap, -1.0, 1.0), X.index)
        nearest = distances[:, 0]
        usual = self.neighbours.usual_distance + _FLOATING_POINT
        found[DISTANCE] = pd.Series((usual - nearest) / (usual if usual > 1e-6 else 1), X.index)
        return pd.DataFrame(found)

    def reasons(
        self, X: pd.DataFrame, margins: pd.DataFrame, units: Mapping[str, Unit]
    ) -> Iterator[pd.Series]:
        """Yield, for each limit that is broken, a phrase for each row that breaks it."""
        for name in margins.columns[(margins < 0).any()]:
            outside = X[margins[name] < 0]
            if name in self._ranges:
                yield self._ranges[name].reasons(outside, units)
            elif name in self._levels:
                is_rare = outside[name].isin(self._training.X[name])
                yield is_rare.map({True: f"{name} tested too seldom", False: f"{name} not tested"})
            elif name == AGE_GAP:
                yield outside[columns.AGE].map(self.ages.describe_gap)
            else:
                yield pd.Series("far from every tested mix", outside.index, dtype=object)


@dataclass(frozen=True)
class _Range:
    """The range of one quantity over the training rows."""

    bounded: BoundedQuantity
    low: float
    high: float

    def margin(self, X: pd.DataFrame) -> pd.Series:
        """Return each mix's distance to the nearer end, over the width; negative if outside."""
        values, allowance = self.bounded.quantity.value(X), self.bounded.allowance
        low, high = self.low - allowance * abs(self.low), self.high + allowance * abs(self.high)
        is_fixed = self.high - self.low <= _FIXED * abs(self.high)
        width = self.high if is_fixed else self.high - self.low
        above, below = values - low, high - values
        # 0 and the greatest possible value cannot be passed, so they do not count as edges.
        above[(above >= 0) & (self.low == 0)] = np.inf
        below[(below >= 0) & (self.high >= self.bounded.quantity.most - 1e-6)] = np.inf
        margin = (np.minimum(above, below) / (abs(width) or 1)).clip(max=1)
        # Nor does a value that every training mix has.
        return pd.Series(np.where((margin >= 0) & is_fixed, 1, margin), X.index)

    def reasons(self, X: pd.DataFrame, units: Mapping[str, Unit]) -> pd.Series:
        """Return a phrase for each of these outlying mixes, with the range and its value."""
        quantity = self.bounded.quantity
        unit = units.get(self.bounded.measured_like)
        factor, symbol = (unit.factor, f" {unit.symbol}") if unit and unit.factor != 1 else (1, "")
        digits = 6 if quantity.name in X and factor == 1 else 4
        low, high = (f"{limit / factor:.{digits}g}" for limit in (self.low, self.high))
        known = f"not in {low} to {high}" if low != high else f"tested only at {low}"
        values = pd.Series(quantity.value(X) / factor, X.index)
        return values.map(lambda value: f"{quantity.name} {known}{symbol} (it is {value:.4g})")


@dataclass(frozen=True)
class BoundedQuantity:
    """A quantity that a new mix must keep within its training range."""

    quantity: Quantity
    #: How far it may pass that range, as a share of the limit.
    allowance: float = ROUNDING
    #: The input whose unit it has, if any.
    measured_like: str = ""


def governing_quantities(training: Data) -> list[BoundedQuantity]:
    """Return w/b, the binder and its shares, the volume, and the sums that the table keeps fixed.

    A quantity that is already an input is left out, since that input has a range of its own.
    """
    batching, relations = training.batching, training.description.relations
    binders = [name for name in batching.names(BINDER) if training.has_any(name)]
    is_whole = np.mean(batching.complete(training.X).binder > 0) > 0.5
    like = next(filter(batching.is_weighed, binders), "")
    found = [
        BoundedQuantity(
            replace(quantity, name=_TITLES.get(name, name)),
            _VOLUME_ALLOWANCE if name == VOLUME else ROUNDING,
            like if name == BINDER else "",
        )
        for name, quantity in governing(batching).items()
        if (is_whole or name == VOLUME) and not (name == BINDER and len(binders) == 1 and like)
    ]
    if is_whole and len(binders) > 1:
        found += [BoundedQuantity(share_of_group(batching, name)) for name in binders]
    found = [bounded for bounded in found if not _has_an_input(bounded.quantity, training)]
    worked_out = {relation.name for relation in relations.derived}
    for statement in batching.statements:
        if statement in batching.water_ratios and statement.name not in worked_out:
            found.append(BoundedQuantity(_stated_over_computed(statement, training), 4 * ROUNDING))
    fixed = (b for b in relations.balances if b.total and b.inputs != set(binders))
    return found + [BoundedQuantity(_of_balance(balance, training)) for balance in fixed]


def _has_an_input(quantity: Quantity, training: Data) -> bool:
    """Return whether some input has the same values as the quantity, to within rounding."""
    kinds, values = training.description.kinds, quantity.value(training.X)
    worked_out = {relation.name for relation in training.description.relations.derived}
    exact = {*worked_out, *(part.name for part in training.batching.parts)}
    others = (
        n
        for n in training.numeric
        if n in exact and (kinds[n] == "derived" or not training.batching.is_weighed(n))
    )
    return any(np.allclose(values, training.X[n], rtol=0.025, equal_nan=True) for n in others)


def _stated_over_computed(statement: Ingredient, training: Data) -> Quantity:
    """Return the quantity that is the table's w/b column divided by the w/b of its amounts."""
    name = f"{statement.name} over the amounts' own w/b"
    return Quantity(
        name,
        "",
        training.batching,
        lambda b: b.figure(statement.name),
        lambda b: b.written(statement),
    )


def _of_balance(balance: Balance, training: Data) -> Quantity:
    """Return the weighted sum of a balance, as a quantity."""
    name, weights = str(balance).rpartition(" = ")[0], balance.weights
    return Quantity(
        name, "", training.batching, lambda b: sum(w * b.figure(n) for n, w in weights.items())
    )


class Neighbours:
    """The training mixes' spacing, and descriptions of those nearest to a new mix.

    Attributes
    ----------
    space : MixSpace
        The training mixes' coordinates.
    usual_distance : float
        The usual spacing. A mix that is farther than this from every training mix lies in a gap.
    least_distance : float
        A low quantile of the distances from each training mix to its nearest neighbour.
    """

    def __init__(self, training: Data, inputs: Sequence[str]) -> None:
        self._training = training
        self.space = space = MixSpace(training, inputs)
        gaps = space.tree.query(space.tree.data, k=[min(2, len(space.mixes))])[0]
        self.usual_distance = float(np.quantile(gaps, _USUAL_DISTANCE_QUANTILE))
        self.least_distance = float(np.quantile(gaps, _LEAST_DISTANCE_QUANTILE))
        numbers = space.mixes.select_dtypes("number")
        if len(numbers) <= _MOST_DESIGNED_MIXES and numbers.shape[1]:
            # In a factorial design, each mix's nearest neighbour shows only the finest step. The
            # coarsest is the longest link of the minimum spanning tree.
            links = minimum_spanning_tree(squareform(pdist(coordinates(numbers, numbers))))
            self.usual_distance = max(self.usual_distance, _TO_THE_MIDDLE * links.toarray().max())

    @cached_property
    def _names(self) -> list[str]:
        training, names = self._training, pd.Series(self._training.in_file.mix_names, dtype=object)
        # A name is often written beside the first of a mix's specimens only.
        names = names.reindex(training.lines).reset_index(drop=True)
        return list(names.fillna(names.groupby(training.mix).transform("first")).fillna(""))

    def name_of(self, row: int, of_file: str = "") -> str:
        """Return a training row's mix name and line. ``of_file`` follows the line's number."""
        line = f"line {self._training.lines[row]}{of_file}"
        return f"{self._names[row]} ({line})" if self._names[row] else line

    def describe(self, X: pd.DataFrame, mixes: Ints, unit: Unit, of_file: str = "") -> pd.Series:
        """Return a text for each row of ``X``, with its neighbours' names and strengths.

        ``mixes`` has the neighbours' numbers. Each is described by its result at the nearest age.
        """
        rows, places = np.unique(self.closest_specimens(X, mixes), return_inverse=True)
        training = self._training
        ages = training.X.get(columns.AGE, pd.Series(np.nan, training.X.index)).to_numpy()
        strengths, texts = training.y.to_numpy(), []
        for row in rows:
            which = self.name_of(row, of_file)
            own = f" ({strengths[row] / unit.factor:.4g} {unit.symbol})" if unit.factor != 1 else ""
            when = f" at {ages[row]:g} d" if np.isfinite(ages[row]) else ""
            texts.append(f"{which}: {strengths[row]:.1f} {training.unit}".rstrip() + own + when)
        described = np.array(texts, dtype=object)[places.reshape(mixes.shape)]
        return pd.Series(["; ".join(row) for row in described.tolist()], X.index, dtype=object)

    def closest_specimens(self, X: pd.DataFrame, mixes: Ints) -> Ints:
        """Return, for each neighbour in ``mixes``, its training row nearest to the age in ``X``."""
        training = self._training
        rows = np.unique(training.mix, return_index=True)[1][mixes]
        if columns.AGE not in X:
            return rows
        wanted = pd.DataFrame(
            {"mix": mixes.ravel(), "age": X[columns.AGE].to_numpy(float).repeat(mixes.shape[1])}
        )
        known = pd.DataFrame({"mix": training.mix, "age": training.X[columns.AGE]})
        wanted, known = (
            ages.reset_index(names=name).dropna().sort_values("age", kind="stable")
            for ages, name in ((wanted, "place"), (known.drop_duplicates(), "row"))
        )
        found = pd.merge_asof(wanted, known, on="age", by="mix", direction="nearest").dropna()
        rows.flat[found["place"].to_numpy()] = found["row"].to_numpy(int)
        return rows
