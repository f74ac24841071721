"""The code that runs need besides ours: installed plugins, files of plugins, what those read."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from importlib import metadata
from pathlib import Path

import yaml

from concrete_bench.core.config.specify import as_list
from concrete_bench.core.interfaces import PROJECT, Model, Plugin, Validator, packages_of
from concrete_bench.core.registry import THIS_PROGRAM, registry
from concrete_bench.core.store.keys import hooks_of_a_run, imported_packages
from concrete_bench.core.store.result import Result
from concrete_bench.errors import UserError
from concrete_bench.notes import Remedy
from concrete_bench.supplement.wheels import installed_files

# The archive's own files and folders, and those that its instructions make.
_RESERVED = {"calculators", "code", "conf", "experiments", "predictions", "report", "results"}
_RESERVED |= {"readme.txt", "requirements.txt", "constraints.txt", "scores.csv"}


def package_of(cls: type[Plugin]) -> str | None:
    """Return the name of the installed package that offers a plugin, or None."""
    entries = registry().entries.get((cls.kind, cls.name), ())
    return next((entry.source.distribution for entry in entries if entry.cls is cls), "") or None


def is_packable(kind: type[Plugin], name: str) -> bool:
    """Return whether a plugin is installed or in a file, so that its code can be packed."""
    entries = registry().entries.get((kind.kind, name))
    return bool(entries and entries[0].source != THIS_PROGRAM)


def check_plugin_files_named(result: Result, working_folder: Path) -> None:
    """Raise UserError if a run needs files of plugins that the user has not named.

    They are not loaded unasked, because a results folder must never be able to get code run.
    """
    spec = result.spec
    if is_packable(Model, spec.model.name) and is_packable(Validator, spec.validator.name):
        return
    named = {path.name for path in registry().local_files}
    files = as_list(yaml.safe_load(result.request.config).get("plugins"))
    at_hand = [file for file in files if (working_folder / Path(file).expanduser()).is_file()]
    if any(Path(file).name not in named for file in at_hand):
        remedy = Remedy("Name them", {"plugins": at_hand}, "open")
        raise UserError(
            f"{result.name} was run with files of plugins.", remedy, code="unnamed_plugin_files"
        )


@dataclass
class OwnCode:
    """The author's files and the installed packages that the packed runs need."""

    #: The content of each of the author's files, by its place in the archive.
    files: dict[str, bytes] = field(default_factory=dict)
    plugin_files: list[str] = field(default_factory=list)
    #: The names of the installed packages that are needed.
    packages: set[str] = field(default_factory=set)

    def add_plugin_files(self) -> None:
        """Add every file of plugins in use, and the packages that it imports."""
        for path, source in registry().local_files.items():
            place = _archive_path(path, Path.cwd()) or f"plugins/{path.name}"
            self.files[place] = source
            self.plugin_files.append(place)
            for module in imported_packages(source):
                self.add_module(module)

    def add_hooks(self) -> None:
        """Add the installed packages whose hooks can change a run's data or what it stores."""
        hooks = [*registry().hooks("concrete_bench_after_load"), *hooks_of_a_run(registry())]
        labels = {hook.source for hook in hooks}
        self.packages.update(
            filter(None, (s.distribution for s in registry().modules if s.label in labels))
        )

    def add_plugin(self, cls: type[Plugin]) -> None:
        """Add the installed packages that define a plugin, or that it needs."""
        for module in (*packages_of(cls), *getattr(cls, "libraries", ())):
            self.add_module(module)
        self.packages.update(filter(None, [package_of(cls)]))

    def add_module(self, module: str) -> bool:
        """Add a module's installed package. Return whether it has one, or is a file of plugins."""
        self.packages.update(found := self._packages_by_module.get(module, ()))
        return bool(found) or module in (path.stem for path in registry().local_files)

    def add_read_file(self, path: Path, working_folder: Path) -> str | None:
        """Pack a file that a model reads, at the relative path where the model will look for it.

        Return its path in the archive, or None if it lies outside the folders that can be packed.
        """
        moved = (file for file in registry().local_files if not _archive_path(file, Path.cwd()))
        beside = (_archive_path(path, file.parent, "plugins/") for file in moved)
        place = _archive_path(path, working_folder) or next(filter(None, beside), None)
        if place:
            self.files[place] = path.read_bytes()
        return place

    def add_named_file(self, path: Path, working_folder: Path) -> str:
        """Pack a file that an option names, and return its path in the archive.

        A file that ``add_read_file`` cannot place goes under ``files/``, as the option can change.
        """
        if place := self.add_read_file(path, working_folder):
            return place
        content = path.read_bytes()
        places = (f"files/{number}/{path.name}" for number in range(1, len(self.files) + 2))
        place = next(place for place in places if self.files.get(place, content) == content)
        self.files[place] = content
        return place

    @cached_property
    def files_in_packages(self) -> set[Path]:
        """The paths of all the files of the installed plugin packages."""
        packages = (point.dist for point in metadata.entry_points(group=PROJECT) if point.dist)
        return {path for package in packages for path in installed_files(package).values()}

    @cached_property
    def _packages_by_module(self) -> dict[str, list[str]]:
        return dict(metadata.packages_distributions())


def _archive_path(path: Path, folder: Path, prefix: str = "") -> str | None:
    """Return a file's path in the archive, from its path under ``folder``.

    Return None if the file is outside the folder or hidden, or would take a reserved name.
    """
    path, folder = path.resolve(), folder.resolve()
    parts = path.relative_to(folder).parts if path.is_relative_to(folder) else ()
    # Hidden files are where passwords are kept.
    if not parts or any(part.startswith(".") for part in parts):
        return None
    return prefix + "/".join(parts) if prefix or parts[0].lower() not in _RESERVED else None
