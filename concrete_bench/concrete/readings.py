"""Choose the material, unit and basis of each input, by a search for the most physical batch.

A reading of an input is one ``Ingredient`` that it could be. Its clue allows several, each with a
prior penalty. The search minimises the sum of those penalties and ``physics.misfit``.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from concrete_bench.arrays import Floats
from concrete_bench.columns import MASS_UNIT
from concrete_bench.concrete.batch import Batching
from concrete_bench.concrete.ingredient import (
    AGGREGATE,
    BINDER,
    BULK_CLASSES,
    GROUPS,
    MOISTURE,
    OF_VOLUME,
    PER_BATCH,
    PER_CUBIC_METRE,
    PLAIN_MATERIALS,
    Includes,
    Ingredient,
    by_volume,
)
from concrete_bench.concrete.materials import Materials
from concrete_bench.concrete.physics import USUAL_MIX, misfit, typical
from concrete_bench.concrete.units import FRACTION, POUNDS, measure_of

#: The possible units of amounts that name none, each with its prior penalty.
SCALES = {MASS_UNIT: 0.0, POUNDS: 2.0, PER_BATCH: 3.5}
#: A reading whose misfit is within this of the best one's cannot be ruled out.
MARGIN = 1.5
_MAX_MIXES, _MAX_OPEN, _MAX_PASSES = 150, 40, 6
# Once this many readings have been scored, no further start is tried.
_MAX_READINGS = 800
# What a unit that names no volume stands for, in a table of cubic metres or yards.
_PER_VOLUME = {
    "kg": [MASS_UNIT],
    "g": ["g/m³"],
    "l": ["l/m³"],
    "ml": ["ml/m³"],
    "lb": [POUNDS],
    "gal": ["gal/yd³"],
    "oz": ["oz/yd³", "oz/cwt"],
}
# The penalty for reading an input as a dose with no mass. It exceeds the volume's penalty alone,
# so that only an absurd amount is read that way.
_DOSE_PENALTY = 3.5
# Below this density, an aggregate is too unlike stone to replace it by mass.
_LIGHTWEIGHT_DENSITY = 2.0

#: A reading of one input (None if it is no part of the batch), and its prior penalty.
_Option = tuple[Ingredient | None, float]
_State = dict[str, _Option]


@dataclass(frozen=True)
class Clue:
    """What an input's name, or the user, says about how it enters the batch.

    Attributes
    ----------
    name : str
        The name of the input.
    materials : mapping of str to float
        The materials that it may be, each with a prior penalty on the scale of ``misfit``.
    unit : str
        Empty if the name gives none.
    bases : tuple of str
        The bases that it may have; empty for any that suits its material and unit.
    is_ratio : bool
        Whether it is written as a ratio, so that it cannot be an amount.
    inverted : bool
        Whether that ratio has its material as the denominator.
    is_total : bool
        Whether it is named as the sum of a group.
    includes : str or None
        What its values include, if that is settled.
    as_nothing : float or None
        The prior penalty for its being no part of the batch; None if it must be one.
    is_unit_said : bool
        Whether the unit comes from an answer, and so tells nothing about the other headers.
    is_stated : bool
        Whether it is known to be redundant.
    """

    name: str
    materials: Mapping[str, float]
    unit: str = ""
    bases: tuple[str, ...] = ()
    is_ratio: bool = False
    inverted: bool = False
    is_total: bool = False
    includes: Includes | None = None
    as_nothing: float | None = None
    is_unit_said: bool = False
    is_stated: bool = False


@dataclass(frozen=True)
class Reading:
    """The best reading of a table's inputs, and those that its values cannot rule out."""

    #: Each input's ingredient; None for an input that is no part of the batch.
    chosen: dict[str, Ingredient | None]
    rivals: dict[str, list[Ingredient | None]]
    #: One of ``SCALES``, and whether another fits about as well.
    scale: str
    has_rival_scale: bool = False


