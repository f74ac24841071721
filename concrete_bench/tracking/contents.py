"""What one MLflow run holds."""

from __future__ import annotations

import json
import shutil
from pathlib import Path

import mlflow
from mlflow.entities import Dataset, DatasetInput, InputTag
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, ColSpec, Schema

from concrete_bench.results.requests import RunRequest
from concrete_bench.results.result import MODEL, RECORD, Result
from concrete_bench.results.summary import named_settings
from concrete_bench.tracking import pyfunc

_LONGEST_VALUE = 5_000


def parameters(request: RunRequest) -> dict[str, str]:
    spec = request.spec
    found = named_settings(spec) | {f"model.{option}": "tuned" for option in spec.searched}
    found["origin"] = "simulated" if request.simulated else "measured"
    return {key: _text(value) for key, value in found.items()}


def tuned_parameters(result: Result) -> dict[str, str]:
    """The options of the final model. Each fold's choice is in ``trials.csv``."""
    return {f"tuned.{name}": _text(result.record.options[name]) for name in result.spec.searched}


def tags(request: RunRequest) -> dict[str, str]:
    return {
        "origin": "simulated" if request.simulated else "measured",
        "data_hash": request.data_digest,
        "experiment": ", ".join(request.experiments),
        **{f"version.{name}": version for name, version in request.versions.items()},
    }


def dataset_input(result: Result) -> DatasetInput:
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
    """Gather the result's files, with its model in MLflow's form."""
    for name in {RECORD, *result.record.files} - {MODEL}:
        shutil.copyfile(result.folder / name, folder / name)
    if not result.has(MODEL):
        return
    versions = result.request.versions
    libraries = [name for name in versions if name != "python" and not name.startswith("source.")]
    mlflow.pyfunc.save_model(
        folder / "model",
        loader_module=pyfunc.__name__,
        data_path=str(result.folder / MODEL),
        signature=ModelSignature(_input_schema(result), Schema([ColSpec("double")])),
        # Left to itself, MLflow takes seconds to infer these.
        pip_requirements=[
            f"{name}=={versions[name]}" for name in libraries if versions[name] != "unknown"
        ],
        metadata={"target": result.data.label(result.data.target), "origin": result.data.origin},
    )


def _input_schema(result: Result) -> Schema:
    # MLflow refuses whole numbers for a column of doubles, and ages are nearly always typed so.
    numeric = result.data.numeric
    return Schema(
        [ColSpec(AnyType() if name in numeric else "string", name) for name in result.record.inputs]
    )


def _text(value: object) -> str:
    return str(list(value) if isinstance(value, tuple) else value)[:_LONGEST_VALUE]
