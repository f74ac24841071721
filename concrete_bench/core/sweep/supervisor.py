"""Hydra's task function: it has a worker process fit one run, and records how that ended."""

from __future__ import annotations

import json
import math
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from concrete_bench.core.processes import kill_descendants, own_process_group
from concrete_bench.core.store.requests import StudySettings
from concrete_bench.core.store.store import Store
from concrete_bench.errors import UserError, cause_of
from concrete_bench.notes import Note

#: The ending of the file that a job leaves in the progress folder when its run has ended.
ENDED = ".ended"
# Tables this small gain nothing from threaded BLAS, and its sums depend on the thread count.
_SINGLE_THREADED = ("OMP", "OPENBLAS", "MKL", "BLIS")
_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Supervisor:
    """The task function of a sweep. It is pickled for every job, so it holds no data."""

    store: Store
    #: Each run's name and the file of its data, by position in the launch.
    runs: tuple[tuple[str, Path], ...]
    #: The files hashed in each run's key. A worker could find others, as a model may add to its
    #: ``sys.path``.
    hashed_files: Mapping[str, frozenset[str]]
    #: The folder where each job writes its progress, for the command's process to read.
    progress_folder: Path
    settings: StudySettings
    #: The number of runs in the whole sweep.
    sweep_size: int
    #: The number of threads that numba may use in the worker.
    threads: int
    #: Plugins that the worker cannot import, packed.
    local_plugins: bytes

    def __call__(self, position: int) -> str:
        """Have one run fitted, and return its name or raise UserError with why it failed.

        The cause is raised as well as stored, since the disk may be too full to hold it.
        """
        name, data_file = self.runs[position]
        try:
            # Another command may be fitting this very run: wait for it, and reuse its result.
            with self.store.lock(name):
                cause = self._supervise(name, data_file)
                if cause is None:
                    self.store.clear_failure(name)
                else:
                    with suppress(OSError):
                        self.store.save_failure(name, cause)
        except OSError as error:
            cause = cause_of(error)
        with suppress(OSError):
            (self.progress_folder / f"{name}{ENDED}").touch()
        if cause is not None:
            raise UserError(cause)
        return name

    def has_ended(self, name: str) -> bool:
        """Return whether a run's job has marked it as ended, finished or not."""
        return (self.progress_folder / f"{name}{ENDED}").exists()

    def _supervise(self, name: str, data_file: Path) -> Note | None:
        """Have the worker fit a run, and return the cause of any failure."""
        worker, limit = _live_worker(self.threads), self.settings.time_limit or math.inf
        order = {
            "root": str(self.store.root),
            "name": name,
            "data_file": str(data_file),
            "hashed_files": sorted(self.hashed_files[name]),
            "progress_file": str(self.progress_folder / name),
            "settings": self.settings.model_dump(),
            "sweep_size": self.sweep_size,
            "local_plugins": self.local_plugins.hex(),
        }
        deadline, is_stored = math.inf, False
        try:
            worker.send(order)
            while (message := worker.receive(deadline)) is not None:
                if message["event"] == "ended":
                    if not message["is_reusable"]:
                        stop_worker()
                    return message["cause"] and Note.from_dict(message["cause"])
                is_stored = message["event"] == "stored"
                # Saving is timed anew, so that fits which used up the limit are not lost.
                deadline = math.inf if is_stored else time.monotonic() + limit
        except TimeoutError:
            stop_worker()
            request = self.store.request(name)
            has_trials = request is not None and self.store.trials(request).exists()
            kept = " Its finished trials are kept for the next attempt." if has_trials else ""
            return Note(f"It exceeded the time limit of {limit:g} s.{kept}", "time_limit")
        except BaseException:
            stop_worker()
            raise
        code = worker.process.wait()
        return None if is_stored else _cause_of_death(code)


def _cause_of_death(code: int) -> Note:
    """Return the note that explains the exit code of a worker that died."""
    if code == -signal.SIGTERM:
        return Note(
            "It was stopped from outside, as by scancel or a cluster's time limit.", "stopped"
        )
    how = f"exit code {code}" if code >= 0 else f"signal {signal.Signals(-code).name}"
    message = f"Its worker process died with {how}: a crash in the model, or too little memory."
    return Note(message, "worker_died")


class _Worker:
    """A worker process, whose messages a thread reads."""

    def __init__(self, threads: int) -> None:
        limits = {f"{library}_NUM_THREADS": "1" for library in _SINGLE_THREADED}
        limits |= {"VECLIB_MAXIMUM_THREADS": "1", "NUMBA_NUM_THREADS": str(threads)}
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "concrete_bench.core.sweep.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | limits,
            # Ctrl-C is for the command, which must not take it for a crash of the model.
            **own_process_group(),
        )
        self._messages: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()

    def send(self, order: dict[str, Any]) -> None:
        # ``receive`` reports a dead worker. On Windows the error here is not a BrokenPipeError.
        with suppress(OSError):
            print(json.dumps(order), file=self.process.stdin, flush=True)

    def receive(self, deadline: float) -> dict[str, Any] | None:
        """Return the next message, or None if the process has died."""
        # On Windows, Ctrl-C interrupts neither a read from a pipe nor a long wait.
        while time.monotonic() < deadline:
            with suppress(queue.Empty):
                return self._messages.get(timeout=_POLL_SECONDS)
        raise TimeoutError

    def kill(self) -> None:
        if self.process.poll() is None:
            kill_descendants(self.process.pid)  # A model may have started processes of its own.
            self.process.kill()
        self.process.wait()
        assert self.process.stdin
        with suppress(OSError):
            self.process.stdin.close()

    def _read(self) -> None:
        assert self.process.stdout
        with self.process.stdout as lines:
            for line in lines:
                with suppress(ValueError):  # What Python's own start-up printed is no message.
                    self._messages.put(json.loads(line))
        self._messages.put(None)


_worker: _Worker | None = None


def stop_worker() -> None:
    """Kill this process's worker, if it has one."""
    global _worker
    if _worker is not None:
        _worker.kill()
    _worker = None


def _live_worker(threads: int) -> _Worker:
    """Return this process's worker, starting one if none is alive.

    It is kept from job to job, since starting it costs more than a small fit.
    """
    global _worker
    if _worker is None or _worker.process.poll() is not None:
        stop_worker()
        _worker = _Worker(threads)
    return _worker
