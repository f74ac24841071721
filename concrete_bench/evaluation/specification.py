"""Plain descriptions of a run, and of a command's wish to have it."""

from __future__ import annotations

import hashlib
import json
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="constants")


class PluginChoice(Frozen):
    """A plugin by name, with every one of its options."""

    name: str
    options: dict[str, Any]


class Tuning(Frozen):
    name: str
    trials: Annotated[int, Field(ge=0)]
    folds: Annotated[int, Field(ge=2)]


class RunSpecification(Frozen):
    """Everything that the user can choose and that changes a run's predictions."""

    dataset: PluginChoice
    model: PluginChoice
    validator: PluginChoice
    tuning: Tuning
    #: The model's options that Optuna searches: its space, less those that the user set.
    searched: tuple[str, ...] = ()
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    drop: tuple[str, ...] = ()
    sensitivity: bool = False
    intervals: bool = False
    interval_level: Annotated[float, Field(gt=0, lt=1)] = 0.9

    @property
    def digest(self) -> str:
        return digest(self.model_dump(mode="json"))


class ComposedRun(Frozen):
    """One point of a sweep, as Hydra composed it."""

    spec: RunSpecification
    overrides: tuple[str, ...]
    #: The resolved config, as YAML.
    config: str
    #: The metrics to track and show; all of them if None.
    metrics: tuple[str, ...] | None
    #: The files of ``experiments/`` that have asked for this run.
    experiments: tuple[str, ...]


class RunRequest(ComposedRun):
    """A job bound to its data and code. Asking again renews it; the result never changes."""

    #: A hash of the spec, the data and the code. Equal keys give equal results.
    key: str
    name: str
    data_digest: str
    simulated: bool
    versions: dict[str, str]
    mlflow_experiment: str
    requested_at: float


class StudySettings(Frozen):
    """Choices that hold for a whole command and change no prediction."""

    output_dir: str
    mlflow_experiment: Annotated[str, Field(min_length=1)]
    figures: bool
    report: bool
    time_limit: Annotated[float, Field(gt=0)] | None
