"""The report's sections in their order, each with the parts that will fill it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import methodcaller
from pathlib import Path

from concrete_bench.benchmark.interface import is_benchmark_run
from concrete_bench.core.comparison.ranking import Comparison, display_name, unknown_display_names
from concrete_bench.core.evaluation.specification import digest
from concrete_bench.core.interfaces import Validator
from concrete_bench.core.store.result import Result
from concrete_bench.notes import Note
from concrete_bench.report.interface import Report
from concrete_bench.report.leaderboard.part import LeaderboardPart
from concrete_bench.report.parts import (
    ReportOptions,
    ReportPart,
    report_code,
    reports,
    run_part,
    table_digest,
)
from concrete_bench.report.sections import Section

#: Report plugins below this order open the page; the others' study-wide items close it.
OPENING = 50
#: Beyond this many runs, only the best few get a section of their own.
MOST_RUNS_IN_DETAIL, _BEST_FEW = 40, 10


@dataclass
class OutlineSection:
    """A section of the page, with the parts that will fill it and the run that it is about."""

    section: Section
    parts: list[ReportPart] = field(default_factory=list)
    run: Result | None = None


class Outline:
    """Lays out the report's sections for some comparisons, without drawing anything."""

    def __init__(
        self, comparisons: Sequence[Comparison], options: ReportOptions, cache: Path
    ) -> None:
        # A benchmark has dozens of comparisons on public tables, which its leaderboard sums up.
        self._of_benchmarks = [c for c in comparisons if is_benchmark_run(c.results[0])]
        comparisons = [c for c in comparisons if c not in self._of_benchmarks]
        self._comparisons, self._options, self._cache = comparisons, options, cache
        self._explained = options.runs_to_explain([r for c in comparisons for r in c.results])
        is_small = sum(len(c.results) for c in comparisons) <= MOST_RUNS_IN_DETAIL
        self._in_detail = MOST_RUNS_IN_DETAIL if is_small else _BEST_FEW // len(comparisons) or 1
        self._placed: set[Result] = set()

    def entries(self) -> Iterator[OutlineSection]:
        """Yield the sections in order: the verdict, any leaderboard, each data set, the rest."""
        leaderboard = [self._of_study([LeaderboardPart()], self._of_benchmarks)]
        if self._of_benchmarks and not self._comparisons:
            yield OutlineSection(Section("Leaderboard", 0, "Leaderboard"), leaderboard)
            return
        opening = [report for report in reports() if report.order < OPENING]
        yield OutlineSection(
            Section("Verdict", 0, "Verdict"), [self._of_study(opening, self._comparisons)]
        )
        if self._of_benchmarks:
            yield OutlineSection(Section("Leaderboard", 2, "Leaderboard"), leaderboard)
        for _, group in groupby(self._comparisons, key=lambda comparison: comparison.data_title):
            yield from self._of_data_set(list(group))
        closing = (report for report in reports() if report.order >= OPENING)
        for title, alike in groupby(closing, key=lambda r: r.display_name or "Appendix"):
            part = self._of_study(list(alike), self._comparisons)
            yield OutlineSection(Section(title, 2, title), [part])
        for report in reports(on_request=True):
            yield from self._on_request(report)

    def _of_data_set(self, group: Sequence[Comparison]) -> Iterator[OutlineSection]:
        """Yield a data set's sections: the data, its comparisons, the chosen model and the rest."""
        main, data = group[0], group[0].data
        mistyped: list[str] = [
            Note(
                f"The card gives a display name to '{name}', which is no column, model or metric.",
                "unknown_display_name",
            )
            for name in unknown_display_names(data)
        ]
        yield OutlineSection(Section(main.display_title, 2, warnings=mistyped))
        folder = self._cache / digest(main.data_title, table_digest(data), report_code())
        asked = [*reports(), *self._requested(main)]
        part = ReportPart(methodcaller("for_data", group), asked, folder, data.simulated, False)
        yield OutlineSection(Section("The data", 3, f"{main.data_title}: the data"), [part])
        yield self._of_comparison(main, is_folded=False)
        best = main.best.label
        role = "The chosen model" if len(main.models) > 1 else "The model"
        title = f"{role}: {main.display_names[best]}"
        yield self._of_run(main, best, Section(title, 3), is_best=True)
        for comparison in group[1:]:
            yield self._of_comparison(comparison, is_folded=True)
        runs = [entry for comparison in group for entry in self._other_runs(comparison, main)]
        yield from [OutlineSection(Section("Other runs", 3)), *runs] if runs else ()

    def _other_runs(self, comparison: Comparison, main: Comparison) -> Iterator[OutlineSection]:
        """Yield a folded section for each leading or explained run that has none yet."""
        for place, (label, run) in enumerate(comparison.labelled.items()):
            is_best = run.name in self._explained or (comparison is main and place == 0)
            if run not in self._placed and (place < self._in_detail or is_best):
                title = f"{comparison.display_names[label]}, {comparison.split_title}"
                yield self._of_run(comparison, label, Section(title, 4, is_folded=True), is_best)

    def _of_comparison(self, comparison: Comparison, is_folded: bool) -> OutlineSection:
        validator = comparison.results[0].spec.validator.name
        name, split = display_name(Validator, validator, comparison.data), comparison.split_title
        title = f"Validation: {split}" if name == validator else f"{name} ({split})"
        section = Section(title, 3, comparison.title, _shared_warnings(comparison), [], is_folded)
        return OutlineSection(section, [self._comparison_part(comparison, reports())])

    def _of_run(
        self, comparison: Comparison, label: str, section: Section, is_best: bool
    ) -> OutlineSection:
        """Fill in a run's section, and note that the run has been placed."""
        repeats, shared = comparison.pooled[label], _shared_warnings(comparison)
        run = repeats.first
        self._placed.add(run)
        if len(repeats.runs) > 1:
            section.title += ", first repeat"
        section.subject = f"{comparison.title}: {label}"
        section.warnings = [text for text in repeats.warnings if text not in shared]
        asked = self._requested(comparison)
        hooks = ["for_run", "for_best"] if is_best else ["for_run"]
        parts = [run_part(run, hook) for hook in hooks]
        return OutlineSection(
            section, parts + [run_part(run, hook, asked) for hook in hooks if asked], run
        )

    def _on_request(self, report: Report) -> Iterator[OutlineSection]:
        """Yield the sections of an optional report, if any comparison asks for it."""
        if not (asked := [c for c in self._comparisons if report in self._requested(c)]):
            return
        title = report.display_name or report.name
        yield OutlineSection(Section(title, 2))
        for comparison in asked:
            heading = f"{comparison.display_title}, {comparison.split_title}"
            section = Section(heading, 4, f"{comparison.title}: {report.name}", is_folded=True)
            yield OutlineSection(section, [self._comparison_part(comparison, [report])])
        section = Section("As printed", 4, f"{report.name} as printed", is_folded=True)
        yield OutlineSection(section, [self._of_study([report], asked)])

    def _requested(self, comparison: Comparison) -> list[Report]:
        """Return the optional reports that the user or a comparison's experiments ask for."""
        names = {*self._options.parts, *comparison.experiments}
        return [report for report in reports(on_request=True) if report.name in names]

    def _comparison_part(self, comparison: Comparison, asked: Sequence[Report]) -> ReportPart:
        folder = self._folder("comparison", asked, [comparison])
        ask = methodcaller("for_comparison", comparison)
        return ReportPart(ask, asked, folder, comparison.data.simulated)

    def _of_study(self, asked: Sequence[Report], comparisons: Sequence[Comparison]) -> ReportPart:
        folder = self._folder("study", asked, comparisons)
        return ReportPart(methodcaller("for_study", comparisons), asked, folder, False, False)

    def _folder(self, scope: str, asked: Sequence[Report], some: Sequence[Comparison]) -> Path:
        """Return a part's cache folder, named by a hash of its plugins, runs, data and code."""
        runs = [[c.title, table_digest(c.data), *map(_identity, c.runs)] for c in some]
        return self._cache / digest(scope, [report.name for report in asked], runs, report_code())


def _identity(run: Result) -> str:
    """Return a hash of all that the report depends on in a run's request."""
    return digest(run.request.key, run.request.metrics, run.request.experiments)


def _shared_warnings(comparison: Comparison) -> list[str]:
    """Return the warnings that every model of a comparison has."""
    first, *others = (model.warnings for model in comparison.models)
    return [text for text in first if all(text in warnings for warnings in others)]
