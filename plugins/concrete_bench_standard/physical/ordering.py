"""Arithmetic on curves in which rounding cannot break a monotone order.

A rounded sum, or a rounded product with a positive constant, never reverses the order of two
numbers, and neither does a minimum or a maximum. ``isotonic`` uses nothing else, and ``blend``
is exact. So both keep the order *between* curves: one that lies above another stays above it.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from concrete_bench.arrays import Floats

# Values below 2⁸ in steps of 2⁻²⁴, times fractions in steps of 2⁻²⁰, fit a double's 53 bits.
MAX_VALUE = 2.0**8
VALUE_STEP = 2.0**-24
FRACTION_STEP = 2.0**-20


def isotonic(curves: Floats, weights: Floats) -> Floats:
    """Return the nearest rising curves, along the first axis, by weighted least squares.

    This is the max-min formula. Pooling adjacent violators would be quicker for one long curve,
    but its sums depend on the data, so its rounding could swap two curves that nearly touch.
    """
    sums, totals = weights * curves, weights.copy()
    means_ending_at = []
    for end in range(len(curves)):
        sums[:end] += sums[end]
        totals[:end] += totals[end]
        means_ending_at.append(sums[: end + 1] / totals[: end + 1])

    fitted = np.empty(curves.shape)
    lowest = means_ending_at[-1]
    for end in reversed(range(len(curves))):
        lowest = np.minimum(lowest[: end + 1], means_ending_at[end], out=lowest[: end + 1])
        fitted[end] = lowest.max(axis=0)
    return fitted


def bracket(nodes: Floats, at: Floats) -> tuple[NDArray[np.intp], Floats]:
    """Return the interval that holds each point, and how far along it the point is, in [0, 1]."""
    interval = np.searchsorted(nodes[1:-1], at)
    fraction = (at - nodes[interval]) / np.diff(nodes)[interval]
    return interval, _round(np.clip(fraction, 0, 1), FRACTION_STEP)


def blend(start: Floats, end: Floats, fraction: Floats) -> Floats:
    """Interpolate linearly from ``start`` to ``end``, rounding both so that the result is exact."""
    start, end = (_round(np.clip(side, 0, MAX_VALUE), VALUE_STEP) for side in (start, end))
    return start + fraction * (end - start)


def round_for_products(matrix: Floats) -> Floats:
    """Round each column to 20 bits, so that ``exact_product`` can sum 2¹³ rows exactly."""
    _, exponent = np.frexp(np.maximum(np.abs(matrix).max(axis=0), VALUE_STEP))
    return _round(matrix, np.ldexp(FRACTION_STEP, exponent))


def exact_product(fractions: Floats, rounded: Floats) -> Floats:
    """Return the exact product of fractions and a matrix from ``round_for_products``.

    BLAS adds in an order that depends on a row's position. An exact sum is the same in any order.
    """
    return _round(fractions, FRACTION_STEP) @ rounded


def ordered_dot(rows: Floats, vector: Floats) -> Floats:
    """Return ``rows @ vector``, always adding in the same order.

    BLAS would add in an order that depends on the number of rows.
    """
    return (rows * vector).cumsum(axis=1)[:, -1]


def round_to_single(values: Floats) -> Floats:
    """Round values to single precision, so that a log or an exponential cannot swap their order."""
    return _round(values, VALUE_STEP).astype(np.float32).astype(np.float64)


def _round(values: Floats, step: float | Floats) -> Floats:
    return np.rint(values / step) * step
