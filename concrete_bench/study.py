"""Run a study, or open one. The commands only call these, so Python and a terminal share runs."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from concrete_bench.errors import UserError, unknown_name
from concrete_bench.plugin.local import LocalPlugin, with_local
from concrete_bench.plugin.registry import Registry, registry, using
from concrete_bench.prediction.predictor import Predictor
from concrete_bench.report.leaderboard import leaderboards_as_html, print_leaderboards
from concrete_bench.results.comparison import Comparison, compare
from concrete_bench.results.lookup import find_run
from concrete_bench.results.result import Result
from concrete_bench.results.store import FailedRun, Store, current
from concrete_bench.results.summary import scores_table
from concrete_bench.system.console import console, in_notebook
from concrete_bench.tracking.background import BackgroundTracker, tracking

if TYPE_CHECKING:
    from rich.console import Console

    from concrete_bench.config.composed_study import ComposedStudy

Folder = str | os.PathLike[str]


class Study:
    """The runs that ``run_study`` was asked for, or all that ``open_study`` found in a folder."""

    def __init__(
        self, store: Store, outcomes: Sequence[Result | FailedRun], plugins: Registry
    ) -> None:
        self._store, self._outcomes, self._plugins = store, outcomes, plugins
        self._predictors: dict[str, Predictor] = {}

    @property
    def folder(self) -> Path:
        return self._store.root

    @property
    def report(self) -> Path:
        """The report's page, which shows every run in the folder."""
        return self.folder / "report" / "index.html"

    @property
    def results(self) -> list[Result]:
        """Each finished run, unless one on newer data or code has replaced it."""
        return [outcome for outcome in current(self._outcomes) if isinstance(outcome, Result)]

    @property
    def failures(self) -> dict[str, str]:
        """Why each failed run failed, by its name."""
        failed = (outcome for outcome in current(self._outcomes) if isinstance(outcome, FailedRun))
        return {failure.request.name: failure.cause for failure in failed}

    @cached_property
    def comparisons(self) -> list[Comparison]:
        return compare(self.results)

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each model on each data set and validator, with the means of its repeats."""
        with using(self._plugins):
            return scores_table(self.results)

    def predictor(self, run: str = "best", dataset: str | None = None) -> Predictor:
        """Load ``best``, or the run with this model, name, hash or MLflow run id."""
        if re.fullmatch("[0-9a-f]{32}", run := str(run)):
            with tracking(self._store) as tracker:
                run = tracker.key_of(run) or run
        stored = [outcome for outcome in self._outcomes if isinstance(outcome, Result)]
        if dataset not in (None, *(names := {result.spec.dataset.name for result in stored})):
            raise unknown_name("data set in this study called", dataset, names)
        stored = [result for result in stored if dataset in (None, result.spec.dataset.name)]
        with using(self._plugins):
            result = find_run(run, [r for r in self.results if r in stored], stored)
            if result.name not in self._predictors:
                self._predictors[result.name] = Predictor(result)
        return self._predictors[result.name]

    def write_report(self, figures: bool = True) -> Path:
        """Rebuild the report without refitting, and bring MLflow up to date."""
        from concrete_bench.report.build import build_report

        with using(self._plugins):
            with BackgroundTracker(self._store):
                build_report(self._store, figures, force=True)
            with tracking(self._store) as tracker:
                tracker.track(self._store.outcomes(), restore=False)
        return self.report

    def __repr__(self) -> str:
        counts = f"{len(self.results)} finished and {len(self.failures)} failed runs"
        return f"<Study of {counts} in {self.folder}>"

    def _repr_html_(self) -> str:
        failed = [f"FAILED {name}: {cause}" for name, cause in self.failures.items()]
        with using(self._plugins):
            return leaderboards_as_html(self.comparisons, failed)


def open_study(folder: Folder = "results", plugins: Iterable[LocalPlugin] = ()) -> Study:
    """Open a results folder. Nothing in it is run; name any files or classes of ``plugins``."""
    store = Store.existing(Path(folder))
    listed = [plugins] if isinstance(plugins, str | os.PathLike | type) else plugins
    return Study(store, store.outcomes(), with_local(listed))


def run_study(
    dataset: Any = None,
    model: Any = None,
    *,
    overrides: Sequence[str] = (),
    multirun: bool = True,
    config_dir: Folder | None = None,
    config_name: str | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Study:
    """Fit and score every model on every data set, reusing the runs that are finished.

    Parameters
    ----------
    dataset : A name, ``Data`` or a Dataset plugin; a list of them; or ``Data`` by name in a dict.
    model : A name, a scikit-learn regressor or a Model plugin; a list; or regressors in a dict.
    overrides : Hydra overrides as on the command line. The keywords win over them.
    multirun : If false, several values for one setting are a mistake, as they are without ``-m``.
    config_dir, config_name : As Hydra's ``--config-dir`` and ``--config-name``.
    quiet : Print nothing but failures.
    **settings : Those of ``concrete-bench run``, such as ``validator``, ``tuning``, ``repeats``,
        ``plugins`` and ``output_dir``. A list makes a sweep.

    Raises
    ------
    UserError
        For a mistake, before anything is fitted. A run that fails stops no other: it is printed,
        and is in ``Study.failures``.
    """
    from concrete_bench.config.composed_study import compose_study
    from concrete_bench.config.keywords import as_overrides
    from concrete_bench.plugin.on_the_spot import OnTheSpot

    on_the_spot, out = OnTheSpot(), console(quiet)
    arguments = [overrides] if isinstance(overrides, str) else [*overrides]
    arguments += as_overrides({"dataset": dataset, "model": model, **settings}, on_the_spot)
    folder = None if config_dir is None else Path(config_dir)
    with (
        using(with_local(on_the_spot.classes)),
        compose_study(arguments, multirun, folder, config_name, on_the_spot.configured) as composed,
    ):
        for note in on_the_spot.notes:
            out.print(f"Note: {note}")
        return _carry_out(composed, out)


def _carry_out(composed: ComposedStudy, out: Console) -> Study:
    from concrete_bench.sweep.execute import execute
    from concrete_bench.sweep.plan import make_plan

    store = Store(Path(composed.settings.output_dir).expanduser().absolute())
    plan = make_plan(composed.runs, store, composed.settings.mlflow_experiment)
    for name, doubt in plan.unhashed.items():
        out.print(f"Note: {name} is fitted every time, as its code cannot be hashed: {doubt}.")
    if composed.is_tuning_asked and not any(run.spec.searched for run in composed.runs):
        out.print("Note: nothing is tuned, as no model has an option left to search.")
    reused = len(plan.requests) - len(plan.pending) - len(plan.refused)
    out.print(f"{len(plan.requests)} run(s): {len(plan.pending)} to fit, {reused} finished.")
    composed.notify_start()
    with BackgroundTracker(store) as background:
        outcomes = execute(plan, store, composed, background, out)
    study = Study(store, outcomes, registry())
    # A notebook shows the study itself.
    print_leaderboards(study.comparisons, console(quiet=True) if in_notebook() else out)
    try:
        _publish(study, outcomes, composed, out)
    finally:
        for name, cause in study.failures.items():
            log = store.log(name)
            details = f" Details: {log}" if log.exists() and log.stat().st_size else ""
            print(f"FAILED {name}: {cause}{details}", file=sys.stderr)
    first = outcomes[0]
    composed.notify_end(first.name if isinstance(first, Result) else UserError(first.cause))
    return study


def _publish(
    study: Study, outcomes: Sequence[Result | FailedRun], composed: ComposedStudy, out: Console
) -> None:
    """Write the report, then bring MLflow up to date with the whole folder."""
    from concrete_bench.report.build import build_report

    store, settings = study._store, composed.settings
    fingerprint = build_report(store, settings.figures) if settings.report else None
    if fingerprint:
        out.print(f"\nReport: {study.report}")
    asked = {outcome.request.name for outcome in outcomes}
    with tracking(store) as tracker:
        tracker.track(outcomes)
        tracker.track(store.outcomes(skip=asked), restore=False)
        if fingerprint and study.comparisons:
            best = study.comparisons[0].results[0]
            tracker.attach_report(best, study.report.parent, fingerprint)
        out.print(f"MLflow: {tracker.backend.shown} (open it with `concrete-bench ui`)")
