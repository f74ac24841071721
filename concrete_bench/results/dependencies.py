"""Follow a plugin to the code, package data and libraries that it uses, without importing any."""

from __future__ import annotations

import inspect
import sys
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

from concrete_bench.errors import one_line
from concrete_bench.plugin.interfaces import PROJECT, Model, Plugin, packages_of
from concrete_bench.plugin.registry import Registry
from concrete_bench.results.files_read import content_digest, is_installed
from concrete_bench.results.live_code import is_importable, read_live_class
from concrete_bench.results.source_code import Source, read_source

_HOOK = "concrete_bench_plugins"
_RUNS_UNSEEN_CODE = {"__import__", "eval", "exec", "import_module", "run_path", "run_module"}
_FINDS_PACKAGE_DATA = {"__file__", "__path__", "files", "get_data", "resources"}


@dataclass
class Dependencies:
    plugins: Registry
    #: Of each module and data file. No path enters them, so a moved folder keeps its keys.
    digests: set[str] = field(default_factory=set)
    #: Installed packages, by the names under which they are imported.
    libraries: set[str] = field(default_factory=set)
    #: The paths of those modules, apart from the core's.
    sources: set[str] = field(default_factory=set)
    #: Why the digests may miss something, if they may.
    doubt: str | None = None
    _visited: set[object] = field(default_factory=set)

    def add_plugin(self, cls: type[Plugin]) -> None:
        if not self._is_new(cls):
            return
        self.libraries.update(getattr(cls, "libraries", ()))
        if is_importable(cls):
            # Other plugins in the same file cannot change this one's numbers.
            members = vars(sys.modules[cls.__module__]).items()
            others = {
                name
                for name, other in members
                if inspect.isclass(other) and issubclass(other, Plugin) and other not in cls.__mro__
            }
            self.add_module(cls.__module__, frozenset({_HOOK, *others}))
            return
        try:
            source = read_live_class(cls)
        except Exception as error:
            self.doubt = one_line(error)[:200]
        else:
            self._follow(source, package="")

    def add_module(self, name: str, unrelated: frozenset[str] = frozenset()) -> None:
        top = name.partition(".")[0]
        # The core's top level only gathers names; what they stand for is in every key.
        if name == PROJECT or top in sys.stdlib_module_names or not self._is_new((name, unrelated)):
            return
        if self._is_library(top):
            self.libraries.add(top)
        elif (spec := _find(name)) is None and name in sys.modules:
            self.doubt = f"the module {name} has no file"
        elif spec and spec.origin:
            path = Path(spec.origin)
            if path.suffix != ".py":
                self._add_file(path)
                return
            source = read_source(path.read_bytes(), unrelated)
            package = name if path.stem == "__init__" else name.rpartition(".")[0]
            if top != PROJECT:
                self.sources.add(str(path))
                self._add_package_setup(name.rpartition(".")[0])
                if package and _FINDS_PACKAGE_DATA & (source.names | source.attributes):
                    self._add_package_data(top)
            self._follow(source, package)

    def _follow(self, source: Source, package: str) -> None:
        self.digests.add(source.digest)
        is_core = package.partition(".")[0] == PROJECT
        for module, taken in source.imports:
            if is_core and not module.startswith(PROJECT):
                continue  # Of the core's libraries, only the numerical ones count, in every key.
            module = resolve_name(module, package) if module.startswith(".") else module
            submodules = [f"{module}.{name}" for name in taken if _find(f"{module}.{name}")]
            is_only_a_folder = 0 < len(taken) == len(submodules)
            for name in submodules if is_only_a_folder else [module, *submodules]:
                self.add_module(name)
        if is_core:
            return
        if unseen := _RUNS_UNSEEN_CODE & (source.names | source.attributes - {"eval"}):
            self.doubt = f"it calls {min(unseen)}"
        if "build_model" in source.names | source.attributes:
            # It builds other plugins by name, and the name may come from anywhere.
            for model in self.plugins.every(Model):
                if is_importable(type(model)):
                    self.add_plugin(type(model))

    def _is_library(self, top: str) -> bool:
        """A library is known by its version. Plugins, and users' own modules, by their source."""
        classes = (entry.cls for entries in self.plugins.entries.values() for entry in entries)
        spec = _find(top)
        places = [spec.origin or "", *(spec.submodule_search_locations or ())] if spec else []
        is_ours = top == PROJECT or any(top in packages_of(cls) for cls in classes)
        return any(map(is_installed, places)) and not is_ours

    def _add_package_setup(self, package: str) -> None:
        """An ``__init__`` runs before the modules below it, but its imports are not theirs."""
        if package:
            self._add_package_setup(package.rpartition(".")[0])
            if (spec := _find(package)) and spec.origin and spec.origin.endswith(".py"):
                source = read_source(Path(spec.origin).read_bytes(), frozenset({_HOOK}))
                self.digests.add(source.digest)

    def _add_package_data(self, package: str) -> None:
        spec = _find(package)
        for folder in (spec.submodule_search_locations or ()) if spec else ():
            for path in Path(folder).rglob("*"):
                if path.suffix not in (".py", ".log") and "__pycache__" not in path.parts:
                    self._add_file(path)

    def _add_file(self, path: Path) -> None:
        if self._is_new(path) and path.is_file():
            self.digests.add(f"{path.name} {content_digest(path)}")

    def _is_new(self, item: object) -> bool:
        is_new = item not in self._visited
        self._visited.add(item)
        return is_new


def _find(name: str) -> ModuleSpec | None:
    """Unlike ``find_spec``, do not import the packages above a module."""
    top, *below = name.split(".")
    try:
        spec = find_spec(top)
    except ValueError:  # It was made in memory, as a notebook's own module is.
        return None
    for part in below:
        if spec is None or spec.submodule_search_locations is None:
            return None
        spec = PathFinder.find_spec(part, list(spec.submodule_search_locations))
    return spec
