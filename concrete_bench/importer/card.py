"""Data set cards: short YAML files that say how to read a table.

Cards are read as plain YAML and never by Hydra, so ``${...}`` in a path or header stays text.
"""

from __future__ import annotations

from functools import lru_cache, partial
from itertools import starmap
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Any, Literal, Self

import yaml
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    ValidationError,
    field_validator,
    model_validator,
)

from concrete_bench.concrete.ingredient import Includes
from concrete_bench.concrete.materials import MaterialClass
from concrete_bench.concrete.properties import COMPRESSIVE, PROPERTIES
from concrete_bench.concrete.relations import Kind, Relations
from concrete_bench.concrete.specimens import load_as_stress
from concrete_bench.concrete.units import Unit, unit_of
from concrete_bench.errors import UnavailableError, first_problem, one_line, unknown_name
from concrete_bench.importer.migrations import CARD_FORMAT, migrated

if TYPE_CHECKING:
    from concrete_bench.core.data.rows import Data

_PREFACE = """\
# A concrete_bench data set card. Edit it freely; docs/cards.md describes every key.
# kind is what a column is: ingredient, property, derived, condition, result or label.
# role is its use: input, condition (an input that is no part of the mix), target, mix, study, test,
# date (the day of casting) or ignore.
# material and basis say how an input enters the batch.
# unit is the unit in the file. zero_if lists the kinds of cell that mean "none of it".
"""

Role = Literal["input", "condition", "target", "mix", "study", "test", "date", "ignore"]
Gap = Literal["blank", "dash"]
Decimal = Literal["point", "comma"]
Interpolated = Literal["drop", "keep"]
DateOrder = Literal["day-first", "month-first"]
#: The basis of an ingredient whose real basis is not known, and which has no mass in the batch.
DOSE = "dose"


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Column(_Strict):
    """A card's entry for one column of the table: what it is, and how to read its cells."""

    header: str
    kind: Kind | None = None
    role: Role
    name: str = ""
    unit: str = ""
    #: Whether its values stay in that unit, though it could be converted.
    as_written: bool = False
    #: How it enters the batch; see ``Ingredient``. Only a laboratory's own material has a class.
    material: str = ""
    material_class: MaterialClass | None = None
    basis: str = ""
    includes: Includes = ""
    stated: bool = False
    inverted: bool = False
    #: For a target: the property that it measures.
    measures: str = ""
    text: bool = False
    zero_if: tuple[Gap, ...] = ()
    #: Whether a blank repeats the value above.
    fill_down: bool = False
    #: For a target: its age and specimen. Each becomes an input if it differs among its columns.
    age: float | None = None
    specimen: str = ""
    #: For a target in a series of columns: the inputs that its header sets.
    condition: dict[str, float | str] = {}
    ingredient: dict[str, float | str] = {}
    #: For a target that shares its column with others: its spellings in the column of tests.
    tests: tuple[str, ...] = ()
    #: For an age given as dates of testing: the header of the dates of casting.
    since: str = ""
    #: For an age: the other columns of days that are added to this one.
    plus: tuple[str, ...] = ()
    #: For a column of dates: how to read 03/04/2025.
    dates: DateOrder | None = None

    @property
    def label(self) -> str:
        """The column's name in the data set: its ``name``, or else its header."""
        return self.name or self.header

    @property
    def is_input(self) -> bool:
        return self.role in ("input", "condition")

    @property
    def file_unit(self) -> Unit:
        """The unit in the file, with the factor that converts it to the data set's unit."""
        if self.as_written:
            return Unit(self.unit, self.unit)
        is_load = self.role == "target" and self.name == COMPRESSIVE.name
        return (is_load and load_as_stress(self.unit, self.specimen)) or unit_of(self.unit)

    @field_validator("measures")
    @classmethod
    def _is_a_property(cls, name: str) -> str:
        if name and name not in PROPERTIES:
            raise ValueError(f"it should be one of {', '.join(PROPERTIES)}")
        return name


