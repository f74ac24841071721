"""The files of a run's folder, read only as they were written.

Users may open, edit or delete the tables, texts and workbooks. An archive keeps the originals.
"""

from __future__ import annotations

import codecs
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from concrete_bench.system.atomic import replacing

ORIGINALS = "originals.zip"
_NOT_FOR_USERS = (".parquet", ".skops")


def checksum(path: Path) -> int:
    return zlib.crc32(path.read_bytes())


@dataclass(frozen=True)
class RunFiles:
    folder: Path
    #: The CRC-32 of each file, by name.
    checksums: Mapping[str, int]

    def original(self, name: str) -> bytes | None:
        """Return a file as it was written; None if no such copy is left."""
        if name not in self.checksums or Path(name).name != name:
            return None
        with suppress(OSError):
            content = (self.folder / name).read_bytes()
            if self._matches(name, content):
                return content
            # As an editor or git leaves a text file in a run that has no archive.
            plain = content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
            if self._matches(name, plain):
                return plain
        with (
            suppress(OSError, KeyError, EOFError, zipfile.BadZipFile, zlib.error),
            zipfile.ZipFile(self.folder / ORIGINALS) as archive,
        ):
            if self._matches(name, content := archive.read(name)):
                return content
        return None

    def keep_originals(self) -> None:
        """Write the archive, unless there is one."""
        if (self.folder / ORIGINALS).exists():
            return
        with (
            replacing(self.folder / ORIGINALS) as draft,
            zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            for name, content in self._for_users().items():
                archive.writestr(name, content)

    def restore_copies(self) -> None:
        """Bring back what is missing or cut short. What a user has edited stays."""
        for name, content in self._for_users().items():
            path = self.folder / name
            present = path.read_bytes() if path.exists() else b""
            # Whole lines may be what a user has chosen to keep.
            is_cut = content.startswith(present) and not present.endswith(b"\n")
            if is_cut and present != content:
                with replacing(path) as draft:
                    draft.write_bytes(content)

    def _for_users(self) -> dict[str, bytes]:
        names = (name for name in self.checksums if not name.endswith(_NOT_FOR_USERS))
        return {name: content for name in names if (content := self.original(name)) is not None}

    def _matches(self, name: str, content: bytes) -> bool:
        return zlib.crc32(content) == self.checksums[name]
