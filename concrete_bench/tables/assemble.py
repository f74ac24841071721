"""Follow a card to make ``Data`` of a table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from concrete_bench import columns
from concrete_bench.data import limits
from concrete_bench.data.findings import Finding, name_lines
from concrete_bench.data.rows import Data
from concrete_bench.errors import UserError
from concrete_bench.tables.card import Card, Column
from concrete_bench.tables.layout import Table
from concrete_bench.tables.units import unit_of
from concrete_bench.tables.values import ColumnReader

SPECIMEN = "specimen"


def assemble(table: Table, card: Card, target: str | None = None) -> Data:
    reader = ColumnReader(table, card.missing, card.decimal, list(table.notes))
    targets = card.target_columns(target)
    inputs = [column for column in card.columns if column.is_input]
    y, per_column = _read_targets(reader, targets)
    X = read_inputs(reader, inputs, rows=y.index.unique()).loc[y.index]
    conditions = [columns.AGE, *(column.label for column in card.having("condition"))]
    units = {column.label: unit_of(column.unit).standard for column in [*inputs, *targets]}
    for name, values in per_column.items():
        if name in X:
            raise UserError(f"The card gives '{name}' both as an input and with the targets.")
        X[name] = values.to_numpy()
        conditions.append(name)
    if columns.AGE in X:
        units[columns.AGE] = columns.AGE_UNIT
    labels: dict[str, Any] = {
        role: _read_labels(reader, card.having(role), y.index) for role in ("mix", "study")
    }
    return Data(
        X=X,
        y=y,
        mix=labels["mix"],
        study=labels["study"],
        units=units,
        origin=card.origin,
        citation=card.citation,
        licence=card.licence,
        conditions=tuple(dict.fromkeys(conditions)),
        lines=y.index.to_numpy(),
        notes=tuple(reader.notes),
        card_columns=tuple(column.model_dump(mode="json") for column in inputs),
    )


def read_inputs(reader: ColumnReader, inputs: Sequence[Column], rows: pd.Index) -> pd.DataFrame:
    cells = pd.DataFrame({column.label: reader.cells(column) for column in inputs})
    recipe = [column.label for column in inputs if column.role == "input"]
    recipe = [name for name in recipe if name != columns.AGE]
    # People write a mix once and leave it blank, or merged, beside its further specimens.
    continues = (cells[recipe] == "").all(axis=1).to_numpy() & (len(recipe) > 1)
    if continues.any():
        source = np.maximum.accumulate(np.where(continues, 0, np.arange(len(cells))))
        cells[recipe] = cells[recipe].to_numpy()[source]
        message = "Took the mix of {n} row(s) with no mix of their own from the row above"
        reader.notes += Finding.at(cells.index[continues].intersection(rows), "changed", message)
    X = pd.DataFrame({c.label: reader.read(c, cells.loc[rows, c.label]) for c in inputs})
    for name, values in X.items():
        message = f"{{n}} value(s) of '{name}' are missing; models fill them from training rows"
        reader.notes += Finding.at(X.index[values.isna()], "missing", message)
    return X


def _read_targets(reader: ColumnReader, targets: list[Column]) -> tuple[pd.Series, pd.DataFrame]:
    """Stack the target's columns, and give the age and specimen that tell them apart."""
    blocks = []
    for column in targets:
        values = reader.read(column).dropna()
        _refuse_impossible(values, column, reader.table.source)
        facts = {columns.AGE: column.age, SPECIMEN: column.specimen or None}
        blocks.append(pd.DataFrame({"y": values, **facts}))
    stacked = pd.concat(blocks).sort_index(kind="stable").infer_objects()
    name = targets[0].label
    if stacked.empty:
        raise UserError(f"{reader.table.source} has no value for the target '{name}'.")
    if len({unit_of(column.unit).standard for column in targets}) > 1:
        raise UserError(f"The columns of the target '{name}' are in units that do not agree.")
    without = reader.table.cells.index.difference(stacked.index)
    reader.notes += Finding.at(without, "dropped", f"Dropped {{n}} row(s) with no '{name}' value")
    if len(targets) > 1:
        message = f"Stacked {len(targets)} columns of '{name}' into {len(stacked)} rows"
        reader.notes.append(Finding("changed", message))
    return stacked.pop("y").rename(name), stacked.dropna(axis=1, how="all")


def _refuse_impossible(values: pd.Series, column: Column, source: str) -> None:
    if unit_of(column.unit).standard != columns.STRENGTH_UNIT or values.empty:
        return
    if len(negative := values[values < 0]):
        marker = negative.mode().iloc[0] / unit_of(column.unit).factor
        raise UserError(
            f"{source}, {name_lines(negative.index)}: '{column.header}' is negative. If {marker:g} "
            f"means not measured, say so with --missing={marker:g} (missing: in the card)."
        )
    if values.median() > limits.MAX_MEDIAN_STRENGTH:
        raise UserError(
            f"{source}: '{column.header}' is typically {values.median():.0f}, which cannot be MPa. "
            "Give its unit with --unit, such as --unit psi or --unit kgf/cm2 (unit: in the card)."
        )


def _read_labels(reader: ColumnReader, found: list[Column], rows: pd.Index) -> pd.Series | None:
    if not found:
        return None
    labels, header = reader.read(found[0]), found[0].header
    blank = labels.index[labels.isna()].intersection(rows)
    message = f"Filled {{n}} blank cell(s) of '{header}' from the row above"
    reader.notes += Finding.at(blank, "changed", message)
    return labels.ffill().fillna("unnamed").loc[rows]
