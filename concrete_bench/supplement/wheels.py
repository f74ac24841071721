"""What a reader installs: libraries at the author's versions, and wheels of the other packages.

A wheel is made of a package as it is installed, as a build tool would need the
project's source.
"""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import json
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import metadata
from importlib.metadata import Distribution
from importlib.util import find_spec
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from concrete_bench.core.config.presets import packaged
from concrete_bench.core.interfaces import DATASET_FOLDER, PROJECT

OUR_NAME: str = canonicalize_name(PROJECT)
_ANY_COMPUTER = "py3-none-any"


@dataclass(frozen=True)
class Wheel:
    """A wheel in memory: its file name, and the content of each file in it."""

    file_name: str
    files: dict[str, bytes]

    @property
    def is_portable(self) -> bool:
        return self.file_name.endswith("-any.whl")

    def zipped(self) -> bytes:
        """Return the bytes of the wheel's file, which are the same for the same content."""
        with zipfile.ZipFile(content := io.BytesIO(), "w") as wheel:
            for name, file in self.files.items():
                entry = zipfile.ZipInfo(name)
                entry.external_attr = 0o100644 << 16
                wheel.writestr(entry, file, zipfile.ZIP_DEFLATED)
        return content.getvalue()


def required_packages(names: Iterable[str]) -> dict[str, Distribution]:
    """Return these installed packages and all that they require on this computer, by name."""
    found: dict[str, Distribution] = {}
    waiting = [Requirement(name) for name in names]
    while waiting:
        wanted = waiting.pop()
        name = canonicalize_name(wanted.name)
        package = next(iter(metadata.distributions(name=name)), None)
        if package is None or (name in found and not wanted.extras):
            continue
        found[name] = package
        for needed in map(Requirement, package.requires or ()):
            extras = ({"extra": extra} for extra in ("", *wanted.extras))
            is_needed = not needed.marker or any(map(needed.marker.evaluate, extras))
            if is_needed and canonicalize_name(needed.name) not in found:
                waiting.append(needed)
    return dict(sorted(found.items()))


def needs_wheel(package: Distribution) -> bool:
    """Return whether a package must travel as a wheel, as no index can be trusted to have it."""
    # Conda records the folder in which it built a public package.
    is_conda = (package.read_text("INSTALLER") or "").strip() == "conda"
    is_private = bool(package.read_text("direct_url.json")) and not is_conda
    return is_private or bool(package.entry_points.select(group=PROJECT))


def wheel_of(package: Distribution) -> Wheel:
    """Build a wheel from an installed package's files and metadata."""
    stem = f"{canonicalize_name(package.name).replace('-', '_')}-{package.version}"
    tag = [_ANY_COMPUTER, *re.findall(r"^Tag: (\S+)", package.read_text("WHEEL") or "", re.M)][-1]
    is_pure = str(tag.endswith("-any")).lower()
    # What the installer added is left out: direct_url.json names the author's folder.
    texts = {
        "METADATA": package.read_text("METADATA") or package.read_text("PKG-INFO"),
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: {PROJECT}\nRoot-Is-Purelib: {is_pure}\n"
        f"Tag: {tag}\n",
        **{name: package.read_text(name) for name in ("entry_points.txt", "top_level.txt")},
        **{name: package.read_text(name) for name in _licences(package)},
    }
    files = {name: path.read_bytes() for name, path in sorted(installed_files(package).items())}
    files |= {f"{stem}.dist-info/{name}": text.encode() for name, text in texts.items() if text}
    record = f"{stem}.dist-info/RECORD"
    return Wheel(f"{stem}-{tag}.whl", files | {record: _record(files, record)})


def installed_files(package: Distribution) -> dict[str, Path]:
    """Return the paths of a package's code and data, by their names in a wheel."""
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    is_ours = canonicalize_name(package.name) == OUR_NAME
    if package.read_text("RECORD") and not (is_ours or origin.get("dir_info", {}).get("editable")):
        found = {file.as_posix(): Path(file.locate()) for file in package.files or ()}
    else:
        found = dict(_importable_files(package))
    if is_ours:
        for folder in ("conf", "experiments"):
            found |= _files_under(f"{PROJECT}/{folder}", packaged(folder))
    # Someone who works in the checkout has their own cards there.
    cards = f"{PROJECT}/{DATASET_FOLDER.as_posix()}/"
    return {n: path for n, path in found.items() if _is_shipped(n) and not n.startswith(cards)}


def _importable_files(package: Distribution) -> Iterator[tuple[str, Path]]:
    """Yield the name and path of each file of a package, found by where it is imported from."""
    names = {point.module.partition(".")[0] for point in package.entry_points}
    for name in sorted(names | {*(package.read_text("top_level.txt") or "").split()}):
        if spec := find_spec(name):
            for folder in spec.submodule_search_locations or ():
                yield from _files_under(name, Path(folder)).items()
            if spec.origin and not spec.submodule_search_locations:
                yield Path(spec.origin).name, Path(spec.origin)


def _files_under(name: str, folder: Path) -> dict[str, Path]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {f"{name}/{path.relative_to(folder).as_posix()}": path for path in files}


def _is_shipped(name: str) -> bool:
    """Return whether a file belongs in a wheel: it is not hidden, a cache or metadata."""
    parts = name.split("/")
    return not any(p.startswith(".") or p.endswith(("__pycache__", ".dist-info")) for p in parts)


def _licences(package: Distribution) -> Iterator[str]:
    """Yield each name that a licence file may have in a package's metadata folder."""
    for name in package.metadata.get_all("License-File") or ():
        yield from (name, f"licenses/{name}")


def _record(files: dict[str, bytes], own_name: str) -> bytes:
    """Return a wheel's RECORD file, with the hash and size of each other file."""
    rows = csv.writer(text := io.StringIO(), lineterminator="\n")
    for name, content in files.items():
        checksum = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
        rows.writerow([name, f"sha256={checksum.decode()}", len(content)])
    rows.writerow([own_name, "", ""])
    return text.getvalue().encode()
