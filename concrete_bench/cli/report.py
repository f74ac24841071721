"""Rebuild the report from stored results, without refitting."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING

from concrete_bench.cli.common import add_results_argument, console, existing_store

if TYPE_CHECKING:
    from rich.console import Console

    from concrete_bench.results.result import Result
    from concrete_bench.results.store import FailedRun, Store


def add_arguments(parser: ArgumentParser) -> None:
    add_results_argument(parser)
    parser.add_argument("--no-figures", action="store_true", help="write text and tables only")


def execute(options: Namespace) -> int:
    from concrete_bench.report.build import build_report
    from concrete_bench.tracking.background import BackgroundTracker, tracking

    store = existing_store(options)
    with BackgroundTracker(store):
        build_report(store, figures=not options.no_figures, force=True)
    console().print(f"Report: {store.root / 'report' / 'index.html'}")
    with tracking(store) as tracker:
        tracker.track(store.outcomes(), restore=False)
    return 0


def publish(
    store: Store,
    outcomes: Sequence[Result | FailedRun],
    best: Result | None,
    report: bool,
    figures: bool,
    out: Console,
) -> None:
    """End a sweep: write the report, then bring MLflow up to date with the whole folder."""
    from concrete_bench.report.build import build_report
    from concrete_bench.tracking.background import tracking

    folder = store.root / "report"
    fingerprint = build_report(store, figures) if report else None
    if fingerprint:
        out.print(f"\nReport: {folder / 'index.html'}")
    asked = {outcome.request.name for outcome in outcomes}
    with tracking(store) as tracker:
        tracker.track(outcomes)
        tracker.track(store.outcomes(skip=asked), restore=False)
        if fingerprint and best:
            tracker.attach_report(best, folder, fingerprint)
        out.print(f"MLflow: {tracker.backend.shown} (open it with `concrete-bench ui`)")
