"""The CO₂ and the cost of a cubic metre."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from concrete_bench import columns
from concrete_bench.arrays import Floats
from concrete_bench.design.figures import Sourced
from concrete_bench.design.materials.catalogue import OWN_MATERIALS, Material
from concrete_bench.design.materials.ingredients import SUPERPLASTICIZER, Ingredients
from concrete_bench.errors import UserError, unknown_name

#: What each footprint is called, and which of a material's figures it is made from.
FOOTPRINTS, _FIGURES = {"co2": "CO₂", "cost": "cost"}, {"co2": "co2", "cost": "price"}
# In kg CO₂e a kg. A figure above these is for a tonne.
_GREATEST_BULK_CO2, _GREATEST_ADMIXTURE_CO2 = 3, 20


class Footprints:
    def __init__(
        self, ingredients: Ingredients, co2: Mapping[str, float], price: Mapping[str, float]
    ) -> None:
        """``co2`` and ``price`` are a request's own factors, which win over the files'."""
        self._ingredients, self._materials = ingredients, dict(ingredients.materials)
        for figure, given in (("co2", co2), ("price", price)):
            for typed, value in given.items():
                if (name := ingredients.find(typed, ingredients.names)) is None:
                    raise unknown_name("ingredient in the table called", typed, ingredients.names)
                own = Material.model_validate({figure: value})
                self._materials[name] = self._materials[name].under(own)
        for name in ingredients.among(columns.INGREDIENTS):
            is_bulk = ingredients.kinds.get(name) != SUPERPLASTICIZER
            greatest = _GREATEST_BULK_CO2 if is_bulk else _GREATEST_ADMIXTURE_CO2
            if (factor := self.factor(name, "co2")) and factor.value > greatest:
                raise UserError(
                    f"The CO₂ factor of {name} cannot be {factor.value:g}. It is in kg CO₂e for a "
                    "kg, and not for a tonne."
                )

    def factor(self, name: str, footprint: str) -> Sourced | None:
        return getattr(self._materials[name], _FIGURES[footprint])

    def of(self, X: pd.DataFrame, footprint: str) -> Floats:
        """NaN for a mix that holds something whose factor is not known."""
        total = np.full(len(X), np.nan if self._ingredients.why_not_per_cubic_metre else 0.0)
        for name in self._ingredients.names:
            amount, factor = self._charged_amount(name, X), self.factor(name, footprint)
            total += np.where(amount == 0, 0, amount * (factor.value if factor else np.nan))
        return total

    def unit(self, footprint: str, per: str = "m³") -> str:
        currency = self._ingredients.currency or "your currency"
        return f"{'kg CO₂e' if footprint == 'co2' else currency}/{per}"

    def ask_for_missing(self, footprint: str, used: Iterable[str]) -> None:
        if not (missing := [name for name in used if not self.factor(name, footprint)]):
            return
        listed = ", ".join(
            f"{name} (for each {self._ingredients.charged_unit(name)})" for name in missing
        )
        example = f"{missing[0]}=VALUE" if missing[0].isidentifier() else f'"{missing[0]}=VALUE"'
        is_replaced = footprint == "cost" and columns.WATER in missing
        why = " Your prices replace all of ours, which may be in another currency." * is_replaced
        raise UserError(
            f"There is no {'CO₂ factor' if footprint == 'co2' else 'price'} for {listed}.{why} "
            f"Give each, as in --{_FIGURES[footprint]} {example}, or in "
            f"{OWN_MATERIALS}; or rule it out with --without."
        )

    def cautions(self) -> list[str]:
        shares = filter(self._ingredients.is_share_of_binder, self._ingredients.names)
        return [f"{name} is taken to be in % of the binder." for name in shares]

    def figures(self) -> pd.DataFrame:
        """Each figure that is known, with its source."""
        rows = []
        for name, material in self._materials.items():
            per = self._ingredients.charged_unit(name)
            for title, figure, unit in (
                ("density", material.density, "kg/l"),
                ("CO₂", material.co2, self.unit("co2", per)),
                ("price", material.price, self.unit("cost", per)),
            ):
                rows += [(name, title, figure.value, unit, figure.source)] if figure else []
        return pd.DataFrame(rows, columns=["ingredient", "figure", "value", "unit", "source"])

    def _charged_amount(self, name: str, X: pd.DataFrame) -> Floats:
        ingredients = self._ingredients
        if ingredients.is_share_of_binder(name):
            return X[name].to_numpy(float) * ingredients.mass(ingredients.binders, 0.01).value(X)
        return ingredients.mass([name]).value(X)
