"""The factors of a parametric study, and how a mix's other inputs follow when one changes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from concrete_bench import columns
from concrete_bench.arrays import Floats
from concrete_bench.concrete import description
from concrete_bench.concrete.ingredient import AGGREGATE, BINDER
from concrete_bench.concrete.quantities import WATER_BINDER, governing, share_of_group
from concrete_bench.core.data.rows import Data


@dataclass(frozen=True)
class Factor:
    """A quantity that a parametric study varies: an input, or a ratio such as w/b."""

    name: str
    #: Its name for a chart, with its unit.
    label: str
    #: The inputs that it sets.
    inputs: tuple[str, ...]
    #: Whether it is an addition to plain concrete, of which one may ask for the best amount.
    is_dose: bool = False


class MixVariation:
    """A way to change a table's mixes as a laboratory would, where the table shows no other.

    An addition replaces cement, another aggregate replaces the natural one, w/b follows the water,
    and sand keeps the cubic metre full.

    Attributes
    ----------
    kinds : dict of str to str
        The kind of each input, and of each ratio that ``with_ratios`` adds.
    derived : set of str
        The inputs and ratios that follow from the others.
    sand : str
        The input that keeps the volume; empty if the table allows none.
    """

    def __init__(self, training: Data) -> None:
        self._training, self._batching = training, training.batching
        self._description = own = training.description
        self._stated = {r.of for r in own.relations.derived if r.per}
        #: For each part that replaces another, that other.
        self._replaced = {
            name: main
            for name in self._batching.names(BINDER, AGGREGATE)
            if name in training.X and (main := self._batching.replaced_by(name, training.X))
        }
        self._shares = {
            share_of_group(self._batching, name).name: name
            for name in self._replaced
            if self._batching[name].is_amount and (name,) not in self._stated
        }
        self._ratios = {r: share_of_group(self._batching, n) for r, n in self._shares.items()}
        if self._lacks_water_binder:
            self._ratios[WATER_BINDER] = governing(self._batching)[WATER_BINDER]
        self._ratios = {
            name: ratio for name, ratio in self._ratios.items() if name not in training.X
        }
        self.kinds = {**own.kinds, **dict.fromkeys(self._ratios, "derived")}
        self.derived = {*self._ratios, *(relation.name for relation in own.relations.derived)}
        self.sand = self._free_sand()

    def with_ratios(self, X: pd.DataFrame) -> pd.DataFrame:
        """Return ``X`` with the w/b and the replacement shares that the table does not state."""
        ratios = {name: ratio.value(X) for name, ratio in self._ratios.items()}
        return X.assign(**ratios).replace(np.inf, np.nan)

    def totals(self, mixes: pd.DataFrame) -> dict[str, pd.Series]:
        """Return, by name, the sums that a study may keep fixed within a series."""
        balances, name_of = self._description.relations.balances, self._training.display_name
        sums = {" + ".join(map(name_of, b.weights)): b.value(mixes) for b in balances}
        return {
            "Total binder": pd.Series(self._batching.complete(mixes).binder, mixes.index)
        } | sums

    def is_property(self, name: str) -> bool:
        """Return whether an input is not an amount but a property, such as a fibre's length."""
        is_measured_out = self.kinds[name] == "ingredient" and bool(self._training.unit_of(name))
        is_part = name in self._batching and name in self._training.numeric
        return not (is_measured_out or is_part or self.kinds[name] == "derived")

    def is_plain(self, name: str) -> bool:
        """Return whether an input gives the cement, the water or a natural aggregate."""
        return name in self._batching and self._batching[name].is_plain

    def is_of(self, name: str, group: str) -> bool:
        """Return whether an input belongs to a group, a class or a material."""
        return name in self._batching and self._batching[name].belongs_to(group)

    def is_admixture(self, name: str) -> bool:
        """Return whether an input is a plasticizer or a superplasticizer.

        Laboratories dose those to keep the slump, so they may follow whatever factor is varied.
        """
        return self.is_of(name, "superplasticizer") or self.is_of(name, "plasticizer")

    def change(self, mixes: pd.DataFrame, factor: Factor, values: object) -> pd.DataFrame:
        """Return the mixes with new values of the factor, and the other inputs adjusted to it."""
        name, wanted = factor.name, np.zeros(len(mixes)) + np.asarray(values, float)
        part = self._shares.get(name, name)
        if name == WATER_BINDER and name in self._ratios:
            changed = self._with_balances(
                mixes, description.with_water_binder(self._batching, mixes, wanted)
            )
        elif name in self._ratios or (
            name in self._replaced and self._batching[name].is_replacement
        ):
            percent = wanted if name in self._ratios else 100 * wanted * self._batching[name].factor
            main = self._replaced[part]
            changed = self._with_balances(
                mixes, description.with_share(self._batching, mixes, part, main, percent)
            )
        else:
            changed = self._description.change(mixes, {name: wanted})
        if self.sand not in factor.inputs:
            changed = self.keeping_volume(mixes, changed)
        changed = self._description.followed(mixes, changed, held=[name])
        return self.with_ratios(changed).assign(**{name: wanted})

    def keeping_volume(self, before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
        """Return ``after`` with any free sand adjusted to keep the volume of ``before``."""
        return (
            description.with_volume_of(self._batching, after, before, self.sand)
            if self.sand
            else after
        )

    def _with_balances(self, before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
        """Return ``after`` adjusted so that the sums that are fixed in the table hold again.

        For example, if the table's ash replaces sand, more ash gives less sand and not less cement.
        """
        for balance in self._description.relations.balances:
            moved = [name for name in balance.weights if not after[name].equals(before[name])]
            if len(moved) == 1:
                # The table's own way of replacing takes the place of ours.
                start = before if moved[0] in self._replaced else after.assign(**before[moved])
                after = self._description.change(start, {moved[0]: after[moved[0]]})
        return after

    def between(self, series: pd.DataFrame, places: Floats) -> pd.DataFrame:
        """Interpolate along a series: place 1.5 lies midway from its second mix to its third.

        An interpolated mix keeps every balance, and whatever else was adjusted from mix to mix.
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
        for relation in self._description.relations.derived:
            rounding = blended(
                *(side[relation.name] - relation.value(side) for side in (below, above))
            )
            exact = (relation.value(mixes) + rounding).where(places % 1 > 0)
            mixes[relation.name] = exact.fillna(mixes[relation.name])
        return self.with_ratios(mixes)

    def factors(self) -> Iterator[Factor]:
        """Yield each input or ratio that a parametric study could vary.

        Where several describe the same change, the one that a paper would plot comes first: ash
        in % before ash in kg, and before the cement that it replaces.
        """
        training, derived = self._training, self._description.relations.derived
        covered = {relation.name for relation in derived} | {self.sand}
        for ratio in derived:
            is_of_cement = len(ratio.of) == 1 and self.is_of(ratio.of[0], "cement")
            if (ratio.per or training.unit_of(ratio.name) == "%") and not is_of_cement:
                is_dose = not any(map(self.is_plain, ratio.of)) or ratio.is_share
                yield Factor(ratio.name, training.display_label(ratio.name), ratio.of, is_dose)
                covered |= set(ratio.of) if len(ratio.of) == 1 else set()
        for name in self._ratios:
            if part := self._shares.get(name):
                label = f"{training.display_name(part)} (% of {name.rpartition(' in % of ')[2]})"
                yield Factor(name, label, (part,), is_dose=True)
                covered.add(part)
            else:
                ratios = (ratio.name for ratio in self._batching.water_ratios)
                waters = [self._batching.names("water")[0], *ratios]
                inputs = tuple(name for name in waters if not self._batching[name].stated)
                yield Factor(name, training.display_name(columns.WATER_BINDER), inputs)
                covered |= set(waters)

        def priority(name: str) -> tuple[bool, ...]:
            is_ratio = name in self._batching and bool(self._batching[name].share_of)
            is_share = training.unit_of(name) == "%" or is_ratio
            return self.is_admixture(name), not is_share, not (training.X[name] == 0).any()

        for name in sorted(
            set(training.numeric) - covered, key=lambda n: (priority(n), [*training.X].index(n))
        ):
            is_share = training.unit_of(name) == "%" and training.X[name].min() == 0
            is_dose = (self.kinds[name] == "ingredient" or is_share) and not self.is_plain(name)
            is_condition = name in training.conditions
            yield Factor(name, training.display_label(name), (name,), is_dose and not is_condition)

    @property
    def _lacks_water_binder(self) -> bool:
        """Whether w/b can be computed from the amounts, but is not itself an input of the table."""
        waters = self._batching.names("water")
        is_set = any(self._batching[name].share_of for name in waters if self.is_plain(name))
        is_stated = any(set(of) <= set(waters) for of in self._stated)
        return WATER_BINDER in governing(self._batching) and not (is_set or is_stated)

    def _free_sand(self) -> str:
        """Return the input of natural sand, or "" if it is constant or tied to another input."""
        training, batching = self._training, self._batching
        tied = {name for b in self._description.relations.balances for name in b.inputs}
        for name in batching.names("fine_aggregate"):
            is_free = (
                batching[name].is_amount and name not in tied and training.X[name].nunique() > 1
            )
            if (
                self.is_plain(name)
                and is_free
                and len(batching.parts) > 1
                and not batching.is_relative
            ):
                return name
        return ""
