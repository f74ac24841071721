"""A design's w/c is worked out again by hand, from the columns of the table that it is for.

The tables in ``samples/mix`` hold invented numbers.
"""

from pathlib import Path

import pandas as pd
import pytest

from answering import command, fit_lab
from concrete_bench import open_study
from designing import designed, laboratory, predictor_of, problem_of
from helpers import SAMPLES, refused

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("short_search")]

#: In kg: a US gallon of water, and a pound.
GALLON, POUND = 3.785411784, 0.45359237


def imported(name, *answers):
    printed = command("import", SAMPLES / "mix" / name, "--yes", "--name", "lab", *answers)
    fit_lab()
    return printed


def design(**settings):
    return open_study().design(**settings)


def batch_of(answer):
    return pd.to_numeric(answer.batch.set_index("")["recommended"], errors="coerce")


def with_fly_ash(mixes):
    """EN 206 counts 0.4 of the fly ash, up to a third of the cement."""
    return mixes.cement + 0.4 * mixes.fly_ash.clip(upper=0.33 * mixes.cement)


@pytest.mark.parametrize(
    ("name", "water", "cement"),
    [
        ("slag_aggregate.csv", lambda m: m.water, lambda m: m.cement),
        ("ice.csv", lambda m: m.water + m["Ice"], with_fly_ash),
        ("recycled_water.csv", lambda m: m.water + m["Recycled water"], with_fly_ash),
        (
            "sand_moisture.csv",
            lambda m: m.water + m.fine_aggregate / (1 + 100 / m["Sand moisture"]),
            with_fly_ash,
        ),
    ],
)
def test_all_water_counts_and_no_aggregate_is_cement(here, name, water, cement):
    imported(name)
    answer = design(strength="C30/37", exposure="XC4")
    by_hand = water(answer.mixes) / cement(answer.mixes)
    assert by_hand.max() <= 0.5
    assert cement(answer.mixes).min() >= 300
    assert answer.rules.set_index("rule")["value"]["w/c"] == pytest.approx(by_hand[0], abs=1e-3)


def test_moisture_is_asked_about_and_is_never_a_free_choice(here):
    assert "or the effective water" in imported("sand_moisture.csv")
    assert design(strength="40").mixes["Sand moisture"].nunique() == 1
    imported("sand_moisture.csv", "--update", "--basis", "Water (kg/m3)=effective")
    answer = design(strength="C30/37", exposure="XC4")
    assert answer.mixes["Sand moisture"].nunique() == 1
    by_hand = (answer.mixes.water / with_fly_ash(answer.mixes))[0]
    assert answer.rules.set_index("rule")["value"]["w/c"] == pytest.approx(by_hand, abs=1e-3)


def test_gallons_are_not_kilograms(here):
    imported("gallons.csv")
    table = pd.read_csv(SAMPLES / "mix" / "gallons.csv")
    least = (table["Water (gal)"] * GALLON / (table["Cement (lb/yd3)"] * POUND)).min()
    assert least == pytest.approx(0.405, abs=0.005)
    with refused("no_mix: raise the limit on w/c by .*, from 0.4 to 0.4[01]"):
        design(strength="fc5000psi", exposure="C2")


@pytest.fixture(scope="module")
def of_yeh(yeh, tmp_path_factory):
    return predictor_of(yeh.X.assign(compressive=yeh.y), tmp_path_factory.mktemp("yeh"))


def test_the_water_in_admixtures_counts(of_yeh):
    mixes = designed(of_yeh, strength="M40", exposure="extreme", specimen="cylinder").mixes
    counted = mixes.cement + mixes.slag + mixes.fly_ash
    assert mixes.superplasticizer[0] > 1
    assert ((mixes.water + mixes.superplasticizer) / counted).max() <= 0.4


@pytest.mark.parametrize("additions", [None, "k-values-summed"])
def test_two_k_values_are_summed_only_on_request(of_yeh, additions):
    mix = {"cement": 200, "slag": 120, "fly_ash": 60, "water": 150, "superplasticizer": 0}
    mix |= {"coarse_aggregate": 1050, "fine_aggregate": 800, "age": 28}
    request = {"strength": "C25/30", "exposure": "XC2", "specimen": "cylinder"}
    measures = problem_of(of_yeh, additions=additions, **request).measure_inputs(
        pd.DataFrame([mix])
    )
    counted = 200 + 0.6 * 120 + (0.4 * 60 if additions else 0)
    assert measures["w/c"][0] == pytest.approx(150 / counted)


