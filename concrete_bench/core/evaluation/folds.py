"""Tune, fit and predict each fold, then refit on all rows. No Hydra, no MLflow, no files."""

from __future__ import annotations

import math
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench.arrays import Floats, Ints
from concrete_bench.core.data.checks import collinear_groups
from concrete_bench.core.data.metadata import are_tested_later
from concrete_bench.core.data.production import (
    ProductionChange,
    at_present_level,
    find_changes,
    to_present_level,
)
from concrete_bench.core.data.rows import Data
from concrete_bench.core.data.splits import (
    Split,
    check_splits,
    grouped_folds,
    mixes_within_groups,
    seen_share,
)
from concrete_bench.core.data.studies import are_of_new_studies, mixes_of_study, study_names
from concrete_bench.core.estimator_model import EstimatorModel
from concrete_bench.core.evaluation.calibrating import NEW_STUDY_PREDICTIONS, Calibrator
from concrete_bench.core.evaluation.fitting import (
    FittedFold,
    fit,
    fit_and_test,
    knows_studies,
    permutation_importance,
    predict_rows,
)
from concrete_bench.core.evaluation.intervals import FEWEST_MIXES, Calibration, MixSpace
from concrete_bench.core.evaluation.objectives import InnerFolds, TrialCache
from concrete_bench.core.evaluation.scores import PREDICTION_COLUMNS
from concrete_bench.core.evaluation.specification import RunSpecification
from concrete_bench.core.interfaces import Metric, Model, Validator
from concrete_bench.core.registry import is_valid_name, registry
from concrete_bench.errors import UserError, one_line
from concrete_bench.notes import CAUTION, Note

if TYPE_CHECKING:
    from concrete_bench.core.evaluation.tuning import Search

FINAL = "final"
_MOST_LISTED = 8
# The rest of a run's time limit is kept for the final model and its intervals.
_SHARE_FOR_FOLDS = 0.8


@dataclass(frozen=True)
class Circumstances:
    """What an evaluation is given besides its settings, none of which is in a run's key."""

    progress: Callable[[str], None] = lambda _: None
    trials: TrialCache = field(default_factory=TrialCache)
    #: The seconds within which the run must end.
    time_limit: float | None = None
    #: Whether a failed trial ends the run, for a debugger to stop at.
    debug: bool = False


@dataclass(frozen=True)
class Evaluation:
    """A run that has been fitted and tested, and is not stored yet.

    Attributes
    ----------
    data : Data
        The rows as the model saw them, without dropped inputs.
    model : Model
        The plugin, with the options that tuning chose on all rows.
    regressor : estimator
        Its regressor, fitted on all rows.
    calibration, new_study_calibration : Calibration or None
        The final model's prediction intervals, if they could be calibrated: for a laboratory that
        is in the table, and for a new one.
    production_changes : tuple of ProductionChange
        Any steps in the level of dated results. The regressor was fitted at the present level.
    rows_set_aside : tuple of int
        The positions of the rows that the final model took for mistakes.
    seen_mix_share : float
        The share of test rows whose mix is also in their training rows.
    fit_seconds, predict_seconds : tuple of float
        The processor time that each fold took to tune and fit, and to predict its test rows.
    search : Search or None
        The final model's tuning, if it had any. Its ``study`` is Optuna's.
    is_cut_short : bool
        Whether ``time_limit`` ended a search before its last trial.
    tables : dict of str to DataFrame
        ``predictions``, ``training_predictions``, ``importance``, and any ``trials``,
        ``sensitivity_predictions`` and ``new_study_predictions``.
    notes : tuple of Note
        What the user should know about the fits.
    predictions : DataFrame
        Each held-out ``row``, with its ``fold``, ``mix``, ``observed`` and ``predicted``.

    Examples
    --------
    >>> import concrete_bench as cb
    >>> @cb.hookimpl
    ... def concrete_bench_after_run(run, folder):
    ...     run.predictions.nlargest(5, "predicted").to_csv(folder / "strongest.csv")
    """

    data: Data
    model: Model
    regressor: Any
    calibration: Calibration | None
    new_study_calibration: Calibration | None
    production_changes: tuple[ProductionChange, ...]
    rows_set_aside: tuple[int, ...]
    seen_mix_share: float
    fit_seconds: tuple[float, ...]
    predict_seconds: tuple[float, ...]
    search: Search | None
    is_cut_short: bool
    tables: dict[str, pd.DataFrame]
    notes: tuple[Note, ...]

    @property
    def predictions(self) -> pd.DataFrame:
        return self.tables["predictions"].copy()


