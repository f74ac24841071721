"""The part of the report that stands for a benchmark's runs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from concrete_bench.benchmark.leaderboard import Leaderboard
from concrete_bench.core.comparison.ranking import Comparison
from concrete_bench.report.interface import Item, Report, Table, Text
from concrete_bench.report.leaderboard import tables
from concrete_bench.report.leaderboard.figure import error_against_time
from concrete_bench.report.numbers import p_text


class LeaderboardPart(Report):
    """The citation, rankings, figure and paired tests of each benchmark that was run."""

    name = "leaderboard"

    def for_study(self, comparisons: Sequence[Comparison]) -> Iterator[Item]:
        for board in Leaderboard.of(run for comparison in comparisons for run in comparison.runs):
            for place, paragraph in enumerate([*board.citations, *board.notes]):
                yield Text("" if place else f"The {board.protocol.title}", paragraph)
            yield from _rankings(board)
            if figure := error_against_time(board):
                yield figure
            yield from _details(board)


def _rankings(board: Leaderboard) -> Iterator[Table]:
    for track in board.tracks:
        if not (ranking := tables.ranking(board, track)).empty:
            title = f"Leaderboard on {board.protocol.tracks[track].title}"
            caption = tables.datasets_of(board, track)
            caption += f" {tables.legend(board)}" if track == board.tracks[0] else ""
            yield Table(f"leaderboard {track}", title, ranking, caption)


def _details(board: Leaderboard) -> Iterator[Item]:
    verdicts = "Each cell has your model's RMSE over the other's, and the verdict on your model."
    for model in tables.own_models(board):
        if not (overall := tables.against_references(board, model)).empty:
            yield Table("against references", f"{model} against each reference", overall, verdicts)
    for track in board.tracks if board.observed else ():
        title = f"RMSE by task on {board.protocol.tracks[track].title}"
        yield Table(f"errors {track}", title, tables.errors_by_task(board, track), detail=True)
    if not (tests := board.paired_tests).empty:
        tests = tests.assign(p=tests["p"].map(p_text)).astype(object).where(tests.notna(), None)
        caption = "The ratio is your model's error over the reference's."
        yield Table("paired tests", "Every paired test", tests, caption, detail=True)
    yield Table("entries", "What each entry is", tables.origins(board), detail=True)
    yield Text("Options and versions", tables.made_by(board), preformatted=True, detail=True)
