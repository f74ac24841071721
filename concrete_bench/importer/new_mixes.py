"""Read a file of new mixes as the inputs that a model was fitted on."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from concrete_bench import columns
from concrete_bench.concrete.relations import Derived
from concrete_bench.concrete.specimens import are_unlike
from concrete_bench.concrete.units import Unit
from concrete_bench.concrete.words import words_of
from concrete_bench.core.data.rows import Data
from concrete_bench.errors import UserError
from concrete_bench.importer.assemble import names_in, naming_header
from concrete_bench.importer.card import Column, input_columns
from concrete_bench.importer.cells import as_text, level_key
from concrete_bench.importer.early_results import EarlyResult, early_headers, read_early_results
from concrete_bench.importer.files.text import NAME_THE_ENCODING
from concrete_bench.importer.headers import parse_header, specimen_in
from concrete_bench.importer.layout import Table
from concrete_bench.importer.proposal.ages import choose_age
from concrete_bench.importer.proposal.column_materials import name_by_words
from concrete_bench.importer.proposal.columns import KNOWN_NAMES, describe_input
from concrete_bench.importer.proposal.header_evidence import judge_headers
from concrete_bench.importer.proposal.verdicts import Verdict, profile_columns
from concrete_bench.importer.stacking import missing_values, read_inputs, rows_that_continue
from concrete_bench.importer.values import ColumnReader
from concrete_bench.notes import Note

_MAX_LEVELS = 8
# The number of lists that ``_candidates`` yields.
_KINDS_OF_EVIDENCE = 7


@dataclass(frozen=True, eq=False)
class NewMixes:
    """The mixes to predict, as read from a file. Every frame and series is indexed by line."""

    #: The model's inputs, and any others of its data set that the file has.
    X: pd.DataFrame
    #: The header and the unit under which the file gives each of those.
    headers: dict[str, str]
    units: dict[str, Unit]
    names: pd.Series
    #: Each row's study as it is written, if they were asked for and the file has them.
    studies: pd.Series | None
    #: Masks of the rows with a material or specimen that the training data lacks, by reason.
    untested: dict[str, pd.Series]
    #: In days, if the file has ages and the data set has none.
    ages: pd.Series | None
    #: The w/b that the file states, if w/b is not an input.
    water_binder: pd.Series | None
    #: The unit of any strengths that the file holds already.
    strength_unit: str
    early_results: list[EarlyResult]


def read_new_mixes(
    reader: ColumnReader, training: Data, inputs: Sequence[str], has_studies: bool = False
) -> NewMixes:
    """Read a table of new mixes as a model's ``inputs``.

    Columns are matched by name, never by order. The reader's notes name every column left over.
    """
    table, verdicts = reader.table, named_columns(reader)
    listed = input_columns(training)
    originals, relations = (
        {name: listed.get(name) for name in training.X},
        training.description.relations,
    )
    matches = _match_columns(originals, verdicts, [relation.name for relation in relations.derived])
    matches = {name: found for name, found in matches.items() if len(found) == 1 or name in inputs}
    derived = relations.computable_from(matches)
    left = [v for v in verdicts if not any(v in found for found in matches.values())]
    early = early_headers([v.header for v in left], training) if columns.AGE in inputs else []
    # A file with results at 7 days and no column of ages is taken to ask about 28 days.
    has_early_age = any((h.age or 0) < columns.STANDARD_AGE for h in early)
    implied = [columns.AGE] if has_early_age else []
    given = {*matches, *(relation.name for relation in derived), *implied}
    if absent := [name for name in inputs if name not in given]:
        raise _missing_column_error(absent, table, training)
    described = [
        _describe_match(name, found, originals[name], training) for name, found in matches.items()
    ]
    X = read_inputs(reader, described, table.cells.index)
    if implied and columns.AGE not in X:
        X[columns.AGE] = columns.STANDARD_AGE
        note = f"There is no column of ages, so every answer is for {columns.STANDARD_AGE:g} days"
        reader.notes.append(Note(note, "layout"))
    early_results = (
        read_early_results(reader, early, X[columns.AGE].max(), training) if early else []
    )
    age = (
        None
        if columns.AGE in training.X
        else _match_columns({columns.AGE: None}, left).get(columns.AGE)
    )
    ages = reader.read(describe_input(age[0], columns.AGE)) if age else None
    reader.refuse_bad_cells()
    for name in X.select_dtypes(exclude="number"):
        # The reader gives lower case, and a data set written in Python may not.
        levels = {level_key(level): level for level in training.X[name].dropna().unique()}
        typed = X[name].dropna().unique()
        X[name] = X[name].replace({text: levels.get(level_key(text), text) for text in typed})
    for relation in derived:
        _fill_derived(relation, X, reader)
    naming = naming_header(table, [verdict.header.text for verdict in left])
    of_studies = _study_header(left, training) if has_studies else None
    used = {naming, of_studies, *(c.header for c in described if c.label in inputs)}
    used |= {header for result in early_results for header in result.cells}
    if unused := [f"'{header}'" for header in table.cells if header not in used]:
        reader.notes.append(Note(f"Not used by the model: {', '.join(unused)}", "layout"))
    unfamiliar = [v for v in left if v.header.text not in training.in_file.other_headers]
    ratios = (v for v in unfamiliar if v.meaning == columns.WATER_BINDER)
    return NewMixes(
        X=X,
        headers={column.label: column.header for column in described},
        units={column.label: column.file_unit for column in described},
        names=_mix_names(reader, naming, described),
        studies=None if of_studies is None else _filled_down(names_in(table, of_studies)),
        untested=dict(
            filter(None, (_untested(verdict, reader, training) for verdict in unfamiliar))
        ),
        ages=ages,
        water_binder=next((_numbers(reader, v.header.text) for v in ratios), None),
        strength_unit=next((v.header.unit for v in left if v.meaning == training.target), ""),
        early_results=early_results,
    )


def _study_header(left: Sequence[Verdict], training: Data) -> str | None:
    """Return the header of the studies: as in the data set's file, or else known by its words."""
    original = words_of(training.in_file.study_header.lower())
    same = [v for v in left if original and words_of(v.header.text.lower()) == original]
    named = [
        v for v in left if v.role == "study" or (v.terms.has("study") and v.terms.only("study"))
    ]
    return next((verdict.header.text for verdict in (*same, *named)), None)


