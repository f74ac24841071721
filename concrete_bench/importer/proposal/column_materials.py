"""Find the materials that a column's header may name, and any reason to doubt them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from concrete_bench import columns
from concrete_bench.concrete.ingredient import (
    AGGREGATE,
    BINDER,
    GROUPS,
    MOISTURE,
    PLAIN_MATERIALS,
    VAGUE_MATERIALS,
)
from concrete_bench.concrete.materials import UNCLASSED, read_materials
from concrete_bench.concrete.units import unit_of
from concrete_bench.concrete.words import words_of
from concrete_bench.importer.proposal.verdicts import Verdict, having
from concrete_bench.importer.vocabulary import Terms

_FINE, _COARSE = GROUPS[AGGREGATE]
#: For each plain material, the generic material that stands for an unnamed substitute.
GENERIC_SUBSTITUTE = {
    "cement": "addition",
    _FINE: "other_fine_aggregate",
    _COARSE: "other_coarse_aggregate",
    AGGREGATE: "other_coarse_aggregate",
}
UNKNOWN_MATERIAL = "its material is not known, and a class will do"
# What a material of an unknown name may be, each with its prior penalty.
_ANY_MATERIAL = {
    "addition": 0.0,
    "admixture": 0.1,
    GENERIC_SUBSTITUTE[_FINE]: 0.2,
    GENERIC_SUBSTITUTE[_COARSE]: 0.25,
    "fibre": 0.4,
}
# The prior penalty for taking a column with an unknown name and no unit for an ingredient.
UNKNOWN_INGREDIENT_PENALTY = 0.7
_BEGINS_WITH_WATER = re.compile(r"(\w+water\b|water (in|from|of)\b)")

#: The words for a material's form, with the classes that each allows. Earlier ones take priority.
_FORMS = {
    "fibre": ("fibre",),
    "addition": ("addition",),
    "filler": ("addition",),
    _FINE: (_FINE,),
    _COARSE: (_COARSE,),
    AGGREGATE: (_COARSE, _FINE),
    "admixture": ("admixture",),
}


def candidate_materials(verdict: Verdict) -> list[str]:
    """Return the materials that a column's header may name, the likeliest first."""
    terms, classes = verdict.terms, read_materials().classes
    by_words = materials_named(terms)
    # As in "Water in aggregates (kg/m³)" or "Seawater (kg/m³)". Counting it is the safer error.
    is_wet = terms.has(MOISTURE) or _BEGINS_WITH_WATER.match(words_of(verdict.header.name))
    is_weighed = verdict.header.standard_unit in columns.AMOUNT_UNITS
    if is_wet and is_weighed and not any(classes[name] == "water" for name in by_words):
        return ["added_water"]
    if by_words and (not terms.options or by_words[0] not in classes.values()):
        return by_words
    # As in "FA replacement", or in "SF fibre", whose other word tells the class.
    options = [name for name in terms.options if name in classes and name != UNCLASSED]
    return [name for name in options if not by_words or classes[name] == by_words[0]] or by_words


def class_of(verdict: Verdict) -> str:
    """Return the class of a column's likeliest material; empty if its header names none."""
    return read_materials().classes[named[0]] if (named := candidate_materials(verdict)) else ""


def symbol_of(verdict: Verdict) -> str:
    """Return the usual symbol of a column's unit."""
    return unit_of(verdict.unit or verdict.header.unit).symbol


def unknown_material_penalties(present: set[str], may_be_plain: bool) -> dict[str, float]:
    """Return the materials that a column of unknown name may be, each with its prior penalty.

    Cement, water and natural aggregate are among them only if no other column has that class.
    """
    classes = {read_materials().classes[material] for material in present}
    found = dict(_ANY_MATERIAL) | ({"fibre": -0.1} if "fibre" in classes else {})
    if "activator" in classes or ("addition" in classes and "cement" not in classes):
        found["activator"] = 0.3
    for name in ("cement", "water", _FINE, _COARSE):
        if name not in classes and may_be_plain:
            found.pop(GENERIC_SUBSTITUTE.get(name, "") if name != "cement" else "", None)
            found[name] = -0.1 if name == "cement" and "addition" not in classes else 0.2
            # Where no column names a material, some of them must be the plain ones.
            found[name] -= 0 if present else UNKNOWN_INGREDIENT_PENALTY
    return found


