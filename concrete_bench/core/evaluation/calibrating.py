"""Find the held-out errors that calibrate intervals, for a known laboratory and for a new one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench.arrays import Floats
from concrete_bench.core.data.rows import Data
from concrete_bench.core.data.splits import Split, are_studies, grouped_folds
from concrete_bench.core.data.studies import are_of_new_studies, study_names
from concrete_bench.core.evaluation.intervals import (
    BATCHES,
    FEWEST_MIXES,
    MIXES,
    STUDIES,
    Calibration,
    MixSpace,
    calibrate,
)

CALIBRATION_FOLDS = 5
#: The table of a run's predictions for unseen studies, if its own folds hold out something less.
NEW_STUDY_PREDICTIONS = "new_study_predictions"


@dataclass(frozen=True)
class Calibrator:
    """Calibrates a model's intervals on its training rows.

    It takes the errors of the run's own folds where those are of the right kind, and otherwise
    cross-validates within the training rows.
    """

    training: Data
    fit_and_test: Callable[[Data, Split], Floats]
    #: The validator's label for each row.
    groups: NDArray[Any]
    seed: int
    level: float
    knows_studies: bool
    #: Any folds of these rows that tested unseen mixes or later batches, with the prediction
    #: and the remoteness of each test row.
    splits: Sequence[Split] = ()
    held_out: pd.DataFrame | None = None
    tests_later_batches: bool = False

    @cached_property
    def for_known_study(self) -> Calibration | None:
        """The intervals of a laboratory that is in training; None if its mixes are too few."""
        # A model that is not told the study takes every laboratory for a new one.
        if not self.knows_studies and self.for_new_study:
            return self.for_new_study
        errors, mix = self._own_errors.query("~is_new"), self.training.mix
        if self.tests_later_batches and len(errors):
            return self._calibrate(errors, self.groups, BATCHES)
        if errors.empty and self.training.mix_count >= FEWEST_MIXES:
            errors = self._cross_validate(self._units_within_studies()).query("~is_new")
        return self._calibrate(errors, mix, MIXES) or self.for_new_study

    @cached_property
    def for_new_study(self) -> Calibration | None:
        """The intervals of any other laboratory; None if the studies are too few."""
        if len(study_names(self.training)) < FEWEST_MIXES:
            return None
        assert self.training.study is not None
        return self._calibrate(self.new_study_errors, self.training.study, STUDIES)

    @cached_property
    def new_study_errors(self) -> pd.DataFrame:
        """The predictions for whole studies that training did not hold."""
        if len(errors := self._own_errors) and errors["is_new"].all():
            return errors
        assert self.training.study is not None
        return self._cross_validate(self.training.study)

    @cached_property
    def _own_errors(self) -> pd.DataFrame:
        if self.held_out is None:
            return pd.DataFrame({"is_new": np.zeros(0, bool)})
        return self._errors(self.splits, *self.held_out[["predicted", "remoteness"]].to_numpy().T)

    def _units_within_studies(self) -> NDArray[Any]:
        """Return the mixes, or any larger groups but studies that the validator holds out whole."""
        groups, data = pd.factorize(self.groups)[0], self.training
        are_larger = 0 < groups.max() < data.mix.max()
        return groups if are_larger and not are_studies(groups, data.study) else data.mix

    def _cross_validate(self, units: NDArray[Any]) -> pd.DataFrame:
        splits = grouped_folds(units, CALIBRATION_FOLDS, self.seed)
        predicted = [self.fit_and_test(self.training, split) for split in splits]
        space = MixSpace(self.training, list(self.training.X))
        remoteness = space.held_out_distances(splits, self.knows_studies)
        return self._errors(splits, np.concatenate(predicted), remoteness)

    def _errors(
        self, splits: Sequence[Split], predicted: Floats, remoteness: Floats
    ) -> pd.DataFrame:
        data, rows = self.training, np.concatenate([split.test for split in splits])
        return pd.DataFrame(
            {
                "row": rows,
                "fold": np.repeat(range(len(splits)), [len(split.test) for split in splits]),
                "observed": data.y.to_numpy()[rows],
                "predicted": predicted,
                "remoteness": remoteness,
                "is_new": np.concatenate([are_of_new_studies(data, split) for split in splits]),
            }
        )

    def _calibrate(
        self, errors: pd.DataFrame, units: NDArray[Any], counted_by: str
    ) -> Calibration | None:
        if errors.empty:
            return None
        observed, predicted, distance = errors[["observed", "predicted", "remoteness"]].to_numpy().T
        unit_of_row = pd.factorize(units)[0][errors["row"]]
        return calibrate(observed, predicted, unit_of_row, self.level, distance, counted_by)
