"""Build ``report/`` from stored results, without refitting."""

from __future__ import annotations

import pickle
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from concrete_bench.core.comparison.ranking import compare
from concrete_bench.core.evaluation.specification import digest
from concrete_bench.core.files import replace_contents
from concrete_bench.core.local_plugins import adopt_local_plugins, pack_local_plugins
from concrete_bench.core.processes import joblib_pool_options
from concrete_bench.core.store.result import DERIVED, Result
from concrete_bench.core.store.staleness import Outcome, PresentRows, current, review
from concrete_bench.core.store.store import FailedRun, Store
from concrete_bench.core.sweep.events import Listener, Published
from concrete_bench.report.outline import Outline, OutlineSection
from concrete_bench.report.parts import (
    ReportOptions,
    discard_others,
    drawn_figures,
    report_code,
    run_part,
)
from concrete_bench.report.sections import FileNames, RenderedFigure, Section, subject_slug

#: Which figures to draw. ``kept`` renews those that the report already has, and adds none.
Figures = Literal["all", "kept", "none"]
_FEWEST_RUNS_FOR_PROCESSES = 5


def build_report(store: Store, present: PresentRows, figures: Figures, force: bool = False) -> None:
    """Write the report unless it is up to date."""
    with store.lock("report"):
        every, options = review(store.outcomes(), present), ReportOptions.read(store)
        choices = digest(figures, options.model_dump(), report_code())
        fingerprint = f"{_contents_digest(store, every)} {choices}"
        if not force and _written_fingerprint(store) == fingerprint:
            return
        outcomes, cache = current(every), store.state / "figures"
        comparisons = compare(outcome for outcome in outcomes if isinstance(outcome, Result))
        entries = list(Outline(comparisons, options, cache).entries())
        _fill(entries, figures, store)

        from concrete_bench.report.exports import write_files
        from concrete_bench.report.page import render

        sections = [entry.section for entry in entries]
        names, draft = FileNames(sections), store.root / ".report"
        failures = [outcome for outcome in outcomes if isinstance(outcome, FailedRun)]
        simulated = sorted({c.data.name for c in comparisons if c.data.simulated})
        shutil.rmtree(draft, ignore_errors=True)
        write_files(sections, names, draft)
        page = render(sections, names, failures, _left_out(store, every), simulated)
        (draft / "index.html").write_text(page, encoding="utf-8")
        _fingerprint_file(store).unlink(missing_ok=True)
        replace_contents(store.report, draft)
        _discard_unused(entries, cache)
        _fingerprint_file(store).write_text(fingerprint)


def publish_report(
    store: Store, present: PresentRows, figures: Figures, listener: Listener, force: bool = False
) -> None:
    """Write the report unless it is up to date, and tell the listener where it is."""
    build_report(store, present, figures, force)
    listener(Published("Report", str(store.report / "index.html")))


def current_report(store: Store, outcomes: Sequence[Outcome]) -> tuple[Path, str] | None:
    """Return the report's folder and fingerprint, or None if it is out of date for these runs."""
    fingerprint = _written_fingerprint(store)
    is_current = fingerprint.startswith(_contents_digest(store, outcomes))
    return (store.report, fingerprint) if is_current else None


def _fingerprint_file(store: Store) -> Path:
    """Return the path of the file that holds the written report's fingerprint."""
    return store.state / "report.txt"


def _written_fingerprint(store: Store) -> str:
    """Return the written report's fingerprint; empty if the report is missing or incomplete."""
    files = (_fingerprint_file(store), store.report / "index.html", store.report / "tables.xlsx")
    with suppress(FileNotFoundError):
        return files[0].read_text() if all(path.exists() for path in files) else ""
    return ""


def _contents_digest(store: Store, outcomes: Sequence[Outcome]) -> str:
    """Return a hash of the runs that a report would show, and of those it would leave out."""
    shown = current(outcomes)
    rows = {outcome.data.file_digest for outcome in shown if isinstance(outcome, Result)}
    return digest(sorted(map(_identity, shown)), sorted(rows), _left_out(store, outcomes))


def _left_out(store: Store, outcomes: Sequence[Outcome]) -> dict[str, list[str]]:
    """Return the names of the results that the report does not show, by the reason."""
    found: dict[str, list[str]] = {}
    for outcome in sorted(outcomes, key=lambda outcome: outcome.name):
        if outcome.superseded and isinstance(outcome, Result):
            found.setdefault(f"SUPERSEDED: {outcome.superseded}", []).append(outcome.name)
    if strays := store.strays(outcomes):
        reason = "DAMAGED, with no run that can be read; removing the failed runs takes it away"
        found[reason] = strays
    return found


def _identity(outcome: Result | FailedRun) -> str:
    """Return a hash of all that the report depends on in a run's request and any failure."""
    request, cause = outcome.request, outcome.cause if isinstance(outcome, FailedRun) else ""
    return digest(request.key, request.metrics, request.experiments, cause)


def _fill(entries: Sequence[OutlineSection], figures: Figures, store: Store) -> None:
    """Fill each section with the items of its parts, drawing the figures that are wanted."""

    def is_drawn(section: Section) -> bool:
        had_figures = (store.report / "figures" / subject_slug(section.subject)).is_dir()
        return figures == "all" or (figures == "kept" and had_figures)

    def fill(entry: OutlineSection) -> None:
        items = [item for part in entry.parts for item in part.items(is_drawn(entry.section))]
        entry.section.items = [
            i for i in items if figures != "none" or not isinstance(i, RenderedFigure)
        ]

    with _drawing_runs([e.run for e in entries if e.run and is_drawn(e.section)]):
        for entry in (entry for entry in entries if not entry.run):
            fill(entry)
    for entry in (entry for entry in entries if entry.run):
        fill(entry)


@contextmanager
def _drawing_runs(results: Sequence[Result]) -> Iterator[None]:
    """Draw the figures that runs still lack in other processes, while the block runs."""
    from joblib import Parallel, cpu_count, delayed

    undrawn = [result for result in results if not drawn_figures(result)]
    if len(undrawn) < _FEWEST_RUNS_FOR_PROCESSES or cpu_count() == 1:
        yield
        return
    processes, plugins = min(cpu_count(), len(undrawn) // 2), pack_local_plugins()
    # joblib would pickle them in another thread, while the block fills their data's caches.
    packed = [
        pickle.dumps(Result(r.folder, r.record, r.request, present_data=r.data)) for r in undrawn
    ]
    with joblib_pool_options() as options:
        pool = Parallel(processes, return_as="generator", batch_size=1, **options)
        drawing = pool(delayed(_draw_run)(result, plugins) for result in packed)
        yield
        list(drawing)


def _draw_run(result: bytes, local_plugins: bytes) -> None:
    adopt_local_plugins(local_plugins)
    run_part(pickle.loads(result)).items(draw=True)


def _discard_unused(entries: Sequence[OutlineSection], cache: Path) -> None:
    """Delete the cached figures that the report no longer uses.

    A run that is no longer the best keeps its explanation, as it may lead again.
    """
    runs = [entry.run for entry in entries if entry.run]
    used = {part.folder for entry in entries for part in entry.parts}
    used |= {run_part(run, "for_best").folder for run in runs}
    of_runs = (folder for run in runs for folder in (run.folder / DERIVED).glob("figures-*"))
    discard_others([*cache.glob("*"), *of_runs], used)
