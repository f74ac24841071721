"""Answer for new mixes with a stored run. The command, Python and MLflow's model all come here."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from concrete_bench.arrays import Floats, Ints
from concrete_bench.concrete.units import Unit, unit_in_file
from concrete_bench.core.data.rows import Data
from concrete_bench.core.evaluation.fitting import predict
from concrete_bench.core.evaluation.intervals import FEWEST_MIXES, MIXES
from concrete_bench.core.interfaces import Model
from concrete_bench.core.registry import registry
from concrete_bench.core.store.files_read import content_digest
from concrete_bench.core.store.keys import has_other_code
from concrete_bench.core.store.result import Result, cautions_of, superseded_note
from concrete_bench.errors import UserError, one_line
from concrete_bench.importer.card import Decimal
from concrete_bench.importer.frames import table_of_new_mixes
from concrete_bench.importer.layout import Table, read_table
from concrete_bench.importer.new_mixes import NewMixes, read_new_mixes
from concrete_bench.importer.values import ColumnReader
from concrete_bench.notes import Note, Remedy, python_notes
from concrete_bench.prediction.answers import LOWER_BOUND, bounds_table
from concrete_bench.prediction.domain import TestedDomain
from concrete_bench.prediction.early_forecast import forecast_batches
from concrete_bench.prediction.impossible import (
    at_other_ages,
    impossibilities,
    joined,
    where_marked,
)

_MOST_CAUSES = 20
_DISBELIEVED = "the model set aside the result of the nearest tested mix"
_STRANGE_RESULT = "its early result is farther from the expected one than any tested batch's was"
_STATED_RATIO_SLACK = 0.03

# As a share of the largest answer. Single precision may round otherwise on another processor.
_SAME_ANSWER = 1e-4


class ImpossibleMixError(UserError):
    """Some mixes can have no answer. ``causes`` says why, by each one's line."""

    def __init__(self, message: str, causes: Mapping[int, str]) -> None:
        super().__init__(message, code="impossible_mixes", lines=causes)
        self.causes = causes


