"""Gather runs into entries for a leaderboard, and say why one can have no score."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from concrete_bench.arrays import Floats
from concrete_bench.benchmark.protocol import Protocol, fingerprint
from concrete_bench.benchmark.references import Reference
from concrete_bench.errors import UserError
from concrete_bench.plugin.interfaces import Model
from concrete_bench.plugin.options import defaults
from concrete_bench.plugin.registry import registry
from concrete_bench.results.result import Result


@dataclass(frozen=True, eq=False)
class Entry:
    """One of the user's models, with one set of options and one version of its code."""

    label: str
    #: By task, a run for each repeat. A task that lacks any repeat is left out.
    runs: Mapping[str, Sequence[Result]]
    #: Why it has no score; empty if it has one.
    flaw: str

    @property
    def results(self) -> list[Result]:
        return [run for runs in self.runs.values() for run in runs]

    @property
    def predictions(self) -> dict[str, Floats]:
        """As a reference's."""
        return {
            task: np.array([run.predictions.sort_values("row")["predicted"] for run in runs])
            for task, runs in self.runs.items()
        }


def find_entries(
    protocol: Protocol, results: Iterable[Result], references: Mapping[str, Reference]
) -> list[Entry]:
    by_model: dict[tuple[str, str], list[Result]] = {}
    for result in sorted(results, key=lambda result: result.request.requested_at):
        identity = result.spec.model_digest, result.request.code_digest
        by_model.setdefault(identity, []).append(result)
    labels = _labels([runs[0] for runs in by_model.values()], references)
    return [_entry(protocol, *pair) for pair in zip(labels, by_model.values(), strict=True)]


def _entry(protocol: Protocol, label: str, results: Sequence[Result]) -> Entry:
    objections = {result: _objection(protocol, result) for result in results}
    counted = {
        (protocol.task_of(result.data), result.spec.seed): result
        for result, objection in objections.items()
        if not objection
    }
    runs = {
        task.name: [counted[task, repeat] for repeat in range(protocol.repeats)]
        for task in protocol.tasks
        if all((task, repeat) in counted for repeat in range(protocol.repeats))
    }
    flaws: list[str] = []
    if missing := [task.name for task in protocol.tasks if task.name not in runs]:
        flaws += dict.fromkeys(filter(None, objections.values()))
        tasks = ", ".join(missing) if runs else "any task"
        flaws.append(f"it has not finished the protocol's {protocol.repeats} repeats of {tasks}")
    if dropped := results[0].spec.drop:
        flaws.append(f"it was not given {' or '.join(dropped)}")
    read = {pair for run in counted.values() for pair in run.record.files_read.items()}
    if len(dict(read)) < len(read):
        flaws.append("a file that it reads changed between its runs")
    return Entry(label, runs, "; ".join(flaws))


def _objection(protocol: Protocol, result: Result) -> str:
    """Judge by what the run has stored, and not by what it was called."""
    task, (repeat, seed) = protocol.task_of(result.data), result.spec.seeds
    if task is None or fingerprint(result.data) != task.fingerprint:
        return f"the rows of its {result.data.name} are not the protocol's"
    tested, stored = result.predictions.sort_values("row"), protocol.stored_folds(task).fold
    if repeat >= protocol.repeats or not np.array_equal(tested["fold"], stored[repeat]):
        return "it was tested on other folds"
    # Otherwise a model could be run with seed after seed until one was lucky.
    return "it was fitted with other seeds" if seed != repeat else ""


def _labels(results: Sequence[Result], references: Mapping[str, Reference]) -> list[str]:
    """Give the model's name, and whatever sets it apart from its defaults and its namesakes."""
    labels = []
    for spec in (result.spec for result in results):
        name = spec.model.name
        rivals: list[Mapping[str, Any]] = [
            other.spec.model.options for other in results if other.spec.model.name == name
        ]
        rivals += [references[name].options] if name in references else []
        with suppress(UserError):  # A report may be rebuilt without the model's file.
            rivals.append(defaults(registry().find(Model, name)))
        details = [f"tuned {spec.tuning.name}"] if spec.searched else []
        details += [
            f"{option}={value}"
            for option, value in spec.model.options.items()
            if len({json.dumps(rival.get(option, value), default=str) for rival in rivals}) > 1
            and option not in spec.searched
        ]
        details += [f"without {' + '.join(spec.drop)}"] if spec.drop else []
        labels.append(f"{name} ({', '.join(details)})" if details else name)
    counts = Counter(labels)
    return [
        label if counts[label] == 1 else f"{label} #{labels[: place + 1].count(label)}"
        for place, label in enumerate(labels)
    ]
