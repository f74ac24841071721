"""The working folder as the app holds it, for every tab alike."""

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
from concrete_bench.core.config.keywords import as_literal
from concrete_bench.core.data.rows import Data
from concrete_bench.core.files import file_stamp
from concrete_bench.core.interfaces import Dataset
from concrete_bench.core.local_plugins import with_local
from concrete_bench.core.registry import load_dataset, registry, using, without_downloads
from concrete_bench.core.store.result import Result
from concrete_bench.core.store.store import Store
from concrete_bench.errors import UserError
from concrete_bench.importer.card_dataset import own_card
from concrete_bench.study import Study, open_study
from concrete_bench.terminal.commands import options_of

_USUAL_FOLDER = Path("results")


@dataclass(frozen=True)
class Subject:
    """The data set that the screens are about."""

    name: str
    #: None for its first.
    target: str | None = None

    @property
    def overrides(self) -> list[str]:
        if self.target is None:
            return [f"dataset={self.name}"]
        return [f"dataset={self.name}", f"dataset.target={as_literal('target', self.target)}"]


class Workspace:
    """Keeps what is slow to read until its files change, and the commands that are running.

    Attributes
    ----------
    last_subject : What a new tab starts with.
    sweep : The latest ``run`` command, and ``swept`` its data set.
    """

    def __init__(self, results: Path, plugin_files: Sequence[str] = ()) -> None:
        self._results, self._plugin_files = results, list(plugin_files)
        self.store = Store(results.expanduser().absolute())
        self._installed, self._plugins = registry(), with_local(plugin_files)
        self._turn, self._starting = threading.RLock(), threading.Lock()
        self._scratch = Path(tempfile.mkdtemp(prefix="concrete_bench-"))
        self._study: Study | None = None
        self._loaded: tuple[object, Data] | None = None
        self._calculator: tuple[Result, Calculator] | None = None
        self._mlflow: Job | None = None
        self.last_subject: Subject | None = None
        self.sweep: Job | None = None
        self.swept: Subject | None = None

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Tabs take turns, since the plugins in use and MLflow's settings are the process's."""
        with self._turn:
            if (installed := registry()) is not self._installed:
                self._plugins, self._study = with_local(self._plugin_files), None
                self._installed = installed
            with using(self._plugins):
                yield

    def new_folder(self) -> Path:
        """Give an empty folder, which goes when the app stops."""
        return Path(tempfile.mkdtemp(dir=self._scratch))

    @property
    def options(self) -> list[str]:
        """What a command needs to work on the same results."""
        folder = {} if self._results == _USUAL_FOLDER else {"output_dir": self._results}
        return options_of(folder | {"plugins": self._plugin_files})

    def dataset_names(self) -> list[str]:
        """The folder's own come first."""
        return sorted(registry().names(Dataset), key=lambda name: not own_card(name).is_file())

    def data(self, subject: Subject, may_download: bool = False) -> Data:
        files = registry().find(Dataset, subject.name).files()
        key = subject, [file_stamp(file) for file in files]
        if self._loaded is None or self._loaded[0] != key:
            options = {} if subject.target is None else {"target": subject.target}
            with nullcontext() if may_download else without_downloads():
                self._loaded = key, load_dataset(subject.name, **options)
        return self._loaded[1]

    @property
    def study(self) -> Study | None:
        """None until something has been run."""
        if self._study is None:
            with suppress(UserError):
                self._study = open_study(self.store.root, on_event=lambda event: None)
        return self._study

    def comparisons(self, data: Data) -> list[Comparison]:
        """Give those of the current runs on these rows, the deciding one first."""
        every = self.study.comparisons if self.study else []
        return [c for c in every if (c.data.name, c.data.target) == (data.name, data.target)]

    def calculator(self, run: Result) -> Calculator:
        assert self.study
        if self._calculator is None or self._calculator[0] is not run:
            self._calculator = run, Calculator(self.study.predictor(run.name))
        return self._calculator[1]

    @property
    def is_sweeping(self) -> bool:
        return self.sweep is not None and self.sweep.is_running

    def start_sweep(self, subject: Subject, overrides: Sequence[str]) -> None:
        if self.is_sweeping:
            raise UserError(
                "A comparison is running already. Wait for it, or cancel it.", code="sweep_running"
            )
        words = ["run", "-m", *subject.overrides, *overrides]
        if self._results != _USUAL_FOLDER:
            words.append(f"output_dir={as_literal('output_dir', self._results)}")
        words += options_of({"plugins": self._plugin_files})
        self.sweep, self.swept = Job(words, self.new_folder()), subject

    def mlflow(self) -> Job:
        """Give the ``ui`` command, started if need be. One that has ended is given only once."""
        with self._starting:
            job = self._mlflow or Job(["ui", *self.options], self.new_folder())
            self._mlflow = job if job.is_running else None
            return job

    def close(self) -> None:
        for job in filter(None, [self.sweep, self._mlflow]):
            job.stop()
        shutil.rmtree(self._scratch, ignore_errors=True)
