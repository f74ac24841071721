"""Find the run that a user means."""

from __future__ import annotations

from concrete_bench.errors import UserError, unknown_name
from concrete_bench.results.comparison import compare
from concrete_bench.results.result import Result
from concrete_bench.results.store import Store


def find_run(store: Store, wanted: str) -> Result:
    """Take ``best``, a run's name with or without its hash, or the hash."""
    if wanted == "best":
        return _best([outcome for outcome in store.current() if isinstance(outcome, Result)])
    results = [outcome for outcome in store.outcomes() if isinstance(outcome, Result)]
    latest = {result.spec.digest: result for result in results}.values()
    matches = [r for r in results if wanted in (r.name, r.request.key, r.request.key[:8])]
    matches = matches or [r for r in latest if r.name.rpartition("-")[0] == wanted]
    if not matches:
        raise unknown_name("finished run", wanted, ["best", *(r.name for r in results[-30:])])
    if len(matches) > 1:
        raise UserError(f"'{wanted}' could be {' or '.join(result.name for result in matches)}.")
    return matches[0]


def _best(results: list[Result]) -> Result:
    """The lowest error on unseen mixes. A shuffled split would crown the best memoriser."""
    winners: dict[str, Result] = {}
    for comparison in compare(results):
        if not comparison.seen_mix_share:
            winners.setdefault(comparison.data_title, comparison.results[0])
    if not winners:
        raise UserError(
            "No finished run was tested on unseen mixes, so none is `best`. Name a run, or make "
            "one with validator=by_mix."
        )
    if len(winners) > 1:
        listed = "".join(f"\n  {title}: {result.name}" for title, result in winners.items())
        raise UserError(f"Each data set has its own best run. Name one:{listed}")
    return next(iter(winners.values()))
