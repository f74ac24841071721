"""Let each task of a submitit job array end by itself.

Hydra's launcher gives up at the first task that left no result, while the others still run.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hydra.core.utils import JobReturn, JobStatus

from concrete_bench.errors import UserError

#: Slurm's default MaxArraySize is 1,001.
USUAL_LIMIT = 1_000


@contextmanager
def lost_tasks_failing_alone() -> Iterator[None]:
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
                f"Its task {self._job.job_id} was lost ({self._job.state}): it was cancelled or "
                f"killed, or ran out of time or memory. Its log: {self._job.paths.stderr}"
            )
            return [lost]
