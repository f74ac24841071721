"""Specimens' shapes and sizes, and the factors between their compressive strengths.

A specimen is named by its shape and, if known, its size in mm: ``cube``, ``cylinder 150x300``.
No conversion is exact, so none is made unless the user asks for it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from concrete_bench.columns import STRENGTH_UNIT
from concrete_bench.concrete.units import Unit

#: In newtons.
LOAD_UNITS = {"kN": 1000.0, "N": 1.0}
SHAPES = ("cube", "cylinder", "prism")

# The strength of a 150x300 cylinder, as a share of this specimen's. docs/data.md has the sources.
_TO_STANDARD_CYLINDER = {
    "cube 150": 0.8,
    "cube 100": 0.97 * 0.8,
    "cylinder 150x300": 1.0,
    "cylinder 100x200": 0.95,
}
_STANDARD_SIZE = {"cube": "cube 150", "cylinder": "cylinder 150x300"}


def specimen_name(shape: str, size: Sequence[float]) -> str:
    """Return a specimen's name, such as ``cube 150``, from its shape and its sizes in mm.

    A cube is named by one side. A cylinder with one size is taken to be twice as high as wide.
    """
    if shape == "cube":
        size = size[:1]
    elif shape == "cylinder" and len(size) == 1:
        size = [size[0], 2 * size[0]]
    return f"{shape} {'x'.join(f'{side:g}' for side in size)}"


def are_unlike(one: str, other: str) -> bool:
    """Return whether two specimens are known to differ in shape or size.

    >>> are_unlike("cube", "cylinder"), are_unlike("cube 100", "cube"), are_unlike("", "cube")
    (True, False, False)
    """
    return any(a != b for a, b in zip(one.split(), other.split(), strict=False))


def usual_factor(tested: str, wanted: str) -> float | None:
    """Return the published factor that converts a compressive strength to another specimen.

    A specimen of unknown size is taken to be the standard one.

    Parameters
    ----------
    tested : str
        The specimen that was tested, such as ``"cube"``, ``"cube 100"`` or ``"cylinder 150x300"``.
    wanted : str
        The specimen to convert to.

    Returns
    -------
    float or None
        The factor on the tested strength: 1 if the two are not known to differ, and None if no
        factor is published.

    Examples
    --------
    >>> usual_factor("cube 100", "cylinder"), usual_factor("cube 50", "cylinder")
    (0.776, None)
    """
    if not are_unlike(tested, wanted):
        return 1.0
    start, end = (_TO_STANDARD_CYLINDER.get(_STANDARD_SIZE.get(s, s)) for s in (tested, wanted))
    return round(start / end, 4) if start and end else None


def load_as_stress(unit: str, specimen: str) -> Unit | None:
    """Return the unit that turns a crushing load into MPa; None if the area is not known.

    >>> round(900 * load_as_stress("kN", "cube 150").factor, 1), load_as_stress("kN", "cube")
    (40.0, None)
    """
    shape, _, size = specimen.partition(" ")
    if unit not in LOAD_UNITS or not size or shape not in ("cube", "cylinder"):
        return None
    width = float(size.partition("x")[0])
    area = width**2 if shape == "cube" else math.pi * width**2 / 4
    return Unit(unit, STRENGTH_UNIT, LOAD_UNITS[unit] / area)
