"""Decide which columns hold the strengths, and at which age and on which specimen."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, takewhile

import numpy as np
import pandas as pd

from concrete_bench import columns
from concrete_bench.concrete.ingredient import BINDER
from concrete_bench.concrete.properties import COMPRESSIVE, STRENGTHS
from concrete_bench.concrete.specimens import LOAD_UNITS, load_as_stress
from concrete_bench.errors import UserError
from concrete_bench.importer.headers import MATERIALS, specimen_in, strength_in, without_age
from concrete_bench.importer.layout import EXPECTED_LAYOUT
from concrete_bench.importer.proposal.questions import Answers, Question
from concrete_bench.importer.proposal.verdicts import Verdict, having
from concrete_bench.importer.vocabulary import vocabulary

# A strength with no unit may well be in kgf/cm² above the first limit, and in psi above the second.
_MAX_MPA = {"compressive": 110, "splitting": 20, "flexural": 35}
_MAX_KGF_CM2 = {"compressive": 1200, "splitting": 100, "flexural": 150}
_UHPC_BINDER = 600

_NUMBER = r"\d+(?:\.\d+)?"
_COUNTER = re.compile(rf"{_NUMBER}|\b(?:[A-E]|I{{1,3}})\b")
# The medians of replicate columns differ by less than this factor.
_MAX_REPLICATE_RATIO = 1.25

_SPECIMENS = ("cube 150", "cylinder 150x300", "cube 100", "cylinder 100x200", "cube 50")
# In MPa. The first specimen on which the loads give at least this is proposed.
_MIN_USUAL_STRENGTH = 15


class NoTargetError(UserError):
    """The error for a table in which nothing looks like a result."""


def choose_targets(verdicts: Sequence[Verdict], only_the_chosen: bool) -> None:
    """Decide which strength columns are targets, and mark the others as unused results.

    With ``only_the_chosen``, the user has named the targets, and no others are kept.
    """
    _give_ages_to_means(verdicts)
    for kind in STRENGTHS:
        found = [verdict for verdict in having(verdicts, kind) if not verdict.is_settled]
        settled = [verdict for verdict in having(verdicts, kind) if verdict.is_settled]
        if only_the_chosen or settled:
            kept = [] if only_the_chosen else _at_other_ages(found, settled)
        else:
            kept = _narrow([verdict for verdict in found if not verdict.profile.is_empty], verdicts)
        for verdict in found:
            # An empty column of a series will be filled in when the specimens are that old.
            is_awaited = verdict.profile.is_empty and kept and verdict.header.age is not None
            if verdict not in kept and not is_awaited:
                verdict.revise("result", "" if only_the_chosen or settled else verdict.doubt)
    if not having(verdicts, "target", *STRENGTHS):
        _fall_back(verdicts)
    elif not having(verdicts, "target", STRENGTHS[0]):
        # Beside a tensile strength, the compressive one may hide under a name that we do not know.
        _propose_by_values(verdicts)
    else:
        _prefer_what_varies(verdicts)


def _give_ages_to_means(verdicts: Sequence[Verdict]) -> None:
    """Give a column called just "Mean" the age of the columns before it, if it is their average."""
    for place, verdict in enumerate(verdicts):
        terms = verdict.terms
        if (
            verdict.profile.is_text
            or verdict.header.age is not None
            or not (terms.has("mean") and terms.only("mean", *STRENGTHS, "strength"))
        ):
            continue
        age = verdicts[place - 1].header.age if place else None
        before = _of_one_age(verdicts[:place][::-1], age)
        if age is None or len(before) < 2 or not _is_mean_of(verdict, before):
            continue
        verdict.profile = replace(verdict.profile, header=replace(verdict.header, age=age))
        if not verdict.is_settled and before[0].meaning in STRENGTHS:
            verdict.revise(before[0].meaning)
            verdict.unit = "" if verdict.header.unit else before[0].header.unit


def _of_one_age(verdicts: Sequence[Verdict], age: float | None) -> list[Verdict]:
    """Return the leading numeric columns whose headers name the given age."""
    return list(takewhile(lambda v: v.header.age == age and not v.profile.is_text, verdicts))


def _is_mean_of(verdict: Verdict, others: Sequence[Verdict]) -> bool:
    mean = pd.concat([other.profile.values for other in others], axis=1).mean(axis=1)
    return bool((verdict.profile.values / mean - 1).abs().median() < 0.01)


def infer_strength_units(verdicts: Sequence[Verdict]) -> None:
    """Set the unit of each strength that has none, from its size and from the other columns."""
    amounts = (
        v for v in verdicts if v.ingredient and v.ingredient.is_amount and not v.ingredient.stated
    )
    binder = sum(
        np.nan_to_num(v.profile.typical)
        for v in amounts
        if v.ingredient and v.ingredient.group == BINDER
    )
    compressive = having(verdicts, STRENGTHS[0])
    for kind in STRENGTHS:
        # A mean often has no unit of its own, beside replicates that do.
        siblings = {
            v.header.unit
            for v in verdicts
            if v.header.strength == kind and v.kind == "result" and not v.profile.is_text
            if v.header.standard_unit == columns.STRENGTH_UNIT
        }
        bare = [v for v in having(verdicts, kind) if not (v.unit or v.header.unit)]
        typical = pd.Series([verdict.profile.typical for verdict in bare], dtype=float).max()
        most = COMPRESSIVE.most_typical if binder > _UHPC_BINDER else _MAX_MPA[kind]
        for verdict in bare:
            verdict.unit = columns.STRENGTH_UNIT
            if typical > most and siblings - {columns.STRENGTH_UNIT} and len(siblings) == 1:
                (verdict.unit,) = siblings
            elif (
                typical > most
                and kind != STRENGTHS[0]
                and verdict.is_open
                and _is_too_strong_for_tension(verdict, compressive)
            ):
                verdict.unit = ""
                verdict.revise("property", "no concrete has such a strength, but a material may")
            elif typical > most:
                # Ultra-high-performance concrete is as strong in MPa as plain concrete in kgf/cm².
                is_possible = typical < 160 and kind == STRENGTHS[0]
                other = "psi" if typical > _MAX_KGF_CM2[kind] else "kgf/cm2"
                verdict.unit = columns.STRENGTH_UNIT if is_possible else other
                verdict.doubt = f"it has no unit, and is typically {verdict.profile.typical:.0f}"
                verdict.doubts_unit = True
            elif siblings == {"ksi"}:
                verdict.unit = "ksi"


def _is_too_strong_for_tension(tensile: Verdict, compressive: Sequence[Verdict]) -> bool:
    """Return whether a tensile strength is over half a compressive one, as in no concrete."""
    return any(tensile.profile.typical > verdict.profile.typical / 2 for verdict in compressive)


def _at_other_ages(found: Sequence[Verdict], settled: Sequence[Verdict]) -> list[Verdict]:
    """Return the new strength columns that extend the settled ones, by age or as a series."""
    ages = {verdict.header.age for verdict in settled}
    others = [v for v in found if None not in ages and v.header.age not in {None, *ages}]
    # A question that is still open stays open, whatever is said of its neighbours.
    if all(verdict.terms.has("curing") for verdict in [*found, *settled]) or _differ_by_number(
        [*found, *settled]
    ):
        others = list(found)
    return _narrow(others, [])


def _narrow(found: list[Verdict], verdicts: Sequence[Verdict]) -> list[Verdict]:
    """Return one column, or its replicates, for each age and specimen.

    Any doubts are recorded on the verdicts.
    """
    _trust_rising_ages(found)
    clear = [verdict for verdict in found if not verdict.doubt or _differ_by_number(found)]
    found = clear or [v for v in found if v.header.age is not None] or found
    # "Average" belongs with "Cube 1" and "Cube 2".
    specimens = {_specimen(verdict) for verdict in found} - {""}
    usual = min(specimens) if len(specimens) == 1 else ""
    tests = {v: (age, _specimen(v) or usual) for v, age in zip(found, ages_of(found), strict=True)}
    kept = []
    for _, group in groupby(sorted(found, key=lambda v: str(tests[v])), key=tests.get):
        rivals = list(group)
        kept += _choose_among_rivals(rivals, verdicts)
        if kept[-1].terms.has("mean") or len(rivals) == 1:
            kept[-1].specimen = tests[rivals[0]][1]
    if len(specimens) > 1:
        for verdict in [
            verdict for verdict in kept if not (_specimen(verdict) or verdict.specimen)
        ]:
            verdict.doubt = "the other strengths name their specimens, and it does not"
            kept.remove(verdict)
    dated = [verdict for verdict in kept if tests.get(verdict, (None,))[0] is not None]
    if dated and len(dated) < len(kept):
        has_age = any(v.terms.has("age") and v.role == "condition" for v in verdicts)
        chosen = [verdict for verdict in kept if (verdict in dated) != has_age]
        for verdict in kept:
            verdict.doubt = "some of the strengths name their age, and some do not"
        return chosen
    return kept


def _choose_among_rivals(rivals: list[Verdict], verdicts: Sequence[Verdict]) -> list[Verdict]:
    """Return the columns to keep among those of one age and specimen.

    That is their mean, or all of them if they are replicates or a series, or else the plainest.
    """
    if len(rivals) == 1:
        return rivals
    for verdict in having(verdicts, "result"):
        is_bare_mean = verdict.is_open and verdict.terms.has("mean") and verdict.terms.only("mean")
        if is_bare_mean and _is_mean_of(verdict, rivals):
            verdict.revise(rivals[0].meaning)
            verdict.unit = "" if verdict.header.unit else rivals[0].header.unit
            return [verdict]
    rivals = [verdict for verdict in rivals if verdict.terms.has("mean")] or rivals
    if len(rivals) == 1 or are_replicates(rivals):
        return rivals
    if _differ_by_number(rivals) or all(verdict.terms.has("curing") for verdict in rivals):
        for verdict in rivals:
            verdict.doubt = "it seems to be one of a series, which an input will tell apart"
        return rivals
    best = min(rivals, key=_header_complexity)
    for verdict in rivals:
        ratio = verdict.profile.values / best.profile.values
        # The same strength in another unit is no rival.
        if verdict is not best and not ratio.std() < 0.005 * ratio.mean():
            verdict.doubt = best.doubt = f"several columns could be the {best.meaning} strength"
    return [best]


def _header_complexity(verdict: Verdict) -> tuple[bool, int, bool]:
    """Return a sort key that puts the header which most plainly names a strength first."""
    extra = len(verdict.terms.unknown) + verdict.terms.has("condition", "residual")
    return not verdict.terms.has(*STRENGTHS), extra, verdict.header.unit != columns.STRENGTH_UNIT


def _specimen(verdict: Verdict) -> str:
    return specimen_in(verdict.header.text)


def _trust_rising_ages(found: Sequence[Verdict]) -> None:
    """Clear the doubt on columns headed only "7 days" and so on, if they grow as strengths do."""
    bare = [v for v in found if v.doubt and v.header.age is not None and not v.header.strength]
    typical = [v.profile.typical for v in sorted(bare, key=lambda v: v.header.age or 0)]
    is_rising = len(bare) > 1 and bool((np.diff(typical) > 0).all())
    if len(bare) == len(found) and is_rising and 10 < typical[-1] < _MAX_MPA[STRENGTHS[0]]:
        for verdict in bare:
            verdict.doubt = ""


def _prefer_what_varies(verdicts: Sequence[Verdict]) -> None:
    """Make a strength after exposure the target, in place of the strength before exposure.

    The sign of such a table is that the strength before is repeated over several rows, while the
    strength after varies.
    """
    chosen = having(verdicts, STRENGTHS[0])
    if len(chosen) != 1 or (first := chosen[0]).is_settled:
        return
    for verdict in having(verdicts, "result"):
        is_strength = verdict.header.strength is not None and verdict.is_open
        is_like = is_strength and 0.4 < verdict.profile.typical / first.profile.typical < 1.3
        is_same_unit = verdict.header.unit == first.header.unit and not verdict.terms.has("spread")
        is_repeated = len(verdict.profile.levels) >= 1.8 * len(first.profile.levels)
        if is_like and is_same_unit and is_repeated and _may_follow_exposure(verdict):
            verdict.revise(STRENGTHS[0], f"it varies where '{first.header.text}' is repeated")
            first.revise("result", f"it is repeated where '{verdict.header.text}' varies")
            return


def _may_follow_exposure(verdict: Verdict) -> bool:
    """Return whether a column may be a strength after exposure, and not just a replicate."""
    return bool(verdict.doubt) or verdict.terms.has("residual", "condition")


def _propose_by_values(verdicts: Sequence[Verdict]) -> None:
    """Propose as the compressive strength an unknown column that tracks the tensile one."""
    tensile = having(verdicts, *STRENGTHS)[0].profile
    for verdict in verdicts:
        if verdict.is_unknown and verdict.is_open and not verdict.header.unit:
            is_like = 4 < verdict.profile.typical / tensile.typical < 16
            if is_like and verdict.profile.values.corr(tensile.values) > 0.6:
                verdict.revise(STRENGTHS[0], "its values are those of a compressive strength")
                return


def _fall_back(verdicts: Sequence[Verdict]) -> None:
    """Propose a target where no column is clearly a strength, or raise NoTargetError.

    Among equally likely results it takes the last column, as WEKA does.
    """
    possible = [
        verdict
        for verdict in verdicts
        if verdict.is_open and (len(verdict.profile.values) == 1 or not verdict.profile.is_constant)
        if verdict.kind == "result" or verdict.is_unknown or verdict.header.strength
    ]
    for verdict in verdicts:
        if verdict.profile.is_empty and verdict.header.strength == STRENGTHS[0]:
            raise NoTargetError(
                f"The column '{verdict.header.text}' has no values to learn from.", code="no_target"
            )
    if not possible:
        raise NoTargetError(
            f"No column is a strength or any other result. {EXPECTED_LAYOUT}", code="no_target"
        )

    def preference(verdict: Verdict) -> tuple[bool, bool, bool, int]:
        header, is_spread = verdict.header, verdict.terms.has("spread")
        is_stress = header.standard_unit in ("", columns.STRENGTH_UNIT)
        is_strength = strength_in(header) is not None and not is_spread
        is_nameless = is_stress and (verdict.is_unknown or verdict.terms.only("outcome", "mean"))
        return is_strength, header.strength == STRENGTHS[0], is_nameless, verdict.profile.position

    best = max(possible, key=preference)
    is_strength, _, is_nameless, _ = preference(best)
    meaning = (best.header.strength or STRENGTHS[0]) if is_strength or is_nameless else "target"
    best.revise(meaning, "no column is clearly a strength")


def ages_of(targets: Sequence[Verdict]) -> list[float | None]:
    """Return the age that each header of one target names, as in CS1, CS3, CS7 and CS28."""
    numbers = _differing_numbers([verdict.header.name for verdict in targets])
    is_bare = all(
        verdict.terms.only("strength", "compressive", "splitting", "flexural", "time")
        for verdict in targets
    )
    if (
        numbers
        and is_bare
        and set(numbers) <= set(columns.USUAL_AGES)
        and not _are_consecutive(numbers)
    ):
        return [verdict.header.age or days for verdict, days in zip(targets, numbers, strict=True)]
    return [verdict.header.age for verdict in targets]


def _differ_by_number(verdicts: Sequence[Verdict]) -> bool:
    """Return whether headers differ only by numbers or counters, such as 1, B or III."""
    return (
        len({_COUNTER.sub("#", _room_as_degrees(verdict.header.text)) for verdict in verdicts}) == 1
    )


def are_replicates(verdicts: Sequence[Verdict]) -> bool:
    """Return whether columns of one age and specimen are merely numbered, with similar values."""
    numbers = _differing_numbers([_room_as_degrees(verdict.header.text) for verdict in verdicts])
    typical = [verdict.profile.typical for verdict in verdicts if not verdict.profile.is_empty]
    are_alike = not typical or max(typical) < _MAX_REPLICATE_RATIO * min(typical)
    return _differ_by_number(verdicts) and (not numbers or _are_consecutive(numbers)) and are_alike


def series_facts(targets: Sequence[Verdict]) -> list[dict[str, dict[str, float | str]]]:
    """Return the ``ingredient`` or ``condition`` that each header of a series sets."""
    texts = [_room_as_degrees(without_age(verdict.header.name)) for verdict in targets]
    numbers = _differing_numbers(texts)
    if not numbers:
        words = [text.split() for text in texts]
        start = _shared_words(words)
        end = _shared_words([own[start:][::-1] for own in words])
        levels = [" ".join(own[start : len(own) - end]).casefold() or "plain" for own in words]
        return [{"condition": {"series": level}} for level in levels]
    dose = re.search(rf"{_NUMBER}\s*%\s*(.+)", texts[0])
    if dose and vocabulary().terms(dose[1]).has(*MATERIALS):
        return [{"ingredient": {f"{dose[1]} (%)": number}} for number in numbers]
    name = "temperature" if re.search(r"\d\s*[°º]?C\b", texts[0]) else "series"
    return [{"condition": {name: number}} for number in numbers]


def _room_as_degrees(text: str) -> str:
    """Return text with room temperature written as 20°C, to fit a series of temperatures."""
    text = re.sub(r"\b(RT|[Aa]mbient|[Rr]oom temp\w*)\b", "20°C", text)
    return re.sub(r"(?<=\d)\s+(?=°C)", "", text)


def _differing_numbers(texts: Sequence[str]) -> list[float]:
    """Return the one number in which the texts differ, for each; empty if they differ otherwise."""
    if len({re.sub(_NUMBER, "#", text) for text in texts}) > 1:
        return []
    places = zip(*(re.findall(_NUMBER, text) for text in texts), strict=True)
    differing = [numbers for numbers in places if len(set(numbers)) > 1]
    return [float(number) for number in differing[0]] if len(differing) == 1 else []


def _shared_words(texts: Sequence[Sequence[str]]) -> int:
    """Count the words with which all the texts begin."""
    return len(list(takewhile(lambda words: len(set(words)) == 1, zip(*texts, strict=False))))


def _are_consecutive(numbers: Sequence[float]) -> bool:
    return list(numbers) == [numbers[0] + step for step in range(len(numbers))]


def choose_loads(verdicts: Sequence[Verdict], answers: Answers) -> list[Question]:
    """Take crushing loads as the target if there is no strength, and ask for the specimen.

    A strength is a load over the specimen's area, so a question is returned if its size is unknown.
    """
    loads = [
        v for v in verdicts if (v.unit or v.header.unit) in LOAD_UNITS and not v.profile.is_text
    ]
    if not (answers.target or having(verdicts, "target", *STRENGTHS)):
        for verdict in loads:
            if verdict.is_open and not verdict.terms.has(*STRENGTHS[1:], "spread"):
                verdict.revise(COMPRESSIVE.name)
    loads = having(loads, COMPRESSIVE.name)
    named = [verdict.specimen or specimen_in(verdict.header.text) for verdict in loads]
    if all(load_as_stress("kN", specimen_in(answers.specimen) or specimen) for specimen in named):
        return []
    shape = specimen_in(answers.specimen) or named[0]
    possible = [specimen for specimen in _SPECIMENS if specimen.startswith(shape)] or _SPECIMENS
    load = np.nanmax([verdict.profile.typical for verdict in loads])

    def is_plausible(specimen: str) -> bool:
        unit = load_as_stress(loads[0].unit or loads[0].header.unit, specimen)
        return unit is not None and load * unit.factor >= _MIN_USUAL_STRENGTH

    proposal = next(filter(is_plausible, possible), possible[0])
    reason = "the results are loads, which give strengths only over the specimen's size"
    return [Question("specimen", "", reason, proposal)]
