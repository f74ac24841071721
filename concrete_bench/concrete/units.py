"""The units that files use, and their conversion to kg/m³, MPa and days."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from concrete_bench.columns import AGE_UNIT, MASS_UNIT, STRENGTH_UNIT
from concrete_bench.concrete.words import squeezed_unit


@dataclass(frozen=True)
class Unit:
    """A unit's symbol, and its conversion to the standard unit of its kind."""

    symbol: str
    #: Values are multiplied by ``factor`` to give ``standard`` units.
    standard: str
    factor: float = 1.0


def _as_is(symbol: str) -> Unit:
    """Return a unit that is its own standard, and so is never converted."""
    return Unit(symbol, symbol)


_POUND_KG, _YARD_M, _INCH_MM, _GRAVITY = 0.45359237, 0.9144, 25.4, 9.80665
_PSI_MPA = _POUND_KG * _GRAVITY / _INCH_MM**2
_GALLON_L = 3.785411784
_SACK_KG = 94 * _POUND_KG
_OUNCE_L = _GALLON_L / 128
POUNDS = "lb/yd³"
#: The unit of a share that is written as 0.1 for 10%.
FRACTION = "fraction"

# Matched against the spelling in lower case, without spaces or punctuation.
_SPELLINGS = {
    r"kg(per|ina)?m3(mixture)?|kgcum": _as_is(MASS_UNIT),
    r"lbs?(per)?(yd3|cy|cuyd)|pcy": Unit(POUNDS, MASS_UNIT, _POUND_KG / _YARD_M**3),
    r"(sacks?|bags?)(per)?(yd3|cy|cuyd)": Unit("sacks/yd³", MASS_UNIT, _SACK_KG / _YARD_M**3),
    # Only water is measured in gallons, so a litre is a kg.
    r"gal(lons?|s)?(per)?(yd3|cy|cuyd)": Unit("gal/yd³", MASS_UNIT, _GALLON_L / _YARD_M**3),
    r"gal(lons?|s)?": _as_is("gal"),
    r"(fl)?oz|ounces?": _as_is("oz"),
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
    **{symbol: _as_is(symbol) for symbol in ("kg", "g", "mm", "cm", "in", "ml")},
    r"lbs?": _as_is("lb"),
}
_UNITS = [(re.compile(spelling), unit) for spelling, unit in _SPELLINGS.items()]

#: Units that only the outcome of a test has.
RESULT_UNITS = ("kN", "N", "coulombs", "seconds", "mm/s", "cm/s", "m/s", "km/s", "GPa", "με")


class Measure(NamedTuple):
    """The kg or litres that one unit of an ingredient's value stands for."""

    factor: float
    is_volume: bool = False


# By the kind of basis, then by spelling as above. Tables keep these units; only batches convert.
_MEASURES = {
    "m3": {
        r"lm3": Measure(1, True),
        r"mlm3": Measure(0.001, True),
        r"gm3": Measure(0.001),
        r"(fl)?oz(per)?(yd3|cy|cuyd)": Measure(_OUNCE_L / _YARD_M**3, True),
    },
    "batch": {
        r"kg|%": Measure(1),
        r"g": Measure(0.001),
        r"lb": Measure(_POUND_KG),
        r"l": Measure(1, True),
        r"ml": Measure(0.001, True),
        r"gal": Measure(_GALLON_L, True),
        r"oz": Measure(_OUNCE_L, True),
    },
    "share": {
        r"|fraction|kgkg": Measure(1),
        r"%|kg100kg": Measure(0.01),
        r"gal(lons?|s)?(per)?(sack|bag)": Measure(_GALLON_L / _SACK_KG, True),
        r"gkg": Measure(0.001),
        r"mlkg": Measure(0.001, True),
        r"ml100kg": Measure(0.00001, True),
        r"l100kg": Measure(0.01, True),
        r"(fl)?oz(per)?(cwt|100lbs?)(binder|cement|cm)?": Measure(
            _OUNCE_L / (100 * _POUND_KG), True
        ),
    },
}


@lru_cache(maxsize=512)
def measure_of(symbol: str, kind: str) -> Measure | None:
    """Return the kg or litres that a unit stands for; None if it does not suit the basis.

    ``kind`` is the kind of basis: ``"m3"``, ``"batch"`` or ``"share"``.

    >>> round(measure_of("oz/cwt", "share").factor * 100_000, 1), measure_of("MPa", "m3")
    (65.2, None)
    """
    unit = unit_of(symbol)
    if unit.standard == MASS_UNIT:
        return Measure(unit.factor) if kind == "m3" else None
    plain = squeezed_unit(unit.symbol)
    return next((m for form, m in _MEASURES[kind].items() if re.fullmatch(form, plain)), None)


def unit_of(symbol: str) -> Unit:
    """Return the unit with a given symbol; an unknown symbol gives a unit that is not converted.

    The vocabulary is not consulted, so a card's units mean the same in every folder.
    """
    return known_unit(symbol) or _as_is(symbol)


def unit_in_file(symbol: str, standard: str) -> Unit:
    """Return a file's own unit if its values were converted to ``standard``, or else that unit."""
    own = unit_of(symbol)
    return own if own.standard == standard and own.factor != 1 else _as_is(standard)


def known_unit(spelling: str) -> Unit | None:
    """Return the unit that an English spelling means, however it is typed; None if unknown."""
    plain = squeezed_unit(spelling)
    return next((unit for pattern, unit in _UNITS if pattern.fullmatch(plain)), None)
