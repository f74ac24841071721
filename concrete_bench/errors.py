"""The errors that users see without a traceback."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

from concrete_bench.notes import Note, Remedy, in_prose, in_python

if TYPE_CHECKING:
    from pydantic import ValidationError

_LONGEST_CAUSE = 2_000


class UserError(Exception):
    """Bad input, with its cause and the ways to mend it.

    Parameters
    ----------
    message : str or Note
        The cause. A note brings its own code, lines and remedies.
    *remedies : Remedy
        The settings that would mend it.
    code : str
        A short name for this kind of error, for programs and tests to go by.
    lines : iterable of int
        The lines of the user's file that it concerns.

    Attributes
    ----------
    note : Note
        The message with its ``code``, ``lines`` and ``remedies``. The error has those three
        attributes too.

    Examples
    --------
    >>> error = UserError("It is too young.", Remedy("Ask later", {"age": 28}), code="young")
    >>> str(error), error.code
    ('It is too young. Ask later: age=28.', 'young')
    """

    def __init__(
        self, message: object = "", *remedies: Remedy, code: str = "", lines: Iterable[int] = ()
    ) -> None:
        given = message if isinstance(message, Note) else Note(str(message))
        self.code, self.lines = code or given.code, tuple(map(int, lines)) or given.lines
        self.remedies = (*given.remedies, *remedies)
        self.note = Note(given.message, self.code, self.lines, self.remedies, in_python)
        super().__init__(self.note)

    def __reduce__(self) -> tuple[type[UserError], tuple[Note]]:
        # Another process needs only the note. A subclass may hold what cannot be pickled.
        return UserError, (self.note,)


class UnavailableError(UserError):
    """A file or plugin cannot be used at present, which does not mean that its rows changed."""


def unknown_name(what: str, name: object, choices: Iterable[str]) -> UserError:
    """Return the error for a mistyped name, with the valid names and the closest one."""
    valid = sorted(choices)
    close = get_close_matches(str(name), valid, n=1)
    hint = f" Did you mean '{close[0]}'?" if close else ""
    message = f"There is no {what} '{name}'.{hint} Choices: {', '.join(valid) or 'none'}."
    return UserError(message, code="unknown_name")


def first_reason(error: ValidationError) -> str:
    """Reword the first of pydantic's complaints as the end of a sentence."""
    reason = error.errors()[0]["msg"].removeprefix("Value error, ")
    return reason.replace("Input should", "it should")


def first_problem(error: ValidationError) -> str:
    """Return where in a file pydantic's first complaint is, and its reason."""
    steps = error.errors()[0]["loc"]
    place = " ".join(f"entry {step + 1}" if isinstance(step, int) else step for step in steps)
    return f"at {place or 'its top'}: {first_reason(error)}"


def invalid_value(setting: str, value: object, error: ValidationError) -> UserError:
    """Return the error for a value that pydantic has refused."""
    return UserError(f"{setting} cannot be {value!r}: {first_reason(error)}.", code="invalid_value")


def one_line(error: BaseException) -> str:
    """Return an error's message on one line, after its type unless it is a ``UserError``."""
    if isinstance(error, UserError):
        return " ".join(error.note.in_words(in_prose).split())
    return f"{type(error).__name__}: {' '.join(str(error).split())}"


def cause_of(error: BaseException) -> Note:
    """Return the note of a ``UserError``, or a note that describes any other error."""
    if isinstance(error, UserError):
        return error.note.in_words(in_prose)
    return Note(one_line(error)[:_LONGEST_CAUSE], "exception")
