"""Build ``report/`` from stored results, without refitting."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby
from operator import methodcaller
from pathlib import Path

from joblib import Parallel, cpu_count, delayed

from concrete_bench.evaluation.specification import digest
from concrete_bench.plugin.local import adopt_local_plugins, pack_local_plugins
from concrete_bench.report.items import Table
from concrete_bench.report.page import render, template_digest
from concrete_bench.report.parts import (
    Drawn,
    Section,
    drawn_figures,
    gather,
    report_code,
    run_part,
    slug,
)
from concrete_bench.results.comparison import Comparison, compare
from concrete_bench.results.currency import Outcome, current, review
from concrete_bench.results.present_rows import PresentRows
from concrete_bench.results.result import Result
from concrete_bench.results.store import FailedRun, Store
from concrete_bench.system.atomic import replace_contents
from concrete_bench.system.processes import joblib_pool_options

#: Report plugins below this order open the page; the others' study-wide items close it.
OPENING = 50
#: Beyond this many runs, only the best few get a section of their own.
MOST_RUNS_IN_DETAIL, _BEST_FEW = 40, 10
_FEWEST_RUNS_FOR_PROCESSES = 5


def build_report(store: Store, present: PresentRows, figures: bool, force: bool = False) -> None:
    """Write the report unless it is up to date."""
    with store.lock("report"):
        every = review(store.outcomes(), present)
        outcomes, left_out = current(every), _left_out(store, every)
        fingerprint = (
            f"{_contents_digest(store, every)} {digest(figures, report_code(), template_digest())}"
        )
        if not force and _written(store) == fingerprint:
            return
        comparisons = compare(outcome for outcome in outcomes if isinstance(outcome, Result))
        cache = store.state / "figures" if figures else None
        sections = _sections(comparisons, cache)
        failures = [outcome for outcome in outcomes if isinstance(outcome, FailedRun)]
        simulated = sorted({c.data.name for c in comparisons if c.data.simulated})
        draft = store.state / "drafts" / "report"
        _write(sections, render(sections, failures, left_out, simulated), draft)
        _stamp(store).unlink(missing_ok=True)
        replace_contents(store.report, draft)
        used = {i.svg.parent for s in sections for i in s.items if isinstance(i, Drawn)}
        for unused in set(cache.glob("*")) - used if cache else ():
            shutil.rmtree(unused)
        _stamp(store).write_text(fingerprint)


def current_report(store: Store, outcomes: Sequence[Outcome]) -> tuple[Path, str] | None:
    """Give the report's folder and its fingerprint, if it shows these runs as they now stand."""
    fingerprint = _written(store)
    is_current = fingerprint.startswith(_contents_digest(store, outcomes))
    return (store.report, fingerprint) if is_current else None


def _stamp(store: Store) -> Path:
    return store.state / "report.txt"


def _written(store: Store) -> str:
    files = (_stamp(store), store.report / "index.html", store.report / "tables.xlsx")
    with suppress(FileNotFoundError):
        return files[0].read_text() if all(path.exists() for path in files) else ""
    return ""


def _contents_digest(store: Store, outcomes: Sequence[Outcome]) -> str:
    shown = current(outcomes)
    rows = {outcome.data.file_digest for outcome in shown if isinstance(outcome, Result)}
    return digest(sorted(map(_identity, shown)), sorted(rows), _left_out(store, outcomes))


def _left_out(store: Store, outcomes: Sequence[Outcome]) -> dict[str, list[str]]:
    """Name, by the reason, every run of the folder that the report does not show."""
    found: dict[str, list[str]] = {}
    for outcome in sorted(outcomes, key=lambda outcome: outcome.name):
        if outcome.superseded:
            found.setdefault(f"SUPERSEDED: {outcome.superseded}", []).append(outcome.name)
    if strays := store.strays(outcomes):
        found["DAMAGED, with no run that can be read; `remove --failed` takes it away"] = strays
    return found


def _identity(outcome: Result | FailedRun) -> str:
    request, cause = outcome.request, outcome.cause if isinstance(outcome, FailedRun) else ""
    return digest(request.key, request.metrics, request.experiments, cause)


