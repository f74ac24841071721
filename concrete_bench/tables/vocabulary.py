"""What headers mean. Patterns match ``Header.words``: lower case, no accents, no punctuation.

Abbreviations with two common meanings are left out on purpose: FA is fly ash or fine aggregate,
SF silica fume or steel fibre, CA coarse aggregate or calcium, BA bagasse or bottom ash.
"""

from __future__ import annotations

import re

from concrete_bench import columns
from concrete_bench.tables.headers import Header
from concrete_bench.tables.units import unit_of

_NAMES = {
    "cement": r"(ordinary )?(portland )?cement|opc|cemento|cimento|ciment|zement",
    "slag": r"(ground )?(granulated )?(blast ?furnace )?slag|gg?bf?s|bfs|laitier|huttensand"
    r"|escoria( de alto (horno|forno))?",
    "fly_ash": r"fly ?ash|pfa|(cenizas?|cinzas?) volantes?|cendres volantes|flugasche",
    "silica_fume": r"silica ?fume|micro ?silica|(humo|fumee) de silice|silica ativa|silikastaub",
    "metakaolin": r"meta ?[kc]aolin|mk",
    "bagasse_ash": r"(sugar ?cane )?bagasse( ash)?|scba",
    "limestone": r"limestone( powder| filler)?|kalksteinmehl",
    "water": r"(mixing |free )?water|agua|eau|wasser",
    "superplasticizer": r"super ?plastici[sz]ers?|sp|hrwra?"
    r"|superplastifi(cante|ant)|flie(ss|b)mittel",
    "coarse_aggregate": r"coarse( ?(agg|aggr|aggregates?))?|gravel|agregado (grueso|graudo)|grava"
    r"|brita|gravier|kies",
    "fine_aggregate": r"fine ?(agg|aggr|aggregates?)|sand|agregado (fino|miudo)|arena|areia|sable",
    "water_binder": r"(w|water) ?(to )?(b|binder|cm)( ratio)?|wbr( total)?",
    "age": r"((curing|test|testing|concrete|specimen) )?(age|days?)( of testing| at test(ing)?)?"
    r"|time|curing( time| period| duration)?|edad|idade|alter",
}
_WATER_CEMENT = r"(w|water) ?(to )?(c|cement)( ratio)?"
_AMOUNT_WORDS = re.compile(r"^(amount|quantity) of | (content|amount|quantity|dosage)$")

_STRENGTH = (
    r"strengths?|\w*festigkeit|resistencia|resistance|compressive|mpa|psi"
    r"|^(fc[mkut]?|f c|cs|ucs|ccs|sts|ft|fs)"
)
_MATERIAL = r"cement|fib(re|er)s?|aggregate|rock|steel|parent|grade|class|design|specified"
_SPREAD = r"std|stdev|sd|dev|deviation|cov|cv|variance|error|min|max|range|ratio|gain|loss"
_OUTCOME = (
    r"slump|flow|spread|(elastic|youngs?) modulus|modulus of elasticity|permeability|shrinkage"
    r"|creep|porosity|sorptivity|carbonation|chloride|upv|pulse|rebound|setting|gwp|co 2|carbon"
    r"|cost|price|^abrasion|^(water )?absorption|^(\w+ )?density|unit weight|load|force"
    r"|predicted|asentamiento|abatimento"
)
_IDENTIFIER = (
    r"id|idx|index level|no|nr|num|number|code|name|label|ref|reference|references|doi|url|author"
    r"|authors|date|notes?|comments?|remarks?|description|unnamed|^year$|^index$|^n$|^row$"
    r"|^(mix|mixture|sample|specimen|batch|trial|test|replicate|serial|source|mezcla)$"
)
_STUDY = r"(study|paper|reference|ref|citation)( (no|number|id))?|doi"
_CONDITION = r"temp|temperature|temperatura|curing|humidity|rh|specimen|cube|cyl|cylinder"
_INGREDIENT = (
    r"ash|clay|slag|fume|scm|kaolin|powder|filler|fib(re|er)s?|ppf|admixture|retarder|accelerator"
    r"|[mh]rwr|vma|rubber|bacteria|pozzolan|dosage|dose|replacement|^(fa|sf|ba|rha|rca|nca|rfa|nfa)"
)
_PROPERTY = (
    r"sg|gravity|density|size|nms|abs|absorption|modulus|index|abrasion|fineness|length|diameter"
    r"|ratio|type|strength|moisture"
)


