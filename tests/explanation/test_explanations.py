"""The parametric study and SHAP, against measured means and values worked by hand."""

import itertools
import math
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from sklearn.ensemble import GradientBoostingRegressor

from concrete_bench import Data, Predictor, Text, parametric_study, shap_values
from concrete_bench.cli import main
from concrete_bench.concrete.relations import Relations
from concrete_bench.explanation.factors import MixVariation
from concrete_bench.explanation.series import SeriesFinder
from concrete_bench.explanation.shapley import FeatureGroups, background
from concrete_bench.testing import example_data
from concrete_bench_standard.reports import parametric
from helpers import SAMPLES
from planning import fitted

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
ASH = "Bagasse ash (%)"


def predictor(line="", **keywords):
    (result,) = fitted(f"validator.folds=3 {line}", **keywords)
    return Predictor(result)


@pytest.fixture
def thesis(here):
    shutil.copy(SAMPLES / "reading/thesis.xlsx", here)
    assert main(["import", "thesis.xlsx", "--yes"]) == 0


def factorial(**extra):
    """Fly ash at two w/b, where sand makes room, and the superplasticizer follows the ash."""
    rows = [
        {"cement": 400 - 4 * ash, "fly_ash": 4 * ash, "water": water, "age": age}
        | {"superplasticizer": 1 + ash / 10, "fine_aggregate": 1200 - 2.6 * water - 1.2 * ash}
        for ash, water, age in itertools.product((0, 10, 20, 30), (160, 200), (7, 28))
    ]
    X = pd.DataFrame(rows).assign(**extra)
    y = 110 - 0.4 * X["water"] + 0.3 * X["age"] - (X["fly_ash"] / 4 - 10) ** 2 / 40
    units = dict.fromkeys(X, "kg/m³") | {"age": "days"}
    return Data(X, y.rename("compressive"), units=units)


@pytest.mark.slow
def test_the_curve_of_a_thesis_follows_its_cubes(thesis):
    model = predictor("dataset=thesis model=monotone")
    ash = parametric_study(model)[0]
    points = ash.points.assign(age=ash.mixes["age"]).set_index(["value", "age"])
    measured = model.tested.y.groupby([model.tested.X[ASH], model.tested.X["age"]]).mean()
    assert measured.groupby(level=0).mean()[[0, 10, 30]].tolist() == pytest.approx(
        [28.9, 31.7, 20.8], abs=0.05
    )
    assert (points["predicted"][measured.index] - measured).abs().max(skipna=False) < 2
    assert (ash.mixes["cement"] + ash.mixes["bagasse_ash"]).to_numpy() == pytest.approx(380)
    assert (ash.mixes["bagasse_ash"] / 3.8).to_numpy() == pytest.approx(ash.mixes[ASH])
    assert ash.best["value"].between(5, 15).all()
    assert ((ash.best["from"] < ash.best["value"]) & (ash.best["value"] < ash.best["to"])).all()
    assert ash.best["to"].max() < 30, "30% is measured to be far weaker"


def test_a_dose_that_the_model_ignores_has_no_best_value(here):
    model = predictor("model=abrams")
    doses = {curves.factor.label: curves.best for curves in parametric_study(model)}
    assert doses["Superplasticizer (kg/m³)"]["value"].isna().tolist() == [True] * 3
    assert doses["Slag (% of binder)"]["value"].notna().tolist() == [True] * 3
    said = [item.body for item in parametric.items(model.result) if isinstance(item, Text)]
    assert ["highest" in text for text in said] == [True, True, False]


