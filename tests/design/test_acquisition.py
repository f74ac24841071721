"""The choice of the next mixes to cast, and the process behind it."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, DotProduct, Matern, WhiteKernel

from concrete_bench.design.trials.acquisition import Surrogate, choose_trials, standardise

CEMENTS = pd.DataFrame({"cement": [250.0, 300.0, 350.0, 400.0, 450.0]})
STRENGTHS = np.array([24.0, 31.0, 40.0, 46.0, 55.0])


def cements(*amounts):
    return pd.DataFrame({"cement": amounts}, dtype=float)


def random_mixes(count, seed):
    amounts = np.random.default_rng(seed).uniform([250, 150, 600], [450, 200, 900], (count, 3))
    return pd.DataFrame(amounts, columns=["cement", "water", "sand"])


def bolomey(mixes):
    return (25 * (mixes.cement / mixes.water - 0.5)).to_numpy()


def test_the_posterior_is_scikit_learns():
    points = np.array([[250.0], [300], [350], [400], [450], [270], [380], [520]])
    points = (points - points.mean()) / points.std()
    mean = STRENGTHS.mean()
    scale = np.sqrt(STRENGTHS.var() + (mean / 4) ** 2 / 5)
    kernel = ConstantKernel() + 0.2 * DotProduct(0, "fixed") + 0.8 * Matern(0.7) + WhiteKernel(0.1)
    process = GaussianProcessRegressor(scale**2 * kernel, optimizer=None)
    process.fit(points[:5], STRENGTHS - mean)
    expected, of_tests = process.predict(points[5:], return_cov=True)
    of_strengths = of_tests - 0.1 * scale**2 * np.eye(3)

    surrogate = Surrogate(points[:5], STRENGTHS, points[5:])

    assert surrogate.expected == pytest.approx(mean + expected)
    assert surrogate.deviation**2 == pytest.approx(np.diag(of_tests))
    assert surrogate.variance == pytest.approx(np.diag(of_strengths))
    assert surrogate.covariance(1) == pytest.approx(of_strengths[1])


def test_a_repeat_of_the_only_mix_is_forecast_as_by_hand():
    # The scale is 40 / 4; the prior variance is 1.8 of its square, and the noise 0.1.
    deviation = 10 * np.sqrt(1.8 - 1.8**2 / 1.9 + 0.1)
    chosen = choose_trials(cements(300), np.array([40.0]), cements(300), 3, 40 + deviation)
    # With one degree of freedom, a quarter of Student's distribution lies above 1.
    assert chosen.to_dict("index") == {
        0: pytest.approx({"expected": 40, "deviation": deviation, "chance": 0.25})
    }


def test_many_mixes_teach_the_law_and_the_scatter():
    tested, candidates = random_mixes(150, 0), random_mixes(400, 1)
    noise = np.random.default_rng(2).normal(0, 1.5, 550)
    chosen = choose_trials(tested, bolomey(tested) + noise[:150], candidates, 400, 40).sort_index()
    errors = chosen.expected - bolomey(candidates)
    assert np.sqrt(np.mean(errors**2)) < 1
    assert 0.85 < np.mean(np.abs(errors - noise[150:]) < 1.645 * chosen.deviation) < 0.96


def test_a_hidden_peak_is_found_in_a_few_trials():
    mixes = random_mixes(500, 0)[["cement", "water"]]
    strengths = 60 - np.hypot((mixes.cement - 390) / 4, mixes.water - 168)
    revealed = list(strengths.nsmallest(4).index)
    for _ in range(12):
        hidden = mixes.drop(revealed)
        chosen = choose_trials(mixes.loc[revealed], strengths[revealed].to_numpy(), hidden, 1, 70)
        revealed.append(hidden.index[chosen.index[0]])
    # Twelve random trials would find one of the best five about one time in nine.
    assert set(revealed) & set(strengths.nlargest(5).index)


def test_the_order_for_strength_ignores_what_is_required():
    tested, candidates = random_mixes(8, 0), random_mixes(100, 1)
    low, high = (choose_trials(tested, bolomey(tested), candidates, 100, r) for r in (20, 90))
    assert list(low.index) == list(high.index)
    assert sorted(low.index) == list(range(100))
    assert (low.chance > high.chance).all()


def test_a_likely_saving_beats_a_hopeless_and_a_trifling_one():
    candidates = cements(225, 440, 385, 480)
    savings = 450 - candidates.cement.to_numpy()
    chosen = choose_trials(CEMENTS, STRENGTHS, candidates, 4, 44, savings)
    assert (chosen.index[0], chosen.index[-1]) == (2, 3)


@pytest.mark.parametrize(
    ("savings", "first"), [([0, 0, 0], 2), ([-5, -5, -5], 2), ([-5, -5, -90], 1)]
)
def test_where_nothing_is_saved_the_likely_and_cheap_come_first(savings, first):
    chosen = choose_trials(CEMENTS, STRENGTHS, cements(275, 380, 430), 1, 42, np.array(savings))
    assert list(chosen.index) == [first]


@pytest.mark.parametrize("saving", [False, True])
def test_a_batch_is_spread_out_among_close_candidates(saving):
    tested, candidates = random_mixes(12, 0), random_mixes(5_000, 1)
    savings = 450 - candidates.cement.to_numpy() if saving else None
    chosen = choose_trials(tested, bolomey(tested), candidates, 5, 40, savings)
    assert pdist(candidates.iloc[chosen.index] / candidates.std()).min() > 0.6


def test_repeats_of_a_tested_mix_and_of_a_pick_come_last():
    chosen = choose_trials(CEMENTS, STRENGTHS, cements(450, 425, 425.5, 275), 4, 60)
    assert list(chosen.index[:2]) == [2, 3]


def test_a_text_column_is_an_input():
    tested = pd.concat([CEMENTS.assign(sand="river"), CEMENTS.assign(sand="crushed")])
    candidates = cements(375, 375).assign(sand=["river", "crushed"])
    chosen = choose_trials(tested, np.r_[STRENGTHS, STRENGTHS + 12], candidates, 2, 50)
    assert chosen.expected[1] - chosen.expected[0] == pytest.approx(12, abs=2)


@pytest.mark.parametrize("count", [3, 40])
def test_units_labels_and_empty_columns_change_nothing(count):
    def untidy(mixes):
        mixes = mixes.assign(water=mixes.water / 1_000, age=28.1, slump=np.nan, plant="north")
        return mixes.set_axis(["mix"] * len(mixes))

    tested, candidates = random_mixes(count, 0), random_mixes(30, 1)
    pd.testing.assert_frame_equal(
        choose_trials(untidy(tested), bolomey(tested), untidy(candidates), 5, 40),
        choose_trials(tested, bolomey(tested), candidates, 5, 40),
    )


@pytest.mark.parametrize(("count", "width"), [(6, 2), (40, 2), (40, 60)])
def test_gaps_and_collinear_columns_leave_the_trend(count, width):
    mixes = random_mixes(count + 50, 0)
    strengths = mixes.cement.to_numpy() / 10
    mixes = mixes.assign(**{f"copy {n}": n * mixes.cement for n in range(1, width)})
    mixes.loc[::3, "sand"] = np.nan
    chosen = choose_trials(mixes[:count], strengths[:count], mixes[count:], 50, 40).sort_index()
    assert np.corrcoef(chosen.expected, strengths[count:])[0, 1] > 0.9


@pytest.mark.parametrize("count", [3, 40])
def test_equal_results_send_the_search_farthest_away(count):
    tested = cements(*np.linspace(300, 320, count))
    chosen = choose_trials(tested, np.full(count, 30.0), cements(330, 450, 280), 1, 40)
    assert list(chosen.index) == [1]


def test_any_saving_comes_before_a_certain_loss():
    chosen = choose_trials(CEMENTS, STRENGTHS, cements(430, 275), 2, 42, np.array([-1, 1]))
    assert list(chosen.index) == [1, 0]


def test_each_pick_is_the_best_once_the_earlier_ones_are_known():
    tested, candidates = random_mixes(12, 0), random_mixes(60, 1)
    savings = 451 - candidates.cement.to_numpy()
    chosen = choose_trials(tested, bolomey(tested), candidates, 60, 30, savings)
    inputs = standardise(pd.concat([tested, candidates]))
    surrogate = Surrogate(inputs[:12], bolomey(tested), inputs[12:])
    covariance = np.array([surrogate.covariance(number) for number in range(60)])
    for turn in range(1, 10):
        earlier = chosen.index[:turn]
        across = covariance[earlier]
        settled = np.sum(across * np.linalg.solve(across[:, earlier], across), axis=0)
        merit = chosen.chance.sort_index() * savings * (1 - settled / np.diag(covariance)) ** 2
        assert chosen.index[turn] == merit.idxmax()


def test_results_entered_twice_do_not_pass_for_exact_tests():
    tested = random_mixes(60, 0)
    results = bolomey(tested) + np.random.default_rng(1).normal(0, 3, 60)
    twice = pd.concat([tested, tested.round()])
    chosen = choose_trials(twice, np.tile(results, 2), tested, 60, 40)
    assert chosen.deviation.median() == pytest.approx(3, rel=0.25)
