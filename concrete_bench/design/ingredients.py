"""Look up a table's ingredients and their figures, and save the user's own factors."""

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
from concrete_bench.concrete.reference_data import Sourced, own_data, plain_name
from concrete_bench.concrete.units import Unit
from concrete_bench.concrete.words import without_unit
from concrete_bench.core.data.rows import Data
from concrete_bench.core.files import write_text
from concrete_bench.errors import UserError
from concrete_bench.importer.card import input_columns
from concrete_bench.notes import Note

KG = "kg"

_PREFACE = "# Your own CO₂ factors in kg CO₂e, and prices: for a kg, or for what the name says.\n"


class Ingredients:
    """The ingredients, other than air, that at least one tested mix holds.

    Attributes
    ----------
    table : Materials
        The table of materials, with the user's amendments.
    batching : Batching
        How the inputs give the batch.
    names : list of str
        The parts of the batch, and the doses whose masses are not known, in the order of the
        inputs.
    lacking : str
        Why the rows do not give a whole batch; empty if they do.
    per_kg, per_unit : dict of str to Material
        Each ingredient's figures for a kg, and the user's figures for one unit of its column.
    """

    def __init__(self, training: Data, materials: Materials) -> None:
        self._training, self.table, self.batching = training, materials, training.batching
        self._columns = input_columns(training)
        every = [
            i for i in (*self.batching.parts, *self.batching.doses) if i.material_class != "air"
        ]
        places = {name: place for place, name in enumerate(training.X)}
        self.names = sorted(
            (i.name for i in every if training.has_any(i.name)), key=lambda n: places.get(n, -1)
        )
        self.lacking = physics.why_incomplete(self.batching, training.X)
        self.per_kg = {n: materials.figures(self.batching[n].material) for n in self.names}
        self.per_unit = {name: Material() for name in self.names}
        self._unused_entries: list[str] = []
        for entry in materials.amendments:
            self._apply_user_entry(entry)

    def of(self, *groups: str) -> list[str]:
        """Return the ingredients that belong to any of the given groups, classes or materials."""
        return [name for name in self.batching.names(*groups) if name in self.names]

    def additions_called(self, name: str) -> list[str]:
        """Return the additions that ``name`` means, as a material or as a column's name."""
        material, plain = self.table.called(name)[:1], plain_name(name)
        return [
            part
            for part in self.of("addition")
            if [self.batching[part].material] == material or plain in self._training.spellings(part)
        ]

    def header(self, name: str) -> str:
        """Return an input's header in the table's file."""
        return self._training.header(name)

    def density(self, name: str) -> Sourced | None:
        """Return an ingredient's density with its source, if the table of materials has one."""
        part = self.batching[name]
        return self.table.density(
            part.material, part.material_class, self._training.spellings(name)
        )

    def water_share(self, name: str) -> float:
        """Return the share of a liquid that is water: 1, unless its solids are known."""
        solids = self.per_kg[name].solids
        return 1 - solids.value if solids else 1.0

    def has_mass(self, name: str) -> bool:
        """Return whether an ingredient's mass in the batch is known."""
        return self.batching[name] in self.batching.parts

    def amounts(self, X: pd.DataFrame) -> pd.DataFrame:
        """Return each part in kg/m³, and each dose of unknown mass as its column has it."""
        masses = self.batching.complete(X).masses
        return pd.DataFrame({n: masses[n] if n in masses else X[n] for n in self.names}, X.index)

    def label(self, name: str) -> str:
        """Return the name under which an ingredient is shown to users."""
        return self.batching.label(name) if self.has_mass(name) else name

    def unit(self, name: str) -> str:
        """Return an input's unit in the data set."""
        return self._training.units.get(name) or (
            self.batching[name].unit if name in self.batching else ""
        )

    def file_unit(self, name: str) -> Unit:
        """Return an input's unit in the table's file, before any conversion."""
        column = self._columns.get(name)
        return (
            column.file_unit if column and column.unit else Unit(self.unit(name), self.unit(name))
        )

    def find(self, typed: str, among: Iterable[str]) -> str | None:
        """Return the input that ``typed`` means by its name, header or material; or None."""
        names, training, plain = list(among), self._training, plain_name(typed)
        exact = [name for name in names if typed in (name, training.header(name))]
        spelled = [name for name in names if plain in training.spellings(name)]
        material = self.table.called(without_unit(typed))[:1]
        meant = [n for n in names if n in self.batching and [self.batching[n].material] == material]
        meant = sorted(meant, key=lambda name: self.batching[name].stated)
        # "Ash" is the amount, and "ash %" its share.
        alike = [n for n in [*spelled, *meant] if ("%" in typed) == (self.unit(n) == "%")]
        bare = [] if "%" in typed else [*spelled, *meant]
        return next(iter(exact + alike + bare), None)

    def has_coarse_aggregate(self, X: pd.DataFrame) -> pd.Series:
        """Return which mixes have coarse aggregate, and are thus concretes and not mortars."""
        return pd.Series(self.batching.complete(X).total("coarse_aggregate"), X.index) > 0

    @cached_property
    def typical_volume(self) -> float:
        """The litres that the listed ingredients of a typical tested mix fill."""
        return physics.typical(self.batching.complete(self._training.X).volume)

    @property
    def are_all_listed(self) -> bool:
        """Whether the table lists the whole mix. Some tables leave the aggregates out."""
        return bool(self.of(AGGREGATE)) and self.typical_volume >= physics.LEAST_VOLUME

    @property
    def indirect_amounts(self) -> list[str]:
        """The inputs that look like batch weights, but are per batch or include other parts."""
        amounts = (part for part in self.batching.parts if part.is_amount and part.name != REST)
        return [p.name for p in amounts if p.basis == PER_BATCH or self.batching.held_by(p)]

    @property
    def needing_headers(self) -> list[str]:
        """The inputs that a written sheet must label with the file's headers and not our names.

        Our names would be misread: "cement", say, for a column that includes the additions.
        """
        of_cement = [ratio.name for ratio in self.batching.water_ratios if ratio.basis != BINDER]
        inverted = [part.name for part in self.batching.parts if part.inverted]
        return [*self.indirect_amounts, *of_cement, *inverted]

    def cautions(self) -> list[Note]:
        """Return notes on how the amounts were read, and on the user's unused figures."""
        found = []
        if self.batching.is_of_paste:
            message = (
                "The table has only proportions, and no aggregate. The amounts, the CO₂ and the "
                "cost are for a cubic metre of paste."
            )
            found.append(Note(message, "paste_only"))
        elif self.batching.is_relative:
            message = "The table has only proportions, which are scaled to fill a cubic metre."
            found.append(Note(message, "scaled_proportions"))
        elif not self.are_all_listed:
            message = (
                f"The table lists only {self.typical_volume:.0f} litres of a typical mix. Make up "
                "the cubic metre as you did for the tested mixes; the CO₂ and the cost leave that "
                "part out."
            )
            found.append(Note(message, "partial_volume"))
        if others := [f"'{self.header(name)}'" for name in self.indirect_amounts]:
            message = (
                f"A file of mixes has {', '.join(others)} as your table does, which is not what "
                "goes into a cubic metre. Weigh by the batch weights."
            )
            found.append(Note(message, "not_batch_weights"))
        if self._unused_entries:
            listed = ", ".join(self._unused_entries)
            message = f"{OWN_MATERIALS} names what this table lacks: {listed}."
            found.append(Note(message, "unused_materials"))
        return found

    def factor_unit(self, name: str) -> str:
        """Return the unit of ingredient that a new CO₂ factor or price applies to.

        That is a kg or, if the ingredient's mass is not known, the unit of its column.
        """
        return KG if self.has_mass(name) else self.column_unit(name)

    def factor_key(self, name: str) -> str:
        """Return the key under which to save an ingredient's factors.

        Where need be it names the unit, so that a table with another kind of dose does not use it.
        """
        material = self.batching[name].material
        is_its_material = name == REST or self.label(name) == material
        if is_its_material and (name != material or self.batching[name].is_amount):
            return material
        return f"{name} (per {self.factor_unit(name)})"

    def column_unit(self, name: str) -> str:
        """Return an input's unit, or a phrase that stands for it if it has none."""
        return self.unit(name) or "unit of its column"

    def _apply_user_entry(self, entry: str) -> None:
        """Apply one entry of the user's file of materials to the ingredient that it names."""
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
        """Return the unit that a user's CO₂ factor and price apply to, if their entry names none.

        In format 1 of the file, a factor for a dosed column was for one unit of that column.
        """
        ingredient = self.batching[name]
        was_by_mass = ingredient.is_amount or (ingredient.material, ingredient.unit) == (
            "superplasticizer",
            "%",
        )
        is_of_column = self.table.format == 1 and plain_name(key) in self._training.spellings(name)
        return (
            self.column_unit(name) if is_of_column and not was_by_mass else self.factor_unit(name)
        )


def save_factors(
    ingredients: Ingredients, co2: Mapping[str, float], price: Mapping[str, float]
) -> None:
    """Add CO₂ factors and prices to the working folder's file of materials.

    Raise UserError if someone has written or edited that file, since it would be rewritten.
    """
    path, figures = OWN_MATERIALS, own_data(MATERIALS_FILE) or {"format": 2}
    if path.exists() and path.read_text("utf-8", "replace") != _as_text(figures):
        raise UserError(
            f"{path} was written or edited by hand, so it is left alone. Add your figures there.",
            code="edited_by_hand",
        )
    materials = figures.setdefault("materials", {})
    for figure, factors in (("co2", co2), ("price", price)):
        for name, value in factors.items():
            materials.setdefault(ingredients.factor_key(name), {})[figure] = value
    write_text(path, _as_text(figures))


def _as_text(figures: Mapping[str, Any]) -> str:
    return _PREFACE + yaml.safe_dump(figures, allow_unicode=True, sort_keys=False)
