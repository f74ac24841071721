"""The process that fits. It takes orders on standard input and answers on standard output."""

from __future__ import annotations

import faulthandler
import json
import logging
import os
import queue
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from concrete_bench.core.local_plugins import adopt_local_plugins
from concrete_bench.core.processes import collect_garbage_seldom, exit_now
from concrete_bench.core.registry import registry
from concrete_bench.core.store.files_read import ReadLog
from concrete_bench.core.store.requests import StudySettings
from concrete_bench.core.store.result import Result
from concrete_bench.core.store.store import Store
from concrete_bench.errors import UserError, cause_of
from concrete_bench.notes import Note

_SECONDS_BETWEEN_UPDATES = 0.5


def main() -> None:
    """Carry out one order after another, until standard input closes."""
    # Private copies, so that a model which prints or reads cannot disturb the exchange.
    orders_in, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    # On Windows the old streams write only to a console, and in its encoding.
    sys.stdout, sys.stderr = (
        os.fdopen(descriptor, "w", 1, "utf-8", "replace", closefd=False) for descriptor in (1, 2)
    )
    faulthandler.enable()
    collect_garbage_seldom()
    # Optuna's line for each trial would bury the model's own words in the log.
    logging.disable(logging.INFO)
    orders: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(orders_in, orders), daemon=True).start()

    def answer(event: str, **details: object) -> None:
        print(json.dumps({"event": event, **details}), file=answers, flush=True)

    reads = ReadLog()
    reads.start()
    while True:
        order, cause = json.loads(orders.get()), None
        reads.imported_in_fits.clear()
        try:
            _carry_out(order, answer, reads)
        except SystemExit as error:
            cause = Note(f"The model tried to exit the program, with code {error.code}.", "exit")
        except BaseException as error:
            cause = cause_of(error)
        # Python runs a module only once, so a later model could use it without being seen to.
        is_reusable = reads.imported_in_fits <= set(order["hashed_files"])
        answer("ended", cause=None if cause is None else cause.to_dict(), is_reusable=is_reusable)


def _listen(source: TextIO, orders: queue.SimpleQueue[str]) -> None:
    """Queue the orders as they arrive, and end the process when their source closes."""
    for line in source:
        orders.put(line)
    # The job's process is gone, and its lock with it: stop at once, even in mid-fit.
    exit_now()


def _carry_out(order: dict[str, Any], answer: Callable[[str], None], reads: ReadLog) -> None:
    """Fit and store the ordered run, unless it is stored already, and then call its hooks."""
    from concrete_bench.core.sweep.run_folder import Job, fit_and_store

    store, name = Store(Path(order["root"])), order["name"]
    settings = StudySettings(**order["settings"])
    progress = _progress_to(Path(order["progress_file"]))
    with _logging_to(store.log(name)):
        adopt_local_plugins(bytes.fromhex(order["local_plugins"]))
        if store.result(name) is None:
            request = store.request(name)
            if request is None:
                raise UserError(
                    f"{store.root} is not reachable from the machine of this job.",
                    code="unreachable_folder",
                )
            answer("started")
            files = Path(order["data_file"]), order["hashed_files"]
            fit_and_store(
                Job(store, request, settings, *files, progress, reads, lambda: answer("fitted"))
            )
        answer("stored")
        if result := store.result(name):
            progress("finishing")
            _after_store(result, settings, order["sweep_size"])


def _after_store(result: Result, settings: StudySettings, runs: int) -> None:
    """Cache a stored run's scores and call its hooks.

    This is done in the worker, where jobs run side by side.
    """
    with suppress(Exception):  # The command will try again, and say what is wrong.
        _ = result.scores
    for hook in registry().hooks("concrete_bench_after_store"):
        try:
            hook(result=result, settings=settings, runs=runs)
        except Exception:  # The result is stored already, so only log the error.
            traceback.print_exc()


def _progress_to(path: Path) -> Callable[[str], None]:
    """Return a function that writes a line of progress to a file, at most twice a second."""
    last = -_SECONDS_BETWEEN_UPDATES

    def progress(text: str) -> None:
        nonlocal last
        if time.monotonic() - last >= _SECONDS_BETWEEN_UPDATES:
            last = time.monotonic()
            with suppress(OSError):
                path.write_text(text, encoding="utf-8")

    return progress


@contextmanager
def _logging_to(path: Path) -> Iterator[None]:
    """Redirect standard output and error, native libraries' too, to a log. Delete an empty log."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    try:
        yield
    except BaseException:
        with suppress(OSError):
            traceback.print_exc()
        raise
    finally:
        with suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
            if not path.stat().st_size:
                path.unlink()


if __name__ == "__main__":
    main()
