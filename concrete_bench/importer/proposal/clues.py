"""Turn what a header, an answer or an earlier card says about a column into a ``Clue``.

The penalties here are priors on the scale of ``physics.misfit``: the higher, the less likely.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from concrete_bench import columns
from concrete_bench.concrete.ingredient import (
    AGGREGATE,
    BINDER,
    GROUPS,
    OF_VOLUME,
    PER_BATCH,
    PER_CUBIC_METRE,
    PLAIN_MATERIALS,
    Includes,
    by_volume,
)
from concrete_bench.concrete.materials import UNCLASSED, read_materials
from concrete_bench.concrete.names import rank_penalties
from concrete_bench.concrete.readings import Clue
from concrete_bench.concrete.reference_data import plain_name
from concrete_bench.concrete.units import measure_of
from concrete_bench.concrete.words import words_of
from concrete_bench.importer.card import DOSE, Column
from concrete_bench.importer.headers import parse_header
from concrete_bench.importer.proposal.column_materials import (
    GENERIC_SUBSTITUTE,
    UNKNOWN_INGREDIENT_PENALTY,
    candidate_materials,
    class_of,
    materials_named,
    symbol_of,
    unknown_material_penalties,
)
from concrete_bench.importer.proposal.questions import ADDED, EFFECTIVE, INCLUDES
from concrete_bench.importer.proposal.verdicts import Verdict
from concrete_bench.importer.vocabulary import vocabulary

_FINE, _COARSE = GROUPS[AGGREGATE]
# The penalty for giving an abbreviation none of its usual meanings.
_UNUSUAL_MEANING_PENALTY = 1.5
# The penalty for leaving out of the batch a share that is zero in some mixes, as a dose is.
_OMIT_DOSE_PENALTY = 0.4
# The penalties for leaving a ratio, a total, or a column in kg/m³ out of the batch.
_OMIT_PENALTY, _OMIT_WATER_RATIO_PENALTY = 2.0, 5.0
_RATIO_SIGN = re.compile(r"\s*[/:÷]\s*|[\s_-]+to[\s_-]+", re.IGNORECASE)
_INCLUDES_OF_BASES: dict[str, Includes] = {"cement": "", BINDER: "group"}
_LETTERS = {
    "w": "water",
    "c": "cement",
    "s": _FINE,
    "g": _COARSE,
    "a": AGGREGATE,
    "l": "activator",
    "al": "activator",
    "b": BINDER,
    "cm": BINDER,
    "p": BINDER,
}


def clues_of(verdicts: Sequence[Verdict]) -> dict[Verdict, Clue]:
    """Return a clue for each numeric column that may bear on the batch."""
    numbers = [v for v in verdicts if v.is_input and not v.profile.is_text]
    present = {
        names[0]
        for v in numbers
        if v.kind == "ingredient" and (names := _assigned_material(v) or candidate_materials(v))
    }
    spelled_out = {
        name
        for v in numbers
        if v.kind == "ingredient" and symbol_of(v) != "%"
        for name in materials_named(v.terms)[:1]
    }
    # A molarity or a ratio tells of an activator too.
    classes = read_materials().classes
    present |= {
        n for v in verdicts for n in materials_named(v.terms)[:1] if classes[n] == "activator"
    }
    is_activated = any(classes[material] == "activator" for material in present)
    # Water that the aggregate soaks up is in the other figures, and does not count.
    effective = [v for v in numbers if v.terms.has("effective") or v.basis == EFFECTIVE]
    has_effective = any(candidate_materials(verdict) == ["water"] for verdict in effective)
    clues = {}
    for verdict in numbers:
        if verdict.entry:
            clue = _clue_from_entry(verdict, verdict.entry)
        elif verdict.kind == "derived" or (verdict.is_open and _is_a_total(verdict)):
            clue = _clue_of_ratio(verdict, present) or _clue_of_total(verdict, present)
        elif verdict.kind == "ingredient":
            clue = _clue_of_ingredient(verdict, present, spelled_out)
            # Its material is settled, but its header still gives the ratio's denominator.
            if (
                _assigned_material(verdict)
                and _RATIO_SIGN.search(verdict.header.name)
                and (ratio := _clue_of_ratio(verdict, present))
            ):
                clue = replace(ratio, materials=clue.materials, as_nothing=None)
        else:
            clue = None
        is_water = clue and not clue.is_ratio and {*clue.materials} & {"water", "added_water"}
        is_superseded = has_effective and verdict.is_open and verdict not in effective
        if is_water and is_superseded and candidate_materials(verdict):
            verdict.revise(
                "derived", "another column has the effective water, so this one is not counted"
            )
        elif clue:
            if (
                is_water
                and is_activated
                and verdict.is_open
                and candidate_materials(verdict) == ["water"]
            ):
                clue = replace(clue, as_nothing=_OMIT_PENALTY)  # It may be the activators' water.
            clues[verdict] = _with_answers(clue, verdict)
    return _with_rest_of_activator(_with_binder_from_water(clues))


def _assigned_material(verdict: Verdict) -> list[str]:
    """Return the material that an answer or the values gave a column, as a list of at most one."""
    is_material = verdict.meaning in read_materials().classes and verdict.meaning != UNCLASSED
    has_no_name = not (verdict.terms.materials or verdict.terms.options)
    return [verdict.meaning] if is_material and (verdict.is_settled or has_no_name) else []


def _is_a_total(verdict: Verdict) -> bool:
    """Return whether a header names the total of a group, such as the binder."""
    terms = verdict.terms
    is_of_binder = terms.has("total_binder") and not set(candidate_materials(verdict)) - {
        "addition",
        "cement",
    }
    return verdict.kind == "ingredient" and (
        terms.has("total") or (is_of_binder and symbol_of(verdict) != "%")
    )


def _clue_from_entry(verdict: Verdict, entry: Column) -> Clue | None:
    """Return the clue that an earlier card's entry gives; None if it has no material."""
    material = entry.material or entry.material_class
    if not material:
        return None
    is_amount = entry.basis in (None, "", PER_CUBIC_METRE, PER_BATCH)
    known = material if material in read_materials().classes else entry.material_class or UNCLASSED
    return Clue(
        name=verdict.header.text,
        materials={known: 0.0},
        unit=symbol_of(verdict),
        bases=(entry.basis,) if entry.basis else (),
        inverted=entry.inverted,
        includes=entry.includes,
        is_ratio=entry.basis == DOSE or not (is_amount or symbol_of(verdict)),
    )


