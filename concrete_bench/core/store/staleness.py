"""Decide which runs are current, and why each of the others is superseded."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from concrete_bench.core.data.rows import Data
from concrete_bench.core.evaluation.specification import PluginChoice
from concrete_bench.core.files import file_stamp
from concrete_bench.core.interfaces import Dataset, Validator
from concrete_bench.core.registry import Registry, load_dataset, registry, using, without_downloads
from concrete_bench.core.store.requests import RunRequest
from concrete_bench.core.store.result import Result
from concrete_bench.core.store.store import FailedRun, Store
from concrete_bench.errors import UnavailableError, UserError, one_line

Outcome = Result | FailedRun
_Same = TypeVar("_Same", Result, FailedRun, Outcome)


def review(outcomes: Iterable[Outcome], present: PresentRows) -> list[Outcome]:
    """Give these runs with ``superseded`` filled in, in the same order."""
    reviewed = [_against_the_data(outcome, present) for outcome in outcomes]
    asked = sorted(reviewed, key=lambda outcome: outcome.request.requested_at)
    results = [outcome for outcome in asked if isinstance(outcome, Result)]
    reasons = _on_older_rows([result for result in results if result.unchecked])
    standing = [o for o in asked if not (o.superseded or o in reasons)]
    reasons |= _corrected(standing) | _fitted_again(standing, present)
    return [replace(o, superseded=reasons[o]) if o in reasons else o for o in reviewed]


def current(outcomes: Iterable[_Same]) -> list[_Same]:
    return [outcome for outcome in outcomes if not outcome.superseded]


def without_successor(outcomes: Sequence[Outcome]) -> list[Result]:
    """The superseded results that no current run has taken the place of."""
    results = [outcome for outcome in outcomes if isinstance(outcome, Result)]
    redone = {result.spec.digest_without_seeds for result in current(results)}
    return [result for result in results if result.spec.digest_without_seeds not in redone]


def review_folder(
    store: Store, present: PresentRows, asked: Sequence[Outcome] = ()
) -> list[Outcome]:
    """Review every run of a results folder. Those just ``asked`` for are not read again."""
    checked = [o for o in current(asked) if isinstance(o, Result) and not o.unchecked]
    stored = store.outcomes(known=checked)
    # A full disk may have kept a failure from being stored.
    names = {outcome.name for outcome in stored}
    unstored = [o for o in asked if isinstance(o, FailedRun) and o.name not in names]
    return review([*stored, *unstored], present)


def _against_the_data(outcome: Outcome, present: PresentRows) -> Outcome:
    request, store = outcome.request, Store(present.results_folder)
    if not request.data_digest:
        return outcome  # It never got as far as its data.
    rows = present.of(request)
    if isinstance(outcome, Result) and outcome.present_data is rows:
        return outcome  # With all that it has read and worked out since.
    if isinstance(rows, Unknown) and not _has_other_rows(outcome, rows.own_rows):
        if store.was_outdated(request.name):
            return replace(outcome, superseded=_changed(outcome))
        return replace(outcome, unchecked=rows.cause) if isinstance(outcome, Result) else outcome
    is_same = isinstance(rows, Data) and rows.digest == request.data_digest
    store.remember_outdated(request.name, not is_same)
    if isinstance(rows, Data) and is_same:
        return replace(outcome, present_data=rows) if isinstance(outcome, Result) else outcome
    why = f", and cannot be read as it is: {rows.cause}" if isinstance(rows, Unreadable) else ""
    return replace(outcome, superseded=_changed(outcome) + why.rstrip("."))


def _has_other_rows(outcome: Outcome, own_rows: Data | None) -> bool:
    """Judge a run by its data set's own rows, where those that a validator adds are not at hand."""
    if own_rows is None or isinstance(outcome, FailedRun):
        return False
    trained = outcome.data.take(~outcome.data.held_out)
    if not outcome.data.held_out.any():
        trained = trained.take(np.arange(min(len(trained), len(own_rows))))
    return not (trained.X.equals(own_rows.X) and trained.y.equals(own_rows.y))


def _changed(outcome: Outcome) -> str:
    name = outcome.data.name if isinstance(outcome, Result) else outcome.request.spec.dataset.name
    return f"the data of {name} has changed since this run"


def _on_older_rows(unchecked: Sequence[Result]) -> dict[Outcome, str]:
    """Where a data set is not at hand, the rows that were last asked for are the present ones."""

    def source(result: Result) -> tuple[str, str]:
        options = result.spec.validator.options | {"seed": 0}
        is_extended = result.data.held_out.any()
        return result.spec.dataset.model_dump_json(), str(options) if is_extended else ""

    newest = {source(result): result.request.data_digest for result in unchecked}
    return {r: _changed(r) for r in unchecked if r.request.data_digest != newest[source(r)]}


def _corrected(outcomes: Sequence[Outcome]) -> dict[Outcome, str]:
    """A failure no longer matters once a later command has run that model with other settings."""

    def corrects(result: Result, failure: FailedRun) -> bool:
        new, old = result.request, failure.request
        plugins = [(s.dataset.name, s.model.name, s.validator.name) for s in (new.spec, old.spec)]
        return (
            new.requested_at > failure.failed_at
            and plugins[0] == plugins[1]
            and old.data_digest in ("", new.data_digest)
            and new.spec.digest_without_seeds != old.spec.digest_without_seeds
        )

    failures = [outcome for outcome in outcomes if isinstance(outcome, FailedRun)]
    return {
        failure: f"{result.name} has since run, with other settings"
        for failure in failures
        for result in outcomes
        if isinstance(result, Result) and corrects(result, failure)
    }


