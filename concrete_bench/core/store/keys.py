"""Hashes of the code behind a result, which decide whether it can be reused.

Code is hashed by the whole package: to fit again too often is harmless, and a stale result is not.
Nothing is imported here, as a model's libraries would take seconds and could crash the command.
"""

from __future__ import annotations

import ast
import os
import re
import sys
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from concrete_bench.core.class_paths import is_path, package_in
from concrete_bench.core.ensemble import model_names_in
from concrete_bench.core.evaluation.specification import SIZE, RunSpecification, digest
from concrete_bench.core.interfaces import PROJECT, Metric, Model, Plugin, packages_of
from concrete_bench.core.registry import Hook, Registry
from concrete_bench.core.store.files_read import content_digest, is_installed
from concrete_bench.core.store.live_code import is_importable, read_live_class
from concrete_bench.errors import one_line

_NUMERICAL_LIBRARIES = ("numpy", "pandas", "sklearn", "scipy")
# Recorded so that a saved model can be opened elsewhere, but no part of a key.
STORAGE_LIBRARIES = ("concrete-bench", "skops")
_CODE_ENDINGS = (".py", ".pyd", ".so")
_DYNAMIC_CALL = re.compile(r"\b(__import__|import_module|run_path|run_module|(?<!\.)(eval|exec))\(")


@dataclass(frozen=True)
class CodeFingerprint:
    """The fingerprint of a run's code: its hash, and the versions and files behind that."""

    digest: str
    versions: dict[str, str]
    #: Why the code could not be hashed, if so. The digest is then new in every command.
    doubt: str | None
    #: The paths of the files that were hashed for the model and the hooks.
    files: frozenset[str]


def model_code(plugins: Registry, spec: RunSpecification) -> CodeFingerprint:
    """Return the fingerprint of the code that fits a run: model, hooks, product and libraries.

    The code of data sets and validators is left out, as their rows and folds are hashed instead.
    """
    model, hooks = _model_dependencies(plugins, spec), _hook_dependencies(plugins)
    tuners = ["optuna"] if spec.searched else []
    if spec.searched and "cma" in spec.tuning.sampler.lower():
        tuners.append("cmaes")
    versions = _versions(plugins, [*_NUMERICAL_LIBRARIES, *model.libraries, *tuners])
    versions["python"] = f"{sys.version_info.major}.{sys.version_info.minor}"
    versions["source.concrete_bench"] = _product_digest(plugins)
    versions["source.model"] = _model_digest(plugins, model, spec)
    versions["source.hooks"] = digest(sorted(hooks.digests))
    versions["source.imports"] = digest(_versions(plugins, model.imported | hooks.imported))
    objectives = _objective_dependencies(plugins, spec.tuning.metric if spec.searched else ())
    if spec.searched:
        imported = _versions(plugins, objectives.imported)
        versions["source.objectives"] = digest(sorted(objectives.digests), imported)
    stored = versions | _versions(plugins, STORAGE_LIBRARIES)
    files = frozenset(model.files | hooks.files | objectives.files)
    doubt = model.doubt or hooks.doubt or objectives.doubt
    return CodeFingerprint(digest(versions), stored, doubt, files)


def hooks_of_a_run(plugins: Registry) -> list[Hook]:
    """Return the hooks that can change what a run stores."""
    return [*plugins.hooks("concrete_bench_after_fold"), *plugins.hooks("concrete_bench_after_run")]


def has_other_code(plugins: Registry, spec: RunSpecification, versions: Mapping[str, str]) -> bool:
    """Return whether the model's own code is known to differ from that of these versions."""
    model = _model_dependencies(plugins, spec)
    return not model.doubt and _model_digest(plugins, model, spec) != versions.get("source.model")


def scoring_digest(plugins: Registry) -> str:
    """Hash all the code that can change a score."""
    return plugins_digest(plugins, Metric)


# Each study has a registry of its own, so these answers last for one study, even in a notebook.
@lru_cache(maxsize=8)
def plugins_digest(plugins: Registry, kind: type[Plugin]) -> str:
    """Hash every plugin of a kind, together with concrete_bench itself."""
    classes = [type(plugin) for plugin in plugins.every(kind)]
    found = _dependencies(plugins, classes)
    versions = _versions(plugins, found.libraries | found.imported)
    names = [cls.name for cls in classes]
    return digest(names, sorted(found.digests), versions, _product_digest(plugins))


