"""Save the report's figures, and its tables as CSV, LaTeX and one workbook."""

from __future__ import annotations

import csv
import math
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

import xlsxwriter

from concrete_bench.core.escaping import escape_formula, latex_text
from concrete_bench.report.drawing import fonts_for
from concrete_bench.report.numbers import cell_text
from concrete_bench.report.sections import (
    Cell,
    Column,
    FileNames,
    RenderedFigure,
    RenderedTable,
    Section,
    blocks,
    slug,
)

# The size of a page in characters and in lines, at \footnotesize.
_PAGE_WIDTH, _PAGE_LINES = 76, 42
_EMS_A_CHARACTER = 0.54


def write_files(sections: Sequence[Section], names: FileNames, folder: Path) -> None:
    """Write every figure and table into a new folder, with ``tables.tex`` and ``tables.xlsx``."""
    for name in ("figures", "tables"):
        (folder / name).mkdir(parents=True)
    tables, typeset = [], []
    for section in sections:
        for item in (
            item for item in section.items if isinstance(item, RenderedFigure | RenderedTable)
        ):
            stem = folder / names.of(item)
            stem.parent.mkdir(exist_ok=True)
            if isinstance(item, RenderedFigure):
                for ending in (".svg", ".png"):
                    shutil.copyfile(item.svg.with_suffix(ending), stem.with_suffix(ending))
            else:
                tables.append((section.subject, item))
                typeset.append(latex_table(section.subject, item))
                stem.with_suffix(".tex").write_text(typeset[-1], encoding="utf-8")
                _write_csv(item, stem.with_suffix(".csv"))
    (folder / "tables.tex").write_text(latex_document(typeset), encoding="utf-8")
    _write_workbook(tables, folder / "tables.xlsx")


def _write_csv(table: RenderedTable, path: Path) -> None:
    def inert(cell: Cell) -> Cell:
        if isinstance(cell, str):
            return escape_formula(cell)
        return None if isinstance(cell, float) and math.isnan(cell) else cell

    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(map(inert, row) for row in table.lines)


def _write_workbook(tables: Sequence[tuple[str, RenderedTable]], path: Path) -> None:
    """Write a sheet of contents, and a sheet for each pair of a subject and a table."""
    options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    with xlsxwriter.Workbook(path, options) as book:
        bold, contents = book.add_format({"bold": True}), book.add_worksheet("Contents")
        contents.write_row(0, 0, ["Sheet", "Section", "Table"], bold)
        contents.set_column(0, 2, 45)
        for number, (subject, table) in enumerate(tables, 1):
            sheet = book.add_worksheet(f"{number} {slug(table.title)}"[:31])
            contents.write_row(number, 0, [sheet.name, subject, table.title])
            sheet.set_column(0, len(table.headers), 18)
            sheet.write_string(0, 0, f"{subject}: {table.title}", bold)
            sheet.write_string(1, 0, table.caption)
            for row, cells in enumerate(table.lines, 3):
                for column, cell in enumerate(cells):
                    if isinstance(cell, int | float) and math.isfinite(cell):
                        sheet.write_number(row, column, cell)
                    else:
                        sheet.write_string(row, column, cell_text(cell), bold if row == 3 else None)


def latex_table(subject: str, table: RenderedTable) -> str:
    """Return a table as LaTeX. If too wide or long, it goes on in more floats under one number."""
    pages: list[list[str]] = []
    lines_left = 0
    for block in blocks(table, _PAGE_WIDTH):
        lines_a_row = max(3 if column.wraps else 1 for column in block)
        most = _PAGE_LINES // lines_a_row - 4
        for start in range(0, len(block[0].cells) or 1, most):
            rows = range(start, min(start + most, len(block[0].cells)))
            if (lines := lines_a_row * len(rows) + 4) > lines_left:
                pages.append([])
                lines_left = _PAGE_LINES
            pages[-1].append(_tabular(block, rows))
            lines_left -= lines
    caption = f"{table.title} ({subject}). {table.caption}".strip()
    floats = []
    for number, tabulars in enumerate(pages):
        words = f"{table.title} (continued)." if number else caption
        floats.append(r"\begin{table}")
        if number:
            floats.append(r"\addtocounter{table}{-1}")
        floats += [
            rf"\caption[{{{latex_text(table.title)}}}]{{{latex_text(words)}}}",
            r"\centering\footnotesize\setlength{\tabcolsep}{3pt}\smallskip",
            "\\par\\medskip\n".join(tabulars),
            r"\end{table}",
        ]
    return "\n".join(floats) + "\n"


def latex_document(tables: Sequence[str]) -> str:
    """Return a LaTeX document of all the tables.

    XeLaTeX and LuaLaTeX get a font that has the script of the users' names.
    """
    body = "\\clearpage\n".join(tables) or "There are no tables.\n"
    families = [re.sub(r"[^\w -]", "", name) for name in fonts_for(body)[0]]
    wanted = ["Times New Roman", "DejaVu Sans", *families[:1]]
    # The last one that is installed wins.
    fonts = "".join(rf"\IfFontExistsTF{{{f}}}{{\setmainfont{{{f}}}}}{{}}" for f in wanted)
    unicode = "" if body.isascii() else rf"\ifdefined\Umathchar\usepackage{{fontspec}}{fonts}\fi"
    return f"\\documentclass{{article}}\n{unicode}\n\\begin{{document}}\n{body}\\end{{document}}\n"


def _tabular(block: Sequence[Column], rows: range) -> str:
    """Return some rows of a block of columns as a LaTeX ``tabular``."""

    def line(cells: Sequence[str]) -> str:
        return " & ".join(cells) + r" \\"

    lines = [
        rf"\begin{{tabular}}{{{''.join('r' if c.is_numeric else 'l' for c in block)}}}",
        r"\hline",
        line([_cell(column.header, column, "b") for column in block]),
        r"\hline",
        *(line([_cell(column.cells[row], column, "t") for column in block]) for row in rows),
        r"\hline",
        r"\end{tabular}",
    ]
    return "\n".join(lines)


def _cell(text: str, column: Column, anchor: str) -> str:
    """Return a cell as LaTeX, wrapped in a box if it is wider than its column."""
    typeset = latex_text(re.sub(r"^-(?=\d)", "−", text))
    if len(text) <= column.width:
        return typeset
    side = r"\raggedleft" if column.is_numeric else r"\raggedright"
    width = f"{_EMS_A_CHARACTER * column.width:.1f}em"
    return rf"\parbox[{anchor}]{{{width}}}{{{side}\strut {typeset}\strut}}"
