"""The rules that a standard and its exposure classes put on the batch."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from concrete_bench import columns
from concrete_bench.concrete import physics
from concrete_bench.concrete.batch import Amount, Batch
from concrete_bench.concrete.materials import UNCLASSED
from concrete_bench.concrete.quantities import Quantity, mass_of, share_of
from concrete_bench.concrete.reference_data import plain_name
from concrete_bench.concrete.words import without_unit
from concrete_bench.core.store.result import Result
from concrete_bench.design.ingredients import Ingredients
from concrete_bench.design.preconditions import reimport
from concrete_bench.design.rules.exposure import Exposure
from concrete_bench.design.rules.rule import Rule
from concrete_bench.design.rules.standards import EN_206, Addition, Share
from concrete_bench.errors import UserError, unknown_name
from concrete_bench.notes import Note, Remedy

AIR_CONTENT = "air content"
# In a cap on additions, this stands for any addition that no cap names, other than a filler.
_UNKNOWN = "unknown"

# A cubic metre, plus an allowance for errors in the densities.
_MOST_LITRES = 1025
_NO_CLASS = Remedy("Leave out the exposure class", {"exposure": None})


def durability_rules(
    exposure: Exposure, counted: CountedCement, ingredients: Ingredients
) -> Iterator[Rule]:
    """Yield the standard's limits on w/c, cement, admixtures and the shares of additions."""
    batching, cements = ingredients.batching, ingredients.of("cement")
    if limit := exposure.strictest("max_water_cement", -1):
        yield Rule.on(counted.water_cement, "at most", *limit)
    if limit := exposure.least_cement():
        yield Rule.on(counted.content, "at least", *limit)
    if exposure.standard and cements and not ingredients.lacking:
        standard = exposure.standards.standards[exposure.standard]
        if (most := standard.max_cement) and not batching.is_of_paste:
            yield Rule.on(
                mass_of(batching, columns.CEMENT, cements), "at most", most.value, most.source
            )
        if (most := standard.max_admixtures) and (admixtures := ingredients.of("admixture")):
            dosage = Quantity(
                "admixtures for a kg of cement",
                "g",
                batching,
                lambda batch: 1000 * batch.mass(admixtures),
                lambda batch: batch.mass(cements),
            )
            yield Rule.on(dosage, "at most", most.value, most.source)
    for name, limits in exposure.classes.items():
        yield from _share_rules(limits.max_shares, f"{name} ({limits.source})", ingredients)


def check_exposure_inputs(exposure: Exposure, ingredients: Ingredients, run: Result) -> None:
    """Raise UserError if the table lacks a quantity that an exposure class limits."""
    if not (limit := exposure.strictest("max_water_cement", -1) or exposure.least_cement()):
        return
    batching, source = ingredients.batching, limit[1]
    if not ingredients.of("cement"):
        raise UserError(
            f"{source} limits the w/c, and these mixes have no cement, so they cannot be shown to "
            "keep it.",
            _NO_CLASS,
            code="no_cement",
        )
    if batching.is_of_paste and (least := exposure.least_cement()):
        raise UserError(
            f"{least[1]} needs {least[0]:g} kg of cement in a cubic metre, and the table has only "
            "proportions. It needs a column of the cement in kg/m³.",
            _NO_CLASS,
            code="only_proportions",
        )
    counts_admixtures = exposure.standards.standards[exposure.standard].admixture_water is not None
    for name in ingredients.names:
        ingredient, header = batching[name], ingredients.header(name)
        if ingredient.material_class == UNCLASSED and (
            ingredient.measure or ingredient.unit == "%"
        ):
            raise UserError(
                f"{source} limits the w/c, and '{header}' may be water, or replace cement.",
                reimport("Say what it is", run, "MATERIAL", header),
                code="unknown_material",
            )
        is_liquid = ingredient.material_class == "activator" or (
            counts_admixtures and ingredient.material_class == "admixture"
        )
        if is_liquid and not ingredients.has_mass(name):
            raise UserError(
                f"{source} counts the water in '{header}', whose amount is not known.",
                reimport("Give its unit", run, f"{ingredient.material}:UNIT", header),
                code="unknown_amount",
            )


