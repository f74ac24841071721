"""Prediction intervals and lower bounds, calibrated on mixes that the model had not seen.

Errors grow with strength and away from the tested mixes, so each is divided by a scale that does
too. Specimens of one mix share much of their error, so each of a mix's n rows has the weight 1/√n.
For m mixes a quantile is taken at the level times (m + 1) / m, which is conformal prediction's
finite-sample correction. Where the mixes are too few for that, Student's t stands in.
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
#: What the errors may be counted by.
MIXES, BATCHES = "unseen mixes", "unseen batches"
# With fewer mixes, the errors cannot show how they vary, and the scale has a usual shape.
_FEWEST_FOR_A_SHAPE = 9
_USUAL_WIDENING = 0.5
# The least is above zero: that errors were no larger far away says little of what lies farther.
_WIDENINGS = (0.25, 0.5, 1, 2, 4)
# Keeps an interval from closing up where the prediction is near zero.
_LEAST_SHARE_OF_MEAN_ERROR = 0.1
_MOST_QUANTILES = 200

NEIGHBOURS = 3


class Shortfalls(Frozen):
    """By how many half-widths the results fell short of their predictions."""

    mixes: int
    counted_by: str
    root_mean_square: float
    #: Rising, each with the level at which it is a lower bound.
    quantiles: tuple[tuple[float, float], ...]

    def at(self, level: float) -> float:
        by_student = self.root_mean_square * _student(level, self.mixes)
        if self.mixes < _FEWEST_FOR_A_SHAPE:
            return by_student
        within_reach = (value for value, reached in self.quantiles if reached >= level - 1e-9)
        return next(within_reach, max(by_student, self.quantiles[-1][0]))


class Calibration(Frozen):
    """An interval is the prediction ± (``base`` + ``slope`` × prediction) at a tested mix.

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
        half_width = self._half_width(predicted, distance)
        return self._possible(predicted - half_width), self._possible(predicted + half_width)

    def lower_bound(self, predicted: Floats, distance: Floats | float, level: float) -> Floats:
        """Return what this share of results should reach."""
        assert self.shortfalls is not None
        shortfall = self.shortfalls.at(level) * self._half_width(predicted, distance)
        return self._possible(predicted - shortfall)

    def method(self, level: float) -> str:
        """Say how a bound at this level is made."""
        if self.shortfalls is None:
            return "from the errors on unseen mixes"
        mixes, counted_by = self.shortfalls.mixes, self.shortfalls.counted_by
        if _can_be_counted(level, mixes):
            return f"from the errors on {mixes} {counted_by}"
        return (
            f"from the errors on only {mixes} {counted_by}, which are taken to be normally "
            "distributed (Student's t)"
        )

    def _half_width(self, predicted: Floats, distance: Floats | float) -> Floats:
        farther = 1 + self.widening * np.log1p(distance / self.usual_distance)
        return (self.base + self.slope * np.maximum(predicted, 0)) * farther

    def _possible(self, strength: Floats) -> Floats:
        return np.maximum(strength, 0) if self.never_negative else strength


def mixes_needed(level: float) -> int:
    """With fewer mixes than this, no error among them is large enough to be the bound.

    >>> mixes_needed(0.9), mixes_needed(0.95)
    (9, 19)
    """
    return max(2, math.ceil(level / (1 - level) - 1e-9))


def calibrate(
    observed: Floats,
    predicted: Floats,
    mix: Ints,
    level: float,
    distance: Floats | None = None,
    counted_by: str = MIXES,
) -> Calibration | None:
    """Calibrate on out-of-fold predictions; None if the mixes are too few."""
    if (mixes := len(np.unique(mix))) < FEWEST_MIXES:
        return None
    distance = np.zeros(len(mix)) if distance is None else distance
    usual_distance = float(np.median(distance[distance > 0])) if distance.any() else 1.0
    remoteness, shortfalls = np.log1p(distance / usual_distance), predicted - observed
    strength = np.maximum(predicted, 0)
    weights = specimen_weights(mix)
    weights /= weights.sum()
    if mixes < _FEWEST_FOR_A_SHAPE:
        base, slope, widening = np.abs(observed).mean() or 1.0, 1.0, _USUAL_WIDENING
    else:
        base, slope, widening = _likeliest_shape(np.abs(shortfalls), strength, remoteness)
    scores = shortfalls / ((base + slope * strength) * (1 + widening * remoteness))
    root_mean_square = np.sqrt(weights @ scores**2)

    sorted_sizes, reached = _ranked(np.abs(scores), weights, mixes)
    if _can_be_counted(level, mixes):
        quantile = sorted_sizes[np.searchsorted(reached[:-1], level - 1e-9)]
    else:
        quantile = root_mean_square * _student((1 + level) / 2, mixes)
        quantile = max(quantile, sorted_sizes[-1] * (mixes >= _FEWEST_FOR_A_SHAPE))
    # Errors that are all but nothing must still leave a width to count in.
    quantile = max(quantile, 1e-12)
    # Closer together in the tail, where the bounds are asked for.
    places = 1 - np.linspace(0, 1, _MOST_QUANTILES) ** 2
    ranks = np.unique(np.rint(places * (len(mix) - 1)).astype(int))
    quantiles = np.column_stack(_ranked(scores / quantile, weights, mixes))[ranks]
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


