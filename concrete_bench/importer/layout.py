"""Find the table among a file's cells, leaving out titles, summary rows and stray cells."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench import columns
from concrete_bench.arrays import Floats
from concrete_bench.concrete.words import words_of
from concrete_bench.errors import UserError
from concrete_bench.importer.card import Card, Decimal
from concrete_bench.importer.cells import ParsedColumn, as_text, decimal_mark, read_cell, read_cells
from concrete_bench.importer.files import is_text_file, read_grid
from concrete_bench.importer.grid import MAX_ROWS, Cell, Grid
from concrete_bench.importer.header_rows import (
    Caption,
    captions,
    find_header_row,
    is_subheader,
    is_unit_row,
    joined_rows,
    padded,
)
from concrete_bench.importer.headers import parse_header
from concrete_bench.importer.migrations import BY_HEADERS
from concrete_bench.importer.vocabulary import vocabulary
from concrete_bench.notes import Note

EXPECTED_LAYOUT = (
    "The layout expected is one table, with a header row, one row for each mix or specimen, and "
    "one column for each ingredient, for the age and for the strength."
)
_SAMPLE_ROWS = 300

_LONGEST_LABEL, _MAX_LABELS = 20, 500
_SUMMARY_LABEL = re.compile(
    r"((grand )?totals?|sum|mean|average|avg|count|median|st(d|andard)?\.? ?dev(iation)?)[.:]?",
    re.IGNORECASE,
)
_POSSIBLE_MIX_NAME = re.compile("mean|average|avg|median|min|max", re.IGNORECASE)
# Leaves room for rounding, and for either kind of standard deviation.
_TOLERANCE = 0.06

# The encodings that a format 1 card may have been written for. It does not record which.
_ENCODINGS = [
    "ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "mac_roman",
    "cp1250", "cp1251", "cp1254", "cp1256", "gb18030", "cp932", "cp949",
]  # fmt: skip


@dataclass(frozen=True, eq=False)
class Table:
    """A table's raw cells under their headers, indexed by their line in the file."""

    source: str
    cells: pd.DataFrame
    separator: str = ""
    encoding: str = ""
    notes: tuple[Note, ...] = ()
    captions: dict[str, Caption] = field(default_factory=dict)
    #: For each header, the lines whose cell was filled from a merged cell above.
    merged_lines: dict[str, list[int]] = field(default_factory=dict)

    @cached_property
    def readings(self) -> dict[str, ParsedColumn]:
        """The parsed cells of each column, by header."""
        return {header: read_cells(cells) for header, cells in self.cells.items()}

    @cached_property
    def decimal(self) -> Decimal | None:
        """The file's decimal mark, if anything shows it."""
        # A label such as "1.2" in a column of text is no evidence.
        numeric = [column for column in self.readings.values() if "text" not in column.kind]
        return decimal_mark(numeric) or ("point" if self.separator == "," else None)

    @property
    def may_be_garbled(self) -> bool:
        """Whether the headers are not all ASCII, so that a wrong encoding could garble them."""
        return bool(self.encoding) and not all(map(str.isascii, self.cells))

    def find(self, header: str) -> str | None:
        """Return the table's header that matches a card's; None if there is none.

        The letter case and the spelling of the unit may differ.
        """
        if header in self.cells:
            return header
        wanted = _spelling(header)
        for found in (
            [own for own in self.cells if _spelling(own) == wanted],
            [own for own, caption in self.captions.items() if header in caption.aliases],
        ):
            if found:
                return found[0]
        return None


