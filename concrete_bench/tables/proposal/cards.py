"""Put the evidence on one table together, as a card and the questions that it leaves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from concrete_bench import columns
from concrete_bench.data.relation_search import find_relations
from concrete_bench.data.specimens import are_unlike
from concrete_bench.errors import UserError
from concrete_bench.tables.card import Card
from concrete_bench.tables.card_migrations import CARD_FORMAT
from concrete_bench.tables.conversion import factors_for
from concrete_bench.tables.headers import STRENGTHS, parse_header, specimen_in
from concrete_bench.tables.layout import EXPECTED_LAYOUT, Table
from concrete_bench.tables.proposal.ages import age_from_dates, choose_age
from concrete_bench.tables.proposal.blanks import weigh_blanks
from concrete_bench.tables.proposal.casting_dates import choose_casting_date
from concrete_bench.tables.proposal.cell_doubts import doubt_cells
from concrete_bench.tables.proposal.columns import (
    KNOWN_NAMES,
    describe_columns,
    settle_bare_amounts,
    stated_specimen,
)
from concrete_bench.tables.proposal.header_evidence import judge_headers
from concrete_bench.tables.proposal.names import give_names
from concrete_bench.tables.proposal.profiles import profile_columns
from concrete_bench.tables.proposal.questions import (
    Answers,
    Question,
)
from concrete_bench.tables.proposal.settled import (
    settle,
    spellings,
    with_card_answers,
    with_entries,
)
from concrete_bench.tables.proposal.targets import choose_targets, give_units
from concrete_bench.tables.proposal.value_evidence import weigh_values
from concrete_bench.tables.proposal.verdicts import Verdict, having
from concrete_bench.tables.units import unit_of
from concrete_bench.tables.values import ColumnReader


@dataclass(frozen=True, eq=False)
class Proposal:
    table: Table
    #: As it would be if every question's proposal were accepted.
    card: Card
    questions: list[Question]


def propose_card(table: Table, answers: Answers, earlier: Card | None = None) -> Proposal:
    """What an ``earlier`` card says of a column stands, unless ``answers`` say otherwise."""
    answers = with_card_answers(answers, earlier) if earlier else answers
    missing, read_as = spellings(answers, table)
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
        raise UserError(f"{table.source} has no column to predict from. {EXPECTED_LAYOUT}")
    facts = earlier.model_dump(exclude={"columns", "relations"}) if earlier else {"file": ""}
    card = Card.model_validate(
        facts
        | {"format": CARD_FORMAT, "sheet": answers.sheet, "columns": described}
        | {"encoding": table.encoding or None, "separator": table.separator or None}
        | {"decimal": answers.decimal, "zero_strength": answers.zero_strength}
        | {"missing": missing, "read_as": read_as, "other_columns": "ask"}
    )
    cell_questions, X = doubt_cells(table, card)
    card = _with_conversion(_with_relations(card, X, verdicts), X, answers)
    asked = [_question(verdict) for verdict in verdicts if verdict.doubt]
    return Proposal(table, card, asked + questions + cell_questions)


def _weigh_evidence(verdicts: Sequence[Verdict], table: Table, answers: Answers) -> list[Question]:
    """Revise the first verdicts. Each step needs what those before it have decided."""
    choose_targets(verdicts, only_the_chosen=bool(answers.target))
    # The targets may name their own ages.
    choose_age(verdicts)
    questions = age_from_dates(verdicts, table, answers.dates)
    give_names(verdicts)
    # The named amounts show which rows share a recipe, and the age which of those differ.
    weigh_values(verdicts)
    questions += choose_casting_date(verdicts, table, answers.dates)
    for verdict in having(verdicts, "target", *STRENGTHS):
        verdict.unit = answers.unit or verdict.unit
    give_units(verdicts)
    # Strengths in psi suggest amounts in pounds.
    questions += settle_bare_amounts(verdicts, answers.amounts)
    return questions + weigh_blanks(verdicts, table)


def _is_worth_listing(verdict: Verdict) -> bool:
    return verdict.is_settled or verdict.meaning in KNOWN_NAMES or verdict.role == "target"


def _question(verdict: Verdict) -> Question:
    proposal = f"{verdict.meaning}:{verdict.unit}" if verdict.doubts_unit else verdict.meaning
    return Question(
        "column", verdict.header.text, verdict.doubt, proposal, (), verdict.profile.place
    )


def _with_relations(card: Card, X: pd.DataFrame, verdicts: Sequence[Verdict]) -> Card:
    inputs = [column for column in card.columns if column.is_input]
    terms = {column.label: parse_header(column.header).terms for column in inputs}
    binders = [name for name, t in terms.items() if name in columns.BINDERS or t.has("binder")]
    aggregates = [
        name
        for name, t in terms.items()
        if name in columns.AGGREGATES or t.has("aggregate", *columns.AGGREGATES)
        if name not in binders and not t.has("total")
    ]
    kinds = {c.label: "condition" if c.role == "condition" else str(c.kind) for c in inputs}
    units = {column.label: unit_of(column.unit).standard for column in inputs}
    relations = find_relations(X, kinds, units, binders, aggregates)
    derived = {relation.name for relation in relations.derived}
    headers = {column.header for column in inputs if column.label in derived}
    parts = {
        name for r in relations.derived for side in (r.of, r.per) if len(side) > 1 for name in side
    }
    summed = {column.header for column in inputs if column.label in parts}
    for verdict in verdicts:
        if verdict.header.text in summed and verdict.may_be_a_share:
            verdict.doubt = ""
        if verdict.header.text not in headers or verdict.is_settled:
            continue
        if verdict.meaning == columns.CEMENT:
            verdict.revise("derived", "it is the sum of other columns, and no binder of its own")
        elif verdict.meaning not in KNOWN_NAMES:
            verdict.doubt = ""  # Whatever its name, it tells no more than the other inputs.
    described = [
        column.model_copy(update={"kind": "derived"}) if column.header in headers else column
        for column in card.columns
    ]
    return card.model_copy(update={"columns": tuple(described), "relations": relations})


def _with_conversion(card: Card, X: pd.DataFrame, answers: Answers) -> Card:
    if answers.convert_to.lower() == "none":
        return card.model_copy(update={"convert_to": "", "factors": {}})
    wanted = stated_specimen(answers.convert_to) if answers.convert_to else card.convert_to
    if not wanted:
        if answers.factor:
            raise UserError("--factor needs --convert-to cylinder or --convert-to cube.")
        return card
    stated = [column.specimen for column in card.having("target") if column.name == STRENGTHS[0]]
    if not stated:
        raise UserError("Only compressive strengths can be converted to another specimen.")
    tested = X[columns.SPECIMEN].fillna(stated[0]).unique() if columns.SPECIMEN in X else stated
    own = card.factors if wanted == card.convert_to else {}
    if answers.factor:
        unlike = {s for s in map(specimen_in, map(str, tested)) if are_unlike(s, wanted)}
        if len(unlike) > 1:
            raise UserError(
                f"One --factor cannot serve {' and '.join(sorted(unlike))}. Leave it out, and "
                "change the factors that the card then lists."
            )
        own = dict.fromkeys(unlike, answers.factor)
    return card.model_copy(
        update={"convert_to": wanted, "factors": factors_for(tested, wanted, own)}
    )
