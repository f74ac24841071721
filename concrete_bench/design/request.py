"""The settings of a design, and the parsing of their numbers and units."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    ValidationError,
    field_validator,
)

from concrete_bench.concrete.units import Unit
from concrete_bench.errors import UserError, first_reason, unknown_name
from concrete_bench.importer.vocabulary import find_unit
from concrete_bench.notes import Remedy

MOST_TRIALS = 1_000
Level = Annotated[float, Field(ge=0.5, lt=1)]
Objective = Literal["co2", "cost", "nothing"]

# A comma before three digits could be a decimal mark or separate thousands.
_NUMBER = re.compile(
    r"\s*(-?(?:\d+(?:\.\d*|,(?!\d{3}(?!\d))\d+)?|\.\d+)(?:e[-+]?\d\d?)?)\s*([^\d.,].*)?"
)


def _setting(default: Any, placeholder: str, title: str, description: str) -> Any:
    """Declare a setting, with a placeholder and a description for help, and a form's title."""
    extra: dict[str, Any] = {"placeholder": placeholder}
    return Field(default, title=title, description=description, json_schema_extra=extra)


class DesignRequest(BaseModel):
    """The settings of a design. The command's options and the app's titles are made from them."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

    strength: str = _setting(
        ..., "S", "Strength", "a class (C30/37, fc30, fc4000psi, M30), or a mean in MPa"
    )
    study: str | None = _setting(
        None,
        "NAME",
        "Laboratory",
        "the laboratory that will cast it, in a table of several studies (default: new)",
    )
    specimen: str | None = _setting(
        None,
        "SHAPE",
        "The table's specimens",
        "what the table was tested on: cube or cylinder, and any size",
    )
    age: PositiveFloat | None = _setting(
        None, "DAYS", "At an age of (days)", "when the strength is required (default: 28)"
    )
    deviation: PositiveFloat | None = _setting(
        None,
        "MPA",
        "Plant's standard deviation (MPa)",
        "the plant's standard deviation, from which the margin follows",
    )
    deviation_tests: Annotated[int, Field(ge=2)] | None = _setting(
        None, "N", "Tests behind that deviation", "how many tests that deviation is from, under ACI"
    )
    margin: NonNegativeFloat | None = _setting(
        None, "MPA", "Own production margin (MPa)", "a production margin of your own"
    )
    confidence: Level = _setting(
        0.95, "LEVEL", "Confidence of the lower bound", "of the model's lower bound (default: 0.95)"
    )
    early_strength: str | None = _setting(
        None, "MPA", "Early mean strength (MPa)", "a mean to reach as well, at the early age"
    )
    early_age: PositiveFloat | None = _setting(
        None, "DAYS", "Early age (days)", "when the early strength is required"
    )

    exposure: tuple[str, ...] = _setting((), "CLASS", "Exposure", "such as XC4, S1 or moderate")
    additions: str | None = _setting(
        None,
        "WAY",
        "How additions count as cement",
        "how they count as cement: k-values, k-values-summed, full or none",
    )
    aggregate_size: Annotated[float, Field(ge=4, le=200)] | None = _setting(
        None,
        "MM",
        "Largest aggregate (mm)",
        "the largest aggregate, on which the least air or cement depends",
    )
    air: Annotated[float, Field(ge=0, le=30)] | None = _setting(
        None,
        "PERCENT",
        "Air in the tested mixes (%)",
        "the air that the tested mixes held, if a class needs some",
    )
    slump: str | None = _setting(
        None, "LEAST", "Least slump", "needs a run for slump on the same table"
    )
    max_slump: str | None = _setting(None, "MOST", "Greatest slump", "the greatest predicted slump")
    slump_run: str | None = _setting(
        None, "RUN", "The run for slump", "the run for slump (default: the best)"
    )
    slump_confidence: Level | None = _setting(
        None,
        "LEVEL",
        "Confidence of the slump",
        "of the slump's lower bound (default: as for strength)",
    )

    at_least: dict[str, str] = _setting(
        {}, "NAME=VALUE", "At least", "of an input, or of w/b, w/c, binder or a share such as slag%"
    )
    at_most: dict[str, str] = _setting(
        {}, "NAME=VALUE", "At most", "an upper limit on any of those"
    )
    fix: dict[str, str] = _setting(
        {},
        "NAME=VALUE",
        "Kinds of material, and curing",
        "the value of any of those, or a kind of material or of curing",
    )
    without: tuple[str, ...] = _setting((), "INGREDIENT", "Leave out", "rule an ingredient out")
    minimise: Objective = _setting(
        "co2", "WHAT", "Aim", "co2 (the default), cost, or nothing for the strongest mix"
    )
    co2: dict[str, NonNegativeFloat] = _setting(
        {}, "NAME=VALUE", "CO₂ factor", "an ingredient's kg CO₂e for a kg"
    )
    price: dict[str, NonNegativeFloat] = _setting(
        {}, "NAME=VALUE", "Price", "an ingredient's price for a kg"
    )

    trials: Annotated[int, Field(ge=1, le=MOST_TRIALS)] | None = _setting(
        None, "N", "Next trials", "propose the N mixes that are most worth casting next"
    )
    seed: Annotated[int, Field(ge=0, lt=2**31)] = _setting(
        0, "N", "Seed", "of the search (default: 0)"
    )

    @field_validator("exposure", "without", mode="before")
    @classmethod
    def _as_names(cls, given: Any) -> Any:
        """Accept one name, a list of names, or names that are separated by commas."""
        texts = [given] if isinstance(given, str) else given
        if not (isinstance(texts, list | tuple | set) and all(isinstance(t, str) for t in texts)):
            return given
        return sorted({name.strip() for text in texts for name in re.split("[,;+]", text)} - {""})

    @field_validator("minimise", mode="before")
    @classmethod
    def _in_any_case(cls, given: Any) -> Any:
        """Accept the objective in any case, and ``CO₂`` for ``co2``."""
        return given.lower().replace("₂", "2") if isinstance(given, str) else given

    @classmethod
    def of(cls, settings: dict[str, Any]) -> Self:
        """Validate the settings, of which None means the default. Raise UserError for a bad one."""
        if unknown := [name for name in settings if name not in cls.model_fields]:
            raise unknown_name("design setting", unknown[0], cls.model_fields)
        try:
            request = cls.model_validate({k: v for k, v in settings.items() if v is not None})
        except ValidationError as error:
            first = error.errors()[0]
            setting, *keys = map(str, first["loc"][:2])
            given = None if first["type"] == "missing" else first["input"]
            problem = f"cannot be {given!r}: {first_reason(error)}"
            raise wrong_setting(setting, "".join(keys), problem, "invalid_value") from None
        request._refuse_contradictions()
        return request

    def _refuse_contradictions(self) -> None:
        needs = {
            "early_strength": ["early_age"],
            "early_age": ["early_strength"],
            "deviation_tests": ["deviation"],
            "slump_run": ["slump", "max_slump"],
            "slump_confidence": ["slump"],
        }
        for name, others in needs.items():
            if getattr(self, name) is not None and all(getattr(self, o) is None for o in others):
                raise UserError(
                    f"The {name.replace('_', ' ')} needs the {others[0].replace('_', ' ')}.",
                    Remedy("Give that too", {others[0]: None}),
                    code="needs_setting",
                )
        if self.margin is not None and self.deviation is not None:
            raise UserError(
                "A margin and a deviation cannot both be given, as each sets the margin.",
                Remedy("Leave one out", {"margin": None, "deviation": None}),
                code="margin_and_deviation",
            )


def wrong_setting(setting: str, key: str, problem: str, code: str) -> UserError:
    """Return the error for a setting's value, or for that of one ``key`` of the setting."""
    subject = f"The value for {key}" if key else f"The {setting.replace('_', ' ')}"
    return UserError(f"{subject} {problem}.", Remedy("Correct it", {setting: None}), code=code)


