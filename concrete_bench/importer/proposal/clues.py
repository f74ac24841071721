"""Turn what a header, an answer or an earlier card says of a column into a clue to the batch."""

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
from concrete_bench.concrete.names import ranked
from concrete_bench.concrete.readings import Clue
from concrete_bench.concrete.reference_data import plain_name
from concrete_bench.concrete.units import measure_of
from concrete_bench.concrete.words import words_of
from concrete_bench.importer.card import DOSE, Column
from concrete_bench.importer.headers import parse_header
from concrete_bench.importer.proposal.column_materials import (
    AS_INGREDIENT,
    OTHER_THAN,
    any_material,
    class_of,
    materials_named,
    materials_of,
    symbol_of,
)
from concrete_bench.importer.proposal.questions import ADDED, EFFECTIVE, INCLUDES
from concrete_bench.importer.proposal.verdicts import Verdict
from concrete_bench.importer.vocabulary import vocabulary

_FINE, _COARSE = GROUPS[AGGREGATE]
# How unlikely it is that an abbreviation has none of its usual meanings.
_AS_ANOTHER = 1.5

# How much likelier a share is, if some mixes have none of it.
AS_DOSE = 0.4
# How unlikely it is that a ratio, a total, or a column in kg/m³ has no part in the batch.
AS_NOTHING, _WATER_RATIO_AS_NOTHING = 2.0, 5.0
RATIO_SIGN = re.compile(r"\s*[/:÷]\s*|[\s_-]+to[\s_-]+", re.IGNORECASE)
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
    """Give a clue for each column of numbers that may bear on the batch."""
    numbers = [v for v in verdicts if v.is_input and not v.profile.is_text]
    present = {
        names[0]
        for v in numbers
        if v.kind == "ingredient" and (names := _said(v) or materials_of(v))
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
    has_effective = any(materials_of(verdict) == ["water"] for verdict in effective)
    clues = {}
    for verdict in numbers:
        if verdict.entry:
            clue = _of_entry(verdict, verdict.entry)
        elif verdict.kind == "derived" or (verdict.is_open and _is_a_total(verdict)):
            clue = clue_of_ratio(verdict, present) or _of_total(verdict, present)
        elif verdict.kind == "ingredient":
            clue = _of_ingredient(verdict, present, spelled_out)
            # Its material has been said, and its header still tells of what it is a ratio.
            if (
                _said(verdict)
                and RATIO_SIGN.search(verdict.header.name)
                and (ratio := clue_of_ratio(verdict, present))
            ):
                clue = replace(ratio, materials=clue.materials, as_nothing=None)
        else:
            clue = None
        is_water = clue and not clue.is_ratio and {*clue.materials} & {"water", "added_water"}
        is_superseded = has_effective and verdict.is_open and verdict not in effective
        if is_water and is_superseded and materials_of(verdict):
            verdict.revise(
                "derived", "another column has the effective water, so this one is not counted"
            )
        elif clue:
            if is_water and is_activated and verdict.is_open and materials_of(verdict) == ["water"]:
                clue = replace(clue, as_nothing=AS_NOTHING)  # It may be that in the solutions.
            clues[verdict] = _with_answers(clue, verdict)
    return with_rest_of_the_activator(with_binder_from_the_water(clues))


def _said(verdict: Verdict) -> list[str]:
    """Give the material that an answer, or other evidence than its words, has made it."""
    is_material = verdict.meaning in read_materials().classes and verdict.meaning != UNCLASSED
    has_no_name = not (verdict.terms.materials or verdict.terms.options)
    return [verdict.meaning] if is_material and (verdict.is_settled or has_no_name) else []


def _is_a_total(verdict: Verdict) -> bool:
    terms = verdict.terms
    is_of_binder = terms.has("total_binder") and not set(materials_of(verdict)) - {
        "addition",
        "cement",
    }
    return verdict.kind == "ingredient" and (
        terms.has("total") or (is_of_binder and symbol_of(verdict) != "%")
    )


def _of_entry(verdict: Verdict, entry: Column) -> Clue | None:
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


def _of_ingredient(verdict: Verdict, present: set[str], spelled_out: set[str]) -> Clue:
    terms, unit, named = verdict.terms, symbol_of(verdict), materials_of(verdict)
    clue = Clue(verdict.header.text, {}, unit)
    said = _said(verdict)
    may_be_plain = not (unit == "%" or _is_often_none(verdict) or terms.has("ingredient"))
    # An earlier card knew only that a column was an ingredient, or the name that its header has.
    is_open = not verdict.is_confirmed
    if said and not (is_open and said[0] in named[:1] and not terms.options):
        materials = {said[0]: 0.0}
        clue = replace(clue, is_total=_is_a_total(verdict))
    elif named:
        materials = _by_its_name(verdict, spelled_out)
        if UNCLASSED in terms.options and not terms.materials:
            others = any_material(present, may_be_plain)
            materials = {name: cost + _AS_ANOTHER for name, cost in others.items()} | materials
        if terms.options and not terms.materials and is_open:
            clue = replace(clue, as_nothing=AS_NOTHING + 0.5)
    elif not is_open:
        materials = {UNCLASSED: 0.0}
    else:
        materials = any_material(present, may_be_plain)
        is_weighed = any(measure_of(unit, basis) for basis in ("m3", "batch")) and unit != "%"
        if terms.has("ingredient") and not is_weighed:
            if terms.has("replacement"):
                materials = {n: u for n, u in materials.items() if n not in ("admixture", "fibre")}
            else:
                materials["admixture"] = -0.3
        elif not verdict.is_settled:
            is_dose = unit == "%" and verdict.profile.values.min() == 0
            usual = AS_DOSE if is_dose else -AS_INGREDIENT
            clue = replace(clue, as_nothing=AS_NOTHING if is_weighed else usual)
    clue = replace(clue, materials=materials)
    if not (named or said or unit or present):
        return replace(clue, bases=(PER_CUBIC_METRE,))  # There is nothing for it to be a share of.
    if verdict.header.text == "superplasticizer":
        return replace(clue, bases=(PER_CUBIC_METRE,))  # Our own name for it says that.
    return replace(clue, bases=_bases_in(verdict, next(iter(materials))))


def _by_its_name(verdict: Verdict, spelled_out: set[str]) -> dict[str, float]:
    """Give the materials that its words name, each with how unlikely it is."""
    terms, named = verdict.terms, materials_of(verdict)
    if (replaced := _replaced_aggregate(verdict)) and class_of(verdict) == "addition":
        return {OTHER_THAN[replaced]: 0.0}  # It may work as a binder, but counts as none.
    if terms.has("replacement") and named[0] in OTHER_THAN and not terms.options:
        return {OTHER_THAN[named[0]]: 0.0}
    if terms.unknown and named[0] == "cement":
        return ranked(["cement", "addition"], False)
    if terms.unknown and named[0] == "slag":
        named = ["addition", *named[1:]]  # Most slags with a further name are not hydraulic.
    if terms.options and not terms.materials:
        # Another column has that material under its full name, or every mix would have it.
        unlikely = spelled_out | (set(PLAIN_MATERIALS) if _is_often_none(verdict) else set())
        costs = ranked(named, False).items()
        return {name: cost + (_AS_ANOTHER if name in unlikely else 0) for name, cost in costs}
    is_spelled = plain_name(named[0]) in plain_name(verdict.header.name)
    return ranked(named, (is_spelled or named[0] in columns.INGREDIENTS) and not terms.options)


def _replaced_aggregate(verdict: Verdict) -> str:
    """Give the aggregate that a header names after its %, as in "Marble powder (% of sand)"."""
    after = vocabulary().terms(verdict.header.text.partition("%")[2])
    return next((name for name in materials_named(after)[:1] if name in GROUPS[AGGREGATE]), "")


def _is_often_none(verdict: Verdict) -> bool:
    return bool((verdict.profile.values.fillna(0) == 0).mean() > 0.25)


def _bases_in(verdict: Verdict, material: str) -> tuple[str, ...]:
    """Give the bases that a share's header names, as in "SP (% of cement)" or "Fibre (vol. %)"."""
    text, kind = verdict.header.text, read_materials().classes[material]
    if symbol_of(verdict) != "%" or not materials_of(verdict):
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


def _of_total(verdict: Verdict, present: set[str]) -> Clue | None:
    terms, named = verdict.terms, materials_of(verdict)
    classes = {read_materials().classes[material] for material in present}
    if terms.has("total_binder") or named == ["addition"]:
        # What it holds besides the listed materials.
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
        as_nothing=AS_NOTHING + 1,
    )