@lru_cache(maxsize=8)
def _product_digest(_: Registry) -> str:
    """Hash concrete_bench itself, without the configs that only a wheel puts inside it."""
    root = Path(__file__).parents[2]
    parts = (path for path in root.iterdir() if path.name not in ("conf", "experiments"))
    return digest(sorted(content_digest(file) for part in parts for file in _files_under(part)))


def imported_packages(source: bytes) -> set[str]:
    """Return the top-level packages that a module's source imports, inside functions too."""
    found, statements = set[str](), list[ast.AST]()
    # A module that does not parse cannot be imported, and so runs nothing.
    with suppress(SyntaxError, ValueError):
        statements += ast.parse(source).body
    while statements:
        match statement := statements.pop():
            case ast.Import():
                found.update(alias.name.partition(".")[0] for alias in statement.names)
            case ast.ImportFrom(module=str(module), level=0):
                found.add(module.partition(".")[0])
        statements += (n for n in ast.iter_child_nodes(statement) if not isinstance(n, ast.expr))
    return found


@dataclass
class _Dependencies:
    """The packages that some plugins use.

    Installed libraries count by their versions. Any other package is hashed, file by file.
    """

    plugins: Registry
    #: Each file's name and hash. No absolute path enters, so that a moved study keeps its keys.
    digests: set[str] = field(default_factory=set)
    files: set[str] = field(default_factory=set)
    #: The libraries that the plugins name, and those that their packages merely import.
    libraries: set[str] = field(default_factory=set)
    imported: set[str] = field(default_factory=set)
    #: Why the digests may miss something, if they may.
    doubt: str | None = None
    _visited: set[str] = field(default_factory=set)

    def add_plugin(self, cls: type[Plugin]) -> None:
        """Add a plugin's packages, or its pickle if it was defined in the running program."""
        self.libraries.update(getattr(cls, "libraries", ()))
        if is_importable(cls):
            for package in packages_of(cls):
                self.add_package(package)
            return
        try:
            live = read_live_class(cls)
        except Exception as error:
            self.doubt = one_line(error)[:200]
            return
        self.digests.add(live.digest)
        self._add_calls(cls.__name__, " ".join(f"{name}()" for name in sorted(live.names)))
        for package in live.packages:
            self.add_package(package)
        self.libraries |= self.imported & live.packages

    def add_package(self, name: str) -> None:
        """Add a package: a library by name, and any other with its files and its imports."""
        if name in (PROJECT, *self._visited) or name in sys.stdlib_module_names:
            return
        self._visited.add(name)
        places = _places(name)
        if not places and name in sys.modules:
            self.doubt = f"the module {name} has no file"
        if (
            any(is_installed(str(place)) for place in places)
            and name not in self._plugin_packages()
        ):
            self.imported.add(name)
            return
        for place in places:
            # Data files count only in a true package. A plain folder of modules, or one that
            # holds the study, has unrelated files too.
            is_package = (place / "__init__.py").exists() and not Path.cwd().is_relative_to(place)
            for file in _files_under(place):
                if is_package or file.suffix in _CODE_ENDINGS:
                    self._add_file(file, file.relative_to(place.parent).as_posix())

    def _add_file(self, file: Path, name: str) -> None:
        self.files.add(str(file))
        self.digests.add(f"{name} {content_digest(file)}")
        if file.suffix == ".py":
            source = file.read_bytes()
            self._add_calls(name, source.decode(errors="replace"))
            for package in _imports_of(source):
                self.add_package(package)

    def _add_calls(self, name: str, code: str) -> None:
        """Allow for calls in ``code`` whose targets cannot be seen in its imports.

        Dynamic execution sets ``doubt``, which prevents reuse. ``build_model`` adds every model.
        """
        if unseen := _DYNAMIC_CALL.search(code):
            self.doubt = f"{name} names {unseen[1]}()"
        if "build_model" in code:
            # It builds other plugins by name, and the name may come from anywhere.
            for model in self.plugins.every(Model):
                if is_importable(type(model)):
                    self.add_package(type(model).__module__.partition(".")[0])

    def _plugin_packages(self) -> set[str]:
        """Return the packages that offer plugins or hooks, which are hashed even if installed."""
        modules = [getattr(module, "__name__", "") for module in self.plugins.modules.values()]
        classes = (entry.cls for entries in self.plugins.entries.values() for entry in entries)
        return {name.partition(".")[0] for name in modules}.union(*map(packages_of, classes))


