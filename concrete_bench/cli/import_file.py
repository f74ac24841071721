"""Make a data set of a spreadsheet: CSV, TSV, ARFF, xlsx, xls, xlsb, ods or Parquet.

It asks about whatever is doubtful, prints what it understood, and writes a card to
conf/dataset/NAME.yaml.
"""

from __future__ import annotations

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from concrete_bench.cli.common import add_reading_arguments
from concrete_bench.core.interfaces import Dataset
from concrete_bench.core.registry import check_name, registry
from concrete_bench.errors import UserError
from concrete_bench.importer.card_dataset import own_card
from concrete_bench.terminal.commands import (
    command_line,
)


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of ``import`` to its parser."""
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--name", metavar="N", help="default: the file's name")
    card = parser.add_mutually_exclusive_group()
    card.add_argument("--force", action="store_true", help="replace a card of that name")
    card.add_argument(
        "--update", action="store_true", help="keep what that card says, and add what is new"
    )
    add_table_arguments(parser)


def add_table_arguments(parser: ArgumentParser) -> None:
    """Add the options that answer the importer's questions, shared with ``new-plugin``."""
    add = parser.add_argument
    add("-y", "--yes", action="store_true", help="accept the proposals for whatever is doubtful")
    for name, value, parse, purpose in (
        ("--column", "COL=WHAT", _pair, "what a column is, such as FA=fly_ash or WA=result"),
        (
            "--basis",
            "COL=WHAT",
            _pair,
            "what a figure is a share of or includes, such as RHA=binder",
        ),
        ("--blanks", "COL=WHAT", _pair, "what a column's blanks are: above, zero or missing"),
        ("--target", "COL", str, "the column to predict"),
        ("--ignore", "COL", str, "a column to skip"),
        ("--read-as", "TEXT=NUMBER", _pair, "what a cell stands for, such as 173~175=174"),
    ):
        text = f"{purpose} (may be repeated)"
        add(name, action="append", default=[], type=parse, metavar=value, help=text)
    add("--age", metavar="COL", help='the column of ages, or "A + B" for a sum')
    add("--tested-at", type=_positive, metavar="DAYS", help="the age, if it is in no column")
    add("--unit", default="", help="the target's unit, if its header has none")
    add(
        "--amounts",
        default="",
        metavar="UNIT",
        help="the amounts' unit, if their headers have none: kg/m3, lb/yd3 or batch",
    )
    add("--zero-strength", choices=("missing", "measured"), help="what a strength of 0 is")
    add("--interpolated", choices=("drop", "keep"), help="what to do with interpolated results")
    add("--specimen", default="", metavar="SHAPE", help='what was tested, such as "cube 150"')
    add("--convert-to", default="", metavar="SHAPE", help="convert to cylinder, cube or none")
    add("--factor", type=_positive, help="multiply by this to convert, not by the usual factor")
    add_reading_arguments(parser)
    add("--dates", choices=("day-first", "month-first"), help="how to read 03/04/2025")
    add("--simulated", action="store_true", help="the rows were not measured")
    add("--all-lines", action="store_true", help="name every line concerned")


def execute(options: Namespace) -> int:
    """Import the file, write its card, and print the commands to run next."""
    from concrete_bench.cli.interview import build_card
    from concrete_bench.importer.card import read_card
    from concrete_bench.importer.proposal.importer import default_data_set_name, write_card

    name = options.name or default_data_set_name(options.file)
    check_name(name, "data set")
    path = own_card(name)
    if path.exists() and not (options.force or options.update):
        raise UserError(
            f"{path} exists. Bring it up to date with --update, replace it with --force, or "
            "choose another --name.",
            code="card_exists",
        )
    if not path.exists() and name in registry().names(Dataset):
        if options.name:
            raise UserError(
                f"An installed data set is called '{name}'. Choose another --name.",
                code="name_taken",
            )
        return execute(Namespace(**vars(options) | {"name": f"my_{name}"}))
    if options.update and not path.exists():
        raise UserError(
            f"There is no card {path} to update. Give its --name, or leave out --update.",
            code="no_card",
        )
    card = build_card(options.file, options, read_card(path) if options.update else None)
    write_card(card, options.file, path)
    print(f"\nWrote {path}. To correct a column, put its header and its kind in:")
    again = ["import", str(options.file), "--name", name, "--update", "--column", "HEADER=KIND"]
    print(f"  {command_line(again)}\nThen compare models:")
    print(f"  concrete-bench run -m dataset={name} model=linear,m5p,monotone")
    return 0


def _pair(text: str) -> tuple[str, str]:
    """Parse a KEY=VALUE argument."""
    key, sign, value = text.rpartition("=")
    if not (sign and key):
        raise ArgumentTypeError(f"'{text}' needs an = between its two parts")
    return key, value


def _positive(text: str) -> float:
    """Parse a number above 0, written with a decimal point or comma."""
    if not re.fullmatch(r"\d*[.,]?\d+", text) or not (number := float(text.replace(",", "."))):
        raise ArgumentTypeError(f"'{text}' is not a number above 0")
    return number
