"""Gather the user's runs of a benchmark into an entry for each model."""

from __future__ import annotations

import inspect
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from concrete_bench.benchmark.entry import LARGEST_PREDICTION, LeaderboardEntry, TaskPredictions
from concrete_bench.benchmark.json_text import json_text
from concrete_bench.benchmark.protocol import INTERVAL_LEVEL, Protocol, StoredFolds, fingerprint
from concrete_bench.core.class_paths import is_path
from concrete_bench.core.comparison.summary import named_times
from concrete_bench.core.estimator_model import EstimatorModel
from concrete_bench.core.evaluation.specification import RunSpecification, digest
from concrete_bench.core.files import write_text
from concrete_bench.core.interfaces import Model
from concrete_bench.core.registry import defaults, registry
from concrete_bench.core.store.result import Result
from concrete_bench.core.sweep.events import Listener, Noted, Published
from concrete_bench.errors import UserError
from concrete_bench.notes import Note

# The checks of a user's own plugins do not count, as other entries have not had them.
_PHYSICAL_RULES = r"^(?:falls|rises)_with_(?:age|water)$"
_DIGITS = 5


@dataclass(frozen=True, eq=False)
class OwnEntry:
    """One of the user's models, with one set of options and one version of its code."""

    entry: LeaderboardEntry
    #: By track, the runs that count.
    runs: Mapping[str, Sequence[Result]]
    #: By track, why it has no score there. A track with a score is left out.
    flaws: Mapping[str, str]


def own_entries(protocol: Protocol, results: Iterable[Result]) -> list[OwnEntry]:
    """Group the runs of a benchmark by their model's options and code."""
    by_model: dict[tuple[str, str], list[Result]] = {}
    for result in sorted(results, key=lambda result: result.request.requested_at):
        identity = result.spec.model_digest, result.request.code_digest
        by_model.setdefault(identity, []).append(result)
    names = _names([runs[0].spec for runs in by_model.values()])
    return [_own_entry(protocol, *pair) for pair in zip(names, by_model.values(), strict=True)]


def write_entries(
    protocol: Protocol, results: Iterable[Result], folder: Path, listener: Listener
) -> None:
    """Write the file of each entry that is complete. One that exists may have been edited."""
    for own in own_entries(protocol, results):
        if own.flaws:
            continue
        if objection := next(own.entry.objections(protocol), ""):
            message = f"No entry is written for {own.entry.name}, as {objection}."
            listener(Noted(Note(message, "no_entry")))
            continue
        runs = [run for track in own.runs.values() for run in track]
        key = digest(sorted(run.request.key for run in runs))[:8]
        if not (path := folder / f"{runs[0].spec.model.short_name}-{key}.json").exists():
            write_text(path, json_text(own.entry))
        listener(Published(f"Entry of {own.entry.name}", str(path)))


def _own_entry(protocol: Protocol, name: str, results: Sequence[Result]) -> OwnEntry:
    counted: dict[str, dict[str, Result]] = {track: {} for track in protocol.folds}
    objections: dict[str, list[str]] = {track: [] for track in protocol.folds}
    for result in sorted(results, key=_has_intervals):
        track, task = result.spec.validator.options["track"], protocol.task_of(result.data)
        if task and (stored := protocol.folds.get(track, {}).get(task.name)):
            if objection := _objection(result, stored):
                objections[track].append(objection)
            else:
                counted[track][task.name] = result
    flaws, shared = {}, _flaws_of_the_model(results[0].spec, counted)
    for track, tasks in protocol.folds.items():
        found = list(shared)
        if missing := [task for task in tasks if task not in counted[track]]:
            unfinished = ", ".join(missing) if counted[track] else "any task"
            found += list(dict.fromkeys(objections[track])) or [f"it has not run {unfinished}"]
        if found:
            flaws[track] = "; ".join(found)
    spec, versions = results[0].spec, results[0].request.versions
    entry = LeaderboardEntry(
        benchmark=protocol.title,
        name=name[:200],
        description=_description(spec),
        options={k: v for k, v in spec.model.options.items() if k not in spec.searched},
        tuned=spec.searched,
        trials=spec.tuning.trials,
        versions={k: v for k, v in sorted(versions.items()) if not k.startswith("source.")},
        tracks={
            track: {
                task: _predictions(counted[track][task], stored)
                for task, stored in tasks.items()
                if task in counted[track]
            }
            for track, tasks in protocol.folds.items()
        },
    )
    return OwnEntry(entry, {track: list(runs.values()) for track, runs in counted.items()}, flaws)


