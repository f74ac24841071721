"""Compute the CO₂ and the cost of a cubic metre, and check the kind of cement."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from concrete_bench.arrays import Floats
from concrete_bench.concrete.ingredient import BULK_CLASSES, KIND
from concrete_bench.concrete.materials import OWN_MATERIALS, UNCLASSED, Material, shipped_materials
from concrete_bench.concrete.reference_data import Sourced
from concrete_bench.concrete.words import words_of
from concrete_bench.design.ingredients import KG, Ingredients
from concrete_bench.errors import UserError, unknown_name
from concrete_bench.notes import Note, Remedy

#: Each footprint's display name, and the field of ``Material`` that holds its factor.
FOOTPRINTS, _FIGURES = {"co2": "CO₂", "cost": "cost"}, {"co2": "co2", "cost": "price"}
#: The CO₂ of a mix if each factor that is not known were 0.
LEAST_CO2 = "CO₂ of the known factors"
# In kg CO₂e per kg. A larger factor must have been given per tonne.
_GREATEST_BULK_CO2, _GREATEST_OTHER_CO2 = 3, 100

# Matches a blended cement in a column that names the kind of cement.
_BLENDED = re.compile(
    r"\b(cem ?(ii|iii|iv|v|vi|[2-6])|p[ps]c|pcc|type i[lpst]|slag|pozzolana?|composite|blended)\b"
)
_PORTLAND = Note("The cement is taken to be Portland cement (CEM I).", "portland_assumed")


class Footprints:
    """The CO₂ factors and prices of a table's ingredients, and the totals that they give.

    Where a CO₂ factor is not known, the highest known in its class stands in for it.

    Attributes
    ----------
    stand_ins : dict of str to Sourced
        The stand-in factor of each such ingredient.
    """

    def __init__(
        self, ingredients: Ingredients, co2: Mapping[str, float], price: Mapping[str, float]
    ) -> None:
        """Collect the factors. A request's own ``co2`` and ``price`` override the files'."""
        self._ingredients, batching = ingredients, ingredients.batching
        #: By ingredient and figure: the factor, and whether it is for a kg.
        self._factors: dict[tuple[str, str], tuple[Sourced, bool]] = {}
        for name in ingredients.names:
            if ingredients.has_mass(name):
                self._store_factors(name, ingredients.per_kg[name], is_per_kg=True)
            self._store_factors(name, ingredients.per_unit[name], is_per_kg=False)
        for figure, given in (("co2", co2), ("price", price)):
            for typed, value in given.items():
                if (found := ingredients.find(typed, ingredients.names)) is None:
                    labels = map(ingredients.label, ingredients.names)
                    raise unknown_name("ingredient in the table called", typed, labels)
                self._store_factors(
                    found, Material.model_validate({figure: value}), ingredients.has_mass(found)
                )
        self.stand_ins: dict[str, Sourced] = {}
        for name in filter(ingredients.has_mass, ingredients.names):
            material_class = batching[name].material_class
            factor, is_per_kg = self._factors.get((name, "co2"), (None, True))
            greatest = _GREATEST_BULK_CO2 if material_class in BULK_CLASSES else _GREATEST_OTHER_CO2
            if factor is None:
                self.stand_ins[name] = self._highest_in_class(name)
            elif is_per_kg and factor.value > greatest:
                raise UserError(
                    f"The CO₂ factor of {ingredients.label(name)} cannot be {factor.value:g}. It "
                    "is in kg CO₂e for a kg, and not for a tonne.",
                    code="implausible_factor",
                )

    def factor(self, name: str, footprint: str) -> Sourced | None:
        """Return an ingredient's factor for ``co2`` or ``cost``, or None. No stand-in counts."""
        return self._factors.get((name, _FIGURES[footprint]), (None,))[0]

    def of(self, X: pd.DataFrame, footprint: str, has_stand_ins: bool = True) -> Floats:
        """Return each mix's ``co2`` or ``cost``. The cost is NaN if a price is not known."""
        total = np.full(len(X), np.nan if self._ingredients.lacking else 0.0)
        for name, amount in self._ingredients.amounts(X).items():
            if known := self._factors.get((name, _FIGURES[footprint])):
                total += known[0].value * (amount if known[1] else X[name]).to_numpy(float)
            elif footprint == "cost":
                total += np.where(amount == 0, 0, np.nan)
            elif has_stand_ins and name in self.stand_ins:
                total += self.stand_ins[name].value * amount.to_numpy(float)
        return total

    def unit(self, footprint: str, per: str = "") -> str:
        """Return a footprint's unit, for a cubic metre unless ``per`` names another amount."""
        currency = self._ingredients.table.currency or "your currency"
        per = per or ("m³ of paste" if self._ingredients.batching.is_of_paste else "m³")
        return f"{'kg CO₂e' if footprint == 'co2' else currency}/{per}"

    def require_prices(self, used: Iterable[str]) -> None:
        """Raise UserError if any of the ``used`` ingredients has no price."""
        ingredients = self._ingredients
        if not (missing := [name for name in used if not self.factor(name, "cost")]):
            return
        listed = ", ".join(
            f"{ingredients.label(n)} (for each {ingredients.factor_unit(n)})" for n in missing
        )
        first = ingredients.label(missing[0])
        why = ""
        if any(ingredients.batching[name].material == "water" for name in missing):
            why = " Your prices replace all of ours, which may be in another currency."
        raise UserError(
            f"There is no price for {listed}.{why}",
            Remedy(
                f"Give each in {OWN_MATERIALS}, or with the design", {"price": {first: "VALUE"}}
            ),
            Remedy("Or rule it out", {"without": [first]}),
            code="no_price",
        )

    def cautions(self, used: Iterable[str]) -> list[Note]:
        """Return a note for each of the ``used`` ingredients that has no CO₂ factor."""
        found, label = [], self._ingredients.label
        for name in (name for name in used if not self.factor(name, "co2")):
            if factor := self.stand_ins.get(name):
                message = (
                    f"No CO₂ factor is known for {label(name)}, so it takes {factor.value:g}: "
                    f"{factor.source.partition(' (')[0]}."
                )
                found.append(Note(message, "no_co2_factor"))
            else:
                message = f"The CO₂ leaves out {name}, whose mass the table does not give."
                found.append(Note(message, "unknown_mass"))
        return found

    def figures(self) -> pd.DataFrame:
        """Tabulate each density, CO₂ factor and price that is used, with its source."""
        ingredients, rows = self._ingredients, []
        for name in ingredients.names:
            label, ingredient = ingredients.label(name), ingredients.batching[name]
            if ingredients.has_mass(name) and (density := ingredients.density(name)):
                rows.append((label, "density", ingredient.density, "kg/l", density.source))
            for footprint, title in (("co2", "CO₂"), ("cost", "price")):
                stand_in = self.stand_ins.get(name) if footprint == "co2" else None
                factor, is_per_kg = self._factors.get((name, _FIGURES[footprint]), (stand_in, True))
                if factor:
                    unit = self.unit(footprint, KG if is_per_kg else ingredients.column_unit(name))
                    rows.append((label, title, factor.value, unit, factor.source))
        return pd.DataFrame(rows, columns=["ingredient", "figure", "value", "unit", "source"])

    def _store_factors(self, name: str, material: Material, is_per_kg: bool) -> None:
        for figure in _FIGURES.values():
            if factor := getattr(material, figure):
                self._factors[name, figure] = factor, is_per_kg

    def _highest_in_class(self, name: str) -> Sourced:
        """Return the highest known CO₂ factor in an ingredient's class."""
        material_class = self._ingredients.batching[name].material_class
        material, factor = self._ingredients.table.highest_co2(material_class)
        among = (
            "of any material" if material_class == UNCLASSED else f"in its class, {material_class}"
        )
        source = f"the highest known {among}, which is that of {material} ({factor.source})"
        return Sourced(value=factor.value, source=source)