def _with_answers(clue: Clue, verdict: Verdict) -> Clue:
    clue = replace(clue, is_unit_said=not verdict.header.unit)
    if verdict.basis in INCLUDES:
        return replace(clue, includes=INCLUDES[verdict.basis], as_nothing=None)
    if verdict.basis in ("", ADDED, EFFECTIVE):
        return clue
    return replace(clue, bases=(verdict.basis,), as_nothing=None)


def clue_of_ratio(verdict: Verdict, present: set[str]) -> Clue | None:
    terms = verdict.terms
    clue = Clue(verdict.header.text, {}, symbol_of(verdict), is_ratio=True, as_nothing=AS_NOTHING)
    of_water = replace(clue, materials={"water": 0.0}, as_nothing=_WATER_RATIO_AS_NOTHING)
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
    sides = [_side(text) for text in RATIO_SIGN.split(verdict.header.name)]
    if len(sides) == 1 and terms.has("ratio") and (named := materials_of(verdict)):
        is_other = terms.has("replacement") and named[0] in OTHER_THAN
        return replace(clue, materials=ranked([OTHER_THAN[named[0]]] if is_other else named, False))
    if len(sides) != 2 or not sides[1]:
        return None
    above, below = sides
    if not above:
        is_dose = below[0] in (BINDER, "cement") and verdict.profile.values.min() == 0
        return (
            replace(
                clue,
                materials=any_material(present, False),
                bases=(below[0],),
                as_nothing=AS_DOSE,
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
        materials=ranked(above, False),
        bases=tuple(dict.fromkeys(bases)),
        is_total=above[0] in (AGGREGATE, "activator"),
    )


def _side(text: str) -> list[str]:
    """Give the materials that one side of a ratio may be, or the binder."""
    text = re.sub(r"(?i)\W+ratio\W*$", "", text)
    terms, classes = parse_header(text).terms, read_materials().classes
    if letter := _LETTERS.get(words_of(text)):
        return [letter]
    if terms.has("total_binder"):
        return [BINDER]
    options = [name for name in terms.options if name in classes and name != UNCLASSED]
    return materials_named(terms) or options or (["activator"] if terms.has("liquid") else [])


def with_binder_from_the_water(clues: Mapping[Verdict, Clue]) -> dict[Verdict, Clue]:
    """In a table with an amount of water and none of cement, w/c and w/b give the binder."""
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


def with_rest_of_the_activator(clues: Mapping[Verdict, Clue]) -> dict[Verdict, Clue]:
    """Beside a silicate/hydroxide ratio, what the activator holds besides silicate is hydroxide."""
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
