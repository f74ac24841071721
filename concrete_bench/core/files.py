"""File operations that are atomic, and safe on Windows."""

from __future__ import annotations

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_exponential

from concrete_bench.errors import UserError

_SECONDS_TO_RETRY = 3


@retry(
    retry=retry_if_exception_type(PermissionError),
    stop=stop_after_delay(_SECONDS_TO_RETRY),
    wait=wait_exponential(0.02, max=0.5),
    reraise=True,
)
def rename(source: Path, target: Path) -> None:
    """Rename a file or folder, and retry while a virus scanner or OneDrive holds it on Windows."""
    source.replace(target)


@contextmanager
def replacing(path: Path, draft: Path | None = None) -> Iterator[Path]:
    """Yield the path of a draft, which replaces ``path`` atomically if the block succeeds.

    Each writer gets a unique draft, unless ``draft`` names one. A named draft that a killed process
    has left behind is written over the next time.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft or path.with_name(f".{uuid.uuid4().hex[:16]}.draft")
    try:
        yield draft
        try:
            rename(draft, path)
        except PermissionError as error:
            # Windows names the draft, but it is the old file that a program is holding.
            raise PermissionError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def replace_contents(folder: Path, draft: Path) -> None:
    """Move a draft's files and folders into ``folder``, replacing all their namesakes or none.

    Windows moves nothing that Excel has open, so the old files are moved aside first.
    """
    folder.mkdir(exist_ok=True)
    names, aside = sorted(path.name for path in draft.iterdir()), draft / ".old"
    aside.mkdir()
    for name in names:
        try:
            if (folder / name).exists():
                rename(folder / name, aside / name)
        except OSError as error:
            for moved in list(aside.iterdir()):
                rename(moved, folder / moved.name)
            raise UserError(
                f"{folder} is left as it was, since {name} could not be replaced "
                f"({error.strerror}). Close it, or what is in it, and repeat the command.",
                code="file_in_use",
            ) from None
    for name in names:
        rename(draft / name, folder / name)
    shutil.rmtree(draft, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    """Write a UTF-8 text file atomically."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def relative_path(folder: Path, path: Path) -> str:
    """Return ``path`` relative to ``folder``, or in full if they are on different drives."""
    # Resolve both, since that turns a mapped drive into its server's name.
    folder, whole = folder.resolve(), path.parent.resolve() / path.name
    try:
        return Path(os.path.relpath(whole, folder)).as_posix()
    except ValueError:
        return path.absolute().as_posix()


def os_error_text(error: OSError) -> str:
    """Return an ``OSError`` as a message, with advice for a full disk or a file in use."""
    cure = " Make room, then repeat the command." if error.errno == errno.ENOSPC else ""
    if isinstance(error, PermissionError):
        cure = " If another program has it open, close it there and repeat the command."
    place = f": {error.filename}" if error.filename else ""
    return f"{error.strerror or error}{place}.{cure}"


def file_stamp(path: Path) -> tuple[int, int] | None:
    """Return a file's modification time and size, or None if the file is absent."""
    with suppress(OSError):
        return path.stat().st_mtime_ns, path.stat().st_size
    return None
