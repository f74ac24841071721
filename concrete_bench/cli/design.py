"""Design the mix with the least CO₂ or cost that meets a specification, or the next trials.

Examples:
  concrete-bench design best --strength C30/37 --specimen cube --exposure XC4 -o mixes.csv
  concrete-bench design best --strength 38 --trials 4 -o trials.xlsx
"""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from concrete_bench.cli.common import (
    add_output_arguments,
    add_plugins_argument,
    add_reading_arguments,
    add_results_argument,
    check_output,
    study_of,
)
from concrete_bench.design.request import DesignRequest
from concrete_bench.errors import UserError
from concrete_bench.terminal.commands import flag, terminal_text
from concrete_bench.terminal.console import console

_OTHER_SPELLINGS = {"minimise": ["--minimize"]}


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of ``design``, including a flag for each field of ``DesignRequest``."""
    parser.add_argument("run", metavar="RUN", help="`best`, a model, or a run's name or id")
    for name, setting in DesignRequest.model_fields.items():
        assert isinstance(setting.json_schema_extra, dict) and setting.description
        is_repeated = isinstance(setting.default, dict | tuple)
        meaning = setting.description.replace("%", "%%")
        parser.add_argument(
            flag(name),
            *_OTHER_SPELLINGS.get(name, ()),
            metavar=str(setting.json_schema_extra["placeholder"]),
            required=setting.is_required(),
            action="append" if is_repeated else "store",
            help=f"{meaning} (may be repeated)" if is_repeated else meaning,
        )
    parser.add_argument("--candidates", type=Path, metavar="FILE", help="choose among these mixes")
    add_output_arguments(parser)
    parser.add_argument(
        "--with-tested",
        action="store_true",
        help="write the table's rows below the trials, so that the sheet is the next table",
    )
    add_results_argument(parser)
    add_plugins_argument(parser)
    add_reading_arguments(parser)


def execute(options: Namespace) -> int:
    """Design the mixes, print them, and save them if ``--output`` is given."""
    # One BLAS thread, as in fitting: idle threads would only busy-wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from concrete_bench.design.answer.page import PAGE, text_tables
    from concrete_bench.importer.layout import read_table
    from concrete_bench.importer.values import ColumnReader

    check_output(options, options.candidates)
    if options.with_tested and not (options.trials and options.output):
        raise UserError("--with-tested needs --trials and --output.", code="needs_setting")
    settings, study = _settings(options), study_of(options)
    candidates = None
    if options.candidates:
        table = read_table(options.candidates, options.sheet, options.encoding, are_to_predict=True)
        candidates = ColumnReader(
            table, tuple(options.missing), options.decimal, notes=list(table.notes)
        )
    design, out = study.design(options.run, candidates=candidates, **settings), console()

    out.print(f"Run {design.run.name}: {design.run.data.label(design.run.data.target)}")
    out.print(*map(terminal_text, design.summary), sep="\n")
    for text_table in text_tables(design):
        text_table.print(out)
    out.print()
    for note in design.notes:
        out.print(f"Note: {terminal_text(note)}")
    if design.folder:
        out.print(f"Page: {design.folder / PAGE}")
    if options.output:
        design.save(options.output, options.with_tested)
        out.print(f"Wrote {options.output}.")
    if options.trials:
        out.print(_next_step(options))
    return 0


def _settings(options: Namespace) -> dict[str, Any]:
    """Return the fields of ``DesignRequest`` that were given on the command line."""
    settings = {}
    for name, setting in DesignRequest.model_fields.items():
        if (given := getattr(options, name)) is not None:
            settings[name] = (
                _pairs(flag(name), given) if isinstance(setting.default, dict) else given
            )
    return settings


def _pairs(option: str, given: list[str]) -> dict[str, str]:
    """Parse the NAME=VALUE arguments of a repeated option into a dict."""
    pairs = {}
    for text in given:
        name, _, value = (part.strip() for part in text.rpartition("="))
        if not (name and value):
            raise UserError(
                f"{option} takes NAME=VALUE, with no spaces, and not '{text}'.", code="not_a_pair"
            )
        if name in pairs:
            raise UserError(f"{option} names {name} twice.", code="named_twice")
        pairs[name] = value
    return pairs


def _next_step(options: Namespace) -> str:
    """Return the advice on what to do with the trial mixes."""
    if options.with_tested:
        return "Fill in the results, then import the sheet and run a model on it."
    if options.output:
        return (
            "Fill in the results, and add the rows to your table. With --with-tested, the sheet "
            "holds that table too, ready to import."
        )
    return "For a sheet to fill in and import, add --output trials.xlsx --with-tested."
