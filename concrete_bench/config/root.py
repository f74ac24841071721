"""The root config: ours, with the user's own laid over it.

A user's file may be a whole copy of ours, a few settings, or ``defaults: [config, ...]`` and then
some overrides. Hydra would refuse a group that two such files both choose, so they are merged here.
"""

from __future__ import annotations

from difflib import get_close_matches
from pathlib import Path
from typing import Any

from hydra.core.config_store import ConfigStore

from concrete_bench.config.groups import GROUPS, read_config
from concrete_bench.config.presets import packaged
from concrete_bench.errors import UserError, unknown_name

#: The name of every node that is stored here starts so, and is hidden from users.
ROOT_CONFIG = "concrete_bench_root"
UNCHOSEN = f"{ROOT_CONFIG}_unchosen"
USUAL_NAME = "config"
_SELF = "_self_"


def store_root_config(folders: list[Path], name: str) -> None:
    chosen: dict[str, Any] = {}
    included: list[Any] = []
    *bases, top = _layers(folders, name.removesuffix(".yaml"))
    _refuse_slips([*bases, top])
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
            elif group != USUAL_NAME:
                included.append(entry)
        chosen |= _choices_in(body, node)
        ConfigStore.instance().store(node, body)
    for group in GROUPS:
        ConfigStore.instance().store(UNCHOSEN, {}, group)
    if several := [group for group in GROUPS if isinstance(chosen[group], list)]:
        raise UserError(f"A config chooses one {several[0]}. Sweep under hydra.sweeper.params.")
    picks = [{group: chosen.pop(group)} for group in GROUPS]
    # An experiment's settings win over the root config's.
    defaults = [*picks[:-1], *included, picks[-1], *({k: v} for k, v in chosen.items())]
    ConfigStore.instance().store(ROOT_CONFIG, {"defaults": defaults, **top})


def _layers(folders: list[Path], name: str) -> list[dict[str, Any]]:
    paths = [path for folder in folders if (path := folder / f"{name}.yaml").is_file()]
    if not paths:
        found = {path.stem for folder in folders for path in folder.glob("*.yaml")}
        raise unknown_name("config", name, found)
    body, ours = read_config(paths[0]), packaged("conf").resolve() / f"{USUAL_NAME}.yaml"
    entries = body.get("defaults") or []
    if not isinstance(entries, list) or not all(isinstance(e, str | dict) and e for e in entries):
        raise UserError(f"In {paths[0]}, defaults must be a list, such as [{{model: m5p}}].")
    if name != USUAL_NAME and {USUAL_NAME, f"/{USUAL_NAME}"} & set(map(str, entries)):
        return [*_layers(folders, USUAL_NAME), body]
    return [read_config(ours), body] if paths[0] != ours else [body]


def _refuse_slips(layers: list[dict[str, Any]]) -> None:
    """A key of the user's own is allowed, unless it is nearly one of ours and nothing uses it."""
    ours = [*layers[0], *GROUPS]
    for key in (key for body in layers[1:] for key in body if key not in ours):
        if get_close_matches(key, ours, cutoff=0.8) and f"${{{key}" not in str(layers):
            raise unknown_name("setting", key, ours)


def _choices_in(body: dict[str, Any], preset: str) -> dict[str, Any]:
    """Take ``model: m5p``, or a block with a ``name``, as a choice that a command can replace."""
    chosen = {}
    for group in GROUPS:
        if isinstance(value := body.get(group), str | list):
            chosen[group] = body.pop(group)
        elif isinstance(value, dict) and "name" in value:
            node = {"defaults": [value["name"], _SELF], **body.pop(group)}
            ConfigStore.instance().store(preset, node, group)
            chosen[group] = preset
    return chosen