def _can_be_counted(level: float, mixes: int) -> bool:
    return mixes >= max(mixes_needed(level), _FEWEST_FOR_A_SHAPE)


def _likeliest_shape(
    errors: Floats, strength: Floats, remoteness: Floats
) -> tuple[float, float, float]:
    """Return the base, slope and widening under which Laplace's law best explains the errors."""
    from scipy.optimize import nnls

    shapes = []
    for widening in _WIDENINGS:
        farther = 1 + widening * remoteness
        near = errors / farther
        least = max(_LEAST_SHARE_OF_MEAN_ERROR * near.mean(), 1e-100)
        (extra, slope), _ = nnls(np.column_stack([np.ones_like(strength), strength]), near - least)
        scale = (least + extra + slope * strength) * farther
        shapes.append((np.mean(np.log(scale) + errors / scale), least + extra, slope, widening))
    # Where no distance differs, all are as likely but for rounding, and the least is taken.
    return min(shapes, key=lambda shape: round(shape[0], 9))[1:]


def _ranked(scores: Floats, weights: Floats, mixes: int) -> tuple[Floats, Floats]:
    """Sort the scores, and give each the share of new ones that it should not fall below."""
    order = np.argsort(scores)
    return scores[order], np.cumsum(weights[order]) * mixes / (mixes + 1)


def _student(level: float, mixes: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(mixes, level))


class MixSpace:
    """Each number is scaled by its tested range; another level of a text input is a whole range."""

    def __init__(self, tested: Data, inputs: Sequence[str]) -> None:
        recipe = [name for name in inputs if name not in tested.conditions] or list(inputs)
        self._mix = tested.mix
        #: The first row of each mix.
        self.mixes = tested.X.iloc[np.unique(tested.mix, return_index=True)[1]][recipe]
        self.tree = KDTree(coordinates(self.mixes, self.mixes))
        conditions = [name for name in inputs if name in tested.numeric and name not in recipe]
        self._conditions = _on_their_scales(tested.X[conditions])

    def nearest(self, X: pd.DataFrame) -> tuple[Floats, Ints]:
        """Give each row's distances to its nearest mixes, and their numbers."""
        count = min(NEIGHBOURS, len(self.mixes))
        return self.tree.query(coordinates(X, self.mixes), k=range(1, count + 1))

    def remoteness(self, X: pd.DataFrame, nearest: Floats | None = None) -> Floats:
        """Join the distance to the nearest mix with how far the test's conditions are untested."""
        nearest = self.nearest(X)[0] if nearest is None else nearest
        low, high = self._conditions.min(), self._conditions.max()
        asked = _on_their_scales(X[self._conditions.columns])
        beyond = (asked - asked.clip(low, high, axis=1)) / (high - low).clip(lower=1)
        return np.sqrt(nearest[:, 0] ** 2 + (beyond**2).sum(axis=1).to_numpy(float))

    def held_out_remoteness(self, splits: Sequence[Split]) -> Floats:
        """Give the distance of each split's test rows, in turn, to its nearest training mix."""
        points, found = self.tree.data, []
        for split in splits:
            trained = KDTree(points[np.unique(self._mix[split.train])])
            tested, mix_of_row = np.unique(self._mix[split.test], return_inverse=True)
            found.append(trained.query(points[tested])[0][mix_of_row])
        return np.concatenate(found)


def coordinates(X: pd.DataFrame, mixes: pd.DataFrame) -> Floats:
    axes = []
    for name, known in mixes.items():
        if pd.api.types.is_numeric_dtype(known):
            spread = known.max() - known.min()
            axes.append((X[name].fillna(known.mean()) / (spread if spread > 0 else 1)).fillna(0))
        else:
            axes += [(X[name] == level) * np.sqrt(0.5) for level in known.dropna().unique()]
    return np.column_stack(axes or [np.zeros(len(X))])


def _on_their_scales(conditions: pd.DataFrame) -> pd.DataFrame:
    if columns.AGE not in conditions:
        return conditions
    return conditions.assign(**{columns.AGE: np.log(conditions[columns.AGE].clip(lower=0.01))})
