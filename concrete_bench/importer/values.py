"""Read the columns of a table as a card directs, noting every change, and summarise them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench.arrays import Floats
from concrete_bench.core.data.rows import Data
from concrete_bench.errors import UserError
from concrete_bench.importer.card import Card, Column, DateOrder, Decimal
from concrete_bench.importer.cells import (
    ParsedColumn,
    as_text,
    day_numbers,
    decimal_mark,
    level_key,
    read_cell,
)
from concrete_bench.importer.grid import UNCALCULATED
from concrete_bench.importer.layout import Table
from concrete_bench.notes import Note, Remedy, name_lines

Cause = Literal["text", "formula", "decimal", "unit", "date"]

_MAX_NAMED, _MAX_LEVELS = 30, 1_000
_REMEDIES = {
    "text": Remedy("Correct what is not a number, or name it as missing", {"missing": None}),
    "formula": Remedy("Open the workbook in Excel or LibreOffice and save it, to store the values"),
    "decimal": Remedy("Say whether the decimal mark is a point or a comma", {"decimal": None}),
    "unit": Remedy("Correct the cell or the column's unit"),
    "date": Remedy("Write dates as the data set's other ones are, or as 2024-03-31"),
}


@dataclass(frozen=True)
class BadCell:
    """One spelling in one column that cannot be read."""

    cause: Cause
    header: str
    text: str
    lines: tuple[int, ...]
    problem: str

    def __str__(self) -> str:
        return f"{name_lines(self.lines)}, column '{self.header}': {self.problem}"


@dataclass
class ColumnReader:
    """A reader of a table's columns, which collects notes and unreadable cells as it goes."""

    table: Table
    #: Spellings that mean "not measured", beyond the usual ones.
    missing: tuple[str, ...] = ()
    decimal: Decimal | None = None
    #: The number that a spelling stands for.
    read_as: Mapping[str, float] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    #: Unreadable cells, read as missing and gathered so that the user can mend them all at once.
    bad_cells: list[BadCell] = field(default_factory=list)

    @classmethod
    def following(cls, card: Card, table: Table) -> ColumnReader:
        """Return a reader with a card's settings, starting from the table's own notes."""
        return cls(table, card.missing, card.decimal, card.read_as, list(table.notes))

    def find(self, header: str) -> str:
        """Return the table's header that matches ``header``. Raise UserError if there is none."""
        if (found := self.table.find(header)) is None:
            listed = ", ".join(self.table.cells)
            raise UserError(
                f"{self.table.source} has no column '{header}'. Its columns: {listed}.",
                code="missing_column",
            )
        return found

    def readings(self, header: str) -> ParsedColumn:
        return self.table.readings[self.find(header)]

    def mark(self, readings: ParsedColumn) -> Decimal | None:
        """Return a column's decimal mark: the user's, or else its own, or else the file's."""
        return self.decimal or decimal_mark([readings]) or self.table.decimal

    def read(self, column: Column, lines: pd.Series | None = None) -> pd.Series:
        """Return a column as lower-case text, or as numbers in standard units, with NaN for gaps.

        ``lines`` maps each line of the result to the line to read it from, as for filling down.
        """
        every = self.table.cells.index
        lines = every.to_series() if lines is None else lines
        rows = every.get_indexer(lines)
        if column.since:
            tested, cast = (
                self._days(h, column.dates, rows, lines.index)
                for h in (column.header, column.since)
            )
            message = f"Took the age as the days from '{column.since}' to '{column.header}'"
            self.notes.append(Note(message, "changed"))
            return pd.Series(tested - cast, lines.index)
        readings = self.readings(column.header)
        cells = _Cells(self, column.header, readings, readings.codes[rows], lines.index)
        if column.text or column.role in ("mix", "study", "test"):
            return self.levels(readings, cells.codes).set_axis(lines.index)
        numbers = pd.Series(self._numbers(cells, column)[cells.codes], lines.index)
        for header in column.plus:
            other = column.model_copy(
                update={"header": header, "plus": (), "zero_if": ("blank", "dash")}
            )
            numbers += self.read(other, lines)
            self.notes.append(Note(f"Added '{header}' to '{column.header}' for the age", "changed"))
        return numbers

    def kinds(self, readings: ParsedColumn) -> NDArray[np.object_]:
        """Return each distinct cell's kind, with the user's special spellings as "missing"."""
        kinds, values = readings.kind.copy(), readings.values(None)
        spelled = np.flatnonzero((kinds == "text") | readings.has_footnote)
        markers = {marker.casefold() for marker in self.missing}
        for at in spelled if self.missing or self.read_as else ():
            text = as_text(readings.cells[at])
            if text.casefold() in markers or text in self.read_as:
                kinds[at] = "missing"
        for marker in map(read_cell, self.missing):
            if marker.kind == "dash":
                kinds[readings.kind == "dash"] = "missing"
            elif not marker.has_footnote:
                kinds[values == marker.value(None)] = "missing"
        return kinds

    def refuse_bad_cells(self) -> None:
        """Raise UserError, listing the unreadable cells, if any have been found."""
        if not (found := list(dict.fromkeys(self.bad_cells))):
            return
        named = [str(cell) for cell in found[:_MAX_NAMED]]
        if len(found) > _MAX_NAMED:
            named.append(f"and {len(found) - _MAX_NAMED} more")
        if len(found) == 1:
            message = f"{self.table.source}, {named[0]}."
        else:
            message = "\n  ".join([f"{self.table.source} has cells that cannot be read:", *named])
        raise UserError(
            message,
            *(_REMEDIES[cause] for cause in dict.fromkeys(cell.cause for cell in found)),
            code="unreadable_cells",
            lines=sorted({line for cell in found for line in cell.lines}),
        )

    def levels(self, readings: ParsedColumn, codes: NDArray[np.intp]) -> pd.Series:
        """Return the cells at ``codes`` as categories in lower case; NaN where there is none."""
        shown, places = np.unique(codes, return_inverse=True)
        texts = pd.Series([as_text(cell).casefold() for cell in readings.cells[shown]], dtype="str")
        # In a column of fibre types, "None" is a type.
        is_level = np.isin(self.kinds(readings)[shown], ["text", "number"]) | (texts == "none")
        # A level that is typed in several ways takes its commonest spelling.
        commonest_first = texts.iloc[np.argsort(-np.bincount(places), kind="stable")]
        if len(texts) <= _MAX_LEVELS:
            texts = (
                commonest_first.groupby(commonest_first.map(level_key))
                .transform("first")
                .sort_index()
            )
        return texts.where(is_level).take(places).reset_index(drop=True)

    def _days(
        self, header: str, order: DateOrder | None, rows: NDArray[np.intp], index: pd.Index
    ) -> Floats:
        """Return the day ordinals of a column's rows, recording the cells that are no dates."""
        readings = self.readings(header)
        cells = _Cells(self, header, readings, readings.codes[rows], index)
        days = day_numbers(readings, order)
        is_filled = np.isin(self.kinds(readings), ["text", "number"])
        cells.reject(is_filled & np.isnan(days), "date", "'{text}' is not a date")
        return days[cells.codes]

    def _numbers(self, cells: _Cells, column: Column) -> Floats:
        """Return each distinct cell's number in standard units, recording changes and faults."""
        readings, header, unit = cells.readings, column.header, column.file_unit
        kinds = self.kinds(readings)
        is_number, is_formula = kinds == "number", readings.cells == UNCALCULATED
        mark = self.mark(readings)
        values = np.where(is_number, readings.values(mark), np.nan)
        cells.reject(is_formula, "formula", "a formula has no stored value")
        cells.reject((kinds == "text") & ~is_formula, "text", "'{text}' is not a number")
        if not mark:
            # Only where semicolons separate is a point likely to group thousands.
            could_group = (readings.point > readings.comma) | (self.table.separator == ";")
            is_doubtful = is_number & readings.ambiguous & could_group
            cells.reject(is_doubtful, "decimal", "'{text}' could be {point:g} or {comma:g}")
        other = readings.values("point" if mark == "comma" else "comma")
        is_grouped = np.abs(values) > np.abs(other)

        factors = np.full(len(values), unit.factor)
        for own in readings.units:
            is_own = is_number & (readings.unit == np.array(own))
            factors[is_own] = own.factor
            is_the_columns = (
                not column.unit and own.factor == 1 and not values[is_number & ~is_own].any()
            )
            if own.standard != unit.standard and not is_the_columns:
                cells.reject(is_own, "unit", f"'{{text}}' is in {own.symbol}, unlike its column")
        for at in np.flatnonzero(kinds == "missing") if self.read_as else ():
            if (text := as_text(readings.cells[at])) in self.read_as:
                values[at] = self.read_as[text]
                cells.note(np.arange(len(values)) == at, f"Read '{text}' as {values[at]:g} in")
        is_absent = np.isin(kinds, column.zero_if)
        cells.note(is_absent, "Read a blank or a dash as none of it, 0, in")
        cells.note(is_grouped, "Read the mark as a thousands separator in")
        cells.note(is_number & readings.has_footnote, "Dropped a footnote mark in")
        if unit.factor != 1:
            message = f"Converted '{header}' from {unit.symbol} to {unit.standard}"
            self.notes.append(Note(message, "converted"))
        return np.where(is_absent, 0.0, values * factors)


