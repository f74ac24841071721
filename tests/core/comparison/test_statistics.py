"""Simulations: intervals must cover, and equal models must seldom be called different."""

import numpy as np
import pytest
from scipy import stats

from concrete_bench.core.comparison.statistics import (
    mean_ratio_intervals,
    paired_p_values,
    rmse_intervals,
)

# Each mix has a shared error of variance 16, and each specimen its own of variance 4.
TRUE_RMSE = np.sqrt(20)


def squared_errors(random, mixes, runs):
    """Return each mix's squared error under equally good runs, and its number of rows.

    The runs' errors are correlated, as those of real models are.
    """
    rows = random.integers(1, 7, mixes)
    mix = np.repeat(np.arange(mixes), rows)
    shared = random.normal(0, 3, (mixes, 1)) + random.normal(0, np.sqrt(7), (mixes, runs))
    errors = shared[mix] + random.normal(0, 2, (len(mix), 1))
    return np.column_stack([np.bincount(mix, e**2) for e in errors.T]), rows.astype(float)


@pytest.mark.parametrize("mixes", [16, 80])
def test_the_interval_of_an_rmse_covers(mixes):
    random = np.random.default_rng(mixes)
    ends = np.array([rmse_intervals(*squared_errors(random, mixes, 1)) for _ in range(400)])
    covered = ((ends[:, 0] < TRUE_RMSE) & (ends[:, 1] > TRUE_RMSE)).mean()
    assert covered == pytest.approx(0.95, abs=0.035)


@pytest.mark.parametrize(("mixes", "runs"), [(16, 2), (60, 6)])
def test_equal_models_are_called_different_about_one_time_in_twenty(mixes, runs):
    random = np.random.default_rng(runs)
    alarms = [
        paired_p_values(squared_errors(random, mixes, runs)[0]).min() <= 0.05 for _ in range(400)
    ]
    assert np.mean(alarms) == pytest.approx(0.05, abs=0.03)


def test_a_worse_model_is_found_and_a_copy_is_not():
    squared = squared_errors(np.random.default_rng(0), 150, 2)[0][:, [0, 0, 1]] * [1, 1, 2]
    p = paired_p_values(squared)[0]
    assert p[1] == 1
    assert p[2] < 0.01


def test_two_runs_give_scipys_permutation_test():
    squared = squared_errors(np.random.default_rng(3), 12, 2)[0] * [1, 1.6]
    exact = stats.permutation_test(
        tuple(squared.T), lambda a, b: np.mean(a - b), permutation_type="samples"
    )
    assert paired_p_values(squared)[0, 1] == pytest.approx(exact.pvalue, abs=0.03)


@pytest.mark.slow
def test_the_intervals_of_mean_ratios_cover_all_at_once():
    random, truth = np.random.default_rng(0), np.array([1, 1, 1.2, 0.7])
    covered = []
    for _ in range(400):
        alone, shared, own = (squared_errors(random, mixes, 4)[0] for mixes in (40, 90, 90))
        # Three tasks of one table, whose mixes err much alike in all three.
        three = np.stack([shared, 0.01 * shared, shared + 0.2 * own], axis=1)
        _, low, high, _ = mean_ratio_intervals([t * truth**2 for t in (alone[:, None], three)])
        covered.append(((low < 1 / truth[1:]) & (1 / truth[1:] < high)).all())
    assert np.mean(covered) == pytest.approx(0.95, abs=0.03)


def test_one_mean_ratio_gives_scipys_bootstrap():
    squared = squared_errors(np.random.default_rng(1), 400, 2)[0] * [1, 1.2]
    expected = stats.bootstrap(
        tuple(squared.T),
        lambda a, b, axis: np.sqrt(a.sum(axis) / b.sum(axis)),
        paired=True,
        n_resamples=2000,
        method="percentile",
        rng=0,
    )
    _, low, high, _ = mean_ratio_intervals([squared[:, None]])
    assert [*low, *high] == pytest.approx(expected.confidence_interval, abs=0.01)


def test_a_copy_of_a_task_or_a_run_is_no_further_evidence():
    squared = squared_errors(np.random.default_rng(2), 60, 2)[0][:, None]
    once = np.ravel(mean_ratio_intervals([squared]))
    other, itself = np.transpose(mean_ratio_intervals([squared[:, [0, 0, 0]][:, :, [0, 1, 0]]]))
    assert other == pytest.approx(once)
    assert itself.tolist() == [1, 1, 1, 1]