def _fitted_again(outcomes: Sequence[Outcome], present: PresentRows) -> dict[Outcome, str]:
    """Of outcomes in the order of their requests, say why another replaces each, if one does."""
    alike: dict[str, list[Outcome]] = defaultdict(list)
    for outcome in outcomes:
        alike[outcome.request.spec.digest_without_seeds].append(outcome)
    reasons = {old: _replacement(old, group, present) for group in alike.values() for old in group}
    return {old: reason for old, reason in reasons.items() if reason}


def _replacement(old: Outcome, alike: Sequence[Outcome], present: PresentRows) -> str:
    """A run on new code replaces all the old repeats. A failure replaces no result."""
    rows, later = old.request.data_digest, alike[alike.index(old) + 1 :]
    for new in reversed(later):
        is_on_same_rows = rows in ("", new.request.data_digest)
        if not is_on_same_rows or (isinstance(old, Result) and isinstance(new, FailedRun)):
            continue
        if new.request.spec.seeds == old.request.spec.seeds:
            return f"{new.name} has taken its place"
        if rows and isinstance(new, Result) and _is_on_other_code(old, new):
            return f"{new.name} was fitted later, with other code or files"
    for result in alike if not rows else ():
        is_its_result = isinstance(result, Result) and result.spec.seeds == old.request.spec.seeds
        if is_its_result and isinstance(present.of(result.request), Data):
            return f"its data is back, and {result.name} stands"
    return ""


def _is_on_other_code(old: Outcome, new: Result) -> bool:
    read = {} if isinstance(old, FailedRun) else old.record.files_read
    return old.request.code_digest != new.request.code_digest or any(
        read.get(path, now) != now for path, now in new.record.files_read.items()
    )


@dataclass(frozen=True)
class Unreadable:
    """The table is there, but can no longer be read as it was. So it has changed."""

    cause: str


@dataclass(frozen=True)
class Unknown:
    """The data set is not at hand, so nothing can be said."""

    cause: str
    #: If only the rows that the validator adds are missing.
    own_rows: Data | None = None


Rows = Data | Unreadable | Unknown


@dataclass
class PresentRows:
    """What runs' data sets hold now. Each is loaded once, in its runs' working folder."""

    results_folder: Path
    _loaded: dict[tuple[Path, str], Rows] = field(default_factory=dict)
    _extended: dict[tuple[Path, str, str], Rows] = field(default_factory=dict)
    _stamps: dict[Path, tuple[int, int] | None] = field(default_factory=dict)
    #: By working folder, the plugins that were asked for its data sets, and their answer.
    _datasets: dict[Path, tuple[Registry, dict[Path, type[Dataset]]]] = field(default_factory=dict)

    @property
    def is_outdated(self) -> bool:
        """Whether a data set has been added or removed, or one of its files touched, since."""
        return any(file_stamp(path) != stamp for path, stamp in self._stamps.items()) or any(
            plugins.folder_datasets(folder) != found
            for folder, (plugins, found) in self._datasets.items()
        )

    def of(self, request: RunRequest) -> Rows:
        """Return the rows that this run would be given now."""
        spec, folder = request.spec, self.working_folder(request)
        source = folder, spec.dataset.model_dump_json()
        key = *source, spec.validator.model_dump_json()
        if key not in self._extended:
            # A validator's option may name another data set.
            names = {spec.dataset.name, *map(str, spec.validator.options.values())}
            for dataset in (d for d in self._datasets_in(folder) if d.name in names):
                for path in dataset.files():
                    self._stamps.setdefault(path, file_stamp(path))
            with using(registry().in_folder(folder)), without_downloads():
                if source not in self._loaded:
                    self._loaded[source] = _load(spec.dataset, request.data_digest)
                rows = self._loaded[source]
                if isinstance(rows, Data) and rows.digest != request.data_digest:
                    rows = _extend(rows, spec.validator)
            self._extended[key] = rows
        return self._extended[key]

    def working_folder(self, request: RunRequest) -> Path:
        """Find the folder that has the run's data set, though the results may have moved."""
        folders = [(self.results_folder / path).resolve() for path in request.working_folders]
        if self.results_folder.is_relative_to(Path.cwd()):
            folders.append(Path.cwd())
        with_any, name = list(filter(self._datasets_in, folders)), request.spec.dataset.name
        with_it = [f for f in with_any if any(d.name == name for d in self._datasets_in(f))]
        return [*with_it, *with_any, *folders][0]

    def _datasets_in(self, folder: Path) -> list[type[Dataset]]:
        if folder not in self._datasets:
            self._datasets[folder] = registry(), registry().folder_datasets(folder)
        return list(self._datasets[folder][1].values())


def _load(dataset: PluginChoice, expected_digest: str) -> Rows:
    if dataset.name not in registry().names(Dataset):
        return Unknown(f"Neither this folder nor any plugin in use has {dataset.name}.")
    is_of_files = False
    try:
        is_of_files = bool(registry().find(Dataset, dataset.name).files())
        data = load_dataset(dataset.name, **dataset.options)
        if is_of_files or data.digest == expected_digest:
            return data
        is_steady = load_dataset(dataset.name, **dataset.options).digest == data.digest
        return data if is_steady else Unknown(f"{dataset.name} gives other rows each time.")
    except (Exception, SystemExit) as error:
        return (Unreadable if is_of_files and _is_refusal(error) else Unknown)(one_line(error))


def _extend(data: Data, validator: PluginChoice) -> Rows:
    try:
        return registry().create(Validator, validator.name, **validator.options).extend(data)
    except (Exception, SystemExit) as error:
        return Unreadable(one_line(error)) if _is_refusal(error) else Unknown(one_line(error), data)


def _is_refusal(error: BaseException) -> bool:
    return isinstance(error, UserError) and not isinstance(error, UnavailableError)
