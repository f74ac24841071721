"""Each material's class, density, CO₂ and price, from ``conf/materials.yaml``."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property, lru_cache
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from concrete_bench.columns import INGREDIENTS
from concrete_bench.concrete.reference_data import (
    OWN_FOLDER,
    ReferenceModel,
    Sourced,
    merge_and_validate,
    own_file,
    parsed_figures,
    plain_name,
    shipped_data,
)

MATERIALS_FILE = "materials.yaml"
OWN_MATERIALS = OWN_FOLDER / MATERIALS_FILE

#: Each class is also the name of a material, which stands for any of that class.
MaterialClass = Literal[
    "cement",
    "addition",
    "water",
    "fine_aggregate",
    "coarse_aggregate",
    "admixture",
    "activator",
    "fibre",
    "air",
    "ingredient",
]
#: The class of an ingredient of which nothing is known.
UNCLASSED: MaterialClass = "ingredient"
# In kg a litre. Steel has 7.9, so a larger value is in another unit.
_MAX_DENSITY = 20


class Material(ReferenceModel):
    """One entry of the table of materials. An entry with no class only amends another."""

    material_class: MaterialClass | None = Field(default=None, alias="class")
    kind: Literal["hydraulic", "pozzolanic", "filler"] | None = None
    also_called: tuple[str, ...] = ()
    density: Sourced | None = None
    co2: Sourced | None = None
    price: Sourced | None = None
    solids: Sourced | None = None

    @field_validator("density")
    @classmethod
    def _is_relative(cls, density: Sourced | None) -> Sourced | None:
        if density and not 0 < density.value < _MAX_DENSITY:
            raise ValueError("it should be in kg a litre, such as 3.15")
        return density

    @field_validator("solids")
    @classmethod
    def _is_a_share(cls, solids: Sourced | None) -> Sourced | None:
        if solids and solids.value > 1:
            raise ValueError("it should be a share of the mass, such as 0.3")
        return solids

    @model_validator(mode="after")
    def _only_additions_have_kinds(self) -> Self:
        if self.kind and self.material_class != "addition":
            raise ValueError("only a material of the class addition has a kind")
        return self

    def under(self, other: Material) -> Material:
        """Return a copy in which every field that ``other`` sets takes its value from ``other``."""
        return self.model_copy(update={name: value for name, value in other if value})


class Materials(ReferenceModel):
    """The table of materials: the shipped one, merged with a laboratory's own file."""

    #: The format of the laboratory's file. Format 1 had no classes.
    format: Literal[1, 2]
    #: Empty if a laboratory gives prices and names no currency.
    currency: str
    sources: tuple[str, ...]
    materials: dict[str, Material]

    @cached_property
    def classes(self) -> dict[str, MaterialClass]:
        """The class of each material, in the table's order."""
        return {n: m.material_class for n, m in self.materials.items() if m.material_class}

    @cached_property
    def densities(self) -> dict[str, float]:
        """The density of each material in kg a litre. Air is counted in litres, and so has 1."""
        figures = {name: self.density(name, kind) for name, kind in self.classes.items()}
        return {name: figure.value if figure else 1.0 for name, figure in figures.items()}

    @cached_property
    def amendments(self) -> dict[str, Material]:
        """The laboratory's entries with no class, which name a column or a material's synonym."""
        return {name: entry for name, entry in self.materials.items() if name not in self.classes}

    @cached_property
    def _by_spelling(self) -> dict[str, list[str]]:
        found = {plain_name(name): [name] for name in self.classes}
        for name in self.classes:
            for spelling in set(map(plain_name, self.materials[name].also_called)):
                if name not in found.setdefault(spelling, []):
                    found[spelling].append(name)
        return found

    def called(self, name: str) -> list[str]:
        """Return the materials that a name may mean, the likeliest first.

        >>> read_materials().called("GGBS"), read_materials().called("Limestone")[:2]
        (['slag'], ['limestone', 'coarse_aggregate'])
        """
        return self._by_spelling.get(plain_name(name), [])

    def amendments_for(self, material: str, spellings: Collection[str]) -> list[str]:
        """Return the names of the laboratory's entries that amend a material or its column.

        Entries for the material come first. ``spellings`` are the column's plain names.
        """
        of_column = [name for name in self.amendments if plain_name(name) in spellings]
        return [name for name in self.amendments if self.called(name)[:1] == [material]] + of_column

    def figures(self, material: str, spellings: Collection[str] = ()) -> Material:
        """Return a material's entry with its amendments applied.

        ``spellings`` are the plain names of the column that holds it, which may have amendments
        too.
        """
        found = self.materials.get(material, Material())
        for name in self.amendments_for(material, spellings):
            found = found.under(self.amendments[name])
        return found

    def density(
        self, material: str, material_class: MaterialClass, spellings: Collection[str] = ()
    ) -> Sourced | None:
        """Return a material's density, or else that of its class. Air has none."""
        return self.figures(material, spellings).density or self.materials[material_class].density

    def highest_co2(self, material_class: MaterialClass) -> tuple[str, Sourced]:
        """Return the material of a class with the highest known CO₂ factor, and that factor."""
        factors = {
            name: factor
            for name, own_class in self.classes.items()
            if material_class in (own_class, UNCLASSED) and (factor := self.figures(name).co2)
        }
        return max(factors.items(), key=lambda pair: pair[1].value)


def read_materials(has_own_prices: bool = False) -> Materials:
    """Return the table of materials, with the working folder's current changes.

    The shipped prices are kept beside a laboratory's own only if it says that its currency is the
    same.
    """
    return _materials(own_file(MATERIALS_FILE), has_own_prices)


def shipped_materials() -> Materials:
    """Return the table of materials without any laboratory's changes."""
    return _materials(b"", False)


@lru_cache(maxsize=8)
def _materials(own_text: bytes, has_own_prices: bool) -> Materials:
    shipped, own = shipped_data(MATERIALS_FILE), parsed_figures(MATERIALS_FILE, own_text)
    own = {"format": 1} | own if own else {}
    unpriced = shipped | {
        "currency": "",
        "materials": {name: m | {"price": None} for name, m in shipped["materials"].items()},
    }
    theirs = merge_and_validate(Materials, MATERIALS_FILE, unpriced, own)
    has_own_prices |= any(material.price for material in theirs.materials.values())
    if theirs.currency.upper() == shipped["currency"] or not (theirs.currency or has_own_prices):
        return merge_and_validate(Materials, MATERIALS_FILE, shipped, own)
    return theirs


#: The shipped density of each of the commonest materials in kg a litre, by its name, as in
#: ``DENSITIES["cement"]``. A laboratory's own file of materials does not change it.
DENSITIES = {name: shipped_materials().densities[name] for name in INGREDIENTS}
