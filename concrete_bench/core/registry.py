"""Find plugins and hooks through pluggy, check plugins' options, and create them by name."""

from __future__ import annotations

import inspect
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import MISSING, asdict, dataclass, field, fields, replace
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar, cast, get_type_hints

import pluggy

from concrete_bench.core import hookspecs
from concrete_bench.core.interfaces import PROJECT, Dataset, Model, Plugin
from concrete_bench.errors import UnavailableError, UserError, invalid_value, one_line, unknown_name
from concrete_bench.notes import Remedy

if TYPE_CHECKING:
    from pydantic import TypeAdapter

    from concrete_bench.core.data.rows import Data

P = TypeVar("P", bound=Plugin)

#: If this environment variable is set, no installed plugin is loaded, not even the built-in ones.
NO_AUTOLOAD_VARIABLE = "CONCRETE_BENCH_NO_AUTOLOAD"
# Names travel through Hydra overrides, MLflow keys and file names.
_VALID_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,59}")
# Hydra would read these as values, not as names.
_RESERVED = ("null", "true", "false", "inf", "nan")


_active: list[Registry] = []
_may_download = ContextVar("may_download", default=True)


@dataclass(frozen=True)
class PluginSource:
    """Where plugins come from: a package, a file, the running program, a folder or a path."""

    kind: Literal["package", "file", "program", "folder", "path"]
    #: What messages call the source.
    label: str
    #: The name under which a package is installed.
    distribution: str = ""


THIS_PROGRAM = PluginSource("program", "this program")
BY_PATH = PluginSource("path", "its import path")


@dataclass(frozen=True)
class Registration:
    """A plugin's class, and where it came from."""

    cls: type[Plugin]
    source: PluginSource

    @property
    def missing_libraries(self) -> list[str]:
        """The plugin's ``libraries`` that are not installed."""
        return [name for name in getattr(self.cls, "libraries", ()) if find_spec(name) is None]


@dataclass(frozen=True)
class Hook:
    """One module's implementation of a hook.

    Implementations are called one at a time, so that an error can be traced to its plugin.
    """

    implementation: pluggy.HookImpl

    @property
    def source(self) -> str:
        """The name of the implementing module in messages."""
        return self.implementation.plugin_name

    @property
    def package(self) -> str:
        """The top-level package that defines the implementation."""
        return self.implementation.function.__module__.partition(".")[0]

    def __call__(self, **arguments: Any) -> Any:
        """Call the implementation with those of the arguments that it names."""
        wanted = self.implementation.argnames
        return self.implementation.function(*(arguments[name] for name in wanted))


