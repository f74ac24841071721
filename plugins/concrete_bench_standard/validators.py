"""Ways to split rows into training and test."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import concrete_bench
from concrete_bench import Remedy, UserError, Validator

if TYPE_CHECKING:
    from concrete_bench import Data, Split

_BY_MIX = Remedy("Or test on unseen mixes", {"validator": "by_mix"}, "run")


@dataclass(frozen=True)
class _CrossValidation(Validator):
    """Base class of the validators that deal whole groups of rows into folds."""

    folds: int = 10

    def split(self, data: Data) -> list[Split]:
        return concrete_bench.grouped_folds(self.groups(data), self.folds, self.seed)


class ByMix(_CrossValidation):
    """Cross-validation on mixes that training never saw."""

    name = "by_mix"
    display_name = "Unseen mixes"


@dataclass(frozen=True)
class ByStudy(_CrossValidation):
    """Cross-validation on whole studies: how a model fares in another laboratory."""

    name = "by_study"
    display_name = "Unseen studies"
    #: The mixes of each held-out study that training is given, as a newcomer's first results.
    known: int = 0

    def split(self, data: Data) -> list[Split]:
        import numpy as np
        import pandas as pd

        if self.known < 0:
            raise UserError(
                f"validator.known must be at least 0, not {self.known}.", code="invalid_value"
            )
        # The mixes are drawn in one order, so that a larger number adds to those of a smaller.
        studies, order = self.groups(data), concrete_bench.shuffled_groups(data.mix, self.seed)
        rank = pd.Series(order).groupby(studies).rank(method="dense")
        is_unknown = rank.to_numpy() > self.known
        tests = (is_unknown & np.isin(range(len(data)), s.test) for s in super().split(data))
        if not (splits := [concrete_bench.Split.testing(test) for test in tests if test.any()]):
            raise UserError(
                f"No study has more than validator.known={self.known} mixes, so none is left to "
                "test.",
                code="too_few_mixes",
            )
        return splits

    def groups(self, data: Data) -> Any:
        if data.study is None:
            raise UserError(
                "by_study needs to know each row's study.",
                Remedy(
                    "If a column names it, make that column the study",
                    {"update": True, "column": {"HEADER": "study"}},
                    "import",
                ),
                _BY_MIX,
                code="no_studies",
            )
        return data.study


class KFold(_CrossValidation):
    """Cross-validation on shuffled rows, which puts the same mix on both sides."""

    name = "kfold"
    display_name = "Shuffled folds"

    def groups(self, data: Data) -> Any:
        return data.X.index.to_numpy()


@dataclass(frozen=True)
class Holdout(Validator):
    """One split of shuffled rows, as in the papers; of whole mixes with by_mix=true."""

    name = "holdout"
    display_name = "One split"
    test_size: float = 0.3
    by_mix: bool = False

    def groups(self, data: Data) -> Any:
        return data.mix if self.by_mix else data.X.index.to_numpy()

    def split(self, data: Data) -> list[Split]:
        if not 0 < self.test_size < 1:
            raise UserError(
                f"validator.test_size is a share from 0 to 1, not {self.test_size:g}.",
                code="invalid_value",
            )
        place = concrete_bench.shuffled_groups(self.groups(data), self.seed)
        held_out_groups = max(1, round(self.test_size * (place.max() + 1)))
        return [concrete_bench.Split.testing(place < held_out_groups)]


@dataclass(frozen=True)
class ByDate(Validator):
    """Train on the batches cast so far and test on the next ones, period after period."""

    name = "by_date"
    display_name = "Later batches"
    folds: int = 5
    #: The days that a result takes to come in, and so between training and test.
    gap: int = 0

    def groups(self, data: Data) -> Any:
        """Return each row's batch, which is one mix cast on one day."""
        batches = data.y.groupby([self._days(data), data.mix], dropna=False, sort=False)
        return batches.ngroup().to_numpy()

    def split(self, data: Data) -> list[Split]:
        import numpy as np

        for option, least in (("folds", 1), ("gap", 0)):
            if (value := getattr(self, option)) < least:
                raise UserError(
                    f"validator.{option} must be at least {least}, not {value}.",
                    code="invalid_value",
                )
        date = self._days(data)
        days = np.unique(date[~np.isnat(date)])
        # As in scikit-learn's TimeSeriesSplit, the days that are left over go to the first period.
        length = max(len(days) // (self.folds + 1), 1)
        splits = []
        for start in range(len(days) - length, 0, -length)[: self.folds][::-1]:
            first, last = days[start], days[start + length - 1]
            train = np.flatnonzero((first - date) / np.timedelta64(1, "D") > self.gap)
            if len(train) > 1:
                test = np.flatnonzero((first <= date) & (date <= last))
                splits.append(concrete_bench.Split(train, test))
        if not splits:
            apart = f"more than validator.gap={self.gap} days " if self.gap else ""
            raise UserError(
                f"There are too few dates for by_date: {len(days)} day(s) of casting, from "
                f"{days[0]} to {days[-1]}. It needs two rows that were cast {apart}before those "
                "that it tests. Add more batches.",
                _BY_MIX,
                code="too_few_dates",
            )
        return splits

    def _days(self, data: Data) -> Any:
        """Return each row's day of casting, or raise UserError if the data set has no dates."""
        if data.date is None:
            raise UserError(
                "by_date needs the day on which each batch was cast, and this data set has none.",
                Remedy(
                    "If a column has the days, make that column the date",
                    {"update": True, "column": {"HEADER": "date"}},
                    "import",
                ),
                _BY_MIX,
                code="no_dates",
            )
        return data.date


@dataclass(frozen=True)
class External(Validator):
    """Train on one data set and test on another, named by validator.dataset."""

    name = "external"
    display_name = "Another table"
    dataset: str | None = None

    def extend(self, data: Data) -> Data:
        return concrete_bench.with_test_rows(data, self._other(data))

    def split(self, data: Data) -> list[Split]:
        return [concrete_bench.Split.testing(data.held_out)]

    def _other(self, data: Data) -> Data:
        """Load the test data set, with the same target as ``data``."""
        if not self.dataset:
            raise UserError(
                "external needs a data set to test on.",
                Remedy("Name one", {"validator.dataset": "NAME"}, "run"),
                code="no_test_data",
            )
        other = concrete_bench.load_dataset(self.dataset)
        if other.target != data.target:
            other = concrete_bench.load_dataset(self.dataset, target=data.target)
        return other


VALIDATORS = (ByMix, ByStudy, ByDate, KFold, Holdout, External)
