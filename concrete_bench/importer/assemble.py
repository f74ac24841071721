"""Build ``Data`` from a table, as its card directs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from concrete_bench import columns
from concrete_bench.columns import AGE, SPECIMEN
from concrete_bench.concrete.ingredient import PER_CUBIC_METRE, Ingredient
from concrete_bench.concrete.materials import read_materials
from concrete_bench.concrete.mixes import find_mixes
from concrete_bench.concrete.relation_search import SHARE_KEPT, breaks_relation
from concrete_bench.concrete.relations import Relations
from concrete_bench.concrete.words import words_of
from concrete_bench.core.data.filled_in.findings import interpolated_rows
from concrete_bench.core.data.metadata import Days, InFile
from concrete_bench.core.data.rows import Data
from concrete_bench.errors import unknown_name
from concrete_bench.importer.card import DOSE, Card, Column
from concrete_bench.importer.cells import as_dates, as_text, day_numbers, is_date, may_be_swapped
from concrete_bench.importer.headers import parse_header
from concrete_bench.importer.layout import Table
from concrete_bench.importer.related_results import compressive_beside, single_specimens
from concrete_bench.importer.stacking import (
    Rows,
    lines_above,
    measured_by,
    read_rows,
    rows_that_continue,
)
from concrete_bench.importer.values import ColumnReader
from concrete_bench.notes import CAUTION, Note, Remedy

_INPUT_KINDS = ("ingredient", "property", "derived")

# Header words for a column of mix names, the likeliest first. Notes, years and operators are
# labels too, but do not name a mix.
_NAMING_WORDS = (
    "mix",
    "mixture",
    "name",
    "designation",
    "code",
    "id",
    "specimen",
    "sample",
    "recipe",
)


def assemble(table: Table, card: Card, target: str | None = None) -> Data:
    """Return the data set that a card makes of a table, for ``target`` or the card's first."""
    reader = ColumnReader.following(card, table)
    rows = read_rows(reader, card, card.target_columns(target))
    notes = list(reader.notes)
    data = _data_of(rows, reader, card)
    if card.interpolated != "drop" or not len(dropped := interpolated_rows(data)):
        return data
    # Built again, so that the mixes and relations are those of the measured rows alone.
    message = f"Left out {len(dropped)} '{data.target}' results that look interpolated"
    reader.notes[:] = [*notes, *Note.for_lines(data.lines[dropped], "dropped", message)]
    kept = np.delete(np.arange(len(data)), dropped)
    rows = replace(rows, X=rows.X.iloc[kept], y=rows.y.iloc[kept], places=rows.places[kept])
    return _data_of(rows, reader, card)


def _data_of(rows: Rows, reader: ColumnReader, card: Card) -> Data:
    """Return some rows of a table as a data set, with their labels and the reader's notes."""
    X, y, targets = rows.X, rows.y, rows.columns
    inputs = [column for column in card.columns if column.is_input]
    named = [AGE, *(column.label for column in card.having("condition")), SPECIMEN]
    named += [name for column in targets for name in column.condition]
    is_part_of_mix = {column.label for column in card.having("input")} - {AGE}
    conditions = [n for n in dict.fromkeys(named) if n in (AGE, *X) and n not in is_part_of_mix]
    units = {column.label: column.file_unit.standard for column in [*inputs, *targets]}
    if AGE in X:
        units[AGE] = columns.AGE_UNIT
    mix: Any = _read_labels(reader, card.having("mix"), y.index)
    study = _read_labels(reader, card.having("study"), y.index)
    date = _read_dates(reader, card, y.index)
    if mix is None and card.mixes_within == "table":
        mix = find_mixes(X.reset_index(drop=True), conditions)
    relations = card.relations and _still_holding(card.relations, X, reader)
    return Data(
        X=X,
        y=y,
        mix=mix,
        study=study,
        units=units,
        origin=card.origin,
        citation=card.citation,
        licence=card.licence,
        conditions=tuple(conditions),
        lines=y.index.to_numpy(),
        notes=tuple(reader.notes),
        card_columns=tuple(column.model_dump(mode="json") for column in [*inputs, *targets]),
        kinds={c.label: c.kind for c in inputs if c.kind and c.kind in _INPUT_KINDS},
        relations=relations,
        specimen=rows.specimen,
        tested_age=rows.age,
        in_file=_in_file(reader.table, card, rows),
        date=date,
        materials=card_materials(inputs),
        measures=measured_by(targets[0]).name,
    )


def card_materials(inputs: Sequence[Column]) -> dict[str, Ingredient | str]:
    """Return each input's ``Ingredient`` as the card gives it, by name.

    An input with no basis gets only the name of its material, and ``Data`` infers the rest.
    """
    classes, found = read_materials().classes, dict[str, Ingredient | str]()
    for column in inputs:
        material_class = classes.get(column.material) or column.material_class
        if column.material and not material_class:
            raise unknown_name(
                f"material, as the card has it for '{column.header}',", column.material, classes
            )
        if column.basis and material_class:
            found[column.label] = Ingredient(
                name=column.label,
                material=column.material,
                material_class=material_class,
                unit=column.file_unit.standard
                or (columns.MASS_UNIT if column.basis == PER_CUBIC_METRE else ""),
                basis="" if column.basis == DOSE else column.basis,
                includes=column.includes,
                stated=column.stated,
                inverted=column.inverted,
            )
        elif column.material:
            found[column.label] = column.material
    return found


