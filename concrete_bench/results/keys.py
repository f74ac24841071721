"""Which code made a result: a hash of our and the plugins' source, and the libraries' versions."""

from __future__ import annotations

import hashlib
import sys
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path

from concrete_bench.plugin.interfaces import PROJECT, Plugin

_LIBRARIES = ("concrete-bench", "numpy", "optuna", "pandas", "scikit-learn", "scipy", "skops")


def code_versions(plugins: Iterable[type[Plugin]]) -> dict[str, str]:
    classes = list(plugins)
    packages = {PROJECT, *(package for cls in classes for package in packages_of(cls))}
    libraries = [*_LIBRARIES, *(name for cls in classes for name in getattr(cls, "libraries", ()))]
    return {
        "python": f"{sys.version_info.major}.{sys.version_info.minor}",
        **dict(_installed(name) for name in sorted(set(libraries))),
        **{f"source.{package}": _source_digest(package) for package in sorted(packages)},
    }


def packages_of(cls: type[Plugin]) -> set[str]:
    """Name the top-level packages that define a plugin and its bases."""
    return {base.__module__.partition(".")[0] for base in cls.__mro__ if issubclass(base, Plugin)}


@cache
def _installed(name: str) -> tuple[str, str]:
    try:
        return name, metadata.version(name)
    except metadata.PackageNotFoundError:
        # Some packages are installed under another name than they are imported by.
        for distribution in metadata.packages_distributions().get(name, []):
            return distribution, metadata.version(distribution)
        return name, "unknown"


@cache
def _source_digest(package: str) -> str:
    # The whole package, because a plugin's real work is usually in the modules that it imports.
    main = Path(sys.modules[package].__file__ or "")
    files = sorted(main.parent.rglob("*.py")) if main.name == "__init__.py" else [main]
    digest = hashlib.sha256()
    for file in filter(Path.is_file, files):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]
