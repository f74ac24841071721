"""Start and end helper processes, so that none is left behind even after ``kill -9``.

Each helper watches the process that it works for.
"""

from __future__ import annotations

import atexit
import gc
import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, NoReturn

import psutil

_POLL_SECONDS = 0.25


@contextmanager
def joblib_pool_options() -> Iterator[dict[str, Any]]:
    """Yield options for ``joblib.Parallel``, whose processes then end with this block."""
    from joblib.externals.loky import get_reusable_executor

    try:
        yield {"initializer": _start_pool_process, "initargs": (os.getpid(),)}
    finally:
        # Left idle in a notebook, they would fit the next study with the code of this one.
        get_reusable_executor(reuse=True).shutdown()


def _start_pool_process(owner_pid: int) -> None:
    # Ctrl-C is for the owner, which then kills the pool. Between two jobs, it would print a trace.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    exit_with(owner_pid)


@cache
def exit_with(pid: int) -> None:
    """Make this process and its descendants end as soon as the process ``pid`` has."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            owner = psutil.Process(pid)
            while owner.is_running() and owner.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_POLL_SECONDS)
        exit_now()

    if pid != os.getpid():
        threading.Thread(target=watch, daemon=True).start()


def own_process_group() -> dict[str, Any]:
    """Return the ``Popen`` options that keep Ctrl-C from reaching a child process.

    Windows has no sessions and ignores a request for one, so there the child gets a process group.
    """
    if group := getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0):
        return {"creationflags": group}
    return {"start_new_session": True}


def exit_now() -> NoReturn:
    """Kill this process's descendants, and exit without any clean-up."""
    kill_descendants(os.getpid())
    os._exit(0)


def kill_descendants(pid: int) -> None:
    """Kill every descendant of a process, except multiprocessing's resource trackers."""
    with suppress(psutil.NoSuchProcess):
        for process in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                # A resource tracker ends by itself, once it has tidied up after the others.
                if not any("resource_tracker" in word for word in process.cmdline()):
                    process.kill()


def collect_garbage_seldom() -> None:
    """Make this process collect garbage less often. The usual rate slows a command by a third."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