def read_table(
    path: Path,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    lone_numbers: bool = True,
    are_to_predict: bool = False,
) -> Table:
    """Read a file and return the table in it, with notes on whatever was left out.

    With ``lone_numbers``, rows that hold one number are kept where a column has many of them. With
    ``are_to_predict``, a full row called Mean or Max is kept as a mix.
    """
    source = f"{path.name}, sheet {sheet}" if sheet else path.name
    grid = read_grid(path, sheet, encoding, separator)
    top = find_header_row(grid.rows[:_SAMPLE_ROWS])
    if top is None:
        raise UserError(
            f"{source} has no header with numbers below it. {EXPECTED_LAYOUT}", code="no_header"
        )
    start, over = _read_header(grid, top)
    if grid.separator and start == top + 1:
        _refuse_split_numbers(grid, top, source)
    named = [position for position, caption in enumerate(over) if caption.header]
    headers = dict(zip(named, _distinct([over[at].header for at in named]), strict=True))

    lines, width = np.array(grid.lines[start:], int), max([len(over), *map(len, grid.rows[start:])])
    body = np.array(padded(grid.rows[start:], width), dtype=object).reshape(len(lines), width)
    outside = lines[(np.delete(body, named, axis=1) != "").any(axis=1)]
    notes = Note.for_lines(grid.lines[:top], "layout", "{n} line(s) above the header hold no data")
    notes += Note.for_lines(outside, "layout", "Ignored cells under no header, on {n} line(s)")
    merged = _fill_merged_cells(body, lines, grid, headers)
    for header, filled in merged.items():
        notes += Note.for_lines(
            filled, "layout", f"Gave {{n}} merged cell(s) of '{header}' their value"
        )
    is_kept = np.ones(len(lines), dtype=bool)
    without_data = _rows_without_data(
        body[:, named], grid.rows[top], named, lone_numbers, are_to_predict
    )
    for message, is_dropped in without_data.items():
        notes += Note.for_lines(lines[is_dropped], "dropped", message)
        is_kept &= ~is_dropped
    cells = pd.DataFrame(body[is_kept][:, named], lines[is_kept], headers.values(), dtype=object)
    by_header = {header: over[position] for position, header in headers.items()}
    _add_group_rows(cells, body[:, named], lines)
    hidden = grid.hidden_lines.intersection(cells.index) if grid.hidden_lines else ()
    notes += Note.for_lines(hidden, "hidden", "{n} row(s) are hidden in the workbook, and are used")
    if len(cells) > MAX_ROWS:
        raise UserError(
            f"{source}: it is larger than the limit of {MAX_ROWS:,} rows.", code="too_large"
        )
    if cells.empty or _is_transposed(cells):
        raise UserError(
            f"{source} does not have one row for each mix. {EXPECTED_LAYOUT}",
            code="not_one_row_a_mix",
        )
    return Table(source, cells, grid.separator, grid.encoding, tuple(notes), by_header, merged)


def open_table(card: Card, path: Path) -> Table:
    """Read the table that a card describes, detecting the encoding for a format 1 card."""

    def read(encoding: str | None) -> Table:
        return read_table(path, card.sheet, encoding, card.separator, card.lone_numbers)

    if card.encoding != BY_HEADERS or not (is_text_file(path) and path.is_file()):
        return read(card.encoding)

    from charset_normalizer import from_path

    # The detector's best guess is tried first, since the headers alone may fit several.
    detected = from_path(path, cp_isolation=_ENCODINGS, threshold=0.5).best()
    first = detected.encoding if detected else None
    used = [column.header for column in card.columns if column.role != "ignore"]
    if not all(map(str.isascii, used)):
        for encoding in [first, *_ENCODINGS]:
            with suppress(UserError):
                table = read(encoding)
                if all(map(table.find, used)):
                    return table
    return read(first)


def _read_header(grid: Grid, top: int) -> tuple[int, list[Caption]]:
    """Return the index of the first row of data, and each column's caption."""
    header, below, start = grid.rows[top], [], top + 1
    if is_subheader(header, grid.rows[start]):
        below, start = grid.rows[start], start + 1
        # A third row, as of each age's specimens, starts under a heading and not at the margin.
        third = grid.rows[start] if start + 1 < len(grid.rows) else header
        if (
            third is not header
            and (third[0] == "" or is_unit_row(third))
            and is_subheader(joined_rows(header, below), third)
        ):
            header, below, start = joined_rows(header, below), third, start + 1
    above = grid.rows[top - 1] if top else []
    return start, captions(above, header, below, grid.rows[start:_SAMPLE_ROWS])


