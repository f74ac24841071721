"""Decide which columns hold the age and the day of casting."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations, permutations
from typing import get_args

import numpy as np
import pandas as pd

from concrete_bench import columns
from concrete_bench.columns import AGE
from concrete_bench.concrete.properties import STRENGTHS
from concrete_bench.concrete.units import unit_of
from concrete_bench.errors import UserError
from concrete_bench.importer.card import DateOrder
from concrete_bench.importer.cells import day_numbers
from concrete_bench.importer.layout import EXPECTED_LAYOUT, Table
from concrete_bench.importer.proposal.questions import Question
from concrete_bench.importer.proposal.targets import ages_of
from concrete_bench.importer.proposal.verdicts import Verdict, having, row_groups
from concrete_bench.importer.vocabulary import vocabulary

# A column looks like ages if this share of its values are usual ages of testing.
_USUAL_SHARE = 0.6
_WEEK = 7

# In days. Dates that spread wider are misread, as 24-03-05 and its like are with the year last.
_MAX_INTERQUARTILE_DAYS = 10 * 365


def choose_age(verdicts: Sequence[Verdict]) -> None:
    """Mark the column that holds the age, unless one is marked or the targets name their ages."""
    targets = next(filter(None, (having(verdicts, kind) for kind in ("target", *STRENGTHS))), [])
    named_ages = set(ages_of(targets)) - {None}
    if having(verdicts, AGE):
        return
    times = [v for v in having(verdicts, "condition") if not v.is_settled and _is_a_time(v)]
    times.sort(key=lambda verdict: (_looks_like_ages(verdict), _days(verdict).max()), reverse=True)
    named = [v for v in times if v.terms.has(AGE) and not v.terms.has("condition", "result")]
    if len(named) == len(targets) > 1:
        raise UserError(
            f"Each strength seems to have its own column of ages. {EXPECTED_LAYOUT}",
            code="several_ages",
        )
    if len(named_ages) > 1:
        for verdict in named:
            verdict.revise("ignore", "the strengths name their own ages")
    elif named:
        plain = [verdict for verdict in named if not verdict.terms.unknown] or named
        plain[0].revise(AGE, "several columns could be the age" if len(plain) > 1 else "")
    elif not named_ages and not _choose_among_times(times, verdicts):
        for verdict in verdicts:
            is_unknown = verdict.is_unknown or "condition" in verdict.terms.options
            if is_unknown and verdict.is_open and _has_only_usual_ages(verdict):
                verdict.revise(AGE, "its values are the usual ages of testing")
                return


def age_as_a_sum(verdicts: Sequence[Verdict]) -> list[Question]:
    """Propose the sum of two columns of curing time as the age, and return the question about it.

    An example is days in water plus days in air. The sum is proposed if each column is sometimes
    zero, or if the sum holds more usual test ages than either column.
    """
    if having(verdicts, AGE) or any(v.terms.has(AGE) or v.header.age for v in verdicts):
        return []
    times = [v for v in having(verdicts, "condition") if not v.is_settled and _is_a_time(v)]
    for first, second in combinations(times, 2):
        days = _days(first).fillna(0), _days(second).fillna(0)
        is_staged = all(part.min() == 0 for part in days) or _usual_share(days[0] + days[1]) > max(
            map(_usual_share, days)
        )
        is_alike = (
            first.header.unit == second.header.unit
            and first.terms.has("curing")
            and second.terms.has("curing")
        )
        if is_alike and is_staged and (days[0] + days[1]).min() > 0:
            first.revise(AGE)
            first.plus = (second.header.text,)
            both = f"{first.header.text} + {second.header.text}"
            return [Question("age", "", "the age may be the sum of two times of curing", both)]
    return []


def age_from_dates(
    verdicts: Sequence[Verdict], table: Table, order: DateOrder | None
) -> list[Question]:
    """Take the days between two columns of dates as the age, where nothing else gives it.

    Return a question if the order of the day and the month is in doubt.
    """
    dates = [
        v for v in verdicts if v.profile.is_date or (v.terms.has("date") and not v.header.unit)
    ]
    chosen = having(verdicts, AGE)
    is_named = any(v.header.age is not None for v in verdicts if v.role == "target")
    if (chosen and chosen[0] not in dates) or (is_named and not chosen):
        return []
    options = []
    for cast, tested in permutations(dates[:6], 2):
        if tested in chosen or not (chosen or tested.is_settled):
            for way in [order] if order else get_args(DateOrder):
                days = _day_numbers(tested, table, way) - _day_numbers(cast, table, way)
                if (days > 0).mean() >= 0.8 * days.count() / len(days) > 0:
                    options.append(((days.count(), _usual_share(days)), cast, tested, way, days))
    if not options:
        return []
    (count, share), cast, tested, way, days = max(options, key=lambda option: option[0])
    is_clear = tested.is_settled or (len(dates) == 2 and share >= _USUAL_SHARE)
    tested.revise(AGE, "" if is_clear else f"the days since '{cast.header.text}' may be the age")
    tested.since = cast.header.text
    rivals = [o for o in options if o[1:3] == (cast, tested) and o[3] != way]
    if any(o[4].equals(days) for o in rivals) and _day_numbers(tested, table, None).count():
        return []  # The year comes first.
    tested.dates = way
    if any(o[0][0] == count and o[0][1] > share - 0.3 and not o[4].equals(days) for o in rivals):
        reason = f"the dates of '{tested.header.text}' can be read either way"
        return [Question("dates", "", reason, way, get_args(DateOrder))]
    return []


def _choose_among_times(times: Sequence[Verdict], verdicts: Sequence[Verdict]) -> bool:
    """Mark the likeliest column of durations as the age, and return whether there was one."""
    # "Days in acid" and "oven time" are no age, though "ambient curing (days)" may be.
    plain = [verdict for verdict in times if not verdict.terms.has("condition", "result")]
    likely = [verdict for verdict in plain if _looks_like_ages(verdict)]
    if likely:
        is_clear = len(likely) == 1 and not likely[0].terms.unknown
        likely[0].revise(AGE, "" if is_clear else "it may be the age, or another time (condition)")
        return True
    is_heated = any(
        v.profile.typical > 40 and v.header.unit != "%"
        for v in having(verdicts, "condition")
        if v not in times
    )
    for verdict in times:
        days = _days(verdict)
        if verdict in plain:
            is_in_hours = not verdict.header.unit and (days.dropna() % 2 == 0).all() and is_heated
            is_in_days = verdict.header.unit in ("", columns.AGE_UNIT) and not is_heated
            is_age = not is_in_hours and (days.max() >= _WEEK or is_in_days)
        else:
            is_age = verdict.terms.has("curing", AGE) and _looks_like_ages(verdict)
        if is_age or (
            not verdict.profile.is_constant and (verdict in plain or days.max() >= _WEEK)
        ):
            meaning = AGE if is_age else "condition"
            verdict.revise(meaning, "it may be the age, or another time (condition)")
        if is_age:
            return True
    return False


def _is_a_time(verdict: Verdict) -> bool:
    """Return whether a column holds durations, by its unit or its words."""
    unit, terms = verdict.header.standard_unit, verdict.terms
    is_named = terms.has(AGE, "time") or (terms.has("curing") and not terms.has("condition"))
    is_switch = verdict.profile.is_flag and not terms.has(AGE, "time") and not unit
    return not (verdict.profile.is_text or is_switch) and (
        unit == columns.AGE_UNIT or (not unit and is_named)
    )


def _days(verdict: Verdict) -> pd.Series:
    """Return a column's durations in days."""
    return verdict.profile.values * unit_of(verdict.header.unit).factor


