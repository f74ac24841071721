"""Wrap a regressor, and hand it the metadata that it asks for, such as each row's study."""

from __future__ import annotations

import inspect
from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import (
    has_fit_parameter,
)

from concrete_bench.arrays import Floats
from concrete_bench.estimators.tabular import TabularRegressor


class Encoded(TabularRegressor):
    """A wrapper that lets any scikit-learn regressor take text columns and missing values.

    Parameters
    ----------
    regressor : estimator
        The regressor to clone and fit. It is given an array of floats.

    Attributes
    ----------
    regressor_ : estimator
        The fitted clone.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> X = pd.DataFrame({"cement": [300, 400, 300, 400], "sand": ["river"] * 2 + ["crushed"] * 2})
    >>> Encoded(LinearRegression()).fit(X, [30, 40, 33, 43]).predict(X).round(1).tolist()
    [30.0, 40.0, 33.0, 43.0]
    """

    def __init__(self, regressor: Any) -> None:
        self.regressor = regressor

    def fit(self, X: Any, y: Any, **metadata: Any) -> Self:
        """Encode the inputs, and fit a clone of the regressor to them.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, inputs)
            The training inputs.
        y : array-like of shape (rows,)
            The measured targets.
        **metadata
            Such as ``mix`` and ``study``. The regressor is given those that it asks for.

        Returns
        -------
        self
            The fitted wrapper.
        """
        matrix, y = self._learn_encoding(X, y)
        self.regressor_ = clone(self.regressor)
        fit_with_metadata(self.regressor_, self._inputs(matrix), y, **metadata)
        return self

    def predict(self, X: Any, study: Any = None) -> Floats:
        """Encode the inputs, and predict each row with the fitted clone.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, inputs)
            The same inputs as in ``fit``, in the same order.
        study : array-like of shape (rows,), optional
            Each row's study, which the regressor is given if it asks for it.

        Returns
        -------
        ndarray of shape (rows,)
            The predictions.
        """
        inputs = self._inputs(self.encode(X))
        return np.asarray(predict_for_study(self.regressor_, inputs, study), dtype=np.float64)

    def _inputs(self, matrix: Floats) -> Any:
        """Return the encoded matrix in the form that the wrapped regressor takes."""
        return matrix


class EncodedFrame(Encoded):
    """Like ``Encoded``, for a regressor that needs the columns' names.

    Parameters
    ----------
    regressor : estimator
        The regressor to clone and fit. It is given a DataFrame of floats.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> X = pd.DataFrame({"cement": [300, 400], "sand": ["river", "dune"]})
    >>> EncodedFrame(Ridge()).fit(X, [30, 40]).regressor_.feature_names_in_.tolist()
    ['cement', 'sand=river']
    """

    def _inputs(self, matrix: Floats) -> Any:
        return pd.DataFrame(matrix, columns=self.columns_)


class StudyAsInput(RegressorMixin, BaseEstimator):
    """A wrapper that gives a regressor a 0/1 input for each study.

    For a study that training never saw, all are 0. A tree would take any fraction for a 1.

    Parameters
    ----------
    regressor : estimator
        The regressor to clone and fit. It is given a DataFrame.

    Attributes
    ----------
    regressor_ : estimator
        The fitted clone.
    studies_ : list of str
        The studies of the inputs ``study_1``, ``study_2`` and so on.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> X = pd.DataFrame({"cement": [300, 400, 300, 400]})
    >>> model = StudyAsInput(LinearRegression()).fit(X, [30, 40, 36, 46], study=list("aabb"))
    >>> model.predict(X.iloc[[0, 0, 0]], study=["a", "b", "new"]).round(1).tolist()
    [30.0, 36.0, 33.0]
    """

    def __init__(self, regressor: Any) -> None:
        self.regressor = regressor

    def fit(self, X: pd.DataFrame, y: Any, study: Any, **metadata: Any) -> Self:
        """Fit a clone of the regressor to the inputs and the studies.

        Parameters
        ----------
        X : DataFrame
            The training inputs.
        y : array-like of shape (rows,)
            The measured targets.
        study : array-like of shape (rows,)
            Each row's study.
        **metadata
            Such as ``mix``. The regressor is given those that it asks for.

        Returns
        -------
        self
            The fitted wrapper.
        """
        self.studies_ = pd.unique(np.asarray(study, dtype=str)).tolist()
        self.regressor_ = clone(self.regressor, safe=False)
        fit_with_metadata(self.regressor_, self._inputs(X, study), y, study=study, **metadata)
        return self

    def predict(self, X: pd.DataFrame, study: Any = None) -> Floats:
        """Predict each row in its study.

        Parameters
        ----------
        X : DataFrame
            The same inputs as in ``fit``.
        study : array-like of shape (rows,), optional
            Each row's study; by default, a new one.

        Returns
        -------
        ndarray of shape (rows,)
            The predictions.
        """
        return np.asarray(self.regressor_.predict(self._inputs(X, study)), dtype=np.float64)

    def _inputs(self, X: pd.DataFrame, study: Any) -> pd.DataFrame:
        codes = np.full(len(X), -1) if study is None else pd.Index(self.studies_).get_indexer(study)
        indicators = (codes[:, None] == np.arange(len(self.studies_))).astype(float)
        names = [f"study_{number}" for number in range(1, len(self.studies_) + 1)]
        return pd.concat([X, pd.DataFrame(indicators, X.index, names)], axis=1)


