"""Predict the strength of new mixes with a stored run's final model."""

from __future__ import annotations

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from concrete_bench.cli.common import (
    add_reading_arguments,
    add_results_argument,
    console,
    existing_store,
)
from concrete_bench.errors import UserError

if TYPE_CHECKING:
    import pandas as pd

    from concrete_bench.results.result import Result


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run's name, its id, or `best`")
    parser.add_argument("file", type=Path, metavar="FILE", help="a table of new mixes")
    parser.add_argument("-o", "--output", type=Path, help="write a .csv or .xlsx file")
    parser.add_argument("--force", action="store_true", help="replace the output file")
    add_results_argument(parser)
    add_reading_arguments(parser)


def execute(options: Namespace) -> int:
    from concrete_bench.prediction.predictor import predict_mixes, remarks
    from concrete_bench.results.lookup import find_run
    from concrete_bench.tables.layout import read_table
    from concrete_bench.tables.new_mixes import read_new_mixes
    from concrete_bench.tables.values import ColumnReader

    _check_output(options)
    store, wanted = existing_store(options), options.run
    if re.fullmatch("[0-9a-f]{32}", wanted):
        from concrete_bench.tracking.background import tracking

        with tracking(store) as tracker:
            wanted = tracker.key_of(wanted) or wanted
    result, out = find_run(store, wanted), console()
    table = read_table(options.file, options.sheet)
    reader = ColumnReader(table, tuple(options.missing), options.decimal, list(table.notes))
    X = read_new_mixes(reader, result.data, result.record.inputs)
    answers = predict_mixes(result, X)
    out.print(f"Run {result.name}: {result.data.label(result.data.target)}")
    for remark in [*remarks(result), *(note.text() for note in reader.notes)]:
        out.print(f"Note: {remark}")
    if options.output is None:
        _print(answers)
    else:
        _write(table.cells, answers, result, options.output)
        outside = int((answers["outside_domain"] != "").sum())
        out.print(f"Wrote {len(X)} mixes to {options.output}; {outside} outside the tested domain.")
    return 0


def _check_output(options: Namespace) -> None:
    output = options.output
    if output is None:
        return
    if output.suffix.lower() not in (".csv", ".xlsx"):
        raise UserError("The output must be a .csv or an .xlsx file.")
    if output.exists() and options.file.exists() and output.samefile(options.file):
        raise UserError("The output would replace the file of mixes. Choose another name.")
    if output.exists() and not options.force:
        raise UserError(f"{output} exists. Choose another name, or replace it with --force.")


def _print(answers: pd.DataFrame) -> None:
    for line, row in answers.iterrows():
        interval = f" ({row['lower']:.2f} to {row['upper']:.2f})" if "lower" in row else ""
        reasons = row["outside_domain"]
        domain = f"OUTSIDE the tested domain: {reasons}" if reasons else "inside the tested domain"
        print(f"\nline {line}: {row['predicted']:.2f}{interval}, {domain}")
        print(f"  nearest tested: {row['nearest_tested']}")


def _write(cells: pd.DataFrame, answers: pd.DataFrame, result: Result, path: Path) -> None:
    from concrete_bench.results.escaping import inert_cells
    from concrete_bench.system.atomic import replacing
    from concrete_bench.tables.cells import read_cell

    def plain(cell: str | float) -> str | float:
        reading = read_cell(cell)
        is_plain = reading.kind == "number" and not (reading.ambiguous or reading.unit)
        return reading.value(None) if is_plain else cell

    facts = {"unit": result.data.unit, "run": result.name, "origin": result.data.origin}
    answers = answers.assign(**facts)
    table = cells.map(plain).rename(columns={name: f"{name} (given)" for name in answers})
    table = table.join(answers)
    with replacing(path) as draft, draft.open("wb") as file:
        if path.suffix.lower() == ".csv":
            inert_cells(table).to_csv(file, index=False, encoding="utf-8-sig")
        else:
            as_text = {"options": {"strings_to_formulas": False, "strings_to_urls": False}}
            table.to_excel(file, index=False, engine="xlsxwriter", engine_kwargs=as_text)