def _clue_of_ingredient(verdict: Verdict, present: set[str], spelled_out: set[str]) -> Clue:
    """Return the clue for a column that is an ingredient.

    ``present`` holds the table's materials, and ``spelled_out`` those with an amount under their
    full name.
    """
    terms, unit, named = verdict.terms, symbol_of(verdict), candidate_materials(verdict)
    clue = Clue(verdict.header.text, {}, unit)
    said = _assigned_material(verdict)
    may_be_plain = not (unit == "%" or _is_often_zero(verdict) or terms.has("ingredient"))
    # An earlier card knew only that a column was an ingredient, or the name that its header has.
    is_open = not verdict.is_confirmed
    if said and not (is_open and said[0] in named[:1] and not terms.options):
        materials = {said[0]: 0.0}
        clue = replace(clue, is_total=_is_a_total(verdict))
    elif named:
        materials = _penalties_by_name(verdict, spelled_out)
        if UNCLASSED in terms.options and not terms.materials:
            others = unknown_material_penalties(present, may_be_plain)
            materials = {
                name: cost + _UNUSUAL_MEANING_PENALTY for name, cost in others.items()
            } | materials
        if terms.options and not terms.materials and is_open:
            clue = replace(clue, as_nothing=_OMIT_PENALTY + 0.5)
    elif not is_open:
        materials = {UNCLASSED: 0.0}
    else:
        materials = unknown_material_penalties(present, may_be_plain)
        is_weighed = any(measure_of(unit, basis) for basis in ("m3", "batch")) and unit != "%"
        if terms.has("ingredient") and not is_weighed:
            if terms.has("replacement"):
                materials = {n: u for n, u in materials.items() if n not in ("admixture", "fibre")}
            else:
                materials["admixture"] = -0.3
        elif not verdict.is_settled:
            is_dose = unit == "%" and verdict.profile.values.min() == 0
            usual = _OMIT_DOSE_PENALTY if is_dose else -UNKNOWN_INGREDIENT_PENALTY
            clue = replace(clue, as_nothing=_OMIT_PENALTY if is_weighed else usual)
    clue = replace(clue, materials=materials)
    if not (named or said or unit or present):
        return replace(clue, bases=(PER_CUBIC_METRE,))  # There is nothing for it to be a share of.
    if verdict.header.text == "superplasticizer":
        return replace(clue, bases=(PER_CUBIC_METRE,))  # The standard name implies kg/m³.
    return replace(clue, bases=_bases_in(verdict, next(iter(materials))))


