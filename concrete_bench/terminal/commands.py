"""Command lines that a user can paste, and remedies in the command line's words."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Mapping
from itertools import starmap
from typing import TYPE_CHECKING, Any

from concrete_bench.notes import Note, Remedy

if TYPE_CHECKING:
    from concrete_bench.importer.proposal.questions import Question

# The settings that the command line calls otherwise than Python does.
_FLAG_NAMES = {"folder": "output_dir"}


def terminal_text(text: str) -> str:
    """Return a note with its remedies as flags and commands. Other text stays as it is."""
    return Note.of(text).in_words(in_terminal)


def in_terminal(remedy: Remedy) -> str:
    """Return a remedy worded as the flags to add, or as the command to run.

    >>> print(in_terminal(Remedy("Say what was tested", {"specimen": "cube 100"})))
    Say what was tested: --specimen "cube 100"
    >>> print(in_terminal(Remedy("Leave it out", {"specimen": None})))
    Leave it out (option: --specimen).
    >>> print(in_terminal(Remedy("Tune it", {"tuning": "quick"}, "run")))
    Tune it: run with tuning=quick
    >>> print(in_terminal(Remedy("Tune it", {"dataset": "lab", "tuning": "quick"}, "run")))
    Tune it: concrete-bench run dataset=lab tuning=quick
    """
    settings = {_FLAG_NAMES.get(name, name): value for name, value in remedy.settings.items()}
    are_overrides = remedy.command == "run" or any("." in name for name in settings)
    if remedy.has_no_values:
        names = settings if are_overrides else map(flag, settings)
        return f"{remedy.advice} (option: {', '.join(names)})."
    words = list(starmap(_override, settings.items())) if are_overrides else options_of(settings)
    if remedy.is_whole_command:
        typed = command_line([remedy.command, *filter(None, [remedy.subject]), *words])
    elif words:
        typed = " ".join(map(_quoted, words))
        if are_overrides:
            typed = f"run with {typed}"
        elif remedy.command == "import":
            typed = f"import its file again with {typed}"
    else:
        return f"{remedy.advice}."
    # No full stop follows, which would be pasted with it.
    return f"{remedy.advice}: {typed}"


def command_line(arguments: Iterable[str]) -> str:
    """Join a command's arguments, with the quotes that any usual shell needs."""
    return " ".join(["concrete-bench", *map(_quoted, arguments)])


def flag(setting: str) -> str:
    """Return the flag of a setting, such as ``--at-most`` for ``at_most``."""
    return f"--{setting.replace('_', '-')}"


def options_of(settings: Mapping[str, Any]) -> list[str]:
    """Return settings as a command's arguments.

    >>> options_of({"age": 56.0, "co2": {"ash": 0.05}, "missing": ["-1"], "update": True})
    ['--age', '56', '--co2', 'ash=0.05', '--missing=-1', '--update']
    """
    words = []
    for setting, given in settings.items():
        if isinstance(given, bool):
            words += [flag(setting)] if given else []
            continue
        if isinstance(given, Mapping):
            given = [f"{key}={_value_text(value)}" for key, value in given.items()]
        for value in map(_value_text, given if isinstance(given, list | tuple) else [given]):
            # A value that begins with a dash would pass for another flag.
            is_dashed = value.startswith("-")
            words += [f"{flag(setting)}={value}"] if is_dashed else [flag(setting), value]
    return words


def arguments_to_accept(question: Question) -> list[str]:
    """Return the arguments of ``import`` that accept a question's proposal."""
    if not question.key:
        return options_of({question.option: question.proposal})
    is_usable = _is_safe_in_quotes(question.key) and not question.key.startswith("-")
    key = question.key if is_usable else question.place
    return options_of({question.option: {key: question.proposal}})


def _value_text(value: object) -> str:
    if value is None:
        return "VALUE"
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _override(name: str, value: object) -> str:
    """Return a setting as a Hydra override, with ``...`` for a value that is not given."""
    if value is None or isinstance(value, bool):
        return f"{name}={'...' if value is None else str(value).lower()}"
    # Imported here because it loads Hydra, which commands such as ``import`` do not need.
    from concrete_bench.core.config.overrides import as_literal

    items = map(str, value if isinstance(value, list) else [value])
    text = ",".join(
        item if re.fullmatch(r"[\w.-]+", item, re.ASCII) else as_literal(name, item)
        for item in items
    )
    return f"{name}=[{text}]" if isinstance(value, list) else f"{name}={text}"


def _is_safe_in_quotes(text: str) -> bool:
    """Return whether double quotes make this mere text to cmd, PowerShell and POSIX shells."""
    return re.fullmatch(r"[\w .,:;=+~*#@'<>&|()\[\]{}/°³²?-]+", text) is not None


def _quoted(argument: str) -> str:
    """Quote an argument for a shell if it needs it, with double quotes wherever they are safe."""
    if re.fullmatch(r"[\w./=:-]+", argument, re.ASCII):
        return argument
    if _is_safe_in_quotes(argument) or os.name == "nt":
        return '"{}"'.format(argument.replace('"', '""'))
    return shlex.quote(argument)
