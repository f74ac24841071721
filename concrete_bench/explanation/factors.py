"""What a laboratory would vary in a table's mixes, and what would follow."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from concrete_bench import columns
from concrete_bench.arrays import Floats
from concrete_bench.data.description import MixDescription
from concrete_bench.data.materials import DENSITIES, MINERAL_DENSITY
from concrete_bench.data.relations import Balance, Derived, Kind, Relations, total
from concrete_bench.data.rows import Data
from concrete_bench.explanation.replacement import with_replacement
from concrete_bench.prediction.governing import WATER_BINDER, binders_of
from concrete_bench.tables.headers import parse_header

_FILLER, _ADMIXTURE = "fine_aggregate", "superplasticizer"
PLAIN_CONCRETE = (columns.CEMENT, columns.WATER, columns.WATER_BINDER, *columns.AGGREGATES)


@dataclass(frozen=True)
class Factor:
    name: str
    #: With its unit.
    label: str
    #: The inputs that it sets.
    inputs: tuple[str, ...]
    #: Whether it is an addition to plain concrete, of which one may ask for the best amount.
    is_dose: bool = False


class Laboratory:
    """The table's description of a mix, with what any laboratory knows added to it.

    An addition replaces cement, w/b follows the water, and sand keeps the cubic metre full.
    """

    def __init__(self, tested: Data) -> None:
        self._tested, own = tested, tested.description
        self._balances = with_replacement(tested).balances
        self._amounts = [name for name in tested.numeric if own.kinds[name] == "ingredient"]
        self._binders = binders_of(tested, self._amounts)
        self._ratios = [r for r in self._usual_ratios() if r.name not in tested.X]
        #: The balance by which sand keeps the volume, if the table allows one.
        self.filling = self._volume()
        relations = Relations(
            derived=(*own.relations.derived, *self._ratios),
            balances=(*self._balances, *self.filling),
        )
        added: dict[str, Kind] = {ratio.name: "derived" for ratio in self._ratios}
        self.description = MixDescription({**own.kinds, **added}, relations)

    def with_ratios(self, X: pd.DataFrame) -> pd.DataFrame:
        """Add those that the table does not state."""
        return X.assign(**{r.name: r.value(X) for r in self._ratios}).replace(np.inf, np.nan)

    def totals(self, mixes: pd.DataFrame) -> dict[str, pd.Series]:
        """The sums that a study may keep fixed within a series, by their names."""
        sums = {" + ".join(map(self._tested.display_name, b.weights)): b for b in self._balances}
        binder = {"Total binder": total(mixes, self._binders)}
        return binder | {name: balance.value(mixes) for name, balance in sums.items()}

    def is_property(self, name: str) -> bool:
        """Such as a fibre's kind or length, and unlike any amount."""
        is_measured_out = name in self._amounts and bool(self._tested.unit_of(name))
        is_ratio = self.description.kinds[name] == "derived"
        return not (is_measured_out or is_ratio or name in columns.INGREDIENTS)

    def change(self, mixes: pd.DataFrame, factor: Factor, values: object) -> pd.DataFrame:
        changed = self.description.change(mixes, {factor.name: values})
        if self._has_rough_ratio:
            changed[columns.WATER_BINDER] *= changed[WATER_BINDER] / mixes[WATER_BINDER]
        for relation in self._tested.description.relations.derived:
            if relation.name != factor.name:
                rounding = (mixes[relation.name] - relation.value(mixes)).fillna(0)
                changed[relation.name] = (relation.value(changed) + rounding).fillna(
                    changed[relation.name]
                )
        return changed

    def between(self, series: pd.DataFrame, places: Floats) -> pd.DataFrame:
        """Blend neighbours, so that place 1.5 lies midway from the second mix to the third.

        A blend keeps every balance, and whatever else was adjusted from mix to mix.
        """
        below, above = (
            series.iloc[side.astype(int)].reset_index(drop=True)
            for side in (np.floor(places), np.ceil(places))
        )

        def blended(low: pd.Series, high: pd.Series) -> pd.Series:
            return low + (high - low) * (places % 1)

        mixes = above.assign(
            **{n: blended(below[n], above[n]) for n in above.select_dtypes("number")}
        )
        for relation in self.description.relations.derived:
            rounding = blended(
                *(side[relation.name] - relation.value(side) for side in (below, above))
            )
            exact = (relation.value(mixes) + rounding).where(places % 1 > 0)
            mixes[relation.name] = exact.fillna(mixes[relation.name])
        return mixes

    def is_admixture(self, name: str) -> bool:
        """Laboratories dose it to keep the slump, so it may follow whatever they vary."""
        return name == _ADMIXTURE or parse_header(name).terms.has(_ADMIXTURE)

    def factors(self) -> Iterator[Factor]:
        """The plainest way to say a thing comes first: ash in %, before ash in kg or the cement."""
        tested, derived = self._tested, self.description.relations.derived
        ratios = [r for r in derived if r.per or tested.unit_of(r.name) == "%"]
        ratios = [ratio for ratio in ratios if ratio.of != (columns.CEMENT,)]
        for ratio in ratios:
            is_dose = set(ratio.of).isdisjoint(PLAIN_CONCRETE) or ratio.is_share
            yield Factor(ratio.name, self._label(ratio), ratio.of, is_dose)
        said = {name for ratio in ratios if len(ratio.of) == 1 for name in ratio.of}
        said |= {relation.name for relation in derived}
        said |= {columns.WATER_BINDER} if self._has_rough_ratio else set()
        said |= {_FILLER} if self.filling else set()

        def plainness(name: str) -> tuple[bool, ...]:
            is_share = tested.unit_of(name) == "%" or name == columns.WATER_BINDER
            return self.is_admixture(name), not is_share, not (tested.X[name] == 0).any()

        for name in sorted(
            set(tested.numeric) - said, key=lambda n: (plainness(n), [*tested.X].index(n))
        ):
            is_share = tested.unit_of(name) == "%" and tested.X[name].min() == 0
            is_dose = (name in self._amounts or is_share) and name not in PLAIN_CONCRETE
            is_condition = name in tested.conditions
            yield Factor(name, tested.display_label(name), (name,), is_dose and not is_condition)

    @property
    def _has_rough_ratio(self) -> bool:
        """Whether the table states a w/b that is not quite that of its amounts."""
        has_own = any(ratio.name == WATER_BINDER for ratio in self._ratios)
        stated = {relation.name for relation in self._tested.description.relations.derived}
        return has_own and columns.WATER_BINDER in {*self._tested.numeric} - stated

    def _usual_ratios(self) -> Iterator[Derived]:
        binders = self._binders
        stated = {r.of for r in self._tested.description.relations.derived if r.per}
        if columns.CEMENT in binders:
            for name in binders:
                if name != columns.CEMENT and (name,) not in stated:
                    yield Derived(
                        name=f"{name} in % of binder", of=(name,), per=binders, factor=100
                    )
        # The binder is not known where something that is not weighed with it replaces cement.
        is_known = not any(
            columns.CEMENT in b.inputs and columns.WATER not in b.inputs and b.inputs - {*binders}
            for b in self._balances
        )
        if (
            binders
            and is_known
            and columns.WATER in self._amounts
            and (columns.WATER,) not in stated
        ):
            yield Derived(name=WATER_BINDER, of=(columns.WATER,), per=binders)

    def _volume(self) -> list[Balance]:
        tested = self._tested
        masses = [name for name in self._amounts if tested.units.get(name) == columns.MASS_UNIT]
        is_tied = any(_FILLER in b.inputs for b in tested.description.relations.balances)
        if _FILLER not in masses or len(masses) < 2 or is_tied or tested.X[_FILLER].nunique() < 2:
            return []
        names = dict.fromkeys([_FILLER, *masses])
        return [Balance(weights={n: 1 / DENSITIES.get(n, MINERAL_DENSITY) for n in names})]

    def _label(self, ratio: Derived) -> str:
        tested = self._tested
        if ratio.name in tested.X:
            return tested.display_label(ratio.name)
        if ratio.is_share:
            return f"{tested.display_name(ratio.of[0])} (% of binder)"
        return tested.display_name(columns.WATER_BINDER)
