"""A composed study: its runs, Hydra's launcher to start them, and Hydra's callbacks."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from hydra._internal.callbacks import Callbacks
from hydra._internal.hydra import Hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn, JobStatus
from hydra.errors import HydraException
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from concrete_bench.core.config import overrides, sources
from concrete_bench.core.config.compose import Composer
from concrete_bench.core.config.sources import (
    DEFAULT_CONFIG,
    ROOT_CONFIG,
    config_folders,
    hydra_session,
    store_root_config,
)
from concrete_bench.core.local_plugins import with_local
from concrete_bench.core.processes import exit_with, joblib_pool_options
from concrete_bench.core.registry import using
from concrete_bench.core.store.requests import ComposedRun, StudySettings
from concrete_bench.errors import UserError

# Slurm's default MaxArraySize is 1,001.
_DEFAULT_ARRAY_LIMIT = 1_000


@dataclass(frozen=True)
class ComposedStudy:
    """The runs and settings of one command, with the Hydra objects that launch them."""

    runs: list[ComposedRun]
    settings: StudySettings
    is_tuning_asked: bool
    _hydra: Hydra
    _master: DictConfig
    _callbacks: Callbacks
    _config_name: str

    @property
    def cores_per_job(self) -> int:
        """The number of cores for each job, when those that run at once share them."""
        from joblib import cpu_count, effective_n_jobs

        launcher = self._master.hydra.launcher
        if "cpus_per_task" in launcher:
            return launcher.cpus_per_task or 1
        workers = min(effective_n_jobs(launcher.get("n_jobs", 1)), len(self.runs))
        return max(1, cpu_count() // workers)

    @property
    def batch_size(self) -> int:
        """The most jobs to launch at once."""
        size = self._master.hydra.sweeper.get("max_batch_size")
        if size is None or size == -1:
            return _array_limit() if self._is_submitit else len(self.runs)
        if type(size) is not int or size < 1:
            raise UserError(
                f"hydra.sweeper.max_batch_size cannot be {size}: it should be 1 or more.",
                code="invalid_value",
            )
        return size

    @property
    def _is_submitit(self) -> bool:
        return "submitit_folder" in self._master.hydra.launcher

    def launch(
        self, runs: Sequence[ComposedRun], task: Callable[[int], str], first_number: int
    ) -> list[BaseException | None]:
        """Run a job for each run through Hydra's launcher, and return each job's error or None.

        A job calls ``task`` with its position in ``runs``. Hydra numbers jobs from
        ``first_number``.
        """
        context = HydraContext(self._hydra.config_loader, self._callbacks)
        # Jobs in Slurm's queue outlive the command on purpose.
        is_local = self._master.hydra.launcher._target_.endswith(".LocalLauncher")
        function = _TaskFunction(task, first_number, os.getpid() if is_local else None)
        launcher = Plugins.instance().instantiate_launcher(context, function, self._master)
        with ExitStack() as stack:
            if hasattr(launcher, "joblib"):
                launcher.joblib |= stack.enter_context(joblib_pool_options())
            if self._is_submitit:
                stack.enter_context(_isolating_lost_tasks())
            returns = launcher.launch([run.overrides for run in runs], initial_job_idx=first_number)
        # The public return_value would print a line for each failure, and raise it.
        return [r._return_value if r.status is JobStatus.FAILED else None for r in returns]

    def notify_start(self) -> None:
        """Tell Hydra's callbacks that the run or the sweep is starting."""
        is_sweep = self._master.hydra.mode is RunMode.MULTIRUN
        notify = self._callbacks.on_multirun_start if is_sweep else self._callbacks.on_run_start
        notify(config=self._master, config_name=self._config_name)

    def notify_end(self, name_or_error: str | UserError) -> None:
        """Tell Hydra's callbacks that the run or the sweep has ended.

        ``name_or_error`` is how the first run ended, which only a single run's callback is told.
        """
        facts: dict[str, Any] = {"config": self._master, "config_name": self._config_name}
        if self._master.hydra.mode is RunMode.MULTIRUN:
            self._callbacks.on_multirun_end(**facts)
        else:
            status = JobStatus.COMPLETED if isinstance(name_or_error, str) else JobStatus.FAILED
            ended = JobReturn(self.runs[0].overrides, self._master, status=status)
            ended.return_value = name_or_error
            self._callbacks.on_run_end(job_return=ended, **facts)

    def show_config(self, part: str, package: str | None, resolve: bool) -> None:
        """Print each run's config as a YAML document."""
        for number, run in enumerate(self.runs, 1):
            if len(self.runs) > 1:
                print(f"--- # run {number} of {len(self.runs)}: {' '.join(run.overrides)}")
            self._hydra.show_cfg(ROOT_CONFIG, self._arguments(run), part, package, resolve)

    def show_information(self, topic: str) -> None:
        """Print Hydra's information on a topic, such as its search path, for the first run."""
        self._hydra.show_info(topic, ROOT_CONFIG, self._arguments(self.runs[0]))

    def _arguments(self, run: ComposedRun) -> list[str]:
        return [*self._master.hydra.overrides.hydra, *run.overrides]


