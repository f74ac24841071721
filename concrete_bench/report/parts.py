"""Ask every Report plugin for its items, and draw their figures."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from concrete_bench.errors import one_line
from concrete_bench.evaluation.specification import digest
from concrete_bench.plugin.registry import registry
from concrete_bench.report.drawing import draw_once
from concrete_bench.report.interface import Report
from concrete_bench.report.items import Figure, Item, Table, Text
from concrete_bench.results.keys import plugins_digest, scoring_digest
from concrete_bench.results.result import DERIVED, Result


@dataclass(frozen=True)
class Drawn:
    title: str
    caption: str
    svg: Path
    inches: float


@dataclass
class Section:
    title: str
    #: 2 for a comparison or a data set, 3 for a run; 0 for the opening, which has no heading.
    level: int = 0
    warnings: list[str] = field(default_factory=list)
    items: list[Item | Drawn] = field(default_factory=list)


def slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", text).strip("-")[:100] or "untitled"


def report_code() -> str:
    """A hash that changes with any code that can change a figure."""
    plugins = registry()
    core = f"{__package__}.build", f"{__package__}.benchmark"
    return digest(plugins_digest(plugins, Report, *core), scoring_digest(plugins))


def gather(
    ask: Callable[[Report], Iterable[Item]], figure_folder: Path | None, simulated: bool
) -> list[Item | Drawn]:
    """Collect items. A plugin that raises is named on the page and stops no other."""
    items: list[Item | Drawn] = []
    for report in sorted(registry().every(Report), key=lambda report: report.order):
        try:
            for item in ask(report):
                if isinstance(item, Table) and simulated:
                    frame = item.frame.assign(origin="simulated")
                    items.append(replace(item, title=f"{item.title} (SIMULATED)", frame=frame))
                elif not isinstance(item, Figure):
                    items.append(item)
                elif figure_folder is not None:
                    svg = draw_once(replace(item, name=slug(item.name)), figure_folder, simulated)
                    items.append(Drawn(item.title, item.caption, svg, item.size[0]))
        except Exception as error:
            items.append(Text(f"The report plugin {report.name} failed", one_line(error)))
    return items


def run_part(result: Result, figures: bool) -> list[Item | Drawn]:
    folder = _figure_folder(result) if figures else None
    return gather(lambda report: report.for_run(result), folder, result.request.simulated)


def drawn_figures(result: Result) -> list[Path]:
    # Hashing the report's code takes a second, which a sweep without figures is spared.
    has_any = any((result.folder / DERIVED).glob("figures-*"))
    return sorted(_figure_folder(result).glob("*.png")) if has_any else []


def _figure_folder(result: Result) -> Path:
    return result.folder / DERIVED / f"figures-{report_code()}"
