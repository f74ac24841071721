"""Draw the folds of a new protocol, once."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from concrete_bench.arrays import Ints
from concrete_bench.benchmark.json_text import json_text
from concrete_bench.benchmark.protocol import (
    ALWAYS_TRAINED,
    FOLDS_FILE,
    Protocol,
    StoredFolds,
    Task,
    Track,
    fingerprint,
)
from concrete_bench.core.data.filled_in.findings import filled_in_notes
from concrete_bench.core.data.rows import Data
from concrete_bench.core.data.splits import Split
from concrete_bench.core.files import write_text
from concrete_bench.core.interfaces import Validator
from concrete_bench.core.registry import registry
from concrete_bench.errors import UserError, unknown_name

# Copies of a result differ by this share, as each author rounds or reads a graph anew.
_SAME_RESULT = 0.005


def draw_folds(protocol: Protocol) -> Path:
    """Store the folds that each track's validator gives each task, and return their file.

    A task without studies is left off a track that holds out studies.
    """
    if (path := protocol.folder / FOLDS_FILE).exists():
        raise UserError(
            f"{path} exists, and scores on other folds could not be compared with those on it. If "
            "none has been published, delete it and the entries.",
            code="folds_exist",
        )
    tables = {task: _measured_rows(task) for task in protocol.tasks.values()}
    for dataset, chosen in protocol.datasets.items():
        named = (d.study for t, d in tables.items() if t.dataset == dataset and d.study is not None)
        studies = {str(study) for labels in named for study in labels}
        if absent := set(chosen.untested_studies) - studies:
            raise unknown_name(f"study in {dataset} called", min(absent), studies)
    folds = {name: _track_folds(protocol, track, tables) for name, track in protocol.tracks.items()}
    if empty := [name for name, tasks in folds.items() if not tasks]:
        raise UserError(f"No data set has the studies that {empty[0]} needs.", code="no_studies")
    if idle := [name for name in protocol.tasks if not any(name in t for t in folds.values())]:
        raise UserError(f"{idle[0]} has no studies, which every track needs.", code="no_studies")
    write_text(path, json_text(folds))
    return path


def _measured_rows(task: Task) -> Data:
    """Load a task's rows, or raise UserError unless they look measured."""
    data = task.load()
    if data.target != task.target:
        raise UserError(
            f"The target of {task.dataset} is '{data.target}', not '{task.target}'.",
            code="invalid_protocol",
        )
    if findings := filled_in_notes(data):
        raise UserError(findings[0].after(f"{task.name} cannot be a task. "))
    if data.simulated:
        raise UserError(f"{task.name} cannot be a task: it is simulated.", code="simulated")
    return data


def _track_folds(
    protocol: Protocol, track: Track, tables: Mapping[Task, Data]
) -> dict[str, StoredFolds]:
    validator = registry().create(Validator, track.validator.name, **track.validator.options)
    groups = {}
    for task, data in tables.items():
        try:
            groups[task] = pd.factorize(np.asarray(validator.groups(data)))[0]
        except UserError as error:
            if error.code != "no_studies":
                raise UserError(error.note.after(f"{task.name}: ")) from None
    found = {}
    for task, group in groups.items():
        data, untested = tables[task], protocol.datasets[task.dataset].untested_studies
        fold = _fold_of_each_row(validator, data)
        if untested:
            fold[np.isin(np.asarray(data.study), untested)] = ALWAYS_TRAINED
        # A copy stays out of its fold's training rows, or its study would not be unseen.
        unscored = np.flatnonzero(_are_republished(data, fold) & (fold != ALWAYS_TRAINED))
        siblings = [(tables[t].lines, g) for t, g in groups.items() if t.dataset == task.dataset]
        shared = _groups_by_line(siblings)[data.lines]
        found[task.name] = StoredFolds(
            rows=fingerprint(data),
            fold=fold.tolist(),
            unscored=tuple(unscored.tolist()),
            group=group.tolist(),
            shared_group=shared.tolist(),
        )
    return found


def _fold_of_each_row(validator: Validator, data: Data) -> Ints:
    """Return the fold that tests each row, or raise UserError if that would not tell the splits."""
    splits, fold = validator.split(data), np.full(len(data), ALWAYS_TRAINED)
    for number, split in enumerate(splits):
        fold[split.test] = number
    for number, split in enumerate(splits):
        if not np.array_equal(Split.testing(fold == number).train, np.sort(split.train)):
            raise UserError(
                f"{validator.name} cannot make a track, whose folds each train on all the rows "
                "that they do not test.",
                code="invalid_protocol",
            )
    return fold


def _are_republished(data: Data, fold: Ints) -> NDArray[np.bool_]:
    """Return which rows have a copy under another study among the training rows of their fold.

    If half of a study's rows do, it is that other study, and all its rows are marked.
    """
    if data.study is None:
        return np.zeros(len(data), bool)
    tests = data.X[[name for name in data.conditions if name in data.X]].assign(**{"": data.mix})
    rows = pd.DataFrame({"y": data.y, "study": data.study, "fold": fold}).reset_index()
    rows["test"] = tests.groupby(list(tests), dropna=False).ngroup()
    pairs = rows.merge(rows, on="test", suffixes=("", "_other"))
    pairs = pairs.query("study != study_other and fold != fold_other")
    is_copy = np.isclose(pairs["y"], pairs["y_other"], rtol=_SAME_RESULT)
    has_copy = rows["index"].isin(pairs["index"][is_copy])
    return (has_copy | (has_copy.groupby(data.study).transform("mean") >= 0.5)).to_numpy()


def _groups_by_line(tasks: list[tuple[Ints, Ints]]) -> Ints:
    """Return a label for each line of a table's file, from its tasks' lines and groups.

    Groups of different tasks are merged wherever they share a line.
    """
    lines = np.concatenate([lines for lines, _ in tasks])
    first_line_of_group = np.concatenate(
        [pd.Series(lines).groupby(group).transform("min") for lines, group in tasks]
    )
    links = coo_array((np.ones(len(lines)), (lines, first_line_of_group)), (lines.max() + 1,) * 2)
    return connected_components(links, directed=False)[1]
