"""Turn verdicts into the columns of a card: their names, units, gaps, ages and specimens."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from concrete_bench import columns
from concrete_bench.concrete.ingredient import Ingredient
from concrete_bench.concrete.materials import shipped_materials
from concrete_bench.concrete.properties import OTHER, STRENGTHS
from concrete_bench.concrete.specimens import are_unlike
from concrete_bench.concrete.units import unit_of
from concrete_bench.errors import UserError
from concrete_bench.importer.card import DOSE, Column, Gap
from concrete_bench.importer.headers import parse_header, property_in, specimen_in
from concrete_bench.importer.proposal.questions import BLANKS, Answers
from concrete_bench.importer.proposal.targets import ages_of, are_replicates, series_facts
from concrete_bench.importer.proposal.verdicts import Verdict, having
from concrete_bench.notes import Remedy

_ONLY_ONE = (columns.AGE, columns.WATER_BINDER, columns.SPECIMEN)
KNOWN_NAMES = (*columns.INGREDIENTS, *_ONLY_ONE)

# A blank for one of these is a gap in the record, since nearly every mix has some.
_NEVER_LEFT_BLANK = (columns.CEMENT, *columns.AGGREGATES)


def describe_columns(verdicts: Sequence[Verdict], answers: Answers) -> list[Column]:
    """Return the card's columns: the inputs, the targets (the default first), then the rest."""
    used = [verdict for verdict in verdicts if verdict.role != "ignore"]
    for name in (*_ONLY_ONE, "study", "mix", "test", "date"):
        if len(rivals := having(used, name)) > 1:
            both = " and ".join(f"'{verdict.header.text}'" for verdict in rivals[:2])
            raise UserError(
                f"Both {both} are taken for {name}, which only one column can be.",
                code="duplicate_meaning",
            )
    inputs = [verdict for verdict in verdicts if verdict.is_input]
    described = [describe_input(verdict, _name(verdict, inputs)) for verdict in inputs]
    described += _describe_targets(verdicts, answers)
    rest = [v for v in verdicts if not v.is_input and v.role != "target"]
    rest.sort(key=lambda verdict: verdict.role == "ignore")
    return described + [_describe_other(verdict) for verdict in rest]


def _describe_other(verdict: Verdict) -> Column:
    """Return the card's entry for a column that is neither an input nor a target."""
    column = Column(header=verdict.header.text, kind=verdict.kind, role=verdict.role)
    of_dates = {"dates": verdict.dates, "fill_down": verdict.blanks == "above"}
    return column.model_copy(update=of_dates) if verdict.role == "date" else column


def describe_input(verdict: Verdict, name: str) -> Column:
    """Return the card's entry for an input that is to be called ``name``."""
    unit = verdict.unit or verdict.header.unit
    if verdict.meaning == columns.AGE:
        unit = columns.AGE_UNIT if verdict.since else unit or columns.AGE_UNIT
    elif verdict.meaning == columns.WATER:
        unit = {"l/m³": columns.MASS_UNIT, "l": "kg", "ml": "g"}.get(unit, unit)
    is_text = verdict.profile.is_text and not verdict.since
    if is_text and name in KNOWN_NAMES and name != columns.SPECIMEN:
        is_text = False  # Its cells are then asked about.
    return Column(
        header=verdict.header.text,
        kind=verdict.kind,
        role=verdict.role,
        name=name,
        unit=unit,
        text=is_text,
        zero_if=() if is_text else _gaps_that_mean_zero(verdict),
        fill_down=verdict.blanks == "above",
        since=verdict.since,
        plus=verdict.plus,
        dates=verdict.dates,
    ).model_copy(update=_ingredient_fields(verdict.ingredient))


def _ingredient_fields(ingredient: Ingredient | None) -> dict[str, Any]:
    """Return the fields of a card's entry that record an ingredient."""
    if ingredient is None:
        return {}
    # Whoever is given the card may not have the laboratory's table of materials.
    is_ours = ingredient.material in shipped_materials().classes
    return {
        "material": ingredient.material,
        "material_class": None if is_ours else ingredient.material_class,
        "basis": ingredient.basis or DOSE,
        "includes": ingredient.includes,
        "stated": ingredient.stated,
        "inverted": ingredient.inverted,
    }


def _name(verdict: Verdict, inputs: Sequence[Verdict]) -> str:
    """Return an input's name in the data set: a standard one, or else one from its header."""
    if verdict.meaning in _ONLY_ONE:
        return verdict.meaning
    if (known := _known_name(verdict)) and list(map(_known_name, inputs)).count(known) == 1:
        return known
    header, taken = verdict.header, (*KNOWN_NAMES, *STRENGTHS)
    is_free = [v.header.name for v in inputs].count(header.name) == 1 and header.name not in taken
    name = header.name if is_free and not header.text.endswith("%") else header.text
    is_itself = name == _known_name(verdict) == header.text
    return f"{name} (own)" if name in taken and not is_itself else name


def _known_name(verdict: Verdict) -> str:
    """Return the standard name of an amount of a common material; empty for a share or a total."""
    name = columns.CEMENT if verdict.meaning == "blended_cement" else verdict.meaning
    ingredient = verdict.ingredient
    if ingredient and not verdict.profile.is_text:
        is_weighed = unit_of(ingredient.unit).standard in columns.AMOUNT_UNITS
        if not (ingredient.is_amount and is_weighed) or ingredient.includes == "group":
            return ""
    return name if name in columns.INGREDIENTS else ""


