"""Parse a column's header into its name, its unit, its terms, and any age or specimen."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass

from concrete_bench import columns
from concrete_bench.concrete.properties import COMPRESSIVE, OTHER, PROPERTIES, STRENGTHS
from concrete_bench.concrete.specimens import SHAPES, specimen_name
from concrete_bench.concrete.units import unit_of
from concrete_bench.concrete.words import IDEOGRAPH
from concrete_bench.importer.vocabulary import ABBREVIATION, Terms, find_unit, vocabulary

#: The meanings that name something which goes into a mix.
MATERIALS = (
    *columns.INGREDIENTS,
    *("total_binder", "binder", "aggregate", "fibre", "ingredient", ABBREVIATION),
)

_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_UNIT_START = re.compile(rf"(?<=[\s_,/.{IDEOGRAPH}])(?=\S)|(?=%)")
_AGE = re.compile(
    rf"(?<![\d.])(\d+(?:\.\d+)?)(?:st|nd|rd|th)?[\s_-]*([{IDEOGRAPH}]|[^\W\d_{IDEOGRAPH}]+)"
)
_AGE_AFTER_WORD = re.compile(
    r"(?<![a-z])(days?|d|f'?c[umk]?|f|cs|ucs|r|strength)[\s_,-]*(\d+)(?!\d)"
)
_SIZE = re.compile(r"(\d+(?:\.\d+)?)\s*(?:mm|cm)?\s*[x×*]\s*(\d+(?:\.\d+)?)|(\d+(?:\.\d+)?)")
# In `fc_28_d`, `Mix N` or `Temp in`, the last word is part of the name.
_TOO_SHORT_FOR_A_SUFFIX = (
    "d",
    "h",
    "g",
    "in",
    "г",
    "ч",
    "天",
    "日",
    "oc",
    "gr",
    "dk",
    "sec",
    "year",
)
# These are units only in brackets.
_BRACKETED = {"-": "", "N": "N", "M": "M", "s": "seconds", "min": "minutes", "l": "l", "L": "l"}
_COMPOUND_UNIT = re.compile(
    r"(k?g|mg|lbs?|oz|t|m?l|gal|mol|cells?|cfu|[kcdmµμ]?m[23²³]?|k?w|[km]j|k?n|usd|[$€£%]|1|к?г)"
    r"\b.*/.*|[$€£%].*/.*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Header:
    """A parsed column header. ``age`` is the age that it names, in days."""

    text: str
    #: The header without its unit.
    name: str
    unit: str
    terms: Terms
    age: float | None

    @property
    def standard_unit(self) -> str:
        return unit_of(self.unit).standard

    @property
    def strength(self) -> str | None:
        """The kind of strength that the words or the unit suggest, of concrete or anything else."""
        for kind in reversed(STRENGTHS):
            if self.terms.has(kind):
                return kind
        is_strength = self.terms.has("strength") or self.standard_unit == columns.STRENGTH_UNIT
        return STRENGTHS[0] if is_strength else None


def property_in(header: Header) -> str:
    """Return the property that a target's header names; compressive, if it suggests no other.

    >>> [property_in(parse_header(h)) for h in ("fc", "y", "Bond strength (MPa)", "Slump (in)")]
    ['compressive', 'compressive', 'other', 'slump']
    """
    terms = header.terms
    own = [name for name in PROPERTIES if terms.has(name) and name not in STRENGTHS]
    if own or header.standard_unit == "GPa":
        return own[0] if own else "modulus"
    is_stress = header.standard_unit in ("", columns.STRENGTH_UNIT)
    is_other = terms.has("result", "measure", "footprint") and not terms.has(*STRENGTHS)
    return OTHER.name if is_other or not is_stress else header.strength or COMPRESSIVE.name


def strength_in(header: Header) -> str | None:
    """Return the concrete strength that a header names; None for another, such as bond."""
    return header.strength if property_in(header) == header.strength else None


def parse_header(text: str) -> Header:
    """Parse a header's text into a ``Header``.

    >>> header = parse_header("fc_cube_28d_mpa")
    >>> header.name, header.unit, header.age, header.strength
    ('fc_cube_28d', 'MPa', 28.0, 'compressive')
    """
    plain = text.translate(str.maketrans("（）【】，％／", "()[],%/"))
    name, unit = _split_unit(re.sub(r"\(component \d+\)", "", plain, flags=re.IGNORECASE))
    name = " ".join(name.split()).strip(" _,-:/") or text
    return Header(text, name, unit, vocabulary().terms(without_age(name, " days ")), _age(plain))


def without_age(text: str, stand_in: str = "") -> str:
    """Return text with each age, such as "28 days", replaced by ``stand_in``."""
    return _AGE.sub(lambda age: age[0] if _days(age) is None else stand_in, text)


def specimen_in(text: str) -> str:
    """Return the specimen that some text names.

    Parameters
    ----------
    text : str
        A header, a cell or any other short text.

    Returns
    -------
    str
        The shape, followed by its size in mm if the text gives one. Empty if the text names no
        shape, or several.

    Examples
    --------
    >>> specimen_in("28-day strength of 15 cm cubes"), specimen_in("Cube 2 (MPa)")
    ('cube 150', 'cube')
    """
    shapes = [shape for shape in SHAPES if vocabulary().terms(text).has(shape)]
    if len(shapes) != 1:
        return ""
    sizeless = without_age(text.casefold())
    for match in _SIZE.finditer(sizeless):
        unit = re.match(r"[\sx×*\d.]*(mm|cm|in\b|inch)", sizeless[match.end() :])
        scale = {"cm": 10, "in": 25, "inch": 25}.get(unit[1], 1) if unit else 1
        size = [scale * float(number) for number in match.groups() if number]
        if len(size) > 1 and size[0] < 40:
            # A cylinder of 4x8 is in inches, and one of 15x30 in cm.
            size = [side * (25 if size[0] <= 6 and size[0] != 5 else 10) for side in size]
        # Smaller numbers count replicates, and 56 or 90 alone is an age.
        if size[0] >= 40 and (unit or len(size) > 1 or size[0] in (50, 70.6, 100, 150, 200)):
            return specimen_name(shapes[0], size)
    return shapes[0]


def _split_unit(text: str) -> tuple[str, str]:
    """Split a header into its name and its unit's symbol, which is empty if it has none."""
    # In `Strength (MPa) at age (hours)`, the column's own unit is not the last.
    brackets = list(_BRACKETS.finditer(text))[::-1]
    brackets.sort(key=lambda match: unit_of(match[1]).standard != columns.STRENGTH_UNIT)
    for match in brackets:
        rest = f"{text[: match.start()]} {text[match.end() :]}"
        symbol = _bracketed_unit(re.sub(r"^in\s+", "", match[1].strip()), rest)
        if symbol is not None:
            return rest, symbol
    for match in _UNIT_START.finditer(text):
        name, suffix = text[: match.start()], text[match.start() :]
        unit = find_unit(suffix)
        is_in_brackets = name.count("(") > name.count(")")
        if not (unit and name) or is_in_brackets:
            continue
        # `Age/d` is in days, and `l/d` a ratio.
        is_set_off = name.endswith(("/", ",", ", ")) and len(name.strip()) > 2
        if suffix.casefold() in _TOO_SHORT_FOR_A_SUFFIX and not is_set_off:
            continue
        if unit.symbol in ("mm", "cm") and re.search(r"\d\s*$", name) and "_" not in name:
            continue  # As in `Gravel 20 mm`.
        if suffix in ("HR", "H") and vocabulary().terms(name).has(*MATERIALS):
            continue  # High range, of a water reducer.
        # In `W/CM`, the end of a ratio only looks like a unit.
        if name.endswith("/") and unit.symbol == "cm" and len(name) < 7 and name.isascii():
            continue
        if not (unit.standard == columns.AGE_UNIT and _age(text)):
            return re.sub(r"[\s_]in[\s_]$", "", name), unit.symbol
    # As in `Strength, MPa 28 d`, where a heading and an age were joined.
    if (age := _AGE.search(text)) and age.end() == len(text) and age.start() and _days(age):
        name, unit_symbol = _split_unit(text[: age.start()].rstrip(" _"))
        if unit_of(unit_symbol).standard == columns.STRENGTH_UNIT:
            return f"{name.rstrip(' ,/_')} {age[0]}", unit_symbol
    return text, "%" if text.startswith("%") else ""


