"""Read a file of new mixes as the inputs that a model was fitted on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from concrete_bench import columns
from concrete_bench.data.findings import Finding
from concrete_bench.data.relations import Derived
from concrete_bench.data.rows import Data
from concrete_bench.data.specimens import are_unlike
from concrete_bench.errors import UserError
from concrete_bench.tables.assemble import read_inputs
from concrete_bench.tables.card import Column
from concrete_bench.tables.cells import as_text
from concrete_bench.tables.files.text import ENCODING_ADVICE
from concrete_bench.tables.headers import parse_header, specimen_in
from concrete_bench.tables.mix_names import names_in, naming_header
from concrete_bench.tables.proposal.ages import choose_age
from concrete_bench.tables.proposal.columns import KNOWN_NAMES, describe_input
from concrete_bench.tables.proposal.header_evidence import judge_headers
from concrete_bench.tables.proposal.names import give_names
from concrete_bench.tables.proposal.profiles import profile_columns
from concrete_bench.tables.proposal.verdicts import Verdict
from concrete_bench.tables.units import Unit, unit_of
from concrete_bench.tables.values import ColumnReader
from concrete_bench.tables.words import words_of


@dataclass(frozen=True, eq=False)
class NewMixes:
    """Each table here is indexed by the lines of the file."""

    #: The model's inputs, and any others of its data set that the file has.
    X: pd.DataFrame
    #: The unit in which the file gives each of those.
    units: dict[str, Unit]
    names: pd.Series
    #: By reason, the rows that ask for something which the data set never had.
    untested: dict[str, pd.Series]
    #: In days, if the file has ages and the data set has none.
    ages: pd.Series | None
    #: The unit of any strengths that the file holds already.
    strength_unit: str


def read_new_mixes(reader: ColumnReader, tested: Data, inputs: Sequence[str]) -> NewMixes:
    """Match columns by name, never by order. The reader's notes name every column left over."""
    table, verdicts = reader.table, named_columns(reader)
    originals = {column.label: column for column in map(Column.model_validate, tested.card_columns)}
    matches = {name: _match(name, originals.get(name), verdicts) for name in tested.X}
    matches = {
        n: found for n, found in matches.items() if len(found) == 1 or (found and n in inputs)
    }
    derived = [r for r in tested.description.relations.derived if {*r.of, *r.per} <= set(matches)]
    if absent := [name for name in inputs if name not in {*matches, *(r.name for r in derived)}]:
        raise UserError(
            f"{table.source} has no column for {', '.join(map(tested.label, absent))}. "
            f"Add one under that name. Its columns: {', '.join(table.cells)}."
            + (f" If they look garbled, {ENCODING_ADVICE}." if table.may_be_garbled else "")
        )
    described = [
        _describe(name, found, originals.get(name), tested) for name, found in matches.items()
    ]
    X = read_inputs(reader, described, table.cells.index)
    left = [v for v in verdicts if not any(v in found for found in matches.values())]
    age = [] if columns.AGE in tested.X else _match(columns.AGE, None, left)[:1]
    ages = reader.read(describe_input(age[0], columns.AGE)) if age else None
    reader.refuse_bad_cells()
    for name in X.select_dtypes(exclude="number"):
        # The reader gives lower case, and a data set written in Python may not.
        levels = tested.X[name].dropna().unique()
        X[name] = X[name].replace({as_text(level).casefold(): level for level in levels})
    for relation in derived:
        _work_out(relation, X, reader)
    naming = naming_header(table, [verdict.header.text for verdict in left])
    used = {naming, *(c.header for c in described if c.label in inputs)}
    if unused := [f"'{header}'" for header in table.cells if header not in used]:
        reader.notes.append(Finding("layout", f"Not used by the model: {', '.join(unused)}"))
    return NewMixes(
        X=X,
        units={column.label: unit_of(column.unit) for column in described},
        names=names_in(table, naming),
        untested=dict(filter(None, (_untested(verdict, reader, tested) for verdict in left))),
        ages=ages,
        strength_unit=next((v.header.unit for v in left if v.meaning == tested.target), ""),
    )


