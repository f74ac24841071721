"""Save fitted models as data, and open only those that are made of known classes."""

from __future__ import annotations

import inspect
import zipfile
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from concrete_bench.core.interfaces import Model, packages_of
from concrete_bench.core.registry import registry
from concrete_bench.errors import UserError, one_line
from concrete_bench.notes import Remedy

_HARMLESS = ("collections.OrderedDict", "collections.defaultdict", "numpy.dtype")
_ESTIMATORS = "concrete_bench.estimators"
# With their subclasses, what scikit-learn's fitted estimators hold besides arrays and each other.
_SKLEARN_PARTS = {
    "sklearn._loss.link.BaseLink",
    "sklearn._loss.link.Interval",
    "sklearn._loss.loss.BaseLoss",
    "sklearn.cluster._bisect_k_means._BisectingTree",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.gaussian_process.kernels.Kernel",
    "sklearn.impute._iterative._ImputerTriplet",
    "sklearn.metrics._dist_metrics.DistanceMetric",
    "sklearn.metrics._scorer._PassthroughScorer",
    "sklearn.model_selection._split.BaseCrossValidator",
    "sklearn.model_selection._split.BaseShuffleSplit",
    "sklearn.model_selection._split._RepeatedSplits",
    "sklearn.neighbors._ball_tree.BallTree",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.BaseOptimizer",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
}
# The rest of concrete_bench, and these corners of libraries, can start processes or write files.
_UNSAFE_MODULES = ("concrete_bench", "externals", "tests", "testing", "_testing", "datasets")
_WHY_UNTRUSTED = (
    "which is no estimator, no class of a plugin's own, and not among its saved_classes"
)


def save_model(regressor: Any, path: Path) -> str | None:
    """Save a regressor with skops. If that is unsafe, leave no file and return the reason."""
    import skops.io

    try:
        skops.io.dump(regressor, path, compression=zipfile.ZIP_DEFLATED, compresslevel=1)
        types = skops.io.get_untrusted_types(file=path)
        if not (refused := [name for name in types if not _is_trusted(name)]):
            skops.io.load(path, trusted=types)
            return None
        reason = f"it holds {', '.join(refused)}, {_WHY_UNTRUSTED}"
    except OSError:
        raise
    except Exception as error:
        reason = one_line(error)[:200]
    path.unlink(missing_ok=True)
    return reason


def load_model(path: Path, class_paths: Sequence[str] = ()) -> Any:
    """Rebuild a model from plain data and from known classes.

    What may be trusted is decided by the installed plugins, never by the file. ``class_paths`` are
    what the message tells the user to name, if their libraries are not trusted.
    """
    import skops.io

    try:
        types = skops.io.get_untrusted_types(file=path)
    except Exception as error:
        raise UserError(
            f"{path} is not a saved model ({one_line(error)}).", code="not_a_model"
        ) from None
    if refused := [name for name in types if not _is_trusted(name)]:
        advice = "If it came from a file of plugins, name that file again"
        if unnamed := [name for name in class_paths if name not in registry().paths]:
            advice = "If you trust its regressor's library, name the regressor"
        raise UserError(
            f"{path} was not opened: it holds {', '.join(refused)}, {_WHY_UNTRUSTED}.",
            Remedy(advice, {"plugins": unnamed or None}, "open"),
            code="untrusted_class",
        )
    return skops.io.load(path, trusted=types)


def _is_trusted(qualified_name: str) -> bool:
    """Return whether a saved model may hold the class with this name.

    A file can call the constructor of any trusted class, so a whole library is never trusted.
    """
    models = [type(model) for model in registry().every(Model)]
    if qualified_name in {*_HARMLESS, *(name for cls in models for name in cls.saved_classes)}:
        return True
    own = {package for cls in models for package in packages_of(cls)}
    libraries = {"sklearn", *(library for cls in models for library in cls.libraries)}
    module, _, name = qualified_name.rpartition(".")
    if not _is_within(module, own | libraries):
        return False
    try:
        found = getattr(import_module(module), name)
    except (ImportError, AttributeError):
        return False
    # A function could be called on load or in predict; a class may be merely imported there.
    if not (inspect.isclass(found) and _is_within(found.__module__, own | libraries)):
        return False
    is_estimator = hasattr(found, "fit") and any(
        hasattr(found, m) for m in ("predict", "transform")
    )
    is_part = any(f"{base.__module__}.{base.__name__}" in _SKLEARN_PARTS for base in found.__mro__)
    return is_estimator or is_part or _is_within(found.__module__, own)


def _is_within(module: str, packages: set[str]) -> bool:
    """Return whether a module is our ``estimators``, or a harmless part of these packages."""
    parts = module.split(".")
    is_harmless = not any(part in _UNSAFE_MODULES or part == "__main__" for part in parts)
    return f"{module}.".startswith(f"{_ESTIMATORS}.") or (is_harmless and parts[0] in packages)
