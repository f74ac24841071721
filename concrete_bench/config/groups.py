"""Fill Hydra's config groups from the registry and from ``experiments/``."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from hydra.core.config_store import ConfigStore
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from concrete_bench.config.presets import presets
from concrete_bench.errors import UserError, one_line
from concrete_bench.plugin.interfaces import Dataset, Model, Plugin, Validator
from concrete_bench.plugin.options import defaults
from concrete_bench.plugin.registry import registry

PLUGIN_GROUPS: dict[str, type[Plugin]] = {k.kind: k for k in (Dataset, Model, Validator)}
GROUPS = (*PLUGIN_GROUPS, "tuning", "experiment")


def store_experiments(folders: list[Path]) -> None:
    """``experiments/`` is no group's folder, so its files are stored unless one has the name."""
    for name, path in presets("experiment").items():
        if not any((folder / "experiment" / path.name).exists() for folder in folders):
            ConfigStore.instance().store(name, read_config(path), "experiment", "_global_")


def store_plugins(configured: Mapping[str, Mapping[str, Any]]) -> None:
    """Store every plugin at its defaults, and the ``configured`` nodes, by ``group/option``."""
    for group, kind in PLUGIN_GROUPS.items():
        for name in registry().names(kind):
            cls = registry().entries[group, name][0].cls
            ConfigStore.instance().store(name, {"name": name, **defaults(cls)}, group)
    for path, node in configured.items():
        group, _, option = path.partition("/")
        ConfigStore.instance().store(option, dict(node), group)


def read_config(path: Path) -> dict[str, Any]:
    try:
        content = OmegaConf.to_container(OmegaConf.load(path))
    except (OSError, UnicodeError, yaml.YAMLError, OmegaConfBaseException) as error:
        raise UserError(f"{path} cannot be read: {one_line(error)}") from None
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold keys and values.")
    return {str(key): value for key, value in content.items()}
