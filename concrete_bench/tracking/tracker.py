"""Bring MLflow up to date with stored outcomes. Doing so twice changes nothing."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag, ViewType
from mlflow.exceptions import MlflowException

from concrete_bench.evaluation.specification import digest
from concrete_bench.report.parts import drawn_figures
from concrete_bench.results.requests import RunRequest
from concrete_bench.results.result import Result
from concrete_bench.results.store import FailedRun, Store
from concrete_bench.results.summary import named_scores
from concrete_bench.tracking import contents
from concrete_bench.tracking.backend import Backend
from concrete_bench.tracking.view import EXPERIMENT_TAGS

KEY_TAG = "concrete_bench.key"
# Set last, so that a run whose logging was cut short is logged again.
_CONTENTS_TAG = "concrete_bench.contents"
_REPORT_TAG = "concrete_bench.report"
_NOTE_TAG = "mlflow.note.content"


class Tracker:
    def __init__(self, store: Store) -> None:
        self.store, self.backend = store, Backend.of(store)
        self.backend.prepare()
        self.client = MlflowClient(self.backend.uri)

    def track(self, outcomes: Iterable[Result | FailedRun], restore: bool = True) -> None:
        """Give each outcome exactly one MLflow run; with ``restore``, undelete it if need be."""
        by_experiment: dict[str, list[Result | FailedRun]] = {}
        for outcome in outcomes:
            by_experiment.setdefault(outcome.request.mlflow_experiment, []).append(outcome)
        with self.store.lock("tracking"):
            for name, group in by_experiment.items():
                if (experiment := self.experiment_id(name, restore)) is None:
                    continue
                only = group[0].request if len(group) == 1 else None
                runs = {run.data.tags.get(KEY_TAG): run for run in self._search(experiment, only)}
                for outcome in group:
                    self._update(experiment, runs.get(outcome.request.key), outcome, restore)

    def attach_report(self, result: Result, folder: Path, fingerprint: str) -> None:
        experiment = self.experiment_id(result.request.mlflow_experiment, restore=True)
        assert experiment is not None
        with self.store.lock("tracking"), self.store.lock("report"):
            for run in self._search(experiment, result.request):
                if run.data.tags.get(_REPORT_TAG) != fingerprint:
                    for file in ("index.html", "tables.xlsx"):
                        self.client.log_artifact(run.info.run_id, str(folder / file), "report")
                    self.client.set_tag(run.info.run_id, _REPORT_TAG, fingerprint)

    def key_of(self, run_id: str) -> str | None:
        try:
            return self.client.get_run(run_id).data.tags.get(KEY_TAG)
        except MlflowException as error:
            if error.error_code == "RESOURCE_DOES_NOT_EXIST":
                return None
            raise

    def experiment_id(self, name: str, restore: bool) -> str | None:
        experiment = self.client.get_experiment_by_name(name)
        if experiment is None:
            root = self.backend.artifact_root
            location = root and f"{root}/{digest(name)}"
            return self.client.create_experiment(name, location, EXPERIMENT_TAGS)
        if experiment.lifecycle_stage == "deleted":
            if not restore:
                return None
            self.client.restore_experiment(experiment.experiment_id)
        return experiment.experiment_id

    def _search(self, experiment: str, request: RunRequest | None) -> Iterator[Run]:
        query, token = f"tags.`{KEY_TAG}` = '{request.key}'" if request else "", None
        while True:
            page = self.client.search_runs([experiment], query, ViewType.ALL, page_token=token)
            yield from page
            if not (token := page.token):
                return

    def _update(
        self, experiment: str, run: Run | None, outcome: Result | FailedRun, restore: bool
    ) -> None:
        request = outcome.request
        if run is not None and run.info.lifecycle_stage == "deleted":
            if not restore:
                return
            self.client.restore_run(run.info.run_id)
        if isinstance(outcome, Result):
            status, scores, figures = "FINISHED", named_scores(outcome), drawn_figures(outcome)
            note = "\n".join(outcome.warnings)
            started = outcome.record.started_at
            ended = started + outcome.record.seconds
        elif run is not None and run.info.status == "FINISHED":
            return  # Another command has fitted it since.
        else:
            status, scores, figures, note = "FAILED", {}, [], outcome.cause
            started = ended = request.requested_at
        tags = contents.tags(request)
        summary = digest(status, scores, [path.name for path in figures], note, tags)
        if run is None:
            run = self.client.create_run(
                experiment, int(started * 1000), {KEY_TAG: request.key}, request.name
            )
        elif run.data.tags.get(_CONTENTS_TAG) == summary:
            return
        run_id, parameters = run.info.run_id, contents.parameters(request)
        if isinstance(outcome, Result):
            parameters |= contents.tuned_parameters(outcome)
            self._log_files(run, outcome, figures)
        elif self.store.log(request.name).exists():
            self.client.log_artifact(run_id, str(self.store.log(request.name)))
        # An indented block, so that users' text in it is not read as Markdown.
        tags[_NOTE_TAG] = "".join(f"    {line}\n" for line in note.splitlines())[:5000]
        now = int(time.time() * 1000)
        self.client.log_batch(
            run_id,
            [Metric(k, v, now, 0) for k, v in scores.items() if run.data.metrics.get(k) != v],
            [Param(k, v) for k, v in parameters.items() if k not in run.data.params],
            [RunTag(key, value) for key, value in tags.items()],
        )
        self.client.set_terminated(run_id, status, int(ended * 1000))
        self.client.set_tag(run_id, _CONTENTS_TAG, summary)

    def _log_files(self, run: Run, result: Result, figures: list[Path]) -> None:
        run_id = run.info.run_id
        if run.info.status != "FINISHED":
            self.client.log_inputs(run_id, [contents.dataset_input(result)])
            with TemporaryDirectory() as folder:
                contents.write_artifacts(result, Path(folder))
                self.client.log_artifacts(run_id, folder)
        for figure in figures:
            self.client.log_artifact(run_id, str(figure), "figures")
