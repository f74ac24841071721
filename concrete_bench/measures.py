"""The arithmetic that many metrics share. O is observed, P predicted; undefined values are NaN."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from concrete_bench.arrays import Floats, Ints


def ratio(numerator: float, denominator: float) -> float:
    """Divide one number by another, with NaN for a division by zero.

    Parameters
    ----------
    numerator : float
        The number to divide.
    denominator : float
        The number to divide by.

    Returns
    -------
    float
        The quotient, or NaN.

    Examples
    --------
    >>> ratio(1, 4), ratio(1, 0)
    (0.25, nan)
    """
    return float(numerator / denominator) if denominator else math.nan


def sum_of_squares(values: Floats) -> float:
    """Return the sum of squared deviations from the mean: Σ(v − v̄)².

    Parameters
    ----------
    values : ndarray
        The values, v.

    Returns
    -------
    float
        The sum. It is exactly 0 for equal values, whose computed mean may differ from them.

    Examples
    --------
    >>> import numpy as np
    >>> sum_of_squares(np.array([30.0, 40, 50]))
    200.0
    """
    return float(((values - values.mean()) ** 2).sum()) if values.min() != values.max() else 0.0


def rmse(observed: Floats, predicted: Floats) -> float:
    """Return the root mean squared error: √mean((P − O)²).

    Parameters
    ----------
    observed : ndarray
        The measured values, O.
    predicted : ndarray
        The predictions for the same rows, P.

    Returns
    -------
    float
        The error, in the target's unit.

    Examples
    --------
    >>> import numpy as np
    >>> observed, predicted = np.array([30.0, 40, 50]), np.array([33.0, 37, 53])
    >>> round(rmse(observed, predicted), 3)
    3.0
    """
    return math.sqrt(((predicted - observed) ** 2).mean())


def relative_rmse(observed: Floats, predicted: Floats) -> float:
    """Return the RMSE as a share of the mean observation: RMSE / |Ō|.

    Parameters
    ----------
    observed : ndarray
        The measured values, O.
    predicted : ndarray
        The predictions for the same rows, P.

    Returns
    -------
    float
        The share; NaN if the mean is 0.

    Examples
    --------
    >>> import numpy as np
    >>> observed, predicted = np.array([30.0, 40, 50]), np.array([33.0, 37, 53])
    >>> round(relative_rmse(observed, predicted), 3)
    0.075
    """
    return ratio(rmse(observed, predicted), abs(observed.mean()))


def sum_of_products(observed: Floats, predicted: Floats) -> float:
    """Return the sum of products of deviations from the means: Σ(O − Ō)(P − P̄).

    Parameters
    ----------
    observed : ndarray
        The measured values, O.
    predicted : ndarray
        The predictions for the same rows, P.

    Returns
    -------
    float
        The sum.

    Examples
    --------
    >>> import numpy as np
    >>> observed, predicted = np.array([30.0, 40, 50]), np.array([33.0, 37, 53])
    >>> round(sum_of_products(observed, predicted), 3)
    200.0
    """
    return float((observed - observed.mean()) @ (predicted - predicted.mean()))


def correlation(observed: Floats, predicted: Floats) -> float:
    """Return Pearson's correlation coefficient, r.

    Parameters
    ----------
    observed : ndarray
        The measured values, O.
    predicted : ndarray
        The predictions for the same rows, P.

    Returns
    -------
    float
        From -1 to 1; NaN if either array is constant.

    Examples
    --------
    >>> import numpy as np
    >>> observed, predicted = np.array([30.0, 40, 50]), np.array([33.0, 37, 53])
    >>> round(correlation(observed, predicted), 3)
    0.945
    """
    return ratio(
        sum_of_products(observed, predicted),
        math.sqrt(sum_of_squares(observed) * sum_of_squares(predicted)),
    )


def nash_sutcliffe_efficiency(observed: Floats, predicted: Floats) -> float:
    """Return the efficiency of Nash and Sutcliffe (1970): 1 − Σ(P − O)² / Σ(O − Ō)².

    Parameters
    ----------
    observed : ndarray
        The measured values, O.
    predicted : ndarray
        The predictions for the same rows, P.

    Returns
    -------
    float
        1 for a perfect fit and 0 for predicting the mean; NaN if O is constant.

    Examples
    --------
    >>> import numpy as np
    >>> observed, predicted = np.array([30.0, 40, 50]), np.array([33.0, 37, 53])
    >>> round(nash_sutcliffe_efficiency(observed, predicted), 3)
    0.865
    """
    return 1 - ratio(((predicted - observed) ** 2).sum(), sum_of_squares(observed))


def specimen_weights(mix: Ints) -> Floats:
    """Return the weight 1/√n for each of a mix's n rows, since they share much of their error.

    Parameters
    ----------
    mix : ndarray of int
        The mix of each row.

    Returns
    -------
    ndarray
        The weight of each row.

    Examples
    --------
    >>> import numpy as np
    >>> specimen_weights(np.array([7, 2, 2, 2, 2])).tolist()
    [1.0, 0.5, 0.5, 0.5, 0.5]
    """
    import numpy as np

    _, mix_of_row, sizes = np.unique(mix, return_inverse=True, return_counts=True)
    return np.power(sizes[mix_of_row], -0.5, dtype=np.float64)
