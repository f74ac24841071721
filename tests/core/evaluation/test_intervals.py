"""Intervals and lower bounds, against MAPIE, SciPy and simulated errors of a known law."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from mapie.regression import SplitConformalRegressor
from scipy import stats
from sklearn.dummy import DummyRegressor

from concrete_bench import Data, Split
from concrete_bench.core.evaluation.intervals import MixSpace, calibrate


def test_with_one_row_a_mix_and_one_prediction_the_interval_is_mapies():
    observed, X = np.random.default_rng(0).normal(40, 5, 199), np.zeros((199, 1))
    model = DummyRegressor(strategy="constant", constant=40).fit(X, observed)
    conformal = SplitConformalRegressor(model, confidence_level=0.9).conformalize(X, observed)
    expected = conformal.predict_interval(X[:1])[1].ravel()
    found = calibrate(observed, np.full(199, 40.0), np.arange(199), 0.9).bounds(np.array([40.0]))
    assert np.ravel(found) == pytest.approx(expected, abs=0.05)


def test_prediction_intervals_cover_weak_and_strong_new_mixes_alike():
    random = np.random.default_rng(0)

    def cast(mixes):
        mix = np.repeat(np.arange(mixes), random.integers(1, 7, mixes))
        predicted = random.uniform(10, 80, mixes)[mix]
        error = random.normal(0, 0.12, mixes)[mix] + random.normal(0, 0.04, len(mix))
        return predicted * (1 + error), predicted, mix

    shares = []
    for _ in range(60):
        calibration, (observed, predicted, _) = calibrate(*cast(80), 0.9), cast(300)
        lower, upper = calibration.bounds(predicted)
        inside = (lower <= observed) & (observed <= upper)
        shares.append([inside.mean(), inside[predicted > 50].mean()])
    assert np.mean(shares, axis=0) == pytest.approx([0.9, 0.9], abs=0.03)


def test_three_mixes_give_students_interval_and_two_give_none():
    observed, predicted = np.array([38.0, 41, 44]), np.full(3, 40.0)
    calibration = calibrate(observed, predicted, np.arange(3), 0.9)
    student = stats.t(3, loc=40, scale=np.sqrt((4 + 1 + 16) / 3))
    assert np.ravel(calibration.bounds(predicted[:1])) == pytest.approx(student.interval(0.9))
    assert calibration.lower_bound(predicted, 0, 0.99) == pytest.approx([student.ppf(0.01)] * 3)
    assert "only 3 unseen mixes" in calibration.method(0.9)
    assert calibrate(observed, predicted, np.array([0, 0, 1]), 0.9) is None


@pytest.mark.parametrize("mixes", [3, 6, 12, 80])
@pytest.mark.parametrize("level", [0.8, 0.95])
def test_a_lower_bound_is_reached_as_often_as_it_says(mixes, level):
    random, reached = np.random.default_rng(mixes), []
    for _ in range(150):
        calibration = calibrate(
            random.normal(40, 4, mixes), np.full(mixes, 40.0), np.arange(mixes), 0.9
        )
        reached.append(stats.norm(40, 4).sf(calibration.lower_bound(np.array([40.0]), 0, level)))
    assert level - 0.02 < np.mean(reached) < level + 0.05


def test_a_lower_bound_follows_the_weak_tail_and_not_the_strong_one():
    law = stats.expon(scale=4)
    errors = law.rvs(30_000, random_state=0)
    for sign, expected in ((-1, 40 - law.ppf(0.95)), (1, 40 + law.ppf(0.05))):
        calibration = calibrate(40 + sign * errors, np.full(30_000, 40.0), np.arange(30_000), 0.9)
        assert calibration.lower_bound(np.array([40.0]), 0, 0.95) == pytest.approx(
            expected, abs=0.35
        )


def test_near_and_far_mixes_are_covered_alike():
    random = np.random.default_rng(0)
    distance, predicted = random.exponential(0.2, 8_000), np.full(8_000, 40.0)
    observed = random.normal(40, 1 + 10 * distance)
    calibration = calibrate(observed[::2], predicted[::2], np.arange(4_000), 0.9, distance[::2])
    lower, upper = calibration.bounds(predicted, distance)
    inside = pd.Series((lower <= observed) & (observed <= upper))[1::2]
    by_third = inside.groupby(pd.qcut(distance[1::2], 3)).mean()
    assert by_third.tolist() == pytest.approx([0.9] * 3, abs=0.035)


@given(st.integers(3, 40), st.integers(0, 1_000))
def test_bounds_always_fall_with_the_level_and_widen_with_distance(mixes, seed):
    random = np.random.default_rng(seed)
    mix = np.repeat(np.arange(mixes), random.integers(1, 4, mixes))
    predicted = random.uniform(100, 200, len(mix))
    observed = predicted + random.standard_t(3, len(mix))
    calibration = calibrate(observed, predicted, mix, 0.9, random.random(mixes)[mix])
    levels, new = np.linspace(0.01, 0.999, 40), np.array([150.0])
    assert (np.diff([calibration.lower_bound(new, 0.3, level)[0] for level in levels]) <= 0).all()
    assert (np.diff(calibration.bounds(new, np.array([0, 0.1, 1, 50]))[1]) > 0).all()


def test_distances_worked_by_hand():
    X = pd.DataFrame({"cement": [300, 400, 400], "water": [150, 150, 200], "age": [7, 28, 7]})
    space = MixSpace(Data(X, pd.Series([20, 50, 25])), list(X))
    new = pd.DataFrame({"cement": [300, 270, 300], "water": [150, 130, 150], "age": [14, 7, 112]})
    assert space.distance(new) == pytest.approx([0, 0.5, 1])
    splits = [Split.testing(np.array(test)) for test in ([True, True, False], [False, False, True])]
    assert space.held_out_distances(splits) == pytest.approx([2**0.5, 1, 1])
