"""Present a design: as tables of text, and as a folder with its request, figure and page."""

from __future__ import annotations

import json
import textwrap
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import pandas as pd

from concrete_bench.core.evaluation.specification import digest
from concrete_bench.core.files import rename
from concrete_bench.core.store.store import Store
from concrete_bench.design.answer.design import Design, write_sheet
from concrete_bench.design.footprints import FOOTPRINTS
from concrete_bench.notes import Note
from concrete_bench.prediction.answers import LOWER_BOUND
from concrete_bench.report.drawing import draw_once
from concrete_bench.report.interface import PALETTE, Figure, Table, Text
from concrete_bench.report.page import render
from concrete_bench.report.sections import RenderedFigure, RenderedTable, Section, slug
from concrete_bench.report.text_tables import TextTable

if TYPE_CHECKING:
    import matplotlib.figure


DESIGN_FORMAT = 1
PAGE, REQUEST = "index.html", "request.json"

_GREY = "#9aa3ab"
_LONGEST_LINE = 24


def save_design(design: Design, store: Store) -> Design:
    """Write a design's folder in the store, and return the design with its ``folder`` set.

    The folder's name has a hash of its contents, so one that exists is never written again.
    """
    request = design.request
    tables = {
        "mixes": design.mixes,
        "batch": design.batch,
        "rules": design.rules,
        "front": design.front,
        "tested": design.tested,
        "factors": design.factors,
    }
    facts = {
        "format": DESIGN_FORMAT,
        "run": design.run.name,
        "origin": design.run.data.origin,
        "request": request.model_dump(mode="json", exclude_defaults=True),
        "summary": design.summary,
        "notes": design.notes,
    }
    key = digest(facts, [table.to_csv() for table in tables.values()])[:8]
    kind = "trials" if request.trials else ""
    words = [design.run.data.name, request.strength, *request.exposure, kind]
    folder = store.designs / f"{slug(' '.join(words))[:50]}-{key}"
    with store.lock(f"design-{key}"):
        if not folder.exists():
            store.designs.mkdir(exist_ok=True)
            with TemporaryDirectory(dir=store.state) as aside:
                (draft := Path(aside, key)).mkdir()
                (draft / REQUEST).write_text(
                    json.dumps(facts, indent=2, ensure_ascii=False), "utf-8"
                )
                for name, table in tables.items():
                    marks = {"origin": "simulated"} if design.simulated and name != "mixes" else {}
                    if len(table):
                        write_sheet(table.assign(**marks), draft / f"{name}.csv")
                (draft / PAGE).write_text(_page(design, draft), "utf-8")
                rename(draft, folder)
    return replace(design, folder=folder)


def text_tables(design: Design) -> list[TextTable]:
    """Return the batch weights and the rules, as tables for a terminal."""
    mark = " (from SIMULATED data)" if design.simulated else ""
    rules = formatted_rules(design)
    sources = [f"[{n}] {source}" for n, source in enumerate(rules["source"].unique(), 1)]
    brief = rules.assign(source=[f"[{n + 1}]" for n in pd.factorize(rules["source"])[0]])
    batch = TextTable(f"Batch weights for a cubic metre{mark}", design.batch)
    if rules.empty:
        return [batch]
    return [batch, TextTable(_rules_title(design), brief, footer=sources)]


def formatted_rules(design: Design) -> pd.DataFrame:
    """Return the design's rules as a table of text, with rounded numbers."""
    rows = [
        (
            f"{rule.rule} ({rule.unit})" if rule.unit else rule.rule,
            f"{rule.sense} {rule.limit:.4g}",
            f"{rule.value:.4g}" if abs(rule.value) > 1e-6 else "0",
            f"{round(rule.slack, 3):.3g}",
            "binds" if rule.binds else "",
            rule.source,
        )
        for rule in design.rules.itertuples()
    ]
    return pd.DataFrame(rows, columns=["rule", "limit", "value", "slack", "", "source"])


