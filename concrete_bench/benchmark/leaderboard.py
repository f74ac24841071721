"""Rank the user's models among a protocol's references, from stored predictions alone."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from concrete_bench.arrays import Floats
from concrete_bench.benchmark import paired
from concrete_bench.benchmark.interface import Benchmark
from concrete_bench.benchmark.protocol import (
    Protocol,
    Reference,
    Task,
    fingerprint,
    read_references,
)
from concrete_bench.core.interfaces import Model, Validator
from concrete_bench.core.registry import defaults, registry
from concrete_bench.core.store.result import Result
from concrete_bench.errors import UserError
from concrete_bench.notes import Note

YOURS, REFERENCE, ALL_TASKS = "yours", "reference", "all tasks"
_TEST_COLUMNS = ["model", "reference", "task", "ratio", "low", "high", "p", "verdict"]


@dataclass(frozen=True, eq=False)
class Leaderboard:
    """The user's models and a benchmark's reference models, ranked by one score.

    ``Study.benchmark`` returns one.

    Attributes
    ----------
    protocol : Protocol
        The benchmark's tasks and folds.
    references : mapping of str to Reference
        The reference models and their stored predictions, by name.
    observed : mapping of str to ndarray
        Each task's measured values. None are shipped with the protocol, so a task is shown only if
        a run, or the caller, has its rows.
    entries : sequence of LeaderboardEntry
        The user's models. Each has a ``label``, its ``runs`` by task, and any ``flaw`` that denies
        it a score.

    Examples
    --------
    Compare a model with the references on one task::

        import concrete_bench as cb

        board = cb.run_study(experiment="benchmark", dataset="yeh", model="linear").benchmark
        print(board.table[["model", "entry", "yeh"]], *board.notes, sep="; ")
    """

    protocol: Protocol
    references: Mapping[str, Reference]
    observed: Mapping[str, Floats]
    entries: Sequence[LeaderboardEntry] = ()

    @classmethod
    def of(cls, results: Iterable[Result]) -> list[Leaderboard]:
        """Build a leaderboard for each benchmark that any of the runs was meant for.

        Parameters
        ----------
        results : iterable of Result
            The runs. Those that were meant for no benchmark are ignored.

        Returns
        -------
        list of Leaderboard
            One for each such benchmark.
        """
        results, boards = list(results), []
        for benchmark in (v for v in registry().every(Validator) if isinstance(v, Benchmark)):
            if meant := [result for result in results if _is_meant_for(benchmark, result)]:
                references = read_references(protocol := benchmark.protocol())
                entries = _find_entries(protocol, meant, references)
                observed = {
                    task: runs[0].data.y.to_numpy()
                    for entry in entries
                    for task, runs in entry.runs.items()
                }
                boards.append(cls(protocol, references, observed, entries))
        return boards

    @property
    def tasks(self) -> list[str]:
        """The names of the tasks that are shown, in the protocol's order."""
        return [task.name for task in self.protocol.tasks if task.name in self.observed]

    def score(self, model: LeaderboardEntry | Reference) -> float:
        """Return the geometric mean, over the tasks, of a model's RMSE relative to the baseline's.

        Parameters
        ----------
        model : LeaderboardEntry or Reference
            One of ``entries``, or of the values of ``references``.

        Returns
        -------
        float
            The score, of which less is better. It is NaN if a task is missing, or the entry has a
            flaw.
        """
        own, baseline = self._errors[model], self._errors[self.references[self.protocol.baseline]]
        if len(own) < len(self.protocol.tasks) or (
            isinstance(model, LeaderboardEntry) and model.flaw
        ):
            return math.nan
        return math.prod((own[task].rmse / baseline[task].rmse) ** (1 / len(own)) for task in own)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The ranking, with a row for each model and the best first.

        The columns are ``rank``, ``model``, ``entry`` (``"yours"`` or ``"reference"``), ``score``
        with its 95% interval ``low`` to ``high``, the RMSE on each task, and a ``note`` on why a
        model has no score.
        """
        rows = [self._row(model) for model in self._errors]
        table = pd.DataFrame(
            rows, columns=["model", "entry", "score", "low", "high", *self.tasks, "note"]
        )
        # A refitted reference differs from the stored one by rounding, and shares its place.
        rank = table["score"].round(6).rank(method="min").astype("Int64")
        table.insert(0, "rank", rank)
        return table.sort_values(["rank", *self.tasks], kind="stable", ignore_index=True)

    @cached_property
    def paired_tests(self) -> pd.DataFrame:
        """The tests of each of the user's models against each reference, overall and by task.

        The columns are ``model``, ``reference``, ``task``, the ``ratio`` of the model's error to
        the reference's, the overall ratio's interval ``low`` to ``high``, ``p``, and a ``verdict``
        on the model.
        """
        names, parts = list(self.references), []
        for entry in self.entries:
            tests = {} if entry.flaw else {ALL_TASKS: self._overall[entry].reset_index(drop=True)}
            for task, own in self._errors[entry].items():
                rivals = [self._errors[reference][task] for reference in self.references.values()]
                tests[task.name] = paired.compare_on_task(own, rivals)
            parts += [
                test.assign(model=entry.label, reference=names, task=task).sort_values(
                    "ratio", ascending=False
                )
                for task, test in tests.items()
            ]
        table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
        return table.reindex(columns=_TEST_COLUMNS)

    @property
    def citations(self) -> list[str]:
        """A sentence for a paper, for each of the user's models that has a score."""
        protocol, baseline = self.protocol, self.protocol.baseline
        scored = self.table[self.table["entry"] == YOURS].dropna(subset="score")
        return [
            f"On the {protocol.title} ({len(protocol.tasks)} tasks; {protocol.folds} folds by mix, "
            f"repeated {protocol.repeats} times), {row.model} scored {row.score:.3f} "
            f"({_interval(row.low, row.high)}), the geometric mean of its RMSE relative to that "
            f"of default {baseline}."
            for row in scored.itertuples()
        ]

    @property
    def notes(self) -> list[Note]:
        """The notes that must be shown with the leaderboard."""
        notes = [
            Note(f"{entry.label} has no score: {entry.flaw}.", "no_score")
            for entry in self.entries
            if entry.flaw
        ]
        if (count := sum(not entry.flaw for entry in self.entries)) > 1:
            message = (
                f"The tests do not allow for choosing the best of your {count} models by this "
                "score. A paper should say how many were tried."
            )
            notes.append(Note(message, "several_models"))
        if self.tasks:
            notes += [Note(caution, "protocol_caution") for caution in self.protocol.cautions]
        return notes

    @cached_property
    def _errors(self) -> dict[LeaderboardEntry | Reference, dict[Task, paired.TaskErrors]]:
        tasks = [task for task in self.protocol.tasks if task.name in self.observed]
        folds = {task: self.protocol.stored_folds(task) for task in tasks}
        models: list[LeaderboardEntry | Reference] = [*self.references.values(), *self.entries]
        return {
            model: {
                task: paired.TaskErrors(self.observed[task.name], predicted[task.name], folds[task])
                for task in tasks
                if task.name in predicted
            }
            for model, predicted in ((model, model.predictions) for model in models)
        }

    @cached_property
    def _overall(self) -> dict[LeaderboardEntry | Reference, pd.DataFrame]:
        """Each scored model's tests over all tasks, with a row for each reference.

        A model is compared with the references only, so no other entry moves its interval.
        """
        rivals = [self._errors[reference] for reference in self.references.values()]
        return {
            model: paired.compare_over_tasks(own, rivals).set_axis(list(self.references))
            for model, own in self._errors.items()
            if not np.isnan(self.score(model))
        }

    def _row(self, model: LeaderboardEntry | Reference) -> dict[str, object]:
        row: dict[str, object] = {task.name: e.rmse for task, e in self._errors[model].items()}
        if model in self._overall:
            row |= self._overall[model].loc[self.protocol.baseline, ["low", "high"]].to_dict()
        row["score"] = self.score(model)
        if isinstance(model, Reference):
            return row | {"model": model.name, "entry": REFERENCE, "note": ""}
        note = f"No score: {model.flaw}." if model.flaw else ""
        return row | {"model": model.label, "entry": YOURS, "note": note}


