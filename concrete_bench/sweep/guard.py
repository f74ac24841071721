"""Leave no process behind, even after ``kill -9``.

A command marks its environment, which all its descendants inherit, and starts a guard that does
nothing but wait for the command's end. The guard then stops whatever still carries the mark.
"""

from __future__ import annotations

import os
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

_MARK = "CONCRETE_BENCH_COMMAND"
_SLURM_JOB = "SLURM_JOB_ID"


@contextmanager
def guarded() -> Iterator[None]:
    mark = uuid.uuid4().hex
    guard = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, mark],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    os.environ[_MARK] = mark
    try:
        yield
    finally:
        del os.environ[_MARK]
        guard.communicate()


def _marked(mark: str) -> list[psutil.Process]:
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            environment = process.environ()
            # Jobs in Slurm's queue outlive the command on purpose.
            is_ours = environment.get(_SLURM_JOB) == os.environ.get(_SLURM_JOB)
            # A resource tracker ends by itself, once it has tidied up after the others.
            is_tracker = any("resource_tracker" in word for word in process.cmdline())
            if environment.get(_MARK) == mark and is_ours and not is_tracker:
                found.append(process)
    return found


def main(mark: str) -> None:
    command = os.getppid()
    sys.stdin.read()
    # Again and again, since a process may start another while it is being stopped.
    while left := [process for process in _marked(mark) if process.pid != command]:
        for process in left:
            with suppress(psutil.Error):
                process.kill()


if __name__ == "__main__":
    main(sys.argv[1])
