"""The app's state for the working folder, which all browser tabs share."""

from __future__ import annotations

import shutil
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from concrete_bench.app.calculator import Calculator
from concrete_bench.app.jobs import Job
from concrete_bench.core.comparison.ranking import Comparison
from concrete_bench.core.config.overrides import as_literal
from concrete_bench.core.data.rows import Data
from concrete_bench.core.files import file_stamp
from concrete_bench.core.interfaces import Dataset
from concrete_bench.core.local_plugins import with_local
from concrete_bench.core.registry import load_dataset, registry, using, without_downloads
from concrete_bench.core.store.result import Result
from concrete_bench.core.store.store import USUAL_FOLDER, Store
from concrete_bench.errors import UserError
from concrete_bench.importer.card_dataset import own_card
from concrete_bench.prediction.predictor import Predictor
from concrete_bench.study import Study, open_study
from concrete_bench.terminal.commands import options_of


@dataclass(frozen=True)
class Subject:
    """The data set and target that the screens are about."""

    name: str
    #: None means the data set's first target.
    target: str | None = None

    @property
    def overrides(self) -> list[str]:
        """The Hydra overrides that choose this data set and target."""
        if self.target is None:
            return [f"dataset={self.name}"]
        return [f"dataset={self.name}", f"dataset.target={as_literal('target', self.target)}"]


class Workspace:
    """The running commands, and a cache of what is slow to read until its files change.

    Attributes
    ----------
    last_subject : Subject or None
        The data set that a new tab starts with.
    sweep : Job or None
        The latest ``run`` command.
    sweep_subject : Subject or None
        The data set of that command.
    """

    def __init__(self, results: Path, plugin_files: Sequence[str] = ()) -> None:
        self._results, self._plugin_files = results, list(plugin_files)
        self.store = Store(results.expanduser().absolute())
        self._installed, self._plugins = registry(), with_local(plugin_files)
        self._lock, self._mlflow_lock = threading.RLock(), threading.Lock()
        self._scratch = Path(tempfile.mkdtemp(prefix="concrete_bench-"))
        self._study: Study | None = None
        self._loaded: tuple[object, Data] | None = None
        self._calculator: tuple[Result, Predictor, dict[str | None, Calculator]] | None = None
        self._mlflow: Job | None = None
        self.last_subject: Subject | None = None
        self.sweep: Job | None = None
        self.sweep_subject: Subject | None = None

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Hold the workspace's lock, and make its plugins the ones in use.

        Tabs take turns, since the plugins in use and MLflow's settings are global to the process.
        """
        with self._lock:
            if (installed := registry()) is not self._installed:
                self._plugins, self._study = with_local(self._plugin_files), None
                self._installed = installed
            with using(self._plugins):
                yield

    def new_folder(self) -> Path:
        """Return a new, empty folder, which is deleted when the app stops."""
        return Path(tempfile.mkdtemp(dir=self._scratch))

    @property
    def options(self) -> list[str]:
        """The options that make a command use the same results folder and plugins."""
        folder = {} if self._results == USUAL_FOLDER else {"output_dir": self._results}
        return options_of(folder | {"plugins": self._plugin_files})

    def dataset_names(self) -> list[str]:
        """Return the names of all data sets, the working folder's own first."""
        return sorted(registry().names(Dataset), key=lambda name: not own_card(name).is_file())

    def data(self, subject: Subject, may_download: bool = False) -> Data:
        """Load a data set, or return the last one loaded if its files have not changed."""
        files = registry().find(Dataset, subject.name).files()
        key = subject, [file_stamp(file) for file in files]
        if self._loaded is None or self._loaded[0] != key:
            options = {} if subject.target is None else {"target": subject.target}
            with nullcontext() if may_download else without_downloads():
                self._loaded = key, load_dataset(subject.name, **options)
        return self._loaded[1]

    @property
    def study(self) -> Study | None:
        """The study of the results folder; None until something has been run."""
        if self._study is None:
            with suppress(UserError):
                self._study = open_study(self.store.root, on_event=lambda event: None)
        return self._study

    def comparisons(self, data: Data) -> list[Comparison]:
        """Return the comparisons of the current runs on this data, the deciding one first."""
        every = self.study.comparisons if self.study else []
        return [c for c in every if (c.data.name, c.data.target) == (data.name, data.target)]

    def calculator(self, run: Result, study: str | None = None) -> Calculator:
        """Return a run's calculator for a laboratory. Those of the last run are cached."""
        assert self.study
        if self._calculator is None or self._calculator[0] is not run:
            self._calculator = run, self.study.predictor(run.name), {}
        _, predictor, by_study = self._calculator
        if study not in by_study:
            by_study[study] = Calculator(predictor.for_study(study))
        return by_study[study]

    @property
    def is_sweeping(self) -> bool:
        return self.sweep is not None and self.sweep.is_running

    def start_sweep(self, subject: Subject, overrides: Sequence[str]) -> None:
        """Start a ``run`` command. Raise UserError if one is running already."""
        if self.is_sweeping:
            raise UserError(
                "A comparison is running already. Wait for it, or cancel it.", code="sweep_running"
            )
        words = ["run", "-m", *subject.overrides, *overrides]
        if self._results != USUAL_FOLDER:
            words.append(f"output_dir={as_literal('output_dir', self._results)}")
        words += options_of({"plugins": self._plugin_files})
        self.sweep, self.sweep_subject = Job(words, self.new_folder()), subject

    def mlflow(self) -> Job:
        """Return the ``ui`` command, and start it if need be.

        A command that has ended is returned once, to show its errors. The next call starts another.
        """
        with self._mlflow_lock:
            job = self._mlflow or Job(["ui", *self.options], self.new_folder())
            self._mlflow = job if job.is_running else None
            return job

    def close(self) -> None:
        """Stop the commands, and delete the temporary folders."""
        for job in filter(None, [self.sweep, self._mlflow]):
            job.stop()
        shutil.rmtree(self._scratch, ignore_errors=True)