def _filled_down(labels: pd.Series) -> pd.Series:
    """Return labels with each blank taken from the row above, as on import."""
    return labels.mask(labels == "").ffill().fillna("")


def _missing_column_error(absent: Sequence[str], table: Table, training: Data) -> UserError:
    """Return the error for inputs that the table has no column for."""

    def label(name: str) -> str:
        levels = (
            [] if name in training.numeric else training.X[name].dropna().unique()[:_MAX_LEVELS]
        )
        return training.label(name) + (f" ({' or '.join(levels)})" if len(levels) else "")

    remedies = [NAME_THE_ENCODING] if table.may_be_garbled else []
    return UserError(
        f"{table.source} has no column for {', '.join(map(label, absent))}. "
        f"Add a column with that header. Its columns: {', '.join(table.cells)}."
        + (" They may be garbled." if remedies else ""),
        *remedies,
        code="missing_column",
    )


def _fill_derived(relation: Derived, X: pd.DataFrame, reader: ColumnReader) -> None:
    """Fill a derived input's missing values in ``X`` from its formula, and note that."""
    given = X.get(relation.name, pd.Series(np.nan, X.index))
    value = relation.value(X).replace([np.inf, -np.inf], np.nan)
    X[relation.name] = given.fillna(value)
    if (is_new := given.isna() & value.notna()).any():
        outdated = missing_values(relation.name, given)
        reader.notes[:] = [note for note in reader.notes if note not in outdated]
        reader.notes += Note.for_lines(X.index[is_new], "changed", f"Worked out {relation}")


def _mix_names(reader: ColumnReader, header: str | None, inputs: Sequence[Column]) -> pd.Series:
    """Return each row's mix name. A row with no amounts and no name takes the name above.

    Raise UserError if a row with no amounts has a different name, unless the names are of
    specimens.
    """
    names, continues = names_in(reader.table, header), rows_that_continue(reader, inputs)
    above = names.mask(continues).ffill().fillna("")
    is_another = continues & (names != "") & (names.str.casefold() != above.str.casefold())
    # Specimens of one mix have names of their own.
    if header and is_another.any() and not parse_header(header).terms.has("specimen"):
        line = is_another.idxmax()
        raise UserError(
            f"{reader.table.source}, line {line}: the mix {names[line]} has no amounts.",
            code="empty_mix",
            lines=[line],
        )
    return names.where(names != "", above)


def _numbers(reader: ColumnReader, header: str) -> pd.Series:
    """Return a column's numbers as they are written, with NaN for any other cell."""
    readings = reader.readings(header)
    values = np.where(
        reader.kinds(readings) == "number", readings.values(reader.mark(readings)), np.nan
    )
    return pd.Series(values[readings.codes], reader.table.cells.index)


def _untested(
    verdict: Verdict, reader: ColumnReader, training: Data
) -> tuple[str, pd.Series] | None:
    """Check a column that the model does not use for materials or specimens never tested.

    Return a reason and a mask of the rows that have one, since the model would ignore its effect.
    Return None for a column that is no ingredient or specimen.
    """
    header = verdict.header
    if verdict.meaning == columns.SPECIMEN and training.specimen:
        readings = reader.readings(header.text)
        shapes = [specimen_in(as_text(cell)) for cell in readings.cells]
        is_other = np.array([bool(s) and are_unlike(s, training.specimen) for s in shapes])
        reason = f"only {training.specimen} specimens were tested"
        return reason, pd.Series(is_other[readings.codes], reader.table.cells.index)
    is_bare = words_of(header.name.lower()) in ("aggregate", "aggregates", "paste")
    is_binder = verdict.terms.has("total_binder") and verdict.terms.only("total_binder", "mass")
    is_sum = is_bare or is_binder or verdict.terms.has("total")
    is_known = not verdict.is_unknown or header.standard_unit in (*columns.AMOUNT_UNITS, "%")
    if verdict.kind != "ingredient" or is_sum or not is_known:
        return None
    return f"'{header.text}' was never tested", _numbers(reader, header.text).fillna(0) != 0


