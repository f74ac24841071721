"""Open the tracker and bring MLflow up to date, during a sweep and after it."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Self

from concrete_bench.core.store.result import Result
from concrete_bench.core.store.staleness import (
    Outcome,
    PresentRows,
    review_folder,
)
from concrete_bench.core.store.store import FailedRun, Store
from concrete_bench.core.sweep.events import Event, Listener, Noted, Published, RunEnded
from concrete_bench.errors import UserError, one_line
from concrete_bench.notes import Note, Remedy
from concrete_bench.tracking.backend import Backend, quiet_mlflow

if TYPE_CHECKING:
    from concrete_bench.tracking.tracker import Tracker


_SECONDS_BEFORE_RETRY = 30


def track_folder(
    store: Store, present: PresentRows, listener: Listener, asked: Sequence[Outcome] = ()
) -> None:
    """Log and tag every run of a results folder. ``asked`` are the present command's runs."""
    from concrete_bench.report.build import current_report

    outcomes = review_folder(store, present, asked)
    if (report := current_report(store, outcomes)) is None and store.report.exists():
        remedy = Remedy("Renew it", store.command_settings, "report")
        listener(Noted(Note("The report is out of date.", "outdated_report", (), [remedy])))
    with tracking(store) as tracker:
        tracker.track_folder(outcomes, report)
    for note in tracker.notes:
        listener(Noted(note))
    how_to_open = Remedy("To open it", store.command_settings, "ui")
    listener(Published("MLflow", tracker.backend.shown, how_to_open))


@contextmanager
def deleting(store: Store, present: PresentRows, names: Collection[str]) -> Iterator[None]:
    """Delete these runs in MLflow once the block has removed their folders.

    If MLflow cannot be reached, a later command marks them as gone.
    """
    # A run can be deleted only if the ledger lists it as ours.
    with suppress(UserError):
        track_folder(store, present, lambda event: None)
    yield
    with suppress(UserError), tracking(store) as tracker:
        tracker.delete(names)


class BackgroundTracker:
    """A listener that logs each run as it ends, on a thread of its own.

    It ignores errors, because the command tracks everything once more at its end.
    """

    def __init__(self, store: Store, listener: Listener) -> None:
        self.store, self._listener = store, listener
        self._thread = ThreadPoolExecutor(1)
        self._retry_at = 0.0
        self._settings = ExitStack()

    def __enter__(self) -> Self:
        self._settings.enter_context(quiet_mlflow())
        # Importing MLflow and creating its store take seconds, which the first fits can share.
        self._thread.submit(lambda: self._tracker)
        return self

    def __exit__(self, *_: object) -> None:
        # The run being logged is finished first, so that Ctrl-C leaves none RUNNING.
        with self._settings:
            self._thread.shutdown(cancel_futures=True)

    def __call__(self, event: Event) -> None:
        if isinstance(event, RunEnded):
            self._thread.submit(self._track, event.outcome)

    def _track(self, outcome: Result | FailedRun) -> None:
        if time.monotonic() >= self._retry_at:
            try:
                self._tracker.track(outcome)
            except Exception:
                self._retry_at = time.monotonic() + _SECONDS_BEFORE_RETRY

    @cached_property
    def _tracker(self) -> Tracker:
        from concrete_bench.tracking.tracker import Tracker

        tracker = Tracker(self.store)
        for note in tracker.notes:
            self._listener(Noted(note))
        return tracker


@contextmanager
def tracking(store: Store) -> Iterator[Tracker]:
    """Yield a tracker, and turn any error in the block into a UserError about MLflow."""
    try:
        with quiet_mlflow():
            from concrete_bench.tracking.tracker import Tracker

            yield Tracker(store)
    except Exception as error:
        backend = Backend.of(store)
        cause = one_line(error).replace(backend.uri, backend.shown)[:300]
        raise UserError(
            f"The results are safe in {store.root}, but MLflow at {backend.shown} failed "
            f"({cause}). Once it works, the same command tracks them without fitting again.",
            code="tracking_failed",
        ) from None