def _add_group_rows(
    cells: pd.DataFrame, body: NDArray[np.object_], lines: NDArray[np.int_]
) -> None:
    """Add a column to ``cells`` for the lone labels, such as "7 days", that head blocks of rows."""
    is_lone = (body[:, 0] != "") & ((body != "").sum(axis=1) == 1) & ~np.isin(lines, cells.index)
    groups = pd.Series(body[:, 0], lines).where(is_lone).ffill().loc[cells.index]
    if len(cells) and groups.notna().all() and groups.nunique() > 1:
        ages = {label: parse_header(as_text(label)).age for label in groups.unique()}
        are_ages = None not in ages.values() and len(set(ages.values())) == len(ages)
        header = "Age of the group (days)" if are_ages else "Group of rows"
        if header not in cells:
            cells[header] = (groups.map(ages) if are_ages else groups).astype(object)


def _spelling(header: str) -> tuple[str, str]:
    """Return a header's normalised name and unit, for loose matching."""
    parsed = parse_header(header)
    return words_of(parsed.name.lower()), parsed.unit.casefold()


def _distinct(headers: list[str]) -> list[str]:
    """Return the headers made unique, with " [2]" and so on after the repeats."""
    names: list[str] = []
    for header in headers:
        candidates = (header if n == 1 else f"{header} [{n}]" for n in range(1, len(headers) + 2))
        names.append(next(name for name in candidates if name not in names))
    return names


def _refuse_split_numbers(grid: Grid, top: int, source: str) -> None:
    """Raise UserError for a row longer than the header, whose cells a separator has shifted."""
    width = len(grid.rows[top])
    for line, row in zip(grid.lines[top:], grid.rows[top:], strict=True):
        if len(row) > width and read_cell(row[width]).kind == "number" and row[width - 1] != "":
            raise UserError(
                f"{source}, line {line} has more cells than the header. If a number or a name "
                f"holds the separator '{grid.separator}', put it in quotes.",
                code="ragged_row",
                lines=[line],
            )


def _fill_merged_cells(
    body: NDArray[np.object_], lines: NDArray[np.int_], grid: Grid, headers: dict[int, str]
) -> dict[str, list[int]]:
    """Copy each merged cell's value down ``body``, and return the filled lines by header."""
    filled: dict[str, list[int]] = {}
    for merge in grid.merges:
        first, end = np.searchsorted(lines, [merge.first_line, merge.last_line + 1])
        if merge.column in headers and end > first and lines[first] == merge.first_line:
            body[first:end, merge.column] = body[first, merge.column]
            filled.setdefault(headers[merge.column], []).extend(lines[first + 1 : end])
    return filled


def _rows_without_data(
    cells: NDArray[np.object_],
    header: list[Cell],
    named: list[int],
    lone_numbers: bool,
    are_to_predict: bool,
) -> dict[str, NDArray[np.bool_]]:
    """Return masks of the stray, summary and repeated header rows, each keyed by its note."""
    spelled = np.array([header[at] if at < len(header) else "" for at in named], dtype=object)
    is_stray = (cells != "").sum(axis=1) < min(2, len(named) - 1)
    if lone_numbers:
        # Further specimens of the test above give nothing but their result.
        is_lone = (cells != "") & is_stray[:, None]
        is_lone[:, is_lone.sum(axis=0) < max(2, len(cells) / 5)] = False
        for row, column in np.argwhere(is_lone):
            is_stray[row] = not column or read_cell(cells[row, column]).kind != "number"
    return {
        "Dropped {n} line(s) that hold only a stray cell": is_stray,
        "Dropped {n} line(s) of totals or averages": _find_summary_rows(cells, are_to_predict)
        & ~is_stray,
        "Dropped {n} repeated header(s)": (cells == spelled).all(axis=1),
    }


def _is_transposed(cells: pd.DataFrame) -> bool:
    """Return whether ingredients are named down the first column, with a mix in each other one."""

    def ingredients(texts: list[Cell]) -> set[str]:
        terms = [parse_header(as_text(text)).terms for text in texts]
        return {
            name
            for name in (*columns.INGREDIENTS, columns.AGE, columns.WATER_BINDER)
            if any(t.has(name) and t.only(name, "aggregate") for t in terms)
        }

    down = ingredients(list(cells.iloc[:50, 0]))
    # Mixes may be named after their binders, but not after their water.
    return len(ingredients(list(cells))) < 2 <= len(down) and not down <= {*columns.BINDERS}


