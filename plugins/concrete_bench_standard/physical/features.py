"""The description of rows that the Gaussian processes work on."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from concrete_bench import Property
from concrete_bench.arrays import Floats, Ints
from concrete_bench.columns import AGE, STANDARD_AGE, SUPERPLASTICIZER, WATER, WATER_BINDER
from concrete_bench_standard.physical import curves
from concrete_bench_standard.physical.recipes import TINY, Recipes, signed_log1p
from concrete_bench_standard.physical.textbook import HALF_REACTIVE_SHARE, REACTIVE, Prior

# A coordinate's scale is its standard deviation combined with one of these, so that a small
# difference between a few mixes does not seem large.
MIN_PROPORTION_SPREAD, MIN_INPUT_SPREAD = 0.07, 0.05
# The dose, as a share of the binder, that has half of a superplasticizer's greatest effect.
_HALF_DOSE = 0.01


@dataclass
class Rows:
    """Some rows, as ``Features`` describes them. Only ``basis`` depends on a constrained input."""

    #: Where each row's mix lies: its standardised proportions and other inputs.
    coordinates: Floats
    #: The amounts by which a series is recognised.
    amounts: Floats
    #: The prior's coefficients, and what multiplies them; see ``curves``.
    prior: Floats
    basis: Floats

    def take(self, rows: Ints | slice) -> Self:
        return type(self)(*(values[rows] for values in vars(self).values()))


class Features:
    """Describes rows of masses, with scales that are learned from the training rows.

    Water and age enter through the curves' basis if the property has a direction for them, and
    otherwise as coordinates like any other input.

    Attributes
    ----------
    signs : ndarray
        The sign that each coefficient must have; 0 for any.
    """

    def __init__(
        self, recipes: Recipes, training: Floats, is_own: NDArray[np.bool_], measured: Property
    ) -> None:
        self.recipes, self.prior = recipes, Prior(recipes, training, measured)
        self.signs = np.zeros(curves.SIZE)
        self.signs[curves.WATER_SLOPES] = measured.with_water
        self.signs[curves.AGE_SLOPES] = measured.with_age
        self.constrained = [WATER, WATER_BINDER] if measured.with_water else []
        self.constrained += [AGE] if measured.with_age else []
        # Among many borrowed rows, a material that only the user's hold must not seem extreme.
        parts = (slice(None), is_own)
        sizes = [np.abs(self._inputs(training[rows])).mean(axis=0) for rows in parts]
        self.typical = np.maximum(np.max(sizes, axis=0), TINY)
        self.usual_water = max(np.median(recipes.law_water(training)), TINY)
        self.usual_aggregate = max(np.mean(self._aggregate(training)), TINY)

        raw, inputs = self._raw_coordinates(training), len(self.typical)
        is_input = np.arange(raw.shape[1]) < inputs
        floors = np.where(is_input, MIN_INPUT_SPREAD, MIN_PROPORTION_SPREAD)
        self.centre = raw[is_own].mean(axis=0)
        spreads = [np.sqrt(np.mean((raw[rows] - self.centre) ** 2, axis=0)) for rows in parts]
        self.scale = np.hypot(np.max(spreads, axis=0), floors)
        # An effect is followed only a little beyond the training range.
        self.low, self.high = raw.min(axis=0) - self.scale, raw.max(axis=0) + self.scale
        self.kept = np.ptp(raw, axis=0) > TINY
        self.kept[inputs] = True  # The binder, so that there is always one.

    def describe(self, masses: Floats) -> Rows:
        """Return the description of some rows."""
        recipes, raw = self.recipes, np.clip(self._raw_coordinates(masses), self.low, self.high)
        log_water = np.log(np.maximum(recipes.law_water(masses), TINY) / self.usual_water)
        basis = curves.basis(log_water, np.log(recipes.age(masses) / STANDARD_AGE))
        basis[:, 1:] *= self.signs[1:] != 0
        # A series that replaces cement or stone keeps their totals, which therefore stand for them.
        others = recipes.without(
            masses, [*self.constrained, *recipes.binders[:1], *recipes.coarse[:1]]
        )
        return Rows(
            coordinates=((raw - self.centre) / self.scale)[:, self.kept],
            amounts=np.c_[others, recipes.binder(masses), recipes.total(masses, recipes.coarse)],
            prior=self.prior.coefficients(masses),
            basis=basis,
        )

    def _inputs(self, masses: Floats) -> Floats:
        """Return the free inputs, with each natural aggregate and what replaces it as one."""
        recipes, inputs = self.recipes, masses.copy()
        for names in (recipes.coarse, recipes.fine):
            if len(names) > 1:
                inputs[:, recipes.columns.index(names[0])] = recipes.total(masses, names)
        return recipes.without(inputs, self.constrained)

    def _aggregate(self, masses: Floats) -> Floats:
        return self.recipes.total(masses, [*self.recipes.coarse, *self.recipes.fine])

    def _raw_coordinates(self, masses: Floats) -> Floats:
        """Return the free inputs, the binder, and then the proportions by which mixes are made."""
        recipes, binder = self.recipes, self.recipes.binder(masses)
        found = [signed_log1p(self._inputs(masses) / self.typical), np.log(binder)]
        shares = list(zip(recipes.binders, recipes.shares(masses).T, strict=False))
        # Of two shares, the second tells all.
        for name, share in shares[1:] if len(shares) <= 2 else shares:
            is_reactive = recipes.ingredient(name).material in REACTIVE
            found.append(share / (share + HALF_REACTIVE_SHARE) if is_reactive else share)
        if SUPERPLASTICIZER in recipes and recipes.binders:
            dose = recipes.amount(masses, SUPERPLASTICIZER) / binder
            found.append(dose / (dose + _HALF_DOSE) / 2)
        found += [share / 2 for share in recipes.aggregate_shares(masses).values()]
        if recipes.coarse and recipes.fine:
            aggregate = np.maximum(self._aggregate(masses), TINY)
            sand = recipes.total(masses, recipes.fine) / aggregate
            found += [aggregate / self.usual_aggregate, sand]
        return np.column_stack(found)
