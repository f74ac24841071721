"""Decide which runs are current, and why each of the others is superseded."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from concrete_bench.core.data.rows import Data
from concrete_bench.core.evaluation.specification import PluginChoice, RunSpecification
from concrete_bench.core.files import file_stamp
from concrete_bench.core.interfaces import Dataset, Model, Validator
from concrete_bench.core.registry import (
    Registry,
    defaults,
    load_dataset,
    load_lender,
    registry,
    using,
    without_downloads,
)
from concrete_bench.core.store.requests import RunRequest
from concrete_bench.core.store.result import Result
from concrete_bench.core.store.store import FailedRun, Store
from concrete_bench.errors import UnavailableError, UserError, one_line

Outcome = Result | FailedRun
_OutcomeT = TypeVar("_OutcomeT", Result, FailedRun, Outcome)


@dataclass(frozen=True)
class UnreadableRows:
    """A data set whose table is there but can no longer be read, which counts as a change."""

    cause: str


@dataclass(frozen=True)
class UnavailableRows:
    """A data set that is not at hand, so that a change cannot be checked for."""

    cause: str
    #: The data set's own rows, if only those that the validator adds are missing.
    own_rows: Data | None = None


Rows = Data | UnreadableRows | UnavailableRows


@dataclass
class PresentRows:
    """A cache of the rows that runs' data sets give now, each loaded in its working folder."""

    results_folder: Path
    _loaded: dict[tuple[Path, str], Rows] = field(default_factory=dict)
    _extended: dict[tuple[Path, str, str], Rows] = field(default_factory=dict)
    _lender_digests: dict[tuple[Path, str, str], str | None] = field(default_factory=dict)
    _stamps: dict[Path, tuple[int, int] | None] = field(default_factory=dict)
    #: By working folder, the plugins that were asked for its data sets, and their answer.
    _datasets: dict[Path, tuple[Registry, dict[Path, type[Dataset]]]] = field(default_factory=dict)

    @property
    def is_outdated(self) -> bool:
        """Whether a data set has been added or removed, or its files touched, since loading."""
        return any(file_stamp(path) != stamp for path, stamp in self._stamps.items()) or any(
            plugins.folder_datasets(folder) != found
            for folder, (plugins, found) in self._datasets.items()
        )

    def of(self, request: RunRequest) -> Rows:
        """Return the rows that a run would be given now, or why they cannot be had."""
        spec, folder = request.spec, self.working_folder(request)
        source = folder, spec.dataset.model_dump_json()
        key = *source, spec.validator.model_dump_json()
        if key not in self._extended:
            # A validator's option may name another data set.
            self._watch(folder, {spec.dataset.name, *map(str, spec.validator.options.values())})
            with using(registry().in_folder(folder)), without_downloads():
                if source not in self._loaded:
                    self._loaded[source] = _load(spec.dataset, request.data_digest)
                rows = self._loaded[source]
                if isinstance(rows, Data) and rows.digest != request.data_digest:
                    rows = _extend(rows, spec.validator)
            self._extended[key] = rows
        return self._extended[key]

    def changed_lender(self, request: RunRequest, rows: Data) -> str:
        """Return a pooled data set that is at hand and has changed since a run; empty if none."""
        for name, then in request.pool_digests.items():
            folder = self.working_folder(request)
            if (key := (folder, name, rows.digest)) not in self._lender_digests:
                self._watch(folder, {name})
                self._lender_digests[key] = None
                with using(registry().in_folder(folder)), without_downloads(), suppress(UserError):
                    self._lender_digests[key] = load_lender(name, rows).digest
            if self._lender_digests[key] not in (None, then):
                return name
        return ""

    def _watch(self, folder: Path, names: Collection[str]) -> None:
        """Remember the state of the files of some of a folder's data sets."""
        for dataset in (d for d in self._datasets_in(folder) if d.name in names):
            for path in dataset.files():
                self._stamps.setdefault(path, file_stamp(path))

    def working_folder(self, request: RunRequest) -> Path:
        """Return the folder that has a run's data set, even if the results have moved."""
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


def review(outcomes: Iterable[Outcome], present: PresentRows) -> list[Outcome]:
    """Return the runs in the same order, each with ``superseded`` set if it is not current."""
    reviewed = [_check_data(outcome, present) for outcome in outcomes]
    asked = sorted(reviewed, key=lambda outcome: outcome.request.requested_at)
    results = [outcome for outcome in asked if isinstance(outcome, Result)]
    reasons = _superseded_by_newer_rows([result for result in results if result.unchecked])
    standing = [o for o in asked if not (o.superseded or o in reasons)]
    reasons |= _corrected_failures(standing) | _superseded_by_later_runs(standing, present)
    return [replace(o, superseded=reasons[o]) if o in reasons else o for o in reviewed]


def current(outcomes: Iterable[_OutcomeT]) -> list[_OutcomeT]:
    """Return the reviewed runs that are not superseded."""
    return [outcome for outcome in outcomes if not outcome.superseded]


def without_successor(outcomes: Sequence[Outcome]) -> list[Result]:
    """Return the superseded results that no current run has taken the place of."""
    results = [outcome for outcome in outcomes if isinstance(outcome, Result)]
    redone = {_settings_digest(result.spec) for result in current(results)}
    return [result for result in results if _settings_digest(result.spec) not in redone]


def _settings_digest(spec: RunSpecification) -> str:
    """Return a hash that is equal for repeats, even if a plugin has gained an option since."""
    completed = {}
    for kind, choice in ((Model, spec.model), (Validator, spec.validator)):
        with suppress(UserError):  # A stored run's plugin may no longer be installed.
            options = defaults(registry().find(kind, choice.name)) | choice.options
            completed[kind.kind] = PluginChoice(name=choice.name, options=options)
    return spec.model_copy(update=completed).digest_without_seeds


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