def _penalties_by_name(verdict: Verdict, spelled_out: set[str]) -> dict[str, float]:
    """Return the materials that a column's header names, each with its prior penalty."""
    terms, named = verdict.terms, candidate_materials(verdict)
    if (replaced := _replaced_aggregate(verdict)) and class_of(verdict) == "addition":
        return {GENERIC_SUBSTITUTE[replaced]: 0.0}  # It may work as a binder, but counts as none.
    if terms.has("replacement") and named[0] in GENERIC_SUBSTITUTE and not terms.options:
        return {GENERIC_SUBSTITUTE[named[0]]: 0.0}
    if terms.unknown and named[0] == "cement":
        return rank_penalties(["cement", "addition"], False)
    if terms.unknown and named[0] == "slag":
        named = ["addition", *named[1:]]  # Most slags with a further name are not hydraulic.
    if terms.options and not terms.materials:
        # Another column has that material under its full name, or every mix would have it.
        unlikely = spelled_out | (set(PLAIN_MATERIALS) if _is_often_zero(verdict) else set())
        costs = rank_penalties(named, False).items()
        return {
            name: cost + (_UNUSUAL_MEANING_PENALTY if name in unlikely else 0)
            for name, cost in costs
        }
    is_spelled = plain_name(named[0]) in plain_name(verdict.header.name)
    return rank_penalties(
        named, (is_spelled or named[0] in columns.INGREDIENTS) and not terms.options
    )


def _replaced_aggregate(verdict: Verdict) -> str:
    """Return the aggregate that a header names after its %, as in "Marble powder (% of sand)"."""
    after = vocabulary().terms(verdict.header.text.partition("%")[2])
    return next((name for name in materials_named(after)[:1] if name in GROUPS[AGGREGATE]), "")


def _is_often_zero(verdict: Verdict) -> bool:
    """Return whether over a quarter of a column's values are zero or blank."""
    return bool((verdict.profile.values.fillna(0) == 0).mean() > 0.25)


def _bases_in(verdict: Verdict, material: str) -> tuple[str, ...]:
    """Return the bases that a share's header names: "SP (% of cement)" or "Fibre (vol. %)"."""
    text, kind = verdict.header.text, read_materials().classes[material]
    if symbol_of(verdict) != "%" or not candidate_materials(verdict):
        return ()
    terms, words = vocabulary().terms(text), set(words_of(text).split())
    if not words.isdisjoint(("vol", "volume", "vf")):
        return {
            "fibre": (OF_VOLUME,),
            _FINE: (by_volume(_FINE),),
            _COARSE: (by_volume(_COARSE),),
        }.get(kind, ())
    if kind in GROUPS[AGGREGATE] or kind in ("air", "cement", "water"):
        return ()
    if terms.has("total_binder") or (kind == "addition" and terms.has("replacement")):
        return (BINDER,)
    if ("cement",) in terms.materials:
        return (BINDER, "cement") if kind == "addition" else ("cement",)
    return (BINDER,) if kind == "fibre" and not words.isdisjoint(("wt", "weight", "mass")) else ()


