"""Put a file's questions to the user, in the terminal or as a command, and print its reading."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path

from rich import box
from rich.table import Table
from rich.text import Text

from concrete_bench.core.data.checks import check_data
from concrete_bench.core.data.rows import Data
from concrete_bench.errors import UserError
from concrete_bench.importer.card import Card
from concrete_bench.importer.files.text import NAME_THE_ENCODING
from concrete_bench.importer.proposal.cards import Proposal
from concrete_bench.importer.proposal.importer import (
    Importer,
    finalise,
)
from concrete_bench.importer.proposal.questions import Answers, Question
from concrete_bench.importer.values import summarise_column
from concrete_bench.terminal.commands import (
    arguments_to_accept,
    command_line,
    flag,
    in_terminal,
    terminal_text,
)
from concrete_bench.terminal.console import console

_COLUMN_KINDS_HELP = """\
A column can be:
  a material, such as fly_ash or glass_powder, or just its class: cement, addition, water,
    fine_aggregate, coarse_aggregate, admixture, activator, fibre or air
  property (of a material), derived (from other columns) or water_binder: an input, part of the mix
  condition or age: an input, but not part of the mix
  result or label: not used
  compressive, splitting, flexural or target: to be predicted
  study, or date: the day of casting, for validator=by_date
A unit may follow, as in compressive:psi or fly_ash:%."""


def build_card(file: Path, options: Namespace, earlier: Card | None = None) -> Card:
    """Return the card for a file, after resolving open questions and printing what was read.

    ``earlier`` is the existing card, if it is being updated.
    """
    given = {field.name: getattr(options, field.name) for field in fields(Answers)}
    given |= {name: tuple(given[name]) for name in ("target", "ignore", "missing")}
    given |= {name: dict(given[name]) for name in ("column", "basis", "read_as", "blanks")}
    proposal = _resolve_questions(
        Importer(file, earlier), Answers(**given), options.yes, options.typed
    )
    card, data = finalise(proposal, options.simulated)
    _print_reading(proposal.table.source, card, data, options.all_lines)
    return card


def _resolve_questions(
    importer: Importer, answers: Answers, accept: bool, command: Sequence[str]
) -> Proposal:
    """Return a proposal that the user has agreed to, by ``--yes`` or at a prompt.

    With open questions and no terminal, raise UserError. Its message repeats ``command``, the
    arguments as typed, with the options that would accept each proposal.
    """
    proposal = importer.propose(answers)
    if proposal.questions and accept:
        questions = _numbered_questions(proposal)
        print(f"Accepted these proposals for {proposal.table.source}:\n{questions}\n")
    elif proposal.questions and sys.stdin is not None and sys.stdin.isatty():
        return _ask(importer, answers, proposal)
    elif proposal.questions:
        options = [
            word for question in proposal.questions for word in arguments_to_accept(question)
        ]
        raise UserError(
            f"{_questions_with_heading(proposal)}\n\n"
            "Nothing was written. To accept the proposals, add --yes. "
            f"To change any, edit this command:\n  {command_line([*command, *options])}",
            code="open_questions",
        )
    return proposal


def _ask(importer: Importer, answers: Answers, proposal: Proposal) -> Proposal:
    """Prompt for changes to the proposed answers, and return the proposal that is accepted."""
    print(_questions_with_heading(proposal))
    # An answered question stays in the list, so that the numbers never move.
    shown = list(proposal.questions)
    again = ""
    while True:
        try:
            prompt = "\nPress Enter to accept these, or type a number to change it: "
            reply, again = again or input(prompt).strip(), ""
            if reply.lower() in ("", "y", "yes"):
                print()
                return proposal
            number, _, answer = reply.partition(" ")
            if not (number.isdecimal() and 0 < int(number) <= len(shown)):
                raise UserError(
                    f"Type a number from 1 to {len(shown)}, or Ctrl-C to stop.",
                    code="not_a_question",
                )
            question = shown[int(number) - 1]
            choices = f" ({' or '.join(question.choices)})" if question.choices else ""
            answer = answer or input(f"{_subject(question)}{choices} [{question.proposal}]: ")
            # Until its answer is valid, the same question is asked again.
            again = number if answer.strip() else ""
            answered = replace(question, proposal=answer.strip() or question.proposal)
            changed = answers.with_answer(question, answered.proposal)
            proposal, answers = importer.propose(changed), changed
        except EOFError:
            raise UserError(
                "The questions were not answered, and nothing was written.", code="open_questions"
            ) from None
        except UserError as error:
            print(terminal_text(error.note))
            continue
        shown[int(number) - 1], again = answered, ""
        shown = _updated_questions(shown, proposal, answers)
        print(f"\n{_numbered_questions(replace(proposal, questions=shown))}")


def _updated_questions(
    shown: list[Question], proposal: Proposal, answers: Answers
) -> list[Question]:
    """Return the displayed questions after an answer, each keeping its position.

    An answer can change other proposals, raise new questions, and make old ones obsolete.
    """
    current = {(question.option, question.key): question for question in proposal.questions}
    updated = []
    for question in shown:
        given = getattr(answers, question.option)
        is_answered = question.key in given if question.key else bool(given)
        ended = replace(question, reason="no longer in doubt", proposal="")
        updated.append(
            current.pop((question.option, question.key), question if is_answered else ended)
        )
    return [*updated, *current.values()]


def _questions_with_heading(proposal: Proposal) -> str:
    """Return the numbered questions under a heading, with any help on kinds of column."""
    count = len(proposal.questions)
    noun = "questions" if count > 1 else "question"
    text = f"{proposal.table.source} leaves {count} {noun}:\n{_numbered_questions(proposal)}"
    if any(question.option == "column" for question in proposal.questions):
        text += f"\n\n{_COLUMN_KINDS_HELP}"
    return text


def _subject(question: Question) -> str:
    """Return the column header or the flag that a question is about."""
    return f"'{question.key}'" if question.key else flag(question.option)


def _numbered_questions(proposal: Proposal) -> str:
    """Return the questions and their proposed answers as a numbered list."""
    lines = []
    for number, question in enumerate(proposal.questions, 1):
        subject = f"{_subject(question)}: " if question.option == "column" else ""
        option = "" if question.key else f"{_subject(question)} "
        reason = " ".join(f"{subject}{question.reason}".split())
        lines.append(f"{number:3}. {reason}")
        others = [choice for choice in question.choices if choice != question.proposal]
        alternatives = f" (or {', '.join(others)})" if others and question.option == "basis" else ""
        if question.proposal:
            lines.append(f"     Proposal: {option}{question.proposal}{alternatives}")
    table = proposal.table
    if table.may_be_garbled:
        lines.append(f"Read as {table.encoding}, so the headers may look garbled.")
        lines.append(in_terminal(NAME_THE_ENCODING))
    return "\n".join(lines)


def _print_reading(source: str, card: Card, data: Data, all_lines: bool) -> None:
    """Print how each column was read, and the findings of the data check."""
    out = console()
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for heading in ("column", "kind", "role", "name", "values read"):
        table.add_column(heading, overflow="fold")
    for column in card.columns:
        facts = column.header, column.kind or "", column.role, column.name
        table.add_row(*map(Text, (*facts, summarise_column(column, data))))
    out.print(f"Read {source}\n")
    out.print(table, soft_wrap=False)
    out.print("\nData check")
    for finding in check_data(data):
        text = finding.with_every_line(in_terminal) if all_lines else terminal_text(finding)
        out.print(f"- {text}")
