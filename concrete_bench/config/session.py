"""A Hydra of our own, which looks in the user's folders and leaves a host program's Hydra alone."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hydra import version
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra._internal.hydra import Hydra
from hydra._internal.sources_registry import SourcesRegistry
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.core.singleton import Singleton

from concrete_bench.config.presets import packaged
from concrete_bench.errors import UserError
from concrete_bench.plugin.card_dataset import CARD_FOLDER
from concrete_bench.plugin.interfaces import PROJECT


class _WithoutCards(FileConfigSource):
    """A ``conf`` folder. Its cards are no configs: Hydra would interpolate their headers."""

    @staticmethod
    def scheme() -> str:
        return "conf"

    def is_group(self, config_path: str) -> bool:
        return config_path != CARD_FOLDER.name and super().is_group(config_path)

    def is_config(self, config_path: str) -> bool:
        return not config_path.startswith(f"{CARD_FOLDER.name}/") and super().is_config(config_path)


def config_folders(config_dir: Path | None) -> list[Path]:
    """List where configs are looked for. The first that has a file wins."""
    if config_dir is not None and not config_dir.is_dir():
        raise UserError(f"There is no folder {config_dir} to take configs from.")
    folders = filter(None, [config_dir, CARD_FOLDER.parent, packaged("conf")])
    return list(dict.fromkeys(folder.resolve() for folder in folders if folder.is_dir()))


@contextmanager
def hydra_session(folders: list[Path]) -> Iterator[Hydra]:
    # Launchers store their configs as they are first found, which the host must keep.
    Plugins.instance()
    hosts = Singleton._instances
    Singleton.set_state(Singleton.get_state())
    try:
        GlobalHydra.instance().clear()
        version.setbase("1.3")
        SourcesRegistry.instance().register(_WithoutCards)
        search_path = create_config_search_path(None)
        with_cards = (CARD_FOLDER.parent.resolve(), packaged("conf").resolve())
        for folder in folders:
            scheme = _WithoutCards.scheme() if folder in with_cards else "file"
            search_path.prepend(PROJECT, f"{scheme}://{folder}", SearchPathQuery("schema"))
        yield Hydra.create_main_hydra2(PROJECT, search_path)
    finally:
        Singleton._instances = hosts