def draw_trade_off(design: Design, folder: Path) -> RenderedFigure | None:
    """Draw the trade-off chart into ``folder``. Return None if the design has no front."""
    footprint = "cost" if design.request.minimise == "cost" else "co2"
    if footprint not in design.front:
        return None
    return draw_once(_trade_off_figure(design, footprint), folder, design.simulated)


def _rules_title(design: Design) -> str:
    return f"Rules, for {'the first trial' if design.request.trials else 'the recommended mix'}"


def _table(title: str, frame: pd.DataFrame, caption: str = "") -> RenderedTable:
    return RenderedTable.of(Table(title, title, frame, caption))


def _page(design: Design, folder: Path) -> str:
    """Return the design's HTML page, and draw its chart into ``folder``."""
    opening = Section("", items=[Text("", sentence) for sentence in design.summary])
    if design.simulated:
        warning = Note("This design rests on SIMULATED data. Do not cast it.", "simulated")
        opening.warnings = [warning]
    opening.items += [_table("Batch weights for a cubic metre", design.batch)]
    if len(design.rules):
        opening.items += [_table(_rules_title(design), formatted_rules(design))]
    opening.items += filter(None, [draw_trade_off(design, folder)])
    opening.items += [Text("Notes", f"The model is that of the run {design.run.name}.")]
    opening.items += [Text("", note.replace("`", "")) for note in design.notes]
    caption = "The CO₂ is that of the ingredients alone, without haulage or the plant."
    opening.items += [_table("Materials", design.factors, caption)]
    kind = "Trial mixes" if design.request.trials else "Mix design"
    return render(
        [opening], title=f"{kind}: {' '.join([design.request.strength, *design.request.exposure])}"
    )


def _trade_off_figure(design: Design, footprint: str) -> Figure:
    """Return the chart of a footprint against strength, with the front and the tested mixes."""
    name, origin = FOOTPRINTS[footprint], design.run.data.origin
    caption = (
        f"The line gives the least {name} that was found for each assured strength, under all the "
        f"other rules; front.csv lists its mixes. A tested mix stands at its {origin} strength, "
        "with no margin for doubt, so it may lie to the right of the line."
    )
    draw = partial(_draw, design=design, footprint=footprint)
    return Figure("trade_off", f"Trade-off between {name} and strength", draw, caption, (6.8, 4.3))


def _draw(page: matplotlib.figure.Figure, design: Design, footprint: str) -> None:
    axes, front, best = page.subplots(), design.front, design.best_tested

    def points(x: Any, y: Any, label: str, colour: str, **look: Any) -> None:
        look.setdefault("marker", "o")
        axes.plot(
            x, y, label=textwrap.fill(label, _LONGEST_LINE), color=colour, linestyle="none", **look
        )

    for meets, tested in design.tested.dropna(subset="measured").groupby("meets_request"):
        label, fill = ("tested, met the request", "full") if meets else ("tested", "none")
        points(tested["measured"], tested[footprint], label, _GREY, fillstyle=fill, markersize=3.5)
    if len(best):
        points(best["measured"], best[footprint], "best tested", PALETTE[2], marker="D")
    marker = "." if len(front) < 10 else ""
    axes.plot(front[LOWER_BOUND], front[footprint], marker=marker, label="assured, at best")
    axes.axvline(design.required, color="black", linestyle=":", linewidth=1, label="required")
    for (_, mix), marker in zip(design.mixes.iterrows(), "*os^", strict=False):
        look: dict[str, Any] = (
            {"markersize": 13, "zorder": 3} if marker == "*" else {"markerfacecolor": "white"}
        )
        points(mix[LOWER_BOUND], mix[footprint], mix.iloc[0], PALETTE[1], marker=marker, **look)
    axes.set_xlabel(
        f"Strength (MPa): assured for a design, {design.run.data.origin} for a tested mix"
    )
    axes.set_ylabel(f"{FOOTPRINTS[footprint]} ({design.footprint_units[footprint]})")
    page.legend(loc="outside right upper")
