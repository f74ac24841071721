"""A profile of each column's header and cells, and the verdict on what the column is."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from concrete_bench import columns
from concrete_bench.concrete.ingredient import MOISTURE, Ingredient
from concrete_bench.concrete.properties import STRENGTHS
from concrete_bench.concrete.relations import Kind
from concrete_bench.importer.card import Column, DateOrder, Role
from concrete_bench.importer.cells import is_date
from concrete_bench.importer.grid import UNCALCULATED
from concrete_bench.importer.headers import Header, parse_header
from concrete_bench.importer.values import ColumnReader
from concrete_bench.importer.vocabulary import Terms, vocabulary

_MAX_LEVELS = 30
_EVIDENCE_ROWS = 5_000

#: The kind and the role that each meaning gives a column. Any other meaning is a material.
_USES: dict[str, tuple[Kind, Role]] = {
    MOISTURE: ("ingredient", "condition"),
    **dict.fromkeys(("derived", columns.WATER_BINDER), ("derived", "input")),
    **dict.fromkeys(("condition", columns.AGE, columns.SPECIMEN), ("condition", "condition")),
    **dict.fromkeys(("target", *STRENGTHS), ("result", "target")),
    **dict.fromkeys(("label", "ignore"), ("label", "ignore")),
    "property": ("property", "input"),
    "result": ("result", "ignore"),
    "study": ("label", "study"),
    "mix": ("label", "mix"),
    "test": ("label", "test"),
    "date": ("label", "date"),
}
_AS_MATERIAL: tuple[Kind, Role] = ("ingredient", "input")


@dataclass(frozen=True, eq=False)
class Profile:
    """The evidence on one column: its header, its position and a sample of its values."""

    header: Header
    #: The terms of the label over its group of columns.
    heading: Terms
    #: From 0.
    position: int
    #: The first rows: numbers in the file's unit, or text in lower case. NaN for nothing.
    values: pd.Series
    is_empty: bool
    is_text: bool
    is_date: bool

    @property
    def place(self) -> str:
        """The column's position in words, such as "column 3"."""
        return f"column {self.position + 1}"

    @cached_property
    def levels(self) -> list[Any]:
        """The distinct values, without NaN."""
        return list(self.values.dropna().unique())

    @cached_property
    def typical(self) -> float:
        """The median of the positive values; NaN for text."""
        return np.nan if self.is_text else float(self.values[self.values > 0].median())

    @property
    def is_constant(self) -> bool:
        return self.values.nunique(dropna=False) < 2

    @property
    def is_flag(self) -> bool:
        """Whether the values are only 0 and 1."""
        return not self.is_text and set(self.levels) <= {0, 1} and not self.is_empty

    @property
    def is_varied(self) -> bool:
        """Whether the column has too many distinct values to be a category."""
        return len(self.levels) > min(_MAX_LEVELS, max(4, len(self.values) / 2))

    @property
    def counts_rows(self) -> bool:
        """Whether the values are row numbers, counting up by one from 0 or 1."""
        if self.is_text or len(self.values) < 10:
            return False
        return self.values.iloc[0] in (0, 1) and bool((self.values.diff().iloc[1:] == 1).all())


def profile_columns(reader: ColumnReader) -> list[Profile]:
    """Return a profile of each column of the reader's table."""
    return [_profile(reader, text, at) for at, text in enumerate(reader.table.cells)]


def _profile(reader: ColumnReader, text: str, position: int) -> Profile:
    table, header = reader.table, parse_header(text)
    readings = table.readings[text]
    kinds = np.where(readings.cells == UNCALCULATED, "number", reader.kinds(readings))
    counts = np.bincount(readings.codes, minlength=len(kinds))
    words, numbers = counts[kinds == "text"].sum(), counts[kinds == "number"].sum()
    spelled = readings.cells[kinds == "text"][:100]
    # "42.5R" among 42.5 and 52.5 is a kind of cement, and "day 7" an age.
    is_text = words > (0 if _may_be_category(header) else numbers)
    if header.terms.has(columns.AGE) and all(re.search(r"\d", cell) for cell in spelled):
        is_text = False
    codes = readings.codes[:_EVIDENCE_ROWS]
    if is_text:
        values = reader.levels(readings, codes)
    else:
        mark = reader.mark(readings)
        values = pd.Series(np.where(kinds == "number", readings.values(mark), np.nan)[codes])
        if not header.unit and readings.units:
            header = replace(header, unit=readings.units[0].symbol)
    caption = table.captions.get(text)
    return Profile(
        header,
        vocabulary().terms(parse_header(caption.heading).name if caption else ""),
        position,
        values,
        is_empty=not (words or numbers),
        is_text=bool(is_text),
        is_date=bool(is_text and 2 * sum(map(is_date, spelled)) > len(spelled)),
    )


