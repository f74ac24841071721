"""The parametric study's figure and tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import compress, cycle
from string import ascii_lowercase
from typing import TYPE_CHECKING

import pandas as pd

from concrete_bench import (
    PALETTE,
    Curves,
    Data,
    Figure,
    Item,
    Predictor,
    Result,
    Table,
    Text,
    parametric_study,
)
from concrete_bench.columns import AGE, STANDARD_AGE
from concrete_bench_standard.reports.axes import (
    MARKERS,
    legend_height,
    log_scale_if_wide,
    panels,
    panels_size,
    wrap_label,
)
from concrete_bench_standard.reports.words import amount, listed, with_unit

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Page

_TITLE = "Parametric study"
_MAX_INPUTS_LISTED, _MAX_POINTS_LISTED = 20, 50


def items(result: Result) -> Iterator[Item]:
    """Yield the figure of a run's parametric study, its best doses, and its tables."""
    if not result.has("model.skops"):
        yield Text(_TITLE, "There is none, as this model could not be saved.")
        return
    predictor = Predictor(result)
    data, study = result.data, parametric_study(predictor)
    if not study:
        yield Text(_TITLE, "There is none, as no input can be varied among the tested mixes.")
        return
    labels = [
        f"({letter}) {curves.factor.label}"
        + (f", with {listed(curves.setting)}" if curves.setting else "")
        for letter, curves in zip(ascii_lowercase, study, strict=False)
    ]
    width, height = panels_size(labels, 2.5 if len(study) < 3 else 1.8)
    lines = _lines(study)
    has_band = predictor.laboratory.calibration is not None
    band = f" Bands aim to hold {result.spec.interval_level:.0%} of the results of a new mix."
    yield Figure(
        "parametric_study",
        _TITLE,
        partial(_draw, study, labels, data),
        f"Lines are the final model's, which has seen the {data.origin} means (marks)."
        + (" They are for a new laboratory." if predictor.laboratory.is_new else "")
        + (" Both are at the present level." if result.record.production_changes else "")
        + _how_varied(study, data)
        + (band if has_band else " This run has no intervals; the validator by_mix gives them."),
        (width, height + legend_height(lines, _legend_columns(lines, width))),
    )
    if doses := [(label, c) for label, c in zip(labels, study, strict=True) if len(c.best)]:
        title = "Best dose (SIMULATED)" if data.simulated else "Best dose"
        for place, (label, curves) in enumerate(doses):
            yield Text("" if place else title, _best_dose(label, curves, data))
        yield _best_doses(doses, data, has_band)
    yield _mixes(study, labels, data)
    yield _points(study, labels, data)


def _how_varied(study: Sequence[Curves], data: Data) -> str:
    """Return the caption's sentences on how the mixes of each panel were varied."""

    def panels_where(marks: Sequence[bool]) -> str:
        return listed(f"({letter})" for letter in compress(ascii_lowercase, marks))

    text = ""
    if joined := panels_where([curves.is_series for curves in study]):
        text += f" In {joined}, they pass through a series of tested mixes."
    for adjusted in dict.fromkeys(curves.adjusted for curves in study if curves.adjusted):
        where = panels_where([curves.adjusted == adjusted for curves in study])
        names = listed(map(data.display_name, adjusted))
        verb = "changes" if len(adjusted) == 1 else "change"
        text += f" In {where}, {names} {verb} with the factor."
    for factor, count in {curves.factor: curves.series_count for curves in study}.items():
        if (drawn := sum(curves.factor == factor for curves in study)) < count:
            text += f" {factor.label} has {count} series, and {drawn} shown."
    if single := panels_where([not curves.is_series for curves in study]):
        text += (
            f" In {single}, one tested mix is changed as a laboratory would change it, with all "
            "else held, and only within the tested domain."
        )
    return text


def _best_dose(label: str, curves: Curves, data: Data) -> str:
    """Return a paragraph on a panel's best dose, for the lines whose age is nearest to 28 days."""
    ages = curves.mixes.get(AGE, curves.points["value"] * 0).groupby(curves.points["line"]).first()
    offsets = (curves.best["line"].map(ages) - STANDARD_AGE).abs().fillna(0)
    lines = curves.best[offsets == offsets.min()]
    return f"{label}. " + " ".join(
        _best_on_line(best, curves, data) for _, best in lines.iterrows()
    )


def _best_on_line(best: pd.Series, curves: Curves, data: Data) -> str:
    """Return the sentences on where one line peaks, and how uncertain that dose is."""
    tested = curves.points.dropna()["value"]
    when = f" at {best['line']}" if best["line"] else ""
    if pd.isna(best["value"]):
        return f"The prediction{when} does not change with the dose."
    edge = {tested.min(): ", the least tested", tested.max(): ", the most tested"}
    text = (
        f"The prediction{when} is highest at {best['value']:.3g}"
        f"{edge.get(best['value'], '')}, with {amount(best['predicted'], data)}."
    )
    marks = curves.measured[curves.measured["line"] == best["line"]]
    if curves.is_series and len(marks) > 2:
        top = marks.loc[marks["mean"].idxmax()]
        highest = f"{amount(top['mean'], data)}, at {top['value']:.3g}"
        text += f" The highest {data.origin} mean is {highest}."
    if (best["from"], best["to"]) == (tested.min(), tested.max()):
        return f"{text} Given the model's error, any of these doses could be the best."
    if best["from"] == best["to"]:
        return text
    span = f"from {_two_figures(best['from'])} to {_two_figures(best['to'])}"
    return f"{text} Given the model's error, the best could lie anywhere {span}."


