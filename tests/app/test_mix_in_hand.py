"""The sliders' mix, without a browser."""

import numpy as np
import pandas as pd
import pytest

from concrete_bench import DENSITIES, open_study
from concrete_bench.app.calculator import Calculator, EarlyStrength
from concrete_bench.app.draft import Draft, stage
from concrete_bench.design.answer.design import write_sheet
from helpers import KG_A_POUND, PSI, SAMPLES, refused
from planning import fitted


def calculator_for(file, folder, model="linear"):
    (folder / "staged").mkdir()
    source = stage(file.name, file.read_bytes(), folder / "staged")
    Draft(source, source.relative_to(source.parent)).save("own")
    fitted(f"dataset=own model={model} validator.folds=3")
    return Calculator(open_study().predictor(model))


@pytest.fixture
def thesis(here):
    return calculator_for(SAMPLES / "reading/thesis.xlsx", here)


@pytest.fixture
def american(here):
    rng = np.random.default_rng(0)
    cement, water = rng.integers(450, 750, 20), rng.integers(270, 330, 20)
    table = pd.DataFrame({"Cement (lb/yd3)": cement, "Water (lb/yd3)": water})
    table["7-day strength (psi)"] = (1600 * cement / water + rng.normal(0, 90, 20)).round()
    table["28-day strength (psi)"] = (table.iloc[:, 2] * 1.4 + rng.normal(0, 90, 20)).round()
    table.to_csv(here / "us.csv", index=False)
    return calculator_for(here / "us.csv", here, "abrams"), table


@pytest.mark.parametrize(
    "name",
    [
        "thesis.xlsx",
        "dates_and_load.csv",
        "property_column.csv",
        *(
            pytest.param(name, marks=pytest.mark.slow)
            for name in (
                *("age_and_oven_time.csv", "bare_day_columns.csv", "binder_header.csv"),
                *("chinese.csv", "errors_and_percent.xls", "foam_density.csv", "weka.arff"),
                *("merged_cells.xlsx", "numbered_stone.csv", "odd_names.csv", "russian.csv"),
                *("thesis_long.xlsx", "windows_de.csv", "windows_us.csv"),
            )
        ),
    ],
)
def test_a_tested_mix_gets_the_regressors_own_answer_and_so_does_its_file(here, name):
    calculator = calculator_for(SAMPLES / "reading" / name, here)
    predictor, row = calculator.predictor, calculator.usual_start
    mix = calculator.tested_mix(row)
    (expected,) = predictor.regressor.predict(predictor.tested.X.iloc[[row]])
    answer = calculator.answer(mix).iloc[0]
    assert answer["predicted"] == pytest.approx(expected, rel=1e-6)
    assert answer["outside_domain"] == ""
    write_sheet(calculator.as_table(mix), here / "mix.xlsx")
    assert predictor.predict(here / "mix.xlsx")["predicted"].item() == answer["predicted"]
    for input_name, dial in calculator.dials.items():
        ends = dial.tested_range
        if ends and ends[0] < ends[1] and mix[input_name] is not None:
            curve = calculator.curve(mix, input_name, calculator.balances).set_index("x")[
                "predicted"
            ]
            on_it = curve[mix[input_name]] * calculator.unit.factor
            assert on_it == pytest.approx(expected, rel=0.02)


def test_derived_inputs_and_fixed_sums_follow(thesis):
    control = thesis.tested_mix(1)
    assert (control["cement"], control["bagasse_ash"], control["age"]) == (380, 0, 28)
    by_share = thesis.changed(control, "Bagasse ash (%)", 15.0, thesis.balances)
    assert (by_share["cement"], by_share["bagasse_ash"]) == (323, 57)
    assert thesis.changed(control, "bagasse_ash", 57.0, thesis.balances) == by_share
    added = thesis.changed(control, "bagasse_ash", 20.0, ())
    assert (added["cement"], added["Bagasse ash (%)"]) == (380, 5)
    assert "w/b 0.475" in thesis.governing(added)
    assert "total binder tested only at 380" in thesis.answer(added)["outside_domain"].item()


def test_an_impossible_mix_is_refused(thesis):
    with refused("impossible_mixes: ^This mix cannot be answered: .*negative"):
        thesis.answer(thesis.changed(thesis.tested_mix(1), "cement", 400.0, thesis.balances))


def test_co2_by_hand_and_a_missing_factor_is_not_zero(thesis):
    with_ash = thesis.changed(thesis.tested_mix(1), "bagasse_ash", 38.0, thesis.balances)
    unknown, reason = thesis.co2(with_ash, {})
    assert "No CO₂ factor is known for bagasse_ash" in reason
    by_hand = 342 * 0.84 + 38 * 0.05 + 190 * 0.0008 + (690 + 1120) * 0.0075
    assert unknown == pytest.approx(by_hand + 38 * (0.33 - 0.05))
    assert thesis.co2(with_ash, {"bagasse_ash": 0.05})[0] == pytest.approx(by_hand)
    assert thesis.training.lines[thesis.nearest(with_ash)[0]] == 9


def test_sliders_are_in_the_files_own_units(american):
    calculator, table = american
    mix = calculator.tested_mix(next(iter(calculator.starts)))
    assert (mix["cement"], mix["water"]) == tuple(table.iloc[0, :2])
    assert calculator.dials["cement"].label == "Cement (lb/yd³)"
    mix = calculator.changed(mix, "cement", 600.0, ())
    in_metric = pd.DataFrame(
        {"cement": [600 * KG_A_POUND], "water": mix["water"] * KG_A_POUND, "age": 28.0}
    )
    (expected,) = calculator.predictor.regressor.predict(in_metric)
    assert calculator.answer(mix)["predicted (psi)"].item() == pytest.approx(expected / PSI, 1e-5)
    beyond = calculator.answer(calculator.changed(mix, "cement", 800.0, ()))
    assert "lb/yd³ (it is 800)" in beyond["outside_domain"].item()


def test_an_early_result_is_in_the_files_own_unit(american):
    calculator, table = american
    mix, result = calculator.tested_mix(next(iter(calculator.starts))), table.iloc[0, 2]
    assert calculator.early_ages(mix) == [7]
    low, high = (calculator.answer(mix, EarlyStrength(7, result + by)) for by in (-200, 200))
    assert low["early_result"].item().startswith(f"{(result - 200) * PSI:.1f} MPa at 7 d")
    assert low["predicted"].item() < high["predicted"].item()
    assert calculator.early_ages({**mix, "age": 7.0}) == []


def test_sand_can_keep_the_volume(here):
    fitted("model=linear validator.folds=2")
    calculator = Calculator(open_study().predictor())
    mix = calculator.tested_mix(calculator.usual_start)
    wetter = calculator.changed(mix, "water", mix["water"] + 10, calculator.filling)
    sand = DENSITIES["fine_aggregate"]
    assert wetter["fine_aggregate"] == pytest.approx(mix["fine_aggregate"] - 10 * sand)