def evaluate(
    spec: RunSpecification,
    data: Data,
    model: Model,
    validator: Validator,
    circumstances: Circumstances | None = None,
) -> Evaluation:
    """Tune, fit and test each fold, then fit the final model and calibrate its intervals."""
    splits = validator.split(data)
    check_splits(splits, data)
    # Mixes and folds come from all the inputs, so that dropping one changes nothing else.
    groups = np.asarray(validator.groups(data))
    model = model.blind_to(data.X)
    data = data.without(spec.drop)
    if isinstance(model, EstimatorModel):
        model = model.with_encoding_if_needed(data.X)
    circumstances = circumstances or Circumstances()
    runner = _FoldRunner(spec, data, model, groups, validator.seed, len(splits), circumstances)
    if isinstance(model, EstimatorModel) and model.encoded:
        note = "was given text as 0/1 columns, and gaps as the training rows' mean."
        runner.notes.append(Note(f"{model.name} {note}", "encoded"))
    for fold, split in enumerate(splits):
        runner.stage = f"fold {fold + 1} of {len(splits)}"
        runner.run_fold(fold, split)

    runner.stage = "final model"
    final = runner.fit(FINAL, np.flatnonzero(~data.held_out))
    notes, set_aside = runner.notes, final.rows_set_aside()
    notes += data.borrowed.notes if data.borrowed is not None else ()
    cautions = final.model.cautions(final.own_regressor)
    notes += (c if isinstance(c, Note) else Note(c, CAUTION) for c in cautions)
    if len(set_aside):
        notes.append(_set_aside_note(final.model, data.take(set_aside)))
    tables = {name: pd.concat(parts, ignore_index=True) for name, parts in runner.tables.items()}
    held_out, space = tables["predictions"], MixSpace(data, list(data.X))
    held_out["remoteness"] = space.held_out_distances(splits, final.knows_studies)
    if searches := runner.searches:
        from concrete_bench.core.evaluation.tuning import notes_on

        # The final model's trials come first, where a preview of the file shows them.
        ordered = sorted(searches, key=lambda search: search.fold != FINAL)
        tables["trials"] = pd.concat([search.table() for search in ordered], ignore_index=True)
        notes += notes_on(searches)
    share = seen_share(mixes_within_groups(data.mix, groups, data.study), splits)
    if share == 0 and (recurring := seen_share(data.mix, splits)):
        note = "of test rows share their recipe with another study or group in training."
        notes.append(Note(f"{recurring:.1%} {note}", "recurring_recipes"))

    known, new = _calibrate_final(runner, final, splits, tables, has_unseen_mixes=share == 0)
    return Evaluation(
        data=data,
        model=final.model,
        regressor=final.regressor,
        calibration=known,
        new_study_calibration=new,
        production_changes=final.changes,
        rows_set_aside=tuple(set_aside.tolist()),
        seen_mix_share=share,
        fit_seconds=tuple(runner.fit_seconds),
        predict_seconds=tuple(runner.predict_seconds),
        search=next((search for search in searches if search.fold == FINAL), None),
        is_cut_short=any(search.is_cut_short for search in searches),
        tables=tables,
        notes=tuple(dict.fromkeys(notes)),
    )


