"""Rankings and leaderboards as tables of text, for a terminal, a notebook and the app."""

from __future__ import annotations

import html
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from concrete_bench.benchmark.interface import is_benchmark_run
from concrete_bench.benchmark.leaderboard import Leaderboard
from concrete_bench.core.comparison.ranking import Comparison, compare
from concrete_bench.core.data.production import PRODUCTION_CHANGE
from concrete_bench.core.store.result import Result
from concrete_bench.notes import Note, Remedy, in_prose, python_notes
from concrete_bench.report.leaderboard import tables

_MOST_ROWS = 30


@dataclass(frozen=True, eq=False)
class TextTable:
    """A titled table of formatted cells, with notes, that can be printed or shown as HTML."""

    title: str
    cells: pd.DataFrame
    notes: Sequence[str] = ()
    #: Lines after the notes, which are not shown as warnings.
    footer: Sequence[str] = ()

    def print(self, out: Console, word: Callable[[Remedy], str] = in_prose) -> None:
        out.print(f"\n{self.title}", style="bold")
        notes = list(map(Note.of, self.notes))
        for note in (note for note in notes if note.code == PRODUCTION_CHANGE):
            out.print(note.in_words(word), style="bold yellow")
        if not self.cells.empty:
            out.print(self._for_terminal(), soft_wrap=False)
        for note in (note for note in notes if note.code != PRODUCTION_CHANGE):
            out.print(f"Note: {note.in_words(word)}", style="yellow")
        for line in self.footer:
            out.print(line)

    def _for_terminal(self) -> Table:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        table.add_column(self.cells.columns[0], overflow="fold")
        for name in self.cells.columns[1:]:
            table.add_column(name, justify="right", no_wrap=True)
        for row in self.cells.to_numpy():
            table.add_row(*map(Text, row))
        return table

    def as_html(self) -> str:
        table = "" if self.cells.empty else self.cells.to_html(index=False, border=0)
        lines = _paragraphs([*python_notes(self.notes), *self.footer])
        return f"<p><b>{html.escape(self.title)}</b></p>{table}{lines}"


def print_rankings(results: Sequence[Result], out: Console, word: Callable[[Remedy], str]) -> None:
    """Print the ranking of each comparison among these runs, and any benchmark's leaderboard."""
    comparisons = _outside_benchmarks(compare(results))
    for table in _comparison_tables(comparisons):
        table.print(out, word)
    if legend := legend_of(comparisons):
        out.print("", *legend, sep="\n")
    for benchmark in Leaderboard.of(results):
        for table in benchmark_tables(benchmark):
            table.print(out, word)


def leaderboards_as_html(
    comparisons: Sequence[Comparison], boards: Sequence[Leaderboard], notes: Sequence[str]
) -> str:
    """Return the rankings, the benchmarks' tables and some notes as HTML for a notebook."""
    comparisons = _outside_benchmarks(comparisons)
    body = "".join(board.as_html() for board in _comparison_tables(comparisons))
    body += _paragraphs(legend_of(comparisons))
    body += "".join(table.as_html() for b in boards for table in benchmark_tables(b))
    # Those classes keep Jupyter from typesetting a name that has dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}{_paragraphs(notes)}</div>'


def ranking_table(comparison: Comparison) -> TextTable:
    """Return a comparison's models as a table of held-out scores, with their warnings."""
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
        shares = (scores.broken_rules.get(check) for check in comparison.checks)
        row["unphysical"] = "/".join("-" if share is None else f"{share:.0%}" for share in shares)
        if comparison.is_repeated:
            row["repeats"] = str(len(repeats.runs))
        rows.append(row | {"run": repeats.first.request.key[:8]})
    notes: list[str] = list(
        dict.fromkeys(text for repeats in shown.values() for text in repeats.warnings)
    )
    if len(shown) > 1:
        notes += comparison.erratic_notes
        if not comparison.has_leakage and comparison.best.label != rows[0]["model"]:
            message = f"The safer choice is not the first. {comparison.best.reason}"
            notes.append(Note(message, "safer_choice"))
    if hidden := len(comparison.models) - len(shown):
        notes.insert(0, Note(f"{hidden} more are not shown.", "rows_not_shown"))
    title = f"{comparison.title}: held-out rows, errors in {comparison.data.unit}"
    return TextTable(title, pd.DataFrame(rows), notes)


def legend_of(comparisons: Sequence[Comparison]) -> list[str]:
    """Return the lines that explain the rankings' columns for repeats and unphysical mixes."""
    lines = []
    if any(comparison.is_repeated for comparison in comparisons):
        lines.append("Scores are means over the repeats, ± their SD. The run is the first repeat.")
    for checks in dict.fromkeys(" / ".join(comparison.checks) for comparison in comparisons):
        if checks:
            lines.append(f"unphysical: mixes whose prediction {checks.replace('_', ' ')}.")
    return lines


def _outside_benchmarks(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """Return the comparisons but a benchmark's, whose dozens of tables its leaderboard sums up."""
    return [c for c in comparisons if not is_benchmark_run(c.results[0])]


def _comparison_tables(comparisons: Sequence[Comparison]) -> Iterator[TextTable]:
    """Yield each comparison's ranking, and the sensitivity of its first model that has one."""
    for comparison in comparisons:
        yield ranking_table(comparison)
        for label, repeats in comparison.pooled.items():
            if not (scores := repeats.sensitivity).empty:
                cells = scores.set_index("without").map(_number).reset_index()
                yield TextTable(f"Sensitivity of {label}; the report has that of every run", cells)
                break


def _paragraphs(lines: Sequence[str]) -> str:
    """Return lines of text as escaped HTML paragraphs."""
    return "".join(f"<p>{html.escape(line)}</p>" for line in lines)


def _number(value: float) -> str:
    """Format a score to three decimals, or to three significant digits if it is small."""
    text = f"{value:#.3g}" if 1e-9 < abs(value) < 0.01 else f"{value:.3f}"
    return text.replace("nan", "undefined")


def benchmark_tables(board: Leaderboard) -> Iterator[TextTable]:
    """Yield the paired tests of each of the user's models, and then each track's ranking.

    The rankings come last, so that they are on the screen when a command ends.
    """
    protocol, shown = board.protocol, []
    for model in tables.own_models(board):
        title = f"The RMSE of your {model} relative to"
        by_task = tables.against_baseline(board, model)
        shown.append(TextTable(f"{title} that of {protocol.baseline}, by task", by_task))
        overall = tables.against_references(board, model)
        shown.append(TextTable(f"{title} each reference's, over all tasks", overall))
    for track in board.tracks:
        title = f"Leaderboard on {protocol.tracks[track].title}"
        shown.append(TextTable(title, tables.ranking(board, track)))
        if board.paired_tests.empty and board.table["score"].isna().all():
            shown.append(TextTable(f"RMSE on {track}", tables.errors_by_task(board, track)))
    yield from (table for table in shown if not table.cells.empty)
    footer = [tables.legend(board)] if board.table["score"].notna().any() else []
    footer += [f"To cite: {sentence}" for sentence in board.citations]
    yield TextTable(f"The {protocol.title}", pd.DataFrame(), board.notes, footer)
