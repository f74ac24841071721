"""Turn cells into numbers and dates, however people type them."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench.arrays import Floats, Ints
from concrete_bench.concrete.units import Unit
from concrete_bench.core.data.metadata import DAY, Days
from concrete_bench.importer.card import DateOrder, Decimal
from concrete_bench.importer.grid import Cell
from concrete_bench.importer.vocabulary import find_unit

_DASH = re.compile(r"[-‐‑‒–—―−]+")
_NOT_AVAILABLE = re.compile(r"n[./]?[adr]\.?|nan|null|none|missing|\?+|#n/a|<na>", re.IGNORECASE)
_NUMBER = re.compile(
    r"(?P<digits>[+-]?(?:\d{1,3}(?:[ '’]\d{3})+(?!\d)[\d.,]*|[.,]?\d[\d.,]*)(?:e[+-]?\d+)?)"
    r"(?:\s*(?:±|\+/-)\s*[\d.,]+)?\s*(?P<unit>.*?)(?P<footnote>[\s*†‡§ᵃᵇᶜᵈ]*)",
    re.IGNORECASE,
)
_CONVENTIONS = {
    mark: re.compile(rf"[+-]?(?:[1-9]\d{{0,2}}(?:\{group}\d{{3}})+|\d*)(?:\{mark}\d*)?(?:e.+)?")
    for mark, group in (".,", ",.")
}
# Most cells are so plain that a whole column of them can be read at once.
_SIMPLE, _MAYBE_GROUPED = r"-?\d{1,15}([.,]\d{1,20})?", r"-?[1-9]\d{0,2}[.,]\d{3}"
_NUMBERED_NAME = r"^[A-Za-z].*\d"
_PLAIN = str.maketrans("−–\u00a0\u202f\u2009０１２３４５６７８９．％", "--   0123456789.%")

CellKind = Literal["number", "blank", "dash", "missing", "text"]

_YEAR_FIRST = re.compile(r"(\d{4})\s?[-/.年]\s?(\d{1,2})\s?[-/.月]\s?(\d{1,2})(?!\d)")
_YEAR_LAST = re.compile(r"(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d{2})(?![\d.])")
_MONTH_NAMED = re.compile(
    r"\d{1,2}[-/. ]+[a-z]{3,9}[-/., ]+\d{2,4}|[a-z]{3,9}\.? \d{1,2},? \d{4}", re.IGNORECASE
)
_DIGITS_ONLY = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:\.0)?$")
# A weekday in front, and the end of "5th".
_WEEKDAY_OR_ORDINAL = re.compile(
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+|(?<=\d)(?:st|nd|rd|th)\b", re.IGNORECASE
)
# As in C and Python, 68 is 2068 and 69 is 1969.
_LAST_SHORT_YEAR = 68
_MONTHS = 12
# Spreadsheets count days from here, and show that count where a cell has lost its format.
_SERIAL_ORIGIN, _SERIALS = date(1899, 12, 30).toordinal(), (20_000, 80_000)


@dataclass(frozen=True, slots=True)
class CellReading:
    """The parsed content of one cell. A number has a value for each decimal mark that suits it."""

    kind: CellKind
    point: float | None = None
    comma: float | None = None
    unit: Unit | None = None
    has_footnote: bool = False

    @property
    def ambiguous(self) -> bool:
        """Whether the value depends on the decimal mark, as that of ``1,108`` does."""
        return self.point is not None and self.comma is not None and self.point != self.comma

    def value(self, decimal: Decimal | None) -> float:
        """Return the number under the given decimal mark, or else the other; NaN if it is none."""
        readings = (self.comma, self.point) if decimal == "comma" else (self.point, self.comma)
        return next((value for value in readings if value is not None), math.nan)


@lru_cache(maxsize=65_536)
def read_cell(cell: Cell) -> CellReading:
    """Parse one cell into its kind and, for a number, its value and unit.

    >>> read_cell("1.040,5").value(None), read_cell("1,108").ambiguous, read_cell("–").kind
    (1040.5, True, 'dash')
    """
    if isinstance(cell, float):
        return CellReading("number", cell, cell) if math.isfinite(cell) else CellReading("text")
    if not cell:
        return CellReading("blank")
    # A leading apostrophe is how spreadsheets keep a number as text.
    match = _NUMBER.fullmatch(cell.translate(_PLAIN).removeprefix("'")) if len(cell) < 60 else None
    if match is None:
        if _DASH.fullmatch(cell):
            return CellReading("dash")
        return CellReading("missing" if _NOT_AVAILABLE.fullmatch(cell) else "text")
    unit = find_unit(match["unit"]) if match["unit"] else None
    digits = re.sub(r"[ '’]", "", match["digits"].lower())
    point, comma = _value(digits, ".", ","), _value(digits, ",", ".")
    if (match["unit"] and unit is None) or (point is None and comma is None):
        return CellReading("text")
    return CellReading("number", point, comma, unit, bool(match["footnote"]))


@dataclass(frozen=True, eq=False)
class ParsedColumn:
    """A parsed column: the fields of ``CellReading`` as arrays over its distinct cells.

    ``point`` and ``comma`` are NaN where a cell has no value under that decimal mark.
    """

    cells: NDArray[np.object_]
    #: Each row's place in ``cells``.
    codes: Ints
    kind: NDArray[np.object_]
    point: Floats
    comma: Floats
    unit: NDArray[np.object_]
    has_footnote: NDArray[np.bool_]

    @property
    def ambiguous(self) -> NDArray[np.bool_]:
        """A mask of the distinct cells whose value depends on the decimal mark."""
        return np.abs(self.point - self.comma) > 0

    @property
    def blank_rows(self) -> NDArray[np.bool_]:
        """A mask of the rows, not of the distinct cells, that are blank."""
        return (self.kind == "blank")[self.codes]

    @property
    def units(self) -> list[Unit]:
        """The distinct units that are written in the cells."""
        return [unit for unit in pd.unique(self.unit) if unit]

    def values(self, decimal: Decimal | None) -> Floats:
        """Return each distinct cell's number under the given decimal mark, or else the other."""
        first, other = (self.comma, self.point) if decimal == "comma" else (self.point, self.comma)
        return np.where(np.isnan(first), other, first)