@pytest.mark.slow
def test_each_series_of_a_factorial_passes_through_its_own_mixes(here):
    study = parametric_study(predictor(dataset=factorial(), model="gaussian_process"))
    doses = [curves for curves in study if curves.factor.is_dose]
    assert [curves.factor.label for curves in doses] == ["Fly ash (% of binder)"] * 2
    assert {curves.mixes["water"].round(6).unique().item() for curves in doses} == {160, 200}
    for curves in doses:
        mixes, share = curves.mixes, curves.points["value"]
        assert (mixes["cement"] + mixes["fly_ash"]).to_numpy() == pytest.approx(400)
        assert mixes["superplasticizer"].to_numpy() == pytest.approx(1 + share / 10)
        assert len(curves.measured) == 8
        assert curves.best["value"].between(5, 15).all()
    (ratio,) = (curves for curves in study if curves.factor.label == "Water/binder ratio")
    assert ratio.mixes["water"].to_numpy() == pytest.approx(400 * ratio.points["value"])


@pytest.mark.slow
def test_a_stated_ratio_with_no_water_column_keeps_its_series_apart(here):
    data = factorial()
    X = data.X.assign(water_binder=data.X["water"] / 400).drop(columns=["water", "fine_aggregate"])
    data = Data(X, data.y, units={**data.units, "water_binder": ""})
    study = parametric_study(predictor(dataset=data, model="linear"))
    ratios = [c.mixes["water_binder"].unique().tolist() for c in study if c.factor.is_dose]
    assert sorted(ratios) == [[0.4], [0.5]]


def series_of(rows, units=None):
    """The rows of each series of the table's first dose."""
    X = pd.DataFrame(rows)
    units = dict.fromkeys(X.select_dtypes("number"), "kg/m³") | (units or {})
    data = Data(X, X.index.to_series() + 30.0, mix=X.index, units=units)
    laboratory = MixVariation(data)
    dose = next(factor for factor in laboratory.factors() if factor.is_dose)
    found = SeriesFinder(laboratory.with_ratios(data.X), dose, laboratory).series(3)
    return sorted(series.index.tolist() for series in found)


@settings(max_examples=15)
@given(st.integers(0, 1000), st.lists(st.integers(5, 9), min_size=1, max_size=2, unique=True))
def test_any_thesis_is_split_into_its_series_however_it_was_adjusted(seed, binders):
    random, doses = np.random.default_rng(seed), (0, 5, 10, 15, 20, 30)
    thirst = random.choice([0, 0.5, 1.5])
    rows = [
        {"cement": round(binder * (1 - dose / 100)), "fly_ash": round(binder * dose / 100)}
        | {"water": round(180 + thirst * dose + random.integers(-2, 3) * bool(thirst))}
        | {"superplasticizer": random.uniform(1, 4), "fine_aggregate": 1100 - binder - dose}
        for binder in (53 * factor for factor in binders)
        for dose in doses
    ]
    assert series_of(rows) == [list(range(6 * n, 6 * n + 6)) for n in range(len(binders))]


def test_each_kind_of_fibre_starts_from_the_one_control():
    kinds = ["none", *["steel"] * 3, *["glass"] * 3]
    rows = {"kind": kinds, "fibre": [0, 0.5, 1, 1.5, 0.1, 0.2, 0.3]}
    assert series_of(rows, {"fibre": "%"}) == [[0, 1, 2, 3], [0, 4, 5, 6]]


def test_a_second_addition_is_held_fixed_within_a_series():
    rows = {"ash": [0, 10, 20, 30, 10, 20, 30], "fume": [0, 5, 5, 5, 10, 10, 10]}
    assert series_of(rows, {"ash": "%", "fume": "%"}) == [[1, 2, 3], [4, 5, 6]]


def test_two_series_with_other_doses_are_not_joined_into_a_sawtooth():
    rows = {"cement": [360] * 4 + [400] * 3, "rubber": [0, 25, 50, 100, 0, 30, 75]}
    assert series_of(rows, {"rubber": "%"}) == [[0, 1, 2, 3], [4, 5, 6]]


def test_the_first_stage_of_a_thesis_keeps_its_series():
    rows = {"fume": [0, 5, 10, 15, *[10] * 6], "ash": [0, 0, 0, 0, 10, 20, 30, 20, 20, 20]}
    rows |= {"fibre": [*[0] * 7, 0.5, 1, 1.5]}
    assert series_of(rows, dict.fromkeys(rows, "%")) == [[0, 1, 2, 3]]


