"""Scores and verdicts, on predictions whose errors are known."""

import numpy as np
import pytest

from concrete_bench.benchmark.paired import TaskErrors, compare_on_task, compare_over_tasks
from concrete_bench.benchmark.protocol import Task

MIX, OBSERVED = np.repeat(np.arange(40), 2), np.full(80, 30.0)
A, B, B_TOO = Task("a", "a", "compressive"), Task("b", "b", "compressive"), Task("c", "b", "flow")


def off_by(error, group=MIX):
    return TaskErrors(OBSERVED, OBSERVED + error, group, group)


def noise(seed):
    return np.random.default_rng(seed).normal(0, 3, 40)[MIX]


def overall(own, rival, tasks=(A, B)):
    return compare_over_tasks(dict.fromkeys(tasks, own), [dict.fromkeys(tasks, rival)]).iloc[0]


def test_each_data_set_counts_once_in_the_ratio():
    own = {A: off_by(1), B: off_by(8), B_TOO: off_by(18)}
    rival = {A: off_by(4), B: off_by(2), B_TOO: off_by(2)}
    by_hand = (1 / 4 * (4 * 9) ** 0.5) ** 0.5
    assert compare_over_tasks(own, [rival])["ratio"].item() == pytest.approx(by_hand)


def test_a_second_target_that_errs_alike_is_no_further_evidence():
    own, rival = off_by(noise(0)), off_by(noise(1))
    twice, once = overall(own, rival, (A, B, B_TOO)), overall(own, rival)
    assert twice[["low", "high", "p"]].tolist() == pytest.approx(
        once[["low", "high", "p"]].tolist()
    )


def test_five_studies_are_too_few_to_call_a_tie():
    own, rival = (off_by(error, MIX // 8) for error in (noise(0) * 8, noise(1)))
    assert compare_on_task(own, [rival])["verdict"].item() == "untestable"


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
        (np.where(MIX == 0, 1e50, noise(1)), "erratic"),
    ],
)
def test_verdicts(error, verdict):
    own, rival = off_by(error), off_by(noise(0))
    assert compare_on_task(own, [rival])["verdict"].item() == verdict
    over_both = overall(own, rival)
    assert over_both["verdict"] == verdict.replace("erratic", "untestable")
    assert np.isnan(over_both["low"]) == (verdict == "erratic")
