"""Show what a card makes of its table."""

from __future__ import annotations

import numpy as np
from rich import box
from rich.table import Table
from rich.text import Text

from concrete_bench.data.checks import check_data
from concrete_bench.data.rows import Data
from concrete_bench.system.console import console
from concrete_bench.tables.card import Card, Column
from concrete_bench.tables.units import unit_of


def print_reading(source: str, card: Card, data: Data, all_lines: bool) -> None:
    out = console()
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for heading in ("column", "kind", "role", "name", "values read"):
        table.add_column(heading, overflow="fold")
    for column in card.columns:
        cells = column.header, column.kind or "", column.role, column.name, _values(column, data)
        table.add_row(*map(Text, cells))
    out.print(f"Read {source}\n")
    out.print(table, soft_wrap=False)
    out.print("\nData check")
    for finding in check_data(data):
        out.print(f"- {finding.text(all_lines)}")


def _values(column: Column, data: Data) -> str:
    unit = unit_of(column.unit)
    if column.role == "target":
        age = "" if column.age is None else f"at {column.age:g} days"
        series = [
            f"{name} {level}" for name, level in (column.condition | column.ingredient).items()
        ]
        return ", ".join(filter(None, [unit.symbol, age, column.specimen, *series, *column.tests]))
    if column.role == "date":
        days = data.date
        return "none" if days is None else f"cast {np.nanmin(days)} to {np.nanmax(days)}"
    if not column.is_input or column.label not in data.X:
        return ""
    known = data.X[column.label].dropna()
    if column.text or known.empty:
        return f"{known.nunique()} kind(s)" if len(known) else "none"
    low, high = known.min(), known.max()
    in_file = _span(low / unit.factor, high / unit.factor, unit.symbol)
    return in_file if unit.factor == 1 else f"{in_file} ({_span(low, high, unit.standard)})"


def _span(low: float, high: float, unit: str) -> str:
    return f"{' to '.join(dict.fromkeys([f'{low:.5g}', f'{high:.5g}']))} {unit}".rstrip()
