"""Hash a class that is defined in the running program, and so has no file to read.

A worker knows such a class only from its pickle. So the pickle, less its line numbers and other
incidental details, covers all that the class can do, together with the modules that it names.
"""

from __future__ import annotations

import dis
import hashlib
import io
import sys
from types import CodeType, ModuleType
from typing import Any, NamedTuple

import cloudpickle

_INCIDENTAL_MEMBERS = {
    "__dict__",
    "__doc__",
    "__firstlineno__",
    "__slotnames__",
    "__weakref__",
    "_abc_impl",
}
_IMMUTABLE_TYPE = 1 << 8


def is_importable(definition: Any) -> bool:
    """Return whether another process can find a class or a function by its name."""
    module, path = (getattr(definition, key, None) or "" for key in ("__module__", "__qualname__"))
    found: Any = sys.modules.get(module)
    for name in path.split("."):
        found = getattr(found, name, None)
    return module != "__main__" and found is definition


class LiveClass(NamedTuple):
    """A class's hash, the top-level packages that it names, and the names that its code loads."""

    digest: str
    packages: set[str]
    names: set[str]


def read_live_class(cls: type) -> LiveClass:
    """Hash a class by its pickle, and list the packages and names that its code uses."""
    pickled = io.BytesIO()
    pickler = _StablePickler(pickled)
    pickler.dump(cls)
    packages = {module.partition(".")[0] for module in pickler.modules}
    return LiveClass(hashlib.sha256(pickled.getvalue()).hexdigest(), packages, pickler.names)


class _StablePickler(cloudpickle.Pickler):
    """A pickler whose output is the same in every start of the program, for hashing only."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules, self.names = set[str](), set[str]()
        self._classes: list[type] = []

    def persistent_id(self, value: Any) -> Any:
        """Return a stable stand-in for a value, or None to pickle it as usual. Note its module."""
        if isinstance(value, str):
            # Equal strings may or may not be one object, which a pickle would show.
            return repr(value).encode()
        if isinstance(value, set | frozenset):
            return sorted(value, key=repr)
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
        elif isinstance(value, CodeType):
            return self._code(value)
        elif callable(value) and is_importable(value):
            if not value.__module__.startswith(cloudpickle.__name__):
                self.modules.add(value.__module__)
                self.names.add(value.__qualname__)
        elif isinstance(value, type):
            return self._class(value)
        return None

    def _class(self, cls: type) -> Any:
        """Return a class's name, bases and members, or its number if it was met before."""
        if cls in self._classes:
            return self._classes.index(cls)
        self._classes.append(cls)
        # Types written in C, such as that of None, may have no importable name either.
        members = {} if cls.__flags__ & _IMMUTABLE_TYPE else vars(cls)
        kept = {name: member for name, member in members.items() if name not in _INCIDENTAL_MEMBERS}
        return cls.__qualname__, cls.__bases__, kept

    def _code(self, code: CodeType) -> Any:
        """Return bytecode without its file and line numbers, and note the names that it loads."""
        for step in dis.get_instructions(code):
            if step.opname == "IMPORT_NAME":
                self.modules.add(step.argval)
            elif step.opcode in dis.hasname:
                # As an attribute, `eval` is pandas' method and not Python's function.
                is_attribute = step.opname in ("LOAD_ATTR", "LOAD_METHOD")
                self.names.add(f".{step.argval}" if is_attribute else step.argval)
        variables = code.co_varnames, code.co_freevars, code.co_argcount
        return code.co_code, code.co_exceptiontable, code.co_consts, code.co_names, variables
