"""Find the results at earlier ages that a file of new mixes already holds."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from concrete_bench import columns
from concrete_bench.concrete.properties import STRENGTHS
from concrete_bench.concrete.specimens import SHAPES, are_unlike
from concrete_bench.concrete.words import words_of
from concrete_bench.core.data.rows import Data
from concrete_bench.errors import UserError
from concrete_bench.importer.card import Column
from concrete_bench.importer.cells import as_text
from concrete_bench.importer.grid import UNCALCULATED
from concrete_bench.importer.headers import Header, parse_header, specimen_in
from concrete_bench.importer.values import ColumnReader
from concrete_bench.notes import Note

# A column that is no result would change every answer, so each word of a header must be of these.
_MEANINGS = ("strength", "time", "age", "curing", "mean", "outcome", "specimen", *SHAPES)
_WORDS = {"break", "early", "f", "r", "rc"}
# The vocabulary passes over these, though they mark what is asked for, or a test of the cement.
_OF_NO_BATCH = re.compile(r"target|design|nominal|fck|mortar|[cz][ei]ment|\b(min|max)")


@dataclass(frozen=True, eq=False)
class EarlyResult:
    """The columns of one age. A gap is a batch that is not yet tested."""

    age: float
    #: By header; in MPa if any header names a unit, and otherwise as typed.
    cells: pd.DataFrame
    has_unit: bool

    @property
    def values(self) -> pd.Series:
        """A row's own mean if it gives one, and otherwise that of its replicates."""
        means = [header for header in self.cells if parse_header(header).terms.has("mean")]
        return self.cells[means].mean(axis=1).fillna(self.cells.mean(axis=1))


def early_headers(headers: Sequence[Header], tested: Data) -> list[Header]:
    """Pick the columns that give the data set's own kind of strength at an age that they name."""
    if columns.AGE not in tested.X or tested.unit != columns.STRENGTH_UNIT:
        return []
    own, kind = _own_columns(tested), tested.target_property.name
    cast = [tested.specimen, *tested.in_file.factors]
    return [
        header
        for header in headers
        if header.age and (header.text in own or is_a_plain_result(header, kind))
        if header.text in own or (header.strength or STRENGTHS[0]) == kind
        if not all(are_unlike(specimen_in(header.text), specimen) for specimen in cast)
    ]


def read_early_results(
    reader: ColumnReader, headers: Sequence[Header], before: float, tested: Data
) -> list[EarlyResult]:
    """Give one for each age under ``before``, from the youngest."""
    results = []
    for age in sorted({header.age for header in headers if header.age and header.age < before}):
        replicates = [header for header in headers if header.age == age]
        if len({specimen_in(header.text) for header in replicates} - {""}) > 1:
            listed = " and ".join(f"'{header.text}'" for header in replicates)
            raise UserError(
                f"{listed} are results of unlike specimens. Keep those of one kind.",
                code="unlike_specimens",
            )
        unit = max(header.unit for header in replicates)
        listed_columns = [_as_target(h.text, h.unit or unit, tested) for h in replicates]
        cells = {c.header: _read(reader, c) * _conversion(c, tested) for c in listed_columns}
        results.append(EarlyResult(age, pd.DataFrame(cells), bool(unit)))
    return results


def _own_columns(tested: Data) -> dict[str, Column]:
    listed = map(Column.model_validate, tested.card_columns)
    return {column.header: column for column in listed if column.role == "target"}


def _as_target(header: str, unit: str, tested: Data) -> Column:
    """A header of the table's own file means what it does there."""
    own = _own_columns(tested).get(header)
    specimen = own.specimen if own else specimen_in(header)
    return Column(header=header, role="target", name=STRENGTHS[0], unit=unit, specimen=specimen)


def _conversion(column: Column, tested: Data) -> float:
    """Give the factor by which the table's results of this specimen were converted.

    A result that names no specimen is of the one that the laboratory casts.
    """
    alike = {
        f for cast, f in tested.in_file.factors.items() if not are_unlike(cast, column.specimen)
    }
    if len(alike) > 1:
        raise UserError(
            f"'{column.header}' may be of {' or '.join(tested.in_file.factors)} specimens. "
            "Name the "
            "specimen in its header.",
            code="ambiguous_specimen",
        )
    return alike.pop() if alike else 1.0


def is_a_plain_result(header: Header, kind: str) -> bool:
    """Whether it names a measured strength of this kind, and nothing else."""
    terms = replace(header.terms, unknown=tuple(set(header.terms.unknown) - _WORDS))
    is_plain = terms.only(kind, *_MEANINGS) and header.standard_unit in ("", columns.STRENGTH_UNIT)
    return is_plain and not _OF_NO_BATCH.search(words_of(header.name))


def _read(reader: ColumnReader, column: Column) -> pd.Series:
    """Words such as "pending" are no result yet. A cell with a digit must be a number."""
    header, readings = column.header, reader.readings(column.header)
    texts = map(as_text, readings.cells[reader.kinds(readings) == "text"])
    words = [text for text in texts if text != UNCALCULATED and not re.search(r"\d", text)]
    if words:
        listed = ", ".join(f"'{word}'" for word in words[:5])
        reader.notes.append(Note(f"Read {listed} in '{header}' as no result yet", "changed"))
    return replace(reader, missing=(*reader.missing, *words)).read(column)
