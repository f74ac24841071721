"""The results folder: the one source of truth, which MLflow and the report merely mirror."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from concrete_bench.core.evaluation.specification import Frozen
from concrete_bench.core.files import relative_path, rename, write_text
from concrete_bench.core.registry import registry
from concrete_bench.core.store.migrations import RESULT_FORMAT, read_failure, read_migrated
from concrete_bench.core.store.requests import RunRequest
from concrete_bench.errors import UserError
from concrete_bench.notes import Note, Remedy

if TYPE_CHECKING:
    from concrete_bench.core.store.result import Result

USUAL_FOLDER = Path("results")


class _StoredRequest(Frozen):
    """The contents of a request's file, with the number of its format."""

    format: int = RESULT_FORMAT
    request: RunRequest


@dataclass(frozen=True, eq=False)
class FailedRun:
    """A run that failed or whose folder is damaged, with the cause."""

    request: RunRequest
    cause: Note
    #: Why the failure no longer matters, if it does not.
    superseded: str = ""
    #: When the cause was stored, in seconds since the epoch; infinity if it was not.
    failed_at: float = math.inf

    @property
    def name(self) -> str:
        return self.request.name


@dataclass(frozen=True)
class Store:
    """A results folder: its paths, and the requests, results and failures in it.

    Every path is relative to ``root``, so the folder can be moved.
    """

    root: Path

    @classmethod
    def existing(cls, folder: Path) -> Store:
        """Return the store of a folder, or raise UserError if the folder has no results."""
        store = cls(folder.expanduser().absolute())
        if not (store.state.is_dir() or store.folder("").is_dir()):
            raise UserError(
                f"There are no results in {folder}.",
                Remedy(
                    "Run a study first, or name the folder that has them", {"folder": None}, "open"
                ),
                code="no_results",
            )
        return store

    @property
    def command_settings(self) -> dict[str, object]:
        """The settings with which another command uses this folder and the present plugin files."""
        path = relative_path(Path.cwd(), self.root)
        settings: dict[str, object] = {} if Path(path) == USUAL_FOLDER else {"output_dir": path}
        if files := registry().local_files:
            settings["plugins"] = [relative_path(Path.cwd(), file) for file in files]
        return settings

    @property
    def state(self) -> Path:
        """The folder for bookkeeping, which users need not look at."""
        return self.root / "state"

    @property
    def report(self) -> Path:
        return self.root / "report"

    @property
    def designs(self) -> Path:
        return self.root / "designs"

    def folder(self, name: str) -> Path:
        """Return the path of a run's folder."""
        return self.root / "runs" / name

    def log(self, name: str) -> Path:
        """Return the path of a run's log."""
        return self.root / "logs" / f"{name}.log"

    def staged_data(self, name: str) -> Path:
        """Return the path at which a data set is saved for the workers, by its content's hash."""
        return self.state / "data" / f"{name}.parquet"

    def trials(self, request: RunRequest) -> Path:
        """Return the path of a run's tuning trials. Those beside it are of runs that can share."""
        return self.state / "trials" / request.trials_key / f"{request.key}.jsonl"

    @staticmethod
    def staged_borrowed_rows(staged_data: Path) -> Path:
        """Return the path of the rows that a staged data set borrows."""
        return staged_data.with_suffix(".borrowed.parquet")

    def lock(self, name: str) -> FileLock:
        """Return a named lock between processes, which is freed however its holder dies."""
        folder = self.state / "locks"
        folder.mkdir(parents=True, exist_ok=True)
        return FileLock(folder / f"{name}.lock")

    def save_request(self, request: RunRequest) -> None:
        stored = _StoredRequest(request=request)
        write_text(self._request_file(request.name), stored.model_dump_json())

    def request(self, name: str) -> RunRequest | None:
        """Return a run's latest stored request, or None if it is missing or damaged."""
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
            return _StoredRequest.model_validate(read_migrated(self._request_file(name))).request
        return None

    def save_failure(self, name: str, cause: Note) -> None:
        write_text(self._failure_file(name), json.dumps(cause.to_dict()))

    def clear_failure(self, name: str) -> None:
        self._failure_file(name).unlink(missing_ok=True)

    def remember_outdated(self, name: str, is_outdated: bool) -> None:
        """Record whether a run's data has changed, for times when the data is out of reach."""
        if is_outdated != self.was_outdated(name):
            with suppress(OSError):
                path = self.state / "outdated" / name
                if is_outdated:
                    write_text(path, "")
                else:
                    path.unlink()

    def was_outdated(self, name: str) -> bool:
        """Return whether a run's data had changed when it was last checked."""
        return (self.state / "outdated" / name).exists()

    @property
    def stamp(self) -> object:
        """A value that changes whenever a run is requested, ends or is removed."""
        # A run that failed keeps its name when it is fitted again, but leaves the failures.
        folders = (self.state / "requests", self.state / "failures")
        return self.names(), [folder.stat().st_mtime_ns for folder in folders if folder.is_dir()]

    def result(self, name: str) -> Result | None:
        """Return a run's result, or None unless it has finished and is intact."""
        outcome = self._stored(name)
        return None if isinstance(outcome, FailedRun) else outcome

    def outcome(self, name: str) -> Result | FailedRun | None:
        """Return how a run ended, or None if it has not. A damaged run counts as failed."""
        stored = self._stored(name)
        if stored is None or isinstance(stored, FailedRun):
            with suppress(FileNotFoundError):
                path, request = self._failure_file(name), self.request(name)
                cause, failed_at = read_failure(path), path.stat().st_mtime
                return FailedRun(request, cause, failed_at=failed_at) if request else stored
        return stored

    def names(self) -> list[str]:
        """Return the sorted names of the runs that have left a folder or a failure."""
        names = {path.name for path in self.root.glob("runs/*") if path.is_dir()}
        return sorted(names | {path.stem for path in self.state.glob("failures/*.txt")})

    def outcomes(self, known: Iterable[Result] = ()) -> list[Result | FailedRun]:
        """Return every ended run, in the order of their last requests.

        The ``known`` results are reused, and not read again.
        """
        by_folder = {result.folder.name: result for result in known}
        found: dict[str, Result | FailedRun] = {}
        for name in self.names():
            outcome = by_folder.get(name) or self.outcome(name)
            # Users rename and copy folders. A copy does not count as another run.
            if outcome and (name == outcome.name or outcome.name not in found):
                found[outcome.name] = outcome
        return sorted(found.values(), key=lambda outcome: outcome.request.requested_at)

    def strays(self, outcomes: Iterable[Result | FailedRun]) -> list[str]:
        """Return the folders in ``runs/`` that hold no readable run and none of ``outcomes``."""
        known = {o.name if isinstance(o, FailedRun) else o.folder.name for o in outcomes}
        return [name for name in self.names() if name not in known and not self.outcome(name)]

    def set_aside(self, name: str, place: str) -> None:
        """Move a run's folder from ``runs/`` into the folder ``place``, whole or not at all."""
        if self.folder(name).exists():
            (self.root / place).mkdir(exist_ok=True)
            rename(self.folder(name), self.root / place / f"{name}-{time.time_ns() // 10**6}")

    def remove(self, name: str) -> None:
        """Move a run's folder into ``removed/``, and delete its request and any failure."""
        with self.lock(name):
            self.set_aside(name, "removed")
            self.clear_failure(name)
            self._request_file(name).unlink(missing_ok=True)
            self.remember_outdated(name, False)

    def _stored(self, name: str) -> Result | FailedRun | None:
        """Read a run's folder: a result if intact, a failure if damaged, or None if unknown."""
        from concrete_bench.core.store.result import RECORD, Result, RunRecord

        folder = self.folder(name)
        if not folder.is_dir():
            return None
        record, damaged = RunRecord.read(folder), [RECORD]
        request = self.request(record.request.name if record else name)
        if record is not None:
            request = request or record.request
            result = Result(folder, record, request)
            if not (damaged := result.damaged_files):
                with suppress(OSError):  # A folder that has no archive of its originals gets one.
                    result.files.keep_originals()
                return result
        cause = f"Its {' and '.join(damaged)} went missing or changed. Run it again."
        return FailedRun(request, Note(cause, "damaged")) if request else None

    def _request_file(self, name: str) -> Path:
        return self.state / "requests" / f"{name}.json"

    def _failure_file(self, name: str) -> Path:
        return self.state / "failures" / f"{name}.txt"
