"""Wrap a scikit-learn regressor that the user has passed in as a Model plugin."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field, fields, make_dataclass, replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from concrete_bench.core.interfaces import Model
from concrete_bench.errors import UserError, one_line

_TRIAL_ROWS = 100


@dataclass(frozen=True)
class EstimatorModel(Model):
    """The base of the plugins that ``model_from_regressor`` makes.

    A subclass's options are its regressor's plain parameters, so that MLflow shows them.
    """

    regressor: ClassVar[Any]
    #: Whether text and gaps are turned into numbers for the regressor.
    encoded: bool = False

    def build(self, seed: int) -> Any:
        from sklearn.base import clone

        from concrete_bench.estimators import EncodedFrame

        regressor, defaults = clone(self.regressor, safe=False), type(self)()
        options = {option.name: getattr(self, option.name) for option in fields(self)}
        del options["encoded"]
        if changed := {k: v for k, v in options.items() if _hashable(v) != getattr(defaults, k)}:
            regressor.set_params(**changed)
        for name, own in _parameters(regressor).items():
            # Added to the user's own seed, so that the first repeat is the model as it was given.
            if name.rpartition("__")[2] == "random_state" and isinstance(own, Integral | None):
                regressor.set_params(**{name: (int(own or 0) + seed) % 2**32})
        return EncodedFrame(regressor) if self.encoded else regressor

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
    options = [
        (parameter, Any, field(default=_hashable(value)))
        for parameter, value in _parameters(regressor).items()
        if parameter.isidentifier() and not hasattr(EstimatorModel, parameter)
        if parameter not in ("name", "regressor") and _is_plain(value)
    ]
    members = {"name": name, "regressor": regressor}
    cls = make_dataclass(name, options, bases=(EstimatorModel,), namespace=members, frozen=True)
    cls.__module__ = __name__
    return cls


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


def _hashable(value: Any) -> Any:
    """Return a list as a tuple, which can be a field's default, and any other value as is."""
    return tuple(value) if isinstance(value, list) else value


def _is_plain(value: object) -> bool:
    """Return whether a value is a scalar, or a flat list of them, that a config can hold."""
    if type(value) is tuple or type(value) is list:
        return all(type(item) not in (tuple, list) and _is_plain(item) for item in value)
    if type(value) is float:
        return math.isfinite(value)
    return type(value) in (bool, int, type(None)) or (type(value) is str and "${" not in value)
