"""Each ingredient's density, CO₂ and price, from ``conf/materials.yaml``."""

from __future__ import annotations

from typing import Literal

from pydantic import field_validator

from concrete_bench.design.figures import (
    OWN_FOLDER,
    Entry,
    Sourced,
    combined,
    own_figures,
    shipped_figures,
)

MATERIALS_FILE = "materials.yaml"
OWN_MATERIALS = OWN_FOLDER / MATERIALS_FILE
# Steel has 7.9.
_GREATEST_DENSITY = 20


class Material(Entry):
    also_called: tuple[str, ...] = ()
    density: Sourced | None = None
    co2: Sourced | None = None
    price: Sourced | None = None

    @field_validator("density")
    @classmethod
    def _is_relative(cls, density: Sourced | None) -> Sourced | None:
        if density and not 0 < density.value < _GREATEST_DENSITY:
            raise ValueError("it should be in kg a litre, such as 3.15")
        return density

    def under(self, other: Material) -> Material:
        """Give these figures, but for those that the other has."""
        return self.model_copy(update={name: value for name, value in other if value})


class Materials(Entry):
    format: Literal[1]
    #: Empty if a laboratory gives prices and names no currency.
    currency: str
    sources: tuple[str, ...]
    materials: dict[str, Material]


def shipped_materials() -> dict[str, Material]:
    return Materials.model_validate(shipped_figures(MATERIALS_FILE)).materials


def read_materials(has_own_prices: bool = False) -> Materials:
    """Our prices stay beside a laboratory's only if it says that its own are in our currency."""
    shipped, own = shipped_figures(MATERIALS_FILE), own_figures(MATERIALS_FILE)
    unpriced = shipped | {
        "currency": "",
        "materials": {name: m | {"price": None} for name, m in shipped["materials"].items()},
    }
    theirs = combined(Materials, MATERIALS_FILE, unpriced, own)
    has_own_prices |= any(material.price for material in theirs.materials.values())
    if theirs.currency.upper() == shipped["currency"] or not (theirs.currency or has_own_prices):
        return combined(Materials, MATERIALS_FILE, shipped, own)
    return theirs
