"""Keep users' text as text in LaTeX and in CSV files that a spreadsheet will open."""

from __future__ import annotations

from collections.abc import Callable

import pandas as pd

_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # A bracket that starts a table's row would be read as an argument of the line break.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "\n": " ",
        # pdfLaTeX does not know these.
        "−": "$-$",
        "ρ": r"$\rho$",
        "′": "$'$",
        "₀": r"\textsubscript{0}",
        "₂": r"\textsubscript{2}",
    }
)
_LIVE_STARTS = tuple("=+-@\t\r'")


def latex_text(text: str) -> str:
    r"""Escape text.

    >>> print(latex_text("BA% a&b $x_1$"))
    BA\% a\&b \$x\_1\$
    """
    return text.translate(_LATEX)


def inert_cells(table: pd.DataFrame) -> pd.DataFrame:
    return _map_text(table, inert_text)


def inert_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{text}" if text.startswith(_LIVE_STARTS) else text


def original_cells(table: pd.DataFrame) -> pd.DataFrame:
    """Undo ``inert_cells``."""
    return _map_text(table, lambda text: text.removeprefix("'"))


def _map_text(table: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    def change_cell(cell: object) -> object:
        return change(cell) if isinstance(cell, str) else cell

    changed = table.rename(columns=change_cell)
    for position, dtype in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            changed.isetitem(position, table.iloc[:, position].map(change_cell))
    return changed
