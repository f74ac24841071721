"""What a design gives, as tables and sentences."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from concrete_bench.core.escaping import inert_cells
from concrete_bench.core.files import replacing
from concrete_bench.core.store.result import Result
from concrete_bench.design.request import DesignRequest
from concrete_bench.errors import UserError

_BATCH = "Batch weights"


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    """A recommended mix and its alternatives or, if trials were asked for, those.

    Attributes
    ----------
    run : The run whose model answered.
    required : The mean strength to reach, in MPa on the tested specimens.
    mixes : A row for each mix, the recommended one first, as ``predict`` reads it.
    batch : The same for reading, a column for each mix, in the table's own units too.
    rules : Each rule with the first mix's value, its slack, whether it binds, and its source.
    best_tested : The best tested mix that met the request, as a row; empty if none did.
    front : The mixes that no other beats in both footprint and assured strength.
    tested : The footprints and measured strengths of the tested mixes.
    factors : The densities, CO₂ factors and prices, with their sources.
    summary : The answer in a few sentences.
    notes : What to bear in mind.
    """

    request: DesignRequest
    run: Result
    required: float
    mixes: pd.DataFrame
    batch: pd.DataFrame
    rules: pd.DataFrame
    best_tested: pd.DataFrame
    front: pd.DataFrame
    tested: pd.DataFrame
    factors: pd.DataFrame
    #: By ``co2`` and ``cost``.
    footprint_units: dict[str, str]
    summary: list[str]
    notes: list[str]
    #: The table's rows, under the headers of a sheet of trials.
    tested_rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    #: Where its page and files are kept.
    folder: Path | None = None

    @property
    def recommended(self) -> pd.Series:
        return self.mixes.iloc[0]

    @property
    def simulated(self) -> bool:
        return self.run.request.simulated

    def save(self, path: str | Path, with_tested: bool = False) -> None:
        """Write ``mixes`` to a .csv or .xlsx file; below trials, the tested rows too if asked."""
        if with_tested and not self.request.trials:
            raise UserError("The tested rows go only below trials.", code="needs_trials")
        if with_tested and self.simulated:
            raise UserError(
                "The table's rows are SIMULATED, and must not be mixed with results.",
                code="simulated_rows",
            )
        rows = [self.mixes, self.tested_rows] if with_tested else [self.mixes]
        mark = {"": "From SIMULATED data"} if self.simulated else {}
        # A sheet of trials is to be imported, which a second table would complicate.
        batch = None if self.request.trials else self.batch.rename(columns=mark)
        write_sheet(pd.concat(rows, ignore_index=True), Path(path), batch)

    def __repr__(self) -> str:
        return "\n".join([*self.summary, "", self.batch.to_string(index=False), "", *self.notes])


def write_sheet(table: pd.DataFrame, path: Path, batch: pd.DataFrame | None = None) -> None:
    """A workbook opens at the ``batch`` weights, which are for people; programs read sheet one."""
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise UserError("The output must be a .csv or an .xlsx file.", code="output_type")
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