def air_rules(
    exposure: Exposure, run: Result, ingredients: Ingredients, stated: float | None
) -> tuple[list[Rule], list[Note]]:
    """Return the rules and the notes on entrained air.

    If the table records the air, the exposure's minimum becomes a rule. Otherwise the air that the
    user has ``stated`` must meet that minimum and fit into the cubic metre, and becomes a note.
    """
    rows, (least, source) = run.data, exposure.least_air() or (0, "")
    batching = ingredients.batching
    if airs := batching.names("air"):
        if stated is not None:
            raise UserError(
                "The table gives the air.",
                Remedy("Leave out the air that you gave", {"air": None}),
                Remedy("Limit it instead", {"at_least": {airs[0]: "PERCENT"}}),
                code="air_is_known",
            )
        air = Quantity(AIR_CONTENT, "%", batching, lambda batch: batch.total("air") / 10)
        return [Rule.on(air, "at least", least, source)] if least else [], []
    if least and (stated or 0) < least:
        remedy = Remedy("If they held that much, say so", {"air": least})
        headers = [*rows.in_file.other_headers, *map(rows.header, rows.X)]
        of_air = (h for h in headers if ingredients.table.called(without_unit(h)) == ["air"])
        if header := next(of_air, ""):
            advice = f"Make '{header}' a part of the mix, and run again"
            remedy = reimport(advice, run, "air", header)
        raise UserError(
            f"{source} needs {least:g}% of air, which lowers strength, and the run does not know "
            "that the tested mixes had it.",
            remedy if stated is None else Remedy("Test some that have it"),
            *exposure.air_remedies(),
            code="air_not_shown",
        )
    if not stated:
        return [], []
    litres = ingredients.typical_volume
    if litres + 10 * stated > _MOST_LITRES and not batching.is_relative:
        raise UserError(
            f"The tested mixes fill {litres:.0f} litres of a cubic metre, which leaves no room for "
            f"{stated:g}% of air. If their materials are denser than usual, give the densities in "
            "conf/materials.yaml.",
            code="no_room_for_air",
        )
    return [], [Note(f"Entrain {stated:g}% of air, as in the tested mixes.", "entrain_air")]


def _share_rules(shares: Sequence[Share], source: str, ingredients: Ingredients) -> Iterator[Rule]:
    """Yield a rule for each cap on additions, as a percentage of the cementitious materials.

    An addition that the standard does not name counts towards every cap that might cover it. It is
    left out of the denominators of the other caps, where it would loosen them.
    """
    named = {n for share in shares for m in share.of for n in ingredients.additions_called(m)}
    unknown = [
        name
        for name in ingredients.of("addition")
        if name not in named and ingredients.per_kg[name].kind != "filler"
    ]
    caps: dict[tuple[str, ...], float] = {}
    for share in sorted(shares, key=lambda share: share.percent):
        names = [name for material in share.of for name in ingredients.additions_called(material)]
        names += unknown if _UNKNOWN in share.of else []
        caps.setdefault(tuple(dict.fromkeys(names)), share.percent)
    for parts, percent in caps.items():
        if parts:
            whole = dict.fromkeys([*ingredients.of("cement"), *sorted(named), *parts])
            quantity = share_of(ingredients.batching, parts, whole, "cementitious")
            yield Rule.on(quantity, "at most", percent, source)


