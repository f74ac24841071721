"""Fit one requested run and write its folder."""

from __future__ import annotations

import errno
import hashlib
import shutil
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from concrete_bench.data.checks import data_check_text
from concrete_bench.data.rows import Data
from concrete_bench.errors import UserError, one_line
from concrete_bench.evaluation.fitting import probe
from concrete_bench.evaluation.folds import Evaluation, evaluate
from concrete_bench.evaluation.scores import score_sensitivity
from concrete_bench.plugin.interfaces import Metric, Model, Validator
from concrete_bench.plugin.registry import registry
from concrete_bench.results.escaping import inert_cells
from concrete_bench.results.files_read import ReadLog
from concrete_bench.results.keys import model_code
from concrete_bench.results.requests import RunRequest
from concrete_bench.results.result import (
    DATA,
    DERIVED,
    MODEL,
    RECORD,
    TRAINING_PREDICTIONS,
    RunRecord,
)
from concrete_bench.results.run_files import ORIGINALS, RunFiles, checksum
from concrete_bench.results.saved_models import save_model
from concrete_bench.results.store import Store

_ANSWERS_KEPT = 50


def fit_and_store(
    store: Store,
    request: RunRequest,
    data_file: Path,
    progress: Callable[[str], None],
    reads: ReadLog,
) -> None:
    """Evaluate a run and give it its folder, whole or not at all. The caller holds its lock."""
    spec, started_at = request.spec, time.time()
    data = Data.open(data_file)
    model = registry().create(Model, spec.model.name, **spec.model.options)
    validator = registry().create(Validator, spec.validator.name, **spec.validator.options)
    with reads.fitting(model.name):
        evaluation = evaluate(spec, data, model, validator, progress)
    code = model_code(registry(), spec)

    progress("saving")
    draft, folder = store.state / "drafts" / request.name, store.folder(request.name)
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        shutil.copyfile(data_file, draft / DATA)
        notes = evaluation.notes
        if reason := save_model(evaluation.regressor, draft / MODEL):
            notes += (f"{model.name} was scored but not saved, so it cannot predict: {reason}.",)
        _write_files(draft, request, data, evaluation)
        notes += _export(draft, evaluation)
        record = RunRecord(
            request=request,
            folds_digest=_folds_digest(evaluation),
            inputs=tuple(evaluation.data.X),
            options=asdict(evaluation.model),
            seen_mix_share=evaluation.seen_mix_share,
            calibration=evaluation.calibration,
            rows_set_aside=evaluation.rows_set_aside,
            notes=notes,
            files_read=reads.read_by(model.name, code.sources),
            read_from=code.place,
            known_answers=_known_answers(evaluation),
            started_at=started_at,
            seconds=time.time() - started_at,
            files={path.name: checksum(path) for path in sorted(draft.iterdir())},
        )
        RunFiles(draft, record.files).keep_originals()
        (draft / RECORD).write_text(record.model_dump_json(indent=1), encoding="utf-8")
        folder.parent.mkdir(exist_ok=True)
        # Any folder of this name is damaged, or the run would not have been fitted.
        store.set_aside(request.name, "damaged")
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _write_files(folder: Path, request: RunRequest, data: Data, evaluation: Evaluation) -> None:
    tables = dict(evaluation.tables)
    tested = tables["predictions"]
    tested["group"] = pd.factorize(tested["group"])[0]
    tables["folds"] = tested[["row", "mix", "fold"]].assign(line=data.lines[tested["row"]])
    if "sensitivity_predictions" in tables:
        headline = [metric for metric in registry().every(Metric) if metric.headline]
        tables["sensitivity"] = score_sensitivity(
            headline, tested, tables["sensitivity_predictions"]
        )
    # Nine times the size of the rest under ten folds, and seldom read by people.
    tables.pop("training_predictions").to_parquet(folder / TRAINING_PREDICTIONS)
    for name, table in tables.items():
        if not table.empty:
            marked = table.assign(origin=data.origin) if data.simulated else table
            inert_cells(marked).to_csv(folder / f"{name}.csv", index=False)
    (folder / "data_check.txt").write_text(data_check_text(data), encoding="utf-8")
    (folder / "config.yaml").write_text(request.config, encoding="utf-8")


def _export(folder: Path, evaluation: Evaluation) -> tuple[str, ...]:
    """Write the formula and the model's own files. Say what failed: that must not cost the fit."""
    notes, name = [], evaluation.model.name
    for what, write in (("formula", _write_formula), ("own files", _write_artifacts)):
        before = set(folder.iterdir())
        try:
            write(folder, evaluation)
        except Exception as error:
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EFBIG):
                raise
            for unfinished in set(folder.iterdir()) - before:
                unfinished.unlink()
            cause = one_line(error)[:300].rstrip(".")
            notes.append(f"The {what} of {name} could not be exported. {cause}.")
    return tuple(notes)


def _write_formula(folder: Path, evaluation: Evaluation) -> None:
    if hasattr(evaluation.regressor, "formula"):
        from concrete_bench.prediction.formulas.export import export_formula

        export_formula(evaluation.regressor, evaluation.data, folder)


def _write_artifacts(folder: Path, evaluation: Evaluation) -> None:
    for name, text in evaluation.model.artifacts(evaluation.regressor).items():
        is_ours = name in (RECORD, MODEL, ORIGINALS, DERIVED) or (folder / name).exists()
        if Path(name).name != name or is_ours:
            raise UserError(f"A model's artifact cannot be called '{name}'.")
        mark = "Fitted to SIMULATED data.\n\n" * (
            evaluation.data.simulated and name.endswith(".txt")
        )
        (folder / name).write_text(mark + text, encoding="utf-8")


def _known_answers(evaluation: Evaluation) -> dict[int, float]:
    """From the weakest row to the strongest, since an edit may move only one end."""
    data = evaluation.data.take(~evaluation.data.held_out)
    places = np.linspace(0, len(data) - 1, _ANSWERS_KEPT, dtype=int)
    rows = np.unique(np.argsort(data.y.to_numpy(), kind="stable")[places])
    first, again = (probe(evaluation.regressor, data.X.iloc[rows]) for _ in range(2))
    # A model that draws its answers at random cannot be checked by them.
    is_steady = np.allclose(first, again, rtol=1e-9)
    return dict(zip(rows.tolist(), first.tolist(), strict=True)) if is_steady else {}


def _folds_digest(evaluation: Evaluation) -> str:
    digest = hashlib.sha256()
    for name in ("predictions", "training_predictions"):
        digest.update(evaluation.tables[name][["row", "fold"]].to_numpy("int64").tobytes())
    return digest.hexdigest()[:16]
