"""The physical rules: a property keeps its directions, as strength rises with age."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench import FittedFold, columns

_AGES = np.array([1, 3, 7, 14, 28, 56, 90, 180, 365], dtype=float)
_WATER_FACTORS = np.array([0.9, 0.95, 1.0, 1.05, 1.1])
# A wrong-way step counts from 0.5 MPa, or from 2% of the mean for a smaller or another property.
_NOTICEABLE_MPA, _NOTICEABLE_SHARE = 0.5, 0.02


def broken_rules(fold: FittedFold) -> dict[str, NDArray[np.bool_]]:
    """Return, for each rule that applies, a mask of the held-out rows whose mix breaks it."""
    data, split = fold.data, fold.split
    measured, batching = data.target_property, data.batching
    _, first, mix_of_row = np.unique(data.mix[split.test], return_index=True, return_inverse=True)
    mixes = data.X.iloc[split.test[first]]
    noticeable = _NOTICEABLE_SHARE * data.y.iloc[split.train].abs().mean()
    if data.unit == columns.STRENGTH_UNIT:
        noticeable = min(_NOTICEABLE_MPA, noticeable)

    series = {}
    if columns.AGE in mixes and measured.with_age:
        trained = data.X[columns.AGE].iloc[split.train]
        ages = np.unique(_AGES.clip(trained.min(), trained.max()))
        if len(ages) > 1:
            older = _repeat(mixes, len(ages)).assign(age=np.tile(ages, len(mixes)))
            series["age"] = older, measured.with_age
    if measured.with_water and (batching.names("water") or batching.water_ratios):
        wet, factors = _repeat(mixes, len(_WATER_FACTORS)), np.tile(_WATER_FACTORS, len(mixes))
        series["water"] = data.description.with_water_times(wet, factors), measured.with_water

    marks = {}
    for cause, (X, direction) in series.items():
        like = np.repeat(split.test[first], len(X) // len(mixes))
        rising = direction * fold.predict(X, like).reshape(len(mixes), -1)
        fall = np.maximum.accumulate(rising, axis=1) - rising
        rule = f"{'falls' if direction > 0 else 'rises'}_with_{cause}"
        # Written as a negation, so that NaN breaks the rule too.
        marks[rule] = ~(fall.max(axis=1)[mix_of_row] <= noticeable)
    return marks


def _repeat(X: pd.DataFrame, times: int) -> pd.DataFrame:
    """Return ``X`` with each row repeated ``times`` times in succession."""
    return X.iloc[np.repeat(np.arange(len(X)), times)].reset_index(drop=True)
