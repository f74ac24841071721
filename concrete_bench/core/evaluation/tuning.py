"""Search a model's options with Optuna. Callers hand over training rows and nothing else."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import optuna
import pandas as pd

from concrete_bench.core.data.rows import Data
from concrete_bench.core.data.splits import Split
from concrete_bench.core.evaluation.fitting import fit_and_test
from concrete_bench.core.evaluation.specification import RunSpecification
from concrete_bench.core.interfaces import Choice, Dimension, IntRange, Model
from concrete_bench.errors import one_line
from concrete_bench.measures import rmse

_RANDOM_TRIALS = 5
# A trial is pruned once its error so far is this many times the best trial's at the same point.
_PRUNING_RATIO = 1.25


def tune(
    model: Model,
    spec: RunSpecification,
    training: Data,
    inner: Sequence[Split],
    progress: Callable[[str], None],
) -> tuple[Model, pd.DataFrame]:
    """Return the model with the options of least pooled error on ``inner``, and every trial."""
    # In memory: a stored study would race with other jobs, and repeat trials when resumed.
    sampler = optuna.samplers.TPESampler(seed=spec.seed, n_startup_trials=_RANDOM_TRIALS)
    study = optuna.create_study(direction="minimize", sampler=sampler, pruner=_RatioPruner())
    study.enqueue_trial({name: getattr(model, name) for name in spec.searched})
    observed = training.y.to_numpy()

    def objective(trial: optuna.Trial) -> float:
        progress(f"trial {trial.number + 1} of {spec.tuning.trials}")
        options = {name: _suggest(trial, name, model.space[name]) for name in spec.searched}
        try:
            return inner_error(trial, replace(model, **options))
        except optuna.TrialPruned:
            raise
        except Exception as error:
            trial.set_user_attr("cause", one_line(error)[:200])
            raise

    def inner_error(trial: optuna.Trial, candidate: Model) -> float:
        held_out, predicted = [], []
        for step, split in enumerate(inner):
            held_out.append(observed[split.test])
            predicted.append(
                fit_and_test(candidate, spec.seed, training, split, spec.study_as_input)
            )
            error = rmse(np.concatenate(held_out), np.concatenate(predicted))
            trial.report(error, step)
            if step + 1 < len(inner) and trial.should_prune():
                raise optuna.TrialPruned
        return error

    # A setting that breaks the model is a failed trial. If all do, the final fit shows the cause.
    study.optimize(objective, n_trials=spec.tuning.trials, catch=(Exception,))
    complete = [trial for trial in study.trials if trial.state.name == "COMPLETE"]
    trials = pd.DataFrame(
        {
            "trial": trial.number,
            "chosen": bool(complete) and trial.number == study.best_trial.number,
            "state": trial.state.name.lower(),
            "inner_rmse": trial.value if trial in complete else np.nan,
            **{f"option.{name}": value for name, value in trial.params.items()},
            "cause": trial.user_attrs.get("cause", ""),
            **{f"range.{name}": _range_text(model.space[name]) for name in spec.searched},
        }
        for trial in study.trials
    )
    return (replace(model, **study.best_params) if complete else model), trials


class _RatioPruner(optuna.pruners.BasePruner):
    """A pruner that stops a trial only once its error is well above the best trial's.

    Optuna's median rule would drop half of all trials, good ones too, on one small, noisy fold.
    """

    def prune(self, study: optuna.Study, trial: optuna.trial.FrozenTrial) -> bool:
        step = trial.last_step
        if step is None or not study.get_trials(False, (optuna.trial.TrialState.COMPLETE,)):
            return False
        best = study.best_trial.intermediate_values[step]
        return trial.intermediate_values[step] > _PRUNING_RATIO * best


def _range_text(dimension: Dimension) -> str:
    if isinstance(dimension, Choice):
        return ", ".join(map(str, dimension.values))
    ends = f"{dimension.low:g} to {dimension.high:g}"
    return f"{ends}, logarithmic" if dimension.log else ends


def _suggest(trial: optuna.Trial, name: str, dimension: Dimension) -> Any:
    if isinstance(dimension, Choice):
        return trial.suggest_categorical(name, dimension.values)
    if isinstance(dimension, IntRange):
        return trial.suggest_int(name, dimension.low, dimension.high, log=dimension.log)
    return trial.suggest_float(name, dimension.low, dimension.high, log=dimension.log)
