from copy import copy
from functools import cache

import numpy as np
import pandas as pd
import pytest
import skops.io
from concrete_bench_standard.physical.ordering import isotonic
from concrete_bench_standard.physical.views import by_amount
from hypothesis import given, settings, strategies as st
from scipy.optimize import approx_fprime, isotonic_regression
from sklearn.metrics import r2_score, root_mean_squared_error
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.utils.estimator_checks import check_estimator

from concrete_bench import load_dataset
from concrete_bench.concrete.names import batching_of
from concrete_bench_standard.physical import kernels, process, surface
from concrete_bench_standard.physical.abrams import AbramsRegressor
from concrete_bench_standard.physical.monotone import MonotoneRegressor
from concrete_bench_standard.physical.recipes import Recipes
from helpers import SAMPLES

RANGES = {
    "cement": (200, 450),
    "slag": (0, 150),
    "water": (140, 220),
    "superplasticizer": (0, 10),
    "coarse_aggregate": (850, 1100),
    "fine_aggregate": (600, 900),
    "fibre": (0, 40),
}


def specimens(mixes, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({name: rng.uniform(*limits, mixes) for name, limits in RANGES.items()})
    X["water_binder"] = X.water / (X.cement + X.slag)
    X["sand"] = rng.choice(["river", "crushed", "sea"], mixes)
    return X.merge(pd.DataFrame({"age": [3.0, 28.0, 90.0]}), how="cross")


def lawful_strength(X):
    law = 130 * np.exp(-2.3 * X.water_binder + 0.3 * (1 - np.sqrt(28 / X.age)))
    return law + 0.3 * X.fibre + 6 * (X.sand == "crushed")


@cache
def misled_model(absent=()):
    """Fit to strengths that break both rules, so that only the construction can keep them."""
    X = specimens(40, seed=0)
    y = lawful_strength(X) + 15 * np.sin(X.water / 10) - 25 * (X.age == 90)
    return MonotoneRegressor().fit(X.drop(columns=list(absent)), y)


def assert_obeys_the_rules(model, X, factors):
    """Sweep each row's age and water over the rising ``factors``, with no tolerance."""
    X = X[model.feature_names_in_]
    sweeps = [(["age"], 1), (["water"], -1), (["water_binder"], -1)]
    for names, direction in [*sweeps, (["water", "water_binder"], -1)]:
        if set(names) <= set(X):
            swept = X.iloc[np.repeat(np.arange(len(X)), len(factors))].copy()
            swept[names] *= np.tile(factors, len(X))[:, None]
            strength = model.predict(swept).reshape(len(X), -1)
            assert (direction * np.diff(strength) >= 0).all(), names
            assert (strength >= 0).all()
    assert (model.predict(X) >= 0).all()


amounts = st.floats(0, 5000) | st.floats(0, 1)
wild_mixes = st.fixed_dictionaries(
    {name: st.floats(*limits) | amounts for name, limits in RANGES.items()}
    | {"water_binder": st.floats(0, 3), "age": amounts, "sand": st.sampled_from(["sea", "dune"])}
)


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(st.lists(wild_mixes, min_size=1, max_size=4), st.lists(st.floats(0, 20), min_size=2))
def test_rules_hold_for_any_mix(mixes, factors):
    assert_obeys_the_rules(misled_model(), pd.DataFrame(mixes), np.sort(factors))


@pytest.mark.parametrize("step", [1e-16, 1e-12, 1e-7])
def test_rules_hold_to_the_last_digit(step):
    assert_obeys_the_rules(misled_model(), specimens(10, seed=1), 1 + step * np.arange(-20, 20))


@pytest.mark.parametrize(
    "absent",
    [
        (),
        ("age",),
        ("water",),
        ("water_binder",),
        ("water", "water_binder"),
        ("cement", "water_binder"),
        ("cement", "slag", "fine_aggregate"),
    ],
    ids=str,
)
def test_rules_hold_whichever_columns_are_absent(absent):
    X = specimens(20, seed=2)
    X[list(RANGES)] *= np.random.default_rng(2).lognormal(0, 0.4, (len(X), len(RANGES)))
    assert_obeys_the_rules(misled_model(absent), X, np.r_[0, np.geomspace(0.02, 50, 60)])


@pytest.mark.parametrize("step", [1e-16, 1e-9, 0.04])
@pytest.mark.parametrize("name", ["amounts", "proportions", "families", "trees", "prior"])
def test_each_member_keeps_the_rules_by_itself(name, step):
    model = copy(misled_model())
    model.members_, model.weights_ = {name: model.members_[name]}, {name: 1.0}
    assert_obeys_the_rules(model, specimens(10, seed=1), 1 + step * np.arange(-20, 20))


def test_a_row_is_predicted_alike_in_any_company():
    model, X = misled_model(), specimens(surface.TABLES_AT_ONCE + 20, seed=3)
    together = model.predict(X)
    np.testing.assert_array_equal(model.predict(X[::-7]), together[::-7])
    alone = [model.predict(X.iloc[[row]])[0] for row in range(0, len(X), 20)]
    np.testing.assert_array_equal(alone, together[::20])


def test_learns_from_inputs_that_the_law_ignores():
    X, new = specimens(60, seed=4), specimens(50, seed=5)
    y, expected = lawful_strength(X), lawful_strength(new)
    X.loc[:5, "fibre"] = np.nan
    monotone, abrams = (
        root_mean_squared_error(expected, model.fit(X, y).predict(new))
        for model in (MonotoneRegressor(), AbramsRegressor())
    )
    assert monotone < abrams / 3


def test_long_tables_are_thinned(monkeypatch):
    monkeypatch.setattr(process, "MAX_KERNEL_ROWS", 90)
    monkeypatch.setattr(surface, "MAX_POSTERIOR_ROWS", 150)
    X, new = specimens(100, seed=6), specimens(50, seed=7)
    model = MonotoneRegressor().fit(X, lawful_strength(X))
    processes = [member for name, member in model.members_.items() if name != "trees"]
    assert {len(member.surface.compositions) for member in processes} == {50}
    assert r2_score(lawful_strength(new), model.predict(new)) > 0.95


def test_impossible_training_rows_do_not_spoil_the_rest():
    X, new = specimens(60, seed=8).drop(columns="water_binder"), specimens(50, seed=9)
    y = lawful_strength(specimens(60, seed=8))
    X.loc[0, ["cement", "slag"]] = X.loc[3, "age"] = y[0] = y[3] = 0
    predicted = MonotoneRegressor().fit(X, y).predict(new[X.columns])
    assert r2_score(lawful_strength(new), predicted) > 0.9


def test_slips_of_the_pen_are_set_aside_and_do_little_harm():
    X, new = specimens(40, seed=13), specimens(50, seed=14)
    y = lawful_strength(X) * np.random.default_rng(13).normal(1, 0.03, len(X))
    slipped = y.copy()
    slipped[[5, 40, 41, 77]] *= [10, 0.1, 10, 2]
    clean, model = MonotoneRegressor().fit(X, y), MonotoneRegressor().fit(X, slipped)
    assert (clean.wrong_rows_.tolist(), model.wrong_rows_.tolist()) == ([], [5, 40, 41, 77])
    errors = [root_mean_squared_error(lawful_strength(new), m.predict(new)) for m in (clean, model)]
    assert errors[1] < 1.25 * errors[0]


def test_results_are_not_wrong_for_differing_from_a_majority_of_equal_ones():
    X = pd.DataFrame({"fibre": np.linspace(0, 40, 60)})
    assert not MonotoneRegressor().fit(X, np.minimum(200, 20 + 13 * X.fibre)).wrong_rows_.size


def test_the_only_test_of_an_inputs_value_is_believed():
    X = specimens(15, seed=18).query("age == 28").assign(air=[9.0] + [2.0] * 14)
    y = lawful_strength(X) * np.where(X.air > 2, 0.55, 1)
    model = MonotoneRegressor().fit(X, y)
    assert not model.wrong_rows_.size
    assert model.predict(X[:1]) == pytest.approx(y.iloc[0], rel=0.15)


def test_the_weights_follow_the_table():
    """Series that share their amounts need other members than one smooth law does."""
    rng = np.random.default_rng(15)
    smooth = specimens(72, seed=15).query("age == 28")
    series = specimens(18, seed=16).query("age == 28").drop(columns="fibre")
    series = series.assign(level=rng.lognormal(0, 0.25, 18))
    series = series.merge(pd.DataFrame({"fibre": [0.0, 10, 20, 40]}), how="cross")
    y = lawful_strength(series) * series.pop("level") * rng.normal(1, 0.01, 72)
    assert MonotoneRegressor().fit(smooth, lawful_strength(smooth)).weights_.get("trees", 0) < 0.05
    model = MonotoneRegressor().fit(series, y)
    assert sum(model.weights_.values()) == pytest.approx(1)
    assert model.weights_["families"] > model.weights_.get("trees", 0)


def test_a_folds_rows_are_answered_as_by_a_process_that_never_had_them():
    X = specimens(20, seed=17).drop(columns="sand")
    y, mix = lawful_strength(specimens(20, seed=17)).to_numpy() / 50, np.arange(60) // 3
    rows = by_amount(Recipes(list(X), batching_of(X), X.to_numpy()), X.to_numpy())
    whole, fold = process.Process(rows, mix, y), np.arange(12)
    kernel = whole.fit_kernel(kernels.SMOOTH, seed=0)
    held_out = surface.MonotoneSurface().fit(whole, kernel, [fold], seed=0)
    assert np.isnan(held_out[12:]).all()
    whole.residual[fold] += 1
    spoilt = surface.MonotoneSurface()
    np.testing.assert_allclose(spoilt.fit(whole, kernel, [fold], 0)[fold], held_out[fold], 1e-4)
    assert (spoilt.predict(rows.take(fold)) > 1.2 * held_out[fold]).all()


@pytest.mark.parametrize("strength", [0, 30])
def test_identical_rows_give_their_strength(strength):
    X = pd.DataFrame({"cement": [300] * 3, "water": 150, "age": 28})
    predicted = MonotoneRegressor().fit(X, [strength] * 3).predict(X)
    assert predicted == pytest.approx(strength, abs=0.01)


def test_survives_saving():
    model, X = misled_model(), specimens(5, seed=10)
    saved = skops.io.dumps(model)
    types = skops.io.get_untrusted_types(data=saved)
    allowed = ("concrete_bench_standard.physical.", "lightgbm.", "collections.OrderedDict")
    assert all(name.startswith(allowed) for name in types)
    loaded = skops.io.loads(saved, trusted=types)
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))


