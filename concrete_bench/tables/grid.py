"""Read the cells of a file, with no opinion on what they mean."""

from __future__ import annotations

import csv
import io
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from concrete_bench.errors import UserError, one_line, unknown_name

MAX_ROWS = 1_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 30_000_000
MAX_BYTES = 500_000_000
# Room for titles, headers and notes around a table of the greatest size.
_MAX_LINES = MAX_ROWS + 100

_SEPARATORS = "\t;|,"
_ENCODINGS = [
    "ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "mac_roman",
    "cp1250", "cp1251", "cp1254", "cp1256", "gb18030", "cp932", "cp949",
]  # fmt: skip
_OPENPYXL = (".xlsx", ".xlsm")
_CALAMINE = (".xls", ".xlsb", ".ods")

#: Text, stripped and possibly empty, or a number that the file stored as one.
Cell = str | float


@dataclass(frozen=True)
class Grid:
    """The rows that hold anything, with their line numbers."""

    rows: list[list[Cell]]
    lines: list[int]
    #: Empty for files that are not delimited text.
    separator: str = ""


def sheet_names(path: Path) -> list[str]:
    """List a workbook's sheets; other files have none."""
    if path.suffix.lower() not in _OPENPYXL + _CALAMINE:
        return []
    with _reading(path):
        if path.suffix.lower() in _OPENPYXL:
            with closing(_open_xlsx(path)) as book:
                return [sheet.title for sheet in book.worksheets]
        return _open_other_workbook(path).sheet_names


def read_grid(path: Path, sheet: str | None = None) -> Grid:
    sheets = sheet_names(path)
    if sheet is not None and sheet not in sheets:
        raise unknown_name(f"sheet in {path.name} called", sheet, sheets)
    with _reading(path):
        if path.suffix.lower() in _OPENPYXL:
            return _collect(_xlsx_rows(path, sheet or sheets[0]))
        if sheets:
            found = _open_other_workbook(path).get_sheet_by_name(sheet or sheets[0])
            rows = (row for row in enumerate(found.iter_rows(), 1) if any(row[1]))
            return _collect((line, [as_cell(value) for value in row]) for line, row in rows)
        if path.suffix.lower() in (".parquet", ".pq"):
            return _collect(_parquet_rows(path))
        return _read_text(path)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    if not path.is_file():
        raise UserError(f"There is no file {path}.")
    try:
        size = path.stat().st_size
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
        _refuse_beyond(size, MAX_BYTES, "bytes, unpacked")
        with warnings.catch_warnings(action="ignore"):
            yield
    except UserError as error:
        raise UserError(f"{path.name}: {error}") from None
    except Exception as error:
        # Each library has its own errors for a damaged file.
        raise UserError(
            f"{path.name} is damaged, or is not what its ending says ({one_line(error)[:200]}). "
            "Save it again as CSV or xlsx."
        ) from None


def _refuse_beyond(count: int, limit: int, what: str, slack: int = 0) -> None:
    if count > limit + slack:
        raise UserError(f"it is larger than the limit of {limit:,} {what}.")


def _collect(numbered: Iterable[tuple[int, list[Cell]]], separator: str = "") -> Grid:
    rows, lines, width = [], [], 0
    for line, row in numbered:
        if row.count("") == len(row):
            continue
        if len(row) > MAX_COLUMNS:
            # Spreadsheets pad rows out to a far stray cell; only a table that wide is refused.
            _refuse_beyond(len(row) - row.count(""), MAX_COLUMNS, "columns")
            row = row[:MAX_COLUMNS]
        rows.append(row)
        lines.append(line)
        width += len(row)
        if width > MAX_CELLS or len(rows) > _MAX_LINES:
            _refuse_beyond(width, MAX_CELLS, "cells")
            _refuse_beyond(len(rows), MAX_ROWS, "rows")
    return Grid(rows, lines, separator)


def _read_text(path: Path) -> Grid:
    from charset_normalizer import from_bytes

    content = path.read_bytes()
    # Twice the limit leaves room for an empty line after each row.
    _refuse_beyond(content.count(b"\n"), MAX_ROWS, "rows", slack=_MAX_LINES)
    decoded = from_bytes(content, cp_isolation=_ENCODINGS, threshold=0.5).best()
    if decoded is None:
        raise UserError(
            "it is not text. Tables are read from CSV, TSV, xlsx, xls, ods and Parquet."
        )
    text = str(decoded).lstrip("\ufeff")
    filled = (line for line in io.StringIO(text, newline="") if line.strip(f' \r\n"{_SEPARATORS}'))
    sample = list(islice(filled, 200))
    _refuse_beyond(len(sample) + sum(1 for _ in filled), MAX_ROWS, "rows", _MAX_LINES - MAX_ROWS)
    separator = _separator(sample)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return _collect(((reader.line_num, [c.strip() for c in row]) for row in reader), separator)


def _separator(sample: list[str]) -> str:
    """Choose the character that cuts the most lines into equally many cells.

    ``csv.Sniffer`` is misled by titles and by decimal commas.
    """

    def agreeing_lines(separator: str) -> int:
        rows = csv.reader(sample, delimiter=separator, skipinitialspace=True)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return max(widths.values(), default=0)

    counts = {separator: agreeing_lines(separator) for separator in _SEPARATORS}
    best = max(counts.values())
    # Commas also stand inside numbers and titles, so any other separator wins a close contest.
    return next(s for s, count in counts.items() if count >= 0.6 * best) if best else " "


def _open_xlsx(path: Path) -> Any:
    from openpyxl import load_workbook

    return load_workbook(path, read_only=True, data_only=True)


def _open_other_workbook(path: Path) -> Any:
    from python_calamine import CalamineWorkbook

    return CalamineWorkbook.from_path(path)


def _xlsx_rows(path: Path, sheet_name: str) -> Iterator[tuple[int, list[Cell]]]:
    """Stream with openpyxl: it skips the void before a stray cell, and it sees percent formats."""
    with closing(_open_xlsx(path)) as book:
        sheet = book[sheet_name]
        sheet.reset_dimensions()
        for line, row in enumerate(sheet.iter_rows(), 1):
            if row:
                yield line, [_xlsx_cell(cell) for cell in row]


def _xlsx_cell(cell: Any) -> Cell:
    value = as_cell(cell.value)
    if isinstance(value, float) and cell.number_format.endswith("%"):
        return f"{value * 100:.12e}%"
    return value


def _parquet_rows(path: Path) -> Iterator[tuple[int, list[Cell]]]:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        shape = file.metadata
        _refuse_beyond(shape.num_rows, MAX_ROWS, "rows")
        _refuse_beyond(shape.num_rows * shape.num_columns, MAX_CELLS, "cells")
        table = file.read()
    yield 1, [name.strip() for name in table.column_names]
    columns: Sequence[list[Any]] = [column.to_pylist() for column in table.columns]
    for line, row in enumerate(zip(*columns, strict=True), 2):
        yield line, [as_cell(value) for value in row]


def as_cell(value: object) -> Cell:
    if value is None or value != value:
        return ""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value)
    return str(value).strip()
