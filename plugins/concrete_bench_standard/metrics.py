"""Common metrics. O is observed, P predicted. No metric is named r2, which has two meanings."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from concrete_bench import Metric, Part
from concrete_bench.measures import correlation, nash_sutcliffe_efficiency, rmse

if TYPE_CHECKING:
    from concrete_bench.arrays import Floats


class Rmse(Metric):
    """Root mean squared error: √mean((P − O)²)."""

    name = "rmse"
    display_name = "RMSE"
    headline = True

    def compute(self, observed: Floats, predicted: Floats) -> float:
        return rmse(observed, predicted)


class Mae(Metric):
    """Mean absolute error: mean|P − O|."""

    name = "mae"
    display_name = "MAE"
    headline = True

    def compute(self, observed: Floats, predicted: Floats) -> float:
        return float(abs(predicted - observed).mean())


class Bias(Metric):
    """mean(P − O): above 0 where the model overestimates."""

    name = "bias"
    display_name = "Bias"

    def compute(self, observed: Floats, predicted: Floats) -> float:
        return float((predicted - observed).mean())


class Mape(Metric):
    """Mean absolute percentage error: 100 mean|(P − O) / O|; undefined if any O is 0."""

    name = "mape"
    display_name = "MAPE (%)"

    def compute(self, observed: Floats, predicted: Floats) -> float:
        return float(100 * abs(predicted / observed - 1).mean()) if observed.all() else math.nan


class A20(Metric):
    """The share of rows with O / P from 0.8 to 1.2."""

    name = "a20"
    display_name = "a20 index"
    ideal = 1.0

    def compute(self, observed: Floats, predicted: Floats) -> float:
        return float((abs(observed - predicted) <= (0.2 + 1e-12) * abs(predicted)).mean())


class R(Metric):
    """Pearson's correlation of P with O."""

    name = "r"
    display_name = "r"
    ideal = 1.0
    accepted = (0.8, math.inf)
    headline = True

    def compute(self, observed: Floats, predicted: Floats) -> float:
        return correlation(observed, predicted)


class RSquared(Metric):
    """The square of r, which the papers call R². It is blind to bias."""

    name = "r_squared"
    display_name = "R²"
    ideal = 1.0

    def compute(self, observed: Floats, predicted: Floats) -> float:
        return correlation(observed, predicted) ** 2


class Nse(Metric):
    """Nash-Sutcliffe efficiency, 1 − Σ(P − O)² / Σ(O − Ō)², which scikit-learn calls r2_score."""

    name = "nse"
    display_name = "NSE"
    ideal = 1.0
    headline = True

    def compute(self, observed: Floats, predicted: Floats) -> float:
        return nash_sutcliffe_efficiency(observed, predicted)


class Coverage(Metric):
    """With intervals=true, the share of held-out rows inside their interval."""

    name = "coverage"
    display_name = "Coverage"
    ideal = math.nan  # It should equal the level that was asked for.
    headline = True

    def score(self, part: Part) -> float | None:
        if part.lower is None or part.upper is None:
            return None
        is_inside = (part.lower <= part.observed) & (part.observed <= part.upper)
        return math.nan if math.isnan(part.lower.sum()) else float(is_inside.mean())


class IntervalWidth(Metric):
    """With intervals=true, the mean width of the intervals."""

    name = "interval_width"
    display_name = "Interval width"
    headline = True

    def score(self, part: Part) -> float | None:
        if part.lower is None or part.upper is None:
            return None
        return float((part.upper - part.lower).mean())


METRICS = (Rmse, Mae, Bias, Mape, A20, R, RSquared, Nse, Coverage, IntervalWidth)
