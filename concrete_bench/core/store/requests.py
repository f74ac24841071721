"""The request for a run: first as Hydra composed it, then bound to its data and code."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field

from concrete_bench.core.evaluation.specification import Frozen, RunSpecification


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
    #: The user's own tags, for MLflow.
    tags: dict[str, str] = {}


class RunRequest(ComposedRun):
    """A run bound to its data and code.

    Asking for the run again replaces its stored request, but never changes its result.
    """

    #: A hash of the specification, data, folds and code.
    key: str
    name: str
    data_digest: str
    #: The hash of each pooled data set's rows, by its name.
    pool_digests: dict[str, str] = {}
    simulated: bool
    #: A hash of the code and libraries that can change the numbers.
    code_digest: str
    versions: dict[str, str]
    #: A hash of all that decides a tuning trial's scores, under which the trials are kept.
    trials_key: str = ""
    #: The path by which a regressor from Python can be made again from its options, if it can.
    class_path: str = ""
    mlflow_experiment: str
    requested_at: float
    #: Where the command ran, and so where its cards are: seen from the results folder, and in full.
    working_folders: tuple[str, ...]


class StudySettings(Frozen):
    """Choices that hold for a whole command, and are in no run's key."""

    output_dir: str
    mlflow_experiment: Annotated[str, Field(min_length=1)]
    figures: bool
    report: bool
    time_limit: Annotated[float, Field(gt=0)] | None
    refit: bool
    debug: bool