@dataclass(frozen=True, eq=False)
class _Cells:
    """The rows of one column that are being read. Masks are over its distinct cells."""

    reader: ColumnReader
    header: str
    readings: ParsedColumn
    codes: NDArray[np.intp]
    lines: pd.Index

    def note(self, mask: NDArray[np.bool_], change: str) -> None:
        """Add a note that ``change`` was made to the masked cells, if there are any."""
        lines = self.lines[mask[self.codes]]
        message = f"{change} {len(lines)} cell(s) of '{self.header}'"
        self.reader.notes += [Note(message, "changed", tuple(lines))] if len(lines) else []

    def reject(
        self,
        mask: NDArray[np.bool_],
        cause: Cause,
        problem: str,
    ) -> None:
        """Record the masked cells as unreadable. ``problem`` is a template for the message."""
        is_bad = mask[self.codes]
        for at, lines in self.lines[is_bad].groupby(self.codes[is_bad]).items():
            text = as_text(self.readings.cells[at])
            point, comma = self.readings.point[at], self.readings.comma[at]
            said = problem.format(text=text[:60], point=point, comma=comma)
            self.reader.bad_cells.append(BadCell(cause, self.header, text, tuple(lines), said))
            if cause != "text":
                break  # The same remedy mends all the rest.


def summarise_column(column: Column, data: Data) -> str:
    """Return a short summary of what was read from a column, such as its range and material."""
    unit = column.file_unit
    if column.role == "target":
        age = "" if column.age is None else f"at {column.age:g} days"
        series = [
            f"{name} {level}" for name, level in (column.condition | column.ingredient).items()
        ]
        return ", ".join(filter(None, [unit.symbol, age, column.specimen, *series, *column.tests]))
    if column.role == "date":
        days = data.date
        return "none" if days is None else f"cast {np.nanmin(days)} to {np.nanmax(days)}"
    if not column.is_input or column.label not in data.X:
        return ""
    known = data.X[column.label].dropna()
    if column.text or known.empty:
        return f"{known.nunique()} kind(s)" if len(known) else "none"
    low, high = known.min(), known.max()
    in_file = _span(low / unit.factor, high / unit.factor, unit.symbol)
    said = in_file if unit.factor == 1 else f"{in_file} ({_span(low, high, unit.standard)})"
    if column.label not in data.batching or str(data.batching[column.label]) == column.label:
        return said
    return f"{said}: {data.batching[column.label]}"


def _span(low: float, high: float, unit: str) -> str:
    """Return a range as text, such as ``0 to 20 %``, or one number if its ends are the same."""
    return f"{' to '.join(dict.fromkeys([f'{low:.5g}', f'{high:.5g}']))} {unit}".rstrip()
