"""What each input of a mix is, and how to change a mix so that its inputs stay consistent."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from concrete_bench.arrays import Floats
from concrete_bench.concrete.batch import Batch, Batching, Masses, ratio
from concrete_bench.concrete.ingredient import BINDER, MOISTURE
from concrete_bench.concrete.relations import Derived, Kind, Relations, total
from concrete_bench.errors import UserError, unknown_name

# The relative error allowed in a requested value. Tables are rounded by about this much.
_TOLERANCE = 0.02


@dataclass(frozen=True)
class MixDescription:
    """The kinds of a data set's inputs and the relations between them.

    ``Data.description`` holds that of a data set. Make new mixes with ``change``, which keeps the
    totals, shares and ratios consistent with the amounts.

    Attributes
    ----------
    kinds : mapping of str to str
        What each input is: ``"ingredient"``, ``"property"``, ``"derived"`` or ``"condition"``.
    relations : Relations
        The formulas of the derived inputs, and the sums that stay fixed.
    batching : Batching
        How the inputs give a batch, from which the redundant totals and ratios are updated.

    Examples
    --------
    >>> ratio = Derived(name="w/c", of=["water"], per=["cement"])
    >>> kinds = {"cement": "ingredient", "water": "ingredient", "w/c": "derived"}
    >>> mix = pd.DataFrame({"cement": [400], "water": [200], "w/c": [0.5]})
    >>> MixDescription(kinds, Relations(derived=[ratio])).change(mix, {"w/c": 0.4})
       cement  water  w/c
    0   400.0  160.0  0.4
    """

    kinds: Mapping[str, Kind]
    relations: Relations
    batching: Batching = field(default_factory=Batching)

    def change(self, mixes: pd.DataFrame, changes: Mapping[str, Any]) -> pd.DataFrame:
        """Return the mixes with some inputs set to new values, and the others adjusted to match.

        A new total scales its parts, a new share is taken from the largest other part, and a new
        ratio moves its numerator. Fixed sums are kept, unless all their terms are given.

        Parameters
        ----------
        mixes : DataFrame
            The inputs, with a row for each mix.
        changes : mapping
            The new values by input name: one for all mixes, or one for each.

        Returns
        -------
        DataFrame
            The changed mixes. An amount may be negative, which ``can_be_cast`` detects.

        Raises
        ------
        UserError
            If a name is not an input, or the changes contradict each other.
        """
        if unknown := [name for name in changes if name not in mixes]:
            raise unknown_name("input", unknown[0], mixes)
        relations = self.relations.among(list(mixes))
        before = mixes.astype({name: float for r in relations.every for name in r.inputs})
        after = before.copy()
        for name, values in changes.items():
            is_numeric = pd.api.types.is_numeric_dtype(mixes[name])
            after[name] = np.broadcast_to(
                np.asarray(values, float if is_numeric else None), len(mixes)
            ).copy()
        moved = set(changes)
        _rebalance(relations, before, after, moved)
        asked = [relation for relation in relations.derived if relation.name in changes]
        held = set(changes)
        for relation in sorted(
            asked, key=lambda r: (len(r.of) == 1 or bool(r.per), not r.is_share)
        ):
            moved |= _solve_for_derived(relation, after, held, changes)
            moved |= _keep_ratio_total(relation, relations, before, after, changes)
        denominators = {name for r in asked if not r.is_share for name in r.per}
        _rebalance(relations, before, after, moved, spared=denominators)
        for relation in relations.derived:
            if relation in asked:
                _refuse_contradiction(relation, after)
            elif relation.inputs & moved:
                after[relation.name] = relation.value(after).fillna(after[relation.name])
        return self.batching.restated(before, after)

    def followed(
        self, before: pd.DataFrame, after: pd.DataFrame, held: Collection[str] = ()
    ) -> pd.DataFrame:
        """Return the changed mixes with their derived inputs, such as w/b, brought up to date.

        Each is shifted and not recomputed, which keeps the rounding of the table.

        Parameters
        ----------
        before, after : DataFrame
            The same mixes, before and after a change in their amounts.
        held : collection of str
            The derived inputs to leave as they are in ``after``.

        Returns
        -------
        DataFrame
            A copy of ``after``, with each derived input shifted by the change in its formula.
        """
        derived = [r for r in self.relations.among(list(after)).derived if r.name not in held]
        moved = {r.name: before[r.name] + (r.value(after) - r.value(before)) for r in derived}
        return after.assign(**{name: values.fillna(after[name]) for name, values in moved.items()})

    def with_water_times(self, X: pd.DataFrame, factors: Floats) -> pd.DataFrame:
        """Return the mixes with their water scaled, even where it is given only as a w/c.

        Parameters
        ----------
        X : DataFrame
            The inputs, with a row for each mix.
        factors : ndarray
            The factor on each mix's water.

        Returns
        -------
        DataFrame
            The changed mixes, with their derived inputs updated.
        """
        batching = self.batching
        waters = [
            ingredient
            for ingredient in batching.ingredients
            if ingredient.material_class == "water" and ingredient.material != MOISTURE
            if ingredient not in batching.statements
        ]
        scaled = {i.name: X[i.name] * (1 / factors if i.inverted else factors) for i in waters}
        # Where the binder is given by its ratio to the water, it must stay as it is.
        ratios = (i for i in batching.parts if i.share_of == "water")
        scaled |= {i.name: X[i.name] * (factors if i.inverted else 1 / factors) for i in ratios}
        return self.followed(X, batching.restated(X, X.assign(**scaled)))

    def can_be_cast(self, mixes: pd.DataFrame) -> pd.Series:
        """Return a mask of the mixes that have no negative amount and no infinite value.

        Parameters
        ----------
        mixes : DataFrame
            The inputs, with a row for each mix.

        Returns
        -------
        Series of bool
            False where a mix is impossible, as when a ratio has a denominator of zero.
        """
        numeric = mixes.select_dtypes("number")
        amounts = [name for name in numeric if self.kinds.get(name) == "ingredient"]
        is_short = (numeric[amounts] < -1e-9).any(axis=1) | np.isinf(numeric).any(axis=1)
        for mass in self.batching.complete(mixes).masses.values():
            is_short |= (mass < -1e-6) | np.isinf(mass)
        return ~is_short


def _rebalance(
    relations: Relations,
    before: pd.DataFrame,
    after: pd.DataFrame,
    moved: set[str],
    spared: Collection[str] = (),
) -> None:
    """Restore each fixed sum in ``after``, in place, by adjusting its first unchanged term.

    The adjusted inputs are added to ``moved``. Those in ``spared`` are never adjusted.
    """
    # Restoring one balance may disturb another, so there is a pass for each.
    for balance in relations.balances * len(relations.balances):
        free = [name for name in balance.weights if name not in {*moved, *spared}]
        main = next(iter(balance.weights))
        # Where the total differs between series, more of the main term is just another series.
        if balance.inputs & moved and free and (balance.total is not None or main in free):
            gap = (balance.value(before) - balance.value(after)).fillna(0)
            if gap.abs().max() > 1e-9:
                after[free[0]] += gap / balance.weights[free[0]]
                moved.add(free[0])


def _keep_ratio_total(
    ratio: Derived,
    relations: Relations,
    before: pd.DataFrame,
    after: pd.DataFrame,
    given: Collection[str],
) -> set[str]:
    """Rescale both sides of a ratio in place if their sum is fixed, as for two activators.

    Return the names of the inputs that were changed.
    """
    sides = [*ratio.of, *ratio.per]
    if ratio.is_share or not ratio.per or set(sides) & set(given):
        return set()
    for balance in (balance for balance in relations.balances if balance.inputs == set(sides)):
        after[sides] = after[sides].mul(balance.value(before) / balance.value(after), axis=0)
        return set(sides)
    return set()


def _solve_for_derived(
    relation: Derived, mixes: pd.DataFrame, held: set[str], given: Collection[str]
) -> set[str]:
    """Change amounts in place until a derived input has its value, and return their names."""
    wanted = mixes[relation.name] / relation.factor
    per = total(mixes, relation.per) if relation.per else 1
    movable = [name for name in relation.of if name not in held]
    rest = [name for name in relation.per if name not in {*relation.of, *given}]
    if movable and (rest or not relation.is_share):
        _scale(mixes, movable, wanted * per - total(mixes, set(relation.of) - set(movable)))
        if relation.is_share:
            main = max([n for n in rest if n not in held] or rest, key=lambda n: mixes[n].mean())
            mixes[main] += per - total(mixes, relation.per)
            held.update(movable)
            return {*movable, main}
        return set(movable)
    if movable:
        others = total(mixes, set(relation.per) - set(relation.of))
        fixed = total(mixes, set(relation.of) - set(movable))
        _scale(mixes, movable, wanted * others / (1 - wanted) - fixed)
        return set(movable)
    if rest:
        needed = (total(mixes, relation.of) / wanted).fillna(per)
        _scale(mixes, rest, needed - total(mixes, set(relation.per) - set(rest)))
    return set(rest)


def _scale(mixes: pd.DataFrame, names: list[str], wanted: pd.Series) -> None:
    """Scale the named columns in place, in proportion, so that they sum to ``wanted``."""
    shares = mixes[names].div(total(mixes, names), axis=0).fillna(1 / len(names))
    mixes[names] = shares.mul(wanted, axis=0)


def _refuse_contradiction(relation: Derived, mixes: pd.DataFrame) -> None:
    """Raise UserError if a derived input's formula does not give its requested value."""
    value, wanted = relation.value(mixes), mixes[relation.name]
    if (is_off := (value - wanted).abs() > _TOLERANCE * wanted.abs() + 1e-9).any():
        raise UserError(
            f"These changes contradict each other: {relation} gives {value[is_off].iloc[0]:.4g}, "
            f"not {wanted[is_off].iloc[0]:.4g}.",
            code="contradictory_changes",
        )


