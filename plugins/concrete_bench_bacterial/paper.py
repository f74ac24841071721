"""The paper's printed figures, a SIMULATED data set of its design, and its tables for any study.

Strength is Eq. 8, moved to Table 5's mean, plus what a straight line cannot hold: a gain that
slows with age and is larger in the richer grade, a best dose near 10%, and noise. Those shapes
are our invention. They are made orthogonal to the inputs, so that a linear fit gives Eq. 8's
slopes back, and scaled to give Table 5's standard deviation.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from concrete_bench import Comparison, Data, Item, Table, Text
from concrete_bench.columns import AGE_UNIT, MASS_UNIT, STRENGTH_UNIT

_INTERCEPT = -95.25
_SLOPES = {"cement": 0.35, "age": 0.056, "bacteria": 10.32, "sand_kind": 3.21}
_TABLES = {
    5: ("features of its data", ""),
    6: ("performance", "M5P's RMSE contradicts its NSE, which implies about 3.4 and 3.6 MPa."),
    7: ("actual and predicted strength of its test rows (MPa)", ""),
    8: ("sensitivity of SVR_Poly", "Each row's missing input is inferred from the column order."),
}

TABLE_5_MEAN, TABLE_5_SD = 45.70, 12.70
# Tables 3 and 4: cement, sand, coarse aggregate and w/c of grades M20 and M40.
_GRADES = ((340, 736, 1214, 0.48), (390, 642, 1261, 0.42))
_RIVER_SAND, _CRUSHED_SAND = 1, 2
_DOSES = (0, 0.05, 0.10, 0.15)
# The paper does not list the ages. These give its mean and standard deviation exactly.
_AGES = (7, 14, 28, 60, 90, 180, 270, 365)
_MASSES = ("cement", "fine_aggregate", "coarse_aggregate")

_METRIC_HEADINGS = {
    "r": "CC",
    "r_squared": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
    "bias": "Bias",
    "si": "SI",
    "nse": "NSE",
}


def equation_8(X: pd.DataFrame) -> pd.Series:
    """Return the paper's linear model in MPa. The dose is a fraction; river sand is kind 1."""
    return _INTERCEPT + X[list(_SLOPES)] @ pd.Series(_SLOPES)


def _printed_table(number: int) -> pd.DataFrame:
    """Return one of the paper's tables, as printed."""
    return pd.read_csv(Path(__file__).with_name("data") / f"table_{number}.csv")


def printed_items(citation: str) -> Iterator[Item]:
    """Yield the report items that quote the paper's Eq. 8 and its Tables 5 to 8."""
    terms = "".join(f" + {slope} {name}" for name, slope in _SLOPES.items())
    yield Text(
        "As printed in the bacterial concrete paper",
        f"These figures are from {citation}. Its measured rows are not public, so they cannot be "
        f"reproduced, and no result above is comparable with them. Its Eq. 8 is: strength (MPa) = "
        f"{_INTERCEPT}{terms}.",
    )
    for number, (subject, remark) in _TABLES.items():
        title = f"The bacterial paper's own Table {number}: {subject}"
        yield Table(f"bacterial_printed_{number}", title, _printed_table(number), remark)


def _design() -> pd.DataFrame:
    """Return the paper's full factorial design of grade, sand, bacterial dose and age."""
    rows = product(_GRADES, (_RIVER_SAND, _CRUSHED_SAND), _DOSES, _AGES)
    return pd.DataFrame(
        [(*grade, age, dose, sand) for grade, sand, dose, age in rows],
        columns=[*_MASSES, "water_binder", "age", "bacteria", "sand_kind"],
    )


