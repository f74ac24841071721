"""Estimators, tables and plugin classes that are handed over as objects."""

import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor, StackingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from concrete_bench import Data, build_model, load_dataset, run_study
from concrete_bench.core.comparison.lookup import find_best
from concrete_bench.core.estimator_model import model_from_regressor
from concrete_bench.importer.frames import check_column_names
from concrete_bench.testing import example_data
from concrete_bench_bacterial.models import M5P
from concrete_bench_standard.metrics import Rmse
from helpers import refused
from planning import fitted, key, requests

pytestmark = pytest.mark.usefixtures("here")
DATA = example_data()
NUMBERS = Data(DATA.X[["cement", "water", "age"]], DATA.y, origin="simulated")


def test_an_estimator_scores_as_scikit_learn_scores_it_on_the_same_folds():
    forest = RandomForestRegressor(5, random_state=42)
    (result,) = fitted("validator.folds=3", dataset=NUMBERS, model=forest)
    rows = result.predictions.sort_values("row")
    expected = cross_val_predict(forest, NUMBERS.X, NUMBERS.y, cv=PredefinedSplit(rows["fold"]))
    assert rows["predicted"].to_numpy() == pytest.approx(expected)
    assert result.spec.model.options["n_estimators"] == 5
    assert not hasattr(forest, "estimators_")


@pytest.mark.parametrize(("own", "seeds"), [(None, [0, 1]), (42, [42, 43])])
def test_the_seed_reaches_every_part(own, seeds):
    model = model_from_regressor(make_pipeline(RandomForestRegressor(random_state=own)), "f")()
    assert [model.build(seed)[-1].random_state for seed in (0, 1)] == seeds


def test_a_stack_with_the_default_final_estimator_is_a_regressor():
    (result,) = fitted(
        "validator.folds=2", dataset=NUMBERS, model=StackingRegressor([("r", Ridge())])
    )
    assert result.scores.test["r"] > 0.8


def test_a_stack_may_hold_a_model_that_asks_for_the_batches():
    stack = StackingRegressor([("r", Ridge()), ("law", build_model("abrams"))])
    (result,) = fitted("validator.folds=2", dataset=NUMBERS, model=stack)
    assert result.scores.test["r"] > 0.8


def test_estimators_that_differ_in_a_list_are_different_models():
    small, large = (requests(model=MLPRegressor(hidden_layer_sizes=(n,)))[0] for n in (5, 50))
    assert small.spec.digest != large.spec.digest


def test_a_global_wish_for_dataframes_travels_with_the_estimator():
    by_name = make_column_transformer(("passthrough", ["cement"]))
    with config_context(transform_output="pandas"):
        model = model_from_regressor(make_pipeline(StandardScaler(), by_name, Ridge()), "named")
    assert model().build(0).fit(NUMBERS.X, NUMBERS.y)[-1].n_features_in_ == 1


def test_what_an_estimator_was_fitted_on_is_forgotten():
    forest = RandomForestRegressor(5, warm_start=True)
    assert key(model=forest) == key(model=forest.fit(NUMBERS.X, NUMBERS.y))


def test_text_and_gaps_are_encoded_only_for_an_estimator_that_refuses_them():
    own = make_column_transformer((OneHotEncoder(), ["sand"]), ("passthrough", ["cement", "age"]))
    models = {"plain": Ridge(), "own": make_pipeline(own, Ridge())}
    plain, own = fitted("validator.folds=2", dataset=DATA, model=models)
    assert "sand=river" in plain.model().regressor_.feature_names_in_
    assert any("0/1 columns" in warning for warning in plain.warnings)
    assert (own.record.notes, list(own.model().feature_names_in_)) == ((), list(DATA.X))


def test_a_model_that_cannot_be_saved_safely_is_scored_and_says_so():
    logs = make_pipeline(FunctionTransformer(lambda X: np.log(X)), Ridge(1e-6))
    results = fitted("validator.folds=3", dataset=NUMBERS, model=[logs, "linear"])
    assert results[0].scores.test["rmse"] < results[1].scores.test["rmse"]
    assert any("ridge was scored but not saved" in warning for warning in results[0].warnings)
    assert not (results[0].folder / "model.skops").exists()
    with refused("model_not_saved"):
        find_best(results)


def test_instances_of_a_plugin_keep_their_own_options():
    found = requests(model=[M5P, M5P(min_samples=9), M5P(pruning=False)])
    assert [request.key for request in found] == [
        key("model=m5p"),
        key("model=m5p model.min_samples=9"),
        key("model=m5p model.pruning=false"),
    ]


def test_a_built_in_table_shares_its_runs_and_a_part_of_it_does_not_replace_them(yeh):
    assert key(dataset=yeh) == key("dataset=yeh")
    splitting = load_dataset("bagasse_simulated", target="splitting")
    assert key(dataset=splitting) == key("dataset=bagasse_simulated dataset.target=splitting")
    tables = [
        yeh.take(np.arange(500)),
        NUMBERS,
        NUMBERS.take(np.arange(60)),
        replace(DATA, name="试验"),
    ]
    names = [request.spec.dataset.name for request in requests(dataset=tables)]
    assert len({"yeh", *names}) == 5


def test_an_age_under_another_name_is_not_taken_for_part_of_the_mix():
    X = NUMBERS.X.rename(columns={"age": "Age (days)"})
    with refused(r"unnamed_age: \{'Age \(days\)': 'age'\}"):
        run_study(Data(X, DATA.y))
    for told in (Data(X, DATA.y, conditions=["Age (days)"]), Data(X, DATA.y, mix=DATA.mix)):
        assert [note.code for note in check_column_names(told)] == ["unnamed_inputs"]
        assert key(dataset=told) != key(dataset=NUMBERS)


class Locked(BaseEstimator):
    """A regressor that cannot be cloned once it is given a lock."""

    fit = predict = print

    def __init__(self, lock=None):
        self.lock = lock


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"dataset": pd.DataFrame({"cement": [1]})}, r"wrong_type: Data\(X, y\)"),
        ({"model": LogisticRegression()}, "not_a_regressor"),
        ({"model": 3}, "not_a_regressor"),
        ({"model": []}, "empty_list"),
        ({"model": {"linear": Ridge()}}, "name_taken"),
        ({"model": {"base": "linear"}}, "already_named: cannot be called 'base'"),
        ({"model": Ridge}, "wrong_type: not its class"),
        ({"models": [Ridge()]}, "plural_setting"),
        ({"metrics": [Rmse()]}, "wrong_type: give its class"),
        ({"plugins": [Rmse()]}, "wrong_type: not instances"),
        ({"dataset": "my lab.csv"}, "unknown_name: 'my lab.csv'.*must first be imported"),
        ({"model": {"my model": Ridge()}}, "invalid_name: cannot be a model's name"),
        ({"model": "linaer"}, "unknown_name: Did you mean 'linear'"),
        ({"model": Locked(threading.Lock())}, "cannot_be_cloned"),
        ({"repeat": 3}, "unknown_name: Did you mean 'repeats'"),
        ({"repeats": 0}, "invalid_value: repeats cannot be 0"),
        ({"seed": object()}, "wrong_type: seed cannot be"),
        ({"validator": M5P}, "wrong_type: A validator is a name"),
    ],
)
def test_a_mistake_is_explained_and_leaves_nothing(here, keywords, message):
    with refused(message):
        run_study(**keywords)
    assert not list(here.iterdir())
