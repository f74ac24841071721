"""A plugin's options: its dataclass fields, checked against their annotations."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from dataclasses import MISSING, asdict, fields
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar, get_type_hints

from concrete_bench.errors import UserError, invalid_value, unknown_name
from concrete_bench.plugin.interfaces import Plugin

if TYPE_CHECKING:
    from pydantic import TypeAdapter

P = TypeVar("P", bound=Plugin)


def check_declaration(cls: type[Plugin]) -> None:
    """Catch the slips that would otherwise make an option vanish without a word."""
    annotated = [k for k, v in inspect.get_annotations(cls).items() if "ClassVar" not in str(v)]
    if annotated and "__dataclass_fields__" not in vars(cls):
        raise UserError(f"{cls.__name__} has options, so it needs @dataclass(frozen=True).")
    for option in fields(cls):
        if option.name == "name":
            raise UserError(f"{cls.__name__}.name must have no annotation: it is not an option.")
        if option.default is MISSING and option.default_factory is MISSING:
            raise UserError(f"The option {cls.__name__}.{option.name} needs a default.")


def defaults(cls: type[Plugin]) -> dict[str, Any]:
    return asdict(cls())


def with_options(cls: type[P], options: Mapping[str, Any]) -> P:
    from pydantic import ValidationError

    valid = [option.name for option in fields(cls)]
    checked, annotations = {}, get_type_hints(cls, include_extras=True)
    for name, value in options.items():
        if name not in valid:
            raise unknown_name(f"{cls.name} option", name, valid)
        try:
            checked[name] = _adapter(annotations[name]).validate_python(value)
        except ValidationError as error:
            raise invalid_value(f"{cls.kind}.{name}", value, error) from None
    return cls(**checked)


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    from pydantic import TypeAdapter

    return TypeAdapter(annotation)