class Card(_Strict):
    """A data set card: where a table is, how to read it, and what each column is."""

    format: Literal[3]
    file: str
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = Field(default=None, min_length=1, max_length=1)
    url: str = ""
    sha256: str = ""
    origin: Literal["measured", "simulated"] = "measured"
    size: str = ""
    licence: str = ""
    citation: str = ""
    decimal: Decimal | None = None
    missing: tuple[str, ...] = ()
    read_as: dict[str, float] = {}
    zero_strength: Literal["measured", "missing"] | None = None
    #: What to do with results that lie on straight lines between others. Unset, they are kept.
    interpolated: Interpolated | None = None
    convert_to: str = ""
    #: The factors that convert strengths to ``convert_to``, by the specimen that was tested.
    factors: dict[str, PositiveFloat] = {}
    #: What to do about a column that is not listed here, and could be an input or a target.
    other_columns: Literal["ask", "warn", "ignore"] = "ask"
    mixes_within: Literal["study", "table"] = "study"
    #: Whether rows that hold one number are further specimens, where there are many.
    lone_numbers: bool = True
    #: Which of the age and the specimen are inputs even where all of a target's columns agree.
    always_inputs: tuple[Literal["age", "specimen"], ...] = ()
    #: What the report calls a column, a model or a metric.
    display_names: dict[str, str] = {}
    columns: tuple[Column, ...]
    relations: Relations | None = None

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        inputs = [column.label for column in self.columns if column.is_input]
        headers = [column.header for column in self.columns if not column.tests]
        if not self.targets or not inputs:
            raise ValueError("it needs a column with the role target and one with the role input")
        for kind, names in (("input name", inputs), ("header", headers)):
            if repeated := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"the {kind} '{repeated[0]}' appears twice")
        for role in ("mix", "study", "test", "date"):
            if len(self.having(role)) > 1:
                raise ValueError(f"only one column can have the role {role}")
        if any(column.tests for column in self.columns) and not self.having("test"):
            raise ValueError("a target with tests needs a column with the role test")
        if self.url and not self.sha256:
            raise ValueError("a url needs a sha256")
        return self

    @property
    def targets(self) -> tuple[str, ...]:
        """The names of the targets, the default one first."""
        return tuple(dict.fromkeys(column.label for column in self.having("target")))

    @property
    def has_materials(self) -> bool:
        """Whether the card says how its inputs enter the batch. No card of format 2 does."""
        return any(column.basis for column in self.columns)

    def having(self, role: str) -> list[Column]:
        """Return the columns that have a given role."""
        return [column for column in self.columns if column.role == role]

    def target_columns(self, target: str | None) -> list[Column]:
        """Return the columns of a target, or of the default target for None."""
        name = target or self.targets[0]
        if name not in self.targets:
            raise unknown_name("target", name, self.targets)
        return [column for column in self.having("target") if column.label == name]

    def display_names_for(self, target: Column) -> dict[str, str]:
        """Return the display names, keyed by column name even where the card uses a header.

        The names of columns that ``target`` does not use are left out.
        """
        used = [c for c in self.columns if c.is_input or c.label == target.label]
        labels = {key: c.label for c in used for key in (c.header, c.label)}
        unused = {key for c in self.columns for key in (c.header, c.label)} - set(labels)
        return {labels.get(k, k): name for k, name in self.display_names.items() if k not in unused}

    def to_yaml(self) -> str:
        """Return the text of the card's file, with one line for each column and relation."""
        facts = self.model_dump(mode="json", exclude_defaults=True)
        columns, relations = facts.pop("columns"), facts.pop("relations", None)
        facts |= {"origin": self.origin, "licence": self.licence, "citation": self.citation}
        dump = partial(yaml.safe_dump, allow_unicode=True, sort_keys=False, width=10_000)

        def listed(key: str, entries: list[Any]) -> str:
            lines = (f"- {dump(entry, default_flow_style=True)}" for entry in entries)
            return f"{key}:\n{indent(''.join(lines), '  ')}"

        text = f"{_PREFACE}{dump(facts)}{listed('columns', columns)}"
        if relations:
            text += "relations:\n" + indent("".join(starmap(listed, relations.items())), "  ")
        return text


def input_columns(data: Data) -> dict[str, Column]:
    """Return the card's entry for each input of a data set that came from a file."""
    listed = map(Column.model_validate, data.card_columns)
    return {column.label: column for column in listed if column.is_input}


@lru_cache(maxsize=64)
def _parse(text: bytes) -> Any:
    """Parse a card's YAML. The result is cached, since a sweep reads its card once a job."""
    return yaml.safe_load(text)


def read_card(path: Path) -> Card:
    """Read, migrate and validate a card. Raise UnavailableError if it cannot be used."""
    try:
        content = _parse(path.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise UnavailableError(
            f"The card {path} cannot be read: {one_line(error)}", code="unreadable_card"
        ) from None
    version = content.get("format") if isinstance(content, dict) else None
    if isinstance(version, int) and version > CARD_FORMAT:
        raise UnavailableError(
            f"The card {path} has format {version}. Upgrade concrete_bench to read it.",
            code="newer_format",
        )
    try:
        return Card.model_validate(migrated(content))
    except ValidationError as error:
        raise UnavailableError(
            f"The card {path} is wrong {first_problem(error)}.", code="invalid_card"
        ) from None
