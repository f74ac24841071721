import math

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as reference

from concrete_bench import Metric, Part
from concrete_bench.core.evaluation.scores import score_part
from concrete_bench.core.registry import registry

RANDOM = np.random.default_rng(0)
M = RANDOM.uniform(15, 70, 50)
P = 0.8 * M + RANDOM.normal(5, 6, 50)


def scores(observed, predicted, **facts):
    part = Part(np.array(observed, float), np.array(predicted, float), len(observed), 2, **facts)
    problems = {}
    found = score_part(registry().every(Metric), part, problems)
    assert not problems
    return found


def through_origin(x, y):
    return np.linalg.lstsq(x[:, None], y)[0].item()


def test_against_scipy_and_scikit_learn():
    line, rmse = stats.linregress(M, P), reference.root_mean_squared_error(M, P)
    k, k_prime = through_origin(M, P), through_origin(P, M)
    r0_squared = reference.r2_score(P, k * M)
    expected = {
        "rmse": rmse,
        "mae": reference.mean_absolute_error(M, P),
        "mape": 100 * reference.mean_absolute_percentage_error(M, P),
        "r": line.rvalue,
        "r_squared": line.rvalue**2,
        "nse": reference.r2_score(M, P),
        "rse": 1 - reference.r2_score(M, P),
        "si": rmse / M.mean(),
        "rrmse": rmse / M.mean(),
        "rho": rmse / M.mean() / (1 + line.rvalue),
        "slope": line.slope,
        "k": k,
        "k_prime": k_prime,
        "r0_squared": r0_squared,
        "r0_prime_squared": reference.r2_score(M, k_prime * P),
        "r0_squared_paper": reference.r2_score(P, k * P),
        "r0_prime_squared_paper": reference.r2_score(M, k_prime * M),
        "rm_reverse": line.rvalue**2 * (1 - abs(line.rvalue**2 - r0_squared) ** 0.5),
    }
    found = scores(M, P)
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_by_hand():
    bounds = {"lower": np.array([9, 21, 20, 30.0]), "upper": np.array([11, 23, 24, 42.0])}
    found = scores([10, 20, 30, 40], [10, 25, 24, 45], **bounds)
    # O / P is 1, 0.8, 1.25 and 0.89.
    assert (found["bias"], found["a20"], found["rows_per_input"]) == (1, 0.75, 2)
    assert (found["coverage"], found["interval_width"]) == (0.5, 5)


def test_roys_index_and_its_reverse_by_hand():
    found = scores([1, 2, 3], [2, 2, 3])
    # ΣMP = 15, ΣM² = 14 and ΣP² = 17. About their means, M has 2, P has 2/3, and r² is 3/4.
    # M on P leaves 14 − 15²/17 = 13/17, so R₀² = 21/34. P on M leaves 13/14, so R₀² = −11/28.
    assert found["rm"] == pytest.approx(0.75 * (1 - math.sqrt(9 / 68)))
    assert found["rm_reverse"] == pytest.approx(0.75 * (1 - math.sqrt(8 / 7)))


def test_the_objective_function_weighs_both_parts():
    training = Part(M[:40], P[:40], 40, 2)
    rho_train, rho_test = scores(M[:40], P[:40])["rho"], scores(M[40:], P[40:])["rho"]
    found = scores(M[40:], P[40:], training=training)["of"]
    assert found == pytest.approx(0.6 * rho_train + 0.4 * rho_test)
    assert math.isnan(scores(M, P, training=training)["of"]), "more test rows than training rows"


def test_the_papers_r0_squared_passes_a_useless_model_and_ours_does_not():
    found = scores(M, RANDOM.permutation(M) * 1.12)
    assert found["r0_squared_paper"] > 0.9 > 0 > found["r0_squared"]


def test_what_is_undefined_is_nan():
    found = scores([0.1, 0.1, 0.1], [1, 2, 3])
    assert all(math.isnan(found[name]) for name in ("r", "nse", "rse", "slope", "rm"))
    assert math.isnan(scores([0, 10], [1, 10])["mape"])


def test_checks_pass_fail_or_are_undefined():
    k = registry().create(Metric, "k")
    assert [k.verdict(v) for v in (1.0, 1.15, math.nan)] == ["pass", "fail", "undefined"]


def test_no_metric_has_the_ambiguous_name():
    assert "r2" not in registry().names(Metric)
