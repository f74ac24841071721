"""Pool the runs that differ only in their seeds."""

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
    """The runs of one model that differ only in their seeds, scored as one.

    Attributes
    ----------
    runs : tuple of Result
        The runs, in the order of their seeds and never of their scores.

    Examples
    --------
    ::

        repeats = cb.open_study("results").comparisons[0].models[0]
        print(repeats.rmse, repeats.rmse_spread, repeats.scores.test["mae"])
    """

    runs: tuple[Result, ...]

    @property
    def first(self) -> Result:
        """The run that stands for all where one model or figure is needed."""
        return self.runs[0]

    @cached_property
    def splits(self) -> frozenset[str]:
        """The hash of each way in which the runs split the rows."""
        return frozenset(run.record.folds_digest for run in self.runs)

    def on(self, splits: frozenset[str]) -> Repeats:
        """Return only the runs that were tested on some splits.

        Parameters
        ----------
        splits : frozenset of str
            Hashes of splits, as in the property ``splits``.

        Returns
        -------
        Repeats
            Those runs.
        """
        return Repeats(tuple(run for run in self.runs if run.record.folds_digest in splits))

    @cached_property
    def weights(self) -> Floats:
        """Each run's weight in a mean. Every split counts the same, however many runs used it."""
        counts = Counter(run.record.folds_digest for run in self.runs)
        return np.array([1 / counts[run.record.folds_digest] for run in self.runs]) / len(counts)

    def mean(self, values: Sequence[Mapping[str, float]]) -> dict[str, float]:
        """Return the weighted means of some named numbers over the runs.

        Parameters
        ----------
        values : sequence of mapping of str to float
            The numbers of each run, in the order of ``runs``.

        Returns
        -------
        dict of str to float
            The mean of each number that every run has.
        """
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
        """The mean share of held-out mixes that break each physical rule. No metric is computed."""
        return self.mean([shares_breaking_rules(run.predictions) for run in self.runs])

    @cached_property
    def rmses(self) -> list[float]:
        """The held-out RMSE of each run."""
        return [
            rmse(run.predictions["observed"], run.predictions["predicted"]) for run in self.runs
        ]

    @property
    def rmse(self) -> float:
        """The weighted mean of the runs' held-out RMSEs."""
        return float(self.weights @ self.rmses)

    @property
    def rmse_spread(self) -> float:
        """The standard deviation of the runs' RMSEs; NaN for a single run."""
        return float(pd.Series(self.rmses).std())

    @property
    def seen_mix_share(self) -> float:
        """The mean share of test rows whose mix is also in their training rows."""
        return float(self.weights @ [run.record.seen_mix_share for run in self.runs])

    @property
    def tests_later_batches(self) -> bool:
        """Whether every run was tested only on batches cast after its training rows."""
        return all(run.tests_later_batches for run in self.runs)

    @property
    def has_leakage(self) -> bool:
        """Whether test rows have their mix in training, other than by being cast again later."""
        return self.seen_mix_share > 0 and not self.tests_later_batches

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The held-out predictions of all the runs, one run after another."""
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
        """The notes that must be shown wherever these scores are."""
        return warnings_of(self.runs)

    @property
    def cautions(self) -> list[Note]:
        """The part of ``warnings`` that comes from the data set or from fitting the model."""
        return cautions_of(self.runs)


def pool(results: Iterable[Result]) -> list[Repeats]:
    """Group the results that differ only in their seeds, and share their data and code."""
    alike: dict[tuple[str, ...], list[Result]] = {}
    for result in sorted(results, key=lambda result: (result.spec.seeds, result.name)):
        request = result.request
        identity = request.spec.digest_without_seeds, request.data_digest, request.code_digest
        alike.setdefault(identity, []).append(result)
    return [Repeats(tuple(runs)) for runs in alike.values()]
