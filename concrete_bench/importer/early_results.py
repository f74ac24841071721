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

# Mistaking a column for a result would change every prediction, so each word of its header must
# have one of these meanings, or be one of these words.
_MEANINGS = ("strength", "time", "age", "curing", "mean", "outcome", "specimen", *SHAPES)
_WORDS = {"break", "early", "f", "r", "rc"}
# The vocabulary ignores these words, but they mark a specified strength or a test of the cement.
_NOT_A_RESULT = re.compile(r"target|design|nominal|fck|mortar|[cz][ei]ment|\b(min|max)")


@dataclass(frozen=True, eq=False)
class EarlyResult:
    """The new mixes' results at one early age. NaN marks a batch that is not yet tested."""

    age: float
    #: A column for each header; in MPa if any header names a unit, and otherwise as typed.
    cells: pd.DataFrame
    has_unit: bool

    @property
    def values(self) -> pd.Series:
        """Each row's result: the mean that the file gives, or else the mean of its replicates."""
        means = [header for header in self.cells if parse_header(header).terms.has("mean")]
        return self.cells[means].mean(axis=1).fillna(self.cells.mean(axis=1))


def early_headers(headers: Sequence[Header], training: Data) -> list[Header]:
    """Return the headers that name an age, and the same strength as the training data has."""
    if columns.AGE not in training.X or training.unit != columns.STRENGTH_UNIT:
        return []
    own, kind = _target_columns(training), training.target_property.name
    cast = [training.specimen, *training.in_file.factors]
    return [
        header
        for header in headers
        if header.age and (header.text in own or is_a_plain_result(header, kind))
        if header.text in own or (header.strength or STRENGTHS[0]) == kind
        if not all(are_unlike(specimen_in(header.text), specimen) for specimen in cast)
    ]


def read_early_results(
    reader: ColumnReader, headers: Sequence[Header], before: float, training: Data
) -> list[EarlyResult]:
    """Return an ``EarlyResult`` for each age under ``before``, the youngest first."""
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
        listed_columns = [_as_target(h.text, h.unit or unit, training) for h in replicates]
        cells = {c.header: _read(reader, c) * _conversion(c, training) for c in listed_columns}
        results.append(EarlyResult(age, pd.DataFrame(cells), bool(unit)))
    return results


def _target_columns(training: Data) -> dict[str, Column]:
    """Return the card's entries for the training data's target, by header."""
    listed = map(Column.model_validate, training.card_columns)
    return {column.header: column for column in listed if column.role == "target"}


def _as_target(header: str, unit: str, training: Data) -> Column:
    """Describe a column of early results as a target.

    A header that the training file also has keeps the specimen that it has there.
    """
    own = _target_columns(training).get(header)
    specimen = own.specimen if own else specimen_in(header)
    return Column(header=header, role="target", name=STRENGTHS[0], unit=unit, specimen=specimen)


def _conversion(column: Column, training: Data) -> float:
    """Return the factor that converts a column's strengths to the training data's specimen.

    A column that names no specimen is taken to be of the one that the laboratory casts.
    """
    alike = {
        f for cast, f in training.in_file.factors.items() if not are_unlike(cast, column.specimen)
    }
    if len(alike) > 1:
        raise UserError(
            f"'{column.header}' may be of {' or '.join(training.in_file.factors)} specimens. "
            "Name the specimen in its header.",
            code="ambiguous_specimen",
        )
    return alike.pop() if alike else 1.0


def is_a_plain_result(header: Header, kind: str) -> bool:
    """Return whether a header names a measured strength of the given kind, and nothing else."""
    terms = replace(header.terms, unknown=tuple(set(header.terms.unknown) - _WORDS))
    is_plain = terms.only(kind, *_MEANINGS) and header.standard_unit in ("", columns.STRENGTH_UNIT)
    return is_plain and not _NOT_A_RESULT.search(words_of(header.name))


def _read(reader: ColumnReader, column: Column) -> pd.Series:
    """Read a column of results, taking words such as "pending" for no result yet.

    A cell with a digit must be a number.
    """
    header, readings = column.header, reader.readings(column.header)
    texts = map(as_text, readings.cells[reader.kinds(readings) == "text"])
    words = [text for text in texts if text != UNCALCULATED and not re.search(r"\d", text)]
    if words:
        listed = ", ".join(f"'{word}'" for word in words[:5])
        reader.notes.append(Note(f"Read {listed} in '{header}' as no result yet", "changed"))
    return replace(reader, missing=(*reader.missing, *words)).read(column)
