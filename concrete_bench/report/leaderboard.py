"""The tables that end a study, for a terminal and for a notebook."""

from __future__ import annotations

import html
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from concrete_bench.results.comparison import Comparison

_MOST_ROWS = 30


@dataclass(frozen=True, eq=False)
class _Board:
    title: str
    cells: pd.DataFrame
    notes: list[str] = field(default_factory=list)


def print_leaderboards(comparisons: Sequence[Comparison], out: Console) -> None:
    for board in _boards(comparisons):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        table.add_column(board.cells.columns[0], overflow="fold")
        for name in board.cells.columns[1:]:
            table.add_column(name, justify="right", no_wrap=True)
        for row in board.cells.to_numpy():
            table.add_row(*map(Text, row))
        out.print(f"\n{board.title}", style="bold")
        out.print(table, soft_wrap=False)
        for note in board.notes:
            out.print(f"Note: {note}", style="yellow")
    if legend := _legend(comparisons):
        out.print("", *legend, sep="\n")


def leaderboards_as_html(comparisons: Sequence[Comparison], notes: Sequence[str]) -> str:
    def paragraphs(lines: Sequence[str]) -> str:
        return "".join(f"<p>{html.escape(line)}</p>" for line in lines)

    boards = "".join(
        f"<p><b>{html.escape(board.title)}</b></p>"
        + board.cells.to_html(index=False, border=0)
        + paragraphs(board.notes)
        for board in _boards(comparisons)
    )
    # Those classes keep Jupyter from typesetting a name that has dollar signs.
    body = boards + paragraphs([*_legend(comparisons), *notes])
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def _boards(comparisons: Sequence[Comparison]) -> Iterator[_Board]:
    for comparison in comparisons:
        yield _ranking(comparison)
        for label, repeats in comparison.pooled.items():
            if not (scores := repeats.sensitivity).empty:
                cells = scores.set_index("without").map(_number).reset_index()
                yield _Board(f"Sensitivity of {label}; the report has that of every run", cells)
                break


def _ranking(comparison: Comparison) -> _Board:
    shown = dict(list(comparison.pooled.items())[:_MOST_ROWS])
    is_chosen = all(repeats.first.request.metrics for repeats in shown.values())
    metrics = [m.name for m in comparison.metrics() if m.headline or is_chosen]
    rows = []
    for label, repeats in shown.items():
        scores, row = repeats.scores, {"model": label}
        for name in metrics:
            row[name] = _number(scores.test[name]) if name in scores.test else ""
            if name == "rmse" and comparison.is_repeated:
                row["±"] = _number(repeats.rmse_spread) if len(repeats.runs) > 1 else ""
        row["unphysical"] = "/".join(f"{share:.0%}" for share in scores.broken_rules.values())
        if comparison.is_repeated:
            row["repeats"] = str(len(repeats.runs))
        rows.append(row | {"run": repeats.first.request.key[:8]})
    notes = list(dict.fromkeys(text for repeats in shown.values() for text in repeats.warnings))
    if len(shown) > 1:
        notes += comparison.erratic_notes
        if not comparison.is_flattered and comparison.best.label != rows[0]["model"]:
            notes.append(f"The safer choice is not the first. {comparison.best.reason}")
    if hidden := len(comparison.models) - len(shown):
        notes.insert(0, f"{hidden} more are not shown.")
    title = f"{comparison.title}: held-out rows, errors in {comparison.data.unit}"
    return _Board(title, pd.DataFrame(rows), notes)


def _legend(comparisons: Sequence[Comparison]) -> list[str]:
    lines = []
    if any(comparison.is_repeated for comparison in comparisons):
        lines.append("Scores are means over the repeats, ± their SD. The run is the first repeat.")
    if any(result.scores.broken_rules for c in comparisons for result in c.results):
        lines.append(
            "unphysical: mixes whose predicted strength falls with age / rises with water."
        )
    return lines


def _number(value: float) -> str:
    return f"{value:.3f}".replace("nan", "undefined")
