"""Bring MLflow up to date with stored outcomes. Doing so twice changes nothing.

The store is the user's: their renames, notes and deletions there are never undone.
"""

from __future__ import annotations

import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow import MlflowClient
from mlflow.entities import Run, ViewType
from mlflow.exceptions import MlflowException

from concrete_bench.core.evaluation.specification import digest
from concrete_bench.core.store.result import Result
from concrete_bench.core.store.staleness import Outcome, current
from concrete_bench.core.store.store import Store
from concrete_bench.notes import Note
from concrete_bench.tracking import tags, view
from concrete_bench.tracking.backend import Backend
from concrete_bench.tracking.ledger import Experiments, Ledger, LoggedRun, get_or_none
from concrete_bench.tracking.run_logger import RunLogger, times_of
from concrete_bench.tracking.sqlite_store import prepare
from concrete_bench.tracking.tags import benchmark_scores, log_score

KEY_TAG = "concrete_bench.key"
_REPORT_TAG, _REPORT = "concrete_bench.report", "report"
_REPORT_PAGES, _REPORT_FOLDERS = ("index.html", "tables.xlsx", "tables.tex"), ("figures", "tables")
# Below MLflow's own long path, the report's folders would pass the 260 characters of Windows.
_REPORT_ARCHIVE = "figures_and_tables.zip"


