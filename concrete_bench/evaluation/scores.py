"""Scores, computed from stored predictions."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from concrete_bench.errors import one_line
from concrete_bench.evaluation.probes import RULES
from concrete_bench.evaluation.specification import Frozen
from concrete_bench.plugin.interfaces import Metric, Part


class Scores(Frozen):
    """By metric name. ``test`` and ``train`` are pooled over the rows of all folds."""

    test: dict[str, float]
    train: dict[str, float]
    folds: list[dict[str, float]]
    #: The share of held-out mixes that break each physical rule.
    broken_rules: dict[str, float]
    #: Why a metric has no value, if its plugin raised an error.
    problems: dict[str, str]

    def spread(self, metric: str) -> float:
        """Return the standard deviation of a test score over the folds."""
        values = [fold.get(metric, math.nan) for fold in self.folds]
        return float(np.std(values, ddof=1)) if len(values) > 1 else math.nan


def score_run(
    metrics: Sequence[Metric], tested: pd.DataFrame, trained: pd.DataFrame, inputs: int
) -> Scores:
    problems: dict[str, str] = {}
    training_folds = dict(iter(trained.groupby("fold")))
    training = as_part(trained, inputs, passes=len(training_folds))
    folds = [
        score_part(metrics, as_part(rows, inputs, as_part(training_folds[fold], inputs)), problems)
        for fold, rows in tested.groupby("fold")
    ]
    return Scores(
        test=score_part(metrics, as_part(tested, inputs, training), problems),
        train=score_part(metrics, training, problems),
        folds=folds,
        broken_rules=shares_breaking_rules(tested),
        problems=problems,
    )


def shares_breaking_rules(tested: pd.DataFrame) -> dict[str, float]:
    fold, mix = tested["fold"].to_numpy(), tested["mix"].to_numpy()
    first = np.unique(fold * (mix.max() + 1) + mix, return_index=True)[1]
    return {r: float(np.nanmean(tested[r].to_numpy(float)[first])) for r in RULES if r in tested}


def score_sensitivity(
    metrics: Sequence[Metric], tested: pd.DataFrame, reduced: pd.DataFrame
) -> pd.DataFrame:
    """Score the fits without each input. The first row is the model with all of them."""
    fits = [("(nothing)", tested), *reduced.groupby("without", sort=False)]
    return pd.DataFrame(
        {"without": without, **score_part(metrics, as_part(rows, inputs=1), {})}
        for without, rows in fits
    )


def as_part(rows: pd.DataFrame, inputs: int, training: Part | None = None, passes: int = 1) -> Part:
    lower, upper = (rows[c].to_numpy() if c in rows else None for c in ("lower", "upper"))
    observed, predicted = rows["observed"].to_numpy(), rows["predicted"].to_numpy()
    return Part(observed, predicted, len(rows) / passes, inputs, lower, upper, training)


def score_part(metrics: Sequence[Metric], part: Part, problems: dict[str, str]) -> dict[str, float]:
    scores = {}
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        for metric in metrics:
            try:
                value = metric.score(part)
                if value is not None:
                    scores[metric.name] = float(value) if math.isfinite(value) else math.nan
            except Exception as error:  # A broken metric must not cost a night's fits.
                scores[metric.name], problems[metric.name] = math.nan, one_line(error)
    return scores
