"""Save the report's tables as CSV, LaTeX and one workbook."""

from __future__ import annotations

import math
from collections.abc import Sequence
from numbers import Integral, Real
from pathlib import Path

import pandas as pd
import xlsxwriter

from concrete_bench.report.items import Table
from concrete_bench.report.parts import slug
from concrete_bench.results.escaping import inert_cells, latex_text


def cell_text(value: object) -> str:
    """Show a cell to four significant digits, and NaN as what it means.

    >>> [cell_text(value) for value in (5.50021, 1030, -4757103.2, math.nan, None)]
    ['5.500', '1030', '-4757103', 'undefined', '']
    """
    if value is None or value is pd.NA:
        return ""
    if isinstance(value, Integral) or not isinstance(value, Real):
        return str(value)
    number = float(value)
    if math.isnan(number):
        return "undefined"
    if abs(number) < 1e-9:
        return "0"
    # A short number, such as one typed from a paper, is shown whole.
    if float(f"{number:.5g}") == number and abs(number) < 1e5:
        return f"{number:g}"
    return f"{number:.0f}" if 999.5 <= abs(number) < 1e12 else f"{number:#.4g}"


def is_numeric(cells: pd.Series) -> bool:
    return any(isinstance(cell, Real) for cell in cells)


def write_tables(tables: Sequence[tuple[str, Table]], folder: Path, workbook: Path) -> None:
    """Each table comes with the title of its section."""
    folder.mkdir()
    as_text = {"strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(workbook, as_text) as book:
        bold, contents = book.add_format({"bold": True}), book.add_worksheet("Contents")
        contents.write_row(0, 0, ["Sheet", "Section", "Table"], bold)
        contents.set_column(0, 2, 45)
        for number, (section, table) in enumerate(tables, 1):
            stem = slug(f"{section} {table.name}"[-100:])
            inert_cells(table.frame).to_csv(
                folder / f"{stem}.csv", index=False, encoding="utf-8-sig"
            )
            (folder / f"{stem}.tex").write_text(_latex(section, table), encoding="utf-8")
            sheet = book.add_worksheet(f"{number} {slug(table.name)}"[:31])
            contents.write_row(number, 0, [sheet.name, section, table.title])
            sheet.set_column(0, table.frame.shape[1], 18)
            sheet.write_string(0, 0, f"{section}: {table.title}".removeprefix(": "), bold)
            sheet.write_string(1, 0, table.caption)
            for row, cells in enumerate([table.frame.columns, *table.frame.to_numpy(object)], 3):
                for column, cell in enumerate(cells):
                    if isinstance(cell, Real) and math.isfinite(cell):
                        sheet.write_number(row, column, float(cell))
                    else:
                        sheet.write_string(row, column, cell_text(cell), bold if row == 3 else None)


def _latex(section: str, table: Table) -> str:
    def line(cells: Sequence[object]) -> str:
        return " & ".join(latex_text(cell_text(cell)) for cell in cells) + r" \\"

    alignment = "".join("r" if is_numeric(cells) else "l" for _, cells in table.frame.items())
    caption = latex_text(f"{section}: {table.title}".removeprefix(": "))
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{caption}}}",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\hline",
        line(table.frame.columns),
        r"\hline",
        *map(line, table.frame.to_numpy(object)),
        r"\hline",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
