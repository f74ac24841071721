"""The page's sections and items as plain values, with their layout and their files' names."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, count
from numbers import Integral, Real
from pathlib import Path, PurePosixPath

import pandas as pd
from rich.cells import cell_len

from concrete_bench.report.interface import Formula, Table, Text
from concrete_bench.report.numbers import column_texts

Cell = int | float | str | None

# The widest column and the gap between columns, in characters. Longer text wraps.
_WIDEST_TEXT, _GAP = 22, 2
_NUMBER = re.compile(r"[<>+−-]? ?[\d.,]+(e[+-]\d+)?( ± [\d.]+)?")

# Windows stops at 260 characters for a whole path.
_LONGEST_SLUG = 60
# File names that Windows reserves.
_DEVICES = re.compile(r"con|prn|aux|nul|(com|lpt)\w", re.IGNORECASE)


@dataclass(frozen=True)
class RenderedFigure:
    """A figure that has been drawn: its SVG file, with a PNG beside it, and its width in inches."""

    title: str
    caption: str
    svg: Path
    inches: float
    detail: bool = False


@dataclass(frozen=True)
class RenderedTable:
    """A table as plain values, which can be cached as JSON."""

    title: str
    caption: str
    headers: list[str]
    rows: list[list[Cell]]
    detail: bool = False
    simulated: bool = False

    @classmethod
    def of(cls, table: Table, simulated: bool = False) -> RenderedTable:
        """Convert a plugin's table, marking its title if the data is simulated."""
        rows = [[_plain(cell) for cell in row] for row in table.frame.to_numpy(object)]
        title = f"{table.title} (SIMULATED)" if simulated else table.title
        headers = list(map(str, table.frame))
        return cls(title, table.caption, headers, rows, table.detail, simulated)

    @property
    def lines(self) -> list[list[Cell]]:
        """The headers and the rows for a spreadsheet.

        Simulated rows get a column that says so, since a row may be copied away from the title.
        """
        if not self.simulated:
            return [[*self.headers], *self.rows]
        return [[*self.headers, "origin"], *([*row, "simulated"] for row in self.rows)]


Shown = Text | Formula | RenderedFigure | RenderedTable


@dataclass(eq=False)
class Section:
    """A heading of the page, with the warnings and items under it."""

    title: str
    #: The level of the heading; 0 for the opening, which has none.
    level: int = 0
    #: What the section is about. It begins the paths and captions of its exported files.
    subject: str = ""
    warnings: list[str] = field(default_factory=list)
    items: list[Shown] = field(default_factory=list)
    is_folded: bool = False


def _plain(cell: object) -> Cell:
    """Return a cell as a Python number, text or None."""
    if cell is None or cell is pd.NA:
        return None
    if isinstance(cell, bool) or not isinstance(cell, Real):
        return str(cell)
    return int(cell) if isinstance(cell, Integral) else float(cell)


@dataclass(frozen=True)
class Column:
    """A table's column, formatted as text and measured for layout."""

    header: str
    cells: list[str]
    is_numeric: bool
    #: The width in characters, with the header wrapped at its spaces.
    width: int

    @property
    def wraps(self) -> bool:
        """Whether any cell is wider than the column, and must wrap."""
        return any(cell_len(cell) > self.width for cell in self.cells)

    @property
    def style(self) -> str:
        """The CSS class of the column's cells."""
        if self.wraps:
            return "long"
        return "number" if self.is_numeric else ""


def blocks(table: RenderedTable, page_width: int) -> list[list[Column]]:
    """Split a table's columns into blocks that each fit the page's width, in characters.

    Each block repeats the leading columns, as many as it takes to tell the rows apart.
    """
    columns = [
        _column(header, column_texts([row[place] for row in table.rows]))
        for place, header in enumerate(table.headers)
    ]
    leading = columns[:1]
    for column in columns[1:3]:
        rows = list(zip(*(c.cells for c in leading), strict=True))
        if len(set(rows)) < len(rows) and _width([*leading, column]) < page_width * 0.6:
            leading.append(column)
        else:
            break
    found = [list(leading)]
    for column in columns[len(leading) :]:
        if len(found[-1]) > len(leading) and _width([*found[-1], column]) > page_width:
            found.append(list(leading))
        found[-1].append(column)
    return [found[0], *(_without_empty_rows(block, len(leading)) for block in found[1:])]


def _without_empty_rows(block: list[Column], leading: int) -> list[Column]:
    """Drop a block's rows that have nothing after the ``leading`` columns."""
    filled = [any(row) for row in zip(*(c.cells for c in block[leading:]), strict=True)]
    return [replace(column, cells=list(compress(column.cells, filled))) for column in block]


def _column(header: str, cells: list[str]) -> Column:
    filled = [cell for cell in cells if cell not in ("", "undefined")]
    is_numeric = 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in filled) > len(filled)
    # A header may take three lines.
    widths = [*map(cell_len, [*cells, *header.split()]), cell_len(header) // 3 + 1]
    return Column(header, cells, is_numeric, min(max(widths), _WIDEST_TEXT))


def _width(columns: list[Column]) -> int:
    return sum(column.width + _GAP for column in columns)


def slug(text: str, longest: int = _LONGEST_SLUG) -> str:
    """Return text as a safe file name: its letters and digits, in any script, joined by hyphens.

    >>> slug("Scores by age (MPa)"), slug("../抗压强度"), slug("Nul")
    ('Scores-by-age-MPa', '抗压强度', 'Nul_')
    """
    text = unicodedata.normalize("NFC", text).replace("'", "")
    kept = "".join(c if c == "_" or unicodedata.category(c)[0] in "LMN" else " " for c in text)
    name = "-".join(kept.split())[:longest].rstrip("-") or "untitled"
    return f"{name}_" if _DEVICES.fullmatch(name) else name


def subject_slug(subject: str) -> str:
    """Return a section's subject as a file name, shortened in the middle if it is too long.

    A subject begins with its data set and ends with its model, and both must stay.
    """
    whole = slug(subject, longest=len(subject) + 1)
    return whole if len(whole) <= _LONGEST_SLUG else f"{whole[:24]}-{whole[25 - _LONGEST_SLUG :]}"


class FileNames:
    """The unique path of each figure and table in the report's folder, without an ending."""

    def __init__(self, sections: Sequence[Section]) -> None:
        self._paths: dict[int, PurePosixPath] = {}
        subjects, paths = set[str](), set[str]()
        for section in sections:
            if filed := [
                item for item in section.items if isinstance(item, RenderedFigure | RenderedTable)
            ]:
                subject = _claim_name(subject_slug(section.subject), subjects)
                for item in filed:
                    start = (
                        f"figures/{subject}/"
                        if isinstance(item, RenderedFigure)
                        else f"tables/{subject}-"
                    )
                    self._paths[id(item)] = PurePosixPath(
                        _claim_name(start + slug(item.title), paths)
                    )

    def of(self, item: Shown) -> PurePosixPath:
        return self._paths[id(item)]


def _claim_name(name: str, taken: set[str]) -> str:
    """Return the name, numbered if it is taken, and add it to ``taken``.

    Case is ignored, as Windows and macOS ignore it.
    """
    candidates = (name if number == 1 else f"{name}-{number}" for number in count(1))
    free = next(candidate for candidate in candidates if candidate.casefold() not in taken)
    taken.add(free.casefold())
    return free
