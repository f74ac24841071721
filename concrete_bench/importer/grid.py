"""The raw cells of a file, and the limits on their number."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from concrete_bench.errors import UserError

MAX_ROWS = 1_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 30_000_000
MAX_BYTES = 500_000_000
#: Room for titles, headers and notes around a table of the greatest size.
MAX_LINES = MAX_ROWS + 100

#: Text, stripped and possibly empty, or a number that the file stored as one.
Cell = str | float

#: Stands in for a formula whose value the workbook does not hold.
UNCALCULATED = "(a formula with no value)"


@dataclass(frozen=True)
class Merge:
    """A range of cells that are merged down a column."""

    first_line: int
    last_line: int
    #: From 0.
    column: int


@dataclass(frozen=True)
class Grid:
    """A file's non-empty rows of cells, with their line numbers."""

    rows: list[list[Cell]]
    lines: list[int]
    #: Both are empty for a workbook.
    separator: str = ""
    encoding: str = ""
    merges: tuple[Merge, ...] = ()
    hidden_lines: frozenset[int] = frozenset()


def collect(numbered: Iterable[tuple[int, list[Cell]]]) -> Grid:
    """Build a grid from numbered rows, dropping empty ones. Raise UserError if it is too large."""
    rows, lines, width = [], [], 0
    for line, row in numbered:
        if row.count("") == len(row):
            continue
        if len(row) > MAX_COLUMNS:
            # Spreadsheets pad rows out to a far stray cell; only a table that wide is refused.
            refuse_beyond(len(row) - row.count(""), MAX_COLUMNS, "columns")
            row = row[:MAX_COLUMNS]
        rows.append(row)
        lines.append(line)
        width += len(row)
        if width > MAX_CELLS or len(rows) > MAX_LINES:
            refuse_beyond(width, MAX_CELLS, "cells")
            refuse_beyond(len(rows), MAX_ROWS, "rows")
    return Grid(rows, lines)


def refuse_beyond(count: int, limit: int, what: str, slack: int = 0) -> None:
    """Raise UserError if ``count`` exceeds ``limit`` by more than ``slack``."""
    if count > limit + slack:
        raise UserError(f"it is larger than the limit of {limit:,} {what}.", code="too_large")


def as_cell(value: object) -> Cell:
    """Convert a value to a cell: a float, stripped text, or empty text for None and NaN."""
    if value is None or value != value:
        return ""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value)
    return str(value).strip()