def _clue_of_total(verdict: Verdict, present: set[str]) -> Clue | None:
    """Return the clue for a column that is a total; None if it is in % or names no material."""
    terms, named = verdict.terms, candidate_materials(verdict)
    classes = {read_materials().classes[material] for material in present}
    if terms.has("total_binder") or named == ["addition"]:
        # Its material is whatever the total holds besides the listed materials.
        is_cement_free = "activator" in classes
        has_cement = "cement" in classes and not named
        named = ["addition" if is_cement_free or has_cement or named == ["addition"] else "cement"]
    if not named or symbol_of(verdict) == "%":
        return None
    is_whole = named[0] in (*PLAIN_MATERIALS, "activator", "fibre") or terms.has("total_binder")
    return Clue(
        verdict.header.text,
        {named[0]: 0.0},
        symbol_of(verdict),
        is_total=is_whole,
        is_stated=verdict.is_confirmed,
        as_nothing=_OMIT_PENALTY + 1,
    )


def _with_answers(clue: Clue, verdict: Verdict) -> Clue:
    """Return a clue narrowed by the user's answer about the column's basis."""
    clue = replace(clue, is_unit_said=not verdict.header.unit)
    if verdict.basis in INCLUDES:
        return replace(clue, includes=INCLUDES[verdict.basis], as_nothing=None)
    if verdict.basis in ("", ADDED, EFFECTIVE):
        return clue
    return replace(clue, bases=(verdict.basis,), as_nothing=None)


def _clue_of_ratio(verdict: Verdict, present: set[str]) -> Clue | None:
    """Return the clue for a header that is a ratio of materials, such as w/c; otherwise None."""
    terms = verdict.terms
    clue = Clue(
        verdict.header.text, {}, symbol_of(verdict), is_ratio=True, as_nothing=_OMIT_PENALTY
    )
    of_water = replace(clue, materials={"water": 0.0}, as_nothing=_OMIT_WATER_RATIO_PENALTY)
    if clue.unit not in ("", "%"):
        return None
    if terms.has("water_cement"):
        return replace(of_water, bases=(BINDER, "cement"))
    if columns.WATER_BINDER in terms.options:  # Água/cimento, or aggregate/cement.
        return replace(
            clue, materials={"water": 0.0, AGGREGATE: 0.0}, bases=(BINDER, "cement"), is_total=True
        )
    if terms.has(columns.WATER_BINDER) or verdict.meaning == columns.WATER_BINDER:
        return replace(of_water, bases=(BINDER,))
    if terms.has("sand_ratio") and not (terms.materials or terms.has("total_binder")):
        return replace(clue, materials={_FINE: 0.0}, bases=(AGGREGATE,))
    if terms.has("property"):
        return None
    sides = [_ratio_side(text) for text in _RATIO_SIGN.split(verdict.header.name)]
    if len(sides) == 1 and terms.has("ratio") and (named := candidate_materials(verdict)):
        is_other = terms.has("replacement") and named[0] in GENERIC_SUBSTITUTE
        return replace(
            clue,
            materials=rank_penalties([GENERIC_SUBSTITUTE[named[0]]] if is_other else named, False),
        )
    if len(sides) != 2 or not sides[1]:
        return None
    above, below = sides
    if not above:
        is_dose = below[0] in (BINDER, "cement") and verdict.profile.values.min() == 0
        return (
            replace(
                clue,
                materials=unknown_material_penalties(present, False),
                bases=(below[0],),
                as_nothing=_OMIT_DOSE_PENALTY,
            )
            if is_dose
            else None
        )
    if below == ["water"] and above[0] in ("cement", BINDER):
        return replace(of_water, bases=tuple(dict.fromkeys([BINDER, above[0]])), inverted=True)
    classes = read_materials().classes
    of_binder = any(name == BINDER or classes[name] in GROUPS[BINDER] for name in below)
    bases = [name for name in below if name != "addition"] + ([BINDER] if of_binder else [])
    if above in ([BINDER], ["cement"]) and classes.get(below[0]) in GROUPS[AGGREGATE]:
        bases = list(dict.fromkeys([BINDER, *above]))
        clue = replace(clue, materials={below[0]: 0.0}, bases=tuple(bases), inverted=True)
        return replace(clue, is_total=below[0] == AGGREGATE)
    if above == [BINDER]:
        return None
    return replace(
        of_water if above == ["water"] else clue,
        materials=rank_penalties(above, False),
        bases=tuple(dict.fromkeys(bases)),
        is_total=above[0] in (AGGREGATE, "activator"),
    )