def own_regressor(fitted: Any) -> Any:
    """Return the fitted regressor that a model built, without any ``StudyAsInput`` around it.

    Parameters
    ----------
    fitted : estimator
        A run's fitted regressor.

    Returns
    -------
    estimator
        The regressor itself, or the one that it wraps.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> X = pd.DataFrame({"cement": [300, 400]})
    >>> own_regressor(StudyAsInput(Ridge()).fit(X, [30, 40], study=["a", "b"]))
    Ridge()
    """
    return fitted.regressor_ if isinstance(fitted, StudyAsInput) else fitted


def learned_levels(regressor: Any, X: pd.DataFrame) -> dict[str, list[str]]:
    """Return the levels of each text input that a fitted regressor tells apart.

    Parameters
    ----------
    regressor : estimator
        A fitted regressor.
    X : DataFrame
        A table with the inputs that the regressor was fitted on, in the same order.

    Returns
    -------
    dict of str to list of str
        The levels, by input. It is empty unless the regressor is a ``TabularRegressor``.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> X = pd.DataFrame({"cement": [300, 400], "sand": ["river", "dune"]})
    >>> learned_levels(Encoded(Ridge()).fit(X, [30, 40]), X)
    {'sand': ['dune', 'river']}
    """
    regressor = own_regressor(regressor)
    levels = regressor.levels_ if isinstance(regressor, TabularRegressor) else {}
    return {X.columns[position]: known for position, known in levels.items()}


def fit_with_metadata(regressor: Any, X: Any, y: Any, **metadata: Any) -> None:
    """Fit a regressor in place, passing it only the metadata that it asks for.

    A regressor asks by naming an argument in its ``fit``. A part of a pipeline or an ensemble asks
    through scikit-learn's metadata routing.

    Parameters
    ----------
    regressor : estimator
        The regressor to fit.
    X : DataFrame or array-like of shape (rows, inputs)
        The training inputs.
    y : array-like of shape (rows,)
        The measured targets.
    **metadata
        What is on offer, such as ``mix``, ``groups``, ``study`` and ``batching``.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> regressor = LinearRegression()
    >>> fit_with_metadata(regressor, [[300], [400]], [30, 40], mix=[0, 1])
    >>> regressor.predict([[350]]).round(1).tolist()
    [35.0]
    """
    if isinstance(regressor, Encoded | StudyAsInput):
        regressor.fit(X, y, **metadata)
    elif named := {k: v for k, v in metadata.items() if has_fit_parameter(regressor, k)}:
        regressor.fit(X, y, **named)
    elif requested := _routed_metadata(regressor, "fit", metadata):
        with config_context(enable_metadata_routing=True):
            regressor.fit(X, y, **requested)
    else:
        regressor.fit(X, y)


def predict_for_study(regressor: Any, X: Any, study: Any) -> Any:
    """Predict some rows, passing their studies if the regressor asks for them.

    Parameters
    ----------
    regressor : estimator
        A fitted regressor. It asks in its ``predict``, in either way that it may in ``fit``.
    X : DataFrame or array-like of shape (rows, inputs)
        The inputs.
    study : array-like of shape (rows,), or None
        Each row's study. A label that training never saw means a new laboratory.

    Returns
    -------
    array-like of shape (rows,)
        What the regressor returns.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> regressor = LinearRegression().fit([[300], [400]], [30, 40])
    >>> predict_for_study(regressor, [[350]], ["ours"]).round(1).tolist()
    [35.0]
    """
    if study is None or not asks_for_study(regressor):
        return regressor.predict(X)
    with config_context(enable_metadata_routing=not _names_study(regressor) or None):
        return regressor.predict(X, study=study)


def asks_for_study(regressor: Any) -> bool:
    """Return whether a regressor asks for each row's study in ``predict``.

    Parameters
    ----------
    regressor : estimator
        A regressor, fitted or not. One that only passes the study on answers by ``knows_studies``.

    Returns
    -------
    bool
        False if it gives every laboratory the same answer.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> asks_for_study(Ridge())
    False
    """
    if isinstance(regressor, Encoded):
        return asks_for_study(regressor.regressor)
    if isinstance(answer := getattr(regressor, "knows_studies", None), bool):
        return answer
    return _names_study(regressor) or bool(_routed_metadata(regressor, "predict", {"study": None}))


def _names_study(regressor: Any) -> bool:
    # A stack has no predict until it is fitted; its class has.
    predict = getattr(regressor, "predict", None) or type(regressor).predict
    return "study" in inspect.signature(predict).parameters


def _routed_metadata(regressor: Any, method: str, metadata: dict[str, Any]) -> dict[str, Any]:
    """Return the metadata that a regressor's parts request through metadata routing."""
    from sklearn.ensemble import StackingRegressor

    # A few of scikit-learn's ensembles cannot route. A stack hands all to its final estimator.
    parts = regressor.get_params().values() if hasattr(regressor, "get_params") else ()
    if any(isinstance(part, StackingRegressor) for part in (regressor, *parts)):
        return {}
    with suppress(NotImplementedError), config_context(enable_metadata_routing=True):
        names = get_routing_for_object(regressor).consumes(method, metadata)
        return {name: metadata[name] for name in names}
    return {}
