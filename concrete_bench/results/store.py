"""The results folder: the one source of truth, which MLflow and the report merely mirror."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from filelock import FileLock

from concrete_bench.errors import UserError
from concrete_bench.evaluation.specification import Frozen
from concrete_bench.results.migrations import RESULT_FORMAT, read_migrated
from concrete_bench.results.requests import RunRequest
from concrete_bench.system.atomic import write_text

if TYPE_CHECKING:
    from concrete_bench.results.result import Result


Outcome = TypeVar("Outcome", bound="Result | FailedRun")


class _StoredRequest(Frozen):
    format: int = RESULT_FORMAT
    request: RunRequest


@dataclass(frozen=True)
class FailedRun:
    request: RunRequest
    cause: str


@dataclass(frozen=True)
class Store:
    """Every path in it is relative to ``root``, so the folder can be moved."""

    root: Path

    @classmethod
    def existing(cls, folder: Path) -> Store:
        store = cls(folder.expanduser().absolute())
        if not (store.state.is_dir() or store.folder("").is_dir()):
            raise UserError(
                f"There are no results in {folder}. Run a study first, or name the folder that "
                "has them (--output-dir, on the command line)."
            )
        return store

    @property
    def state(self) -> Path:
        """Bookkeeping, which users need not look at."""
        return self.root / "state"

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

    def save_failure(self, name: str, cause: str) -> None:
        write_text(self._failure_file(name), cause)

    def clear_failure(self, name: str) -> None:
        self._failure_file(name).unlink(missing_ok=True)

    def result(self, name: str) -> Result | None:
        from concrete_bench.results.result import Result

        record = Result.read_record(self.folder(name))
        if record is None:
            return None
        return Result(self.folder(name), record, self.request(name) or record.request)

    def outcome(self, name: str) -> Result | FailedRun | None:
        """Return how a run ended, or None if it has not."""
        if result := self.result(name):
            return result
        with suppress(FileNotFoundError):
            cause, request = self._failure_file(name).read_text("utf-8"), self.request(name)
            return FailedRun(request, cause) if request else None
        return None

    def outcomes(self, skip: Collection[str] = ()) -> list[Result | FailedRun]:
        """Return every ended run, in the order in which they were last asked for."""
        names = {path.name for path in self.root.glob("runs/*")}
        names |= {path.stem for path in self.state.glob("failures/*.txt")}
        found = filter(None, map(self.outcome, sorted(names.difference(skip))))
        return sorted(found, key=lambda outcome: outcome.request.requested_at)

    def _request_file(self, name: str) -> Path:
        return self.state / "requests" / f"{name}.json"

    def _failure_file(self, name: str) -> Path:
        return self.state / "failures" / f"{name}.txt"


def current(outcomes: Iterable[Outcome]) -> list[Outcome]:
    """Of runs in the order of their requests, leave out those that newer data or code replaced.

    One run on new data or code replaces all the old repeats, whatever their seeds.
    """
    latest = list({outcome.request.spec.digest: outcome for outcome in outcomes}.values())
    newest: dict[str, Result] = {}
    for outcome in sorted(latest, key=lambda outcome: outcome.request.requested_at):
        if not isinstance(outcome, FailedRun):
            newest[outcome.request.spec.digest_without_seeds] = outcome
    return [
        o for o in latest if not _is_replaced(o, newest.get(o.request.spec.digest_without_seeds))
    ]


def _is_replaced(old: Result | FailedRun, new: Result | None) -> bool:
    if new is None or old.request.requested_at > new.request.requested_at:
        return False
    if isinstance(old, FailedRun) and not old.request.data_digest:
        return False  # It never got as far as its data, so there is nothing to compare.
    read = {} if isinstance(old, FailedRun) else old.record.files_read
    return (
        old.request.data_digest != new.request.data_digest
        or old.request.code_digest != new.request.code_digest
        or any(read.get(path, now) != now for path, now in new.record.files_read.items())
    )