class CountedCement:
    """The w/c and the cement content as a standard counts them.

    The water includes that in activators and, where the standard says so, in admixtures. The cement
    includes each addition that counts, times its k-value.
    """

    def __init__(self, exposure: Exposure, scheme: str | None, ingredients: Ingredients) -> None:
        standards, self._ingredients = exposure.standards, ingredients
        standard = standards.standards[exposure.standard or EN_206]
        schemes = {plain_name(name): name for name in standards.additions}
        typed = scheme or standard.additions
        if plain_name(typed) not in schemes:
            raise unknown_name("way to count additions called", typed, standards.additions)
        self.scheme = schemes[plain_name(typed)]
        self._counting = counting = standards.additions[self.scheme]
        self._admixture_water = standard.admixture_water
        ratio = exposure.strictest("max_water_cement", -1)
        self._has_lesser_k = bool(
            ratio
            and ratio[0] > counting.lesser_k_above
            and any(name.startswith(counting.lesser_k_in) for name in exposure.classes)
        )
        #: Each addition that counts, by its parts. Several columns of one material share its cap.
        self._additions = {
            parts: addition
            for material, addition in counting.count.items()
            if (parts := tuple(ingredients.additions_called(material)))
        }

    @property
    def water_cement(self) -> Quantity:
        """The w/c: all the water that counts, over the cement and the additions that count."""
        return Quantity("w/c", "", self._ingredients.batching, self._water, self._cement)

    @property
    def content(self) -> Quantity:
        """The cement and the additions that count, in kg/m³.

        It is scaled down if the table's mixes overfill the cubic metre, since a cubic metre then
        holds less than the table says.
        """
        overfills = self._overfills

        def cement(batch: Batch) -> Amount:
            counted = self._cement(batch, is_for_content=True)
            return counted * np.minimum(1, 1000 / batch.volume) if overfills else counted

        return Quantity("cement that counts", columns.MASS_UNIT, self._ingredients.batching, cement)

    def has_k_values_for(self, used: Sequence[str]) -> bool:
        """Return whether any ``used`` addition has a capped k-value, which assumes CEM I."""
        return any(a.up_to and set(parts) & set(used) for parts, a in self._additions.items())

    def statements(self) -> list[Note]:
        """Return notes on what counts as cement and as water."""
        ingredients, label = self._ingredients, self._ingredients.label
        counted = [
            f"{' + '.join(map(label, parts))} × {self._k(addition):g}"
            + (f" up to {addition.up_to:.0%} of the cement" if addition.up_to else "")
            for parts, addition in self._additions.items()
        ]
        if len(counted) > 1 and not self._counting.summed:
            counted.append("only the one that counts for most")
        listed = {name for parts in self._additions for name in parts}
        if others := [label(name) for name in ingredients.of("addition") if name not in listed]:
            counted.append(f"{', '.join(others)} not at all")
        how = "; ".join(counted) or "these mixes have none"
        message = f"Additions count as cement by '{self.scheme}' ({self._counting.source}): {how}."
        found = [Note(message, "counted_additions")]
        waters = [label(name) for name in ingredients.of("water", "activator")]
        if (rule := self._admixture_water) and ingredients.of("admixture"):
            limit = f", once they exceed {rule.value:g} l/m³" if rule.value else ""
            waters.append(f"the water in admixtures{limit} ({rule.source})")
        if len(waters) > 1:
            message = f"The w/c counts {', '.join(waters[:-1])} and {waters[-1]}."
            found.append(Note(message, "counted_water"))
        if self._overfills:
            message = (
                f"A typical mix of the table fills {ingredients.typical_volume:.0f} litres, so the "
                "cement that counts is that of 1,000."
            )
            found.append(Note(message, "overfilled_volume"))
        return found

    @property
    def _overfills(self) -> bool:
        return self._ingredients.typical_volume > physics.CLOSED_VOLUME[1]

    def _k(self, addition: Addition) -> float:
        """Return an addition's k-value, which is the lesser one in some exposure classes."""
        is_lesser = self._has_lesser_k and addition.lesser_k is not None
        return (addition.lesser_k or 0) if is_lesser else addition.k

    def _water(self, batch: Batch) -> Amount:
        ingredients, water = self._ingredients, batch.water
        # A stated w/b that is higher than the amounts give implies water that they leave out.
        for stated in batch.batching.statements:
            if stated in batch.batching.water_ratios:
                meant = batch.figure(stated.name) * stated.factor * batch.total(stated.share_of)
                water = np.where(physics.disagreeing(batch, stated), np.fmax(water, meant), water)

        def in_liquids(names: Sequence[str]) -> Amount:
            return sum(batch.masses[name] * ingredients.water_share(name) for name in names)

        water = water + in_liquids(ingredients.of("activator"))
        if self._admixture_water is None:
            return water
        admixtures = ingredients.of("admixture")
        do_count = batch.litres(admixtures) > self._admixture_water.value
        return water + np.where(do_count, in_liquids(admixtures), 0)

    def _cement(self, batch: Batch, is_for_content: bool = False) -> Amount:
        cement, counted = batch.total("cement"), []
        for parts, addition in self._additions.items():
            mass = batch.mass(parts)
            capped = np.minimum(mass, addition.up_to * cement) if addition.up_to else mass
            worth = self._k(addition) * capped
            if is_for_content and addition.most_for_content is not None:
                worth = np.minimum(worth, addition.most_for_content)
            counted.append(worth)
        if not counted:
            return cement
        return cement + (np.sum if self._counting.summed else np.max)(counted, axis=0)
