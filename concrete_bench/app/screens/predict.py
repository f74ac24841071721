"""The Predict screen: one mix on sliders, or a file of mixes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, get_args

import pandas as pd
import streamlit as st

from concrete_bench import columns
from concrete_bench.app.calculator import Calculator, EarlyStrength, Mix
from concrete_bench.app.draft import stage
from concrete_bench.app.screens import show
from concrete_bench.app.screens.choosing import choose_calculator
from concrete_bench.app.screens.corrections import ENCODINGS
from concrete_bench.app.screens.errors import show_user_errors
from concrete_bench.app.screens.show import cell_text
from concrete_bench.app.screens.sliders import MixState, offer_sliders
from concrete_bench.app.screens.state import factors_key, tab
from concrete_bench.app.wording import app_text
from concrete_bench.app.workspace import Workspace
from concrete_bench.core.data.production import PRODUCTION_CHANGE
from concrete_bench.design.answer.design import write_sheet
from concrete_bench.errors import UserError
from concrete_bench.importer.card import Decimal
from concrete_bench.importer.files import sheet_names
from concrete_bench.importer.layout import read_table
from concrete_bench.importer.values import ColumnReader
from concrete_bench.prediction.answers import strength_texts, write_answers
from concrete_bench.prediction.predictor import Predictor
from concrete_bench.report.interface import PALETTE
from concrete_bench.terminal.commands import options_of

_MIX_FILE, _USUAL_EARLY_AGE = "mix.xlsx", 7
_SHOWN_ROWS = 200

#: A point's name, its age and its strength.
Mark = tuple[str, float | None, float]


def draw(workspace: Workspace) -> None:
    """Draw the Predict screen."""
    if (calculator := choose_calculator(workspace)) is None:
        return
    one_mix, many_mixes = st.tabs(["One mix", "A file of mixes"], key="predicting")
    with one_mix, show_user_errors():
        left, right = st.container(key="calculator").columns([2, 3], gap="large")
        with left:
            state = offer_sliders(calculator)
            early = _offer_early_result(calculator, state)
        notes = []
        with right, show_user_errors():
            notes = _show_answer(calculator, state, early)
        left, right = st.columns(2, gap="large")
        with left, show_user_errors():
            _show_nearest(calculator, state.mix)
        with right:
            if notes:
                show.heading("Notes")
                show.bullets(notes)
            _offer_the_mix(workspace, calculator, calculator.as_table(state.mix, early))
    with many_mixes, show_user_errors():
        _offer_mix_file(workspace, calculator)


def _offer_early_result(calculator: Calculator, state: MixState) -> EarlyStrength | None:
    """Draw the fields for an early result, and return it if one is given."""
    if not (ages := calculator.early_ages(state.mix)):
        return None
    left, right = st.columns([3, 2])
    value = left.number_input(
        show.label(f"Early result of this batch ({calculator.unit.symbol})"),
        value=None,
        step=10.0 ** round(-1 - math.log10(calculator.unit.factor)),
        format="%g",
        placeholder="If it has one",
        key=f"early result {state.token}",
        persist_state="session",
    )
    usual = ages.index(min(ages, key=lambda age: abs(age - _USUAL_EARLY_AGE)))
    key = f"early age {state.token} {ages}"
    age = right.selectbox(
        "Tested at", ages, usual, lambda age: f"{age:g} days", key=key, persist_state="session"
    )
    return None if value is None else EarlyStrength(age, value)


def _show_answer(calculator: Calculator, state: MixState, early: EarlyStrength | None) -> list[str]:
    """Show the mix's prediction, CO₂, domain and curve. Return the notes that go with them."""
    mix, run, unit = state.mix, calculator.predictor.result, calculator.unit
    answers = calculator.answer(mix, early)
    answer = answers.to_dict("records")[0]
    ending = f" ({unit.symbol})" if unit.factor != 1 else ""
    predicted, *ends = strength_texts(answer, ending)
    try:
        co2, about_co2 = calculator.co2(mix, tab().co2.get(factors_key(run.data), {}))
    except UserError as error:
        co2, about_co2 = math.nan, f"{error.note.message} The factors are under Design."
    with st.container(horizontal=True, gap="large"):
        title = run.data.display_name(run.data.target) + (
            " (SIMULATED)" if run.data.simulated else ""
        )
        show.figure(title, f"{predicted} {unit.symbol}")
        if ends:
            show.figure(f"{run.spec.interval_level:.0%} interval", " to ".join(ends))
        show.figure("CO₂", "not known" if math.isnan(co2) else f"{co2:.1f} kg/m³")
    if governing := calculator.governing(mix):
        show.note(" · ".join(governing))
    if reasons := answer["outside_domain"]:
        show.notice("warning", f"OUTSIDE the tested domain, so do not rely on it: {reasons}.")
    else:
        show.notice("success", "Inside the tested domain.")
    if answer.get("early_result"):
        (alone,) = strength_texts({"predicted": answer[f"from_mix_alone{ending}"]})
        used = "" if ending else f", {answer['early_result']}"
        without = f"From the mix alone it would be {alone} {unit.symbol}."
        show.notice("info", f"This uses the early result{used}. {without}")
    elif early:
        show.notice("warning", "The early result could not be used. The notes below say why.")
    marks = [("This mix", mix.get(columns.AGE), answer[f"predicted{ending}"])]
    if early and answer.get("early_result"):
        age = early.age / calculator.dials[columns.AGE].unit.factor
        marks = [("Forecast", *marks[0][1:]), ("Early result", age, early.value)]
    _show_curve(calculator, state, marks)
    # That the file's units were converted goes without saying here, and the rest stand above.
    shown = ("converted", PRODUCTION_CHANGE, "new_study", "known_study")
    notes = (note for note in answers.attrs["notes"] if note.code not in shown)
    return [*map(app_text, notes), about_co2]


