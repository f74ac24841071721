"""Read workbooks as their cells appear on the screen, with percentages, errors and merged cells.

openpyxl reads xlsx, xlrd reads xls, and calamine reads ods and xlsb. What they do not report is
read from the file's own parts.
"""

from __future__ import annotations

import io
import posixpath
import re
import struct
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import fromstring, iterparse

from concrete_bench.importer.grid import (
    MAX_COLUMNS,
    MAX_LINES,
    UNCALCULATED,
    Cell,
    Grid,
    Merge,
    as_cell,
    collect,
)

_XLSX = (".xlsx", ".xlsm")
WORKBOOKS = (*_XLSX, ".xls", ".xlsb", ".ods")

# Quoted or escaped text, padding, and colours or locales.
_FORMAT_LITERAL = re.compile(r'"[^"]*"|\\.')
_FORMAT_LAYOUT = re.compile(r"[_*].|\[[^\]]*\]")
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"

# Each part of an xlsb file is a series of records. These are their types in Microsoft's [MS-XLSB].
_ROW, _FORMAT, _STYLE, _SHEET, _START_OF_CELL_STYLES = 0, 44, 47, 156, 617
_NUMBER_CELLS = (2, 5, 9)
_BUILT_IN_PERCENTAGES = (9, 10)


@dataclass
class _Marks:
    """The facts about a sheet that a library's cell values leave out.

    A cell's place is its line, from 1, and its column, from 0.
    """

    merges: list[Merge] = field(default_factory=list)
    hidden_lines: set[int] = field(default_factory=set)
    uncalculated: set[tuple[int, int]] = field(default_factory=set)
    percentages: set[tuple[int, int]] = field(default_factory=set)

    def to_grid(self, rows: Iterator[tuple[int, list[Cell]]]) -> Grid:
        """Return a grid of the rows, with the vertical merges and the hidden lines."""
        grid = collect(rows)
        merges = tuple(merge for merge in self.merges if merge.last_line > merge.first_line)
        return replace(grid, merges=merges, hidden_lines=frozenset(self.hidden_lines))


def list_sheets(path: Path) -> list[str]:
    """Return the names of a workbook's sheets."""
    if _ending(path) in _XLSX:
        with closing(_open_xlsx(path)) as book:
            return [sheet.title for sheet in book.worksheets]
    return _open_with_calamine(path).sheet_names


def read_sheet(path: Path, name: str) -> Grid:
    """Read one sheet of a workbook, with the library that suits its format."""
    ending = _ending(path)
    if ending in _XLSX:
        return _read_xlsx(path, name)
    if ending == ".xls":
        return _read_xls(path, name)
    return _read_with_calamine(path, name, _ods_marks(path, name) if ending == ".ods" else None)


def _ending(path: Path) -> str:
    """Return the ending of a workbook's real format, whatever the file is called.

    Programs export xlsx under the name xls, and users rename the other way.
    """
    ending = path.suffix.lower()
    if ending in (*_XLSX, ".xls") and (is_zip := zipfile.is_zipfile(path)) == (ending == ".xls"):
        return ".xlsx" if is_zip else ".xls"
    return ending


def _as_shown(value: object, number_format: str) -> Cell:
    """Return a value as a cell, as text that ends in % if its format shows a percentage."""
    cell = as_cell(value)
    if isinstance(cell, float) and (scale := _percent_scale(number_format)):
        return f"{cell * scale:.12e}%"
    return cell


@lru_cache(maxsize=256)
def _percent_scale(number_format: str) -> int:
    """Return the factor by which a number format shows a percentage; 0 if it shows none.

    A format's own % multiplies by 100, and one in its literal text by 1.
    """
    if "%" in _FORMAT_LAYOUT.sub("", _FORMAT_LITERAL.sub("", number_format)):
        return 100
    return int(any("%" in text for text in _FORMAT_LITERAL.findall(number_format)))


def _open_xlsx(path: Path) -> Any:
    from openpyxl import load_workbook

    # openpyxl refuses a path that ends in .xls, whatever the file holds.
    source = path if path.suffix.lower() in _XLSX else io.BytesIO(path.read_bytes())
    return load_workbook(source, read_only=True, data_only=True)


def _read_xlsx(path: Path, name: str) -> Grid:
    """Read an xlsx sheet by streaming it with openpyxl.

    That skips the empty space before a far stray cell, and gives the number formats.
    """
    with closing(_open_xlsx(path)) as book:
        sheet = book[name]
        sheet.reset_dimensions()
        # A streamed sheet offers its merged cells and hidden rows in no other way.
        with zipfile.ZipFile(path) as archive, archive.open(_xlsx_part(archive, name)) as source:
            marks = _xlsx_marks(source)

        def shown(cell: Any, place: tuple[int, int]) -> Cell:
            if cell.value is None:
                return UNCALCULATED if place in marks.uncalculated else ""
            return _as_shown(cell.value, cell.number_format)

        return marks.to_grid(
            (line, [shown(cell, (line, column)) for column, cell in enumerate(row)])
            for line, row in enumerate(sheet.iter_rows(), 1)
            if row
        )


