"""Stack a target's columns into one row for each result, and read the inputs of those rows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench import columns
from concrete_bench.arrays import Ints
from concrete_bench.columns import AGE, SPECIMEN
from concrete_bench.concrete.properties import COMPRESSIVE, OTHER, PROPERTIES, STRENGTHS, Property
from concrete_bench.concrete.specimens import usual_factor
from concrete_bench.errors import UserError
from concrete_bench.importer.card import Card, Column
from concrete_bench.importer.headers import parse_header, property_in, specimen_in
from concrete_bench.importer.values import ColumnReader
from concrete_bench.notes import CAUTION, Note, Remedy, name_lines


@dataclass(frozen=True, eq=False)
class Rows:
    """A target's results with their inputs.

    ``X`` and ``y`` are indexed by the line of the file, which repeats if the target has several
    ``columns``.
    """

    X: pd.DataFrame
    y: pd.Series
    columns: Sequence[Column]
    #: Each row's place in ``columns``.
    places: Ints
    #: The age and the specimen that all rows share, if they are known and are not inputs.
    age: float | None
    specimen: str
    #: How the strengths were converted to that specimen, in words.
    conversion: str
    #: The conversion factor for each specimen that was cast.
    factors: dict[str, float]


def read_rows(reader: ColumnReader, card: Card, targets: Sequence[Column]) -> Rows:
    """Read a target's columns and their inputs, converting specimens if the card says so."""
    inputs = [column for column in card.columns if column.is_input]
    stacked = read_targets(reader, card, targets)
    X = read_inputs(reader, inputs, rows=stacked.index.unique()).loc[stacked.index]
    reader.refuse_bad_cells()
    y = stacked["y"].rename(targets[0].label)
    _refuse_impossible(stacked, targets, reader.table.source)
    facts = _add_age_and_specimen(X, targets, stacked, card)
    for name in dict.fromkeys(name for c in targets for name in c.condition | c.ingredient):
        _add_input(X, name, [(c.condition | c.ingredient).get(name) for c in targets], stacked)
    notes: list[Note] = []
    factors = {}
    if card.convert_to and y.name == "compressive":
        specimens = X.pop(SPECIMEN) if SPECIMEN in X else pd.Series("", y.index)
        specimens = specimens.fillna("").replace("", facts[SPECIMEN])
        factors = factors_for(specimens.unique(), card.convert_to, card.factors)
        y, notes = _convert_strengths(y, specimens, card.convert_to, factors)
        reader.notes += notes
        facts[SPECIMEN] = card.convert_to
    elif SPECIMEN in X and X[SPECIMEN].nunique() == 1:
        facts[SPECIMEN] = specimen_in(str(X[SPECIMEN].dropna().iloc[0]))
    places, conversion = stacked["place"].to_numpy(), "".join(note.message for note in notes)
    return Rows(X, y, targets, places, facts[AGE], facts[SPECIMEN], conversion, factors)


def measured_by(target: Column) -> Property:
    """Return the property that a target measures, from the card or else its name or header."""
    if target.measures or target.label in PROPERTIES:
        return PROPERTIES[target.measures or target.label]
    found = property_in(parse_header(target.label if target.tests else target.header))
    return (
        PROPERTIES[found]
        if found not in STRENGTHS or target.file_unit.standard == columns.STRENGTH_UNIT
        else OTHER
    )


def rows_that_continue(reader: ColumnReader, inputs: Sequence[Column]) -> NDArray[np.bool_]:
    """Return a mask of the rows whose mix is all blank, and so continues the row above.

    People write a mix once and leave it blank beside its further specimens.
    """
    recipe = _recipe(inputs)
    continues = np.full(len(reader.table.cells), len(recipe) > 1)
    for column in recipe:
        continues &= reader.readings(column.header).blank_rows
    return continues


def _recipe(inputs: Sequence[Column]) -> list[Column]:
    """Return the inputs that describe the mix, without the age and other conditions."""
    return [column for column in inputs if column.role == "input" and column.label != AGE]


def read_inputs(reader: ColumnReader, inputs: Sequence[Column], rows: pd.Index) -> pd.DataFrame:
    """Return the inputs at the given lines, filling blanks from above where they continue."""
    every, recipe = reader.table.cells.index, _recipe(inputs)
    continues = rows_that_continue(reader, inputs)
    written_at, own = lines_above(every, continues).loc[rows], rows.to_series()
    message = "Took the mix of {n} row(s) with no mix of their own from the row above"
    reader.notes += Note.for_lines(every[continues].intersection(rows), "changed", message)

    def source_lines(column: Column) -> pd.Series:
        if not column.fill_down:
            return written_at if column in recipe else own
        is_blank = reader.readings(column.header).blank_rows
        message = f"Filled {{n}} blank cell(s) of '{column.header}' from the row above"
        reader.notes += Note.for_lines(every[is_blank].intersection(rows), "changed", message)
        return lines_above(every, is_blank).loc[rows]

    X = pd.DataFrame({column.label: reader.read(column, source_lines(column)) for column in inputs})
    for name, values in X.items():
        reader.notes += missing_values(str(name), values)
    return X


