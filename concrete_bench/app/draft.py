"""An import in progress: a file, the importer's proposal for it, and the user's answers."""

from __future__ import annotations

import filecmp
import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from pathlib import Path, PureWindowsPath
from uuid import UUID, uuid4

from concrete_bench.core.data.rows import Data
from concrete_bench.core.files import file_stamp, replacing
from concrete_bench.core.interfaces import DATASET_FOLDER, Dataset
from concrete_bench.core.registry import check_name, registry
from concrete_bench.errors import UserError
from concrete_bench.importer.card import Card, read_card
from concrete_bench.importer.card_dataset import own_card
from concrete_bench.importer.files import sheet_names
from concrete_bench.importer.files.workbooks import WORKBOOKS
from concrete_bench.importer.layout import Table, read_table
from concrete_bench.importer.proposal.importer import (
    Importer,
    default_data_set_name,
    finalise,
    write_card,
)
from concrete_bench.importer.proposal.questions import Answers, Question
from concrete_bench.terminal.commands import arguments_to_accept, options_of

#: A question's option and key.
Topic = tuple[str, str]

TABLE_ENDINGS = (".csv", ".tsv", ".txt", ".dat", ".data", ".arff", *WORKBOOKS, ".parquet", ".pq")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *\.", re.IGNORECASE)
# A file system takes 255 bytes, and a character up to four.
_LONGEST_STEM = 55


@dataclass(frozen=True, eq=False)
class Reading:
    """As much as could be read from a file, and the ``problem`` that stopped the rest."""

    table: Table | None = None
    card: Card | None = None
    data: Data | None = None
    questions: list[Question] = field(default_factory=list)
    problem: str = ""


@dataclass(eq=False)
class Draft:
    """A file that is being imported. Nothing is written to the working folder before ``save``."""

    #: Where the file can be read now, and where it will be kept.
    source: Path
    destination: Path
    #: The name of the data set whose card is being brought up to date.
    updates: str = ""
    is_simulated: bool = False
    #: The answered questions, each with the user's answer as its ``proposal``.
    answered: dict[Topic, Question] = field(default_factory=dict)
    #: Every question that the file has raised, so that an answered one keeps its place.
    asked: dict[Topic, Question] = field(default_factory=dict)
    #: Part of its widgets' keys, which sets them apart from those of an earlier draft.
    token: UUID = field(default_factory=uuid4)
    #: The stamp of the destination file when the user agreed to replace it.
    _replaceable: list[object] = field(default_factory=list)
    _reading: Reading | None = None

    def allow_replacing(self) -> None:
        """Record the user's consent to replace the destination file, as that is now."""
        self._replaceable = [file_stamp(self.destination)]

    @property
    def needs_consent(self) -> bool:
        """Whether saving would replace a file without consent. An edit to it voids the consent."""
        return self.would_replace and file_stamp(self.destination) not in self._replaceable

    def as_new_data_set(self, destination: Path) -> Draft:
        """Return a fresh draft of the same file, which updates no data set."""
        replaceable = self._replaceable if destination == self.destination else []
        return Draft(
            self.source, destination, is_simulated=self.is_simulated, _replaceable=replaceable
        )

    def start_update(self, name: str) -> None:
        """Make the draft update the named data set, instead of adding a new one."""
        self.updates = name
        self.is_simulated = read_card(own_card(name)).origin == "simulated"

    @property
    def would_replace(self) -> bool:
        """Whether the destination holds a different file."""
        if not _is_taken(self.destination):
            return False
        return not (
            self.destination.is_file() and filecmp.cmp(self.source, self.destination, shallow=False)
        )

    @property
    def datasets_at_destination(self) -> list[str]:
        """The working folder's data sets that read the file at the destination."""
        names = []
        for path in sorted(DATASET_FOLDER.glob("*.yaml")):
            with suppress(UserError):
                if (DATASET_FOLDER / read_card(path).file).resolve() == self.destination.resolve():
                    names.append(path.stem)
        return names

    @property
    def suggested_name(self) -> str:
        """A name for the data set, made from the file's, that is not yet in use."""
        name, taken = default_data_set_name(self.destination)[:55], _names_in_use()
        rivals = (name, *(f"{name}_{number}" for number in range(2, len(taken) + 3)))
        return next(rival for rival in rivals if rival not in taken)

    @cached_property
    def sheets(self) -> list[str]:
        """The names of a workbook's sheets; empty if the file cannot be read."""
        with suppress(UserError):  # ``reading`` reports the cause.
            return sheet_names(self.source)
        return []

    @cached_property
    def _importer(self) -> Importer:
        earlier = read_card(own_card(self.updates)) if self.updates else None
        return Importer(self.source, earlier)

    def answer(self, question: Question, answer: str | None) -> None:
        """Record the answer to a question. An empty answer restores the importer's proposal."""
        topic, self._reading = (question.option, question.key), None
        if question.option in ("sheet", "encoding"):
            # The other answers were about other headers.
            kept = [("sheet", ""), ("encoding", "")]
            self.answered = {
                other: self.answered[other] for other in kept if other in self.answered
            }
            self.asked = {other: self.asked[other] for other in kept if other in self.asked}
            self.__dict__.pop("_importer", None)
        if answer:
            self.answered[topic] = replace(question, proposal=answer)
        else:
            self.answered.pop(topic, None)

    @property
    def reading(self) -> Reading:
        """The file as it reads with the answers so far."""
        if self._reading is None:
            self._reading = self._read()
            self.asked |= {(q.option, q.key): q for q in self._reading.questions}
        return self._reading

    def _answers(self) -> Answers:
        questions = self.answered.values()
        return reduce(lambda so_far, q: so_far.with_answer(q, q.proposal), questions, Answers())

    def _read(self) -> Reading:
        try:
            proposal = self._importer.propose(self._answers())
        except UserError as error:
            return Reading(self._bare_table(), problem=error.note)
        try:
            card, data = finalise(proposal, is_simulated=False)
        except UserError as error:
            return Reading(proposal.table, proposal.card, None, proposal.questions, error.note)
        return Reading(proposal.table, card, data, proposal.questions)

    def _bare_table(self) -> Table | None:
        """Return the file's cells if they can be read, so that the user can name the columns."""
        known = self.asked | self.answered
        sheet, encoding = (known.get((option, "")) for option in ("sheet", "encoding"))
        earlier = self._importer.earlier
        with suppress(UserError):
            return read_table(
                self.source,
                sheet.proposal if sheet else earlier.sheet if earlier else None,
                encoding.proposal if encoding else None,
            )
        return None

    def save(self, name: str) -> list[str]:
        """Copy the file in and write its card. Return the arguments of the equivalent command."""
        check_name(name, "data set")
        if name != self.updates and name.casefold() in _names_in_use():
            raise UserError(
                f"There is a data set called '{name}' already. Choose another name.",
                code="name_taken",
            )
        if self.needs_consent:
            raise UserError(
                f"Another {self.destination} has appeared in the folder. Drop the file again.",
                code="file_appeared",
            )
        proposal = self._importer.propose(self._answers())
        card = finalise(proposal, self.is_simulated)[0]
        if self.would_replace or not _is_taken(self.destination):
            with replacing(self.destination) as copy:
                shutil.copyfile(self.source, copy)
        write_card(card, self.destination, own_card(name))
        questions = [*self.answered.values(), *proposal.questions]
        return [
            "import",
            str(self.destination),
            *options_of(
                {"name": name, "update": bool(self.updates), "simulated": self.is_simulated}
            ),
            *(word for question in questions for word in arguments_to_accept(question)),
        ]


