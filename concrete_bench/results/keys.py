"""Hashes of the code behind a result, which say whether it can be reused."""

from __future__ import annotations

import sys
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import metadata
from pathlib import PurePath
from typing import Any

from concrete_bench.evaluation.specification import RunSpecification, digest
from concrete_bench.plugin.interfaces import PROJECT, Metric, Model, Plugin
from concrete_bench.plugin.registry import Registry
from concrete_bench.results.dependencies import Dependencies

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


def model_code(plugins: Registry, spec: RunSpecification) -> Code:
    """Data sets and validators need no such hash: their rows and folds are hashed instead."""
    cls: Any = plugins.find(Model, spec.model.name)
    model, core = _of_plugins(plugins, cls), _of_core(plugins, _FITTING)
    named = Dependencies(plugins, folders=model.folders)
    named.add_named_files(_texts(spec.model.options.values()))
    versions = _versions([*model.libraries, *["optuna"] * bool(spec.searched)])
    versions["source.concrete_bench"] = core
    versions["source.model"] = digest(sorted(model.digests | named.digests))
    return Code(digest(versions), versions | dict(map(_installed, _STORING)), model.doubt)


def scoring_digest(plugins: Registry) -> str:
    return plugins_digest(plugins, Metric, f"{PROJECT}.evaluation.scores")


@lru_cache(maxsize=8)
def plugins_digest(plugins: Registry, kind: type[Plugin], core_module: str) -> str:
    """Hash every plugin of a kind, with the module of the core that calls them."""
    classes: list[Any] = [type(plugin) for plugin in plugins.every(kind)]
    found, core = _of_plugins(plugins, *classes), _of_core(plugins, (core_module,))
    return digest(
        [c.name for c in classes], sorted(found.digests), _versions(found.libraries), core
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


def _texts(values: Iterable[object]) -> list[str]:
    items = (item for v in values for item in (v if isinstance(v, list | tuple) else [v]))
    return [str(item) for item in items if isinstance(item, str | PurePath)]


def _versions(libraries: Iterable[str]) -> dict[str, str]:
    names = sorted({*_NUMERICAL, *libraries} - {"sklearn"})
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return {"python": python, **dict(map(_installed, names))}


@cache
def _installed(name: str) -> tuple[str, str]:
    try:
        return name, metadata.version(name)
    except metadata.PackageNotFoundError:
        # Some packages are installed under another name than they are imported by.
        for distribution in metadata.packages_distributions().get(name, []):
            return distribution, metadata.version(distribution)
        return name, "unknown"
