"""Check entries' files, and list them on the leaderboard.

Each file is scored again from its predictions. With no file, it shows the leaderboard as it is.
To make an entry: concrete-bench run experiment=benchmark model=NAME
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from concrete_bench.cli.common import add_plugins_argument
from concrete_bench.errors import UserError, unknown_name
from concrete_bench.terminal.commands import in_terminal

if TYPE_CHECKING:
    from concrete_bench.benchmark.leaderboard import Leaderboard


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of ``leaderboard`` to its parser."""
    add = parser.add_argument
    add("files", nargs="*", type=Path, metavar="FILE", help="an entry, or a folder of entries")
    add("--page", type=Path, metavar="FILE.md", help="write the leaderboard into a Markdown page")
    add("--benchmark", metavar="NAME", help="its validator, if there are several benchmarks")
    add("--draw-folds", action="store_true", help="draw the folds of a new protocol")
    add_plugins_argument(parser)


def execute(options: Namespace) -> int:
    """Print the leaderboard with the given entries, or draw a protocol's folds."""
    from concrete_bench.benchmark.drawing_folds import draw_folds
    from concrete_bench.benchmark.interface import benchmarks
    from concrete_bench.benchmark.leaderboard import Leaderboard
    from concrete_bench.core.local_plugins import with_local
    from concrete_bench.core.registry import using
    from concrete_bench.report.leaderboard.page import write_page
    from concrete_bench.report.text_tables import benchmark_tables
    from concrete_bench.terminal.console import console

    with using(with_local(options.plugins)):
        known, out = benchmarks(), console()
        benchmark = known[_chosen(options.benchmark, list(known))]
        if options.draw_folds:
            out.print(f"Wrote {draw_folds(benchmark.protocol())}.")
            return 0
        files = list(dict.fromkeys(f for given in options.files for f in _entries_at(given)))
        board = Leaderboard.read(benchmark, files)
        for table in benchmark_tables(board):
            table.print(out, in_terminal)
        out.print("", *_verdicts(board, files), sep="\n")
        if options.page:
            write_page(board, options.page)
            out.print(f"Wrote {options.page}.")
    return 0


def _verdicts(board: Leaderboard, files: list[Path]) -> Iterator[str]:
    """Yield that each file has passed, and what it still lacks to be kept with the others."""
    entries = [contender.entry for contender in board.contenders]
    listed = entries[: len(entries) - len(files)]
    for file, entry in zip(files, entries[len(listed) :], strict=True):
        yield f"{file} follows the protocol, and its predictions give its scores."
        if entry.developed_on is None:
            yield "  Before you add it to the leaderboard, fill in its developed_on."
        if any(other.name == entry.name for other in listed):
            yield f"  Before you add it, change its name: '{entry.name}' is taken."


def _chosen(name: str | None, known: list[str]) -> str:
    """Return the named benchmark, or else the only one."""
    if name is None and len(known) != 1:
        raise UserError(
            f"Choose a benchmark with --benchmark: {', '.join(known) or 'none is installed'}.",
            code="needs_setting",
        )
    if name is not None and name not in known:
        raise unknown_name("benchmark", name, known)
    return name or known[0]


def _entries_at(path: Path) -> list[Path]:
    """Return a file, or the entries in a folder, since Windows' shells expand no *.json."""
    if not (files := sorted(path.glob("*.json")) if path.is_dir() else [path]):
        raise UserError(f"There is no entry in {path}.", code="no_file")
    return files
