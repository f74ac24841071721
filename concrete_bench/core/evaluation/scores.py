"""Scores from stored predictions: pooled, by fold and by age."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from concrete_bench.core.evaluation.specification import Frozen
from concrete_bench.core.interfaces import Metric, Part
from concrete_bench.errors import one_line

#: The columns of held-out predictions. Any other column says which rows fail a check.
PREDICTION_COLUMNS = (
    *("row", "fold", "observed", "predicted", "mix", "group"),
    *("lower", "upper", "remoteness", "origin"),
)
MOST_AGES = 15
#: In a table of scores by age, the columns that name the ages, and those that count their rows.
SPAN, COUNTS = ["age", "from_age", "to_age"], ["rows", "mixes"]

_BAND_CENTRES = np.array([1, 3, 7, 14, 28, 56, 90, 180, 365])
_BAND_EDGES = (_BAND_CENTRES[:-1] + _BAND_CENTRES[1:]) / 2


class Scores(Frozen):
    """A run's scores, by metric. ``test`` and ``train`` are pooled over the rows of all folds."""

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
    metrics: Sequence[Metric], held_out: pd.DataFrame, training: pd.DataFrame, inputs: int
) -> Scores:
    """Score a run's held-out and training predictions, pooled and fold by fold."""
    problems: dict[str, str] = {}
    training_folds = dict(iter(training.groupby("fold")))
    pooled_training = _as_part(training, inputs, passes=len(training_folds))
    folds = [
        score_part(
            metrics, _as_part(rows, inputs, _as_part(training_folds[fold], inputs)), problems
        )
        for fold, rows in held_out.groupby("fold")
    ]
    return Scores(
        test=score_part(metrics, _as_part(held_out, inputs, pooled_training), problems),
        train=score_part(metrics, pooled_training, problems),
        folds=folds,
        broken_rules=shares_breaking_rules(held_out),
        problems=problems,
    )


def shares_breaking_rules(held_out: pd.DataFrame) -> dict[str, float]:
    """Return, for each check, the share of held-out mixes in which any row fails it."""
    marks = held_out[[name for name in held_out if name not in PREDICTION_COLUMNS]].astype(float)
    return marks.groupby([held_out["fold"], held_out["mix"]]).max().mean().to_dict()


def score_sensitivity(
    metrics: Sequence[Metric], held_out: pd.DataFrame, reduced: pd.DataFrame
) -> pd.DataFrame:
    """Score the fits without each input. The first row is the model with all of them."""
    fits = [("(nothing)", held_out), *reduced.groupby("without", sort=False)]
    return pd.DataFrame(
        {"without": without, **score_part(metrics, _as_part(rows, inputs=1), {})}
        for without, rows in fits
    )


def score_part(metrics: Sequence[Metric], part: Part, problems: dict[str, str]) -> dict[str, float]:
    """Return each metric's score of a part. One that raises is NaN, and is put in ``problems``."""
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


def age_spans(ages: pd.Series) -> pd.DataFrame:
    """Return each row's age group: its own age or, if ages are many, a span near a usual age.

    >>> age_spans(pd.Series([7, 7, 28.0]))["age"].tolist()
    ['7', '7', '28']
    >>> age_spans(pd.Series(range(25, 61)))["age"].unique().tolist()
    ['25 to 41', '42 to 60']
    """
    # Hours and weeks leave long fractions of a day.
    ages = ages.dropna().round(2)
    band = ages if ages.nunique() <= MOST_AGES else np.digitize(ages, _BAND_EDGES)
    first, last = (ages.groupby(band).transform(end) for end in ("min", "max"))
    pairs = list(zip(first, last, strict=True))
    names = {(a, b): f"{a:g}" if a == b else f"{a:g} to {b:g}" for a, b in set(pairs)}
    return pd.DataFrame({"age": [names[pair] for pair in pairs], "from_age": first, "to_age": last})


def score_ages(
    metrics: Sequence[Metric], held_out: pd.DataFrame, ages: pd.Series, inputs: int
) -> pd.DataFrame:
    """Score the held-out rows of each age. ``ages`` has those of the whole data set, by row."""
    spans = age_spans(ages)
    by_age = held_out.join(spans, on="row").groupby(SPAN) if spans["age"].nunique() > 1 else ()
    scores = [
        dict(zip(SPAN, span, strict=True))
        | {"rows": len(rows), "mixes": rows["mix"].nunique()}
        | score_part(metrics, _as_part(rows, inputs), {})
        for span, rows in by_age
    ]
    table = pd.DataFrame(scores, columns=None if scores else SPAN + COUNTS)
    return table.sort_values("from_age", ignore_index=True)


def _as_part(
    rows: pd.DataFrame, inputs: int, training: Part | None = None, passes: int = 1
) -> Part:
    """Convert a table of predictions to a ``Part``.

    ``passes`` is the number of folds that the table pools, by which its row count is divided.
    """
    lower, upper = (rows[c].to_numpy() if c in rows else None for c in ("lower", "upper"))
    observed, predicted = rows["observed"].to_numpy(), rows["predicted"].to_numpy()
    return Part(observed, predicted, len(rows) / passes, inputs, lower, upper, training)
