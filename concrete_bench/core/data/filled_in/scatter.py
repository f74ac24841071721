"""What chance would allow of measured results, given their rounding and the scatter of any test."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from concrete_bench.arrays import Floats

#: How far measured results stray from a line or curve at the least, as a share of their size.
LEAST_SCATTER = 0.02
# A finding needs a chance below this in a measured table, whichever of its rows are picked.
_CHANCE = 1e-4
_STEPS = (100, 50, 25, 10, 5, 2.5, 1, 0.5, 0.25, 0.1, 0.05, 0.01)
# No result is taken to be finer than this share of its size, as conversions add false digits.
_FINEST = 0.0003


def sizes(y: Floats) -> Floats:
    """Return what each result's scatter is a share of.

    That is its own size, or less for a property that varies as little as a density does.
    """
    return np.minimum(np.abs(y), 5 * y.std())


def resolutions(y: Floats) -> Floats:
    """Return the coarsest step to which each result may have been rounded."""
    steps = np.array(_STEPS)
    is_multiple = np.abs(y[:, None] / steps - np.rint(y[:, None] / steps)) < 1e-6
    found = np.maximum((is_multiple * steps).max(axis=1), _FINEST * sizes(y))
    # Results that were rounded in another unit are all multiples of the least gap between them.
    if len(gaps := np.diff(np.unique(y[y != 0].round(6)))):
        gap = gaps[gaps < 1.5 * gaps.min()].mean()
        if gaps.max() > 1.5 * gap and np.abs(gaps / gap - np.rint(gaps / gap)).mean() < 0.1:
            return np.maximum(found, gap)
    return found


def beyond_chance(surprises: ArrayLike, places: int) -> bool:
    """Return whether some coincidences are too many and too close to be chance.

    A coincidence's surprise is minus the logarithm of its chance, and ``places`` counts where one
    could have been found. The chance of the best few is multiplied by the ways to pick so many.
    """
    total = np.sort(surprises)[::-1].cumsum()
    count = np.arange(1, len(total) + 1)
    ways = gammaln(places + 1) - gammaln(count + 1) - gammaln(places - count + 1)
    return bool((total - ways > -np.log(_CHANCE)).any())