def test_additions_in_percent_are_seen_to_replace_cement_in_kilograms():
    X = pd.DataFrame(
        itertools.product((0, 15, 30), (0, 5, 10), (0, 1)), columns=["ash", "metakaolin", "fibre"]
    )
    units = dict.fromkeys(X, "%") | {"cement": "kg/m³"}
    X["cement"] = (413 * (1 - (X["ash"] + X["metakaolin"]) / 100)).round()
    data = Data(X, X["cement"].to_numpy() / 10, units=units, relations=Relations())
    balance = FeatureGroups(data.X, data, pd.Series(dtype=float)).giving_way["cement"]
    assert balance.weights == pytest.approx(
        {"cement": 1, "ash": 4.13, "metakaolin": 4.13}, rel=0.02
    )


def test_unrelated_mixes_are_no_series():
    amounts = np.random.default_rng(0).uniform([250, 0, 140], [450, 150, 220], (20, 3))
    assert series_of(pd.DataFrame(amounts, columns=["cement", "slag", "water"])) == []


@pytest.mark.slow
@pytest.mark.parametrize("ratio", ["water / (cement + fly_ash)", "water / cement"])
def test_a_rounded_ratio_costs_no_tested_mix_its_place(here, ratio):
    ash = np.round(4.13 * np.arange(0, 30, 5))
    X = pd.DataFrame({"cement": 413 - ash, "fly_ash": ash, "water": 186})
    X = X.assign(water_binder=X.eval(ratio).round(2))
    data = Data(
        X, pd.Series([30, 32, 34, 31, 28, 24.0]), units={"cement": "kg/m³", "fly_ash": "kg/m³"}
    )
    (curves,) = parametric_study(predictor(dataset=data, model="gaussian_process"))
    assert curves.factor.is_dose
    assert len(curves.points.dropna().merge(curves.measured)) == 6


@pytest.mark.slow
def test_two_additions_are_explained_apart_while_the_cement_gives_way(here):
    X = pd.DataFrame(
        itertools.product((0, 40, 80, 120.0), (0, 20, 40.0)), columns=["fly_ash", "silica_fume"]
    )
    X = X.assign(cement=400 - X.sum(axis=1))
    y = 40 - 0.1 * X["fly_ash"] + 0.2 * X["silica_fume"]
    shap = shap_values(
        predictor(dataset=Data(X, y, units=dict.fromkeys(X, "kg/m³")), model="linear")
    )
    exact = (X - X.mean())[["fly_ash", "silica_fume"]] * [-0.1, 0.2]
    assert shap.giving_way == ["cement"]
    pd.testing.assert_frame_equal(shap.values, exact, check_like=True, atol=1e-6)


@pytest.mark.slow
def test_a_compilation_has_its_line_at_28_days(here):
    data = example_data(mixes=45)
    study = parametric_study(predictor(dataset=data, model="linear"))
    assert set(study[0].points["line"]) == {"7 days", "28 days", "90 days"}


@pytest.mark.slow
def test_no_curve_of_yeh_leaves_the_tested_domain(here):
    model = predictor("dataset=yeh model=linear")
    study = parametric_study(model)
    assert {"Slag (% of binder)", "Water/binder ratio", "Age (days)"} <= {
        curves.factor.label for curves in study
    }
    for curves in study:
        drawn = curves.points["predicted"].notna()
        mixes = curves.mixes.loc[drawn, list(model.tested.X)]
        answers = model.predict(mixes)
        assert set(answers["outside_domain"]) == {""}
        assert answers["predicted"].to_numpy() == pytest.approx(curves.points["predicted"][drawn])


@pytest.mark.slow
def test_a_dropped_input_gets_no_curve(here):
    model = predictor("drop=[age]", dataset=factorial(), model="linear")
    study = parametric_study(model)
    assert study
    assert all(c.factor.name != "age" and set(c.points["line"]) == {""} for c in study)


