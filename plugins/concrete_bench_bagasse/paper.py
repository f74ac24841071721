"""The paper's printed figures, a SIMULATED data set in its ranges, and its tables for any study.

Each input is drawn independently from a beta distribution with Table 2's range and mean. The
strengths are our invention: Abrams' law, times an ash effect that peaks at 10% as in the paper's
laboratory, times small effects of cement and sand, with 6% of noise. Splitting and flexural
strength are usual powers of it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from concrete_bench import Comparison, Data, Figure, Item, Metric, Predictor, Table, Text, UserError
from concrete_bench.columns import AGE, AGGREGATES, CEMENT, MASS_UNIT, STRENGTH_UNIT

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Page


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

#: The rows of each target, and its strength as factor × compressive^power.
TARGETS = {"compressive": (132, 1, 1), "splitting": (125, 0.3, 2 / 3), "flexural": (128, 0.7, 0.5)}
# Table 2's own deviations cannot be used: that of coarse aggregate exceeds what its range allows.
# So every beta distribution has this concentration, a + b.
_CONCENTRATION = 4
_NOISE = 0.06

_METRIC_HEADINGS = {
    "r": "R",
    "rmse": "RMSE",
    "rse": "RSE",
    "nse": "NSE",
    "mae": "MAE",
    "rrmse": "RRMSE",
    "rho": "ρ",
    "of": "OF",
    "slope": "slope",
}

# The paper's abbreviations. In a table with bagasse ash, inputs of these names are read its way.
_PAPERS_HEADERS = {
    "cc": "cement",
    "ca": "coarse_aggregate",
    "fa": "fine_aggregate",
    "w/c": "water_binder",
}
_MAX_LINES = 6
_MEASURED = "measured in the paper"


def table(number: int) -> pd.DataFrame:
    """Return one of the paper's tables, as printed."""
    return pd.read_csv(Path(__file__).with_name("data") / f"table_{number}.csv")


def equation_values(X: pd.DataFrame) -> pd.DataFrame:
    """Return the values of the printed Eqs. 10 to 12, which the paper gives as MPa.

    >>> equation_values(table(3)).iloc[0].round(3).tolist()[1:]
    [3.655, -0.034]
    """
    symbols = pd.DataFrame({symbol: X[name] for symbol, name in _SYMBOLS.items()})
    return pd.DataFrame({title: symbols.eval(text) for title, text in EQUATIONS.items()})


def printed_items(citation: str) -> Iterator[Item]:
    """Yield the report items that quote the paper's Tables 2 to 5 and its equations."""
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


def simulate(target: str, seed: int) -> Data:
    """Return simulated mixes and their strengths, as the module's docstring describes."""
    rows, factor, power = TARGETS[target]
    random = np.random.RandomState([seed, list(TARGETS).index(target)])
    X = pd.DataFrame(index=range(rows))
    for name, low, high, mean in table(2)[["input", "minimum", "maximum", "mean"]].to_numpy():
        place = (mean - low) / (high - low)
        drawn = random.beta(_CONCENTRATION * place, _CONCENTRATION * (1 - place), rows)
        X[name] = (low + (high - low) * drawn).round(2 if high < 1 else 0)
    ash, sand_share = X[ASH_PERCENT] / 10, X["fine_aggregate"] / X[list(AGGREGATES)].sum(axis=1)
    compressive = (
        95
        * np.exp(-2.3 * X["water_binder"])
        * (1 + 0.32 * ash * np.exp(-ash) - 0.018 * ash**2)
        * (X[CEMENT] / 340) ** 0.25
        * (1 - 1.5 * (sand_share - 0.4) ** 2)
    )
    y = factor * compressive**power * np.exp(random.normal(0, _NOISE, rows))
    units = dict.fromkeys([CEMENT, *AGGREGATES], MASS_UNIT) | {ASH_PERCENT: "%"}
    units[target] = STRENGTH_UNIT
    return Data(X, y.round(2).rename(target), units=units, origin="simulated", tested_age=28)


def counterparts(comparison: Comparison) -> Iterator[Item]:
    """Yield the equivalents of the paper's Tables 2, 4 and 5 for a comparison's own runs."""
    tables = {
        2: ("Descriptive statistics of the inputs", _inputs(comparison)),
        4: (
            f"Statistics of the fit, with errors in {comparison.data.unit}",
            _fit_statistics(comparison),
        ),
        5: ("Checks of external predictability", _checks(comparison)),
    }
    for number, (title, frame) in tables.items():
        if not frame.empty:
            caption = f"Our counterpart of Table {number} of the bagasse ash paper."
            yield Table(f"bagasse_table_{number}", f"As Table {number}. {title}", frame, caption)


def _inputs(comparison: Comparison) -> pd.DataFrame:
    """Return Table 2: descriptive statistics of each numeric input."""
    return pd.DataFrame(
        {
            "input": comparison.data.display_name(name),
            "unit": comparison.data.units.get(name) or "-",
            "range": values.max() - values.min(),
            "minimum": values.min(),
            "maximum": values.max(),
            "mean": values.mean(),
            "SD": values.std(),
        }
        for name, values in comparison.data.numeric.items()
    )


