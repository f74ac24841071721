"""Hashes of the code behind a result, which say whether it can be reused."""

from __future__ import annotations

import os
import sys
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from concrete_bench.evaluation.specification import RunSpecification, digest
from concrete_bench.plugin.interfaces import PROJECT, Metric, Model, Plugin
from concrete_bench.plugin.registry import Registry
from concrete_bench.results.dependencies import Dependencies
from concrete_bench.results.files_read import content_digest

# With what they import, all of the core that can change a prediction.
_FITTING = (f"{PROJECT}.evaluation.folds", f"{PROJECT}.estimators", f"{PROJECT}.measures")
_NUMERICAL = ("numpy", "pandas", "scikit-learn", "scipy")
# Recorded so that a saved model can be opened elsewhere, but no part of a key.
_STORING = ("concrete-bench", "skops")


@dataclass(frozen=True)
class Code:
    digest: str
    versions: dict[str, str]
    #: Why the code could not be hashed, if so. The digest is then new in every command.
    doubt: str | None
    #: The paths of the model's modules.
    sources: frozenset[str]

    @property
    def place(self) -> str:
        """From another folder, the same code may read other files."""
        return digest(str(Path.cwd()), sorted(self.sources))


class _Library(NamedTuple):
    name: str
    version: str
    build: str


def model_code(plugins: Registry, spec: RunSpecification) -> Code:
    """Data sets and validators need no such hash: their rows and folds are hashed instead."""
    cls: Any = plugins.find(Model, spec.model.name)
    model, core = _of_plugins(plugins, cls), _of_core(plugins, _FITTING)
    versions = _versions(plugins, [*model.libraries, *["optuna"] * bool(spec.searched)])
    versions["source.concrete_bench"] = core
    versions["source.model"] = _own_digest(plugins, model, spec)
    stored = versions | {name: _installed(plugins, name).version for name in _STORING}
    return Code(digest(versions), stored, model.doubt, frozenset(model.sources))


def has_other_code(plugins: Registry, spec: RunSpecification, versions: Mapping[str, str]) -> bool:
    """Whether the model's own code is known to differ from that of a run with these versions."""
    cls: Any = plugins.find(Model, spec.model.name)
    model = _of_plugins(plugins, cls)
    return not model.doubt and _own_digest(plugins, model, spec) != versions.get("source.model")


def _own_digest(plugins: Registry, model: Dependencies, spec: RunSpecification) -> str:
    builds = [_installed(plugins, name).build for name in sorted(model.libraries - {"sklearn"})]
    named = [content_digest(path) for path in _files_among(spec.model.options.values())]
    return digest(sorted(model.digests), builds, named)


def scoring_digest(plugins: Registry) -> str:
    return plugins_digest(plugins, Metric, f"{PROJECT}.evaluation.scores")


@lru_cache(maxsize=8)
def plugins_digest(plugins: Registry, kind: type[Plugin], *core_modules: str) -> str:
    """Hash every plugin of a kind, with the modules of the core that they work with."""
    classes: list[Any] = [type(plugin) for plugin in plugins.every(kind)]
    found, core = _of_plugins(plugins, *classes), _of_core(plugins, core_modules)
    return digest(
        [c.name for c in classes], sorted(found.digests), _versions(plugins, found.libraries), core
    )


# Each study has a registry of its own, so these answers last for one study, even in a notebook.
@lru_cache(maxsize=1024)
def _of_plugins(plugins: Registry, *classes: Any) -> Dependencies:
    found = Dependencies(plugins)
    for cls in classes:
        found.add_plugin(cls)
    if found.doubt:
        found.digests.add(uuid.uuid4().hex)
    return found


@lru_cache(maxsize=8)
def _of_core(plugins: Registry, modules: tuple[str, ...]) -> str:
    found = Dependencies(plugins)
    for module in modules:
        found.add_module(module)
    return digest(sorted(found.digests))


def _files_among(options: Iterable[object]) -> list[Path]:
    """Compiled code may open these unseen."""
    items = (item for v in options for item in (v if isinstance(v, list | tuple) else [v]))
    paths = (Path(item) for item in items if isinstance(item, str | Path))
    # Path.is_file raises on text that no file system would take.
    return [path for path in paths if path.suffix and os.path.isfile(path)]  # noqa: PTH113


def _versions(plugins: Registry, libraries: Iterable[str]) -> dict[str, str]:
    found = (_installed(plugins, name) for name in sorted({*_NUMERICAL, *libraries} - {"sklearn"}))
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return {"python": python, **{library.name: library.version for library in found}}


@lru_cache(maxsize=256)
def _installed(_: Registry, name: str) -> _Library:
    # Some packages are installed under another name than they are imported by.
    if not any(metadata.distributions(name=name)):
        name = metadata.packages_distributions().get(name, [name])[0]
    if (found := next(iter(metadata.distributions(name=name)), None)) is None:
        return _Library(name, "unknown", "")
    # One installed from a folder can change without a new version.
    build = found.read_text("direct_url.json") and found.read_text("RECORD")
    return _Library(name, found.version, build or "")
