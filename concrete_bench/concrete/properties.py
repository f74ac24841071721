"""The properties that a target can measure, with their units, limits and trends."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from concrete_bench.columns import STRENGTH_UNIT

#: 1 if a property rises, -1 if it falls, and 0 if there is no rule.
Direction = Literal[-1, 0, 1]


@dataclass(frozen=True)
class Property:
    """A measurable property of concrete, such as its compressive strength or its slump.

    Attributes
    ----------
    name : str
        The name that a card uses.
    title : str
        The name in running text.
    units : mapping of str to float
        The units that it is measured in, the usual one first, each as a multiple of that one.
    most : float
        The largest plausible single result, in the usual unit.
    most_typical : float
        The largest plausible median. A table with a larger one is in another unit than it seems.
    with_water, with_age : {-1, 0, 1}
        Whether it falls (-1) or rises (1) with more water, and with age; 0 if there is no rule.

    Examples
    --------
    >>> slump = Property("slump", "slump", {"mm": 1.0, "cm": 10.0}, most=900, with_water=1)
    >>> slump.unit, slump.greatest("cm")
    ('mm', 90.0)
    """

    name: str
    title: str
    units: Mapping[str, float]
    most: float = math.inf
    most_typical: float = math.inf
    with_water: Direction = 0
    with_age: Direction = 0

    @property
    def unit(self) -> str:
        """The usual unit; empty if the property has none."""
        return next(iter(self.units), "")

    def greatest(self, unit: str) -> float:
        """Return the largest plausible result in a given unit.

        Parameters
        ----------
        unit : str
            The unit of the result.

        Returns
        -------
        float
            Infinity if the unit is not among ``units``.
        """
        return self.most / self.units[unit] if unit in self.units else math.inf

    def is_plausible(self, median: float, unit: str) -> bool:
        """Return whether a table's median result is plausible in a given unit.

        Parameters
        ----------
        median : float
            The median of the results.
        unit : str
            The unit that they seem to be in.

        Returns
        -------
        bool
            False if the median is above ``most_typical``. True for a unit that is not known.
        """
        return not median * self.units.get(unit, 0) > self.most_typical


_STRESS, _LENGTH = {STRENGTH_UNIT: 1.0}, {"mm": 1.0, "cm": 10.0, "in": 25.4}

COMPRESSIVE = Property("compressive", "compressive strength", _STRESS, 300, 250, -1, 1)
OTHER = Property("other", "another property", {})
#: Each ``Property``, by its name, as in ``PROPERTIES["slump"]``.
PROPERTIES = {
    found.name: found
    for found in (
        COMPRESSIVE,
        Property("splitting", "splitting strength", _STRESS, 50, 40, -1, 1),
        Property("flexural", "flexural strength", _STRESS, 100, 80, -1, 1),
        Property("modulus", "elastic modulus", {"GPa": 1, STRENGTH_UNIT: 0.001}, 90, 80, -1, 1),
        # The cone is 300 mm high. Flowing mixes often have their spread in the same column.
        Property("slump", "slump", _LENGTH, 900, 900, 1),
        Property("flow", "flow", _LENGTH, 1000, 1000, 1),
        Property("chloride", "chloride permeability", {"coulombs": 1}, 30_000, 20_000, 1, -1),
        Property("shrinkage", "shrinkage", {"με": 1, "%": 10_000}, 10_000, 5_000, 1, 1),
        OTHER,
    )
}
STRENGTHS = ("compressive", "splitting", "flexural")
