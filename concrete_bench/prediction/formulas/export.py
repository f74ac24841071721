"""Write a fitted regressor's formula in every form, having checked that it is the model."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import sympy

from concrete_bench.data.rows import Data
from concrete_bench.errors import UserError
from concrete_bench.evaluation.fitting import predict
from concrete_bench.prediction.formulas import printers
from concrete_bench.prediction.formulas.steps import (
    Steps,
    Variable,
    rounded,
    split_into_steps,
    step_values,
    variables_of,
)
from concrete_bench.prediction.formulas.workbook import write_calculator

_CHECKED_ROWS = 2_000
# As shares of the largest strength: for the exact forms, and for the rounded, typeset ones.
_EXACT, _TYPESET = 1e-6, 1e-4


def export_formula(regressor: Any, data: Data, folder: Path) -> None:
    """Write ``formula.txt``, ``.tex``, ``.mathml``, ``.py`` and ``.xlsx``."""
    data = data.take(np.flatnonzero(~data.held_out))
    expression = sympy.sympify(regressor.formula(), strict=True)
    variables = variables_of(expression, data.X)
    steps = split_into_steps(expression, data.target)
    short = _fewest_digits(steps, variables, regressor, data)
    remark = "The formula holds only within the ranges that it was fitted on."
    remark = f"Fitted to SIMULATED data. {remark}" if data.simulated else remark
    texts = {
        "txt": _text(steps, variables, data, remark),
        "py": _python(steps, variables, data, remark),
        "tex": f"% {remark}\n" + "".join(_equation(name, step) for name, step in short),
        "mathml": "<br/>".join(printers.as_mathml(name, step) for name, step in short),
    }
    for ending, text in texts.items():
        (folder / f"formula.{ending}").write_text(text, encoding="utf-8")
    write_calculator(folder / "formula.xlsx", steps, variables, data, remark)


def _fewest_digits(
    steps: Steps, variables: Sequence[Variable], regressor: Any, data: Data
) -> Steps:
    """Round the constants as far as the predictions allow."""
    X = data.X.head(_CHECKED_ROWS)
    inputs = {variable.name: variable.values(X).to_numpy(float) for variable in variables}
    # A formula has no answer for a row with a gap, nor for a level too rare to have a symbol.
    usable = np.ones(len(X), bool)
    for column in {variable.column for variable in variables}:
        known = getattr(regressor, "levels_", {}).get(X.columns.get_loc(column))
        usable &= (X[column].notna() if known is None else X[column].isin(known)).to_numpy()
    expected = predict(regressor, X)

    def agrees(candidate: Steps, share: float) -> bool:
        gaps = np.abs(step_values(candidate, inputs)[-1] - expected)[usable]
        return bool(np.all(gaps <= share * max(np.abs(expected).max(), 1e-300)))

    if not agrees(steps, _EXACT):
        raise UserError("The model's formula() does not give the numbers that its predict() does.")
    candidates = (rounded(steps, digits) for digits in range(4 if usable.any() else 15, 16))
    return next((candidate for candidate in candidates if agrees(candidate, _TYPESET)), steps)


def _text(steps: Steps, variables: Sequence[Variable], data: Data, remark: str) -> str:
    lines = [f"{printers.bracketed(name)} = {printers.as_text(step)}" for name, step in steps]
    lines += ["", f"The result is {data.label(data.target)}. {remark}"]
    for variable in variables:
        values, unit = variable.values(data.X), data.units.get(variable.name, "")
        meaning = f"{values.min():g} to {values.max():g} {unit}".rstrip()
        meaning = meaning if variable.level is None else "1 if so, else 0"
        lines.append(f"  {printers.bracketed(variable.name)}: {meaning}")
    return "\n".join(lines) + "\n"


def _python(steps: Steps, variables: Sequence[Variable], data: Data, remark: str) -> str:
    names = [*(variable.name for variable in variables), *(name for name, _ in steps)]
    spellings = {name: f"x{position}" for position, name in enumerate(names)}
    body = []
    for variable in variables:
        value = f"np.asarray(mix[{variable.column!r}], dtype=float)"
        if variable.level is not None:
            value = f"(np.asarray(mix[{variable.column!r}]) == {variable.level!r}) * 1.0"
        body.append(f"{spellings[variable.name]} = {value}")
    body += [f"{spellings[name]} = {printers.as_python(step, spellings)}" for name, step in steps]
    summary = f"Return {data.label(data.target)} for a dict or DataFrame of inputs. {remark}"
    lines = [repr(summary), *body, f"return {spellings[data.target]}"]
    return "import numpy as np\n\n\ndef predict(mix):\n" + "".join(f"    {x}\n" for x in lines)


def _equation(name: str, step: Any) -> str:
    return f"\\[ {printers.as_latex(sympy.Symbol(name))} = {printers.as_latex(step)} \\]\n"
