"""A benchmark's protocol: its tracks, its tasks and their stored folds."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import yaml
from pydantic import Field, TypeAdapter, ValidationError

from concrete_bench.arrays import Ints
from concrete_bench.core.data.rows import Data
from concrete_bench.core.data.splits import Split
from concrete_bench.core.evaluation.specification import Frozen, PluginChoice, digest
from concrete_bench.core.interfaces import Dataset
from concrete_bench.core.registry import load_dataset, registry
from concrete_bench.errors import UserError, first_problem, one_line
from concrete_bench.notes import Remedy

#: The level of the prediction intervals whose coverage is scored.
INTERVAL_LEVEL = 0.9
#: The fold of a row that no fold holds out.
ALWAYS_TRAINED = -1
FOLDS_FILE = "folds.json"

Name = Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")]


class Track(Frozen):
    """One question that a benchmark asks, with the validator that drew its folds."""

    #: What the test rows are, to follow the word "on".
    title: str
    validator: PluginChoice


class ChosenDataset(Frozen):
    """What a protocol takes from one data set."""

    targets: Annotated[tuple[str, ...], Field(min_length=1)]
    #: Studies that are trained on but never tested, as when another data set has their rows.
    untested_studies: tuple[str, ...] = ()


@dataclass(frozen=True)
class Task:
    """One target of one data set."""

    name: str
    dataset: str
    target: str

    def load(self) -> Data:
        """Load the task's rows, downloading them if need be."""
        has_choice = bool(registry().find(Dataset, self.dataset).about().targets)
        return load_dataset(self.dataset, **({"target": self.target} if has_choice else {}))


class StoredFolds(Frozen):
    """The folds of one task on one track, with a value for each row."""

    #: The fingerprint of the rows that they were drawn for.
    rows: str
    #: The fold that holds the row out, or ``ALWAYS_TRAINED``.
    fold: tuple[int, ...]
    #: The positions of the rows that their fold holds out, but does not test.
    unscored: tuple[int, ...]
    #: Its mix or study, whichever the track holds out.
    group: tuple[int, ...]
    #: Like ``group``, but numbered alike in all the tasks of one data set.
    shared_group: tuple[int, ...]

    @cached_property
    def tested(self) -> Ints:
        """The positions of the rows that are tested, in the data's order."""
        return np.setdiff1d(np.flatnonzero(np.array(self.fold) != ALWAYS_TRAINED), self.unscored)

    @cached_property
    def digest(self) -> str:
        """A hash of each fold's training and test rows."""
        return digest([self.fold, self.unscored])

    def splits(self) -> list[Split]:
        """Return the training and test rows of each fold."""
        fold, tested = np.array(self.fold), self.tested
        return [
            Split(np.flatnonzero(fold != number), tested[fold[tested] == number])
            for number in np.unique(fold[tested])
        ]


#: The contents of ``FOLDS_FILE``: by track, the folds of each of its tasks.
Folds = Mapping[str, Mapping[str, StoredFolds]]


class Protocol(Frozen):
    """The contents of ``protocol.yaml``."""

    folder: Path
    title: str
    #: The name of the reference that scores are relative to.
    baseline: str
    tracks: Annotated[dict[Name, Track], Field(min_length=1)]
    datasets: Annotated[dict[Name, ChosenDataset], Field(min_length=1)]

    @classmethod
    def read(cls, folder: Path) -> Protocol:
        """Read the ``protocol.yaml`` of a folder."""
        path = folder / "protocol.yaml"
        try:
            return cls(folder=folder, **yaml.safe_load(path.read_bytes()))
        except (OSError, TypeError, yaml.YAMLError, ValidationError) as error:
            raise _unreadable(path, error) from None

    @cached_property
    def tasks(self) -> dict[str, Task]:
        """Every task, by name. A data set's only task has the data set's name."""
        tasks = [
            Task(dataset if len(chosen.targets) == 1 else f"{dataset}_{target}", dataset, target)
            for dataset, chosen in self.datasets.items()
            for target in chosen.targets
        ]
        return {task.name: task for task in tasks}

    @cached_property
    def folds(self) -> Folds:
        """By track, the folds of each task that is on it."""
        if not (path := self.folder / FOLDS_FILE).exists():
            raise UserError(
                f"The {self.title} has no folds yet.",
                Remedy("Draw them, with the command leaderboard", {"draw_folds": None}),
                code="no_folds",
            )
        try:
            folds: Folds = TypeAdapter(Folds).validate_json(path.read_bytes())
        except ValidationError as error:
            raise _unreadable(path, error) from None
        drawn = {task for tasks in folds.values() for task in tasks}
        if set(folds) != set(self.tracks) or drawn != set(self.tasks):
            raise UserError(
                f"{path} was drawn for other tracks or tasks than the protocol now has. If no "
                "score on it has been published, delete it and the entries, and draw again.",
                code="invalid_protocol",
            )
        return folds

    def task_of(self, data: Data) -> Task | None:
        """Return the task with the data's name and target, or None. The rows are not checked."""
        wanted = data.name, data.target
        return next((t for t in self.tasks.values() if (t.dataset, t.target) == wanted), None)

    def folds_for(self, data: Data, track: str) -> StoredFolds:
        """Return the data's folds. Raise UserError unless they were drawn for these very rows."""
        if (task := self.task_of(data)) is None or task.name not in self.folds[track]:
            raise UserError(
                f"This data set and target are no task of the {self.title} on "
                f"{self.tracks[track].title}, whose tasks are {', '.join(self.folds[track])}.",
                Remedy("For other data, split by mix", {"validator": "by_mix"}, "run"),
                code="not_a_task",
            )
        if (found := fingerprint(data)) != (stored := self.folds[track][task.name]).rows:
            raise UserError(
                f"These are not the rows that the {self.title} stores folds for: their "
                f"fingerprint is {found}, not {stored.rows}.",
                Remedy(
                    "Restore the published table, or split by mix", {"validator": "by_mix"}, "run"
                ),
                code="other_rows",
            )
        return stored


def fingerprint(data: Data) -> str:
    """Hash the columns and the studies, alike under every pandas and on every platform.

    Numbers count in single precision, as their last bits may depend on how they were read.
    """
    digest = hashlib.sha256()
    studies = [] if data.study is None else [("", pd.Series(pd.factorize(data.study)[0]))]
    for name, values in [*data.X.items(), (data.target, data.y), *studies]:
        digest.update(json.dumps([name, values.isna().tolist()]).encode())
        known = values.dropna()
        if pd.api.types.is_numeric_dtype(known):
            # Adding zero turns −0 into 0.
            digest.update((known.to_numpy() + 0.0).astype("<f4").tobytes())
        else:
            digest.update(json.dumps(known.tolist()).encode())
    return digest.hexdigest()[:16]


def _unreadable(path: Path, error: Exception) -> UserError:
    if isinstance(error, ValidationError):
        return UserError(f"{path} is wrong {first_problem(error)}.", code="invalid_protocol")
    return UserError(f"{path} cannot be read: {one_line(error)}", code="invalid_protocol")