@contextmanager
def compose_study(
    arguments: Sequence[str],
    multirun: bool,
    config_dir: Path | None = None,
    config_name: str | None = None,
    configured: Mapping[str, Mapping[str, Any]] | None = None,
) -> Iterator[ComposedStudy]:
    """Compose every run of a command, and yield them ready to launch.

    Until the block ends, the files that the setting ``plugins`` names are among the plugins.
    """
    folders, config_name = config_folders(config_dir), config_name or DEFAULT_CONFIG
    with hydra_session(folders) as hydra, ExitStack() as stack:
        with _config_errors():
            store_root_config(folders, config_name)
            sources.store_experiments(folders)
            composer, given = Composer(hydra.config_loader), overrides.parse(arguments)
            stack.enter_context(using(with_local(composer.plugin_files(given))))
            sources.store_plugins(configured or {})

            own = {
                key: given.pop(key) for key in list(given) if key.startswith(("hydra/", "hydra."))
            }
            choices, *others = overrides.expand(own)
            if others:
                raise UserError(
                    "Hydra's own settings, such as the launcher, cannot be swept.",
                    code="cannot_be_swept",
                )
            runs = composer.runs(given, tuple(choices.values()), multirun)
            if len(composer.settings) > 1:
                raise UserError(
                    f"These cannot be swept: {', '.join(StudySettings.model_fields)}.",
                    code="cannot_be_swept",
                )
            master = composer.compose((*choices.values(), *runs[0].overrides))
            master.hydra.mode = RunMode.MULTIRUN if composer.is_sweep else RunMode.RUN
            master.hydra.overrides.task = [override.input_line for override in given.values()]
            callbacks = Callbacks(master)
        settings, is_tuned = composer.settings.pop(), composer.is_tuning_asked
        yield ComposedStudy(runs, settings, is_tuned, hydra, master, callbacks, config_name)


@dataclass(frozen=True)
class _TaskFunction:
    """A picklable task function for Hydra, which calls ``task`` with the job's position."""

    task: Callable[[int], str]
    first_number: int
    command_pid: int | None

    def __call__(self, _: DictConfig) -> str:
        if self.command_pid is not None:
            exit_with(self.command_pid)
        return self.task(HydraConfig.get().job.num - self.first_number)


@contextmanager
def _config_errors() -> Iterator[None]:
    """Turn errors of Hydra, OmegaConf and YAML into a one-line UserError."""
    try:
        yield
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
        cause: BaseException = error
        while cause.__cause__ is not None:
            cause = cause.__cause__
        # Later lines list Hydra's search path, or OmegaConf's internals.
        reason = re.split(r"\n\n|\n +full_key|\nAvailable", str(cause).strip())[0]
        reason = re.sub(rf"(In )?'{ROOT_CONFIG}\w*':? ?", "", " ".join(reason.split()))
        raise UserError(
            f"The config is wrong: {reason or type(cause).__name__}", code="invalid_config"
        ) from None


def _array_limit() -> int:
    """Return the most tasks to put in one job array on this Slurm cluster."""
    with suppress(OSError, subprocess.SubprocessError):
        ask = ["scontrol", "show", "config"]
        settings = subprocess.run(ask, capture_output=True, text=True, timeout=30).stdout
        if found := re.search(r"^MaxArraySize *= *(\d+)", settings, re.MULTILINE):
            return min(max(1, int(found[1])), _DEFAULT_ARRAY_LIMIT)
    return _DEFAULT_ARRAY_LIMIT


@contextmanager
def _isolating_lost_tasks() -> Iterator[None]:
    """Patch submitit, for the block, so that a task that left no result fails only its own run.

    The launcher would otherwise give up at the first such task, while others still run.
    """
    import submitit

    submit = submitit.AutoExecutor.map_array

    def map_array(*arguments: Any) -> list[_SubmititJob]:
        return [_SubmititJob(job) for job in submit(*arguments)]

    submitit.AutoExecutor.map_array = map_array  # type: ignore[method-assign,assignment]
    try:
        yield
    finally:
        del submitit.AutoExecutor.map_array


class _SubmititJob:
    """A submitit job whose loss is returned as a failed result, and not raised."""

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
                f"killed, or ran out of time or memory. Its log: {self._job.paths.stderr}",
                code="task_lost",
            )
            return [lost]
