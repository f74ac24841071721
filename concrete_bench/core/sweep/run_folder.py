"""Fit one requested run and write its folder."""

from __future__ import annotations

import errno
import hashlib
import shutil
import time
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from concrete_bench.core.data.checks import data_check_text
from concrete_bench.core.data.rows import Data
from concrete_bench.core.data.studies import studies_at
from concrete_bench.core.escaping import escape_cells
from concrete_bench.core.estimator_model import EstimatorModel
from concrete_bench.core.evaluation.fitting import knows_studies, predict_unchecked
from concrete_bench.core.evaluation.folds import Circumstances, Evaluation, evaluate
from concrete_bench.core.evaluation.objectives import TrialCache
from concrete_bench.core.evaluation.scores import score_sensitivity
from concrete_bench.core.files import rename
from concrete_bench.core.interfaces import Metric, Model, Validator
from concrete_bench.core.registry import registry
from concrete_bench.core.store.files_read import ReadLog, content_digest, edited_since, place_digest
from concrete_bench.core.store.requests import RunRequest, StudySettings
from concrete_bench.core.store.result import (
    DATA,
    DERIVED,
    MODEL,
    ORIGINALS,
    RECORD,
    TRAINING_PREDICTIONS,
    Result,
    RunFiles,
    RunRecord,
    checksum,
)
from concrete_bench.core.store.saved_models import save_model
from concrete_bench.core.store.store import Store
from concrete_bench.core.store.trials import OPTUNA_STUDY, TrialLog, write_study
from concrete_bench.errors import UserError, one_line
from concrete_bench.notes import Note

_ANSWERS_KEPT = 50
# It stands for the hash of a file, and equals none, so the run is never reused.
_EDITED = "edited during the sweep"


@dataclass(frozen=True)
class Job:
    """One run to fit, with where its data is and how it is watched."""

    store: Store
    request: RunRequest
    settings: StudySettings
    data_file: Path
    #: The files of code that are hashed in the run's key.
    hashed_files: Collection[str]
    progress: Callable[[str], None] = lambda _: None
    reads: ReadLog = field(default_factory=ReadLog)
    #: Is called once the last model is fitted, and only files are left to write.
    on_fitted: Callable[[], None] = lambda: None

    def files_read(self) -> dict[str, str]:
        """Return the hash of each file that the model has read so far, by its path."""
        found = self.reads.read_by(self.request.spec.model.name, self.hashed_files)
        # The log also holds our own files, such as the drafts of the worker's earlier runs.
        found = {k: v for k, v in found.items() if not Path(k).is_relative_to(self.store.state)}
        # The key has the code as it was when the sweep began, and the fit may have had a later one.
        edited = edited_since(self.request.requested_at, self.hashed_files)
        return found | dict.fromkeys(edited, _EDITED)


def fit_and_store(job: Job) -> None:
    """Evaluate a run and write its folder, whole or not at all. The caller holds the run's lock."""
    store, request = job.store, job.request
    draft, folder = store.state / "drafts" / request.key, store.folder(request.name)
    if not _is_finished(draft):
        shutil.rmtree(draft, ignore_errors=True)
        try:
            _write_draft(draft, job)
        except BaseException:
            shutil.rmtree(draft, ignore_errors=True)
            raise
    try:
        folder.parent.mkdir(exist_ok=True)
        # Any folder of this name is damaged, or the run would not have been fitted.
        store.set_aside(request.name, "damaged")
        rename(draft, folder)
    except PermissionError as error:
        raise UserError(
            f"Its fit is finished and kept, but another program holds {error.filename}. Repeat "
            "the command to store it.",
            code="file_in_use",
        ) from None


def _is_finished(draft: Path) -> bool:
    """Return whether an earlier attempt has left a whole draft, which it could not rename."""
    record = RunRecord.read(draft)
    return (
        record is not None
        and not Result(draft, record, record.request).damaged_files
        and all(content_digest(path) == was for path, was in record.files_read.items())
    )


def _write_draft(draft: Path, job: Job) -> None:
    """Evaluate a run and write all its files into a draft folder, with ``run.json`` last."""
    request, data_file, reads, settings = job.request, job.data_file, job.reads, job.settings
    spec, started_at, place = request.spec, time.time(), place_digest(job.hashed_files)
    data = Data.open(data_file)
    if spec.pool:
        data = replace(data, borrowed=Data.open(Store.staged_borrowed_rows(data_file)))
    model = registry().create(Model, spec.model.name, **spec.model.options)
    validator = registry().create(Validator, spec.validator.name, **spec.validator.options)
    keeps_trials = spec.searched and not settings.debug
    log = TrialLog(job.store.trials(request), place, job.files_read) if keeps_trials else None
    given = Circumstances(job.progress, log or TrialCache(), settings.time_limit, settings.debug)
    with reads.fitting(model.name):
        evaluation = evaluate(spec, data, model, validator, given)
    job.on_fitted()
    job.progress("saving")
    draft.mkdir(parents=True)
    shutil.copyfile(data_file, draft / DATA)
    notes = list(evaluation.notes)
    if reason := save_model(evaluation.regressor, draft / MODEL):
        message = f"{model.name} was scored but not saved, so it cannot predict: {reason}."
        if isinstance(model, EstimatorModel):
            message += " A Model plugin can name the classes that you trust, as saved_classes."
        notes.append(Note(message, "model_not_saved"))
    _write_files(draft, request, data, evaluation)
    with reads.fitting(model.name):
        notes += _add_plugins_files(draft, evaluation)
    record = RunRecord(
        request=request,
        folds_digest=_folds_digest(evaluation),
        inputs=tuple(evaluation.data.X),
        options=asdict(evaluation.model),
        seen_mix_share=evaluation.seen_mix_share,
        calibration=evaluation.calibration,
        new_study_calibration=evaluation.new_study_calibration,
        knows_studies=knows_studies(evaluation.regressor, evaluation.data),
        production_changes=evaluation.production_changes,
        rows_set_aside=evaluation.rows_set_aside,
        notes=tuple(notes),
        files_read=(log.files_read if log else {}) | job.files_read(),
        read_from=place,
        known_answers=_known_answers(evaluation),
        started_at=started_at,
        seconds=time.time() - started_at,
        fit_seconds=evaluation.fit_seconds,
        predict_seconds=evaluation.predict_seconds,
        cut_short_at=settings.time_limit if evaluation.is_cut_short else None,
        is_debugged=settings.debug,
        files={path.name: checksum(path) for path in sorted(draft.iterdir()) if path.is_file()},
    )
    RunFiles(draft, record.files).keep_originals()
    (draft / RECORD).write_text(record.model_dump_json(indent=1), encoding="utf-8")


