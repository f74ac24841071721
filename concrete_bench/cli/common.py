"""Arguments and helpers that several subcommands share."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from concrete_bench.errors import UserError
from concrete_bench.terminal.commands import in_terminal

if TYPE_CHECKING:
    from concrete_bench.core.sweep.events import Listener
    from concrete_bench.study import Study


def listener_of(options: Namespace) -> Listener:
    """Return the listener for a command's events: the caller's, or else a terminal printer."""
    from concrete_bench.terminal.console import Printer

    return options.listener or Printer(in_terminal)


def study_of(options: Namespace) -> Study:
    """Open the study in ``--output-dir``, with the plugin files that ``--plugins`` names."""
    from concrete_bench.study import open_study

    return open_study(options.output_dir, options.plugins, listener_of(options))


def add_output_arguments(parser: ArgumentParser) -> None:
    """Add ``--output`` and ``--force``."""
    parser.add_argument("-o", "--output", type=Path, help="write a .csv or .xlsx file")
    parser.add_argument("--force", action="store_true", help="replace the output file")


def check_output(options: Namespace, mixes: Path | None) -> None:
    """Raise UserError if ``--output`` is not .csv or .xlsx, or would overwrite a file.

    ``--force`` allows overwriting any file except ``mixes``, the command's input.
    """
    output = options.output
    if output is None:
        return
    if output.suffix.lower() not in (".csv", ".xlsx"):
        raise UserError("The output must be a .csv or an .xlsx file.", code="output_type")
    if output.exists() and mixes and mixes.exists() and output.samefile(mixes):
        raise UserError(
            "The output would replace the file of mixes. Choose another name.",
            code="output_is_input",
        )
    if output.exists() and not options.force:
        raise UserError(
            f"{output} exists. Choose another name, or replace it with --force.",
            code="output_exists",
        )


def add_results_argument(parser: ArgumentParser) -> None:
    """Add ``--output-dir``, the results folder."""
    parser.add_argument(
        "--output-dir",
        type=Path,
        default=Path("results"),
        metavar="FOLDER",
        help="the results folder (default: results)",
    )


def add_plugins_argument(parser: ArgumentParser) -> None:
    """Add ``--plugins``."""
    parser.add_argument(
        "--plugins",
        action="append",
        default=[],
        metavar="FILE",
        help="a Python file of plugins, or the path of a regressor to trust (may be repeated)",
    )


def add_reading_arguments(parser: ArgumentParser) -> None:
    """Add the options for reading a table: sheet, encoding, missing values and decimal mark."""
    parser.add_argument("--sheet", metavar="S", help="the sheet of a workbook")
    parser.add_argument(
        "--encoding",
        metavar="NAME",
        help="of a text file that is not in UTF-8, UTF-16 or Windows-1252, such as gb18030",
    )
    parser.add_argument(
        "--missing",
        action="append",
        default=[],
        metavar="VALUE",
        help="a value that means not measured, such as -1 (may be repeated)",
    )
    parser.add_argument(
        "--decimal", choices=("point", "comma"), help="the decimal mark, if the file leaves doubt"
    )