def simulate(seed: int) -> Data:
    """Return the paper's design with simulated strengths, as the module's docstring describes."""
    X = _design()
    line = equation_8(X)
    maturity = np.log(X["age"] / 28) * X["cement"] / 365
    dose_effect = -(((X["bacteria"] - 0.10) / 0.10) ** 2)
    shape = 7 * maturity + 9 * dose_effect + np.random.RandomState(seed).normal(0, 1, len(X))
    linear_terms = np.column_stack([np.ones(len(X)), X[["cement", "age", "bacteria", "sand_kind"]]])
    bend = shape - linear_terms @ np.linalg.lstsq(linear_terms, shape)[0]
    bend *= np.sqrt(TABLE_5_SD**2 - line.var()) / bend.std()
    strength = (line - line.mean() + TABLE_5_MEAN + bend).round(2).rename("compressive")
    units = dict.fromkeys(_MASSES, MASS_UNIT) | {"age": AGE_UNIT, "compressive": STRENGTH_UNIT}
    return Data(X, strength, units=units, origin="simulated")


def counterparts(comparison: Comparison) -> Iterator[Item]:
    """Yield the equivalents of the paper's Tables 5 to 8 for a comparison's own runs."""
    unit = comparison.data.unit
    tables = {
        5: ("Features of the data", _features(comparison)),
        6: (f"Performance, with errors in {unit}", _performance(comparison)),
        7: (f"Observed and predicted values of held-out rows, in {unit}", _quartiles(comparison)),
        8: (f"Sensitivity, with errors in {unit}", _sensitivity(comparison)),
    }
    for number, (title, frame) in tables.items():
        if not frame.empty:
            caption = f"Our counterpart of Table {number} of the bacterial concrete paper."
            yield Table(f"bacterial_table_{number}", f"As Table {number}. {title}", frame, caption)


def _features(comparison: Comparison) -> pd.DataFrame:
    """Return Table 5: statistics of each variable, and by training and test rows if they differ."""
    data, held_out = comparison.data, comparison.results[0].predictions["row"]
    values = data.numeric.join(data.y)
    parts = {"all": values}
    if held_out.nunique() < len(values):
        parts |= {"training": values.drop(index=held_out), "test": values.loc[held_out]}
    return pd.DataFrame(
        {
            "variable": data.display_label(name),
            "rows": part,
            "mean": rows[name].mean(),
            "SD": rows[name].std(),
            "minimum": rows[name].min(),
            "maximum": rows[name].max(),
            "95% confidence": stats.t.ppf(0.975, rows[name].count() - 1) * rows[name].sem(),
        }
        for name in values
        for part, rows in parts.items()
    )


def _performance(comparison: Comparison) -> pd.DataFrame:
    """Return Table 6: each model's metrics on its training and held-out rows."""
    return pd.DataFrame(
        comparison.model_columns(label)
        | {"rows": part}
        | {
            heading: getattr(repeats.scores, field)[name]
            for name, heading in _METRIC_HEADINGS.items()
        }
        for part, field in (("training", "train"), ("test", "test"))
        for label, repeats in comparison.pooled.items()
    )


def _quartiles(comparison: Comparison) -> pd.DataFrame:
    """Return Table 7: the quartiles of the observed values and of each model's predictions."""
    columns = {"observed": comparison.models[0].predictions["observed"]}
    columns |= {label: r.predictions["predicted"] for label, r in comparison.pooled.items()}
    values = pd.DataFrame(columns)
    first, third = values.quantile(0.25), values.quantile(0.75)
    summary = {
        "minimum": values.min(),
        "maximum": values.max(),
        "1st quartile": first,
        "median": values.median(),
        "3rd quartile": third,
        "mean": values.mean(),
        "IQR": third - first,
    }
    names = [{"Model": "Observed", "Plugin": ""}, *map(comparison.model_columns, comparison.pooled)]
    return pd.DataFrame(names).join(pd.DataFrame(summary).reset_index(drop=True))


def _sensitivity(comparison: Comparison) -> pd.DataFrame:
    """Return Table 8: each model's scores when refitted without each input."""
    shown = ["Model", "Plugin", "without", "r", "mae", "rmse"]
    tables = [
        repeats.sensitivity.assign(**comparison.model_columns(label))[shown]
        for label, repeats in comparison.pooled.items()
        if repeats.first.has("sensitivity.csv")
    ]
    return pd.concat(tables).rename(columns=_METRIC_HEADINGS) if tables else pd.DataFrame()