def _find_summary_rows(
    cells: NDArray[np.object_], are_to_predict: bool = False
) -> NDArray[np.bool_]:
    """Return a mask of the rows of totals, means and other statistics.

    Among mixes that ``are_to_predict``, a full row called Mean or Max is just another mix.
    """
    first = cells[np.arange(len(cells)), (cells != "").argmax(axis=1)]
    # Summaries recur, or stand at the end.
    likely = {*dict(Counter(first).most_common(_MAX_LABELS)), *first[-_MAX_LABELS:]}
    labels = {cell: _summary_certainty(cell) for cell in likely if isinstance(cell, str)}
    is_summary = np.zeros(len(cells), dtype=bool)
    block_start = block_end = 0
    for row in (row for row, cell in enumerate(first) if labels.get(cell)):
        is_whole = (cells[row] != "").sum() >= (cells[0] != "").sum()
        if are_to_predict and is_whole and _POSSIBLE_MIX_NAME.match(first[row]):
            continue
        # The rows that it may sum up: all those above, or those since the last summary.
        start = block_start if row == block_end else block_end
        is_summary[row] = labels[first[row]] == "sure" or _looks_like_a_statistic(
            cells[row], cells[:row], is_summary[:row], start
        )
        if is_summary[row]:
            block_start, block_end = start, row + 1
    return is_summary


def _summary_certainty(cell: str) -> str:
    """Return whether a row's first cell labels a summary: "sure", "perhaps", or empty for no."""
    if len(cell) > _LONGEST_LABEL or any(map(str.isdigit, cell)):
        return ""
    terms = vocabulary().terms(cell)
    if _SUMMARY_LABEL.fullmatch(cell):
        return "sure"
    statistics = ("mean", "total", "spread")
    return "perhaps" if terms.has(*statistics) and terms.only(*statistics) else ""


def _looks_like_a_statistic(
    row: NDArray[np.object_], above: NDArray[np.object_], skipped: NDArray[np.bool_], start: int
) -> bool:
    """Return whether a row's numbers look like a statistic of the rows above it.

    ``skipped`` masks the earlier summaries, and ``start`` is the first row of the current block.
    """
    own = _numbers(row)
    known = ~np.isnan(own)
    data_rows = np.flatnonzero(~skipped)
    if not len(data_rows):
        return False
    if 2 * known.sum() <= np.isfinite(_numbers(above[data_rows[0]])).sum():
        return True
    for rows in (data_rows[data_rows >= start][-2_000:], data_rows[-2_000:]):
        if len(rows) < 2:
            continue
        values = np.ma.masked_invalid([_numbers(cells)[known] for cells in above[rows]])
        exact = (values.min(axis=0), values.max(axis=0), values.mean(axis=0), values.sum(axis=0))
        if any(_agree(own[known], value).all() for value in exact):
            return True
        # A mean may leave out the zeros of specimens that are not yet tested.
        if (
            _agree(own[known], exact[2])
            | _agree(own[known], np.ma.masked_equal(values, 0).mean(axis=0))
        ).all():
            return True
        spreads = (values.std(axis=0, ddof=ddof) for ddof in (0, 1))
        if any(np.ma.allclose(own[known], s, rtol=_TOLERANCE, atol=0.5) for s in spreads):
            return True
    # Whatever it measures, no mix has a quarter or less of everything.
    return bool(np.ma.all(own[known] <= values.mean(axis=0) / 4)) if len(data_rows) > 1 else False


def _agree(own: Floats, statistics: np.ma.MaskedArray) -> NDArray[np.bool_]:
    """Return a mask of the numbers that equal their column's statistic, to within rounding.

    A column with no numbers has no statistic, and counts as agreeing.
    """
    return np.ma.filled(np.abs(own - statistics) <= 0.05 + 0.005 * np.abs(statistics), True)


def _numbers(cells: Sequence[Cell] | NDArray[np.object_]) -> Floats:
    return np.array([read_cell(cell).value(None) for cell in cells])
