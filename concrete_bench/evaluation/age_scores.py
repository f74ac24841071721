"""Scores for each age. Pooled over ages, a model is credited for knowing that concrete hardens."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from concrete_bench.evaluation.scores import as_part, score_part
from concrete_bench.plugin.interfaces import Metric

MOST_AGES = 15
#: The columns that say which ages a row of scores is for, and those that count what it rests on.
SPAN, COUNTS = ["age", "from_age", "to_age"], ["rows", "mixes"]

_BAND_CENTRES = np.array([1, 3, 7, 14, 28, 56, 90, 180, 365])
_BAND_EDGES = (_BAND_CENTRES[:-1] + _BAND_CENTRES[1:]) / 2


def age_spans(ages: pd.Series) -> pd.DataFrame:
    """Give each row its own age or, where ages are many, the span of those near one usual age.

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
    metrics: Sequence[Metric], tested: pd.DataFrame, ages: pd.Series, inputs: int
) -> pd.DataFrame:
    """Score the held-out rows of each age. ``ages`` has those of the whole data set, by row."""
    spans = age_spans(ages)
    by_age = tested.join(spans, on="row").groupby(SPAN) if spans["age"].nunique() > 1 else ()
    scores = [
        dict(zip(SPAN, span, strict=True))
        | {"rows": len(rows), "mixes": rows["mix"].nunique()}
        | score_part(metrics, as_part(rows, inputs), {})
        for span, rows in by_age
    ]
    table = pd.DataFrame(scores, columns=None if scores else SPAN + COUNTS)
    return table.sort_values("from_age", ignore_index=True)
