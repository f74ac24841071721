"""What a class of the running program holds, where there is no file to read.

A worker knows such a class only from its pickle. So the pickle, less its line numbers and other
accidents, covers all that the class can do, together with the modules that it names.
"""

from __future__ import annotations

import dis
import hashlib
import io
import sys
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

from concrete_bench.results.source_code import Source

_ACCIDENTS = {"__dict__", "__doc__", "__firstlineno__", "__slotnames__", "__weakref__", "_abc_impl"}
_IMMUTABLE_TYPE = 1 << 8


def is_importable(definition: Any) -> bool:
    """Whether another process can find this class or function by its name."""
    module, path = (getattr(definition, key, None) or "" for key in ("__module__", "__qualname__"))
    found: Any = sys.modules.get(module)
    for name in path.split("."):
        found = getattr(found, name, None)
    return module != "__main__" and found is definition


def read_live_class(cls: type) -> Source:
    pickled = io.BytesIO()
    reader = _Reader(pickled)
    reader.dump(cls)
    # After `import lab.laws`, code holds only `lab`, and reaches `laws` as an attribute.
    packages = {name for name, _ in reader.imports}
    below = [
        name
        for name in list(sys.modules)
        if name.partition(".")[0] in packages and name.rpartition(".")[2] in reader.attributes
    ]
    return Source(
        hashlib.sha256(pickled.getvalue()).hexdigest(),
        (*reader.imports, *((name, ()) for name in below)),
        frozenset(reader.names),
        frozenset(reader.attributes),
    )


class _Reader(cloudpickle.Pickler):
    """Pickles a stand-in for whatever would differ from one start of the program to the next."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.imports: list[tuple[str, tuple[str, ...]]] = []
        self.names, self.attributes = set[str](), set[str]()
        self._classes: list[type] = []

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, str):
            # Equal strings may or may not be one object, which a pickle would show.
            return repr(value).encode()
        if isinstance(value, set | frozenset):
            return sorted(value, key=repr)
        if isinstance(value, ModuleType):
            self.imports.append((value.__name__, ()))
        elif isinstance(value, CodeType):
            return self._code(value)
        elif callable(value) and is_importable(value):
            if not value.__module__.startswith(cloudpickle.__name__):
                self.imports.append((value.__module__, ()))
                self.names.add(value.__qualname__)
        elif isinstance(value, type):
            return self._class(value)
        return None

    def _class(self, cls: type) -> Any:
        if cls in self._classes:
            return self._classes.index(cls)
        self._classes.append(cls)
        # Types written in C, such as that of None, may have no importable name either.
        members = {} if cls.__flags__ & _IMMUTABLE_TYPE else vars(cls)
        kept = {name: member for name, member in members.items() if name not in _ACCIDENTS}
        return cls.__qualname__, cls.__bases__, kept

    def _code(self, code: CodeType) -> Any:
        for step in dis.get_instructions(code):
            if step.opname == "IMPORT_NAME":
                self.imports += [(step.argval, ()), (step.argval, code.co_names)]
            elif step.opname == "LOAD_GLOBAL":
                self.names.add(step.argval)
        self.attributes.update(code.co_names)
        variables = code.co_varnames, code.co_freevars, code.co_argcount
        return code.co_code, code.co_exceptiontable, code.co_consts, code.co_names, variables
