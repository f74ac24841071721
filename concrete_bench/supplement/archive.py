"""Write the zip file, without the names of the author's folders."""

from __future__ import annotations

import io
import re
import sys
import time
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePath

import jinja2
import pandas as pd

from concrete_bench.core.escaping import escape_cells
from concrete_bench.core.files import replacing
from concrete_bench.core.store.requests import RunRequest
from concrete_bench.core.store.store import Store
from concrete_bench.errors import UserError

# The zip comment by which an earlier supplement is recognised.
_MARK = b"concrete_bench supplement"
_READABLE_FILE = 0o100644 << 16

_TEXT_ENDINGS = (".html", ".csv", ".tex", ".svg", ".txt", ".md", ".json", ".xml", ".yaml", ".py")


@dataclass(frozen=True)
class Archive:
    """A zip file that is open for adding a supplement's files."""

    _zip: zipfile.ZipFile

    def add(self, name: str, content: str | bytes) -> None:
        entry = zipfile.ZipInfo(name, time.localtime()[:6])
        entry.external_attr = _READABLE_FILE
        self._zip.writestr(entry, content, zipfile.ZIP_DEFLATED)

    def add_table(self, name: str, table: pd.DataFrame) -> None:
        """Add a table as a CSV file that is safe to open in a spreadsheet."""
        # Excel takes a CSV file for UTF-8 only if it starts with the byte order mark.
        self.add(name, escape_cells(table).to_csv(index=False).encode("utf-8-sig"))


def check_destination(path: Path) -> None:
    """Raise UserError unless a path ends in ``.zip``, and is free or holds a supplement."""
    if path.suffix.lower() != ".zip":
        raise UserError(
            f"A supplement is a .zip file, so it cannot be called {path.name}.", code="output_type"
        )
    if path.exists() and not _is_supplement(path):
        raise UserError(
            f"{path} exists, and is not a supplement. Choose another name.", code="output_exists"
        )


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    """Yield a new archive, which replaces ``path`` if the block succeeds."""
    # A draft in plain view, which the next attempt writes over if this one is killed.
    with (
        replacing(path, path.with_name(f"{path.name}.part")) as draft,
        zipfile.ZipFile(draft, "w") as file,
    ):
        file.comment = _MARK
        yield Archive(file)


def portable_name(name: str) -> str:
    """Return a file's name with an underscore for each character that Windows forbids.

    >>> portable_name('强度 28d: "final".csv')
    '强度 28d_ _final_.csv'
    """
    return re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", name)


def _is_supplement(path: Path) -> bool:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as file:
        return file.comment == _MARK
    return False


def folders_of(store: Store, requests: Sequence[RunRequest]) -> set[Path]:
    """Return the author's folders that an option, or the cause of a failure, may name."""
    known = {store.root, Path.cwd(), Path.home(), Path(sys.prefix), Path(__file__).parents[2]}
    for request in requests:
        known.add(Path(request.working_folders[-1]))
        for choice in (request.spec.dataset, request.spec.model, request.spec.validator):
            known |= {Path(v).parent for v in choice.options.values() if isinstance(v, str)}
    known = {folder for folder in known if folder.is_absolute()}
    # Add their parents, except top-level ones such as /home, which are not private.
    return known | {above for folder in known for above in folder.parents if len(above.parts) > 2}


class PrivateFolders:
    """Finds and hides the paths of the author's folders in a file's content."""

    def __init__(self, folders: Iterable[PurePath]) -> None:
        # A root alone tells nothing, and would match every fraction.
        named = sorted({f.parts for f in folders if len(f.parts) > 1}, key=len, reverse=True)
        spellings = (r"[/\\]+".join(re.escape(p.strip("/\\")) for p in parts) for parts in named)
        # Nothing inside a web address or an embedded image may match.
        pattern = rf"(?<![\w+/.\\])(?:{'|'.join(spellings) or '(?!)'})(?![\w-])"
        self._pattern = re.compile(pattern.encode())

    def are_named_in(self, name: str, content: bytes) -> bool:
        """Return whether a file is text and names any of the folders."""
        return name.lower().endswith(_TEXT_ENDINGS) and bool(self._pattern.search(content))

    def redact(self, name: str, content: bytes) -> bytes:
        r"""Return a text file or a workbook with three dots in place of each folder.

        >>> from pathlib import PureWindowsPath
        >>> folders = PrivateFolders([PureWindowsPath("C:/Users/ana"), PurePath("/home/ana")])
        >>> print(folders.redact("a.txt", rb"No C:\Users\ana\a.csv or /home/ana/b.csv").decode())
        No ...\a.csv or .../b.csv
        """
        if Path(name).suffix == ".xlsx":
            return self._hidden_in_workbook(content)
        return self._pattern.sub(b"...", content) if name.endswith(_TEXT_ENDINGS) else content

    def _hidden_in_workbook(self, content: bytes) -> bytes:
        with zipfile.ZipFile(io.BytesIO(content)) as book:
            parts = {name: book.read(name) for name in book.namelist()}
        if not any(self.are_named_in(name, part) for name, part in parts.items()):
            return content
        with zipfile.ZipFile(rewritten := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as book:
            for name, part in parts.items():
                book.writestr(name, self.redact(name, part))
        return rewritten.getvalue()


def render(template: str, **facts: object) -> str:
    """Render one of the supplement's Jinja templates."""
    return _environment().get_template(template).render(facts)


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
