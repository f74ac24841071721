"""Decide which of a table's columns are the target."""

from __future__ import annotations

from collections.abc import Sequence

from concrete_bench import columns
from concrete_bench.errors import UserError
from concrete_bench.tables import vocabulary
from concrete_bench.tables.card import Column
from concrete_bench.tables.headers import Header
from concrete_bench.tables.layout import EXPECTED_LAYOUT

_KINDS = ("compressive", "splitting", "flexural")


class NoTargetError(UserError):
    """Nothing in the table looks like a strength."""


def choose_targets(
    numeric: Sequence[Header], chosen: Sequence[Header], has_age: bool, unit: str
) -> list[Column]:
    """Return the target columns, the default target's first. ``chosen`` are the user's."""
    if chosen:
        name = vocabulary.strength_kind(chosen[0]) or chosen[0].name
        return _describe(chosen, name, numeric, has_age, unit)
    targets: list[Column] = []
    for kind in _KINDS:
        found = [h for h in numeric if vocabulary.strength_kind(h) == kind]
        found = [header for header in found if not vocabulary.is_spread(header)]
        found = [header for header in found if vocabulary.is_mean(header)] or found
        tests = {(header.age, vocabulary.specimen_shape(header)) for header in found}
        ages = {header.age for header in found}
        is_series = len(ages) == 1 or (None not in ages and not has_age)
        if found and len(tests) == len(found) and is_series:
            targets += _describe(found, kind, numeric, has_age, unit)
        elif found and not targets:
            raise UserError(_ask(f"Several columns could be the {kind} strength", found))
    if not targets:
        raise NoTargetError(f"{_ask('No column is clearly a strength', numeric)} {EXPECTED_LAYOUT}")
    return targets


def _ask(problem: str, candidates: Sequence[Header]) -> str:
    listed = ", ".join(f"'{header.text}'" for header in candidates[:40])
    return f"{problem}. Name the target with --target. Candidates: {listed}."


def _describe(
    found: Sequence[Header], name: str, numeric: Sequence[Header], has_age: bool, unit: str
) -> list[Column]:
    # A mean often has no unit of its own, beside replicates that do.
    siblings = {h.unit for h in numeric if vocabulary.strength_kind(h) == name} - {"", "%"}
    fallback = siblings.pop() if len(siblings) == 1 else ""
    if name in _KINDS:
        fallback = fallback or columns.STRENGTH_UNIT
    ages_differ = len({header.age for header in found}) > 1
    shapes_differ = len({vocabulary.specimen_shape(header) for header in found}) > 1
    if ages_differ and has_age:
        raise UserError("The targets name their ages, and there is an age column: --ignore it.")
    return [
        Column(
            header=header.text,
            role="target",
            name=name,
            unit=unit or header.unit or fallback,
            age=header.age if ages_differ else None,
            specimen=vocabulary.specimen_shape(header) if shapes_differ else "",
        )
        for header in found
    ]
