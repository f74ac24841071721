"""Read one column of a table as its card directs, noting every change."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import NoReturn

import numpy as np
import pandas as pd

from concrete_bench.data.findings import Finding
from concrete_bench.errors import UserError
from concrete_bench.tables.card import Column, Decimal
from concrete_bench.tables.cells import Reading, as_text, decimal_mark, read_cell
from concrete_bench.tables.grid import Cell
from concrete_bench.tables.headers import parse_header, words_of
from concrete_bench.tables.layout import Table
from concrete_bench.tables.units import unit_of


@dataclass
class ColumnReader:
    table: Table
    #: Spellings that mean "not measured", beyond the usual ones.
    missing: tuple[str, ...] = ()
    decimal: Decimal | None = None
    notes: list[Finding] = field(default_factory=list)

    def cells(self, column: Column) -> pd.Series:
        return self.table.cells[self.find(column.header)]

    def find(self, header: str) -> str:
        """Match a card's header, allowing for another letter case or spelling of the unit."""
        headers = list(self.table.cells)
        if header in headers:
            return header
        wanted = parse_header(header)
        for other in map(parse_header, headers):
            if (words_of(other.name.lower()), other.unit) == (
                words_of(wanted.name.lower()),
                wanted.unit,
            ):
                return other.text
        raise UserError(
            f"{self.table.source} has no column '{header}'. Its columns: {', '.join(headers)}."
        )

    def read(self, column: Column, cells: pd.Series | None = None) -> pd.Series:
        """Return text in lower case, or numbers in standard units; NaN where there is nothing."""
        cells = self.cells(column) if cells is None else cells
        codes, distinct = pd.factorize(cells)
        readings = [self.classify(cell) for cell in distinct]
        if column.text or column.role in ("mix", "study"):
            text = [
                as_text(cell).casefold() if self._is_level(cell, reading) else None
                for cell, reading in zip(distinct, readings, strict=True)
            ]
            return pd.Series(np.array(text, dtype=object)[codes], cells.index, dtype="str")
        decimal = self.decimal or decimal_mark(readings) or self.table.decimal
        numbers = np.array(
            [
                self._number(reading, cell, column, cells, decimal)
                for cell, reading in zip(distinct, readings, strict=True)
            ],
            dtype=np.float64,
        )
        absent = np.array([reading.kind in column.zero_if for reading in readings], dtype=bool)
        message = f"Read {{n}} blank or dashed cell(s) of '{column.header}' as none of it, 0"
        self.notes += Finding.at(cells.index[absent[codes]], "changed", message)
        grouped = np.array([_has_grouped_digits(r, decimal) for r in readings], dtype=bool)
        message = f"Read the mark in {{n}} cell(s) of '{column.header}' as a thousands separator"
        self.notes += Finding.at(cells.index[grouped[codes]], "changed", message)
        if (unit := unit_of(column.unit)).factor != 1:
            message = f"Converted '{column.header}' from {unit.symbol} to {unit.standard}"
            self.notes.append(Finding("changed", message))
        return pd.Series(numbers[codes], cells.index)

    def classify(self, cell: Cell) -> Reading:
        reading = read_cell(cell)
        for marker in self.missing:
            number = read_cell(marker).value(None)
            if as_text(cell).casefold() == marker.casefold() or reading.value(None) == number:
                return Reading("missing")
        return reading

    @staticmethod
    def _is_level(cell: Cell, reading: Reading) -> bool:
        # In a column of fibre types, "None" is a type.
        return reading.kind in ("text", "number") or as_text(cell).casefold() == "none"

    def _number(
        self, reading: Reading, cell: Cell, column: Column, cells: pd.Series, mark: Decimal | None
    ) -> float:
        def refuse(problem: str) -> NoReturn:
            line = cells.index[(cells == cell).argmax()]
            raise UserError(
                f"{self.table.source}, line {line}, column '{column.header}': "
                f"'{as_text(cell)[:60]}' {problem}"
            )

        if reading.kind == "text":
            refuse(
                "is not a number. Correct it, or name it as missing (--missing, or in the card)."
            )
        if reading.kind != "number":
            return 0.0 if reading.kind in column.zero_if else math.nan
        # Only where semicolons separate is a point likely to group thousands.
        if reading.ambiguous and not mark and ("," in str(cell) or self.table.separator == ";"):
            refuse(
                f"could be {reading.point:g} or {reading.comma:g}. Say which mark is the decimal "
                "one: --decimal point or --decimal comma (decimal: in the card)."
            )
        unit = unit_of(column.unit)
        if reading.unit and reading.unit.standard != unit.standard:
            refuse(f"is in {reading.unit.symbol}, unlike its column. Correct it or the unit.")
        return reading.value(mark) * (reading.unit or unit).factor


def _has_grouped_digits(reading: Reading, mark: Decimal | None) -> bool:
    other: Decimal = "point" if mark == "comma" else "comma"
    return reading.ambiguous and abs(reading.value(mark)) > abs(reading.value(other))
