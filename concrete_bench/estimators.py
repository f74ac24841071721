"""Base classes that let a regressor take a table with text columns and missing values."""

from __future__ import annotations

import inspect
from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    check_X_y,
    has_fit_parameter,
    validate_data,
)

from concrete_bench.arrays import Floats, Ints
from concrete_bench.concrete.batch import Batch, Batching
from concrete_bench.concrete.mixes import find_mixes
from concrete_bench.concrete.names import batching_of

# Rarer levels of a text column say too little to earn a column each.
MAX_LEVELS = 30


class TabularRegressor(RegressorMixin, BaseEstimator):
    """A regressor whose subclasses see only a complete matrix of floats.

    A text column becomes one 0/1 column for each level, named ``column=level``; two levels need
    only one. A missing value, or a level that training never saw, becomes the training mean.
    Subclasses implement ``_fit(matrix, y)`` and ``_predict(matrix)``.

    Attributes
    ----------
    columns_ : list of str
        The name of each column of the matrix; ``x0``, ``x1``, ... for unnamed inputs.
    levels_ : dict
        The levels of each text input, by the input's position.
    means_ : ndarray
        The training mean of each column of the matrix.

    Examples
    --------
    >>> class Median(TabularRegressor):
    ...     def _fit(self, matrix, y):
    ...         self.median_ = np.median(y)
    ...
    ...     def _predict(self, matrix):
    ...         return np.full(len(matrix), self.median_)
    >>> X = pd.DataFrame({"cement": [300, None, 400], "sand": ["river", "dune", "river"]})
    >>> model = Median().fit(X, [30, 35, 43])
    >>> model.columns_, model.encode(X).tolist()
    (['cement', 'sand=river'], [[300.0, 1.0], [350.0, 0.0], [400.0, 1.0]])
    """

    def _fit(self, matrix: Floats, y: Floats) -> None:
        raise NotImplementedError

    def _predict(self, matrix: Floats) -> Floats:
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        """Learn how to encode the inputs, and fit the model to the encoded matrix.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, inputs)
            The training inputs. They may have gaps, and a DataFrame may have text columns.
        y : array-like of shape (rows,)
            The measured targets.

        Returns
        -------
        self
            The fitted regressor.
        """
        self._fit(*self._learn_encoding(X, y))
        return self

    def _learn_encoding(self, X: Any, y: Any) -> tuple[Floats, Floats]:
        """Learn the text levels and the column means, and return the encoded ``X`` and ``y``."""
        self.levels_ = _text_levels(X)
        matrix, y = check_X_y(
            self._expand(X),
            y,
            dtype=np.float64,
            ensure_all_finite="allow-nan",
            y_numeric=True,
            estimator=self,
        )
        validate_data(self, X, skip_check_array=True)
        self.columns_ = self._column_names()
        known = ~np.isnan(matrix)
        self.means_ = np.where(known, matrix, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
        return self._impute(matrix), np.array(y, dtype=np.float64)

    def predict(self, X: Any) -> Floats:
        """Predict the target of each row.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, inputs)
            The same inputs as in ``fit``, in the same order.

        Returns
        -------
        ndarray of shape (rows,)
            The predictions.
        """
        return self._predict(self.encode(X))

    def encode(self, X: Any) -> Floats:
        """Return the matrix of floats that the fitted model sees for some rows.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, inputs)
            The same inputs as in ``fit``, in the same order.

        Returns
        -------
        ndarray of shape (rows, columns)
            A matrix with no gaps, in the order of ``columns_``.
        """
        check_is_fitted(self)
        if not isinstance(X, pd.DataFrame):
            X = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
        validate_data(self, X, skip_check_array=True, reset=False)
        matrix = check_array(
            self._expand(X), dtype=np.float64, ensure_all_finite="allow-nan", estimator=self
        )
        return self._impute(matrix)

    def _impute(self, matrix: Floats) -> Floats:
        return np.ascontiguousarray(np.where(np.isnan(matrix), self.means_, matrix))

    def _expand(self, X: Any) -> Any:
        """Replace each text column by its 0/1 columns, with NaN for a gap or an unseen level."""
        if not self.levels_:
            # Far quicker than scikit-learn's inspection of a frame, which small fits would feel.
            is_frame = isinstance(X, pd.DataFrame)
            return X.to_numpy(dtype=np.float64, na_value=np.nan) if is_frame else X
        columns = []
        for position, (_, values) in enumerate(pd.DataFrame(X).items()):
            if position not in self.levels_:
                columns.append(values.to_numpy(dtype=np.float64, na_value=np.nan))
                continue
            text, levels = values.astype("str"), self.levels_[position]
            seen = text.isin(levels)
            columns += [
                np.where(seen, text == level, np.nan) for level in _indicator_levels(levels)
            ]
        return np.column_stack(columns)

    def _column_names(self) -> list[str]:
        unnamed = [f"x{position}" for position in range(self.n_features_in_)]
        names = []
        for position, name in enumerate(getattr(self, "feature_names_in_", unnamed)):
            if position in self.levels_:
                names += [f"{name}={level}" for level in _indicator_levels(self.levels_[position])]
            else:
                names.append(str(name))
        return names

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class BatchRegressor(TabularRegressor):
    """A ``TabularRegressor`` that reads each row as a batch in kg/m³.

    Its ``_fit`` and ``_predict`` get the binder, the w/b and the rest from ``batch(matrix)``.

    Attributes
    ----------
    batching_ : Batching
        How the inputs give a batch.

    Examples
    --------
    >>> class Line(BatchRegressor):
    ...     def _fit(self, matrix, y):
    ...         self.line_ = np.polyfit(self.batch(matrix).water_binder, y, 1)
    ...
    ...     def _predict(self, matrix):
    ...         return np.polyval(self.line_, self.batch(matrix).water_binder)
    >>> X = pd.DataFrame({"cement": [300, 450], "water": [180, 180]})
    >>> Line().fit(X, [30, 50]).predict(X.assign(cement=360)).round(1).tolist()
    [40.0, 40.0]
    """

    __metadata_request__fit = {"batching": True}
    # JSON, so that a saved model holds plain data. The default serves models saved without any.
    _batching = "[]"

    def fit(self, X: Any, y: Any, batching: Batching | None = None) -> Self:
        """Learn how the inputs give a batch, and fit the model.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, inputs)
            The training inputs.
        y : array-like of shape (rows,)
            The measured targets.
        batching : Batching, optional
            How the inputs give a batch. By default, it is worked out from the names in ``X``.

        Returns
        -------
        self
            The fitted regressor.
        """
        self._fit(*self._learn_batching(X, y, batching))
        return self

    @property
    def batching_(self) -> Batching:
        check_is_fitted(self)
        return Batching.from_json(self._batching)

    def batch(self, matrix: Floats) -> Batch:
        """Return the rows of an encoded matrix as batches in kg/m³.

        Parameters
        ----------
        matrix : ndarray of shape (rows, columns)
            The matrix that ``_fit`` or ``_predict`` was given.

        Returns
        -------
        Batch
            The masses and ratios of every row.
        """
        return self.batching_.complete(dict(zip(self.columns_, matrix.T, strict=True)))

    def _learn_batching(self, X: Any, y: Any, batching: Batching | None) -> tuple[Floats, Floats]:
        """Learn the encoding and the batching, and return the encoded ``X`` and ``y``."""
        matrix, y = self._learn_encoding(X, y)
        if batching is None:
            batching = batching_of(pd.DataFrame(matrix, columns=self.columns_))
        self._batching = batching.among(self.columns_).to_json()
        return matrix, y


class MixRegressor(BatchRegressor):
    """A ``BatchRegressor`` that needs to know which rows are specimens of one mix.

    Subclasses implement ``_fit_mixes(matrix, y, mix)``, whose ``mix`` counts from 0, and
    ``_predict(matrix)``.

    Attributes
    ----------
    batching_ : Batching
        How the inputs give a batch.

    Examples
    --------
    >>> class MeanOfMixes(MixRegressor):
    ...     def _fit_mixes(self, matrix, y, mix):
    ...         self.mean_ = pd.Series(y).groupby(mix).mean().mean()
    ...
    ...     def _predict(self, matrix):
    ...         return np.full(len(matrix), self.mean_)
    >>> X = pd.DataFrame({"cement": [300, 300, 400], "age": [7, 28, 28]})
    >>> MeanOfMixes().fit(X, [20, 30, 45]).predict(X).tolist()
    [35.0, 35.0, 35.0]
    """

    __metadata_request__fit = {"mix": True, "batching": True}

    def _fit_mixes(self, matrix: Floats, y: Floats, mix: Ints) -> None:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, mix: Any = None, batching: Batching | None = None) -> Self:  # type: ignore[override]
        """Group the rows into mixes, and fit the model.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, inputs)
            The training inputs.
        y : array-like of shape (rows,)
            The measured targets.
        mix : array-like of shape (rows,), optional
            A label for each row's mix. By default, the mixes are found from ``X``.
        batching : Batching, optional
            How the inputs give a batch. By default, it is worked out from the names in ``X``.

        Returns
        -------
        self
            The fitted regressor.
        """
        self._fit_mixes(*self._learn_mixes(X, y, mix, batching))
        return self

    def _learn_mixes(
        self, X: Any, y: Any, mix: Any, batching: Batching | None
    ) -> tuple[Floats, Floats, Ints]:
        """Learn the encoding and the batching, and return the encoded ``X``, ``y`` and ``mix``."""
        matrix, y = self._learn_batching(X, y, batching)
        if mix is None:
            mix = find_mixes(pd.DataFrame(matrix, columns=self.columns_))
        check_consistent_length(y, mix)
        return matrix, y, pd.factorize(np.asarray(mix), use_na_sentinel=False)[0]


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
        A regressor, fitted or not.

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


def _text_levels(X: Any) -> dict[int, list[str]]:
    """Return the commonest levels of each text column, sorted, by the column's position."""
    if not isinstance(X, pd.DataFrame):
        return {}
    levels = {}
    for position, dtype in enumerate(X.dtypes):
        if pd.api.types.is_numeric_dtype(dtype):
            continue
        values = X.iloc[:, position].dropna()
        if len(values) and not pd.api.types.is_numeric_dtype(values.infer_objects()):
            counts = values.astype("str").value_counts().sort_index()
            levels[position] = sorted(counts.nlargest(MAX_LEVELS).index)
        elif values.empty:
            # A text column that is empty in this fold must still accept text later.
            levels[position] = [""]
    return levels


def _indicator_levels(levels: list[str]) -> list[str]:
    """Return the levels that get a 0/1 column: all of them, or only the second of two."""
    return levels[1:] if len(levels) == 2 else levels
