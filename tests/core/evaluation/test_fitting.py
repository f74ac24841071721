"""Mixes and studies reach ``fit`` for the models that want them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import AdaBoostRegressor, VotingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from sklearn.pipeline import make_pipeline

import planning
from concrete_bench import Data, Model, build_model
from concrete_bench.core.estimator_model import model_from_regressor
from concrete_bench.core.evaluation.fitting import fit
from concrete_bench.core.registry import registry
from concrete_bench.estimators import Encoded, MixRegressor
from concrete_bench.testing import example_data

DATA = example_data()
# Pairs of recipes are named as one mix, which no model could guess from the inputs.
PAIRED = replace(DATA, X=DATA.X[["cement", "water", "age"]], mix=DATA.mix // 2)
ROWS = np.arange(12, 72)


class MetadataRecorder(RegressorMixin, BaseEstimator):
    """A regressor that records the mixes and studies that its ``fit`` is given."""

    def fit(self, X, y, mix=None, study=None):
        self.mix_, self.study_ = mix, study
        return self

    def predict(self, X):
        return np.zeros(len(X))


class MixCounter(MixRegressor):
    """A regressor that records how many mixes it was fitted on."""

    def _fit_mixes(self, matrix, y, mix):
        self.mixes_ = mix.max() + 1


def fitted(regressor):
    return fit(model_from_regressor(regressor, "given")(), 0, PAIRED, ROWS)


def test_fit_is_given_what_it_names():
    for regressor in (fitted(MetadataRecorder()), fitted(Encoded(MetadataRecorder())).regressor_):
        assert regressor.mix_.tolist() == PAIRED.mix[ROWS].tolist()
        assert regressor.study_.tolist() == PAIRED.study[ROWS].tolist()


def test_a_bare_fit_finds_the_mixes_itself():
    assert MixCounter().fit(PAIRED.X.iloc[ROWS], PAIRED.y[ROWS]).mixes_ == 20
    assert fitted(MixCounter()).mixes_ == 10


def test_the_mixes_are_routed_through_ensembles_and_to_splitters():
    voting = VotingRegressor([("ridge", Ridge()), ("ours", make_pipeline(MixCounter()))])
    assert fitted(voting).named_estimators_["ours"][-1].mixes_ == 10
    assert fitted(GridSearchCV(Ridge(), {"alpha": [1]}, cv=LeaveOneGroupOut())).n_splits_ == 10
    assert len(fitted(AdaBoostRegressor(n_estimators=2)).estimators_) == 2


@pytest.mark.parametrize(("name", "options"), [("monotone", {}), ("mep", {"generations": 20})])
def test_built_in_models_use_the_given_mixes(name, options):
    X, y = PAIRED.X, PAIRED.y
    uneven = np.minimum(DATA.mix, 8)
    bare, same, other = (
        build_model(name, **options).fit(X, y, mix=mix).predict(X)
        for mix in (None, DATA.mix, uneven)
    )
    assert same == pytest.approx(bare)
    assert other != pytest.approx(bare)


def test_a_study_as_an_input_is_least_squares_with_a_level_for_each(here):
    random = np.random.default_rng(0)
    study, cement = np.repeat(list("abcd"), 10), random.uniform(250, 450, 40).round()
    y = 0.1 * cement + np.repeat([0, 9, -4, 3], 10) + random.normal(0, 1, 40)
    data = Data(pd.DataFrame({"cement": cement, "water": 180.0}), y, study=study)
    plain, told = (
        planning.fitted(dataset=data, model=["linear", "monotone"], study_as_input=is_told)
        for is_told in (False, True)
    )
    design = np.c_[cement, pd.get_dummies(study, dtype=float)]
    slope, *levels = np.linalg.lstsq(design, y)[0]
    at_300 = told[0].model().predict(data.X[:2].assign(cement=300), study=["b", "another"])
    assert at_300 == pytest.approx(300 * slope + np.array([levels[1], np.mean(levels)]))
    # LightGBM splits such inputs just above 0, so a new study must not look like all at once.
    trees = fit(registry().create(Model, "lightgbm"), 0, data, np.arange(40), study_as_input=True)
    own = [trees.predict(data.X[:1], study=[name]).item() for name in "abcd"]
    assert min(own) <= trees.predict(data.X[:1], study=["another"]).item() <= max(own)
    assert told[0].scores.test["rmse"] < 1.5 < 4 < plain[0].scores.test["rmse"]
    assert told[0].record.knows_studies
    # A model that asks for the study is given it just once.
    assert told[1].predictions.equals(plain[1].predictions)
