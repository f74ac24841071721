"""Run a study, or open a stored one.

The commands only call these functions, so Python and a terminal share their runs.
"""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from concrete_bench.benchmark.leaderboard import Leaderboard
from concrete_bench.core.comparison.lookup import (
    find_best,
    find_run,
    folder_notes,
    runs_called,
    runs_to_remove,
    superseded_notes,
)
from concrete_bench.core.comparison.ranking import Comparison, compare
from concrete_bench.core.comparison.summary import scores_table
from concrete_bench.core.local_plugins import LocalPlugin, with_local
from concrete_bench.core.registry import Registry, registry, using
from concrete_bench.core.store.result import Result
from concrete_bench.core.store.staleness import Outcome, PresentRows, current, review, review_folder
from concrete_bench.core.store.store import FailedRun, Store
from concrete_bench.core.sweep.events import Listener, Noted
from concrete_bench.errors import UserError, unknown_name
from concrete_bench.importer.frames import check_column_names
from concrete_bench.notes import Note, in_python, python_notes
from concrete_bench.prediction.predictor import Predictor
from concrete_bench.report.text_tables import leaderboards_as_html
from concrete_bench.terminal.console import Printer
from concrete_bench.tracking.publish import deleting, track_folder, tracking

if TYPE_CHECKING:
    from concrete_bench.core.sweep.execute import Sweep
    from concrete_bench.design.answer.design import Design
    from concrete_bench.design.search.choosing import Candidates
    from concrete_bench.report.build import Figures
    from concrete_bench.supplement.pack import Supplement

Folder = str | os.PathLike[str]


