"""An Excel calculator: type a mix, read its strength from a live formula."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path

import xlsxwriter

from concrete_bench.data.rows import Data
from concrete_bench.prediction.formulas.printers import as_excel
from concrete_bench.prediction.formulas.steps import Steps, Variable, step_values

_RESULT_ROW, _FIRST_INPUT_ROW = 3, 6


def write_calculator(
    path: Path, steps: Steps, variables: Sequence[Variable], data: Data, remark: str
) -> None:
    columns = {variable.name: variable.values(data.X) for variable in variables}
    example = {
        name: float(values.fillna(values.mean()).iloc[0]) for name, values in columns.items()
    }
    names = [*columns, *(name for name, _ in steps[:-1])]
    rows = {name: row for row, name in enumerate(names, _FIRST_INPUT_ROW)}
    cells = {name: f"B{row}" for name, row in rows.items()}
    with xlsxwriter.Workbook(
        path, {"strings_to_formulas": False, "strings_to_urls": False}
    ) as book:
        sheet, bold = book.add_worksheet("Formula"), book.add_format({"bold": True})
        entry = book.add_format({"bg_color": "#FFF6D5", "border": 1})
        sheet.set_column(0, 0, 30)
        sheet.set_column(1, 5, 16)
        sheet.write_string("A1", f"Type a mix into the yellow cells. {remark}")
        heading = ["Input", "Value", "Unit", "Valid from", "Valid to", "Check"]
        sheet.write_row(f"A{_FIRST_INPUT_ROW - 1}", heading, bold)
        for variable in variables:
            row, values = rows[variable.name], columns[variable.name]
            unit = data.units.get(variable.name, "") if variable.level is None else "1 yes, 0 no"
            sheet.write_string(f"A{row}", variable.name)
            sheet.write_number(f"B{row}", example[variable.name], entry)
            sheet.write_string(f"C{row}", unit)
            sheet.write_row(f"D{row}", [values.min(), values.max()])
            is_valid = f"AND(ISNUMBER(B{row}),B{row}>=D{row},B{row}<=E{row})"
            sheet.write_formula(f"F{row}", f'=IF({is_valid},"ok","OUT OF RANGE")', None, "ok")
        for (name, step), value in zip(steps, step_values(steps, example), strict=True):
            row, style = (rows[name], None) if name in rows else (_RESULT_ROW, bold)
            sheet.write_string(f"A{row}", name, style)
            shown = float(value) if math.isfinite(value) else 0
            sheet.write_formula(f"B{row}", f"={as_excel(step, cells)}", style, shown)
        sheet.write_string(f"C{_RESULT_ROW}", data.unit)
