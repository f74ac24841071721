"""Turn the keywords of ``run_study`` into the overrides that a command line would have."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from hydra.core.override_parser.types import Quote, QuotedString

from concrete_bench.config.groups import GROUPS, PLUGIN_GROUPS
from concrete_bench.errors import UserError
from concrete_bench.plugin.on_the_spot import OnTheSpot
from concrete_bench.plugin.options import defaults
from concrete_bench.plugin.registry import registry

_SEQUENCE = (list, tuple, range, np.ndarray)


def as_overrides(keywords: Mapping[str, Any], on_the_spot: OnTheSpot) -> list[str]:
    """A list makes a sweep, unless the setting is itself a list. Objects get names."""
    found = []
    for key, value in keywords.items():
        if key in (*GROUPS, "plugins", "metrics", "options") and value is None:
            continue
        if key.removesuffix("s") in GROUPS and key not in GROUPS:
            raise UserError(f"The setting is called {key.removesuffix('s')}, even for a list.")
        if key in PLUGIN_GROUPS:
            named = (
                value.items() if isinstance(value, Mapping) else ((None, v) for v in _each(value))
            )
            found.append(_sweep(key, [on_the_spot.choice(key, item, name) for name, item in named]))
        elif key in GROUPS or key.startswith("hydra/"):
            found.append(_sweep(key, list(map(str, _each(value)))))
        elif key == "plugins":
            files = [item for item in _each(value) if isinstance(item, str | os.PathLike)]
            on_the_spot.classes += [item for item in _each(value) if item not in files]
            found += [f"plugins={as_literal(key, files)}"] if files else []
        elif key == "metrics":
            names = [on_the_spot.choice("metric", item) for item in _each(value)]
            found.append(f"metrics={as_literal(key, names)}")
        elif key == "options":
            found += [f"++{path}={as_literal(path, item)}" for path, item in _leaves(key, value)]
        elif key == "output_dir" and isinstance(value, str | os.PathLike):
            found.append(f"{key}={as_literal(key, Path(value).expanduser())}")
        else:
            values = [value] if _holds_a_list(key, on_the_spot) else _each(value)
            found.append(_sweep(key, [as_literal(key, item) for item in values]))
    return found


def _each(value: Any) -> list[Any]:
    return list(value) if isinstance(value, _SEQUENCE) else [value]


def _sweep(key: str, values: list[str]) -> str:
    if not values:
        raise UserError(f"{key} is an empty list, so there is nothing to run.")
    return f"{key}={','.join(values)}"


def _holds_a_list(key: str, on_the_spot: OnTheSpot) -> bool:
    group, _, option = key.partition(".")
    known = [*(entries[0].cls for entries in registry().entries.values()), *on_the_spot.classes]
    values = (defaults(cls).get(option) for cls in known if getattr(cls, "kind", None) == group)
    return key == "drop" or any(isinstance(value, list | tuple) for value in values)


def _leaves(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _leaves(f"{path}.{key}", item)
    else:
        yield path, value


def as_literal(key: str, value: Any) -> str:
    """Write a value in Hydra's grammar. Text stays text, whatever it holds."""
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, bool | int | float):
        return "null" if value is None else repr(value).lower()
    if isinstance(value, _SEQUENCE):
        return f"[{','.join(as_literal(key, item) for item in value)}]"
    if not isinstance(value, str | os.PathLike):
        raise UserError(f"{key} cannot be a {type(value).__name__}: give a number, text or a list.")
    uninterpolated = re.sub(r"(\\*)\$\{", r"\1\1\\${", os.fspath(value))
    return QuotedString(uninterpolated, Quote.single).with_quotes()