def _calibrate_final(
    runner: _FoldRunner,
    final: _Fit,
    splits: list[Split],
    tables: dict[str, pd.DataFrame],
    has_unseen_mixes: bool,
) -> tuple[Calibration | None, Calibration | None]:
    """Return the intervals for a known study and a new one, and add any further predictions."""
    data, held_out, calibrator = runner.data, tables["predictions"], None
    training = tables["training_predictions"]
    are_later = data.date is not None and are_tested_later(data.date, held_out, training)
    if (has_unseen_mixes or are_later) and not data.held_out.any():
        # The final model has no test rows, so it is calibrated on the folds' held-out errors.
        at_present = held_out["predicted"] * final.factors[held_out["row"]]
        calibrator = replace(
            runner.calibrator(final),
            splits=splits,
            held_out=held_out.assign(predicted=at_present),
            tests_later_batches=are_later,
        )
    if runner.spec.intervals and not (calibrator and calibrator.for_known_study):
        calibrator = runner.calibrator(final)
    if calibrator is None:
        return None, None
    if calibrator.for_new_study and not all(are_of_new_studies(data, s).all() for s in splits):
        of_new = calibrator.new_study_errors.drop(columns="is_new")
        tables[NEW_STUDY_PREDICTIONS] = of_new.assign(row=final.rows[of_new["row"]])
    return final.widened(calibrator.for_known_study), calibrator.for_new_study


def _run_checks(fold: FittedFold) -> dict[str, NDArray[np.bool_]]:
    """Call the hooks that check a fold, and return which test rows fail, by the check's name."""
    marks: dict[str, NDArray[np.bool_]] = {}
    taken, rows = {*PREDICTION_COLUMNS, *registry().names(Metric)}, len(fold.split.test)
    for hook in registry().hooks("concrete_bench_after_fold"):
        try:
            found = hook(fold=fold)
            if not isinstance(found, Mapping | None):
                raise UserError("A check returns a dict of its rows, by name.", code="wrong_type")
            for name, marked in (found or {}).items():
                if not is_valid_name(name) or name in taken or name in marks:
                    message = f"'{name}' is taken, or is no name of letters, digits and _."
                    raise UserError(message, code="invalid_name")
                if np.shape(marked) not in ((), (rows,)) or not np.isin(marked, (0, 1)).all():
                    message = f"'{name}' must be True or False for each of the {rows} test rows."
                    raise UserError(message, code="wrong_type")
                marks[name] = np.broadcast_to(np.asarray(marked, bool), rows)
        except Exception as error:
            message = f"The checks of {hook.source} failed: {one_line(error)}"
            raise UserError(message, code="check_failed") from error
    return marks


def _set_aside_note(model: Model, rows: Data) -> Note:
    """Return the note that lists the results that a model took for mistakes."""
    results = [f"{y:.4g} (line {line})" for y, line in zip(rows.y, rows.lines, strict=True)]
    listed = ", ".join(results[:_MOST_LISTED])
    if len(results) > _MOST_LISTED:
        listed += ", and more"
    return Note(
        f"{model.name} did not learn from {len(rows)} result(s) that the other rows contradict, "
        f"but they raise its errors and widen its intervals. "
        f"Check {rows.label(rows.target)}: {listed}.",
        "rows_set_aside",
        sorted(set(rows.lines)),
    )


@dataclass(frozen=True)
class _Fit:
    """A tuned model that was fitted on some rows, at the level that their production has now."""

    model: Model
    regressor: Any
    rows: Ints
    changes: tuple[ProductionChange, ...]
    #: All the rows, with each result times its factor to the present level.
    present: Data
    factors: Floats

    @property
    def own_regressor(self) -> Any:
        from concrete_bench.estimators import own_regressor

        return own_regressor(self.regressor)

    @property
    def knows_studies(self) -> bool:
        return knows_studies(self.regressor, self.present)

    def predict(self, rows: Ints) -> Floats:
        """Predict some rows, each at the level of the day when it was cast."""
        return predict_rows(self.regressor, self.present, rows) / self.factors[rows]

    def rows_set_aside(self) -> Ints:
        """Return the positions of the data set's own rows that the model took for mistakes."""
        places = self.model.rows_set_aside(self.own_regressor)
        return self.rows[[place for place in places if place < len(self.rows)]]

    def widened(self, calibration: Calibration | None) -> Calibration | None:
        """Return intervals that allow for a present level which rests on only a few batches."""
        if calibration is None or not self.changes:
            return calibration
        return calibration.for_level_from(self.changes[0].batches)


