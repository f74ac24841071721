"""The physical rules: strength must not fall with age, nor rise with water."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench import FittedFold, columns

_AGES = np.array([1, 3, 7, 14, 28, 56, 90, 180, 365], dtype=float)
_WATER_FACTORS = np.array([1.1, 1.05, 1.0, 0.95, 0.9])
# A wrong-way step counts from 0.5 MPa, or from 2% of the mean for tensile strengths.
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

    # Along each of these series of mixes, the strength should rise.
    series = {}
    if columns.AGE in mixes and measured.with_age > 0:
        trained = data.X[columns.AGE].iloc[split.train]
        ages = np.unique(_AGES.clip(trained.min(), trained.max()))
        if len(ages) > 1:
            series["falls_with_age"] = _repeat(mixes, len(ages)).assign(
                age=np.tile(ages, len(mixes))
            )
    if measured.with_water < 0 and (batching.names("water") or batching.water_ratios):
        wet, factors = _repeat(mixes, len(_WATER_FACTORS)), np.tile(_WATER_FACTORS, len(mixes))
        series["rises_with_water"] = data.description.with_water_times(wet, factors)

    marks = {}
    for rule, X in series.items():
        curves = fold.predict(X).reshape(len(mixes), -1)
        fall = np.maximum.accumulate(curves, axis=1) - curves
        # Written as a negation, so that NaN breaks the rule too.
        marks[rule] = ~(fall.max(axis=1)[mix_of_row] <= noticeable)
    return marks


def _repeat(X: pd.DataFrame, times: int) -> pd.DataFrame:
    """Return ``X`` with each row repeated ``times`` times in succession."""
    return X.iloc[np.repeat(np.arange(len(X)), times)].reset_index(drop=True)
