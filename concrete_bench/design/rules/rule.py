"""A constraint on a mix, with its slack and its violation."""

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
    """A constraint: one measure of a mix must be at least, at most or exactly a limit."""

    #: The column of a table of measures that it limits.
    name: str
    sense: Sense
    limit: float
    unit: str
    source: str
    #: How to compute that measure, if it follows from the inputs with no model.
    quantity: Quantity | None = None
    #: Whether a user can change it.
    can_be_relaxed: bool = True
    #: What violations are relative to if the limit is 0.
    span: float = 1.0
    #: It binds if its slack is under this share of its scale.
    binding_share: float = 0.005
    #: For a limit that the user gave, the setting that gave it, such as ``at_most``.
    setting: str = ""

    @classmethod
    def on(
        cls, quantity: Quantity, sense: Sense, limit: float, source: str, span: float = 1
    ) -> Rule:
        """Return a rule on a quantity that follows from the inputs, with no model."""
        return cls(quantity.name, sense, limit, quantity.unit, source, quantity, span=span)

    @property
    def scale(self) -> float:
        """What slack and violation are relative to: the limit, or ``span`` if that is 0."""
        return abs(self.limit) or self.span

    def slack(self, measures: pd.DataFrame) -> Floats:
        """Return each mix's distance from the limit, which is negative if it breaks the rule."""
        excess = measures[self.name].to_numpy(float) - self.limit
        if self.sense == "exactly":
            return np.minimum(ROUNDING * abs(self.limit) - np.abs(excess), 0)
        return excess if self.sense == "at least" else -excess

    def binds(self, measures: pd.DataFrame) -> NDArray[np.bool_]:
        """Return which mixes are at the limit. A fixed value or a banned ingredient never binds."""
        is_given = self.sense == "exactly" or (self.sense == "at most" and self.limit == 0)
        return (self.slack(measures) < self.binding_share * self.scale) & (not is_given)

    def violation(self, measures: pd.DataFrame) -> Floats:
        """Return each mix's violation as a share of ``scale``: 0 if none, and 1 if unknown."""
        share = np.nan_to_num(-self.slack(measures) / self.scale, nan=1, posinf=1e3, neginf=0)
        return np.where(share > _FLOATING_POINT, share, 0)


def total_violation(rules: Iterable[Rule], measures: pd.DataFrame) -> Floats:
    """Return the sum of each mix's relative violations of the rules."""
    return sum((rule.violation(measures) for rule in rules), np.zeros(len(measures)))


def is_feasible(rules: Iterable[Rule], measures: pd.DataFrame) -> NDArray[np.bool_]:
    """Return which mixes keep all the rules."""
    return total_violation(rules, measures) == 0


def linear_measures(rules: Iterable[Rule], X: pd.DataFrame) -> pd.DataFrame:
    """Return the measures of the linear rules, with a row for each mix."""
    return pd.DataFrame({r.name: r.quantity.value(X) for r in rules if r.quantity}, X.index)


def linear_rules(rules: Iterable[Rule]) -> list[Rule]:
    """Return the rules that need no model. Those limit sums and ratios of the inputs."""
    return [rule for rule in rules if rule.quantity]
