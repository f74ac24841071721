"""Search a model's options with Optuna, on the inner folds of some training rows."""

from __future__ import annotations

import math
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import optuna
import pandas as pd
from optuna.trial import FrozenTrial, TrialState

from concrete_bench.core.evaluation.objectives import InnerFolds, Step, TrialCache, loss
from concrete_bench.core.evaluation.samplers import is_exhaustive, make_pruner, make_sampler
from concrete_bench.core.evaluation.specification import Tuning, digest
from concrete_bench.core.interfaces import Model
from concrete_bench.core.search_space import Choice, FloatRange, IntRange, SearchSpace
from concrete_bench.errors import UserError, one_line
from concrete_bench.notes import Note

#: The ``cause`` of a trial that the time limit broke off.
OUT_OF_TIME = "the time limit"
# Enough for every sampler to get past its random start.
_TRIALS_OF_A_CHECK = 12


class _FailedTrialError(Exception):
    """The model broke down with a trial's options, and the search goes on."""


@dataclass
class Search:
    """One Optuna study: the search of one outer fold, or of the final model."""

    fold: str
    inner: InnerFolds
    cache: TrialCache
    progress: Callable[[str], None]
    #: When the run's time limit ends the search, by ``time.monotonic``.
    deadline: float = math.inf
    #: Whether a trial's error is raised, for a debugger to stop at.
    raises: bool = False
    #: Whether the deadline came before the last trial.
    is_cut_short: bool = False
    #: How long the search took, and how long its trials had taken in earlier runs.
    seconds: float = 0.0
    saved_seconds: float = 0.0
    study: optuna.Study = field(init=False)
    _started: float = field(default_factory=time.monotonic)
    _last_fit_seconds: float = 0.0
    _tried: set[str] = field(default_factory=set)

    @property
    def tuning(self) -> Tuning:
        return self.inner.spec.tuning

    @cached_property
    def space(self) -> SearchSpace:
        return self.inner.spec.space_of(self.inner.model)

    def run(self) -> Model:
        """Make the trials, and return the model with the chosen one's options."""
        model, spec = self.inner.model, self.inner.spec
        self.study = _create_study(self.tuning, self.space, spec.seed, self.fold)
        for options in self._first_trials():
            self.study.enqueue_trial(options)
        stops = [self._stop_if_out_of_time]
        self.study.optimize(
            self._trial, self.tuning.trials, catch=_FailedTrialError, callbacks=stops
        )
        if self.chosen is not None:
            return replace(model, **self.chosen.user_attrs["options"])
        if spec.space and not self.is_cut_short:
            cause = self.trials[-1].user_attrs.get("cause", "").rstrip(".")
            raise UserError(
                f"Every trial in your ranges failed. The last cause: {cause}.{_hint(spec.space)}",
                code="failed_trials",
            )
        # Inner folds may be too small for the model. If it is broken, its own fit shows why.
        return model

    def _first_trials(self) -> Iterator[dict[str, Any]]:
        """Yield the defaults and, unless the user gave ranges, the model's promising options."""
        if is_exhaustive(self.tuning):
            return
        model = self.inner.model
        for options in ({}, *(() if self.inner.spec.space else model.first_trials)):
            first = {}
            for name, dimension in self.space.items():
                # The sampler fills in any option whose value is outside its range.
                if (value := options.get(name, getattr(model, name))) not in dimension:
                    continue
                if isinstance(dimension, Choice):
                    value = _labels(dimension)[dimension.index(value)]
                first[name] = value
            if first:
                yield first

    @property
    def trials(self) -> list[FrozenTrial]:
        """The trials that were made. A short search leaves some of the first ones waiting."""
        return [trial for trial in self.study.trials if trial.state.is_finished()]

    @cached_property
    def chosen(self) -> FrozenTrial | None:
        """The best trial; None if none is complete.

        With two objectives, it is the best in the second of those that are within the tolerance of
        the best in the first.
        """
        if not (front := sorted(self.study.best_trials, key=lambda t: (t.values, t.number))):
            return None
        least = front[0].values[0]
        near = (t for t in front if t.values[0] <= least + self.tuning.tolerance * abs(least))
        return min(near, key=lambda trial: trial.values[-1])

    def table(self) -> pd.DataFrame:
        """Return a row for each trial, as in ``trials.csv``."""
        objectives, front = self.tuning.metric, {trial.number for trial in self.study.best_trials}
        return pd.DataFrame(
            {
                "fold": self.fold,
                "trial": trial.number,
                "chosen": self.chosen is not None and trial.number == self.chosen.number,
                **({"on_front": trial.number in front} if len(objectives) > 1 else {}),
                "state": trial.state.name.lower(),
                **{f"inner_{name}": trial.user_attrs.get(name, math.nan) for name in objectives},
                "loss": trial.values[0] if trial.state is TrialState.COMPLETE else math.nan,
                **{f"option.{name}": value for name, value in trial.params.items()},
                "cause": trial.user_attrs.get("cause", ""),
                **{f"range.{name}": str(dimension) for name, dimension in self.space.items()},
            }
            for trial in self.trials
        )

    def _trial(self, trial: optuna.Trial) -> Sequence[float]:
        """Score one trial, and return its loss in each objective."""
        self.progress(f"trial {trial.number + 1} of {self.tuning.trials}")
        options = _suggest(trial, self.space)
        trial.set_user_attr("options", options)
        try:
            scores = dict(zip(self.tuning.metric, self._scores(trial, options), strict=True))
            for name in (name for name, score in scores.items() if math.isnan(score)):
                raise UserError(f"{name} is undefined on the inner folds.", code="undefined_score")
        except optuna.TrialPruned as stop:
            trial.set_user_attr("cause", str(stop))
            raise
        except Exception as error:
            if self.raises or getattr(error, "code", "") == "no_size":
                raise
            trial.set_user_attr("cause", one_line(error)[:200])
            raise _FailedTrialError from error
        for name, score in scores.items():
            trial.set_user_attr(name, score)
        return [loss(name, score) for name, score in scores.items()]

    def _scores(self, trial: optuna.Trial, options: dict[str, Any]) -> Sequence[float]:
        """Return a trial's scores on all inner folds, or raise TrialPruned. Cache it either way."""
        key, steps, is_pruned = digest(self.fold, options), [], False
        cached = self.cache.trials.get(key, [])
        for number, step in enumerate(self._steps(cached, options)):
            steps.append(step)
            if len(step.scores) == 1 and not math.isnan(step.scores[0]):
                trial.report(loss(self.tuning.metric[0], step.scores[0]), number)
                if is_pruned := number + 1 < len(self.inner.splits) and trial.should_prune():
                    break
        if len(steps) > len(cached):
            self.cache.add(key, steps)
        elif key not in self._tried:
            self.saved_seconds += sum(step.seconds for step in steps)
        self._tried.add(key)
        if is_pruned:
            raise optuna.TrialPruned
        return steps[-1].scores

    def _steps(self, cached: Sequence[Step], options: dict[str, Any]) -> Iterator[Step]:
        yield from cached
        # Scores are pooled, so a trial that another search pruned needs all its fits again.
        count, fits = len(self.inner.splits), self.inner.steps(options)
        for number in range(count if len(cached) < count else 0):
            # There must be time for this fit, and for the model's own after the search.
            if time.monotonic() + 2 * self._last_fit_seconds > self.deadline:
                self.is_cut_short = True
                raise optuna.TrialPruned(OUT_OF_TIME)
            step = next(fits)
            self._last_fit_seconds = step.seconds
            if number >= len(cached):
                yield step

    def _stop_if_out_of_time(self, study: optuna.Study, trial: FrozenTrial) -> None:
        now = time.monotonic()
        self.seconds = now - self._started
        self.is_cut_short |= now > self.deadline and trial.number + 1 < self.tuning.trials
        # Earlier trials count as what they took, so that a budget buys the same with or without.
        is_spent = self.seconds + self.saved_seconds >= (self.tuning.timeout or math.inf)
        if is_spent or self.is_cut_short:
            study.stop()


