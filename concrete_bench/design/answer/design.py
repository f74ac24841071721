"""The result of a design, and the writing of its mixes to a sheet."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from concrete_bench.core.escaping import escape_cells
from concrete_bench.core.files import replacing
from concrete_bench.core.store.result import Result
from concrete_bench.design.request import DesignRequest
from concrete_bench.errors import UserError

_BATCH = "Batch weights"


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    """A recommended mix and its alternatives, or the trial mixes if those were asked for.

    ``Study.design`` returns it.

    Attributes
    ----------
    request : DesignRequest
        The validated settings.
    run : Result
        The run whose model was used.
    required : float
        The mean strength to reach, in MPa on the tested specimens.
    mixes : DataFrame
        A row for each mix, the recommended one first, in a form that ``predict`` reads.
    batch : DataFrame
        The batch weights as text for people, with a column for each mix. It also has the units of
        the table's file.
    rules : DataFrame
        Each rule, with the first mix's value, its slack, whether it binds, and its source.
    best_tested : DataFrame
        The best tested mix that met the request, as one row; empty if none did.
    front : DataFrame
        The Pareto front: the mixes that no other beats in both footprint and assured strength.
    tested : DataFrame
        The CO₂, cost and measured strength of the tested mixes that the design could draw on.
    factors : DataFrame
        The densities, CO₂ factors and prices, with their sources.
    footprint_units : dict of str to str
        The units of ``co2`` and ``cost``.
    summary : list of str
        The answer in a few sentences.
    notes : list of Note
        The assumptions and cautions.
    tested_rows : DataFrame
        The table's rows under the headers of the sheet of trials; empty without trials.
    folder : Path or None
        Where the design's page and files are saved.

    Examples
    --------
    Design a mix with a mean strength of 40 MPa and no slag::

        import concrete_bench as cb

        study = cb.run_study(dataset="yeh", model="abrams")
        design = study.design(strength=40, without=["slag"])
        print(design.recommended[["cement", "water", "lower_bound", "co2"]])
        design.save("mixes.xlsx")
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
    footprint_units: dict[str, str]
    summary: list[str]
    notes: list[str]
    tested_rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    folder: Path | None = None

    @property
    def recommended(self) -> pd.Series:
        """The first row of ``mixes``: the recommended mix, or the first trial."""
        return self.mixes.iloc[0]

    @property
    def simulated(self) -> bool:
        """Whether the run was fitted to simulated data."""
        return self.run.request.simulated

    def save(self, path: str | Path, with_tested: bool = False) -> None:
        """Write ``mixes`` to a file. A workbook also gets the batch weights, except for trials.

        Parameters
        ----------
        path : str or Path
            A ``.csv`` or ``.xlsx`` file.
        with_tested : bool, default False
            Whether to write the table's own rows below the trials.

        Raises
        ------
        UserError
            If the file is of another type, or ``with_tested`` is set without trials or for
            simulated data.
        """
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
    """Write a table to a .csv or .xlsx file.

    A workbook gets any ``batch`` weights as a second sheet and opens there, since those are for
    people. Programs read the first sheet.
    """
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise UserError("The output must be a .csv or an .xlsx file.", code="output_type")
    with replacing(path) as draft, draft.open("wb") as file:
        if path.suffix.lower() == ".csv":
            # Excel needs the byte order mark to recognise UTF-8.
            escape_cells(table).to_csv(
                file, index=False, encoding="utf-8-sig", float_format="%.10g"
            )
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
