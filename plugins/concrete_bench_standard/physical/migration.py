"""Migration of a saved ``monotone`` model that has three members with fixed weights."""

from __future__ import annotations

from typing import Any

import numpy as np
from lightgbm import LGBMRegressor

from concrete_bench.arrays import Floats
from concrete_bench_standard.physical.abrams import AbramsLaw
from concrete_bench_standard.physical.recipes import TINY, Recipes
from concrete_bench_standard.physical.surface import ViewedSurface
from concrete_bench_standard.physical.trees import MonotoneTrees


def migrated(state: dict[str, Any]) -> dict[str, Any]:
    """Return a saved ``MonotoneRegressor``'s state in the current layout."""
    if "surfaces_" not in state:
        return state
    state, recipes = dict(state), state["recipes_"]
    by_amount, by_proportion = state.pop("surfaces_")
    members = {
        "amounts": ViewedSurface(recipes, "amounts", by_amount),
        "proportions": ViewedSurface(recipes, "proportions", by_proportion),
        "trees": TreesOnTheLaw(recipes, state.pop("law_"), state.pop("trees_")),
    }
    weights = dict(zip(members, (0.4, 0.4, 0.2), strict=True))
    unknown = {"leave_out": (), "prior_": "", "wrong_rows_": np.empty(0, int)}
    return state | unknown | {"members_": members, "weights_": weights}


class TreesOnTheLaw(MonotoneTrees):
    """The trees of an old saved model, whose inputs include features derived from Abrams' law."""

    def __init__(self, recipes: Recipes, law: AbramsLaw, trees: LGBMRegressor) -> None:
        self.recipes, self.law, self.trees = recipes, law, trees

    def _rising(self, matrix: Floats) -> Floats:
        age, less_water, dryness = super()._rising(matrix).T
        shares = self.recipes.shares(matrix)
        return np.column_stack(
            [
                *(age, self.law.log_strength(shares, -dryness, age), less_water, dryness),
                dryness / self.law.efficiency(shares),
                dryness / np.maximum(shares[:, 0], TINY),
            ]
        )