class Predictor:
    """A run's final model, loaded once, with its intervals and its tested domain.

    Attributes
    ----------
    result : The run.
    regressor : Its scikit-learn regressor, fitted on all rows.
    tested : Those rows.
    domain : Where they lie; ``domain.margins(X)`` gives a number for each limit.
    warnings : What casts doubt on every answer.
    """

    def __init__(self, result: Result, notes: Sequence[str] = (), regressor: Any = None) -> None:
        """``notes`` go with every answer. Give the ``regressor`` if it is loaded already."""
        # It brings scikit-learn, which a command that predicts nothing can do without.
        from concrete_bench.estimators import learned_levels

        self.result, self._notes = result, list(notes)
        self.regressor = result.model() if regressor is None else regressor
        self.tested = result.data.take(~result.data.held_out)
        self._inputs = list(result.record.inputs)
        levels = learned_levels(self.regressor, self.tested.X[self._inputs])
        self.domain = TestedDomain(self.tested, self._inputs, levels)
        self._space = self.domain.neighbours.space
        self.warnings: list[Note] = []
        if result.request.simulated:
            self.warnings.append(Note("The model was fitted to SIMULATED data.", "simulated"))
        if result.superseded:
            self.warnings.append(superseded_note(result.superseded))
        self.warnings += check_code(result, self.regressor, self.tested)

    def __repr__(self) -> str:
        return f"Predictor({self.result.name})"

    def predict(
        self,
        mixes: pd.DataFrame | Table | str | os.PathLike[str],
        missing: Sequence[str] = (),
        decimal: Decimal | None = None,
        encoding: str | None = None,
        lower_bound: float | None = None,
    ) -> pd.DataFrame:
        """Predict each row of a DataFrame or a file, whose columns are matched by name.

        The answer has the ``mix``'s name, if it has one; ``predicted``; ``lower`` and ``upper`` if
        the run has intervals; those three in the file's own unit, if that is another;
        ``outside_domain``, which is empty for a mix that is inside; ``domain_margin``, which is
        negative for one that is not; and ``nearest_tested``. Its index is the DataFrame's, or the
        file's lines. ``attrs["notes"]`` says what to bear in mind, and ``attrs["reading"]`` holds
        those notes that concern this table. One impossible mix refuses all, so that none is
        overlooked.

        With a level such as 0.95 for ``lower_bound``, a column of that name gives what that share
        of results should reach. If the table has an early result, such as ``7-day strength``, the
        answers use it; ``early_result`` says so, and ``from_mix_alone`` is the answer without it.
        """
        self._check_level(lower_bound)
        if isinstance(mixes, pd.DataFrame):
            table = table_of_new_mixes(mixes, self.tested)
        elif isinstance(mixes, Table):
            table = mixes
        elif isinstance(mixes, str | os.PathLike):
            table = read_table(Path(mixes), encoding=encoding, are_to_predict=True)
        else:
            raise UserError(
                "Give the mixes as a DataFrame with named columns, or as a file.", code="wrong_type"
            )
        reader = ColumnReader(table, tuple(missing), decimal, notes=list(table.notes))
        new = read_new_mixes(reader, self.tested, self._inputs)
        self.refuse_impossible(new)
        answers, of_batches = self._answer(new, lower_bound)
        if isinstance(mixes, pd.DataFrame):
            answers.index = mixes.index
        reading = [*reader.notes, *of_batches]
        notes = [*self._remarks(lower_bound), *reading]
        answers.attrs = {"notes": python_notes(notes), "reading": python_notes(reading)}
        return answers

    def lower_bound(self, X: pd.DataFrame, level: float = 0.95) -> pd.Series:
        """Give the strength that this share of results should reach.

        ``X`` has the data set's own names and units, and is not checked as ``predict`` checks it.
        """
        return self.bounds(X, level)[LOWER_BOUND]

    def bounds(self, X: pd.DataFrame, level: float | None = None) -> pd.DataFrame:
        """Give the numbers of ``predict`` alone, for an ``X`` as ``lower_bound`` takes it."""
        self._check_level(level)
        X = self.domain.completed(X)
        calibration, distance = self.result.record.calibration, self._remoteness(X)
        return bounds_table(self._strength(X), calibration, distance, level, X.index)

    def margins(self, X: pd.DataFrame) -> pd.DataFrame:
        """Give the domain's margins, and one that is -1 beside a mix which the model set aside."""
        X = self.domain.completed(X)
        is_doubtful = self._are_like_a_mix_set_aside(*self._space.nearest(X), X.index)
        return self.domain.margins(X).assign(**{_DISBELIEVED: 1.0 - 2 * is_doubtful})

    def _check_level(self, level: float | None) -> None:
        if level is None:
            return
        if not (isinstance(level, Real) and 0.5 <= level < 1):
            raise UserError(
                f"A lower bound's level cannot be {level}. It is the share of results that should "
                "reach the bound, from 0.5 to under 1, such as 0.95 for the 5% fractile.",
                code="invalid_value",
            )
        if (calibration := self.result.record.calibration) is None:
            raise UserError(
                self._why_no_intervals().after("This run gives no lower bound: "),
                code="no_intervals",
            )
        if calibration.shortfalls is None:
            raise UserError(
                "This run was stored without what a lower bound needs. Run it again.",
                code="stored_without_bound",
            )

    def _remoteness(self, X: pd.DataFrame, distances: Floats | None = None) -> Floats:
        """No error was seen nearer to a tested mix than another lies, so none is taken as less."""
        calibration = self.result.record.calibration
        by_batch = (
            calibration and calibration.shortfalls and calibration.shortfalls.counted_by != MIXES
        )
        least = 0.0 if by_batch else self.domain.neighbours.least_distance
        return np.maximum(self._space.remoteness(X, distances), least)

    def _strength(self, X: pd.DataFrame) -> Floats:
        return predict(self.regressor, X[self._inputs])

    def refuse_impossible(self, new: NewMixes) -> None:
        found = [impossibilities(new.X, self.tested, self._inputs, new.headers)]
        if new.ages is not None and self.tested.tested_age is not None:
            found.append(at_other_ages(new.ages, self.tested.tested_age))
        causes = joined(found, new.X.index).loc[lambda causes: causes != ""]
        if len(causes):
            lines = [
                f"{mix_label(line, new.names[line])}: {cause}"
                for line, cause in causes.head(_MOST_CAUSES).items()
            ]
            trouble = "are impossible" if len(found[0]) else "cannot be answered"
            raise ImpossibleMixError(
                "\n  ".join([f"{len(causes)} mix(es) {trouble}:", *lines]), causes.to_dict()
            )

    def _answer(self, new: NewMixes, lower_level: float | None) -> tuple[pd.DataFrame, list[str]]:
        X, unit = new.X, self._own_unit(new)
        distances, nearest = self._space.nearest(X)
        remoteness = pd.Series(self._remoteness(X, distances), X.index)
        calibration = self.result.record.calibration
        answers = bounds_table(
            self._strength(X), calibration, remoteness.to_numpy(), lower_level, X.index
        )
        beyond, notes = self._beyond_the_inputs(new, answers["predicted"]), list[str]()
        beyond[_DISBELIEVED] = self._are_like_a_mix_set_aside(distances, nearest, X.index)
        if new.early_results:
            alone = answers["predicted"]
            batches, notes = forecast_batches(
                self.result, X, alone, new.early_results, self._strength, remoteness, lower_level
            )
            if len(batches):
                beyond[_STRANGE_RESULT] = batches["is_untested"].reindex(X.index, fill_value=False)
                answers["from_mix_alone"] = alone
                answers.update(batches)
                answers["early_result"] = batches["early_result"].reindex(X.index, fill_value="")
        if unit.factor != 1:
            strengths = answers.select_dtypes("number") / unit.factor
            answers = answers.join(strengths.add_suffix(f" ({unit.symbol})"))
        if (new.names != "").any():
            answers.insert(0, "mix", new.names)

        margins = self.domain.limit_margins(X, distances)
        reasons = where_marked(beyond)
        reasons += self.domain.reasons(X, margins, new.units)
        least = margins.min(axis=1)
        is_beyond = pd.DataFrame(beyond).any(axis=1)
        of_file = " of the file as it was" * bool(self.result.superseded)
        answers = answers.assign(
            outside_domain=joined(reasons, X.index),
            domain_margin=least.mask(is_beyond, least.clip(upper=-1)),
            nearest_tested=self.domain.neighbours.describe(X, nearest, unit, of_file),
        )
        return answers, notes

    def _are_like_a_mix_set_aside(
        self, distances: Floats, nearest: Ints, index: pd.Index
    ) -> pd.Series:
        """A mix whose every result was taken for a mistake may truly be as it was measured."""
        data = self.result.data
        is_wrong = np.isin(np.arange(len(data)), self.result.record.rows_set_aside)[~data.held_out]
        has_no_other = np.bincount(self.tested.mix, ~is_wrong) == 0
        is_near = distances[:, 0] <= self.domain.neighbours.usual_distance
        return pd.Series(has_no_other[nearest[:, 0]] & is_near, index)

    def _beyond_the_inputs(self, new: NewMixes, predicted: pd.Series) -> dict[str, pd.Series]:
        found = dict(new.untested)
        if new.ages is not None and self.tested.tested_age is None:
            found["the age of the tested specimens is not known"] = new.ages.notna()
        if new.water_binder is not None:
            own = self.domain.water_binder(new.X)
            is_off = (new.water_binder - own).abs() > _STATED_RATIO_SLACK * own
            found["its stated w/b is not that of its amounts, which the model goes by"] = is_off
        found["the model gives less than nothing"] = (predicted < 0) & (self.tested.y.min() >= 0)
        return found

    def _own_unit(self, new: NewMixes) -> Unit:
        """That of the new file's own results, or else that of the data set's file."""
        own = unit_in_file(new.strength_unit, self.tested.unit)
        theirs = self.tested.in_file.target_unit
        return own if own.factor != 1 else unit_in_file(theirs, self.tested.unit)

    @property
    def cautions(self) -> list[str]:
        """The warnings, why this run was chosen, and what its data and its fits have to say."""
        result = self.result
        found = [*self.warnings, *self._notes, *cautions_of([result])]
        if result.unchecked:
            found.append(f"Whether its data has changed could not be checked. {result.unchecked}")
        return found

    def _remarks(self, lower_level: float | None) -> list[str]:
        result, level, found = self.result, self.result.spec.interval_level, self.cautions
        if self.tested.tested_age is not None:
            found.append(
                f"Every answer is for {self.tested.tested_age:g} days, the only age tested."
            )
        if self.tested.specimen:
            found.append(f"Every answer is for {self.tested.specimen} specimens.")
        if calibration := result.record.calibration:
            found.append(
                f"The intervals aim to hold {level:.0%} of results, for mixes like the tested ones "
                f"and of the same materials. They come {calibration.method(level)}."
            )
            if lower_level is not None:
                found.append(
                    f"The lower bounds aim to be reached by {100 * lower_level:g}% of results. "
                    f"They come {calibration.method(lower_level)}."
                )
        else:
            found.append(self._why_no_intervals().after("No intervals: "))
        return found

    def _why_no_intervals(self) -> Note:
        if self.tested.mix_count < FEWEST_MIXES:
            return Note(f"they need {FEWEST_MIXES} mixes, and there are too few.", "no_intervals")
        remedies = [Remedy("Repeat the run on unseen mixes", {"validator": "by_mix"}, "run")]
        if not self.result.record.seen_mix_share and not self.result.data.held_out.any():
            return Note("too few mixes were tested for this run.", "no_intervals", (), remedies)
        remedies.append(Remedy("Or ask it for intervals", {"intervals": True}, "run"))
        return Note("its validator gave no errors to take them from.", "no_intervals", (), remedies)


