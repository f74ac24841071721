"""Where Hydra finds configs: folders, the plugins' groups and the root config.

A user's file may be a whole copy of ours, a few settings, or ``defaults: [config, ...]`` and then
some overrides. Hydra would refuse a group that two such files both choose, so they are merged here.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from hydra import version
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra._internal.hydra import Hydra
from hydra._internal.sources_registry import SourcesRegistry
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.core.singleton import Singleton
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from concrete_bench.core.class_paths import is_path
from concrete_bench.core.config.presets import packaged, presets
from concrete_bench.core.evaluation.specification import Tuning
from concrete_bench.core.interfaces import (
    DATASET_FOLDER,
    PROJECT,
    Dataset,
    Model,
    Plugin,
    Validator,
)
from concrete_bench.core.local_plugins import find_or_import
from concrete_bench.core.registry import defaults, registry
from concrete_bench.errors import UserError, one_line, unknown_name

PLUGIN_GROUPS: dict[str, type[Plugin]] = {k.kind: k for k in (Dataset, Model, Validator)}
GROUPS = (*PLUGIN_GROUPS, "tuning", "experiment")

#: The merged root config. Our other internal nodes start with this name, and users see none.
ROOT_CONFIG = "concrete_bench_root"
#: An empty choice in each group, for composing before the real choice is known to exist.
UNCHOSEN = f"{ROOT_CONFIG}_unchosen"
DEFAULT_CONFIG = "config"
_SELF = "_self_"


class _WithoutCards(FileConfigSource):
    """A config source for a ``conf`` folder, which hides the data sets' cards from Hydra.

    Hydra would take the cards for configs, and interpolate their headers.
    """

    @staticmethod
    def scheme() -> str:
        return "conf"

    def is_group(self, config_path: str) -> bool:
        return config_path != DATASET_FOLDER.name and super().is_group(config_path)

    def is_config(self, config_path: str) -> bool:
        return not config_path.startswith(f"{DATASET_FOLDER.name}/") and super().is_config(
            config_path
        )


class _ClassesByPath(ConfigSource):
    """A config source in which any import path is a choice of model or validator."""

    @staticmethod
    def scheme() -> str:
        return "classes"

    def available(self) -> bool:
        return True

    def is_group(self, config_path: str) -> bool:
        return False

    def list(self, config_path: str, results_filter: Any) -> Any:
        return []

    def is_config(self, config_path: str) -> bool:
        group, _, name = config_path.removesuffix(".yaml").partition("/")
        return group in (Model.kind, Validator.kind) and is_path(name)

    def load_config(self, config_path: str) -> ConfigResult:
        group, _, name = config_path.removesuffix(".yaml").partition("/")
        node = OmegaConf.create(_config_of(find_or_import(PLUGIN_GROUPS[group], name)))
        return ConfigResult(self.provider, self.full_path(), node, {"package": None})


def _config_of(cls: type[Plugin]) -> dict[str, Any]:
    return {"name": cls.name, **defaults(cls)}


def config_folders(config_dir: Path | None) -> list[Path]:
    """Return the folders in which configs are looked for. The first that has a file wins."""
    if config_dir is not None and not config_dir.is_dir():
        raise UserError(f"There is no folder {config_dir} to take configs from.", code="no_folder")
    folders = filter(None, [config_dir, DATASET_FOLDER.parent, packaged("conf")])
    return list(dict.fromkeys(folder.resolve() for folder in folders if folder.is_dir()))


@contextmanager
def hydra_session(folders: list[Path]) -> Iterator[Hydra]:
    """Yield a Hydra that searches these folders, and then restore the host program's Hydra."""
    # Launchers store their configs only when first found, so find them before copying the state.
    Plugins.instance()
    hosts = Singleton._instances
    Singleton.set_state(Singleton.get_state())
    try:
        GlobalHydra.instance().clear()
        version.setbase("1.3")
        SourcesRegistry.instance().register(_WithoutCards)
        SourcesRegistry.instance().register(_ClassesByPath)
        search_path = create_config_search_path(None)
        with_cards = (DATASET_FOLDER.parent.resolve(), packaged("conf").resolve())
        for folder in folders:
            scheme = _WithoutCards.scheme() if folder in with_cards else "file"
            search_path.prepend(PROJECT, f"{scheme}://{folder}", SearchPathQuery("schema"))
        search_path.prepend(PROJECT, f"{_ClassesByPath.scheme()}://", SearchPathQuery("schema"))
        yield Hydra.create_main_hydra2(PROJECT, search_path)
    finally:
        Singleton._instances = hosts


def store_experiments(folders: list[Path]) -> None:
    """Put the files of ``experiments/`` in Hydra's config store, as the group ``experiment``.

    Hydra would not find them itself. A file of the same name in a config folder's group wins.
    """
    for name, path in presets("experiment").items():
        if not any((folder / "experiment" / path.name).exists() for folder in folders):
            ConfigStore.instance().store(name, _read_config(path), "experiment", "_global_")


