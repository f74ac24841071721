"""A model whose strength never falls with age, never rises with water and is never negative."""

from __future__ import annotations

import numpy as np
from lightgbm import LGBMRegressor
from sklearn.utils import Tags, check_random_state

from concrete_bench.arrays import Floats, Ints
from concrete_bench.columns import AGE, WATER, WATER_BINDER
from concrete_bench.estimators import MixRegressor
from concrete_bench_standard.physical.abrams import AbramsLaw
from concrete_bench_standard.physical.recipes import TINY, Recipes
from concrete_bench_standard.physical.surface import MonotoneSurface, Specimens

CONSTRAINED = (AGE, WATER, WATER_BINDER)

SURFACE_WEIGHT = 0.4
TREE_WEIGHT = 1 - 2 * SURFACE_WEIGHT
TREE_SETTINGS = {
    "n_estimators": 600,
    "learning_rate": 0.04,
    "num_leaves": 16,
    "min_child_samples": 4,
    "min_data_in_bin": 1,
    "max_bin": 127,
    "colsample_bytree": 0.2,
    "subsample": 0.6,
    "subsample_freq": 1,
    "reg_lambda": 2,
    "n_jobs": 1,
    "verbose": -1,
}


class MonotoneRegressor(MixRegressor):
    """Strength that never falls with age, never rises with water and is never negative.

    The prediction is a weighted mean of three members, each of which obeys those rules for any
    input: a Gaussian process over the amounts in a mix, another over its proportions, and boosted
    trees. The rules bind the columns ``age``, ``water`` and ``water_binder``, if present; all
    other inputs are used freely. A negative target counts as zero. See ``docs/predict.md``.

    Parameters
    ----------
    random_state : int or None
        Seeds the trees, and the choice of mixes when a table is too long for the processes.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"cement": 350, "water": [150, 150, 200, 200], "age": [7, 28, 7, 28]})
    >>> model = MonotoneRegressor().fit(X, [35, 50, 28, 27])
    >>> young, old = model.predict(X[2:])
    >>> bool(young <= old)
    True
    """

    def __init__(self, random_state: int | None = 0) -> None:
        self.random_state = random_state

    def _fit_mixes(self, matrix: Floats, y: Floats, mix: Ints) -> None:
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        y = np.maximum(y, 0)
        self.unit_ = max(y.mean(), TINY)
        y = y / self.unit_
        recipes = self.recipes_ = Recipes(self.columns_, matrix)

        rng = np.random.default_rng(seed)
        self.surfaces_ = [MonotoneSurface(view, mix, y, rng) for view in self._views(matrix)]

        self.law_ = AbramsLaw(
            recipes.shares(matrix), recipes.water_binder(matrix), recipes.age(matrix), y
        )
        rising, free = self._rising_inputs(matrix), self._composition(matrix, CONSTRAINED)
        directions = [1] * rising.shape[1] + [0] * free.shape[1]
        trees = LGBMRegressor(monotone_constraints=directions, random_state=seed, **TREE_SETTINGS)
        # The specimens of one mix share much of their error, so each counts for less.
        weights = np.bincount(mix)[mix] ** -0.5
        self.trees_ = trees.fit(np.c_[rising, free], np.sqrt(y), sample_weight=weights)

    def _predict(self, matrix: Floats) -> Floats:
        inputs = np.c_[self._rising_inputs(matrix), self._composition(matrix, CONSTRAINED)]
        root = self.trees_.booster_.predict(inputs, num_threads=1)
        strength = TREE_WEIGHT * np.maximum(root, 0) ** 2
        for surface, view in zip(self.surfaces_, self._views(matrix), strict=True):
            strength += SURFACE_WEIGHT * surface.predict(view)
        return self.unit_ * strength

    def _composition(self, matrix: Floats, omitted: tuple[str, ...]) -> Floats:
        return np.c_[self.recipes_.without(matrix, omitted), self.recipes_.proportions(matrix)]

    def _views(self, matrix: Floats) -> tuple[Specimens, Specimens]:
        """Describe the rows by amounts and by proportions, whose errors partly cancel."""
        recipes = self.recipes_
        shares, age = recipes.shares(matrix), recipes.age(matrix)
        by_amount = Specimens(
            composition=self._composition(matrix, CONSTRAINED),
            shares=shares,
            binder=recipes.binder(matrix),
            water=recipes.water(matrix),
            age=age,
        )
        by_proportion = Specimens(
            composition=self._composition(matrix, (*CONSTRAINED, *recipes.in_proportions())),
            shares=shares,
            binder=np.ones(len(matrix)),
            water=recipes.water_binder(matrix),
            age=age,
        )
        return by_amount, by_proportion

    def _rising_inputs(self, matrix: Floats) -> Floats:
        """Return inputs that never fall with age and never rise with water."""
        recipes = self.recipes_
        shares, age = recipes.shares(matrix), recipes.age(matrix)
        water_binder = recipes.water_binder(matrix)
        return np.column_stack(
            [
                age,
                self.law_.log_strength(shares, water_binder, age),
                -recipes.water(matrix),
                -water_binder,
                -water_binder / self.law_.efficiency(shares),
                -water_binder / np.maximum(shares[:, 0], TINY),
            ]
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags
