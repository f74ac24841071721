"""Read a shipped file of reference data from ``conf/``, and merge a laboratory's own over it."""

from __future__ import annotations

from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from concrete_bench.concrete.words import words_of
from concrete_bench.errors import UserError, first_problem, one_line

OWN_FOLDER = Path("conf")
#: The source of a figure for which a laboratory names none.
OWN_SOURCE = "your own figure"
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class ReferenceModel(BaseModel):
    """The base of the pydantic models of reference data: frozen, and with no unknown keys."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )


class Sourced(ReferenceModel):
    """A number with its source. A laboratory may write the number alone."""

    value: float = Field(ge=0)
    source: str = OWN_SOURCE

    @model_validator(mode="before")
    @classmethod
    def _from_a_number(cls, given: Any) -> Any:
        return given if isinstance(given, dict | Sourced) else {"value": given}


Contents = TypeVar("Contents", bound=ReferenceModel)


@cache
def shipped_data(name: str) -> dict[str, Any]:
    """Return the parsed contents of a YAML file in the package's ``conf/``."""
    return yaml.load((files("concrete_bench.conf") / name).read_bytes(), _LOADER)


def own_file(name: str) -> bytes:
    """Return the bytes of a laboratory's file, whose name may end in .yml too; empty if none."""
    paths = _own_paths(name)
    found = [path for path in paths if path.is_file()]
    if len(found) > 1:
        raise UserError(
            f"There are both {paths[0]} and {paths[1]}. Keep one of them.", code="two_files"
        )
    return found[0].read_bytes() if found else b""


@cache
def _own_paths(name: str) -> tuple[Path, Path]:
    return OWN_FOLDER / name, (OWN_FOLDER / name).with_suffix(".yml")


def own_data(name: str) -> dict[str, Any]:
    """Return the parsed contents of a laboratory's file; empty if there is none."""
    return parsed_figures(name, own_file(name))


def parsed_figures(name: str, text: bytes) -> dict[str, Any]:
    """Parse the text of a laboratory's file. Raise UserError if it is not a YAML mapping."""
    path = OWN_FOLDER / name
    try:
        content = yaml.load(text, _LOADER)
    except yaml.YAMLError as error:
        raise UserError(
            f"{path} cannot be read: {one_line(error)}", code="unreadable_file"
        ) from None
    if not isinstance(content, dict | None):
        raise UserError(
            f"{path} must hold keys and their values. The manual has an example.",
            code="invalid_file",
        )
    # In a clone of the project, that path may be the shipped file itself.
    return {} if content == shipped_data(name) else content or {}


def merge_and_validate(
    kind: type[Contents], name: str, shipped: dict[str, Any], own: dict[str, Any]
) -> Contents:
    """Merge a laboratory's data over the shipped data, and validate the result as ``kind``."""
    try:
        return kind.model_validate(_deep_merge(shipped, own))
    except ValidationError as error:
        raise UserError(
            f"{OWN_FOLDER / name} is wrong {first_problem(error)}.", code="invalid_file"
        ) from None


@lru_cache(maxsize=4096)
def plain_name(name: object) -> str:
    """Return a name normalised so that letter case, spaces and punctuation do not matter.

    >>> plain_name("Fly ash") == plain_name("fly_ash"), plain_name("very severe")
    (True, 'verysevere')
    """
    return words_of(str(name)).replace(" ", "")


def _deep_merge(shipped: Any, own: Any) -> Any:
    """Merge ``own`` over ``shipped`` recursively, matching keys by their plain names."""
    if not (isinstance(shipped, dict) and isinstance(own, dict)):
        return own
    keys, merged = {plain_name(key): key for key in shipped}, dict(shipped)
    for key, value in own.items():
        key = keys.get(plain_name(key), key)
        merged[key] = _deep_merge(shipped.get(key), value)
        if key == "also_called" and isinstance(value, list):
            merged[key] = [*shipped.get(key, ()), *value]
    # A changed value must not still be credited to the shipped source.
    if merged != shipped and "source" in shipped and merged["source"] == shipped["source"]:
        merged["source"] = (
            OWN_SOURCE if "value" in shipped else f"{shipped['source']}, as you changed it"
        )
    return merged
