"""Take a column's header apart: its name, its unit, and any age that it mentions."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass

from concrete_bench.columns import AGE_UNIT
from concrete_bench.tables.units import find_unit, unit_of

_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_UNIT_START = re.compile(r"(?<=[\s_,/.])(?=\S)|(?=%)")
_AGE = re.compile(r"(?<![\d.])(\d+(?:\.\d+)?)[\s_-]*([^\W\d_]+)")
# In `fc_28_d` or `Curing days`, a time unit is part of the name.
_TOO_SHORT_FOR_A_SUFFIX = ("d", "h", "g", "in")


@dataclass(frozen=True)
class Header:
    text: str
    #: The header without its unit.
    name: str
    unit: str
    #: The name in lower case, without accents or punctuation, to look up in the vocabulary.
    words: str
    age: float | None


def parse_header(text: str) -> Header:
    """Split a header.

    >>> header = parse_header("fc_cube_28d_mpa")
    >>> header.name, header.unit, header.words, header.age
    ('fc_cube_28d', 'MPa', 'fc cube 28 d', 28.0)
    """
    name, unit = _split_unit(re.sub(r"\(component \d+\)", "", text, flags=re.IGNORECASE))
    name = " ".join(name.split()).strip(" _,-:/") or text
    return Header(text, name, unit, words_of(name), _age(text))


def words_of(text: str) -> str:
    plain = re.sub(r"[\u0300-\u036f'’′]", "", unicodedata.normalize("NFKD", text))
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", plain).replace("#", " no ")
    return " ".join(re.findall(r"\d+|[^\W\d_]+", spaced.casefold()))


def _split_unit(text: str) -> tuple[str, str]:
    for match in reversed(list(_BRACKETS.finditer(text))):
        inside = re.sub(r"^in\s+", "", match[1].strip())
        unit = find_unit(inside)
        if unit or "/" in inside or inside in ("-", "C", "F"):
            symbol = unit.symbol if unit else {"-": "", "C": "°C", "F": "°F"}.get(inside, inside)
            return f"{text[: match.start()]} {text[match.end() :]}", symbol
    for match in _UNIT_START.finditer(text):
        name, suffix = text[: match.start()], text[match.start() :]
        unit = find_unit(suffix)
        if not (unit and name) or suffix.casefold() in _TOO_SHORT_FOR_A_SUFFIX:
            continue
        if not (unit.standard == AGE_UNIT and _age(text)):
            return re.sub(r"[\s_]in[\s_]$", "", name), unit.symbol
    if text.startswith("%"):
        return text, "%"
    return text, ""


def _age(text: str) -> float | None:
    for number, spelling in _AGE.findall(text):
        if (unit := unit_of(spelling)).standard == AGE_UNIT:
            return float(number) * unit.factor
    reversed_form = re.search(r"(?<![a-z])(?:days?|fc|f'c|cs)[\s_,-]*(\d+)", text, re.IGNORECASE)
    # `fc1` and `CS2` are more likely replicates than ages.
    is_age = reversed_form and (int(reversed_form[1]) > 5 or "day" in text.casefold())
    return float(reversed_form[1]) if reversed_form and is_age else None
