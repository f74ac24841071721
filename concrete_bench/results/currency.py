"""Tell which runs are current, and why each of the others is not."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from concrete_bench.data.rows import Data
from concrete_bench.results.present_rows import PresentRows, Unknown, Unreadable
from concrete_bench.results.result import Result
from concrete_bench.results.store import FailedRun

Outcome = Result | FailedRun
_Same = TypeVar("_Same", Result, FailedRun, Outcome)


def review(outcomes: Iterable[Outcome], present: PresentRows) -> list[Outcome]:
    """Give these runs with ``superseded`` filled in, in the same order."""
    reviewed = [_against_the_data(outcome, present) for outcome in outcomes]
    asked = sorted(reviewed, key=lambda outcome: outcome.request.requested_at)
    results = [outcome for outcome in asked if isinstance(outcome, Result)]
    reasons = _on_older_rows([result for result in results if result.unchecked])
    standing = [o for o in asked if not (o.superseded or o in reasons)]
    reasons |= _fitted_again(standing, present)
    return [replace(o, superseded=reasons[o]) if o in reasons else o for o in reviewed]


def current(outcomes: Iterable[_Same]) -> list[_Same]:
    return [outcome for outcome in outcomes if not outcome.superseded]


def without_successor(outcomes: Sequence[Outcome]) -> list[Result]:
    """The superseded results that no current run has taken the place of."""
    results = [outcome for outcome in outcomes if isinstance(outcome, Result)]
    redone = {result.spec.digest_without_seeds for result in current(results)}
    return [result for result in results if result.spec.digest_without_seeds not in redone]


def _against_the_data(outcome: Outcome, present: PresentRows) -> Outcome:
    request = outcome.request
    if not request.data_digest:
        return outcome  # It never got as far as its data.
    rows, changed = present.of(request), _changed(outcome)
    if isinstance(rows, Unreadable):
        cause = rows.cause.rstrip(".")
        return replace(outcome, superseded=f"{changed}, and cannot be read as it is: {cause}")
    if isinstance(rows, Data) and rows.digest != request.data_digest:
        return replace(outcome, superseded=changed)
    if isinstance(outcome, FailedRun):
        return outcome
    if isinstance(rows, Unknown):
        return replace(outcome, unchecked=rows.cause)
    return replace(outcome, present_data=rows)


def _changed(outcome: Outcome) -> str:
    return f"the data of {outcome.request.spec.dataset.name} has changed since this run"


def _on_older_rows(unchecked: Sequence[Result]) -> dict[Outcome, str]:
    """Where a data set is not at hand, the rows that were last asked for are the present ones."""

    def source(result: Result) -> tuple[str, str]:
        options = result.spec.validator.options | {"seed": 0}
        is_extended = result.data.held_out.any()
        return result.spec.dataset.model_dump_json(), str(options) if is_extended else ""

    newest = {source(result): result.request.data_digest for result in unchecked}
    return {r: _changed(r) for r in unchecked if r.request.data_digest != newest[source(r)]}


def _fitted_again(outcomes: Sequence[Outcome], present: PresentRows) -> dict[Outcome, str]:
    """A run on new code replaces all the old repeats. A failure replaces no result."""
    latest: dict[tuple[str, str], Outcome] = {}
    finished: dict[tuple[str, str], Result] = {}
    newest_repeat: dict[tuple[str, str], Result] = {}
    for outcome in outcomes:
        spec, rows = outcome.request.spec, outcome.request.data_digest
        latest[spec.digest, rows] = outcome
        if isinstance(outcome, Result):
            finished[spec.digest, rows] = finished[spec.digest, ""] = outcome
            newest_repeat[spec.digest_without_seeds, rows] = outcome
    reasons: dict[Outcome, str] = {}
    for old in outcomes:
        spec, rows = old.request.spec, old.request.data_digest
        new = (finished if isinstance(old, Result) else latest)[spec.digest, rows]
        repeat = newest_repeat.get((spec.digest_without_seeds, rows))
        if new is not old:
            reasons[old] = f"{new.name} has taken its place"
        elif repeat and _is_on_other_code(old, repeat):
            reasons[old] = f"{repeat.name} was fitted later, with other code or files"
        elif not rows and (result := finished.get((spec.digest, ""))):
            is_later = result.request.requested_at > old.request.requested_at
            if is_later or isinstance(present.of(result.request), Data):
                reasons[old] = f"its data is back, and {result.name} stands"
    return reasons


def _is_on_other_code(old: Outcome, new: Result) -> bool:
    if old.request.requested_at > new.request.requested_at:
        return False
    read = {} if isinstance(old, FailedRun) else old.record.files_read
    return old.request.code_digest != new.request.code_digest or any(
        read.get(path, now) != now for path, now in new.record.files_read.items()
    )
