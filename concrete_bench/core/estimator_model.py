"""Wrap a regressor that the user passes in, or names by its path, as a Model plugin."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import asdict, dataclass, field, make_dataclass, replace
from inspect import Parameter
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from concrete_bench.core.class_paths import (
    arguments_of,
    hashable,
    import_class,
    is_plain,
    package_in,
    path_of,
    takes_any_keyword,
)
from concrete_bench.core.interfaces import Model
from concrete_bench.errors import UserError, one_line

_TRIAL_ROWS = 100
#: The option that holds the arguments which a regressor takes, but does not name.
_KWARGS = "kwargs"


@dataclass(frozen=True)
class EstimatorModel(Model):
    """The base of the plugins that ``model_from_regressor`` and ``model_at`` make.

    A subclass's options are its regressor's plain parameters, so that MLflow shows them.
    """

    regressor: ClassVar[Any]
    #: The path of the regressor's class, if that and the options are enough to make it again.
    class_path: ClassVar[str] = ""
    #: Whether text and gaps are turned into numbers for the regressor.
    encoded: bool = False

    def build(self, seed: int) -> Any:
        from concrete_bench.estimators import EncodedFrame

        usual, options = type(self)(), asdict(self)
        del options["encoded"]
        changed = dict(options.pop(_KWARGS, None) or {})
        for name, value in options.items():
            if repr(hashable(value)) != repr(default := getattr(usual, name)):
                # A config has only lists, and some regressors insist on a tuple.
                changed[name] = hashable(value) if isinstance(default, tuple) else value
        regressor = self._with_parameters(changed)
        for name, own in _parameters(regressor).items():
            # Added to the user's own seed, so that the first repeat is the model as it was given.
            if name.rpartition("__")[2] == "random_state" and isinstance(own, Integral | None):
                regressor.set_params(**{name: (int(own or 0) + seed) % 2**32})
        return EncodedFrame(regressor) if self.encoded else regressor

    def _with_parameters(self, changed: dict[str, Any]) -> Any:
        from sklearn.base import clone

        regressor = clone(self.regressor, safe=False)
        return regressor.set_params(**changed) if changed else regressor

    def with_encoding_if_needed(self, X: pd.DataFrame) -> Self:
        """Return this model, with ``encoded`` on if the regressor refuses text or gaps in ``X``.

        The trial fit uses a made-up target, so it learns nothing from the test rows.
        """
        has_gap = X.isna().any(axis=1)
        if self.encoded or not (has_gap.any() or X.select_dtypes(exclude="number").size):
            return self
        from concrete_bench.concrete.batch import Batching
        from concrete_bench.concrete.properties import OTHER
        from concrete_bench.estimators import fit_with_metadata, predict_for_study

        sample = X.groupby(has_gap).head(_TRIAL_ROWS)
        rows = np.arange(len(sample))
        try:
            regressor = self.build(0)
            made_up = pd.Series(rows + 1.0, sample.index)
            labels = dict.fromkeys(("mix", "groups", "study"), rows)
            fit_with_metadata(
                regressor, sample, made_up, **labels, batching=Batching(), target_property=OTHER
            )
            if np.isfinite(predict_for_study(regressor, sample, rows)).all():
                return self
        except (TypeError, ValueError):
            pass
        return replace(self, encoded=True)


class _ModelByPath(EstimatorModel):
    """The base of the plugins for regressors that are named by their paths."""

    def _with_parameters(self, changed: dict[str, Any]) -> Any:
        # CatBoost lists only the parameters that it was given, and would otherwise get no seed.
        seeded = {"random_state": self.random_state or 0} if hasattr(self, "random_state") else {}
        return type(self.regressor)(**seeded | changed)


def model_at(path: str) -> type[EstimatorModel]:
    """Return a Model class for the regressor at an import path, or raise UserError."""
    cls = import_class(path, "regressor", _is_regressor)
    arguments = arguments_of(cls)
    if needed := [name for name, default in arguments.items() if default is Parameter.empty]:
        raise UserError(
            f"{path} needs {' and '.join(needed)}, so build it in Python and pass it to run_study.",
            code="needs_arguments",
        )
    try:
        regressor = cls()
    except Exception as error:
        raise UserError(f"{path} cannot be made: {one_line(error)}", code="cannot_import") from None
    own = regressor.get_params(deep=False) if hasattr(regressor, "get_params") else {}
    members = {"regressor": regressor, "class_path": path, "libraries": (package_in(path),)}
    return _model_class(path, _ModelByPath, arguments | own, members)


def _is_regressor(cls: type) -> bool:
    from sklearn.base import ClassifierMixin, ClusterMixin, DensityMixin, OutlierMixin

    is_other = issubclass(cls, ClassifierMixin | ClusterMixin | DensityMixin | OutlierMixin)
    return hasattr(cls, "fit") and hasattr(cls, "predict") and not is_other


def model_from_regressor(regressor: Any, name: str) -> type[EstimatorModel]:
    """Return a Model class for a regressor. Raise UserError unless it is a clonable regressor."""
    from sklearn import get_config
    from sklearn.base import ClassifierMixin, clone

    # A stack with the default final estimator has no predict until it is fitted; its class has.
    if isinstance(regressor, ClassifierMixin) or not (
        hasattr(regressor, "fit")
        and any(hasattr(o, "predict") for o in (regressor, type(regressor)))
    ):
        raise UserError(
            f"A model is a name, a Model plugin or a regressor with fit and predict, and a "
            f"{type(regressor).__name__} is none of these.",
            code="not_a_regressor",
        )
    try:
        # A clone has forgotten whatever rows the regressor was fitted on.
        regressor = clone(regressor, safe=False)
    except (AttributeError, RuntimeError, TypeError) as error:
        raise UserError(
            f"The model '{name}' cannot be copied for each fold ({one_line(error)}). Its __init__ "
            "must only store its parameters, and those cannot be open files or locks.",
            code="cannot_be_cloned",
        ) from None
    # The worker, and whoever loads the model, will not have this program's global setting.
    if (output := get_config()["transform_output"]) != "default":
        for part in _parameters(regressor).values():
            if hasattr(part, "set_output") and not getattr(part, "_sklearn_output_config", None):
                part.set_output(transform=output)
    model = _model_class(name, EstimatorModel, _parameters(regressor), {"regressor": regressor})
    model.class_path = _path_if_enough(model)
    return model


def _path_if_enough(model: type[EstimatorModel]) -> str:
    """Return the path of a model's regressor, if that and the model's options make it again."""
    with suppress(Exception):  # Any regressor that cannot be made in that way has no path.
        by_path = model_at(path_of(type(model.regressor)))(**asdict(model()))
        first, again = (repr(_parameters(plugin.build(0))) for plugin in (model(), by_path))
        if first == again and asdict(by_path) == asdict(model()):
            return by_path.name
    return ""


def _model_class(
    name: str, base: type[EstimatorModel], parameters: dict[str, Any], members: dict[str, Any]
) -> type[EstimatorModel]:
    """Return a plugin class whose options are the plain ones of a regressor's parameters."""
    options = [
        (k, Any, field(default=hashable(v))) for k, v in parameters.items() if _is_option(k, v)
    ]
    if takes_any_keyword(type(members["regressor"])) and _KWARGS not in parameters:
        options.append((_KWARGS, Any, field(default_factory=dict)))
    cls = make_dataclass(
        name, options, bases=(base,), namespace={"name": name, **members}, frozen=True
    )
    cls.__module__ = __name__
    return cls


def _is_option(parameter: str, value: Any) -> bool:
    is_taken = hasattr(EstimatorModel, parameter) or parameter in ("name", "regressor")
    return parameter.isidentifier() and not is_taken and is_plain(value)


def default_name(regressor: Any) -> str:
    """Return a regressor's class name in snake case; for a pipeline, that of its last step.

    >>> from sklearn.svm import LinearSVR
    >>> default_name(LinearSVR())
    'linear_svr'
    """
    from sklearn.pipeline import Pipeline

    from concrete_bench.estimators import Encoded

    if isinstance(regressor, Pipeline | Encoded):
        return default_name(
            regressor[-1] if isinstance(regressor, Pipeline) else regressor.regressor
        )
    words = re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*", type(regressor).__name__)
    return "_".join(words).lower()[:50] or "regressor"


def _parameters(regressor: Any) -> dict[str, Any]:
    return regressor.get_params(deep=True) if hasattr(regressor, "get_params") else {}
