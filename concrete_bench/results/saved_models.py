"""Save fitted models in a form that opens without running code from the file."""

from __future__ import annotations

import inspect
import zipfile
from importlib import import_module
from pathlib import Path
from typing import Any

from concrete_bench.errors import UserError, one_line
from concrete_bench.plugin.interfaces import Model, packages_of
from concrete_bench.plugin.registry import registry

_HARMLESS = ("collections.OrderedDict", "collections.defaultdict", "numpy.dtype")
_ALWAYS = ("sklearn", "concrete_bench.estimators")
# The rest of the core, and these corners of libraries, can start processes or write files.
_NEVER = ("concrete_bench", "externals", "tests", "testing", "_testing", "datasets")


def save_model(regressor: Any, path: Path) -> str | None:
    """Return why the model cannot be saved safely, if so; no file is then left."""
    import skops.io

    try:
        skops.io.dump(regressor, path, compression=zipfile.ZIP_DEFLATED, compresslevel=1)
        types = skops.io.get_untrusted_types(file=path)
        if not (refused := [name for name in types if not _is_trusted(name)]):
            skops.io.load(path, trusted=types)
            return None
        reason = f"it holds {', '.join(refused)}, which is no class of a plugin's file or library"
    except OSError:
        raise
    except Exception as error:
        reason = one_line(error)[:200]
    path.unlink(missing_ok=True)
    return reason


def load_model(path: Path) -> Any:
    """Rebuild a model from plain data and from classes of installed model libraries.

    What may be trusted is decided by the installed plugins, never by the file.
    """
    import skops.io

    try:
        types = skops.io.get_untrusted_types(file=path)
    except Exception as error:
        raise UserError(f"{path} is not a saved model ({one_line(error)}).") from None
    if refused := [name for name in types if not _is_trusted(name)]:
        raise UserError(
            f"{path} was not opened: it holds {', '.join(refused)}, which is no class of an "
            "installed model plugin or of the libraries that the plugin names. If it came from a "
            "file of plugins, name that file again with --plugins."
        )
    return skops.io.load(path, trusted=types)


def _is_trusted(qualified_name: str) -> bool:
    if qualified_name in _HARMLESS:
        return True
    module, _, name = qualified_name.rpartition(".")
    if not _is_model_code(module):
        return False
    try:
        found = getattr(import_module(module), name)
    except (ImportError, AttributeError):
        return False
    # A function could be called on load or in predict; a class may be merely imported there.
    return inspect.isclass(found) and _is_model_code(found.__module__)


def _is_model_code(module: str) -> bool:
    if module in _ALWAYS:
        return True
    models = [type(model) for model in registry().every(Model)]
    packages = {name for cls in models for name in (*packages_of(cls), *cls.libraries)}
    parts = module.split(".")
    is_harmless = not any(part in _NEVER or part == "__main__" for part in parts)
    return is_harmless and parts[0] in {*_ALWAYS, *packages}
