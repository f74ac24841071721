"""Find plugins through pluggy and make them by name."""

from __future__ import annotations

import inspect
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar, cast

import pluggy

from concrete_bench.errors import UserError, one_line, unknown_name
from concrete_bench.plugin.card_dataset import CARD_FOLDER, dataset_from_card
from concrete_bench.plugin.interfaces import KINDS, PROJECT, Plugin
from concrete_bench.plugin.options import check_declaration, with_options

P = TypeVar("P", bound=Plugin)

# Names travel through Hydra overrides, MLflow keys and file names.
VALID_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,59}")


class _Hooks:
    @pluggy.HookspecMarker(PROJECT)
    def concrete_bench_plugins(self) -> Iterable[type[Plugin]]:
        """Return the classes that this package adds."""
        raise NotImplementedError


@dataclass(frozen=True)
class Entry:
    cls: type[Plugin]
    source: str

    @property
    def missing_libraries(self) -> list[str]:
        return [name for name in getattr(self.cls, "libraries", ()) if find_spec(name) is None]


@dataclass
class Registry:
    """Plugin classes by kind and name. A broken or clashing plugin harms only itself."""

    entries: dict[tuple[str, str], list[Entry]] = field(default_factory=lambda: defaultdict(list))
    broken: list[str] = field(default_factory=list)

    def add(self, cls: type[Plugin], source: str) -> None:
        if not (
            inspect.isclass(cls) and issubclass(cls, Plugin) and getattr(cls, "kind", "") in KINDS
        ):
            raise UserError(f"{cls!r} is not a Dataset, Model, Metric, Validator or Report class.")
        if not VALID_NAME.fullmatch(getattr(cls, "name", "")):
            raise UserError(
                f"{cls.__name__} needs a name of letters, digits and _ that starts with a letter."
            )
        check_declaration(cls)
        self.entries[cls.kind, cls.name].append(Entry(cls, source))

    def names(self, kind: type[Plugin]) -> list[str]:
        """List the plugins of a kind whose libraries are installed."""
        return sorted(
            name
            for (its_kind, name), entries in self.entries.items()
            if its_kind == kind.kind and not entries[0].missing_libraries
        )

    def find(self, kind: type[P], name: str) -> type[P]:
        entries = self.entries.get((kind.kind, name))
        if not entries:
            error = unknown_name(kind.kind, name, self.names(kind))
            hint = " A plugin is broken: see `concrete-bench list`." if self.broken else ""
            raise UserError(f"{error}{hint}")
        if len(entries) > 1:
            raise UserError(_clash(entries))
        if missing := entries[0].missing_libraries:
            raise UserError(f"The {kind.kind} '{name}' needs: pip install {' '.join(missing)}")
        return cast(type[P], entries[0].cls)

    def create(self, kind: type[P], name: str, /, **options: Any) -> P:
        return with_options(self.find(kind, name), options)

    def every(self, kind: type[P]) -> list[P]:
        """Make each plugin of a kind, with its defaults, in the order of registration."""
        return [
            cast(P, entries[0].cls())
            for (its_kind, _), entries in self.entries.items()
            if its_kind == kind.kind and len(entries) == 1
        ]

    @property
    def problems(self) -> list[str]:
        return self.broken + [_clash(found) for found in self.entries.values() if len(found) > 1]


def registry() -> Registry:
    """Return the installed plugins and the data set cards of the working folder."""
    return _discover(tuple(sorted(CARD_FOLDER.absolute().glob("*.yaml"))))


@cache
def _discover(cards: tuple[Path, ...]) -> Registry:
    found = Registry()
    for entry_point in entry_points(group=PROJECT):
        package = entry_point.dist.name if entry_point.dist else "an unknown package"
        source = f"{entry_point.value} (from {package})"
        # One manager each: pluggy's own loader, and a shared hook call, stop at the first fault.
        manager = pluggy.PluginManager(PROJECT)
        manager.add_hookspecs(_Hooks)
        try:
            manager.register(entry_point.load())
            offers = manager.hook.concrete_bench_plugins()
            if not offers:
                raise UserError("it has no concrete_bench_plugins() marked with @hookimpl.")
            for offer in offers:
                for cls in offer:
                    found.add(cls, source)
        except (Exception, SystemExit) as error:
            found.broken.append(f"The plugin {source} is broken: {one_line(error)}")
    for card in cards:
        try:
            found.add(dataset_from_card(card), f"the card {CARD_FOLDER / card.name}")
        except UserError as error:
            found.broken.append(f"The card {card.name} needs another file name: {error}")
    return found


def _clash(entries: list[Entry]) -> str:
    cls, sources = entries[0].cls, " and ".join(entry.source for entry in entries)
    return f"The {cls.kind} name '{cls.name}' is used by both {sources}. Rename or remove one."