@dataclass
class _FoldRunner:
    """Evaluates one fold after another, collecting their tables and notes."""

    spec: RunSpecification
    data: Data
    model: Model
    groups: NDArray[Any]
    split_seed: int
    folds: int
    circumstances: Circumstances
    stage: str = ""
    started: float = field(default_factory=time.monotonic)
    searches: list[Search] = field(default_factory=list)
    tables: dict[str, list[pd.DataFrame]] = field(default_factory=lambda: defaultdict(list))
    notes: list[Note] = field(default_factory=list)
    fit_seconds: list[float] = field(default_factory=list)
    predict_seconds: list[float] = field(default_factory=list)

    def progress(self, step: str) -> None:
        self.circumstances.progress(f"{self.stage}, {step}")

    def run_fold(self, fold: int, split: Split) -> None:
        """Tune, fit, test and check one fold, and add its rows to ``tables``."""
        data, started = self.data, time.process_time()
        fitted = self.fit(fold, split.train)
        # Trials from an earlier run count, or a slow model would seem quick once it was resumed.
        saved = sum(search.saved_seconds for search in self.searches if search.fold == str(fold))
        self.fit_seconds.append((fitted_at := time.process_time()) - started + saved)
        held_out = self._predictions(fold, split.test, fitted)
        self.predict_seconds.append(time.process_time() - fitted_at)
        held_out |= {"mix": data.mix[split.test], "group": self.groups[split.test]}
        if self.spec.intervals:
            held_out |= self._intervals(fitted, split, held_out["predicted"])
        checked = FittedFold(data, split, fitted.regressor, held_out["predicted"].copy())
        self.tables["predictions"].append(pd.DataFrame(held_out | _run_checks(checked)))
        training = self._predictions(fold, split.train, fitted)
        self.tables["training_predictions"].append(pd.DataFrame(training))
        importance = permutation_importance(fitted.regressor, fitted.present, split, self.spec.seed)
        self.tables["importance"].append(importance)
        if self.spec.sensitivity:
            self._refit_without_each_input(fold, split, fitted)

    def fit(self, fold: int | str, rows: Ints) -> _Fit:
        """Look for changes in production, tune and fit, all on ``rows`` alone."""
        changes = find_changes(self.data, rows)
        present, factors = (
            at_present_level(self.data, changes),
            to_present_level(self.data, changes),
        )
        model = self._tuned_model(fold, present, rows)
        self.progress("fitting")
        regressor = fit(model, self.spec.seed, present, rows, self.spec.study_as_input)
        return _Fit(model, regressor, rows, changes, present, factors)

    def _refit(self, fitted: _Fit, data: Data, split: Split) -> Floats:
        """Fit a tuned model again, on a split of other rows or inputs, and predict its test."""
        return fit_and_test(fitted.model, self.spec.seed, data, split, self.spec.study_as_input)

    def _tuned_model(self, fold: int | str, data: Data, rows: Ints) -> Model:
        """Return the model with its options tuned on ``rows`` alone, and record the trials."""
        if not self.spec.searched:
            return self.model
        if len(np.unique(self.groups[rows])) < 2:
            self.notes.append(
                Note("Too few mixes or studies to tune: the defaults were used.", "not_tuned")
            )
            return self.model
        from concrete_bench.core.evaluation.tuning import Search

        splits = grouped_folds(self.groups[rows], self.spec.tuning.folds, self.split_seed)
        inner, given = (
            InnerFolds(self.model, self.spec, data.take(rows), splits),
            self.circumstances,
        )
        search = Search(
            str(fold), inner, given.trials, self.progress, self._deadline(), given.debug
        )
        self.searches.append(search)
        return search.run()

    def _deadline(self) -> float:
        """Return when the next search must end, for those that are left to share the time limit."""
        end = self.started + _SHARE_FOR_FOLDS * (self.circumstances.time_limit or math.inf)
        now, done = time.monotonic(), len(self.searches)
        # Each fold that is left needs as long as the earlier ones did besides their searches.
        own_fits = (now - self.started - sum(s.seconds for s in self.searches)) / max(done, 1)
        return now + (end - now) / (self.folds + 1 - done) - own_fits

    def calibrator(self, fitted: _Fit) -> Calibrator:
        """Return what calibrates a fit's intervals by cross-validation within its rows."""

        def refit(training: Data, split: Split) -> Floats:
            self.progress("calibrating intervals")
            return self._refit(fitted, training, split)

        training = fitted.present.take(fitted.rows)
        if self.spec.intervals and (count := training.mix_count) < FEWEST_MIXES:
            needed = f"intervals need {FEWEST_MIXES} training mixes"
            self.notes.append(
                Note(f"Too few mixes: {needed}, and a fit here has {count}.", "no_intervals")
            )
        settings = self.split_seed, self.spec.interval_level, fitted.knows_studies
        return Calibrator(training, refit, self.groups[fitted.rows], *settings)

    def _intervals(self, fitted: _Fit, split: Split, predicted: Floats) -> dict[str, Floats]:
        """Return the ends of the test rows' intervals, each for its own laboratory, if all have."""
        calibrator, X = self.calibrator(fitted), self.data.X.iloc[split.test]
        training, factors = calibrator.training, fitted.factors[split.test]
        space, known = MixSpace(training, list(X)), study_names(training)
        has_studies = self.data.study is not None and bool(known)
        studies = np.asarray(self.data.study)[split.test] if has_studies else np.full(len(X), "")
        ends = np.empty((2, len(X)))
        for study in np.unique(studies):
            is_new = has_studies and study not in known
            own = study if study in known and fitted.knows_studies else None
            calibration = (
                calibrator.for_new_study if is_new else fitted.widened(calibrator.for_known_study)
            )
            if calibration is None:
                return {}
            if own is not None:
                calibration = calibration.for_level_from(mixes_of_study(training, own))
            rows = studies == study
            distance = space.distance(X[rows], own)
            ends[:, rows] = calibration.bounds((predicted * factors)[rows], distance)
        return dict(zip(("lower", "upper"), ends / factors, strict=True))

    def _predictions(self, fold: int, rows: Ints, fitted: _Fit) -> dict[str, Any]:
        observed = self.data.y.to_numpy()[rows]
        return {"row": rows, "fold": fold, "observed": observed, "predicted": fitted.predict(rows)}

    def _refit_without_each_input(self, fold: int, split: Split, fitted: _Fit) -> None:
        """Record a fold's predictions without each input, and without each collinear group."""
        X = self.data.X
        # Dropping one of several collinear inputs shows nothing: the others still carry it.
        for names in [*([name] for name in X), *collinear_groups(X)]:
            if len(names) == X.shape[1]:
                continue
            without = " + ".join(names)
            self.progress(f"without {without}")
            reduced = fitted.present.without(names)
            try:
                predicted = self._refit(fitted, reduced, split)
            except ValueError as error:
                self.notes.append(Note(f"No fit without {without}: {one_line(error)}", "no_fit"))
                predicted = np.full(len(split.test), np.nan)
            observed = self.data.y.to_numpy()[split.test]
            facts = {"without": without, "row": split.test, "fold": fold, "observed": observed}
            self.tables["sensitivity_predictions"].append(
                pd.DataFrame(facts | {"predicted": predicted / fitted.factors[split.test]})
            )
