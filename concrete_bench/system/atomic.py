"""Write a file so that readers see the old one or the new one, never a part."""

from __future__ import annotations

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from concrete_bench.errors import UserError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft's path; it becomes ``path`` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        yield draft
        try:
            draft.replace(path)
        except PermissionError as error:
            # Windows names the draft, but it is the old file that a program is holding.
            raise PermissionError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def replace_contents(folder: Path, draft: Path) -> None:
    """Move the draft's files and folders over their namesakes: all of them, or none.

    Windows moves nothing that Excel has open, so the old ones step aside first.
    """
    folder.mkdir(exist_ok=True)
    names, aside = sorted(path.name for path in draft.iterdir()), draft / ".old"
    aside.mkdir()
    for name in names:
        try:
            if (folder / name).exists():
                (folder / name).rename(aside / name)
        except OSError as error:
            for moved in list(aside.iterdir()):
                moved.rename(folder / moved.name)
            raise UserError(
                f"{folder} is left as it was, since {name} could not be replaced "
                f"({error.strerror}). Close it, or what is in it, and repeat the command."
            ) from None
    for name in names:
        (draft / name).rename(folder / name)
    shutil.rmtree(draft, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
