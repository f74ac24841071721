"""The paper's real design, with SIMULATED strengths.

Strength is Eq. 8, moved to Table 5's mean, plus what a straight line cannot hold: a gain that
slows with age and is larger in the richer grade, a best dose near 10%, and noise. Those shapes
are our invention. They are made orthogonal to the inputs, so that a linear fit gives Eq. 8's
slopes back, and scaled to give Table 5's standard deviation.
"""

from __future__ import annotations

from itertools import product

import numpy as np
import pandas as pd

from concrete_bench import Data
from concrete_bench.columns import AGE_UNIT, MASS_UNIT, STRENGTH_UNIT
from concrete_bench_bacterial.printed import equation_8

TABLE_5_MEAN, TABLE_5_SD = 45.70, 12.70
# Tables 3 and 4: cement, sand, coarse aggregate and w/c of grades M20 and M40.
_GRADES = ((340, 736, 1214, 0.48), (390, 642, 1261, 0.42))
_RIVER_SAND, _CRUSHED_SAND = 1, 2
_DOSES = (0, 0.05, 0.10, 0.15)
# The paper does not list the ages. These give its mean and standard deviation exactly.
_AGES = (7, 14, 28, 60, 90, 180, 270, 365)
_MASSES = ("cement", "fine_aggregate", "coarse_aggregate")


def design() -> pd.DataFrame:
    rows = product(_GRADES, (_RIVER_SAND, _CRUSHED_SAND), _DOSES, _AGES)
    return pd.DataFrame(
        [(*grade, age, dose, sand) for grade, sand, dose, age in rows],
        columns=[*_MASSES, "water_binder", "age", "bacteria", "sand_kind"],
    )


def simulate(seed: int) -> Data:
    X = design()
    line = equation_8(X)
    maturity = np.log(X["age"] / 28) * X["cement"] / 365
    dose_effect = -(((X["bacteria"] - 0.10) / 0.10) ** 2)
    shape = 7 * maturity + 9 * dose_effect + np.random.RandomState(seed).normal(0, 1, len(X))
    linear_terms = np.column_stack([np.ones(len(X)), X[["cement", "age", "bacteria", "sand_kind"]]])
    bend = shape - linear_terms @ np.linalg.lstsq(linear_terms, shape)[0]
    bend *= np.sqrt(TABLE_5_SD**2 - line.var()) / bend.std()
    strength = (line - line.mean() + TABLE_5_MEAN + bend).round(2).rename("compressive")
    units = dict.fromkeys(_MASSES, MASS_UNIT) | {"age": AGE_UNIT, "compressive": STRENGTH_UNIT}
    return Data(X, strength, units=units, origin="simulated")
