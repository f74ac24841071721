"""Fill Hydra's config groups from the registry and from YAML files."""

from __future__ import annotations

from hydra.core.config_store import ConfigStore

from concrete_bench.config.presets import packaged, presets, read_preset
from concrete_bench.plugin.interfaces import Dataset, Model, Plugin, Validator
from concrete_bench.plugin.options import defaults
from concrete_bench.plugin.registry import registry

ROOT_CONFIG = "config"
PLUGIN_GROUPS: dict[str, type[Plugin]] = {k.kind: k for k in (Dataset, Model, Validator)}


def register_groups() -> None:
    """Store every option of every group.

    Files are stored as nodes rather than put on Hydra's search path, which would also expose the
    data set cards of ``conf/dataset`` to interpolation.
    """
    store = ConfigStore.instance()
    store.store(ROOT_CONFIG, read_preset(packaged("conf") / "config.yaml"))
    for group, kind in PLUGIN_GROUPS.items():
        for name in registry().names(kind):
            cls = registry().entries[group, name][0].cls
            store.store(name, {"name": name, **defaults(cls)}, group)
    for group in ("tuning", "hydra/launcher"):
        for name, path in presets(group).items():
            store.store(name, read_preset(path), group)
    for name, path in presets("experiment").items():
        store.store(name, read_preset(path), "experiment", package="_global_")
