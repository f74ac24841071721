"""The arithmetic that many metrics share. Each gives NaN where it is undefined."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from concrete_bench.arrays import Floats


def ratio(numerator: float, denominator: float) -> float:
    return float(numerator / denominator) if denominator else math.nan


def scatter(values: Floats) -> float:
    """Σ(v − v̄)². It is exactly 0 for equal values, whose computed mean may differ from them."""
    return float(((values - values.mean()) ** 2).sum()) if values.min() != values.max() else 0.0


def rmse(observed: Floats, predicted: Floats) -> float:
    return math.sqrt(((predicted - observed) ** 2).mean())


def relative_rmse(observed: Floats, predicted: Floats) -> float:
    return ratio(rmse(observed, predicted), abs(observed.mean()))


def co_scatter(observed: Floats, predicted: Floats) -> float:
    return float((observed - observed.mean()) @ (predicted - predicted.mean()))


def correlation(observed: Floats, predicted: Floats) -> float:
    return ratio(co_scatter(observed, predicted), math.sqrt(scatter(observed) * scatter(predicted)))


def efficiency(observed: Floats, predicted: Floats) -> float:
    return 1 - ratio(((predicted - observed) ** 2).sum(), scatter(observed))
