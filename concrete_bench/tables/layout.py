"""Find the table among a file's cells: past titles and group labels, without stray cells."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench import columns
from concrete_bench.data.findings import Finding
from concrete_bench.errors import UserError
from concrete_bench.tables import vocabulary
from concrete_bench.tables.card import Decimal
from concrete_bench.tables.cells import as_text, decimal_mark, read_cell
from concrete_bench.tables.grid import MAX_ROWS, Cell, Grid, read_grid
from concrete_bench.tables.headers import parse_header
from concrete_bench.tables.units import find_unit, unit_of

EXPECTED_LAYOUT = (
    "The layout expected is one table, with a header row, one row for each mix or specimen, and "
    "one column for each ingredient, for the age and for the strength."
)
_SAMPLE_ROWS = 300
_SUMMARY = re.compile(
    r"(grand )?(totals?|sum|mean|average|avg|median|min(imum)?|max(imum)?|count|sd|std\.?( ?dev)?"
    r"|standard deviation)[.:]?",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Table:
    """Cells under their headers, indexed by their line in the file."""

    source: str
    cells: pd.DataFrame
    separator: str
    notes: tuple[Finding, ...]

    @cached_property
    def decimal(self) -> Decimal | None:
        """The file's decimal mark, if anything shows it."""
        distinct = (pd.unique(values.head(5_000)) for _, values in self.cells.items())
        readings = [[read_cell(cell) for cell in cells] for cells in distinct]
        # A label such as "1.2" in a column of text is no evidence.
        numeric = [
            r for column in readings if all(r.kind != "text" for r in column) for r in column
        ]
        return decimal_mark(numeric) or ("point" if self.separator == "," else None)


def read_table(path: Path, sheet: str | None = None) -> Table:
    source = f"{path.name}, sheet {sheet}" if sheet else path.name
    grid = read_grid(path, sheet)
    top = _header_row(grid.rows[:_SAMPLE_ROWS])
    if top is None:
        raise UserError(f"{source} has no header with numbers below it. {EXPECTED_LAYOUT}")
    has_subheader = _is_subheader(grid.rows[top], grid.rows[top + 1])
    start = top + 1 + has_subheader
    if grid.separator and not has_subheader:
        _refuse_split_numbers(grid, top, source)
    above = grid.rows[top - 1] if top else []
    headers = _headers(above, grid.rows[top], grid.rows[top + 1] if has_subheader else [])
    width = max([len(headers), *map(len, grid.rows[start:])])
    padded = _padded(grid.rows[start:], width)
    body = pd.DataFrame(padded, grid.lines[start:], range(width), dtype=object)
    named = [position for position, header in enumerate(headers) if header]
    outside = body.index[(body.drop(columns=named) != "").any(axis=1)]
    notes = Finding.at(grid.lines[:top], "layout", "{n} line(s) above the header hold no data")
    notes += Finding.at(outside, "layout", "Ignored cells under no header, on {n} line(s)")
    cells = body[named].set_axis(_distinct([headers[position] for position in named]), axis=1)
    for message, is_dropped in _rows_without_data(body, grid.rows[top], named).items():
        notes += Finding.at(body.index[is_dropped], "dropped", message)
        cells = cells.drop(index=body.index[is_dropped], errors="ignore")
    if len(cells) > MAX_ROWS:
        raise UserError(f"{source}: it is larger than the limit of {MAX_ROWS:,} rows.")
    if cells.empty or _runs_across(cells):
        raise UserError(f"{source} does not have one row for each mix. {EXPECTED_LAYOUT}")
    return Table(source, cells, grid.separator, tuple(notes))


def _padded(rows: list[list[Cell]], width: int) -> list[list[Cell]]:
    return [row if len(row) == width else [*row, *[""] * width][:width] for row in rows]


def _header_row(rows: list[list[Cell]]) -> int | None:
    """Choose the row with the most different words that stand over columns of numbers."""
    if not rows:
        return None
    padded = _padded(rows, max(map(len, rows)))
    kinds = np.array([[read_cell(cell).kind for cell in row] for row in padded])
    balance = (kinds == "number").astype(int) - (kinds == "text")
    numbers_below = np.cumsum(balance[::-1], axis=0)[::-1] - balance > 0
    scores = []
    for index, row in enumerate(rows):
        words = {
            cell for at, cell in enumerate(row) if balance[index, at] < 0 < numbers_below[index, at]
        }
        scores.append(0 if _only_units(row) or len(row) - row.count("") < 2 else len(words))
    best = int(np.argmax(scores))
    is_data = (balance[best] > 0).sum() > 4 * scores[best] or scores[best] == 0
    return None if is_data else best


