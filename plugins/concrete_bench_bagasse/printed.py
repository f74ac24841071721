"""What the paper prints. These are its claims, shown apart from our results."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from concrete_bench import Item, Table, Text

ASH_PERCENT = "bagasse_ash_percent"

_SYMBOLS = {
    "x0": "water_binder",
    "x1": ASH_PERCENT,
    "x2": "cement",
    "x3": "fine_aggregate",
    "x4": "coarse_aggregate",
}
#: Eqs. 10 to 12 as printed. They do not work: see ``equation_values``.
EQUATIONS = {
    "Eq. 10, compressive": "(1.1*x1 + 1.1*x2) + 8*x0**2*x4/(x3 - x4)"
    " * (16*x0**3*(1.1*x1 + 1.1*x2) + 4*(5*x1 - x3)/(1.1*x1 + 1.1*x2))**2",
    "Eq. 11, splitting": "(x0 + x0**2/(x0 - 0.375)) - (x0 - 0.375)/((x0 - x1) + x0/(x0 - 0.375))"
    " + (x0 - 0.375)**2/(x0**2 - 0.375)**2 - x0*x1**2/x2 + x0**2*x3/(x4 - 0.375)",
    "Eq. 12, flexural": "2*x3*x0/(x4 + (3*x2 + 0.97)**2*(2*x1 - 89*x0))"
    " + 2*x0/((x1 - 89*x0)/(100*x0 - 48.5))",
}
_TABLES = {
    2: ("its inputs", "The SD of coarse aggregate exceeds what its range and mean allow."),
    3: ("its laboratory mixes, in kg/m³", "The changes are from its text, which omits the rest."),
    4: ("performance", "Splitting MAE exceeds RMSE, which cannot be, and RSE + NSE is not 1."),
    5: ("external predictability", ""),
}


def table(number: int) -> pd.DataFrame:
    return pd.read_csv(Path(__file__).with_name("data") / f"table_{number}.csv")


def equation_values(X: pd.DataFrame) -> pd.DataFrame:
    """Evaluate the printed equations, in what they call MPa.

    >>> equation_values(table(3)).iloc[0].round(3).tolist()[1:]
    [3.655, -0.034]
    """
    symbols = pd.DataFrame({symbol: X[name] for symbol, name in _SYMBOLS.items()})
    return pd.DataFrame({title: symbols.eval(text) for title, text in EQUATIONS.items()})


def items(citation: str) -> Iterator[Item]:
    yield Text(
        "As printed in the bagasse ash paper",
        f"These figures are from {citation}. Its rows are not public, so they cannot be "
        "reproduced, and no result above is comparable with them.",
    )
    for number, (subject, remark) in _TABLES.items():
        title = f"The bagasse ash paper's own Table {number}: {subject}"
        frame = table(number).astype(object).rename(columns=lambda name: name.replace("_", " "))
        yield Table(f"bagasse_printed_{number}", title, frame.where(frame.notna(), None), remark)
    lines = [f"{title}: {text}" for title, text in EQUATIONS.items()]
    lines.append(", ".join(f"{symbol} = {name}" for symbol, name in _SYMBOLS.items()))
    yield Text("Its equations, as printed", "\n\n".join(lines), preformatted=True)
    yield Table(
        "bagasse_printed_equations",
        "What its equations give on its own mixes (MPa)",
        table(3)[["mix"]].join(equation_values(table(3))),
        "As printed, they are not working models. Eq. 11 also has a pole at w/c = 0.375, inside "
        "the range of the paper's data.",
    )