_imports_of = lru_cache(maxsize=1024)(imported_packages)


def _model_dependencies(plugins: Registry, spec: RunSpecification) -> _Dependencies:
    return _dependencies_of_models(plugins, *model_names_in(spec.model.name, spec.model.options))


@lru_cache(maxsize=1024)
def _dependencies_of_models(plugins: Registry, *names: str) -> _Dependencies:
    packages = {package_in(name) for name in names if is_path(name)}
    classes = [plugins.find(Model, name) for name in names if not is_path(name)]
    found = _dependencies(plugins, classes, sorted(packages))
    found.libraries |= packages & found.imported
    return found


@lru_cache(maxsize=64)
def _objective_dependencies(plugins: Registry, names: tuple[str, ...]) -> _Dependencies:
    return _dependencies(plugins, [plugins.find(Metric, name) for name in names if name != SIZE])


@lru_cache(maxsize=8)
def _hook_dependencies(plugins: Registry) -> _Dependencies:
    return _dependencies(plugins, packages=[hook.package for hook in hooks_of_a_run(plugins)])


def _dependencies(
    plugins: Registry, classes: Iterable[type[Plugin]] = (), packages: Iterable[str] = ()
) -> _Dependencies:
    """Collect what some plugins and packages depend on.

    If that cannot be known for certain, a random hash is added, so that no run is reused.
    """
    found = _Dependencies(plugins)
    for cls in classes:
        found.add_plugin(cls)
    for package in packages:
        found.add_package(package)
    if found.doubt:
        found.digests.add(uuid.uuid4().hex)
    return found


def _model_digest(plugins: Registry, model: _Dependencies, spec: RunSpecification) -> str:
    """Hash a model's source, its locally built libraries, and the files that its options name."""
    libraries = sorted(model.libraries | model.imported)
    builds = sorted(filter(None, (_installed(plugins, name).build for name in libraries)))
    named = [content_digest(path) for path in _files_among(spec.model.options.values())]
    return digest(sorted(model.digests), builds, named)


def _places(package: str) -> list[Path]:
    """Return a top-level package's folders, or a module's file."""
    try:
        spec = find_spec(package)
    except ValueError:  # It was made in memory, as a notebook's own module is.
        return []
    if spec is None:
        return []
    return [Path(place) for place in spec.submodule_search_locations or filter(None, [spec.origin])]


def _files_under(place: Path) -> Iterator[Path]:
    """Yield the files at or under a path, except hidden files, caches and logs."""
    if place.name.startswith((".", "__pycache__")) or place.suffix == ".log":
        return
    if place.is_dir():
        for child in place.iterdir():
            yield from _files_under(child)
    elif place.is_file():
        yield place


def _files_among(options: Iterable[object]) -> list[Path]:
    """Return the files that these options name, which compiled code may open unseen."""
    paths = (Path(item) for item in _flattened(options) if isinstance(item, str | Path))
    # Path.is_file raises on text that no file system would take.
    return [path for path in paths if path.suffix and os.path.isfile(path)]  # noqa: PTH113


def _flattened(values: Iterable[object]) -> Iterator[object]:
    """Yield the values, and those in any list or dict among them."""
    for value in values:
        if isinstance(value, list | tuple | dict):
            yield from _flattened(value.values() if isinstance(value, dict) else value)
        else:
            yield value


class _Library(NamedTuple):
    """An installed distribution: its name, its version and, for a local build, its files."""

    name: str
    version: str
    #: Its list of files, if it was installed from a folder and so can change within a version.
    build: str


def _versions(plugins: Registry, libraries: Iterable[str]) -> dict[str, str]:
    """Return the installed version of each library, by its distribution's name."""
    found = (_installed(plugins, name) for name in sorted(libraries))
    return {library.name: library.version for library in found}


@lru_cache(maxsize=256)
def _installed(_: Registry, name: str) -> _Library:
    """Return the installed distribution that provides an imported name.

    The registry is an argument only so that each registry has a cache of its own.
    """
    # Some packages are installed under another name than they are imported by.
    name = "scikit-learn" if name == "sklearn" else name
    if not any(metadata.distributions(name=name)):
        name = metadata.packages_distributions().get(name, [name])[0]
    if (found := next(iter(metadata.distributions(name=name)), None)) is None:
        return _Library(name, "unknown", "")
    build = found.read_text("direct_url.json") and found.read_text("RECORD")
    return _Library(name, found.version, build or "")