def number_and_unit(text: str, setting: str, key: str = "") -> tuple[float, Unit | None]:
    """Parse a number and its unit, if it has one, without converting it.

    >>> number_and_unit("0,45", "fix"), number_and_unit("4000psi", "strength")[1].symbol
    ((0.45, None), 'psi')
    """
    found = _NUMBER.fullmatch(text)
    spelling = (found[2] or "").strip() if found else ""
    unit = find_unit(spelling) if spelling else None
    if not found or (spelling and unit is None):
        problem = f"cannot be '{text}': it should be a number such as 1050.5, with any unit"
        raise wrong_setting(setting, key, problem, "not_a_number")
    return float(found[1].replace(",", ".")), unit


def in_unit(text: str, wanted: str, setting: str, key: str = "") -> float:
    """Parse a number and convert it to the ``wanted`` unit. A bare number is already in that."""
    number, unit = number_and_unit(text, setting, key)
    if unit is None:
        return number
    millimetres = {"mm": 1, "cm": 10, "in": 25.4}
    if unit.symbol in millimetres and wanted in millimetres:
        return number * millimetres[unit.symbol] / millimetres[wanted]
    if wanted not in (unit.standard, f"{unit.standard}/m³"):
        needed = f"in {wanted}" if wanted else "a bare number"
        problem = f"is given in {unit.symbol}, but it should be {needed}"
        raise wrong_setting(setting, key, problem, "wrong_unit")
    return number * unit.factor