def _usual_share(days: pd.Series) -> float:
    """Return the share of the values that are usual ages of testing."""
    return float(days.dropna().round(6).isin(columns.USUAL_AGES).mean())


def _looks_like_ages(verdict: Verdict) -> bool:
    days = _days(verdict)
    return _usual_share(days) >= _USUAL_SHARE and bool(days.isin([7, 14, 28, 56]).any())


def _has_only_usual_ages(verdict: Verdict) -> bool:
    """Return whether a column with no unit holds little but the usual ages of testing."""
    days = verdict.profile.values
    is_usual = not verdict.header.unit and _usual_share(days) >= 0.8
    return is_usual and days.min() > 0 and bool((days == 28).any() or {7, 14} <= set(days))


def choose_casting_date(
    verdicts: Sequence[Verdict], table: Table, order: DateOrder | None
) -> list[Question]:
    """Mark the column that holds the day of casting, and return any question on its date order."""
    dates = [v for v in verdicts if v.profile.is_date or v.terms.has("date") or v.role == "date"]
    order = order or next((v.dates for v in verdicts if v.since), None)
    chosen = having(verdicts, "date") or _casting_date_candidates(dates, verdicts, table, order)
    if not chosen:
        return []
    column = chosen[0]
    column.dates, doubt = (order, "") if order else _date_order(column, dates, table)
    if not column.is_settled:
        days = _day_numbers(column, table, column.dates)
        if days.quantile(0.75) - days.quantile(0.25) > _MAX_INTERQUARTILE_DAYS:
            return []
        ambiguity = "several columns could be the day of casting" if len(chosen) > 1 else ""
        column.revise("date", ambiguity)
    if not (doubt and column.dates):
        return []
    reason = f"the dates of '{column.header.text}' {doubt}"
    return [Question("dates", "", reason, column.dates, get_args(DateOrder))]