def _xlsx_part(archive: zipfile.ZipFile, sheet: str) -> str:
    """Return the name of the part of an xlsx file that holds a sheet's cells."""
    book = next(part for part in _linked_parts(archive, "").values() if "workbook" in part.lower())
    sheets = fromstring(archive.read(book)).iterfind("{*}sheets/{*}sheet")
    listed = next(element for element in sheets if element.get("name") == sheet)
    link = next(value for key, value in listed.attrib.items() if key.endswith("}id"))
    return _linked_parts(archive, book)[link]


def _linked_parts(archive: zipfile.ZipFile, part: str) -> dict[str, str]:
    """Return the parts of a workbook that one part links to, by each link's id."""
    folder, name = posixpath.split(part)
    links = fromstring(archive.read(posixpath.join(folder, "_rels", f"{name}.rels")))
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
    return {
        key: posixpath.normpath(posixpath.join("/", folder, target))[1:]
        for key, target in targets.items()
    }


def _xlsx_marks(source: IO[bytes]) -> _Marks:
    """Return the merges, hidden rows and uncalculated formulas in an xlsx sheet's XML."""
    from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

    marks, line = _Marks(), 0
    for _, element in iterparse(source):
        if element.tag.endswith("}mergeCell"):
            left, top, _, bottom = range_boundaries(element.attrib["ref"])
            marks.merges.append(Merge(top, bottom, left - 1))
        elif element.tag.endswith("}row"):
            line = int(element.get("r", line + 1))
            if element.get("hidden") in ("1", "true"):
                marks.hidden_lines.add(line)
            prefix = element.tag.removesuffix("row")
            for cell in element.iterfind(f"*[{prefix}f]"):
                # A formula that gives empty text is stored as a string.
                if not cell.findtext(f"{prefix}v") and cell.get("t") not in ("str", "inlineStr"):
                    marks.uncalculated.add((line, coordinate_to_tuple(cell.attrib["r"])[1] - 1))
            element.clear()
    return marks


def _read_xls(path: Path, name: str) -> Grid:
    import xlrd

    book = xlrd.open_workbook(path, logfile=io.StringIO(), formatting_info=True, ragged_rows=True)
    sheet = book.sheet_by_name(name)

    def shown(cell: Any) -> Cell:
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        if cell.ctype == xlrd.XL_CELL_DATE:
            return as_cell(xlrd.xldate_as_datetime(cell.value, book.datemode))
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return as_cell(bool(cell.value))
        number_format = book.format_map.get(book.xf_list[cell.xf_index].format_key)
        return _as_shown(cell.value, number_format.format_str if number_format else "")

    marks = _Marks(
        [Merge(top + 1, bottom, left) for top, bottom, left, _ in sheet.merged_cells],
        {index + 1 for index, row in sheet.rowinfo_map.items() if row.hidden},
    )
    return marks.to_grid(
        (line, list(map(shown, row))) for line, row in enumerate(sheet.get_rows(), 1)
    )


def _open_with_calamine(path: Path) -> Any:
    from python_calamine import CalamineWorkbook

    if _ending(path) != path.suffix.lower():
        return CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes()))
    return CalamineWorkbook.from_path(path)


def _read_with_calamine(path: Path, name: str, marks: _Marks | None) -> Grid:
    """Read an ods sheet, given its ``marks``, or an xlsb sheet, given None."""
    from python_calamine import CellError

    sheet = _open_with_calamine(path).get_sheet_by_name(name, load_merged_cells=marks is None)
    if marks is None:
        ranges = sheet.merged_cell_ranges
        marks = _Marks([Merge(top + 1, bottom + 1, left) for (top, left), (bottom, _) in ranges])
        marks.percentages = _xlsb_percent_cells(
            path, name, lambda form: _percent_scale(form) == 100
        )
    margin = [""] * (sheet.start[1] if sheet.start else 0)

    def shown(value: object, place: tuple[int, int]) -> Cell:
        if isinstance(value, CellError):
            return value.value
        if place in marks.uncalculated:
            return UNCALCULATED
        return _as_shown(value, "%" if place in marks.percentages else "")

    return marks.to_grid(
        (line, [shown(value, (line, column)) for column, value in enumerate(margin + row)])
        for line, row in enumerate(sheet.iter_rows(preserve_errors=True), 1)
        if row.count("") < len(row)
    )


