"""Choose the runs that a user wants to be rid of."""

from __future__ import annotations

from collections.abc import Sequence

from concrete_bench.errors import UserError, unknown_name
from concrete_bench.results.currency import Outcome
from concrete_bench.results.lookup import runs_called
from concrete_bench.results.store import FailedRun, Store


def runs_to_remove(
    store: Store, outcomes: Sequence[Outcome], wanted: Sequence[str], failed: bool, superseded: bool
) -> dict[str, str]:
    """Give each one's folder, by the run's name. One wrong or ambiguous name stops all."""
    if not (wanted or failed or superseded):
        raise UserError("Name the runs to remove, or choose --failed or --superseded.")
    strays = store.strays(outcomes)
    chosen = [outcome for outcome in outcomes if superseded and outcome.superseded]
    chosen += [outcome for outcome in outcomes if failed and isinstance(outcome, FailedRun)]
    for name in set(wanted) - set(strays):
        if not (found := runs_called(name, outcomes)):
            raise unknown_name("run", name, [*strays, *(o.name for o in outcomes[-30:])])
        # Repeats go together.
        if len({(o.request.spec.digest_without_seeds, bool(o.superseded)) for o in found}) > 1:
            raise UserError(f"'{name}' could be {' or '.join(o.name for o in found)}.")
        chosen += found
    folders = {o.name: o.name if isinstance(o, FailedRun) else o.folder.name for o in chosen}
    return dict(
        sorted((folders | {name: name for name in strays if failed or name in wanted}).items())
    )
