"""Two descriptions of a table's rows, by amounts and by proportions, whose errors partly cancel."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from concrete_bench.arrays import Floats
from concrete_bench.columns import AGE, WATER, WATER_BINDER
from concrete_bench_standard.physical.recipes import Recipes

CONSTRAINED = (AGE, WATER, WATER_BINDER)


@dataclass
class SurfaceInputs:
    """The inputs of a monotone surface, with one entry for each row.

    Only ``water`` and ``age`` may depend on water or age. ``water`` may be on any scale: ``water /
    binder`` is the water-binder ratio.
    """

    composition: Floats
    shares: Floats
    binder: Floats
    water: Floats
    age: Floats

    def take(self, rows: NDArray[np.intp] | slice) -> Self:
        return type(self)(*(values[rows] for values in vars(self).values()))

    @property
    def law_arguments(self) -> tuple[Floats, Floats, Floats]:
        """The arguments of ``AbramsLaw.strength``: binder shares, w/b and age."""
        return self.shares, self.water / self.binder, self.age


def composition(recipes: Recipes, matrix: Floats, omitted: tuple[str, ...] = ()) -> Floats:
    """Return the inputs other than age and water, and the proportions that follow from them."""
    return np.c_[recipes.without(matrix, (*CONSTRAINED, *omitted)), recipes.proportions(matrix)]


def by_amount(recipes: Recipes, matrix: Floats) -> SurfaceInputs:
    """Return the rows described by all their amounts, with water as a content."""
    return SurfaceInputs(
        composition=composition(recipes, matrix),
        shares=recipes.shares(matrix),
        binder=recipes.binder(matrix),
        water=recipes.water(matrix),
        age=recipes.age(matrix),
    )


def by_proportion(recipes: Recipes, matrix: Floats) -> SurfaceInputs:
    """Return the rows with proportions in place of their main amounts, and water as w/b."""
    return SurfaceInputs(
        composition=composition(recipes, matrix, tuple(recipes.in_proportions())),
        shares=recipes.shares(matrix),
        binder=np.ones(len(matrix)),
        water=recipes.water_binder(matrix),
        age=recipes.age(matrix),
    )


VIEWS = {"amounts": by_amount, "proportions": by_proportion}
