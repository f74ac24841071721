"""Fill one MLflow run, and keep its contents up to date."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit
from urllib.request import url2pathname

from mlflow import MlflowClient
from mlflow.entities import LoggedModelOutput, Metric, Param, Run, RunTag

from concrete_bench.core.comparison.summary import (
    named_age_scores,
    named_fold_scores,
    named_scores,
    named_times,
)
from concrete_bench.core.evaluation.specification import digest
from concrete_bench.core.store.result import MODEL, RECORD, Result
from concrete_bench.core.store.staleness import Outcome
from concrete_bench.report.parts import drawn_figures
from concrete_bench.tracking import contents, tags
from concrete_bench.tracking.ledger import get_or_none
from concrete_bench.tracking.trials import ChildRuns, chosen_scores

# These two are set last, so that a run whose logging was cut short is logged again.
_CONTENTS_TAG, _FILES_TAG = "concrete_bench.contents", "concrete_bench.files"
_MODEL_TAG, _TRIALS_TAG = "concrete_bench.model", "concrete_bench.trials"
# Raise it when runs gain contents that the digest does not cover, so that earlier ones get them.
_CONTENTS_VERSION = 3
_LEADING_SCORES = ("test_rmse", "test_mae", "fit_seconds", "seen_mix_share")


def times_of(outcome: Outcome) -> tuple[int, int]:
    """Return a run's start and end in milliseconds. A failure has its request's time for both."""
    if isinstance(outcome, Result):
        started = outcome.record.started_at
        return int(started * 1000), int((started + outcome.record.seconds) * 1000)
    return (int(outcome.request.requested_at * 1000),) * 2


@dataclass
class RunLogger:
    """Writes an outcome's scores, files, model and tags to one MLflow run."""

    client: MlflowClient
    run: Run

    def update(self, outcome: Outcome, is_best: bool, log: Path) -> None:
        """Bring the run up to date. A failure gets its ``log``, and never overwrites a result."""
        if isinstance(outcome, Result) or self.run.info.status != "FINISHED":
            self._fill(outcome, log)
        self.mark(tags.marks_of(outcome, is_best))

    def mark(self, wanted: dict[str, str]) -> bool:
        """Set the run's tags, and copy its standing (best, current and so on) to its logged model.

        Return whether any tag changed.
        """
        changes = tags.changes(wanted, self.run.data.tags)
        if changes:
            self.client.log_batch(self._id, tags=[RunTag(*tag) for tag in changes.items()])
            self.run.data.tags.update(changes)
        if tags.STANDING in changes and (model := self._live_model()):
            self.client.set_logged_model_tags(model, {tags.STANDING: changes[tags.STANDING]})
        return bool(changes)

    def delete(self) -> None:
        """Delete the run with its logged model and its trials, even if the user has begun to.

        MLflow itself would leave those in its lists. They come back if the run is restored.
        """
        attached = {_MODEL_TAG, _TRIALS_TAG} & self.run.data.tags.keys()
        if self.run.info.lifecycle_stage != "active":
            if not attached:
                return
            self.client.restore_run(self._id)  # The tags of a deleted run cannot be changed.
        try:
            if model := self._live_model():
                self.client.delete_logged_model(model)
            ChildRuns(self.client, self.run).delete()
            for tag in attached | ({_FILES_TAG} & self.run.data.tags.keys()):
                self.client.delete_tag(self._id, tag)
        finally:
            self.client.delete_run(self._id)

    @property
    def lacks_files(self) -> bool:
        """Whether a finished run's artifacts have gone missing.

        Only a local folder is checked, as that costs nothing.
        """
        address = urlsplit(self.run.info.artifact_uri)
        is_local = address.scheme == "file" and self.run.info.status == "FINISHED"
        # A folder on a Windows share has its server's name in front.
        path = f"//{address.netloc}{address.path}" if address.netloc else address.path
        return is_local and not Path(url2pathname(path), RECORD).exists()

    @property
    def _id(self) -> str:
        return self.run.info.run_id

    def _fill(self, outcome: Outcome, log: Path) -> None:
        """Log the scores, parameters, files and figures that the run lacks, and end the run."""
        request, had = outcome.request, self.run.data
        status, scores, figures, files = "FAILED", {}, [], ""
        parameters = contents.parameters(request)
        if isinstance(outcome, Result):
            status, scores, figures = "FINISHED", named_scores(outcome), drawn_figures(outcome)
            parameters |= contents.fitted_parameters(outcome)
            files = digest(outcome.data.file_digest, outcome.record.files)
        names = [path.name for path in figures]
        summary = digest(status, scores, names, times_of(outcome), _CONTENTS_VERSION)
        needs_files = had.tags.get(_FILES_TAG, "") != files or self.lacks_files
        if had.tags.get(_CONTENTS_TAG) == summary and not needs_files:
            return
        # These are computed only here, so that an up-to-date run does not pay for them.
        folds: dict[str, list[float]] = {}
        if isinstance(outcome, Result):
            scores |= chosen_scores(outcome) | named_times(outcome) | named_age_scores(outcome)
            folds = {k: v for k, v in named_fold_scores(outcome).items() if k not in had.metrics}
        # A run's page lists them in this order, and Compare plots the first.
        scores = {name: scores[name] for name in _LEADING_SCORES if name in scores} | scores
        now, is_new = int(time.time() * 1000), _CONTENTS_TAG not in had.tags
        points = [
            Metric(k, v, now, 0) for k, v in scores.items() if _differs(had.metrics.get(k), v)
        ]
        points += [Metric(k, v, now, fold) for k in folds for fold, v in enumerate(folds[k])]
        self.client.log_batch(
            self._id,
            points,
            [Param(k, v) for k, v in parameters.items() if k not in had.params],
            [RunTag(*tag) for tag in contents.tags(request).items() if is_new],
        )
        if isinstance(outcome, Result) and needs_files:
            self._log_files(outcome, parameters)
        elif status == "FAILED" and log.exists():
            self.client.log_artifact(self._id, str(log))
        if isinstance(outcome, Result) and outcome.spec.searched and _TRIALS_TAG not in had.tags:
            trials = ChildRuns(self.client, self.run)
            trials.log(outcome, times_of(outcome)[1])
            self.mark({tags.LINKS: trials.links()})
            self.client.set_tag(self._id, _TRIALS_TAG, "logged")
        for figure in figures:
            self.client.log_artifact(self._id, str(figure), "figures")
        self.client.set_terminated(self._id, status, times_of(outcome)[1])
        self.client.log_batch(
            self._id, tags=[RunTag(_CONTENTS_TAG, summary), RunTag(_FILES_TAG, files)]
        )

    def _log_files(self, result: Result, parameters: dict[str, str]) -> None:
        """Log the data set, the result's files and its model."""
        if self.run.info.status != "FINISHED":
            self.client.log_inputs(self._id, [contents.dataset_input(result)])
        with TemporaryDirectory() as folder:
            contents.write_artifacts(result, Path(folder))
            self.client.log_artifacts(self._id, folder)
            if not result.has(MODEL):
                return
            if _MODEL_TAG not in self.run.data.tags:
                self._create_model(result, parameters)
            if model := self._live_model():
                self.client.log_model_artifacts(model, str(Path(folder, contents.MODEL_FOLDER)))
                self.client.finalize_logged_model(model, "READY")

    def _create_model(self, result: Result, parameters: dict[str, str]) -> None:
        """Create the logged model that MLflow's Models tab lists, with the leading scores."""
        model = self.client.create_logged_model(
            self.run.info.experiment_id, result.name, self._id, params=parameters
        ).model_id
        self.client.set_tag(self._id, _MODEL_TAG, model)
        self.run.data.tags[_MODEL_TAG] = model
        self.client.log_outputs(self._id, [LoggedModelOutput(model, step=0)])
        # The very same points, so that the run still has one value of each.
        histories = (self.client.get_metric_history(self._id, key) for key in _LEADING_SCORES)
        points = [point for history in histories for point in history[-1:]]
        self.client.log_batch(
            self._id, [Metric(p.key, p.value, p.timestamp, p.step, model_id=model) for p in points]
        )

    def _live_model(self) -> str | None:
        """Return the id of the run's logged model, or None if it has none or that was deleted."""
        model = self.run.data.tags.get(_MODEL_TAG)
        return model if model and get_or_none(self.client.get_logged_model, model) else None


def _differs(logged: float | None, score: float) -> bool:
    """Return whether a score is not yet logged with this value. NaN equals NaN here."""
    return logged is None or not (logged == score or (math.isnan(logged) and math.isnan(score)))
