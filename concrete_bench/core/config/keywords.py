"""Turn the keywords of ``run_study`` into overrides, and its objects into named plugins."""

from __future__ import annotations

import inspect
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, ClassVar

from concrete_bench.core.class_paths import short_name
from concrete_bench.core.config.overrides import SEQUENCES, as_literal
from concrete_bench.core.config.ranges import is_range, write_range
from concrete_bench.core.config.sources import GROUPS, PLUGIN_GROUPS
from concrete_bench.core.config.specify import leaves
from concrete_bench.core.data.rows import Data
from concrete_bench.core.estimator_model import default_name, model_from_regressor
from concrete_bench.core.interfaces import Dataset, Plugin
from concrete_bench.core.registry import check_name, defaults, is_valid_name, load_dataset, registry
from concrete_bench.core.search_space import Dimension
from concrete_bench.core.splitter_validator import describe_splitter, is_splitter
from concrete_bench.errors import UserError


def as_overrides(keywords: Mapping[str, Any], inline: InlinePlugins) -> list[str]:
    """Return ``run_study``'s keywords as Hydra overrides, adding any objects to ``inline``.

    A list makes a sweep, unless the setting is itself a list.
    """
    found = []
    for key, value in keywords.items():
        if key in (*GROUPS, "plugins", "metrics", "options", "space", "tags") and value is None:
            continue
        if key.removesuffix("s") in GROUPS and key not in GROUPS:
            raise UserError(
                f"The setting is called {key.removesuffix('s')}, even for a list.",
                code="plural_setting",
            )
        if key in PLUGIN_GROUPS:
            named = (
                value.items() if isinstance(value, Mapping) else ((None, v) for v in _each(value))
            )
            found.append(_sweep(key, [inline.choice(key, item, name) for name, item in named]))
        elif key == "tuning" and isinstance(value, Mapping):
            steering = {name: item for name, item in value.items() if name != "name"}
            found.append(f"tuning={value.get('name', 'quick')}")
            found += [f"++{path}={as_literal(path, item)}" for path, item in leaves(key, steering)]
        elif key in GROUPS or key.startswith("hydra/"):
            found.append(_sweep(key, list(map(str, _each(value)))))
        elif key == "plugins":
            files = [item for item in _each(value) if isinstance(item, str | os.PathLike)]
            inline.classes += [item for item in _each(value) if item not in files]
            found += [f"plugins={as_literal(key, files)}"] if files else []
        elif key == "metrics":
            names = [inline.choice("metric", item) for item in _each(value)]
            found.append(f"metrics={as_literal(key, names)}")
        elif key in ("options", "tags"):
            found += [f"++{path}={_literal(path, item)}" for path, item in leaves(key, value)]
        elif key == "space":
            for path, item in leaves("model", value):
                if not (isinstance(item, Dimension) or is_range(item)):
                    raise UserError(
                        "space gives each option a FloatRange, an IntRange or a Choice.",
                        code="wrong_type",
                    )
                found.append(f"{path}={_literal(path, item)}")
        elif key == "output_dir" and isinstance(value, str | os.PathLike):
            found.append(f"{key}={as_literal(key, Path(value).expanduser())}")
        else:
            values = [value] if _holds_a_list(key, inline) else _each(value)
            found.append(_sweep(key, [_literal(key, item) for item in values]))
    return found


def _literal(key: str, value: Any) -> str:
    """Return a value, which may be a range to tune in, in Hydra's override grammar."""
    return as_literal(key, write_range(value) if isinstance(value, Dimension) else value)


def _each(value: Any) -> list[Any]:
    """Return a sequence as a list, and any other value as a list of one."""
    return list(value) if isinstance(value, SEQUENCES) else [value]


def _sweep(key: str, values: list[str]) -> str:
    """Return the override that sweeps a key over some values, or raise UserError for none."""
    if not values:
        raise UserError(f"{key} is an empty list, so there is nothing to run.", code="empty_list")
    return f"{key}={','.join(values)}"


def _holds_a_list(key: str, inline: InlinePlugins) -> bool:
    """Return whether a setting's own value is a list, so that a list is not a sweep."""
    group, _, option = key.partition(".")
    known = [*(entries[0].cls for entries in registry().entries.values()), *inline.classes]
    values = (defaults(cls).get(option) for cls in known if getattr(cls, "kind", None) == group)
    return key in ("drop", "pool", "tuning.metric") or any(
        isinstance(value, list | tuple) for value in values
    )


