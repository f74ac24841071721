"""The logic of the Predict screen: change one mix, and predict it with a run's ``Predictor``."""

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
from concrete_bench.explanation.factors import MixVariation
from concrete_bench.importer.card import input_columns
from concrete_bench.importer.early_results import early_headers
from concrete_bench.importer.grid import as_cell
from concrete_bench.importer.headers import parse_header
from concrete_bench.importer.layout import Table
from concrete_bench.prediction.predictor import ImpossibleMixError, Predictor

#: A value for each input, in the unit of the table's file. None means that it is missing.
Mix = Mapping[str, Any]

#: A sum that a change may have to keep: one of the table's own, or the volume.
FixedSum = Balance | str
_CURVE_POINTS, _MOST_STARTS, _MOST_EARLY_AGES = 41, 2_000, 12
# What follows from a change is rounded as it is shown, so that typing it again gives the same.
_SHOWN_DIGITS = 5

# How far a slider reaches past the tested range, and its largest step. Both are shares of that
# range or, if every mix has the same value, of that value.
_OVERHANG, _COARSEST_STEP = 0.2, 0.01


@dataclass(frozen=True)
class EarlyStrength:
    """A batch's measured strength at an early age, in days."""

    age: float
    #: In the unit of the table's file.
    value: float


class Calculator:
    """The predictions, curves and CO₂ of one mix at a time, in the units of the table's file.

    Its answers go through ``Predictor.predict`` under the file's own headers, as the command's do.
    """

    def __init__(self, predictor: Predictor) -> None:
        self.predictor, self.training = predictor, predictor.tested
        self.dials = _dials_of(self.training)
        self.unit = unit_in_file(self.training.in_file.target_unit, self.training.unit)
        self._laboratory = MixVariation(self.training)
        #: The sums that the table keeps fixed, and the volume if the sand can keep that.
        self.balances = self.training.description.relations.balances
        self.filling = (VOLUME,) if self._laboratory.sand else ()

    @property
    def study_setting(self) -> dict[str, str]:
        """The setting that names the laboratory to a command; empty if it needs none."""
        laboratory = self.predictor.laboratory
        return {"study": laboratory.study} if laboratory.is_one_of_several else {}

    @cached_property
    def starts(self) -> dict[int, str]:
        """The training rows that a user can start from, each with its description.

        Each mix gives one row: the one with the fewest gaps, and then nearest to 28 days.
        """
        rows = self.training
        ages = rows.X.get(columns.AGE, pd.Series(columns.STANDARD_AGE, rows.X.index))
        merits = {"gaps": rows.X.isna().sum(axis=1), "off": (ages - columns.STANDARD_AGE).abs()}
        ordered = pd.DataFrame(merits).assign(mix=rows.mix).sort_values(["gaps", "off"])
        chosen = sorted(ordered.drop_duplicates("mix").index[:_MOST_STARTS])
        return {row: self._describe(row) for row in chosen}

    @cached_property
    def usual_start(self) -> int:
        """The default starting row: that of median strength, among those with the fewest gaps."""
        gaps = self.training.X.loc[list(self.starts)].isna().sum(axis=1)
        strengths = self.training.y[gaps.index[gaps == gaps.min()]].sort_values(kind="stable")
        return int(strengths.index[len(strengths) // 2])

    def _describe(self, row: int) -> str:
        rows = self.training
        age = rows.X[columns.AGE].iloc[row] if columns.AGE in rows.X else np.nan
        measured = f"{rows.y.iloc[row] / self.unit.factor:.4g} {self.unit.symbol}"
        when = f" at {age:g} days" if np.isfinite(age) else ""
        return f"{self.predictor.domain.neighbours.name_of(row)}: {measured}{when}"

    def tested_mix(self, row: int) -> Mix:
        """Return a training row as a mix."""
        return self._as_mix(self.training.X.iloc[row])

    def changed(self, mix: Mix, name: str, value: object, kept: Sequence[FixedSum]) -> Mix:
        """Return the mix with one input changed.

        Derived inputs are computed again, and other amounts move so that the ``kept`` sums hold.
        """
        if value is None or self.dials[name].tested_range is None:
            return {**mix, name: value}
        after = self._as_mix(self._varied(mix, name, [value], kept).iloc[0])
        followed = {
            other: round_significant(new, _SHOWN_DIGITS)
            for other, new in after.items()
            if isinstance(new, float) and new != mix[other]
        }
        return {**mix, **followed, name: value}

    def as_table(self, mix: Mix, early: EarlyStrength | None = None) -> pd.DataFrame:
        """Return the mix as the one-row table that the ``predict`` command would read."""
        cells = {dial.header: mix[name] for name, dial in self.dials.items()}
        return pd.DataFrame(
            [cells | ({self._early_header(early.age): early.value} if early else {})]
        )

    def answer(self, mix: Mix, early: EarlyStrength | None = None) -> pd.DataFrame:
        """Return the one row of ``Predictor.predict`` for the mix."""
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
        """Return the tested ages, before the mix's own, at which an early result can be given."""
        if not mix.get(columns.AGE):
            return []
        ages = self.training.X[columns.AGE].value_counts().index
        ages = ages[ages < mix[columns.AGE] * self.dials[columns.AGE].unit.factor]
        headers = [parse_header(self._early_header(age)) for age in ages[:_MOST_EARLY_AGES]]
        return sorted(header.age for header in early_headers(headers, self.training) if header.age)

    def _early_header(self, age: float) -> str:
        measured = self.training.target_property.name
        kind = measured if measured in STRENGTHS else ""
        return " ".join(filter(None, [f"{age:g}-day", kind, f"strength ({self.unit.symbol})"]))

    def curve(self, mix: Mix, name: str, kept: Sequence[FixedSum]) -> pd.DataFrame:
        """Predict over one input's tested range. Return ``x``, the bounds and ``is_inside``."""
        ends = [*(self.dials[name].tested_range or ()), mix[name]]
        spaced = np.geomspace if name == columns.AGE else np.linspace
        values = np.union1d(spaced(min(ends), max(ends), _CURVE_POINTS), ends)
        X = self._varied(mix, name, list(values), kept)
        X = X[self.training.description.can_be_cast(X)]
        is_inside = self.predictor.margins(X).min(axis=1) >= 0
        bounds = self.predictor.bounds(X) / self.unit.factor
        return bounds.assign(x=values[X.index], is_inside=is_inside)

    def governing(self, mix: Mix) -> list[str]:
        """Return the mix's w/b, binder and volume, each as a phrase."""
        X, batching, found = self._as_inputs(mix), self.training.batching, []
        like = [self.dials[n].unit for n in batching.names(BINDER) if batching.is_weighed(n)]
        for name, quantity in self.predictor.domain.quantities.items():
            unit = like[0] if like and name == BINDER else Unit(quantity.unit, quantity.unit)
            if np.isfinite(value := quantity.value(X)[0] / unit.factor):
                found.append(f"{name} {value:.4g} {unit.symbol}".rstrip())
        return found

    def nearest(self, mix: Mix) -> list[int]:
        """Return a training row of each of the nearest tested mixes."""
        X, neighbours = self._as_inputs(mix), self.predictor.domain.neighbours
        return neighbours.closest_specimens(X, neighbours.space.nearest(X)[1])[0].tolist()

    def co2(self, mix: Mix, own_factors: Mapping[str, float]) -> tuple[float, str]:
        """Return the mix's kg CO₂e for a cubic metre, or NaN, and the notes on it as one text."""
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
        """Return the ingredients, read afresh since the user may edit ``conf/materials.yaml``."""
        return Ingredients(self.training, read_materials())

    def _varied(
        self, mix: Mix, name: str, values: list[Any], kept: Sequence[FixedSum]
    ) -> pd.DataFrame:
        """Return the inputs of a copy of the mix at each of an input's ``values``."""
        own = self.training.description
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
        """Convert a mix to one row of inputs, in the data set's units."""
        X = pd.DataFrame([mix])[list(self.training.X)].astype(self.training.X.dtypes)
        converted = {n: X[n] * d.unit.factor for n, d in self.dials.items() if d.unit.factor != 1}
        return X.assign(**converted)

    def _as_mix(self, inputs: pd.Series) -> Mix:
        """Convert a row of inputs to a mix, in the units of the table's file."""

        def in_own_unit(name: str) -> object:
            value, dial = inputs[name], self.dials[name]
            if pd.isna(value) or dial.tested_range is None:
                return None if pd.isna(value) else value
            return (
                round_significant(round(value, 12) / dial.unit.factor)
                if np.isfinite(value)
                else None
            )

        return {name: in_own_unit(name) for name in self.dials}


@dataclass(frozen=True)
class Dial:
    """What a control needs to know of one input: its label, unit, and range or levels."""

    name: str
    #: Its name on the screen, with its unit.
    label: str
    #: The header under which ``predict`` reads it in that unit.
    header: str
    unit: Unit
    is_derived: bool
    #: The least and greatest value that was tested; None for a text input.
    tested_range: tuple[float, float] | None
    #: The tested values of a text input.
    levels: tuple[str, ...] = ()

    @property
    def step(self) -> float:
        """A slider's step: the largest power of ten within 1% of the tested range."""
        return 10.0 ** math.floor(math.log10(_COARSEST_STEP * self._width))

    def span(self, value: float) -> tuple[float, float]:
        """Return a slider's ends: a little past the tested range, and far enough for ``value``."""
        assert self.tested_range
        (least, most), step = self.tested_range, self.step
        low, high = least - _OVERHANG * self._width, most + _OVERHANG * self._width
        low, high = min(max(low, 0) if least >= 0 else low, value), max(high, value)
        return round_significant(math.floor(low / step) * step), round_significant(
            math.ceil(high / step) * step
        )

    @property
    def _width(self) -> float:
        assert self.tested_range
        least, most = self.tested_range
        return most - least or abs(most) or 1.0


def _dials_of(training: Data) -> dict[str, Dial]:
    """Return a dial for each input, by name and in the order in which they are shown."""
    listed = input_columns(training)
    dials = {}
    for name, values in training.X.items():
        column, known = listed.get(name), values.dropna()
        # An age that was worked out from dates, or as a sum, is given in days.
        is_as_read = column is not None and not (column.since or column.plus)
        unit = unit_in_file(column.unit if column and is_as_read else "", training.unit_of(name))
        is_number = name in training.numeric and len(known) > 0
        ends = (known.min() / unit.factor, known.max() / unit.factor) if is_number else None
        dials[name] = Dial(
            name=name,
            label=_label(training, name, unit),
            header=column.header if column and is_as_read else name,
            unit=unit,
            is_derived=training.description.kinds[name] == "derived",
            tested_range=ends and (round_significant(ends[0]), round_significant(ends[1])),
            levels=() if is_number else tuple(sorted(known.unique())),
        )
    # What is weighed out comes first, and the age last.
    return dict(sorted(dials.items(), key=lambda d: (d[0] == columns.AGE, d[1].is_derived)))


def _label(training: Data, name: str, unit: Unit) -> str:
    if unit.factor == 1:
        return training.display_label(name)
    shown = training.display_name(name)
    return shown if unit.symbol in shown else f"{shown} ({unit.symbol})"


def round_significant(value: float, digits: int = 12) -> float:
    """Round to significant digits, which drops the noise that a change of units leaves.

    >>> round_significant(0.1 + 0.2), round_significant(1234.5678, 5)
    (0.3, 1234.6)
    """
    return float(f"{value:.{digits}g}")