def mix_label(line: int, name: str) -> str:
    return f"{name} (line {line})" if name else f"line {line}"


def check_code(result: Result, regressor: Any, tested: Data) -> list[Note]:
    """Refuse a model whose answers have changed, and remark on one whose code or files have."""
    known, name = result.record.known_answers, result.spec.model.name
    if known:
        then, rows = np.array([*known.values()]), tested.X.iloc[[*known]]
        try:
            now = predict(regressor, rows[list(result.record.inputs)])
            is_same, cause = np.allclose(now, then, 0, _SAME_ANSWER * np.abs(then).max()), ""
        except Exception as error:
            is_same, cause = False, f" ({one_line(error)[:200]})"
        if not is_same:
            raise UserError(
                f"The model of {result.name} no longer gives the answers that it gave when it "
                f"was scored{cause}: its code or its files have changed. Run it again.",
                code="model_changed",
            )
    if not _has_changed(result):
        return []
    checked = f"It gives the same answers for {len(known)} of its rows, but may not for others."
    message = (
        f"The code or the files of {name} have changed since this run was scored. "
        f"{checked if known else 'Its answers may have changed too.'} Run it again to be sure."
    )
    return [Note(message, "code_changed")]


def _has_changed(result: Result) -> bool:
    if any(content_digest(path) != was for path, was in result.record.files_read.items()):
        return True
    if result.spec.model.name not in registry().names(Model):
        # A regressor from a script, which was saved only if it has no code of its own.
        return False
    return has_other_code(registry(), result.spec, result.request.versions)
