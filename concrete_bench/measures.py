"""The arithmetic that many metrics share. O is observed, P predicted; undefined values are NaN."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from concrete_bench.arrays import Floats, Ints


def ratio(numerator: float, denominator: float) -> float:
    return float(numerator / denominator) if denominator else math.nan


def sum_of_squares(values: Floats) -> float:
    """Σ(v − v̄)². It is exactly 0 for equal values, whose computed mean may differ from them."""
    return float(((values - values.mean()) ** 2).sum()) if values.min() != values.max() else 0.0


def rmse(observed: Floats, predicted: Floats) -> float:
    """Root mean squared error: √mean((P − O)²)."""
    return math.sqrt(((predicted - observed) ** 2).mean())


def relative_rmse(observed: Floats, predicted: Floats) -> float:
    """RMSE / |Ō|."""
    return ratio(rmse(observed, predicted), abs(observed.mean()))


def sum_of_products(observed: Floats, predicted: Floats) -> float:
    """Σ(O − Ō)(P − P̄)."""
    return float((observed - observed.mean()) @ (predicted - predicted.mean()))


def correlation(observed: Floats, predicted: Floats) -> float:
    """Pearson's r."""
    return ratio(
        sum_of_products(observed, predicted),
        math.sqrt(sum_of_squares(observed) * sum_of_squares(predicted)),
    )


def nash_sutcliffe_efficiency(observed: Floats, predicted: Floats) -> float:
    """1 − Σ(P − O)² / Σ(O − Ō)² (Nash and Sutcliffe, 1970)."""
    return 1 - ratio(((predicted - observed) ** 2).sum(), sum_of_squares(observed))


def specimen_weights(mix: Ints) -> Floats:
    """Give each of a mix's n rows the weight 1/√n, since they share much of their error.

    >>> import numpy as np
    >>> specimen_weights(np.array([7, 2, 2, 2, 2])).tolist()
    [1.0, 0.5, 0.5, 0.5, 0.5]
    """
    import numpy as np

    _, mix_of_row, sizes = np.unique(mix, return_inverse=True, return_counts=True)
    return np.power(sizes[mix_of_row], -0.5, dtype=np.float64)
