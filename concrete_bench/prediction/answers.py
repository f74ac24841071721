"""Tabulate predictions with their bounds, and write them beside the user's own cells."""

from __future__ import annotations

import codecs
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow.csv import write_csv

from concrete_bench.arrays import Floats
from concrete_bench.core.escaping import escape_formula
from concrete_bench.core.evaluation.intervals import Calibration
from concrete_bench.core.files import replacing
from concrete_bench.core.store.result import Result
from concrete_bench.importer.cells import ParsedColumn
from concrete_bench.importer.grid import Cell
from concrete_bench.importer.headers import parse_header
from concrete_bench.importer.layout import Table
from concrete_bench.importer.values import ColumnReader

LOWER_BOUND = "lower_bound"

# A code must stay text: a spreadsheet would drop its leading zero, or round its digits.
_CODE = r"0\d+|\d{16,}"
# Numbers and lone dashes are not formulas, and need no escaping.
_HARMLESS = r"[+-]?[\d.,]*([eE][+-]?\d+)?%?"
_PERCENTAGE = re.compile(r"-?\d\.\d{12}e[+-]\d+%")
_DATE = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")
_LABELS = ("label", "study", "date", "specimen")


def bounds_table(
    predicted: Floats,
    calibration: Calibration | None,
    distance: Floats,
    lower_level: float | None,
    index: pd.Index,
) -> pd.DataFrame:
    """Tabulate ``predicted``, and the interval and lower bound if the run is calibrated.

    ``distance`` is each mix's remoteness from the training mixes, which widens its interval.
    """
    table = pd.DataFrame({"predicted": predicted}, index)
    if calibration:
        table["lower"], table["upper"] = calibration.bounds(predicted, distance)
        if lower_level is not None:
            table[LOWER_BOUND] = calibration.lower_bound(predicted, distance, lower_level)
    return table


def strength_texts(answer: Mapping[str, Any], ending: str = "") -> list[str]:
    """Format a prediction and any ends of its interval.

    ``ending`` is the suffix of the columns in another unit, such as ``" (psi)"``.
    """
    digits = 0 if answer[f"predicted{ending}"] > 500 else 2
    names = (f"{name}{ending}" for name in ("predicted", "lower", "upper"))
    return [f"{answer[name]:.{digits}f}" for name in names if not pd.isna(answer.get(name))]


def write_answers(reader: ColumnReader, answers: pd.DataFrame, result: Result, path: Path) -> None:
    """Write the user's table, with the answers beside it, to a .csv or .xlsx file."""
    table, is_csv = reader.table, path.suffix.lower() == ".csv"
    # The numbers are a model's, so they are never marked as measured.
    origin = "simulated" if result.request.simulated else "predicted"
    facts = {"unit": result.data.unit, "run": result.name, "origin": origin}
    facts |= {"superseded": result.superseded} if result.superseded else {}
    ours = answers.drop(columns="mix", errors="ignore").assign(**facts)
    given = {}
    for header, readings in table.readings.items():
        cells = (_for_csv if is_csv else _for_workbook)(reader, header, readings)
        given[_free_name(header, table, ours)] = cells[readings.codes]
    whole = pd.DataFrame(given, table.cells.index, dtype=object).join(ours)
    with replacing(path) as draft, draft.open("wb") as file:
        if is_csv:
            for name in ours.select_dtypes(exclude="number"):
                whole[name] = whole[name].map({t: escape_formula(t) for t in whole[name].unique()})
            # Excel needs the byte order mark to recognise UTF-8.
            file.write(codecs.BOM_UTF8)
            write_csv(
                pa.Table.from_pandas(
                    whole.rename(columns=escape_formula), preserve_index=False, nthreads=1
                ),
                file,
            )
        else:
            as_typed = {"options": {"strings_to_formulas": False, "strings_to_urls": False}}
            whole.to_excel(file, index=False, engine="xlsxwriter", engine_kwargs=as_typed)


def _free_name(header: str, table: Table, ours: pd.DataFrame) -> str:
    """Return a user's header, marked "(given)" if an answer's column has the same name."""
    name = header
    while name in ours or (name != header and name in table.cells):
        name = f"{name} (given)"
    return name


def _for_csv(reader: ColumnReader, header: str, readings: ParsedColumn) -> NDArray[Any]:
    """Return a column's distinct cells as text for a CSV file, with formulas made inert.

    Decimal commas become points, since the answers beside them have points.
    """
    texts = np.array([_as_shown(cell) for cell in readings.cells], dtype=object)
    if reader.mark(readings) == "comma":
        has_comma = _are_amounts(header, readings) & ~np.isnan(readings.comma)
        texts[has_comma] = [text.replace(".", "").replace(",", ".") for text in texts[has_comma]]
    is_text = ~pd.Series(texts, dtype="str").str.fullmatch(_HARMLESS).to_numpy(bool)
    texts[is_text] = [escape_formula(text) for text in texts[is_text]]
    return texts


def _for_workbook(reader: ColumnReader, header: str, readings: ParsedColumn) -> NDArray[Any]:
    """Return a column's distinct cells for a workbook, with unambiguous amounts as numbers."""
    is_from_text = bool(reader.table.separator)
    cells = [cell if is_from_text else _as_stored(cell) for cell in readings.cells]
    mark, is_amount = reader.mark(readings), _are_amounts(header, readings)
    is_clear = is_amount & (~readings.ambiguous | bool(mark))
    return np.where(is_clear, readings.values(mark).astype(object), np.array(cells, dtype=object))


def _as_shown(cell: Cell) -> str:
    """Return a cell as a spreadsheet shows it, undoing the reader's spelling of its value."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if _PERCENTAGE.fullmatch(cell):
        return f"{float(cell[:-1]):.12g}%"
    return cell.removesuffix(" 00:00:00") if _DATE.fullmatch(cell) else cell


def _as_stored(cell: Cell) -> object:
    """Return a workbook's cell with its own type: a number, a date, a boolean or text."""
    if isinstance(cell, float):
        return cell
    with suppress(ValueError):
        if _DATE.fullmatch(cell):
            moment = datetime.fromisoformat(cell)
            return moment if moment.time() != time() else moment.date()
    return {"True": True, "False": False}.get(cell, _as_shown(cell))


def _are_amounts(header: str, readings: ParsedColumn) -> NDArray[Any]:
    """Return which cells are bare numbers, in a column that holds no names or codes."""
    typed = pd.Series(
        [cell if isinstance(cell, str) else "" for cell in readings.cells], dtype="str"
    )
    terms = parse_header(header).terms
    is_label = terms.has(*_LABELS) and terms.only(*_LABELS)
    if is_label or typed.str.fullmatch(_CODE).any():
        return np.zeros(len(typed), bool)
    return (readings.kind == "number") & typed.str.fullmatch(r"-?[\d.,]+").to_numpy(bool)
