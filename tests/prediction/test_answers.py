"""What ``predict`` says of mixes and columns that the model knows nothing about."""

import csv
import runpy
import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from answering import CASES, command, fit_lab, lab
from concrete_bench import open_study
from helpers import SAMPLES, refused

pytestmark = pytest.mark.usefixtures("here")
LAB, NEW = (pd.read_csv(CASES / f"{name}.csv") for name in ("lab", "new"))
WATER, STRENGTH = "Water (kg/m³)", "Compressive strength (MPa)"
PSI_A_MPA, POUNDS_A_KG_M3 = 145.0377, 1.685555


def answers_to(mixes):
    return open_study().predictor().predict(mixes)


def test_a_mix_within_each_columns_range_is_outside_by_its_water_binder_ratio():
    lab()
    answers = answers_to(CASES / "too_rich.csv")
    assert answers["mix"].tolist() == ["rich", "richer"]
    assert answers["outside_domain"].str.startswith("w/b not in 0.2351 to 0.822").all()
    assert f"(it is {135 / 710:.4f})" in answers["outside_domain"].iloc[0]
    assert (answers["domain_margin"] < 0).all()
    assert "rich (line 2): " in command("predict", "best", CASES / "too_rich.csv")


def test_an_untested_ingredient_is_outside_and_every_unused_column_is_named():
    lab()
    mixes = pd.read_csv(CASES / "new_silica.csv").assign(Slump=100, **{"Total binder (kg/m³)": 400})
    answers = answers_to(mixes)
    assert answers["outside_domain"].tolist() == ["", "'Silica fume (kg/m³)' was never tested"]
    assert (answers["domain_margin"] >= 0).tolist() == [True, False]
    assert answers.attrs["notes"][-1] == (
        "Not used by the model: 'Silica fume (kg/m³)', 'Slump', 'Total binder (kg/m³)'"
    )


def test_a_dropped_input_is_named_and_still_bounds_the_domain():
    lab(more="drop=[superplasticizer]")
    answers = answers_to(NEW.assign(**{"Superplasticizer (kg/m³)": [10, 10, 60]}))
    assert "'Superplasticizer (kg/m³)'" in answers.attrs["notes"][-1]
    assert answers["outside_domain"].str.startswith("superplasticizer not").tolist() == [0, 0, 1]
    assert len(answers_to(NEW.drop(columns="Superplasticizer (kg/m³)"))) == 3


def test_a_model_of_one_age_answers_for_no_other():
    lab("d28")
    printed = command("predict", "best", CASES / "ages.csv", code=1)
    assert (
        "line 2: its age is 1, and the model knows 28 days only\n  line 4: its age is 365"
        in printed
    )
    assert answers_to(pd.read_csv(CASES / "ages.csv").iloc[[1]])["outside_domain"].item() == ""


@pytest.mark.slow
def test_an_absent_ratio_is_worked_out_and_a_contradiction_refused():
    def with_ratio(mixes):
        return mixes.assign(**{"w/b": (mixes[WATER] / mixes.iloc[:, :3].sum(axis=1)).round(2)})

    lab(with_ratio(LAB), "linear")
    given, exact = with_ratio(NEW), NEW.assign(**{"w/b": NEW[WATER] / NEW.iloc[:, :3].sum(axis=1)})
    expected = answers_to(exact)["predicted"].to_numpy()
    for mixes in (NEW, exact.assign(**{"w/b": [None, *exact["w/b"][1:]]})):
        answers = answers_to(mixes)
        assert answers["predicted"].to_numpy() == pytest.approx(expected)
        assert "Worked out water_binder = water / (" in " ".join(answers.attrs["reading"])
    assert len(answers_to(given)) == 3
    with refused("impossible_mixes: line 2: 'w/b' is 0.43, but .* gives 0.4822"):
        answers_to(given.assign(**{WATER: given[WATER] + [0, 20, 0]}))


def test_answers_come_in_the_files_own_units_too():
    def american(table):
        table = table.rename(columns=lambda header: header.replace("kg/m³", "lb/yd3"))
        table.iloc[:, :7] *= POUNDS_A_KG_M3
        return table

    table = american(LAB).assign(**{"Compressive strength (psi)": LAB[STRENGTH] * PSI_A_MPA})
    lab(table.drop(columns=STRENGTH))
    american(NEW.assign(**{WATER: [158.1, 177.4, 250]})).to_csv("new.csv", index=False)
    answers = answers_to("new.csv")
    for name in ("predicted", "lower", "upper"):
        assert answers[f"{name} (psi)"].to_numpy() == pytest.approx(answers[name] * PSI_A_MPA, 1e-6)
    most = LAB[WATER].max() * POUNDS_A_KG_M3
    assert f"to {most:.4g} lb/yd³ (it is 421.4)" in answers["outside_domain"].iloc[2]
    assert f" MPa = {answers['predicted (psi)'].iloc[0]:.0f} (" in command(
        "predict", "best", "new.csv"
    )


