"""Run commands in subprocesses, which outlast a browser's tab but not the app."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil
from pydantic import BaseModel

from concrete_bench.core.files import write_text
from concrete_bench.core.processes import kill_descendants, own_process_group
from concrete_bench.core.store.result import Result, StoredNote
from concrete_bench.core.sweep import events
from concrete_bench.notes import Note

_SECONDS_TO_STOP = 5


class Job:
    """One ``concrete-bench`` command, with its progress and its output in a folder."""

    def __init__(self, arguments: Sequence[str], folder: Path) -> None:
        self.arguments, self.was_stopped = list(arguments), False
        self._log, self._progress_file = folder / "output.log", folder / "progress.json"
        self._started = time.monotonic()
        module = [sys.executable, "-P", "-m", "concrete_bench.cli.for_app", str(os.getpid())]
        with self._log.open("wb") as output:
            self._process = subprocess.Popen(
                [*module, str(self._progress_file), *arguments],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                env=os.environ | {"PYTHONIOENCODING": "utf-8"},
                **own_process_group(),
            )

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    @property
    def has_failed(self) -> bool:
        return bool(self._process.poll()) and not self.was_stopped

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def progress(self) -> Progress:
        """What the command has reported so far."""
        with suppress(OSError):
            return Progress.model_validate_json(self._progress_file.read_bytes())
        return Progress()

    @property
    def errors(self) -> list[Note]:
        """Why the command failed: the errors that it reported, or else that it crashed."""
        message = (
            f"It ended unexpectedly, with exit code {self._process.poll()}. Details: {self._log}"
        )
        return self.progress.errors or [Note(message, "crashed")]

    def stop(self) -> None:
        """End the command, and then its workers.

        If a worker ended first, the command would record that as a crash of the model.
        """
        if not self.is_running:
            return
        self.was_stopped, helpers = True, []
        with suppress(psutil.NoSuchProcess):
            helpers = psutil.Process(self._process.pid).children()
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_SECONDS_TO_STOP)
        self._process.kill()
        self._process.wait()
        for helper in psutil.wait_procs(helpers, timeout=1)[1]:
            kill_descendants(helper.pid)
            with suppress(psutil.Error):
                helper.kill()


class Progress(BaseModel):
    """How far a command has come. The command writes it to a file, and the app reads it."""

    #: The number of runs to fit; None until they are planned.
    to_fit: int | None = None
    #: The seconds that each ended run took, by its name; None if it failed.
    ended: dict[str, float | None] = {}
    #: What each running run is doing, by its name.
    activities: dict[str, str] = {}
    #: Where the last thing was published: a path or, for ``ui``, its address.
    place: str = ""
    errors: list[StoredNote] = []


class ProgressFile:
    """A listener that keeps a command's ``Progress`` in a file."""

    def __init__(self, path: Path) -> None:
        self._path, self._progress = path, Progress()

    def __call__(self, event: events.Event) -> None:
        match event:
            case events.Planned(to_fit=to_fit):
                self._progress.to_fit = to_fit
            case events.Progressed(activities):
                self._progress.activities = dict(activities)
            case events.RunEnded(outcome):
                seconds = outcome.record.seconds if isinstance(outcome, Result) else None
                self._progress.ended[outcome.name] = seconds
            case events.Published(place=place):
                self._progress.place = place
            case events.RunFailed(name, cause):
                self._progress.errors.append(cause.after(f"FAILED {name}: "))
        self._write()

    def add_error(self, note: Note) -> None:
        """Record an error that no event reports."""
        self._progress.errors.append(note)
        self._write()

    def _write(self) -> None:
        write_text(self._path, self._progress.model_dump_json())
