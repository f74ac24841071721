"""The ingredients of a table's mixes as a design sees them: by the user's words, with figures."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import pandas as pd
import yaml

from concrete_bench.concrete import physics
from concrete_bench.concrete.batch import REST
from concrete_bench.concrete.ingredient import AGGREGATE, BINDER, PER_BATCH
from concrete_bench.concrete.materials import MATERIALS_FILE, OWN_MATERIALS, Material, Materials
from concrete_bench.concrete.reference_data import Sourced, own_figures, plain_name
from concrete_bench.concrete.units import Unit
from concrete_bench.concrete.words import without_unit
from concrete_bench.core.data.rows import Data
from concrete_bench.core.files import write_text
from concrete_bench.errors import UserError
from concrete_bench.importer.card import input_columns

KG = "kg"

_PREFACE = "# Your own CO₂ factors in kg CO₂e, and prices: for a kg, or for what the name says.\n"


class Ingredients:
    """What some tested mix holds, but for air.

    Attributes
    ----------
    batching : How the inputs give the batch.
    names : The parts of the batch, and then the doses whose masses are not known.
    lacking : Why the table's rows are no batches; empty if they are.
    per_kg, per_unit : The figures of each for a kg, and a laboratory's for a unit of its column.
    """

    def __init__(self, tested: Data, materials: Materials) -> None:
        self._tested, self.table, self.batching = tested, materials, tested.batching
        self._columns = input_columns(tested)
        every = [
            i for i in (*self.batching.parts, *self.batching.doses) if i.material_class != "air"
        ]
        places = {name: place for place, name in enumerate(tested.X)}
        self.names = sorted(
            (i.name for i in every if tested.has_any(i.name)), key=lambda n: places.get(n, -1)
        )
        self.lacking = physics.lacking(self.batching, tested.X)
        self.per_kg = {n: materials.figures(self.batching[n].material) for n in self.names}
        self.per_unit = {name: Material() for name in self.names}
        self._unused_entries: list[str] = []
        for entry in materials.amendments:
            self._take_own_entry(entry)

    def of(self, *groups: str) -> list[str]:
        """Name the parts that are in any of these groups or classes, or of these materials."""
        return [name for name in self.batching.names(*groups) if name in self.names]

    def additions_called(self, name: str) -> list[str]:
        """Name the additions that a standard means by a material, or a laboratory by a column."""
        material, plain = self.table.called(name)[:1], plain_name(name)
        return [
            part
            for part in self.of("addition")
            if [self.batching[part].material] == material or plain in self._tested.spellings(part)
        ]

    def header(self, name: str) -> str:
        return self._tested.header(name)

    def density(self, name: str) -> Sourced | None:
        part = self.batching[name]
        return self.table.density(part.material, part.material_class, self._tested.spellings(name))

    def water_share(self, name: str) -> float:
        """Give the share of a liquid that is water: all of it, unless its solids are known."""
        solids = self.per_kg[name].solids
        return 1 - solids.value if solids else 1.0

    def has_mass(self, name: str) -> bool:
        return self.batching[name] in self.batching.parts

    def amounts(self, X: pd.DataFrame) -> pd.DataFrame:
        """Give each part in kg/m³, and each dose as its column has it."""
        masses = self.batching.complete(X).masses
        return pd.DataFrame({n: masses[n] if n in masses else X[n] for n in self.names}, X.index)

    def label(self, name: str) -> str:
        return self.batching.label(name) if self.has_mass(name) else name

    def unit(self, name: str) -> str:
        """Give the unit of an input."""
        return self._tested.units.get(name) or (
            self.batching[name].unit if name in self.batching else ""
        )

    def own_unit(self, name: str) -> Unit:
        """That of the table's file."""
        column = self._columns.get(name)
        return (
            column.file_unit if column and column.unit else Unit(self.unit(name), self.unit(name))
        )

    def find(self, typed: str, among: Iterable[str]) -> str | None:
        """Give the input that a user means by its name, its header or its material."""
        names, tested, plain = list(among), self._tested, plain_name(typed)
        exact = [name for name in names if typed in (name, tested.header(name))]
        spelled = [name for name in names if plain in tested.spellings(name)]
        material = self.table.called(without_unit(typed))[:1]
        meant = [n for n in names if n in self.batching and [self.batching[n].material] == material]
        meant = sorted(meant, key=lambda name: self.batching[name].stated)
        # "Ash" is the amount, and "ash %" its share.
        alike = [n for n in [*spelled, *meant] if ("%" in typed) == (self.unit(n) == "%")]
        bare = [] if "%" in typed else [*spelled, *meant]
        return next(iter(exact + alike + bare), None)

    def hold_stone(self, X: pd.DataFrame) -> pd.Series:
        """Tell concretes from mortars."""
        return pd.Series(self.batching.complete(X).total("coarse_aggregate"), X.index) > 0

    @cached_property
    def typical_volume(self) -> float:
        return physics.typical(self.batching.complete(self._tested.X).volume)

    @property
    def are_all_listed(self) -> bool:
        """A table may leave the aggregates out."""
        return bool(self.of(AGGREGATE)) and self.typical_volume >= physics.LEAST_VOLUME

    @property
    def not_as_weighed(self) -> list[str]:
        """The inputs that look like an amount to weigh for a cubic metre, and are none."""
        amounts = (part for part in self.batching.parts if part.is_amount and part.name != REST)
        return [p.name for p in amounts if p.basis == PER_BATCH or self.batching.held_by(p)]

    @property
    def to_be_read_by_the_card(self) -> list[str]:
        """The inputs whose names would say something else than their headers and the card do."""
        of_cement = [ratio.name for ratio in self.batching.water_ratios if ratio.basis != BINDER]
        inverted = [part.name for part in self.batching.parts if part.inverted]
        return [*self.not_as_weighed, *of_cement, *inverted]

    def cautions(self) -> list[str]:
        found = []
        if self.batching.is_of_paste:
            found.append(
                "The table has only proportions, and no aggregate. The amounts, the CO₂ and the "
                "cost are for a cubic metre of paste."
            )
        elif self.batching.is_relative:
            found.append("The table has only proportions, which are scaled to fill a cubic metre.")
        elif not self.are_all_listed:
            found.append(
                f"The table lists only {self.typical_volume:.0f} litres of a typical mix. Make up "
                "the cubic metre as you did for the tested mixes; the CO₂ and the cost leave that "
                "part out."
            )
        if others := [f"'{self.header(name)}'" for name in self.not_as_weighed]:
            found.append(
                f"A file of mixes has {', '.join(others)} as your table does, which is not what "
                "goes into a cubic metre. Weigh by the batch weights."
            )
        if self._unused_entries:
            listed = ", ".join(self._unused_entries)
            found.append(f"{OWN_MATERIALS} names what this table lacks: {listed}.")
        return found

    def charged_unit(self, name: str) -> str:
        """Give the amount of an ingredient that a new factor is for."""
        return KG if self.has_mass(name) else self.column_unit(name)

    def entry_for(self, name: str) -> str:
        """Give a key for its factors that no table which doses it otherwise would take up."""
        material = self.batching[name].material
        is_its_material = name == REST or self.label(name) == material
        if is_its_material and (name != material or self.batching[name].is_amount):
            return material
        return f"{name} (per {self.charged_unit(name)})"

    def column_unit(self, name: str) -> str:
        return self.unit(name) or "unit of its column"

    def _take_own_entry(self, entry: str) -> None:
        stated = re.fullmatch(r"(.+) \(per (.+)\)", entry)
        key = stated[1] if stated else entry
        name = self.find(key, self.names)
        if name is None:
            close = get_close_matches(entry.casefold(), self.names, n=1, cutoff=0.8)
            if close and not (stated or self.table.called(key)):
                raise UserError(
                    f"{OWN_MATERIALS} names '{entry}', which is not in the table. Did "
                    f"you mean '{close[0]}'?",
                    code="misspelt_material",
                )
            self._unused_entries += [] if stated or self.table.called(key) else [entry]
            return
        unit = stated[2] if stated else self._unit_meant(name, key)
        figures = self.per_kg if unit == KG and self.has_mass(name) else self.per_unit
        if figures is self.per_kg or unit == self.column_unit(name):
            figures[name] = figures[name].under(self.table.amendments[entry])

    def _unit_meant(self, name: str, key: str) -> str:
        """In format 1, a factor for a dosed column was for one unit of that column."""
        ingredient = self.batching[name]
        was_by_mass = ingredient.is_amount or (ingredient.material, ingredient.unit) == (
            "superplasticizer",
            "%",
        )
        is_of_column = self.table.format == 1 and plain_name(key) in self._tested.spellings(name)
        return (
            self.column_unit(name) if is_of_column and not was_by_mass else self.charged_unit(name)
        )


def keep_factors(
    ingredients: Ingredients, co2: Mapping[str, float], price: Mapping[str, float]
) -> None:
    """Add to those that were kept before. A file that someone has written is never rewritten."""
    path, figures = OWN_MATERIALS, own_figures(MATERIALS_FILE) or {"format": 2}
    if path.exists() and path.read_text("utf-8", "replace") != _as_text(figures):
        raise UserError(
            f"{path} was written or edited by hand, so it is left alone. Add your figures there.",
            code="edited_by_hand",
        )
    materials = figures.setdefault("materials", {})
    for figure, factors in (("co2", co2), ("price", price)):
        for name, value in factors.items():
            materials.setdefault(ingredients.entry_for(name), {})[figure] = value
    write_text(path, _as_text(figures))


def _as_text(figures: Mapping[str, Any]) -> str:
    return _PREFACE + yaml.safe_dump(figures, allow_unicode=True, sort_keys=False)