def _work_out(relation: Derived, X: pd.DataFrame, reader: ColumnReader) -> None:
    given = X.get(relation.name, pd.Series(np.nan, X.index))
    value = relation.value(X).replace([np.inf, -np.inf], np.nan)
    X[relation.name] = given.fillna(value)
    if (is_new := given.isna() & value.notna()).any():
        missing = f"of '{relation.name}' are missing"
        reader.notes[:] = [note for note in reader.notes if missing not in note.message]
        reader.notes += Finding.at(X.index[is_new], "changed", f"Worked out {relation}")


def _untested(verdict: Verdict, reader: ColumnReader, tested: Data) -> tuple[str, pd.Series] | None:
    """Judge a column that is no input: the model would pass over it, but concrete would not."""
    header, index = verdict.header, reader.table.cells.index
    readings = reader.readings(header.text)
    if verdict.meaning == columns.SPECIMEN and tested.specimen:
        shapes = [specimen_in(as_text(cell)) for cell in readings.cells]
        is_other = np.array([bool(s) and are_unlike(s, tested.specimen) for s in shapes])
        reason = f"only {tested.specimen} specimens were tested"
        return reason, pd.Series(is_other[readings.codes], index)
    is_sum = verdict.terms.has("total", "total_binder") or verdict.terms.meanings == {"aggregate"}
    is_known = not verdict.is_unknown or header.standard_unit in (*columns.AMOUNT_UNITS, "%")
    was_ignored = header.text in tested.in_file.other_headers
    if verdict.kind != "ingredient" or is_sum or was_ignored or not is_known:
        return None
    is_used = (reader.kinds(readings) == "number") & (readings.values(None) != 0)
    return f"'{header.text}' was never tested", pd.Series(is_used[readings.codes], index)


def named_columns(reader: ColumnReader) -> list[Verdict]:
    """Judge the columns of a table that need have no target."""
    verdicts = judge_headers(profile_columns(reader))
    choose_age(verdicts)
    give_names(verdicts)
    return verdicts


def _match(name: str, original: Column | None, verdicts: Sequence[Verdict]) -> list[Verdict]:
    spellings = {words_of(name.lower())}
    if original:
        spellings.add(words_of(parse_header(original.header).name.lower()))
    plain = [v for v in verdicts if not v.terms.unknown and v.header.unit != "%"]
    # With a few rows there is no evidence from the values, so only the words count.
    for found in (
        [v for v in verdicts if original and v.header.text == original.header],
        [v for v in verdicts if v.header.text == name],
        [v for v in plain if v.terms.has(name) and v.terms.only(name, "aggregate", "ratio")],
        [v for v in plain if v.meaning == name and not v.doubt],
        [v for v in verdicts if words_of(v.header.name.lower()) in spellings],
        [v for v in plain if name == columns.AGE and _is_a_plain_time(v)],
        [v for v in plain if name == columns.WATER_BINDER and v.terms.has("water_cement")],
    ):
        if found:
            return found
    return []


def _is_a_plain_time(verdict: Verdict) -> bool:
    is_timed = (
        verdict.header.standard_unit in ("", columns.AGE_UNIT) and verdict.role == "condition"
    )
    return is_timed and verdict.terms.only("time", "curing") and not verdict.profile.is_text


def _describe(name: str, found: list[Verdict], original: Column | None, tested: Data) -> Column:
    if len(found) > 1:
        headers = " and ".join(f"'{verdict.header.text}'" for verdict in found)
        raise UserError(f"Both {headers} could be '{name}'. Remove or rename one.")
    (verdict,) = found
    if original and original.header == verdict.header.text:
        return original
    meaning = name if name in KNOWN_NAMES else tested.description.kinds[name]
    column = describe_input(replace(verdict, meaning=meaning, unit=""), name)
    unit = tested.units.get(name, "")
    if not original and column.header == name and unit_of(column.unit).factor != 1:
        # A data set from Python is fitted as it stands, whatever unit its header names.
        column = column.model_copy(update={"unit": ""})
    if unit and column.unit not in ("", "kg") and unit_of(column.unit).standard != unit:
        raise UserError(f"'{column.header}' is in {column.unit}, but the model needs {unit}.")
    has_own_gaps = not original and tested.X[name].isna().any()
    zero_if = () if has_own_gaps else (original or column).zero_if
    facts = {"text": name not in tested.numeric, "zero_if": zero_if}
    return column.model_copy(update=facts)