def _gaps_that_mean_zero(verdict: Verdict) -> tuple[Gap, ...]:
    """Return the kinds of empty cell, blank or dash, that mean zero in a column."""
    if verdict.blanks in BLANKS:
        usual = _gaps_that_mean_zero(replace(verdict, blanks=""))
        return (
            ("blank", "dash")
            if verdict.blanks == "zero"
            else tuple(g for g in usual if g == "dash")
        )
    terms = verdict.terms
    is_dose = verdict.kind == "ingredient" or (
        verdict.kind == "derived" and verdict.header.unit == "%"
    )
    if not is_dose or verdict.meaning in (columns.WATER, "air") or terms.has(columns.WATER):
        return ()
    if verdict.meaning in _NEVER_LEFT_BLANK and not (terms.has("natural") or verdict.may_be_absent):
        return ("dash",)
    if verdict.kind == "derived":
        return ("dash",)
    # Where zeros are written out, a blank in a column of unknown meaning is something else.
    is_unclear = not terms.meanings - {"filler"} and (verdict.profile.values == 0).any()
    return ("dash",) if is_unclear else ("blank", "dash")


def _describe_targets(verdicts: Sequence[Verdict], answers: Answers) -> list[Column]:
    """Return the card's entries for all the targets, the default one first."""
    chosen = having(verdicts, "target")
    groups = [chosen] if answers.target and chosen else [[verdict] for verdict in chosen]
    strengths = [group for kind in STRENGTHS if (group := having(verdicts, kind))]
    has_age, tests = bool(having(verdicts, columns.AGE)), having(verdicts, "test")
    if has_age and answers.tested_at:
        raise UserError(
            "The table has a column of ages, so it needs no other age.",
            Remedy("Leave out the age that you gave", {"tested_at": None}),
            code="age_given_twice",
        )
    described = []
    for group in groups + strengths if answers.target else strengths + groups:
        first, ages = group[0], ages_of(group)
        if has_age and len(set(ages)) > 1:
            raise UserError(
                "The targets name their ages, and there is an age column.",
                Remedy("Leave that column out", {"ignore": None}),
                code="age_given_twice",
            )
        name = first.header.name if first.meaning == "target" else first.meaning
        for verdict, age, facts in zip(group, ages, _series(group, ages), strict=True):
            is_described = name in STRENGTHS and not has_age
            column = Column(
                header=verdict.header.text,
                kind="result",
                role="target",
                name=name,
                unit=verdict.unit or verdict.header.unit,
                measures="" if name in STRENGTHS else _property_of(verdict),
                age=None if has_age else age or (answers.tested_at if is_described else None),
                specimen=specimen_in(verdict.header.text) or verdict.specimen,
            ).model_copy(update=facts)
            is_shared = tests and not verdict.terms.has(*STRENGTHS) and name == STRENGTHS[0]
            described += _split_by_test(column, tests[0]) if is_shared else [column]
    return (
        _with_specimen(described, stated_specimen(answers.specimen))
        if answers.specimen
        else described
    )


def _property_of(target: Verdict) -> str:
    """Return the property that a target measures: a strength only if its header says so."""
    header = replace(target.header, unit=target.unit or target.header.unit)
    found = property_in(header)
    return OTHER.name if found in STRENGTHS and not header.strength else found


def _series(group: Sequence[Verdict], ages: Sequence[float | None]) -> Sequence[Mapping[str, Any]]:
    """Return the inputs that each of a target's headers implies, such as a curing temperature.

    They are empty if age, specimen or replicate number already tells the columns apart.
    """
    tests: dict[object, list[Verdict]] = {}
    for verdict, age in zip(group, ages, strict=True):
        tests.setdefault((age, specimen_in(verdict.header.text)), []).append(verdict)
    are_told_apart = all(len(rivals) == 1 or are_replicates(rivals) for rivals in tests.values())
    return [{}] * len(group) if are_told_apart else series_facts(group)


def _with_specimen(targets: list[Column], specimen: str) -> list[Column]:
    """Return the targets with the user's specimen set on the compressive strengths.

    A column whose header names another specimen keeps it.
    """

    def is_meant(column: Column) -> bool:
        named = specimen_in(column.header)
        return column.name == STRENGTHS[0] and not are_unlike(named, specimen)

    if not any(map(is_meant, targets)):
        raise UserError(
            f"No column could hold the compressive strength of {specimen} specimens.",
            code="no_target",
        )
    return [c.model_copy(update={"specimen": specimen}) if is_meant(c) else c for c in targets]


def stated_specimen(text: str) -> str:
    """Return the specimen that the user's text names. Raise UserError if it names none."""
    if not (specimen := specimen_in(text)):
        raise UserError(
            f"'{text}' is no specimen. Give a shape and its size in mm, such as cube, \"cube 100\" "
            'or "cylinder 150x300".',
            code="unknown_specimen",
        )
    return specimen


def _split_by_test(column: Column, tests: Verdict) -> list[Column]:
    """Return a target for each kind of result that the column of tests names."""
    levels: dict[str, list[str]] = {kind: [] for kind in STRENGTHS}
    for level in map(str, tests.profile.levels):
        header = parse_header(level)
        is_plain = header.strength and not header.terms.has("result", "measure", "spread")
        levels.setdefault(header.strength if is_plain and header.strength else level, []).append(
            level
        )
    return [
        column.model_copy(
            update={"name": name, "tests": tuple(spellings)}
            | ({} if name in STRENGTHS else {"unit": "", "measures": _property_of_test(name)})
        )
        for name, spellings in levels.items()
        if spellings
    ]


def _property_of_test(level: str) -> str:
    found = property_in(parse_header(level))
    return OTHER.name if found in STRENGTHS else found
