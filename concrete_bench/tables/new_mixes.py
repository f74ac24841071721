"""Read a file of new mixes as the inputs that a model was fitted on."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from concrete_bench import columns
from concrete_bench.data.rows import Data
from concrete_bench.errors import UserError
from concrete_bench.tables import vocabulary
from concrete_bench.tables.assemble import read_inputs
from concrete_bench.tables.card import Column
from concrete_bench.tables.headers import parse_header, words_of
from concrete_bench.tables.infer import Profile, describe_input, profile_columns
from concrete_bench.tables.units import unit_of
from concrete_bench.tables.values import ColumnReader


def read_new_mixes(reader: ColumnReader, tested: Data, inputs: Sequence[str]) -> pd.DataFrame:
    """Match columns by name, never by order. The index is each row's line in the file."""
    profiles = profile_columns(reader.table, reader.missing)
    originals = {column.label: column for column in map(Column.model_validate, tested.card_columns)}
    matches = {name: _match(name, originals.get(name), profiles) for name in inputs}
    if absent := [name for name, found in matches.items() if not found]:
        raise UserError(
            f"{reader.table.source} has no column for {', '.join(map(tested.label, absent))}. "
            f"Its columns: {', '.join(reader.table.cells)}."
        )
    described = [
        _describe(name, found, originals.get(name), tested) for name, found in matches.items()
    ]
    X = read_inputs(reader, described, reader.table.cells.index)
    for name in X.select_dtypes(exclude="number"):
        # The reader gives lower case, and a data set written in Python may not.
        spellings = {level.casefold(): level for level in tested.X[name].dropna().unique()}
        X[name] = X[name].replace(spellings)
    return X


def _match(name: str, original: Column | None, profiles: Sequence[Profile]) -> list[Profile]:
    spellings = {words_of(name.lower())}
    if original:
        spellings.add(words_of(parse_header(original.header).name.lower()))
    for found in (
        [p for p in profiles if original and p.header.text == original.header],
        [p for p in profiles if p.header.text == name],
        [p for p in profiles if vocabulary.standard_name(p.header) == name],
        [p for p in profiles if words_of(p.header.name.lower()) in spellings],
        [
            p
            for p in profiles
            if name == columns.WATER_BINDER and vocabulary.is_water_cement(p.header)
        ],
    ):
        if found:
            return found
    return []


def _describe(name: str, found: list[Profile], original: Column | None, tested: Data) -> Column:
    if len(found) > 1:
        headers = " and ".join(f"'{profile.header.text}'" for profile in found)
        raise UserError(f"Both {headers} could be '{name}'. Remove or rename one.")
    (profile,) = found
    column, unit = describe_input(profile, name), tested.units.get(name, "")
    if original and original.header == profile.header.text:
        return original
    if not original and column.header == name and unit_of(column.unit).factor != 1:
        # A data set from Python is fitted as it stands, whatever unit its header names.
        column = column.model_copy(update={"unit": ""})
    if unit and column.unit not in ("", "kg") and unit_of(column.unit).standard != unit:
        raise UserError(f"'{column.header}' is in {column.unit}, but the model needs {unit}.")
    has_own_gaps = not original and tested.X[name].isna().any()
    zero_if = () if has_own_gaps else (original or column).zero_if
    facts = {"text": name not in tested.numeric, "zero_if": zero_if}
    return column.model_copy(update=facts)
