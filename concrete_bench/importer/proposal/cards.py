"""Combine the evidence on one table into a proposed card, and the questions that remain."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from concrete_bench import columns
from concrete_bench.concrete.names import batching_of
from concrete_bench.concrete.properties import STRENGTHS
from concrete_bench.concrete.relation_search import find_relations
from concrete_bench.concrete.specimens import are_unlike
from concrete_bench.errors import UserError
from concrete_bench.importer.assemble import card_materials
from concrete_bench.importer.card import Card, Column
from concrete_bench.importer.headers import specimen_in
from concrete_bench.importer.layout import EXPECTED_LAYOUT, Table
from concrete_bench.importer.migrations import CARD_FORMAT
from concrete_bench.importer.proposal.ages import (
    age_as_a_sum,
    age_from_dates,
    choose_age,
    choose_casting_date,
)
from concrete_bench.importer.proposal.cell_questions import ask_about_cells, weigh_blanks
from concrete_bench.importer.proposal.column_materials import name_by_words
from concrete_bench.importer.proposal.columns import (
    KNOWN_NAMES,
    describe_columns,
    stated_specimen,
)
from concrete_bench.importer.proposal.header_evidence import judge_headers
from concrete_bench.importer.proposal.ingredients import weigh_batch
from concrete_bench.importer.proposal.questions import (
    Answers,
    Question,
)
from concrete_bench.importer.proposal.settled import (
    settle,
    special_spellings,
    with_card_answers,
    with_entries,
)
from concrete_bench.importer.proposal.targets import (
    choose_loads,
    choose_targets,
    infer_strength_units,
)
from concrete_bench.importer.proposal.value_evidence import (
    find_named_recipes,
    place_unknown_numbers,
    weigh_values,
)
from concrete_bench.importer.proposal.verdicts import Verdict, having, profile_columns
from concrete_bench.importer.stacking import factors_for
from concrete_bench.importer.values import ColumnReader
from concrete_bench.notes import Remedy


@dataclass(frozen=True, eq=False)
class Proposal:
    """A proposed card for a table, with the questions for the user."""

    table: Table
    #: The card as it would be if every question's proposal were accepted.
    card: Card
    questions: list[Question]


def propose_card(table: Table, answers: Answers, earlier: Card | None = None) -> Proposal:
    """Return a proposed card for a table, given the user's answers so far.

    What an ``earlier`` card says of a column stands, unless ``answers`` say otherwise.
    """
    answers = with_card_answers(answers, earlier) if earlier else answers
    missing, read_as = special_spellings(answers, table)
    verdicts = judge_headers(profile_columns(ColumnReader(table, missing, answers.decimal)))
    entries = settle(verdicts, table, answers, earlier)
    with np.errstate(all="ignore"):  # A constant column has no correlation, and that is no fault.
        questions = _weigh_evidence(verdicts, table, answers)
    # An empty column is left out, so that it is asked about once it is filled.
    verdicts = [v for v in verdicts if not v.profile.is_empty or _is_worth_listing(v)]
    described = with_entries(
        describe_columns(verdicts, answers), entries, verdicts, answers, earlier
    )
    if not any(column.is_input for column in described):
        raise UserError(
            f"{table.source} has no column to predict from. {EXPECTED_LAYOUT}", code="no_inputs"
        )
    facts = earlier.model_dump(exclude={"columns", "relations"}) if earlier else {"file": ""}
    card = Card.model_validate(
        facts
        | {"format": CARD_FORMAT, "sheet": answers.sheet, "columns": described}
        | {"encoding": table.encoding or None, "separator": table.separator or None}
        | {"decimal": answers.decimal, "zero_strength": answers.zero_strength}
        | {"interpolated": answers.interpolated}
        | {"missing": missing, "read_as": read_as, "other_columns": "ask"}
    )
    cell_questions, X = ask_about_cells(table, card)
    card = _with_conversion(_with_relations(card, X, verdicts), X, answers)
    asked = [_question(verdict) for verdict in verdicts if verdict.doubt]
    return Proposal(table, card, asked + questions + cell_questions)


def _weigh_evidence(verdicts: Sequence[Verdict], table: Table, answers: Answers) -> list[Question]:
    """Revise the first verdicts in place, and return the questions that arise.

    The order matters: each step needs what those before it have decided.
    """
    questions = choose_loads(verdicts, answers)
    choose_targets(verdicts, only_the_chosen=bool(answers.target))
    questions += age_as_a_sum(verdicts)
    # The targets may name their own ages.
    choose_age(verdicts)
    questions += age_from_dates(verdicts, table, answers.dates)
    name_by_words(verdicts)
    # The named amounts show which rows share a recipe, and the age which of those differ.
    weigh_values(verdicts)
    questions += choose_casting_date(verdicts, table, answers.dates)
    for verdict in having(verdicts, "target", *STRENGTHS):
        verdict.unit = answers.unit or verdict.unit
    questions += weigh_blanks(verdicts, table)
    # Strengths in psi suggest amounts in pounds, and much binder suggests a great strength.
    questions += weigh_batch(verdicts, answers.amounts)
    infer_strength_units(verdicts)
    place_unknown_numbers(verdicts)
    find_named_recipes(verdicts)
    return questions


def _is_worth_listing(verdict: Verdict) -> bool:
    """Return whether an empty column still belongs in the card."""
    return verdict.is_settled or verdict.meaning in KNOWN_NAMES or verdict.role == "target"


def _question(verdict: Verdict) -> Question:
    """Return the question about a doubtful verdict, with its meaning as the proposed answer."""
    proposal = f"{verdict.meaning}:{verdict.unit}" if verdict.doubts_unit else verdict.meaning
    return Question(
        "column", verdict.header.text, verdict.doubt, proposal, (), verdict.profile.place
    )


def _with_relations(card: Card, X: pd.DataFrame, verdicts: Sequence[Verdict]) -> Card:
    """Return the card with the relations among its inputs, and the derived inputs marked."""
    inputs = [column for column in card.columns if column.is_input]
    kinds = {c.label: "condition" if c.role == "condition" else str(c.kind) for c in inputs}
    units = {column.label: column.file_unit.standard for column in inputs}
    batching = batching_of(X, units, card_materials(inputs), kinds)
    # A total is looked for among the amounts.
    kinds |= {i.name: "ingredient" for i in batching.statements if i.is_amount}
    relations = find_relations(X, kinds, units, batching)
    derived = {relation.name for relation in relations.derived}
    by_header, described = {verdict.header.text: verdict for verdict in verdicts}, []
    for column in card.columns:
        verdict = by_header[column.header]
        is_guess = not (verdict.is_settled or verdict.terms.materials or verdict.terms.options)
        if column.is_input and column.label in derived and (is_guess or not _is_source(column)):
            if is_guess:
                verdict.doubt = ""  # Whatever its name, it tells no more than the other inputs.
            facts = {"material": "", "basis": ""} if _is_source(column) else {}
            column = column.model_copy(update=facts | {"kind": "derived"})
        described.append(column)
    return card.model_copy(update={"columns": tuple(described), "relations": relations})


def _is_source(column: Column) -> bool:
    """Return whether a column gives a material's own mass, and is not a total or redundant."""
    return bool(column.basis) and not (column.stated or column.includes)


