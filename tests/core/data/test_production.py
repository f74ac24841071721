"""A change in a plant's production is named and followed. The logs are SIMULATED."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from answering import command, lab
from concrete_bench import Data, Predictor, open_study
from concrete_bench.core.data.production import find_changes, to_present_level
from designing import designed, laboratory, true_strength
from planning import fitted


def log(batches=120, seed=0, last=0, factor=1.0):
    """Return a batch a day of six recipes. The ``last`` ones are ``factor`` times as strong."""
    random = np.random.default_rng(seed)
    recipes = laboratory(6, seed).query("age == 28").drop(columns="compressive")
    X = recipes.iloc[random.integers(6, size=batches)].reset_index(drop=True)
    y = true_strength(X) * random.normal(1, 0.05, batches)
    y[batches - last :] *= factor
    return Data(X, y.rename("compressive"), date=np.datetime64("2025-01-01") + np.arange(batches))


def changes_of(data):
    return find_changes(data, np.arange(len(data)))


def test_steady_production_raises_no_alarm():
    assert not [seed for seed in range(40) if changes_of(log(seed=seed))]


@pytest.mark.parametrize(("last", "factor"), [(3, 0.65), (5, 0.7), (30, 0.85), (20, 1.25)])
def test_a_step_is_found_with_its_day_and_size(last, factor):
    (change,) = changes_of(data := log(last=last, factor=factor))
    assert abs(np.datetime64(change.since) - data.date[-last]) <= np.timedelta64(1, "D")
    assert change.factor == pytest.approx(factor, rel=0.06)


def test_a_fall_is_believed_from_its_first_day_and_a_rise_is_not():
    for factor, count in ((0.68, 1), (1.47, 0)):
        data = log(last=6, factor=factor)
        assert len(changes_of(replace(data, date=data.date.clip(max=data.date[-6])))) == count


def test_a_fall_is_found_though_the_plant_has_answered_it_with_richer_mixes():
    data = log(last=7, factor=0.68)
    richer = data.X.assign(cement=data.X["cement"].mask(data.X.index >= 118, 520))
    y = data.y * true_strength(richer) / true_strength(data.X)
    (change,) = changes_of(Data(richer, y.rename("compressive"), date=data.date))
    assert change.factor == pytest.approx(0.68, rel=0.08)


def test_a_fall_in_the_mixes_of_one_ingredient_leaves_the_others_alone():
    data = log()
    has_ash = data.X["fly_ash"].to_numpy() > 0
    data = replace(data, y=data.y * np.where(has_ash & (data.X.index >= 100), 0.7, 1))
    (change,) = changes_of(data)
    assert change.ingredient == "fly_ash"
    factors = to_present_level(data, [change])[:90]
    assert factors == pytest.approx(np.where(has_ash[:90], 0.7, 1), rel=0.05)


def test_one_slip_of_the_pen_is_no_change():
    assert not changes_of(log(last=1, factor=0.1))


def test_a_fold_finds_a_change_in_its_training_rows_alone(here):
    steady, fallen = (
        fitted("model=linear validator=by_date", dataset=log(last=6, factor=factor))[0]
        for factor in (1, 0.7)
    )
    assert fallen.predictions["predicted"].equals(steady.predictions["predicted"])
    assert (len(steady.record.production_changes), len(fallen.record.production_changes)) == (0, 1)


@pytest.mark.slow
def test_a_recent_fall_is_named_first_and_answers_follow_the_present(here):
    (result,) = lab("recent_fall", "monotone", "validator.folds=5")
    data, predictor = result.data, Predictor(result)
    assert not result.record.rows_set_aside
    assert result.data_check.startswith("PRODUCTION HAS CHANGED")
    is_recent = pd.Series(data.date).rank(ascending=False) <= 5
    answers = predictor.predict(data.X)
    assert answers.attrs["notes"][0].code == "production_change"
    ratios = (data.y / answers["predicted"]).groupby(is_recent).mean()
    assert ratios.tolist() == pytest.approx([1 / 0.68, 1], rel=0.03)

    design = designed(predictor, strength=25)
    assert design.summary[0].code == "production_change"
    assert design.tested["measured"].max() < 0.72 * data.y.max()
    assert "PRODUCTION HAS CHANGED" in command("design", "best", "--strength", "C25/30", code=1)
    page = open_study().write_report(figures=False).read_text("utf-8")
    assert page.index("PRODUCTION HAS CHANGED") < page.index("On mixes that it had never seen")