def _only_units(row: list[Cell]) -> bool:
    words = [as_text(cell) for cell in row if read_cell(cell).kind not in ("blank", "dash")]
    return sum(find_unit(word) is not None for word in words) > len(words) / 2


def _is_subheader(header: list[Cell], row: list[Cell]) -> bool:
    """Whether the row under the header holds units, or the ages under a merged heading."""
    filled = [at for at, cell in enumerate(row) if cell != ""]
    if all(read_cell(row[at]).kind != "number" for at in filled):
        return len(filled) > 1 or _only_units(row)
    padded = [*header, *[""] * (len(row) + 1)]
    under_merged = all(padded[at] == "" or padded[at + 1] == "" for at in filled)
    return under_merged and len(filled) > 1 and filled[0] > 0 and padded[filled[1]] == ""


def _headers(above: list[Cell], header: list[Cell], below: list[Cell]) -> list[str]:
    width = max(len(header), len(below))
    over, main, under = (list(map(as_text, row)) for row in _padded([above, header, below], width))
    is_title = len(above) - above.count("") < 2 and bool(over[0])
    headers, group, heading = [], "", ""
    for label, text, sub in zip(over, main, under, strict=True):
        group, heading = label or group, text or heading
        if read_cell(sub).kind not in ("blank", "dash"):
            is_unit = find_unit(sub) is not None or "/" in sub or sub.startswith("(")
            text = f"{heading} ({sub.strip('()[]')})" if is_unit else _under(heading, sub)
        elif not text and not is_title:
            text = label
        headers.append(_under(group, text, main.count(text) > 1 and not is_title) if text else "")
    return headers


def _under(label: str, text: str, ambiguous: bool = False) -> str:
    """Complete a header from the label over it, where it needs that to be understood."""
    group, own, reading = parse_header(label), parse_header(text), read_cell(text)
    is_strength = vocabulary.strength_kind(group) is not None
    if label and is_strength and reading.kind == "number":
        return f"{label} {text}" if reading.unit else f"{label} {text} days"
    is_detail = own.age is not None or vocabulary.is_mean(own) or vocabulary.specimen_shape(own)
    if ambiguous or (is_strength and is_detail and not vocabulary.strength_kind(own)):
        return f"{label} {text}".strip()
    unit = unit_of(group.unit).standard
    takes_unit = (unit == columns.STRENGTH_UNIT and vocabulary.strength_kind(own)) or (
        unit in (columns.MASS_UNIT, "%")
        and vocabulary.is_ingredient(own)
        and vocabulary.standard_name(own) not in (columns.AGE, columns.WATER_BINDER)
    )
    return f"{text} ({group.unit})" if takes_unit and not own.unit else text


def _distinct(headers: list[str]) -> list[str]:
    names: list[str] = []
    for header in headers:
        candidates = (header if n == 1 else f"{header} [{n}]" for n in range(1, len(headers) + 2))
        names.append(next(name for name in candidates if name not in names))
    return names


def _refuse_split_numbers(grid: Grid, top: int, source: str) -> None:
    """Stop at a row longer than the header: an unquoted comma has shifted its cells."""
    width = len(grid.rows[top])
    for line, row in zip(grid.lines[top:], grid.rows[top:], strict=True):
        if len(row) > width and read_cell(row[width]).kind == "number" and row[width - 1] != "":
            raise UserError(
                f"{source}, line {line} has more cells than the header. If a number or a name "
                f"holds the separator '{grid.separator}', put it in quotes."
            )


def _rows_without_data(
    body: pd.DataFrame, header: list[Cell], named: list[int]
) -> dict[str, NDArray[np.bool_]]:
    cells = body[named].to_numpy()
    filled = cells != ""
    first = pd.Series(cells[np.arange(len(cells)), filled.argmax(axis=1)], dtype=object)
    labels = [cell for cell in first.unique() if isinstance(cell, str) and _SUMMARY.fullmatch(cell)]
    spelled = np.array([header[at] if at < len(header) else "" for at in named], dtype=object)
    is_stray = filled.sum(axis=1) < min(2, len(named) - 1)
    return {
        "Dropped {n} line(s) that hold only a stray cell": is_stray,
        "Dropped {n} line(s) of totals or averages": first.isin(labels).to_numpy() & ~is_stray,
        "Dropped {n} repeated header(s)": (cells == spelled).all(axis=1),
    }


def _runs_across(cells: pd.DataFrame) -> bool:
    """Whether ingredients are named down the first column, with a mix in each further column."""

    def meanings(texts: list[Cell]) -> set[str | None]:
        return {vocabulary.standard_name(parse_header(as_text(text))) for text in texts} - {None}

    return len(meanings(list(cells.iloc[:50, 0]))) >= 2 and len(meanings(list(cells))) < 2