class Study:
    """The runs that ``run_study`` was asked for, or all that ``open_study`` found in a folder.

    Get one from either of those functions. It notices when the folder or a data set's file changes,
    and a notebook displays it as a ranking.

    Attributes
    ----------
    folder : Path
        The results folder.

    Examples
    --------
    ::

        study = cb.run_study("yeh", ["linear", "abrams"])
        print(study.scores[["model", "test_rmse"]])
        predictor = study.predictor("best")
    """

    def __init__(
        self, store: Store, plugins: Registry, listener: Listener | None, sweep: Sweep | None = None
    ) -> None:
        self._store, self._plugins, self._listener = store, plugins, listener or Printer(in_python)
        asked = sweep.outcomes if sweep else None
        self._names = None if asked is None else [outcome.name for outcome in asked]
        self._stamp = store.stamp
        self._present = sweep.present if sweep else PresentRows(store.root)
        self._stored = store.outcomes() if asked is None else asked
        self._reviewed: list[Outcome] | None = None
        self._compared: list[Comparison] | None = None
        self._boards: list[Leaderboard] | None = None
        self._regressors: dict[str, Any] = {}

    @property
    def folder(self) -> Path:
        return self._store.root

    @property
    def report(self) -> Path:
        """The path of the report's page, which shows every run in the folder."""
        return self._store.report / "index.html"

    @property
    def has_current_report(self) -> bool:
        """Whether the report shows the runs as they now stand."""
        from concrete_bench.report.build import current_report

        everything = self if self._names is None else Study(self._store, self._plugins, None)
        return current_report(self._store, everything._outcomes) is not None

    @property
    def _outcomes(self) -> list[Outcome]:
        """Every run of the study, with ``superseded`` filled in."""
        self._refresh()
        if self._reviewed is None:
            with using(self._plugins):
                self._reviewed = review(self._stored, self._present)
        return self._reviewed

    def _refresh(self) -> None:
        """Read the runs again, and drop what is cached, if the folder or a data set has changed.

        A notebook may hold a study for longer than either stays the same.
        """
        if (stamp := self._store.stamp) != self._stamp:
            # A full disk may have kept a failure from being stored.
            failed = (
                o for o in self._stored if isinstance(o, FailedRun) and self._store.request(o.name)
            )
            found = {outcome.name: outcome for outcome in [*failed, *self._store.outcomes()]}
            names = found if self._names is None else self._names
            self._stamp, self._stored = stamp, [found[name] for name in names if name in found]
        elif not self._present.is_outdated:
            return
        self._present = PresentRows(self.folder)
        self._reviewed = self._compared = self._boards = None

    @property
    def results(self) -> list[Result]:
        """The ``Result`` of each finished run that is current."""
        return [outcome for outcome in current(self._outcomes) if isinstance(outcome, Result)]

    @property
    def failures(self) -> dict[str, str]:
        """The cause of each failed run, by the run's name."""
        return {
            o.name: o.cause.in_words(in_python)
            for o in current(self._outcomes)
            if isinstance(o, FailedRun)
        }

    @property
    def superseded(self) -> dict[str, str]:
        """The reason why each superseded run is no longer current, by the run's name."""
        return {o.name: o.superseded for o in self._outcomes if o.superseded}

    @property
    def comparisons(self) -> list[Comparison]:
        """A ``Comparison`` for each group of current runs that share their data and folds."""
        results = self.results
        if self._compared is None:
            self._compared = compare(results)
        return self._compared

    @property
    def scores(self) -> pd.DataFrame:
        """A row of scores for each model, data set and validator, averaged over the repeats."""
        with using(self._plugins):
            for note in superseded_notes(self._outcomes):
                warnings.warn(note, stacklevel=2)
            return scores_table(self.results)

    @property
    def _benchmarks(self) -> list[Leaderboard]:
        results = self.results
        if self._boards is None:
            with using(self._plugins):
                self._boards = Leaderboard.of(results)
        return self._boards

    @property
    def benchmark(self) -> Leaderboard:
        """The benchmark's ``Leaderboard``. Raises ``UserError`` if the study has no run of it."""
        if not (boards := self._benchmarks):
            raise UserError(
                "This study has no current, finished run of the benchmark. Make them with "
                'run_study(experiment="benchmark", model=...).',
                code="no_benchmark_run",
            )
        return boards[-1]

    @property
    def leaderboard(self) -> pd.DataFrame:
        """A table of the study's models among the benchmark's references, the best first."""
        return self.benchmark.table.copy()

    def predictor(
        self, run: str = "best", dataset: str | None = None, study: str | None = None
    ) -> Predictor:
        """Load a run's final model, ready to predict.

        Parameters
        ----------
        run : str, default "best"
            ``"best"``, or a run's model, name, hash or MLflow run id.
        dataset : str, optional
            The data set among whose runs to look.
        study : str, optional
            The laboratory to answer for, in a table of several studies. By default, a new one.

        Returns
        -------
        Predictor
            The model, with its intervals and its tested domain.

        Raises
        ------
        UserError
            If no finished run matches, several do, or the run has no saved model.
        """
        return self._predictor(self._resolve_run_id(run), self._runs_on(dataset)).for_study(study)

    def design(
        self,
        run: str = "best",
        dataset: str | None = None,
        *,
        strength: str | float,
        candidates: Candidates | None = None,
        **settings: Any,
    ) -> Design:
        """Design a mix with a run's model, or propose ``trials``.

        The design's page is kept in the results folder, and tracked in MLflow.

        Parameters
        ----------
        run : str, default "best"
            ``"best"``, or a run's model, name, hash or MLflow run id.
        dataset : str, optional
            The data set among whose runs to look.
        strength : str or float
            A class such as ``"C30/37"``, or a mean in MPa.
        candidates : DataFrame or path, optional
            Mixes to choose among, in place of blends.
        **settings
            The options of ``concrete-bench design``, such as ``exposure="XC4"``,
            ``at_most={"cement": 350}`` and ``without=["slag"]``.

        Returns
        -------
        Design
            The recommended mix, its alternatives and the rules that they meet.

        Raises
        ------
        NoMixError
            A ``UserError`` whose ``relaxations`` say which limits would have to give.
        """
        from concrete_bench.design import designer, preconditions
        from concrete_bench.design.request import DesignRequest

        request = DesignRequest.of({"strength": strength, **settings})
        run = self._resolve_run_id(run)
        stored, slump = self._runs_on(dataset), None
        with using(self._plugins):
            predictor = self._predictor(run, preconditions.strength_runs(run, stored))
            if request.slump is not None or request.max_slump is not None:
                others = preconditions.slump_runs(predictor.result, bool(request.slump_run), stored)
                slump = self._predictor(self._resolve_run_id(request.slump_run or "best"), others)
            design = self._save_and_track(designer.design(predictor, request, slump, candidates))
        return replace(
            design, summary=python_notes(design.summary), notes=python_notes(design.notes)
        )

    def _save_and_track(self, design: Design) -> Design:
        """Write a design's page and track it, and return the design with a note of any failure."""
        from concrete_bench.design.answer.page import save_design
        from concrete_bench.design.answer.tracking import track_design

        try:
            design = save_design(design, self._store)
            with tracking(self._store) as tracker, tracker.session() as experiments:
                track_design(design, experiments)
            notes = tracker.notes
        except OSError as error:
            cause = f"{self.folder} cannot be written to ({error.strerror})"
            notes = [Note(f"The design has no page, and is not tracked: {cause}.", "not_kept")]
        except UserError as error:
            notes = [error.note]
        return replace(design, notes=[*design.notes, *notes])

    def _runs_on(self, dataset: str | None) -> list[Outcome]:
        """Return the stored runs on one data set, or on all of them if ``dataset`` is None."""
        self._refresh()
        names = {outcome.request.spec.dataset.name for outcome in self._stored}
        if dataset not in (None, *names):
            raise unknown_name("data set in this study called", dataset, names)
        return [o for o in self._stored if dataset in (None, o.request.spec.dataset.name)]

    def _predictor(self, run: str, among: Sequence[Outcome]) -> Predictor:
        """Return the predictor of the run that ``run`` means, and cache its regressor."""
        with using(self._plugins):
            wanted = {o.request.spec.dataset.name for o in runs_called(run, among) or among}
            among = [outcome for outcome in among if outcome.request.spec.dataset.name in wanted]
            # Load the rows afresh: a plugin's can change while no file that we watch does.
            outcomes = review(among, PresentRows(self.folder))
            result, notes = find_best(outcomes) if run == "best" else find_run(run, outcomes)
            predictor = Predictor(result, notes, self._regressors.get(result.name))
        self._regressors[result.name] = predictor.regressor
        return predictor

    def write_report(
        self,
        figures: bool = True,
        *,
        parts: Sequence[str] = (),
        explain: Sequence[str] = (),
        without: Sequence[str] = (),
    ) -> Path:
        """Rebuild the report without refitting, and bring MLflow up to date.

        Parameters
        ----------
        figures : bool, default True
            Whether the report has figures.
        parts : sequence of str, optional
            Optional parts to add, such as a paper's tables.
        explain : sequence of str, optional
            Runs to give SHAP figures besides the best, each by its model, name or hash.
        without : sequence of str, optional
            Earlier ``parts`` or runs to ``explain``, which otherwise stay in later reports.

        Returns
        -------
        Path
            The report's page.
        """
        from concrete_bench.report.parts import change_report_options

        asked = (
            [names] if isinstance(names, str) else names for names in (parts, explain, without)
        )
        with using(self._plugins.without_given_data()):
            present = PresentRows(self.folder)
            outcomes = current(review(self._store.outcomes(), present))
            change_report_options(
                self._store, [o for o in outcomes if isinstance(o, Result)], *asked
            )
            self._publish(present, "all" if figures else "none", force=True)
        return self.report

    def supplement(self, file: Folder = "supplement.zip", figures: bool = True) -> Supplement:
        """Write one archive for a journal, of every current run in the folder and their report.

        Parameters
        ----------
        file : str or path, default "supplement.zip"
            Where to write the archive. Only an earlier supplement is overwritten.
        figures : bool, default True
            Whether the packed report has figures.

        Returns
        -------
        Supplement
            The archive's ``path``, the names of its ``runs``, and ``notes`` to read before sending.
        """
        from concrete_bench.supplement.pack import write_supplement

        with using(self._plugins.without_given_data()):
            renew_report = partial(self.write_report, figures)
            return write_supplement(Path(file), self._store, renew_report, self._listener)

    def track(self) -> None:
        """Bring MLflow up to date, and leave the report as it is."""
        with using(self._plugins.without_given_data()):
            self._publish(PresentRows(self.folder), figures=None)

    def remove(self, *runs: str, failed: bool = False, superseded: bool = False) -> list[str]:
        """Take runs out of the study, the report and MLflow. Their folders go to ``removed/``.

        Parameters
        ----------
        *runs : str
            Each is a run's model, name, hash or MLflow run id.
        failed : bool, default False
            Whether to remove every failed or damaged run too.
        superseded : bool, default False
            Whether to remove every superseded run too.

        Returns
        -------
        list of str
            The names of the removed runs.

        Raises
        ------
        UserError
            If no run is chosen, or a name is unknown or ambiguous. Nothing is then removed.
        """
        wanted = [self._resolve_run_id(run) for run in runs]
        with using(self._plugins.without_given_data()):
            present = PresentRows(self.folder)
            outcomes = review(self._store.outcomes(), present)
            names = runs_to_remove(self._store, outcomes, wanted, failed, superseded)
            if names:
                with deleting(self._store, present, names):
                    for folder in names.values():
                        self._store.remove(folder)
                listed = "\n  ".join([f"Removed {len(names)} run(s):", *names])
                self._listener(Noted(Note(listed, "removed")))
                self._publish(present, "kept" if self._store.report.exists() else None)
        return list(names)

    def _publish(self, present: PresentRows, figures: Figures | None, force: bool = False) -> None:
        """Bring MLflow up to date, and the report too unless ``figures`` is None."""
        from concrete_bench.report.build import publish_report

        for note in folder_notes(self._store, review_folder(self._store, present)):
            self._listener(Noted(note))
        try:
            if figures is not None:
                publish_report(self._store, present, figures, self._listener, force)
        finally:
            track_folder(self._store, present, self._listener)

    def _resolve_run_id(self, run: object) -> str:
        """Return the run's key if ``run`` is an MLflow run id, and otherwise ``run`` unchanged."""
        if not re.fullmatch("[0-9a-f]{32}", run := str(run)):
            return run
        with tracking(self._store) as tracker:
            return tracker.key_of(run) or run

    def __repr__(self) -> str:
        counts = f"{len(self.results)} finished and {len(self.failures)} failed runs"
        others = f", and {len(self.superseded)} superseded," if self.superseded else ""
        return f"<Study of {counts}{others} in {self.folder}>"

    def _repr_html_(self) -> str:
        failed = [
            Note(f"FAILED {name}: {cause}", "run_failed") for name, cause in self.failures.items()
        ]
        with using(self._plugins):
            notes = [*failed, *superseded_notes(self._outcomes)]
            return leaderboards_as_html(self.comparisons, self._benchmarks, notes)