def _two_figures(dose: float) -> str:
    """Format a dose to two significant figures."""
    return f"{float(f'{dose:.2g}'):g}"


def _best_doses(doses: Sequence[tuple[str, Curves]], data: Data, has_band: bool) -> Table:
    """Return the table of each line's best dose, and the range of doses that are as good."""
    headers = {
        "line": "Line",
        "value": "Best dose",
        "from": "As good from",
        "to": "to",
        **_strength_headings(data),
    }
    frame = _stacked({label: curves.best for label, curves in doses}, headers)
    rival = "reaches the best one's interval" if has_band else "is within one RMSE of the best"
    caption = f"A dose is as good as the best if its prediction {rival}."
    return Table("best_doses", "Best dose on each line", frame, caption, detail=True)


def _points(study: Sequence[Curves], labels: Sequence[str], data: Data) -> Table:
    """Return the table of predictions and measured means at the tested mixes."""
    headers = {
        "line": "Line",
        "value": "Value",
        "mean": with_unit(f"{data.origin} mean".capitalize(), data),
    }
    headers |= {"count": "Rows", **_strength_headings(data)}
    tables = {
        label: curves.points.merge(curves.measured, on=["line", "value"]).dropna(subset="predicted")
        for label, curves in zip(labels, study, strict=True)
    }
    caption = "The final model has seen these rows, so this shows its fit, and not its error."
    while len(tables) > 1 and sum(map(len, tables.values())) > _MAX_POINTS_LISTED:
        tables.popitem()
    if len(tables) < len(study):
        caption += f" The first {len(tables)} of {len(study)} panels."
    frame = _stacked(tables, headers)
    return Table("parametric_points", "The curves at the tested mixes", frame, caption, detail=True)


def _strength_headings(data: Data) -> dict[str, str]:
    """Return the headings of the columns for a prediction and its interval."""
    return {name: with_unit(name.capitalize(), data) for name in ("predicted", "lower", "upper")}


def _stacked(tables: dict[str, pd.DataFrame], headers: dict[str, str]) -> pd.DataFrame:
    """Concatenate the panels' tables, keeping and renaming the non-empty columns in ``headers``."""
    frame = pd.concat(tables, names=["Panel"]).reset_index(level=0)
    shown = [name for name in headers if name in frame and (frame[name] != "").any()]
    return frame[["Panel", *shown]].rename(columns=headers)


def _mixes(study: Sequence[Curves], labels: Sequence[str], data: Data) -> Table:
    """Return the table of each input's range in each panel."""

    def span(values: pd.Series) -> str:
        if values.isna().all():
            return ""
        if not pd.api.types.is_numeric_dtype(values):
            return listed(sorted(values.dropna().unique()))
        first, last = (f"{value:.4g}" for value in values.dropna().iloc[[0, -1]])
        low, high = (f"{value:.4g}" for value in (values.min(), values.max()))
        return f"{first} to {last}" if first != last else low if low == high else f"{low} to {high}"

    names = list(data.X)[:_MAX_INPUTS_LISTED]
    columns = {"Input": list(map(data.display_label, names))}
    for label, curves in zip(labels, study, strict=True):
        mixes = curves.mixes[curves.points["predicted"].notna()]
        columns[label] = [span(mixes[name]) for name in names]
    caption = "What each input does from the left of a panel to its right."
    return Table(
        "parametric_mixes", "The mixes of each panel", pd.DataFrame(columns), caption, True
    )


def _lines(study: Sequence[Curves]) -> list[str]:
    """Return the distinct labels of the lines in all panels."""
    return list(dict.fromkeys(line for curves in study for line in curves.points["line"] if line))


def _legend_columns(lines: Sequence[str], width: float) -> int:
    """Return the number of legend columns that fit in ``width`` inches."""
    inches = 0.5 + 0.07 * min(max(map(len, lines), default=0), 32)
    return max(1, int(width / inches))


def _draw(study: Sequence[Curves], labels: Sequence[str], data: Data, page: Page) -> None:
    grid, lines = panels(page, labels, data.display_label(data.target)), _lines(study)
    # An age has the same colour and marker in every panel.
    looks, handles = dict(zip(lines, zip(cycle(PALETTE), cycle(MARKERS)), strict=False)), {}
    for axes, curves in zip(grid, study, strict=True):
        for line, points in curves.points.groupby("line", sort=False):
            colour, marker = looks.get(line, ("black", "o"))
            x, measured = points["value"], curves.measured[curves.measured["line"] == line]
            if "lower" in points:
                axes.fill_between(
                    x, points["lower"], points["upper"], color=colour, alpha=0.1, lw=0
                )
            axes.plot(x, points["predicted"], color=colour, lw=1.3)
            (handles[line],) = axes.plot(
                measured["value"], measured["mean"], marker, c=colour, ms=3.5
            )
        if curves.factor.name == AGE:
            log_scale_if_wide(axes, curves.points["value"])
    if lines:
        page.set_layout_engine("constrained")
        look = {"ncols": _legend_columns(lines, page.get_figwidth()), "handletextpad": 0.1}
        marks = [handles[line] for line in lines]
        page.legend(marks, [wrap_label(line) for line in lines], loc="outside lower center", **look)