def store_plugins(configured: Mapping[str, Mapping[str, Any]]) -> None:
    """Put each plugin's defaults in Hydra's config store, with the ``configured`` nodes.

    ``configured`` is keyed by ``group/option``.
    """
    for group, kind in PLUGIN_GROUPS.items():
        for name in (name for name in registry().names(kind) if not is_path(name)):
            cls = registry().entries[group, name][0].cls
            ConfigStore.instance().store(name, _config_of(cls), group)
    for path, node in configured.items():
        group, _, option = path.partition("/")
        ConfigStore.instance().store(option, dict(node), group)


def store_root_config(folders: list[Path], name: str) -> None:
    """Merge the named root config with those that it extends, and store it as ``ROOT_CONFIG``."""
    chosen: dict[str, Any] = {}
    included: list[Any] = []
    *bases, top = _layers(folders, name.removesuffix(".yaml"))
    for number, body in enumerate([*bases, top]):
        entries, node = body.pop("defaults", None) or [], f"{ROOT_CONFIG}_{number}"
        for entry in entries if _SELF in entries else [*entries, _SELF]:
            key, option = next(iter(entry.items())) if isinstance(entry, dict) else (entry, None)
            group = str(key).removeprefix("override ").lstrip("/")
            if entry == _SELF:
                included.append(_SELF if body is top else node)
            elif group in GROUPS:
                chosen[group] = option
            elif str(key).startswith("override "):
                chosen[f"override {group}"] = option
            elif group != DEFAULT_CONFIG:
                included.append(entry)
        chosen |= _pop_choices(body, node)
        ConfigStore.instance().store(node, body)
    for group in GROUPS:
        ConfigStore.instance().store(UNCHOSEN, {}, group)
    if several := [group for group in GROUPS if isinstance(chosen[group], list)]:
        raise UserError(
            f"A config chooses one {several[0]}. Sweep under hydra.sweeper.params.",
            code="invalid_config",
        )
    picks = [{group: chosen.pop(group)} for group in GROUPS]
    # Beneath every preset, so that any of tuning's settings can be overridden in a user's own.
    steering = {k: f.default for k, f in Tuning.model_fields.items() if not f.is_required()}
    ConfigStore.instance().store(base := f"{ROOT_CONFIG}_tuning", {"tuning": steering})
    # An experiment's settings win over the root config's.
    defaults = [base, *picks[:-1], *included, picks[-1], *({k: v} for k, v in chosen.items())]
    ConfigStore.instance().store(ROOT_CONFIG, {"defaults": defaults, **top})


@cache
def known_settings() -> frozenset[str]:
    """Return the keys that may stand at the top of a config."""
    ours = _read_config(packaged("conf") / f"{DEFAULT_CONFIG}.yaml")
    return frozenset({*ours, *GROUPS} - {"defaults"})


def _read_config(path: Path) -> dict[str, Any]:
    """Return a YAML config as a dict, not interpolated, or raise UserError."""
    try:
        content = OmegaConf.to_container(OmegaConf.load(path))
    except (OSError, UnicodeError, yaml.YAMLError, OmegaConfBaseException) as error:
        raise UserError(
            f"{path} cannot be read: {one_line(error)}", code="unreadable_file"
        ) from None
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold keys and values.", code="invalid_config")
    return {str(key): value for key, value in content.items()}


def _layers(folders: list[Path], name: str) -> list[dict[str, Any]]:
    """Return the contents of a root config and of those that it extends, the packaged one first."""
    paths = [path for folder in folders if (path := folder / f"{name}.yaml").is_file()]
    if not paths:
        found = {path.stem for folder in folders for path in folder.glob("*.yaml")}
        raise unknown_name("config", name, found)
    body, ours = _read_config(paths[0]), packaged("conf").resolve() / f"{DEFAULT_CONFIG}.yaml"
    entries = body.get("defaults") or []
    if not isinstance(entries, list) or not all(isinstance(e, str | dict) and e for e in entries):
        raise UserError(
            f"In {paths[0]}, defaults must be a list, such as [{{model: NAME}}].",
            code="invalid_config",
        )
    if name != DEFAULT_CONFIG and {DEFAULT_CONFIG, f"/{DEFAULT_CONFIG}"} & set(map(str, entries)):
        return [*_layers(folders, DEFAULT_CONFIG), body]
    return [_read_config(ours), body] if paths[0] != ours else [body]


def _pop_choices(body: dict[str, Any], preset: str) -> dict[str, Any]:
    """Remove the choices of dataset, model and so on from a config, and return them by group.

    A choice is written as ``model: NAME``, or as a block with a ``name`` and options. A block is
    stored in Hydra under the name ``preset``. The caller puts the choices in the defaults list,
    where the command line can override them.
    """
    chosen = {}
    for group in GROUPS:
        if isinstance(value := body.get(group), str | list):
            chosen[group] = body.pop(group)
        elif isinstance(value, dict) and "name" in value:
            node = {"defaults": [value["name"], _SELF], **body.pop(group)}
            ConfigStore.instance().store(preset, node, group)
            chosen[group] = preset
    return chosen
