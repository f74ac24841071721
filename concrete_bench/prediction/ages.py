"""The ages at which a table was tested, and what can be assured at the others."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench.arrays import Floats
from concrete_bench.columns import AGE
from concrete_bench.core.data.rows import Data

# Ages within this factor count as one, such as 90 and 91 days.
_SAME_AGE = 1.1
# A curve is trusted between tested ages that are within this factor, as 7 and 28 days are.
_WIDEST_STEP = 4 * _SAME_AGE


class TestedAges:
    """The youngest and oldest ages of a table, and those between at which several mixes broke."""

    __test__ = False  # Otherwise pytest would collect it, because of its name.

    def __init__(self, training: Data) -> None:
        ages = training.X.get(AGE, pd.Series(np.nan, training.X.index))
        tests = pd.DataFrame({AGE: ages, "mix": training.mix})[ages > 0].drop_duplicates()
        every = np.sort(tests[AGE].to_numpy())
        near = np.searchsorted(every, every * _SAME_AGE) - np.searchsorted(every, every / _SAME_AGE)
        self.ages = np.unique(np.r_[every[:1], every[near > 1], every[-1:]])

    def around(self, ages: Floats) -> tuple[Floats, Floats]:
        """Return the tested ages on each side of each age; beyond an end, that end twice."""
        after = np.searchsorted(self.ages, ages)
        return self.ages.take(after - 1, mode="clip"), self.ages.take(after, mode="clip")

    def are_in_a_gap(self, ages: Floats) -> NDArray[np.bool_]:
        """Return which ages lie between tested ones that are too far apart to tell the curve."""
        if not len(self.ages):
            return np.zeros(len(ages), bool)
        before, after = self.around(ages)
        is_apart = (ages > before * _SAME_AGE) & (ages < after / _SAME_AGE)
        return is_apart & (after > _WIDEST_STEP * before)

    def describe_gap(self, age: float) -> str:
        """Return a phrase on the gap that an age lies in."""
        (before,), (after,) = self.around(np.array([age]))
        return f"too few tests between {before:g} and {after:g} days"

    def are_untested(self, ages: Floats) -> NDArray[np.bool_]:
        """Return which ages lie in a gap, or beyond the tested ones."""
        if not len(self.ages):
            return np.zeros(len(ages), bool)
        return self.are_in_a_gap(ages) | (ages < self.ages[0]) | (ages > self.ages[-1])

    def assured(
        self, X: pd.DataFrame, bounds_at: Callable[[pd.DataFrame], pd.DataFrame]
    ) -> pd.DataFrame:
        """Return the lower bounds that those at tested ages imply for mixes at untested ones.

        Concrete gains ever more slowly, so between two ages it stays above the straight line, and
        after the last it keeps what it had. Before the first, it is taken to gain as the square of
        its age, which allows for a late start.
        """
        ages = X[AGE].to_numpy()
        before, after = self.around(ages)
        early, late = (bounds_at(X.assign(**{AGE: age})) for age in (before, after))
        share = np.divide(ages - before, after - before, np.zeros(len(X)), where=after > before)
        on_the_line = early + (late - early).mul(share, axis=0)
        return on_the_line.mul(np.minimum(ages / before, 1) ** 2, axis=0)
