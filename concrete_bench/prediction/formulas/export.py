"""Write a fitted regressor's formula in every form, after checking it against ``predict``."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sympy
import xlsxwriter
from numpy.typing import NDArray

from concrete_bench.columns import POSITIVE
from concrete_bench.core.data.rows import Data
from concrete_bench.core.evaluation.fitting import predict
from concrete_bench.errors import UserError
from concrete_bench.estimators import learned_levels
from concrete_bench.notes import name_lines
from concrete_bench.prediction.formulas import printers
from concrete_bench.prediction.formulas.printers import as_excel
from concrete_bench.prediction.formulas.steps import (
    Steps,
    Variable,
    rounded,
    split_into_steps,
    step_values,
    variables_of,
)
from concrete_bench.prediction.impossible import impossibilities

_CHECKED_ROWS = 2_000
# Tolerances, as shares of the largest strength: for the exact forms, and for the typeset ones.
_EXACT, _TYPESET = 1e-6, 1e-4

_WHERE = "<math><mtext>where</mtext></math>"

_NUMBER = """

def number(mix, name, positive=False):
    values = np.asarray(mix[name], dtype=float)
    if np.isnan(values).any() or (positive and (values <= 0).any()):
        raise ValueError(f"Each mix needs {name}" + " above 0" * positive)
    return values
"""
_LEVEL = """

def is_level(mix, name, level, known):
    def spelled(text):
        return text if text in known else spellings.get(" ".join(str(text).split()).casefold())

    spellings = {text.casefold(): text for text in known}
    levels = np.vectorize(spelled, otypes=[object])(mix[name])
    if not all(levels.flat):
        raise ValueError(f"{name} must be one of {known}")
    return (levels == level) * 1.0
"""

_RESULT_ROW, _FIRST_INPUT_ROW = 3, 6


def export_formula(regressor: Any, data: Data, folder: Path) -> None:
    """Write ``formula.txt``, ``.tex``, ``.mathml``, ``.py`` and ``.xlsx``."""
    data = data.take(np.flatnonzero(~data.held_out))
    expression, where = _formula_of(regressor, data)
    symbols = set().union(*(part.free_symbols for part in (expression, *where.values())))
    variables = variables_of({symbol.name for symbol in symbols} - set(where), data.X)
    if empty := [v.column for v in variables if data.X[v.column].isna().all()]:
        raise UserError(
            f"It needs '{empty[0]}', which has no value in any row.", code="empty_input"
        )
    steps = [*where.items(), *split_into_steps(expression, data.target, taken=[*data.X, *where])]
    short = _checked_and_rounded(steps, variables, regressor, data)
    remark = "The formula holds only within the ranges that it was fitted on."
    remark = f"Fitted to SIMULATED data. {remark}" if data.simulated else remark
    texts = {
        "txt": _text(steps, variables, data, remark),
        "py": _python(steps, variables, data, remark, regressor),
        "tex": f"% {remark}\n" + "".join(_with_where(short, len(where), _equation, "where\n")),
        "mathml": "<br/>".join(_with_where(short, len(where), printers.as_mathml, _WHERE)),
    }
    for ending, text in texts.items():
        (folder / f"formula.{ending}").write_text(text, encoding="utf-8")
    _write_workbook(folder / "formula.xlsx", steps, variables, data, remark)


def _formula_of(regressor: Any, data: Data) -> tuple[Any, dict[str, Any]]:
    """Return the regressor's formula, and the definitions of any named quantities in it."""
    if hasattr(regressor, "short_formula"):
        expression, where = regressor.short_formula()
        if set(where).isdisjoint([*data.X, data.target]):
            return sympy.sympify(expression, strict=True), where
    return sympy.sympify(regressor.formula(), strict=True), {}


def _with_where(steps: Steps, named: int, write: Callable[[str, Any], str], word: str) -> list[str]:
    """Write the steps as a paper does: the formula, ``word``, and the ``named`` quantities."""
    lines = [write(name, step) for name, step in steps]
    return [*lines[named:], word, *lines[:named]] if named else lines


def _checked_and_rounded(
    steps: Steps, variables: Sequence[Variable], regressor: Any, data: Data
) -> Steps:
    """Return the steps with their constants rounded as far as the predictions allow.

    Raise UserError if even the exact formula does not give the regressor's predictions.
    """
    X = data.X.head(_CHECKED_ROWS)
    inputs = {variable.name: variable.values(X).to_numpy(float) for variable in variables}
    # A formula has no answer for a row with a gap, nor for a level too rare to have a symbol.
    usable = np.ones(len(X), bool)
    for column in {variable.column for variable in variables}:
        is_numeric = column in data.numeric
        known = X[column].notna() if is_numeric else X[column].isin(_levels(regressor, X, column))
        usable &= known.to_numpy()
    expected = predict(regressor, X)

    def differs(candidate: Steps, share: float) -> NDArray[np.bool_]:
        gaps = np.abs(step_values(candidate, inputs)[-1] - expected)
        return usable & ~(gaps <= share * max(np.abs(expected).max(), 1e-300))

    if (is_off := differs(steps, _EXACT)).any():
        others = np.flatnonzero(~is_off)
        causes = impossibilities(X[is_off], data.take(others) if len(others) else data)
        raise UserError(
            "The model's formula() does not give the numbers that its predict() does, at "
            + name_lines(data.lines[: len(X)][is_off])
            + "".join(f". On line {data.lines[row]}, {why}" for row, why in causes.head(1).items()),
            code="formula_differs",
        )
    candidates = (rounded(steps, digits) for digits in range(4 if usable.any() else 15, 16))
    return next((short for short in candidates if not differs(short, _TYPESET).any()), steps)


