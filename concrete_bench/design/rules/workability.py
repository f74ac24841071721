"""Rules that keep a mix like those which could be cast, since a model cannot see a dry one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from concrete_bench.arrays import Floats
from concrete_bench.concrete.quantities import VOLUME, governing
from concrete_bench.core.data.rows import Data
from concrete_bench.design.ingredients import Ingredients
from concrete_bench.design.rules.rule import Rule
from concrete_bench.prediction.domain import Neighbours

COMBINATION = "distance to tested water, superplasticizer and paste"
_VOLUME_TOLERANCE = 0.01
# Among fewer mixes, none can be called the odd one.
_FEWEST_FOR_A_USUAL_VOLUME = 20


class Combinations:
    """Where the tested mixes lie in water, superplasticizer and volume of paste."""

    def __init__(self, ingredients: Ingredients, mixes: pd.DataFrame) -> None:
        self._ingredients = ingredients
        self._plasticizers = [
            n for n in ingredients.names if ingredients.batching[n].material == "superplasticizer"
        ]
        points = self._points(mixes).dropna().drop_duplicates()
        known = Data(points, pd.Series(np.zeros(len(points))), np.arange(len(points)))
        self._neighbours = Neighbours(known, list(points))

    def distance(self, X: pd.DataFrame) -> Floats:
        """In usual gaps between tested mixes."""
        nearest = self._neighbours.space.nearest(self._points(X))[0][:, 0]
        # A table of one combination has no gaps, and its weights are rounded.
        return nearest / max(self._neighbours.usual_distance, 1e-3)

    @property
    def rule(self) -> Rule:
        source = "the tested mixes"
        return Rule(COMBINATION, "at most", 1, "usual gaps", source, can_be_relaxed=False)

    def _points(self, X: pd.DataFrame) -> pd.DataFrame:
        batch = self._ingredients.batching.complete(X)
        plasticizers = self._ingredients.amounts(X)[self._plasticizers].add_prefix("dose of ")
        points = pd.DataFrame({"water": batch.liquid}, X.index)
        return points.join(plasticizers).assign(paste=batch.paste).replace(np.inf, np.nan)


def volume_rules(ingredients: Ingredients, mixes: pd.DataFrame, is_ours: bool) -> Iterator[Rule]:
    """A search would find the mix that fills least, which saves CO₂ only on paper.

    So a mix that ``is_ours`` is held to the usual volume, and a user's own to the tested range.
    """
    if not ingredients.are_all_listed or ingredients.batching.is_relative:
        return
    volume = governing(ingredients.batching)[VOLUME]
    volumes = pd.Series(volume.value(mixes)).dropna()
    low, high, source = volumes.min(), volumes.max(), "the tested mixes' range"
    # No blend can leave the range, and any mix is close to both ends of so narrow a band.
    binding_share = 0.0
    if is_ours and len(volumes) >= _FEWEST_FOR_A_USUAL_VOLUME:
        median = volumes.quantile(0.5, "nearest")
        low, high = (median * (1 + sign * _VOLUME_TOLERANCE) for sign in (-1, 1))
        source = f"within {_VOLUME_TOLERANCE:.0%} of the tested mixes' median"
        binding_share = _VOLUME_TOLERANCE / 20
    least = Rule.on(volume, "at least", float(np.floor(low)), source)
    yield (least := replace(least, binding_share=binding_share))
    yield replace(least, sense="at most", limit=float(np.ceil(high)))
