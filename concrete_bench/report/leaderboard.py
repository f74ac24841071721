"""The tables that end a study, for a terminal and for a notebook."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import pandas as pd
from rich.console import Console

from concrete_bench.benchmark.leaderboard import Leaderboard
from concrete_bench.report.benchmark import benchmark_tables
from concrete_bench.report.text_table import TextTable, paragraphs
from concrete_bench.results.comparison import Comparison

_MOST_ROWS = 30


def print_leaderboards(
    comparisons: Sequence[Comparison], benchmarks: Sequence[Leaderboard], out: Console
) -> None:
    for board in _boards(comparisons):
        board.print(out)
    if legend := legend_of(comparisons):
        out.print("", *legend, sep="\n")
    for benchmark in () if out.quiet else benchmarks:
        for table in benchmark_tables(benchmark):
            table.print(out)


def leaderboards_as_html(
    comparisons: Sequence[Comparison], benchmarks: Sequence[Leaderboard], notes: Sequence[str]
) -> str:
    body = "".join(board.as_html() for board in _boards(comparisons))
    body += paragraphs(legend_of(comparisons))
    body += "".join(table.as_html() for b in benchmarks for table in benchmark_tables(b))
    # Those classes keep Jupyter from typesetting a name that has dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}{paragraphs(notes)}</div>'


def _boards(comparisons: Sequence[Comparison]) -> Iterator[TextTable]:
    for comparison in comparisons:
        yield ranking_table(comparison)
        for label, repeats in comparison.pooled.items():
            if not (scores := repeats.sensitivity).empty:
                cells = scores.set_index("without").map(_number).reset_index()
                yield TextTable(f"Sensitivity of {label}; the report has that of every run", cells)
                break


def ranking_table(comparison: Comparison) -> TextTable:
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
    return TextTable(title, pd.DataFrame(rows), notes)


def legend_of(comparisons: Sequence[Comparison]) -> list[str]:
    lines = []
    if any(comparison.is_repeated for comparison in comparisons):
        lines.append("Scores are means over the repeats, ± their SD. The run is the first repeat.")
    if any(result.scores.broken_rules for c in comparisons for result in c.results):
        lines.append(
            "unphysical: mixes whose predicted strength falls with age / rises with water."
        )
    return lines


def _number(value: float) -> str:
    return (f"{value:#.3g}" if 1e-9 < abs(value) < 0.01 else f"{value:.3f}").replace(
        "nan", "undefined"
    )