def with_water_binder(batching: Batching, X: pd.DataFrame, wanted: Floats) -> pd.DataFrame:
    """Return the mixes with their main water changed to give the ``wanted`` w/b."""
    main = batching.names("water")[0]
    return batching.edited(X, lambda b: {main: b.masses[main] + wanted * b.binder - b.water})


def with_share(
    batching: Batching, X: pd.DataFrame, name: str, main: str, percent: Floats
) -> pd.DataFrame:
    """Return the mixes with ``name`` replacing ``main`` to make up ``percent`` of its group.

    The binder keeps its mass, and weighed aggregates keep their volume.
    """
    part = batching[name]
    group = batching.names(part.group)

    def edit(batch: Batch) -> Masses:
        masses = dict(batch.masses)
        if part.replaces_by_volume:
            masses[name] = percent / 100 * batch.litres(group) * part.density
            displaced = (masses[name] - batch.masses[name]) * batching[main].density / part.density
        else:
            masses[name] = percent / 100 * batch.mass(group)
            displaced = masses[name] - batch.masses[name]
        masses[main] = batch.masses[main] - displaced
        if part.group == BINDER or not part.is_amount:
            return masses
        litres = sum(masses[n] / batching[n].density for n in group)
        return {
            n: masses[n] * np.nan_to_num(ratio(batch.litres(group), litres), nan=1) for n in group
        }

    return batching.edited(X, edit)


def with_volume_of(
    batching: Batching, X: pd.DataFrame, others: pd.DataFrame, filling: str
) -> pd.DataFrame:
    """Return the mixes with the part ``filling`` changed to match the volumes of ``others``."""
    volume, density = batching.complete(others).volume, batching[filling].density

    def edit(batch: Batch) -> Masses:
        return {filling: batch.masses[filling] + np.nan_to_num(volume - batch.volume) * density}

    return batching.edited(X, edit)