def read_cells(column: pd.Series) -> ParsedColumn:
    """Parse a whole column as ``read_cell`` would, with a vectorised path for plain numbers."""
    codes, cells = pd.factorize(column.to_numpy(dtype=object))
    is_stored = np.array([type(cell) is float for cell in cells], dtype=bool)
    text = pd.Series(np.where(is_stored, "", cells), dtype="str")
    is_simple = text.str.fullmatch(_SIMPLE).to_numpy(bool)
    number = np.full(len(cells), np.nan)
    number[is_stored] = cells[is_stored]
    number[is_simple] = text[is_simple].str.replace(",", ".").astype("float64[pyarrow]")
    whole = np.where(text.str.fullmatch(_MAYBE_GROUPED), np.round(1000 * number), np.nan)
    point = np.where(text.str.contains(",", regex=False), whole, number)
    comma = np.where(text.str.contains(".", regex=False), whole, number)
    kind, unit = np.full(len(cells), "number", dtype=object), np.full(len(cells), None)
    has_footnote = np.zeros(len(cells), dtype=bool)
    is_name = text.str.contains(_NUMBERED_NAME).to_numpy(bool)
    kind[is_name] = "text"
    for at in np.flatnonzero(~np.isfinite(number) & ~is_name):
        reading = read_cell(cells[at])
        kind[at], unit[at], has_footnote[at] = reading.kind, reading.unit, reading.has_footnote
        point[at], comma[at] = reading.point, reading.comma
    return ParsedColumn(cells, codes, kind, point, comma, unit, has_footnote)


