"""Find results that others predict far more closely than any test can be repeated."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from concrete_bench.arrays import Floats, Ints
from concrete_bench.columns import AGE
from concrete_bench.core.data.filled_in.scatter import (
    LEAST_SCATTER,
    beyond_chance,
    resolutions,
    sizes,
)
from concrete_bench.core.data.filled_in.series import Series
from concrete_bench.core.data.rows import Data

_SHORTEST_SERIES, _FEWEST_ROWS, _BLOCKS = 7, 20, (250, 100, 40)
# Shares of a result's size. A mean of three cylinders has a standard deviation of about 1.4%
# (ASTM C39), so noise is lacking only if it is well below half of that.
_NOISE_OF_A_TEST, _SCATTER_OF_A_SERIES = 0.007, 0.0013
# Median errors, as such shares: of a first fit that is worth refining, and of a finding.
_PROMISING, _LARGEST_ERROR = 0.03, 0.012
# Results are the same within the first share, and the second share of the rows may be repeats.
_SAME_RESULT, _SHARE_OF_REPEATS = 0.002, 0.1
# By how much the deviance must rise when the noise is held at a test's: a chance of 1 in 10⁵.
_DECISIVE_DEVIANCE = 20
# As a share of the results' spread. With less, the covariance could not be factorised.
_LEAST_NOISE = 3e-4
# The first fit is on a sample, since every table is checked before its scores are shown.
_ROWS_TO_FIT, _MOST_STEPS = 110, 60
# The median size of normal errors, in standard deviations.
_MEDIAN_OF_A_DEVIATION = 0.6745


@dataclass(frozen=True, eq=False)
class SmoothRows:
    """Some rows, and the standard deviation of their results about a smooth curve or surface."""

    rows: Ints
    scatter: float


def smooth_series(y: Floats, series: Series) -> SmoothRows | None:
    """Return the series in which a cubic through four neighbours gives the row between them."""
    starts = np.flatnonzero(series.number[:-4] == series.number[4:])
    window = starts[:, None] + np.arange(5)
    position, rows = series.position[window], series.rows[window]
    # The fourth divided difference, which a cubic lacks, scaled to keep the noise's own size.
    weights = 1 / (position[:, :, None] - position[:, None, :] + np.eye(5)).prod(axis=2)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    table = pd.DataFrame(
        {
            "scatter": np.abs((weights * y[rows]).sum(axis=1)),
            "rounding": resolutions(y)[rows].min(axis=1),
            "size": sizes(y)[rows[:, 2]],
            "rise": np.ptp(y[rows], axis=1),
        }
    )
    by_series = table.groupby(series.number[starts])
    usual, count = by_series.median(), by_series.size()
    room = np.minimum(LEAST_SCATTER * usual["size"], usual["rise"])
    with np.errstate(all="ignore"):
        surprise = count * np.log(room / np.maximum(4 * usual["scatter"], usual["rounding"]))
    is_smooth = (usual["scatter"] < _SCATTER_OF_A_SERIES * usual["size"]) & (surprise > 0)
    smooth = usual.index[is_smooth & (count + 4 >= _SHORTEST_SERIES)]
    if not beyond_chance(surprise[smooth], len(usual)):
        return None
    scatter = usual["scatter"][smooth].median() / _MEDIAN_OF_A_DEVIATION
    return SmoothRows(np.unique(series.rows[np.isin(series.number, smooth)]), float(scatter))


def smooth_plane(data: Data) -> SmoothRows | None:
    """Return all the rows, if one linear formula of the inputs gives their results."""
    y, design = data.y.to_numpy(), np.c_[np.ones(len(data)), data.numeric.fillna(0)]
    if len(data.X.drop_duplicates()) < max(_FEWEST_ROWS, 3 * design.shape[1]) or not np.ptp(y):
        return None
    scatter = np.std(y - design @ np.linalg.lstsq(design, y)[0])
    is_smooth = scatter < _SCATTER_OF_A_SERIES * np.median(sizes(y))
    return SmoothRows(np.arange(len(y)), float(scatter)) if is_smooth else None


def smooth_surface(data: Data) -> SmoothRows | None:
    """Return rows in which a Gaussian process finds less noise than any test has.

    It is tried on blocks at the table's start and end, where generated rows are usually added.
    """
    y = data.y.to_numpy()
    rows = np.flatnonzero(~_are_copies(data) & (y > 0))
    points, count = _points(data.X.iloc[rows]), len(rows)
    lengths = {min(length, count) for length in _BLOCKS}
    blocks = {(0, length) for length in lengths} | {(count - length, count) for length in lengths}
    for start, stop in sorted(blocks, key=lambda block: (block[0] - block[1], block)):
        # On matrices this small, further threads wait for one another far longer than they work.
        with threadpool_limits(1, "blas"):
            scatter = _scatter_if_too_smooth(points[start:stop], y[rows[start:stop]])
        if scatter is not None:
            return SmoothRows(rows[start:stop], scatter)
    return None


def _are_copies(data: Data) -> NDArray[np.bool_]:
    """Return which rows repeat another's test and nearly its result, and so tell of no noise."""
    tests = [data.mix, *(data.X[name] for name in data.conditions if name in data.X)]
    gaps = data.y.sort_values().groupby([pd.Series(t) for t in tests], dropna=False).diff()
    return (gaps.sort_index() < _NOISE_OF_A_TEST * data.y).to_numpy()


