"""How a batch's surprise at an early age carries over to a later one.

On the root of strength, the later prediction moves by a share of the early error, and by a share
of how far its predicted gain is from the usual one. Both shares are fitted to the run's held-out
predictions, so they allow for how well this model knows these mixes.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench import columns
from concrete_bench.arrays import Floats, Ints
from concrete_bench.data.rows import Data
from concrete_bench.evaluation.intervals import BATCHES, FEWEST_MIXES, Calibration, calibrate
from concrete_bench.measures import specimen_weights

# Batches are borrowed from ages within the first of these factors that finds enough of them.
_AGE_FACTORS = (1.1, 1.5)
_ENOUGH_BATCHES = 9
# Beyond this many, the rows of one mix and age cannot all be specimens of one batch.
_MOST_REPLICATES = 4
# Before any batch is seen, the two shares are taken to be about these, give or take those.
_USUAL_SHARES, _SHARE_SPREADS = np.array([0.7, 0.0]), np.array([0.2, 0.3])
# A batch that is more than this many times the median from the fit counts for less.
_LARGE_MISFIT, _REWEIGHTINGS = 2, 6
# An early error beyond this many times the usual one, and beyond any that was seen, is untested.
_MOST_USUAL_SURPRISES = 3.5


@dataclass(frozen=True)
class EarlyLaw:
    #: The commonest early and later age of the batches that it was learned from.
    ages: tuple[float, float]
    shares: Floats
    usual_gain: float
    usual_surprise: float
    most_surprise: float
    usual_remoteness: float
    calibration: Calibration

    def forecast(self, result: Floats, expected: Floats, later: Floats) -> Floats:
        """Take the early ``result``, and the model's predictions for then and for ``later``."""
        terms = _terms(result, expected, later) - [0, self.usual_gain]
        return _moved(later, terms @ self.shares, result)

    def distance(self, result: Floats, expected: Floats, remoteness: Floats) -> Floats:
        """An interval widens for an unusual result, as it does for an unusual mix."""
        surprise = _root(result) - _root(expected)
        return np.hypot(surprise / self.usual_surprise, remoteness / self.usual_remoteness)

    def is_untested(self, result: Floats, expected: Floats) -> NDArray[np.bool_]:
        return np.abs(_root(result) - _root(expected)) > self.most_surprise


def paired_ages(data: Data, predictions: pd.DataFrame, wrong: Sequence[int] = ()) -> pd.DataFrame:
    """Give a row for each two results of a batch at different ages, if all of it was held out.

    Rows that seem to be one batch may be many loads of one recipe, whose mean would hide how much
    they differ. So only a line's own replicates are averaged, and the rest are paired in order.
    """
    rows, batch = predictions["row"].to_numpy(), _batches(data)
    tests = predictions.assign(
        batch=batch[rows],
        line=data.lines[rows],
        age=data.X[columns.AGE].to_numpy()[rows],
        remoteness=predictions.get("remoteness", 0.0),
    )
    in_fold = tests.groupby(["batch", "fold"])["row"].transform("size")
    tests.loc[tests["row"].isin(wrong), "observed"] = np.nan
    tests = tests[(in_fold == np.bincount(batch)[batch[rows]]) & (tests["age"] > 0)]
    by_line = tests.groupby(["batch", "age", "line"], as_index=False)
    tests = by_line[["observed", "predicted", "remoteness"]].mean()
    tests = tests.assign(turn=tests.groupby(["batch", "age"]).cumcount()).dropna()
    early = tests[["batch", "turn", "age", "observed", "predicted"]]
    pairs = tests.merge(early, on=["batch", "turn"], suffixes=("", "_early"))
    return pairs[pairs["age_early"] < pairs["age"]]


def learn_early_law(
    pairs: pd.DataFrame, early: float, late: float, level: float
) -> EarlyLaw | None:
    """Return None if too few batches were tested near both ages."""
    gaps = np.abs(np.log(pairs[["age_early", "age"]] / [early, late]))
    for factor in _AGE_FACTORS:
        near = gaps[gaps.max(axis=1) <= np.log(factor)].sum(axis=1).sort_values(kind="stable")
        chosen = pairs.loc[near.index].drop_duplicates(["batch", "turn"])
        if chosen["batch"].nunique() >= _ENOUGH_BATCHES:
            break
    if chosen["batch"].nunique() < FEWEST_MIXES:
        return None
    result, expected, observed, later, remoteness = (
        chosen[name].to_numpy(float)
        for name in ("observed_early", "predicted_early", "observed", "predicted", "remoteness")
    )
    terms = _terms(result, expected, later)
    usual_gain = float(terms[:, 1].mean())
    terms[:, 1] -= usual_gain
    counts = specimen_weights(chosen["batch"].to_numpy())
    shares, held_out_moves = _fit_shares(terms, _root(observed) - _root(later), counts)

    usual_surprise = float(np.sqrt(np.mean(terms[:, 0] ** 2))) or 1.0
    most_surprise = max(_MOST_USUAL_SURPRISES * usual_surprise, np.abs(terms[:, 0]).max())
    usual_remoteness = float(np.mean(remoteness)) or 1.0
    distance = np.hypot(terms[:, 0] / usual_surprise, remoteness / usual_remoteness)
    forecast = _moved(later, held_out_moves, result)
    units = chosen.groupby(["batch", chosen["turn"] // _MOST_REPLICATES]).ngroup().to_numpy()
    calibration = calibrate(observed, forecast, units, level, distance, BATCHES)
    assert calibration is not None
    ages = chosen[["age_early", "age"]].value_counts().index[0]
    return EarlyLaw(
        ages, shares, usual_gain, usual_surprise, most_surprise, usual_remoteness, calibration
    )


def _batches(data: Data) -> Ints:
    """A line with several ages is one batch. Failing that, a mix as cast on one day is."""
    conditions = [name for name in data.conditions if name in data.X and name != columns.AGE]
    has_ages = data.X[columns.AGE].groupby(data.lines).transform("nunique").to_numpy() > 1
    keys = [data.mix, np.where(has_ages, data.lines, 0), *(data.X[name] for name in conditions)]
    keys += [values for values in (data.study, data.date) if values is not None]
    return data.y.groupby(keys, dropna=False).ngroup().to_numpy()


def _fit_shares(terms: Floats, errors: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Fit by ridge regression with Huber's weights. Also give each batch's move without it."""
    left, weights = errors - terms @ _USUAL_SHARES, counts
    penalty = np.diag(max(np.mean(left**2), 1e-12) / _SHARE_SPREADS**2)
    for _ in range(_REWEIGHTINGS):
        solver = np.linalg.solve(terms.T * weights @ terms + penalty, terms.T * weights)
        misfit = np.maximum(np.abs(left - terms @ (solver @ left)), 1e-12)
        weights = counts * np.minimum(1, _LARGE_MISFIT * np.median(misfit) / misfit)
    shares, leverage = _USUAL_SHARES + solver @ left, (terms * solver.T).sum(axis=1)
    return shares, errors - (errors - terms @ shares) / (1 - leverage)


def _terms(result: Floats, expected: Floats, later: Floats) -> Floats:
    return np.column_stack([_root(result) - _root(expected), _root(later) - _root(expected)])


def _moved(later: Floats, move: Floats, result: Floats) -> Floats:
    """Concrete keeps the strength that it has shown."""
    return np.maximum(np.maximum(_root(later) + move, 0) ** 2, result)


def _root(strength: Floats) -> Floats:
    return np.sqrt(np.maximum(strength, 0))