def _write_files(folder: Path, request: RunRequest, data: Data, evaluation: Evaluation) -> None:
    """Write a run's tables, any Optuna study, its data check and its config."""
    tables = dict(evaluation.tables)
    held_out = tables["predictions"]
    held_out["group"] = pd.factorize(held_out["group"])[0]
    tables["folds"] = held_out[["row", "mix", "fold"]].assign(line=data.lines[held_out["row"]])
    if "sensitivity_predictions" in tables:
        headline = [metric for metric in registry().every(Metric) if metric.headline]
        tables["sensitivity"] = score_sensitivity(
            headline, held_out, tables["sensitivity_predictions"]
        )
    # As Parquet: under ten folds it is nine times the size of the rest, and people seldom read it.
    tables.pop("training_predictions").to_parquet(folder / TRAINING_PREDICTIONS)
    for name, table in tables.items():
        if not table.empty:
            marked = table.assign(origin=data.origin) if data.simulated else table
            escape_cells(marked).to_csv(folder / f"{name}.csv", index=False)
    if evaluation.search is not None:
        write_study(evaluation.search, folder / OPTUNA_STUDY, data.origin)
    (folder / "data_check.txt").write_text(data_check_text(data), encoding="utf-8")
    (folder / "config.yaml").write_text(request.config, encoding="utf-8")


def _add_plugins_files(folder: Path, evaluation: Evaluation) -> list[Note]:
    """Add the files of the model and of the hooks, and return a note for each that failed.

    Such a failure does not lose the fit, unless the disk is full.
    """
    writers: dict[str, Callable[..., object]] = {evaluation.model.name: _write_artifacts}
    writers |= {hook.source: hook for hook in registry().hooks("concrete_bench_after_run")}
    notes = []
    for source, write in writers.items():
        with TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as own:
            try:
                write(run=evaluation, folder=Path(own))
                _move_files(Path(own), folder)
            except Exception as error:
                if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EFBIG):
                    raise
                cause = one_line(error)[:400].rstrip(".")
                # Any other UserError says in its own message what could not be written.
                is_worded = isinstance(error, UserError) and error.code != "reserved_name"
                opening = "" if is_worded else f"{source} wrote no files: "
                notes.append(Note(f"{opening}{cause}.", "export_failed"))
    return notes


def _move_files(source: Path, folder: Path) -> None:
    """Move all the files into a run's folder, or none if any would take the place of another."""
    present = (path.name for path in folder.iterdir())
    taken = {name.casefold() for name in (RECORD, MODEL, ORIGINALS, DERIVED, *present)}
    paths = sorted(source.iterdir())
    for path in paths:
        if path.name.casefold() in taken or not path.is_file():
            raise UserError(
                f"A run's file cannot be called '{path.name}', nor be a folder.",
                code="reserved_name",
            )
    for path in paths:
        rename(path, folder / path.name)


def _write_artifacts(run: Evaluation, folder: Path) -> None:
    """Write the text files that the model's ``artifacts`` returns."""
    from concrete_bench.estimators import own_regressor

    for name, text in run.model.artifacts(own_regressor(run.regressor)).items():
        if Path(name).name != name:
            raise UserError(f"A model's artifact cannot be called '{name}'.", code="reserved_name")
        if run.data.simulated and name.endswith(".txt"):
            text = f"Fitted to SIMULATED data.\n\n{text}"
        (folder / name).write_text(text, encoding="utf-8")


def _known_answers(evaluation: Evaluation) -> dict[int, float]:
    """Return the final model's predictions for a few training rows, by the row's position.

    They are stored, and compared later to detect a change in the model's code. The rows span the
    range of strengths, since an edit may affect only weak or only strong mixes.
    """
    data = evaluation.data.take(~evaluation.data.held_out)
    places = np.linspace(0, len(data) - 1, _ANSWERS_KEPT, dtype=int)
    rows = np.unique(np.argsort(data.y.to_numpy(), kind="stable")[places])
    X, study = data.X.iloc[rows], studies_at(data, rows)
    first, again = (predict_unchecked(evaluation.regressor, X, study) for _ in range(2))
    # A model that draws its answers at random cannot be checked by them.
    is_steady = np.allclose(first, again, rtol=1e-9)
    return dict(zip(rows.tolist(), first.tolist(), strict=True)) if is_steady else {}


def _folds_digest(evaluation: Evaluation) -> str:
    """Return a hash of which rows each fold trained and tested on."""
    digest = hashlib.sha256()
    for name in ("predictions", "training_predictions"):
        digest.update(evaluation.tables[name][["row", "fold"]].to_numpy("int64").tobytes())
    return digest.hexdigest()[:16]