@dataclass(eq=False)
class Registry:
    """The plugin classes, by kind and name, and the modules that implement hooks.

    A plugin that is broken, or shares its name, does not keep the others from working.
    """

    entries: dict[tuple[str, str], list[Registration]] = field(
        default_factory=lambda: defaultdict(list)
    )
    #: The modules that implement hooks, by their sources.
    modules: dict[PluginSource, object] = field(default_factory=dict)
    #: A message for each plugin that failed to load.
    broken: list[str] = field(default_factory=list)
    #: What is not installed, and so must be sent to other processes: files by path, and classes.
    local_files: dict[Path, bytes] = field(default_factory=dict)
    local_classes: list[type[Plugin]] = field(default_factory=list)
    _manager: pluggy.PluginManager | None = None

    def copy(self) -> Registry:
        entries = defaultdict(list, {key: list(found) for key, found in self.entries.items()})
        local = dict(self.local_files), [*self.local_classes]
        return Registry(entries, dict(self.modules), [*self.broken], *local, self._manager)

    def add_module(self, module: object, source: PluginSource) -> list[str]:
        """Add a module's hooks and the plugins that it offers. Return the names of its hooks."""
        manager = _manager_of({source: module})
        if module not in self.modules.values():
            for offer in manager.hook.concrete_bench_plugins():
                for cls in offer:
                    self.add(cls, source)
            self.modules[source], self._manager = module, None
        return [caller.name for caller in manager.get_hookcallers(module) or ()]

    def hooks(self, name: str) -> list[Hook]:
        """Return a hook's implementations, in the order in which pluggy would call them."""
        self._manager = self._manager or _manager_of(self.modules)
        return [
            Hook(found) for found in reversed(getattr(self._manager.hook, name).get_hookimpls())
        ]

    def add(self, cls: type[Plugin], source: PluginSource) -> None:
        """Register a plugin class, or raise UserError if it is wrongly declared."""
        if not (inspect.isclass(cls) and issubclass(cls, Plugin) and hasattr(cls, "kind")):
            raise UserError(
                f"{cls!r} is not a Dataset, Model, Metric, Validator or Report class.",
                code="not_a_plugin",
            )
        if source != BY_PATH and not is_valid_name(getattr(cls, "name", "")):
            raise UserError(
                f"{cls.__name__} needs a name of letters, digits and _ that starts with a letter.",
                code="invalid_name",
            )
        _check_declaration(cls)
        if not self.holds(cls):
            self.entries[cls.kind, cls.name].append(Registration(cls, source))

    def folder_datasets(self, folder: Path) -> dict[Path, type[Dataset]]:
        """Ask the hooks for a working folder's data sets, each by the file that defines it."""
        found: dict[Path, type[Dataset]] = {}
        for hook in self.hooks("concrete_bench_folder_datasets"):
            found |= hook(folder=folder) or {}
        return found

    def in_folder(self, folder: Path) -> Registry:
        """Return a copy that has the data sets of this working folder, and of no other."""
        moved = self._without_datasets("folder")
        for file, cls in self.folder_datasets(folder).items():
            shown = file.relative_to(folder) if file.is_relative_to(folder) else file
            try:
                moved.add(cls, PluginSource("folder", f"the file {shown}"))
            except UserError as error:
                moved.broken.append(f"{shown} gives no data set: {error}")
        return moved

    def without_given_data(self) -> Registry:
        """Return a copy without the running program's data sets, whose rows may be out of date."""
        return self._without_datasets("program")

    def _without_datasets(self, source_kind: str) -> Registry:
        fewer = self.copy()
        for key in [key for key in self.entries if key[0] == Dataset.kind]:
            fewer.entries[key] = [e for e in self.entries[key] if e.source.kind != source_kind]
            if not fewer.entries[key]:
                del fewer.entries[key]
        return fewer

    def holds(self, cls: type[Plugin]) -> bool:
        """Return whether this very class is registered."""
        return any(entry.cls is cls for found in self.entries.values() for entry in found)

    def names(self, kind: type[Plugin]) -> list[str]:
        """Return the sorted names of the plugins of a kind whose libraries are installed."""
        return sorted(
            name
            for (its_kind, name), entries in self.entries.items()
            if its_kind == kind.kind and not entries[0].missing_libraries
        )

    def find(self, kind: type[P], name: str) -> type[P]:
        """Return the plugin of a kind and name, or raise UserError unless just one is usable."""
        entries = self.entries.get((kind.kind, name))
        if not entries:
            remedies = []
            if kind is Dataset and "." in str(name):
                remedies.append(Remedy("A file must first be imported", {}, "import", name))
            elif kind is Model:
                path = {"model": "sklearn.ensemble.ExtraTreesRegressor"}
                remedies.append(Remedy("Or give the path of any regressor", path, "run"))
            unknown = unknown_name(kind.kind, name, self.names(kind))
            message = "\n".join([unknown.note.message, *self.broken])
            raise UnavailableError(message, *remedies, code=unknown.code)
        if len(entries) > 1:
            raise UnavailableError(_clash(entries), code="name_clash")
        if missing := entries[0].missing_libraries:
            raise UserError(
                f"The {kind.kind} '{name}' needs: pip install {' '.join(missing)}",
                code="missing_library",
            )
        return cast(type[P], entries[0].cls)

    def create(self, kind: type[P], name: str, /, **options: Any) -> P:
        """Create the plugin of a kind and name, with its options checked."""
        return with_options(self.find(kind, name), options)

    def every(self, kind: type[P]) -> list[P]:
        """Create each plugin of a kind, with its defaults, in the order of registration."""
        return [
            cast(P, entries[0].cls())
            for (its_kind, _), entries in self.entries.items()
            if its_kind == kind.kind and len(entries) == 1
        ]

    @property
    def paths(self) -> list[str]:
        """The import paths of the regressors and splitters that the user has named."""
        return [name for (_, name), found in self.entries.items() if found[0].source == BY_PATH]

    @property
    def problems(self) -> list[str]:
        """A message for each plugin that is broken, or that shares its name."""
        clashes = [_clash(found) for found in self.entries.values() if len(found) > 1]
        return list(dict.fromkeys([*self.broken, *clashes]))


