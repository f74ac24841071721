"""Escape users' text for LaTeX, and for CSV files that a spreadsheet will open."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable

import pandas as pd
from anyascii import anyascii

_GREEK = {c: unicodedata.name(c).split()[-1].lower() for c in "αβγδεηθκμνπρστφχψω"}
_GREEK |= {"λ": "lambda", "µ": "mu", "Δ": "Delta", "Σ": "Sigma", "Φ": "Phi", "Ω": "Omega"}
_SIGNS = {"±": "pm", "×": "times", "·": "cdot", "≤": "le", "≥": "ge", "≈": "approx", "√": "surd"}
_LATEX = {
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
    **{letter: f"$\\{name}$" for letter, name in (_GREEK | _SIGNS).items()},
    **{digit: rf"\textsubscript{{{n}}}" for n, digit in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{digit: rf"\textsuperscript{{{n}}}" for n, digit in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    "−": "$-$",
    "–": "--",
    "′": "$'$",
    "°": r"$^\circ$",
    "∞": r"$\infty$",
}
# Accented letters that pdfLaTeX sets with no package.
_ACCENTED = "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿČčĞğİıŁłŐőŘřŞşŠšŽž"
_OTHER_SCRIPT = re.compile(f"([^ -~{_ACCENTED}{re.escape(''.join(_LATEX))}]+)")
_ESCAPES = str.maketrans(_LATEX)
# The apostrophe is escaped too, so that the escaping can be undone.
_FORMULA_STARTS = tuple("=+-@\t\r'")


def latex_text(text: str) -> str:
    r"""Escape text for LaTeX.

    pdfLaTeX stops at any script but Latin, so it gets such words transliterated.

    >>> print(latex_text("BA% a&b $x_1$"))
    BA\% a\&b \$x\_1\$
    >>> print(latex_text("水泥"))
    {\ifdefined\Umathchar 水泥\else ShuiNi\fi}
    """
    text = "".join(" " if unicodedata.category(c) == "Cc" else c for c in text)
    return "".join(
        rf"{{\ifdefined\Umathchar {piece}\else {anyascii(piece).translate(_ESCAPES)}\fi}}"
        if place % 2
        else piece.translate(_ESCAPES)
        for place, piece in enumerate(_OTHER_SCRIPT.split(text))
    )


def escape_cells(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table with ``escape_formula`` applied to its headers and text cells."""
    return _map_text(table, escape_formula)


def escape_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text


def unescape_cells(table: pd.DataFrame) -> pd.DataFrame:
    """Undo ``escape_cells``."""
    return _map_text(table, lambda text: text.removeprefix("'"))


def _map_text(table: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    """Return a table with a function applied to its headers and text cells."""

    def change_cell(cell: object) -> object:
        return change(cell) if isinstance(cell, str) else cell

    changed = table.rename(columns=change_cell)
    for position, dtype in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            changed.isetitem(position, table.iloc[:, position].map(change_cell))
    return changed