def _sections(comparisons: Sequence[Comparison], cache: Path | None) -> list[Section]:
    def folder(scope: str, some: Sequence[Comparison]) -> Path | None:
        runs = [[c.title, *map(_identity, c.runs)] for c in some]
        return cache and cache / digest(scope, runs, report_code())

    def study_part(opening: bool) -> Section:
        items = gather(
            lambda report: (
                report.for_study(comparisons) if (report.order < OPENING) == opening else ()
            ),
            folder("study", comparisons),
            simulated=False,
        )
        return Section("Overview" if opening else "Appendix", 0 if opening else 2, items=items)

    detailed = max(1, _BEST_FEW // max(1, len(comparisons)))
    if sum(len(c.results) for c in comparisons) <= MOST_RUNS_IN_DETAIL:
        detailed = MOST_RUNS_IN_DETAIL
    in_detail = list(dict.fromkeys(r for c in comparisons for r in c.results[:detailed]))
    with _drawing_runs(in_detail if cache else []):
        sections, runs = [study_part(opening=True)], dict[Result, Section]()
        for title, grouped in groupby(comparisons, key=lambda comparison: comparison.data_title):
            group = list(grouped)
            simulated = group[0].data.simulated
            for comparison in group:
                ask = methodcaller("for_comparison", comparison)
                items = gather(ask, folder("comparison", [comparison]), simulated)
                shared = set.intersection(*(set(model.warnings) for model in comparison.models))
                warnings = [text for text in comparison.models[0].warnings if text in shared]
                sections.append(Section(comparison.title, 2, warnings, items))
                for label, repeats in list(comparison.pooled.items())[:detailed]:
                    if repeats.first not in runs:
                        own = [text for text in repeats.warnings if text not in shared]
                        which = ", first repeat" * (len(repeats.runs) > 1)
                        sections.append(Section(f"{comparison.title}: {label}{which}", 3, own))
                        runs[repeats.first] = sections[-1]
            data_folder = cache and cache / digest(title, group[0].data.digest, report_code())
            items = gather(methodcaller("for_data", group), data_folder, simulated)
            sections.append(Section(f"{title}: the data", 2, items=items))
        sections.append(study_part(opening=False))
    for result, section in runs.items():
        section.items = run_part(result, figures=cache is not None)
    return sections


@contextmanager
def _drawing_runs(results: Sequence[Result]) -> Iterator[None]:
    """While the block runs, let other processes draw the runs whose jobs drew nothing."""
    undrawn = [Result(r.folder, r.record, r.request) for r in results if not drawn_figures(r)]
    if len(undrawn) < _FEWEST_RUNS_FOR_PROCESSES or cpu_count() == 1:
        yield
        return
    processes, plugins = min(cpu_count(), len(undrawn) // 2), pack_local_plugins()
    with joblib_pool_options() as options:
        pool = Parallel(processes, return_as="generator", batch_size=1, **options)
        drawing = pool(delayed(_draw_run)(result, plugins) for result in undrawn)
        yield
        list(drawing)


def _draw_run(result: Result, local_plugins: bytes) -> None:
    adopt_local_plugins(local_plugins)
    run_part(result, figures=True)


def _write(sections: list[Section], page: str, draft: Path) -> None:
    from concrete_bench.report.exports import write_tables

    shutil.rmtree(draft, ignore_errors=True)
    (draft / "figures").mkdir(parents=True)
    tables = []
    for section in sections:
        place = draft / "figures" / slug(section.title)
        if place.exists():
            place = place.with_name(f"{place.name}-{digest(section.title)[:6]}")
        for item in section.items:
            if isinstance(item, Table):
                tables.append((section.title, item))
            elif isinstance(item, Drawn):
                place.mkdir(exist_ok=True)
                for path in (item.svg, item.svg.with_suffix(".png")):
                    shutil.copyfile(path, place / path.name)
    write_tables(tables, draft / "tables", draft / "tables.xlsx")
    (draft / "index.html").write_text(page, encoding="utf-8")
