"""Small files, each of a kind that is easily misread. Most are ``control.csv`` in disguise."""

import pandas as pd
import pytest

from concrete_bench import build_model, grouped_folds
from helpers import YEH, outside_file, refused
from reading import CASES, reading

CONTROL = pd.read_csv(CASES / "control.csv")
NAMES = ["cement", "water", "fine_aggregate", "coarse_aggregate", "fly_ash", "age"]


@pytest.mark.parametrize(
    ("file", "asked", "conditions"),
    [
        ("control", {}, []),
        ("age_unrecognised", {}, []),
        ("age_and_oven_time", {}, ["Curing time"]),
        ("dates_and_load", {}, []),
        ("results_as_inputs", {}, []),
        ("chinese", {}, []),
        ("russian", {}, []),
        ("turkish", {}, []),
        ("indonesian", {}, []),
        ("authors", {}, []),
        ("footnote_marks", {"173~175": "174"}, []),
    ],
)
def test_the_control_table_in_disguise(file, asked, conditions):
    found = reading(CASES / f"{file}.csv")
    data = found.data
    assert found.asked == asked
    assert list(data.X.drop(columns=conditions)) == NAMES
    assert data.X[NAMES].join(data.y).to_numpy().tolist() == CONTROL.to_numpy().tolist()
    assert (data.mix_count, data.target, data.unit) == (10, "compressive", "MPa")
    assert set(data.conditions) == {"age", *conditions}
    assert {data.units[name] for name in NAMES} == {"kg/m³", "days"}


def test_neither_hours_in_the_oven_nor_days_in_acid_are_the_age():
    found = reading(CASES / "oven_time_as_age.csv")
    assert "age" not in found.data.X
    assert {"Curing time", "Days in acid"} <= set(found.data.conditions)
    assert found.data.mix_count == 10
    assert "The table has no age" in found.check


def test_a_specimens_mass_and_load_are_results():
    kinds = reading(CASES / "dates_and_load.csv").kinds
    assert kinds["Cube mass (kg)"] == kinds["Failure load (kN)"] == "result"


def test_columns_headed_only_by_ages_are_the_compressive_strength():
    found = reading(CASES / "bare_day_columns.csv")
    assert (len(found.data), found.data.target, list(found.data.X)) == (42, "compressive", NAMES)
    assert found.data.y[:3].tolist() == [18.3, 23.7, 30.4]
    assert len(found.target("flexural")) == 14


def test_a_column_of_tests_makes_three_targets():
    found = reading(CASES / "property_column.csv")
    targets = [found.target(name) for name in ("compressive", "splitting", "flexural")]
    assert [(len(data), data.mix_count, data.y[0]) for data in targets] == [
        (10, 10, 60.1),
        (10, 10, 4.6),
        (10, 10, 5.27),
    ]
    assert list(found.data.X) == NAMES
    assert "Dropped" not in found.check


def test_abrams_finds_a_binder_of_another_name():
    header = "Binder (kg/m3)"
    assert header in reading(CASES / "binder_header.csv").asked
    answers = {"column": {header: "cement"}, "basis": {header: "after-replacement"}}
    data = reading(CASES / "binder_header.csv", **answers).data
    assert list(data.X) == NAMES
    errors = pd.concat(
        build_model("abrams")
        .fit(data.X.iloc[s.train], data.y[s.train])
        .predict(data.X.iloc[s.test])
        - data.y[s.test]
        for s in grouped_folds(data.mix, 10, 0)
    )
    assert (errors**2).mean() ** 0.5 == pytest.approx(0.87, abs=0.03)


@pytest.mark.parametrize(
    ("file", "mixes"),
    [("foam_density", 10), ("inputs_ignored", 12), ("numbered_stone", 30), ("odd_names", 10)],
)
def test_no_input_is_ignored(file, mixes):
    found, table = reading(CASES / f"{file}.csv"), pd.read_csv(CASES / f"{file}.csv")
    inputs = table.drop(columns="Compressive strength (MPa)")
    assert found.data.X.to_numpy().tolist() == inputs.to_numpy().tolist()
    assert found.data.mix_count == mixes
    assert file != "foam_density" or "check units" not in found.check


