"""Find a class by its import path, such as ``sklearn.svm.SVR``, and read its arguments."""

from __future__ import annotations

import inspect
import math
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

from concrete_bench.errors import UserError, one_line, unknown_name

_PATH = re.compile(r"[A-Za-z]\w*(\.\w+)*\.[A-Za-z]\w*", re.ASCII)


def is_path(name: object) -> bool:
    """Return whether a name is the import path of a class, and not a plugin's name or a file's.

    >>> is_path("sklearn.svm.SVR"), is_path("svr_rbf"), is_path("mine.py")
    (True, False, False)
    """
    is_file = str(name).endswith((".py", ".yaml"))
    return isinstance(name, str) and bool(_PATH.fullmatch(name)) and not is_file


def short_name(name: str) -> str:
    """Return a plugin's name, or the last part of a path."""
    return name.rpartition(".")[2]


def package_in(path: str) -> str:
    """Return the top-level package of a path."""
    return path.partition(".")[0]


def import_class(path: str, what: str, is_suitable: Callable[[type], bool]) -> type:
    """Import a class, or raise UserError unless it is there and suitable. Nothing is created."""
    module_name, _, name = path.rpartition(".")
    try:
        module = import_module(module_name)
        found = getattr(module, name, None)
    except (Exception, SystemExit) as error:
        cause = one_line(error)
        if getattr(error, "name", None) == package_in(path):
            cause = f"{package_in(path)} is not installed, and is not a file named in plugins"
        raise UserError(f"{path} cannot be imported: {cause}.", code="cannot_import") from None
    if inspect.isclass(found) and is_suitable(found):
        return found
    if found is not None:
        raise UserError(f"{path} is not the class of a {what}.", code="wrong_type")
    others = (k for k, v in vars(module).items() if inspect.isclass(v) and is_suitable(v))
    raise unknown_name(f"{what} in {module_name} called", name, others)


def path_of(cls: type) -> str:
    """Return the shortest path by which another program can import a class; empty if none."""
    parts = cls.__module__.split(".")
    for length in range(1, len(parts) + 1):
        module = ".".join(parts[:length])
        if getattr(sys.modules.get(module), cls.__name__, None) is cls:
            return path if is_path(path := f"{module}.{cls.__name__}") else ""
    return ""


def arguments_of(cls: type) -> dict[str, Any]:
    """Return each named argument of a class with its default, or else ``Parameter.empty``."""
    parameters = inspect.signature(cls).parameters.values()
    return {
        p.name: p.default for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    }


def takes_any_keyword(cls: type) -> bool:
    """Return whether a class takes keyword arguments besides those that it names."""
    with suppress(ValueError):  # A compiled class may have no signature.
        return any(p.kind is p.VAR_KEYWORD for p in inspect.signature(cls).parameters.values())
    return False


def hashable(value: Any) -> Any:
    """Return a list as a tuple, which can be a field's default, and any other value as is."""
    return tuple(value) if isinstance(value, list) else value


def is_plain(value: object) -> bool:
    """Return whether a value is a scalar, or a flat list of them, that a config can hold."""
    if type(value) is tuple or type(value) is list:
        return all(type(item) not in (tuple, list) and is_plain(item) for item in value)
    if type(value) is float:
        return math.isfinite(value)
    return type(value) in (bool, int, type(None)) or (type(value) is str and "${" not in value)
