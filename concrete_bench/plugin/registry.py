"""Find plugins through pluggy and make them by name."""

from __future__ import annotations

import inspect
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar, cast

import pluggy

from concrete_bench.errors import UnavailableError, UserError, one_line, unknown_name
from concrete_bench.plugin.card_dataset import CARD_FOLDER, dataset_from_card
from concrete_bench.plugin.interfaces import KINDS, PROJECT, Plugin
from concrete_bench.plugin.options import check_declaration, with_options

P = TypeVar("P", bound=Plugin)

# Names travel through Hydra overrides, MLflow keys and file names.
_VALID_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,59}")
# Hydra would read these as values, not as names.
_RESERVED = ("null", "true", "false", "inf", "nan")
_CARD, THIS_PROGRAM = "the card", "this program"


def is_valid_name(name: object) -> bool:
    return (
        isinstance(name, str)
        and bool(_VALID_NAME.fullmatch(name))
        and name.lower() not in _RESERVED
    )


def check_name(name: str, kind: str) -> None:
    if not is_valid_name(name):
        raise UserError(
            f"'{name}' cannot be a {kind}'s name. Start with a letter, and use at most 60 "
            "plain letters, digits and underscores."
        )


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


@dataclass(eq=False)
class Registry:
    """Plugin classes by kind and name. A broken or clashing plugin harms only itself."""

    entries: dict[tuple[str, str], list[Entry]] = field(default_factory=lambda: defaultdict(list))
    broken: list[str] = field(default_factory=list)
    #: What is not installed, and so must be sent to other processes: files by path, and classes.
    local_files: dict[Path, bytes] = field(default_factory=dict)
    local_classes: list[type[Plugin]] = field(default_factory=list)

    def copy(self) -> Registry:
        entries = defaultdict(list, {key: list(found) for key, found in self.entries.items()})
        return Registry(entries, [*self.broken], dict(self.local_files), [*self.local_classes])

    def add(self, cls: type[Plugin], source: str) -> None:
        if not (
            inspect.isclass(cls) and issubclass(cls, Plugin) and getattr(cls, "kind", "") in KINDS
        ):
            raise UserError(f"{cls!r} is not a Dataset, Model, Metric, Validator or Report class.")
        if not is_valid_name(getattr(cls, "name", "")):
            raise UserError(
                f"{cls.__name__} needs a name of letters, digits and _ that starts with a letter."
            )
        check_declaration(cls)
        if not self.holds(cls):
            self.entries[cls.kind, cls.name].append(Entry(cls, source))

    def add_cards(self, cards: Iterable[Path]) -> None:
        for card in cards:
            try:
                self.add(dataset_from_card(card), f"{_CARD} {CARD_FOLDER / card.name}")
            except UserError as error:
                self.broken.append(f"The card {card.name} needs another file name: {error}")

    def in_folder(self, folder: Path) -> Registry:
        """Return these plugins with the cards of another working folder."""
        moved = self._without_datasets(_CARD)
        moved.add_cards(sorted((folder / CARD_FOLDER).glob("*.yaml")))
        return moved

    def without_given_data(self) -> Registry:
        """Rows from the running program may since have been replaced under the same name."""
        return self._without_datasets(THIS_PROGRAM)

    def _without_datasets(self, source: str) -> Registry:
        fewer = self.copy()
        for key in [key for key in self.entries if key[0] == "dataset"]:
            fewer.entries[key] = [e for e in self.entries[key] if not e.source.startswith(source)]
            if not fewer.entries[key]:
                del fewer.entries[key]
        return fewer

    def holds(self, cls: type[Plugin]) -> bool:
        return any(entry.cls is cls for found in self.entries.values() for entry in found)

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
            if kind.kind == "dataset" and "." in str(name):
                hint += " A file must first be imported: concrete-bench import FILE"
            raise UnavailableError(f"{error}{hint}")
        if len(entries) > 1:
            raise UnavailableError(_clash(entries))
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


_active: list[Registry] = []


def registry() -> Registry:
    """Return the installed plugins, the working folder's cards, and any local plugins in use."""
    if _active:
        return _active[-1]
    return _discover(tuple(sorted(CARD_FOLDER.absolute().glob("*.yaml"))))


@contextmanager
def using(plugins: Registry) -> Iterator[Registry]:
    """Let ``registry()`` give these plugins, in every thread, until the block ends."""
    _active.append(plugins)
    try:
        yield plugins
    finally:
        _active.pop()


def offered_by(module: object) -> list[type[Plugin]] | None:
    """Call a module's hook; None if it has none."""
    # One manager each: pluggy's own loader, and a shared hook call, stop at the first fault.
    manager = pluggy.PluginManager(PROJECT)
    manager.add_hookspecs(_Hooks)
    manager.register(module)
    offers = manager.hook.concrete_bench_plugins()
    return [cls for offer in offers for cls in offer] if offers else None


@cache
def _discover(cards: tuple[Path, ...]) -> Registry:
    found = Registry()
    for entry_point in entry_points(group=PROJECT):
        package = entry_point.dist.name if entry_point.dist else "an unknown package"
        source = f"{entry_point.value} (from {package})"
        try:
            if (offered := offered_by(entry_point.load())) is None:
                raise UserError("it has no concrete_bench_plugins() marked with @hookimpl.")
            for cls in offered:
                found.add(cls, source)
        except (Exception, SystemExit) as error:
            found.broken.append(f"The plugin {source} is broken: {one_line(error)}")
    found.add_cards(cards)
    return found


def _clash(entries: list[Entry]) -> str:
    cls, sources = entries[0].cls, " and ".join(entry.source for entry in entries)
    return f"The {cls.kind} name '{cls.name}' is used by both {sources}. Rename or remove one."
