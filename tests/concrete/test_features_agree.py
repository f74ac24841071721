"""Features see one mix alike. The tables in ``samples/mix`` hold invented numbers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin

from answering import command, fit_lab, lab
from concrete_bench import Data, FittedFold, Predictor, Split, build_model, open_study
from concrete_bench.app.calculator import Calculator
from concrete_bench.explanation.parametric import parametric_study
from concrete_bench_standard.physical_checks import broken_rules
from concrete_bench_standard.specimens.study import small_study
from designing import laboratory, litres, predictor_of, problem_of
from helpers import SAMPLES, outside_file
from reading import reading

MIX = SAMPLES / "mix"
PSI = 0.006894757


@pytest.mark.parametrize("models", ["abrams", "monotone", "mep model.generations=5"])
def test_an_ash_scores_the_same_under_either_name(here, models):
    table, errors = pd.read_csv(MIX / "rice_husk_ash.csv"), []
    # The two differ in density, and so in the volume of paste.
    Path("conf").mkdir()
    Path("conf/materials.yaml").write_text("materials: {rice_husk_ash: {density: 2.3}}")
    for name in ("Rice husk ash", "bagasse_ash"):
        table.rename(columns=lambda h, n=name: h.replace("Rice husk ash", n)).to_csv(
            "lab.csv", index=False
        )
        command("import", "lab.csv", "--yes", "--force")
        (result,) = fit_lab(models)
        assert result.data.batching.complete(result.data.X).water_binder.max() == 0.5
        errors.append(result.predictions["predicted"].to_numpy())
    assert errors[0] == pytest.approx(errors[1])


@pytest.mark.parametrize("name", ["natural_zeolite.csv", "kiln_dust.csv"])
def test_the_control_is_the_mix_without_additions(name):
    controls = small_study(reading(MIX / name).data).controls.of
    assert set(controls.values()) == {"M1"}


def test_more_gallons_weaken_a_mix_though_its_w_cm_is_stated(here):
    command("import", MIX / "gallons_and_ratio.xlsx", "--yes", "--name", "lab")
    calculator = Calculator(Predictor(*fit_lab()))
    start = calculator.tested_mix(2)
    dry, wet = (calculator.changed(start, "water", gallons, ()) for gallons in (29.0, 37.0))
    binder = start["cement"] + start["fly_ash"] + start["slag"]
    ratios = [dry["water_binder"], wet["water_binder"]]
    assert ratios == pytest.approx([29 * 8.345 / binder, 37 * 8.345 / binder], abs=0.01)
    loss = calculator.answer(dry)["predicted"].iloc[0] - calculator.answer(wet)["predicted"].iloc[0]
    assert 700 < loss / PSI < 1500


def test_limestone_that_is_the_only_stone_is_coarse_aggregate():
    data = reading(MIX / "limestone_stone.csv").data
    assert data.X["coarse_aggregate"][0] == 1048
    assert data.batching.complete(data.X).binder[0] == 366 + 64


def test_a_ratio_beside_fly_ash_is_used():
    data = reading(MIX / "wc_beside_fly_ash.csv").data
    model = build_model("abrams").fit(data.X, data.y, batching=data.batching)
    (ratio,) = data.batching.water_ratios
    wetter = data.X.assign(**{ratio.name: data.X[ratio.name] + 0.05})
    assert (model.predict(data.X) - model.predict(wetter)).min() > 1


def test_an_early_result_is_converted_as_the_table_is(here):
    answers = ["--specimen", "cube", "--convert-to", "cylinder"]
    command("import", MIX / "cube_log.csv", "--yes", "--name", "lab", *answers)
    fit_lab()
    answer = open_study().predictor().predict(MIX / "cube_log_batch.csv")
    assert answer["predicted"].iloc[0] == pytest.approx(27.9, abs=0.5)


@pytest.mark.slow
def test_recycled_aggregate_replaces_the_stone(here):
    lab(pd.read_csv(outside_file("recycled_literature.csv")).drop(columns="fold"))
    predictor = open_study().predictor()
    curves = [c for c in parametric_study(predictor) if "recycled_aggregate" in c.factor.inputs]
    assert curves
    for mixes in (curve.mixes for curve in curves):
        batch = predictor.tested.batching.complete(mixes)
        assert np.corrcoef(mixes["recycled_aggregate"], mixes["coarse_aggregate"])[0, 1] < -0.99
        assert batch.mass(batch.masses).max() < 2500


def test_a_laboratorys_density_gives_one_volume(here):
    Path("conf").mkdir()
    Path("conf/materials.yaml").write_text("materials: {coarse_aggregate: {density: 1.3}}")
    table = laboratory()
    table["coarse_aggregate"] *= 1.3 / 2.67
    predictor = predictor_of(table, here)
    X, by_hand = predictor.tested.X, litres(laboratory()).to_numpy()
    designed = problem_of(predictor, strength="30").measure_inputs(X)["volume"]
    assert designed.to_numpy() == pytest.approx(by_hand)
    assert predictor.domain.quantities["volume"].value(X) == pytest.approx(by_hand)
    calculator = Calculator(predictor)
    assert "volume 980 l/m³" in calculator.governing(calculator.tested_mix(0))


class OfRatio(RegressorMixin, BaseEstimator):
    def __init__(self, slope):
        self.slope = slope

    def predict(self, X):
        return 40 + self.slope * X["w/c"].to_numpy()


@pytest.mark.parametrize(("slope", "is_broken"), [(-50, False), (50, True), (np.nan, True)])
def test_the_rule_on_water_sees_a_stated_ratio(yeh, slope, is_broken):
    data = Data(yeh.X.assign(**{"w/c": yeh.X["water"] / yeh.X["cement"]}), yeh.y)
    split = Split.testing(data.mix < 30)
    marks = broken_rules(FittedFold(data, split, OfRatio(slope), predicted=None))
    assert set(marks["rises_with_water"]) == {is_broken}
