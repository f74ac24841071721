"""The one error type that users see without a traceback."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class UserError(Exception):
    """Bad input. The message names the cause and, where there is one, the cure."""


class UnavailableError(UserError):
    """A file or plugin cannot be used just now, which says nothing of the rows in it."""


def unknown_name(what: str, name: object, choices: Iterable[str]) -> UserError:
    """Describe a mistyped name, with the valid ones."""
    valid = sorted(choices)
    close = get_close_matches(str(name), valid, n=1)
    hint = f" Did you mean '{close[0]}'?" if close else ""
    return UserError(f"There is no {what} '{name}'.{hint} Choices: {', '.join(valid) or 'none'}.")


def first_reason(error: ValidationError) -> str:
    """Reword the first of pydantic's complaints as the end of a sentence."""
    reason = error.errors()[0]["msg"].removeprefix("Value error, ")
    return reason.replace("Input should", "it should")


def invalid_value(setting: str, value: object, error: ValidationError) -> UserError:
    return UserError(f"{setting} cannot be {value!r}: {first_reason(error)}.")


def one_line(error: BaseException) -> str:
    """Give any error's cause as a sentence; our own errors need no type name."""
    text = " ".join(str(error).split())
    return text if isinstance(error, UserError) else f"{type(error).__name__}: {text}"