def test_the_nearest_mix_goes_by_its_name_and_a_level_by_any_letter_case():
    (result,) = lab("sand_type", "linear")
    mixes = pd.DataFrame(
        {"cement": 280, "water": 160, "Sand type": ["RIVER", " Crushed"], "age": 28}
    )
    answers = answers_to(mixes)
    assert answers["nearest_tested"].str[:30].tolist() == [
        "M0 (line 2): 30.3 MPa at 28 d;",
        "M1 (line 3): 42.4 MPa at 28 d;",
    ]
    formula = runpy.run_path(str(result.folder / "formula.py"))["predict"]
    assert formula(mixes) == pytest.approx(answers["predicted"].to_numpy())
    assert np.diff(answers["predicted"]) > 5
    for change in ({"Sand type": "dune"}, {"water": 0}, {"cement": np.nan}):
        with pytest.raises(ValueError, match=next(iter(change))):
            formula(mixes.assign(**change))


def test_users_cells_are_written_back_as_they_were_typed():
    lab()
    for name in ("out.csv", "out.xlsx"):
        command("predict", "best", CASES / "ids.csv", "-o", name)
    typed = list(csv.reader((CASES / "ids.csv").read_text("utf-8").splitlines()))
    written = list(csv.reader(Path("out.csv").read_text("utf-8-sig").splitlines()))
    assert [row[: len(typed[0])] for row in written] == typed
    assert [row[-1] for row in written] == ["origin", "predicted", "predicted"]
    NEW.assign(Notes=["-5", "-5 kg", "=1+1"]).to_csv("new.csv", index=False)
    command("predict", "best", "new.csv", "-o", "notes.csv")
    assert pd.read_csv("notes.csv")["Notes"].tolist() == ["-5", "'-5 kg", "'=1+1"]
    _, *rows = openpyxl.load_workbook("out.xlsx").active.values
    assert [(row[0], row[1], row[9]) for row in rows] == [
        ("007", 148.1, "1.10"),
        ("1E3", 288.4, "12345678901234567890"),
    ]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("nobinder", "On line 2, it has no binder"),
        ("neg", "On line 2, 'cement' is negative"),
        ("allmiss", "It needs 'water', which has no value in any row"),
    ],
)
def test_a_formula_that_cannot_be_exported_costs_no_fit(table, cause):
    (result,) = lab(table)
    assert not list(result.folder.glob("formula*"))
    (warning,) = (text for text in result.warnings if "could not be exported" in text)
    assert cause in warning
    assert np.isfinite(answers_to(NEW)["predicted"]).all()


@pytest.mark.parametrize("header", ["Crumb rubber (kg/m3)", "RCA (%)", "Lightweight aggregate"])
def test_an_untested_aggregate_is_outside_and_a_sum_of_tested_ones_is_not(header):
    lab()
    answers = answers_to(NEW.assign(**{header: [0, 0, 20], "Aggregate (kg/m3)": 1800}))
    assert answers["outside_domain"].tolist() == ["", "", f"'{header}' was never tested"]


def test_a_percentage_is_worked_out_from_the_amount_of_the_same_name():
    shutil.copy(SAMPLES / "reading/thesis.xlsx", "lab.xlsx")
    command("import", "lab.xlsx", "--yes")
    fit_lab("linear")
    predictor = open_study().predictor()
    X, expected = predictor.tested.X, predictor.regressor.predict(predictor.tested.X)
    without = X.drop(columns="Bagasse ash (%)")
    headed = without.rename(columns={"bagasse_ash": "Bagasse ash (kg/m3)"})
    for mixes in (without, headed, headed.assign(**{"Bagasse ash (%)": None})):
        assert predictor.predict(mixes)["predicted"].to_numpy() == pytest.approx(expected, 1e-3)


def test_mixes_with_odd_names_or_no_amounts_and_our_own_output():
    lab()
    named = NEW.assign(Mix=["Min", "Mean", "Max"], **{"w/b": [0.56, 0.8, 0.39]}).iloc[:, ::-1]
    named[["Mix", *named.columns.drop("Mix")]].to_csv("new.csv", index=False)
    command("predict", "best", "new.csv", "-o", "out.csv")
    answers = answers_to("out.csv")
    assert answers["mix"].tolist() == ["Min", "Mean", "Max"]
    assert answers["outside_domain"].str.contains("stated w/b").tolist() == [False, True, False]
    named.iloc[1, 3:] = np.nan
    with refused("empty_mix: line 2: the mix Mean has no amounts"):
        answers_to(named)
    assert answers_to(named.assign(Mix=["A", None, "B"]))["mix"].tolist() == ["A", "A", "B"]


def test_a_workbooks_dates_and_percentages_come_back_as_such_and_dates_give_the_age():
    cast = pd.Timestamp("2025-03-04")
    ages = pd.to_timedelta(LAB["Age (days)"], "D")
    table = LAB.drop(columns="Age (days)").assign(**{"Cast date": cast, "Test date": cast + ages})
    lab(table)
    book = openpyxl.Workbook()
    for row in ([*table, "Humidity"], [*table.iloc[0], 0.95]):
        book.active.append(row)
    book.active.cell(2, table.shape[1] + 1).number_format = "0%"
    book.save("new.xlsx")
    command("predict", "best", "new.xlsx", "-o", "out.xlsx")
    answer = pd.read_excel("out.xlsx").iloc[0]
    assert (answer["Cast date"], answer["Humidity"]) == (cast, "95%")
    assert answer["nearest_tested"].startswith("line 2: 43.4 MPa at 56 d")