def named_columns(reader: ColumnReader) -> list[Verdict]:
    """Return a verdict on each column of a table that need not have a target."""
    verdicts = judge_headers(profile_columns(reader))
    choose_age(verdicts)
    name_by_words(verdicts)
    return verdicts


def _match_columns(
    originals: Mapping[str, Column | None],
    verdicts: Sequence[Verdict],
    workable: Collection[str] = (),
) -> dict[str, list[Verdict]]:
    """Return the columns that could be each input, by the input's name.

    Matches on surer evidence are made first, and a column serves only one input. An input in
    ``workable`` can be computed from others, and so is never given a doubtful column.
    """
    evidence = {
        name: list(_candidates(name, column, verdicts)) for name, column in originals.items()
    }
    matches: dict[str, list[Verdict]] = {}
    for rank in range(_KINDS_OF_EVIDENCE):
        # Where "ash" could be the amount or its percentage, it is the amount.
        for name in sorted(evidence.keys() - matches.keys(), key=lambda n: (n in workable, n)):
            taken = [found[0] for found in matches.values() if len(found) == 1]
            free = [verdict for verdict in evidence[name][rank] if verdict not in taken]
            if free and not (name in workable and rank == _KINDS_OF_EVIDENCE - 1):
                matches[name] = free
    return {name: matches[name] for name in originals if name in matches}


def _candidates(
    name: str, original: Column | None, verdicts: Sequence[Verdict]
) -> Iterator[list[Verdict]]:
    """Yield the columns that match an input under each kind of evidence, the surest first.

    Only the headers count, since a few rows give no evidence from their values.
    """
    spellings = {words_of(name.lower())}
    if original:
        spellings.add(words_of(parse_header(original.header).name.lower()))
    plain = [v for v in verdicts if not v.terms.unknown and v.header.unit != "%"]
    spelled = [v for v in verdicts if words_of(v.header.name.lower()) in spellings]
    is_percent = bool(original and original.unit == "%")
    yield [v for v in verdicts if original and v.header.text == original.header]
    yield [v for v in verdicts if v.header.text == name]
    yield [v for v in plain if v.terms.has(name) and v.terms.only(name, "ratio")]
    yield [v for v in plain if v.meaning == name and not v.doubt]
    yield [v for v in spelled if (v.header.unit == "%") == is_percent]
    yield [v for v in plain if name == columns.AGE and _is_a_plain_time(v)]
    yield spelled or [
        v for v in plain if name == columns.WATER_BINDER and v.terms.has("water_cement")
    ]


def _is_a_plain_time(verdict: Verdict) -> bool:
    is_timed = (
        verdict.header.standard_unit in ("", columns.AGE_UNIT) and verdict.role == "condition"
    )
    return is_timed and verdict.terms.only("time", "curing") and not verdict.profile.is_text


def _describe_match(
    name: str, found: list[Verdict], original: Column | None, training: Data
) -> Column:
    """Return the card entry by which to read an input from its matched column.

    Raise UserError if several columns match, or if the unit is wrong.
    """
    if len(found) > 1:
        headers = " and ".join(f"'{verdict.header.text}'" for verdict in found)
        raise UserError(
            f"Both {headers} could be '{name}'. Remove or rename one.", code="ambiguous_column"
        )
    (verdict,) = found
    # A blank w/b or percentage is to be computed, and does not mean zero.
    is_derived = name in (relation.name for relation in training.description.relations.derived)
    if original and original.header == verdict.header.text:
        return original.model_copy(update={"zero_if": ()}) if is_derived else original
    meaning = name if name in KNOWN_NAMES else training.description.kinds[name]
    column = describe_input(replace(verdict, meaning=meaning, unit=""), name)
    unit = training.units.get(name, "")
    if not original and column.header == name and column.file_unit.factor != 1:
        # A data set from Python is fitted as it stands, whatever unit its header names.
        column = column.model_copy(update={"unit": ""})
    if column.unit in ("lb", "gal") and original and original.file_unit.factor != 1:
        column = column.model_copy(update={"unit": f"{column.unit}/yd³"})
    if unit and column.unit not in ("", "kg") and column.file_unit.standard != unit:
        raise UserError(
            f"'{column.header}' is in {column.unit}, but the model needs {unit}.", code="wrong_unit"
        )
    has_own_gaps = not original and training.X[name].isna().any()
    zero_if = () if has_own_gaps or is_derived else (original or column).zero_if
    facts = {"text": name not in training.numeric, "zero_if": zero_if}
    return column.model_copy(update=facts)
