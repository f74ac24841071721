"""The reduced-error pruning tree."""

from __future__ import annotations

import math

import numpy as np

from concrete_bench.arrays import Floats, Ints
from concrete_bench.estimators import TabularRegressor
from concrete_bench_bacterial.growth import grow
from concrete_bench_bacterial.tree import LEAF, MIN_VARIANCE_SHARE, compiled


class REPTreeRegressor(TabularRegressor):
    """WEKA's REPTree: grown on some rows, pruned on the rest, then backfitted on both.

    Parameters
    ----------
    min_leaf : int
        The fewest rows in a leaf, among those on which the tree is grown.
    folds : int
        One row in this many is held out for pruning.
    pruning : bool
        Whether to prune. If false, the tree is grown on all rows.
    random_state : int
        Seeds the choice of the rows that are held out.
    """

    def __init__(
        self, min_leaf: int = 2, folds: int = 3, pruning: bool = True, random_state: int = 0
    ) -> None:
        self.min_leaf = min_leaf
        self.folds = folds
        self.pruning = pruning
        self.random_state = random_state

    def _fit(self, matrix: Floats, y: Floats) -> None:
        if self.min_leaf < 1 or self.folds < 2:
            raise ValueError("min_leaf must be 1 or more, and folds 2 or more.")
        held = math.ceil(len(y) / self.folds) if self.pruning and len(y) >= self.folds else 0
        is_held = np.random.default_rng(self.random_state).permutation(len(y)) < held
        grown_y, min_leaf = y[~is_held], int(self.min_leaf)
        flat = MIN_VARIANCE_SHARE * grown_y.var()
        tree, order, start = grow(matrix[~is_held], grown_y, 2 * min_leaf, flat, min_leaf)
        # REPTree sends a row exactly on a cut right, and Tree left, so lower each cut by one float.
        tree.cut = np.nextafter(tree.cut, -np.inf)
        totals = np.concatenate([[0], np.cumsum(grown_y[order] - y[0])])
        self.means_by_node_ = y[0] + (totals[start + tree.rows] - totals[start]) / tree.rows
        if held:
            shape = tree.feature, tree.cut, tree.left, tree.right, tree.rows
            _prune_and_backfit(matrix[is_held], y[is_held], *shape, self.means_by_node_)
        self.tree_, self.gaps_ = tree, tree.gaps(matrix)

    def _predict(self, matrix: Floats) -> Floats:
        return self.means_by_node_[self.tree_.leaves(matrix)]

    def __str__(self) -> str:
        if not hasattr(self, "tree_"):
            return repr(self)
        means, gaps = self.means_by_node_, getattr(self, "gaps_", None)
        return self.tree_.text(self.columns_, lambda leaf: f"{means[leaf]:.10g}", gaps)


@compiled
def _prune_and_backfit(
    matrix: Floats,
    y: Floats,
    feature: Ints,
    cut: Floats,
    left: Ints,
    right: Ints,
    rows: Ints,
    means: Floats,
) -> None:
    """Prune on the held-out rows, and add them to each node's count and mean, all in place."""
    errors, excess = np.zeros(len(rows)), np.zeros(len(rows))
    for row in range(len(y)):
        node = 0
        while True:
            errors[node] += (y[row] - means[node]) ** 2
            excess[node] += y[row] - means[node]
            rows[node] += 1
            if left[node] == LEAF:
                break
            node = left[node] if matrix[row, feature[node]] <= cut[node] else right[node]
    for node in range(len(rows) - 1, -1, -1):
        means[node] += excess[node] / rows[node]
        if left[node] != LEAF:
            below = errors[left[node]] + errors[right[node]]
            if errors[node] <= below:
                left[node] = LEAF
            else:
                errors[node] = below
