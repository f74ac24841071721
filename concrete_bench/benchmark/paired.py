"""Compare one model's errors with its rivals', on one task and over all of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from concrete_bench.arrays import Floats, Ints
from concrete_bench.benchmark.protocol import StoredFolds, Task
from concrete_bench.core.comparison import statistics
from concrete_bench.measures import rmse

# Entries keep five digits, and another computer rounds a little differently.
_SAME_PREDICTIONS = 2e-4


@dataclass(frozen=True, eq=False)
class TaskErrors:
    """One model's predictions for the tested rows of one task, with the measured values."""

    observed: Floats
    predicted: Floats
    #: Each row's mix or study: within the task, and numbered alike in its data set's other tasks.
    group: Ints
    shared_group: Ints

    @classmethod
    def on(cls, folds: StoredFolds, observed: Floats, predicted: ArrayLike) -> TaskErrors:
        """Pair the tested rows' predictions with what is known of all the task's rows."""
        group, shared = (np.array(g)[folds.tested] for g in (folds.group, folds.shared_group))
        return cls(observed[folds.tested], np.array(predicted), pd.factorize(group)[0], shared)

    @cached_property
    def rmse(self) -> float:
        return rmse(self.observed, self.predicted)

    def squared(self, unit: Ints, units: int = 0) -> Floats:
        """Return the sum of the squared errors within each unit, such as a mix.

        ``unit`` labels the rows, and ``units`` is the least length of the result.
        """
        return np.bincount(unit, (self.predicted - self.observed) ** 2, units).astype(np.float64)

    def snapped_to(self, own: TaskErrors) -> TaskErrors:
        """Return ``own`` if its predictions equal these to within rounding, and otherwise self."""
        is_same = np.allclose(self.predicted, own.predicted, rtol=_SAME_PREDICTIONS)
        return own if is_same else self


def compare_on_task(own: TaskErrors, rivals: Sequence[TaskErrors]) -> pd.DataFrame:
    """Test a model against each rival: a row with the RMSEs' ``ratio``, ``p`` and ``verdict``."""
    models = [own, *(rival.snapped_to(own) for rival in rivals)]
    squared = np.column_stack([model.squared(own.group) for model in models])
    ratio = np.array([own.rmse / rival.rmse for rival in models[1:]])
    is_erratic = [
        statistics.are_erratic(squared[:, [0, rival] if is_ahead else [rival, 0]])[1]
        for rival, is_ahead in enumerate(ratio < 1, 1)
    ]
    table = pd.DataFrame({"ratio": ratio, "p": statistics.paired_p_values(squared)[0, 1:]})
    erratic = np.where(ratio < 1, "reference erratic", "erratic")
    unproven = "tied" if len(squared) >= statistics.MIN_UNITS else "untestable"
    return _with_verdicts(table, np.where(is_erratic, erratic, unproven))


def compare_over_tasks(
    own: Mapping[Task, TaskErrors], rivals: Sequence[Mapping[Task, TaskErrors]]
) -> pd.DataFrame:
    """Test as on one task, for the ratio of the scores, with its interval ``low`` to ``high``."""
    by_table: dict[str, list[Floats]] = {}
    for task, errors in own.items():
        units = 1 + max(e.shared_group.max() for t, e in own.items() if t.dataset == task.dataset)
        models = [errors, *(rival[task].snapped_to(errors) for rival in rivals)]
        columns = [model.squared(errors.shared_group, units) for model in models]
        by_table.setdefault(task.dataset, []).append(np.column_stack(columns))
    tables = [np.stack(tasks, axis=1) for tasks in by_table.values()]
    # The labels of the shared groups have gaps, whose empty rows must not count as units.
    found = statistics.mean_ratio_intervals([t[t.any(axis=(1, 2))] for t in tables])
    table = pd.DataFrame(dict(zip(("ratio", "low", "high", "p"), found, strict=True)))
    # One wild error, or a few units, widen a bootstrap-t without limit, and its ends mean nothing.
    is_wild = ~(table["high"] <= statistics.FAR_WORSE * table["ratio"])
    table.loc[is_wild, ["low", "high"]] = np.nan
    return _with_verdicts(table, np.where(is_wild, "untestable", "tied"))


def _with_verdicts(table: pd.DataFrame, if_unproven: ArrayLike) -> pd.DataFrame:
    """Add ``verdict``: better or worse if the test is significant, and else ``if_unproven``."""
    if_proven = np.where(table["ratio"] < 1, "better", "worse")
    return table.assign(verdict=np.where(table["p"] > 1 - statistics.LEVEL, if_unproven, if_proven))
