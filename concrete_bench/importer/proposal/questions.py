"""The importer's questions about a file, and the user's answers."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

from concrete_bench import columns
from concrete_bench.concrete.ingredient import (
    AGGREGATE,
    GROUPS,
    OF_VOLUME,
    PER_BATCH,
    PER_CUBIC_METRE,
    Includes,
    by_volume,
)
from concrete_bench.concrete.materials import read_materials
from concrete_bench.concrete.properties import STRENGTHS
from concrete_bench.concrete.reference_data import plain_name
from concrete_bench.concrete.relations import Kind
from concrete_bench.errors import UserError, unknown_name
from concrete_bench.importer.card import DateOrder, Decimal, Interpolated
from concrete_bench.importer.cells import read_cell

#: What a column can be said to be, besides a material.
_MEANINGS = (
    *get_args(Kind),
    *(columns.WATER_BINDER, columns.AGE, columns.SPECIMEN),
    *STRENGTHS,
    *("target", "study", "mix", "test", "date", "ignore"),
)
MISSING = "missing"
#: What a column's blanks can be said to be.
BLANKS = ("above", "zero", MISSING)
#: The answers about a basis that say what a column's values include.
INCLUDES: dict[str, Includes] = {
    "after-replacement": "",
    "before-replacement": "replacements",
    "total": "group",
}
#: The answers that say whether the water leaves out the aggregate's moisture, or includes it.
ADDED, EFFECTIVE = "added", "effective"
#: The answers that say what a column is an amount for, or a share of.
BASES = (
    *(PER_CUBIC_METRE, PER_BATCH, OF_VOLUME, "cement", "water", *GROUPS, *GROUPS[AGGREGATE]),
    *map(by_volume, GROUPS[AGGREGATE]),
)


@dataclass(frozen=True)
class Question:
    """A question for the user about a file, with its reason and a proposed answer."""

    #: The option of ``import`` that answers it, and the column or cell if it needs one.
    option: str
    key: str
    reason: str
    proposal: str
    #: All the possible answers, if they can be listed.
    choices: tuple[str, ...] = ()
    #: The key by its place in the table, for a command in which its text would not be safe.
    place: str = ""


@dataclass(frozen=True)
class Answers:
    """The user's answers about a file. Each field is an option of the ``import`` command."""

    column: Mapping[str, str] = field(default_factory=dict)
    read_as: Mapping[str, str] = field(default_factory=dict)
    blanks: Mapping[str, str] = field(default_factory=dict)
    basis: Mapping[str, str] = field(default_factory=dict)
    target: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    sheet: str | None = None
    encoding: str | None = None
    age: str | None = None
    unit: str = ""
    amounts: str = ""
    decimal: Decimal | None = None
    dates: DateOrder | None = None
    zero_strength: Literal["measured", "missing"] | None = None
    interpolated: Interpolated | None = None
    tested_at: float | None = None
    specimen: str = ""
    convert_to: str = ""
    factor: float | None = None

    def with_answer(self, question: Question, answer: str) -> Answers:
        """Return a copy with one more question answered. Raise UserError for an invalid answer."""
        if question.choices and answer not in question.choices:
            raise unknown_name("answer", answer, question.choices)
        if question.option == "column":
            split_meaning(answer)
        elif question.option == "read_as":
            number_or_missing(answer)
        known = getattr(self, question.option)
        value: Any
        if question.key:
            value = {**known, question.key: answer}
        elif question.option in ("tested_at", "factor"):
            value = float(answer)
        else:
            value = (*known, answer) if isinstance(known, tuple) else answer
        return replace(self, **{question.option: value})


def split_meaning(answer: str) -> tuple[str, str]:
    """Split ``fly_ash`` or ``compressive:psi`` into a meaning and a unit."""
    meaning, _, unit = answer.partition(":")
    meaning = "_".join(meaning.lower().split())
    meaning = "property" if meaning == "input" else meaning
    if meaning in _MEANINGS:
        return meaning, unit.strip()
    materials = read_materials()
    if not (called := materials.called(meaning)):
        raise unknown_name("meaning or material", meaning, {*_MEANINGS, *materials.classes})
    return called[0], unit.strip()


def stated_basis(answer: str) -> str:
    """Return the standard spelling of an answer about a basis. Raise UserError if unknown.

    Besides the listed bases, a share may be of any material.
    """
    known = [*BASES, *INCLUDES, ADDED, EFFECTIVE]
    spelled = {plain_name(name): name for name in [*read_materials().classes, *known]}
    if plain_name(answer) not in spelled:
        raise unknown_name("basis", answer, known)
    return spelled[plain_name(answer)]


def number_or_missing(answer: str) -> float | None:
    """Return the number in an answer, or None for "missing". Raise UserError for anything else."""
    if answer.strip().lower() == MISSING:
        return None
    if math.isnan(number := read_cell(answer.strip()).value("point")):
        raise UserError(
            f"A cell can be read as a number or as {MISSING}, not as '{answer}'.",
            code="not_a_number",
        )
    return number
