"""Write a table that a laboratory will open in a spreadsheet."""

from __future__ import annotations

from pathlib import Path

import pandas as pd

from concrete_bench.errors import UserError
from concrete_bench.results.escaping import inert_cells
from concrete_bench.system.atomic import replacing

_BATCH = "Batch weights"


def write_sheet(table: pd.DataFrame, path: Path, batch: pd.DataFrame | None = None) -> None:
    """A workbook opens at the ``batch`` weights, which are for people; programs read sheet one."""
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise UserError("The output must be a .csv or an .xlsx file.")
    with replacing(path) as draft, draft.open("wb") as file:
        if path.suffix.lower() == ".csv":
            # By this encoding's mark, Excel knows it.
            inert_cells(table).to_csv(file, index=False, encoding="utf-8-sig", float_format="%.10g")
        else:
            as_typed = {"options": {"strings_to_formulas": False, "strings_to_urls": False}}
            with pd.ExcelWriter(file, "xlsxwriter", engine_kwargs=as_typed) as book:
                table.to_excel(book, sheet_name="Mixes", index=False)
                if batch is not None:
                    numbers = batch.apply(pd.to_numeric, errors="coerce").astype(object)
                    cells = numbers.where(numbers.notna(), batch)
                    cells.to_excel(book, sheet_name=_BATCH, index=False)
                    book.sheets[_BATCH].activate()
                for sheet in book.sheets.values():
                    sheet.autofit()