def decimal_mark(columns: Sequence[ParsedColumn]) -> Decimal | None:
    """Return the decimal mark that the unambiguous cells agree on; None if there is none."""
    point = any((np.isnan(c.comma) & ~np.isnan(c.point)).any() for c in columns)
    comma = any((np.isnan(c.point) & ~np.isnan(c.comma)).any() for c in columns)
    return None if point == comma else "comma" if comma else "point"


def as_text(cell: Cell) -> str:
    """Return a cell as text, spelt the same whether it came from a workbook or a CSV file."""
    return f"{cell:.15g}" if isinstance(cell, float) else " ".join(cell.split())


def level_key(text: str) -> str:
    """Return a category's key, which ignores case, a final full stop and Unicode variants.

    >>> level_key("Ｒiver."), level_key("Regurié") == level_key("Regurié")
    ('river', True)
    """
    return unicodedata.normalize("NFKC", as_text(text)).casefold().rstrip(".。")


def _value(digits: str, mark: str, group: str) -> float | None:
    """Return the number that ``digits`` spell with a given decimal mark and group separator."""
    if not _CONVENTIONS[mark].fullmatch(digits):
        return None
    value = float(digits.replace(group, "").replace(mark, "."))
    # Far beyond any measurement, and large enough to overflow a sum of squares.
    return value if abs(value) < 1e100 else None


def is_date(cell: Cell) -> bool:
    """Return whether a cell is text that looks like a date."""
    patterns = (_YEAR_FIRST, _YEAR_LAST, _MONTH_NAMED)
    return isinstance(cell, str) and any(
        p.match(_WEEKDAY_OR_ORDINAL.sub("", cell)) for p in patterns
    )


def day_numbers(readings: ParsedColumn, order: DateOrder | None) -> Floats:
    """Return each distinct cell's date as a day ordinal; NaN where it is no date.

    ``order`` says how to read 03/04/2025. Without it, such dates are NaN.
    """
    serials = readings.values(None)
    return np.array(
        [
            _SERIAL_ORIGIN + serial
            if _SERIALS[0] < serial < _SERIALS[1]
            else _day(str(cell), order)
            for cell, serial in zip(readings.cells, serials, strict=True)
        ]
    )


def as_dates(numbers: Floats) -> Days:
    """Convert day ordinals to dates, with NaT for NaN."""
    return np.floor(numbers - date(1970, 1, 1).toordinal()).astype(DAY)


def may_be_swapped(readings: ParsedColumn, order: DateOrder | None) -> bool:
    """Return whether a spreadsheet seems to have swapped the days and months of a column.

    One that is set to the other order turns 03/04 round, and leaves 13/04 as text.
    """
    plain, ordered = day_numbers(readings, None), day_numbers(readings, order)
    stored, typed = (
        pd.DatetimeIndex(as_dates(days)).dropna().day for days in (plain, ordered[np.isnan(plain)])
    )
    return min(len(stored), len(typed)) > 1 and stored.max() <= _MONTHS < typed.min()


def _day(text: str, order: DateOrder | None) -> float:
    """Return the day ordinal of a date written as text; NaN if it is none."""
    text = _WEEKDAY_OR_ORDINAL.sub("", text)
    try:
        if match := _YEAR_FIRST.match(text) or _DIGITS_ONLY.match(text):
            return date(*map(int, match.groups())).toordinal()
        if (match := _YEAR_LAST.match(text)) and order:
            first, second, year = map(int, match.groups())
            day, month = (first, second) if order == "day-first" else (second, first)
            century = 0 if year >= 100 else 2000 if year <= _LAST_SHORT_YEAR else 1900
            return date(century + year, month, day).toordinal()
        return pd.Timestamp(text).toordinal() if _MONTH_NAMED.match(text) else np.nan
    except ValueError:
        return np.nan
