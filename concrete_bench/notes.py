"""Notes and their remedies: what a layer has to tell the user, as data.

No layer names a flag, a keyword or a button. It names a setting, and the terminal, Python, the
report and the app each spell that in their own way, by passing ``Note.in_words`` a function.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import PurePath
from typing import Any

#: The code of a note on a data set that is shown wherever its scores are.
CAUTION = "caution"
_SHOWN_RANGES = 8
# The function that does a command's work in Python. ``import`` has none.
_FUNCTIONS = {
    "run": "run_study",
    "open": "open_study",
    "design": "Study.design",
    "remove": "Study.remove",
    "report": "Study.write_report",
}


@dataclass(frozen=True)
class Remedy:
    """The settings that would mend what a note is about.

    Parameters
    ----------
    advice : str
        What to do, as a sentence with no full stop that names no flag or keyword.
    settings : mapping
        A value or an example for each setting, by its name in Python. True stands for a switch,
        and None for a setting that is only named.
    command : str
        The command that has those settings, such as ``"import"`` or ``"run"``; ``"open"`` for
        any that opens a results folder. By default, the one that gave the note.
    subject : str
        What that command is to be given first, such as the file to import.

    Examples
    --------
    >>> remedy = Remedy("Tune it", {"tuning": "quick"}, "run")
    >>> print(in_python(remedy), in_prose(remedy), sep="\\n")
    Tune it: run_study(..., tuning='quick').
    Tune it.
    """

    advice: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    command: str = ""
    subject: str = ""

    @property
    def has_no_values(self) -> bool:
        """Whether there are settings, and none has a value that could be pasted."""
        return bool(self.settings) and all(value is None for value in self.settings.values())

    @property
    def is_whole_command(self) -> bool:
        """Whether it can be run as it stands. Otherwise the user adds it to their own command."""
        if self.command == "run":
            # With no data set named, it would turn to the default one.
            return "dataset" in self.settings
        if self.command == "import":
            return bool(self.subject)
        return self.command not in ("", "open")


def in_python(remedy: Remedy) -> str:
    """Return a remedy worded for a caller in Python, with its settings as keywords."""
    if remedy.command not in ("", *_FUNCTIONS):
        return in_prose(remedy)
    if remedy.has_no_values:
        return f"{remedy.advice} (keyword: {', '.join(remedy.settings)})."
    settings = dict(remedy.settings)
    if _FUNCTIONS.get(remedy.command, "").startswith("Study."):
        for known_to_the_study in ("output_dir", "plugins"):
            settings.pop(known_to_the_study, None)
    keywords = _keywords(settings)
    if not (keywords or remedy.is_whole_command):
        return in_prose(remedy)
    if not remedy.command:
        return f"{remedy.advice}: {keywords}."
    arguments = keywords if remedy.is_whole_command else f"..., {keywords}"
    return f"{remedy.advice}: {_FUNCTIONS[remedy.command]}({arguments})."


def in_prose(remedy: Remedy) -> str:
    """Return a remedy worded for a page or a stored text. It names no setting."""
    if remedy.command == "import" and remedy.subject and remedy.settings:
        return f"{remedy.advice} (import {PurePath(remedy.subject).name} again)."
    return f"{remedy.advice}."


def _keywords(settings: Mapping[str, Any]) -> str:
    """Return settings as Python's keyword arguments. Those with a dotted name are overrides."""
    keywords, overrides = [], []
    for name, value in settings.items():
        if "." in name:
            overrides.append(f"{name}={'...' if value is None else value}")
        else:
            keywords.append(f"{name}={'...' if value is None else repr(value)}")
    return ", ".join([*keywords, f"overrides={overrides}"] if overrides else keywords)


