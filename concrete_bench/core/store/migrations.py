"""Bring what an earlier release stored up to date as it is read. The files stay as they are."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from concrete_bench.core.evaluation.specification import digest
from concrete_bench.errors import UserError
from concrete_bench.notes import CAUTION, Note

Content = dict[str, Any]


def _add_what_a_run_depends_on(content: Content) -> None:
    """Migrate format 1 to 2: add the code's hash, and empty records of files and answers."""
    request = content["request"]
    request["code_digest"] = digest(request["versions"])
    if "files" in content:
        content |= {"files_read": {}, "read_from": "", "first_answers": []}


def _add_the_working_folder_and_number_the_answers(content: Content) -> None:
    """Migrate format 2 to 3: infer the working folder, and key the known answers by row."""
    request = content["request"]
    written = re.search(r"^output_dir: '?(.*?)'?$", request["config"], re.MULTILINE)
    parts = PurePosixPath(written[1].replace("\\", "/") if written else "results").parts
    is_below = not any(part in ("/", "..", "~") or ":" in part for part in parts)
    request["working_folders"] = ["/".join([".."] * len(parts)) if is_below else ".."]
    if "files" in content:
        content["known_answers"] = dict(enumerate(content.pop("first_answers")))


def _add_widening_and_rows_set_aside(content: Content) -> None:
    """Migrate format 3 to 4: give intervals no widening, and set no rows aside."""
    if "files" in content:
        content["rows_set_aside"] = []
    if calibration := content.get("calibration"):
        calibration |= {"widening": 0.0, "usual_distance": 1.0, "shortfalls": None}


def _give_notes_a_code(content: Content) -> None:
    """Migrate format 4 to 5: turn each bare text into a note with a code."""
    # Format 5 also stores the materials with the rows, and Data finds them where it has none.
    if "notes" in content:
        content["notes"] = [Note(text, CAUTION).to_dict() for text in content["notes"]]


#: In order: the first makes format 2 of format 1. Append a step, and never change a released one.
_MIGRATIONS: list[Callable[[Content], None]] = [
    _add_what_a_run_depends_on,
    _add_the_working_folder_and_number_the_answers,
    _add_widening_and_rows_set_aside,
    _give_notes_a_code,
]
RESULT_FORMAT = len(_MIGRATIONS) + 1


def read_migrated(path: Path) -> Content:
    """Read a run's ``run.json``, or a stored request, which holds only that file's first keys."""
    content = json.loads(path.read_bytes())
    if "format" not in content:
        content = {"format": 1, "request": content}  # as format 1 stored a request
    if content["format"] > RESULT_FORMAT:
        raise UserError(
            f"{path} has a newer format. Upgrade concrete_bench to read it.", code="newer_format"
        )
    for migrate in _MIGRATIONS[content["format"] - 1 :]:
        migrate(content)
    return content | {"format": RESULT_FORMAT}


def read_failure(path: Path) -> Note:
    """Read why a run failed. Format 4 and earlier stored the cause as bare text."""
    text = path.read_text("utf-8")
    with suppress(ValueError, KeyError, TypeError):
        return Note.from_dict(json.loads(text))
    return Note(text, "exception")
