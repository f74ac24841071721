"""A saved model may hold the classes that models need, and no others."""

import numba.core.types
import numpy as np
import pytest
import skops.io
import sympy
from sklearn.ensemble import HistGradientBoostingRegressor, StackingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.linear_model import Ridge, TweedieRegressor
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.parallel import Parallel

from concrete_bench.core.store.saved_models import load_model, save_model
from concrete_bench.core.store.store import Store
from helpers import refused


@pytest.mark.parametrize(
    "held", [print, sympy.Lambda, sympy.Poly, numba.core.types.Integer, Parallel, Store]
)
def test_a_model_that_names_a_function_or_another_class_is_not_opened(tmp_path, held):
    skops.io.dump(FunctionTransformer(held), tmp_path / "model")
    with refused(rf"untrusted_class: holds \S+{held.__name__}"):
        load_model(tmp_path / "model")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "regressor",
    [
        GaussianProcessRegressor(),
        GridSearchCV(Ridge(), {"alpha": [1, 2]}, cv=KFold(2)),
        HistGradientBoostingRegressor(max_iter=2),
        KNeighborsRegressor(),
        MLPRegressor(hidden_layer_sizes=2, max_iter=2),
        StackingRegressor([("ridge", Ridge())]),
        TweedieRegressor(),
    ],
    ids=lambda regressor: type(regressor).__name__,
)
def test_scikit_learns_regressors_are_saved(tmp_path, regressor):
    X = np.random.default_rng(0).random((30, 2))
    assert save_model(regressor.fit(X, X.sum(axis=1)), tmp_path / "model") is None
    assert load_model(tmp_path / "model").predict(X) == pytest.approx(regressor.predict(X))
