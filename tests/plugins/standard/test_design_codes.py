"""The design codes' equations, what they are given, and the rows on which they are scored."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from structuralcodes.codes import ec2_2004

from concrete_bench import Data, Note, load_dataset, with_test_rows
from concrete_bench.core.comparison.ranking import compare
from concrete_bench_standard.codes import equations, table
from concrete_bench_standard.codes.age import gain_with_age
from concrete_bench_standard.codes.tension import tensile_strength
from helpers import settings_of
from planning import fitted
from reading import frame_reading

FC = np.array([30.0, 38.0, 45.0, 70.0])


def beams(folder, compressive, flexural="Flexural strength (MPa)", fc=FC, stone=1000, **answers):
    frame = pd.DataFrame({
        "Cement (kg/m3)": [300, 350, 400, 500], "Coarse aggregate (kg/m3)": stone,
        compressive: fc, flexural: [4.0, 4.6, 5.1, 6.5],
    })  # fmt: skip
    return frame_reading(folder, frame, **answers).target("flexural")


def predictions(baselines):
    return {baseline.code: baseline.predicted for baseline in baselines.every}


def scored(line, **keywords):
    comparison = compare(fitted(line, **keywords))[0]
    text, found = table.items(comparison)
    return comparison, text, found.frame.set_index("Code or model")


@given(st.floats(12, 90), st.floats(1, 365), st.sampled_from("RNS"))
def test_eurocode_agrees_with_structuralcodes(fck, age, cement):
    assert equations.ec2_fctm(np.array(fck + 8)) == pytest.approx(ec2_2004.fctm(fck))
    gain = equations.ec2_beta_cc(np.array(age), equations.CEMENT_CLASSES[cement])
    assert gain == pytest.approx(ec2_2004.beta_cc(age, ec2_2004.s_time_development(cement)))


def test_the_other_equations_give_their_known_values():
    thirty, ages = np.array(30.0), np.array([3, 7, 28, 90])
    found = [
        equations.ec2_fct_sp(thirty + 8),
        equations.ec2_fctm_fl(thirty + 8, np.array(100)),
        equations.ec2_fctm_fl(thirty + 8, np.array(700)),
        equations.aci318_fct(thirty),
        equations.aci318_fr(thirty),
        equations.is456_fcr(thirty),
    ]
    assert found == pytest.approx([3.2183, 4.3447, 2.8965, 3.0672, 3.3959, 3.8341], abs=1e-4)
    ordinary, rapid = (
        equations.aci209_strength_ratio(ages, *law) for law in equations.ACI_CEMENTS.values()
    )
    assert ordinary == pytest.approx([0.4580, 0.7035, 1.0072, 1.1180], abs=1e-4)
    assert rapid == pytest.approx([0.5929, 0.8009, 0.9979, 1.0576], abs=1e-4)


def test_each_code_gets_its_own_specimen_and_the_beams_depth(tmp_path):
    data = beams(tmp_path, "150 mm cube strength (MPa)", "Flexural strength, 150x150 beam (MPa)")
    baselines = tensile_strength(data)
    found = predictions(baselines)
    assert found["IS 456"] == pytest.approx(0.7 * FC**0.5)
    assert found["ACI 318"] == pytest.approx(0.62 * (0.8 * FC) ** 0.5)
    assert found["Eurocode 2"] == pytest.approx([1.45 * ec2_2004.fctm(0.8 * fc - 8) for fc in FC])
    assert "cube 150 × 0.8 = cylinder 150x300" in " ".join(baselines.notes)


def test_an_unknown_specimen_gets_both_readings_and_the_cure(tmp_path):
    baselines = tensile_strength(beams(tmp_path, "Compressive strength (MPa)"))
    found = predictions(baselines)
    assert found["IS 456, if cubes"] == pytest.approx(0.7 * FC**0.5)
    assert found["IS 456, if cylinders"] == pytest.approx(0.7 * (FC / 0.8) ** 0.5)
    (note,) = (note for note in map(Note.of, baselines.notes) if note.code == "no_specimen")
    assert settings_of(note)["specimen"] == "cube 150"


def test_weak_concrete_mortar_and_small_cubes_are_left_out(tmp_path):
    data = beams(tmp_path, "Cylinder strength (MPa)", fc=[7, 15, 45, 70], stone=[900, 950, 0, 990])
    baselines = tensile_strength(data)
    assert baselines.applies.tolist() == [False, True, False, True]
    for part in ("1 row(s) with an fc of 8 MPa", "1 row(s) lie outside", "1 row(s) of mortar"):
        assert part in " ".join(baselines.notes)
    assert not tensile_strength(beams(tmp_path, "50 mm cube strength (MPa)")).applies.any()


def test_rows_of_another_file_never_take_this_ones_strengths(tmp_path):
    data = beams(tmp_path, "Cylinder strength (MPa)")
    assert tensile_strength(with_test_rows(data, data)).applies.tolist() == [True] * 4 + [False] * 4


def test_the_gain_starts_from_the_same_mix_and_curing():
    X = pd.DataFrame({
        "cement": [300] * 5 + [400], "age": [28, 28, 7, 28, 7, 7],
        "curing": ["water"] * 3 + ["air"] * 2 + ["water"],
    })  # fmt: skip
    y = pd.Series([39, 41, 30, 30, 22, 35], name="compressive")
    found = predictions(gain_with_age(Data(X, y, conditions=("curing",))))
    expected = 0.7788 * np.array([np.nan, np.nan, 40, np.nan, 30, np.nan])
    assert found["Eurocode 2, cement class N"] == pytest.approx(expected, abs=1e-3, nan_ok=True)
    assert gain_with_age(Data(X, y.rename("splitting"))) is None


def test_simulated_tensile_rows_pair_with_nothing():
    assert tensile_strength(load_dataset("bagasse_simulated", target="splitting")) is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "rows", "expected"),
    [
        ("splitting", 395, [[0.89, -0.50], [0.83, -0.28]]),
        ("flexural", 280, [[1.94, -1.36], [2.57, -1.95], [1.78, -0.90]]),
    ],
)
def test_the_pooled_studies_give_the_known_scores(here, public_data, target, rows, expected):
    comparison, text, frame = scored(f"dataset=global_scm dataset.target={target} model=linear")
    errors = frame[["RMSE (MPa)", "Bias (MPa)"]].to_numpy()
    assert set(frame["Rows"]) == {rows}
    assert errors[:-1] == pytest.approx(np.array(expected), abs=0.006)
    assert errors[-1, 0] == pytest.approx(comparison.models[0].rmse, abs=1e-3)
    assert "no input of that model" in text.body
    assert not text.detail


@pytest.mark.slow
def test_repeats_are_scored_on_their_own_rows_and_a_flattering_split_is_folded(here, yeh):
    comparison, text, frame = scored("dataset=yeh model=linear validator=holdout repeats=2")
    recipe = list(yeh.X.drop(columns="age"))
    rows = yeh.X.join(yeh.y.rename("y")).reset_index(names="row")
    at_28 = rows.query("age == 28").groupby(recipe, as_index=False).agg(fc28=("y", "mean"))
    rows = rows.query("age != 28").merge(at_28).eval("aci = fc28 * age / (4 + 0.85 * age)")
    tested = [run.predictions.merge(rows, on="row") for run in comparison.runs]
    for name, column in (("ACI 209R, ordinary cement", "aci"), (frame.index[-1], "predicted")):
        expected = np.mean([((own[column] - own["y"]) ** 2).mean() ** 0.5 for own in tested])
        assert frame.loc[name, "RMSE (MPa)"] == pytest.approx(expected, abs=1e-3)
    assert len(tested) == 2
    assert text.detail
    assert comparison.has_leakage


@pytest.mark.slow
def test_a_model_that_has_the_compressive_strength_is_said_to(here):
    fc = np.linspace(20, 60, 30)
    X = pd.DataFrame({"compressive": fc, "water": np.resize([170, 180, 190], 30)})
    data = Data(X, pd.Series(0.56 * fc**0.5, name="splitting"))
    _, text, frame = scored("model=linear", dataset=data)
    assert frame.loc["ACI 318, if cylinders", "RMSE (MPa)"] == 0
    assert "and so is that model" in text.body
