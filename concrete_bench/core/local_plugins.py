"""Plugins that are not installed: files and import paths, and classes of the running program.

Each counts only once the user has named it. A name in a results folder never gets code run.
"""

from __future__ import annotations

import inspect
import os
import pickle
import re
import sys
import traceback
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cache
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec, module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any

from concrete_bench.core.class_paths import import_class, is_path
from concrete_bench.core.interfaces import Dataset, Model, Plugin, Validator
from concrete_bench.core.registry import (
    BY_PATH,
    THIS_PROGRAM,
    P,
    PluginSource,
    Registry,
    registry,
    using,
)
from concrete_bench.errors import UserError, one_line

LocalPlugin = str | os.PathLike[str] | type[Plugin]

_for_the_life_of_the_process = ExitStack()
_file_modules: set[str] = set()


def with_local(plugins: Iterable[Any]) -> Registry:
    """Return a copy of the current registry with these files, paths and classes added."""
    extended = registry().copy()
    for plugin in plugins:
        if is_path(plugin) and not Path(plugin).exists():
            _add_path(extended, plugin)
        elif isinstance(plugin, str | os.PathLike):
            path = Path(plugin).expanduser().absolute()
            if path.suffix != ".py" or not path.is_file():
                raise UserError(
                    f"There is no Python file {plugin} to take plugins from.", code="no_file"
                )
            _add_file(extended, path, path.read_bytes())
        elif isinstance(plugin, Plugin):
            raise UserError(
                f"plugins takes classes, such as {type(plugin).__name__}, not instances.",
                code="wrong_type",
            )
        elif not extended.holds(plugin):
            extended.add(plugin, THIS_PROGRAM)
            extended.local_classes.append(plugin)
    has_new_files = extended.local_files != registry().local_files
    # The new files' hooks may find further data sets in the folder.
    return extended.in_folder(Path.cwd()) if has_new_files else extended


def find_or_import(kind: type[P], name: str) -> type[P]:
    """Return the plugin that the user has chosen. A path is added to the registry in use."""
    if is_path(name) and kind in (Model, Validator):
        _add_path(registry(), name, kind)
    return registry().find(kind, name)


def _add_path(plugins: Registry, path: str, kind: type[Plugin] | None = None) -> None:
    """Register the regressor or the splitter at an import path, whichever it is."""
    from concrete_bench.core.estimator_model import model_at
    from concrete_bench.core.splitter_validator import is_splitter, validator_at

    if kind is None:
        kind = Validator if is_splitter(import_class(path, "class", lambda _: True)) else Model
    if (kind.kind, path) not in plugins.entries:
        plugins.add(validator_at(path) if kind is Validator else model_at(path), BY_PATH)


def pack_local_plugins() -> bytes:
    """Pickle the local plugins for another process.

    Data set classes are left out, since a run's rows travel as a file.
    """
    import cloudpickle

    classes = []
    for cls in registry().local_classes:
        try:
            classes += [] if issubclass(cls, Dataset) else [cloudpickle.dumps(cls)]
        except Exception as error:
            raise UserError(
                f"The {cls.kind} '{cls.name}' cannot be sent to the process that fits "
                f"({one_line(error)}). Keep open files, connections and locks out of it.",
                code="cannot_be_pickled",
            ) from None
    paths, import_path = registry().paths, [str(Path(folder).absolute()) for folder in sys.path]
    import_path = import_path if classes or paths else []
    return pickle.dumps((import_path, registry().local_files, classes, paths))


@cache
def adopt_local_plugins(packed: bytes) -> None:
    """Register what ``pack_local_plugins`` packed, for the rest of this process's life.

    This unpickles code, so the bytes must come from the command that this process works for.
    """
    import_path, files, classes, paths = pickle.loads(packed)
    sys.path[:] = import_path or sys.path
    adopted = registry().copy()
    for path, source in files.items():
        _add_file(adopted, path, source)
    for cls in classes:
        adopted.add(pickle.loads(cls), THIS_PROGRAM)
    for name in paths:
        _add_path(adopted, name)
    _for_the_life_of_the_process.enter_context(using(adopted))


def _add_file(plugins: Registry, path: Path, source: bytes) -> None:
    """Run a file of plugins, and register its hooks and plugins.

    A file without the hook ``concrete_bench_plugins`` offers every plugin class that it defines.
    """
    if path in plugins.local_files:
        return
    name = re.sub(r"\W", "_", path.stem)
    other = None if name in _file_modules or name == "__main__" else find_spec(name)
    is_taken = (
        other is not None
        and other.origin is not None
        and Path(other.origin).resolve() != path.resolve()
    )
    if is_taken or name == "__main__" or path.stem in (f.stem for f in plugins.local_files):
        raise UserError(
            f"Rename {path.name}: Python has another module called {name}.",
            code="module_name_taken",
        )
    try:
        module = _execute_module(name, path, source)
        origin = PluginSource("file", f"the file {path.name}")
        if "concrete_bench_plugins" not in plugins.add_module(module, origin):
            for cls in _plugins_defined_in(module):
                plugins.add(cls, origin)
    except (Exception, SystemExit) as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
        ]
        place = f"{path.name}, line {lines[-1]}" if lines else path.name
        cause = one_line(error)
        if isinstance(error, ImportError) and path.with_name(f"{error.name}.py").is_file():
            cause += f". Name {error.name}.py among the plugins too, before {path.name}."
        raise UserError(f"{place}: {cause}", code="broken_plugin") from None
    plugins.local_files[path] = source


def _execute_module(name: str, path: Path, source: bytes) -> ModuleType:
    """Execute a file's source as a module.

    Its folder stays off the import path, so that nothing else there runs.
    """
    import cloudpickle

    spec = spec_from_loader(name, SourceFileLoader(name, str(path)))
    assert spec is not None
    module = sys.modules[name] = module_from_spec(spec)
    _file_modules.add(name)
    # A launcher sends Hydra's callbacks to processes that cannot import the file.
    cloudpickle.register_pickle_by_value(module)
    exec(compile(source, str(path), "exec", dont_inherit=True), vars(module))
    return module


def _plugins_defined_in(module: ModuleType) -> list[type[Plugin]]:
    """Return the plugin classes that a module defines, except nameless base classes."""
    return [
        cls
        for cls in vars(module).values()
        if inspect.isclass(cls) and issubclass(cls, Plugin)
        if cls.__module__ == module.__name__ and ("name" in vars(cls) or not cls.__subclasses__())
    ]