def _with_conversion(card: Card, X: pd.DataFrame, answers: Answers) -> Card:
    """Return the card with the specimen to convert strengths to, and the factors for that."""
    if answers.convert_to.lower() == "none":
        return card.model_copy(update={"convert_to": "", "factors": {}})
    wanted = stated_specimen(answers.convert_to) if answers.convert_to else card.convert_to
    if not wanted:
        if answers.factor:
            raise UserError(
                "A factor needs a specimen to convert to.",
                Remedy("Choose cylinder or cube", {"convert_to": "cylinder"}),
                code="needs_setting",
            )
        return card
    stated = [column.specimen for column in card.having("target") if column.name == STRENGTHS[0]]
    if not stated:
        raise UserError(
            "Only compressive strengths can be converted to another specimen.",
            code="not_compressive",
        )
    tested = X[columns.SPECIMEN].fillna(stated[0]).unique() if columns.SPECIMEN in X else stated
    own = card.factors if wanted == card.convert_to else {}
    if answers.factor:
        unlike = {s for s in map(specimen_in, map(str, tested)) if are_unlike(s, wanted)}
        if len(unlike) > 1:
            raise UserError(
                f"One factor cannot serve {' and '.join(sorted(unlike))}.",
                Remedy(
                    "Leave it out, and change the factors that the card then lists",
                    {"factor": None},
                ),
                code="several_specimens",
            )
        own = dict.fromkeys(unlike, answers.factor)
    return card.model_copy(
        update={"convert_to": wanted, "factors": factors_for(tested, wanted, own)}
    )


def unlisted_columns(table: Table, card: Card) -> tuple[list[str], list[str]]:
    """Return the headers that a card does not list, as two lists.

    The first holds those that could change a score, and the second plain labels and other results.
    """
    headers = [header for column in card.columns for header in (column.header, column.since)]
    listed = set(map(table.find, filter(None, headers)))
    new = [
        header
        for header, readings in table.readings.items()
        if header not in listed and {"text", "number"} & set(readings.kind)
    ]
    if not new:
        return [], []
    try:
        proposal = propose_card(table, Answers(), card)
    except UserError:
        return new, []
    relevant = {question.key for question in proposal.questions}
    relevant |= {column.header for column in proposal.card.columns if column.role != "ignore"}
    # Only the by_date validator needs dates, and it says how to add them.
    relevant -= {column.header for column in proposal.card.having("date")}
    return [h for h in new if h in relevant], [h for h in new if h not in relevant]
