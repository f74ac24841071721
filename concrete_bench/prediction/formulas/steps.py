"""Split a formula into named steps, round their constants, and evaluate them."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any

import numpy as np
import pandas as pd
import sympy

# Excel takes 8,192 characters and 64 nested calls a cell. A page takes less, and can break a line
# only between the terms of a sum.
_MOST_NODES_IN_A_SUM, _MOST_NODES_IN_A_TERM = 150, 36


@dataclass(frozen=True)
class Variable:
    """A symbol of the formula: a numeric input, or the indicator of a text input's ``level``."""

    name: str
    column: str
    level: str | None = None

    def values(self, X: pd.DataFrame) -> pd.Series:
        """Return the symbol's value in each row; NaN where its input is missing."""
        values = X[self.column]
        return values if self.level is None else (values == self.level).where(values.notna()) * 1.0


Steps = list[tuple[str, Any]]


def variables_of(symbols: Collection[str], X: pd.DataFrame) -> list[Variable]:
    """Return the symbols' variables, in the inputs' order. A level is named ``input=level``."""
    names = sorted(symbols)
    found = []
    for column in X:
        if column in names:
            found.append(Variable(column, column))
        elif not pd.api.types.is_numeric_dtype(X[column]):
            levels = [name for name in names if name.startswith(f"{column}=") and name not in X]
            found += [Variable(name, column, name[len(column) + 1 :]) for name in levels]
    if unknown := set(names) - {variable.name for variable in found}:
        raise ValueError(f"The model's formula uses {sorted(unknown)}, which are not inputs.")
    return found


def split_into_steps(expression: Any, result: str, taken: Collection[str]) -> Steps:
    """Split a long formula into steps, of which the last is ``result``.

    The steps' names avoid those in ``taken``. A short formula stays whole.
    """
    taken = {*taken, result}
    free_names = (s for s in sympy.numbered_symbols("part", start=1) if s.name not in taken)
    steps: Steps = []

    @cache
    def shorten(node: Any) -> tuple[Any, int]:
        if not node.args:
            return node, 1
        parts = [shorten(argument) for argument in node.args]
        limit = _MOST_NODES_IN_A_SUM if node.is_Add else _MOST_NODES_IN_A_TERM
        while (size := 1 + sum(n for _, n in parts)) > limit:
            longest = max(range(len(parts)), key=lambda index: parts[index][1])
            if parts[longest][1] < 10:
                break
            symbol = next(free_names)
            steps.append((symbol.name, parts[longest][0]))
            parts[longest] = symbol, 1
        arguments = tuple(part for part, _ in parts)
        return (node if arguments == node.args else node.func(*arguments)), size

    last = shorten(expression)[0]
    return [*steps, (result, last)]


def rounded(steps: Steps, digits: int) -> Steps:
    """Return the steps with each constant rounded to ``digits`` significant digits."""
    return [
        (name, step.xreplace({n: sympy.Float(f"{float(n):.{digits}g}", 15) for n in floats}))
        for name, step in steps
        for floats in [step.atoms(sympy.Float)]
    ]


def step_values(steps: Steps, inputs: Mapping[str, Any]) -> list[Any]:
    """Evaluate each step with NumPy.

    It does not use ``lambdify``, which would run users' column names as code.
    """
    known = dict(inputs)

    def value(node: Any) -> Any:
        if node.is_Symbol:
            return known[node.name]
        if not node.args:
            return np.float64(node)
        arguments = [value(argument) for argument in node.args]
        if node.is_Add or node.is_Mul:
            return sum(arguments) if node.is_Add else math.prod(arguments)
        name = node.func.__name__.lower()
        function = getattr(np, {"pow": "power", "max": "maximum", "min": "minimum"}.get(name, name))
        return reduce(function, arguments) if len(arguments) > 1 else function(*arguments)

    with np.errstate(all="ignore"):
        for name, step in steps:
            known[name] = value(step)
    return [known[name] for name, _ in steps]
