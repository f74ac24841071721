"""Extraction of age, water, binders and proportions from a table's inputs."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np

from concrete_bench import Batching, Ingredient
from concrete_bench.arrays import Floats
from concrete_bench.columns import AGE, AGGREGATES, STANDARD_AGE, WATER, WATER_BINDER
from concrete_bench_standard.physical.weighing import Weighing

TYPICAL_WATER_BINDER = 0.5
# Stands in for zero wherever an amount or an age divides.
TINY = 1e-9
# As a share of the usual content. One row with no binder must not swamp a ratio's scale.
MIN_BINDER_SHARE = 0.05

# Beyond either limit the main binder must be in a column of another name.
MAX_SHARE_WITHOUT_BINDER = 0.05
MAX_MEDIAN_WATER_BINDER = 2.0


class Recipes:
    """Reads the quantities of Abrams' law from a matrix, with a stand-in for each absent one.

    That matrix is the one that ``to_masses`` makes of a table's inputs.

    Only the methods that are named after age and water depend on those columns, and none of them
    falls when a column rises. Negative amounts count as zero.

    Attributes
    ----------
    binders : list of str
        The binders that training rows contain; empty if they cannot be the whole binder.
    nominal_binder : float
        The binder content that is assumed when ``binders`` is empty.
    """

    def __init__(self, columns: Sequence[str], batching: Batching, training: Floats) -> None:
        self.weighing: Weighing | None = Weighing(columns, batching, training)
        self.columns, self.listed_binders = self.weighing.columns, self.weighing.binders
        self.coarse, self.fine = self.weighing.coarse, self.weighing.fine
        training = self.to_masses(training)
        self.binders = [name for name in self.listed_binders if self.amount(training, name).any()]
        water = float(np.median(self.amount(training, WATER))) if WATER in self else 0.0
        self.nominal_binder = water / TYPICAL_WATER_BINDER or 1.0
        binder = self.total(training, self.binders)
        usual_binder = float(np.median(binder))
        self.least_binder = MIN_BINDER_SHARE * usual_binder
        if (
            np.mean(binder == 0) > MAX_SHARE_WITHOUT_BINDER
            or water > MAX_MEDIAN_WATER_BINDER * usual_binder
        ):
            self.binders = []

    def to_masses(self, matrix: Floats) -> Floats:
        """Convert a table's inputs to the matrix of masses that the other methods take."""
        return self.weighing.apply(matrix) if self.weighing else matrix

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An object saved without a weighing reads the inputs as they are, by their names.
        coarse, fine = ([name] if name in state["columns"] else [] for name in AGGREGATES)
        earlier = {
            "weighing": None,
            "listed_binders": state["binders"],
            "coarse": coarse,
            "fine": fine,
        }
        self.__dict__.update(earlier | state)

    def with_untested_binders(self) -> Recipes:
        """Return a copy whose binders include those that no training row contains."""
        recipes = copy(self)
        recipes.binders = self.listed_binders if self.binders else []
        return recipes

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def missing_quantities(self) -> list[str]:
        """Return which of "water" and "binder" the table lacks, unless it gives w/b itself."""
        if WATER_BINDER in self:
            return []
        missing = [] if WATER in self else ["water"]
        return missing if self.binders else [*missing, "binder"]

    def amount(self, matrix: Floats, name: str) -> Floats:
        """Return the named column, with negative values raised to 0."""
        return np.maximum(matrix[:, self.columns.index(name)], 0)

    def total(self, matrix: Floats, names: Sequence[str]) -> Floats:
        """Return the sum of the named amounts for each row."""
        return sum((self.amount(matrix, name) for name in names), np.zeros(len(matrix)))

    def age(self, matrix: Floats) -> Floats:
        """Return each row's age in days, or 28 if the table has no age."""
        if AGE in self:
            return np.maximum(self.amount(matrix, AGE), TINY)
        return np.full(len(matrix), STANDARD_AGE)

    def binder(self, matrix: Floats) -> Floats:
        """Return each row's total binder, floored above 0, or the nominal content if unknown."""
        if self.binders:
            return np.maximum(self.total(matrix, self.binders), self.least_binder)
        return np.full(len(matrix), self.nominal_binder)

    def shares(self, matrix: Floats) -> Floats:
        """Return each binder's share of the total; one column of ones if none is known."""
        if not self.binders:
            return np.ones((len(matrix), 1))
        amounts = np.column_stack([self.amount(matrix, name) for name in self.binders])
        return amounts / self.binder(matrix)[:, None]

    def aggregate_shares(self, matrix: Floats) -> dict[str, Floats]:
        """Return the share of its class of each aggregate but the first, which is natural."""
        return {
            name: self.amount(matrix, name) / np.maximum(self.total(matrix, names), TINY)
            for names in (self.coarse, self.fine)
            for name in names[1:]
        }

    def ingredient(self, name: str) -> Ingredient:
        """Return what a binder's or an aggregate's column holds."""
        assert self.weighing
        return Batching.from_json(self.weighing.batching)[self.weighing.sums[name][0]]

    def without(self, matrix: Floats, names: Sequence[str]) -> Floats:
        """Return the matrix without the named columns."""
        return matrix[:, [name not in names for name in self.columns]]

    def water(self, matrix: Floats) -> Floats:
        """Return each row's water content, from its column or else as w/b times the binder."""
        if WATER in self:
            return self.amount(matrix, WATER)
        return self.water_binder(matrix) * self.binder(matrix)

    def water_binder(self, matrix: Floats) -> Floats:
        """Return each row's w/b: its column, else water over binder, else a typical value."""
        if WATER_BINDER in self:
            return self.amount(matrix, WATER_BINDER)
        if WATER in self:
            return self.amount(matrix, WATER) / self.binder(matrix)
        return np.full(len(matrix), TYPICAL_WATER_BINDER)

    @property
    def divides_water(self) -> bool:
        """Whether Abrams' law takes its w/b from the water content, and not from a column."""
        return WATER in self and (bool(self.binders) or WATER_BINDER not in self)

    def law_water_binder(self, matrix: Floats) -> Floats:
        """Return each row's w/b as Abrams' law takes it."""
        if self.divides_water:
            return self.water(matrix) / self.binder(matrix)
        return self.water_binder(matrix)

    def law_water(self, matrix: Floats) -> Floats:
        """Return each row's water content as Abrams' law takes it."""
        if self.divides_water:
            return self.water(matrix)
        return self.water_binder(matrix) * self.binder(matrix)


def signed_log1p(doses: Floats) -> Floats:
    """Return sign(x) · log(1 + |x|) of each dose.

    The first kilogram of an admixture does more than the tenth.
    """
    return np.sign(doses) * np.log1p(np.abs(doses))
