"""The record of the experiments and runs that a results folder has made in one MLflow store.

MLflow itself cannot tell which they are: users may rename them, and it forgets what it has purged.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TypeVar

from mlflow import MlflowClient
from mlflow.entities import Experiment, ViewType
from mlflow.exceptions import MlflowException
from pydantic import BaseModel

from concrete_bench.core.evaluation.specification import digest
from concrete_bench.core.files import write_text
from concrete_bench.tracking.backend import Backend
from concrete_bench.tracking.view import EXPERIMENT_TAGS, VIEW_TAG

Found = TypeVar("Found")


class LoggedRun(BaseModel):
    """The ledger's record of one MLflow run."""

    name: str
    key: str
    #: The ``mlflow_experiment`` that the run was requested under.
    experiment: str
    #: When the attempt that was logged ended, in milliseconds.
    ended: int


class Ledger(BaseModel):
    """The ids of the experiments and runs that a results folder has made in one store."""

    format: int = 1
    #: The store's identity, which differs for one that was made anew at the same address.
    store: str
    #: The ids of the experiments that each ``mlflow_experiment`` has stood for.
    experiments: dict[str, list[str]] = {}
    #: The runs that this folder logged, by MLflow's run id.
    runs: dict[str, LoggedRun] = {}

    @classmethod
    def read(cls, path: Path, store: str) -> Ledger:
        """Read a ledger, or return an empty one if it is missing, damaged or of another store."""
        with suppress(OSError, ValueError):
            if (ledger := cls.model_validate_json(path.read_bytes())).store == store:
                return ledger
        return cls(store=store)

    def write(self, path: Path) -> None:
        write_text(path, self.model_dump_json())


@dataclass
class Experiments:
    """Finds and creates a folder's MLflow experiments, following them through renames."""

    client: MlflowClient
    backend: Backend
    ledger: Ledger

    def of(self, name: str) -> list[Experiment]:
        """Return the experiments that have had a name, even if deleted since, the latest last."""
        known = [
            get_or_none(self.client.get_experiment, number)
            for number in self.ledger.experiments.get(name, [])
        ]
        if not known and self.backend.database:
            every = self.client.search_experiments(ViewType.ALL, order_by=["creation_time ASC"])
            known = [e for e in every if (e.artifact_location or "").endswith(f"/{digest(name)}")]
        named = self.client.get_experiment_by_name(name)
        found = {e.experiment_id: e for e in [*known, named] if e is not None}
        self.ledger.experiments[name] = list(found)
        return list(found.values())

    def active(self, name: str) -> Experiment | None:
        """Return the latest experiment for a name that has not been deleted, if there is one."""
        return next((e for e in reversed(self.of(name)) if e.lifecycle_stage == "active"), None)

    def set_view(self, name: str, view: str) -> None:
        """Update our view of an experiment's runs table. One that the user made gets no view."""
        experiment = self.active(name)
        if experiment and experiment.tags.get(VIEW_TAG, view) != view:
            self.client.set_experiment_tag(experiment.experiment_id, VIEW_TAG, view)

    def for_new_runs(self, name: str, has_view: bool = True) -> str:
        """Return the id of a name's active experiment, creating one if there is none."""
        if experiment := self.active(name):
            return experiment.experiment_id
        # A deleted experiment's name cannot be used again.
        names = (name if number == 1 else f"{name} {number}" for number in count(1))
        free = next(other for other in names if not self.client.get_experiment_by_name(other))
        root = self.backend.artifact_root
        tags = {key: text for key, text in EXPERIMENT_TAGS.items() if has_view or key != VIEW_TAG}
        made = self.client.create_experiment(free, root and f"{root}/{digest(name)}", tags)
        self.ledger.experiments[name].append(made)
        return made


def get_or_none(get: Callable[[str], Found], identifier: str) -> Found | None:
    """Return ``get(identifier)``, or None if MLflow has no such thing, as after a purge."""
    try:
        return get(identifier)
    except MlflowException as error:
        if error.error_code == "RESOURCE_DOES_NOT_EXIST":
            return None
        raise
