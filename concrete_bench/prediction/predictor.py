"""Predict new mixes with a stored run: for the command, Python and MLflow's model alike."""

from __future__ import annotations

import copy
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from concrete_bench.arrays import Floats, Ints
from concrete_bench.concrete.units import Unit, unit_in_file
from concrete_bench.core.data.studies import (
    NEW,
    NEW_STUDY,
    OWN_STUDY,
    find_study,
    study_key,
    study_names,
)
from concrete_bench.core.store.result import Result, cautions_of, production_notes, superseded_note
from concrete_bench.errors import UserError
from concrete_bench.importer.card import Decimal
from concrete_bench.importer.frames import table_of_new_mixes
from concrete_bench.importer.layout import Table, read_table
from concrete_bench.importer.new_mixes import NewMixes, read_new_mixes
from concrete_bench.importer.values import ColumnReader
from concrete_bench.notes import Note, python_notes
from concrete_bench.prediction.answers import LOWER_BOUND
from concrete_bench.prediction.domain import TestedDomain
from concrete_bench.prediction.early_forecast import forecast_batches
from concrete_bench.prediction.impossible import (
    at_other_ages,
    impossibilities,
    join_reasons,
    reasons_by_row,
)
from concrete_bench.prediction.laboratory import Laboratory
from concrete_bench.prediction.unchanged import check_model_unchanged

_MOST_CAUSES = 20
_NEAR_OUTLIER = "the model set aside the result of the nearest tested mix"
_OTHERS_AGE = "only other laboratories have tested at such an age"
_UNUSUAL_EARLY_RESULT = (
    "its early result is farther from the expected one than any tested batch's was"
)
_STATED_RATIO_SLACK = 0.03


