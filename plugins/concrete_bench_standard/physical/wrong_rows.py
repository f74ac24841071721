"""Outlier detection: results that their own mix and its neighbours contradict, such as typos."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench.arrays import Floats
from concrete_bench_standard.physical.arithmetic import ordered_dot
from concrete_bench_standard.physical.process import Setup

# A wrong result is both this many standard deviations, and this factor, from what the rest expect.
MIN_Z_SCORE = 5.0
MIN_FACTOR = 1.3
MAX_WRONG_SHARE = 0.1
MIN_ROWS = 12
# A row this share of an input's range beyond the others is kept, unless its result is this many
# times what they expect.
RANGE_ALLOWANCE, MIN_INFLATION = 0.1, 5
# While the covariance is fitted, no residual counts for more than this many robust deviations.
CLIPPED_AT = 3.0
EVALUATIONS = 5
_MAD_TO_DEVIATION = 1.4826


def find_wrong_rows(
    setup: Setup, values: Floats, to_result: Callable[[Floats], Floats]
) -> NDArray[np.bool_]:
    """Return a mask of the outlying rows, by the leave-one-out errors of a Gaussian process.

    ``values`` are the results on the model's scale, which ``to_result`` undoes.
    """
    if len(values) < MIN_ROWS:
        return np.zeros(len(values), bool)
    sample = setup.sample
    residuals, test = sample.residuals(values, "median"), sample.test_of_row
    medians = residuals + ordered_dot(sample.tests.prior, sample.tests.basis)
    residuals -= np.median(residuals)
    levels = pd.Series(residuals).groupby(sample.study[sample.point]).transform("median").to_numpy()
    noise, terms = setup.fit_covariance(levels + _clipped(residuals - levels), EVALUATIONS)

    def are_apart(one: Floats, other: Floats) -> NDArray[np.bool_]:
        low, high = np.sort(np.abs([to_result(one), to_result(other)]), axis=0)
        return high > MIN_FACTOR * low

    # A row is set against its test's median, or if that is contradicted, against the other tests.
    errors, deviations = np.zeros((2, len(residuals)))
    for block in setup.blocks():
        tests, precision = block.tests, block.precision(noise, terms)
        deviations[tests] = precision.diagonal() ** -0.5
        errors[tests] = _contradicted(precision, residuals[tests], medians[tests], are_apart)
    expected, scatter = (medians - errors)[test], (values - medians[test])[sample.counts[test] > 2]
    least = _MAD_TO_DEVIATION * np.median(np.abs(scatter)) if len(scatter) else 0
    is_far = np.abs(values - expected) >= MIN_Z_SCORE * np.maximum(deviations[test], least)
    is_alone = (errors[test] != 0) & (sample.counts[test] == 1)
    is_wrong = (is_far | is_alone) & are_apart(values, expected) & (test >= 0)
    # Nothing contradicts the only test of an input's value, such as the one foamed mix. Such a
    # result stands unless it is far too high, which would be the unsafe one to believe.
    is_inflated = to_result(values) > MIN_INFLATION * to_result(expected)
    inputs = np.c_[sample.tests.coordinates, sample.tests.basis][test]
    return is_wrong & (is_inflated | ~_outside_range(inputs, ~is_wrong))


def _outside_range(inputs: Floats, is_sound: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return a mask of the rows with any input well outside the range of the sound rows."""
    low, high = inputs[is_sound].min(axis=0), inputs[is_sound].max(axis=0)
    allowance = RANGE_ALLOWANCE * (high - low) + 1e-9
    return ((inputs < low - allowance) | (inputs > high + allowance)).any(axis=1)


def _contradicted(
    precision: Floats,
    residuals: Floats,
    values: Floats,
    are_apart: Callable[[Floats, Floats], NDArray[np.bool_]],
) -> Floats:
    """Return the leave-one-out error of each test where it is too large, and 0 elsewhere.

    The worst test is removed at each step, since an outlier makes its neighbours look wrong too.
    """
    kept, found = np.arange(len(values)), np.zeros(len(values))
    for _ in range(int(MAX_WRONG_SHARE * len(values))):
        error = precision @ residuals[kept] / precision.diagonal()
        score = np.abs(error) * np.sqrt(precision.diagonal())
        score[~are_apart(values[kept], values[kept] - error)] = 0
        if score[worst := score.argmax()] < MIN_Z_SCORE:
            break
        found[kept[worst]], own = error[worst], precision[worst]
        precision = precision - np.outer(own, own) / own[worst]
        others = np.arange(len(kept)) != worst
        kept, precision = kept[others], precision[np.ix_(others, others)]
    return found


def _clipped(values: Floats) -> Floats:
    """Return the values clipped to a few robust standard deviations around their median."""
    centre = np.median(values)
    # Where over half the values are equal the median deviation is 0, and the rest are not wrong.
    median, most = np.quantile(np.abs(values - centre), [0.5, 1 - MAX_WRONG_SHARE], method="lower")
    reach = max(CLIPPED_AT * _MAD_TO_DEVIATION * median, most)
    return np.clip(values, centre - reach, centre + reach)
