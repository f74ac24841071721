"""A limit that a mix must keep, and by how much it does."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench.arrays import Floats
from concrete_bench.concrete.quantities import Quantity

Sense = Literal["at least", "at most", "exactly"]

_FLOATING_POINT = 1e-9
#: Weights are rounded, so a ratio or a sum is fixed only to within this share.
ROUNDING = 0.002
#: The source of a rule that the user gave.
YOUR_LIMIT = "your own limit"


@dataclass(frozen=True, eq=False)
class Rule:
    #: The column of a table of measures that it limits.
    name: str
    sense: Sense
    limit: float
    unit: str
    source: str
    #: What it limits, if that follows from the inputs with no model.
    quantity: Quantity | None = None
    #: Whether a user can change it.
    can_be_relaxed: bool = True
    #: The size of a whole breach, where the limit is 0.
    span: float = 1.0
    #: It binds if its slack is under this share of its limit.
    binding_share: float = 0.005

    @classmethod
    def on(
        cls, quantity: Quantity, sense: Sense, limit: float, source: str, span: float = 1
    ) -> Rule:
        return cls(quantity.name, sense, limit, quantity.unit, source, quantity, span=span)

    @property
    def scale(self) -> float:
        return abs(self.limit) or self.span

    def slack(self, measures: pd.DataFrame) -> Floats:
        """Negative for a mix that breaks the rule."""
        excess = measures[self.name].to_numpy(float) - self.limit
        if self.sense == "exactly":
            return np.minimum(ROUNDING * abs(self.limit) - np.abs(excess), 0)
        return excess if self.sense == "at least" else -excess

    def binds(self, measures: pd.DataFrame) -> NDArray[np.bool_]:
        """A value that is fixed, or an ingredient that is ruled out, has no slack to speak of."""
        is_given = self.sense == "exactly" or (self.sense == "at most" and self.limit == 0)
        return (self.slack(measures) < self.binding_share * self.scale) & (not is_given)

    def breach(self, measures: pd.DataFrame) -> Floats:
        """As a share of the limit; 0 for a mix that keeps it. What is not known is not kept."""
        share = np.nan_to_num(-self.slack(measures) / self.scale, nan=1, posinf=1e3, neginf=0)
        return np.where(share > _FLOATING_POINT, share, 0)


def total_breach(rules: Iterable[Rule], measures: pd.DataFrame) -> Floats:
    return sum((rule.breach(measures) for rule in rules), np.zeros(len(measures)))


def keep(rules: Iterable[Rule], measures: pd.DataFrame) -> NDArray[np.bool_]:
    return total_breach(rules, measures) == 0


def linear_measures(rules: Iterable[Rule], X: pd.DataFrame) -> pd.DataFrame:
    """Work out what these rules limit, where that needs no model."""
    return pd.DataFrame({r.name: r.quantity.value(X) for r in rules if r.quantity}, X.index)


def are_linear(rules: Iterable[Rule]) -> list[Rule]:
    return [rule for rule in rules if rule.quantity]
