"""WEKA's RandomTree and RandomForest, on scikit-learn's trees."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn import ensemble, tree

from concrete_bench.arrays import Floats
from concrete_bench.estimators import TabularRegressor
from concrete_bench_bacterial.tree import LEAF, MIN_VARIANCE_SHARE, Tree


class RandomTreeRegressor(TabularRegressor):
    """An unpruned tree that draws ``max_features`` inputs at each node. ``str`` gives its rules."""

    def __init__(
        self, max_features: str | float = "weka", min_leaf: int = 1, random_state: int = 0
    ) -> None:
        self.max_features = max_features
        self.min_leaf = min_leaf
        self.random_state = random_state

    def _fit(self, matrix: Floats, y: Floats) -> None:
        self.regressor_ = tree.DecisionTreeRegressor(**_tree_options(self, matrix)).fit(matrix, y)
        _stop_at_small_variance(self.regressor_.tree_)
        # scikit-learn compares in single precision.
        self.gaps_ = self.tree_.gaps(matrix, matrix.astype(np.float32).astype(np.float64))

    def _predict(self, matrix: Floats) -> Floats:
        return self.regressor_.predict(matrix)

    def __str__(self) -> str:
        if not hasattr(self, "regressor_"):
            return repr(self)
        means, gaps = self.regressor_.tree_.value[:, 0, 0], getattr(self, "gaps_", None)
        return self.tree_.text(self.columns_, lambda leaf: f"{means[leaf]:.10g}", gaps)

    @property
    def tree_(self) -> Tree:
        """scikit-learn's fitted tree as a ``Tree``."""
        nodes = self.regressor_.tree_
        return Tree(
            nodes.feature,
            nodes.threshold,
            nodes.children_left,
            nodes.children_right,
            nodes.n_node_samples,
        )


class RandomForestRegressor(TabularRegressor):
    """The mean of ``n_estimators`` random trees, each grown on a bootstrap sample."""

    def __init__(
        self,
        n_estimators: int = 100,
        max_features: str | float = "weka",
        min_leaf: int = 1,
        random_state: int = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.min_leaf = min_leaf
        self.random_state = random_state

    def _fit(self, matrix: Floats, y: Floats) -> None:
        forest = ensemble.RandomForestRegressor(self.n_estimators, **_tree_options(self, matrix))
        self.regressor_ = forest.fit(matrix, y)
        for member in forest.estimators_:
            _stop_at_small_variance(member.tree_)

    def _predict(self, matrix: Floats) -> Floats:
        return self.regressor_.predict(matrix)


def _tree_options(
    model: RandomTreeRegressor | RandomForestRegressor, matrix: Floats
) -> dict[str, Any]:
    """Translate a model's options into the keyword arguments of scikit-learn's trees."""
    # The bit length of p is WEKA's ⌊log₂ p⌋ + 1.
    count = matrix.shape[1].bit_length() if model.max_features == "weka" else model.max_features
    return {
        "max_features": count,
        "min_samples_leaf": model.min_leaf,
        "random_state": model.random_state,
    }


def _stop_at_small_variance(nodes: Any) -> None:
    """Turn each node of negligible variance into a leaf, in place, as WEKA's stopping rule does.

    scikit-learn has no such rule, but cutting afterwards gives the same tree.
    """
    is_flat = nodes.impurity < MIN_VARIANCE_SHARE * nodes.impurity[0]
    nodes.children_left[is_flat] = nodes.children_right[is_flat] = LEAF