def _in_file(table: Table, card: Card, rows: Rows) -> InFile:
    """Return what the file holds beyond ``X`` and ``y``, such as mix names and single specimens."""

    def headers(role: str) -> list[str]:
        return list(filter(None, (table.find(column.header) for column in card.having(role))))

    header = next(iter(headers("mix")), None) or naming_header(table, headers("ignore"))
    names, target = names_in(table, header), rows.columns[0]
    return InFile(
        mix_names=names[names != ""].to_dict(),
        target_unit=target.unit,
        factors=rows.factors,
        other_headers=tuple(column.header for column in card.columns if not column.is_input),
        study_header=next(iter(headers("study")), ""),
        display_names=card.display_names_for(target),
        specimens=single_specimens(table, card, rows),
        compressive=compressive_beside(table, card, rows),
    )


def _still_holding(relations: Relations, X: pd.DataFrame, reader: ColumnReader) -> Relations:
    """Return the card's relations that the rows still satisfy, and note the others.

    The file may have changed since its card was written.
    """
    relations, broken = relations.among(list(X.select_dtypes("number"))), []
    allowed = (1 - SHARE_KEPT) * len(X.drop_duplicates()) if relations.every else 0
    for relation in relations.every:
        is_slip = breaks_relation(relation, X)
        recipes = X[sorted(relation.inputs)]
        if len(recipes[is_slip].drop_duplicates()) > allowed:
            broken.append(relation)
            reader.notes.append(Note(f"No longer true, and not used: {relation}", "relation"))
    return relations.without(broken)


def _read_dates(reader: ColumnReader, card: Card, rows: pd.Index) -> Days | None:
    """Return each row's day of casting; None if the card has no such column.

    Only the ``by_date`` validator needs them, so a cell that is no date gives a note and no error.
    """
    if not (found := card.having("date")):
        return None
    column, every = found[0], reader.table.cells.index
    readings = reader.readings(column.header)
    days = pd.Series(day_numbers(readings, column.dates)[readings.codes], every)
    continues = rows_that_continue(reader, [c for c in card.columns if c.is_input])
    repeats_above = readings.blank_rows & (continues | column.fill_down)
    days = days.loc[lines_above(every, repeats_above).loc[rows]].set_axis(rows)
    message = f"Filled {{n}} blank cell(s) of '{column.header}' from the row above"
    reader.notes += Note.for_lines(every[repeats_above].intersection(rows), "changed", message)
    message = f"{{n}} cell(s) of '{column.header}' give no date; by_date leaves their rows out"
    remedies = []
    if not column.dates and any(
        map(is_date, readings.cells[np.isnan(day_numbers(readings, None))])
    ):
        advice = "To read 03/04/2025, import it again as day-first or month-first"
        remedies.append(Remedy(advice, {"update": True, "dates": "day-first"}, "import"))
    reader.notes += Note.for_lines(rows[days.isna()], "missing", message, *remedies)
    if may_be_swapped(readings, column.dates):
        message = (
            f"'{column.header}' has real dates up to the 12th, and text after it. Check that the "
            "spreadsheet has not swapped their days and months, which would mislead by_date"
        )
        reader.notes.append(Note(message, CAUTION))
    return as_dates(days.to_numpy())


def _read_labels(reader: ColumnReader, found: list[Column], rows: pd.Index) -> pd.Series | None:
    """Return the rows' labels from the first column in ``found``, with blanks filled down."""
    if not found:
        return None
    labels, header = reader.read(found[0]), found[0].header
    blank = labels.index[labels.isna()].intersection(rows)
    message = f"Filled {{n}} blank cell(s) of '{header}' from the row above"
    reader.notes += Note.for_lines(blank, "changed", message)
    return labels.ffill().fillna("unnamed").loc[rows]


def naming_header(table: Table, unused: Sequence[str]) -> str | None:
    """Return the header that most likely names the mixes, among ``unused``; None if none does."""
    labels = [header for header in unused if words_of(header.lower()) in _NAMING_WORDS]
    labels += [
        header
        for header in unused
        if (terms := parse_header(header).terms).has("label", "specimen", "recipe", "concrete")
        if terms.only("label", "specimen", "recipe", "category")
    ]
    named = (h for word in _NAMING_WORDS for h in labels if word in words_of(h.lower()).split())
    first = table.cells.columns[0]
    return next(named, first if first in labels else None)


def names_in(table: Table, header: str | None) -> pd.Series:
    """Return each line's text in a column, as it is written; empty where there is none."""
    if header is None:
        return pd.Series("", table.cells.index, dtype=object)
    readings = table.readings[header]
    texts = np.array([as_text(cell) for cell in readings.cells], dtype=object)
    return pd.Series(texts[readings.codes], table.cells.index, dtype=object)
