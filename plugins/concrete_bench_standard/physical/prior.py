"""The prior on log strength: its linear terms, and how their slopes vary between laboratories."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from concrete_bench.arrays import Floats
from concrete_bench.columns import STANDARD_AGE, WATER_BINDER
from concrete_bench_standard.physical.ordering import round_to_single
from concrete_bench_standard.physical.recipes import Recipes

#: Log strength is linear in these. ``early`` and ``late`` are 0 on the other side of 28 days.
COMPOSITION_TERMS = (
    *("slag", "slag²", "fly_ash", "fly_ash²"),
    *("silica_fume", "binder", "superplasticizer"),
)
GAIN_TERMS = ("", " × slag", " × fly_ash")
TERMS = (
    "dryness",
    *COMPOSITION_TERMS,
    *(period + term for period in ("early", "late") for term in GAIN_TERMS),
)
#: The grid of a laboratory's hyperparameters: the standard deviation of a mix's own error in log
#: strength, that of smooth departures from the law, and a factor on the spread of its slopes.
LEVELS = {
    "noise": (0.012, 0.03, 0.06, 0.12, 0.25),
    "departure": (0.02, 0.06, 0.13, 0.28),
    "straying": (0.45, 1.0, 2.2),
}

# The doses, as shares of the binder, that have half of the greatest effect.
HALF_SILICA_FUME, HALF_SUPERPLASTICIZER = 0.1, 0.005
# With less cement than this in the usual mix, additions do not act as they do in Portland concrete.
MIN_CEMENT_SHARE = 0.2
MAX_WATER_BINDER = 3.0
#: The ends of the stages of the age curve, in days: mostly the usual ages of testing.
STAGE_ENDS = (0.25, 3, 7, 14, STANDARD_AGE, 56, 90, 36_500)


@dataclass
class Prior:
    """A normal prior on each term's slope, and a discrete prior on the hyperparameters."""

    #: Over laboratories, the mean and the standard deviation of each term's slope.
    means: Floats
    spreads: Floats
    #: For each hyperparameter in ``LEVELS``, the probability of each of its values.
    probabilities: list[Floats]


class Terms:
    """The prior's features, ``TERMS``, as computed from a table. One that the table lacks is 0."""

    def __init__(self, recipes: Recipes, training: Floats) -> None:
        has_cement = recipes.binders[:1] == ["cement"]
        self.recipes = recipes = recipes.with_untested_binders()
        self.is_portland = has_cement and bool(
            np.median(recipes.shares(training)[:, 0]) >= MIN_CEMENT_SHARE
        )
        is_percent = np.median(recipes.water_binder(training)) > MAX_WATER_BINDER
        self.ratio_unit = 100.0 if is_percent else 1.0
        self.usual_binder = float(np.median(recipes.binder(training)))

    @property
    def prior_applies(self) -> bool:
        """Whether the table is of Portland concrete, on which the prior was learned.

        A table that gives w/b, and no amount of binder, is assumed to be.
        """
        return self.is_portland or (WATER_BINDER in self.recipes and not self.recipes.binders)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The names of the amounts that the terms account for."""
        known = ("cement", "slag", "fly_ash", "silica_fume", "superplasticizer")
        return known if self.is_portland else ()

    def all(self, matrix: Floats) -> Floats:
        """Return one column for each of ``TERMS``."""
        gains = self.gains(matrix)
        early, late = (period[:, None] * gains for period in self.maturity(matrix))
        return np.c_[self.dryness(matrix), self.composition(matrix), early, late]

    def composition(self, matrix: Floats) -> Floats:
        """Return one column for each of ``COMPOSITION_TERMS``."""
        slag, ash, fume, plasticizer = (
            self._share(matrix, name)
            for name in ("slag", "fly_ash", "silica_fume", "superplasticizer")
        )
        return np.column_stack(
            [
                *(slag, slag**2, ash, ash**2),
                fume / (fume + HALF_SILICA_FUME),
                np.log(self.recipes.binder(matrix) / self.usual_binder),
                plasticizer / (plasticizer + HALF_SUPERPLASTICIZER),
            ]
        )

    def gains(self, matrix: Floats) -> Floats:
        """Return the columns that multiply the age terms: 1, and the slag and fly ash shares."""
        shares = (self._share(matrix, name) for name in ("slag", "fly_ash"))
        return np.column_stack([np.ones(len(matrix)), *shares])

    def dryness(self, matrix: Floats) -> Floats:
        """Return minus the w/b ratio, so that strength rises with this term."""
        water_binder = self.recipes.water_binder(matrix) / self.ratio_unit
        return -np.minimum(water_binder, MAX_WATER_BINDER)

    def maturity(self, matrix: Floats) -> tuple[Floats, Floats]:
        """Return the early and the late age term, both of which are 0 at 28 days."""
        return _maturity(self.recipes.age(matrix))

    def stages(self, matrix: Floats) -> Floats:
        """Split the sum of the age terms at ``STAGE_ENDS``, into one column for each stage."""
        ends = np.add(*_maturity(np.array(STAGE_ENDS)))
        reached = np.clip(np.add(*self.maturity(matrix))[:, None], ends[:-1], ends[1:])
        return reached - np.clip(0, ends[:-1], ends[1:])

    def _share(self, matrix: Floats, name: str) -> Floats:
        """Return an ingredient's ratio to the binder, at most 1; 0 if absent or not Portland."""
        if not (self.is_portland and name in self.recipes):
            return np.zeros(len(matrix))
        return np.minimum(self.recipes.amount(matrix, name) / self.recipes.binder(matrix), 1)


def _maturity(days: Floats) -> tuple[Floats, Floats]:
    """Return Eurocode 2's age term before 28 days, and the log of age after."""
    age = np.clip(days, STAGE_ENDS[0], STAGE_ENDS[-1]) / STANDARD_AGE
    return np.minimum(1 - np.sqrt(1 / age), 0), np.maximum(np.log(round_to_single(age)), 0)
