"""Splitting and flexural strength, from the compressive strength of the same mix and age."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from concrete_bench import Data, Note, Remedy, specimen_in, usual_factor
from concrete_bench.arrays import Floats
from concrete_bench.columns import AGE, SPECIMEN, STANDARD_AGE
from concrete_bench_standard.codes import equations
from concrete_bench_standard.codes.baselines import Baseline, Baselines, outside_scope

TENSILE_STRENGTHS = ("splitting", "flexural")

_COMPRESSIVE = "compressive"
_CYLINDER, _CUBE = "cylinder 150x300", "cube 150"
_DEFAULT_DEPTH = 100.0


@dataclass(frozen=True, eq=False)
class _CompressiveStrengths:
    """Each row's compressive strength, NaN if it has none, and what that was measured on."""

    strength: Floats
    specimen: pd.Series
    input: str = ""

    def converted_to(self, wanted: str, if_unknown: str) -> Floats:
        """Return the strengths converted to the specimen ``wanted``; NaN if there is no factor.

        A row with no stated specimen is taken to be of ``if_unknown``.
        """
        factors = {s: usual_factor(s or if_unknown, wanted) for s in self.specimen.unique()}
        return self.strength * self.specimen.map(factors).to_numpy(float, na_value=np.nan)

    @property
    def specimens(self) -> list[str]:
        """The distinct specimens of the rows that have a strength, with "" for unknown."""
        return sorted(set(self.specimen[np.isfinite(self.strength)]))


def tensile_strength(data: Data) -> Baselines | None:
    """Return the codes' predictions of splitting or flexural strength for each row.

    Return None for any other target, or if the data set has no compressive strengths.
    """
    if data.target not in TENSILE_STRENGTHS or (measured := _compressive_strengths(data)) is None:
        return None
    is_outside, scope = outside_scope(data, np.isfinite(measured.strength))
    is_usable = (measured.strength > 0) & ~is_outside
    measured = _CompressiveStrengths(
        np.where(is_usable, measured.strength, np.nan), measured.specimen, measured.input
    )
    depth, about_depth = _beam_depths(data)
    # An unknown specimen is not guessed: the equations are scored under both readings.
    is_known = "" not in measured.specimens
    readings = {"": _CYLINDER} if is_known else {", if cylinders": _CYLINDER, ", if cubes": _CUBE}
    every = [
        baseline
        for suffix, specimen in readings.items()
        for baseline in _equations(data.target, measured, specimen, suffix, depth)
    ]
    notes = [
        _about_source(data, measured),
        *_about_specimens(data, measured),
        "Eurocode 2 takes the characteristic strength, here fck = fc − 8 MPa. "
        + ("ACI 318 takes" if data.target == "splitting" else "ACI 318 and IS 456 take")
        + " a specified strength, for which the measured one stands in.",
        _about_classes(
            measured.converted_to(_CYLINDER, _CUBE), measured.converted_to(_CYLINDER, _CYLINDER)
        ),
    ]
    if data.target == "flexural":
        notes.append(about_depth)
    if (_ages(data)[is_usable] - STANDARD_AGE).abs().max() > 0:
        notes.append("The equations are for 28 days, and are applied here at other ages too.")
    notes.append(scope)
    advantage = "the measured compressive strength of the very mix"
    title = f"Design codes: {data.target} strength"
    return Baselines(title, every, advantage, notes, measured.input)


def _equations(
    target: str, measured: _CompressiveStrengths, if_unknown: str, suffix: str, depth: Floats
) -> list[Baseline]:
    """Return each code's baseline, taking unstated specimens to be ``if_unknown``."""
    cylinder, cube = (
        measured.converted_to(_CYLINDER, if_unknown),
        measured.converted_to(_CUBE, if_unknown),
    )
    eurocode, aci = f"Eurocode 2{suffix}", f"ACI 318{suffix}"
    fck, fc = "fck = fc − 8, cylinder", "fc, cylinder"
    if target == "splitting":
        return [
            Baseline(eurocode, "fctm/0.9", fck, equations.ec2_fct_sp(cylinder)),
            Baseline(aci, "0.56 √fc", fc, equations.aci318_fct(cylinder)),
        ]
    of_beams = equations.ec2_fctm_fl(cylinder, depth)
    return [
        Baseline(eurocode, "fctm max(1.6 − h/1000, 1)", f"{fck}; depth h", of_beams),
        Baseline(aci, "0.62 √fc", fc, equations.aci318_fr(cylinder), True),
        Baseline(f"IS 456{suffix}", "0.7 √fc", "fc, cube", equations.is456_fcr(cube), True),
    ]


def _ages(data: Data) -> pd.Series:
    """Return each row's age in days, or NaN if it is not known."""
    return data.X[AGE] if AGE in data.X else pd.Series(data.tested_age, data.X.index, dtype=float)


