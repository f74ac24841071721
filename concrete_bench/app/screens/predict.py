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
from concrete_bench.app.screens.state import tab
from concrete_bench.app.screens.troubles import plainly
from concrete_bench.app.workspace import Workspace
from concrete_bench.prediction.bounds import strength_texts
from concrete_bench.results.escaping import inert_cells

_MIX_FILE, _USUAL_EARLY_AGE = "mix.csv", 7


def draw(workspace: Workspace) -> None:
    if (run := choose_run(workspace)) is None:
        return
    with st.spinner("Loading the model"):
        calculator = workspace.calculator(run)
    one_mix, many_mixes = st.tabs(["One mix", "A file of mixes"], key="predicting")
    with one_mix:
        left, right = st.columns([2, 3], gap="large")
        with left:
            bench = offer_sliders(calculator)
            early = _offer_early_result(calculator, bench)
        with right, plainly():
            _show_answer(workspace, calculator, bench, early)
    with many_mixes, plainly():
        offer_mix_file(workspace, calculator.predictor)


def _offer_early_result(calculator: Calculator, bench: Bench) -> EarlyStrength | None:
    if not (ages := calculator.early_ages(bench.mix)):
        return None
    left, right = st.columns([3, 2])
    value = left.number_input(
        show.label(f"Early result of this batch ({calculator.unit.symbol})"),
        value=None,
        step=0.5 if calculator.unit.factor == 1 else 10.0,
        format="%g",
        placeholder="If it has one",
        key=f"early result {id(bench)}",
    )
    usual = ages.index(min(ages, key=lambda age: abs(age - _USUAL_EARLY_AGE)))
    age = right.selectbox("Tested at", ages, usual, lambda age: f"{age:g} days")
    return None if value is None else EarlyStrength(age, value)


def _show_answer(
    workspace: Workspace, calculator: Calculator, bench: Bench, early: EarlyStrength | None
) -> None:
    mix, run, unit = bench.mix, calculator.predictor.result, calculator.unit
    answers = calculator.answer(mix, early)
    answer = answers.to_dict("records")[0]
    ending = f" ({unit.symbol})" * (unit.factor != 1)
    predicted, *ends = strength_texts(answer, ending)
    co2, about_co2 = calculator.co2(mix, tab().co2.get(run.data.name, {}))
    with st.container(horizontal=True, gap="large"):
        show.figure(run.data.display_name(run.data.target), f"{predicted} {unit.symbol}")
        if ends:
            show.figure(f"{run.spec.interval_level:.0%} interval", " to ".join(ends))
        show.figure("CO₂", "not known" if math.isnan(co2) else f"{co2:.1f} kg/m³")
    # One box, of one height as a rule, so that nothing jumps while a slider moves.
    if reasons := answer["outside_domain"]:
        show.notice("warning", f"OUTSIDE the tested domain, so do not rely on it: {reasons}.")
    else:
        show.notice("success", "Inside the tested domain.")
    if answer.get("early_result"):
        alone = f"From the mix alone it would be {answer['from_mix_alone']:.2f} {run.data.unit}."
        show.notice("info", f"This uses the early result, {answer['early_result']}. {alone}")
    elif early:
        show.notice("warning", "The early result could not be used. The notes below say why.")
    marks = [("This mix", mix.get(columns.AGE), answer[f"predicted{ending}"])]
    if early and answer.get("early_result"):
        age = early.age / calculator.dials[columns.AGE].unit.factor
        marks = [("Forecast", *marks[0][1:]), ("Early result", age, early.value)]
    show_curve(calculator, bench, marks)
    _show_nearest(calculator, mix)
    show.heading("Notes")
    show.bullets([*answers.attrs["notes"], about_co2])
    # By this encoding's mark, Excel knows it.
    sheet = inert_cells(calculator.as_table(mix, early)).to_csv(index=False).encode("utf-8-sig")
    st.download_button("Download this mix", sheet, _MIX_FILE, on_click="ignore")
    arguments = ["predict", run.name, _MIX_FILE, *workspace.options]
    show.command(arguments, "With that file in the working folder, this command gives the same:")


def _show_nearest(calculator: Calculator, mix: Mix) -> None:
    tested, unit, rows = calculator.tested, calculator.unit, calculator.nearest(mix)
    mixes = [mix, *map(calculator.tested_mix, rows)]
    measured = ["", *(f"{tested.y.iloc[row] / unit.factor:.4g}" for row in rows)]
    cells = [(f"Measured ({unit.symbol})" if unit.symbol else "Measured", *measured)]
    cells += [
        (dial.label, *(cell_text(one[name]) for one in mixes))
        for name, dial in calculator.dials.items()
    ]
    names = map(calculator.predictor.domain.neighbours.name_of, rows)
    show.heading("The nearest tested mixes")
    show.table(pd.DataFrame(cells, columns=["", "This mix", *names]))