def _casting_date_candidates(
    dates: Sequence[Verdict], verdicts: Sequence[Verdict], table: Table, order: DateOrder | None
) -> list[Verdict]:
    """Return the columns of dates that could be the day of casting.

    A day of testing is ruled out, since it would separate the specimens of one batch.
    """
    free = [v for v in dates if v.meaning == "label" and not v.is_settled and _varies(v, table)]
    if starts := {verdict.since for verdict in verdicts if verdict.since}:
        return [verdict for verdict in free if verdict.header.text in starts]
    # "Cast" over a column of dates says as much as "Cast date".
    terms = {v: vocabulary().terms(f"{v.header.name} date") for v in free}
    return [v for v in free if terms[v].has("casting_date")] or [
        v
        for v in free
        if terms[v].only("date", "time", "label")
        and not _moves_with_age(
            _day_numbers(v, table, order or _date_order(v, dates, table)[0]), verdicts
        )
    ]


def _varies(verdict: Verdict, table: Table) -> bool:
    return any(_day_numbers(verdict, table, way).nunique() > 1 for way in get_args(DateOrder))


def _moves_with_age(days: pd.Series, verdicts: Sequence[Verdict]) -> bool:
    """Return whether dates look like days of testing, and not of casting.

    They do if a recipe's rows fall into fewer batches once the age is subtracted from their dates.
    """
    for age in having(verdicts, AGE):
        ages = _days(age)
        recipe = row_groups([v for v in verdicts if v.role == "input"], ages.index)
        known = days.loc[ages.index].where(ages.notna())
        as_cast, as_tested = (d.groupby(recipe).nunique().sum() for d in (known, known - ages))
        return bool(as_tested < as_cast)
    return False


def _date_order(
    column: Verdict, dates: Sequence[Verdict], table: Table
) -> tuple[DateOrder | None, str]:
    """Return a column's order of day and month, and the reason to doubt it, if any.

    A day after the 12th, in any column of dates, settles the order.
    """
    ways = get_args(DateOrder)
    own = {way: _day_numbers(column, table, way) for way in ways}
    if all(days.equals(_day_numbers(column, table, None)) for days in own.values()):
        return None, ""
    for evidence in ([column], dates):
        read = pd.DataFrame(
            {
                way: pd.concat([_day_numbers(v, table, way) for v in evidence]).notna().array
                for way in ways
            }
        )
        alone = read[read.sum(axis=1) == 1].sum()
        if alone.any():
            return alone.idxmax(), "are written in both orders" if alone.all() else ""
    # A log is kept in order, so the likelier reading jumps about less.
    likelier = min(ways, key=lambda way: np.abs(own[way].dropna().diff()).sum())
    return likelier, "can be read either way"


def _day_numbers(verdict: Verdict, table: Table, order: DateOrder | None) -> pd.Series:
    """Return each row's date as a day ordinal; NaN where it is no date in that order."""
    readings = table.readings[verdict.header.text]
    return pd.Series(day_numbers(readings, order)[readings.codes])
