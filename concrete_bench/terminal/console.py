"""Print a sweep's events, for a terminal, a log or a notebook."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from concrete_bench.core.sweep import events
from concrete_bench.notes import Remedy
from concrete_bench.terminal.commands import in_terminal

if TYPE_CHECKING:
    from concrete_bench.core.store.result import Result

_SECONDS_BETWEEN_LINES = 20
_MOST_ACTIVITIES = 2


def console(quiet: bool = False) -> Console:
    """Return a console that ignores markup in text, and wraps no lines in a file or notebook."""
    is_terminal = sys.stdout.isatty()
    return Console(
        markup=False,
        emoji=False,
        highlight=False,
        soft_wrap=True,
        width=None if is_terminal else 250,
        force_jupyter=False,
        # Jupyter's kernel sets FORCE_COLOR, but cannot redraw a progress bar.
        force_terminal=False if _in_notebook() else None,
        quiet=quiet,
    )


class Printer:
    """A listener that prints each event of a sweep, with a progress bar in a terminal.

    ``word`` words each remedy. If ``quiet``, nothing but failures is printed.
    """

    def __init__(self, word: Callable[[Remedy], str], quiet: bool = False) -> None:
        self._word, self._out = word, console(quiet)
        self._bar = Progress(
            BarColumn(20),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
            console=self._out,
            transient=True,
            disable=not self._out.is_terminal,
        )
        self._total = self._ended = 0
        self._last_line = time.monotonic()

    def __call__(self, event: events.Event) -> None:
        match event:
            case events.Planned(runs, to_fit, reused):
                self._out.print(f"{runs} run(s): {to_fit} to fit, {reused} finished.")
                self._start_bar(to_fit)
            case events.Progressed(activities):
                self._show_activities(activities)
            case events.RunEnded(outcome):
                self._ended += 1
                record = getattr(outcome, "record", None)
                ending = "FAILED" if record is None else f"done in {record.seconds:.1f} s"
                self._out.print(f"[{self._ended}/{self._total}] {outcome.name}: {ending}")
            case events.FittingEnded():
                self._bar.stop()
            case events.Scored(results):
                self._print_rankings(results)
            case events.Noted(note):
                self._out.print(f"Note: {note.in_words(self._word)}", style="yellow")
            case events.Published(title, place, how_to_open):
                self._out.print(f"{title}: {place}")
                if how_to_open:
                    # Only a command can open it, so even a caller in Python is given the command.
                    self._out.print(f"  {in_terminal(how_to_open)}")
            case events.RunFailed(name, cause, log):
                print(f"FAILED {name}: {cause.in_words(self._word)}", file=sys.stderr)
                if log:
                    print(f"  Details: {log}", file=sys.stderr)

    def _start_bar(self, total: int) -> None:
        self._total, self._ended, self._last_line = total, 0, time.monotonic()
        self._task = self._bar.add_task("starting", total=total)
        if total:
            self._bar.start()

    def _show_activities(self, activities: Mapping[str, str]) -> None:
        """Update the progress bar or, where there is none, print a line now and then."""
        shown = list(activities.items())[:_MOST_ACTIVITIES]
        text = "; ".join(f"{name}: {activity}" for name, activity in shown)
        self._bar.update(self._task, completed=self._ended, description=text)
        if self._bar.disable and time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._out.print(f"  {text or 'waiting for jobs to start'}")
            self._last_line = time.monotonic()

    def _print_rankings(self, results: Sequence[Result]) -> None:
        from concrete_bench.report.text_tables import print_rankings

        # A notebook shows the study itself.
        if not (self._out.quiet or _in_notebook()):
            print_rankings(results, self._out, self._word)
            self._out.print()


def _in_notebook() -> bool:
    """Return whether the program runs in a Jupyter notebook."""
    return Console().is_jupyter
