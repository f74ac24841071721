"""Outlier detection: results that their own mix and its neighbours contradict, such as typos."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from concrete_bench.arrays import Floats, Ints
from concrete_bench_standard.physical.kernels import TermPrior
from concrete_bench_standard.physical.process import Process
from concrete_bench_standard.physical.views import SurfaceInputs

# A wrong result is both this many standard deviations, and this factor, from what the rest expect.
MIN_Z_SCORE = 5.0
MIN_FACTOR = 1.3
MAX_WRONG_SHARE = 0.1
MIN_ROWS = 12
# A row this share of an input's range beyond the others is kept, unless its result is this many
# times what Abrams' law expects.
RANGE_ALLOWANCE, MIN_INFLATION = 0.1, 5
# While the kernel is fitted, no residual counts for more than this many robust deviations.
CLIPPED_AT = 3.0
KERNEL_STEPS, BLOCK_ROWS = 8, 500
_MAD_TO_DEVIATION = 1.4826


def find_wrong_rows(
    specimens: SurfaceInputs,
    mix: Ints,
    y: Floats,
    priors: tuple[TermPrior, ...],
    seed: int,
) -> NDArray[np.bool_]:
    """Return a mask of the outliers, by a Gaussian process's leave-one-out errors.

    The process is fitted to clipped results, so that the outliers cannot distort it.
    """
    is_wrong = np.zeros(len(y), bool)
    if len(y) < MIN_ROWS:
        return is_wrong
    root = np.sqrt(y)
    # Clipping the results gives a rough law, and clipping what that leaves gives a sound one.
    rough = Process(specimens, mix, _clipped(root) ** 2).expected_root
    process = Process(specimens, mix, np.maximum(rough + _clipped(root - rough), 0) ** 2)
    kernel = process.fit_kernel(priors, seed, KERNEL_STEPS, BLOCK_ROWS)
    residual = root - process.expected_root
    for rows in process.blocks(BLOCK_ROWS):
        precision = process.sample(rows).precision(kernel) / process.scale**2
        is_wrong[rows] = _contradicted(precision, residual[rows], root[rows])
    # Nothing contradicts the only test of an input's value, such as the one foamed mix. Such a
    # result stands unless it is far too high, which would be the unsafe one to believe.
    is_inflated = y > MIN_INFLATION * process.expected_root**2
    return is_wrong & (is_inflated | ~_outside_range(np.hstack(process.axes), ~is_wrong))


def _outside_range(inputs: Floats, is_sound: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return a mask of the rows with any input well outside the range of the sound rows."""
    low, high = inputs[is_sound].min(axis=0), inputs[is_sound].max(axis=0)
    allowance = RANGE_ALLOWANCE * (high - low) + 1e-9
    return ((inputs < low - allowance) | (inputs > high + allowance)).any(axis=1)


def _contradicted(precision: Floats, residual: Floats, root: Floats) -> NDArray[np.bool_]:
    """Return a mask of the rows whose leave-one-out error is too large.

    The worst row is removed at each step, since an outlier makes its neighbours look wrong too.
    """
    kept = np.arange(len(root))
    for _ in range(int(MAX_WRONG_SHARE * len(root))):
        error = precision @ residual[kept] / precision.diagonal()
        score = np.abs(error) * np.sqrt(precision.diagonal())
        low, high = np.sort([root[kept], np.maximum(root[kept] - error, 0)], axis=0) ** 2
        score[high <= MIN_FACTOR * low] = 0
        if score[worst := score.argmax()] < MIN_Z_SCORE:
            break
        own = precision[worst]
        precision = precision - np.outer(own, own) / own[worst]
        others = np.arange(len(kept)) != worst
        kept, precision = kept[others], precision[np.ix_(others, others)]
    return ~np.isin(np.arange(len(root)), kept)


def _clipped(values: Floats) -> Floats:
    """Return the values clipped to a few robust standard deviations around their median."""
    centre = np.median(values)
    # Where over half the values are equal the median deviation is 0, and the rest are not wrong.
    median, most = np.quantile(np.abs(values - centre), [0.5, 1 - MAX_WRONG_SHARE], method="lower")
    reach = max(CLIPPED_AT * _MAD_TO_DEVIATION * median, most)
    return np.clip(values, centre - reach, centre + reach)
