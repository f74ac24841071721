"""Apply what the user has said, in answers or in an earlier card. No evidence overrules it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from concrete_bench import columns
from concrete_bench.concrete.ingredient import PER_BATCH, PER_CUBIC_METRE
from concrete_bench.concrete.properties import STRENGTHS
from concrete_bench.concrete.relations import Kind
from concrete_bench.concrete.units import measure_of
from concrete_bench.concrete.words import words_of
from concrete_bench.errors import UserError, unknown_name
from concrete_bench.importer.card import Card, Column
from concrete_bench.importer.cells import as_text
from concrete_bench.importer.headers import strength_in
from concrete_bench.importer.layout import Table
from concrete_bench.importer.proposal.columns import KNOWN_NAMES
from concrete_bench.importer.proposal.questions import (
    BLANKS,
    Answers,
    number_or_missing,
    split_meaning,
    stated_basis,
)
from concrete_bench.importer.proposal.verdicts import Verdict

#: An earlier card's entries, by their header in the table.
Entries = dict[str, list[Column]]
_INGREDIENT_FIELDS = ("material", "material_class", "basis", "includes", "stated", "inverted")


def with_card_answers(answers: Answers, card: Card) -> Answers:
    """Return the answers, completed by the settings of an earlier card."""
    return replace(
        answers,
        missing=(*card.missing, *answers.missing),
        read_as={text: repr(number) for text, number in card.read_as.items()} | {**answers.read_as},
        decimal=answers.decimal or card.decimal,
        dates=answers.dates
        or next((column.dates for column in card.columns if column.dates), None),
        interpolated=answers.interpolated or card.interpolated,
        zero_strength=answers.zero_strength or card.zero_strength,
    )


def special_spellings(answers: Answers, table: Table) -> tuple[tuple[str, ...], dict[str, float]]:
    """Return the spellings that mean not measured, and those that stand for a number."""
    readings = {_cell_text(table, key): number_or_missing(a) for key, a in answers.read_as.items()}
    missing = (*answers.missing, *(text for text, number in readings.items() if number is None))
    numbers = {text: number for text, number in readings.items() if number is not None}
    return tuple(dict.fromkeys(missing)), numbers


def settle(
    verdicts: Sequence[Verdict], table: Table, answers: Answers, earlier: Card | None
) -> Entries:
    """Fix the verdicts that the answers or an earlier card decide, in place.

    Return the earlier card's entries that still stand.
    """
    entries: Entries = {}
    for column in earlier.columns if earlier else ():
        if header := table.find(column.header):
            entries.setdefault(header, []).append(column.model_copy(update={"header": header}))
    has_materials = earlier is not None and earlier.has_materials
    for verdict in verdicts:
        for column in entries.get(verdict.header.text, [])[:1]:
            verdict.revise(meaning_of(column, verdict.kind))
            verdict.is_settled, verdict.unit, verdict.since = True, column.unit, column.since
            verdict.specimen, verdict.blanks = column.specimen, "as before"
            verdict.plus = column.plus
            verdict.is_per_batch = column.kind == "ingredient" and column.role == "condition"
            verdict.entry, verdict.is_confirmed = column if has_materials else None, has_materials
        if answers.amounts and _has_no_volume(verdict):
            verdict.entry, verdict.unit = None, ""
    for verdict, answer in _answered_meanings(verdicts, answers):
        meaning, unit = split_meaning(answer)
        if not (verdict.is_settled and meaning == verdict.meaning):
            entries.pop(verdict.header.text, None)
            verdict.unit = verdict.blanks = ""
            verdict.entry, verdict.plus, verdict.is_per_batch = None, (), False
        elif unit and unit != verdict.unit:
            verdict.entry = None
        verdict.revise(meaning)
        verdict.is_settled = verdict.is_confirmed = True
        verdict.unit = unit or verdict.unit
    if ages := _ages(verdicts, answers):
        ages[0].plus = tuple(other.header.text for other in ages[1:])
    for name, answer in answers.basis.items():
        _find(verdicts, name).basis = stated_basis(answer)
    for name, answer in answers.blanks.items():
        if answer not in BLANKS:
            raise unknown_name("meaning of blanks", answer, BLANKS)
        _find(verdicts, name).blanks = answer
    return entries


def _has_no_volume(verdict: Verdict) -> bool:
    """Return whether an earlier card reads a column as an amount, but its header names no volume.

    The card's unit, such as kg a cubic metre or a batch, must then have come from the user.
    """
    is_amount = verdict.entry is not None and verdict.entry.basis in (PER_CUBIC_METRE, PER_BATCH)
    return is_amount and not measure_of(verdict.header.unit, PER_CUBIC_METRE)


def with_entries(
    described: Sequence[Column],
    entries: Entries,
    verdicts: Sequence[Verdict],
    answers: Answers,
    earlier: Card | None,
) -> list[Column]:
    """Return the newly described columns merged with an earlier card's entries.

    What the user may have edited there, such as names and gaps, is kept.
    """
    answered_blanks = {verdict.header.text for verdict in verdicts if verdict.blanks in BLANKS}
    added = [column for column in described if column.header not in entries]
    kept = []
    for header, listed in entries.items():
        new = next(column for column in described if column.header == header)
        for column in listed:
            renewed = ["unit", "zero_if", "fill_down"] if header in answered_blanks else ["unit"]
            renewed += (
                ["as_written", "plus", *_INGREDIENT_FIELDS] if column.is_input else ["as_written"]
            )
            if column.label in columns.INGREDIENTS and column.label != new.material != "":
                renewed += ["name"] if new.material != "blended_cement" else []
            if column.is_input and (new.material or column.material):
                renewed += ["kind", "role"]
            renewed += ["dates"] if column.since or column.role == "date" else []
            if column.role == "target":
                has_new_sibling = any(other.name == column.name for other in added)
                if answers.tested_at or (has_new_sibling and column.age is None):
                    renewed.append("age")
                if column.name == new.name and (answers.specimen or has_new_sibling):
                    renewed += ["specimen", "condition", "ingredient"]
            update = {
                key: getattr(new, key)
                for key in renewed
                if key != "unit" or not column.tests or answers.unit
            }
            kept.append(column.model_copy(update={"kind": column.kind or new.kind} | update))
    inputs = [column.header for column in described if column.is_input]
    every = kept + added
    default = next(column.label for column in described if column.role == "target")
    if earlier and not answers.target and earlier.targets[0] in {c.label for c in every}:
        default = earlier.targets[0]
    return [
        *sorted((c for c in every if c.is_input), key=lambda c: inputs.index(c.header)),
        *sorted((c for c in every if c.role == "target"), key=lambda c: c.label != default),
        *(column for column in every if not column.is_input and column.role != "target"),
    ]


def _ages(verdicts: Sequence[Verdict], answers: Answers) -> list[Verdict]:
    """Return the column that the user gave as the age, or the columns whose sum it is."""
    is_header = any(verdict.header.text == answers.age for verdict in verdicts)
    names = [answers.age] if is_header else (answers.age or "").split(" + ")
    return [_find(verdicts, name) for name in names if name]


def _answered_meanings(verdicts: Sequence[Verdict], answers: Answers) -> list[tuple[Verdict, str]]:
    """Return the columns that the answers give a meaning, each with it. Later pairs win."""
    said = [(_find(verdicts, name), "ignore") for name in answers.ignore]
    for place, verdict in enumerate(_ages(verdicts, answers)):
        said.append((verdict, "condition" if place else columns.AGE))
    if chosen := [_find(verdicts, name) for name in answers.target]:
        first = chosen[0]
        kind = strength_in(first.header)
        meaning = first.meaning if first.meaning in STRENGTHS else kind or "target"
        earlier = [v for v in verdicts if v.is_settled and v.role == "target" and v not in chosen]
        said = [(verdict, "result") for verdict in earlier] + said
        said += [(verdict, meaning) for verdict in chosen]
    return said + [(_find(verdicts, name), answer) for name, answer in answers.column.items()]


def meaning_of(column: Column, likely_kind: Kind | None = None) -> str:
    """Return the answer that would lead to a given entry of a card."""
    kind = column.kind or likely_kind
    if column.role == "target":
        return column.label if column.label in STRENGTHS else "target"
    if column.role == "ignore":
        return "result" if kind == "result" else "label"
    if column.is_input and column.material and kind == "ingredient":
        return column.material
    if column.is_input and column.label in KNOWN_NAMES:
        return column.label
    if column.role != "input":
        return column.role
    return kind if kind in ("ingredient", "derived") else "property"


def _find(verdicts: Sequence[Verdict], name: str) -> Verdict:
    """Return the one column that a header, a place or a meaning names, or raise UserError."""
    wanted = words_of(name.lower())
    for matches in (
        [v for v in verdicts if v.header.text == name.strip()],
        [v for v in verdicts if v.profile.place == wanted],
        [v for v in verdicts if wanted == words_of(v.header.text.lower())],
        [v for v in verdicts if wanted == words_of(v.header.name.lower())],
        [v for v in verdicts if v.terms.has(name) and v.terms.only(name, "aggregate")],
    ):
        if len(matches) == 1:
            return matches[0]
    raise unknown_name("single column called", name, (verdict.header.text for verdict in verdicts))


def _cell_text(table: Table, key: str) -> str:
    """Return the text of the cell at a key such as "line 3 column 2", or else the key itself."""
    if match := re.fullmatch(r"line (\d+) column (\d+)", key):
        line, column = map(int, match.groups())
        if line not in table.cells.index or not 0 < column <= table.cells.shape[1]:
            raise UserError(f"{table.source} has no cell at {key}.", code="no_such_cell")
        return as_text(table.cells.loc[line].iloc[column - 1])
    return key
