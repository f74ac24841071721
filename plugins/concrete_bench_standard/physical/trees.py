"""Boosted trees on √strength, with monotone constraints on age and water."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from lightgbm import LGBMRegressor

from concrete_bench.arrays import Floats, Ints
from concrete_bench.measures import specimen_weights
from concrete_bench_standard.physical.recipes import Recipes
from concrete_bench_standard.physical.views import composition

SETTINGS: dict[str, Any] = {
    # Huber's loss bounds the pull of a row that is more than about 20% off.
    "objective": "huber",
    "alpha": 0.1,
    "num_leaves": 24,
    "min_child_samples": 4,
    "min_data_in_bin": 1,
    "max_bin": 127,
    "colsample_bytree": 0.3,
    "subsample": 0.7,
    "subsample_freq": 1,
    "reg_lambda": 2,
    "force_col_wise": True,
    "n_jobs": 1,
    "verbose": -1,
}
TREES, LEARNING_RATE = 600, 0.06
# The folds use this many times fewer trees, with longer steps. Their errors are much the same,
# which is all that the members' weights need.
FOLD_SPEEDUP = 3


class MonotoneTrees:
    """LightGBM trees that never predict less with age or more with water.

    The target ``y`` should be scaled to a mean near 1.
    """

    def __init__(self, recipes: Recipes) -> None:
        self.recipes = recipes

    def fit(self, matrix: Floats, y: Floats, mix: Ints, folds: Sequence[Ints], seed: int) -> Floats:
        """Fit on all rows, and return the out-of-fold predictions; NaN for rows in no fold."""
        rising, free = self._rising(matrix), composition(self.recipes, matrix)
        inputs, root = np.c_[rising, free], np.sqrt(y)
        weights = specimen_weights(mix)

        def fitted(rows: Ints, speedup: int) -> LGBMRegressor:
            trees = LGBMRegressor(
                n_estimators=TREES // speedup,
                learning_rate=LEARNING_RATE * speedup,
                monotone_constraints=[1] * rising.shape[1] + [0] * free.shape[1],
                random_state=seed,
                **SETTINGS,
            )
            return trees.fit(inputs[rows], root[rows], sample_weight=weights[rows])

        every, held_out = np.arange(len(y)), np.full(len(y), np.nan)
        for fold in folds:
            self.trees = fitted(np.setdiff1d(every, fold), FOLD_SPEEDUP)
            held_out[fold] = self.predict(matrix[fold])
        self.trees = fitted(every, speedup=1)
        return held_out

    def predict(self, matrix: Floats) -> Floats:
        inputs = np.c_[self._rising(matrix), composition(self.recipes, matrix)]
        return np.maximum(self.trees.booster_.predict(inputs, num_threads=1), 0) ** 2

    def _rising(self, matrix: Floats) -> Floats:
        """Return the inputs in which the trees must increase: age, minus water and minus w/b."""
        recipes = self.recipes
        return np.c_[recipes.age(matrix), -recipes.water(matrix), -recipes.water_binder(matrix)]
