"""A table on its way to becoming a data set: what was proposed, and what the user has said."""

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
from concrete_bench.importer.proposal.importer import Importer, accepted, name_after, write_card
from concrete_bench.importer.proposal.questions import Answers, Question
from concrete_bench.terminal.commands import accepting, options_of

#: A question's option and key.
Topic = tuple[str, str]

TABLE_ENDINGS = (".csv", ".tsv", ".txt", ".dat", ".data", ".arff", *WORKBOOKS, ".parquet", ".pq")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *\.", re.IGNORECASE)
# A file system takes 255 bytes, and a character up to four.
_LONGEST_STEM = 55


@dataclass(frozen=True, eq=False)
class Reading:
    """As much as could be made of the file."""

    table: Table | None = None
    card: Card | None = None
    data: Data | None = None
    questions: list[Question] = field(default_factory=list)
    problem: str = ""


@dataclass(eq=False)
class Draft:
    """Nothing is written to the working folder before ``save``."""

    #: Where the file can be read now, and where it will be kept.
    source: Path
    place: Path
    #: The name of the data set whose card is being brought up to date.
    updates: str = ""
    is_simulated: bool = False
    #: Each answer, as the proposal of its question.
    said: dict[Topic, Question] = field(default_factory=dict)
    #: Every question that the file has raised, so that an answered one keeps its place.
    asked: dict[Topic, Question] = field(default_factory=dict)
    #: Tells its lists from those of an earlier draft.
    token: UUID = field(default_factory=uuid4)
    #: The file in its place as it was when the user agreed to replace it.
    _replaceable: list[object] = field(default_factory=list)
    _reading: Reading | None = None

    def allow_replacing(self) -> None:
        self._replaceable = [file_stamp(self.place)]

    @property
    def must_ask(self) -> bool:
        """Leave to replace a file lapses if that file is then edited."""
        return self.would_replace and file_stamp(self.place) not in self._replaceable

    def as_new_data_set(self, place: Path) -> Draft:
        replaceable = self._replaceable if place == self.place else []
        return Draft(self.source, place, is_simulated=self.is_simulated, _replaceable=replaceable)

    def take_up_card(self, name: str) -> None:
        """Update this data set, instead of making a new one."""
        self.updates = name
        self.is_simulated = read_card(own_card(name)).origin == "simulated"

    @property
    def would_replace(self) -> bool:
        """Whether another file is in its place."""
        if not is_taken(self.place):
            return False
        return not (self.place.is_file() and filecmp.cmp(self.source, self.place, shallow=False))

    @property
    def cards_of_its_place(self) -> list[str]:
        """Name the folder's data sets that read the file which is there."""
        names = []
        for path in sorted(DATASET_FOLDER.glob("*.yaml")):
            with suppress(UserError):
                if (DATASET_FOLDER / read_card(path).file).resolve() == self.place.resolve():
                    names.append(path.stem)
        return names

    @property
    def suggested_name(self) -> str:
        name, taken = name_after(self.place)[:55], _names_in_use()
        rivals = (name, *(f"{name}_{number}" for number in range(2, len(taken) + 3)))
        return next(rival for rival in rivals if rival not in taken)

    @cached_property
    def sheets(self) -> list[str]:
        with suppress(UserError):  # The reading names the cause.
            return sheet_names(self.source)
        return []

    @cached_property
    def _importer(self) -> Importer:
        earlier = read_card(own_card(self.updates)) if self.updates else None
        return Importer(self.source, earlier)

    def answer(self, question: Question, answer: str | None) -> None:
        """No answer leaves it to the proposal again."""
        topic, self._reading = (question.option, question.key), None
        if question.option in ("sheet", "encoding"):
            # The other answers were about other headers.
            kept = [("sheet", ""), ("encoding", "")]
            self.said = {other: self.said[other] for other in kept if other in self.said}
            self.asked = {other: self.asked[other] for other in kept if other in self.asked}
            self.__dict__.pop("_importer", None)
        if answer:
            self.said[topic] = replace(question, proposal=answer)
        else:
            self.said.pop(topic, None)

    @property
    def reading(self) -> Reading:
        if self._reading is None:
            self._reading = self._read()
            self.asked |= {(q.option, q.key): q for q in self._reading.questions}
        return self._reading

    def _answers(self) -> Answers:
        questions = self.said.values()
        return reduce(lambda so_far, q: so_far.with_answer(q, q.proposal), questions, Answers())

    def _read(self) -> Reading:
        try:
            proposal = self._importer.propose(self._answers())
        except UserError as error:
            return Reading(self._bare_table(), problem=error.note)
        try:
            card, data = accepted(proposal, is_simulated=False)
        except UserError as error:
            return Reading(proposal.table, proposal.card, None, proposal.questions, error.note)
        return Reading(proposal.table, card, data, proposal.questions)

    def _bare_table(self) -> Table | None:
        """With its headers, the user can still say what the columns are."""
        known = self.asked | self.said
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
        """Keep the file and write its card. Return the command that does the same."""
        check_name(name, "data set")
        if name != self.updates and name.casefold() in _names_in_use():
            raise UserError(
                f"There is a data set called '{name}' already. Choose another name.",
                code="name_taken",
            )
        if self.must_ask:
            raise UserError(
                f"Another {self.place} has appeared in the folder. Drop the file again.",
                code="file_appeared",
            )
        proposal = self._importer.propose(self._answers())
        card = accepted(proposal, self.is_simulated)[0]
        if self.would_replace or not is_taken(self.place):
            with replacing(self.place) as copy:
                shutil.copyfile(self.source, copy)
        write_card(card, self.place, own_card(name))
        questions = [*self.said.values(), *proposal.questions]
        return [
            "import",
            str(self.place),
            *options_of(
                {"name": name, "update": bool(self.updates), "simulated": self.is_simulated}
            ),
            *(word for question in questions for word in accepting(question)),
        ]


def draft_of_card(name: str) -> Draft:
    """Reopen a data set of the working folder."""
    file = Path(os.path.normpath(DATASET_FOLDER / read_card(own_card(name)).file))
    draft = Draft(file, file)
    draft.take_up_card(name)
    return draft


def _names_in_use() -> set[str]:
    """In lower case, since Windows would take ``Lab.yaml`` for ``lab.yaml``."""
    cards = (path.stem for path in DATASET_FOLDER.glob("*.yaml"))
    return {name.casefold() for name in (*cards, *registry().names(Dataset))}


def safe_name(given: str) -> str:
    r"""Give a name that is an ordinary file's on every system, and no command's option.

    >>> safe_name(r"..\..\Prüfung 2.xlsx"), safe_name("/etc/-a:b.CSV"), safe_name("nul.csv")
    ('Prüfung 2.xlsx', 'a_b.CSV', '_nul.csv')
    """
    name = PureWindowsPath(re.sub(r'[<>:"|?*\x00-\x1f]', "_", given))
    if name.suffix.lower() not in TABLE_ENDINGS:
        raise UserError(f"{name.name} is no table. Save it as .xlsx or .csv.", code="not_a_table")
    safe = (name.stem.lstrip(". -~")[:_LONGEST_STEM] or "table") + name.suffix
    return f"_{safe}" if _WINDOWS_DEVICE.match(safe) else safe


def stage(name: str, content: bytes, folder: Path) -> Path:
    path = folder / safe_name(name)
    path.write_bytes(content)
    return path


def is_taken(path: Path) -> bool:
    return path.exists() or path.is_symlink()


def free_name(path: Path) -> Path:
    numbered = (path.with_stem(f"{path.stem} ({number})") for number in range(2, 10**6))
    return next(other for other in numbered if not is_taken(other))
