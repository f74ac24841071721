"""A benchmark's leaderboard: its tables, its figure and the sentence to cite."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from concrete_bench import PALETTE, Comparison, Figure, Item, Leaderboard, Table, Text, p_text
from concrete_bench_standard.reports.axes import GREY, name_rows, rows_height

if TYPE_CHECKING:
    import matplotlib.figure

_MAX_OWN_MODELS_DRAWN = 12
_TICKS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1, 1.2, 1.5, 2, 3, 4, 6, 10)
_MARKERS = "osD^v<>PX"


def items(comparisons: Sequence[Comparison]) -> Iterator[Item]:
    """Yield the citation, leaderboard, figure and paired tests of each benchmark that was run."""
    for board in Leaderboard.of(run for comparison in comparisons for run in comparison.runs):
        title = board.protocol.title
        for place, paragraph in enumerate([*board.citations, *board.notes]):
            yield Text("" if place else f"The {title}", paragraph)
        if not board.tasks:
            continue
        yield _leaderboard(board)
        if board.citations:
            yield Figure(
                f"{title} leaderboard",
                "Scores on the benchmark",
                partial(_draw, board),
                "Large dots are scores, with their 95% intervals, and small marks are single "
                "tasks. Your models are in orange, and the references in blue. The scale "
                f"stops at {_TICKS[0]} and {_TICKS[-1]}.",
                (7.0, 0.6 + 1.35 * rows_height(_drawn(board)["model"] + " (yours)")),
            )
        yield from _paired_tests(board)
        yield _references(board)


def _leaderboard(board: Leaderboard) -> Table:
    """Return the table of each model's overall score and its RMSE on each task."""
    protocol = board.protocol
    # With spaces, a long heading can wrap.
    headings = {task: task.replace("_", " ") for task in board.tasks}
    table = board.table.rename(columns={"low": "95% from", "high": "to", **headings})
    if not table["note"].any():
        table = table.drop(columns="note")
    return Table(
        f"{protocol.title} leaderboard",
        "Leaderboard",
        _with_blanks(table),
        f"The score is the geometric mean over all {len(protocol.tasks)} tasks of the RMSE "
        f"relative to {protocol.baseline}'s, so lower is better. Each task's column has the RMSE "
        f"on unseen mixes, as the mean of {protocol.repeats} repeats.",
    )


def _paired_tests(board: Leaderboard) -> Iterator[Table]:
    """Yield the tables of paired tests against the references, overall and by task.

    By task, each reference gets a column, as a row for each would fill pages.
    """
    tests, title = board.paired_tests, board.protocol.title
    is_overall = ~tests["task"].isin(board.tasks)
    if is_overall.any():
        overall = tests[is_overall].drop(columns="task").assign(p=tests["p"].map(p_text))
        yield Table(
            f"{title} overall tests",
            "Your models against each reference, over all tasks",
            _with_blanks(overall.rename(columns={"low": "95% from", "high": "to"})),
            "The ratio is your model's score over the reference's, and the verdict is on your "
            "model. Whole mixes are resampled. Intervals and p allow for the number of references.",
        )
    by_task = tests[~is_overall].assign(p=tests["p"].map(p_text))
    by_task["cell"] = [f"{test.ratio:.2f} {test.verdict}" for test in by_task.itertuples()]
    grids = by_task.pivot_table(["cell", "p"], ["model", "task"], "reference", "first", sort=False)
    order = board.table.query("entry == 'reference'")["model"]
    yield Table(
        f"{title} task tests",
        "Your models against each reference, by task",
        grids["cell"][order].reset_index(),
        "Each cell has your model's RMSE over the reference's, and the verdict on your model.",
        detail=True,
    )
    yield Table(
        f"{title} task p-values",
        "The p-values of those verdicts",
        grids["p"][order].reset_index(),
        "From a paired test on the mixes' squared errors, corrected for all pairs of models "
        "within that task.",
        detail=True,
    )


def _references(board: Leaderboard) -> Text:
    """Return the options and library versions that produced each reference's predictions."""
    lines = []
    for name, reference in board.references.items():
        options = ", ".join(f"{key}={value}" for key, value in reference.options.items())
        software = ", ".join(f"{key} {value}" for key, value in reference.versions.items())
        lines.append(f"{name}: {options or 'no options'}\n  {software}")
    title = "What made the references' stored predictions"
    return Text(title, "\n".join(lines), preformatted=True, detail=True)


def _with_blanks(table: pd.DataFrame) -> pd.DataFrame:
    """Replace NaN by None, which is shown as a blank and not as an undefined score."""
    return table.astype(object).where(table.notna(), None)


def _drawn(board: Leaderboard) -> pd.DataFrame:
    """Return the leaderboard's rows to plot: every reference, and the user's best models."""
    scored = board.table.dropna(subset="score")
    is_reference = scored["entry"] == "reference"
    return scored[is_reference | ((~is_reference).cumsum() <= _MAX_OWN_MODELS_DRAWN)]


def _draw(board: Leaderboard, page: matplotlib.figure.Figure) -> None:
    axes, table, baseline = page.subplots(), _drawn(board), board.protocol.baseline
    is_own, place = (table["entry"] != "reference").to_numpy(), np.arange(len(table))
    errors = table[board.tasks]
    ratios = errors / errors[~is_own & (table["model"] == baseline)].iloc[0]
    # One wild task must not squeeze all the others into a corner.
    ratios, scores = (
        values.clip(_TICKS[0], _TICKS[-1]) for values in (ratios, table[["low", "score", "high"]])
    )
    for number, task in enumerate(board.tasks):
        marker = _MARKERS[number % len(_MARKERS)]
        axes.plot(
            ratios[task], place + 0.3, marker, c=GREY, mfc="none", ms=3.5, mew=0.6, label=task
        )
    colours = [PALETTE[1] if own else PALETTE[0] for own in is_own]
    axes.hlines(place, scores["low"], scores["high"], colours, lw=2)
    axes.scatter(scores["score"], place, 32, colours, zorder=3)
    axes.axvline(1, color="black", lw=0.6)
    name_rows(axes, table["model"] + np.where(is_own, " (yours)", ""))
    axes.set_xscale("log")
    axes.set_xticks(_TICKS, [f"{tick:g}" for tick in _TICKS])
    drawn = ratios.join(scores)
    axes.set_xlim(drawn.min(axis=None) / 1.1, drawn.max(axis=None) * 1.1)
    axes.minorticks_off()
    axes.set_xlabel(f"RMSE relative to {baseline}'s (lower is better)")
    axes.grid(axis="x", color="#e3e7eb")
    page.legend(loc="outside lower center", ncols=4, handletextpad=0.1, columnspacing=1)
