"""Show text and tables on the page, with no part of them read as markup.

Streamlit reads its labels, captions and alerts as Markdown, in which a header could become a
link, an image or a formula. So whatever a user or a file has written is escaped here.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from html import escape
from typing import Literal

import pandas as pd
import streamlit as st

from concrete_bench.app.wording import app_text
from concrete_bench.core.data.checks import check_data
from concrete_bench.core.data.rows import Data
from concrete_bench.importer.layout import Table
from concrete_bench.terminal.commands import command_line

_HARMLESS = re.compile(r"(?!\d+[.)] )[^\W_]([^\W_]|[ ,()/%°+'=?]|(?<=[^\W_])[_.-](?=[^\W_]))*")
_MOST_ROWS_UNSCROLLED = 30
_MOST_CELLS = 12_000


def label(text: str) -> str:
    """Return Markdown that shows the text literally, for a widget's label.

    Risky text is set as code, because backslashes would not stop links and emoji.

    >>> label("Fly ash (kg/m³)"), label("*a* `b`"), label("www.a.org")
    ('Fly ash (kg/m³)', '`` *a* `b` ``', '` www.a.org `')
    """
    text = " ".join(text.split())
    if _HARMLESS.fullmatch(text) and "www." not in text.lower():
        return text
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}"


def text(body: str) -> None:
    """Show a paragraph."""
    st.html(f'<p class="cb-text">{escape(body)}</p>')


def note(body: str) -> None:
    """Show a paragraph in small print."""
    st.html(f'<p class="cb-note">{escape(body)}</p>')


def heading(body: str) -> None:
    """Show a heading."""
    st.html(f'<h3 class="cb-heading">{escape(body)}</h3>')


def notice(kind: Literal["error", "warning", "success", "info"], body: str) -> None:
    """Show a message in a box whose colour follows its ``kind``."""
    role = "alert" if kind == "error" else "status"
    st.html(f'<p class="cb-notice cb-{kind}" role="{role}">{escape(body)}</p>')


def bullets(lines: Iterable[str]) -> None:
    """Show a bulleted list, unless it is empty."""
    if items := "".join(f"<li>{escape(line)}</li>" for line in lines):
        st.html(f'<ul class="cb-list">{items}</ul>')


def figure(title: str, value: str) -> None:
    """Show a headline number with its title."""
    st.html(f'<p class="cb-figure"><span>{escape(title)}</span> <b>{escape(value)}</b></p>')


def table(cells: pd.DataFrame, has_numbers: bool = True) -> None:
    """Show a table. With ``has_numbers``, all columns but the first are aligned right."""

    def row(tag: str, values: Iterable[object]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(str(value))}</{tag}>' for value in values)}</tr>"

    look = " cb-numbers" if has_numbers else ""
    if len(cells) > _MOST_ROWS_UNSCROLLED:
        look += " cb-long"
    body = "".join(row("td", values) for values in cells.to_numpy(object))
    head = row("th", cells.columns)
    st.html(f'<div class="cb-table{look}"><table><thead>{head}</thead>{body}</table></div>')


def command(arguments: Iterable[str], introduction: str = "The command for this:") -> None:
    """Show a ``concrete-bench`` command for the user to copy."""
    note(introduction)
    st.code(command_line(arguments), language=None, wrap_lines=True)


def show_check(data: Data) -> None:
    """Show the findings of the data check."""
    heading("Data check")
    bullets(_findings(data))


@lru_cache(maxsize=2)
def _findings(data: Data) -> list[str]:
    return [app_text(note) for note in check_data(data)]


def show_cells(table: Table) -> None:
    """Show a file's cells as they were read."""
    _show("The file's cells", table.cells)


def show_rows(data: Data) -> None:
    """Show a data set's inputs and target."""
    rows = pd.concat([data.X, data.y], axis=1).set_axis(data.lines)
    _show("The rows, as models see them", rows.rename(columns=data.display_label))


def _show(title: str, rows: pd.DataFrame) -> None:
    """Show the first ``rows``, which are indexed by their lines in the file."""
    shown = rows.head(_MOST_CELLS // rows.shape[1] + 1).map(cell_text)
    heading(title)
    table(shown.reset_index(names="Line", allow_duplicates=True))
    if len(shown) < len(rows):
        note(f"These are the first {len(shown):,} of {len(rows):,} rows.")


def cell_text(value: object) -> str:
    """Return a value as text: empty if it is missing, and a float to seven digits."""
    if pd.isna(value):
        return ""
    return f"{value:.7g}" if isinstance(value, float) else str(value)