def _ratio_side(text: str) -> list[str]:
    """Return the materials that one side of a ratio may be, or the binder."""
    text = re.sub(r"(?i)\W+ratio\W*$", "", text)
    terms, classes = parse_header(text).terms, read_materials().classes
    if letter := _LETTERS.get(words_of(text)):
        return [letter]
    if terms.has("total_binder"):
        return [BINDER]
    options = [name for name in terms.options if name in classes and name != UNCLASSED]
    return materials_named(terms) or options or (["activator"] if terms.has("liquid") else [])


def _with_binder_from_water(clues: Mapping[Verdict, Clue]) -> dict[Verdict, Clue]:
    """Return the clues with w/c and w/b giving the binder, if only the water has an amount."""
    classes = read_materials().classes
    amounts = [clue for clue in clues.values() if not clue.is_ratio and clue.unit != "%"]
    named = [clue for clue in amounts if not (clue.as_nothing or 0) < 0 and clue.materials]
    present = {classes[next(iter(clue.materials))] for clue in named}
    ratios = [v for v, c in clues.items() if c.is_ratio and [*c.materials] == ["water"]]
    ratios = [verdict for verdict in ratios if not (verdict.entry or clues[verdict].inverted)]
    if "water" not in present or {"cement", "activator"} & present or not ratios:
        return dict(clues)
    if any(clue.is_total and "water" not in clue.materials for clue in named):
        return dict(clues)
    ratios.sort(key=lambda verdict: not verdict.terms.has("effective"))
    of_cement = next((v for v in ratios if v.terms.has("water_cement")), None)
    of_binder = next((v for v in ratios if not v.terms.has("water_cement")), None)

    def giving(verdict: Verdict, material: str, includes: Includes | None) -> Clue:
        clue = replace(clues[verdict], materials={material: 0.0}, bases=("water",), inverted=True)
        return replace(clue, is_total=includes != "", includes=includes)

    found = dict(clues)
    if of_binder:
        found[of_binder] = giving(of_binder, "addition" if of_cement else "cement", "group")
    if of_cement:
        # Alone, it may be meant as w/b.
        said = _INCLUDES_OF_BASES.get(of_cement.basis, clues[of_cement].includes)
        found[of_cement] = giving(of_cement, "cement", "" if of_binder else said)
    return found


def _with_rest_of_activator(clues: Mapping[Verdict, Clue]) -> dict[Verdict, Clue]:
    """Return the clues with a column called just "activator" read as the total of the activators.

    This applies if a ratio names an activator that has no column. For example, given silicate and a
    silicate/hydroxide ratio, the rest of the total is hydroxide.
    """
    classes = read_materials().classes
    listed = {material for clue in clues.values() for material in clue.materials}
    bases = (basis for clue in clues.values() for basis in clue.bases)
    rest = next((b for b in bases if classes.get(b) == "activator" and b not in listed), None)
    return {
        verdict: replace(clue, materials={rest: 0.0}, is_total=True)
        if rest and list(clue.materials) == ["activator"]
        else clue
        for verdict, clue in clues.items()
    }