def _bracketed_unit(inside: str, rest: str) -> str | None:
    """Return the unit that the text in a header's brackets gives; None if it is no unit."""
    if unit := find_unit(inside):
        return unit.symbol
    if "%" in inside and "/" not in inside:
        return "%"
    if _COMPOUND_UNIT.fullmatch(inside) and not vocabulary().terms(inside).has("water_cement"):
        return None if vocabulary().terms(inside).has(columns.WATER_BINDER) else inside
    # In `Cement (C)` and `Sand (s)`, the letter is only a short name.
    if vocabulary().terms(rest).only(*columns.INGREDIENTS, "aggregate") and inside not in "-lL":
        return None
    if inside in "lL" and vocabulary().terms(rest).has("property"):
        return None  # `Na2O (l)` is in the liquid.
    if degrees := re.fullmatch(r"[^\x00-\x7f]{0,2}\s?([CF])", inside):
        return f"°{degrees[1]}"
    return _BRACKETED.get(inside)


def _days(match: re.Match[str]) -> float | None:
    """Return the age in days for a match of ``_AGE``; None if its word is no unit of time."""
    unit = find_unit(match[2])
    return float(match[1]) * unit.factor if unit and unit.standard == columns.AGE_UNIT else None


def _age(text: str) -> float | None:
    """Return the age in days that a header names; None if it names none."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", text))
    for match in _AGE.finditer(spaced):
        if (days := _days(match)) is not None:
            return days
    for word, number in _AGE_AFTER_WORD.findall(spaced.casefold()):
        # `fc1` and `CS2` are more likely replicates than ages, and `fc150` a size.
        if word.startswith("day") or (int(number) > 5 and int(number) in columns.USUAL_AGES):
            return float(number)
    return None