def draft_of_card(name: str) -> Draft:
    """Return a draft that updates a data set of the working folder."""
    file = Path(os.path.normpath(DATASET_FOLDER / read_card(own_card(name)).file))
    draft = Draft(file, file)
    draft.start_update(name)
    return draft


def _names_in_use() -> set[str]:
    """Return the data sets' names in lower case, as Windows ignores the case of a card's."""
    cards = (path.stem for path in DATASET_FOLDER.glob("*.yaml"))
    return {name.casefold() for name in (*cards, *registry().names(Dataset))}


def safe_name(given: str) -> str:
    r"""Return a file name that is ordinary on every system, and cannot pass for an option.

    >>> safe_name(r"..\..\Prüfung 2.xlsx"), safe_name("/etc/-a:b.CSV"), safe_name("nul.csv")
    ('Prüfung 2.xlsx', 'a_b.CSV', '_nul.csv')
    """
    name = PureWindowsPath(re.sub(r'[<>:"|?*\x00-\x1f]', "_", given))
    if name.suffix.lower() not in TABLE_ENDINGS:
        raise UserError(f"{name.name} is no table. Save it as .xlsx or .csv.", code="not_a_table")
    safe = (name.stem.lstrip(". -~")[:_LONGEST_STEM] or "table") + name.suffix
    return f"_{safe}" if _WINDOWS_DEVICE.match(safe) else safe


def stage(name: str, content: bytes, folder: Path) -> Path:
    """Write an upload into ``folder`` under a safe name, and return its path."""
    path = folder / safe_name(name)
    path.write_bytes(content)
    return path


def _is_taken(path: Path) -> bool:
    """Return whether anything is at a path, even a broken link."""
    return path.exists() or path.is_symlink()


def free_name(path: Path) -> Path:
    """Return the first of ``name (2)``, ``name (3)`` and so on that is not taken."""
    numbered = (path.with_stem(f"{path.stem} ({number})") for number in range(2, 10**6))
    return next(other for other in numbered if not _is_taken(other))
