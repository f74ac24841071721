"""The parameters, tags, data set and artifacts of one MLflow run."""

from __future__ import annotations

import json
import shutil
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
from mlflow.entities import Dataset, DatasetInput, InputTag
from mlflow.models import ModelSignature
from mlflow.types.schema import ColSpec, ParamSchema, ParamSpec, Schema

from concrete_bench.core.comparison.summary import named_settings
from concrete_bench.core.data.rows import Data
from concrete_bench.core.evaluation.calibrating import NEW_STUDY_PREDICTIONS
from concrete_bench.core.store.requests import RunRequest
from concrete_bench.core.store.result import DATA, MODEL, PREDICTIONS, RECORD, Result
from concrete_bench.prediction.answers import LOWER_BOUND
from concrete_bench.tracking import pyfunc

MODEL_FOLDER = "model"
_LONGEST_VALUE = 5_000


def parameters(request: RunRequest) -> dict[str, str]:
    """Return a run's settings as MLflow parameters, with "tuned" for each searched option."""
    spec = request.spec
    found = named_settings(spec) | {f"model.{option}": "tuned" for option in spec.searched}
    found["origin"] = "simulated" if request.simulated else "measured"
    return {key: as_text(value) for key, value in found.items()}


def fitted_parameters(result: Result) -> dict[str, str]:
    """Return the parameters known only after fitting: the target, and the tuned options.

    Those are the final model's. Each fold's choice is in ``trials.csv``.
    """
    options = result.record.options
    tuned = {f"tuned.{name}": as_text(options[name]) for name in result.spec.searched}
    return {"target": as_text(result.data.target), **tuned}


def tags(request: RunRequest) -> dict[str, str]:
    """Return the tags that never change: the data's origin and hash, and the code's versions."""
    return {
        "origin": "simulated" if request.simulated else "measured",
        "data_hash": request.data_digest,
        **{f"version.{name}": version for name, version in request.versions.items()},
    }


def dataset_input(result: Result) -> DatasetInput:
    """Return MLflow's description of the data set that a run was trained on."""
    data = result.data
    profile = {"num_rows": len(data), "mixes": data.mix_count, "origin": data.origin}
    dataset = Dataset(
        name=result.spec.dataset.name,
        digest=result.request.data_digest,
        source_type="code",
        source=json.dumps({"tags": {"citation": data.citation, "licence": data.licence}}),
        schema=json.dumps({"mlflow_colspec": _input_schema(result).to_dict()}),
        profile=json.dumps(profile),
    )
    return DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])


def write_artifacts(result: Result, folder: Path) -> None:
    """Copy a result's original files into a folder, with its model in MLflow's form."""
    shutil.copyfile(result.folder / RECORD, folder / RECORD)
    for name in result.record.files.keys() - {MODEL}:
        if (content := result.files.original(name)) is not None:
            (folder / name).write_bytes(content)
    if result.has(MODEL):
        with TemporaryDirectory() as scratch:
            _save_model(result, Path(scratch, "run"), folder / MODEL_FOLDER)


def _save_model(result: Result, draft: Path, folder: Path) -> None:
    """Save a ``pyfunc`` model in ``folder``, gathering in ``draft`` all that a Predictor needs."""
    draft.mkdir()
    for name in (RECORD, MODEL):
        shutil.copyfile(result.folder / name, draft / name)
    (draft / DATA).write_bytes(_parquet_of(result.data))
    # From these, a Predictor learns how much an early result counts.
    for name in (PREDICTIONS, f"{NEW_STUDY_PREDICTIONS}.csv"):
        if predictions := result.files.original(name):
            (draft / name).write_bytes(predictions)
    data, versions = result.data, result.request.versions
    # Our own name is left out of the requirements: on a public index, it could be anyone's.
    others = {"python", "concrete-bench", *(n for n in versions if n.startswith("source."))}
    details = ParamSchema(
        [
            ParamSpec(pyfunc.DETAILS, "boolean", False),
            ParamSpec(LOWER_BOUND, "double", 0.0),
            ParamSpec(pyfunc.STUDY, "string", ""),
        ]
    )
    # Given a schema for the inputs, MLflow would refuse other headers, and drop an untested
    # ingredient before we saw it. The metadata lists them instead.
    signature = ModelSignature(outputs=Schema([ColSpec("double")]), params=details)
    mlflow.pyfunc.save_model(
        folder,
        loader_module=pyfunc.__name__,
        data_path=str(draft),
        signature=signature,
        # MLflow would take seconds to infer these.
        pip_requirements=[
            f"{name}=={version}"
            for name, version in versions.items()
            if name not in others and version != "unknown"
        ],
        metadata={
            "inputs": [data.label(name) for name in result.record.inputs],
            "target": data.label(data.target),
            "origin": data.origin,
            "needs": "concrete_bench, installed from its source",
        },
    )


@lru_cache(maxsize=1)
def _parquet_of(data: Data) -> bytes:
    return data.to_parquet()


def _input_schema(result: Result) -> Schema:
    numeric, names = result.data.numeric, result.record.inputs
    return Schema([ColSpec("double" if name in numeric else "string", name) for name in names])


def as_text(value: object) -> str:
    """Return a value as the text of a parameter."""
    return str(list(value) if isinstance(value, tuple) else value)[:_LONGEST_VALUE]
