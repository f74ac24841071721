"""Write a leaderboard into a Markdown page, with its figure beside it."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import pandas as pd

from concrete_bench.benchmark.leaderboard import Leaderboard
from concrete_bench.core.files import write_text
from concrete_bench.errors import UserError
from concrete_bench.report.drawing import draw_once
from concrete_bench.report.leaderboard import tables
from concrete_bench.report.leaderboard.figure import error_against_time

START, END = "<!-- Written by concrete-bench leaderboard. -->", "<!-- End of the leaderboard. -->"
# Within a word, an underscore is no markup.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


def write_page(board: Leaderboard, path: Path) -> None:
    """Write the leaderboard between the page's two marks, or make a new page of it."""
    if path.suffix.lower() != ".md":
        raise UserError("The page must be an .md file.", code="output_type")
    text = path.read_text("utf-8") if path.exists() else f"{START}{END}\n"
    before, _, rest = text.partition(START)
    _, has_end, after = rest.partition(END)
    if not has_end:
        raise UserError(
            f"{path} exists, and has no place for the leaderboard. Choose another name, or put "
            f"these two lines in it:\n{START}\n{END}",
            code="output_exists",
        )
    picture = path.with_suffix(".png")
    if picture.exists() and not path.exists():
        raise UserError(f"{picture} exists. Choose another name.", code="output_exists")
    write_text(path, f"{before}{START}\n\n{markdown(board, picture.name)}\n\n{END}{after}")
    if figure := error_against_time(board):
        with TemporaryDirectory() as folder:
            drawn = draw_once(figure, Path(folder), simulated=False)
            shutil.copyfile(drawn.svg.with_suffix(".png"), picture)


def markdown(board: Leaderboard, picture: str) -> str:
    """Return the leaderboard's sections. ``picture`` is the name of its figure's file."""
    return "\n\n".join(_blocks(board, picture))


def _blocks(board: Leaderboard, picture: str) -> Iterator[str]:
    yield escaped(tables.legend(board))
    if notes := board.notes:
        yield "\n".join(f"- {escaped(note)}" for note in notes)
    titles = {track: escaped(board.protocol.tracks[track].title) for track in board.tracks}
    for track, title in titles.items():
        yield f"### On {title}"
        yield escaped(tables.datasets_of(board, track))
        yield _table(tables.ranking(board, track), texts=1)
    if figure := error_against_time(board):
        yield f"### {figure.title}"
        yield f"![{figure.title}]({quote(picture)})"
        yield f"*{figure.caption}*"
    yield "### What each entry was developed on"
    yield _table(tables.origins(board), texts=3)
    yield "### RMSE by task"
    for track, title in titles.items():
        yield f"On {title}:"
        yield _table(tables.errors_by_task(board, track), texts=1)


def _table(cells: pd.DataFrame, texts: int) -> str:
    """Return a table whose first ``texts`` columns are set left, and the others right."""
    header, *rows = (f"| {' | '.join(map(escaped, row))} |" for row in [cells, *cells.to_numpy()])
    return "\n".join([header, "|" + "---|" * texts + "--:|" * (cells.shape[1] - texts), *rows])


def escaped(text: str) -> str:
    r"""Return text on one line, with nothing that Markdown would take for markup or HTML.

    >>> print(escaped("random_forest | _b_\n<i>"))
    random_forest \| \_b\_ \<i\>
    """
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