def test_an_exposure_has_its_least_grade(of_yeh):
    asked = {"exposure": "extreme", "specimen": "cylinder"}
    required = [designed(of_yeh, strength=grade, **asked).required for grade in ("M20", "M40")]
    assert required == pytest.approx([0.8 * (40 + 1.65 * 5)] * 2)


def test_a_laboratorys_standards_are_read_under_either_ending_and_checked(here, of_yeh):
    def water_cement(text):
        Path("conf/standards.yml").write_text(
            f"standards: {{EN 206: {{exposure: {{XC4: {text}}}}}}}"
        )
        answer = designed(of_yeh, strength="C30/37", exposure="XC4", specimen="cylinder")
        return answer.rules.set_index("rule")["value"]["w/c"]

    Path("conf").mkdir()
    assert water_cement("{max_water_cement: 0.42}") <= 0.42
    with refused("invalid_file: max_water_cement"):
        water_cement("{max_water_cement: 42}")


def test_a_fixed_binder_is_exact(of_yeh):
    mixes = designed(of_yeh, strength="30", fix={"binder": "450"}).mixes
    assert (mixes.cement + mixes.slag + mixes.fly_ash).to_numpy() == pytest.approx(450, abs=1e-6)


def test_a_bond_strength_is_no_compressive_strength(here):
    laboratory().rename(columns={"compressive": "Bond strength (MPa)"}).to_csv("b.csv", index=False)
    command("import", "b.csv", "--yes", "--name", "lab", "--target", "Bond strength (MPa)")
    fit_lab()
    assert "compressive" in command("design", "best", "--strength", "C30/37", code=1)


def test_strengths_in_psi_are_refused_as_pounds_are(here):
    table = laboratory()
    with refused("implausible_strength"):
        predictor_of(table.assign(compressive=145 * table["compressive"]), here)


@pytest.mark.parametrize(
    ("name", "water_binder"),
    [
        ("student.xlsx", lambda m: m.water_binder),
        ("dose.csv", lambda m: m.water_binder),
        ("ratio_for_water.csv", lambda m: m.water_binder),
        ("recycled_percent.csv", lambda m: m.water / m.cement),
        ("bare_amounts.csv", lambda m: m.water / (m.cement + m["Quartz Powder"])),
    ],
)
def test_a_table_with_a_whole_recipe_gets_a_design(here, name, water_binder):
    imported(name)
    answer = design(strength="30")
    batch = batch_of(answer)
    assert answer.mixes["lower_bound"].min() >= 30
    assert batch["w/b, with every binder"] == pytest.approx(water_binder(answer.mixes)[0], abs=1e-3)
    assert 150 < batch["water (kg/m³)"] < 200


def test_air_fills_its_share_of_the_cubic_metre(here):
    imported("us_plant.xlsx", "--specimen", "cylinder")
    plain = design(strength="fc4000psi", at_most={"Air": "2.6"})
    assert plain.mixes["Air"].max() <= 2.6
    assert batch_of(plain)["volume with air (l/m³)"] == pytest.approx(1003, abs=11)
    predictor = open_study().predictor()
    volumes = problem_of(predictor, strength="30").measure_inputs(predictor.tested.X)["volume"]
    assert volumes.to_numpy() == pytest.approx(1003, abs=10)


def test_a_design_with_no_cement_has_no_w_c_and_claims_no_class(here):
    table = laboratory().drop(columns=["slag", "fly_ash"]).rename(columns={"cement": "slag"})
    table.assign(**{"NaOH (kg/m3)": 20 + table.index % 40 / 4}).to_csv("lab.csv", index=False)
    command("import", "lab.csv", "--yes", "--specimen", "cube")
    fit_lab()
    printed = command("design", "best", "--strength", 30)
    assert "w/c" not in printed
    assert " inf" not in printed
    assert "cement" in command("design", "best", "--strength", 30, "--exposure", "XC4", code=1)


def test_the_sheet_of_trials_is_in_the_specimen_that_is_cast(here):
    imported("clean.csv", "--specimen", "cube 100", "--convert-to", "cylinder")
    command("design", "best", "--strength", 30, "--trials", 2, "--with-tested", "-o", "next.csv")
    cast = pd.read_csv(SAMPLES / "mix" / "clean.csv").iloc[:, -1]
    sheet = pd.read_csv("next.csv")["compressive strength, cube 100 (MPa)"]
    assert sheet.dropna().to_numpy() == pytest.approx(cast.to_numpy())
