"""Find which rows are specimens of one mix."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from concrete_bench.arrays import Floats, Ints
from concrete_bench.columns import AGE

# Two amounts agree if they differ by less than both of these shares. Neither has a unit.
SHARE_OF_RANGE = 0.02
SHARE_OF_AMOUNT = 0.3


def find_mixes(X: pd.DataFrame, conditions: Collection[str] = (AGE,)) -> Ints:
    """Number the mixes of ``X`` from 0, in order of first appearance.

    Rows are one mix if every input, other than the ``conditions`` of the test, agrees. That
    catches copies which another author rounded. Each row must agree with the first recipe of its
    mix, not merely with a neighbour, so that dense data cannot chain into one giant mix.
    """
    recipe = X.drop(columns=[name for name in conditions if name in X])
    if recipe.columns.empty:
        return np.arange(len(X))
    recipes, recipe_of_row = np.unique(_positions(recipe), axis=0, return_inverse=True)
    return pd.factorize(_leaders(recipes)[recipe_of_row])[0]


def _positions(recipe: pd.DataFrame) -> Floats:
    """Scale each column so that amounts within one unit of each other are close for its range."""
    columns = []
    for _, values in recipe.items():
        if not pd.api.types.is_numeric_dtype(values):
            columns.append(2.0 * pd.factorize(values, sort=True)[0])
            continue
        amounts = values.astype(float)
        spread = amounts.max() - amounts.min()
        scaled = amounts / (SHARE_OF_RANGE * spread) if spread > 0 else amounts * 0
        columns.append(scaled.fillna(scaled.min() - 2).fillna(0).to_numpy())
    return np.column_stack(columns)


def _leaders(recipes: Floats) -> Ints:
    tree = KDTree(recipes)
    nearest, _ = tree.query(recipes, k=[2], p=np.inf, distance_upper_bound=1)
    free = np.isfinite(nearest[:, 0])
    leaders = np.arange(len(recipes))
    for leader in np.flatnonzero(free):
        if not free[leader]:
            continue
        near = np.array(tree.query_ball_point(recipes[leader], r=1, p=np.inf))
        near = near[free[near]]
        larger = np.maximum(np.abs(recipes[near]), np.abs(recipes[leader]))
        agrees = np.abs(recipes[near] - recipes[leader]) <= SHARE_OF_AMOUNT * larger
        members = near[agrees.all(axis=1)]
        leaders[members] = leader
        free[members] = False
    return leaders
