"""Put predictions beside their intervals and lower bounds."""

from __future__ import annotations

import pandas as pd

from concrete_bench.arrays import Floats
from concrete_bench.evaluation.intervals import Calibration

LOWER_BOUND = "lower_bound"


def bounds_table(
    predicted: Floats,
    calibration: Calibration | None,
    distance: Floats,
    lower_level: float | None,
    index: pd.Index,
) -> pd.DataFrame:
    table = pd.DataFrame({"predicted": predicted}, index)
    if calibration:
        table["lower"], table["upper"] = calibration.bounds(predicted, distance)
        if lower_level is not None:
            table[LOWER_BOUND] = calibration.lower_bound(predicted, distance, lower_level)
    return table
