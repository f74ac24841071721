"""The sums and ratios that govern concrete, such as w/b, defined once for every feature."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from concrete_bench.arrays import Floats
from concrete_bench.columns import MASS_UNIT
from concrete_bench.concrete.batch import Amount, Batch, Batching, ratio
from concrete_bench.concrete.ingredient import AGGREGATE, BINDER

WATER_BINDER, VOLUME = "w/b", "volume"
LITRES = "l/m³"
LIQUID_BINDER = "liquid/binder"


@dataclass(frozen=True, eq=False)
class Quantity:
    """A sum or ratio that is computed from a mix with no model, such as its binder or its w/b."""

    name: str
    unit: str
    batching: Batching
    #: The numerator and, for a ratio, the denominator.
    of: Callable[[Batch], Amount]
    per: Callable[[Batch], Amount] | None = None
    #: The upper bound, such as 100 for a share.
    most: float = math.inf
    #: Whether the quantity is simply the input called ``name``.
    is_an_input: bool = False

    @classmethod
    def of_input(cls, name: str, unit: str, batching: Batching) -> Quantity:
        """Return the quantity that is one input's own value."""
        return cls(name, unit, batching, lambda batch: batch.figure(name), is_an_input=True)

    def formula(self, inputs: Any) -> Amount:
        """Compute the quantity from a mapping of the inputs' names to values or symbols."""
        batch = self.batching.complete(inputs)
        return ratio(self.of(batch), self.per(batch)) if self.per else self.of(batch)

    def value(self, X: pd.DataFrame) -> Floats:
        """Return the quantity for each row of ``X``."""
        return np.zeros(len(X)) + self.formula(X)

    def excess(self, X: pd.DataFrame, limit: float) -> Floats:
        """Return by how much each row of ``X`` exceeds a limit: numerator − limit × denominator.

        It is negative under the limit and, unlike a ratio, linear in the masses.
        """
        batch = self.batching.complete(X)
        return np.zeros(len(X)) + self.of(batch) - limit * (self.per(batch) if self.per else 1)


def governing(batching: Batching) -> dict[str, Quantity]:
    """Return those of ``w/b``, ``binder`` and ``volume`` that a table gives, by name.

    Activated mixes have ``liquid/binder`` in place of ``w/b``.
    """
    found = []
    if batching.names(BINDER):
        if batching.names("activator"):
            found.append(
                Quantity(LIQUID_BINDER, "", batching, lambda b: b.liquid, lambda b: b.binder)
            )
        elif batching.names("water"):
            found.append(
                Quantity(WATER_BINDER, "", batching, lambda b: b.water, lambda b: b.binder)
            )
        found.append(Quantity(BINDER, MASS_UNIT, batching, lambda b: b.binder))
    if batching.names(AGGREGATE) and batching.names("water", "activator"):
        found.append(Quantity(VOLUME, LITRES, batching, lambda b: b.volume))
    return {quantity.name: quantity for quantity in found}


def mass_of(batching: Batching, name: str, parts: Iterable[str]) -> Quantity:
    """Return the quantity that is the total mass of some parts, in kg/m³."""
    names = list(parts)
    return Quantity(name, MASS_UNIT, batching, lambda batch: batch.mass(names))


def share_of(
    batching: Batching, parts: Iterable[str], whole: Iterable[str], title: str
) -> Quantity:
    """Return the quantity that is ``parts`` in % of ``whole``, whose sum is called ``title``."""
    above, below = list(parts), list(whole)
    name = f"{' + '.join(map(batching.label, above))} in % of {title}"
    most = 100 if set(above) <= set(below) else math.inf
    return Quantity(
        name, "%", batching, lambda b: 100 * b.mass(above), lambda b: b.mass(below), most
    )


def share_of_group(batching: Batching, name: str) -> Quantity:
    """Return the quantity that is a part in % of the binder, or of its class of aggregate."""
    part = batching[name]
    group = part.material_class if part.belongs_to(AGGREGATE) else BINDER
    return share_of(batching, [name], batching.names(group), group.replace("_", " "))