def registry() -> Registry:
    """Return the installed plugins, the working folder's data sets, and any local plugins."""
    if _active:
        return _active[-1]
    folder = Path.cwd()
    return _in_folder(folder, tuple(_installed().folder_datasets(folder)))


@contextmanager
def using(plugins: Registry) -> Iterator[Registry]:
    """Make ``registry()`` return these plugins, in every thread, until the block ends."""
    _active.append(plugins)
    try:
        yield plugins
    finally:
        _active.pop()


@contextmanager
def without_downloads() -> Iterator[None]:
    """Tell data sets to download nothing while the block runs."""
    token = _may_download.set(False)
    try:
        yield
    finally:
        _may_download.reset(token)


def may_download() -> bool:
    """Return whether a data set may download its file: not inside ``without_downloads``."""
    return _may_download.get()


def load_dataset(name: str, **options: Any) -> Data:
    """Load a data set by its name.

    Parameters
    ----------
    name : str
        An installed data set, or one that was imported into the working folder.
    **options
        The data set's options, such as ``target``.

    Returns
    -------
    Data
        The rows, with the data set's name, citation and licence.

    Raises
    ------
    UserError
        If the name or an option is wrong, or the rows cannot be read.

    Examples
    --------
    >>> load_dataset("yeh").X.shape
    (1030, 8)
    """
    dataset = registry().create(Dataset, name, **options)
    data, about = dataset.load(), dataset.about()
    for hook in registry().hooks("concrete_bench_after_load"):
        if (described := hook(data=data)) is not None:
            data = described
    return replace(
        data,
        name=name,
        origin="simulated" if about.origin == "simulated" else data.origin,
        citation=data.citation or about.citation,
        licence=data.licence or about.licence,
    )


def load_lender(name: str, borrower: Data) -> Data:
    """Load a pooled data set, with the borrower's target if it offers that among several."""
    if name == borrower.name:
        raise UserError("A data set cannot be pooled with itself.", code="nothing_to_borrow")
    offered = registry().find(Dataset, name).about().targets
    wanted = [t for t in (borrower.target, borrower.target_property.name) if t in offered[1:]]
    is_first = borrower.target in offered[:1] or not wanted
    return load_dataset(name) if is_first else load_dataset(name, target=wanted[0])


def build_model(name: str, seed: int = 0, **options: Any) -> Any:
    """Build a model's regressor by the model's name.

    Parameters
    ----------
    name : str
        An installed model.
    seed : int, default 0
        The seed of the regressor's randomness.
    **options
        The model's options.

    Returns
    -------
    estimator
        An unfitted scikit-learn regressor.

    Raises
    ------
    UserError
        If the name or an option is wrong, or a library that the model needs is missing.

    Examples
    --------
    >>> data = load_dataset("yeh")
    >>> build_model("linear").fit(data.X, data.y).predict(data.X).shape
    (1030,)
    """
    return registry().create(Model, name, **options).build(seed)


