"""A mix's curves against water and age, as a level and slopes whose signs can be fixed.

The result, on the model's logarithmic scale, is the sum of these *coefficients* times a *basis*:
1 for the level, and an I-spline for the slope at each knot of log water and of log age. The slope
passes linearly from knot to knot, so a curve is smooth, and monotone if its slopes have one sign.
"""

from __future__ import annotations

import numpy as np

from concrete_bench.arrays import Floats
from concrete_bench.columns import STANDARD_AGE
from concrete_bench_standard.physical.arithmetic import (
    FRACTION_STEP,
    ordered_dot,
    round_to,
    round_to_single,
)

#: As logarithms of the water over the table's usual water.
WATER_KNOTS = np.array([-0.5, 0.0, 0.5])
_DAYS = np.array([1, 3, 7, 14, 28, 40, 56, 90, 180, 365])
AGE_KNOTS = np.log(_DAYS / STANDARD_AGE)
#: The slope of ordinary concrete's log strength by log age: about Eurocode 2's up to 28 days.
USUAL_GAINS = np.array([0.55, 0.37, 0.26, 0.2, 0.135, 0.12, 0.1, 0.08, 0.06, 0.045])

#: The positions of the three groups of coefficients.
LEVEL, WATER_SLOPES, AGE_SLOPES = GROUPS = slice(0, 1), slice(1, 4), slice(4, 4 + len(AGE_KNOTS))
SIZE = AGE_SLOPES.stop

# The distances between knots at which the correlation of two slopes has fallen to 1/e.
_WATER_LENGTH, _AGE_LENGTH = 1.5, 3.0
_MIN_LOG_WATER, _MIN_LOG_AGE = -1.0, np.log(0.1 / STANDARD_AGE)
_DESCENT_SWEEPS = 30


def _prior_covariances() -> Floats:
    """Return each group's prior covariance among all the coefficients, for a variance of 1."""
    found = np.zeros((len(GROUPS), SIZE, SIZE))
    found[0, LEVEL, LEVEL] = 1
    gaps = np.abs(WATER_KNOTS[:, None] - WATER_KNOTS)
    found[1, WATER_SLOPES, WATER_SLOPES] = np.exp(-gaps / _WATER_LENGTH)
    # Concretes differ most where they gain most.
    gaps, spreads = np.abs(AGE_KNOTS[:, None] - AGE_KNOTS), np.sqrt(USUAL_GAINS)
    found[2, AGE_SLOPES, AGE_SLOPES] = np.exp(-gaps / _AGE_LENGTH) * np.outer(spreads, spreads)
    return found


COVARIANCES = _prior_covariances()


def basis(log_water: Floats, log_age: Floats) -> Floats:
    """Return each row's basis. Both logarithms are relative, so that 0 is the usual value."""
    by_water = i_splines(np.maximum(log_water, _MIN_LOG_WATER), WATER_KNOTS)
    by_age = i_splines(np.maximum(log_age, _MIN_LOG_AGE), AGE_KNOTS)
    return np.c_[np.ones(len(log_water)), by_water, by_age]


def i_splines(values: Floats, knots: Floats) -> Floats:
    """Return the integral from 0 to each value of each knot's hat function.

    Beyond the last knot on either side, its hat function stays at 1.

    >>> i_splines(np.array([1.0, 3.0]), np.array([0.0, 2.0])).tolist()
    [[0.75, 0.25], [1.0, 2.0]]
    """
    at, widths = round_to_single(np.r_[0, values])[:, None], np.diff(knots)
    along = round_to(np.clip((at - knots[:-1]) / widths, 0, 1), FRACTION_STEP)
    rising = np.c_[np.minimum(at - knots[0], 0), widths * (along**2 / 2)]
    falling = np.c_[widths * (along - along**2 / 2), np.maximum(at - knots[-1], 0)]
    integrals = rising + falling
    return integrals[1:] - integrals[0]


def distance_metric(training: Floats) -> Floats:
    """Return the quadratic form by which two curves differ over the training rows' basis."""
    covariance = np.cov(training.T, bias=True)
    covariance[WATER_SLOPES, AGE_SLOPES] = covariance[AGE_SLOPES, WATER_SLOPES] = 0
    return covariance + np.diag(0.01 * covariance.diagonal() + 1e-4)


def nearest_with_signs(coefficients: Floats, signs: Floats, metric: Floats) -> Floats:
    """Return the nearest coefficients, by ``metric``, that have the given signs. 0 is any sign.

    This is non-negative least squares by coordinate descent, with a fixed number of sweeps, so that
    all rows are solved at once and each alike in any company.
    """
    nearest = np.where(coefficients * signs < 0, 0, coefficients)
    for slope in np.tile(np.flatnonzero(signs), _DESCENT_SWEEPS):
        pull = ordered_dot(nearest - coefficients, metric[slope]) / metric[slope, slope]
        nearest[:, slope] = signs[slope] * np.maximum(signs[slope] * (nearest[:, slope] - pull), 0)
    return nearest
