"""The units that files use, and their conversion to kg/m³, MPa and days."""

from __future__ import annotations

import re
from dataclasses import dataclass

from concrete_bench.columns import AGE_UNIT, MASS_UNIT, STRENGTH_UNIT
from concrete_bench.tables.vocabulary import vocabulary
from concrete_bench.tables.words import squeezed_unit


@dataclass(frozen=True)
class Unit:
    symbol: str
    #: Values are multiplied by ``factor`` to give ``standard`` units.
    standard: str
    factor: float = 1.0


def _as_is(symbol: str) -> Unit:
    return Unit(symbol, symbol)


_POUND_KG, _YARD_M, _INCH_MM, _GRAVITY = 0.45359237, 0.9144, 25.4, 9.80665
_PSI_MPA = _POUND_KG * _GRAVITY / _INCH_MM**2

# Matched against the spelling in lower case, without spaces or punctuation.
_SPELLINGS = {
    r"kg(per|ina)?m3(mixture)?|kgcum": _as_is(MASS_UNIT),
    r"lbs?(per)?(yd3|cy|cuyd)|pcy": Unit("lb/yd³", MASS_UNIT, _POUND_KG / _YARD_M**3),
    r"mpa(megapascals)?|nmm2": _as_is(STRENGTH_UNIT),
    r"psi": Unit("psi", STRENGTH_UNIT, _PSI_MPA),
    r"ksi": Unit("ksi", STRENGTH_UNIT, 1000 * _PSI_MPA),
    r"kpa": Unit("kPa", STRENGTH_UNIT, 0.001),
    r"kgf?cm2": Unit("kgf/cm²", STRENGTH_UNIT, _GRAVITY / 100),
    r"d|days?|dias?|jours?|tage?": _as_is(AGE_UNIT),
    r"h|hrs?|hours?": Unit("hours", AGE_UNIT, 1 / 24),
    r"minutes?|mins": Unit("minutes", AGE_UNIT, 1 / 1440),
    r"weeks?|wks?": Unit("weeks", AGE_UNIT, 7),
    r"months?": Unit("months", AGE_UNIT, 30),
    r"years?|yrs?": Unit("years", AGE_UNIT, 365),
    r"(wt|vol)?(%|pct|percent)": _as_is("%"),
    r"°c|degc|oc": _as_is("°C"),
    r"°f|degf": _as_is("°F"),
    r"l(itres?|iters?)?m3": _as_is("l/m³"),
    r"gpa": _as_is("GPa"),
    r"kn": _as_is("kN"),
    r"coulombs?": _as_is("coulombs"),
    r"sec|seconds?": _as_is("seconds"),
    r"pcf|lbs?ft3": _as_is("lb/ft³"),
    r"gcm3|gcc": _as_is("g/cm³"),
    r"με|microstrains?": _as_is("με"),
    r"lit(re|er|ro)s?|lt|ltr": _as_is("l"),
    r"[μu]m|microns?": _as_is("µm"),
    r"inch(es)?|pulg": _as_is("in"),
    r"nm": _as_is("nm"),
    r"°cmin": _as_is("°C/min"),
    r"mms": _as_is("mm/s"),
    r"cms": _as_is("cm/s"),
    r"kms": _as_is("km/s"),
    r"mm2": _as_is("mm²"),
    r"cm2": _as_is("cm²"),
    **{symbol: _as_is(symbol) for symbol in ("kg", "lb", "g", "mm", "cm", "in", "ml")},
}
_UNITS = [(re.compile(spelling), unit) for spelling, unit in _SPELLINGS.items()]

#: Units that only the outcome of a test has.
RESULT_UNITS = ("kN", "N", "coulombs", "seconds", "mm/s", "cm/s", "m/s", "km/s", "GPa", "με")


def find_unit(spelling: str) -> Unit | None:
    """Recognise a unit however it is typed, in any language of the vocabulary.

    >>> find_unit("Kg/m^3").symbol, find_unit("N/mm²").symbol, find_unit("сут.").symbol
    ('kg/m³', 'MPa', 'days')
    """
    return _matching(spelling) or _matching(vocabulary().units.get(squeezed_unit(spelling), ""))


def unit_of(symbol: str) -> Unit:
    """Give a card's unit, which means the same under any vocabulary. An unknown one is itself."""
    return _matching(symbol) or _as_is(symbol)


def unit_in_file(symbol: str, standard: str) -> Unit:
    """Give a file's own unit if its values were converted to ``standard``, or else that one."""
    own = unit_of(symbol)
    return own if own.standard == standard and own.factor != 1 else _as_is(standard)


def _matching(spelling: str) -> Unit | None:
    plain = squeezed_unit(spelling)
    return next((unit for pattern, unit in _UNITS if pattern.fullmatch(plain)), None)
