"""The Pareto front of MEP's error against formula size, as a table."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd
import sympy

if TYPE_CHECKING:
    from concrete_bench_bagasse.mep.regressor import MEPRegressor

_DIGITS = 6


def front_table(fitted: MEPRegressor) -> pd.DataFrame:
    """Return the size, training RMSE and text of the best formula of each size."""
    # As in formula.txt, brackets mark a name such as w/c, which would read as arithmetic.
    names = [name if name.isidentifier() else f"[{name}]" for name in fitted.columns_]
    rows = []
    row: dict[str, object]
    for rmse, program in fitted.front_:
        row = {"size": program.size, "train_rmse": rmse, "chosen": program.size == fitted.size_}
        # Written out, a classic formula can have millions of nodes.
        if fitted.method == "sum":
            formula, where = program.short_expression(names)
            # A spreadsheet would try to calculate a cell that began with a minus sign.
            row["formula"] = f"f = {_rounded(formula)}"
            row["where"] = "; ".join(f"{name} = {_rounded(value)}" for name, value in where.items())
        rows.append(row)
    return pd.DataFrame(rows)


def _rounded(expression: sympy.Expr) -> str:
    """Return an expression as text, with its constants rounded for reading."""
    shorter = {number: sympy.Float(number, _DIGITS) for number in expression.atoms(sympy.Float)}
    return sympy.sstr(expression.xreplace(shorter), full_prec=False)
