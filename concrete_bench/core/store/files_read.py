"""Record the files that a model opens or runs. Its run is reused only while they stay the same."""

from __future__ import annotations

import hashlib
import os
import sys
import sysconfig
import time
import traceback
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from concrete_bench import compiling
from concrete_bench.concrete import reference_data
from concrete_bench.core.evaluation.specification import digest

_EVENTS = {"open", "os.listdir", "os.scandir", "sqlite3.connect"}
# Code counts when it is run and not when it is opened. The system's files are no model's data.
_CODE_ENDINGS = (".py", ".pyc", ".nbi", ".nbc", "__pycache__", ".egg-info", ".dist-info")
_NOT_DATA = tuple(
    str(folder) + os.sep for folder in (sysconfig.get_path("stdlib"), "/dev", "/proc", "/sys")
)
_PRODUCT = str(Path(__file__).parents[2]) + os.sep
# Reads by these modules are ignored. They hash files, or read the table of materials, whose
# effect on the batching is in a run's key already.
_OUR_READERS = (__file__, compiling.__file__, metadata.__file__, reference_data.__file__)


def is_installed(path: str) -> bool:
    """Return whether a path lies among Python's installed packages."""
    return bool({"site-packages", "dist-packages"} & {*Path(path).parts})


def content_digest(path: str | Path) -> str:
    """Return a hash of a file's bytes or of the names in a folder, or else ``"absent"``."""
    with suppress(OSError, ValueError):
        if Path(path).is_dir():
            names = sorted(child.name for child in Path(path).iterdir())
            return hashlib.sha256(repr(names).encode()).hexdigest()[:16]
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    return "absent"


def place_digest(hashed: Collection[str]) -> str:
    """Return a hash of where code runs, since from another folder it may read other files."""
    return digest(str(Path.cwd()), sorted(hashed))


def edited_since(moment: float, paths: Collection[str]) -> list[str]:
    """Return the files that have been saved or deleted since a moment in Unix time."""
    # A time in the future tells of another machine's clock, and not of an edit.
    now, files = time.time(), map(Path, sorted(paths))
    return [
        str(file) for file in files if not file.exists() or moment < file.stat().st_mtime <= now
    ]


@dataclass
class _Read:
    """A file's hash when it was first read, and who has read it."""

    digest: str
    #: The models that were being fitted, and the source files that were running.
    readers: set[str] = field(default_factory=set)


@dataclass
class ReadLog:
    """A record of the files that this process reads, kept by an audit hook.

    It spans all of a worker's runs, since code may read a file once, on import, and keep it.
    """

    #: The source files that have been run as modules while a model was being fitted.
    imported_in_fits: set[str] = field(default_factory=set)
    _reads: dict[str, _Read] = field(default_factory=dict)
    _written: set[str] = field(default_factory=set)
    _model: str = ""

    def start(self) -> None:
        """Install the audit hook, which lasts for the life of the process."""
        sys.addaudithook(self._on_audit_event)

    @contextmanager
    def fitting(self, model: str) -> Iterator[None]:
        """Attribute the files that are read during the block to a model."""
        self._model = model
        try:
            yield
        finally:
            self._model = ""

    def read_by(self, model: str, hashed: Collection[str]) -> dict[str, str]:
        """Return the files that a model has read, each with its hash at the first read.

        Reads by the source files in ``hashed``, and by code that the model ran, count as the
        model's. Those source files themselves, and files that this process wrote, are left out.
        """
        readers = {model, *hashed}
        # Code that the model has run may have read files of its own.
        readers |= {path for path, read in self._reads.items() if read.readers & readers}
        return {
            path: read.digest
            for path, read in sorted(self._reads.items())
            if path not in self._written and path not in hashed and read.readers & readers
        }

    def _on_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Record an audit event that opens or lists a path, or that runs a module."""
        if event == "exec" and _is_own_module(code := arguments[0]):
            # The key misses a module found by its path, by a changed sys.path or by a pickle.
            callers = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(None))
            module = str(Path(code.co_filename).absolute())
            self._record(module, {self._model, *callers})
            if self._model:
                self.imported_in_fits.add(module)
        if event not in _EVENTS or isinstance(arguments[0], int):
            return
        path = str(Path(os.fsdecode(arguments[0] or ".")).absolute())
        if event == "open" and arguments[2] & os.O_CREAT:
            self._written.add(path)
        elif _may_be_data(path) and (readers := self._readers(sys._getframe(1))):
            self._record(path, readers)

    def _record(self, path: str, readers: set[str]) -> None:
        if path not in self._reads:
            self._reads[path] = _Read(content_digest(path))
        self._reads[path].readers |= readers

    def _readers(self, frame: FrameType | None) -> set[str]:
        """Return who made a read: the model being fitted, and the source files on the stack."""
        files: set[str] = set()
        while frame is not None:
            file = frame.f_code.co_filename
            # Python's search for modules lists folders, which no model depends on.
            is_search = file.startswith("<frozen importlib") and not files
            if is_search or file in _OUR_READERS:
                return set()
            if frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") != "__main__":
                # What an import reads belongs to that module, whichever model first needed it.
                return {file}
            files.add(file)
            frame = frame.f_back
        return {self._model, *files} if self._model else set()


def _may_be_data(path: str) -> bool:
    """Return whether a path is neither code, a library's file nor one of the system's."""
    is_code = any(part.endswith(_CODE_ENDINGS) for part in Path(path).parts[-2:])
    return not (is_code or path.startswith(_NOT_DATA) or is_installed(path))


def _is_own_module(code: object) -> bool:
    """Return whether code is from a file of the user's, and not from a library or the product."""
    path = code.co_filename if isinstance(code, CodeType) else ""
    is_ours = path.startswith((*_NOT_DATA, _PRODUCT)) or is_installed(path)
    return path.endswith(".py") and not is_ours
