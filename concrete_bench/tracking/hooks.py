"""The hooks that log runs in MLflow: each as it ends, and all once more after the sweep."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from concrete_bench.core.interfaces import hookimpl

if TYPE_CHECKING:
    from concrete_bench.core.sweep.events import Listener
    from concrete_bench.core.sweep.execute import Sweep


@hookimpl
def concrete_bench_during_sweep(sweep: Sweep) -> AbstractContextManager[Listener]:
    """Log each run as it ends, so that the UI fills while the sweep goes on."""
    from concrete_bench.tracking.publish import BackgroundTracker

    return BackgroundTracker(sweep.store, sweep.emit)


@hookimpl(trylast=True)
def concrete_bench_after_sweep(sweep: Sweep) -> None:
    """Bring MLflow up to date with the whole results folder."""
    from concrete_bench.tracking.publish import track_folder

    track_folder(sweep.store, sweep.present, sweep.emit, sweep.outcomes)
