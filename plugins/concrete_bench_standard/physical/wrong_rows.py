"""Find the results that their own mix and its neighbours contradict, such as slips of the pen."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from concrete_bench.arrays import Floats, Ints
from concrete_bench_standard.physical.kernels import TermPrior
from concrete_bench_standard.physical.process import Process
from concrete_bench_standard.physical.views import Specimens

# A wrong result is both this many standard deviations, and this factor, from what the rest expect.
LEAST_SCORE = 5.0
LEAST_FACTOR = 1.3
MOST_WRONG_SHARE = 0.1
FEWEST_ROWS = 12
RANGE_ALLOWANCE, LEAST_INFLATION = 0.1, 5
# While the kernel is fitted, no residual counts for more than this many robust deviations.
CLIPPED_AT = 3.0
KERNEL_STEPS, BLOCK_ROWS = 8, 500
_MAD_TO_DEVIATION = 1.4826


def find_wrong_rows(
    specimens: Specimens,
    mix: Ints,
    y: Floats,
    priors: tuple[TermPrior, ...],
    seed: int,
) -> NDArray[np.bool_]:
    """Mark the wrong rows, by a process that has been fitted as if they were only a little off."""
    is_wrong = np.zeros(len(y), bool)
    if len(y) < FEWEST_ROWS:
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
    is_inflated = y > LEAST_INFLATION * process.expected_root**2
    return is_wrong & (is_inflated | ~_are_beyond(np.hstack(process.axes), ~is_wrong))


def _are_beyond(inputs: Floats, is_sound: NDArray[np.bool_]) -> NDArray[np.bool_]:
    low, high = inputs[is_sound].min(axis=0), inputs[is_sound].max(axis=0)
    allowance = RANGE_ALLOWANCE * (high - low) + 1e-9
    return ((inputs < low - allowance) | (inputs > high + allowance)).any(axis=1)


def _contradicted(precision: Floats, residual: Floats, root: Floats) -> NDArray[np.bool_]:
    """Take out the worst row in turn, since a wrong one makes its neighbours look wrong too."""
    kept = np.arange(len(root))
    for _ in range(int(MOST_WRONG_SHARE * len(root))):
        error = precision @ residual[kept] / precision.diagonal()
        score = np.abs(error) * np.sqrt(precision.diagonal())
        low, high = np.sort([root[kept], np.maximum(root[kept] - error, 0)], axis=0) ** 2
        score[high <= LEAST_FACTOR * low] = 0
        if score[worst := score.argmax()] < LEAST_SCORE:
            break
        own = precision[worst]
        precision = precision - np.outer(own, own) / own[worst]
        others = np.arange(len(kept)) != worst
        kept, precision = kept[others], precision[np.ix_(others, others)]
    return ~np.isin(np.arange(len(root)), kept)


def _clipped(values: Floats) -> Floats:
    centre = np.median(values)
    # Where over half the values are equal the median deviation is 0, and the rest are not wrong.
    median, most = np.quantile(np.abs(values - centre), [0.5, 1 - MOST_WRONG_SHARE], method="lower")
    reach = max(CLIPPED_AT * _MAD_TO_DEVIATION * median, most)
    return np.clip(values, centre - reach, centre + reach)
