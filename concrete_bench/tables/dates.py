"""Dates of casting and testing, as numbers of days."""

from __future__ import annotations

import re
from datetime import date

import numpy as np
import pandas as pd

from concrete_bench.arrays import Floats
from concrete_bench.data.casting_days import DAY, Days
from concrete_bench.tables.card import DateOrder
from concrete_bench.tables.cells import Readings
from concrete_bench.tables.grid import Cell

_YEAR_FIRST = re.compile(r"(\d{4})\s?[-/.年]\s?(\d{1,2})\s?[-/.月]\s?(\d{1,2})(?!\d)")
_YEAR_LAST = re.compile(r"(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d{2})(?![\d.])")
_MONTH_NAMED = re.compile(
    r"\d{1,2}[-/. ]+[a-z]{3,9}[-/., ]+\d{2,4}|[a-z]{3,9}\.? \d{1,2},? \d{4}", re.IGNORECASE
)
_DIGITS_ONLY = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:\.0)?$")
# A weekday in front, and the end of "5th".
_ORNAMENTS = re.compile(
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+|(?<=\d)(?:st|nd|rd|th)\b", re.IGNORECASE
)
# As in C and Python, 68 is 2068 and 69 is 1969.
_LAST_SHORT_YEAR = 68
_MONTHS = 12
# Spreadsheets count days from here, and show that count where a cell has lost its format.
_SERIAL_ORIGIN, _SERIALS = date(1899, 12, 30).toordinal(), (20_000, 80_000)


def is_date(cell: Cell) -> bool:
    patterns = (_YEAR_FIRST, _YEAR_LAST, _MONTH_NAMED)
    return isinstance(cell, str) and any(p.match(_ORNAMENTS.sub("", cell)) for p in patterns)


def day_numbers(readings: Readings, order: DateOrder | None) -> Floats:
    """Number each distinct cell's day; NaN where it is no date in that order."""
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
    """Turn the numbers of days into dates, with NaT for NaN."""
    return np.floor(numbers - date(1970, 1, 1).toordinal()).astype(DAY)


def may_be_swapped(readings: Readings, order: DateOrder | None) -> bool:
    """A spreadsheet set to the other order turns 03/04 round, and leaves 13/04 as text."""
    plain, ordered = day_numbers(readings, None), day_numbers(readings, order)
    stored, typed = (
        pd.DatetimeIndex(as_dates(days)).dropna().day for days in (plain, ordered[np.isnan(plain)])
    )
    return min(len(stored), len(typed)) > 1 and stored.max() <= _MONTHS < typed.min()


def _day(text: str, order: DateOrder | None) -> float:
    text = _ORNAMENTS.sub("", text)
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
