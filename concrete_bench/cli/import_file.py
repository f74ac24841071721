"""Make a data set of a spreadsheet: CSV, TSV, xlsx, xls, ods or Parquet.

It prints what it understood, and writes an editable card to conf/dataset/NAME.yaml.
"""

from __future__ import annotations

import os
import re
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from concrete_bench.cli.common import add_reading_arguments
from concrete_bench.errors import UserError
from concrete_bench.plugin.card_dataset import CARD_FOLDER
from concrete_bench.plugin.interfaces import Dataset
from concrete_bench.plugin.registry import check_name, registry
from concrete_bench.system.console import console

if TYPE_CHECKING:
    from concrete_bench.data.rows import Data
    from concrete_bench.tables.card import Card


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--name", metavar="N", help="default: the file's name")
    parser.add_argument("--force", action="store_true", help="replace a card of that name")
    add_table_arguments(parser)


def add_table_arguments(parser: ArgumentParser) -> None:
    for flag, purpose in (("--target", "the column to predict"), ("--ignore", "a column to skip")):
        text = f"{purpose} (may be repeated)"
        parser.add_argument(flag, action="append", default=[], metavar="COL", help=text)
    parser.add_argument("--age", metavar="COL", help="the column of ages")
    parser.add_argument("--unit", default="", help="the target's unit, if its header has none")
    add_reading_arguments(parser)
    parser.add_argument("--simulated", action="store_true", help="the rows were not measured")
    parser.add_argument("--all-lines", action="store_true", help="name every line concerned")


def execute(options: Namespace) -> int:
    from concrete_bench.system.atomic import write_text
    from concrete_bench.tables.headers import words_of

    name = options.name or re.sub(r"^(?=\d|$)", "data_", _ascii(words_of(options.file.stem)))[:60]
    check_name(name, "data set")
    path = CARD_FOLDER / f"{name}.yaml"
    if path.exists() and not options.force:
        raise UserError(f"{path} exists. Choose another --name, or replace it with --force.")
    if not path.exists() and name in registry().names(Dataset):
        if options.name:
            raise UserError(f"An installed data set is called '{name}'. Choose another --name.")
        return execute(Namespace(**vars(options) | {"name": f"my_{name}"}))
    card = understand(options.file, options)
    file = options.file.absolute()
    if file.is_relative_to(Path.cwd()):
        # So that the working folder can be moved as a whole.
        file = Path(os.path.relpath(file, CARD_FOLDER.resolve()))
    write_text(path, card.model_copy(update={"file": file.as_posix()}).to_yaml())
    print(f"\nWrote {path}. Edit it if anything above is wrong, then:")
    print(f"  concrete-bench run -m dataset={name} model=linear,m5p,monotone")
    return 0


def understand(file: Path, options: Namespace) -> Card:
    """Read the whole file, so that no card is written for one that will not load."""
    from concrete_bench.tables.assemble import assemble
    from concrete_bench.tables.infer import Hints, infer_card

    hints = Hints(
        targets=options.target,
        ignore=options.ignore,
        missing=options.missing,
        sheet=options.sheet,
        age=options.age,
        unit=options.unit,
        decimal=options.decimal,
    )
    table, card = infer_card(file, hints)
    card = card.model_copy(update={"origin": "simulated" if options.simulated else "measured"})
    data = assemble(table, card)
    _print_reading(table.source, card, data, options.all_lines)
    return card.model_copy(update={"size": f"{len(data):,} rows"})


def _ascii(words: str) -> str:
    return "_".join(words.encode("ascii", "ignore").decode().split())


def _print_reading(source: str, card: Card, data: Data, all_lines: bool) -> None:
    from rich import box
    from rich.table import Table
    from rich.text import Text

    from concrete_bench.data.checks import check_data

    out = console()
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for heading in ("column", "role", "name", "unit", "values read"):
        table.add_column(heading, overflow="fold")
    for column in card.columns:
        values, name = "", column.name
        if column.is_input:
            known = data.X[column.label].dropna()
            values = (
                f"{known.nunique()} kinds" if column.text else f"{known.min():g} to {known.max():g}"
            )
        elif column.age is not None:
            name += f" at {column.age:g} days {column.specimen}"
        table.add_row(*map(Text, (column.header, column.role, name, column.unit, values)))
    out.print(f"Read {source}\n")
    out.print(table, soft_wrap=False)
    out.print("\nData check")
    for finding in check_data(data):
        out.print(f"- {finding.text(all_lines)}")
