"""Give each column a first verdict, from its words, its unit, its heading and its cells.

Each rule returns a guess, which is a meaning and any reason to ask the user, or None if the rule
does not apply.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from concrete_bench import columns
from concrete_bench.columns import AMOUNT_UNITS
from concrete_bench.concrete.properties import COMPRESSIVE, STRENGTHS
from concrete_bench.concrete.specimens import SHAPES
from concrete_bench.concrete.units import RESULT_UNITS, unit_of
from concrete_bench.concrete.words import words_of
from concrete_bench.importer.headers import MATERIALS, parse_header, specimen_in
from concrete_bench.importer.proposal.verdicts import Profile, Verdict
from concrete_bench.importer.vocabulary import vocabulary

#: Words that may stand beside a strength without making it another quantity.
_STRENGTH_DETAILS = (
    *("strength", "outcome", "mean", "time", "age", "curing", "specimen", "label", "residual"),
    *STRENGTHS,
    *SHAPES,
)
_NOT_WATER = tuple(meaning for meaning in MATERIALS if meaning != columns.WATER)
_CITATION = re.compile(r"et\.? al|[^\W\d]{3}.*\b(19|20)\d\d|^\[\d+\]$|doi|^10\.\d{4}/|^http")
_LABEL_WORDS = ("label", "specimen", "study", "total", "recipe", *SHAPES)
# Such as a/b and s/a.
_RATIO_OF_AMOUNTS = re.compile(r"[abcfglpsw] ?/? ?[abcfglpsw]( ratio)?", re.IGNORECASE)
# Such as M30, C30/37 and K300.
_GRADE = re.compile(r"[bchkm] ?-?\d{2,3}(/\d\d)?")
_LENGTHS = ("mm", "cm", "in", "mm²", "cm²")
_CONDITION_UNITS = (columns.AGE_UNIT, "°C", "°F", "°C/min")
_MAX_TENSILE = {"splitting": 22, "flexural": 60}
_MAX_DOSE = 300
_UNIT_WEIGHT = (1500, 2800)

#: A meaning, and the reason to ask, if any.
_Guess = tuple[str, str]
_UNKNOWN = "its name is not in the vocabulary"


@dataclass(frozen=True)
class _HeaderContext:
    """What the other headers of the table say."""

    #: The position of the first clear strength. Later columns are more likely to be results.
    first_strength: int
    has_fibres: bool
    has_special_aggregate: bool


def judge_headers(profiles: Sequence[Profile]) -> list[Verdict]:
    """Return a first verdict on each column."""
    strengths = [p.position for p in profiles if _guess_strength(p) in [(s, "") for s in STRENGTHS]]
    table = _HeaderContext(
        # A table that begins with its strength says nothing by its order.
        first_strength=strengths[0] if strengths and strengths[0] > 2 else len(profiles),
        has_fibres=any(p.header.terms.has("fibre") for p in profiles),
        has_special_aggregate=any(
            p.header.terms.has("aggregate") and not p.header.terms.has(*columns.AGGREGATES)
            for p in profiles
        ),
    )
    verdicts = []
    for profile in profiles:
        guess = _guess_label(profile) or (
            _guess_text(profile) if profile.is_text else _guess_numeric(profile, table)
        )
        verdicts.append(Verdict(profile, *guess, is_unknown=guess[1] == _UNKNOWN))
    return verdicts


def _guess_label(profile: Profile) -> _Guess | None:
    """Return a guess for a column of dates, names, row numbers or studies; otherwise None."""
    terms, unit = profile.header.terms, profile.header.unit
    if profile.is_date or (terms.has("date") and not terms.has("age", "time") and not unit):
        return "label", ""
    is_about_mix = terms.has(*MATERIALS, "category", "condition", "curing", "ratio", "property")
    if unit or is_about_mix or profile.header.strength:
        return None
    is_year = profile.values.isin(range(1900, 2100)).all()
    if terms.has("study", "author") and not (is_year or terms.has("specimen", *SHAPES)):
        # A reference on every row names the specimen.
        return "study" if len(profile.levels) < len(profile.values) else "label", ""
    if terms.has("source") and terms.only("source", "label"):
        if profile.is_text and _are_citations(profile):
            return "study", ""
        return "study", "it may name the study, or where a material came from (property)"
    if terms.has("label", "specimen", "study") and terms.only(*_LABEL_WORDS):
        return None if _are_specimens(profile) else ("label", "")
    return ("label", "") if profile.counts_rows and not terms.has("age", "time") else None


def _guess_text(profile: Profile) -> _Guess:
    """Return a guess for a column of text."""
    terms = profile.header.terms
    levels = [] if profile.is_varied else [parse_header(level) for level in profile.levels]
    if not terms.has(*MATERIALS):
        tests = [level for level in levels if level.terms.has(*STRENGTHS)]
        if tests and 2 * len(tests) >= len(levels) - sum(t.terms.has("result") for t in levels):
            return "test", ""
        if _are_specimens(profile):
            return columns.SPECIMEN, ""
    if (
        levels
        and all(_GRADE.fullmatch(level) for level in profile.levels)
        and not terms.has(*MATERIALS)
    ):
        return "label", "it may be the grade that was aimed at (label), or an input (property)"
    if profile.header.strength or terms.has("result", "outcome", "footprint"):
        is_given = terms.has(*MATERIALS, "specified")
        if not is_given and profile.header.strength and not profile.is_varied:
            # FT may be the type of fibre, and no tensile strength.
            names_materials = any(level.terms.materials for level in levels)
            return (
                "property" if names_materials else "result",
                "it names a strength, but holds text",
            )
        return ("property", "") if is_given else ("result", "")
    is_condition = terms.has("condition", "curing", "time", "age")
    is_of_specimen = terms.has("specimen", *SHAPES) and terms.has("dimension", "category")
    is_known = terms.has(*MATERIALS, "category", "property", "ratio", "dimension", "specified")
    if profile.is_varied:
        if _are_citations(profile):
            return "study", "its values look like references"
        if (is_condition or is_known) and not terms.has("label", "specimen"):
            return "label", f"it has {len(profile.levels)} different texts, too many for a category"
        return "label", ""
    if is_condition or is_of_specimen:
        return "condition", ""
    if is_known:
        return "property", ""
    if _are_citations(profile):
        return "study", "its values look like references"
    if any(level.terms.has("condition", "curing") for level in levels):
        return "condition", _UNKNOWN
    return "label" if terms.has("label") else "property", _UNKNOWN


def _guess_numeric(profile: Profile, table: _HeaderContext) -> _Guess:
    """Return a guess for a column of numbers, from the first rule that applies."""
    # No strength is in days or degrees, whatever the words before its unit.
    header = profile.header
    is_set = header.standard_unit in _CONDITION_UNITS or (
        header.terms.has("age") and not header.unit
    )
    is_set &= header.age is None and not header.terms.has("result")
    # In a table with fibres, "carbon" is likely to be a fibre.
    if table.has_fibres and words_of(header.name) == "carbon" and profile.values.min() == 0:
        return "fibre", "it may be a fibre, or a footprint (result)"
    for rule in (
        (_guess_condition,) if is_set else (_guess_strength, _guess_result, _guess_condition)
    ):
        if guess := rule(profile):
            return guess
    guess = _guess_mix_column(profile, table)
    if not guess[1] and profile.header.terms.unknown and profile.position > table.first_strength:
        return guess[0], "it stands among the results, and not all its words are known"
    return guess


def _guess_strength(profile: Profile) -> _Guess | None:
    """Return a guess for a header that suggests a strength; otherwise None."""
    header, terms = profile.header, profile.header.terms
    if profile.is_text or (header.age is not None and profile.is_flag):
        return None
    if header.age is not None and not header.strength and not header.unit:
        if not terms.only(*_STRENGTH_DETAILS) or not profile.heading.only(
            *_STRENGTH_DETAILS, "recipe"
        ):
            return None
        return STRENGTHS[0], "it names only an age"
    if not header.strength:
        return None
    if header.standard_unit in AMOUNT_UNITS and not terms.has("strength"):
        return "ingredient", ""  # Here CS is copper slag, or crushed sand.
    if terms.has("specified", "category"):
        return "property", ""
    is_of_concrete = terms.has("curing", "condition", "concrete") and not terms.has("property")
    is_at_a_dose = terms.has("strength") and re.search(r"\d ?%", header.name)
    if terms.has(*MATERIALS, "property") and not (is_of_concrete or is_at_a_dose):
        return "property", ""
    if header.unit == "%" and not terms.has("strength", "result", "spread"):
        return "ingredient", "it is short for a strength, but in %"
    is_other_unit = header.standard_unit not in ("", columns.STRENGTH_UNIT)
    sides = [parse_header(side) for side in header.name.split("/") if not header.unit]
    is_ratio = terms.has("ratio") or (len(sides) > 1 and all(side.strength for side in sides))
    if is_other_unit or is_ratio or terms.has("result", "spread", "measure", "footprint"):
        return "result", ""
    strength = profile.typical * unit_of(header.unit).factor if header.unit else 0
    if strength > _MAX_TENSILE.get(header.strength, np.inf):
        meaning = "property" if strength > COMPRESSIVE.most_typical else STRENGTHS[0]
        return meaning, f"it is too high for the {header.strength} strength of concrete"
    if terms.has(*STRENGTHS) or terms.only(*_STRENGTH_DETAILS):
        return header.strength, ""
    if terms.has("condition") and not terms.has("strength") and not terms.unknown:
        return "condition", "it is a pressure or a strength"
    return header.strength, "it may be a strength of the concrete, or something else"


def _guess_result(profile: Profile) -> _Guess | None:
    """Return a guess for a header that suggests another test or a footprint; otherwise None."""
    terms, unit = profile.header.terms, profile.header.standard_unit
    if terms.has("specified"):
        return "property", ""
    if terms.has("result", "outcome", "residual") or unit in RESULT_UNITS:
        is_dosed = (
            unit == columns.MASS_UNIT
            and profile.typical < _MAX_DOSE
            and not terms.has("measure", "mass")
        )
        if (
            is_dosed
            or (terms.has(*_NOT_WATER) and unit in AMOUNT_UNITS)
            or (terms.has("ingredient") and unit in ("", "%"))
        ):
            return "ingredient", "it names a test, but looks like an ingredient"
        if terms.has(*_NOT_WATER, "property") and not terms.has("concrete", "specimen"):
            is_clear = terms.has("fibre", "property", "aggregate")
            return "property", "" if is_clear else "it may describe a material, or the concrete"
        is_timed = profile.header.unit == columns.AGE_UNIT or terms.has("age")
        if profile.header.age is None and (is_timed or unit in ("°C", "°F")):
            return "condition", "it names a test, and a time or a temperature"
        if terms.has("condition", "property") and not terms.has("result"):
            return "condition", "it may be set for the test, or measured in it"
        return "result", ""
    is_footprint = terms.has("footprint") or vocabulary().terms(unit).has("footprint")
    if is_footprint and not terms.has("condition", "curing", "property", "fibre"):
        return (
            ("ingredient", "it may be a dose, or a footprint (result)")
            if unit == "%"
            else ("result", "")
        )
    if terms.has(*_NOT_WATER, "ratio", "water_cement", columns.WATER_BINDER):
        return None
    is_statistic = terms.has("mean", "spread") and terms.only("mean", "spread", "label")
    is_statistic &= not re.search(r"\b[A-Za-z]\b", profile.header.name)
    is_of_specimen = terms.has("specimen", "concrete", *SHAPES) and terms.has("measure")
    is_its_mass = terms.has("mass") and not (
        terms.has(columns.WATER) or terms.unknown or unit == "%"
    )
    return ("result", "") if is_statistic or is_of_specimen or is_its_mass else None


def _guess_condition(profile: Profile) -> _Guess | None:
    """Return a guess for a header that suggests a time, curing or exposure; otherwise None."""
    terms, unit = profile.header.terms, profile.header.standard_unit
    is_measured_so = unit in _CONDITION_UNITS
    if not (is_measured_so or terms.has("condition", "curing", "time", "age")):
        return None
    if profile.header.age is not None and terms.has("measure") and terms.has(*_NOT_WATER):
        return "property", ""  # Such as an aggregate's absorption in 24 hours.
    if profile.header.age is not None and terms.only("measure", "time", "age", "curing", "mean"):
        return ("condition", "") if profile.is_flag else ("result", "")
    if profile.header.age is not None and not profile.is_flag:
        return "result", "it names an age, as the result of a test does"
    is_curing = terms.has("curing") and not terms.has("measure") and unit not in AMOUNT_UNITS
    if is_curing or "condition" in terms.options:
        return "condition", ""
    if unit in AMOUNT_UNITS or (terms.has(*_NOT_WATER) and not is_measured_so):
        doubt = "" if unit == columns.MASS_UNIT else "it names a material and a condition"
        return "ingredient", doubt
    if terms.has("measure"):
        return "result", "it may be set for the test, or measured in it"
    if terms.has("property") and not terms.has("condition", "curing"):
        return "property", ""
    if terms.has(*_NOT_WATER):
        return "property", "it may describe a material, or the test (condition)"
    # A humidity is always high, and a dose starts low.
    is_like_a_dose = unit == "%" and not profile.values.min() > 20
    return "condition", "it may be in the mix, or around the specimen" if is_like_a_dose else ""


def _guess_mix_column(profile: Profile, table: _HeaderContext) -> _Guess:
    """Return a guess for any other numeric column: mostly an ingredient, ratio or property."""
    header, terms, unit = profile.header, profile.header.terms, profile.header.standard_unit
    is_material = terms.has(*MATERIALS)
    is_weighed = unit in AMOUNT_UNITS
    is_written_as_ratio = re.search(r"\w\)? ?[/:] ?\(?\w", header.name) and not is_weighed
    is_called_ratio = terms.has("ratio", "water_cement", columns.WATER_BINDER)
    # SC is no ratio of water to cement if it is 220.
    if (
        is_called_ratio
        and not is_written_as_ratio
        and len(header.name) < 4
        and profile.typical > 100
    ):
        return "ingredient", _UNKNOWN
    if is_written_as_ratio or (is_called_ratio and not terms.has("measure")):
        if re.search(r"\b(28 ?d? ?/ ?\d|\d ?d? ?/ ?28)", header.name):
            return "result", "it seems to compare two ages"
        is_of_amounts = terms.has(*MATERIALS, "property", "water_cement", columns.WATER_BINDER)
        is_named = is_called_ratio and not (terms.unknown or re.search(r"[a-z] ?/", header.name))
        is_known = is_of_amounts or is_named or _RATIO_OF_AMOUNTS.fullmatch(header.name)
        return "derived", "" if is_known else _UNKNOWN
    if unit == "%" and columns.WATER in terms.options:
        return "result", "the air may be measured (result), or designed for (property)"
    if terms.has("measure"):
        if terms.has(*_NOT_WATER, "property") or profile.heading.has(*_NOT_WATER):
            return "property", ""
        if len(profile.levels) > 1 and (profile.values.dropna() % 50 == 0).all():
            return "property", "it is in round steps, as a design value is and no result"
        is_plain_concrete = 2200 < profile.typical < 2600 and not table.has_special_aggregate
        is_with_results = profile.heading.has("result", "outcome")
        if profile.position > table.first_strength or is_with_results or is_plain_concrete:
            return "result", ""
        is_of_aggregate = (
            table.has_special_aggregate and not terms.has("porosity") and not profile.typical > 1000
        )
        meaning = "property" if is_of_aggregate else "result"
        return meaning, "it may be measured on the concrete (result), or on a material (property)"
    if terms.has("category") and terms.has("specimen", *SHAPES) and not is_material:
        return "condition", ""
    if unit in ("µm", "nm"):
        return "property", "" if terms.has("dimension", "property") else _UNKNOWN
    if terms.has("dimension") and not is_material:
        if terms.has("specimen", *SHAPES):
            return "condition", ""
        meaning = "property" if table.has_fibres or terms.has("spread") else "condition"
        return meaning, "it may be that of the specimen (condition), or of a material (property)"
    if terms.has("property", "category", "dimension", "source") and not is_weighed:
        return "property", ""
    if is_material and (unit == "M" or (profile.is_flag and not (unit or profile.is_constant))):
        return "property", ""  # A molarity, or whether the mix has it at all.
    if is_material and unit in _LENGTHS:
        return ("property", "") if terms.has(*_NOT_WATER) else ("result", _UNKNOWN)
    if is_material and (terms.has(*_NOT_WATER) or is_weighed or not terms.unknown):
        return "ingredient", ""
    if is_weighed or terms.has("property"):
        if _UNIT_WEIGHT[0] < profile.typical < _UNIT_WEIGHT[1]:
            meaning = "derived" if terms.has("total") else "result"
            return meaning, "it is as much as a whole mix weighs"
        return "ingredient", "" if unit in (columns.MASS_UNIT, "l/m³") else _UNKNOWN
    is_a_result = profile.heading.has("result", "outcome", "strength", *STRENGTHS)
    if is_a_result or profile.position > table.first_strength or terms.has(*SHAPES):
        return "result", _UNKNOWN
    return "ingredient" if unit in ("", "%") else "property", _UNKNOWN


def _are_citations(profile: Profile) -> bool:
    """Return whether most of a column's texts look like references to papers."""
    levels = profile.levels[:50]
    return 2 * sum(bool(_CITATION.search(level)) for level in levels) > len(levels)


def _are_specimens(profile: Profile) -> bool:
    """Return whether a column's texts are all kinds of specimen, such as "cube".

    Names such as "cube 1" and "cube 2" are only labels, and do not count.
    """
    if not profile.is_text or profile.is_varied:
        return False
    specimens = {specimen_in(level) for level in profile.levels}
    are_numbered = any(re.fullmatch(r"\D+\d{1,2}", level) for level in profile.levels)
    return "" not in specimens and not are_numbered
