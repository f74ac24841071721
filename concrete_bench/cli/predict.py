"""Predict the strength of new mixes with a stored run's final model."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from concrete_bench.cli.common import (
    add_output_arguments,
    add_plugins_argument,
    add_reading_arguments,
    add_results_argument,
    check_output,
    study_of,
)
from concrete_bench.terminal.commands import terminal_text
from concrete_bench.terminal.console import console

if TYPE_CHECKING:
    import pandas as pd


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of ``predict`` to its parser."""
    parser.add_argument("run", metavar="RUN", help="`best`, a model, or a run's name or id")
    parser.add_argument("file", type=Path, metavar="FILE", help="a table of new mixes")
    add_output_arguments(parser)
    parser.add_argument(
        "--study",
        metavar="NAME",
        help="the laboratory to answer for, in a table of several (default: the file's, or `new`)",
    )
    parser.add_argument(
        "--lower-bound",
        type=float,
        metavar="LEVEL",
        help="also give the strength that this share of results should reach, such as 0.95",
    )
    add_results_argument(parser)
    add_plugins_argument(parser)
    add_reading_arguments(parser)


def execute(options: Namespace) -> int:
    """Predict each mix in the file, and print the predictions or write them to ``--output``."""
    # One BLAS thread, as in fitting: idle threads would only busy-wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from concrete_bench.importer.layout import read_table
    from concrete_bench.importer.values import ColumnReader
    from concrete_bench.prediction.answers import write_answers

    check_output(options, options.file)
    predictor = study_of(options).predictor(options.run, study=options.study)
    result, out = predictor.result, console()
    table = read_table(options.file, options.sheet, options.encoding, are_to_predict=True)
    answers = predictor.predict(
        table, options.missing, options.decimal, lower_bound=options.lower_bound
    )
    out.print(f"Run {result.name}: {result.data.label(result.data.target)}")
    for note in answers.attrs["notes"]:
        out.print(f"Note: {terminal_text(note)}")
    answers.attrs = {}
    if options.output is None:
        _print_predictions(answers, result.data.unit)
    else:
        write_answers(ColumnReader(table, decimal=options.decimal), answers, result, options.output)
        outside = int((answers["outside_domain"] != "").sum())
        count = "1 mix" if len(answers) == 1 else f"{len(answers)} mixes"
        out.print(f"Wrote {count} to {options.output}; {outside} outside the tested domain.")
    return 0


def _print_predictions(answers: pd.DataFrame, unit: str) -> None:
    """Print each mix's prediction, its interval, its domain check and the nearest tested mix."""
    from concrete_bench.prediction.answers import LOWER_BOUND, strength_texts
    from concrete_bench.prediction.predictor import mix_label

    def strength(row: dict[str, Any], ending: str = "") -> str:
        value, *ends = strength_texts(row, ending)
        return f"{value} ({' to '.join(ends)})" if ends else value

    # Columns such as "predicted (psi)" repeat the prediction in another unit.
    endings = [name.removeprefix("predicted") for name in answers if name.startswith("predicted (")]
    lines, has_several_studies = [], "study" in answers and answers["study"].nunique() > 1
    for line, row in zip(answers.index, answers.to_dict("records"), strict=True):
        own = "".join(f" {unit} = {strength(row, e)} {e[2:-1]}" for e in endings)
        reasons = row["outside_domain"]
        domain = f"OUTSIDE the tested domain: {reasons}" if reasons else "inside the tested domain"
        label = mix_label(line, row.get("mix", ""))
        label += f", study {row['study']}" if has_several_studies else ""
        lines.append(f"\n{label}: {strength(row)}{own}, {domain}")
        if LOWER_BOUND in row:
            own = "".join(f" {unit} = {row[LOWER_BOUND + e]:.4g} {e[2:-1]}" for e in endings)
            lines.append(f"  lower bound: {row[LOWER_BOUND]:.2f}{own}")
        if row.get("early_result"):
            alone = f"from the mix alone, {row['from_mix_alone']:.2f}"
            lines.append(f"  uses {row['early_result']}; {alone}")
        lines.append(f"  nearest tested: {row['nearest_tested']}")
    print("\n".join(lines))
