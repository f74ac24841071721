"""A run's predictions and intervals for one laboratory: one of its table's, or a new one."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench.arrays import Floats
from concrete_bench.columns import AGE
from concrete_bench.core.data.production import at_present_level
from concrete_bench.core.data.rows import Data
from concrete_bench.core.data.studies import NEW_STUDY, mixes_of_study, study_names
from concrete_bench.core.evaluation.calibrating import NEW_STUDY_PREDICTIONS
from concrete_bench.core.evaluation.fitting import predict, predict_unchecked
from concrete_bench.core.evaluation.intervals import BATCHES, FEWEST_MIXES, Calibration
from concrete_bench.core.store.result import PREDICTIONS, Result
from concrete_bench.errors import UserError
from concrete_bench.notes import Note, Remedy
from concrete_bench.prediction.ages import TestedAges
from concrete_bench.prediction.answers import LOWER_BOUND, bounds_table
from concrete_bench.prediction.domain import TestedDomain

NAME_A_STUDY = Remedy("If it is for one of the table's laboratories, name that", {"study": "NAME"})


@dataclass(frozen=True, eq=False)
class Laboratory:
    """A run's final model and its calibration, held to one study."""

    result: Result
    regressor: Any
    tested: Data
    domain: TestedDomain
    #: One of the table's studies, ``OWN_STUDY`` if it has none, or ``NEW_STUDY``.
    study: str

    @property
    def is_new(self) -> bool:
        """Whether training held no result of this laboratory."""
        return self.study == NEW_STUDY

    @property
    def is_one_of_several(self) -> bool:
        """Whether it is one of several studies in the table."""
        return self.study in self._studies

    @property
    def is_unallowed_for(self) -> bool:
        """Whether laboratories differ, and the run was stored before intervals allowed for that."""
        return self.result.record.knows_studies is None and bool(self._studies or self.is_new)

    @cached_property
    def _studies(self) -> list[str]:
        return study_names(self.tested)

    @property
    def _has_own_level(self) -> bool:
        return self.is_one_of_several and bool(self.result.record.knows_studies)

    @property
    def learns_from_others(self) -> bool:
        """Whether the model has this laboratory's results, and those of others apart from them."""
        is_pooled = self.result.spec.pool and self.result.record.knows_studies and not self.is_new
        return self._has_own_level or bool(is_pooled)

    @cached_property
    def ages(self) -> TestedAges:
        """The ages at which its intervals were seen to hold: its own, if it has its own level."""
        if not self._has_own_level:
            return self.domain.ages
        return TestedAges(self.tested.take(np.asarray(self.tested.study) == self.study))

    def lacks_the_age(self, X: pd.DataFrame) -> pd.Series:
        """Return which mixes are at an age that only other laboratories have tested."""
        ages = X.get(AGE, pd.Series(np.nan, X.index)).to_numpy()
        is_lacking = self.ages.are_untested(ages) & ~self.domain.ages.are_untested(ages)
        return pd.Series(is_lacking, X.index)

    @cached_property
    def calibration(self) -> Calibration | None:
        """The width of this laboratory's intervals; None if it has none."""
        record = self.result.record
        if self.is_new and not self.is_unallowed_for:
            return record.new_study_calibration
        if record.calibration and self._has_own_level:
            return record.calibration.for_level_from(mixes_of_study(self.tested, self.study))
        return record.calibration

    @property
    def held_out(self) -> pd.DataFrame | None:
        """The run's predictions for held-out rows of such laboratories, if they are at hand."""
        result = self.result
        is_as_new = self.is_new or not result.record.knows_studies
        if is_as_new and len(of_new := result.table(NEW_STUDY_PREDICTIONS)):
            return of_new
        is_fit = result.has(PREDICTIONS) and (self.calibration or not self.is_new)
        return result.predictions if is_fit else None

    @property
    def results(self) -> pd.Series:
        """The training rows' results at the present level; NaN for another known laboratory's."""
        present = at_present_level(self.tested, self.result.record.production_changes).y
        return present.where(self.tested.study == self.study) if self.is_one_of_several else present

    @property
    def are_set_aside(self) -> NDArray[np.bool_]:
        """Which training rows the model took for mistakes, and did not learn from."""
        data = self.result.data
        return np.isin(np.flatnonzero(~data.held_out), self.result.record.rows_set_aside)

    def predict(self, X: pd.DataFrame, is_checked: bool = True) -> Floats:
        """Return the predictions. If they are checked, raise UserError unless all are finite."""
        record = self.result.record
        study = self.study if record.knows_studies else None
        predict_with = predict if is_checked else predict_unchecked
        return predict_with(self.regressor, X[list(record.inputs)], study)

    def bounds(self, X: pd.DataFrame, level: float | None) -> pd.DataFrame:
        """Return the predictions, their intervals, and any lower bounds at ``level``."""
        table, ages = self._bounds(X, level), self.ages
        is_gaining = self.tested.target_property.with_age > 0 and AGE in self.result.record.inputs
        if not (self.calibration and is_gaining):
            return table
        if (is_untested := ages.are_untested(X[AGE].to_numpy())).any():
            names = list(table.filter(["lower", LOWER_BOUND]))
            own = table.loc[is_untested, names]
            assured = ages.assured(X[is_untested], lambda mixes: self._bounds(mixes, level)[names])
            lowered = np.maximum(own.to_numpy() - assured.to_numpy(), 0)
            table.loc[is_untested, names] = own.to_numpy() - lowered
            table.loc[is_untested, "upper"] += lowered[:, 0]
        return table

    def _bounds(self, X: pd.DataFrame, level: float | None) -> pd.DataFrame:
        return bounds_table(self.predict(X), self.calibration, self.remoteness(X), level, X.index)

    def remoteness(self, X: pd.DataFrame) -> Floats:
        """Return each mix's distance from the training mixes, which sets its interval's width.

        For a known laboratory, only its own mixes count. Unless the intervals were calibrated on
        later batches, the distance is floored at the spacing of the closest training mixes, because
        hardly any error was observed at a shorter one.
        """
        neighbours = self.domain.neighbours
        distance = neighbours.space.distance(X, self.study if self._has_own_level else None)
        shortfalls = self.calibration.shortfalls if self.calibration else None
        if shortfalls and shortfalls.counted_by == BATCHES:
            return distance
        return np.maximum(distance, neighbours.least_distance)

    def check_level(self, level: float | None) -> None:
        """Raise UserError if a level is given and there is no lower bound at it."""
        if level is None:
            return
        if not (isinstance(level, Real) and 0.5 <= level < 1):
            raise UserError(
                f"A lower bound's level cannot be {level}. It is the share of results that should "
                "reach the bound, from 0.5 to under 1, such as 0.95 for the 5% fractile.",
                code="invalid_value",
            )
        if self.calibration is None:
            cause = self.why_no_intervals().after("This run gives no lower bound: ")
            raise UserError(cause, code="no_intervals")
        if self.calibration.shortfalls is None:
            raise UserError(
                "This run was stored without what a lower bound needs. Run it again.",
                code="stored_without_bound",
            )

    def notes(self) -> list[Note]:
        """Return a note on which laboratory the answers are for, if there is a choice."""
        if self.is_unallowed_for:
            message = (
                "This run was stored by a release that did not tell laboratories apart, so its "
                "intervals may be far too narrow for any one of them. Run it again."
            )
            return [Note(message, "stored_without_studies")]
        if self.is_new:
            message = "The answers are for a new laboratory, of which no result is known."
            return [Note(message, "new_study", remedies=[NAME_A_STUDY] if self._studies else [])]
        if not self.is_one_of_several:
            return []
        if self._has_own_level:
            return [Note(f"The answers are for the laboratory of {self.study}.", "known_study")]
        message = (
            f"{self.result.spec.model.name} does not tell laboratories apart, so {self.study} gets "
            "the same answers as any other."
        )
        remedy = Remedy(
            "For answers of its own, run a model that does", {"model": "monotone"}, "run"
        )
        return [Note(message, "study_ignored", remedies=[remedy])]

    def interval_notes(self, lower_level: float | None) -> list[Note]:
        """Return notes on what the intervals and any lower bounds mean, or why there are none."""
        if not (calibration := self.calibration):
            return [self.why_no_intervals().after("No intervals: ")]
        level = self.result.spec.interval_level
        materials = "" if self.is_new else " and of the same materials"
        message = (
            f"The intervals aim to hold {level:.0%} of results, for mixes like the tested ones"
            f"{materials}. They come {calibration.method(level)}."
        )
        found = [Note(message, "interval_method")]
        if lower_level is not None:
            message = (
                f"The lower bounds aim to be reached by {100 * lower_level:g}% of results. "
                f"They come {calibration.method(lower_level)}."
            )
            found.append(Note(message, "lower_bound_method"))
        return found

    def why_no_intervals(self) -> Note:
        """Return the cause of there being no intervals, as the end of a sentence."""
        if self.is_new and (count := len(self._studies) or 1) < FEWEST_MIXES:
            cause = (
                f"it takes {FEWEST_MIXES} studies to tell how laboratories differ, and "
                f"{self.tested.name} has {count}."
            )
            return Note(cause, "no_intervals", (), [NAME_A_STUDY] if self._studies else [])
        if self.tested.mix_count < FEWEST_MIXES:
            return Note(f"they need {FEWEST_MIXES} mixes, and there are too few.", "no_intervals")
        remedies = [Remedy("Repeat the run on unseen mixes", {"validator": "by_mix"}, "run")]
        if not self.result.record.seen_mix_share and not self.result.data.held_out.any():
            return Note("too few mixes were tested for this run.", "no_intervals", (), remedies)
        remedies.append(Remedy("Or ask it for intervals", {"intervals": True}, "run"))
        return Note("its validator gave no errors to take them from.", "no_intervals", (), remedies)
