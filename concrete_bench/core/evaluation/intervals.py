"""Prediction intervals and lower bounds, calibrated on mixes that the model had not seen.

Errors grow with strength and with the distance from the training mixes, so each is divided by a
scale that does too. Specimens of one mix share much of their error, so each of a mix's n rows has
the weight 1/√n. For m mixes a quantile is taken at the level times (m + 1) / m, which is conformal
prediction's finite-sample correction. Where the mixes are too few for that, Student's t stands in.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from concrete_bench import columns
from concrete_bench.arrays import Floats, Ints
from concrete_bench.core.data.rows import Data
from concrete_bench.core.data.splits import Split
from concrete_bench.core.evaluation.specification import Frozen
from concrete_bench.measures import specimen_weights

FEWEST_MIXES = 3
#: The units of evidence in a calibration, as messages name them.
MIXES, BATCHES, STUDIES = "unseen mixes", "unseen batches", "unseen studies"
# With fewer mixes, the errors cannot show how their scale varies, and a default scale is used.
_FEWEST_MIXES_TO_FIT_SCALE = 9
_DEFAULT_WIDENING = 0.5
# The candidates. None is zero: errors that did not grow with distance may still grow farther out.
_WIDENINGS = (0.25, 0.5, 1, 2, 4)
# Keeps an interval from closing up where the prediction is near zero.
_LEAST_SHARE_OF_MEAN_ERROR = 0.1
_MOST_QUANTILES = 200

NEIGHBOURS = 3


class Shortfalls(Frozen):
    """The distribution of predicted minus observed, in half-widths of the interval."""

    mixes: int
    counted_by: str
    root_mean_square: float
    #: Pairs of a shortfall and the level at which it gives a lower bound, in ascending order.
    quantiles: tuple[tuple[float, float], ...]

    def at(self, level: float) -> float:
        """Return the shortfall that a share ``level`` of new results should not exceed."""
        by_student = self.root_mean_square * _t_quantile(level, self.mixes)
        if self.mixes < _FEWEST_MIXES_TO_FIT_SCALE:
            return by_student
        within_reach = (value for value, reached in self.quantiles if reached >= level - 1e-9)
        return next(within_reach, max(by_student, self.quantiles[-1][0]))


class Calibration(Frozen):
    """The width of a model's prediction intervals, by strength and by distance from its mixes.

    At a training mix, an interval is the prediction ± (``base`` + ``slope`` × prediction).
    Elsewhere it is 1 + ``widening`` × ln(1 + distance / ``usual_distance``) times as wide.
    """

    level: float
    base: float
    slope: float
    never_negative: bool
    widening: float
    usual_distance: float
    #: None in a result of format 3 or earlier.
    shortfalls: Shortfalls | None

    def bounds(self, predicted: Floats, distance: Floats | float = 0.0) -> tuple[Floats, Floats]:
        """Return the lower and upper ends of each prediction's interval."""
        half_width = self._half_width(predicted, distance)
        return self._clipped(predicted - half_width), self._clipped(predicted + half_width)

    def lower_bound(self, predicted: Floats, distance: Floats | float, level: float) -> Floats:
        """Return the one-sided bound that a share ``level`` of results should reach."""
        assert self.shortfalls is not None
        shortfall = self.shortfalls.at(level) * self._half_width(predicted, distance)
        return self._clipped(predicted - shortfall)

    def for_level_from(self, count: int) -> Calibration:
        """Return wider intervals, for a level of results that rests on so many mixes or batches."""
        factor = math.sqrt(1 + 1 / count)
        return self.model_copy(update={"base": self.base * factor, "slope": self.slope * factor})

    def method(self, level: float) -> str:
        """Return a phrase for users that says how a bound at this level is made."""
        if self.shortfalls is None:
            return "from the errors on unseen mixes"
        mixes, counted_by = self.shortfalls.mixes, self.shortfalls.counted_by
        if _has_empirical_quantile(level, mixes):
            return f"from the errors on {mixes} {counted_by}"
        return (
            f"from the errors on only {mixes} {counted_by}, which are taken to be normally "
            "distributed (Student's t)"
        )

    def _half_width(self, predicted: Floats, distance: Floats | float) -> Floats:
        farther = 1 + self.widening * np.log1p(distance / self.usual_distance)
        return (self.base + self.slope * np.maximum(predicted, 0)) * farther

    def _clipped(self, strength: Floats) -> Floats:
        """Clip values at zero, unless the target can be negative."""
        return np.maximum(strength, 0) if self.never_negative else strength


