"""What a table's mixes are made of: which material each amount is, and what they fill."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import cached_property

import pandas as pd

from concrete_bench import columns
from concrete_bench.data.materials import MINERAL_DENSITY
from concrete_bench.data.rows import Data
from concrete_bench.design.figures import plain_name
from concrete_bench.design.materials.catalogue import (
    OWN_MATERIALS,
    Material,
    Materials,
    shipped_materials,
)
from concrete_bench.design.quantities import Quantity, Sum
from concrete_bench.errors import UserError
from concrete_bench.prediction.governing import binders_of
from concrete_bench.tables.card import Column
from concrete_bench.tables.headers import parse_header
from concrete_bench.tables.units import Unit, unit_of
from concrete_bench.tables.words import words_of

SUPERPLASTICIZER, LITRES = "superplasticizer", "l/m³"
# In a cubic metre, however its table is closed. Pervious concrete has the least of both.
_LEAST_PASTE, _LEAST_LITRES, _MOST_LITRES = 100, 700, 1300


class Ingredients:
    """The amounts among a table's inputs, each with its material.

    Attributes
    ----------
    names : Those that some tested mix holds.
    weighed : Those of them that are in kg or litres for a cubic metre. The rest are doses.
    binders : The weighed ones that bind.
    kinds : Which of the shipped materials each is, if any.
    materials : The figures of each.
    """

    def __init__(self, tested: Data, materials: Materials) -> None:
        self._tested, self.currency = tested, materials.currency
        self._columns = {c.label: c for c in map(Column.model_validate, tested.card_columns)}
        kinds = tested.description.kinds
        self.names = [n for n in tested.numeric if kinds[n] == "ingredient" and tested.X[n].any()]
        self.weighed = [n for n in self.names if self.unit(n) in (columns.MASS_UNIT, LITRES)]
        self.binders = list(binders_of(tested, self.weighed))
        shipped = {kind: materials.materials[kind] for kind in shipped_materials()}
        self.kinds = {n: kind for n in self.names if (kind := self._kind_of(n, shipped))}
        self.materials = {name: self._shipped_figures(name, shipped) for name in self.names}
        self._unused_entries: list[str] = []
        for entry in (entry for entry in materials.materials if entry not in shipped):
            self._take_own_entry(entry, materials.materials[entry])

    def unit(self, name: str) -> str:
        unit = self._tested.units.get(name, "")
        return unit or columns.MASS_UNIT * (name in columns.INGREDIENTS)

    def own_unit(self, name: str) -> Unit:
        """That of the table's file."""
        column = self._columns.get(name)
        return unit_of(column.unit if column and column.unit else self.unit(name))

    def header(self, name: str) -> str:
        return self._columns[name].header if name in self._columns else name

    def spellings(self, name: str) -> list[str]:
        texts = [name, self.header(name)]
        texts += [parse_header(text).name for text in texts]
        return list(dict.fromkeys(map(plain_name, texts)))

    def find(self, typed: str, among: Iterable[str]) -> str | None:
        """Give the input that a user means by its name, its header or another word for it."""
        names, terms = list(among), parse_header(typed).terms
        spelled = [n for n in names if plain_name(typed) in self.spellings(n)]
        meant = [n for n in names if terms.has(n) and terms.only(n, "aggregate")]
        meant += [n for n in names if plain_name(typed) == plain_name(self.kinds.get(n, n))]
        headers = [n for n in names if self.header(n) == typed]
        # "Ash" is the amount, and "ash %" its share.
        alike = [n for n in [*spelled, *meant] if ("%" in typed) == (self.unit(n) == "%")]
        bare = [] if "%" in typed else [*spelled, *meant]
        return next(iter([n for n in names if n == typed] + headers + alike + bare), None)

    def among(self, materials: Iterable[str]) -> list[str]:
        """Give the weighed inputs that are one of these materials."""
        wanted = set(map(plain_name, materials))
        return [
            name
            for name in self.weighed
            if wanted & {plain_name(self.kinds.get(name, name)), *self.spellings(name)}
        ]

    def mass(self, names: Iterable[str], factor: float = 1.0) -> Sum:
        return Sum({n: factor * (self.density(n) if self.unit(n) == LITRES else 1) for n in names})

    def density(self, name: str) -> float:
        known = self.materials[name].density
        return known.value if known else MINERAL_DENSITY

    def litres(self, names: Iterable[str]) -> Sum:
        return Sum({n: 1 if self.unit(n) == LITRES else 1 / self.density(n) for n in names})

    def hold_stone(self, X: pd.DataFrame) -> pd.Series:
        """Tell concretes from mortars."""
        terms = {name: parse_header(name).terms for name in self.weighed}
        stones = [n for n, t in terms.items() if t.has("coarse_aggregate", "aggregate")]
        return X[[n for n in stones if not terms[n].has("fine_aggregate")]].any(axis=1)

    @cached_property
    def volume(self) -> Quantity:
        return Quantity("volume", LITRES, (self.litres(self.weighed),))

    @property
    def not_weighed(self) -> list[str]:
        """The binders, aggregates and water that are not given for a cubic metre."""
        main = ("binder", "total_binder", "aggregate", *columns.BINDERS, *columns.AGGREGATES)
        doses = [name for name in self.names if name not in self.weighed]
        return [n for n in doses if n == columns.WATER or parse_header(n).terms.has(*main)]

    @cached_property
    def why_not_per_cubic_metre(self) -> str:
        """Nothing, if the amounts are those of a whole cubic metre."""
        if others := self.not_weighed:
            return f"'{others[0]}' is in {self.unit(others[0]) or 'no known unit'}"
        if not self.binders:
            return "it has no cement or other binder in kg/m³"
        if columns.WATER not in self.weighed:
            return "it has no water in kg/m³"
        litres = self.typical(self.volume.of[0])
        paste = self.typical(self.litres([columns.WATER, *self.binders]))
        if not (paste >= _LEAST_PASTE and litres <= _MOST_LITRES):
            return f"its typical mix has {paste:.0f} litres of paste, and {litres:.0f} in all"
        return ""

    @property
    def are_all_listed(self) -> bool:
        """A table may leave the aggregates out."""
        return self.typical(self.volume.of[0]) >= _LEAST_LITRES

    def typical(self, total: Sum) -> float:
        return float(pd.Series(total.value(self._tested.X)).median())

    def cautions(self) -> list[str]:
        found = []
        if not self.are_all_listed:
            found.append(
                f"The table lists only {self.typical(self.volume.of[0]):.0f} litres of a typical "
                "mix. Make up the cubic metre as you did for the tested mixes; the CO₂ and the "
                "cost leave that part out."
            )
        if unknown := [name for name in self.weighed if not self.materials[name].density]:
            found.append(
                f"No density is known for {', '.join(unknown)}. {MINERAL_DENSITY} stands in, both "
                "for the tested mixes' volume and for the new ones'."
            )
        if self._unused_entries:
            listed = ", ".join(self._unused_entries)
            found.append(f"{OWN_MATERIALS} names what this table lacks: {listed}.")
        return found

    def is_share_of_binder(self, name: str) -> bool:
        return self.unit(name) == "%" and self.kinds.get(name) == SUPERPLASTICIZER

    def charged_unit(self, name: str) -> str:
        """Give the amount of an ingredient that its factors are for."""
        is_mass = name in self.weighed or self.is_share_of_binder(name)
        return "kg" if is_mass else self.unit(name) or "unit of its column"

    def entry_for(self, name: str) -> str:
        """Give a key for its factors that no table which doses it otherwise would take up."""
        unit = self.charged_unit(name)
        return name if unit == "kg" and self.kinds.get(name) == name else f"{name} (per {unit})"

    def _kind_of(self, name: str, shipped: Mapping[str, Material]) -> str | None:
        for kind, material in shipped.items():
            if not set(map(plain_name, [kind, *material.also_called])).isdisjoint(
                self.spellings(name)
            ):
                return kind
        header = parse_header(name)
        # A second size of stone is still stone.
        if re.fullmatch(r"(\d+|mm|aggregates?|agg|natural|crushed| )+", words_of(header.name)):
            return "coarse_aggregate" if header.terms.has("aggregate") else None
        alike = (*columns.AGGREGATES, SUPERPLASTICIZER, "slag")
        harmless = ("aggregate", "natural", "dimension")
        return next(
            (k for k in alike if header.terms.has(k) and header.terms.only(k, *harmless)), None
        )

    def _shipped_figures(self, name: str, shipped: Mapping[str, Material]) -> Material:
        """They are for a kg, and say nothing of a dose in another unit."""
        is_by_mass = name in self.weighed or self.is_share_of_binder(name)
        return shipped[self.kinds[name]] if name in self.kinds and is_by_mass else Material()

    def _take_own_entry(self, entry: str, material: Material) -> None:
        if stated := re.fullmatch(r"(.+) \(per (.+)\)", entry):
            alike = [name for name in self.names if self.charged_unit(name) == stated[2]]
            if name := self.find(stated[1], alike):
                self.materials[name] = self.materials[name].under(material)
        elif name := self.find(entry, self.names):
            self.materials[name] = self.materials[name].under(material)
        elif close := get_close_matches(entry.casefold(), self.names, n=1, cutoff=0.8):
            raise UserError(
                f"{OWN_MATERIALS} names '{entry}', which is not in the table. Did "
                f"you mean '{close[0]}'?"
            )
        else:
            self._unused_entries.append(entry)
