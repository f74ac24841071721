"""The standards' margins and limits, from ``conf/standards.yaml``."""

from __future__ import annotations

import math
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat

from concrete_bench.concrete.reference_data import (
    OWN_SOURCE,
    ReferenceModel,
    Sourced,
    merge_and_validate,
    own_data,
    shipped_data,
)

STANDARDS_FILE = "standards.yaml"
EN_206, ACI_318, IS_456 = "EN 206", "ACI 318", "IS 456"

# The bounds here and below catch a figure in % that should be a ratio, which would limit nothing.
_K = Annotated[float, Field(ge=0, le=5)]


class Addition(ReferenceModel):
    """How one addition counts as cement: ``k`` times its mass, within the caps."""

    k: _K
    #: The most that counts, as a multiple of the cement.
    up_to: PositiveFloat | None = None
    #: The k-value in the scheme's ``lesser_k_in`` classes.
    lesser_k: _K | None = None
    #: The most kg/m³ that it may add to the cement content.
    most_for_content: NonNegativeFloat | None = None


class Counting(ReferenceModel):
    """A scheme for counting additions as cement, such as the k-values of EN 206."""

    source: str = OWN_SOURCE
    count: dict[str, Addition]
    #: Whether two additions both count, or only the one that counts for more.
    summed: bool = True
    #: ``lesser_k`` holds in classes that begin so, if they allow a w/c above ``lesser_k_above``.
    lesser_k_in: tuple[str, ...] = ()
    lesser_k_above: float = 0


class MarginFormula(ReferenceModel):
    """A formula for the required mean: times × strength + plus + deviations × deviation."""

    times: PositiveFloat = 1
    plus: float = 0
    deviations: NonNegativeFloat = 0
    assumed_deviation: NonNegativeFloat = 0
    start: float = Field(default=0, alias="from")
    above: float = 0
    below: float = math.inf
    up_to: float = math.inf

    def holds_for(self, strength: float) -> bool:
        """Return whether the formula applies to a specified strength in MPa."""
        return self.start <= strength <= self.up_to and self.above < strength < self.below

    def mean(self, strength: float, deviation: float | None) -> float:
        """Return the required mean. Without a ``deviation``, the assumed one is used."""
        spread = self.assumed_deviation if deviation is None else deviation
        return self.times * strength + self.plus + self.deviations * spread


class Margin(ReferenceModel):
    """A standard's formulas for the required mean, without and with the plant's deviation."""

    source: str = OWN_SOURCE
    usual: tuple[MarginFormula, ...]
    with_deviation: tuple[MarginFormula, ...]
    #: By the number of tests behind a deviation, the factor that enlarges it.
    few_tests: dict[int, PositiveFloat] = {}


class Share(ReferenceModel):
    """A cap on the sum of some additions, as a percentage of the cementitious materials."""

    of: tuple[str, ...]
    percent: Annotated[float, Field(ge=0, le=100)]


class ExposureClass(ReferenceModel):
    """The limits of one exposure class. None means that it has no such limit."""

    source: str = OWN_SOURCE
    max_water_cement: Annotated[float, Field(gt=0, le=1)] | None = None
    min_cement: Annotated[float, Field(ge=50, le=700)] | Literal[0] | None = None
    min_class: str | None = None
    min_class_psi: str | None = None
    min_air: Annotated[float, Field(ge=1, le=20)] | Literal[0] | None = None
    #: What is added to ``min_air``, by the largest aggregate in mm.
    more_air: dict[float, float] = {}
    max_shares: tuple[Share, ...] = ()


class Standard(ReferenceModel):
    """One standard: its strength classes, margin, general limits and exposure classes."""

    additions: str
    classes: tuple[str, ...] = ()
    margin: Margin
    max_cement: Sourced | None = None
    #: What is added to the least cement, by the largest aggregate in mm.
    more_cement: dict[float, float] = {}
    #: The most admixtures, in g for a kg of cement.
    max_admixtures: Sourced | None = None
    #: The litres of admixtures in a cubic metre above which their water counts.
    admixture_water: Sourced | None = None
    exposure: dict[str, ExposureClass]
    #: A sentence on the standard's rules that a design does not check.
    unchecked: str = ""


class Standards(ReferenceModel):
    """The contents of ``standards.yaml``."""

    format: Literal[1]
    additions: dict[str, Counting]
    standards: dict[str, Standard]


def read_standards() -> Standards:
    """Return the shipped standards, amended by the working folder's own file."""
    shipped, own = shipped_data(STANDARDS_FILE), own_data(STANDARDS_FILE)
    return merge_and_validate(Standards, STANDARDS_FILE, shipped, own)
