"""Score a model's options on inner folds. Callers hand over training rows and nothing else."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from concrete_bench.core.data.rows import Data
from concrete_bench.core.data.splits import Split
from concrete_bench.core.evaluation.fitting import fit, predict_rows
from concrete_bench.core.evaluation.scores import score_part
from concrete_bench.core.evaluation.specification import SIZE, Frozen, RunSpecification
from concrete_bench.core.interfaces import Metric, Model, Part
from concrete_bench.core.registry import registry
from concrete_bench.errors import UserError


class Step(Frozen):
    """A trial's scores after one more inner fold, and the time that the fold took."""

    #: One for each objective, over the inner folds so far.
    scores: tuple[float, ...]
    seconds: float


@dataclass
class TrialCache:
    """The steps of each finished trial, by a hash of its rows and options.

    A search is repeatable, so it is resumed by starting it again and looking its trials up here.
    That gives any sampler the very state that it had, which a stored Optuna study does not.
    """

    trials: dict[str, list[Step]] = field(default_factory=dict)

    def add(self, key: str, steps: list[Step]) -> None:
        self.trials[key] = steps


def loss(objective: str, score: float) -> float:
    """Return what a search minimises: a size, or a score's distance from its metric's ideal."""
    ideal = 0.0 if objective == SIZE else registry().find(Metric, objective).ideal
    return abs(score - ideal) if math.isfinite(ideal) else -math.copysign(1, ideal) * score


def check_objective(name: str) -> None:
    """Raise UserError unless a search can minimise this objective."""
    if name == SIZE:
        return
    metric, observed = registry().create(Metric, name), np.linspace(20, 60, 12)
    if math.isnan(metric.ideal) or not score_part([metric], Part(observed, observed, 12, 1), {}):
        raise UserError(
            f"Tuning cannot use {name}, which needs more than held-out predictions, or has no "
            "ideal value.",
            code="invalid_value",
        )


@dataclass(frozen=True)
class InnerFolds:
    """The training rows of one outer fold, split again to score each trial."""

    model: Model
    spec: RunSpecification
    training: Data
    splits: Sequence[Split]

    def steps(self, options: dict[str, Any]) -> Iterator[Step]:
        """Fit the model with these options on one inner fold after another, and yield each step."""
        from concrete_bench.estimators import own_regressor

        model, spec, data = replace(self.model, **options), self.spec, self.training
        objectives = spec.tuning.metric
        metrics = [registry().create(Metric, name) for name in objectives if name != SIZE]
        rows, predicted, sizes = [], [], []
        for split in self.splits:
            started = time.monotonic()
            regressor = fit(model, spec.seed, data, split.train, spec.study_as_input)
            rows.append(split.test)
            predicted.append(predict_rows(regressor, data, split.test))
            observed = data.y.to_numpy()[np.concatenate(rows)]
            part = Part(observed, np.concatenate(predicted), len(observed), data.X.shape[1])
            scores = score_part(metrics, part, {})
            if SIZE in objectives:
                sizes.append(_size(model, own_regressor(regressor)))
                scores[SIZE] = float(np.mean(sizes))
            found = tuple(scores.get(name, math.nan) for name in objectives)
            yield Step(scores=found, seconds=time.monotonic() - started)


def _size(model: Model, fitted: Any) -> float:
    if (size := model.size(fitted)) is None:
        raise UserError(
            f"{model.name} has no size to tune by, as it is no formula or tree.", code="no_size"
        )
    return size
