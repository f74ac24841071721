"""Predict new mixes with a stored run: for the command, Python and MLflow's model alike."""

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
    join_reasons,
    reasons_by_row,
)

_MOST_CAUSES = 20
_NEAR_OUTLIER = "the model set aside the result of the nearest tested mix"
_UNUSUAL_EARLY_RESULT = (
    "its early result is farther from the expected one than any tested batch's was"
)
_STATED_RATIO_SLACK = 0.03

# The tolerance on stored predictions, as a share of the largest. Single precision may round
# differently on another processor.
_SAME_ANSWER = 1e-4


class Predictor:
    """A run's final model, loaded once, with its intervals and its tested domain.

    ``Study.predictor`` returns one.

    Parameters
    ----------
    result : Result
        The run.
    notes : sequence of str, optional
        Notes to add to every answer.
    regressor : estimator, optional
        The run's fitted regressor, if it is loaded already.

    Attributes
    ----------
    result : Result
        The run.
    regressor : estimator
        The scikit-learn regressor, fitted on all the training rows. It checks nothing.
    tested : Data
        Those training rows.
    domain : TestedDomain
        Where those rows lie. ``domain.margins(X)`` gives a number for each limit.
    warnings : list of Note
        The reasons to doubt every answer, such as simulated data.

    Raises
    ------
    UserError
        If the model no longer gives the predictions that it gave when it was scored.

    Examples
    --------
    Predict a training mix at another age::

        import concrete_bench as cb

        predictor = cb.run_study(dataset="yeh", model="abrams").predictor()
        mixes = predictor.tested.X.head(1).assign(age=56)
        print(predictor.predict(mixes)[["predicted", "lower", "upper", "outside_domain"]])
    """

    def __init__(self, result: Result, notes: Sequence[str] = (), regressor: Any = None) -> None:
        # This imports scikit-learn, which a command that predicts nothing can do without.
        from concrete_bench.estimators import learned_levels

        self.result, self._notes = result, [Note.of(note) for note in notes]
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
        self.warnings += _check_model_unchanged(result, self.regressor, self.tested)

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

        If the table has an early result, such as ``7-day strength``, the predictions use it.

        Parameters
        ----------
        mixes : DataFrame, str or path-like
            The mixes, or a file of them.
        missing : sequence of str, optional
            Cell values that mean "not measured".
        decimal : {"point", "comma"}, optional
            The decimal mark. By default it is detected.
        encoding : str, optional
            The encoding of a text file. By default it is detected.
        lower_bound : float, optional
            A level from 0.5 to under 1, such as 0.95, at which to add a lower bound.

        Returns
        -------
        DataFrame
            A row for each mix, indexed as ``mixes`` is or by the file's lines, with the columns:

            - ``mix``: its name, if any mix has one.
            - ``predicted``, and the interval ``lower`` to ``upper`` if the run has intervals.
            - ``lower_bound``, if asked for: what that share of results should reach.
            - ``early_result`` and ``from_mix_alone``, if an early result was used: that
              result, and the prediction without it.
            - The same strengths in the file's own unit, if that is another.
            - ``outside_domain``: why the mix is outside the tested domain; empty if inside.
            - ``domain_margin``: its least margin, which is negative outside the domain.
            - ``nearest_tested``: the nearest training mixes, with their strengths.

            ``attrs["notes"]`` has the notes to bear in mind, and ``attrs["reading"]`` those of
            them that concern this table.

        Raises
        ------
        UserError
            If the table cannot be read, or the lower bound cannot be given. Also if any one mix is
            impossible, so that it is not overlooked.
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
        """Return the strength that a given share of each mix's results should reach.

        Parameters
        ----------
        X : DataFrame
            Mixes with the names and units of ``tested.X``. They are not checked as ``predict``
            checks them.
        level : float, default 0.95
            The share, from 0.5 to under 1.

        Returns
        -------
        Series
            The one-sided lower bounds, indexed as ``X`` is.

        Raises
        ------
        UserError
            If ``X`` lacks an input, the level is out of range, or the run has no intervals.
        """
        return self.bounds(X, level)[LOWER_BOUND]

    def bounds(self, X: pd.DataFrame, level: float | None = None) -> pd.DataFrame:
        """Return the predictions and their intervals, without the checks of ``predict``.

        Parameters
        ----------
        X : DataFrame
            Mixes with the names and units of ``tested.X``.
        level : float, optional
            A level from 0.5 to under 1, at which to add a lower bound.

        Returns
        -------
        DataFrame
            ``predicted``; ``lower`` and ``upper`` if the run has intervals; and ``lower_bound`` if
            a level is given. It is indexed as ``X`` is.

        Raises
        ------
        UserError
            If ``X`` lacks an input, or the lower bound cannot be given.
        """
        self._check_level(level)
        X = self.domain.completed(X)
        calibration, distance = self.result.record.calibration, self._remoteness(X)
        return bounds_table(self._strength(X), calibration, distance, level, X.index)

    def margins(self, X: pd.DataFrame) -> pd.DataFrame:
        """Return how far inside each limit of the tested domain each mix lies.

        Parameters
        ----------
        X : DataFrame
            Mixes with the names and units of ``tested.X``.

        Returns
        -------
        DataFrame
            The columns of ``domain.margins(X)``, which are negative outside a limit. One more is -1
            near a training mix whose results the model set aside as outliers, and 1 elsewhere.

        Raises
        ------
        UserError
            If ``X`` lacks an input.
        """
        X = self.domain.completed(X)
        is_doubtful = self._are_near_an_outlier(*self._space.nearest(X), X.index)
        return self.domain.margins(X).assign(**{_NEAR_OUTLIER: 1.0 - 2 * is_doubtful})

    def _check_level(self, level: float | None) -> None:
        """Raise UserError if a level is given and the run cannot give a lower bound at it."""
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
        """Return each mix's distance from the training data, which sets its interval's width.

        If the intervals were calibrated by mix, it is floored at the spacing of the closest
        training mixes, because hardly any error was observed at a shorter distance.
        """
        calibration = self.result.record.calibration
        by_batch = (
            calibration and calibration.shortfalls and calibration.shortfalls.counted_by != MIXES
        )
        least = 0.0 if by_batch else self.domain.neighbours.least_distance
        return np.maximum(self._space.distance(X, distances), least)

    def _strength(self, X: pd.DataFrame) -> Floats:
        return predict(self.regressor, X[self._inputs])

    def refuse_impossible(self, new: NewMixes) -> None:
        """Raise an error if any mix is impossible, or is at an age that the model cannot predict.

        ``predict`` calls this itself.

        Parameters
        ----------
        new : NewMixes
            The mixes, as they were read from a table.

        Raises
        ------
        UserError
            With each such mix's line and cause.
        """
        found = [impossibilities(new.X, self.tested, self._inputs, new.headers)]
        if new.ages is not None and self.tested.tested_age is not None:
            found.append(at_other_ages(new.ages, self.tested.tested_age))
        causes = join_reasons(found, new.X.index).loc[lambda causes: causes != ""]
        if len(causes):
            lines = [
                f"{mix_label(line, new.names[line])}: {cause}"
                for line, cause in causes.head(_MOST_CAUSES).items()
            ]
            trouble = "are impossible" if len(found[0]) else "cannot be answered"
            raise ImpossibleMixError(
                "\n  ".join([f"{len(causes)} mix(es) {trouble}:", *lines]), causes.to_dict()
            )

    def _answer(self, new: NewMixes, lower_level: float | None) -> tuple[pd.DataFrame, list[Note]]:
        """Return the table of ``predict``, and the notes on any early results."""
        X, unit = new.X, self._own_unit(new)
        distances, nearest = self._space.nearest(X)
        remoteness = pd.Series(self._remoteness(X, distances), X.index)
        calibration = self.result.record.calibration
        answers = bounds_table(
            self._strength(X), calibration, remoteness.to_numpy(), lower_level, X.index
        )
        beyond, notes = self._other_domain_flags(new, answers["predicted"]), list[Note]()
        beyond[_NEAR_OUTLIER] = self._are_near_an_outlier(distances, nearest, X.index)
        if new.early_results:
            alone = answers["predicted"]
            batches, notes = forecast_batches(
                self.result, X, alone, new.early_results, self._strength, remoteness, lower_level
            )
            if len(batches):
                beyond[_UNUSUAL_EARLY_RESULT] = batches["is_untested"].reindex(
                    X.index, fill_value=False
                )
                answers["from_mix_alone"] = alone
                answers.update(batches)
                answers["early_result"] = batches["early_result"].reindex(X.index, fill_value="")
        if unit.factor != 1:
            strengths = answers.select_dtypes("number") / unit.factor
            answers = answers.join(strengths.add_suffix(f" ({unit.symbol})"))
        if (new.names != "").any():
            answers.insert(0, "mix", new.names)

        margins = self.domain.limit_margins(X, distances)
        reasons = reasons_by_row(beyond)
        reasons += self.domain.reasons(X, margins, new.units)
        least = margins.min(axis=1)
        is_beyond = pd.DataFrame(beyond).any(axis=1)
        of_file = " of the file as it was" if self.result.superseded else ""
        answers = answers.assign(
            outside_domain=join_reasons(reasons, X.index),
            domain_margin=least.mask(is_beyond, least.clip(upper=-1)),
            nearest_tested=self.domain.neighbours.describe(X, nearest, unit, of_file),
        )
        return answers, notes

    def _are_near_an_outlier(self, distances: Floats, nearest: Ints, index: pd.Index) -> pd.Series:
        """Return which mixes are near a training mix whose every result was set aside.

        The model took those results for outliers, but they may be true.
        """
        data = self.result.data
        is_outlier = np.isin(np.arange(len(data)), self.result.record.rows_set_aside)[
            ~data.held_out
        ]
        has_no_other = np.bincount(self.tested.mix, ~is_outlier) == 0
        is_near = distances[:, 0] <= self.domain.neighbours.usual_distance
        return pd.Series(has_no_other[nearest[:, 0]] & is_near, index)

    def _other_domain_flags(self, new: NewMixes, predicted: pd.Series) -> dict[str, pd.Series]:
        """Return, by reason, which mixes are outside the domain in ways that no margin shows."""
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
        """Return the unit of the new file's results, or else that of the data set's file."""
        own = unit_in_file(new.strength_unit, self.tested.unit)
        theirs = self.tested.in_file.target_unit
        return own if own.factor != 1 else unit_in_file(theirs, self.tested.unit)

    @property
    def cautions(self) -> list[Note]:
        """The ``warnings``, why this run was chosen, and the notes on its data and its fits."""
        result = self.result
        found = [*self.warnings, *self._notes, *cautions_of([result])]
        if result.unchecked:
            message = f"Whether its data has changed could not be checked. {result.unchecked}"
            found.append(Note(message, "data_unchecked"))
        return found

    def _remarks(self, lower_level: float | None) -> list[Note]:
        """Return the notes for every answer: the cautions, and what the numbers mean."""
        result, level, found = self.result, self.result.spec.interval_level, self.cautions
        if self.tested.tested_age is not None:
            message = f"Every answer is for {self.tested.tested_age:g} days, the only age tested."
            found.append(Note(message, "single_age"))
        if self.tested.specimen:
            message = f"Every answer is for {self.tested.specimen} specimens."
            found.append(Note(message, "single_specimen"))
        if calibration := result.record.calibration:
            message = (
                f"The intervals aim to hold {level:.0%} of results, for mixes like the tested ones "
                f"and of the same materials. They come {calibration.method(level)}."
            )
            found.append(Note(message, "interval_method"))
            if lower_level is not None:
                message = (
                    f"The lower bounds aim to be reached by {100 * lower_level:g}% of results. "
                    f"They come {calibration.method(lower_level)}."
                )
                found.append(Note(message, "lower_bound_method"))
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


class ImpossibleMixError(UserError):
    """The error for mixes that cannot be predicted. ``causes`` says why, by each one's line."""

    def __init__(self, message: str, causes: Mapping[int, str]) -> None:
        super().__init__(message, code="impossible_mixes", lines=causes)
        self.causes = causes


def mix_label(line: int, name: str) -> str:
    """Return how a message names a mix: by its name, if it has one, and its line."""
    return f"{name} (line {line})" if name else f"line {line}"


def _check_model_unchanged(result: Result, regressor: Any, training: Data) -> list[Note]:
    """Return a note if the model's code or files have changed since the run was scored.

    Raise UserError if it no longer gives the predictions that were stored with the run.
    """
    known, name = result.record.known_answers, result.spec.model.name
    if known:
        then, rows = np.array([*known.values()]), training.X.iloc[[*known]]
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
    """Return whether the model's code, or a file that it read, has changed since the run."""
    if any(content_digest(path) != was for path, was in result.record.files_read.items()):
        return True
    if result.spec.model.name not in registry().names(Model):
        # A regressor from a script, which was saved only if it has no code of its own.
        return False
    return has_other_code(registry(), result.spec, result.request.versions)
