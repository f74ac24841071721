"""A weighted mean of regressors, with weights from their errors on unseen mixes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.optimize import nnls
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils.validation import check_is_fitted

from concrete_bench.arrays import Floats
from concrete_bench.concrete.mixes import find_mixes
from concrete_bench.estimators.wrappers import asks_for_study, fit_with_metadata, predict_for_study

_FEWEST_MIXES = 3


class WeightedEnsemble(RegressorMixin, BaseEstimator):
    """A weighted mean of regressors.

    The weights are never negative and add up to 1, so the mean keeps any physical rule that all
    the members keep. They are those of least squared error on inner folds of whole mixes.

    Parameters
    ----------
    members : sequence of (str, estimator)
        Each regressor, with its name.
    folds : int or None, default 5
        The number of inner folds. With None, or with fewer than three mixes, the weights are equal.
    random_state : int, default 0
        The seed of the inner folds.

    Attributes
    ----------
    weights_ : dict of str to float
        Each member's weight.
    regressors_ : dict of str to estimator
        The members that have any weight, fitted on all rows.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> from sklearn.linear_model import LinearRegression
    >>> X = pd.DataFrame({"cement": [300, 350, 400, 450]})
    >>> members = [("line", LinearRegression()), ("mean", DummyRegressor())]
    >>> WeightedEnsemble(members).fit(X, [30, 35, 40, 45]).weights_
    {'line': 1.0, 'mean': 0.0}
    """

    def __init__(
        self, members: Sequence[tuple[str, Any]], folds: int | None = 5, random_state: int = 0
    ) -> None:
        self.members = members
        self.folds = folds
        self.random_state = random_state

    @property
    def knows_studies(self) -> bool:
        """Whether any member asks for each row's study."""
        return any(asks_for_study(regressor) for _, regressor in self.members)

    def fit(
        self,
        X: pd.DataFrame,
        y: Any,
        mix: Any = None,
        study: Any = None,
        is_borrowed: Any = None,
        batching: Any = None,
        target_property: Any = None,
    ) -> Self:
        """Learn the weights, and fit the members on all rows.

        Parameters
        ----------
        X : DataFrame
            The training inputs.
        y : array-like of shape (rows,)
            The measured targets.
        mix : array-like of shape (rows,), optional
            A label for each row's mix. By default, the mixes are found from ``X``.
        study, is_borrowed : array-like of shape (rows,), optional
            Each row's study, and whether it is borrowed. Borrowed rows only train the members.
        batching, target_property : optional
            These, and the labels above, are given to the members that ask for them.

        Returns
        -------
        self
            The fitted ensemble.
        """
        X, y = pd.DataFrame(X), pd.Series(np.asarray(y, float), name=getattr(y, "name", None))
        mix = find_mixes(X) if mix is None else np.asarray(mix)
        of_rows = {"mix": mix, "groups": mix, "study": study, "is_borrowed": is_borrowed}
        of_table = {"batching": batching, "target_property": target_property}

        def fitted(regressor: Any, rows: Any) -> Any:
            metadata = {k: np.asarray(v)[rows] for k, v in of_rows.items() if v is not None}
            metadata |= {name: value for name, value in of_table.items() if value is not None}
            regressor = clone(regressor, safe=False)
            fit_with_metadata(regressor, X.iloc[rows], y.iloc[rows], **metadata)
            return regressor

        fold, weights = self._fold_of_each_row(mix, is_borrowed), np.ones(len(self.members))
        if (is_tested := fold >= 0).any():
            errors = np.empty((len(y), len(self.members)))
            for test in (fold == number for number in range(fold.max() + 1)):
                studies = None if study is None else np.asarray(study)[test]
                for column, (_, member) in enumerate(self.members):
                    predicted = predict_for_study(fitted(member, ~test), X[test], studies)
                    errors[test, column] = np.ravel(predicted) - y[test]
            weights = _least_error_weights(errors[is_tested])
        names = [name for name, _ in self.members]
        self.weights_ = dict(zip(names, (weights / weights.sum()).tolist(), strict=True))
        self.regressors_ = {n: fitted(m, slice(None)) for n, m in self.members if self.weights_[n]}
        return self

    def predict(self, X: pd.DataFrame, study: Any = None) -> Floats:
        """Return the weighted mean of the members' predictions.

        Parameters
        ----------
        X : DataFrame
            The same inputs as in ``fit``.
        study : array-like of shape (rows,), optional
            Each row's study, for the members that ask for it.

        Returns
        -------
        ndarray of shape (rows,)
            The predictions.
        """
        check_is_fitted(self)
        shares = [
            self.weights_[name] * np.ravel(predict_for_study(regressor, X, study))
            for name, regressor in self.regressors_.items()
        ]
        return np.sum(shares, axis=0, dtype=np.float64)

    def _fold_of_each_row(self, mix: Any, is_borrowed: Any) -> Any:
        """Return the inner fold that tests each row, or -1 if none does."""
        is_own = np.ones(len(mix), bool) if is_borrowed is None else ~np.asarray(is_borrowed)
        codes, mixes = pd.factorize(mix[is_own])
        fold = np.full(len(mix), -1)
        if self.folds and len(mixes) >= _FEWEST_MIXES:
            order = np.random.RandomState(self.random_state).permutation(len(mixes))
            fold[is_own] = order[codes] % self.folds
        return fold


def _least_error_weights(errors: Floats) -> Floats:
    """Return weights in the proportions that give the least squared error, none of them negative.

    ``errors`` has a column for each member. One that gave no number somewhere gets no weight.
    """
    is_sound, weights = np.isfinite(errors).all(axis=0), np.zeros(errors.shape[1])
    if not is_sound.any():
        raise ValueError("Every member of the ensemble predicted NaN or infinity.")
    scaled = errors[:, is_sound] / (np.linalg.norm(errors[:, is_sound], axis=0).min() or 1)
    # For any sum of the weights, the best proportions are the same. This row only fixes the sum.
    system = np.vstack([scaled, np.ones(is_sound.sum())])
    weights[is_sound] = nnls(system, np.r_[np.zeros(len(errors)), 1])[0]
    return np.where(weights > 1e-6 * weights.sum(), weights, 0)