def calibrate(
    observed: Floats,
    predicted: Floats,
    mix: Ints,
    level: float,
    distance: Floats | None = None,
    counted_by: str = MIXES,
) -> Calibration | None:
    """Calibrate intervals on out-of-fold predictions. Return None if the mixes are too few.

    ``distance`` is that from each row to the nearest training mix of its fold.
    """
    if (mixes := len(np.unique(mix))) < FEWEST_MIXES:
        return None
    distance = np.zeros(len(mix)) if distance is None else distance
    usual_distance = float(np.median(distance[distance > 0])) if distance.any() else 1.0
    log_distance, shortfalls = np.log1p(distance / usual_distance), predicted - observed
    strength = np.maximum(predicted, 0)
    weights = specimen_weights(mix)
    weights /= weights.sum()
    if mixes < _FEWEST_MIXES_TO_FIT_SCALE:
        base, slope, widening = np.abs(observed).mean() or 1.0, 1.0, _DEFAULT_WIDENING
    else:
        base, slope, widening = _fit_error_scale(np.abs(shortfalls), strength, log_distance)
    scores = shortfalls / ((base + slope * strength) * (1 + widening * log_distance))
    root_mean_square = np.sqrt(weights @ scores**2)

    sorted_sizes, reached = _conformal_levels(np.abs(scores), weights, mixes)
    if _has_empirical_quantile(level, mixes):
        quantile = sorted_sizes[np.searchsorted(reached[:-1], level - 1e-9)]
    else:
        quantile = root_mean_square * _t_quantile((1 + level) / 2, mixes)
        if mixes >= _FEWEST_MIXES_TO_FIT_SCALE:
            quantile = max(quantile, sorted_sizes[-1])
    # Shortfalls are divided by the width, so it must not be zero even for a perfect fit.
    quantile = max(quantile, 1e-12)
    # The stored quantiles are denser in the tail, where bounds are asked for.
    places = 1 - np.linspace(0, 1, _MOST_QUANTILES) ** 2
    ranks = np.unique(np.rint(places * (len(mix) - 1)).astype(int))
    quantiles = np.column_stack(_conformal_levels(scores / quantile, weights, mixes))[ranks]
    return Calibration(
        level=level,
        base=quantile * base,
        slope=quantile * slope,
        never_negative=bool(observed.min() >= 0),
        widening=widening,
        usual_distance=usual_distance,
        shortfalls=Shortfalls(
            mixes=mixes,
            counted_by=counted_by,
            root_mean_square=root_mean_square / quantile,
            quantiles=tuple(map(tuple, quantiles.tolist())),
        ),
    )


