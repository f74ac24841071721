"""Follow running jobs through the notes that they leave, whichever machine they are on."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from concrete_bench.sweep.supervisor import ENDED

_POLL_SECONDS = 0.25
#: Sets the seconds between the lines of progress that go to a file.
INTERVAL_VARIABLE = "CONCRETE_BENCH_PROGRESS_SECONDS"


@contextmanager
def watching(
    board: Path, total: int, console: Console, on_end: Callable[[str], str]
) -> Iterator[None]:
    """Show progress. ``on_end`` gets each run's name as it ends, and returns a line to print."""
    bar = Progress(
        BarColumn(20),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    task, stop, ended = bar.add_task("starting", total=total), threading.Event(), set[str]()
    interval = float(os.environ.get(INTERVAL_VARIABLE, 20))

    def look() -> str:
        names = {path.name for path in board.iterdir()}
        for name in sorted({n.removesuffix(ENDED) for n in names if n.endswith(ENDED)} - ended):
            ended.add(name)
            console.print(f"[{len(ended)}/{total}] {on_end(name)}")
        running = sorted(name for name in names - ended if not name.endswith(ENDED))
        return "; ".join(f"{n}: {(board / n).read_text('utf-8', 'replace')}" for n in running[:2])

    def follow() -> None:
        last_line = time.monotonic()
        while True:
            is_last = stop.wait(_POLL_SECONDS)
            with suppress(OSError):
                activity = look()
                bar.update(task, completed=len(ended), description=activity)
                if bar.disable and time.monotonic() - last_line > interval:
                    console.print(f"  {activity or 'waiting for jobs to start'}")
                    last_line = time.monotonic()
            if is_last:
                return

    thread = threading.Thread(target=follow, daemon=True)
    with bar:
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
