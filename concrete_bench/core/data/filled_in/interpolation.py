"""Find the rows whose results lie on straight lines between others."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from concrete_bench.arrays import Floats, Ints
from concrete_bench.core.data.filled_in.scatter import (
    LEAST_SCATTER,
    beyond_chance,
    resolutions,
    sizes,
)
from concrete_bench.core.data.filled_in.series import Series

_LONGEST_RUN = 64
# How far a run may stray, as a share of its rise: to be evidence, as the inputs are rounded too;
# and to be named once there is evidence, as results may have been read off a graph's line.
_STRAIGHT, _NEARLY_STRAIGHT = 0.015, 0.05
_FEWEST_ROWS = 4
_USUAL_OVER_LEAST_SCATTER = 3


def straight_runs(y: Floats, series: Series) -> list[Ints]:
    """Return the runs of rows that lie on straight lines, each between its two ends.

    There are none unless such runs are beyond chance. The most convincing run comes first.
    """
    found = np.vstack([np.zeros((0, 4)), *_candidates(y, series)])
    runs = pd.DataFrame(found, columns=["start", "inner", "surprise", "is_straight"])
    runs = runs.astype({"start": int, "inner": int, "is_straight": bool})
    places = len(series.rows) - 2 * len(np.unique(series.number))
    straight = _best_apart(runs[runs["is_straight"]])
    if straight["inner"].sum() < _FEWEST_ROWS or not beyond_chance(straight["surprise"], places):
        return []
    # Which rows were filled in is judged by a usual scatter, and no longer by the least.
    runs["surprise"] += runs["inner"] * np.log(_USUAL_OVER_LEAST_SCATTER)
    chosen = _best_apart(runs[runs["is_straight"] | (runs["inner"] > 1)])
    # Among long runs, a single row on a line is more likely a measured one that lies there.
    alike = chosen.groupby(chosen["inner"] == 1)["inner"].transform("size")
    others = max(places - chosen["inner"].sum(), 1)
    chosen = chosen[chosen["surprise"] > 1 + np.log(others / alike)]
    chosen = chosen.sort_values("surprise", ascending=False, kind="stable")
    return [series.rows[run.start :][: run.inner + 2] for run in chosen.itertuples()]


def _candidates(y: Floats, series: Series) -> Iterator[Floats]:
    """Yield the nearly straight runs of each length: start, inner rows, surprise, straightness."""
    values, size, step = (part[series.rows] for part in (y, sizes(y), resolutions(y)))
    starts = np.arange(len(values))
    for inner in range(1, _LONGEST_RUN):
        starts = starts[starts + inner + 1 < len(values)]
        starts = starts[series.number[starts] == series.number[starts + inner + 1]]
        if not len(starts):
            return
        run, ends = starts[:, None] + np.arange(inner + 2), starts + inner + 1
        along = series.position[run] - series.position[starts, None]
        line = (
            values[starts, None] + (values[ends] - values[starts])[:, None] * along / along[:, -1:]
        )
        miss, rise = np.abs(values[run] - line).max(axis=1), np.abs(values[ends] - values[starts])
        # How far measured results would stray. Equal ones do not, and may be copies.
        room = np.minimum(rise, LEAST_SCATTER * size[run].mean(axis=1))
        if series.age_curve is not None:
            # A sorted file lies near a line by itself, as do the strengths at ages that double.
            is_curve = series.age_curve[starts] == series.age_curve[ends]
            room = np.where(is_curve, 0, np.minimum(room, rise / (2 * inner + 2)))
        rounding = step[run].min(axis=1)
        with np.errstate(all="ignore"):
            surprise = inner * np.log(room / np.maximum(miss, 0.75 * rounding))
        # A tolerance that is chosen to fit the run makes it less of a coincidence.
        surprise -= miss > rounding
        is_near, is_straight = (
            miss <= 0.51 * rounding + share * rise for share in (_NEARLY_STRAIGHT, _STRAIGHT)
        )
        found = np.c_[starts, np.full(len(starts), inner), surprise, is_straight]
        yield found[is_near & (surprise > -0.5 * inner)]
        starts = starts[miss <= rounding + 2 * _NEARLY_STRAIGHT * rise]


def _best_apart(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the runs of the greatest total surprise that share no rows but their ends.

    This is weighted interval scheduling.
    """
    runs = runs.assign(end=runs["start"] + runs["inner"] + 1)
    runs = runs.sort_values("end", kind="stable", ignore_index=True)
    before = np.searchsorted(runs["end"], runs["start"], side="right").tolist()
    best = [0.0]
    for earlier, surprise in zip(before, runs["surprise"].tolist(), strict=True):
        best.append(max(best[-1], best[earlier] + surprise))
    chosen, count = [], len(runs)
    while count:
        if best[count] > best[count - 1]:
            chosen.append(count - 1)
            count = before[count - 1]
        else:
            count -= 1
    return runs.iloc[chosen]
