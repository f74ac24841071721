"""Apply the importer's reading of names to DataFrames, and to data sets that have no card."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from concrete_bench import columns
from concrete_bench.concrete.materials import UNCLASSED
from concrete_bench.concrete.mixes import find_mixes
from concrete_bench.concrete.properties import COMPRESSIVE, STRENGTHS
from concrete_bench.core.data.rows import Data
from concrete_bench.errors import UserError
from concrete_bench.importer.card import input_columns
from concrete_bench.importer.grid import as_cell
from concrete_bench.importer.headers import parse_header, property_in
from concrete_bench.importer.layout import Table
from concrete_bench.importer.new_mixes import named_columns
from concrete_bench.importer.proposal.column_materials import materials_named
from concrete_bench.importer.proposal.columns import KNOWN_NAMES
from concrete_bench.importer.values import ColumnReader
from concrete_bench.notes import Note


def table_of_new_mixes(frame: pd.DataFrame, training: Data) -> Table:
    """Return a DataFrame of new mixes as a ``Table``, whose lines are its rows from 1."""
    frame = frame.rename(columns=str)
    if frame.empty or frame.columns.has_duplicates:
        raise UserError(
            "The DataFrame needs a row for each mix, and a name for each column.",
            code="invalid_frame",
        )
    for column in input_columns(training).values():
        unit = column.file_unit
        if column.header == column.label and column.label in frame and unit.factor != 1:
            raise UserError(
                f"'{column.label}' could be in {unit.symbol}, as in the data set's file, or in "
                f"{unit.standard}. Name it with its unit, such as "
                f"'{training.label(column.label)}'.",
                code="ambiguous_unit",
            )
    if np.isinf(frame.select_dtypes("floating").to_numpy(float, na_value=np.nan)).any():
        raise UserError("The DataFrame holds an infinite number.", code="infinite_value")
    flags = frame.select_dtypes(["bool", "boolean"]).columns.intersection(training.numeric.columns)
    values = frame.astype(dict.fromkeys(flags, float)).to_numpy(dtype=object, na_value=None)
    cells = [[as_cell(value) for value in row] for row in values]
    lines = range(1, len(frame) + 1)
    return Table("The DataFrame", pd.DataFrame(cells, lines, frame.columns, dtype=object))


def _missed_names(data: Data) -> dict[str, str]:
    """Map inputs such as ``Age (days)`` to the standard names by which they would be recognised."""
    if not (names := list(data.numeric)):
        return {}
    cells = data.numeric.head(1_000).map(as_cell).astype(object)
    verdicts = named_columns(ColumnReader(Table("The data set", cells)))
    return {
        own: verdict.meaning
        for own, verdict in zip(names, verdicts, strict=True)
        if verdict.meaning in KNOWN_NAMES and verdict.meaning not in data.X
        if own not in data.batching
        or not data.batching[own].measure
        or data.batching[own].material_class == UNCLASSED
        if verdict.meaning == columns.AGE or not verdict.doubt
    }


def with_materials_named(data: Data) -> Data:
    """Return a data set with the materials that the vocabulary finds in its inputs' names.

    Only unclassed ingredients are looked up, and only if the data set has no card.
    """
    if data.card_columns:
        return data
    unclassed = [i.name for i in data.batching.ingredients if i.material == UNCLASSED]
    terms = {name: parse_header(name).terms for name in unclassed}
    named = {name: materials_named(own) for name, own in terms.items() if not own.unknown}
    found = {name: options[0] for name, options in named.items() if options}
    return replace(data, materials=found | dict(data.materials)) if found else data


def with_target_described(data: Data) -> Data:
    """Return a data set with its target's property and unit filled in from the target's name.

    A target with no unit is in MPa, unless its name tells of something else, such as CO₂. Raise
    UserError if strengths are too large to be in MPa.
    """
    header = parse_header(data.target)
    measures = data.measures or property_in(
        replace(header, unit=data.units.get(data.target, header.unit))
    )
    units = data.units
    if data.target not in units and measures not in STRENGTHS and not header.strength:
        units = {**units, data.target: header.unit}
    data = replace(data, measures=measures, units=units)
    if measures in STRENGTHS and not COMPRESSIVE.is_plausible(data.y.median(), data.unit):
        raise UserError(
            f"'{data.target}' is typically {data.y.median():.0f}, which is no strength in MPa. "
            "Data converts nothing: divide psi by 145.04, or import the table's file. If it is no "
            f"strength, give its unit, as in Data(units={{'{data.target}': 'mm'}}).",
            code="implausible_strength",
        )
    return data


def check_column_names(data: Data) -> list[Note]:
    """Return a note on the inputs that have non-standard names, if there are any.

    Raise UserError if the age is one of them, and would therefore count as part of the mix.
    """
    missed = _missed_names(data)
    ages = [own for own, name in missed.items() if name == columns.AGE]
    # Mixes that the user has given are trusted, and so is an age named among the conditions.
    if (
        set(ages) - set(data.conditions)
        and (find_mixes(data.X, data.conditions, data.study) == data.mix).all()
    ):
        raise UserError(
            f"'{ages[0]}' looks like the age. Under that name it counts as part of the mix, so "
            f"a mix would be tested on its own specimens. Use X.rename(columns={missed}), with "
            "amounts in kg/m³ and ages in days, or give Data(conditions=...) or Data(mix=...).",
            code="unnamed_age",
        )
    message = (
        "The physical models and checks know inputs by name. To let them use these, in kg/m³ "
        f"and days: X.rename(columns={missed})."
    )
    return [Note(message, "unnamed_inputs")] if missed else []
