"""Every hook, in the order in which a sweep calls them.

A plugin implements a hook with a function of the same name, marked ``@concrete_bench.hookimpl``,
which may leave out any of the arguments. Cards, the physical checks, formulas, figures, the report
and MLflow are all attached in this way.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

import pluggy

from concrete_bench.core.interfaces import PROJECT, Dataset, Plugin

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from concrete_bench.core.data.rows import Data
    from concrete_bench.core.evaluation.fitting import FittedFold
    from concrete_bench.core.evaluation.folds import Evaluation
    from concrete_bench.core.store.requests import StudySettings
    from concrete_bench.core.store.result import Result
    from concrete_bench.core.sweep.events import Listener
    from concrete_bench.core.sweep.execute import Sweep

hookspec = pluggy.HookspecMarker(PROJECT)


@hookspec
def concrete_bench_plugins() -> Iterable[type[Plugin]]:
    """Return the data sets, models, metrics, validators and reports that this module adds."""


@hookspec
def concrete_bench_folder_datasets(folder: Path) -> Mapping[Path, type[Dataset]]:
    """Return the data sets of a working folder, each by the file that defines it.

    It is called often, so it must be quick, and give the same class for the same file each time.
    """


@hookspec
def concrete_bench_after_load(data: Data) -> Data | None:
    """Check a data set that has just been loaded, and return it if you have added to it."""


@hookspec
def concrete_bench_during_sweep(sweep: Sweep) -> AbstractContextManager[Listener] | None:
    """Return a context manager that lasts while runs are fitted, and yields an event listener.

    An error in the listener, or in leaving the context, fails the command once the runs are stored
    and published.
    """


@hookspec
def concrete_bench_after_fold(fold: FittedFold) -> Mapping[str, ArrayLike] | None:
    """Check a fold's model. Return, by each check's name, True for each test row that fails it.

    The name says what the prediction then does, such as ``falls_with_age``. The share of mixes that
    fail is the run's score ``test_NAME``, and counts against it when ``best`` is chosen. An error
    here fails the run, as a model that was not checked must not pass for a sound one.
    """


@hookspec
def concrete_bench_after_run(run: Evaluation, folder: Path) -> None:
    """Write files into an empty folder. They are stored with the run, and logged in MLflow.

    An error here becomes a note on the run, which is stored without those files.
    """


@hookspec
def concrete_bench_after_store(result: Result, settings: StudySettings, runs: int) -> None:
    """Do slow work on a run that has just been stored, beside the sweep's other ``runs``.

    It is called in the process that fitted the run. An error here goes to the run's log.
    """


@hookspec
def concrete_bench_after_sweep(sweep: Sweep) -> None:
    """Publish a sweep whose runs have all ended, even if none had to be fitted.

    An error here fails the command, once the other plugins have had their turn.
    """