def _specimens(data: Data) -> pd.Series:
    """Return the specimen on which each row's target was measured."""
    if SPECIMEN not in data.X:
        return pd.Series(data.specimen, data.X.index)
    spellings = data.X[SPECIMEN].fillna("")
    return spellings.map({text: specimen_in(str(text)) for text in spellings.unique()})


def _compressive_strengths(data: Data) -> _CompressiveStrengths | None:
    """Return each row's compressive strength, from an input or from the source file, if any."""
    source = data.in_file.compressive
    name = source.input if source else _COMPRESSIVE
    if name in data.numeric:
        strength = data.X[name]
        if source and source.age is not None:
            strength = strength.where(_ages(data).fillna(source.age) == source.age)
        specimen = pd.Series(source.specimen if source else "", data.X.index)
        return _CompressiveStrengths(strength.to_numpy(), specimen, name)
    if source is None:
        return None
    beside = data.in_file.compressive_of(data.lines.tolist(), data.y.tolist())
    # Rows that a validator has added are on the lines of another file.
    beside = [None if is_added else b for b, is_added in zip(beside, data.held_out, strict=True)]
    return _CompressiveStrengths(
        np.array([found.values[0] if found and found.values else np.nan for found in beside]),
        pd.Series([found.specimen if found else "" for found in beside]),
    )


def _beam_depths(data: Data) -> tuple[Floats, str]:
    """Return each row's beam depth in mm, and a sentence on the depths that were used."""
    specimens = _specimens(data)
    known = {
        name: min(map(float, name.removeprefix("prism ").split("x")))
        for name in specimens.unique()
        if name.startswith("prism ")
    }
    depths = specimens.map(known).astype(float)
    said = f"h is the beams' depth, {' or '.join(f'{d:g}' for d in sorted({*known.values()}))} mm."
    if depths.hasnans:
        said = (
            f"Beams of no stated size are taken as {_DEFAULT_DEPTH:g} mm deep; 150 mm would lower "
            "Eurocode 2's values by 3%."
        )
    return depths.fillna(_DEFAULT_DEPTH).to_numpy(), said


def _about_source(data: Data, measured: _CompressiveStrengths) -> str:
    """Return the sentences that say where the compressive strengths came from."""
    source = data.in_file.compressive
    headers = ", ".join(f"'{name}'" for name in (source.headers if source else [measured.input]))
    said = f"fc is the compressive strength of the same mix and age, from {headers}."
    if source and source.is_sample:
        said += f" The table is large, so {len(source.strengths):,} evenly spread rows are used."
    if source and source.conversion:
        said += f" {source.conversion}."
    return said


def _about_specimens(data: Data, measured: _CompressiveStrengths) -> list[str]:
    """Return the remarks on unknown specimens and on the conversion factors that were used."""
    said, source = list[str](), data.in_file.compressive
    if "" in measured.specimens:
        remedy = Remedy('Name it in the header, as in "Cube strength (MPa)"')
        if source and source.is_target:
            remedy = Remedy("Say which it was", {"update": True, "specimen": "cube 150"}, "import")
        message = "Its specimen is not known, so both readings are given."
        said.append(Note(message, "no_specimen", remedies=[remedy]))
    wanted = [_CYLINDER, _CUBE] if data.target == "flexural" else [_CYLINDER]
    stated = [name for s in measured.specimens for name in ([s] if s else [_CUBE, _CYLINDER])]
    factors = {(s, w): usual_factor(s, w) for s in stated for w in wanted}
    if used := [f"{s} × {f:g} = {w}" for (s, w), f in factors.items() if f not in (None, 1)]:
        said.append(f"Factors, which are inexact: {'; '.join(used)}.")
    if lacking := dict.fromkeys(s for (s, _), factor in factors.items() if factor is None):
        said.append(f"Rows with fc from a {' or '.join(lacking)} are left out: it has no factor.")
    return said


def _about_classes(least: Floats, most: Floats) -> str:
    """Return the remark on fctm, and on the rows outside Eurocode 2's strength classes.

    ``least`` and ``most`` are the mean cylinder strengths, with unknown specimens read as cubes and
    as cylinders.
    """
    low, high = least - equations.MARGIN, most - equations.MARGIN
    said = "fctm = 0.30 fck^(2/3), or 2.12 ln(1 + fc/10) above C50/60."
    if none := (low <= 0).sum():
        said += f" {none} row(s) with an fc of 8 MPa or less have no fck, and are left out."
    is_beyond = (low < equations.MIN_FCK) | (high > equations.MAX_FCK)
    if beyond := (is_beyond & (low > 0)).sum():
        said += f" {beyond} row(s) lie outside its classes, C12/15 to C90/105, and are kept."
    return said
