"""Choose the runs that a user wants to be rid of."""

from __future__ import annotations

from collections.abc import Sequence

from concrete_bench.errors import UserError, unknown_name
from concrete_bench.results.currency import Outcome
from concrete_bench.results.lookup import runs_called
from concrete_bench.results.store import FailedRun, Store


def runs_to_remove(
    store: Store, outcomes: Sequence[Outcome], wanted: Sequence[str], failed: bool, superseded: bool
) -> list[str]:
    """Give their folders' names. One name that is wrong, or that could mean several, stops all."""
    if not (wanted or failed or superseded):
        raise UserError("Name the runs to remove, or choose --failed or --superseded.")
    strays = store.strays(outcomes)
    chosen = [
        o
        for o in outcomes
        if (failed and isinstance(o, FailedRun)) or (superseded and o.superseded)
    ]
    for name in set(wanted) - set(strays):
        if not (found := runs_called(name, outcomes)):
            raise unknown_name("run", name, [*strays, *(o.name for o in outcomes[-30:])])
        if len({outcome.name for outcome in found}) > 1:
            raise UserError(f"'{name}' could be {' or '.join(o.name for o in found)}.")
        chosen += found
    names = {o.name if isinstance(o, FailedRun) else o.folder.name for o in chosen}
    return sorted(names | {name for name in strays if failed or name in wanted})