def test_shap_values_of_a_linear_model_are_the_exact_ones(here, yeh):
    model = predictor("dataset=yeh model=linear")
    state = np.random.get_state()[1].copy()
    shap = shap_values(model)
    slopes = np.linalg.lstsq(yeh.X.assign(one=1), yeh.y)[0][:-1]
    exact = (shap.inputs - yeh.X.mean()) * slopes
    assert len(exact) > 50
    pd.testing.assert_frame_equal(shap.values[list(exact)], exact, atol=1e-5)
    assert shap.base == pytest.approx(yeh.y.mean())
    assert (np.random.get_state()[1] == state).all()


@pytest.mark.slow
def test_shap_values_add_up_and_equal_shapleys_formula_with_tied_and_text_inputs(here):
    data = factorial(curing=["water", "air"] * 8)
    model = predictor(dataset=data, model="gaussian_process")
    shap, predict = shap_values(model), model.regressor.predict
    assert any({"cement", "fly_ash"} <= set(group) for group in shap.groups.values())
    assert (shap.values.sum(axis=1) + shap.base).to_numpy() == pytest.approx(predict(shap.inputs))

    row, count = data.X.iloc[5], len(shap.groups)

    def worth(groups):
        known = {name: row[name] for group in groups for name in shap.groups[group]}
        return predict(data.X.assign(**known)).mean()

    for group in shap.groups:
        others = [other for other in shap.groups if other != group]
        by_hand = sum(
            (worth([*some, group]) - worth(some)) / (count * math.comb(count - 1, size))
            for size in range(count)
            for some in itertools.combinations(others, size)
        )
        assert shap.values.loc[5, group] == pytest.approx(by_hand, abs=1e-6)


@pytest.mark.slow
def test_the_budget_comes_near_to_tree_shap_against_all_rows(here, yeh):
    import shap

    model = predictor(dataset="yeh", model=GradientBoostingRegressor(random_state=0))
    ours = shap_values(model).values[list(yeh.X)].head(40)
    trees = GradientBoostingRegressor(random_state=0).fit(yeh.X, yeh.y)
    explainer = shap.TreeExplainer(trees, shap.maskers.Independent(yeh.X, len(yeh)))
    exact = explainer.shap_values(yeh.X.loc[ours.index], check_additivity=False)
    assert np.linalg.norm(ours - exact) < 0.15 * np.linalg.norm(exact)


@pytest.mark.slow
def test_many_inputs_stay_within_the_budget_and_still_add_up(here):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.uniform(1, 2, (300, 40))).add_prefix("x")
    model = predictor(dataset=Data(X, X @ np.arange(40.0) / 30), model="linear")
    asked, predict = [], model.regressor.predict
    model.regressor.predict = lambda rows: asked.append(len(rows)) or predict(rows)
    shap = shap_values(model)
    assert shap.values.shape[1] == 12
    assert sum(asked) < 1.02 * 80_000
    assert (shap.values.sum(axis=1) + shap.base).to_numpy() == pytest.approx(predict(shap.inputs))


@settings(max_examples=20)
@given(st.integers(0, 1000), st.integers(33, 400), st.integers(1, 12))
def test_the_background_has_the_tables_means_even_for_a_rare_ingredient(seed, rows, inputs):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.exponential(100, (rows, inputs))).assign(rare=np.arange(rows) == 7)
    X, predicted = X.astype(float), random.normal(40, 10, rows)
    chosen, weights = background(X, predicted)
    assert len(chosen) <= 12 + inputs + 3
    assert (weights > 0).all()
    assert weights @ X.to_numpy()[chosen] == pytest.approx(X.mean().to_numpy(), rel=1e-6)
    assert weights @ predicted[chosen] == pytest.approx(predicted.mean())


@pytest.mark.slow
def test_tied_inputs_are_scrambled_together(thesis):
    importance = predictor("dataset=thesis model=linear").result.importance
    assert importance[ASH] == importance["cement"] == importance["bagasse_ash"] > 0
