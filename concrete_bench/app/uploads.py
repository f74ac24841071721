"""Files from the browser. Nothing in a name can lead out of the folder that it is put in."""

from __future__ import annotations

import re
from pathlib import Path, PureWindowsPath

from concrete_bench.errors import UserError
from concrete_bench.tables.files.workbooks import WORKBOOKS

TABLE_ENDINGS = (".csv", ".tsv", ".txt", ".dat", ".data", ".arff", *WORKBOOKS, ".parquet", ".pq")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *\.", re.IGNORECASE)
# A file system takes 255 bytes, and a character up to four.
_LONGEST_STEM = 55


def safe_name(given: str) -> str:
    r"""Give a name that is an ordinary file's on every system, and no command's option.

    >>> safe_name(r"..\..\Prüfung 2.xlsx"), safe_name("/etc/-a:b.CSV"), safe_name("nul.csv")
    ('Prüfung 2.xlsx', 'a_b.CSV', '_nul.csv')
    """
    name = PureWindowsPath(re.sub(r'[<>:"|?*\x00-\x1f]', "_", given))
    if name.suffix.lower() not in TABLE_ENDINGS:
        raise UserError(f"{name.name} is no table. Save it as .xlsx or .csv.")
    safe = (name.stem.lstrip(". -~")[:_LONGEST_STEM] or "table") + name.suffix
    return f"_{safe}" if _WINDOWS_DEVICE.match(safe) else safe


def stage(name: str, content: bytes, folder: Path) -> Path:
    path = folder / safe_name(name)
    path.write_bytes(content)
    return path


def is_taken(path: Path) -> bool:
    return path.exists() or path.is_symlink()


def free_name(path: Path) -> Path:
    numbered = (path.with_stem(f"{path.stem} ({number})") for number in range(2, 10**6))
    return next(other for other in numbered if not is_taken(other))
