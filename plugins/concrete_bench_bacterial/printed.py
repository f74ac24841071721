"""What the paper prints. These are its claims, shown apart from our results."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from concrete_bench import Item, Table, Text

_INTERCEPT = -95.25
_SLOPES = {"cement": 0.35, "age": 0.056, "bacteria": 10.32, "sand_kind": 3.21}
_TABLES = {
    5: ("features of its data", ""),
    6: ("performance", "M5P's RMSE contradicts its NSE, which implies about 3.4 and 3.6 MPa."),
    7: ("actual and predicted strength of its test rows (MPa)", ""),
    8: ("sensitivity of SVR_Poly", "Each row's missing input is inferred from the column order."),
}


def equation_8(X: pd.DataFrame) -> pd.Series:
    """Return the paper's linear model in MPa. The dose is a fraction; river sand is kind 1."""
    return _INTERCEPT + X[list(_SLOPES)] @ pd.Series(_SLOPES)


def table(number: int) -> pd.DataFrame:
    return pd.read_csv(Path(__file__).with_name("data") / f"table_{number}.csv")


def items(citation: str) -> Iterator[Item]:
    terms = "".join(f" + {slope} {name}" for name, slope in _SLOPES.items())
    yield Text(
        "As printed in the bacterial concrete paper",
        f"These figures are from {citation}. Its measured rows are not public, so they cannot be "
        f"reproduced, and no result above is comparable with them. Its Eq. 8 is: strength (MPa) = "
        f"{_INTERCEPT}{terms}.",
    )
    for number, (subject, remark) in _TABLES.items():
        title = f"The bacterial paper's own Table {number}: {subject}"
        yield Table(f"bacterial_printed_{number}", title, table(number), remark)
