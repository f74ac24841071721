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

    def predict(self, X: pd.DataFrame) -> Floats:
        """Predict made-up rows with the fold's regressor.

        Parameters
        ----------
        X : DataFrame
            Rows with the columns of ``data.X``.

        Returns
        -------
        ndarray
            The predictions, which are NaN or infinite where the model breaks down.
        """
        return predict_unchecked(self.regressor, X)


def fit(model: Model, seed: int, data: Data, rows: Ints) -> Any:
    """Build a model's regressor and fit it on some rows, offering it their mixes and studies."""
    from concrete_bench.estimators import fit_with_metadata

    regressor = model.build(seed)
    # scikit-learn's own splitters know the mixes as groups.
    metadata: dict[str, Any] = {
        "mix": data.mix[rows],
        "groups": data.mix[rows],
        "batching": data.batching,
    }
    if data.study is not None:
        metadata["study"] = data.study[rows]
    fit_with_metadata(regressor, data.X.iloc[rows], data.y.iloc[rows], **metadata)
    return regressor


def predict_unchecked(regressor: Any, X: pd.DataFrame) -> Floats:
    """Return predictions without checking them: for made-up rows, they may be NaN or infinite."""
    with np.errstate(all="ignore"):
        return np.asarray(regressor.predict(X), dtype=np.float64).ravel()


def predict(regressor: Any, X: pd.DataFrame) -> Floats:
    """Return predictions, or raise UserError unless there is a finite one for each row."""
    predicted = predict_unchecked(regressor, X)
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


def fit_and_test(model: Model, seed: int, data: Data, split: Split) -> Floats:
    """Fit a model on a split's training rows, and return its predictions for the test rows."""
    return predict(fit(model, seed, data, split.train), data.X.iloc[split.test])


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
        predicted = predict_unchecked(regressor, altered).reshape(len(batch), -1)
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
