"""Rank entries on each track of a benchmark, from stored predictions alone."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from concrete_bench.arrays import Floats
from concrete_bench.benchmark import paired
from concrete_bench.benchmark.entry import LeaderboardEntry, read_entry
from concrete_bench.benchmark.from_runs import own_entries
from concrete_bench.benchmark.interface import Benchmark, benchmarks
from concrete_bench.benchmark.protocol import Protocol, Task
from concrete_bench.concrete.reference_data import plain_name
from concrete_bench.core.store.result import Result
from concrete_bench.errors import UserError
from concrete_bench.notes import Note

REFERENCE, SUBMITTED, YOURS = "reference", "submitted", "yours"
ALL_TASKS = "all tasks"
_FOLDERS = {"references": REFERENCE, "entries": SUBMITTED}
_MEANS = ["coverage", "unphysical", "fit_seconds", "predict_seconds"]
_TEST_COLUMNS = ["track", "model", "reference", "task", "ratio", "low", "high", "p", "verdict"]


@dataclass(frozen=True, eq=False)
class Contender:
    """An entry on a leaderboard, with where it came from."""

    entry: LeaderboardEntry
    #: ``REFERENCE``, ``SUBMITTED`` or ``YOURS``.
    kind: str
    #: By track, why it has no score there.
    flaws: Mapping[str, str] = field(default_factory=dict)
    #: By track, the user's runs behind it.
    runs: Mapping[str, Sequence[Result]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Leaderboard:
    """The user's models among a benchmark's references and other entries, ranked on each track.

    ``Study.benchmark`` returns one.

    Attributes
    ----------
    protocol : Protocol
        The benchmark's ``title``, ``tracks`` and ``tasks``.
    observed : mapping of str to ndarray
        Each task's measured values. None are shipped with the protocol, so a task is shown only if
        its rows are at hand.
    contenders : sequence of Contender
        Each has its ``entry``, with a ``name`` and predictions, and its ``kind``, as in ``table``.

    Examples
    --------
    Compare a model with the references on one task::

        import concrete_bench as cb

        board = cb.run_study(experiment="benchmark", dataset="yeh", model="linear").benchmark
        print(board.table[["model", "entry", "yeh"]], *board.notes, sep="; ")
    """

    protocol: Protocol
    observed: Mapping[str, Floats]
    contenders: Sequence[Contender]

    @classmethod
    def of(cls, results: Iterable[Result]) -> list[Leaderboard]:
        """Build a leaderboard for each benchmark that any of the runs was made on.

        Parameters
        ----------
        results : iterable of Result
            The runs. Those of any other validator are ignored.

        Returns
        -------
        list of Leaderboard
            One for each such benchmark.
        """
        results, boards = list(results), []
        for name, benchmark in benchmarks().items():
            if runs := [result for result in results if result.spec.validator.name == name]:
                own = own_entries(protocol := benchmark.protocol(), runs)
                counted = (r.data for o in own for track in o.runs.values() for r in track)
                observed = {t.name: d.y.to_numpy() for d in counted if (t := protocol.task_of(d))}
                yours = [Contender(o.entry, YOURS, o.flaws, o.runs) for o in own]
                boards.append(cls(protocol, observed, [*_listed(protocol, observed), *yours]))
        return boards

    @classmethod
    def read(cls, benchmark: type[Benchmark], files: Iterable[Path] = ()) -> Leaderboard:
        """Load a benchmark's tasks, and score its stored entries again, with any further files.

        Parameters
        ----------
        benchmark : type of Benchmark
            The benchmark's validator.
        files : iterable of Path, optional
            Entries to list as yours.

        Returns
        -------
        Leaderboard
            With every task.

        Raises
        ------
        UserError
            If a task's rows cannot be had, or a file does not follow the protocol.
        """
        protocol, observed, files = benchmark.protocol(), {}, list(files)
        for file in files:  # Before any download.
            read_entry(file, protocol, {})
        for name, task in protocol.tasks.items():
            data = task.load()
            protocol.folds_for(data, next(t for t in protocol.folds if name in protocol.folds[t]))
            observed[name] = data.y.to_numpy()
        yours = _read_files(dict.fromkeys(files, YOURS), protocol, observed)
        return cls(protocol, observed, [*_listed(protocol, observed), *yours])

    @property
    def tracks(self) -> list[str]:
        """The names of the tracks that are shown: those on which you have a task, or else all."""
        begun = {
            t for own in self._of_kind(YOURS) for t, tasks in own.entry.tracks.items() if tasks
        }
        return [t for t in self.protocol.tracks if t in begun or not begun]

    def score(self, contender: Contender, track: str) -> float:
        """Return a model's RMSE relative to the baseline's, as a geometric mean over data sets.

        Parameters
        ----------
        contender : Contender
            One of ``contenders``.
        track : str
            The name of a track.

        Returns
        -------
        float
            The score, of which less is better. It is NaN if a task or the baseline is missing, or
            the model has not followed the protocol.
        """
        own = self._errors[contender][track]
        is_whole = len(own) == len(self.protocol.folds[track]) and track not in contender.flaws
        if not is_whole or self._baseline is None:
            return math.nan
        baseline = self._errors[self._baseline][track]
        with np.errstate(all="ignore"):
            logs = {task: np.log(np.divide(own[task].rmse, baseline[task].rmse)) for task in own}
        return math.exp(_mean_over_datasets(logs))

    @cached_property
    def table(self) -> pd.DataFrame:
        """The ranking, with a row for each model on each track, and each track's best first.

        The columns are ``track``, ``rank``, ``model``, ``entry`` (``"yours"``, ``"reference"`` or
        ``"submitted"``), ``score`` with its 95% interval ``low`` to ``high``, ``coverage``,
        ``unphysical``, ``fit_seconds``, ``predict_seconds``, the RMSE on each task, and a ``note``
        on why a model has no score.
        """
        tasks, parts = [task for task in self.protocol.tasks if task in self.observed], []
        columns = ["model", "entry", "score", "low", "high", *_MEANS, *tasks, "note"]
        for track in self.tracks:
            rows = pd.DataFrame([self._row(c, track) for c in self.contenders], columns=columns)
            # A refitted reference differs from the stored one by rounding, and shares its place.
            rows.insert(0, "rank", rows["score"].round(4).rank(method="min").astype("Int64"))
            rows.insert(0, "track", track)
            parts.append(rows.sort_values(["rank", *tasks], kind="stable"))
        return pd.concat(parts, ignore_index=True)

    @cached_property
    def paired_tests(self) -> pd.DataFrame:
        """The tests of each of your models against each reference, overall and by task.

        The columns are ``track``, ``model``, ``reference``, ``task``, the ``ratio`` of the model's
        error to the reference's, the overall ratio's interval ``low`` to ``high``, ``p``, and a
        ``verdict`` on the model.
        """
        references, parts = self._of_kind(REFERENCE), []
        names = [reference.entry.name for reference in references]
        for own in self._of_kind(YOURS) if references else ():
            for track in self.tracks:
                errors, tests = self._errors[own][track], {}
                rivals = [self._errors[reference][track] for reference in references]
                if not math.isnan(self.score(own, track)):
                    tests[ALL_TASKS] = paired.compare_over_tasks(errors, rivals)
                for task, found in errors.items():
                    tests[task.name] = paired.compare_on_task(found, [r[task] for r in rivals])
                facts = {"track": track, "model": own.entry.name, "reference": names}
                parts += [
                    test.assign(**facts, task=task).sort_values("ratio", ascending=False)
                    for task, test in tests.items()
                ]
        table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
        return table.reindex(columns=_TEST_COLUMNS)

    @property
    def citations(self) -> list[str]:
        """A sentence for a paper, for each of your models that has a score."""
        protocol, sentences = self.protocol, []
        scored = self.table[self.table["entry"] == YOURS].dropna(subset="score")
        for model, rows in scored.groupby("model", sort=False):
            scores = "; ".join(
                f"{row.score:.3f} ({_interval(row.low, row.high)}) on "
                f"{protocol.tracks[row.track].title}"
                for row in rows.itertuples()
            )
            sentences.append(
                f"On the {protocol.title}, {model} scored {scores}. A score is the geometric mean, "
                f"over the data sets, of the RMSE relative to that of {protocol.baseline}."
            )
        return sentences

    @property
    def notes(self) -> list[Note]:
        """The notes that must be shown with the leaderboard."""
        notes, yours = [], self._of_kind(YOURS)
        for own in yours:
            for flaw in dict.fromkeys(own.flaws.values()):
                tracks = " or ".join(track for track in own.flaws if own.flaws[track] == flaw)
                message = f"{own.entry.name} has no score on {tracks}: {flaw}."
                notes.append(Note(message, "no_score"))
        if self._baseline is None:
            message = (
                f"There are no scores until an entry named '{self.protocol.baseline}' is in "
                f"{self.protocol.folder / 'references'}."
            )
            notes.append(Note(message, "no_baseline"))
        if (count := sum(len(own.flaws) < len(self.protocol.tracks) for own in yours)) > 1:
            message = (
                f"The tests do not allow for choosing the best of your {count} models by these "
                "scores. A paper should say how many were tried."
            )
            notes.append(Note(message, "several_models"))
        favoured = [
            f"{entry.name} ({', '.join(seen)})"
            for entry in (contender.entry for contender in self.contenders)
            if (seen := self._datasets_among(entry.developed_on or ()))
        ]
        if favoured:
            message = "Some models were developed on tables of the benchmark, which favours them"
            notes.append(Note(f"{message}: {'; '.join(favoured)}.", "developed_on"))
        return notes

    def _datasets_among(self, names: Iterable[str]) -> list[str]:
        """Return the protocol's data sets that are named, or one of whose tasks is, in any case."""
        named = set(map(plain_name, names))
        tasks = self.protocol.tasks.values()
        found = (t.dataset for t in tasks if named & {plain_name(t.name), plain_name(t.dataset)})
        return list(dict.fromkeys(found))

    def _of_kind(self, kind: str) -> list[Contender]:
        return [contender for contender in self.contenders if contender.kind == kind]

    @cached_property
    def _baseline(self) -> Contender | None:
        named = (c for c in self._of_kind(REFERENCE) if c.entry.name == self.protocol.baseline)
        return next(named, None)

    @cached_property
    def _errors(self) -> dict[Contender, dict[str, dict[Task, paired.TaskErrors]]]:
        """Each contender's errors, by track and task."""
        protocol = self.protocol
        return {
            contender: {
                track: {
                    protocol.tasks[name]: paired.TaskErrors.on(
                        stored, self.observed[name], tasks[name].predicted
                    )
                    for name, stored in protocol.folds[track].items()
                    if name in tasks and name in self.observed
                }
                for track, tasks in contender.entry.tracks.items()
            }
            for contender in self.contenders
        }

    def _row(self, contender: Contender, track: str) -> dict[str, object]:
        errors, flaw = self._errors[contender][track], contender.flaws.get(track)
        row: dict[str, object] = {task.name: found.rmse for task, found in errors.items()}
        row |= {"model": contender.entry.name, "entry": contender.kind}
        row |= {"score": (score := self.score(contender, track))}
        if self._baseline and not math.isnan(score):
            test = paired.compare_over_tasks(errors, [self._errors[self._baseline][track]])
            row |= test.loc[0, ["low", "high"]].to_dict()
            row |= self._means(contender.entry, track)
        return row | {"note": f"No score: {flaw}." if flaw else ""}

    def _means(self, entry: LeaderboardEntry, track: str) -> dict[str, float]:
        """Return what is shown beside the error, each as its mean over the data sets."""
        figures: dict[str, dict[Task, float | None]] = {name: {} for name in _MEANS}
        for name, found in entry.tracks[track].items():
            task = self.protocol.tasks[name]
            for figure in _MEANS:
                figures[figure][task] = getattr(found, figure)
            if found.unphysical is not None:
                figures["unphysical"][task] = len(set(found.unphysical)) / len(found.predicted)
        return {figure: _mean_over_datasets(values) for figure, values in figures.items()}