def _points(X: pd.DataFrame) -> Floats:
    """Return the inputs as numbers with no gaps, and the age as its logarithm."""
    if AGE in X:
        X = X.assign(**{AGE: np.log(X[AGE].clip(lower=0.01))})
    X = X.drop(columns=[n for n in X.select_dtypes(exclude="number") if X[n].nunique() > 10])
    numbers = pd.get_dummies(X, dtype=float) if X.size else X
    return numbers.fillna(numbers.mean()).fillna(0).to_numpy(float)


def _scatter_if_too_smooth(points: Floats, y: Floats) -> float | None:
    """Return the noise's standard deviation, if the results or their logarithms have too little."""
    if len(y) < _FEWEST_ROWS or not np.ptp(y):
        return None
    points = points[:, np.ptp(points, axis=0) > 0]
    if not 0 < points.shape[1] < len(y) / 2:
        return None
    points, size = (points - points.mean(axis=0)) / points.std(axis=0), sizes(y)
    some = np.unique(np.linspace(0, len(y) - 1, _ROWS_TO_FIT, dtype=int))
    for target, to_results in ((np.log(y), y), (y, np.ones(len(y)))):
        to_results, target = to_results * target.std(), (target - target.mean()) / target.std()
        settings = _fit(points[some], target[some], _LEAST_NOISE).x
        errors = _leave_one_out_errors(settings, points, target) * to_results
        if np.median(errors / size) > _PROMISING:
            continue
        free = _fit(points, target, _LEAST_NOISE, settings)
        errors = _leave_one_out_errors(free.x, points, target) * to_results
        if np.median(errors / size) > _LARGEST_ERROR:
            continue
        # A result that is entered twice, with another figure for some input, predicts itself.
        twin = np.tril(_covariance(free.x, points)[0], -1).argmax(axis=1)
        is_repeat = np.isclose(y[twin], y, rtol=_SAME_RESULT) & (twin < np.arange(len(y)))
        if is_repeat.mean() > _SHARE_OF_REPEATS:
            return _scatter_if_too_smooth(points[~is_repeat], y[~is_repeat])
        noisy = _fit(points, target, np.median(_NOISE_OF_A_TEST * size / to_results), free.x)
        if noisy.fun - free.fun > _DECISIVE_DEVIANCE:
            return float(np.exp(free.x[-1]) * np.median(to_results))
    return None


def _fit(points: Floats, y: Floats, least_noise: float, start: Floats | None = None) -> Any:
    """Minimise the deviance, with a standard deviation of the noise of at least ``least_noise``."""
    inputs = points.shape[1]
    if start is None:
        start = np.log([*np.full(inputs, 2 * np.sqrt(inputs)), 2, 0.05])
    bounds = np.log([*[(0.1, 1000)] * inputs, (0.1, 100), (least_noise, 10)])
    options = {"maxfun": _MOST_STEPS, "ftol": 1e-6}
    start = start.clip(*bounds.T)
    return minimize(_deviance, start, (points, y), jac=True, bounds=bounds, options=options)


def _covariance(settings: Floats, points: Floats) -> tuple[Floats, Floats]:
    """Return the covariances of the function, with a Gaussian kernel, and of the noise.

    ``settings`` are the logarithms of each input's length scale and of the two standard deviations.
    """
    *lengths, amplitude, noise = np.exp(settings)
    squared = cdist(points / lengths, points / lengths, "sqeuclidean")
    return amplitude**2 * np.exp(-squared / 2), noise**2 * np.eye(len(points))


def _leave_one_out_errors(settings: Floats, points: Floats, y: Floats) -> Floats:
    inverse = _inverse(np.add(*_covariance(settings, points)))[0]
    return np.abs(inverse @ y) / inverse.diagonal()


def _deviance(settings: Floats, points: Floats, y: Floats) -> tuple[float, Floats]:
    """Return minus twice the log marginal likelihood, less a constant, and its gradient."""
    kernel, noise = _covariance(settings, points)
    inverse, log_determinant = _inverse(kernel + noise)
    weights = inverse @ y
    slopes = inverse - np.outer(weights, weights)
    pairs, scaled = slopes * kernel, points / np.exp(settings[:-2])
    by_length = pairs.sum(axis=1) @ scaled**2 - (scaled * (pairs @ scaled)).sum(axis=0)
    gradient = 2 * np.r_[by_length, pairs.sum(), noise[0, 0] * slopes.trace()]
    return float(y @ weights) + log_determinant, gradient


def _inverse(matrix: Floats) -> tuple[Floats, float]:
    """Return a positive definite matrix's inverse, and the logarithm of its determinant."""
    factor = cho_factor(matrix, check_finite=False)
    inverse = cho_solve(factor, np.eye(len(matrix)), check_finite=False)
    return inverse, 2 * np.log(factor[0].diagonal()).sum()
