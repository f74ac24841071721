"""Propose a card for a table. What is ambiguous is not guessed."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from concrete_bench import columns
from concrete_bench.errors import UserError, unknown_name
from concrete_bench.tables import vocabulary
from concrete_bench.tables.card import CARD_FORMAT, Card, Column, Decimal, Gap
from concrete_bench.tables.cells import as_text
from concrete_bench.tables.grid import sheet_names
from concrete_bench.tables.headers import Header, parse_header, words_of
from concrete_bench.tables.layout import EXPECTED_LAYOUT, Table, read_table
from concrete_bench.tables.targets import NoTargetError, choose_targets
from concrete_bench.tables.values import ColumnReader

_MAX_LEVELS = 30
_DATE = re.compile(r"\d{1,4}([-/.])\w{1,3}\1\d{2,4}\b")
_MEANINGFUL = (*columns.INGREDIENTS, columns.AGE, columns.WATER_BINDER)
# A blank for one of these is a gap in the record, since nearly every mix has some.
_NEVER_LEFT_BLANK = (columns.CEMENT, *columns.AGGREGATES)


@dataclass(frozen=True)
class Hints:
    """What the user said about a file."""

    targets: Sequence[str] = ()
    ignore: Sequence[str] = ()
    missing: Sequence[str] = ()
    sheet: str | None = None
    age: str | None = None
    unit: str = ""
    decimal: Decimal | None = None


@dataclass(frozen=True)
class Profile:
    """A header, and a summary of the cells under it."""

    header: Header
    is_empty: bool
    is_text: bool
    #: Dates, a row counter, or text with too many values to be a category.
    is_label: bool


def infer_card(path: Path, hints: Hints) -> tuple[Table, Card]:
    sheets = sheet_names(path)
    if hints.sheet is not None or len(sheets) < 2:
        return _infer_sheet(path, hints.sheet or next(iter(sheets), None), hints)
    usable, doubtful = {}, {}
    for sheet in sheets:
        try:
            table = read_table(path, sheet)
        except UserError:
            continue
        try:
            usable[sheet] = table, _propose(table, path, sheet, hints)
        except NoTargetError:
            continue
        except UserError as error:
            doubtful[sheet] = error
    if len(usable) + len(doubtful) > 1:
        names = ", ".join([*usable, *doubtful])
        raise UserError(
            f"Several sheets of {path.name} may hold the data: {names}. Choose one with --sheet. "
            + EXPECTED_LAYOUT
        )
    if usable:
        return next(iter(usable.values()))
    for sheet, problem in doubtful.items():
        raise UserError(f"{path.name}, sheet {sheet}: {problem} {EXPECTED_LAYOUT}")
    raise UserError(
        f"No sheet of {path.name} has a table with a strength column. {EXPECTED_LAYOUT} "
        f"If one does, name it with --sheet and --target. Sheets: {', '.join(sheets)}."
    )


def profile_columns(table: Table, missing: Sequence[str]) -> list[Profile]:
    reader = ColumnReader(table, tuple(missing))
    profiles = []
    for text, cells in table.cells.items():
        counts = cells.value_counts(sort=False).head(2_000)
        readings = [reader.classify(cell) for cell in counts.index]
        kinds: Counter[str] = Counter()
        for reading, count in zip(readings, counts, strict=True):
            kinds[reading.kind] += count
        is_text = kinds["text"] > kinds["number"]
        header = parse_header(text)
        if not (header.unit or is_text):
            in_cells = next((reading.unit.symbol for reading in readings if reading.unit), "")
            header = replace(header, unit=in_cells)
        numbers = [reading.value(None) for reading in readings]
        counts_rows = len(cells) > 9 and any(
            numbers == list(map(float, range(start, start + len(cells))[:2_000]))
            for start in (0, 1)
        )
        levels = {as_text(cell).casefold() for cell in counts.index}
        is_varied = len(levels) > min(_MAX_LEVELS, max(4, len(cells) / 2))
        is_label = (is_varied or any(map(_DATE.match, levels))) if is_text else counts_rows
        is_empty = not (kinds["text"] or kinds["number"])
        profiles.append(Profile(header, is_empty, is_text, is_label))
    return profiles


def describe_input(profile: Profile, name: str) -> Column:
    header = profile.header
    is_condition = name == columns.AGE or vocabulary.is_condition(header)
    unit = header.unit
    if name == columns.AGE:
        unit = unit or columns.AGE_UNIT
    elif name == columns.WATER and unit == "l/m³":
        unit = columns.MASS_UNIT
    zero_if: tuple[Gap, ...] = ()
    if not (profile.is_text or is_condition or vocabulary.is_property(header)):
        is_optional = vocabulary.is_ingredient(header) and name not in _NEVER_LEFT_BLANK
        zero_if = ("blank", "dash") if is_optional else ("dash",)
    return Column(
        header=header.text,
        role="condition" if is_condition else "input",
        name=name,
        unit=unit,
        text=profile.is_text,
        zero_if=zero_if,
    )


def name_inputs(profiles: Sequence[Profile], age: Header | None = None) -> list[str]:
    """Give each input its standard name, unless two want the same one; else its own."""
    wanted = [None if p.is_text else vocabulary.standard_name(p.header) for p in profiles]
    if age is not None:
        wanted = [
            columns.AGE if profile.header == age else None if name == columns.AGE else name
            for profile, name in zip(profiles, wanted, strict=True)
        ]
    # Beside other binders, w/c is not the water-binder ratio.
    if not {columns.WATER_BINDER, *columns.BINDERS[1:]} & set(wanted):
        wanted = [
            columns.WATER_BINDER if vocabulary.is_water_cement(profile.header) else name
            for profile, name in zip(profiles, wanted, strict=True)
        ]
    own = [profile.header.name for profile in profiles]
    names = []
    for profile, name in zip(profiles, wanted, strict=True):
        header = profile.header
        if name is None or wanted.count(name) > 1:
            is_free = own.count(header.name) == 1 and header.name not in _MEANINGFUL
            name = header.name if is_free and not header.text.endswith("%") else header.text
            name = f"{name} (own)" if name in _MEANINGFUL else name
        names.append(name)
    return names


def _infer_sheet(path: Path, sheet: str | None, hints: Hints) -> tuple[Table, Card]:
    table = read_table(path, sheet)
    return table, _propose(table, path, sheet, hints)


def _propose(table: Table, path: Path, sheet: str | None, hints: Hints) -> Card:
    profiles = profile_columns(table, hints.missing)
    headers = [profile.header for profile in profiles]
    try:
        chosen = [_find(headers, name) for name in hints.targets]
    except UserError as error:
        raise NoTargetError(str(error)) from None
    ignored = [_find(headers, name) for name in hints.ignore]
    age = _find(headers, hints.age) if hints.age else None
    kept = [p for p in profiles if p.header not in ignored]
    inputs = [p for p in kept if p.header == age or (p.header not in chosen and _is_input(p))]
    names = name_inputs(inputs, age)
    numeric = [profile.header for profile in kept if not profile.is_text]
    targets = choose_targets(numeric, chosen, columns.AGE in names, hints.unit)
    described = [describe_input(p, name) for p, name in zip(inputs, names, strict=True)]
    if not described:
        raise UserError(f"{table.source} has no column to predict from. {EXPECTED_LAYOUT}")
    described = _with_mass_units(
        described, ColumnReader(table, tuple(hints.missing), hints.decimal)
    )
    studies = [p for p in kept if vocabulary.is_study(p.header) and not p.is_empty][:1]
    described += [*targets, *(Column(header=p.header.text, role="study") for p in studies)]
    used = {column.header for column in described}
    described += [Column(header=h.text, role="ignore") for h in headers if h.text not in used]
    return Card(
        format=CARD_FORMAT,
        file=path.name,
        sheet=sheet,
        decimal=hints.decimal,
        missing=tuple(hints.missing),
        columns=tuple(described),
    )


def _is_input(profile: Profile) -> bool:
    header = profile.header
    if profile.is_empty and vocabulary.standard_name(header) is None:
        return False
    if not profile.is_text and vocabulary.standard_name(header):
        return True
    return not (
        profile.is_label
        or vocabulary.strength_kind(header)
        or vocabulary.is_outcome(header)
        or vocabulary.is_identifier(header)
        or vocabulary.is_study(header)
    )


def _with_mass_units(inputs: list[Column], reader: ColumnReader) -> list[Column]:
    """Call bare amounts kg/m³ only where the cement and water are what a cubic metre holds."""
    amounts = {c.name: reader.read(c).median() for c in inputs if c.name in columns.INGREDIENTS}
    is_per_cubic_metre = 80 < amounts.get(columns.WATER, 180) < 260 and sum(amounts.values()) < 2900
    is_per_cubic_metre &= max(amounts.values(), default=0) > 100
    return [
        column.model_copy(update={"unit": columns.MASS_UNIT})
        if is_per_cubic_metre and column.name in amounts and column.unit in ("", "kg")
        else column
        for column in inputs
    ]


def _find(headers: Sequence[Header], name: str) -> Header:
    wanted = words_of(name.lower())
    for matches in (
        [h for h in headers if h.text == name.strip()],
        [h for h in headers if wanted in (words_of(h.text.lower()), words_of(h.name.lower()))],
        [h for h in headers if vocabulary.standard_name(h) == name],
    ):
        if len(matches) == 1:
            return matches[0]
    raise unknown_name("single column called", name, (header.text for header in headers))
