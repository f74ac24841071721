"""Mixes and studies reach ``fit`` for the models that want them."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import AdaBoostRegressor, VotingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from sklearn.pipeline import make_pipeline

from concrete_bench import build_model
from concrete_bench.core.estimator_model import model_from_regressor
from concrete_bench.core.evaluation.fitting import fit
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
