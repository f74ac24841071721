"""Rules that keep a mix as workable as the tested ones, which a strength model cannot judge."""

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
# With fewer mixes, no volume can be called unusual, and the whole tested range is allowed.
_FEWEST_FOR_A_USUAL_VOLUME = 20


class WorkabilitySpace:
    """The tested mixes as points in the space of water, superplasticizer and paste volume."""

    def __init__(self, ingredients: Ingredients, mixes: pd.DataFrame) -> None:
        self._ingredients = ingredients
        self._plasticizers = [
            n for n in ingredients.names if ingredients.batching[n].material == "superplasticizer"
        ]
        points = self._points(mixes).dropna().drop_duplicates()
        known = Data(points, pd.Series(np.zeros(len(points))), np.arange(len(points)))
        self._neighbours = Neighbours(known, list(points))

    def distance(self, X: pd.DataFrame) -> Floats:
        """Return each mix's distance to the nearest tested one, over their usual spacing."""
        nearest = self._neighbours.space.nearest(self._points(X))[0][:, 0]
        # The floor allows for rounding where all the tested mixes lie at one point.
        return nearest / max(self._neighbours.usual_distance, 1e-3)

    @property
    def rule(self) -> Rule:
        """The rule that a mix lies within the usual spacing of some tested mix."""
        source = "the tested mixes"
        return Rule(COMBINATION, "at most", 1, "usual gaps", source, can_be_relaxed=False)

    def _points(self, X: pd.DataFrame) -> pd.DataFrame:
        batch = self._ingredients.batching.complete(X)
        plasticizers = self._ingredients.amounts(X)[self._plasticizers].add_prefix("dose of ")
        points = pd.DataFrame({"water": batch.liquid}, X.index)
        return points.join(plasticizers).assign(paste=batch.paste).replace(np.inf, np.nan)


def volume_rules(
    ingredients: Ingredients, mixes: pd.DataFrame, is_generated: bool
) -> Iterator[Rule]:
    """Yield the lower and upper limits on a mix's volume.

    Without them a search would find the mix that fills least, which saves CO₂ only on paper. A
    generated mix is held near the median volume, and a user's candidate to the tested range.
    """
    if not ingredients.are_all_listed or ingredients.batching.is_relative:
        return
    volume = governing(ingredients.batching)[VOLUME]
    volumes = pd.Series(volume.value(mixes)).dropna()
    low, high, source = volumes.min(), volumes.max(), "the tested mixes' range"
    # The tested range never binds, since no blend can leave it. The band round the median gets a
    # small threshold, since any mix is close to both of its ends.
    binding_share = 0.0
    if is_generated and len(volumes) >= _FEWEST_FOR_A_USUAL_VOLUME:
        median = volumes.quantile(0.5, "nearest")
        low, high = (median * (1 + sign * _VOLUME_TOLERANCE) for sign in (-1, 1))
        source = f"within {_VOLUME_TOLERANCE:.0%} of the tested mixes' median"
        binding_share = _VOLUME_TOLERANCE / 20
    least = Rule.on(volume, "at least", float(np.floor(low)), source)
    yield (least := replace(least, binding_share=binding_share))
    yield replace(least, sense="at most", limit=float(np.ceil(high)))
