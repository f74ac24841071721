"""A benchmark's protocol: its tasks, their stored folds, and the reference models' predictions."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from concrete_bench.arrays import Floats, Ints
from concrete_bench.core.data.rows import Data
from concrete_bench.core.data.splits import Split
from concrete_bench.core.evaluation.specification import Frozen
from concrete_bench.errors import UserError
from concrete_bench.notes import Remedy


class Protocol(Frozen):
    """The contents of ``protocol.yaml``."""

    folder: Path
    title: str
    folds: int
    repeats: int
    #: The reference model that the score is relative to.
    baseline: str
    tasks: tuple[Task, ...]
    #: Sentences that must be shown wherever the leaderboard is.
    cautions: tuple[str, ...] = ()

    @classmethod
    def read(cls, folder: Path) -> Protocol:
        """Read the ``protocol.yaml`` of a folder."""
        return cls(folder=folder, **yaml.safe_load((folder / "protocol.yaml").read_text("utf-8")))

    def task_of(self, data: Data) -> Task | None:
        """Return the task with the data's name and target, or None. The rows are not checked."""
        wanted = data.name, data.target
        return next((task for task in self.tasks if (task.dataset, task.target) == wanted), None)

    def stored_folds(self, task: Task) -> StoredFolds:
        """Read a task's folds from its file."""
        table = pd.read_csv(self.folder / "folds" / f"{task.name}.csv")
        fold = table[[f"fold_{repeat}" for repeat in range(self.repeats)]].to_numpy().T
        return StoredFolds(table["mix"].to_numpy(), table["shared_mix"].to_numpy(), fold)

    def folds_for(self, data: Data) -> StoredFolds:
        """Return the data's folds. Raise UserError unless they were drawn for these very rows."""
        if (task := self.task_of(data)) is None:
            raise UserError(
                f"This data set and target are no task of the {self.title}, whose tasks are "
                f"{', '.join(task.name for task in self.tasks)}.",
                Remedy("For other data, split by mix", {"validator": "by_mix"}, "run"),
                code="not_a_task",
            )
        if (found := fingerprint(data)) != task.fingerprint:
            raise UserError(
                f"These are not the rows that the {self.title} stores folds for: their "
                f"fingerprint is {found}, not {task.fingerprint}.",
                Remedy(
                    "Restore the published table, or split by mix", {"validator": "by_mix"}, "run"
                ),
                code="other_rows",
            )
        return self.stored_folds(task)


class Task(Frozen):
    """One target of one data set."""

    name: str
    dataset: str
    target: str
    fingerprint: str


@dataclass(frozen=True, eq=False)
class StoredFolds:
    """The stored mix and fold of each row of a task."""

    mix: Ints
    #: Like ``mix``, but numbered alike in all the tasks of one data set.
    shared_mix: Ints
    #: The fold that tests the row, with an array row for each repeat.
    fold: Ints

    def splits(self, repeat: int) -> list[Split]:
        """Return the training and test rows of each fold of one repeat."""
        fold = self.fold[repeat]
        return [Split.testing(fold == number) for number in np.unique(fold)]


@dataclass(frozen=True, eq=False)
class Reference:
    """A reference model's stored held-out predictions, and what made them."""

    name: str
    options: Mapping[str, Any]
    #: The versions of Python and of the libraries that fitted it.
    versions: Mapping[str, str]
    #: By task: a row for each repeat, in the data's order. They are stored in single precision.
    predictions: Mapping[str, Floats]

    def save(self, protocol: Protocol) -> None:
        """Write the reference into the protocol's ``references/`` folder."""
        stem = protocol.folder / "references" / self.name
        stem.parent.mkdir(exist_ok=True)
        arrays: dict[str, Any] = {k: v.astype("<f4") for k, v in self.predictions.items()}
        np.savez_compressed(stem.with_suffix(".npz"), **arrays)
        made_by = {"options": dict(self.options), "versions": dict(self.versions)}
        stem.with_suffix(".yaml").write_text(yaml.safe_dump(made_by), encoding="utf-8")


def fingerprint(data: Data) -> str:
    """Hash the columns' names and values, alike under every pandas and on every platform.

    Numbers count in single precision, as their last bits may depend on how they were read.
    """
    digest = hashlib.sha256()
    for name, values in [*data.X.items(), (data.target, data.y)]:
        digest.update(json.dumps([name, values.isna().tolist()]).encode())
        known = values.dropna()
        if pd.api.types.is_numeric_dtype(known):
            # Adding zero turns −0 into 0.
            digest.update((known.to_numpy() + 0.0).astype("<f4").tobytes())
        else:
            digest.update(json.dumps(known.tolist()).encode())
    return digest.hexdigest()[:16]


def read_references(protocol: Protocol) -> dict[str, Reference]:
    """Read a protocol's reference models, by name."""
    found = {}
    for path in sorted(protocol.folder.glob("references/*.yaml")):
        with np.load(path.with_suffix(".npz")) as arrays:
            predictions = {task.name: arrays[task.name].astype(float) for task in protocol.tasks}
        made_by = yaml.safe_load(path.read_text("utf-8"))
        found[path.stem] = Reference(path.stem, **made_by, predictions=predictions)
    return found
