"""Intervals and paired tests that treat the mix, not the row, as the unit of evidence.

Most take ``squared``, the summed squared error of each unit (rows) under each run (columns).
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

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
    """Return the low and high ends of each run's RMSE interval; NaN if the units are too few.

    ``rows`` counts each unit's rows. The method is a bootstrap-t on the log of the mean squared
    error: squared errors are so skewed that the plain percentile interval falls well short of its
    level.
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
    """Return the p-value of every pair of runs, by a sign-flip permutation test over the units.

    Each pair is judged against the largest statistic among all pairs (max-T). That corrects for
    their number, and for the best run having been chosen after seeing the errors.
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


def mean_ratio_intervals(
    tables: Sequence[Floats], seed: int = 0
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the first run's RMSE ratio to each other run, its interval's ends, and its p-value.

    A ratio is the geometric mean over ``tables``, of that over a table's tasks. Each holds one data
    set's squared errors by unit, task and run. Its units are resampled once for all its tasks, as
    they err together there. This is a bootstrap-t on the log of the ratio, in which each pair is
    judged against the largest statistic among the pairs, so the intervals hold all at once.
    """
    totals, random = [table.sum(axis=0) for table in tables], np.random.default_rng(seed)
    with np.errstate(all="ignore"):
        log_ratio = np.sum([np.log(t[:, :1] / t[:, 1:]).mean(axis=0) for t in totals], axis=0)
        variance, drawn_shift, drawn_variance = np.zeros((3, 1, len(log_ratio)))
        for table in tables:
            units, shares = len(table), np.nan_to_num(table / table.sum(axis=0))
            variance = variance + _shift_in_log_ratios(shares, np.ones((1, units)))[1]
            counts = (
                random.multinomial(units, np.full(units, 1 / units), n) for n in _batches(units)
            )
            drawn = np.hstack([_shift_in_log_ratios(shares, c.astype(float)) for c in counts])
            drawn_shift, drawn_variance = drawn_shift + drawn[0], drawn_variance + drawn[1]
        # Runs that differ by rounding alone are the same run.
        spread = np.sqrt(np.where(variance[0] > 1e-12, variance[0], 0))
        pivots = np.nan_to_num(np.abs(drawn_shift) / np.sqrt(drawn_variance))[:, spread > 0]
        largest = np.sort(pivots.max(axis=1, initial=0))
        observed = np.where(np.abs(log_ratio) > 1e-9, np.abs(log_ratio) / spread, 0)
        p = (1 + DRAWS - np.searchsorted(largest, observed)) / (1 + DRAWS)
        margin = np.quantile(largest, LEVEL) * spread
        # So far these are sums over the tables, and of squares.
        ratio, low, high = np.exp((log_ratio + np.outer([0, -1, 1], margin)) / (2 * len(tables)))
    return ratio, low, high, p


def _shift_in_log_ratios(shares: Floats, weights: Floats) -> Floats:
    """Return how each resample shifts each pair's mean log ratio, and its delta-method variance.

    ``shares`` are each unit's part of a run's squared error on a task. A row of ``weights`` counts
    how often one resample drew each unit.
    """
    units, tasks, runs = shares.shape
    signs = np.repeat([1.0, -1.0], tasks) / tasks
    found = np.empty((2, len(weights), runs - 1))
    for other in range(1, runs):
        pair = np.hstack([shares[:, :, 0], shares[:, :, other]])
        totals = weights @ pair
        products = weights @ (pair[:, :, None] * pair[:, None, :]).reshape(units, -1)
        slopes, products = signs / totals, products.reshape(len(weights), 2 * tasks, 2 * tasks)
        found[0, :, other - 1] = np.log(totals) @ signs
        found[1, :, other - 1] = np.einsum("di,dij,dj->d", slopes, products, slopes)
    return found


def are_erratic(squared: Floats) -> NDArray[np.bool_]:
    """Return which runs lose to the first by a few wild errors, such as a formula's pole.

    Flipping signs cannot confirm a difference that lies in under six units, however large it is.
    """
    totals = squared.sum(axis=0)
    is_wild = (squared.max(axis=0) > totals[0]) | (totals > FAR_WORSE**2 * totals[0])
    is_more_than_rounding = totals - totals[0] > 1e-9
    return is_wild & is_more_than_rounding & (len(squared) >= MIN_UNITS)


def _batches(cells_a_draw: int) -> Iterator[int]:
    """Yield the sizes of batches of draws that add up to ``DRAWS``, and each fit in memory."""
    size = max(1, _CELLS_AT_ONCE // cells_a_draw)
    return (min(size, DRAWS - done) for done in range(0, DRAWS, size))