def _fit_statistics(comparison: Comparison) -> pd.DataFrame:
    """Return Table 4: each model's metrics on its training and held-out rows."""
    held_out_label = "validation" if comparison.data.held_out.any() else "test"
    rows = [
        comparison.model_columns(label)
        | {"rows": part}
        | {title: scores.get(n) for n, title in _METRIC_HEADINGS.items()}
        for label, repeats in comparison.pooled.items()
        for part, scores in (
            ("training", repeats.scores.train),
            (held_out_label, repeats.scores.test),
        )
    ]
    return pd.DataFrame(rows, dtype=object)


def _checks(comparison: Comparison) -> pd.DataFrame:
    """Return Table 5: each model's value and verdict on the metrics that have an accepted range."""
    rows = []
    for metric in (metric for metric in comparison.metrics() if metric.accepted):
        for part in ("train", "test") if metric.name == "rows_per_input" else ("test",):
            row = {
                "check": comparison.metric_name(metric.name),
                "rows": part,
                "accepted": _range(metric),
            }
            for label, repeats in comparison.pooled.items():
                value = getattr(repeats.scores, part).get(metric.name, math.nan)
                shown = "" if math.isnan(value) else f"{value:.3f} "
                row[comparison.display_names[label]] = shown + metric.verdict(value)
            rows.append(row)
    return pd.DataFrame(rows)


def _range(metric: Metric) -> str:
    """Return a metric's accepted range as text."""
    assert metric.accepted
    low, high = metric.accepted
    return f"above {low:g}" if math.isinf(high) else f"{low:g} to {high:g}"


def laboratory_items(comparison: Comparison) -> Iterator[Item]:
    """Yield a table and a figure of the predicted change in strength over Table 3's mixes.

    Nothing is yielded unless the data set has bagasse ash as an input.
    """
    data, mixes = comparison.data, table(3)
    sources = _sources(data)
    if not {ASH_PERCENT, "bagasse_ash"} & set(sources.values()):
        return
    fixed = {AGE: 28.0} | dict.fromkeys(data.batching.names("addition"), 0.0)
    X = pd.DataFrame(index=mixes.index)
    for name, values in data.X.items():
        usual = values.median() if name in data.numeric else values.mode().get(0)
        X[name] = mixes[sources[name]].astype(float) if name in sources else fixed.get(name, usual)
    changes = {_MEASURED: mixes.get(f"{data.target} change (%)", np.nan)}
    for label, result in comparison.leading.items():
        try:
            strength = Predictor(result).laboratory.predict(X, is_checked=False)
        except UserError:  # Its model was not saved, or needs a file of plugins.
            continue
        with np.errstate(all="ignore"):
            changes[comparison.display_names[label]] = 100 * (strength / strength[0] - 1)
    frame = pd.DataFrame({"mix": mixes["mix"], "ash (%)": mixes[ASH_PERCENT]} | changes)
    notes = [f"'{name}' is read as {source}." for name, source in sources.items() if name != source]
    if typical := [name for name in X if name not in sources and name not in fixed]:
        notes.append(f"These take their usual values: {', '.join(typical)}.")
    caption = " ".join(["The paper states only some of its measured changes.", *notes])
    title = "Change in strength over the bagasse ash paper's laboratory mixes (%)"
    shown = frame.astype(object).assign(**{_MEASURED: list(map(_stated, frame[_MEASURED]))})
    yield Table("bagasse_table_3", f"As Table 3. {title}", shown, caption)
    yield Figure("laboratory_mixes", title, partial(_draw, frame), caption, (6.4, 3.2))


def _sources(data: Data) -> dict[str, str]:
    """Return the matching column of Table 3 for each input that has one."""
    known = set(table(3))
    sources = {name: name for name in data.numeric if name in known}
    for name in data.numeric.columns.difference(list(known)):
        is_ash = name in data.batching and data.batching[name].material == "bagasse_ash"
        if is_ash and data.units.get(name) == "%":
            sources[name] = ASH_PERCENT
        elif _PAPERS_HEADERS.get(name.lower(), "") not in ("", *sources):
            sources[name] = _PAPERS_HEADERS[name.lower()]
    return sources


def _stated(change: float) -> float | str:
    return "not stated" if np.isnan(change) else change


def _draw(frame: pd.DataFrame, page: Page) -> None:
    """Plot each model's change in strength against the ash content, with the measured changes."""
    axes, ash = page.subplots(), frame["ash (%)"]
    for label, marker in zip(frame.columns[3 : 3 + _MAX_LINES], "sD^vPX", strict=False):
        axes.plot(
            ash, frame[label], marker=marker, markersize=4, linewidth=1, label=fill(label, 24)
        )
    if frame[_MEASURED].notna().any():
        axes.plot(ash, frame[_MEASURED], "ko", label=_MEASURED)
    axes.axhline(0, color="grey", linewidth=0.6)
    axes.set(xlabel="bagasse ash (% of binder)", ylabel="change from the control mix (%)")
    axes.set_xticks(ash)
    page.legend(loc="outside right center")
