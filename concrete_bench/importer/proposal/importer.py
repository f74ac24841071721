"""Propose a card for a file, and write the card once the user has accepted it."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import get_args

from anyascii import anyascii

from concrete_bench.concrete.properties import STRENGTHS
from concrete_bench.concrete.words import words_of
from concrete_bench.core.data.filled_in.findings import INTERPOLATED, filled_in_notes
from concrete_bench.core.data.rows import Data
from concrete_bench.core.files import relative_path, write_text
from concrete_bench.errors import UserError
from concrete_bench.importer.assemble import assemble
from concrete_bench.importer.card import Card, Interpolated
from concrete_bench.importer.files import sheet_names
from concrete_bench.importer.headers import parse_header
from concrete_bench.importer.layout import EXPECTED_LAYOUT, Table, open_table, read_table
from concrete_bench.importer.proposal.cards import Proposal, propose_card
from concrete_bench.importer.proposal.columns import KNOWN_NAMES
from concrete_bench.importer.proposal.questions import Answers, Question
from concrete_bench.importer.proposal.targets import NoTargetError
from concrete_bench.notes import Note, Remedy

# An answer can raise a further question, but hardly more than once.
_MAX_ROUNDS = 6


@dataclass
class Importer:
    """The proposer of cards for one file. It keeps the sheets that it has read between calls."""

    path: Path
    #: The card to bring up to date, if any.
    earlier: Card | None = None
    _tables: dict[str | None, Table] = field(default_factory=dict)

    def propose(self, answers: Answers) -> Proposal:
        """Return the card that accepting every proposed answer leads to, and all the questions."""
        questions: list[Question] = []
        if self.earlier and not answers.sheet and self.earlier.sheet in sheet_names(self.path):
            answers = replace(answers, sheet=self.earlier.sheet)
        if answers.sheet is None:
            sheet, questions = self._choose_sheet(answers)
            answers = replace(answers, sheet=sheet)
        table = self._table(answers)
        for _ in range(_MAX_ROUNDS):
            proposal = propose_card(table, answers, self.earlier)
            if not proposal.questions:
                proposal = _asking_about_interpolation(proposal)
                return replace(proposal, questions=_latest(questions + proposal.questions))
            questions += proposal.questions
            for question in proposal.questions:
                answers = answers.with_answer(question, question.proposal)
        first = proposal.questions[0]
        raise UserError(
            f"{table.source}: '{first.key or first.option}' is still unclear, as {first.reason}.",
            code="unsettled",
        )

    def _table(self, answers: Answers) -> Table:
        """Return the table of the chosen sheet, reading it on first use."""
        if answers.sheet not in self._tables:
            found = None if answers.encoding else self._read_as_earlier_card(answers.sheet)
            lone_numbers = self.earlier is None or self.earlier.lone_numbers
            self._tables[answers.sheet] = found or read_table(
                self.path, answers.sheet, answers.encoding, lone_numbers=lone_numbers
            )
        return self._tables[answers.sheet]

    def _read_as_earlier_card(self, sheet: str | None) -> Table | None:
        """Return the table in the earlier card's encoding; None if that no longer fits.

        The file may have been saved again in another way.
        """
        if self.earlier:
            with suppress(UserError):
                update = {"sheet": sheet, "separator": None}
                table = open_table(self.earlier.model_copy(update=update), self.path)
                headers = [c.header for c in self.earlier.columns if not c.header.isascii()]
                if not headers or any(map(table.find, headers)):
                    return table
        return None

    def _choose_sheet(self, answers: Answers) -> tuple[str | None, list[Question]]:
        """Return the sheet that most likely holds the data, and a question if several may."""
        sheets = sheet_names(self.path)
        if len(sheets) < 2:
            return next(iter(sheets), None), []
        clear: dict[str, tuple[bool, int]] = {}
        unclear: dict[str, tuple[bool, int]] = {}
        troubled = []
        for sheet in sheets:
            try:
                table = self._table(replace(answers, sheet=sheet))
            except UserError:
                continue
            try:
                found = propose_card(table, answers)
            except NoTargetError:
                continue
            except UserError:
                if _has_a_strength(table):
                    troubled.append(sheet)
                continue
            doubted = {question.key for question in found.questions}
            targets = found.card.having("target")
            is_clear = any(c.name in STRENGTHS and c.header not in doubted for c in targets)
            size = (found.card.targets[0] == STRENGTHS[0], table.cells.size)
            if is_clear or answers.target:
                clear[sheet] = size
            elif sum(column.name in KNOWN_NAMES for column in found.card.columns) > 1:
                unclear[sheet] = size
        usable = clear or ({} if troubled else unclear)
        rivals = [*usable, *troubled]
        if len(rivals) == 1:
            return rivals[0], []
        if not usable:
            raise UserError(
                f"No sheet of {self.path.name} clearly has a table with a strength column. "
                f"{EXPECTED_LAYOUT} Sheets: {', '.join(sheets)}.",
                Remedy("If one does, name it", {"sheet": None}),
                code="no_usable_sheet",
            )
        reason = f"several sheets may hold the data: {', '.join(rivals)}"
        best = max(usable, key=usable.__getitem__)
        return best, [Question("sheet", "", reason, best, tuple(sheets))]


def _asking_about_interpolation(proposal: Proposal) -> Proposal:
    """Return a settled proposal, with the offer to leave out any interpolated results."""
    card, notes = proposal.card, list[Note]()
    for target in () if card.interpolated else card.targets:
        # What keeps a target from loading is reported when it is loaded.
        with suppress(UserError):
            found = filled_in_notes(assemble(proposal.table, card, target))
            notes += [Note(n.message, lines=n.lines) for n in found if n.code == INTERPOLATED]
    if not notes:
        return proposal
    question = Question("interpolated", "", ". ".join(notes), "drop", get_args(Interpolated))
    dropping = card.model_copy(update={"interpolated": question.proposal})
    return Proposal(proposal.table, dropping, [question])


def _has_a_strength(table: Table) -> bool:
    return any(parse_header(header).strength for header in table.cells)


def _latest(questions: list[Question]) -> list[Question]:
    """Return only the last question on each subject.

    A column that was asked about twice, for its meaning and its unit, needs one answer.
    """
    return list({(q.option, q.key or q.proposal): q for q in questions}.values())


def default_data_set_name(file: Path) -> str:
    """Return the default name for the data set in a file.

    >>> default_data_set_name(Path("2024 Prüfungen (final).xlsx"))
    'data_2024_prufungen_final'
    """
    name = "_".join(words_of(anyascii(words_of(file.stem))).split())
    return re.sub(r"^(?=\d|$)", "data_", name)[:60]


def finalise(proposal: Proposal, is_simulated: bool) -> tuple[Card, Data]:
    """Return the final card of a proposal, and its data set.

    The whole table is assembled, so that no card is written for one that will not load.
    """
    card = proposal.card.model_copy(update={"url": "", "sha256": ""})
    if is_simulated:
        card = card.model_copy(update={"origin": "simulated"})
    data = assemble(proposal.table, card)
    return card.model_copy(update={"size": f"{len(data):,} rows"}), data


def write_card(card: Card, file: Path, path: Path) -> None:
    """Write a card to ``path``, pointing to the table in ``file``."""
    file = file.absolute()
    if file.is_relative_to(Path.cwd()):
        # So that the working folder can be moved as a whole.
        file = Path(relative_path(path.parent, file))
    write_text(path, card.model_copy(update={"file": file.as_posix()}).to_yaml())
