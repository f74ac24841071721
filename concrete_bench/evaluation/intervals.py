"""Conformal prediction intervals, calibrated on mixes that the model had not seen.

Errors grow with strength, so each is divided by a straight line in the prediction before the
quantile is taken. Specimens of one mix share much of their error, so each of a mix's n rows has
the weight 1/√n in that quantile. For m mixes it is taken at the level times (m + 1) / m, which is
conformal prediction's finite-sample correction.
"""

from __future__ import annotations

import math

import numpy as np

from concrete_bench.arrays import Floats, Ints
from concrete_bench.evaluation.specification import Frozen

# Keeps an interval from closing up where the prediction is near zero.
_LEAST_SHARE_OF_MEAN_ERROR = 0.1


class Calibration(Frozen):
    """The interval is the prediction ± (``base`` + ``slope`` × prediction)."""

    level: float
    base: float
    slope: float
    never_negative: bool

    def bounds(self, predicted: Floats) -> tuple[Floats, Floats]:
        half_width = self.base + self.slope * np.maximum(predicted, 0)
        floor = 0 if self.never_negative else -np.inf
        return np.maximum(predicted - half_width, floor), np.maximum(predicted + half_width, floor)


def mixes_needed(level: float) -> int:
    """With fewer mixes than this, only an infinite interval would hold.

    >>> mixes_needed(0.9), mixes_needed(0.95)
    (9, 19)
    """
    return max(2, math.ceil(level / (1 - level) - 1e-9))


def calibrate(observed: Floats, predicted: Floats, mix: Ints, level: float) -> Calibration | None:
    """Calibrate on out-of-fold predictions; None if the mixes are too few for the level."""
    from scipy.optimize import nnls

    _, mix_of_row, sizes = np.unique(mix, return_inverse=True, return_counts=True)
    if len(sizes) < mixes_needed(level):
        return None
    errors, strength = np.abs(observed - predicted), np.maximum(predicted, 0)
    least = max(_LEAST_SHARE_OF_MEAN_ERROR * errors.mean(), np.finfo(float).tiny)
    (extra, slope), _ = nnls(np.column_stack([np.ones_like(strength), strength]), errors - least)
    scores = errors / (least + extra + slope * strength)
    order = np.argsort(scores)
    cumulative_weight = np.cumsum(sizes[mix_of_row][order] ** -0.5)
    cumulative_weight /= cumulative_weight[-1] * (1 + 1 / len(sizes))
    rank = np.searchsorted(cumulative_weight, level - 1e-9)
    quantile = scores[order][min(rank, len(scores) - 1)]
    return Calibration(
        level=level,
        base=quantile * (least + extra),
        slope=quantile * slope,
        never_negative=bool(observed.min() >= 0),
    )