def check_search(tuning: Tuning, space: SearchSpace) -> None:
    """Try a sampler and a pruner on a made-up objective, and raise UserError if they fail."""

    def objective(trial: optuna.Trial) -> list[float]:
        _suggest(trial, space)
        if len(tuning.metric) == 1:
            trial.report(trial.number, 0)
            trial.should_prune()
        return [trial.number] * len(tuning.metric)

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            _create_study(tuning, space, 0, "check").optimize(objective, _TRIALS_OF_A_CHECK)
    except UserError:
        raise
    except Exception as error:
        cause = f"it needs: pip install {error.name}" if isinstance(error, ImportError) else ""
        raise UserError(
            f"Optuna cannot search with tuning.sampler={tuning.sampler} and "
            f"tuning.pruner={tuning.pruner}: {cause or one_line(error)}",
            code="invalid_sampler",
        ) from None
    finally:
        optuna.logging.set_verbosity(verbosity)


def _create_study(tuning: Tuning, space: SearchSpace, seed: int, name: str) -> optuna.Study:
    grid = {
        option: _labels(d) if isinstance(d, Choice) else range(d.low, d.high + 1)
        for option, d in space.items()
        if not isinstance(d, FloatRange)
    }
    return optuna.create_study(
        # Hyperband deals trials to its brackets by the study's name, which is otherwise random.
        study_name=name,
        directions=["minimize"] * len(tuning.metric),
        sampler=make_sampler(tuning, seed, grid if len(grid) == len(space) else None),
        pruner=make_pruner(tuning),
    )