def _ods_marks(path: Path, name: str) -> _Marks:
    """Return the merges, hidden rows, percentages and uncalculated formulas of an ods sheet."""
    marks, line = _Marks(), 1
    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as source:
        for _, element in iterparse(source):
            if element.tag == f"{_ODS_TABLE}table":
                if element.get(f"{_ODS_TABLE}name") == name:
                    break
                marks, line = _Marks(), 1
            elif element.tag == f"{_ODS_TABLE}table-row":
                lines = range(line, line + _ods_count(element, "number-rows-repeated"))
                _mark_ods_row(marks, element, lines[:MAX_LINES])
                line = lines.stop
                element.clear()
    return marks


def _mark_ods_row(marks: _Marks, row: Any, lines: range) -> None:
    if row.get(f"{_ODS_TABLE}visibility") in ("collapse", "filter"):
        marks.hidden_lines.update(lines)
    start = 0
    for cell in row:
        span = range(start, start + _ods_count(cell, "number-columns-repeated"))
        start = span.stop
        if (height := _ods_count(cell, "number-rows-spanned")) > 1:
            marks.merges.append(Merge(lines[0], lines[0] + height - 1, span[0]))
        places = ((line, column) for line in lines for column in span[:MAX_COLUMNS])
        if cell.get(_ODS_TYPE) == "percentage":
            marks.percentages.update(places)
        elif cell.get(f"{_ODS_TABLE}formula") and cell.get(_ODS_TYPE) is None and not len(cell):
            marks.uncalculated.update(places)


def _ods_count(element: Any, attribute: str) -> int:
    """Return an ods element's count of repeats or spanned cells; 1 by default."""
    return int(element.get(f"{_ODS_TABLE}{attribute}", 1))


def _xlsb_percent_cells(
    path: Path, sheet: str, is_percent: Callable[[str], bool]
) -> set[tuple[int, int]]:
    """Return the line and column of each cell of an xlsb sheet that is shown as a percentage.

    Lines count from 1 and columns from 0. ``is_percent`` judges a number format.
    """
    with zipfile.ZipFile(path) as archive:
        if "xl/styles.bin" not in archive.namelist():
            return set()
        if not (styles := _xlsb_percent_styles(archive.read("xl/styles.bin"), is_percent)):
            return set()
        found, line = set(), 0
        for kind, record in _xlsb_records(archive.read(_xlsb_part(archive, sheet))):
            if kind == _ROW:
                line = struct.unpack_from("<I", record)[0] + 1
            elif kind in _NUMBER_CELLS:
                column, style = struct.unpack_from("<II", record)
                if style & 0xFFFFFF in styles:
                    found.add((line, column))
        return found


def _xlsb_percent_styles(part: bytes, is_percent: Callable[[str], bool]) -> set[int]:
    """Return the indices of the cell styles whose number format is a percentage."""
    formats, of_styles = set(_BUILT_IN_PERCENTAGES), list[int]()
    for kind, record in _xlsb_records(part):
        if kind == _FORMAT and is_percent(_read_string(record, 2)[0]):
            formats.add(struct.unpack_from("<H", record)[0])
        elif kind == _START_OF_CELL_STYLES:
            of_styles.clear()  # Those before were named styles.
        elif kind == _STYLE:
            of_styles.append(struct.unpack_from("<H", record, 2)[0])
    return {style for style, number_format in enumerate(of_styles) if number_format in formats}


def _xlsb_part(archive: zipfile.ZipFile, sheet: str) -> str:
    """Return the name of the part of an xlsb file that holds a sheet's cells."""
    for kind, record in _xlsb_records(archive.read("xl/workbook.bin")):
        if kind == _SHEET:
            link, end = _read_string(record, 8)
            if _read_string(record, end)[0] == sheet:
                return _linked_parts(archive, "xl/workbook.bin")[link]
    raise KeyError(sheet)


def _xlsb_records(part: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield the type and the bytes of each record in a part of an xlsb file."""
    at = 0
    while at < len(part):
        kind, at = _read_varint(part, at)
        size, at = _read_varint(part, at)
        yield kind, part[at : at + size]
        at += size


def _read_varint(part: bytes, at: int) -> tuple[int, int]:
    """Return the integer at ``at`` (seven bits a byte, lowest first), and the offset after it."""
    number = shift = 0
    while part[at] & 0x80:
        number, shift, at = number | (part[at] & 0x7F) << shift, shift + 7, at + 1
    return number | part[at] << shift, at + 1


def _read_string(record: bytes, at: int) -> tuple[str, int]:
    """Return the length-prefixed UTF-16 string at ``at``, and the offset after it."""
    end = at + 4 + 2 * struct.unpack_from("<I", record, at)[0]
    return record[at + 4 : end].decode("utf-16-le"), end