def _mentions(pattern: str, header: Header) -> bool:
    return re.search(rf"\b(?:{pattern})\b", header.words) is not None


def standard_name(header: Header) -> str | None:
    """Return the name that carries this header's meaning, if its unit allows."""
    words = _AMOUNT_WORDS.sub("", header.words)
    unit = unit_of(header.unit).standard
    for name, pattern in _NAMES.items():
        if re.fullmatch(pattern, words):
            allowed = {
                columns.AGE: ("", columns.AGE_UNIT),
                columns.WATER_BINDER: ("",),
                columns.WATER: ("", "kg", columns.MASS_UNIT, "l/m³"),
            }.get(name, ("", "kg", columns.MASS_UNIT))
            return name if unit in allowed else None
    return None


def is_water_cement(header: Header) -> bool:
    return not header.unit and re.fullmatch(_WATER_CEMENT, header.words) is not None


def strength_kind(header: Header) -> str | None:
    """Say which strength of the concrete a column holds, if any."""
    has_unit = unit_of(header.unit).standard == columns.STRENGTH_UNIT
    if not (has_unit or _mentions(_STRENGTH, header)) or _mentions(_MATERIAL, header):
        return None
    if _mentions("flexural|bending|rupture|flexion|biege\\w*|^fs", header):
        return "flexural"
    if _mentions("modulus|bond|shear|pressure|electrical|chloride", header):
        return None
    if _mentions("split|splitting|tensile|traccion|spalt\\w*|^sts|^ft|^fct", header):
        return "splitting"
    return "compressive"


def specimen_shape(header: Header) -> str:
    shapes = {"cube": "cubes?", "cylinder": "cyl|cylinders?", "prism": "prisms?"}
    return next((shape for shape, pattern in shapes.items() if _mentions(pattern, header)), "")


def is_mean(header: Header) -> bool:
    return _mentions("mean|avg|average|media|promedio|mittelwert", header)


def is_spread(header: Header) -> bool:
    return _mentions(_SPREAD, header) or header.unit == "%"


def is_outcome(header: Header) -> bool:
    is_stress = unit_of(header.unit).standard in (columns.STRENGTH_UNIT, "GPa")
    is_bare_statistic = re.fullmatch(rf"{_SPREAD}|mean|average|standard deviation", header.words)
    return bool(is_bare_statistic and header.words != "ratio") or (
        (is_stress or _mentions(_OUTCOME, header)) and not _mentions(_MATERIAL, header)
    )


def is_identifier(header: Header) -> bool:
    return _mentions(_IDENTIFIER, header)


def is_study(header: Header) -> bool:
    return re.fullmatch(_STUDY, header.words) is not None


def is_condition(header: Header) -> bool:
    return _mentions(_CONDITION, header)


def is_property(header: Header) -> bool:
    """Whether this is a measurement, of which a gap never means zero."""
    is_amount = unit_of(header.unit).standard in ("", "%", "kg", "g", "l/m³", columns.MASS_UNIT)
    return (
        not is_amount
        or _mentions(f"{_PROPERTY}|{_CONDITION}", header)
        or is_water_cement(header)
        or standard_name(header) in (columns.WATER, columns.WATER_BINDER, columns.AGE)
        or (_mentions("water|ph", header) and not _mentions("added|reducer", header))
    )


def is_ingredient(header: Header) -> bool:
    has_mass_unit = unit_of(header.unit).standard == columns.MASS_UNIT
    return has_mass_unit or _mentions(_INGREDIENT, header) or standard_name(header) is not None
