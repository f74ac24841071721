"""Base classes that let a regressor take a table with text columns and missing values."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    check_X_y,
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