class Note(str):
    """A remark for the user, with its code, the lines that it concerns and its remedies.

    A note is also a string, its own text, so it can go wherever text can.

    Parameters
    ----------
    message : str
        What was found.
    code : str
        A short name for this kind of note, for programs and tests to go by.
    lines : iterable of int
        The lines of the user's file that it concerns.
    remedies : iterable of Remedy
        Ways to mend it.
    word : callable
        How the string words each remedy.

    Examples
    --------
    >>> note = Note("2 rows have no strength", "dropped", [4, 5])
    >>> note, note.code, note.lines
    ('2 rows have no strength (lines 4-5)', 'dropped', (4, 5))
    """

    message: str
    code: str
    lines: tuple[int, ...]
    remedies: tuple[Remedy, ...]

    def __new__(
        cls,
        message: str,
        code: str = "",
        lines: Iterable[int] = (),
        remedies: Iterable[Remedy] = (),
        word: Callable[[Remedy], str] = in_prose,
    ) -> Note:
        lines, remedies = tuple(map(int, lines)), tuple(remedies)
        note = super().__new__(cls, _text(message, lines, map(word, remedies)))
        note.message, note.code, note.lines, note.remedies = message, code, lines, remedies
        return note

    @classmethod
    def of(cls, text: str) -> Note:
        """Return a note unchanged, and any other text as a note with no code.

        Parameters
        ----------
        text : str or Note
            The text to convert.

        Returns
        -------
        Note
            A note with the same text.
        """
        return text if isinstance(text, Note) else cls(text)

    @classmethod
    def for_lines(
        cls, lines: Iterable[int], code: str, message: str, *remedies: Remedy
    ) -> list[Note]:
        """Return a list of one note about some lines, or an empty list if there are no lines.

        Parameters
        ----------
        lines : iterable of int
            The lines of the user's file, in any order. A repeated line counts once.
        code : str
            A short name for this kind of note.
        message : str
            What was found. ``{n}`` stands for the number of lines.
        *remedies : Remedy
            Ways to mend it.

        Returns
        -------
        list of Note
            At most one note.
        """
        found = sorted({int(line) for line in lines})
        text = message.replace("{n}", str(len(found)), 1)
        return [cls(text, code, found, remedies)] if found else []

    def in_words(self, word: Callable[[Remedy], str]) -> Note:
        """Return a copy of the note with its remedies worded for one interface.

        Parameters
        ----------
        word : callable
            Takes a ``Remedy`` and returns its sentence.

        Returns
        -------
        Note
            The same message, code, lines and remedies, with the new text.
        """
        return Note(self.message, self.code, self.lines, self.remedies, word)

    def with_every_line(self, word: Callable[[Remedy], str] = in_prose) -> str:
        """Return the note's text with all its line numbers, and not only the first few.

        Parameters
        ----------
        word : callable, optional
            Takes a ``Remedy`` and returns its sentence.

        Returns
        -------
        str
            The full text.
        """
        return _text(self.message, self.lines, map(word, self.remedies), every_line=True)

    def after(self, opening: str) -> Note:
        """Return a copy of the note with a prefix before its message.

        Parameters
        ----------
        opening : str
            The prefix, with any space that should follow it.

        Returns
        -------
        Note
            The longer note.
        """
        return Note(opening + self.message, self.code, self.lines, self.remedies)

    def as_sentence(self) -> Note:
        """Return a copy of the note whose message ends in a full stop.

        Line numbers are printed only after a message with no full stop, so the copy's text has
        none. Its ``lines`` attribute still holds them.

        Returns
        -------
        Note
            The copy.
        """
        return Note(f"{self.message.removesuffix('.')}.", self.code, self.lines, self.remedies)

    def to_dict(self) -> dict[str, Any]:
        """Return the note as plain values, which can be stored as JSON.

        Returns
        -------
        dict
            The ``message``, ``code``, ``lines`` and ``remedies``.
        """
        # A plugin's setting may hold anything, such as a path, which is then kept as text.
        remedies = json.loads(json.dumps([vars(remedy) for remedy in self.remedies], default=str))
        return vars(self) | {"remedies": remedies}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Note:
        """Rebuild a note from plain values.

        Parameters
        ----------
        stored : mapping
            What ``to_dict`` returned.

        Returns
        -------
        Note
            The note, with its remedies worded as prose.
        """
        remedies = (Remedy(**remedy) for remedy in stored.get("remedies", ()))
        return cls(stored["message"], stored["code"], stored["lines"], remedies)


def _text(
    message: str, lines: tuple[int, ...], remedies: Iterable[str], every_line: bool = False
) -> str:
    """Join a message, its line numbers and its worded remedies into a note's text."""
    # A message of several sentences names its lines itself, where they belong.
    is_phrase = not message.endswith((".", "?")) and "\n" not in message
    text = f"{message} ({name_lines(lines, every_line)})" if lines and is_phrase else message
    remedies = list(dict.fromkeys(remedies))
    if remedies and is_phrase:
        text += "."
    for remedy in remedies:
        # A command to paste ends with no full stop, and must end its line.
        text += " " if text.endswith((".", "?")) and "\n" not in text else "\n"
        text += remedy
    return text


def name_lines(lines: Iterable[int], every_line: bool = False) -> str:
    """Return ascending line numbers as ranges, only the first few unless ``every_line``.

    >>> name_lines([2, 3, 4, 9])
    'lines 2-4, 9'
    """
    numbers = list(lines)
    ranges: list[str] = []
    for _, pairs in groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0]):
        if len(ranges) == _SHOWN_RANGES and not every_line:
            ranges.append("...")
            break
        run = [line for _, line in pairs]
        ranges.append(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]))
    return ("lines " if len(numbers) > 1 else "line ") + ", ".join(ranges)


def python_notes(texts: Iterable[str]) -> list[str]:
    """Return the notes with their remedies worded for a caller in Python."""
    return [Note.of(text).in_words(in_python) for text in texts]
