"""Tune, fit and predict each fold, then refit on all rows. No Hydra, no MLflow, no files."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench.arrays import Ints
from concrete_bench.core.data.checks import collinear_groups
from concrete_bench.core.data.metadata import are_tested_later
from concrete_bench.core.data.rows import Data
from concrete_bench.core.data.splits import (
    Split,
    check_splits,
    grouped_folds,
    mixes_within_groups,
    seen_share,
)
from concrete_bench.core.estimator_model import EstimatorModel
from concrete_bench.core.evaluation.fitting import (
    FittedFold,
    fit,
    fit_and_test,
    permutation_importance,
    predict,
)
from concrete_bench.core.evaluation.intervals import (
    BATCHES,
    FEWEST_MIXES,
    MIXES,
    Calibration,
    MixSpace,
    calibrate,
)
from concrete_bench.core.evaluation.scores import PREDICTION_COLUMNS
from concrete_bench.core.evaluation.specification import RunSpecification
from concrete_bench.core.interfaces import Metric, Model, Validator
from concrete_bench.core.registry import is_valid_name, registry
from concrete_bench.errors import UserError, one_line
from concrete_bench.notes import CAUTION, Note

CALIBRATION_FOLDS = 5
FINAL = "final"
_MOST_LISTED = 8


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
    calibration : Calibration or None
        The final model's prediction intervals, if they could be calibrated.
    rows_set_aside : tuple of int
        The positions of the rows that the final model took for mistakes.
    seen_mix_share : float
        The share of test rows whose mix is also in their training rows.
    tables : dict of str to DataFrame
        ``predictions``, ``training_predictions``, ``importance``, and any ``trials`` and
        ``sensitivity_predictions``.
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
    rows_set_aside: tuple[int, ...]
    seen_mix_share: float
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
    progress: Callable[[str], None] = lambda _: None,
) -> Evaluation:
    """Tune, fit and test each fold, then fit the final model and calibrate its intervals."""
    splits = validator.split(data)
    check_splits(splits, data.held_out)
    # Mixes and folds come from all the inputs, so that dropping one changes nothing else.
    groups = np.asarray(validator.groups(data))
    model = model.blind_to(data.X)
    data = data.without(spec.drop)
    if isinstance(model, EstimatorModel):
        model = model.with_encoding_if_needed(data.X)
    runner = _FoldRunner(spec, data, model, groups, validator.seed, progress)
    if isinstance(model, EstimatorModel) and model.encoded:
        note = "was given text as 0/1 columns, and gaps as the training rows' mean."
        runner.notes.append(Note(f"{model.name} {note}", "encoded"))
    for fold, split in enumerate(splits):
        runner.stage = f"fold {fold + 1} of {len(splits)}"
        runner.run_fold(fold, split)

    runner.stage = "final model"
    rows = np.flatnonzero(~data.held_out)
    final = runner.tuned_model(FINAL, rows)
    regressor = fit(final, spec.seed, data, rows)
    runner.notes += (
        c if isinstance(c, Note) else Note(c, CAUTION) for c in final.cautions(regressor)
    )
    if len(set_aside := rows[list(final.rows_set_aside(regressor))]):
        runner.notes.append(_set_aside_note(final, data.take(set_aside)))
    tables = {name: pd.concat(parts, ignore_index=True) for name, parts in runner.tables.items()}
    tables["predictions"]["remoteness"] = MixSpace(data, list(data.X)).held_out_distances(splits)
    if "trials" in tables:
        runner.notes += _failed_trial_notes(model, tables["trials"])
    share = seen_share(mixes_within_groups(data.mix, groups, data.study), splits)
    if share == 0 and (recurring := seen_share(data.mix, splits)):
        note = "of test rows share their recipe with another study or group in training."
        runner.notes.append(Note(f"{recurring:.1%} {note}", "recurring_recipes"))
    held_out, days = tables["predictions"], data.date
    are_later = days is not None and are_tested_later(
        days, held_out, tables["training_predictions"]
    )
    calibration = None
    if (share == 0 or are_later) and not data.held_out.any():
        # The final model has no test rows, so it is calibrated on the folds' held-out errors.
        observed, predicted, distance = (
            held_out[["observed", "predicted", "remoteness"]].to_numpy().T
        )
        units, counted_by = (held_out["group"], BATCHES) if are_later else (held_out["mix"], MIXES)
        calibration = calibrate(
            observed, predicted, units.to_numpy(), spec.interval_level, distance, counted_by
        )
    if calibration is None and spec.intervals:
        calibration = runner.calibrate(final, rows)
    set_aside_rows, notes = tuple(set_aside.tolist()), tuple(dict.fromkeys(runner.notes))
    return Evaluation(data, final, regressor, calibration, set_aside_rows, share, tables, notes)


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


def _failed_trial_notes(model: Model, trials: pd.DataFrame) -> list[Note]:
    """Return a note on how many tuning trials failed and why, if any did."""
    causes = trials.loc[trials["state"] == "fail", "cause"]
    if causes.empty:
        return []
    commonest = causes.value_counts().index[0].rstrip(".") or "no finite error"
    count = f"{len(causes)} of {len(trials)} tuning trials of {model.name} failed"
    return [Note(f"{count}. The commonest cause: {commonest}.", "failed_trials")]


@dataclass
class _FoldRunner:
    """Evaluates one fold after another, collecting their tables and notes."""

    spec: RunSpecification
    data: Data
    model: Model
    groups: NDArray[Any]
    split_seed: int
    report_progress: Callable[[str], None]
    stage: str = ""
    tables: dict[str, list[pd.DataFrame]] = field(default_factory=lambda: defaultdict(list))
    notes: list[Note] = field(default_factory=list)

    def progress(self, step: str) -> None:
        self.report_progress(f"{self.stage}, {step}")

    def run_fold(self, fold: int, split: Split) -> None:
        """Tune, fit, test and check one fold, and add its rows to ``tables``."""
        data, seed = self.data, self.spec.seed
        model = self.tuned_model(fold, split.train)
        self.progress("fitting")
        regressor = fit(model, seed, data, split.train)
        held_out = self._predictions(fold, split.test, regressor)
        held_out |= {"mix": data.mix[split.test], "group": self.groups[split.test]}
        if self.spec.intervals and (calibration := self.calibrate(model, split.train)):
            space = MixSpace(data.take(split.train), list(data.X))
            distance = space.distance(data.X.iloc[split.test])
            held_out["lower"], held_out["upper"] = calibration.bounds(
                held_out["predicted"], distance
            )
        held_out |= _run_checks(FittedFold(data, split, regressor, held_out["predicted"].copy()))
        self.tables["predictions"].append(pd.DataFrame(held_out))
        training = self._predictions(fold, split.train, regressor)
        self.tables["training_predictions"].append(pd.DataFrame(training))
        self.tables["importance"].append(permutation_importance(regressor, data, split, seed))
        if self.spec.sensitivity:
            self._refit_without_each_input(fold, split, model)

    def tuned_model(self, fold: int | str, rows: Ints) -> Model:
        """Return the model with its options tuned on ``rows`` alone, and record the trials."""
        if not self.spec.searched:
            return self.model
        if len(np.unique(self.groups[rows])) < 2:
            self.notes.append(
                Note("Too few mixes or studies to tune: the defaults were used.", "not_tuned")
            )
            return self.model
        from concrete_bench.core.evaluation.tuning import tune

        inner = grouped_folds(self.groups[rows], self.spec.tuning.folds, self.split_seed)
        model, trials = tune(self.model, self.spec, self.data.take(rows), inner, self.progress)
        trials.insert(0, "fold", str(fold))
        # The final model's trials come first, where a preview of the file shows them.
        self.tables["trials"].insert(0 if fold == FINAL else len(self.tables["trials"]), trials)
        return model

    def calibrate(self, model: Model, rows: Ints) -> Calibration | None:
        """Calibrate intervals by cross-validation within ``rows``; None if mixes are too few."""
        training, level = self.data.take(rows), self.spec.interval_level
        mixes, groups = training.mix, self.groups[rows]
        if (count := training.mix_count) < FEWEST_MIXES:
            needed = f"intervals need {FEWEST_MIXES} training mixes"
            self.notes.append(
                Note(f"Too few mixes: {needed}, and a fit here has {count}.", "no_intervals")
            )
            return None
        self.progress("calibrating intervals")
        # Where whole studies are tested, the calibration must leave out whole studies too.
        units = groups if 1 < len(np.unique(groups)) < count else mixes
        splits = grouped_folds(units, CALIBRATION_FOLDS, self.split_seed)
        test_rows = np.concatenate([split.test for split in splits])
        predicted = np.concatenate(
            [fit_and_test(model, self.spec.seed, training, s) for s in splits]
        )
        distance = MixSpace(training, list(training.X)).held_out_distances(splits)
        return calibrate(
            training.y.to_numpy()[test_rows], predicted, mixes[test_rows], level, distance
        )

    def _predictions(self, fold: int, rows: Ints, regressor: Any) -> dict[str, Any]:
        return {
            "row": rows,
            "fold": fold,
            "observed": self.data.y.to_numpy()[rows],
            "predicted": predict(regressor, self.data.X.iloc[rows]),
        }

    def _refit_without_each_input(self, fold: int, split: Split, model: Model) -> None:
        """Record a fold's predictions without each input, and without each collinear group."""
        X = self.data.X
        # Dropping one of several collinear inputs shows nothing: the others still carry it.
        for names in [*([name] for name in X), *collinear_groups(X)]:
            if len(names) == X.shape[1]:
                continue
            without = " + ".join(names)
            self.progress(f"without {without}")
            reduced = self.data.without(names)
            try:
                predicted = fit_and_test(model, self.spec.seed, reduced, split)
            except ValueError as error:
                self.notes.append(Note(f"No fit without {without}: {one_line(error)}", "no_fit"))
                predicted = np.full(len(split.test), np.nan)
            observed = self.data.y.to_numpy()[split.test]
            facts = {"without": without, "row": split.test, "fold": fold, "observed": observed}
            self.tables["sensitivity_predictions"].append(
                pd.DataFrame(facts | {"predicted": predicted})
            )
