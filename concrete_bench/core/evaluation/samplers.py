"""Create Optuna's samplers and pruners by their names."""

from __future__ import annotations

import inspect
import re
import warnings
from collections.abc import Mapping
from types import ModuleType
from typing import Any

import optuna
from optuna.pruners import BasePruner, NopPruner
from optuna.samplers import BaseSampler

from concrete_bench.core.evaluation.specification import Tuning
from concrete_bench.errors import UserError, unknown_name

# Optuna's defaults suit hundreds of trials. With ours, a short search would be a random one.
_SAMPLER_DEFAULTS = {
    "tpe": {"n_startup_trials": 5},
    "nsgaii": {"population_size": 10},
    "nsgaiii": {"population_size": 10},
}
# These learn nothing from a pruned trial, so it would be wasted.
_EVOLUTIONARY = ("cmaes", "nsgaii", "nsgaiii")


class RatioPruner(BasePruner):
    """A pruner that stops a trial once its loss is ``ratio`` times the best trial's at that step.

    Optuna's median rule would drop half of all trials, good ones too, on one small, noisy fold.
    """

    def __init__(self, ratio: float = 1.25) -> None:
        self.ratio = ratio

    def prune(self, study: optuna.Study, trial: optuna.trial.FrozenTrial) -> bool:
        step = trial.last_step
        if step is None or not study.get_trials(False, (optuna.trial.TrialState.COMPLETE,)):
            return False
        best = study.best_trial.intermediate_values.get(step, float("inf"))
        return trial.intermediate_values[step] > best + (self.ratio - 1) * abs(best)


def _plain_name(name: str) -> str:
    """Return a sampler's or a pruner's name in lower case, without its module or its kind.

    >>> _plain_name("CMA-ES"), _plain_name("optuna.samplers.CmaEsSampler")
    ('cmaes', 'cmaes')
    """
    return re.sub(r".*\.|[^a-z0-9]|sampler$|pruner$", "", name.lower())


def is_exhaustive(tuning: Tuning) -> bool:
    """Return whether a search tries every combination once."""
    return _plain_name(tuning.sampler) in ("grid", "bruteforce")


def make_sampler(tuning: Tuning, seed: int, grid: Mapping[str, Any] | None) -> BaseSampler:
    """Return the sampler of a search. ``grid`` lists each option's values, if they are finite."""
    name = _plain_name(tuning.sampler)
    options: dict[str, Any] = dict(_SAMPLER_DEFAULTS.get(name, {}))
    if name == "grid":
        if grid is None:
            raise UserError(
                "The grid sampler needs choices or whole numbers, and no interval of real ones.",
                code="invalid_sampler",
            )
        options["search_space"] = grid
    classes = _classes_in(optuna.samplers, BaseSampler)
    return _create("sampler", classes, name, options | tuning.sampler_options, seed)


def make_pruner(tuning: Tuning) -> BasePruner:
    """Return the pruner of a search."""
    name = _plain_name(tuning.pruner)
    if name == "auto":
        is_of_use = len(tuning.metric) == 1 and _plain_name(tuning.sampler) not in _EVOLUTIONARY
        name = "ratio" if is_of_use else "none"
    elif name != "none" and len(tuning.metric) > 1:
        raise UserError("Optuna cannot prune a search for two objectives.", code="invalid_sampler")
    classes = _classes_in(optuna.pruners, BasePruner) | {"ratio": RatioPruner, "none": NopPruner}
    options = {"wrapped_pruner": None} if name == "patient" else {}
    return _create("pruner", classes, name, options | tuning.pruner_options)


def _classes_in(module: ModuleType, base: type) -> dict[str, type]:
    found = (getattr(module, name) for name in module.__all__ if not name.startswith("Base"))
    return {_plain_name(c.__name__): c for c in found if inspect.isclass(c) and issubclass(c, base)}


def _create(
    what: str, classes: Mapping[str, type], name: str, options: Mapping[str, Any], seed: int = 0
) -> Any:
    if name not in classes:
        raise unknown_name(what, name, classes)
    parameters = inspect.signature(classes[name]).parameters
    valid = [option for option in parameters if option not in ("seed", "args", "kwargs")]
    for option in options.keys() - valid:
        raise unknown_name(f"option of the {what} {name} called", option, valid)
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        return classes[name](**options, **({"seed": seed} if "seed" in parameters else {}))