@dataclass(frozen=True, eq=False)
class LeaderboardEntry:
    """One of the user's models, with one set of options and one version of its code."""

    label: str
    #: By task, a run for each repeat. A task that lacks any repeat is left out.
    runs: Mapping[str, Sequence[Result]]
    #: Why it has no score; empty if it has one.
    flaw: str

    @property
    def results(self) -> list[Result]:
        """The runs of all the finished tasks."""
        return [run for runs in self.runs.values() for run in runs]

    @property
    def predictions(self) -> dict[str, Floats]:
        """The held-out predictions by task, with a row for each repeat, as in ``Reference``."""
        return {
            task: np.array([run.predictions.sort_values("row")["predicted"] for run in runs])
            for task, runs in self.runs.items()
        }


def _is_meant_for(benchmark: Benchmark, result: Result) -> bool:
    """Return whether a run used the benchmark's folds, or at least its experiment.

    A run of that experiment under another validator is included, to be told why it does not count.
    """
    name = result.spec.validator.name
    stored = (v.name for v in registry().every(Validator) if isinstance(v, Benchmark))
    has_other_validator = benchmark.experiment in result.request.experiments and name not in stored
    return name == benchmark.name or has_other_validator


def _interval(low: float, high: float) -> str:
    if math.isnan(low):
        return "with no interval, as a few wild errors dominate"
    return f"95% interval {low:.3f} to {high:.3f}"