def open_study(
    folder: Folder = "results",
    plugins: Iterable[LocalPlugin] = (),
    on_event: Listener | None = None,
) -> Study:
    """Open a results folder. No code in the folder is run.

    Parameters
    ----------
    folder : str or path, default "results"
        The results folder.
    plugins : iterable of path or plugin class, optional
        The Python files, classes and regressors' paths that its runs need, besides the installed
        plugins.
    on_event : callable, optional
        A function that is given each of the study's ``events``. Nothing is then printed.

    Returns
    -------
    Study
        Every run in the folder.

    Raises
    ------
    UserError
        If the folder has no results, or a file of plugins is missing or broken.

    Examples
    --------
    ::

        study = cb.open_study("results")
        print(study.scores[["dataset", "model", "test_rmse"]])
    """
    store = Store.existing(Path(folder))
    listed = [plugins] if isinstance(plugins, str | os.PathLike | type) else plugins
    return Study(store, with_local(listed), on_event)


def run_study(
    dataset: Any = None,
    model: Any = None,
    *,
    overrides: Sequence[str] = (),
    multirun: bool = True,
    config_dir: Folder | None = None,
    config_name: str | None = None,
    quiet: bool = False,
    on_event: Listener | None = None,
    **settings: Any,
) -> Study:
    """Fit and score every model on every data set, reusing the runs that are finished.

    Parameters
    ----------
    dataset : str, Data, Dataset, list or dict, optional
        A name, ``Data`` or a Dataset plugin; a list of them; or ``Data`` by name in a dict.
    model : str, estimator, Model, list or dict, optional
        A name, a scikit-learn regressor or its path, or a Model plugin; a list of them; or
        regressors by name in a dict.
    overrides : sequence of str, optional
        Hydra overrides as on the command line. The keywords win over them.
    multirun : bool, default True
        If false, several values for one setting are a mistake, as they are without ``-m``.
    config_dir : str or path, optional
        A folder in which to look for configs first.
    config_name : str, optional
        The root config, if it is not ``config``.
    quiet : bool, default False
        Whether to print nothing but failures.
    on_event : callable, optional
        A function that is given each of the sweep's ``events``. Nothing is then printed.
    **settings
        Those of ``concrete-bench run``, such as ``validator``, ``tuning``, ``repeats``,
        ``plugins`` and ``output_dir``. A list makes a sweep. ``tuning`` may be a dict of its
        settings, and ``space`` is one of the ranges in which to tune the model's options.

    Returns
    -------
    Study
        The runs that were asked for.

    Raises
    ------
    UserError
        For a mistake, before anything is fitted. A run that fails stops no other: it is printed,
        and is in ``Study.failures``.

    Examples
    --------
    ::

        from sklearn.linear_model import Ridge

        study = cb.run_study("yeh", ["abrams", Ridge(10)], repeats=2)
        print(study.scores[["model", "test_rmse", "test_rmse_repeat_std"]])
    """
    from concrete_bench.core.config.keywords import InlinePlugins, as_overrides
    from concrete_bench.core.config.launch import compose_study
    from concrete_bench.core.sweep.execute import Sweep

    inline, listener = InlinePlugins(), on_event or Printer(in_python, quiet)
    arguments = [overrides] if isinstance(overrides, str) else [*overrides]
    arguments += as_overrides({"dataset": dataset, "model": model, **settings}, inline)
    notes = [note for table in inline.tables for note in check_column_names(table)]
    folder = None if config_dir is None else Path(config_dir)
    with (
        using(with_local(inline.classes)),
        compose_study(arguments, multirun, folder, config_name, inline.configured) as composed,
    ):
        for note in notes:
            listener(Noted(note))
        sweep = Sweep(composed, listener)
        sweep.run()
        return Study(sweep.store, registry(), on_event, sweep)