class Predictor:
    """A run's final model, loaded once, with its intervals and its tested domain.

    ``Study.predictor`` returns one. Its answers are for one laboratory: the table's own or, if that
    has several studies, a new one. ``for_study`` chooses another.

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
    studies : list of str
        Their studies, if there are several.
    laboratory : Laboratory
        The laboratory that the answers are for. Its ``study`` is the label.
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
        self.studies = study_names(self.tested)
        own = OWN_STUDY if self.tested.study is None else self.tested.study[0]
        self.laboratory = self._laboratory(NEW_STUDY if self.studies else own)
        self._is_study_named = False
        self.warnings = production_notes(result)
        if result.request.simulated:
            self.warnings.append(Note("The model was fitted to SIMULATED data.", "simulated"))
        if result.superseded:
            self.warnings.append(superseded_note(result.superseded))
        self.warnings += check_model_unchanged(result, self.regressor, self.tested)

    def __repr__(self) -> str:
        return f"Predictor({self.result.name})"

    def for_study(self, study: str | None) -> Predictor:
        """Return a predictor whose every answer is for one laboratory.

        Parameters
        ----------
        study : str or None
            One of ``studies``, any part of a name that no other has, or ``"new"``. None changes
            nothing.

        Returns
        -------
        Predictor
            A copy, which shares the loaded model.

        Raises
        ------
        UserError
            If no study matches, or several do.
        """
        if study is None:
            return self
        chosen = copy.copy(self)
        chosen.laboratory = self._laboratory(find_study(self.tested, str(study)))
        chosen._is_study_named = True
        return chosen

    def _laboratory(self, study: str) -> Laboratory:
        return Laboratory(self.result, self.regressor, self.tested, self.domain, study)

    def predict(
        self,
        mixes: pd.DataFrame | Table | str | os.PathLike[str],
        missing: Sequence[str] = (),
        decimal: Decimal | None = None,
        encoding: str | None = None,
        lower_bound: float | None = None,
    ) -> pd.DataFrame:
        """Predict each row of a DataFrame or a file, whose columns are matched by name.

        If the table has an early result, such as ``7-day strength``, the predictions use it. If
        it has a column of studies and none was chosen, each row is predicted for its own.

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
            - ``study``: the laboratory that the answer is for, if the run has several.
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
        has_studies = bool(self.studies) and not self._is_study_named
        new = read_new_mixes(reader, self.tested, self._inputs, has_studies)
        self.refuse_impossible(new)
        studies = self._study_of_each(new, reader.notes)
        chosen = self.laboratory
        laboratories = [
            chosen if study == chosen.study else self._laboratory(study)
            for study in studies.unique()
        ]
        answers, of_batches = self._answer(new, studies, laboratories, lower_bound)
        if isinstance(mixes, pd.DataFrame):
            answers.index = mixes.index
        reading = [*reader.notes, *of_batches]
        notes = [*self._remarks(laboratories, lower_bound), *reading]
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
        self.laboratory.check_level(level)
        return self.laboratory.bounds(self.domain.completed(X), level)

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
            So is another, if any mix is at an age that only other laboratories have tested.

        Raises
        ------
        UserError
            If ``X`` lacks an input.
        """
        X = self.domain.completed(X)
        is_doubtful = self._are_near_an_outlier(*self._space.nearest(X), X.index)
        flags = {_NEAR_OUTLIER: is_doubtful}
        if (is_of_others := self.laboratory.lacks_the_age(X)).any():
            flags[_OTHERS_AGE] = is_of_others
        return self.domain.margins(X).assign(
            **{n: np.where(f, -1.0, 1.0) for n, f in flags.items()}
        )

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

    def _study_of_each(self, new: NewMixes, notes: list[Note]) -> pd.Series:
        """Return each mix's study, and add a note on those that the table does not have."""
        if new.studies is None:
            return pd.Series(self.laboratory.study, new.X.index)
        known = {study_key(name): name for name in self.studies}
        found = new.studies.map({name: known.get(study_key(name)) for name in new.studies.unique()})
        found = found.mask(new.studies.isin(self.studies), new.studies)
        unknown = new.studies[found.isna() & ~new.studies.map(study_key).isin([NEW, ""])]
        for name, rows in unknown.groupby(unknown, sort=False):
            message = f"'{name}' is no study of {self.tested.name}, and is taken for a new one"
            notes.append(Note(message, "layout", rows.index.tolist()))
        return found.fillna(NEW_STUDY)

    def _strengths(
        self, new: NewMixes, X: pd.DataFrame, laboratory: Laboratory, lower_level: float | None
    ) -> tuple[pd.DataFrame, list[Note]]:
        """Return one laboratory's answers for some of the mixes, and notes on any early results."""
        laboratory.check_level(lower_level)
        answers = laboratory.bounds(X, lower_level)
        alone = answers["predicted"].copy()
        batches, notes = forecast_batches(laboratory, X, alone, new.early_results, lower_level)
        if len(batches):
            answers["from_mix_alone"] = alone
            answers.update(batches)
            answers = answers.join(batches[["early_result", "is_untested"]])
        return answers, notes

    def _answer(
        self,
        new: NewMixes,
        studies: pd.Series,
        laboratories: Sequence[Laboratory],
        lower_level: float | None,
    ) -> tuple[pd.DataFrame, list[Note]]:
        """Return the table of ``predict``, and the notes on any early results."""
        X, unit = new.X, self._own_unit(new)
        parts = [
            self._strengths(new, X[studies == of.study], of, lower_level) for of in laboratories
        ]
        answers = pd.concat([table for table, _ in parts]).reindex(X.index)
        notes = list(dict.fromkeys(note for _, of_part in parts for note in of_part))
        distances, nearest = self._space.nearest(X)
        beyond = self._other_domain_flags(new, answers["predicted"])
        beyond[_NEAR_OUTLIER] = self._are_near_an_outlier(distances, nearest, X.index)
        lacking = (of.lacks_the_age(X[studies == of.study]) for of in laboratories)
        beyond[_OTHERS_AGE] = pd.concat(lacking).reindex(X.index)
        if "early_result" in answers:
            beyond[_UNUSUAL_EARLY_RESULT] = answers.pop("is_untested").eq(True)
            answers = answers.fillna({"early_result": "", "from_mix_alone": answers["predicted"]})
        if unit.factor != 1:
            strengths = answers.select_dtypes("number") / unit.factor
            answers = answers.join(strengths.add_suffix(f" ({unit.symbol})"))
        if self.studies:
            answers.insert(0, "study", studies.replace(NEW_STUDY, NEW))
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
        has_no_other = np.bincount(self.tested.mix, ~self.laboratory.are_set_aside) == 0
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

    def _remarks(self, laboratories: Sequence[Laboratory], lower_level: float | None) -> list[Note]:
        """Return the notes for every answer: the cautions, and what the numbers mean."""
        found = self.cautions
        # The column of studies says whom each answer is for, so one note serves all known ones.
        kinds = {laboratory.is_new: laboratory for laboratory in laboratories}.values()
        found += (note for laboratory in kinds for note in laboratory.notes())
        if len(laboratories) > 1:
            found = [note for note in found if note.code not in ("new_study", "known_study")]
        if self.tested.tested_age is not None:
            message = f"Every answer is for {self.tested.tested_age:g} days, the only age tested."
            found.append(Note(message, "single_age"))
        if self.result.record.production_changes:
            message = "The nearest tested results are as measured, and may be of the former level."
            found.append(Note(message, "former_level"))
        if self.tested.specimen:
            message = f"Every answer is for {self.tested.specimen} specimens."
            found.append(Note(message, "single_specimen"))
        found += (note for laboratory in kinds for note in laboratory.interval_notes(lower_level))
        return list(dict.fromkeys(found))


class ImpossibleMixError(UserError):
    """The error for mixes that cannot be predicted. ``causes`` says why, by each one's line."""

    def __init__(self, message: str, causes: Mapping[int, str]) -> None:
        super().__init__(message, code="impossible_mixes", lines=causes)
        self.causes = causes


def mix_label(line: int, name: str) -> str:
    """Return how a message names a mix: by its name, if it has one, and its line."""
    return f"{name} (line {line})" if name else f"line {line}"
