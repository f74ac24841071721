"""Put predictions beside their intervals and lower bounds."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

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


def strength_texts(answer: Mapping[str, Any], ending: str = "") -> list[str]:
    """Write a prediction and any ends of its interval. ``ending`` names another unit's columns."""
    digits = 0 if answer[f"predicted{ending}"] > 500 else 2
    names = (f"{name}{ending}" for name in ("predicted", "lower", "upper"))
    return [f"{answer[name]:.{digits}f}" for name in names if name in answer]