def _has_intervals(result: Result) -> bool:
    return result.spec.intervals and result.spec.interval_level == INTERVAL_LEVEL


def _objection(result: Result, stored: StoredFolds) -> str:
    """Return why a run does not count, or "" if it does. The protocol may have changed since."""
    if fingerprint(result.data) != stored.rows:
        return f"the rows of its {result.data.name} are not the protocol's"
    tested = result.predictions.sort_values("row")[["row", "fold"]].to_numpy().T
    if not np.array_equal(tested, [stored.tested, np.array(stored.fold)[stored.tested]]):
        return "it was tested on other folds"
    # Otherwise a model could be run with seed after seed until one was lucky.
    return "it was fitted with another seed than 0" if result.spec.seed else ""


def _flaws_of_the_model(
    spec: RunSpecification, counted: Mapping[str, Mapping[str, Result]]
) -> list[str]:
    flaws = []
    if spec.drop:
        flaws.append(f"it was not given {' or '.join(spec.drop)}")
    if spec.pool:
        flaws.append(f"it also learned from {' and '.join(spec.pool)}")
    runs = [run for tasks in counted.values() for run in tasks.values()]
    read = {pair for run in runs for pair in run.record.files_read.items()}
    if len(dict(read)) < len(read):
        flaws.append("a file that it reads changed between its runs")
    return flaws


def _predictions(result: Result, stored: StoredFolds) -> TaskPredictions:
    rows = result.predictions.sort_values("row")
    has_ends = _has_intervals(result) and "lower" in rows and rows["lower"].notna().all()
    marks = rows.filter(regex=_PHYSICAL_RULES).fillna(False).astype(bool)
    found = TaskPredictions(
        rows=stored.rows,
        folds=stored.digest,
        rmse=0,
        coverage=None,
        **{k: round(v, 5) for k, v in named_times(result).items() if k != "run_seconds"},
        predicted=_rounded(rows["predicted"]),
        lower=_rounded(rows["lower"]) if has_ends else None,
        upper=_rounded(rows["upper"]) if has_ends else None,
        unphysical=tuple(np.flatnonzero(marks.any(axis=1)).tolist()) if marks.size else None,
    )
    return found.model_copy(update=found.scores(result.data.y.to_numpy()[stored.tested]))


def _rounded(values: pd.Series) -> tuple[float, ...]:
    bounded = values.clip(-LARGEST_PREDICTION, LARGEST_PREDICTION)
    return tuple(float(f"{value:.{_DIGITS}g}") for value in bounded)


def _description(spec: RunSpecification) -> str:
    """Return what a model says of itself; empty if its file of plugins is not at hand."""
    if is_path(spec.model.name):
        return spec.model.name
    with suppress(UserError):
        model = registry().find(Model, spec.model.name)
        if issubclass(model, EstimatorModel):
            return " ".join(repr(model.regressor).split())
        return inspect.cleandoc(model.__doc__ or "").partition("\n")[0]
    return ""


def _names(specs: Sequence[RunSpecification]) -> list[str]:
    """Return each model's name, with whatever sets it apart from its defaults and namesakes."""
    names = []
    for spec in specs:
        name = spec.model.name
        rivals: list[Mapping[str, Any]] = [s.model.options for s in specs if s.model.name == name]
        with suppress(UserError):  # A report may be rebuilt without the model's file.
            rivals.append(defaults(registry().find(Model, name)))
        details = [f"tuned {spec.tuning.name}"] if spec.searched else []
        details += [
            f"{option}={value}"
            for option, value in spec.model.options.items()
            if len({json.dumps(rival.get(option, value), default=str) for rival in rivals}) > 1
            and option not in spec.searched
        ]
        details += [f"{option}={dimension}" for option, dimension in spec.space.items()]
        details += spec.changes_to_data
        if not spec.study_as_input:
            details.append("study_as_input=False")
        name = spec.model.short_name
        names.append(f"{name} ({', '.join(details)})" if details else name)
    counts = Counter(names)
    return [
        name if counts[name] == 1 else f"{name} #{names[: place + 1].count(name)}"
        for place, name in enumerate(names)
    ]