def test_isotonic_agrees_with_scipy():
    rng = np.random.default_rng(11)
    curves, weights = rng.normal(size=(12, 30)), rng.lognormal(0, 2, (12, 30))
    pairs = zip(curves.T, weights.T, strict=True)
    expected = [isotonic_regression(curve, weights=weight).x for curve, weight in pairs]
    np.testing.assert_allclose(isotonic(curves, weights).T, expected)


@pytest.mark.parametrize("priors", [kernels.SMOOTH, kernels.FAMILIES], ids=["smooth", "families"])
def test_likelihood_gradient_agrees_with_finite_differences(priors):
    rng = np.random.default_rng(12)
    mix = np.arange(30) // 3
    axes = [rng.normal(size=(10, 2))[mix], rng.normal(size=(10, 1))[mix], rng.random((30, 1))]
    sample = kernels.Sample(axes, mix, rng.normal(size=30))

    def loss(logs):
        return sample.loss(kernels.Kernel.from_values(np.exp(logs), priors))

    logs = rng.normal(0, 0.5, 12)
    expected = approx_fprime(logs, lambda logs: loss(logs)[0])
    np.testing.assert_allclose(loss(logs)[1], expected, atol=1e-4)


@pytest.mark.slow
def test_is_a_scikit_learn_regressor():
    results = check_estimator(MonotoneRegressor(), on_skip=None)
    assert {result["status"] for result in results} <= {"passed", "skipped"}


@pytest.mark.slow
def test_error_on_yehs_unseen_mixes():
    yeh = load_dataset("yeh")
    folds = pd.read_csv(SAMPLES / "yeh_folds.csv")["fold_by_mix"]
    predicted = cross_val_predict(MonotoneRegressor(), yeh.X, yeh.y, cv=PredefinedSplit(folds))
    assert root_mean_squared_error(yeh.y, predicted) <= 5.45
