"""What Hydra's submitit launchers leave undone: the size of an array, and its lost tasks."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from hydra.core.utils import JobReturn, JobStatus

from concrete_bench.errors import UserError

# Slurm's default MaxArraySize is 1,001.
_USUAL_LIMIT = 1_000


def array_limit() -> int:
    """Give the most tasks that one array may have on this cluster."""
    with suppress(OSError, subprocess.SubprocessError):
        ask = ["scontrol", "show", "config"]
        settings = subprocess.run(ask, capture_output=True, text=True, timeout=30).stdout
        if found := re.search(r"^MaxArraySize *= *(\d+)", settings, re.MULTILINE):
            return min(max(1, int(found[1])), _USUAL_LIMIT)
    return _USUAL_LIMIT


@contextmanager
def lost_tasks_failing_alone() -> Iterator[None]:
    """The launcher would give up at the first task that left no result, while others still run."""
    import submitit

    submit = submitit.AutoExecutor.map_array

    def map_array(*arguments: Any) -> list[_Task]:
        return [_Task(job) for job in submit(*arguments)]

    submitit.AutoExecutor.map_array = map_array  # type: ignore[method-assign,assignment]
    try:
        yield
    finally:
        del submitit.AutoExecutor.map_array


class _Task:
    def __init__(self, job: Any) -> None:
        self._job = job

    def results(self) -> list[JobReturn]:
        from submitit.core.utils import FailedJobError, UncompletedJobError

        try:
            return self._job.results()
        except (FailedJobError, UncompletedJobError):
            lost = JobReturn(status=JobStatus.FAILED)
            lost.return_value = UserError(
                f"Its task {self._job.job_id} was lost: it was cancelled or "
                f"killed, or ran out of time or memory. Its log: {self._job.paths.stderr}"
            )
            return [lost]
