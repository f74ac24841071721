from functools import cache

import numpy as np
import pandas as pd
import pytest
import skops.io
from hypothesis import given, settings, strategies as st
from scipy.optimize import approx_fprime, nnls
from scipy.stats import multivariate_normal
from sklearn.metrics import r2_score, root_mean_squared_error
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.utils.estimator_checks import check_estimator

from concrete_bench import PROPERTIES, load_dataset
from concrete_bench_standard.physical import curves, hierarchy, sample
from concrete_bench_standard.physical.abrams import AbramsRegressor
from concrete_bench_standard.physical.likelihood import noise_variances
from concrete_bench_standard.physical.monotone import MonotoneRegressor
from concrete_bench_standard.physical.process import Process, Setup
from helpers import SAMPLES, outside_file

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


def assert_obeys_the_rules(model, X, factors, study=None):
    """Sweep each row's age and water over the rising ``factors``, with no tolerance."""
    X = X[model.feature_names_in_]
    sweeps = [(["age"], 1), (["water"], -1), (["water_binder"], -1)]
    for names, direction in [*sweeps, (["water", "water_binder"], -1)]:
        if set(names) <= set(X):
            swept = X.iloc[np.repeat(np.arange(len(X)), len(factors))].copy()
            swept[names] *= np.tile(factors, len(X))[:, None]
            strength = model.predict(swept, study).reshape(len(X), -1)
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


@cache
def laboratories(count=6, mixes=10):
    """Return mixes, their strengths and studies, and a fit. The levels differ by 10% a study."""
    X = specimens(count * mixes, seed=20)
    number = np.arange(len(X)) // (3 * mixes)
    noise = np.random.default_rng(20).normal(1, 0.02, len(X))
    y, study = lawful_strength(X) * 1.1 ** (number - 2.5) * noise, number.astype(str)
    return X, y, study, MonotoneRegressor().fit(X, y, study=study)


def test_each_study_has_its_level_and_a_new_one_has_their_mean():
    *_, model = laboratories()
    new = specimens(20, seed=21)
    levels = [np.mean(model.predict(new, s) / lawful_strength(new)) for s in model.studies_]
    assert levels == pytest.approx(1.1 ** (np.arange(6) - 2.5), rel=0.04)
    assert np.mean(model.predict(new) / lawful_strength(new)) == pytest.approx(1.01, rel=0.04)
    np.testing.assert_array_equal(model.predict(new, "never seen"), model.predict(new))


def test_one_mix_tells_most_of_a_newcomers_level():
    X, y, study, _ = laboratories()
    own, new = specimens(1, seed=22), specimens(20, seed=21)
    X, y = pd.concat([X, own]), pd.concat([y, 0.75 * lawful_strength(own)])
    model = MonotoneRegressor().fit(X, y, study=np.r_[study, ["ours"] * 3])
    assert np.mean(model.predict(new, "ours") / lawful_strength(new)) == pytest.approx(0.75, 0.05)