def _levels(regressor: Any, X: pd.DataFrame, column: str) -> list[str]:
    """Return the levels of a text input that the regressor knows."""
    return learned_levels(regressor, X).get(column) or sorted(X[column].dropna().unique())


def _text(steps: Steps, variables: Sequence[Variable], data: Data, remark: str) -> str:
    """Return the formula as plain text, followed by its inputs' ranges."""
    lines = [f"{printers.bracketed(name)} = {printers.as_text(step)}" for name, step in steps]
    lines += ["", f"The result is {data.label(data.target)}. {remark}"]
    for variable in variables:
        values, unit = variable.values(data.X), data.units.get(variable.name, "")
        meaning = f"{values.min():g} to {values.max():g} {unit}".rstrip()
        meaning = meaning if variable.level is None else "1 if so, else 0"
        lines.append(f"  {printers.bracketed(variable.name)}: {meaning}")
    return "\n".join(lines) + "\n"


def _python(
    steps: Steps, variables: Sequence[Variable], data: Data, remark: str, regressor: Any
) -> str:
    """Return the source of a module whose ``predict(mix)`` computes the formula."""
    names = [*(variable.name for variable in variables), *(name for name, _ in steps)]
    spellings = {name: f"x{position}" for position, name in enumerate(names)}
    body = []
    for variable in variables:
        if variable.level is None:
            positive = ", positive=True" if variable.column in POSITIVE else ""
            value = f"number(mix, {variable.column!r}{positive})"
        else:
            known = _levels(regressor, data.X, variable.column)
            value = f"is_level(mix, {variable.column!r}, {variable.level!r}, {known!r})"
        body.append(f"{spellings[variable.name]} = {value}")
    body += [f"{spellings[name]} = {printers.as_python(step, spellings)}" for name, step in steps]
    summary = f"Return {data.label(data.target)} for a dict or DataFrame of inputs. {remark}"
    lines = [repr(summary), *body, f"return {spellings[data.target]}"]
    has_levels = any(variable.level is not None for variable in variables)
    helpers = _NUMBER + _LEVEL if has_levels else _NUMBER
    return f"import numpy as np\n{helpers}\n\ndef predict(mix):\n" + "".join(
        f"    {x}\n" for x in lines
    )


def _equation(name: str, step: Any) -> str:
    return f"\\[ {printers.as_latex(sympy.Symbol(name))} = {printers.as_latex(step)} \\]\n"


def _write_workbook(
    path: Path, steps: Steps, variables: Sequence[Variable], data: Data, remark: str
) -> None:
    """Write a workbook with a cell for each input, a check of its range, and the live formula."""
    columns = {variable.name: variable.values(data.X) for variable in variables}
    example = {
        name: float(values.fillna(values.mean()).iloc[0]) for name, values in columns.items()
    }
    names = [*columns, *(name for name, _ in steps[:-1])]
    rows = {name: row for row, name in enumerate(names, _FIRST_INPUT_ROW)}
    cells = {name: f"B{row}" for name, row in rows.items()}
    with xlsxwriter.Workbook(
        path, {"strings_to_formulas": False, "strings_to_urls": False}
    ) as book:
        sheet, bold = book.add_worksheet("Formula"), book.add_format({"bold": True})
        entry = book.add_format({"bg_color": "#FFF6D5", "border": 1})
        sheet.set_column(0, 0, 30)
        sheet.set_column(1, 5, 16)
        sheet.write_string("A1", f"Type a mix into the yellow cells. {remark}")
        heading = ["Input", "Value", "Unit", "Valid from", "Valid to", "Check"]
        sheet.write_row(f"A{_FIRST_INPUT_ROW - 1}", heading, bold)
        for variable in variables:
            row, values = rows[variable.name], columns[variable.name]
            unit = data.units.get(variable.name, "") if variable.level is None else "1 yes, 0 no"
            sheet.write_string(f"A{row}", variable.name)
            sheet.write_number(f"B{row}", example[variable.name], entry)
            sheet.write_string(f"C{row}", unit)
            sheet.write_row(f"D{row}", [values.min(), values.max()])
            is_valid = f"AND(ISNUMBER(B{row}),B{row}>=D{row},B{row}<=E{row})"
            sheet.write_formula(f"F{row}", f'=IF({is_valid},"ok","OUT OF RANGE")', None, "ok")
        for (name, step), value in zip(steps, step_values(steps, example), strict=True):
            row, style = (rows[name], None) if name in rows else (_RESULT_ROW, bold)
            sheet.write_string(f"A{row}", name, style)
            shown = float(value) if math.isfinite(value) else 0
            sheet.write_formula(f"B{row}", f"={as_excel(step, cells)}", style, shown)
        sheet.write_string(f"C{_RESULT_ROW}", data.unit)
