"""Find the run that a user means."""

from __future__ import annotations

from collections.abc import Sequence

from concrete_bench.errors import UserError, unknown_name
from concrete_bench.results.comparison import compare
from concrete_bench.results.repeats import pool
from concrete_bench.results.result import MODEL, Result


def find_run(wanted: str, current: Sequence[Result], stored: Sequence[Result]) -> Result:
    """Take ``best``, a model's name, a run's name with or without its hash, or the hash.

    Only a hash can name a run that is no longer ``current``. Of repeats, the first is taken.
    """
    if wanted == "best":
        return _best(current)
    matches = [r for r in stored if wanted in (r.name, r.request.key, r.request.key[:8])]
    alike = (r for r in current if wanted in (r.name.rpartition("-")[0], r.spec.model.name))
    matches = matches or [repeats.first for repeats in pool(alike)]
    if not matches:
        raise unknown_name("finished run", wanted, ["best", *(r.name for r in stored[-30:])])
    if len(matches) > 1:
        raise UserError(f"'{wanted}' could be {' or '.join(result.name for result in matches)}.")
    return matches[0]


def _best(results: Sequence[Result]) -> Result:
    """The lowest mean error on unseen mixes. A shuffled split would crown the best memoriser."""
    rankings: dict[str, tuple[Result, ...]] = {}
    for comparison in compare(results):
        if not comparison.seen_mix_share:
            rankings.setdefault(comparison.data_title, comparison.results)
    if not rankings:
        raise UserError(
            "No finished run was tested on unseen mixes, so none is `best`. Name a run, or make "
            "one with validator=by_mix."
        )
    if len(rankings) > 1:
        listed = "".join(f"\n  {title}: {ranked[0].name}" for title, ranked in rankings.items())
        raise UserError(f"Each data set has its own best run. Name one:{listed}")
    ((best, *others),) = rankings.values()
    if not best.has(MODEL) and (saved := [run.name for run in others if run.has(MODEL)]):
        raise UserError(
            f"The best model, {best.spec.model.name}, could not be saved safely, so it cannot "
            f"predict. The best run that can is {saved[0]}."
        )
    return best
