"""Convert a table's rows to masses in kg/m³, whatever mixture of amounts and ratios it holds.

Each input is one linear equation in the masses: the mass of its material, plus any others that it
includes, equals its value times its basis. The equations are solved with +, −, × and ÷ alone, so
the same code serves arrays of mixes and the symbols of a formula.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache, reduce
from operator import add
from typing import Any

import numpy as np
import pandas as pd

from concrete_bench.concrete.ingredient import (
    AGGREGATE,
    BINDER,
    BULK_CLASSES,
    MOISTURE,
    OF_VOLUME,
    PER_BATCH,
    PER_CUBIC_METRE,
    VAGUE_MATERIALS,
    Ingredient,
)

#: An array with a value for each mix, a number, or a symbolic expression.
Amount = Any
Masses = dict[str, Amount]
#: The name of the binder that a table of shares leaves out, such as the cement beside 20% of ash.
REST = "rest of the binder"
#: In litres: the air of concrete with 19 mm aggregate and no air entrainer, by ACI 211.1.
ENTRAPPED_AIR = 20.0
_NOMINAL_BINDER = 100.0
# Shares are rounded, so those that sum to at least this are taken to be the whole binder.
_MIN_FULL_SHARE = 0.98

# A linear form: the coefficient of each unknown mass, and under None the constant.
_LinearForm = dict[str | None, Amount]


@dataclass(frozen=True)
class Batching:
    """The description of how a table's inputs give the mass of each material.

    ``Data.batching`` holds the batching of a data set.

    Attributes
    ----------
    ingredients : tuple of Ingredient
        One for each input that bears on the batch. Those whose masses can be solved for are the
        ``parts``.

    Examples
    --------
    >>> cement = Ingredient("OPC", "cement", "cement", "kg/m³", "m3", density=3.15)
    >>> ash = Ingredient("ash", "fly_ash", "addition", "%", "binder", density=2.3)
    >>> water = Ingredient("w/b", "water", "water", "", "binder")
    >>> mix = {"OPC": 300, "ash": 25, "w/b": 0.5}
    >>> batch = Batching((cement, ash, water)).complete(mix)
    >>> batch.masses["ash"], batch.binder, batch.water
    (100.0, 400.0, 200.0)
    """

    ingredients: tuple[Ingredient, ...] = ()

    @classmethod
    def of(
        cls, ingredients: Iterable[Ingredient], inputs: Any, densities: Mapping[str, float]
    ) -> Batching:
        """Build a batching, adding the rest of the binder if there are only shares and ratios."""
        given = cls(tuple(ingredients))
        sources = [i for i in given.ingredients if i.measure and not i.stated]
        shares = [i for i in sources if i.share_of in (BINDER, "cement")]
        if not shares or any(i.is_amount and i.material_class in BULK_CLASSES for i in sources):
            return given
        figures = Batch(given, inputs).figure
        said = _total(figures(i.name) * i.factor for i in shares if i.is_replacement)
        is_activated = any(i.material_class == "activator" for i in given.ingredients)
        kind: Any = "addition" if is_activated else "cement"
        material = "" if np.mean(said >= _MIN_FULL_SHARE) > 0.9 else kind
        rest = Ingredient(REST, material, kind, "kg", PER_BATCH, "group", density=densities[kind])
        return cls((rest, *given.ingredients))

    def complete(self, inputs: Any, is_scaled: bool = True) -> Batch:
        """Return the masses of some mixes as a ``Batch``.

        Parameters
        ----------
        inputs : DataFrame or mapping
            The values of the inputs, by name: numbers, arrays or symbols.
        is_scaled : bool, default True
            Whether a table that gives only proportions is scaled to fill a cubic metre.

        Returns
        -------
        Batch
            The masses, with their totals and ratios.
        """
        return Batch(self, inputs, is_scaled)

    def among(self, inputs: Collection[str]) -> Batching:
        """Return the batching of only the named inputs, for a model that is given no others."""
        kept = [i for i in self.ingredients if i.name in inputs]
        rest = [i for i in self.ingredients if i.name == REST and kept]
        return Batching((*rest, *kept))

    # ---- What the batch holds

    @cached_property
    def parts(self) -> tuple[Ingredient, ...]:
        """The ingredients whose masses can be computed from the inputs."""
        solved = {i.name for i in self._equations if i.material}
        return tuple(i for i in self.ingredients if i.name in solved)

    @cached_property
    def doses(self) -> tuple[Ingredient, ...]:
        """The ingredients whose masses cannot be computed, such as bacteria in cells/ml."""
        known = (i for i in self.ingredients if i.material and not i.stated and i.basis != "kind")
        return tuple(ingredient for ingredient in known if ingredient not in self.parts)

    @cached_property
    def statements(self) -> tuple[Ingredient, ...]:
        """The redundant inputs: totals and ratios that can be computed from the parts."""
        stated = (i for i in self.ingredients if i.stated and i.measure and self.stated_by(i))
        return tuple(i for i in stated if not i.share_of or self.names(i.share_of))

    def names(self, *groups: str) -> list[str]:
        """Return the names of the parts that belong to any of the given groups.

        Parameters
        ----------
        *groups : str
            Groups, classes or materials, such as ``"binder"``, ``"water"`` or ``"fly_ash"``.

        Returns
        -------
        list of str
            Keys of ``Batch.masses``.
        """
        return [part.name for part in self.parts if not part.groups.isdisjoint(groups)]

    def __getitem__(self, name: str) -> Ingredient:
        return self._by_name[name]

    def __contains__(self, name: object) -> bool:
        return name in self._by_name

    def label(self, name: str) -> str:
        """Return a label for a part's mass: its input's name if that is a mass, or its material.

        The input's name is also used where the material is generic, or shared with another part.
        """
        part = self[name]
        rivals = [p for p in self.parts if part.material in (p.material, p.name) and p is not part]
        is_vague = part.material in VAGUE_MATERIALS and not part.includes
        if name == REST or not (self.is_weighed(name) or rivals or is_vague):
            return part.material
        return name

    def is_weighed(self, name: str) -> bool:
        """Return whether an input's value is exactly the mass of its material in kg/m³."""
        part = self._by_name.get(name)
        is_plain = part is not None and part.basis == PER_CUBIC_METRE and part in self.parts
        return is_plain and self[name].factor == 1 and not self.held_by(self[name])

    @cached_property
    def is_relative(self) -> bool:
        """Whether the table gives only proportions, which are scaled to fill a cubic metre."""
        bulk = [part for part in self._equations if part.material_class in BULK_CLASSES]
        return bool(bulk) and all(part.basis != PER_CUBIC_METRE for part in bulk)

    @property
    def is_of_paste(self) -> bool:
        """Whether the cubic metre is of paste: the table is relative and has no aggregate."""
        return self.is_relative and not self.names(AGGREGATE)

    @cached_property
    def water_ratios(self) -> list[Ingredient]:
        """The inputs that are w/b or w/c, whether or not the water is computed from them."""
        ratios = (i for i in self.ingredients if i.share_of in (BINDER, "cement"))
        return [i for i in ratios if i.material == "water" and not i.inverted]

    def replaced_by(self, name: str, inputs: Any) -> str | None:
        """Return the part that ``name`` replaces in the given mixes, or None.

        That is the main part of its group: the cement or the natural aggregate if there is any, and
        otherwise the largest.
        """
        part, batch = self[name], self.complete(inputs, is_scaled=False)
        if part.material_class not in BULK_CLASSES:
            return None

        def standing(other: str) -> tuple[bool, bool, float]:
            amount = float(np.mean(np.nan_to_num(batch.masses[other], posinf=0)))
            return amount > 0, self[other].is_plain, amount

        main = max(self.names(part.group), key=standing, default=name)
        return None if main == name or part.is_plain else main

    def held_by(self, ingredient: Ingredient) -> list[str]:
        """Return the names of the other inputs whose masses an ingredient's value includes."""
        if not (ingredient.includes or ingredient.is_plain):
            return []
        others = [i for i in self._sources if i.name != ingredient.name]
        if ingredient.includes == "group":
            return [i.name for i in others if i.belongs_to(ingredient.group)]
        held = []
        if ingredient.includes == "replacements":
            held = [i.name for i in others if i.is_replacement and i.belongs_to(ingredient.group)]
        if ingredient.is_amount and ingredient.is_plain:
            wet = [i for i in others if i.material == MOISTURE and i.share_of]
            for moisture in wet:
                first = next((i for i in self._sources if i.belongs_to(moisture.share_of)), None)
                held += [moisture.name] if first and first.name == ingredient.name else []
        return held

    def stated_by(self, statement: Ingredient) -> list[str]:
        """Return the names of the parts that a redundant input, such as "total binder", adds up."""
        if statement.includes == "group":
            return self.names(statement.group)
        alike = [part for part in self.parts if part.material_class == statement.material_class]
        special = [part for part in alike if not part.is_plain]
        same = [part.name for part in alike if part.material == statement.material]
        if statement.includes == "replacements" or (
            not same and statement.material in VAGUE_MATERIALS
        ):
            return [part.name for part in special]
        # What is left of a total is not known to be any one material.
        return same or [p.name for p in special if p.material in VAGUE_MATERIALS and not p.includes]

    # ---- Changing a mix

    def edited(self, X: pd.DataFrame, edit: Callable[[Batch], Masses]) -> pd.DataFrame:
        """Return ``X`` with its inputs updated to match the new masses that ``edit`` returns."""
        before = self.complete(X, is_scaled=False)
        after = self.complete(X, is_scaled=False)
        after.masses = before.masses | edit(before)
        written = [*self._equations, *self.statements]
        return _shift_inputs(X, [i for i in written if i.name in X], before, after)

    def restated(self, before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
        """Return ``after`` with its redundant inputs updated, except those already changed."""
        stale = [i for i in self.statements if i.name in after and i.name in before]
        stale = [i for i in stale if after[i.name].equals(before[i.name])]
        return _shift_inputs(
            after, stale, self.complete(before, False), self.complete(after, False)
        )

    # ---- Storing it

    def to_json(self) -> str:
        return json.dumps([asdict(ingredient) for ingredient in self.ingredients])

    @staticmethod
    @lru_cache(maxsize=64)
    def from_json(text: str) -> Batching:
        return Batching(tuple(Ingredient(**fields) for fields in json.loads(text)))

    # ---- Solving

    @cached_property
    def _by_name(self) -> dict[str, Ingredient]:
        return {ingredient.name: ingredient for ingredient in self.ingredients}

    @cached_property
    def _sources(self) -> list[Ingredient]:
        """The inputs that each give an equation: they have a usable unit and are not redundant."""
        return [i for i in self.ingredients if i.measure and not i.stated]

    @cached_property
    def _equations(self) -> list[Ingredient]:
        """The inputs that can be solved for, each listed after one that it is a share of."""
        found = [i for i in self._sources if not i.share_of]
        while more := [
            i
            for i in self._sources
            if i not in found and any(known.belongs_to(i.share_of) for known in found)
        ]:
            found += more
        return found

    def _members(self, group: str) -> list[str]:
        return [i.name for i in self._equations if i.belongs_to(group)]

    def _solve(self, figure: Callable[[str], Amount]) -> Masses:
        """Return the parts' masses, by Gaussian elimination and back substitution."""
        solved: dict[str, _LinearForm] = {}
        known = {ingredient.name for ingredient in self._equations}

        def sum_of(names: Iterable[str]) -> _LinearForm:
            form: _LinearForm = {name: 1 for name in names if name in known}
            for name in solved if form else ():
                if name in form:
                    form = _plus(form, solved[name], form.pop(name))
            return form

        for ingredient in self._equations:
            value = figure(ingredient.name)
            value = _times(1 / value if ingredient.inverted else value, ingredient.factor)
            basis: _LinearForm = {None: 1}
            if ingredient.share_of:
                basis = sum_of(self._members(ingredient.share_of))
            form = _plus(_plus({}, basis, value), sum_of(self.held_by(ingredient)), -1)
            if ingredient.name in form:
                rest = 1 - form.pop(ingredient.name)
                form = {name: term / rest for name, term in form.items()}
            solved[ingredient.name] = form
        masses: Masses = {}
        for name, form in reversed(solved.items()):
            terms = (term if of is None else _times(masses[of], term) for of, term in form.items())
            masses[name] = _total(terms)
        return {p.name: _times(masses[p.name], self._density_ratio(p)) for p in self.parts}

    def _density_ratio(self, part: Ingredient) -> float:
        """Return a part's density over that of what it replaces by volume; otherwise 1.

        Such a part is solved for as the mass that it displaces.
        """
        if not part.replaces_by_volume:
            return 1
        displaced = next(i for i in self._equations if i.belongs_to(part.share_of))
        return part.density / displaced.density


class Batch:
    """The masses of some mixes in kg/m³, as ``Batching.complete`` returns them.

    Each value is an array, a number or a symbolic expression, as the inputs are. It is NaN where an
    input that it needs is missing.

    Attributes
    ----------
    masses : dict
        The mass of each of the batching's parts, by the name of its input. Air is in litres.
    batching : Batching
        What each input is.
    inputs : DataFrame or mapping
        The values of the inputs, by name.

    Examples
    --------
    >>> cement = Ingredient("OPC", "cement", "cement", "kg/m³", "m3", density=3.2)
    >>> water = Ingredient("w/c", "water", "water", "", "cement")
    >>> batch = Batching((cement, water)).complete({"OPC": 400, "w/c": 0.5})
    >>> batch.total("water"), batch.paste
    (200.0, 325.0)
    """

    def __init__(self, batching: Batching, inputs: Any, is_scaled: bool = True) -> None:
        self.batching, self.inputs, self._is_scaled = batching, inputs, is_scaled

    def figure(self, name: str) -> Amount:
        """Return an input's values in the table's own unit; NaN if a DataFrame lacks it."""
        if name == REST:
            return _NOMINAL_BINDER
        if not isinstance(self.inputs, pd.DataFrame):
            return self.inputs[name]
        if name not in self.inputs:
            return np.full(len(self.inputs), np.nan)
        return self.inputs[name].to_numpy(float)

    @cached_property
    def masses(self) -> Masses:
        batching = self.batching
        with np.errstate(all="ignore"):
            masses = batching._solve(self.figure)
            if not (self._is_scaled and batching.is_relative):
                return masses
            fixed = [p.name for p in batching.parts if p.basis in (PER_CUBIC_METRE, OF_VOLUME)]
            has_air = batching.is_of_paste or batching.names("air")
            room = 1000 - (0 if has_air else ENTRAPPED_AIR) - self._litres(masses, fixed)
            scale = room / self._litres(masses, [name for name in masses if name not in fixed])
            return {name: mass if name in fixed else mass * scale for name, mass in masses.items()}

    def mass(self, names: Iterable[str]) -> Amount:
        """Return the total mass of the named parts, in kg/m³."""
        return _total(self.masses[name] for name in names)

    def litres(self, names: Iterable[str]) -> Amount:
        """Return the total volume of the named parts, in litres."""
        return self._litres(self.masses, names)

    def total(self, *groups: str) -> Amount:
        """Return the total mass of the parts that belong to any of the given groups.

        Parameters
        ----------
        *groups : str
            Groups, classes or materials, such as ``"binder"`` or ``"fine_aggregate"``.

        Returns
        -------
        array, number or expression
            In kg/m³; 0 if there is no such part.
        """
        return self.mass(self.batching.names(*groups))

    @property
    def binder(self) -> Amount:
        """The mass of the cement and every addition, including fillers."""
        return self.total(BINDER)

    @property
    def water(self) -> Amount:
        """The mass of water, with ice, wash water and moisture, but not that in admixtures."""
        return self.total("water")

    @property
    def liquid(self) -> Amount:
        """The mass of the water and the activators, whose own water a table seldom gives."""
        return self.total("water", "activator")

    @property
    def water_binder(self) -> Amount:
        """The water/binder ratio, by mass."""
        return ratio(self.water, self.binder)

    @property
    def liquid_binder(self) -> Amount:
        """The liquid/binder ratio, by mass."""
        return ratio(self.liquid, self.binder)

    @property
    def paste(self) -> Amount:
        """The volume of the binder, the water and the activators, in litres."""
        return self.litres(self.batching.names(BINDER, "water", "activator"))

    @property
    def volume(self) -> Amount:
        """The total volume in litres, with the air if the table gives it."""
        return self.litres(self.masses)

    def written(self, ingredient: Ingredient) -> Amount:
        """Compute an input's value from the masses, in the unit and basis that the table uses."""
        batching = self.batching

        def displaced(names: Iterable[str]) -> Amount:
            known = (name for name in names if name in self.masses)
            return _total(self.masses[n] / batching._density_ratio(batching[n]) for n in known)

        if ingredient.stated and ingredient.replaces_by_volume:
            above = self.litres(batching.stated_by(ingredient))
            return (
                ratio(above, self.litres(batching.names(ingredient.share_of))) / ingredient.factor
            )
        own = [ingredient.name, *batching.held_by(ingredient)]
        above = displaced(batching.stated_by(ingredient) if ingredient.stated else own)
        below = displaced(batching.names(ingredient.share_of)) if ingredient.share_of else 1
        figure = ratio(above, below) / ingredient.factor
        return ratio(1, figure) if ingredient.inverted else figure

    def _litres(self, masses: Masses, names: Iterable[str]) -> Amount:
        return _total(masses[name] / self.batching[name].density for name in names)


def ratio(above: Amount, below: Amount) -> Amount:
    """Return ``above / below``; a zero denominator gives infinity or NaN, with no warning."""
    with np.errstate(all="ignore"):
        return above / (np.float64(below) if isinstance(below, int | float) else below)


def _shift_inputs(
    X: pd.DataFrame, ingredients: Iterable[Ingredient], before: Batch, after: Batch
) -> pd.DataFrame:
    """Return ``X`` with each input shifted by the change in its value between two batches.

    Shifting, unlike recomputing, keeps the rounding of the table.
    """
    moved = {}
    for ingredient in ingredients:
        with np.errstate(invalid="ignore"):
            step = np.nan_to_num(after.written(ingredient) - before.written(ingredient), nan=0)
        is_noise = np.abs(step) <= 1e-12 * X[ingredient.name].abs()
        moved[ingredient.name] = X[ingredient.name] + np.where(is_noise, 0, step)
    return X.assign(**moved)


def _total(terms: Iterable[Amount]) -> Amount:
    """Return the sum of the terms, with no leading 0 to lengthen a formula."""
    listed = list(terms)
    return reduce(add, listed) if listed else 0


def _times(value: Amount, factor: Amount) -> Amount:
    """Return a product, leaving out a factor of 1, which would only lengthen a formula."""
    if isinstance(factor, int | float) and factor == 1:
        return value
    return factor if isinstance(value, int | float) and value == 1 else value * factor


def _plus(form: _LinearForm, other: _LinearForm, factor: Amount) -> _LinearForm:
    """Return the linear combination ``form + factor × other``, without the terms that cancel."""
    found = dict(form)
    for name, term in other.items():
        found[name] = found[name] + _times(term, factor) if name in found else _times(term, factor)
    return {n: t for n, t in found.items() if n is None or not (isinstance(t, int) and t == 0)}
