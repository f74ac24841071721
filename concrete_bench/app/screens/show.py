"""Put text on the page as text.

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
    """Give Markdown that shows this text. Backslashes would not stop links and emoji; code does.

    >>> label("Fly ash (kg/m³)"), label("*a* `b`"), label("www.a.org")
    ('Fly ash (kg/m³)', '`` *a* `b` ``', '` www.a.org `')
    """
    text = " ".join(text.split())
    if _HARMLESS.fullmatch(text) and "www." not in text.lower():
        return text
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}"


def text(body: str) -> None:
    st.html(f'<p class="cb-text">{escape(body)}</p>')


def note(body: str) -> None:
    st.html(f'<p class="cb-note">{escape(body)}</p>')


def heading(body: str) -> None:
    st.html(f'<h3 class="cb-heading">{escape(body)}</h3>')


def notice(kind: Literal["error", "warning", "success", "info"], body: str) -> None:
    role = "alert" if kind == "error" else "status"
    st.html(f'<p class="cb-notice cb-{kind}" role="{role}">{escape(body)}</p>')


def bullets(lines: Iterable[str]) -> None:
    if items := "".join(f"<li>{escape(line)}</li>" for line in lines):
        st.html(f'<ul class="cb-list">{items}</ul>')


def figure(title: str, value: str) -> None:
    st.html(f'<p class="cb-figure"><span>{escape(title)}</span> <b>{escape(value)}</b></p>')


def table(cells: pd.DataFrame, has_numbers: bool = True) -> None:
    """With ``has_numbers``, all columns but the first are set to the right."""

    def row(tag: str, values: Iterable[object]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(str(value))}</{tag}>' for value in values)}</tr>"

    look = " cb-numbers" * has_numbers + " cb-long" * (len(cells) > _MOST_ROWS_UNSCROLLED)
    body = "".join(row("td", values) for values in cells.to_numpy(object))
    head = row("th", cells.columns)
    st.html(f'<div class="cb-table{look}"><table><thead>{head}</thead>{body}</table></div>')


def command(arguments: Iterable[str], introduction: str = "The command for this:") -> None:
    note(introduction)
    st.code(command_line(arguments), language=None, wrap_lines=True)


def show_check(data: Data) -> None:
    heading("Data check")
    bullets(_findings(data))


@lru_cache(maxsize=2)
def _findings(data: Data) -> list[str]:
    return [app_text(note) for note in check_data(data)]


def show_cells(table: Table) -> None:
    _show("The file's cells", table.cells)


def show_rows(data: Data) -> None:
    rows = pd.concat([data.X, data.y], axis=1).set_axis(data.lines)
    _show("The rows, as models see them", rows.rename(columns=data.display_label))


def _show(title: str, rows: pd.DataFrame) -> None:
    """``rows`` are indexed by their line in the file."""
    shown = rows.head(_MOST_CELLS // rows.shape[1] + 1).map(cell_text)
    heading(title)
    table(shown.reset_index(names="Line", allow_duplicates=True))
    if len(shown) < len(rows):
        note(f"These are the first {len(shown):,} of {len(rows):,} rows.")


def cell_text(value: object) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.7g}" if isinstance(value, float) else str(value)