def name_by_words(verdicts: Sequence[Verdict]) -> None:
    """Give standard names to the plain amounts and to w/b, from their headers alone.

    Those columns then show which rows share a recipe.
    """
    for verdict in having(verdicts, "ingredient"):
        is_amount = verdict.header.standard_unit in ("", "gal", *columns.AMOUNT_UNITS)
        if verdict.is_settled or verdict.profile.is_text or not is_amount:
            continue
        first = next(iter(candidate_materials(verdict)), "")
        if first in columns.INGREDIENTS and not verdict.terms.has("total", "replacement"):
            verdict.revise(first, verdict.doubt or doubt_of_name(verdict))
    # Beside amounts of other binders, w/c is not the water-binder ratio.
    weighed = (verdict for verdict in having(verdicts, "ingredient") if symbol_of(verdict) != "%")
    has_additions = any(class_of(verdict) == "addition" for verdict in weighed)
    for spelling in (
        [columns.WATER_BINDER] if has_additions else [columns.WATER_BINDER, "water_cement"]
    ):
        claims = [
            verdict
            for verdict in having(verdicts, "derived")
            if verdict.is_open and verdict.terms.has(spelling) and not verdict.header.unit
            if verdict.terms.meanings <= {spelling, "ratio", "total", "effective", "filler", "mass"}
        ]
        if claims and not having(verdicts, columns.WATER_BINDER):
            min(claims, key=lambda verdict: len(verdict.terms.unknown)).revise(columns.WATER_BINDER)


def doubt_of_name(verdict: Verdict) -> str:
    """Return the reason why a column's header does not settle its material; empty if it does."""
    terms = verdict.terms
    if "air" in terms.options:
        return ""  # Water and air are told apart by their amounts.
    if terms.options and not terms.materials and candidate_materials(verdict):
        options = [name.replace("_", " ") for name in candidate_materials(verdict)]
        return f"it may be {' or '.join(options)}" + (
            ", or something else" if len(options) < 2 else ""
        )
    if not candidate_materials(verdict):
        return "" if terms.has("total_binder") else UNKNOWN_MATERIAL
    # These count in a standard's w/c, so one unknown word is worth a question.
    first, kind = candidate_materials(verdict)[0], class_of(verdict)
    is_unclear = terms.unknown or (kind == "water" and first not in materials_named(terms))
    is_weighty = kind in (*GROUPS[BINDER], "water") and first not in VAGUE_MATERIALS
    return f"it may not be {first.replace('_', ' ')}" if is_weighty and is_unclear else ""


def materials_named(terms: Terms) -> list[str]:
    """Return the materials that some terms may name, the likeliest first.

    >>> from concrete_bench.importer.vocabulary import vocabulary
    >>> for header in ("Slag aggregate", "Glass powder", "Recycled fine aggregate", "Ash"):
    ...     print(materials_named(vocabulary().terms(header)))
    ['slag_aggregate']
    ['glass_powder']
    ['recycled_fine_aggregate']
    ['addition']
    """
    classes = read_materials().classes
    forms = {names[0] for names in terms.materials if len(names) == 1 and names[0] in _FORMS}
    named = [names for names in terms.materials if not (len(names) == 1 and names[0] in forms)]
    # In "SP by cement" and "water in the silicate", the plain material is only a qualifier.
    named = [names for names in named if names[0] not in ("cement", "water")] or named
    named = [names for names in named if names[0] != "pozzolan"] or named
    if AGGREGATE in forms:
        forms -= {"addition"}  # An aggregate may be made of ash.
    form = next((form for form in _FORMS if form in forms), None)
    if form is None:
        shared = (
            [name for name in named[0] if all(name in names for names in named)] if named else []
        )
        own_classes = list(dict.fromkeys(classes[names[0]] for names in named))
        return shared or [GENERIC_SUBSTITUTE.get(name, name) for name in own_classes]
    allowed = _FORMS[form]
    fitting = [name for names in named for name in names if classes[name] in allowed]
    special = [name for name in dict.fromkeys(fitting) if name not in PLAIN_MATERIALS]
    if (
        form == AGGREGATE
        and fitting
        and not any(len(names) == 1 for names in named)
        and _COARSE in fitting
    ):
        return [_COARSE, *(name for name in fitting if name == _FINE)]
    if special or fitting:
        return special or [form]
    return [GENERIC_SUBSTITUTE.get(name, name) for name in allowed] if named else [form]
