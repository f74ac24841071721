"""Scores and verdicts, on predictions whose errors are known."""

import numpy as np
import pytest

from concrete_bench.benchmark.paired import TaskErrors, compare_on_task, compare_over_tasks
from concrete_bench.benchmark.protocol import StoredFolds, Task

MIX = np.repeat(np.arange(40), 2)
FOLDS, OBSERVED = StoredFolds(MIX, MIX, np.array([MIX % 2])), np.full(80, 30.0)
TASKS = [Task(name=name, dataset=name, target="compressive", fingerprint="") for name in "ab"]


def off_by(*repeats):
    return TaskErrors(OBSERVED, np.array([OBSERVED + error for error in repeats]), FOLDS)


def noise(seed):
    return np.random.default_rng(seed).normal(0, 3, 40)[MIX]


def overall(own, rival):
    return compare_over_tasks(dict.fromkeys(TASKS, own), [dict.fromkeys(TASKS, rival)]).iloc[0]


def test_the_ratio_is_the_geometric_mean_of_the_repeats_mean_errors():
    own = {TASKS[0]: off_by(1, 3), TASKS[1]: off_by(9, 9)}
    rival = {TASKS[0]: off_by(4, -4), TASKS[1]: off_by(2, 2)}
    assert compare_over_tasks(own, [rival])["ratio"].item() == pytest.approx((2 / 4 * 9 / 2) ** 0.5)


def test_repeats_are_no_further_evidence():
    once, thrice = ([off_by(*[noise(seed)] * n) for seed in (0, 1)] for n in (1, 3))
    assert (
        compare_on_task(once[0], once[1:])["p"].item()
        == compare_on_task(thrice[0], thrice[1:])["p"].item()
    )
    assert overall(*once)["high"] == pytest.approx(overall(*thrice)["high"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("error", "verdict"),
    [
        (noise(1) / 4, "better"),
        (0, "better"),
        (noise(1) * 4, "worse"),
        (noise(0)[::-1], "tied"),
        (noise(0) + 1e-6, "tied"),
        (np.where(MIX == 0, 1e4, noise(1)), "erratic"),
        (np.where(MIX == 0, 1e200, noise(1)), "erratic"),
    ],
)
def test_verdicts(error, verdict):
    own, rival = off_by(error), off_by(noise(0))
    assert compare_on_task(own, [rival])["verdict"].item() == verdict
    over_both = overall(own, rival)
    assert (over_both["verdict"], np.isnan(over_both["low"])) == (verdict, verdict == "erratic")