def _offer_the_mix(workspace: Workspace, calculator: Calculator, table: pd.DataFrame) -> None:
    """Draw the button that downloads the mix, and the command that predicts that file."""

    def workbook() -> bytes:
        write_sheet(table, path := workspace.new_folder() / _MIX_FILE)
        return path.read_bytes()

    st.download_button("Download this mix", workbook, _MIX_FILE, on_click="ignore")
    arguments = ["predict", calculator.predictor.result.name, _MIX_FILE]
    arguments += [*options_of(calculator.study_setting), *workspace.options]
    show.command(arguments, "With that file in the working folder, this command gives the same:")


def _show_nearest(calculator: Calculator, mix: Mix) -> None:
    """Show the mix beside the nearest tested mixes."""
    training, unit, rows = calculator.training, calculator.unit, calculator.nearest(mix)
    mixes = [mix, *map(calculator.tested_mix, rows)]
    measured = ["", *(f"{training.y.iloc[row] / unit.factor:.4g}" for row in rows)]
    symbol = f" ({unit.symbol})" if unit.symbol else ""
    cells = [(training.origin.capitalize() + symbol, *measured)]
    cells += [
        (dial.label, *(cell_text(one[name]) for one in mixes))
        for name, dial in calculator.dials.items()
    ]
    names = map(calculator.predictor.domain.neighbours.name_of, rows)
    show.heading("The nearest tested mixes")
    show.table(pd.DataFrame(cells, columns=["", "This mix", *names]))


def _show_curve(calculator: Calculator, state: MixState, marks: Sequence[Mark]) -> None:
    """Show the prediction against an input that the user chooses, with the marked points."""
    dials, mix, training = calculator.dials, state.mix, calculator.training
    names = [
        n for n, d in dials.items() if d.tested_range and d.tested_range[0] < d.tested_range[1]
    ]
    if not (names := [name for name in names if mix[name] is not None]):
        return
    chart, below = st.container(), st.columns([2, 3], vertical_alignment="bottom")
    names.sort(key=lambda name: name != columns.AGE)
    name = below[0].selectbox(
        "Curve against",
        names,
        format_func=lambda name: dials[name].label,
        key=f"curve of {training.name} {names}",
        persist_state="session",
    )
    curve = calculator.curve(mix, name, state.kept)
    is_age = name == columns.AGE
    points = [
        {"point": title, "x": age if is_age else mix[name], "predicted": strength}
        for title, age, strength in (marks if is_age else marks[:1])
    ]
    symbol = f" ({calculator.unit.symbol})" if calculator.unit.symbol else ""
    strength = training.display_name(training.target) + symbol
    x: dict[str, Any] = {"title": dials[name].label, "scale": {"zero": False, "nice": False}}
    if is_age and curve["x"].min() > 0:
        x["scale"] |= {"type": "log"}
        x["axis"] = {"values": [1, 3, 7, 14, 28, 56, 90, 180, 365], "format": "g"}
        x["axis"] = x["axis"] if dials[name].unit.factor == 1 else {}
    mark = {"title": "From SIMULATED data"} if training.simulated else {}
    chart.vega_lite_chart(
        curve.assign(inside=curve["predicted"].where(curve["is_inside"])),
        _specification(x, strength, "lower" in curve, pd.DataFrame(points)) | mark,
        height=310,
        alt=f"{strength} against {dials[name].label}",
    )
    with below[1]:
        band = " The band is its interval." if "lower" in curve else ""
        show.note(f"The line is from the mix alone, and is dashed outside the tested domain.{band}")