def is_valid_name(name: object) -> bool:
    """Return whether a name is safe in Hydra's overrides, MLflow's keys and file names."""
    return (
        isinstance(name, str)
        and bool(_VALID_NAME.fullmatch(name))
        and name.lower() not in _RESERVED
    )


def check_name(name: str, kind: str) -> None:
    """Raise UserError if a name is not valid for a plugin."""
    if not is_valid_name(name):
        raise UserError(
            f"'{name}' cannot be a {kind}'s name. Start with a letter, and use at most 60 "
            "plain letters, digits and underscores.",
            code="invalid_name",
        )


def defaults(cls: type[Plugin]) -> dict[str, Any]:
    """Return a plugin's options at their defaults, by name."""
    return asdict(cls())


def with_options(cls: type[P], options: Mapping[str, Any]) -> P:
    """Create a plugin, checking each option's name, and its value against its annotation."""
    from pydantic import ValidationError

    valid = [option.name for option in fields(cls)]
    checked, annotations = {}, get_type_hints(cls, include_extras=True)
    for name, value in options.items():
        if name not in valid:
            raise unknown_name(f"{cls.name} option", name, valid)
        try:
            checked[name] = _adapter(annotations[name]).validate_python(value)
        except ValidationError as error:
            raise invalid_value(f"{cls.kind}.{name}", value, error) from None
    return cls(**checked)


@cache
def _in_folder(folder: Path, files: tuple[Path, ...]) -> Registry:
    """Return a working folder's registry, cached until its list of data set ``files`` changes."""
    return _installed().in_folder(folder)


@cache
def _installed() -> Registry:
    """Return the registry of the installed plugins, found through their entry points."""
    found = Registry()
    # One by one, since pluggy's own loader stops at the first broken plugin.
    for entry_point in () if os.environ.get(NO_AUTOLOAD_VARIABLE) else entry_points(group=PROJECT):
        package = entry_point.dist.name if entry_point.dist else ""
        label = f"{entry_point.value} (from {package or 'an unknown package'})"
        try:
            if not found.add_module(entry_point.load(), PluginSource("package", label, package)):
                raise UserError("it has no function marked with @hookimpl.", code="no_hook")
        except (Exception, SystemExit) as error:
            found.broken.append(f"The plugin {label} is broken: {one_line(error)}")
    return found


def _manager_of(modules: Mapping[PluginSource, object]) -> pluggy.PluginManager:
    """Return a pluggy manager with these modules registered, each under its source's label."""
    manager = pluggy.PluginManager(PROJECT)
    manager.add_hookspecs(hookspecs)
    for source, module in modules.items():
        manager.register(module, source.label)
    # A mistyped hook would otherwise be silently ignored.
    manager.check_pending()
    return manager


def _clash(entries: list[Registration]) -> str:
    """Return the message for plugins that share a kind and a name."""
    cls, sources = entries[0].cls, " and ".join(entry.source.label for entry in entries)
    return f"The {cls.kind} name '{cls.name}' is used by both {sources}. Rename or remove one."


def _check_declaration(cls: type[Plugin]) -> None:
    """Raise UserError if an option would be silently ignored, or has no default."""
    annotated = [k for k, v in inspect.get_annotations(cls).items() if "ClassVar" not in str(v)]
    if annotated and "__dataclass_fields__" not in vars(cls):
        raise UserError(
            f"{cls.__name__} has options, so it needs @dataclass(frozen=True).",
            code="needs_dataclass",
        )
    for option in fields(cls):
        if option.name == "name":
            raise UserError(
                f"{cls.__name__}.name must have no annotation: it is not an option.",
                code="annotated_name",
            )
        if option.default is MISSING and option.default_factory is MISSING:
            raise UserError(
                f"The option {cls.__name__}.{option.name} needs a default.", code="no_default"
            )


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    from pydantic import TypeAdapter

    return TypeAdapter(annotation)
