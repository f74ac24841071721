"""Find the results at earlier ages that a file of new mixes already holds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from concrete_bench import columns
from concrete_bench.data.rows import Data
from concrete_bench.data.specimens import are_unlike
from concrete_bench.errors import UserError
from concrete_bench.tables.card import Column
from concrete_bench.tables.headers import STRENGTHS, parse_header, specimen_in
from concrete_bench.tables.proposal.series import are_replicates
from concrete_bench.tables.proposal.verdicts import Verdict
from concrete_bench.tables.values import ColumnReader


@dataclass(frozen=True, eq=False)
class EarlyResult:
    """One column, or the mean of its replicates. A gap is a batch that is not yet tested."""

    headers: tuple[str, ...]
    age: float
    #: In MPa if the header names a unit, and otherwise as typed.
    values: pd.Series
    has_unit: bool


def early_columns(verdicts: Sequence[Verdict], tested: Data) -> list[Verdict]:
    """Pick the columns that give the data set's own kind of strength at an age that they name."""
    if columns.AGE not in tested.X or tested.unit != columns.STRENGTH_UNIT:
        return []
    kind = parse_header(tested.target).strength or STRENGTHS[0]
    return [
        verdict
        for verdict in verdicts
        if verdict.meaning == kind and verdict.header.age
        if not verdict.terms.has("spread", "residual") and not _is_on_another(verdict, tested)
    ]


def read_early_results(
    reader: ColumnReader, verdicts: Sequence[Verdict], before: float
) -> list[EarlyResult]:
    """Give one for each age under ``before``, from the youngest."""
    results = []
    for age in sorted({v.header.age for v in verdicts if v.header.age and v.header.age < before}):
        rivals = [v for v in verdicts if v.header.age == age and not v.profile.is_empty]
        rivals = [v for v in rivals if v.terms.has("mean")] or rivals
        if len(rivals) > 1 and not are_replicates(rivals):
            headers = " and ".join(f"'{verdict.header.text}'" for verdict in rivals)
            raise UserError(f"Both {headers} could be the result at {age:g} days. Remove one.")
        if rivals:
            units = [verdict.header.unit for verdict in rivals]
            values = [_read(reader, v.header.text, v.header.unit or max(units)) for v in rivals]
            mean = pd.concat(values, axis=1).mean(axis=1)
            results.append(EarlyResult(tuple(v.header.text for v in rivals), age, mean, any(units)))
    return results


def _read(reader: ColumnReader, header: str, unit: str) -> pd.Series:
    column = Column(header=header, kind="result", role="target", name=STRENGTHS[0], unit=unit)
    return reader.read(column)


def _is_on_another(verdict: Verdict, tested: Data) -> bool:
    specimen = specimen_in(verdict.header.text)
    return bool(specimen and tested.specimen and are_unlike(specimen, tested.specimen))