@dataclass
class InlinePlugins:
    """The objects that were handed to ``run_study``, as plugins that a config can name."""

    classes: list[type[Plugin]] = field(default_factory=list)
    #: The config of each plugin that came with options, by ``group/choice``.
    configured: dict[str, dict[str, Any]] = field(default_factory=dict)
    #: The rows that were given as ``Data``, and are no known data set.
    tables: list[Data] = field(default_factory=list)

    def choice(self, kind: str, item: Any, name: str | None = None) -> str:
        """Register an argument of ``run_study``, and return the name that an override gives it.

        ``item`` is a plugin's name, a plugin, a table, a regressor or a splitter. Only a table or
        a regressor can be given a ``name``.
        """
        cls: Any = item if inspect.isclass(item) else type(item)
        if isinstance(item, str) or (issubclass(cls, Plugin) and cls.kind == kind):
            own = item if isinstance(item, str) else getattr(cls, "name", cls.__name__)
            if name not in (None, own):
                raise UserError(
                    f"The {kind} '{own}' has its name, and cannot be called '{name}'.",
                    code="already_named",
                )
            return own if isinstance(item, str) else self._plugin(cls, own, item)
        if name is not None:
            check_name(name, kind)
            if self._is_taken(kind, name):
                raise UserError(
                    f"Another {kind} is called '{name}'. Choose another name.", code="name_taken"
                )
        if kind == "dataset" and isinstance(item, Data):
            return self._dataset(item, name)
        if kind == "validator" and is_splitter(cls) and item is not cls:
            return self._configure(kind, *describe_splitter(item))
        if kind == "model":
            if item is cls:
                raise UserError(
                    f"Give a regressor and not its class: {cls.__name__}(...).", code="wrong_type"
                )
            name = name or self._free_name(kind, default_name(item))
            self.classes.append(model_from_regressor(item, name))
            return name
        hint = {"dataset": ", Data(X, y)", "validator": ", a splitter"}.get(kind, "")
        raise UserError(
            f"A {kind} is a name{hint} or a plugin of that kind, not a {cls.__name__}.",
            code="wrong_type",
        )

    def _plugin(self, cls: type[Plugin], name: str, item: Any) -> str:
        """Record a plugin class or instance, and return its choice in the config."""
        if item is not cls and cls.kind == "metric":
            raise UserError(
                f"A metric is scored at its defaults: give its class, {cls.__name__}.",
                code="wrong_type",
            )
        self.classes.append(cls)
        changed = {} if item is cls else _changed_options(item)
        return self._configure(cls.kind, name, changed) if changed else name

    def _dataset(self, data: Data, name: str | None) -> str:
        """Return the choice for a table: a known data set with these rows, or else a new one."""
        if name is None and (options := _options_that_load(data)) is not None:
            return self._configure("dataset", data.name, options)
        self.tables.append(data)
        name = name or data.name
        if not is_valid_name(name) or self._is_taken("dataset", name):
            # Under one name, a later table would replace this one in the report.
            stem = "_".join(re.findall("[A-Za-z0-9]+", name)).lstrip("0123456789_")[:40]
            name = self._free_name("dataset", f"{stem or 'data'}_{data.digest[:6]}")
        self.classes.append(type(name, (_GivenData,), {"name": name, "data": data}))
        return self._configure("dataset", name, {"target": data.target})

    def _configure(self, kind: str, name: str, options: dict[str, Any]) -> str:
        """Record a config of a plugin with these options, and return that config's name."""
        choice = self._free_name(kind, f"{short_name(name)}_configured")
        self.configured[f"{kind}/{choice}"] = {"defaults": [name, "_self_"], **options}
        return choice

    def _is_taken(self, kind: str, name: str) -> bool:
        own = {(getattr(cls, "kind", ""), getattr(cls, "name", "")) for cls in self.classes}
        return (kind, name) in {*own, *registry().entries} or f"{kind}/{name}" in self.configured

    def _free_name(self, kind: str, stem: str) -> str:
        """Return ``stem``, with a number after it if that name is taken."""
        names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
        return next(name for name in names if not self._is_taken(kind, name))


@dataclass(frozen=True)
class _GivenData(Dataset):
    """Rows from Python."""

    data: ClassVar[Data]
    target: str | None = None

    def load(self) -> Data:
        if self.target not in (None, self.data.target):
            raise UserError(f"Its only target is '{self.data.target}'.", code="only_target")
        return self.data


def _changed_options(plugin: Plugin) -> dict[str, Any]:
    """Return the options of a plugin instance that differ from its defaults."""
    usual = defaults(type(plugin))
    return {name: value for name, value in asdict(plugin).items() if value != usual[name]}


def _options_that_load(data: Data) -> dict[str, Any] | None:
    """Return the options with which a known data set gives these very rows; None if none does.

    Such rows should share that data set's runs.
    """
    with suppress(UserError):
        has_targets = "target" in defaults(registry().find(Dataset, data.name))
        options = {"target": data.target} if has_targets else {}
        if load_dataset(data.name, **options).digest == data.digest:
            return options
    return None