class MixSpace:
    """The training mixes as points, for finding a new mix's neighbours and its distance.

    A numeric input is scaled by its training range. Another level of a text input is as far away as
    a whole range.
    """

    def __init__(self, training: Data, inputs: Sequence[str]) -> None:
        recipe = [name for name in inputs if name not in training.conditions] or list(inputs)
        self._mix, self._study = training.mix, training.study
        #: The first row of each mix.
        self.mixes = training.X.iloc[np.unique(training.mix, return_index=True)[1]][recipe]
        self.tree = KDTree(coordinates(self.mixes, self.mixes))
        conditions = [name for name in inputs if name in training.numeric and name not in recipe]
        self._conditions = _with_log_age(training.X[conditions])

    def nearest(self, X: pd.DataFrame) -> tuple[Floats, Ints]:
        """Return each row's distances to its nearest training mixes, and those mixes' numbers."""
        count = min(NEIGHBOURS, len(self.mixes))
        return self.tree.query(coordinates(X, self.mixes), k=range(1, count + 1))

    def distance(self, X: pd.DataFrame, study: str | None = None) -> Floats:
        """Return each row's distance from the training rows, or from those of one study.

        That is the distance to the nearest mix, combined with how far the age or another condition
        lies outside its training range.
        """
        tree, known = self.tree, self._conditions
        width = (known.max() - known.min()).clip(lower=1)
        if study is not None:
            rows = np.flatnonzero(self._study == study)
            tree, known = self._tree_of(rows), known.iloc[rows]
        asked = _with_log_age(X[known.columns])
        beyond = (asked - asked.clip(known.min(), known.max(), axis=1)) / width
        nearest = tree.query(coordinates(X, self.mixes))[0]
        return np.sqrt(nearest**2 + (beyond**2).sum(axis=1).to_numpy(float))

    def held_out_distances(self, splits: Sequence[Split], within_studies: bool = False) -> Floats:
        """Return each test row's distance to its nearest training mix, split after split.

        With ``within_studies``, that is the nearest of its own study, if training has any.
        """
        found = []
        for split in splits:
            distances = self._distances(split.test, split.train)
            if within_studies and self._study is not None:
                tested, trained = self._study[split.test], self._study[split.train]
                for name in np.intersect1d(tested, trained):
                    own = split.test[tested == name], split.train[trained == name]
                    distances[tested == name] = self._distances(*own)
            found.append(distances)
        return np.concatenate(found)

    def _distances(self, rows: Ints, others: Ints) -> Floats:
        """Return the distance from each of some rows to the nearest mix among the others."""
        mixes, mix_of_row = np.unique(self._mix[rows], return_inverse=True)
        return self._tree_of(others).query(self.tree.data[mixes])[0][mix_of_row]

    def _tree_of(self, rows: Ints) -> KDTree:
        return KDTree(self.tree.data[np.unique(self._mix[rows])])


def coordinates(X: pd.DataFrame, mixes: pd.DataFrame) -> Floats:
    """Return rows as points: numbers scaled by their range in ``mixes``, and text one-hot."""
    axes = []
    for name, known in mixes.items():
        if pd.api.types.is_numeric_dtype(known):
            spread = known.max() - known.min()
            axes.append((X[name].fillna(known.mean()) / (spread if spread > 0 else 1)).fillna(0))
        else:
            axes += [(X[name] == level) * np.sqrt(0.5) for level in known.dropna().unique()]
    return np.column_stack(axes or [np.zeros(len(X))])


def _mixes_needed(level: float) -> int:
    """Return the fewest mixes whose errors have a conformal quantile at this level.

    >>> _mixes_needed(0.9), _mixes_needed(0.95)
    (9, 19)
    """
    return max(2, math.ceil(level / (1 - level) - 1e-9))


def _has_empirical_quantile(level: float, mixes: int) -> bool:
    """Return whether there are enough mixes for an empirical quantile at this level."""
    return mixes >= max(_mixes_needed(level), _FEWEST_MIXES_TO_FIT_SCALE)


def _fit_error_scale(
    errors: Floats, strength: Floats, log_distance: Floats
) -> tuple[float, float, float]:
    """Return the maximum-likelihood base, slope and widening of Laplace-distributed errors."""
    from scipy.optimize import nnls

    shapes = []
    for widening in _WIDENINGS:
        farther = 1 + widening * log_distance
        near = errors / farther
        least = max(_LEAST_SHARE_OF_MEAN_ERROR * near.mean(), 1e-100)
        (extra, slope), _ = nnls(np.column_stack([np.ones_like(strength), strength]), near - least)
        scale = (least + extra + slope * strength) * farther
        shapes.append((np.mean(np.log(scale) + errors / scale), least + extra, slope, widening))
    # If all distances are equal, the widenings tie but for rounding, and the least is taken.
    return min(shapes, key=lambda shape: round(shape[0], 9))[1:]


def _conformal_levels(scores: Floats, weights: Floats, mixes: int) -> tuple[Floats, Floats]:
    """Return the sorted scores, and for each the share of new scores that should not exceed it."""
    order = np.argsort(scores)
    return scores[order], np.cumsum(weights[order]) * mixes / (mixes + 1)


def _t_quantile(level: float, mixes: int) -> float:
    """Return the quantile of Student's t, with as many degrees of freedom as mixes."""
    from scipy.special import stdtrit

    return float(stdtrit(mixes, level))


def _with_log_age(conditions: pd.DataFrame) -> pd.DataFrame:
    """Return the conditions with the age, if there is one, as its logarithm."""
    if columns.AGE not in conditions:
        return conditions
    return conditions.assign(**{columns.AGE: np.log(conditions[columns.AGE].clip(lower=0.01))})
