"""A table's rows, and its data check."""

from __future__ import annotations

from functools import lru_cache

import pandas as pd

from concrete_bench.app.screens import show
from concrete_bench.data.checks import check_data
from concrete_bench.data.rows import Data
from concrete_bench.tables.layout import Table

_MOST_CELLS = 12_000


def show_check(data: Data) -> None:
    show.heading("Data check")
    show.bullets(_findings(data))


@lru_cache(maxsize=2)
def _findings(data: Data) -> list[str]:
    return [finding.text() for finding in check_data(data)]


def show_cells(table: Table) -> None:
    _show("The file's cells", table.cells)


def show_rows(data: Data) -> None:
    rows = pd.concat([data.X, data.y], axis=1).set_axis(data.lines)
    _show("The rows, as models see them", rows.rename(columns=data.display_label))


def _show(title: str, rows: pd.DataFrame) -> None:
    """``rows`` are indexed by their line in the file."""
    shown = rows.head(_MOST_CELLS // rows.shape[1] + 1).map(cell_text)
    show.heading(title)
    show.table(shown.reset_index(names="Line", allow_duplicates=True))
    if len(shown) < len(rows):
        show.note(f"These are the first {len(shown):,} of {len(rows):,} rows.")


def cell_text(value: object) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.7g}" if isinstance(value, float) else str(value)
