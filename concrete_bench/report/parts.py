"""Ask the Report plugins for their items, draw and cache them, and store the report's options."""

from __future__ import annotations

import json
import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from operator import methodcaller
from pathlib import Path
from typing import Literal, get_args

from concrete_bench.core.comparison.lookup import runs_called
from concrete_bench.core.data.rows import Data
from concrete_bench.core.evaluation.specification import Frozen, digest
from concrete_bench.core.files import write_text
from concrete_bench.core.registry import registry
from concrete_bench.core.store.keys import plugins_digest, scoring_digest
from concrete_bench.core.store.result import DERIVED, Result
from concrete_bench.core.store.store import Store
from concrete_bench.errors import UserError, one_line, unknown_name
from concrete_bench.report.drawing import cached_drawing, draw_once
from concrete_bench.report.interface import Figure, Item, Report, Table, Text
from concrete_bench.report.sections import RenderedFigure, RenderedTable, Shown

_ITEMS = "items.json"
_KINDS = {kind.__name__: kind for kind in get_args(Shown)}


@dataclass(frozen=True)
class ReportPart:
    """The items that some Report plugins give for one run, comparison, data set or study."""

    #: Calls one of a plugin's ``for_`` methods.
    ask: Callable[[Report], Iterable[Item]]
    reports: Sequence[Report]
    #: The cache folder. Its name changes with all that the figures depend on.
    folder: Path
    simulated: bool
    #: Whether the text and tables depend on nothing more, and so are cached with the figures.
    caches_all_items: bool = True

    def items(self, draw: bool) -> list[Shown]:
        """Return the items, from the cache if they are there.

        If ``draw`` is false, slow plugins are skipped and only cached figures are included.
        """
        if (kept := self._read_cache()) is not None:
            return kept
        items: list[Shown] = []
        is_whole = draw and self.caches_all_items
        for report in (report for report in self.reports if draw or not report.is_slow):
            try:
                for item in self.ask(report):
                    items += self._shown(item, draw)
            except Exception as error:  # A failing plugin is named on the page, and stops no other.
                failed = "is left out" if isinstance(error, UserError) else "failed"
                items.append(Text(f"The report plugin {report.name} {failed}", one_line(error)))
                is_whole = False
        if is_whole:
            self._write_cache(items)
        return items

    def _shown(self, item: Item, draw: bool) -> list[Shown]:
        """Return an item as plain values in a list, which is empty for an undrawn figure."""
        if isinstance(item, Table):
            return [RenderedTable.of(item, self.simulated)]
        if not isinstance(item, Figure):
            return [item]
        if draw:
            return [draw_once(item, self.folder, self.simulated)]
        return list(filter(None, [cached_drawing(item, self.folder)]))

    def _write_cache(self, items: Sequence[Shown]) -> None:
        records = [(type(item).__name__, asdict(item)) for item in items]
        write_text(self.folder / _ITEMS, json.dumps(records, default=lambda path: path.name))

    def _read_cache(self) -> list[Shown] | None:
        """Return the cached items, or None if they or any of their figures are missing."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            records = json.loads((self.folder / _ITEMS).read_bytes())
            items = [self._relocated(_KINDS[kind](**fields)) for kind, fields in records]
            drawings = (item.svg for item in items if isinstance(item, RenderedFigure))
            if all(svg.exists() and svg.with_suffix(".png").exists() for svg in drawings):
                return items
        return None

    def _relocated(self, item: Shown) -> Shown:
        """Return a cached item with its figure's path in the cache folder, which may have moved."""
        if isinstance(item, RenderedFigure):
            return replace(item, svg=self.folder / Path(item.svg).name)
        return item


def reports(on_request: bool = False) -> list[Report]:
    """Return the Report plugins in their order: the usual ones, or else those shown on request."""
    found = (report for report in registry().every(Report) if report.on_request == on_request)
    return sorted(found, key=lambda report: report.order)


def report_code() -> str:
    """Return a hash that changes with any code that can change a figure."""
    plugins = registry()
    return digest(plugins_digest(plugins, Report), scoring_digest(plugins))


def table_digest(data: Data) -> str:
    """Return a hash of all that the report can show of a data set.

    Unlike ``Data.digest``, it covers the display names and the single specimens.
    """
    return digest(data.digest, data.description_digest, data.file_digest)


def run_part(
    result: Result, hook: str = "for_run", asked: Sequence[Report] | None = None
) -> ReportPart:
    """Return the part that calls ``for_run`` or ``for_best`` of the plugins, for one run."""
    asked = reports() if asked is None else asked
    facts = [report.name for report in asked], result.request.metrics, table_digest(result.data)
    folder = result.folder / DERIVED / f"figures-{digest(hook, *facts, report_code())}"
    return ReportPart(methodcaller(hook, result), asked, folder, result.request.simulated)


def drawn_figures(result: Result) -> list[Path]:
    """Return the PNG files of a run's figures that are already drawn and up to date."""
    # A sweep without figures is spared the hashing of the report's code.
    if not any((result.folder / DERIVED).glob("figures-*")):
        return []
    folders = (run_part(result, hook).folder for hook in ("for_run", "for_best"))
    return [path for folder in folders for path in sorted(folder.glob("*.png"))]


def discard_others(folders: Iterable[Path], used: set[Path]) -> None:
    """Delete those of the folders that are not ``used``."""
    for folder in set(folders) - used:
        shutil.rmtree(folder, ignore_errors=True)


class ReportOptions(Frozen):
    """The user's requests for optional parts and explanations, which last from report to report."""

    format: Literal[1] = 1
    #: Report plugins that are shown on request.
    parts: tuple[str, ...] = ()
    #: Runs to explain as the best are, each by its model, name or hash.
    explained: tuple[str, ...] = ()

    @classmethod
    def read(cls, store: Store) -> ReportOptions:
        """Return a results folder's stored options, or the defaults."""
        with suppress(FileNotFoundError, ValueError):
            return cls.model_validate_json(_options_file(store).read_bytes())
        return cls()

    def runs_to_explain(self, results: Sequence[Result]) -> set[str]:
        """Return the names of the results that ``explained`` matches."""
        return {run.name for wanted in self.explained for run in runs_called(wanted, results)}


def change_report_options(
    store: Store,
    results: Sequence[Result],
    parts: Sequence[str],
    explain: Sequence[str],
    without: Sequence[str],
) -> None:
    """Check the names, add ``parts`` and ``explain`` to the options, and drop ``without``."""
    options = ReportOptions.read(store)
    optional = [report.name for report in reports(on_request=True)]
    for name in parts:
        if name not in optional:
            raise unknown_name("optional part of the report called", name, optional)
    for name in explain:
        if not runs_called(name, results):
            raise unknown_name("current run of", name, {run.spec.model.name for run in results})
    for name in without:
        if name not in (asked := [*options.parts, *options.explained]):
            raise unknown_name("earlier request for", name, asked)
    changed = ReportOptions(
        parts=tuple(sorted({*options.parts, *parts} - {*without})),
        explained=tuple(sorted({*options.explained, *explain} - {*without})),
    )
    if changed != options:
        write_text(_options_file(store), changed.model_dump_json())


def _options_file(store: Store) -> Path:
    return store.state / "report_wishes.json"
