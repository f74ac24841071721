"""Show what a card makes of its table."""

from __future__ import annotations

from rich import box
from rich.table import Table
from rich.text import Text

from concrete_bench.data.checks import check_data
from concrete_bench.data.rows import Data
from concrete_bench.system.console import console
from concrete_bench.tables.card import Card
from concrete_bench.tables.values_read import values_read


def print_reading(source: str, card: Card, data: Data, all_lines: bool) -> None:
    out = console()
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for heading in ("column", "kind", "role", "name", "values read"):
        table.add_column(heading, overflow="fold")
    for column in card.columns:
        facts = column.header, column.kind or "", column.role, column.name
        table.add_row(*map(Text, (*facts, values_read(column, data))))
    out.print(f"Read {source}\n")
    out.print(table, soft_wrap=False)
    out.print("\nData check")
    for finding in check_data(data):
        out.print(f"- {finding.text(all_lines)}")