class Tracker:
    """Mirrors one results folder in its MLflow store, collecting ``notes`` for the user."""

    def __init__(self, store: Store) -> None:
        self.store, self.backend = store, Backend.of(store)
        self.notes = prepare(self.backend)
        self.client = MlflowClient(self.backend.uri)
        self._identity = ""
        with suppress(MlflowException):  # A server need not show its default experiment.
            self._identity = str(self.client.get_experiment("0").creation_time)

    def track(self, outcome: Outcome) -> None:
        """Log one run that has just ended."""
        with self.session() as experiments:
            ids = [e.experiment_id for e in experiments.of(outcome.request.mlflow_experiment)]
            self._track(outcome, self._search(ids, outcome.request.key), experiments, False)

    def track_folder(self, outcomes: Sequence[Outcome], report: tuple[Path, str] | None) -> None:
        """Log and tag all of a folder's runs, and attach the report to the best.

        ``report`` is the report's folder and fingerprint, or None if it is not current.
        """
        best, scores = tags.best_runs(outcomes), benchmark_scores(outcomes)
        with self.session() as experiments:
            ledger, by_key = experiments.ledger, defaultdict(list)
            names = {*ledger.experiments, *(o.request.mlflow_experiment for o in outcomes)}
            for run in self._search({e.experiment_id for n in names for e in experiments.of(n)}):
                by_key[run.data.tags.get(KEY_TAG)].append(run)
            live = {
                o: self._track(o, by_key[o.request.key], experiments, o in best) for o in outcomes
            }
            if deleted := sum(run is None for run in live.values()):
                self.notes.append(
                    Note(
                        f"{deleted} run(s) that you deleted in MLflow stay deleted there.",
                        "deleted_runs",
                    )
                )
            ours = [run for runs in by_key.values() for run in runs if _is_ours(run, ledger)]
            has_removed = self._mark_removed(ours, outcomes, ledger)
            # Runs that were created just now are not among the runs that the search found.
            by_id = {run.info.run_id: run for run in [*filter(None, live.values()), *ours]}
            for run in by_id.values():
                if _is_ours(run, ledger):
                    log_score(self.client, run, scores.get(ledger.runs[run.info.run_id].key))
            leaders = [*best, *(o for o in current(outcomes) if isinstance(o, Result))]
            holders = (own for o in leaders if (own := live[o]) and _is_ours(own, ledger))
            self._place_report(next(holders, None), ours, report)
            for name in names:
                shown = [o for o in outcomes if o.request.mlflow_experiment == name]
                experiments.set_view(name, view.view_of(shown, has_removed, bool(scores)))

    def delete(self, names: Collection[str]) -> None:
        """Delete the named runs as the UI does, so that they can be restored there."""
        with self.session() as experiments:
            for run_id, logged in experiments.ledger.runs.items():
                run = get_or_none(self.client.get_run, run_id) if logged.name in names else None
                if run and _is_ours(run, experiments.ledger):
                    RunLogger(self.client, run).delete()

    def key_of(self, run_id: str) -> str | None:
        """Return the key of the run with an MLflow run id, or None if there is no such run."""
        run = get_or_none(self.client.get_run, run_id)
        return run.data.tags.get(KEY_TAG) if run else None

    def runs_table(self, name: str) -> tuple[str, str | None]:
        """Return the id of the experiment to open, and our view of it, if it has one."""
        with self.session() as experiments:
            found = experiments.active(name)
        return (found.experiment_id, found.tags.get(view.VIEW_TAG)) if found else ("0", None)

    @contextmanager
    def session(self) -> Iterator[Experiments]:
        """Yield the folder's experiments, under a lock, and keep any change to the ledger."""
        place = "embedded" if self.backend.is_embedded else digest(self.backend.shown)
        path = self.store.state / "tracked" / f"{place}.json"
        with self.store.lock("tracking"):
            ledger = Ledger.read(path, self._identity)
            before = ledger.model_dump_json()
            try:
                yield Experiments(self.client, self.backend, ledger)
            finally:
                if ledger.model_dump_json() != before:
                    ledger.write(path)

    def _track(
        self, outcome: Outcome, runs: Sequence[Run], experiments: Experiments, is_best: bool
    ) -> Run | None:
        """Create or update an outcome's MLflow run and return it; None if the user deleted it."""
        request, ledger = outcome.request, experiments.ledger
        name, (started, ended) = request.mlflow_experiment, times_of(outcome)
        entry = LoggedRun(name=request.name, key=request.key, experiment=name, ended=ended)
        own = [run for run in runs if run.info.experiment_id in ledger.experiments[name]]
        for run in runs:
            if run not in own and _is_ours(run, ledger):  # Logged under another name before.
                RunLogger(self.client, run).mark(tags.marks_of(outcome, is_best))
        for run in own:
            # On a server, a colleague's folder may have logged the very same run.
            is_finished = run.info.status == "FINISHED"
            if self.backend.is_embedded or run.info.end_time == ended or not is_finished:
                until = {"ended": run.info.end_time or run.info.start_time}
                ledger.runs.setdefault(run.info.run_id, entry.model_copy(update=until))
            if run.info.run_id in ledger.runs and run.info.lifecycle_stage != "active":
                with suppress(MlflowException):  # Its whole experiment may have been deleted.
                    RunLogger(self.client, run).delete()
        live = next((run for run in own if run.info.lifecycle_stage == "active"), None)
        if live is None:
            earlier = (
                e for e in ledger.runs.values() if (e.key, e.experiment) == (entry.key, name)
            )
            if any(logged.ended >= started for logged in earlier):
                return None  # Only a later attempt is a new run.
            experiment = experiments.for_new_runs(name)
            live = self.client.create_run(experiment, started, {KEY_TAG: request.key}, request.name)
        elif live.info.run_id not in ledger.runs:
            return live
        ledger.runs[live.info.run_id] = entry
        logger = RunLogger(self.client, live)
        if logger.lacks_files:
            live.data.tags.pop(_REPORT_TAG, None)
        logger.update(outcome, is_best, self.store.log(request.name))
        return live

    def _mark_removed(
        self, runs: Sequence[Run], outcomes: Sequence[Outcome], ledger: Ledger
    ) -> bool:
        """Tag the runs whose folders are gone as superseded, and return whether there are any."""
        stored = {*self.store.names(), *(outcome.name for outcome in outcomes)}
        removed = [run for run in runs if ledger.runs[run.info.run_id].name not in stored]
        for run in removed:
            if RunLogger(self.client, run).mark(tags.marks_of_removed()):
                name = ledger.runs[run.info.run_id].name
                self.notes.append(
                    Note(
                        f"{name} is gone from runs/, and so from the report and `best`.", "run_gone"
                    )
                )
        return bool(removed)

    def _place_report(
        self, holder: Run | None, others: Sequence[Run], report: tuple[Path, str] | None
    ) -> None:
        """Attach the current report to ``holder``, and delete every other copy of a report."""
        kept = holder.info.run_id if holder and report else None
        for run in others:
            wanted = report[1] if report and run.info.run_id == kept else None
            if run.data.tags.get(_REPORT_TAG, wanted) != wanted:
                # A server may let us write artifacts and not delete them.
                with suppress(MlflowException, NotImplementedError, ImportError):
                    self._delete_report(run)
        if kept and holder and report and holder.data.tags.get(_REPORT_TAG) != report[1]:
            with self.store.lock("report"), TemporaryDirectory() as folder:
                _copy_report(report[0], Path(folder))
                self.client.log_artifacts(kept, folder, _REPORT)
            self.client.set_tag(kept, _REPORT_TAG, report[1])

    def _delete_report(self, run: Run) -> None:
        """Delete a run's copy of the report, and leave any file that the user has put beside it."""
        # MLflow's client cannot delete artifacts. Should this name move, old copies merely stay.
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        files = get_artifact_repository(run.info.artifact_uri, self.backend.uri)
        found = {file.path for file in files.list_artifacts(_REPORT)}
        ours = {f"{_REPORT}/{name}" for name in (*_REPORT_PAGES, *_REPORT_FOLDERS, _REPORT_ARCHIVE)}
        for path in found & ours if found - ours else [_REPORT]:
            files.delete_artifacts(path)
        self.client.delete_tag(run.info.run_id, _REPORT_TAG)

    def _search(self, experiments: Collection[str], key: str | None = None) -> list[Run]:
        """Return the runs with our key tag in some experiments, deleted ones too, or one key's."""
        query = f"tags.`{KEY_TAG}` " + (f"= '{key}'" if key else "LIKE '%'")
        found: list[Run] = []
        token = None
        while experiments:
            page = self.client.search_runs([*experiments], query, ViewType.ALL, page_token=token)
            found += page
            if not (token := page.token):
                break
        return found


def _is_ours(run: Run, ledger: Ledger) -> bool:
    """Return whether this folder logged a run, and the run has not been deleted."""
    return run.info.run_id in ledger.runs and run.info.lifecycle_stage == "active"


def _copy_report(report: Path, folder: Path) -> None:
    """Copy the report's pages into a folder, with its figures and tables as one archive."""
    for page in filter(Path.exists, (report / name for name in _REPORT_PAGES)):
        content = page.read_bytes()
        if page.suffix == ".html":
            # MLflow shows a page in a frame that cannot reach other files, and a link blanks it.
            content = content.replace(
                b"</head>", b"<style>.files { display: none }</style></head>", 1
            )
        (folder / page.name).write_bytes(content)
    with zipfile.ZipFile(folder / _REPORT_ARCHIVE, "w") as archive:
        for path in sorted(path for name in _REPORT_FOLDERS for path in (report / name).rglob("*")):
            archive.write(path, path.relative_to(report))