def choose_reading(
    clues: Sequence[Clue],
    X: pd.DataFrame,
    materials: Materials,
    scales: Mapping[str, float] = SCALES,
) -> Reading:
    """Return the best reading of the inputs that have clues.

    Only the inputs' values are used, never the target's.
    """
    mixes = X[[clue.name for clue in clues]].dropna(how="all").drop_duplicates()
    mixes = mixes.iloc[:: 1 + len(mixes) // _MAX_MIXES]
    inputs = {name: values.to_numpy(float) for name, values in mixes.items()}
    searches: dict[str, _ReadingSearch] = {}
    for scale in scales:
        search = _ReadingSearch(clues, inputs, materials, scale)
        if all(search.options != other.options for other in searches.values()):
            searches[scale] = search
    misfits = {scale: search.search() + scales[scale] for scale, search in searches.items()}
    scale = min(misfits, key=misfits.__getitem__)
    best = searches[scale]
    has_rival = sum(value < misfits[scale] + MARGIN for value in misfits.values()) > 1
    return Reading(best.chosen, {name: best.rivals(name) for name in best.chosen}, scale, has_rival)


@dataclass
class _ReadingSearch:
    """A coordinate descent on the misfit, which changes one input's reading at a time."""

    clues: Sequence[Clue]
    inputs: dict[str, Floats]
    materials: Materials
    scale: str
    _misfits: dict[tuple[Ingredient, ...], float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._has_units = any(
            measure_of(c.unit, PER_CUBIC_METRE) for c in self.clues if not c.is_unit_said
        )
        self._is_in_pounds = any(c.unit == POUNDS for c in self.clues)
        self._is_in_pounds |= self.scale == POUNDS and not self._has_units
        self.options = {
            clue.name: sorted(self._options(clue), key=lambda option: option[1])
            for clue in self.clues
        }
        self._state = {name: options[0] for name, options in self.options.items()}
        self._open = [name for name, options in self.options.items() if options[1:]][:_MAX_OPEN]

    @property
    def chosen(self) -> dict[str, Ingredient | None]:
        return {name: ingredient for name, (ingredient, _) in self._state.items()}

    def search(self) -> float:
        """Descend from a few starts, keep the best end, and return its penalised misfit.

        Several starts are needed because some inputs can be put right only together.
        """
        likeliest = dict(self._state)
        ends = [self._descend(likeliest, self._open)]
        stating = self._first_matching(lambda option, first: option == replace(first, stated=True))
        additions = self._first_matching(lambda option, _: option.material_class == "addition")
        for held in (stating, additions | stating, self._by_size()):
            is_new = any(likeliest[name] != option for name, option in held.items())
            if is_new and len(self._misfits) < _MAX_READINGS:
                others = [name for name in self._open if name not in held]
                ends.append(self._descend(self._descend(likeliest | held, others), self._open))
        self._state = min(ends, key=self._misfit)
        return self._misfit(self._state)

    def _first_matching(self, suits: Callable[[Ingredient, Ingredient], bool]) -> _State:
        """Return, for each undecided input, the likeliest of its readings that ``suits`` accepts.

        ``suits`` is given a reading, and the input's likeliest reading to compare it with.
        """
        found: _State = {}
        for name in self._open:
            if first := self.options[name][0][0]:
                suiting = [o for o in self.options[name] if o[0] and suits(o[0], first)]
                found |= {name: suiting[0]} if suiting else {}
        return found

    def _by_size(self) -> _State:
        """Assign each plain material that no input names to the input closest to it in amount."""

        def distance(ingredient: Ingredient) -> float:
            amount = typical(self.inputs[ingredient.name]) * ingredient.factor
            zeros = np.mean(self.inputs[ingredient.name] == 0)
            return abs(math.log((amount or 1) / USUAL_MIX[ingredient.material])) + 4 * zeros

        named = {first.material_class for first, _ in self._state.values() if first}
        found: _State = {}
        for material in (material for material in USUAL_MIX if material not in named):
            options = [o for name in self._open if name not in found for o in self.options[name]]
            rivals = [(one, cost) for one, cost in options if one and one.material == material]
            if rivals:
                best = min(rivals, key=lambda option: distance(option[0]) + option[1])
                found[best[0].name] = best
        return found

    def _descend(self, start: _State, names: Sequence[str]) -> _State:
        """Return the state that descent reaches from ``start``, changing only the named inputs.

        The best changes are made first, so that the order of the columns does not matter.
        """
        state = dict(start)
        for _ in range(_MAX_PASSES):
            before = dict(state)
            best = {name: self._best_for(name, before) for name in names}
            bettered = [name for name in names if best[name][1] != before[name]]
            for name in sorted(bettered, key=lambda name: best[name][0]):
                state[name] = self._best_for(name, state)[1]
            if state == before:
                break
        return state

    def rivals(self, name: str) -> list[Ingredient | None]:
        """Return an input's other readings that fit about as well, and give other masses."""
        if name not in self._open:
            return []
        limit = self._misfit(self._state) + MARGIN
        states = (self._state | {name: option} for option in self.options[name])
        close = sorted((s for s in states if self._misfit(s) < limit), key=self._misfit)
        return [state[name][0] for state in close if self._differs(state)]

    def _best_for(self, name: str, state: _State) -> tuple[float, _Option]:
        """Return the misfit and the best reading of one input, with the others held fixed."""
        options = [state[name], *self.options[name]]
        scored = ((self._misfit(state | {name: option}), option) for option in options)
        return min(scored, key=lambda pair: pair[0])

    def _batching(self, state: _State) -> Batching:
        ingredients = (ingredient for ingredient, _ in state.values() if ingredient)
        return Batching.of(ingredients, self.inputs, self.materials.densities)

    def _misfit(self, state: _State) -> float:
        """Return a state's physical misfit plus its prior penalties."""
        key = tuple(ingredient for ingredient, _ in state.values() if ingredient)
        if key not in self._misfits:
            self._misfits[key] = misfit(self._batching(state), self.inputs)
        return self._misfits[key] + sum(penalty for _, penalty in state.values())

    def _differs(self, state: _State) -> bool:
        """Return whether a state gives other materials or masses than the chosen one."""

        def masses(batching: Batching) -> dict[tuple[str, str], Floats]:
            found = batching.complete(self.inputs).masses
            return {(p.name, p.material): found[p.name] for p in batching.parts}

        ours, theirs = masses(self._batching(self._state)), masses(self._batching(state))
        return ours.keys() != theirs.keys() or not all(
            np.allclose(ours[key], theirs[key], rtol=0.01, equal_nan=True) for key in ours
        )

    def _options(self, clue: Clue) -> Iterator[_Option]:
        """Yield every reading that a clue allows, with its prior penalty."""
        if clue.as_nothing is not None or not clue.materials:
            yield None, clue.as_nothing or 0.0
        for material, penalty in clue.materials.items():
            kind = self.materials.classes[material]
            bare = Ingredient(clue.name, material, kind, clue.unit, inverted=clue.inverted)
            bare = replace(bare, density=self.materials.densities[material])
            measured = [
                (replace(bare, unit=unit, basis=basis), cost)
                for unit, basis, cost in self._measures(clue, bare)
            ]
            measured = [(one, cost) for one, cost in measured if one.measure] or [(bare, 0.0)]
            if kind not in BULK_CLASSES and not (clue.unit or clue.bases or clue.is_ratio):
                measured.append((bare, _DOSE_PENALTY))  # Such as bacteria in cells/ml.
            for ingredient, of_measure in measured:
                for variant, of_variant in self._variants(clue, ingredient):
                    if variant.stated or not clue.is_stated:
                        yield variant, penalty + of_measure + of_variant

    def _measures(self, clue: Clue, ingredient: Ingredient) -> Iterator[tuple[str, str, float]]:
        """Yield each unit and basis that an input may have, with its prior penalty."""
        kind, unit = ingredient.material_class, clue.unit
        largest = np.max(np.nan_to_num(self.inputs[clue.name]), initial=0)
        amounts = [basis for basis in clue.bases if basis in (PER_CUBIC_METRE, PER_BATCH)]
        shares = {basis: 0.3 * at for at, basis in enumerate(clue.bases) if basis not in amounts}
        may_be_amount = not (clue.is_ratio or kind == "air") and bool(amounts or not shares)
        shares = shares if clue.bases else _usual_bases(ingredient)

        def as_share(symbol: str, penalty: float) -> Iterator[tuple[str, str, float]]:
            return ((symbol, basis, penalty + cost) for basis, cost in shares.items())

        is_per_batch = PER_BATCH in amounts or (self.scale == PER_BATCH and not self._has_units)
        units_of_batch: tuple[str, ...] = ("", *_PER_VOLUME)
        if self._is_in_percent_of_mix:
            is_per_batch, units_of_batch = True, ("%",)
        if unit and measure_of(unit, PER_CUBIC_METRE) and kind != "air":
            yield unit, PER_CUBIC_METRE, 0.0
        elif is_per_batch and may_be_amount and unit in units_of_batch:
            yield unit or "kg", PER_BATCH, 0.0
        elif unit in _PER_VOLUME:
            for symbol in _PER_VOLUME[unit]:
                yield symbol, PER_CUBIC_METRE if measure_of(symbol, PER_CUBIC_METRE) else BINDER, 0
        elif unit:
            yield from as_share(unit, 0.0)
            if unit == "%" and largest <= 1 and kind in BULK_CLASSES:
                yield from as_share(FRACTION, -0.5 if self._percent_means_fraction else 1.0)
        elif may_be_amount:
            if not self._is_in_pounds:
                yield MASS_UNIT, PER_CUBIC_METRE, 0.0
            elif kind == "admixture":
                yield from [("oz/yd³", PER_CUBIC_METRE, 0.0), ("oz/cwt", BINDER, 0.2)]
                yield POUNDS, PER_CUBIC_METRE, 0.4
            else:
                yield POUNDS, PER_CUBIC_METRE, 0.0
                yield from [("gal/yd³", PER_CUBIC_METRE, 0.5)] if kind == "water" else []
        if not unit:
            # Where no amount names its unit, one that looks like the others is not asked about.
            is_plain = self._has_units or not may_be_amount or largest <= 3
            penalty = 0.0 if not may_be_amount else 0.6 if is_plain else MARGIN + 0.6
            if largest <= 100 and (clue.is_ratio or kind != "water"):
                yield from as_share("%", penalty + (0.5 if clue.is_ratio else 0))
            if largest <= 1 or clue.is_ratio or (largest < 12 and kind in GROUPS[AGGREGATE]):
                yield from (
                    as_share("", penalty) if clue.is_ratio else as_share(FRACTION, penalty - 0.1)
                )

    @property
    def _is_in_percent_of_mix(self) -> bool:
        """Whether cement, water and aggregate are all in %, and so are shares of the whole mix."""
        in_percent = {next(iter(c.materials), "") for c in self.clues if c.unit == "%"}
        has_aggregate = not in_percent.isdisjoint([AGGREGATE, *GROUPS[AGGREGATE]])
        return has_aggregate and in_percent >= {"cement", "water"}

    @property
    def _percent_means_fraction(self) -> bool:
        """Whether the cement is at most 1 "%", so that the headers must say % for a fraction."""
        cements = (c for c in self.clues if c.unit == "%" and [*c.materials][:1] == ["cement"])
        return any(typical(self.inputs[clue.name]) <= 1 for clue in cements)

    def _variants(self, clue: Clue, ingredient: Ingredient) -> Iterator[tuple[Ingredient, float]]:
        """Yield a reading's variants, such as a total or a redundant input, with penalties."""
        whole = replace(ingredient, includes="group")
        may_be_part = ingredient.is_amount or (ingredient.inverted and ingredient.group == BINDER)
        is_sum = ingredient.material in (*PLAIN_MATERIALS, "activator", "addition", "fibre")
        if not ingredient.measure or ingredient.material == MOISTURE:
            yield ingredient, 0.0
        elif clue.includes is not None and may_be_part and clue.includes != "group":
            yield replace(ingredient, includes=clue.includes), 0.0
        elif (
            clue.is_total
            or clue.includes == "group"
            or (ingredient.material == "water" and ingredient.share_of)
        ):
            yield from [(whole, 0.0), (replace(whole, stated=True), 0.1)]
            if may_be_part and clue.includes is None:
                yield ingredient, 0.8
            if ingredient.group == BINDER and self._has_only_shares_of_binder(clue):
                yield replace(whole, material=""), 0.1
        elif ingredient.share_of:
            yield from [(ingredient, 0.0), (replace(ingredient, stated=True), 0.1)]
            if ingredient.material == "addition":  # Such as the share of all the additions.
                yield replace(ingredient, stated=True, includes="replacements"), 0.2
        else:
            yield ingredient, 0.0
            others = [c for c in self.clues if c is not clue and self._may_be_in(c, ingredient)]
            may_give_way = ingredient.is_plain or ingredient.group == BINDER
            if may_give_way and any(not measure_of(c.unit, PER_CUBIC_METRE) for c in others):
                yield replace(ingredient, includes="replacements"), 0.2
            if ingredient.material == AGGREGATE and others:
                yield whole, 0.3
            if is_sum and len(others) > 1:
                yield replace(whole, stated=True), 1.0

    def _may_be_in(self, clue: Clue, ingredient: Ingredient) -> bool:
        """Return whether any of a clue's materials is in an ingredient's group."""
        classes = GROUPS.get(ingredient.group, (ingredient.group,))
        return any(self.materials.classes[material] in classes for material in clue.materials)

    def _has_only_shares_of_binder(self, total: Clue) -> bool:
        """Return whether every binder column other than ``total`` is a share, and not an amount.

        The shares may then add up to the whole binder, so that the total hides no further material.
        """
        classes = self.materials.classes
        others = [c for c in self.clues if c is not total and c.materials]
        binders = [c for c in others if classes[next(iter(c.materials))] in GROUPS[BINDER]]
        return bool(binders) and not any(measure_of(c.unit, PER_CUBIC_METRE) for c in binders)


def _usual_bases(ingredient: Ingredient) -> dict[str, float]:
    """Return the usual bases of a share of this material, each with its prior penalty."""
    kind = ingredient.material_class
    if ingredient.material == MOISTURE:
        return {"fine_aggregate": 0.0}
    if kind == "water" and not ingredient.is_plain:
        return {BINDER: 0.0, kind: 0.5} if ingredient.material == "added_water" else {kind: 0.0}
    if kind in GROUPS[AGGREGATE]:
        if ingredient.is_plain:
            return {kind: 0.0, AGGREGATE: 0.2, BINDER: 0.3}
        return (
            {by_volume(kind): 0.0, kind: 1.0}
            if ingredient.density < _LIGHTWEIGHT_DENSITY
            else {kind: 0.0}
        )
    usual = {
        "addition": {BINDER: 0.0, "cement": 0.7},
        "water": {BINDER: 0.0, "cement": 0.5},
        "fibre": {OF_VOLUME: 0.0, BINDER: 0.5},
        "air": {OF_VOLUME: 0.0},
        "ingredient": {},
    }
    return usual.get(kind, {BINDER: 0.0})
