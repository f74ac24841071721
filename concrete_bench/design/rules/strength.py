"""Parse a strength class, and compute the mean that the tested specimens must reach."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from concrete_bench.columns import STRENGTH_UNIT
from concrete_bench.concrete.properties import COMPRESSIVE
from concrete_bench.concrete.specimens import usual_factor
from concrete_bench.concrete.units import unit_of
from concrete_bench.design.request import DesignRequest, in_unit, number_and_unit, wrong_setting
from concrete_bench.design.rules.standards import ACI_318, EN_206, IS_456, Margin, Standards
from concrete_bench.errors import UserError, unknown_name
from concrete_bench.importer.headers import specimen_in
from concrete_bench.notes import Remedy

_CYLINDER, _CUBE = "cylinder 150x300", "cube 150"
_HOW_TO_WRITE = (
    "Write C30/37 for EN 206, fc30 or fc4000psi for ACI 318, M30 for IS 456, or a number for a "
    "mean in MPa."
)


@dataclass(frozen=True)
class StrengthClass:
    """A standard's class of compressive strength, such as C30/37."""

    name: str
    standard: str
    #: The specified strength in MPa, on each specimen that the standard names.
    specified: Mapping[str, float]
    is_in_psi: bool = False

    @property
    def rank(self) -> float:
        """A number that orders one standard's classes: the lowest specified strength."""
        return min(self.specified.values())


@dataclass(frozen=True)
class RequiredMean:
    """The mean strength that a design must reach, and its derivation."""

    #: In MPa, on the tested specimens.
    value: float
    #: How it was worked out.
    source: str


def read_strength(text: str, standards: Standards) -> StrengthClass | float:
    """Return the class that ``text`` names, or else the mean that it gives, in MPa."""
    squeezed = re.sub(r"[\s'’′]", "", text).upper()
    if found := re.fullmatch(r"C(\d+)(?:[/-](\d+))?", squeezed):
        return _en_class(found[1], found[2], standards.standards[EN_206].classes)
    if found := re.fullmatch(r"M-?(\d+(?:\.\d+)?)", squeezed):
        return StrengthClass(f"M{found[1]}", IS_456, {_CUBE: _in_mpa(found[1], "strength")})
    if found := re.fullmatch(r"(?:FC|ACI)[=:]?([\d.].*)", squeezed):
        number, unit = number_and_unit(found[1].lower(), "strength")
        symbol = unit.symbol if unit else "psi" if number > COMPRESSIVE.most else STRENGTH_UNIT
        specified = {_CYLINDER: _in_mpa(f"{number} {symbol}", "strength")}
        return StrengthClass(
            f"f′c {number:g} {symbol}", ACI_318, specified, symbol in ("psi", "ksi")
        )
    if not re.match(r"(MEAN)?-?[\d.]", squeezed):
        raise UserError(
            f"The strength cannot be '{text}'. {_HOW_TO_WRITE}", code="unknown_strength"
        )
    typed = squeezed.removeprefix("MEAN").lower()
    number, unit = number_and_unit(typed, "strength")
    # Strengths in psi are nearly always specified ones, and a mean would lack their margin.
    is_like_a_class = unit.symbol in ("psi", "ksi") if unit else number > COMPRESSIVE.most
    if is_like_a_class and not squeezed.startswith("MEAN"):
        both = f"{number:g}{unit.symbol if unit else 'psi'}"
        raise UserError(
            f"Is '{text}' a specified strength or a mean? A bare number is in MPa.",
            Remedy("For ACI's f′c, which gets a production margin", {"strength": f"fc{both}"}),
            Remedy("For a mean", {"strength": f"mean{both}"}),
            code="class_or_mean",
        )
    return _in_mpa(typed, "strength")


def standard_specimen(wanted: StrengthClass | float, tested: Sequence[str]) -> str | None:
    """Return the shape of specimen that a strength class refers to, if the table tested several.

    Designing for that shape needs no conversion. Return None if the table lacks the shape, or if
    the class names two, as C30/37 does.
    """
    shapes = {specimen_in(spelling).partition(" ")[0] for spelling in tested}
    named = wanted.specified if isinstance(wanted, StrengthClass) else ()
    own = [name.split()[0] for name in named]
    return own[0] if len(own) == 1 and len(shapes) > 1 and own[0] in shapes else None


def highest_class(
    asked: StrengthClass, mean: float, specimen: str, request: DesignRequest, standards: Standards
) -> StrengthClass | None:
    """Return the highest class below ``asked`` whose required mean is at most ``mean``."""
    steps = {
        EN_206: standards.standards[EN_206].classes,
        IS_456: [f"M{n}" for n in range(10, 65, 5)],
    }
    in_psi, in_mpa = (
        [f"fc{n}psi" for n in range(2500, 15000, 500)],
        [f"fc{n}" for n in range(17, 100)],
    )
    names = steps.get(asked.standard, in_psi if asked.is_in_psi else in_mpa)
    for found in (read_strength(name, standards) for name in reversed(names)):
        assert isinstance(found, StrengthClass)
        if (
            found.rank < asked.rank
            and required_mean(found, specimen, request, standards).value <= mean
        ):
            return found
    return None