def read_targets(reader: ColumnReader, card: Card, targets: Sequence[Column]) -> pd.DataFrame:
    """Return a target's values stacked as ``y``, each with the ``place`` of its column."""
    blocks, tested = [], pd.Index([], dtype=int)
    for place, column in enumerate(targets):
        lines = reader.table.cells.index
        if column.tests:
            tests = reader.read(card.having("test")[0])
            lines = lines[tests.ffill().isin([test.casefold() for test in column.tests])]
        # A mean that is merged down its specimens' rows is one result.
        lines = lines.difference(reader.table.merged_lines.get(reader.find(column.header), []))
        values, tested = reader.read(column, lines.to_series()).dropna(), tested.union(lines)
        is_kept = (values != 0) | (card.zero_strength != "missing")
        blocks.append(pd.DataFrame({"y": values[is_kept], "place": place}))
    stacked, name = pd.concat(blocks).sort_index(kind="stable"), targets[0].label
    without = tested.difference(stacked.index)
    reader.notes += Note.for_lines(
        without, "dropped", f"Dropped {{n}} row(s) with no '{name}' value"
    )
    if len(targets) > 1:
        message = f"Stacked {len(targets)} columns of '{name}' into {len(stacked)} rows"
        reader.notes.append(Note(message, "changed"))
    return stacked


def lines_above(lines: pd.Index, is_blank: NDArray[np.bool_]) -> pd.Series:
    """Map each line to itself or, if it is blank, to the last line above that is not."""
    return pd.Series(
        lines[np.maximum.accumulate(np.where(is_blank, 0, np.arange(len(lines))))], lines
    )


def _add_age_and_specimen(
    X: pd.DataFrame, targets: Sequence[Column], stacked: pd.DataFrame, card: Card
) -> dict[str, Any]:
    """Add the targets' age and specimen to ``X`` where they vary, and return those that do not."""
    shared: dict[str, Any] = {AGE: None, SPECIMEN: ""}
    for fact, unknown in list(shared.items()):
        values = [getattr(column, fact) for column in targets]
        if len(set(values)) == 1 and (fact not in card.always_inputs or values[0] == unknown):
            shared[fact] = unknown if fact in X else values[0]
        else:
            _add_input(X, fact, [None if value == unknown else value for value in values], stacked)
    return shared


def _add_input(X: pd.DataFrame, name: str, by_column: list[Any], stacked: pd.DataFrame) -> None:
    """Add an input to ``X`` that has one value for each of the target's columns."""
    if name in X:
        raise UserError(
            f"The card gives '{name}' both as an input and with the targets.", code="invalid_card"
        )
    X[name] = pd.Series(by_column).to_numpy()[stacked["place"]]


def _refuse_impossible(stacked: pd.DataFrame, targets: Sequence[Column], source: str) -> None:
    """Raise UserError if a target is empty, mixes units, or holds impossible strengths."""
    name = targets[0].label
    if stacked.empty:
        raise UserError(f"{source} has no value for the target '{name}'.", code="empty_target")
    units = {column.file_unit.standard for column in targets}
    if len(units) > 1:
        raise UserError(
            f"The columns of the target '{name}' are in units that do not agree.",
            code="mixed_units",
        )
    for place, values in stacked.groupby("place")["y"] if columns.STRENGTH_UNIT in units else ():
        column = targets[place]
        if len(negative := values[values < 0]):
            marker = negative.mode().iloc[0] / column.file_unit.factor
            raise UserError(
                f"{source}, {name_lines(negative.index)}: '{column.header}' is negative.",
                Remedy(f"If {marker:g} means not measured, say so", {"missing": [f"{marker:g}"]}),
                lines=negative.index,
                code="negative_target",
            )
        if measured_by(column).name in STRENGTHS and not COMPRESSIVE.is_plausible(
            values.median(), columns.STRENGTH_UNIT
        ):
            raise UserError(
                f"{source}: '{column.header}' is typically {values.median():.0f}, which cannot be "
                "MPa.",
                Remedy("Give its unit, such as psi or kgf/cm2", {"unit": "psi"}),
                code="implausible_strength",
            )


def factors_for(
    specimens: Iterable[object], wanted: str, own: Mapping[str, float]
) -> dict[str, float]:
    """Return each tested specimen's conversion factor: the user's ``own``, or the usual one."""
    factors = {}
    for spelling in specimens:
        tested = specimen_in(spelling) if isinstance(spelling, str) else ""
        if not tested:
            which = (
                f"'{spelling}' is none"
                if isinstance(spelling, str) and spelling
                else "some have none"
            )
            raise UserError(
                f"To be converted, each strength needs its specimen, and {which}.",
                Remedy("Name it", {"specimen": "cube 150"}),
                code="no_specimen",
            )
        if (factor := own.get(tested) or usual_factor(tested, wanted)) is None:
            raise UserError(
                f"No factor from {tested} to {wanted} is published.",
                Remedy("Give yours", {"factor": None}),
                code="no_conversion",
            )
        factors[tested] = factor
    return factors


def _convert_strengths(
    strengths: pd.Series, specimens: pd.Series, wanted: str, factors: Mapping[str, float]
) -> tuple[pd.Series, list[Note]]:
    """Return the strengths converted to the ``wanted`` specimen, and a caution if any changed."""
    by_spelling = {spelling: factors[specimen_in(spelling)] for spelling in specimens.unique()}
    changes = [f"{tested} × {factor:g}" for tested, factor in factors.items() if factor != 1]
    message = (
        f"Strengths are converted to {wanted} specimens, which is inexact: {', '.join(changes)}"
    )
    converted = strengths * specimens.map(by_spelling).to_numpy()
    return converted, [Note(message, CAUTION)] if changes else []


def missing_values(name: str, values: pd.Series) -> list[Note]:
    """Return the note on an input's gaps, if it has any. The index holds the lines."""
    message = f"{{n}} value(s) of '{name}' are missing; models fill them from training rows"
    return Note.for_lines(values.index[values.isna()], "missing", message)
