"""Predict: one mix on sliders, or a file of mixes."""

from __future__ import annotations

import math

import pandas as pd
import streamlit as st

from concrete_bench import columns
from concrete_bench.app.calculator import Calculator, EarlyStrength, Mix
from concrete_bench.app.screens import show
from concrete_bench.app.screens.choosing import choose_run
from concrete_bench.app.screens.curve import show_curve
from concrete_bench.app.screens.mix_file import offer_mix_file
from concrete_bench.app.screens.rows import cell_text
from concrete_bench.app.screens.sliders import Bench, offer_sliders
from concrete_bench.app.screens.state import factors_key, tab
from concrete_bench.app.screens.troubles import plainly
from concrete_bench.app.workspace import Workspace
from concrete_bench.design.answer.sheets import write_sheet
from concrete_bench.errors import UserError
from concrete_bench.prediction.bounds import strength_texts

_MIX_FILE, _USUAL_EARLY_AGE = "mix.xlsx", 7


def draw(workspace: Workspace) -> None:
    if (run := choose_run(workspace)) is None:
        return
    with st.spinner("Loading the model"):
        calculator = workspace.calculator(run)
    one_mix, many_mixes = st.tabs(["One mix", "A file of mixes"], key="predicting")
    with one_mix, plainly():
        left, right = st.container(key="calculator").columns([2, 3], gap="large")
        with left:
            bench = offer_sliders(calculator)
            early = _offer_early_result(calculator, bench)
        notes = []
        with right, plainly():
            notes = _show_answer(calculator, bench, early)
        left, right = st.columns(2, gap="large")
        with left, plainly():
            _show_nearest(calculator, bench.mix)
        with right:
            if notes:
                show.heading("Notes")
                show.bullets(notes)
            _offer_the_mix(workspace, calculator, calculator.as_table(bench.mix, early))
    with many_mixes, plainly():
        offer_mix_file(workspace, calculator.predictor)


def _offer_early_result(calculator: Calculator, bench: Bench) -> EarlyStrength | None:
    if not (ages := calculator.early_ages(bench.mix)):
        return None
    left, right = st.columns([3, 2])
    value = left.number_input(
        show.label(f"Early result of this batch ({calculator.unit.symbol})"),
        value=None,
        step=10.0 ** round(-1 - math.log10(calculator.unit.factor)),
        format="%g",
        placeholder="If it has one",
        key=f"early result {bench.token}",
        persist_state="session",
    )
    usual = ages.index(min(ages, key=lambda age: abs(age - _USUAL_EARLY_AGE)))
    key = f"early age {bench.token} {ages}"
    age = right.selectbox(
        "Tested at", ages, usual, lambda age: f"{age:g} days", key=key, persist_state="session"
    )
    return None if value is None else EarlyStrength(age, value)


def _show_answer(calculator: Calculator, bench: Bench, early: EarlyStrength | None) -> list[str]:
    """Return the notes that go with it."""
    mix, run, unit = bench.mix, calculator.predictor.result, calculator.unit
    answers = calculator.answer(mix, early)
    answer = answers.to_dict("records")[0]
    ending = f" ({unit.symbol})" * (unit.factor != 1)
    predicted, *ends = strength_texts(answer, ending)
    try:
        co2, about_co2 = calculator.co2(mix, tab().co2.get(factors_key(run.data), {}))
    except UserError as error:
        co2, about_co2 = math.nan, f"{error} The factors are under Design."
    with st.container(horizontal=True, gap="large"):
        title = run.data.display_name(run.data.target) + " (SIMULATED)" * run.data.simulated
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
    show_curve(calculator, bench, marks)
    # That the file's units were converted goes without saying here.
    return [*(n for n in answers.attrs["notes"] if not n.startswith("Converted")), about_co2]


def _offer_the_mix(workspace: Workspace, calculator: Calculator, table: pd.DataFrame) -> None:
    def workbook() -> bytes:
        write_sheet(table, path := workspace.new_folder() / _MIX_FILE)
        return path.read_bytes()

    st.download_button("Download this mix", workbook, _MIX_FILE, on_click="ignore")
    arguments = ["predict", calculator.predictor.result.name, _MIX_FILE, *workspace.options]
    show.command(arguments, "With that file in the working folder, this command gives the same:")


def _show_nearest(calculator: Calculator, mix: Mix) -> None:
    tested, unit, rows = calculator.tested, calculator.unit, calculator.nearest(mix)
    mixes = [mix, *map(calculator.tested_mix, rows)]
    measured = ["", *(f"{tested.y.iloc[row] / unit.factor:.4g}" for row in rows)]
    cells = [(tested.origin.capitalize() + f" ({unit.symbol})" * bool(unit.symbol), *measured)]
    cells += [
        (dial.label, *(cell_text(one[name]) for one in mixes))
        for name, dial in calculator.dials.items()
    ]
    names = map(calculator.predictor.domain.neighbours.name_of, rows)
    show.heading("The nearest tested mixes")
    show.table(pd.DataFrame(cells, columns=["", "This mix", *names]))
