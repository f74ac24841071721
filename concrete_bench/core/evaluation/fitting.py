"""Fit a model on some rows, predict with it, and measure how much each input matters to it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from concrete_bench.arrays import Floats, Ints
from concrete_bench.concrete.relation_search import tied_groups
from concrete_bench.core.data.rows import Data
from concrete_bench.core.data.splits import Split
from concrete_bench.core.data.studies import NEW_STUDY, studies_at, studies_of, study_names
from concrete_bench.core.interfaces import Model
from concrete_bench.errors import UserError

_IMPORTANCE_ROWS, _IMPORTANCE_DRAWS = 300, 3
_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class FittedFold:
    """One fold of a run, with the regressor that was fitted on its training rows.

    Attributes
    ----------
    data : Data
        All the run's rows, with the inputs that the model was given.
    split : Split
        The positions of the fold's ``train`` and ``test`` rows.
    regressor : estimator
        The fitted scikit-learn regressor.
    predicted : ndarray
        Its predictions for the test rows.

    Examples
    --------
    >>> import concrete_bench as cb
    >>> @cb.hookimpl
    ... def concrete_bench_after_fold(fold):
    ...     return {"is_negative": fold.predicted < 0}
    """

    data: Data
    split: Split
    regressor: Any
    predicted: Floats

    def predict(self, X: pd.DataFrame, like: Ints | None = None) -> Floats:
        """Predict made-up rows with the fold's regressor.

        Parameters
        ----------
        X : DataFrame
            Rows with the columns of ``data.X``.
        like : ndarray of int, optional
            For each, the position in ``data`` of a row whose laboratory it is for. By default, in a
            table of several studies, they are for a new one.

        Returns
        -------
        ndarray
            The predictions, which are NaN or infinite where the model breaks down.
        """
        if like is None and study_names(self.data):
            return predict_unchecked(self.regressor, X, NEW_STUDY)
        like = np.repeat(self.split.train[0], len(X)) if like is None else like
        return predict_unchecked(self.regressor, X, studies_at(self.data, like))


def fit(model: Model, seed: int, data: Data, rows: Ints, study_as_input: bool = False) -> Any:
    """Build a model's regressor and fit it on some rows, followed by any borrowed ones.

    With ``study_as_input``, a regressor that does not ask for the study gets it among its inputs.
    """
    from concrete_bench.estimators import StudyAsInput, asks_for_study, fit_with_metadata

    X, y, mix, study = data.X.iloc[rows], data.y.iloc[rows], data.mix[rows], studies_at(data, rows)
    metadata: dict[str, Any] = {"batching": data.batching, "target_property": data.target_property}
    if (more := data.borrowed) is not None:
        metadata["is_borrowed"] = np.arange(len(rows) + len(more)) >= len(rows)
        X = pd.concat([X, more.X[list(X)]], ignore_index=True)
        y = pd.concat([y, more.y.rename(y.name)], ignore_index=True)
        mix, study = np.r_[mix, more.mix + data.mix_count], np.r_[study, more.study]
    # scikit-learn's own splitters know the mixes as groups.
    metadata |= {"mix": mix, "groups": mix}
    regressor = model.build(seed)
    if study is not None:
        metadata["study"] = study
        if study_as_input and not asks_for_study(regressor):
            regressor = StudyAsInput(regressor)
    fit_with_metadata(regressor, X, y, **metadata)
    return regressor


def knows_studies(regressor: Any, data: Data) -> bool:
    """Return whether a fitted regressor is told the study of each row that it predicts."""
    from concrete_bench.estimators import asks_for_study

    return studies_of(data) is not None and asks_for_study(regressor)


def predict_unchecked(regressor: Any, X: pd.DataFrame, study: Any = None) -> Floats:
    """Return predictions without checking them: for made-up rows, they may be NaN or infinite.

    ``study`` is one label for all the rows, or one for each, or None in a table without studies.
    """
    from concrete_bench.estimators import predict_for_study

    study = np.full(len(X), study) if isinstance(study, str) else study
    with np.errstate(all="ignore"):
        return np.asarray(predict_for_study(regressor, X, study), dtype=np.float64).ravel()


def predict(regressor: Any, X: pd.DataFrame, study: Any = None) -> Floats:
    """Return predictions, or raise UserError unless there is a finite one for each row."""
    predicted = predict_unchecked(regressor, X, study)
    if len(predicted) != len(X):
        raise UserError(
            f"The model gave {len(predicted)} predictions for {len(X)} rows.",
            code="prediction_count",
        )
    if bad := int((~np.isfinite(predicted)).sum()):
        raise UserError(
            f"The model predicted NaN or infinity for {bad} of {len(X)} rows.",
            code="non_finite_prediction",
        )
    return predicted


def predict_rows(regressor: Any, data: Data, rows: Ints) -> Floats:
    """Return the predictions for some of a data set's rows, each in its own laboratory."""
    return predict(regressor, data.X.iloc[rows], studies_at(data, rows))


def fit_and_test(
    model: Model, seed: int, data: Data, split: Split, study_as_input: bool = False
) -> Floats:
    """Fit a model on a split's training rows, and return its predictions for the test rows."""
    return predict_rows(fit(model, seed, data, split.train, study_as_input), data, split.test)


def permutation_importance(regressor: Any, data: Data, split: Split, seed: int) -> pd.DataFrame:
    """Return the test rows' mean squared error with each input scrambled, and with none scrambled.

    The replacement values come from training rows: a test fold may hold only a mix or two, so
    shuffling within it would change nothing. Inputs that depend on each other exactly, such as
    water and w/c, are scrambled together as one ``group``, and share its error.
    """
    random = np.random.default_rng(seed)
    rows = np.tile(random.permutation(split.test)[:_IMPORTANCE_ROWS], _IMPORTANCE_DRAWS)
    X, observed = data.X, data.y.to_numpy()[rows]
    groups = tied_groups(data.description.relations, X, data.batching)
    trials = [([], rows), *((group, random.choice(split.train, len(rows))) for group in groups)]
    errors: list[float] = []
    for batch in _batches(trials, len(rows) * X.shape[1]):
        altered = X.iloc[np.tile(rows, len(batch))].reset_index(drop=True)
        for name in (name for group, _ in batch for name in group):
            sources = [stand_ins if name in group else rows for group, stand_ins in batch]
            altered[name] = X[name].array.take(np.concatenate(sources))
        study = studies_at(data, np.tile(rows, len(batch)))
        predicted = predict_unchecked(regressor, altered, study).reshape(len(batch), -1)
        errors += np.mean((predicted - observed) ** 2, axis=1).tolist()
    facts = {"rows": len(split.test), "intact": errors[0]}
    return pd.DataFrame(
        {"input": name, **facts, "scrambled": error, "group": group[0]}
        for group, error in zip(groups, errors[1:], strict=True)
        for name in group
    )


def _batches(inputs: list[Any], cells_an_input: int) -> Iterator[list[Any]]:
    """Yield the inputs in batches small enough to predict at once.

    Each input needs a copy of the rows, so the memory for all would grow with the inputs' square.
    """
    size = max(1, _CELLS_AT_ONCE // cells_an_input)
    return (inputs[start : start + size] for start in range(0, len(inputs), size))