def _check_data(outcome: Outcome, present: PresentRows) -> Outcome:
    """Return a run marked as superseded if its data changed, or unchecked if that is unknown."""
    request, store = outcome.request, Store(present.results_folder)
    if not request.data_digest:
        return outcome  # It failed before its data was loaded.
    rows = present.of(request)
    if isinstance(rows, Data) and (lender := present.changed_lender(request, rows)):
        return replace(outcome, superseded=_changed_data_reason(outcome, lender))
    if isinstance(outcome, Result) and outcome.present_data is rows:
        return outcome  # Keep this object, with its cached properties.
    if isinstance(rows, UnavailableRows) and not _has_other_rows(outcome, rows.own_rows):
        if store.was_outdated(request.name):
            return replace(outcome, superseded=_changed_data_reason(outcome))
        return replace(outcome, unchecked=rows.cause) if isinstance(outcome, Result) else outcome
    is_same = isinstance(rows, Data) and rows.digest == request.data_digest
    store.remember_outdated(request.name, not is_same)
    if isinstance(rows, Data) and is_same:
        return replace(outcome, present_data=rows) if isinstance(outcome, Result) else outcome
    why = f", and cannot be read as it is: {rows.cause}" if isinstance(rows, UnreadableRows) else ""
    return replace(outcome, superseded=_changed_data_reason(outcome) + why.rstrip("."))


def _has_other_rows(outcome: Outcome, own_rows: Data | None) -> bool:
    """Return whether a run's training rows differ from ``own_rows``, which its data set gives now.

    It is used when the rows that the run's validator adds for testing cannot be loaded.
    """
    if own_rows is None or isinstance(outcome, FailedRun):
        return False
    training = outcome.data.take(~outcome.data.held_out)
    if not outcome.data.held_out.any():
        training = training.take(np.arange(min(len(training), len(own_rows))))
    return not (training.X.equals(own_rows.X) and training.y.equals(own_rows.y))


def _changed_data_reason(outcome: Outcome, lender: str = "") -> str:
    """Return the reason for superseding a run whose data, or a pooled ``lender``, has changed."""
    name = outcome.data.name if isinstance(outcome, Result) else outcome.request.spec.dataset.name
    return f"the data of {lender or name} has changed since this run"


def _superseded_by_newer_rows(unchecked: Sequence[Result]) -> dict[Outcome, str]:
    """Find the results that used other rows than the latest run of the same data set, with reasons.

    ``unchecked`` are results whose data set cannot be loaded, in request order. The rows of the
    last of them stand in for the present rows.
    """

    def source(result: Result) -> tuple[str, str]:
        options = result.spec.validator.options | {"seed": 0}
        is_extended = result.data.held_out.any()
        return result.spec.dataset.model_dump_json(), str(options) if is_extended else ""

    newest = {source(result): result.request.data_digest for result in unchecked}
    return {
        r: _changed_data_reason(r) for r in unchecked if r.request.data_digest != newest[source(r)]
    }


def _corrected_failures(outcomes: Sequence[Outcome]) -> dict[Outcome, str]:
    """Return a reason to supersede each failed run whose model has since succeeded.

    The later run must have the same data and validator, and other settings.
    """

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


def _superseded_by_later_runs(
    outcomes: Sequence[Outcome], present: PresentRows
) -> dict[Outcome, str]:
    """Return a reason for each run that another replaces. ``outcomes`` are in request order."""
    alike: dict[str, list[Outcome]] = defaultdict(list)
    for outcome in outcomes:
        alike[_settings_digest(outcome.request.spec)].append(outcome)
    reasons = {
        old: _replacement_reason(old, group, present) for group in alike.values() for old in group
    }
    return {old: reason for old, reason in reasons.items() if reason}


def _replacement_reason(old: Outcome, alike: Sequence[Outcome], present: PresentRows) -> str:
    """Return why one of the ``alike`` runs replaces ``old``; empty if none does.

    A run on new code replaces all the old repeats. A failure replaces no result.
    """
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
    """Return whether two runs differ in their code, or in a file that both read."""
    read = {} if isinstance(old, FailedRun) else old.record.files_read
    return old.request.code_digest != new.request.code_digest or any(
        read.get(path, now) != now for path, now in new.record.files_read.items()
    )


def _load(dataset: PluginChoice, expected_digest: str) -> Rows:
    """Load a data set, or return why not. One that gives new rows each time is unavailable."""
    if dataset.name not in registry().names(Dataset):
        return UnavailableRows(f"Neither this folder nor any plugin in use has {dataset.name}.")
    is_of_files = False
    try:
        is_of_files = bool(registry().find(Dataset, dataset.name).files())
        data = load_dataset(dataset.name, **dataset.options)
        if is_of_files or data.digest == expected_digest:
            return data
        is_steady = load_dataset(dataset.name, **dataset.options).digest == data.digest
        return data if is_steady else UnavailableRows(f"{dataset.name} gives other rows each time.")
    except (Exception, SystemExit) as error:
        return (UnreadableRows if is_of_files and _is_refusal(error) else UnavailableRows)(
            one_line(error)
        )


def _extend(data: Data, validator: PluginChoice) -> Rows:
    """Return the rows with those that a validator adds, or why they cannot be had."""
    try:
        return registry().create(Validator, validator.name, **validator.options).extend(data)
    except (Exception, SystemExit) as error:
        return (
            UnreadableRows(one_line(error))
            if _is_refusal(error)
            else UnavailableRows(one_line(error), data)
        )


def _is_refusal(error: BaseException) -> bool:
    """Return whether an error says that the data is invalid, and not just unavailable."""
    return isinstance(error, UserError) and not isinstance(error, UnavailableError)
