"""Find which rows are specimens of one mix."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree

from concrete_bench.arrays import Floats, Ints
from concrete_bench.columns import AGE

# Two amounts agree if they differ by less than both of these shares: of the column's range, and of
# the larger amount. Both are relative, so the unit does not matter.
SHARE_OF_RANGE = 0.02
SHARE_OF_AMOUNT = 0.3

# One query finds this many neighbours for every recipe. The few that have more are queried again.
_NEIGHBOURS = 10


def find_mixes(
    X: pd.DataFrame, conditions: Collection[str] = (AGE,), source: ArrayLike | None = None
) -> Ints:
    """Return the number of the mix that each row belongs to.

    Rows are one mix if every input other than the conditions agrees to within a tolerance, which
    catches copies that another author rounded. Each row must agree with the first recipe of its
    mix, not merely with a neighbour, so that dense data cannot chain into one giant mix.

    Parameters
    ----------
    X : DataFrame
        The inputs, with a row for each result.
    conditions : collection of str, default ("age",)
        The inputs that describe the test and not the mix.
    source : array-like, optional
        Each row's source, such as its study. The mixes of each source are found separately, and
        then those that recur in several are joined.

    Returns
    -------
    ndarray of int
        The mixes, numbered from 0 in order of first appearance.

    Examples
    --------
    >>> X = pd.DataFrame({"cement": [300, 300.4, 400], "age": [7, 28, 28]})
    >>> find_mixes(X).tolist()
    [0, 0, 1]
    """
    recipe = X.drop(columns=[name for name in conditions if name in X])
    if recipe.columns.empty:
        return np.arange(len(X))
    sources = np.zeros(len(X), int) if source is None else pd.factorize(np.asarray(source))[0]
    positions = np.c_[_positions(recipe, sources), 2.0 * sources]
    # Sorted, so that the order of the rows does not matter.
    order = np.lexsort(positions.T[::-1])
    is_new = np.r_[True, np.diff(positions[order], axis=0).any(axis=1)]
    recipe_of_row = np.empty(len(X), int)
    recipe_of_row[order] = np.cumsum(is_new) - 1
    mix = pd.factorize(_leaders(positions[order[is_new]])[recipe_of_row])[0]
    return join_mixes(X, conditions, mix, sources) if sources.any() else mix


def join_mixes(X: pd.DataFrame, conditions: Collection[str], mix: Ints, source: ArrayLike) -> Ints:
    """Renumber the mixes so that one which recurs in several sources has a single number.

    Two mixes of the same source are never joined.
    """
    recipe = X.drop(columns=[name for name in conditions if name in X])
    if recipe.columns.empty:
        return pd.factorize(mix)[0]
    _, first, mix_of_row = np.unique(mix, return_index=True, return_inverse=True)
    positions = _positions(recipe, np.zeros(len(X), int))[first]
    return pd.factorize(_leaders(positions, np.asarray(source)[first])[mix_of_row])[0]


def _positions(recipe: pd.DataFrame, sources: Ints) -> Floats:
    """Return the recipes as coordinates, scaled so that 1 is each column's tolerance.

    Different categories, and missing values, are placed further apart than that.
    """
    columns = []
    for _, values in recipe.items():
        if not pd.api.types.is_numeric_dtype(values):
            columns.append(2.0 * pd.factorize(values, sort=True)[0])
            continue
        amounts = values.astype(float)
        by_source = amounts.groupby(sources)
        spread = by_source.transform("max") - by_source.transform("min")
        scaled = amounts / (SHARE_OF_RANGE * spread.where(spread > 0, np.inf))
        columns.append(scaled.fillna(scaled.min() - 2).fillna(0).to_numpy())
    return np.column_stack(columns)


def _leaders(recipes: Floats, sources: NDArray[Any] | None = None) -> Ints:
    """Cluster the recipes by the leader algorithm, and return the index of each one's leader.

    Each unassigned recipe in turn takes the unassigned ones that agree with it. Given ``sources``,
    it takes only the closest of each source.
    """
    tree = KDTree(recipes, balanced_tree=False)
    gaps, nearest = np.empty((2, len(recipes), _NEIGHBOURS))
    # In the tree's own order, one search follows nearly the same path as the last.
    gaps[tree.indices], nearest[tree.indices] = tree.query(
        recipes[tree.indices], _NEIGHBOURS, p=np.inf, distance_upper_bound=np.nextafter(1, 2)
    )
    leaders = np.arange(len(recipes))
    free = gaps[:, 1] < 1
    neighbours = np.where(np.isfinite(gaps), nearest, leaders[:, None]).astype(int)
    agreeing = np.column_stack([_agree(recipes, recipes[column]) for column in neighbours.T])
    neighbours = np.where(agreeing, neighbours, leaders[:, None])
    for leader in np.flatnonzero(free).tolist():
        if not free[leader]:
            continue
        near = neighbours[leader]
        if gaps[leader, -1] <= 1:  # There may be more.
            near = np.array(tree.query_ball_point(recipes[leader], r=1, p=np.inf))
            near = near[_agree(recipes[near], recipes[leader])]
        members = near[free[near]]
        if sources is not None:
            distances = np.abs(recipes[members] - recipes[leader]).max(axis=1)
            closest = members[np.lexsort([members, distances, members != leader])]
            members = closest[np.unique(sources[closest], return_index=True)[1]]
        leaders[members] = leader
        free[members] = free[leader] = False
    return leaders


def _agree(one: Floats, other: Floats) -> NDArray[np.bool_]:
    """Return a mask of the rows whose amounts all agree to within ``SHARE_OF_AMOUNT``."""
    larger = np.maximum(np.abs(one), np.abs(other))
    return np.all(np.abs(one - other) <= SHARE_OF_AMOUNT * larger, axis=-1)
