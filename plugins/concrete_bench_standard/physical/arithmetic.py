"""Arithmetic in which rounding cannot break a monotone order, or depend on a row's company.

A rounded sum, or a rounded product with a positive constant, never reverses the order of two
numbers. A logarithm might, and BLAS adds in an order that depends on the shape of a matrix.
"""

from __future__ import annotations

import numpy as np

from concrete_bench.arrays import Floats

# Values below 2⁸ in steps of 2⁻²⁴, times fractions in steps of 2⁻²⁰, fit a double's 53 bits.
VALUE_STEP = 2.0**-24
FRACTION_STEP = 2.0**-20


def round_for_products(matrix: Floats) -> Floats:
    """Round each column to 20 bits, so that ``exact_product`` can sum 2¹³ rows exactly."""
    _, exponent = np.frexp(np.maximum(np.abs(matrix).max(axis=0), VALUE_STEP))
    return round_to(matrix, np.ldexp(FRACTION_STEP, exponent))


def exact_product(fractions: Floats, rounded: Floats) -> Floats:
    """Return the exact product of fractions and a matrix from ``round_for_products``."""
    return round_to(fractions, FRACTION_STEP) @ rounded


def ordered_dot(rows: Floats, vector: Floats) -> Floats:
    """Return the sum of ``rows * vector`` along the last axis, always adding in the same order."""
    return (rows * vector).cumsum(axis=-1)[..., -1]


def round_to_single(values: Floats) -> Floats:
    """Round values to single precision, so that a log or an exponential cannot swap their order."""
    return round_to(values, VALUE_STEP).astype(np.float32).astype(np.float64)


def round_to(values: Floats, step: float | Floats) -> Floats:
    """Round values to the nearest multiple of ``step``."""
    return np.rint(values / step) * step
