"""Turn cells into numbers, however people type them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from concrete_bench.tables.card import Decimal
from concrete_bench.tables.grid import Cell
from concrete_bench.tables.units import Unit, find_unit

_DASH = re.compile(r"[-‐‑‒–—―−]+")
_NOT_AVAILABLE = re.compile(r"n[./]?[adr]\.?|nan|null|none|missing|\?+|#n/a|<na>", re.IGNORECASE)
_NUMBER = re.compile(
    r"(?P<digits>[+-]?(?:\d{1,3}(?:[ '’]\d{3})+(?!\d)[\d.,]*|[.,]?\d[\d.,]*)(?:e[+-]?\d+)?)"
    r"(?:\s*(?:±|\+/-)\s*[\d.,]+)?\s*(?P<unit>.*)",
    re.IGNORECASE,
)
_CONVENTIONS = {
    mark: re.compile(rf"[+-]?(?:[1-9]\d{{0,2}}(?:\{group}\d{{3}})+|\d*)(?:\{mark}\d*)?(?:e.+)?")
    for mark, group in (".,", ",.")
}
_PLAIN = str.maketrans({"−": "-", "–": "-", "\u00a0": " ", "\u202f": " ", "\u2009": " "})

Kind = Literal["number", "blank", "dash", "missing", "text"]


@dataclass(frozen=True, slots=True)
class Reading:
    """What one cell may mean. A number has a value under each decimal mark that suits it."""

    kind: Kind
    point: float | None = None
    comma: float | None = None
    unit: Unit | None = None

    @property
    def ambiguous(self) -> bool:
        return self.point is not None and self.comma is not None and self.point != self.comma

    def value(self, decimal: Decimal | None) -> float:
        readings = (self.comma, self.point) if decimal == "comma" else (self.point, self.comma)
        return next((value for value in readings if value is not None), math.nan)


@lru_cache(maxsize=65_536)
def read_cell(cell: Cell) -> Reading:
    """Classify a cell.

    >>> read_cell("1.040,5").value(None), read_cell("1,108").ambiguous, read_cell("–").kind
    (1040.5, True, 'dash')
    """
    if isinstance(cell, float):
        return Reading("number", cell, cell) if math.isfinite(cell) else Reading("text")
    if not cell:
        return Reading("blank")
    # A leading apostrophe is how spreadsheets keep a number as text.
    match = _NUMBER.fullmatch(cell.translate(_PLAIN).removeprefix("'")) if len(cell) < 60 else None
    if match is None:
        if _DASH.fullmatch(cell):
            return Reading("dash")
        return Reading("missing" if _NOT_AVAILABLE.fullmatch(cell) else "text")
    unit = find_unit(match["unit"]) if match["unit"] else None
    digits = re.sub(r"[ '’]", "", match["digits"].lower())
    point, comma = _value(digits, ".", ","), _value(digits, ",", ".")
    if (match["unit"] and unit is None) or (point is None and comma is None):
        return Reading("text")
    return Reading("number", point, comma, unit)


def decimal_mark(readings: Iterable[Reading]) -> Decimal | None:
    """Return the decimal mark that the clear cells agree on, if they do."""
    marks = {r.point is None for r in readings if (r.point is None) != (r.comma is None)}
    return None if len(marks) != 1 else "comma" if marks.pop() else "point"


def as_text(cell: Cell) -> str:
    """Spell a cell so that a workbook and a CSV file of it agree."""
    return f"{cell:.15g}" if isinstance(cell, float) else " ".join(cell.split())


def _value(digits: str, mark: str, group: str) -> float | None:
    if not _CONVENTIONS[mark].fullmatch(digits):
        return None
    value = float(digits.replace(group, "").replace(mark, "."))
    # Far beyond any measurement, and large enough to overflow a sum of squares.
    return value if abs(value) < 1e100 else None
