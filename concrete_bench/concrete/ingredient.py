"""The description of one input of a table: its material, and the basis of its values."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from concrete_bench.concrete.materials import Material, MaterialClass, shipped_materials
from concrete_bench.concrete.units import Measure, measure_of

#: The two bases of an absolute amount: a cubic metre, or one batch of any size.
PER_CUBIC_METRE, PER_BATCH = "m3", "batch"
#: The basis of a share of the concrete's volume, as for fibres and air.
OF_VOLUME = "volume"
#: The basis of a text column that names the type of its material, such as the type of cement.
KIND = "kind"

BINDER, AGGREGATE = "binder", "aggregate"
#: The groups that span several classes. Any other group is one class.
GROUPS: dict[str, tuple[MaterialClass, ...]] = {
    BINDER: ("cement", "addition"),
    AGGREGATE: ("fine_aggregate", "coarse_aggregate"),
}
#: The classes without which there is no concrete.
BULK_CLASSES = (*GROUPS[BINDER], "water", *GROUPS[AGGREGATE])
#: The materials of plain concrete, which the others join or replace.
PLAIN_MATERIALS = ("cement", "blended_cement", "water", AGGREGATE, *GROUPS[AGGREGATE])
#: Generic materials, which give only a class. Two columns with one of these may differ in material.
VAGUE_MATERIALS = (
    "addition",
    "admixture",
    "activator",
    "fibre",
    "ingredient",
    "other_fine_aggregate",
    "other_coarse_aggregate",
)
MOISTURE = "moisture"
_BY_VOLUME = "_volume"
_WORDS_FOR_BASES = {
    PER_BATCH: "for a batch",
    OF_VOLUME: "share of the volume",
    KIND: "its kind",
    "": "a dose on no known basis",
}

Includes = Literal["", "replacements", "group"]


@dataclass(frozen=True)
class Ingredient:
    """The description of how one input enters the batch.

    Attributes
    ----------
    name : str
        The name of the input.
    material : str
        An entry of the table of materials. Empty for a total that adds no material of its own.
    material_class : str
        The material's class, such as ``"cement"``, ``"addition"`` or ``"fine_aggregate"``.
    unit : str
        The unit of the input's values; empty for a plain ratio.
    basis : str
        What the values are relative to: ``"m3"``, ``"batch"``, the concrete's ``"volume"``, or the
        group, class or material that they are a share of, such as ``"binder"``.
        ``"fine_aggregate_volume"`` is a share of that class by volume. Empty if it is not known.
    includes : {"", "replacements", "group"}
        What the values include besides the material: nothing, the replacements that are given as
        shares of its group, or all the rest of its group.
    stated : bool
        Whether the input is redundant, as w/b is beside the amounts of water and binder.
    inverted : bool
        Whether the values are the basis over the material, as c/w is.
    density : float
        In kg a litre. A data set's ingredients take it from the table of materials.
    doubt : str
        Why this description may be wrong, if no one has confirmed it.

    Examples
    --------
    >>> ash = Ingredient("RHA", "rice_husk_ash", "addition", unit="%", basis="binder")
    >>> str(ash), ash.group, ash.is_replacement
    ('rice_husk_ash, % of binder', 'binder', True)
    """

    name: str
    material: str
    material_class: MaterialClass
    unit: str = ""
    basis: str = ""
    includes: Includes = ""
    stated: bool = False
    inverted: bool = False
    density: float = 1.0
    doubt: str = ""

    @cached_property
    def group(self) -> str:
        """The group within which this material can replace another, such as ``binder``."""
        if self.material_class in GROUPS[BINDER]:
            return BINDER
        return AGGREGATE if self.material == AGGREGATE else self.material_class

    @property
    def kind(self) -> str:
        """A known addition's kind: ``hydraulic``, ``pozzolanic`` or ``filler``; otherwise empty."""
        return shipped_materials().materials.get(self.material, Material()).kind or ""

    @property
    def is_plain(self) -> bool:
        """Whether the material is one of plain concrete: cement, water or natural aggregate."""
        return self.material in PLAIN_MATERIALS

    @property
    def is_amount(self) -> bool:
        """Whether the values are absolute amounts, for a cubic metre or a batch."""
        return self.basis in (PER_CUBIC_METRE, PER_BATCH)

    @cached_property
    def share_of(self) -> str:
        """The group, class or material that the values are a share of; empty if none."""
        is_share = not (self.is_amount or self.basis in (OF_VOLUME, KIND))
        return self.basis.removesuffix(_BY_VOLUME) if is_share else ""

    @property
    def replaces_by_volume(self) -> bool:
        """Whether the values are a share of a class's volume, and not of its mass."""
        return self.basis.endswith(_BY_VOLUME)

    @cached_property
    def is_replacement(self) -> bool:
        """Whether the values are a share of a group that includes the material itself."""
        return self.material != MOISTURE and self.belongs_to(self.share_of)

    @cached_property
    def measure(self) -> Measure | None:
        """The conversion of the values to kg or litres; None if unit and basis do not match."""
        if self.basis in ("", KIND):
            return None
        kind = self.basis if self.is_amount else "share"
        found = measure_of(self.unit, kind)
        if found and self.basis == OF_VOLUME:
            return None if found.is_volume else Measure(1000 * found.factor, is_volume=True)
        return found

    @property
    def factor(self) -> float:
        """The number that converts a value of this input to kg for each unit of its basis.

        For water in litres a cubic metre it is 1, and for an addition in % of binder it is 0.01.
        """
        assert self.measure
        factor, is_volume = self.measure
        return factor * self.density if is_volume else factor

    @cached_property
    def groups(self) -> frozenset[str]:
        """The material, its class, and any group that the class is in."""
        sums = (group for group, classes in GROUPS.items() if self.material_class in classes)
        return frozenset(filter(None, [self.material, self.material_class, *sums]))

    def belongs_to(self, group: str) -> bool:
        """Return whether the ingredient is of a given group, class or material.

        Parameters
        ----------
        group : str
            Such as ``"binder"``, ``"addition"`` or ``"fly_ash"``.

        Returns
        -------
        bool
            Whether ``group`` is among ``groups``.
        """
        return group in self.groups

    def __str__(self) -> str:
        """Return a short description, such as ``rice_husk_ash, % of binder``."""
        what, notes = self.material, []
        if self.includes == "group" and not (self.share_of and what == "water"):
            what = f"all {self.group.replace('_', ' ')}"
        elif self.includes == "replacements" and self.stated:
            what = f"every {what}"
        of = self.share_of.replace("_", " ") + (" by volume" if self.replaces_by_volume else "")
        if of and not self.unit:
            what = f"{of} / {what}" if self.inverted else f"{what} / {of}"
        elif of:
            notes.append(f"{self.unit} of {of}")
        elif self.basis in _WORDS_FOR_BASES:
            notes.append(_WORDS_FOR_BASES[self.basis])
        if self.stated or self.includes == "replacements":
            notes.append("restated" if self.stated else "before replacement")
        return ", ".join([what, *notes])


def by_volume(material_class: str) -> str:
    """Return the name of the basis for a share of a class's volume."""
    return material_class + _BY_VOLUME
