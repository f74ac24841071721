"""Make curves monotone and read values off them, with no slip from rounding.

A rounded sum, or a rounded product with a positive constant, never reverses the order of two
numbers, and neither does a minimum or a maximum. These functions use nothing else. So each one
also keeps the order *between* curves: if one lies above another before, it does so after.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from concrete_bench.estimators import Floats

# Values below 2⁸ in steps of 2⁻²⁴, times fractions in steps of 2⁻²⁰, fit a double's 53 bits.
MAX_VALUE = 2.0**8
VALUE_STEP = 2.0**-24
FRACTION_STEP = 2.0**-20


def isotonic(curves: Floats, weights: Floats) -> Floats:
    """Return the nearest rising curves, along the first axis, by weighted least squares.

    This is the max-min formula. Pooling adjacent violators would be quicker for one long curve,
    but its sums depend on the data, so its rounding could swap two curves that nearly touch.
    """
    fitted = np.full(curves.shape, -np.inf)
    weighted = weights * curves
    for start in range(len(curves)):
        means = weighted[start:].cumsum(axis=0) / weights[start:].cumsum(axis=0)
        lowest_ahead = np.minimum.accumulate(means[::-1], axis=0)[::-1]
        np.maximum(fitted[start:], lowest_ahead, out=fitted[start:])
    return fitted


def bracket(nodes: Floats, at: Floats) -> tuple[NDArray[np.intp], Floats]:
    """Return the interval that holds each point, and how far along it the point is, in [0, 1]."""
    interval = np.searchsorted(nodes[1:-1], at)
    fraction = (at - nodes[interval]) / np.diff(nodes)[interval]
    return interval, _round(np.clip(fraction, 0, 1), FRACTION_STEP)


def blend(start: Floats, end: Floats, fraction: Floats) -> Floats:
    """Interpolate linearly, on values rounded so that the arithmetic is exact."""
    start, end = (_round(np.clip(side, 0, MAX_VALUE), VALUE_STEP) for side in (start, end))
    return start + fraction * (end - start)


def _round(values: Floats, step: float) -> Floats:
    return np.rint(values / step) * step