def _may_be_category(header: Header) -> bool:
    """Return whether a header suggests a category, so that one word makes its column text."""
    is_size = header.terms.has("dimension") and header.terms.has("specimen", "cube", "cylinder")
    return is_size or (header.terms.has("category") and not header.unit)


@dataclass(eq=False)
class Verdict:
    """The current judgement of what a column is, which each kind of evidence may revise."""

    profile: Profile
    #: A key of ``_USES``, or the name of a material.
    meaning: str
    #: Why the user must be asked; empty if the evidence is clear.
    doubt: str = ""
    #: Whether the header says nothing useful, so that the values decide the proposal.
    is_unknown: bool = False
    #: Whether the user has given the meaning, in an answer or an earlier card.
    is_settled: bool = False
    #: Whether that includes its material, of which a card of format 2 says nothing.
    is_confirmed: bool = False
    #: A unit that overrides the header's.
    unit: str = ""
    #: Whether the doubt is about that unit.
    doubts_unit: bool = False
    #: One of ``questions.BLANKS``, if its blanks are not what its kind suggests.
    blanks: str = ""
    #: The column of casting dates, if this one holds dates of testing.
    since: str = ""
    dates: DateOrder | None = None
    #: The specimen of a mean, if only its replicates' headers name it.
    specimen: str = ""
    #: For an age: the other columns of days that are added to it.
    plus: tuple[str, ...] = ()
    #: How it enters the batch, once ``weigh_batch`` has decided that.
    ingredient: Ingredient | None = None
    #: Its entry in an earlier card that has materials, which still stands.
    entry: Column | None = None
    #: Whether others of its class stand beside it, so that a mix can do without it.
    may_be_absent: bool = False
    #: The user's answer about its basis.
    basis: str = ""
    #: Whether it is an ingredient that differs between batches of one mix, as measured air does.
    is_per_batch: bool = False

    @property
    def header(self) -> Header:
        return self.profile.header

    @property
    def terms(self) -> Terms:
        return self.profile.header.terms

    @property
    def kind(self) -> Kind:
        return _USES.get(self.meaning, _AS_MATERIAL)[0]

    @property
    def role(self) -> Role:
        return "condition" if self.is_per_batch else _USES.get(self.meaning, _AS_MATERIAL)[1]

    @property
    def is_input(self) -> bool:
        return self.role in ("input", "condition")

    @property
    def is_open(self) -> bool:
        """Whether this is a column of numbers that evidence may still turn into something else."""
        return not (self.is_settled or self.profile.is_text or self.profile.is_empty)

    def revise(self, meaning: str, doubt: str = "") -> None:
        """Set a new meaning and its doubt, clearing any earlier doubt."""
        self.meaning, self.doubt, self.is_unknown = meaning, doubt, False
        self.doubts_unit = False


def having(verdicts: Iterable[Verdict], *meanings: str) -> list[Verdict]:
    """Return the verdicts that have any of the given meanings."""
    return [verdict for verdict in verdicts if verdict.meaning in meanings]


def row_groups(verdicts: Sequence[Verdict], index: pd.Index) -> pd.Series:
    """Return a group number for each row, the same where the given columns are all equal.

    A row where all are blank continues the one above.
    """
    if not verdicts:
        return pd.Series(0, index)
    values = pd.concat([verdict.profile.values for verdict in verdicts], axis=1, ignore_index=True)
    numbers = values.groupby(list(values), dropna=False).ngroup()
    return numbers.where(values.notna().any(axis=1)).ffill().fillna(-1)