@pytest.mark.parametrize("is_own", [True, False])
def test_a_study_that_all_others_contradict_is_set_aside_unless_it_is_the_users(is_own):
    X = specimens(60, seed=20).query("age == 28")
    X, study = pd.concat([X, X[:1]]), np.r_[np.arange(60) // 2, ["odd"]]
    y = lawful_strength(X).to_numpy() * np.r_[np.ones(60), 20]
    model = MonotoneRegressor().fit(X, y, study=study, is_borrowed=is_own & (study != "odd"))
    assert (len(X) - 1 in model.wrong_rows_) != is_own
    assert (model.predict(X[:1], "odd") > 3 * y[0]) == is_own


def test_a_pool_without_the_users_material_does_not_make_it_explain_their_level():
    theirs = specimens(100, seed=26).assign(fibre=0.0)
    own = specimens(3, seed=27).assign(fibre=np.repeat([20.0, 30, 40], 3))
    X, is_borrowed = pd.concat([own, theirs]), np.arange(309) >= 9
    y = lawful_strength(X.assign(fibre=0)) * np.where(is_borrowed, 1, 1.5)
    model = MonotoneRegressor().fit(X, y, study=is_borrowed, is_borrowed=is_borrowed)
    assert model.predict(own.assign(fibre=0), False) == pytest.approx(y[:9], rel=0.15)


def test_rules_hold_in_each_study():
    X, y, study, _ = laboratories()
    model = MonotoneRegressor().fit(X, y + 15 * np.sin(X.water / 10) * (study == "2"), study=study)
    for name in ("2", "5", "new"):
        assert_obeys_the_rules(model, X[:30], np.geomspace(0.2, 5, 40), name)


@pytest.mark.parametrize(
    ("name", "with_water", "with_age"), [("slump", 1, 0), ("chloride", 1, -1), ("modulus", -1, 1)]
)
def test_each_property_keeps_its_own_directions(name, with_water, with_age):
    X = specimens(30, seed=23).drop(columns="water_binder")
    y = 100 + with_water * (X.water - 180) / 2 + with_age * 10 * np.log(X.age) + 9 * np.sin(X.water)
    model = MonotoneRegressor().fit(X, y, target_property=PROPERTIES[name])
    for cause, direction in (("water", with_water), ("age", with_age)):
        steps = np.diff(
            [model.predict(X.assign(**{cause: X[cause] * f})) for f in (0.9, 1, 1.1)], 1, 0
        )
        assert (direction * steps >= 0).all()
        assert np.mean(direction * steps > 0) >= 0.9 * abs(direction)


def test_an_unknown_property_is_left_free():
    X = specimens(60, seed=24).query("age == 28")[["cement", "water"]]
    y = 5 - ((X.water - 180) / 15) ** 2
    model = MonotoneRegressor().fit(X, y, target_property=PROPERTIES["other"])
    predicted = model.predict(pd.DataFrame({"cement": 300, "water": [145, 180, 215]}))
    assert predicted == pytest.approx([-0.44, 5, -0.44], abs=0.5)


def test_three_plain_mixes_at_one_age_know_of_ash_and_of_youth():
    X = pd.DataFrame({"cement": [311.0, 352, 407], "fly_ash": 0.0, "water": 177.0, "age": 28})
    model, plain = MonotoneRegressor().fit(X, [32, 39, 47]), X[1:2]
    ashen = plain.assign(cement=211.0, fly_ash=141.0)
    own, with_ash, young = model.predict(pd.concat([plain, ashen, plain.assign(age=7)]))
    assert own == pytest.approx(39, rel=0.03)
    assert 0.6 < with_ash / own < 0.9
    assert 0.6 < young / own < 0.85
    in_psi = MonotoneRegressor().fit(X, np.array([32, 39, 47]) * 145).predict(ashen)
    assert in_psi == pytest.approx(145 * with_ash, rel=1e-4)


def test_repeated_batches_are_one_test_and_a_slip_among_them_is_found():
    recipes = specimens(6, seed=25)
    X, random = pd.concat([recipes] * 100, ignore_index=True), np.random.default_rng(25)
    X[["cement", "fine_aggregate"]] *= random.normal(1, 0.002, (len(X), 2))
    y = lawful_strength(X) * random.normal(1, 0.04, len(X))
    y[7] *= 10
    model = MonotoneRegressor().fit(X, y, mix=np.tile(np.arange(18) // 3, 100))
    assert len(model.model_.places) == 6
    assert model.wrong_rows_.tolist() == [7]
    assert model.predict(recipes) == pytest.approx(lawful_strength(recipes), rel=0.02)


def test_a_row_is_predicted_alike_in_any_company():
    model, X = misled_model(), specimens(hierarchy._MIXES_AT_ONCE + 20, seed=3)
    together = model.predict(X)
    np.testing.assert_array_equal(model.predict(X[::-7]), together[::-7])
    alone = [model.predict(X.iloc[[row]])[0] for row in range(0, len(X), 80)]
    np.testing.assert_array_equal(alone, together[::80])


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
    monkeypatch.setattr(sample, "MAX_TESTS", 150)
    X, new = specimens(100, seed=6), specimens(50, seed=7)
    model = MonotoneRegressor().fit(X, lawful_strength(X))
    assert len(model.model_.places) == 50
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


def test_series_are_found_where_no_study_is_named():
    """Each series keeps its amounts, varies its fibres, and has a level of its own."""
    rng = np.random.default_rng(15)
    X = specimens(18, seed=16).query("age == 28").drop(columns="fibre")
    X = X.assign(level=rng.lognormal(0, 0.25, 18))
    X = X.merge(pd.DataFrame({"fibre": [0.0, 10, 20, 40]}), how="cross")
    y, is_new = lawful_strength(X) * X.pop("level") * rng.normal(1, 0.01, 72), X.fibre == 20
    predicted = MonotoneRegressor().fit(X[~is_new], y[~is_new]).predict(X[is_new])
    assert predicted == pytest.approx(y[is_new], rel=0.06)


@pytest.mark.parametrize("strength", [0, 30])
def test_identical_rows_give_their_strength(strength):
    X = pd.DataFrame({"cement": [300] * 3, "water": 150, "age": 28})
    predicted = MonotoneRegressor().fit(X, [strength] * 3).predict(X)
    assert predicted == pytest.approx(strength, abs=0.01)


def test_survives_saving():
    model, X = misled_model(), specimens(5, seed=10)
    saved = skops.io.dumps(model)
    types = skops.io.get_untrusted_types(data=saved)
    assert all(name.startswith("concrete_bench_standard.physical.") for name in types)
    loaded = skops.io.loads(saved, trusted=types)
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))


def test_the_nearest_slopes_of_one_sign_agree_with_scipy():
    rng = np.random.default_rng(11)
    root = rng.normal(size=(40, curves.SIZE))
    slopes, signs = rng.normal(size=(5, curves.SIZE)), np.ones(curves.SIZE)
    expected = [nnls(root, root @ row)[0] for row in slopes]
    found = curves.nearest_with_signs(slopes, signs, root.T @ root)
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("member", hierarchy.MEMBERS, ids=["laplace", "matern"])
def test_the_likelihood_agrees_with_scipy_and_its_gradient_with_finite_differences(member):
    X, y, study, model = laboratories()
    rows = model.model_.features.describe(model.recipes_.to_masses(model.encode(X[:60])))
    tests = sample.Sample(rows, study[:60].astype(int), np.arange(60) // 3, seed=0)
    setup, residuals = (
        Setup(tests, member, tests.study, 0),
        tests.residuals(np.log(y[:60].to_numpy())),
    )
    (block,), parameters = setup.blocks(), setup.parameters
    residuals -= residuals.mean()

    def loss(scores):
        return block.loss(*parameters.at(scores), residuals)

    scores = np.random.default_rng(12).normal(0, 0.3, parameters.loadings.shape[1])
    expected = approx_fprime(scores, lambda scores: loss(scores)[0], 1e-6)
    np.testing.assert_allclose(loss(scores)[1] @ parameters.loadings, expected, atol=2e-3)

    # The posterior builds the same covariance in another way.
    process = Process(setup, residuals)
    noise, process.terms = parameters.at(scores)
    lower = np.tril(process._covariance(tests))
    covariance = lower + np.tril(lower, -1).T + np.diag(noise_variances(noise, tests.counts))
    density = multivariate_normal(cov=covariance).logpdf(residuals)
    assert loss(scores)[0] == pytest.approx(-density - 30 * np.log(2 * np.pi))


def bumps(model, X, study=None):
    """Return how far each prediction lies from the mean of those at 10 kg more and less cement."""
    less, own, more = (model.predict(X.assign(cement=X.cement + kg), study) for kg in (-10, 0, 10))
    return np.abs(own - (less + more) / 2) / own


@pytest.mark.slow
@pytest.mark.parametrize("is_told", [True, False])
def test_a_compilations_curves_have_no_needles(is_told):
    rows = pd.read_csv(outside_file("recycled_literature.csv"))
    X, study = rows.drop(columns=["strength", "study", "fold"]), rows["study"] if is_told else None
    model = MonotoneRegressor().fit(X, rows["strength"], study=study)
    assert np.quantile(bumps(model, X, study), 0.95) < (0.03 if is_told else 0.1)


def test_the_gain_with_age_is_smooth(yeh):
    data = yeh.take(yeh.mix < 120)
    model, ages = MonotoneRegressor().fit(data.X, data.y), np.geomspace(2, 365, 200)
    for _, mix in data.X[::25].iterrows():
        curve = model.predict(pd.DataFrame([mix] * len(ages)).assign(age=ages))
        # In a staircase, one step is as large as the largest change between steps.
        assert np.abs(np.diff(curve, 2)).max() < 0.1 * np.diff(curve).max()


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
