"""Track runs while a sweep goes on, so that the UI fills as they end."""

from __future__ import annotations

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Self

from concrete_bench.errors import UserError, one_line
from concrete_bench.results.store import FailedRun, Store
from concrete_bench.tracking.backend import Backend
from concrete_bench.tracking.settings import quiet_mlflow

if TYPE_CHECKING:
    from concrete_bench.results.result import Result
    from concrete_bench.tracking.tracker import Tracker

_SECONDS_BEFORE_RETRY = 30


class BackgroundTracker:
    """Its faults are silent, because the command tracks everything once more at its end."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.notes: list[str] = []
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

    def submit(self, outcome: Result | FailedRun) -> None:
        self._thread.submit(self._track, outcome)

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
        self.notes += tracker.notes
        return tracker


@contextmanager
def tracking(store: Store) -> Iterator[Tracker]:
    """Open the tracker, and explain whatever goes wrong with it."""
    try:
        with quiet_mlflow():
            from concrete_bench.tracking.tracker import Tracker

            yield Tracker(store)
    except Exception as error:
        backend = Backend.of(store)
        cause = one_line(error).replace(backend.uri, backend.shown)[:300]
        raise UserError(
            f"The results are safe in {store.root}, but MLflow at {backend.shown} failed "
            f"({cause}). Once it works, the same command tracks them without fitting again."
        ) from None