def _specification(
    x: dict[str, Any], strength: str, has_interval: bool, points: pd.DataFrame
) -> dict[str, Any]:
    """Return the curve's Vega-Lite specification."""

    def layer(field: str, mark: dict[str, Any], **more: Any) -> dict[str, Any]:
        y = {"field": field, "type": "quantitative", "title": strength}
        return {"mark": {"color": PALETTE[0]} | mark, "encoding": {"y": y} | more}

    band = layer("lower", {"type": "area", "opacity": 0.15}, y2={"field": "upper"})
    dashed = layer("predicted", {"type": "line", "strokeDash": [4, 4], "strokeWidth": 1.5})
    solid = layer(
        "inside", {"type": "line", "strokeWidth": 3, "invalid": "break-paths-show-domains"}
    )
    dots = layer("predicted", {"type": "circle", "size": 110, "opacity": 1, "color": PALETTE[1]})
    names = layer(
        "predicted", {"type": "text", "dy": -14, "color": "black"}, text={"field": "point"}
    )
    marks = {"data": {"values": points.to_dict("records")}, "layer": [dots, names]}
    return {
        "encoding": {"x": {"field": "x", "type": "quantitative"} | x},
        "layer": [band, dashed, solid, marks] if has_interval else [dashed, solid, marks],
    }


@dataclass(frozen=True)
class _Options:
    """The options of the ``predict`` command, under the same names."""

    sheet: str | None
    lower_bound: float | None
    decimal: Decimal | None
    encoding: str | None
    missing: str | None


def _offer_mix_file(workspace: Workspace, calculator: Calculator) -> None:
    """Draw the upload box for a file of mixes, and show and offer its predictions."""
    upload = st.file_uploader("Drop a table of mixes, with columns like those of the data set")
    if upload is None:
        show.note("For a table to fill in, press “Download this mix” under “One mix”.")
        return
    if (key := f"staged {upload.file_id}") not in st.session_state:
        source = stage(upload.name, upload.getvalue(), workspace.new_folder())
        st.session_state[key] = source, sheet_names(source)
    source, sheets = st.session_state[key]
    predictor, options = calculator.predictor, _choose_options(sheets)
    with st.spinner("Predicting"):
        answers, output, workbook = _answer(predictor, source, options)
    outside = int((answers["outside_domain"] != "").sum())
    unit = f", in {predictor.tested.unit}" if predictor.tested.unit else ""
    count = f"Mixes predicted{unit}: {len(answers):,}. Outside the tested domain: {outside:,}."
    show.notice("warning" if outside else "success", count)
    st.download_button("Download the answers", workbook, output, type="primary", on_click="ignore")
    shown = answers.head(_SHOWN_ROWS).drop(columns="domain_margin").round(2).map(cell_text)
    show.table(shown.reset_index(names="line").rename(columns=_in_words), has_numbers=False)
    if len(shown) < len(answers):
        show.note(f"These are the first {len(shown)}. The download has them all.")
    show.bullets(map(app_text, answers.attrs["notes"]))
    given = {name: str(value) for name, value in vars(options).items() if value}
    given |= calculator.study_setting
    arguments = ["predict", predictor.result.name, source.name]
    show.command(
        [*arguments, *options_of({"output": output, **given}), *workspace.options],
        "With your file in the working folder, this command gives the same:",
    )


def _in_words(column: str) -> str:
    return column[0].upper() + column[1:].replace("_", " ")


def _choose_options(sheets: list[str]) -> _Options:
    with st.container(horizontal=True):
        sheet = st.selectbox("Sheet", sheets) if len(sheets) > 1 else None
        level = st.selectbox(
            "Lower bound",
            (0.9, 0.95, 0.99),
            None,
            lambda level: f"Reached by {level:.0%} of results",
            placeholder="None",
        )
        unsaid = "Not stated"
        decimal = st.selectbox("Decimal mark", get_args(Decimal), None, placeholder=unsaid)
        encoding = st.selectbox(
            "Encoding of a text file", ENCODINGS, None, placeholder=unsaid, accept_new_options=True
        )
        missing = st.text_input("A value that means not measured") or None
    return _Options(sheet, level, decimal, encoding, missing)


# Cached, because the whole screen is drawn again whenever a slider moves.
@lru_cache(maxsize=1)
def _answer(
    predictor: Predictor, source: Path, options: _Options
) -> tuple[pd.DataFrame, str, bytes]:
    """Predict a file. Return the answers, and the name and bytes of their workbook."""
    table = read_table(source, options.sheet, options.encoding, are_to_predict=True)
    missing = [options.missing] if options.missing else []
    answers = predictor.predict(table, missing, options.decimal, lower_bound=options.lower_bound)
    output = source.with_name(f"{source.stem}_predicted.xlsx")
    write_answers(ColumnReader(table, decimal=options.decimal), answers, predictor.result, output)
    return answers, output.name, output.read_bytes()