def _mean_over_datasets(values: Mapping[Task, float | None]) -> float:
    """Return the mean in which each data set counts once, however many of its tasks have values."""
    by_task = pd.Series(list(values.values()), [task.dataset for task in values], float)
    return float(by_task.groupby(level=0).mean().mean())


def _listed(protocol: Protocol, observed: Mapping[str, Floats]) -> list[Contender]:
    """Read and check the entries that are kept with a protocol."""
    kinds = {
        path: kind
        for folder, kind in _FOLDERS.items()
        for path in sorted((protocol.folder / folder).glob("*.json"))
    }
    return _read_files(kinds, protocol, observed)


def _read_files(
    kinds: Mapping[Path, str], protocol: Protocol, observed: Mapping[str, Floats]
) -> list[Contender]:
    """Read and check some entries, each as its kind. No two may have one name."""
    found, files = [], dict[str, Path]()
    for path, kind in kinds.items():
        found.append(Contender(entry := read_entry(path, protocol, observed), kind))
        if (other := files.setdefault(entry.name, path)) != path:
            raise UserError(
                f"The entries {other} and {path} are both called '{entry.name}'. Change the name "
                "in one, or remove it.",
                code="invalid_entry",
            )
    return found


def _interval(low: float, high: float) -> str:
    if math.isnan(low):
        return "too uncertain for an interval"
    return f"95% interval {low:.3f} to {high:.3f}"
