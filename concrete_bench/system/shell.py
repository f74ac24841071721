"""Commands that a user can paste."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable


def is_plain(text: str) -> bool:
    """Whether double quotes make this mere text to cmd, PowerShell and POSIX shells alike."""
    return re.fullmatch(r"[\w .,:;=+~*#@'<>&|()\[\]{}/°³²?-]+", text) is not None


def command_line(arguments: Iterable[str]) -> str:
    return " ".join(["concrete-bench", *map(_quoted, arguments)])


def option(setting: str) -> str:
    return f"--{setting.replace('_', '-')}"


def option_words(setting: str, value: str) -> list[str]:
    """Write a setting as an option. A value that begins with a dash must not pass for another.

    >>> option_words("read_as", "n/a=0"), option_words("missing", "-1")
    (['--read-as', 'n/a=0'], ['--missing=-1'])
    """
    flag = option(setting)
    return [f"{flag}={value}"] if value.startswith("-") else [flag, value]


def _quoted(argument: str) -> str:
    if re.fullmatch(r"[\w./=:-]+", argument, re.ASCII):
        return argument
    if is_plain(argument) or os.name == "nt":
        return '"{}"'.format(argument.replace('"', '""'))
    return shlex.quote(argument)
