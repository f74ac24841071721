"""Data set cards: short YAML files that say how to read a table.

Cards are read as plain YAML and never by Hydra, so ``${...}`` in a path or header stays text.
"""

from __future__ import annotations

from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Final, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from concrete_bench.errors import UserError, first_reason, one_line, unknown_name

CARD_FORMAT: Final = 1

_PREFACE = """\
# A concrete_bench data set card. Edit it freely; docs/data.md describes every key.
# role: input, condition (an input that is not part of the mix), target, mix, study or ignore.
# unit is the unit in the file. zero_if lists the kinds of cell that mean "none of it".
"""

Role = Literal["input", "condition", "target", "mix", "study", "ignore"]
Gap = Literal["blank", "dash"]
Decimal = Literal["point", "comma"]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Column(_Strict):
    header: str
    role: Role
    name: str = ""
    unit: str = ""
    text: bool = False
    zero_if: tuple[Gap, ...] = ()
    # For a target that is spread over several columns.
    age: float | None = None
    specimen: str = ""

    @property
    def label(self) -> str:
        return self.name or self.header

    @property
    def is_input(self) -> bool:
        return self.role in ("input", "condition")


class Card(_Strict):
    format: Literal[1]
    file: str
    sheet: str | None = None
    url: str = ""
    sha256: str = ""
    origin: Literal["measured", "simulated"] = "measured"
    size: str = ""
    licence: str = ""
    citation: str = ""
    decimal: Decimal | None = None
    missing: tuple[str, ...] = ()
    columns: tuple[Column, ...]

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        inputs = [column.label for column in self.columns if column.is_input]
        headers = [column.header for column in self.columns]
        if not self.targets or not inputs:
            raise ValueError("it needs a column with the role target and one with the role input")
        for kind, names in (("input name", inputs), ("header", headers)):
            if repeated := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"the {kind} '{repeated[0]}' appears twice")
        for role in ("mix", "study"):
            if len(self.having(role)) > 1:
                raise ValueError(f"only one column can have the role {role}")
        if self.url and not self.sha256:
            raise ValueError("a url needs a sha256")
        return self

    @property
    def targets(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(column.label for column in self.having("target")))

    def having(self, role: str) -> list[Column]:
        return [column for column in self.columns if column.role == role]

    def target_columns(self, target: str | None) -> list[Column]:
        name = target or self.targets[0]
        if name not in self.targets:
            raise unknown_name("target", name, self.targets)
        return [column for column in self.having("target") if column.label == name]

    def to_yaml(self) -> str:
        facts = self.model_dump(mode="json", exclude_defaults=True)
        columns = facts.pop("columns")
        facts |= {"origin": self.origin, "licence": self.licence, "citation": self.citation}
        dump = partial(yaml.safe_dump, allow_unicode=True, sort_keys=False, width=10_000)
        lines = [f"  - {dump(column, default_flow_style=True)}" for column in columns]
        return f"{_PREFACE}{dump(facts)}columns:\n{''.join(lines)}"


@lru_cache(maxsize=64)
def _parse(text: bytes) -> Any:
    """A sweep asks for its card once a job."""
    return yaml.safe_load(text)


def read_card(path: Path) -> Card:
    try:
        content = _parse(path.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise UserError(f"The card {path} cannot be read: {one_line(error)}") from None
    version = content.get("format") if isinstance(content, dict) else None
    if isinstance(version, int) and version > CARD_FORMAT:
        raise UserError(f"The card {path} has format {version}. Upgrade concrete_bench to read it.")
    try:
        return Card.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join(f"entry {p + 1}" if isinstance(p, int) else p for p in first["loc"])
        reason = first_reason(error)
        raise UserError(f"The card {path} is wrong at {place or 'its top'}: {reason}.") from None