def check_cement(
    mixes: pd.DataFrame, ingredients: Ingredients, footprints: Footprints, takes_k_values: bool
) -> list[Note]:
    """Return notes on the kind of cement that the CO₂ factor and the k-values assume.

    ``takes_k_values`` says that a limit relies on the standard's default k-values. Those are for
    CEM I, so a blended cement then raises UserError.
    """
    if not (cements := ingredients.of("cement")):
        return []
    ours = shipped_materials().materials["cement"].co2
    is_ours = any(footprints.factor(name, "co2") == ours for name in cements)
    columns = [i.name for i in ingredients.batching.ingredients if i.basis == KIND]
    kinds = [kind for name in columns for kind in mixes[name].dropna().unique()]
    blended = [kind for kind in kinds if _BLENDED.search(words_of(kind.lower()))]
    blended += map(ingredients.header, ingredients.of("blended_cement"))
    if not blended:
        return [_PORTLAND] if is_ours or takes_k_values else []
    if takes_k_values:
        remedies = [Remedy("Say how additions count beside it", {"additions": None})]
        if kinds[1:]:
            remedies.append(Remedy("Or choose another", {"fix": {columns[0]: kinds[0]}}))
        raise UserError(
            f"'{blended[0]}' is a blended cement, and the k-values are for CEM I.",
            *remedies,
            code="blended_cement",
        )
    overstated = f"The CO₂ is that of CEM I, which overstates that of '{blended[0]}'."
    remedy = Remedy("Give yours", {"co2": {"cement": "VALUE"}})
    return [Note(overstated, "overstated_co2", remedies=[remedy])] if is_ours else []