def _suggest(trial: optuna.Trial, space: SearchSpace) -> dict[str, Any]:
    """Return a trial's value of each option."""
    options: dict[str, Any] = {}
    for name, dimension in space.items():
        if isinstance(dimension, Choice):
            labels = _labels(dimension)
            options[name] = dimension.values[labels.index(trial.suggest_categorical(name, labels))]
        elif isinstance(dimension, IntRange):
            options[name] = trial.suggest_int(
                name, dimension.low, dimension.high, log=dimension.log
            )
        else:
            options[name] = trial.suggest_float(
                name, dimension.low, dimension.high, log=dimension.log
            )
    return options


def _labels(choice: Choice) -> list[Any]:
    """Return a choice's values as Optuna can store them: as text if they are lists, or alike."""
    labels = [str(list(value)) if isinstance(value, tuple) else value for value in choice.values]
    return labels if len(set(labels)) == len(labels) else [*map(repr, labels)]


def notes_on(searches: Sequence[Search]) -> Iterator[Note]:
    """Yield a note if any of a run's trials failed, and one if the time limit left any unmade."""
    spec, trials = searches[0].inner.spec, [t for search in searches for t in search.trials]
    name, failed = spec.model.short_name, [t for t in trials if t.state is TrialState.FAIL]
    if failed:
        ((commonest, _),) = Counter(t.user_attrs.get("cause", "") for t in failed).most_common(1)
        count = f"{len(failed)} of {len(trials)} tuning trials of {name} failed"
        message = f"{count}. The commonest cause: {commonest.rstrip('.')}.{_hint(spec.space)}"
        yield Note(message, "failed_trials")
    if any(search.is_cut_short for search in searches):
        made = sum(trial.user_attrs.get("cause") != OUT_OF_TIME for trial in trials)
        yield Note(
            f"The time limit left {name} {made} of {spec.tuning.trials * len(searches)} tuning "
            "trials. Each search took its best so far, or else the defaults. With a longer limit, "
            "it goes on from there.",
            "tuning_cut_short",
        )


def _hint(space: SearchSpace) -> str:
    has_reals = any(isinstance(dimension, FloatRange) for dimension in space.values())
    return " For whole numbers, write int(interval(LOW,HIGH))." if has_reals else ""
