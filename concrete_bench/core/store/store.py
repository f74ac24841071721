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
from concrete_bench.core.files import rename, write_text
from concrete_bench.core.store.migrations import RESULT_FORMAT, read_failure, read_migrated
from concrete_bench.core.store.requests import RunRequest
from concrete_bench.errors import UserError
from concrete_bench.notes import Note, Remedy

if TYPE_CHECKING:
    from concrete_bench.core.store.result import Result


class _StoredRequest(Frozen):
    format: int = RESULT_FORMAT
    request: RunRequest


@dataclass(frozen=True, eq=False)
class FailedRun:
    request: RunRequest
    cause: Note
    #: Why the failure no longer matters, if it does not.
    superseded: str = ""
    #: When its cause was stored, if it was.
    failed_at: float = math.inf

    @property
    def name(self) -> str:
        return self.request.name


@dataclass(frozen=True)
class Store:
    """Every path in it is relative to ``root``, so the folder can be moved."""

    root: Path

    @classmethod
    def existing(cls, folder: Path) -> Store:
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
    def state(self) -> Path:
        """Bookkeeping, which users need not look at."""
        return self.root / "state"

    @property
    def report(self) -> Path:
        return self.root / "report"

    @property
    def designs(self) -> Path:
        return self.root / "designs"

    def folder(self, name: str) -> Path:
        return self.root / "runs" / name

    def log(self, name: str) -> Path:
        return self.root / "logs" / f"{name}.log"

    def staged_data(self, name: str) -> Path:
        return self.state / "data" / f"{name}.parquet"

    def lock(self, name: str) -> FileLock:
        """The operating system frees this lock when its holder dies, however it dies."""
        folder = self.state / "locks"
        folder.mkdir(parents=True, exist_ok=True)
        return FileLock(folder / f"{name}.lock")

    def save_request(self, request: RunRequest) -> None:
        stored = _StoredRequest(request=request)
        write_text(self._request_file(request.name), stored.model_dump_json())

    def request(self, name: str) -> RunRequest | None:
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
            return _StoredRequest.model_validate(read_migrated(self._request_file(name))).request
        return None

    def save_failure(self, name: str, cause: Note) -> None:
        write_text(self._failure_file(name), json.dumps(cause.to_dict()))

    def clear_failure(self, name: str) -> None:
        self._failure_file(name).unlink(missing_ok=True)

    def remember_outdated(self, name: str, is_outdated: bool) -> None:
        """Keep whether a run's data had changed when last seen, for when it is out of reach."""
        if is_outdated != self.was_outdated(name):
            with suppress(OSError):
                path = self.state / "outdated" / name
                if is_outdated:
                    write_text(path, "")
                else:
                    path.unlink()

    def was_outdated(self, name: str) -> bool:
        return (self.state / "outdated" / name).exists()

    @property
    def stamp(self) -> object:
        """Changes whenever a run is asked for, ends or leaves."""
        # A run that failed keeps its name when it is fitted again, but leaves the failures.
        folders = (self.state / "requests", self.state / "failures")
        return self.names(), [folder.stat().st_mtime_ns for folder in folders if folder.is_dir()]

    def result(self, name: str) -> Result | None:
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
        """Name every run that has left a folder or a failure."""
        names = {path.name for path in self.root.glob("runs/*") if path.is_dir()}
        return sorted(names | {path.stem for path in self.state.glob("failures/*.txt")})

    def outcomes(self, known: Iterable[Result] = ()) -> list[Result | FailedRun]:
        """Return every ended run, in the order of their last requests. ``known`` ones go unread."""
        by_folder = {result.folder.name: result for result in known}
        found: dict[str, Result | FailedRun] = {}
        for name in self.names():
            outcome = by_folder.get(name) or self.outcome(name)
            # Users rename folders, and copy them. A copy is no further run.
            if outcome and (name == outcome.name or outcome.name not in found):
                found[outcome.name] = outcome
        return sorted(found.values(), key=lambda outcome: outcome.request.requested_at)

    def strays(self, outcomes: Iterable[Result | FailedRun]) -> list[str]:
        """Name the folders in ``runs/`` that none of these accounts for."""
        known = {o.name if isinstance(o, FailedRun) else o.folder.name for o in outcomes}
        return [name for name in self.names() if name not in known and not self.outcome(name)]

    def set_aside(self, name: str, place: str) -> None:
        """Move a run's folder out of ``runs/``, whole or not at all."""
        if self.folder(name).exists():
            (self.root / place).mkdir(exist_ok=True)
            rename(self.folder(name), self.root / place / f"{name}-{time.time_ns() // 10**6}")

    def remove(self, name: str) -> None:
        with self.lock(name):
            self.set_aside(name, "removed")
            self.clear_failure(name)
            self._request_file(name).unlink(missing_ok=True)
            self.remember_outdated(name, False)

    def _stored(self, name: str) -> Result | FailedRun | None:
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