def early_mean(text: str) -> float:
    """Parse the required early strength, and return it in MPa."""
    return _in_mpa(text, "early_strength")


def required_mean(
    wanted: StrengthClass | float, specimen: str, request: DesignRequest, standards: Standards
) -> RequiredMean:
    """Return a class's strength plus its margin, converted to ``specimen``; or a bare mean."""
    if not isinstance(wanted, StrengthClass):
        if request.margin is not None or request.deviation is not None:
            raise UserError(
                "A bare number is the mean itself, and gets no margin. With a margin or a "
                f"deviation, name a class. {_HOW_TO_WRITE}",
                code="margin_on_mean",
            )
        return RequiredMean(wanted, "the mean that you asked for")
    if not specimen:
        raise UserError(
            f"{wanted.name} means another strength on cubes than on cylinders, and the table does "
            "not say which were tested.",
            Remedy(
                "Say cube or cylinder, with the size in mm if it is not 150",
                {"specimen": "cube 100"},
            ),
            code="no_specimen",
        )
    alike = (name for name in wanted.specified if name.split()[0] == specimen.split()[0])
    standard_specimen = next(alike, next(iter(wanted.specified)))
    if (factor := usual_factor(standard_specimen, specimen)) is None:
        raise UserError(
            f"No factor from {standard_specimen} to {specimen} specimens is published, so "
            f"{wanted.name} cannot be put into their terms.",
            Remedy("Give the mean that they must reach", {"strength": 45}),
            code="no_conversion",
        )
    specified, margin = (
        wanted.specified[standard_specimen],
        standards.standards[wanted.standard].margin,
    )
    if request.margin is not None:
        mean, whose = specified + request.margin, "your own"
    else:
        deviation = _deviation(request, margin)
        mean = _with_margin(wanted, specified, margin, deviation)
        whose = margin.source + (f", with a deviation of {deviation:.3g}" if deviation else "")
    source = f"{wanted.name}: {specified:.4g} + a margin of {mean - specified:.3g} ({whose})"
    if factor != 1:
        source += f", × {factor:g} from {standard_specimen} to {specimen}"
    return RequiredMean(mean * factor, source)


def _en_class(first: str, second: str | None, classes: tuple[str, ...]) -> StrengthClass:
    """Return the class of EN 206 with these cylinder and cube strengths."""
    name = f"C{first}/{second}"
    if second is None and (fitting := [c for c in classes if first in c[1:].split("/")]):
        raise UserError(
            f"Name the class in full: C{first} could be {' or '.join(fitting)}.",
            code="ambiguous_class",
        )
    if name not in classes:
        raise unknown_name("class of EN 206", name.removesuffix("/None"), classes)
    return StrengthClass(name, EN_206, {_CYLINDER: float(first), _CUBE: float(second or 0)})


def _in_mpa(text: str, setting: str) -> float:
    strength = in_unit(text, STRENGTH_UNIT, setting)
    if not 0 < strength <= COMPRESSIVE.most:
        problem = (
            f"cannot be {strength:g} MPa: it should be above 0 and at most {COMPRESSIVE.most}. If "
            "it is in another unit, write that after it"
        )
        raise wrong_setting(setting, "", problem, "implausible_strength")
    return strength


def _deviation(request: DesignRequest, margin: Margin) -> float | None:
    """Return the plant's standard deviation, enlarged if it comes from few tests."""
    if request.deviation is None or request.deviation_tests is None:
        return request.deviation
    if not margin.few_tests:
        raise UserError(
            f"{margin.source} has no rule for the number of tests behind a deviation.",
            Remedy("Leave it out", {"deviation_tests": None}),
            code="no_rule_for_tests",
        )
    counts = sorted(margin.few_tests)
    if request.deviation_tests < counts[0]:
        raise UserError(
            f"{margin.source} takes a deviation from {counts[0]} tests or more.",
            Remedy(
                "For its margin for a plant without a record, leave out yours", {"deviation": None}
            ),
            code="too_few_tests",
        )
    factors = [margin.few_tests[count] for count in counts]
    return request.deviation * float(np.interp(request.deviation_tests, counts, factors))


def _with_margin(
    wanted: StrengthClass, specified: float, margin: Margin, deviation: float | None
) -> float:
    """Return the largest mean that any applicable formula of the margin gives."""
    # 3,000 psi is 20.7 MPa, and ACI's tables put it with 21.
    nominal = (
        round(specified / unit_of("psi").factor / 1000 * 7, 6) if wanted.is_in_psi else specified
    )
    formulas = margin.usual if deviation is None else margin.with_deviation
    means = [f.mean(specified, deviation) for f in formulas if f.holds_for(nominal)]
    if not means:
        raise UserError(
            f"We have no confirmed margin for {wanted.name}.",
            Remedy("Give yours in MPa", {"margin": 10}),
            Remedy("Or give your plant's standard deviation", {"deviation": None}),
            code="no_margin",
        )
    return max(means)
