"""Commands that run beside the app, so that they outlast a browser's tab but not the app."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from concrete_bench.sweep.watch import INTERVAL_VARIABLE
from concrete_bench.system.processes import deaf_to_ctrl_c, kill_descendants

_SECONDS_TO_STOP = 5


class Job:
    """One ``concrete-bench`` command, with its output in a file."""

    def __init__(self, arguments: Sequence[str], log: Path) -> None:
        self.arguments, self.was_stopped = list(arguments), False
        self._log, self._started = log, time.monotonic()
        module = [sys.executable, "-P", "-m", "concrete_bench.cli.for_app", str(os.getpid())]
        settings = {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8", INTERVAL_VARIABLE: "1"}
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                [*module, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                # The last keeps colours out of the file, whatever the terminal has asked for.
                env=os.environ | settings | {"FORCE_COLOR": ""},
                **deaf_to_ctrl_c(),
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
    def output(self) -> str:
        return self._log.read_text("utf-8", "replace")

    @property
    def complaint(self) -> str:
        """Why it failed, in the command's own words."""
        output = self.output
        if found := re.search(r"^(Error:|FAILED) .*", output, re.MULTILINE | re.DOTALL):
            return found[0].partition("\nTraceback")[0].removeprefix("Error: ").strip()
        last_words = output.strip().rpartition("\n")[2] * ("Traceback" in output)
        return f"It ended unexpectedly, with exit code {self._process.poll()}. {last_words}".strip()

    def stop(self) -> None:
        """The command goes first. It would take the end of its worker for a model's crash."""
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


@dataclass(frozen=True)
class Progress:
    """How far a ``run`` command has come."""

    #: None until the runs are planned.
    total: int | None
    #: A line for each run that has ended.
    ended: list[str]
    activity: str

    @classmethod
    def of(cls, output: str) -> Progress:
        r"""Read what it has printed.

        >>> Progress.of("3 run(s): 2 to fit, 1 finished.\n[1/2] a: FAILED\n  b: fold 2 of 10\n")
        Progress(total=2, ended=['a: FAILED'], activity='b: fold 2 of 10')
        """
        planned = re.search(r"run\(s\): (\d+) to fit", output)
        total = int(planned[1]) if planned else None
        ended = re.findall(r"^\[\d+/\d+\] (.*)", output, re.MULTILINE)
        if total is None:
            return cls(total, ended, "Reading the table and planning the runs")
        if len(ended) == total:
            return cls(total, ended, "Writing the report")
        activities = re.findall(r"^  (\S.*)", output, re.MULTILINE)
        return cls(total, ended, activities[-1] if activities else "Starting")
