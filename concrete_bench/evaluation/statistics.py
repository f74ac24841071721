"""Intervals and paired tests that treat the mix, not the row, as the unit of evidence.

Both take ``squared``, the summed squared error of each unit (rows) under each run (columns).
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import pdist, squareform

from concrete_bench.arrays import Floats

LEVEL = 0.95
DRAWS = 2_000
MIN_UNITS = 6
#: A run with this many times the best RMSE is never as good, whatever a test can show.
FAR_WORSE = 2
_SIGNS: Floats = np.array([-1.0, 1.0])
_CELLS_AT_ONCE = 4_000_000


def rmse_intervals(squared: Floats, rows: Floats, seed: int = 0) -> tuple[Floats, Floats]:
    """Return each run's interval by a bootstrap-t on the log of its mean squared error.

    Squared errors are so skewed that the plain percentile interval falls well short of its level.
    """
    units, runs = squared.shape
    if units < MIN_UNITS:
        return np.full(runs, np.nan), np.full(runs, np.nan)
    random = np.random.default_rng(seed)

    def log_error(weights: Floats) -> tuple[Floats, Floats]:
        total = weights @ squared
        mean = total / (weights @ rows)[:, None]
        sum_of_squares = (
            weights @ squared**2
            - 2 * mean * (weights @ (squared * rows[:, None]))
            + mean**2 * (weights @ rows**2)[:, None]
        )
        return np.log(mean), np.sqrt(np.maximum(sum_of_squares, 0)) / total

    with np.errstate(all="ignore"):
        (centre,), (spread,) = log_error(np.ones((1, units)))
        pivots = []
        for size in _batches(units):
            weights = random.multinomial(units, np.full(units, 1 / units), size).astype(float)
            drawn_centre, drawn_spread = log_error(weights)
            pivots.append(np.nan_to_num((drawn_centre - centre) / drawn_spread, posinf=0, neginf=0))
        low, high = np.quantile(np.vstack(pivots), [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0)
        spread = np.nan_to_num(spread)
        return np.exp((centre - high * spread) / 2), np.exp((centre - low * spread) / 2)


def paired_p_values(squared: Floats, seed: int = 0) -> Floats:
    """Test every pair of runs by flipping the sign of each unit's difference.

    Each pair is judged against the largest statistic among all pairs. That corrects for their
    number, and for the best run having been chosen after seeing the errors.
    """
    units, runs = squared.shape
    scale = squareform(pdist(squared.T))
    # Runs that differ by rounding alone are the same run.
    scale[scale <= 1e-9 * np.linalg.norm(squared, axis=0).min()] = np.inf
    random = np.random.default_rng(seed)

    def statistics(signs: Floats) -> Floats:
        totals = signs @ squared
        return np.abs(totals[:, :, None] - totals[:, None, :]) / scale

    (observed,) = statistics(np.ones((1, units)))
    largest = [
        statistics(random.choice(_SIGNS, (size, units))).max(axis=(1, 2))
        for size in _batches(max(units, runs**2))
    ]
    smaller = np.searchsorted(np.sort(np.concatenate(largest)), observed * (1 - 1e-9))
    return (1 + DRAWS - smaller) / (1 + DRAWS)


def are_erratic(squared: Floats) -> NDArray[np.bool_]:
    """Mark the runs that lose to the first by a few wild errors, such as a formula's pole.

    Flipping signs cannot confirm a difference that lies in under six units, however large it is.
    """
    totals = squared.sum(axis=0)
    is_wild = (squared.max(axis=0) > totals[0]) | (totals > FAR_WORSE**2 * totals[0])
    is_more_than_rounding = totals - totals[0] > 1e-9
    return is_wild & is_more_than_rounding & (len(squared) >= MIN_UNITS)


def _batches(cells_a_draw: int) -> Iterator[int]:
    size = max(1, _CELLS_AT_ONCE // cells_a_draw)
    return (min(size, DRAWS - done) for done in range(0, DRAWS, size))
