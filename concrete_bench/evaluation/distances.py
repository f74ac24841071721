"""How far a row lies from the mixes that a model was fitted on."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from concrete_bench import columns
from concrete_bench.arrays import Floats, Ints
from concrete_bench.data.rows import Data
from concrete_bench.data.splits import Split

NEIGHBOURS = 3


class MixSpace:
    """Each number is scaled by its tested range; another level of a text input is a whole range."""

    def __init__(self, tested: Data, inputs: Sequence[str]) -> None:
        recipe = [name for name in inputs if name not in tested.conditions] or list(inputs)
        self._mix = tested.mix
        #: The first row of each mix.
        self.mixes = tested.X.iloc[np.unique(tested.mix, return_index=True)[1]][recipe]
        self.tree = KDTree(coordinates(self.mixes, self.mixes))
        conditions = [name for name in inputs if name in tested.numeric and name not in recipe]
        self._conditions = _on_their_scales(tested.X[conditions])

    def nearest(self, X: pd.DataFrame) -> tuple[Floats, Ints]:
        """Give each row's distances to its nearest mixes, and their numbers."""
        count = min(NEIGHBOURS, len(self.mixes))
        return self.tree.query(coordinates(X, self.mixes), k=range(1, count + 1))

    def remoteness(self, X: pd.DataFrame, nearest: Floats | None = None) -> Floats:
        """Join the distance to the nearest mix with how far the test's conditions are untested."""
        nearest = self.nearest(X)[0] if nearest is None else nearest
        low, high = self._conditions.min(), self._conditions.max()
        asked = _on_their_scales(X[self._conditions.columns])
        beyond = (asked - asked.clip(low, high, axis=1)) / (high - low).clip(lower=1)
        return np.sqrt(nearest[:, 0] ** 2 + (beyond**2).sum(axis=1).to_numpy(float))

    def held_out_remoteness(self, splits: Sequence[Split]) -> Floats:
        """Give the distance of each split's test rows, in turn, to its nearest training mix."""
        points, found = self.tree.data, []
        for split in splits:
            trained = KDTree(points[np.unique(self._mix[split.train])])
            tested, mix_of_row = np.unique(self._mix[split.test], return_inverse=True)
            found.append(trained.query(points[tested])[0][mix_of_row])
        return np.concatenate(found)


def coordinates(X: pd.DataFrame, mixes: pd.DataFrame) -> Floats:
    axes = []
    for name, known in mixes.items():
        if pd.api.types.is_numeric_dtype(known):
            spread = known.max() - known.min()
            axes.append((X[name].fillna(known.mean()) / (spread if spread > 0 else 1)).fillna(0))
        else:
            axes += [(X[name] == level) * np.sqrt(0.5) for level in known.dropna().unique()]
    return np.column_stack(axes or [np.zeros(len(X))])


def _on_their_scales(conditions: pd.DataFrame) -> pd.DataFrame:
    if columns.AGE not in conditions:
        return conditions
    return conditions.assign(**{columns.AGE: np.log(conditions[columns.AGE].clip(lower=0.01))})
