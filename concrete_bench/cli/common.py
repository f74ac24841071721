"""What several subcommands share."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from concrete_bench.errors import UserError

if TYPE_CHECKING:
    from rich.console import Console

    from concrete_bench.results.store import Store


def console() -> Console:
    """Print users' text as it is, and do not fold lines that go to a file."""
    from rich.console import Console

    width = None if sys.stdout.isatty() else 250
    return Console(markup=False, emoji=False, highlight=False, soft_wrap=True, width=width)


def add_results_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--output-dir",
        type=Path,
        default=Path("results"),
        metavar="FOLDER",
        help="the results folder (default: results)",
    )


def existing_store(options: Namespace) -> Store:
    from concrete_bench.results.store import Store

    store = Store(options.output_dir.absolute())
    if not (store.state.is_dir() or store.folder("").is_dir()):
        raise UserError(
            f"There are no results in {options.output_dir}. Make some with `concrete-bench run`, "
            "or name their folder with --output-dir."
        )
    return store


def add_reading_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--sheet", metavar="S", help="the sheet of a workbook")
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
