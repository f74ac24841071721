"""A table of ready-made text, as a terminal and a notebook show it."""

from __future__ import annotations

import html
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text


@dataclass(frozen=True, eq=False)
class TextTable:
    title: str
    cells: pd.DataFrame
    notes: Sequence[str] = ()
    #: Lines after the notes, which are no warnings.
    footer: Sequence[str] = ()

    def print(self, out: Console) -> None:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        table.add_column(self.cells.columns[0], overflow="fold")
        for name in self.cells.columns[1:]:
            table.add_column(name, justify="right", no_wrap=True)
        for row in self.cells.to_numpy():
            table.add_row(*map(Text, row))
        out.print(f"\n{self.title}", style="bold")
        if not self.cells.empty:
            out.print(table, soft_wrap=False)
        for note in self.notes:
            out.print(f"Note: {note}", style="yellow")
        for line in self.footer:
            out.print(line)

    def as_html(self) -> str:
        table = "" if self.cells.empty else self.cells.to_html(index=False, border=0)
        lines = paragraphs([*self.notes, *self.footer])
        return f"<p><b>{html.escape(self.title)}</b></p>{table}{lines}"


def paragraphs(lines: Sequence[str]) -> str:
    return "".join(f"<p>{html.escape(line)}</p>" for line in lines)