@pytest.mark.parametrize("name", ["SD", "Std", "Max", "Min"])
def test_a_mix_named_like_a_statistic_is_kept(tmp_path, name):
    text = (CASES / "mix_called_sd.csv").read_text("utf-8").replace("\nSD,", f"\n{name},")
    (tmp_path / "mixes.csv").write_text(text, "utf-8")
    assert len(reading(tmp_path / "mixes.csv").data) == 30


def test_a_footnoted_value_that_is_named_as_missing_takes_no_other_with_it(tmp_path):
    (tmp_path / "mixes.csv").write_text("cement,strength\n300,44.3*\n310,44.3\n320,50\n")
    assert reading(tmp_path / "mixes.csv", missing=("44.3*",)).data.y.tolist() == [44.3, 50]


def test_arff():
    found = reading(CASES / "weka.arff")
    assert (len(found.data), found.data.mix_count, found.asked) == (29, 10, {})
    assert (
        found.data.X[NAMES].to_numpy().tolist() == CONTROL.drop(5).iloc[:, :6].to_numpy().tolist()
    )
    assert "no 'compressive' value (line 19)" in found.check


@pytest.mark.parametrize("file", ["windows_de", "windows_en", "windows_pt", "short_utf8"])
def test_cubic_metres_survive_decoding(file):
    found = reading(CASES / f"{file}.csv")
    table = pd.read_csv(CASES / f"{file}.csv", encoding="cp1252" if "win" in file else "utf-8")
    amounts = found.data.X.iloc[:, :7]
    assert (found.asked, list(amounts)) == ({}, list(pd.read_csv(YEH))[:7])
    assert amounts.to_numpy().tolist() == table.filter(like="kg/m³").to_numpy().tolist()
    if "Curing" in table:
        assert found.data.X["Curing"].tolist() == table["Curing"].str.casefold().tolist()


def test_cubic_yards_survive_decoding():
    data = reading(CASES / "windows_us.csv").data
    assert [*data.X.iloc[0], data.y[0]] == pytest.approx([539.9, 162.0, 28, 79.97], abs=0.05)


def test_merged_cells_have_the_merged_value():
    X = reading(CASES / "merged_cells.xlsx").data.X
    assert X["fly_ash"][:8].tolist() == [50] * 4 + [60] * 4
    assert X["water"].notna().all()


def test_formulas_with_no_value_are_refused():
    with refused("unreadable_cells: lines 2-11, column 'Fly ash': a formula has no stored"):
        reading(CASES / "uncalculated.xlsx")


def test_errors_and_percentages_in_an_old_workbook():
    found = reading(CASES / "errors_and_percent.xls")
    assert found.asked["#REF!"] == "missing"
    assert found.data.X["fly_ash"].isna().tolist()[:6] == [True] * 5 + [False]
    assert found.data.X["Silica fume"][:4].tolist() == pytest.approx([5, 10, 15, 0])


def test_hidden_rows_are_counted():
    assert "6 row(s) are hidden in the workbook" in reading(CASES / "hidden_rows.xlsx").check


def test_authors_are_studies():
    assert len(set(reading(CASES / "authors.csv").data.study)) == 5


def test_a_unit_with_a_space_in_its_brackets():
    data = reading(CASES / "bracket_unit.csv").data
    assert (data.label("Silica"), data.mix_count) == ("Silica (%)", 10)


def test_replicate_cubes_are_neither_duplicates_nor_conflicts():
    check = reading(CASES / "thesis_long.xlsx").check
    assert "21 tests have 3 replicate specimens" in check
    assert "duplicates" not in check
    assert "conflicting" not in check


def test_the_mean_of_cubes_is_the_target_and_is_on_cubes():
    data = reading(CASES / "thesis.xlsx").data
    assert (len(data), data.y[0], data.specimen) == (21, 20.8, "cube")


@pytest.mark.parametrize("file", ["public/boxcrete_data.csv", "as_saved/semicolons.csv", None])
def test_a_clear_file_gets_no_question(file):
    assert reading(outside_file(file) if file else YEH).asked == {}
