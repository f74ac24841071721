"""The hooks that draw each run's figures, and write the report when a sweep ends."""

from __future__ import annotations

from typing import TYPE_CHECKING

from concrete_bench.benchmark.interface import is_benchmark_run
from concrete_bench.core.interfaces import hookimpl

if TYPE_CHECKING:
    from concrete_bench.core.store.requests import StudySettings
    from concrete_bench.core.store.result import Result
    from concrete_bench.core.sweep.execute import Sweep

# In a large sweep of quick runs, drawing would take most of the time. The report draws the best.
_SECONDS_WORTH_FIGURES = 10.0


@hookimpl
def concrete_bench_after_store(result: Result, settings: StudySettings, runs: int) -> None:
    """Draw a run's figures, so that the report need not."""
    if not settings.figures or is_benchmark_run(result):
        return
    from concrete_bench.report.outline import MOST_RUNS_IN_DETAIL
    from concrete_bench.report.parts import run_part

    if runs <= MOST_RUNS_IN_DETAIL or result.record.seconds >= _SECONDS_WORTH_FIGURES:
        run_part(result).items(draw=True)


# First, so that MLflow and other plugins find the report written.
@hookimpl(tryfirst=True)
def concrete_bench_after_sweep(sweep: Sweep) -> None:
    """Write the report of the whole results folder."""
    if sweep.settings.report:
        from concrete_bench.report.build import publish_report

        figures = sweep.settings.figures
        publish_report(sweep.store, sweep.present, "all" if figures else "kept", sweep.emit)