def _find_entries(
    protocol: Protocol, results: Iterable[Result], references: Mapping[str, Reference]
) -> list[LeaderboardEntry]:
    """Group the runs into entries, by their model's options and code."""
    by_model: dict[tuple[str, str], list[Result]] = {}
    for result in sorted(results, key=lambda result: result.request.requested_at):
        identity = result.spec.model_digest, result.request.code_digest
        by_model.setdefault(identity, []).append(result)
    labels = _labels([runs[0] for runs in by_model.values()], references)
    return [_entry(protocol, *pair) for pair in zip(labels, by_model.values(), strict=True)]


def _entry(protocol: Protocol, label: str, results: Sequence[Result]) -> LeaderboardEntry:
    """Return one model's entry: the runs that count, and why it has no score, if so."""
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
    if pooled := results[0].spec.pool:
        flaws.append(f"it also learned from {' and '.join(pooled)}")
    read = {pair for run in counted.values() for pair in run.record.files_read.items()}
    if len(dict(read)) < len(read):
        flaws.append("a file that it reads changed between its runs")
    return LeaderboardEntry(label, runs, "; ".join(flaws))


def _objection(protocol: Protocol, result: Result) -> str:
    """Return why a run does not count for the benchmark, or "" if it does.

    Its stored rows, folds and seeds are compared with the protocol's, whatever they are called.
    """
    task, (repeat, seed) = protocol.task_of(result.data), result.spec.seeds
    if task is None or fingerprint(result.data) != task.fingerprint:
        return f"the rows of its {result.data.name} are not the protocol's"
    held_out, stored = result.predictions.sort_values("row"), protocol.stored_folds(task).fold
    if repeat >= protocol.repeats or not np.array_equal(held_out["fold"], stored[repeat]):
        return "it was tested on other folds"
    # Otherwise a model could be run with seed after seed until one was lucky.
    return "it was fitted with other seeds" if seed != repeat else ""


def _labels(results: Sequence[Result], references: Mapping[str, Reference]) -> list[str]:
    """Return each model's name, with whatever sets it apart from its defaults and namesakes."""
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
        details += spec.changes_to_data
        labels.append(f"{name} ({', '.join(details)})" if details else name)
    counts = Counter(labels)
    return [
        label if counts[label] == 1 else f"{label} #{labels[: place + 1].count(label)}"
        for place, label in enumerate(labels)
    ]
