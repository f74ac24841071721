"""The table that ends a sweep."""

from __future__ import annotations

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from concrete_bench.results.comparison import Comparison

_MOST_ROWS = 30


def print_leaderboards(comparisons: Sequence[Comparison], out: Console) -> None:
    for comparison in comparisons:
        results = dict(list(comparison.labelled.items())[:_MOST_ROWS])
        is_chosen = all(result.request.metrics for result in results.values())
        metrics = [m.name for m in comparison.metrics() if m.headline or is_chosen]
        table = _table("model", [*metrics, "unphysical", "run"])
        for label, result in results.items():
            scores, broken = result.scores.test, result.scores.broken_rules.values()
            cells = [_number(scores[m]) if m in scores else "" for m in metrics]
            share = "/".join(f"{share:.0%}" for share in broken)
            table.add_row(Text(label), *cells, share, result.request.key[:8])
        out.print(
            f"\n{comparison.title}: held-out rows, errors in {comparison.data.unit}", style="bold"
        )
        out.print(table, soft_wrap=False)
        if hidden := len(comparison.results) - len(results):
            out.print(f"... and {hidden} more.")
        _print_sensitivity(comparison, out)
        for warning in dict.fromkeys(w for result in results.values() for w in result.warnings):
            out.print(f"Note: {warning}", style="yellow")
    if any(result.scores.broken_rules for c in comparisons for result in c.results):
        out.print("\nunphysical: mixes whose predicted strength falls with age / rises with water.")


def _print_sensitivity(comparison: Comparison, out: Console) -> None:
    for label, result in comparison.labelled.items():
        if not (scores := result.table("sensitivity")).empty:
            numbers = scores.select_dtypes("number")
            table = _table("without", list(numbers))
            for without, row in zip(scores["without"], numbers.to_numpy(), strict=True):
                table.add_row(Text(without), *map(_number, row))
            out.print(f"\nSensitivity of {label}; the report has that of every run")
            out.print(table, soft_wrap=False)
            return


def _table(first: str, others: list[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    table.add_column(first, overflow="fold")
    for name in others:
        table.add_column(name, justify="right", no_wrap=True)
    return table


def _number(value: float) -> str:
    return f"{value:.3f}".replace("nan", "undefined")
