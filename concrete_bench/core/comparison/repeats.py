"""Runs that differ only in their seeds, taken as one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from concrete_bench.arrays import Floats
from concrete_bench.core.evaluation.scores import SPAN, Scores, shares_breaking_rules
from concrete_bench.core.store.result import Result, cautions_of, warnings_of
from concrete_bench.measures import rmse
from concrete_bench.notes import Note


@dataclass(frozen=True, eq=False)
class Repeats:
    #: In the order of their seeds, and never of their scores.
    runs: tuple[Result, ...]

    @property
    def first(self) -> Result:
        """The run that stands for all where one model or figure is needed."""
        return self.runs[0]

    @cached_property
    def splits(self) -> frozenset[str]:
        """The hash of each way in which the rows were split."""
        return frozenset(run.record.folds_digest for run in self.runs)

    def on(self, splits: frozenset[str]) -> Repeats:
        return Repeats(tuple(run for run in self.runs if run.record.folds_digest in splits))

    @cached_property
    def weights(self) -> Floats:
        """Each way of splitting counts the same, however many of the model's seeds met it."""
        counts = Counter(run.record.folds_digest for run in self.runs)
        return np.array([1 / counts[run.record.folds_digest] for run in self.runs]) / len(counts)

    def mean(self, values: Sequence[Mapping[str, float]]) -> dict[str, float]:
        """Average numbers by name, given for each run. What any run lacks is left out."""
        shared = [name for name in values[0] if all(name in other for other in values)]
        return {name: float(self.weights @ [run[name] for run in values]) for name in shared}

    @cached_property
    def scores(self) -> Scores:
        """The means of the runs' scores. ``folds`` and ``problems`` are the first run's."""
        parts = ("test", "train", "broken_rules")
        means = {
            part: self.mean([getattr(run.scores, part) for run in self.runs]) for part in parts
        }
        return self.first.scores.model_copy(update=means)

    @cached_property
    def scores_by_age(self) -> pd.DataFrame:
        """The means of the runs' scores and counts, each age over the runs that tested it."""
        if len(self.runs) == 1 or not any(len(run.scores_by_age) for run in self.runs):
            return self.first.scores_by_age
        tables = [run.scores_by_age.set_index(SPAN).astype(float) for run in self.runs]
        values, weights = pd.concat(tables), np.repeat(self.weights, list(map(len, tables)))
        totals, shares = (
            table.mul(weights, axis=0).groupby(SPAN).sum() for table in (values, values.notna())
        )
        return (totals / shares).reset_index().sort_values("from_age", ignore_index=True)

    @cached_property
    def broken_rules(self) -> dict[str, float]:
        """As in ``scores``, with no need of the metrics."""
        return self.mean([shares_breaking_rules(run.predictions) for run in self.runs])

    @cached_property
    def rmses(self) -> list[float]:
        return [
            rmse(run.predictions["observed"], run.predictions["predicted"]) for run in self.runs
        ]

    @property
    def rmse(self) -> float:
        return float(self.weights @ self.rmses)

    @property
    def rmse_spread(self) -> float:
        """The standard deviation over the runs; NaN for a single one."""
        return float(pd.Series(self.rmses).std())

    @property
    def seen_mix_share(self) -> float:
        return float(self.weights @ [run.record.seen_mix_share for run in self.runs])

    @property
    def tests_later_batches(self) -> bool:
        return all(run.tests_later_batches for run in self.runs)

    @property
    def has_leakage(self) -> bool:
        """Whether test rows have their mix in training, other than by being cast again later."""
        return self.seen_mix_share > 0 and not self.tests_later_batches

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The held-out rows of one run after another."""
        return pd.concat([run.predictions for run in self.runs], ignore_index=True)

    @property
    def sensitivity(self) -> pd.DataFrame:
        """The mean scores without each input; empty unless they were asked for."""
        if not self.first.has("sensitivity.csv"):
            return pd.DataFrame()
        tables = (run.table("sensitivity").set_index("without") for run in self.runs)
        weighted = zip(self.weights, tables, strict=True)
        first, *others = (weight * table.select_dtypes("number") for weight, table in weighted)
        return sum(others, first).reset_index()

    @property
    def warnings(self) -> list[Note]:
        return warnings_of(self.runs)

    @property
    def cautions(self) -> list[Note]:
        """The warnings that tables and verdicts do not give in other words."""
        return cautions_of(self.runs)


def pool(results: Iterable[Result]) -> list[Repeats]:
    alike: dict[tuple[str, ...], list[Result]] = {}
    for result in sorted(results, key=lambda result: (result.spec.seeds, result.name)):
        request = result.request
        identity = request.spec.digest_without_seeds, request.data_digest, request.code_digest
        alike.setdefault(identity, []).append(result)
    return [Repeats(tuple(runs)) for runs in alike.values()]
