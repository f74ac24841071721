"""What is expected of a mix before any result is seen: the textbook's laws, in round numbers."""

from __future__ import annotations

import numpy as np

from concrete_bench import Property
from concrete_bench.arrays import Floats
from concrete_bench_standard.physical import curves
from concrete_bench_standard.physical.recipes import Recipes

#: Bolomey's law, by which strength follows binder over water: the slope of log strength by log
#: water at each knot, which steepens as in Abrams' law.
WATER_SLOPES = np.array([-0.7, -1.1, -1.4])
#: The share of that slope that is expected where cement is not the main binder.
ACTIVATED_SHARE = 0.3
#: The power of the compressive strength that a property follows, as in the design codes.
POWERS = {"compressive": 1.0, "splitting": 0.7, "flexural": 0.6, "modulus": 0.35}

#: Additions that work in small doses. They raise log strength by up to this much, and by half of it
#: at this share of the binder.
REACTIVE = ("silica_fume", "metakaolin", "nano_silica")
REACTIVE_GAIN, HALF_REACTIVE_SHARE = 0.2, 0.1
#: By an addition's material or kind, the effect of its share of the binder, and of that squared, on
#: log strength at 28 days; and how much it steepens the gain with age.
ADDITIONS = {
    "fly_ash": (-0.35, -0.85, 1.0),
    "hydraulic": (0.0, -0.45, 0.8),
    "pozzolanic": (0.0, -1.0, 1.0),
    "filler": (-0.7, -0.8, 0.0),
    "": (-0.3, -0.8, 0.5),
}
#: The effect of a binder that is all slag, in place of others, on an activated mix.
ACTIVATED_SLAG = 0.5
#: The effect on log strength of replacing all the natural aggregate of a class.
AGGREGATES = {
    "recycled_coarse_aggregate": -0.15,
    "recycled_fine_aggregate": -0.15,
    "lightweight_aggregate": -0.35,
    "lightweight_sand": -0.25,
    "crumb_rubber": -1.5,
    "rubber_chips": -1.5,
}
# With less cement than this in the usual mix, additions do not act as they do in Portland concrete.
_MIN_CEMENT_SHARE = 0.2


class Prior:
    """The expected coefficients of each mix's curves, for the logarithm of a property.

    A property that does not follow strength gets only the directions of its slopes.
    """

    def __init__(self, recipes: Recipes, training: Floats, measured: Property) -> None:
        self.recipes, self.power = recipes, POWERS.get(measured.name, 0.0)
        self.with_water, self.with_age = measured.with_water, measured.with_age
        self.is_portland = not recipes.binders or bool(
            recipes.binders[0] == "cement"
            and np.median(recipes.shares(training)[:, 0]) > _MIN_CEMENT_SHARE
        )

    def coefficients(self, masses: Floats) -> Floats:
        """Return a row of coefficients for each mix. They depend on neither water nor age."""
        found = np.zeros((len(masses), curves.SIZE))
        if not self.power:
            found[:, curves.WATER_SLOPES] = self.with_water
            found[:, curves.AGE_SLOPES] = self.with_age * curves.USUAL_GAINS
            return found
        recipes, slopes = self.recipes, WATER_SLOPES * (1 if self.is_portland else ACTIVATED_SHARE)
        level, gain = self._effects_of_additions(masses)
        for name, share in recipes.aggregate_shares(masses).items():
            level += AGGREGATES.get(recipes.ingredient(name).material, 0) * share
        level -= np.median(slopes) * np.log(recipes.binder(masses))
        found[:, curves.LEVEL] = level[:, None]
        found[:, curves.WATER_SLOPES] = slopes
        found[:, curves.AGE_SLOPES] = np.outer(gain, curves.USUAL_GAINS)
        return self.power * found

    def _effects_of_additions(self, masses: Floats) -> tuple[Floats, Floats]:
        """Return the additions' effect on each mix's log strength, and their factor on its gain."""
        level, gain = np.zeros(len(masses)), np.ones(len(masses))
        for name, share in zip(self.recipes.binders, self.recipes.shares(masses).T, strict=False):
            binder = self.recipes.ingredient(name)
            if not self.is_portland:
                level += ACTIVATED_SLAG * share if binder.material == "slag" else 0
            elif binder.material in REACTIVE:
                level += REACTIVE_GAIN * share / (share + HALF_REACTIVE_SHARE)
            elif binder.material_class == "addition":
                linear, square, steepening = ADDITIONS.get(binder.material, ADDITIONS[binder.kind])
                level += linear * share + square * share**2
                gain += steepening * share
        return level, gain
