"""One mix that a user changes, and what a run's ``Predictor`` says of it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from concrete_bench import columns
from concrete_bench.app.wording import app_text
from concrete_bench.concrete.ingredient import BINDER
from concrete_bench.concrete.materials import read_materials
from concrete_bench.concrete.properties import STRENGTHS
from concrete_bench.concrete.quantities import VOLUME
from concrete_bench.concrete.relations import Balance, Relations
from concrete_bench.concrete.units import Unit, unit_in_file
from concrete_bench.core.data.rows import Data
from concrete_bench.design.footprints import Footprints, check_cement
from concrete_bench.design.ingredients import Ingredients
from concrete_bench.errors import UserError
from concrete_bench.explanation.factors import Laboratory
from concrete_bench.importer.card import input_columns
from concrete_bench.importer.early_results import early_headers
from concrete_bench.importer.grid import as_cell
from concrete_bench.importer.headers import parse_header
from concrete_bench.importer.layout import Table
from concrete_bench.prediction.predictor import ImpossibleMixError, Predictor

#: Each input in the unit of the table's file. None is a gap.
Mix = Mapping[str, Any]

#: A sum that a change may have to keep: one of the table's own, or the volume.
Kept = Balance | str
_CURVE_POINTS, _MOST_STARTS, _MOST_EARLY_AGES = 41, 2_000, 12
# What follows from a change is rounded as it is shown, so that typing it again gives the same.
_SHOWN_DIGITS = 5

# As shares of the tested range, or of a value that every mix has.
_OVERHANG, _COARSEST_STEP = 0.2, 0.01


@dataclass(frozen=True)
class EarlyStrength:
    age: float
    #: In the unit of the table's file.
    value: float


class Calculator:
    """Answers go through ``predict``, under the file's own headers, as the command's do."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor, self.tested = predictor, predictor.tested
        self.dials = dials_of(self.tested)
        self.unit = unit_in_file(self.tested.in_file.target_unit, self.tested.unit)
        self._laboratory = Laboratory(self.tested)
        #: The sums that the table keeps fixed, and the volume if the sand can keep that.
        self.balances = self.tested.description.relations.balances
        self.filling = (VOLUME,) if self._laboratory.sand else ()

    @cached_property
    def starts(self) -> dict[int, str]:
        """A row of each tested mix, as near to 28 days as it has one, with its description."""
        rows = self.tested
        ages = rows.X.get(columns.AGE, pd.Series(columns.STANDARD_AGE, rows.X.index))
        merits = {"gaps": rows.X.isna().sum(axis=1), "off": (ages - columns.STANDARD_AGE).abs()}
        ordered = pd.DataFrame(merits).assign(mix=rows.mix).sort_values(["gaps", "off"])
        chosen = sorted(ordered.drop_duplicates("mix").index[:_MOST_STARTS])
        return {row: self._describe(row) for row in chosen}

    @cached_property
    def usual_start(self) -> int:
        """Of the rows with the fewest gaps, that of middling strength."""
        gaps = self.tested.X.loc[list(self.starts)].isna().sum(axis=1)
        strengths = self.tested.y[gaps.index[gaps == gaps.min()]].sort_values(kind="stable")
        return int(strengths.index[len(strengths) // 2])

    def _describe(self, row: int) -> str:
        rows = self.tested
        age = rows.X[columns.AGE].iloc[row] if columns.AGE in rows.X else np.nan
        measured = f"{rows.y.iloc[row] / self.unit.factor:.4g} {self.unit.symbol}"
        when = f" at {age:g} days" * bool(np.isfinite(age))
        return f"{self.predictor.domain.neighbours.name_of(row)}: {measured}{when}"

    def tested_mix(self, row: int) -> Mix:
        return self._as_mix(self.tested.X.iloc[row])

    def changed(self, mix: Mix, name: str, value: object, kept: Sequence[Kept]) -> Mix:
        """Let the derived inputs follow and whatever must move for the ``kept`` sums to stay."""
        if value is None or self.dials[name].tested is None:
            return {**mix, name: value}
        after = self._as_mix(self._varied(mix, name, [value], kept).iloc[0])
        followed = {
            other: tidy(new, _SHOWN_DIGITS)
            for other, new in after.items()
            if isinstance(new, float) and new != mix[other]
        }
        return {**mix, **followed, name: value}

    def as_table(self, mix: Mix, early: EarlyStrength | None = None) -> pd.DataFrame:
        """Give the file that ``predict`` would read for this mix."""
        cells = {dial.header: mix[name] for name, dial in self.dials.items()}
        return pd.DataFrame(
            [cells | ({self._early_header(early.age): early.value} if early else {})]
        )

    def answer(self, mix: Mix, early: EarlyStrength | None = None) -> pd.DataFrame:
        """Give the one row of ``Predictor.predict``."""
        given = self.as_table(mix, early)
        cells = [[as_cell(value) for value in given.to_numpy(object)[0]]]
        table = Table("This mix", pd.DataFrame(cells, [2], given.columns, dtype=object))
        try:
            return self.predictor.predict(table)
        except ImpossibleMixError as error:
            (cause,) = error.causes.values()
            raise UserError(f"This mix cannot be answered: {cause}", code=error.code) from None
        except UserError as error:
            # The user has typed one mix, and knows of no line.
            raise UserError(error.note.message, *error.remedies, code=error.code) from None

    def early_ages(self, mix: Mix) -> list[float]:
        """The tested ages from which a result could tell about this mix's."""
        if not mix.get(columns.AGE):
            return []
        ages = self.tested.X[columns.AGE].value_counts().index
        ages = ages[ages < mix[columns.AGE] * self.dials[columns.AGE].unit.factor]
        headers = [parse_header(self._early_header(age)) for age in ages[:_MOST_EARLY_AGES]]
        return sorted(header.age for header in early_headers(headers, self.tested) if header.age)

    def _early_header(self, age: float) -> str:
        measured = self.tested.target_property.name
        kind = measured if measured in STRENGTHS else ""
        return " ".join(filter(None, [f"{age:g}-day", kind, f"strength ({self.unit.symbol})"]))

    def curve(self, mix: Mix, name: str, kept: Sequence[Kept]) -> pd.DataFrame:
        """Vary one input over its tested range. Give it as ``x``, the bounds, and ``is_inside``."""
        ends = [*(self.dials[name].tested or ()), mix[name]]
        spaced = np.geomspace if name == columns.AGE else np.linspace
        values = np.union1d(spaced(min(ends), max(ends), _CURVE_POINTS), ends)
        X = self._varied(mix, name, list(values), kept)
        X = X[self.tested.description.can_be_cast(X)]
        is_inside = self.predictor.margins(X).min(axis=1) >= 0
        bounds = self.predictor.bounds(X) / self.unit.factor
        return bounds.assign(x=values[X.index], is_inside=is_inside)

    def governing(self, mix: Mix) -> list[str]:
        """Give the w/b, the binder and the volume of its batch."""
        X, batching, found = self._as_inputs(mix), self.tested.batching, []
        like = [self.dials[n].unit for n in batching.names(BINDER) if batching.is_weighed(n)]
        for name, quantity in self.predictor.domain.quantities.items():
            unit = like[0] if like and name == BINDER else Unit(quantity.unit, quantity.unit)
            if np.isfinite(value := quantity.value(X)[0] / unit.factor):
                found.append(f"{name} {value:.4g} {unit.symbol}".rstrip())
        return found

    def nearest(self, mix: Mix) -> list[int]:
        """Give a row of each of the nearest tested mixes."""
        X, neighbours = self._as_inputs(mix), self.predictor.domain.neighbours
        return neighbours.closest_specimens(X, neighbours.space.nearest(X)[1])[0].tolist()

    def co2(self, mix: Mix, own_factors: Mapping[str, float]) -> tuple[float, str]:
        """Give kg CO₂e for a cubic metre, or NaN, and what must be said of it."""
        ingredients, X = self.ingredients(), self._as_inputs(mix)
        if cause := ingredients.lacking:
            return np.nan, f"CO₂ needs a whole recipe, and {cause}."
        footprints, amounts = Footprints(ingredients, own_factors, {}), ingredients.amounts(X)
        notes = ["The CO₂ is that of the listed ingredients alone."]
        notes += ingredients.cautions() if ingredients.batching.is_relative else []
        notes += footprints.cautions(name for name in amounts if amounts[name].any())
        notes += check_cement(X, ingredients, footprints, takes_k_values=False)
        return float(footprints.of(X, "co2")[0]), " ".join(app_text(note, {}) for note in notes)

    def ingredients(self) -> Ingredients:
        """Afresh, since the user may be editing ``conf/materials.yaml``."""
        return Ingredients(self.tested, read_materials())

    def _varied(self, mix: Mix, name: str, values: list[Any], kept: Sequence[Kept]) -> pd.DataFrame:
        own = self.tested.description
        balances = tuple(sum_ for sum_ in kept if isinstance(sum_, Balance))
        description = replace(
            own, relations=Relations(derived=own.relations.derived, balances=balances)
        )
        copies = self._as_inputs(mix).loc[[0] * len(values)].reset_index(drop=True)
        changed = description.change(
            copies, {name: np.array(values) * self.dials[name].unit.factor}
        )
        if VOLUME not in kept or name == self._laboratory.sand:
            return changed
        return own.followed(copies, self._laboratory.keeping_volume(copies, changed), held=[name])

    def _as_inputs(self, mix: Mix) -> pd.DataFrame:
        X = pd.DataFrame([mix])[list(self.tested.X)].astype(self.tested.X.dtypes)
        converted = {n: X[n] * d.unit.factor for n, d in self.dials.items() if d.unit.factor != 1}
        return X.assign(**converted)

    def _as_mix(self, inputs: pd.Series) -> Mix:
        def in_own_unit(name: str) -> object:
            value, dial = inputs[name], self.dials[name]
            if pd.isna(value) or dial.tested is None:
                return None if pd.isna(value) else value
            return tidy(round(value, 12) / dial.unit.factor) if np.isfinite(value) else None

        return {name: in_own_unit(name) for name in self.dials}


@dataclass(frozen=True)
class Dial:
    name: str
    #: With its unit.
    label: str
    #: Under which ``predict`` reads it in that unit.
    header: str
    unit: Unit
    is_derived: bool
    #: The least and greatest number that was tested, or else each kind.
    tested: tuple[float, float] | None
    levels: tuple[str, ...] = ()

    @property
    def step(self) -> float:
        return 10.0 ** math.floor(math.log10(_COARSEST_STEP * self._width))

    def span(self, value: float) -> tuple[float, float]:
        """Reach a little past the tested values, and as far as ``value``."""
        assert self.tested
        (least, most), step = self.tested, self.step
        low, high = least - _OVERHANG * self._width, most + _OVERHANG * self._width
        low, high = min(max(low, 0) if least >= 0 else low, value), max(high, value)
        return tidy(math.floor(low / step) * step), tidy(math.ceil(high / step) * step)

    @property
    def _width(self) -> float:
        assert self.tested
        return self.tested[1] - self.tested[0] or abs(self.tested[1]) or 1.0


def dials_of(tested: Data) -> dict[str, Dial]:
    listed = input_columns(tested)
    dials = {}
    for name, values in tested.X.items():
        column, known = listed.get(name), values.dropna()
        # An age that was worked out from dates, or as a sum, is given in days.
        is_as_read = column is not None and not (column.since or column.plus)
        unit = unit_in_file(column.unit if column and is_as_read else "", tested.unit_of(name))
        is_number = name in tested.numeric and len(known) > 0
        ends = (known.min() / unit.factor, known.max() / unit.factor) if is_number else None
        dials[name] = Dial(
            name=name,
            label=_label(tested, name, unit),
            header=column.header if column and is_as_read else name,
            unit=unit,
            is_derived=tested.description.kinds[name] == "derived",
            tested=ends and (tidy(ends[0]), tidy(ends[1])),
            levels=() if is_number else tuple(sorted(known.unique())),
        )
    # What is weighed out comes first, and the age last.
    return dict(sorted(dials.items(), key=lambda d: (d[0] == columns.AGE, d[1].is_derived)))


def _label(tested: Data, name: str, unit: Unit) -> str:
    if unit.factor == 1:
        return tested.display_label(name)
    shown = tested.display_name(name)
    return shown if unit.symbol in shown else f"{shown} ({unit.symbol})"


def tidy(value: float, digits: int = 12) -> float:
    """Drop what a change of units leaves in the last digits.

    >>> tidy(0.1 + 0.2), tidy(1234.5678, 5)
    (0.3, 1234.6)
    """
    return float(f"{value:.{digits}g}")
