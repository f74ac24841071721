"""Forecast a batch's later strength from an early result.

The forecast corrects the model's later prediction, on the square root of strength. The correction
is linear in two terms: the early residual, and how far the predicted gain is from the usual one.
Both coefficients are fitted to the run's held-out predictions, so they allow for how well this
model knows these mixes.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench import columns
from concrete_bench.arrays import Floats, Ints
from concrete_bench.concrete.units import unit_of
from concrete_bench.core.data.rows import Data
from concrete_bench.core.evaluation.intervals import BATCHES, FEWEST_MIXES, Calibration, calibrate
from concrete_bench.core.store.result import Result
from concrete_bench.errors import UserError
from concrete_bench.importer.early_results import EarlyResult
from concrete_bench.measures import specimen_weights
from concrete_bench.notes import Note, Remedy
from concrete_bench.prediction.answers import bounds_table
from concrete_bench.prediction.laboratory import Laboratory

# An early result of over this many times the later prediction is in another unit, or mistyped.
_MOST_TIMES_LATER = 4
_MOST_TIMES_A_REPLICATE = 2

# Batches are borrowed from ages within the first of these factors that finds enough of them.
_AGE_FACTORS = (1.1, 1.5)
_ENOUGH_BATCHES = 9
# Beyond this many, the rows of one mix and age cannot all be specimens of one batch.
_MOST_REPLICATES = 4
# The prior means and standard deviations of the two coefficients.
_PRIOR_MEANS, _PRIOR_DEVIATIONS = np.array([0.7, 0.0]), np.array([0.2, 0.3])
# A pair whose residual exceeds this many times the median residual is weighted down.
_HUBER_THRESHOLD, _REWEIGHTINGS = 2, 6
# An early residual is untested beyond this many times their RMS, if none as large was seen.
_MOST_RMS_RESIDUALS = 3.5


def forecast_batches(
    laboratory: Laboratory,
    X: pd.DataFrame,
    later: pd.Series,
    early_results: Sequence[EarlyResult],
    lower_level: float | None,
) -> tuple[pd.DataFrame, list[Note]]:
    """Forecast each row from its latest usable result before the age that it asks about.

    ``later`` has the predictions for ``X`` from the mix alone. Return the forecasts of the rows
    that have such a result, and notes on how they were made.
    """
    if not early_results:
        return pd.DataFrame(), []
    if (held_out := laboratory.held_out) is None:
        reason = "there are no held-out predictions for such a laboratory to learn from"
        return pd.DataFrame(), [
            Note(f"The early results were NOT USED: {reason}.", "early_result_unused")
        ]
    result, forecasts, notes = laboratory.result, [], []
    pairs = paired_ages(result.data, held_out, result.record.rows_set_aside)
    is_open = pd.Series(True, X.index)
    for early in reversed(early_results):
        values = _in_mpa(early, later, result)[X.index]
        waiting = X[is_open & values.notna() & (X[columns.AGE] > early.age)]
        for age, rows in waiting.groupby(columns.AGE):
            law = fit_early_law(pairs, early.age, age, result.spec.interval_level)
            notes.append(_note(law, early.age, age))
            if law is None:
                continue
            is_open[rows.index] = False
            shown = values[rows.index].to_numpy()
            expected = laboratory.predict(rows.assign(**{columns.AGE: early.age}))
            forecast = law.forecast(shown, expected, later[rows.index].to_numpy())
            distance = law.distance(shown, expected, laboratory.remoteness(rows))
            table = bounds_table(forecast, law.calibration, distance, lower_level, rows.index)
            table["early_result"] = [
                f"{value:.1f} {result.data.unit} at {early.age:g} d ({usual:.1f} expected)"
                for value, usual in zip(shown, expected, strict=True)
            ]
            forecasts.append(table.assign(is_untested=law.is_untested(shown, expected)))
    return pd.concat(forecasts) if forecasts else pd.DataFrame(), notes


def _note(law: EarlyLaw | None, early: float, late: float) -> Note:
    """Return the note on how an early result was used, or why it was not."""
    if law is None:
        return Note(
            f"The result at {early:g} days was NOT USED for {late:g} days: fewer than "
            f"{FEWEST_MIXES} batches that were tested near both ages were held out whole. "
            "That takes results at both, and a run by mix or by date.",
            "early_result_unused",
        )
    method = law.calibration.method(law.calibration.level)
    borrowed = ""
    if law.ages != (early, late):
        borrowed = f", which were tested at {law.ages[0]:g} and {law.ages[1]:g} days"
    return Note(
        f"The forecasts for {late:g} days carry over {law.coefficients[0]:.0%} of the surprise at "
        f"{early:g} days. That share and their intervals come {method}{borrowed}.",
        "early_forecast",
    )


def _in_mpa(early: EarlyResult, later: pd.Series, result: Result) -> pd.Series:
    """Return a column of early results in MPa, having checked that they are plausible.

    A column with no unit is in that of the data set's file or in MPa, whichever brings it nearer to
    half of the later prediction.
    """
    factor = 1.0
    if not early.has_unit and (ratio := (early.values / later.clip(lower=1e-6)).median()) > 0:
        factors = (unit_of(result.data.in_file.target_unit).factor, 1.0)
        factor = min(factors, key=lambda factor: abs(np.log(2 * ratio * factor)))
    _check_early_results(early.cells.loc[later.index] * factor, later)
    return early.values * factor


def _check_early_results(cells: pd.DataFrame, later: pd.Series) -> None:
    """Raise UserError if an early result is implausible, or its replicates disagree."""
    most = _MOST_TIMES_LATER * later.clip(lower=later.median())
    for header, values in cells.items():
        if (is_wrong := (values <= 0) | (values > most)).any():
            line = is_wrong.idxmax()
            raise UserError(
                f"'{header}' cannot be {values[line]:.4g} MPa, where about {later[line]:.0f} is "
                "expected later",
                Remedy(
                    "Leave the cell empty if there is no result, and name any other unit in "
                    "the header, such as (psi)"
                ),
                lines=[line],
                code="implausible_result",
            )
    if (disagree := cells.max(axis=1) > _MOST_TIMES_A_REPLICATE * cells.min(axis=1)).any():
        row = cells.loc[disagree.idxmax()]
        raise UserError(
            f"'{row.idxmin()}' and '{row.idxmax()}' are {row.min():.4g} and {row.max():.4g} MPa, "
            "too far apart for one batch",
            Remedy("Correct one, or leave it empty"),
            lines=[row.name],
            code="conflicting_results",
        )


@dataclass(frozen=True)
class EarlyLaw:
    """The fitted correction for one early and one later age, with its own intervals.

    Residuals and gains are differences between square roots of strength.
    """

    #: The commonest early and later age of the batches that it was learned from.
    ages: tuple[float, float]
    coefficients: Floats
    usual_gain: float
    rms_residual: float
    largest_residual: float
    usual_remoteness: float
    calibration: Calibration

    def forecast(self, result: Floats, expected: Floats, later: Floats) -> Floats:
        """Return the later strength, from the early ``result`` and both ages' predictions."""
        terms = _terms(result, expected, later) - [0, self.usual_gain]
        return _corrected(later, terms @ self.coefficients, result)

    def distance(self, result: Floats, expected: Floats, remoteness: Floats) -> Floats:
        """Return how unusual each early result and its mix are, which widens the interval."""
        residual = _root(result) - _root(expected)
        return np.hypot(residual / self.rms_residual, remoteness / self.usual_remoteness)

    def is_untested(self, result: Floats, expected: Floats) -> NDArray[np.bool_]:
        """Return which early results have a residual beyond those that the fit supports."""
        return np.abs(_root(result) - _root(expected)) > self.largest_residual


def paired_ages(
    data: Data, predictions: pd.DataFrame, outliers: Sequence[int] = ()
) -> pd.DataFrame:
    """Return a row for each pair of results at two ages, of the batches held out in one fold.

    Rows that seem to be one batch may be many loads of one recipe, whose mean would hide how much
    they differ. So only a line's own replicates are averaged, and the rest are paired in order. The
    rows in ``outliers`` are left out.
    """
    rows, batch = predictions["row"].to_numpy(), _batches(data)
    tests = predictions.assign(
        batch=batch[rows],
        line=data.lines[rows],
        age=data.X[columns.AGE].to_numpy()[rows],
        remoteness=predictions.get("remoteness", 0.0),
    )
    in_fold = tests.groupby(["batch", "fold"])["row"].transform("size")
    tests.loc[tests["row"].isin(outliers), "observed"] = np.nan
    tests = tests[(in_fold == np.bincount(batch)[batch[rows]]) & (tests["age"] > 0)]
    by_line = tests.groupby(["batch", "age", "line"], as_index=False)
    tests = by_line[["observed", "predicted", "remoteness"]].mean()
    tests = tests.assign(turn=tests.groupby(["batch", "age"]).cumcount()).dropna()
    early = tests[["batch", "turn", "age", "observed", "predicted"]]
    pairs = tests.merge(early, on=["batch", "turn"], suffixes=("", "_early"))
    return pairs[pairs["age_early"] < pairs["age"]]


def fit_early_law(pairs: pd.DataFrame, early: float, late: float, level: float) -> EarlyLaw | None:
    """Fit the correction for two ages. Return None if too few batches were tested near both."""
    gaps = np.abs(np.log(pairs[["age_early", "age"]] / [early, late]))
    for factor in _AGE_FACTORS:
        near = gaps[gaps.max(axis=1) <= np.log(factor)].sum(axis=1).sort_values(kind="stable")
        chosen = pairs.loc[near.index].drop_duplicates(["batch", "turn"])
        if chosen["batch"].nunique() >= _ENOUGH_BATCHES:
            break
    if chosen["batch"].nunique() < FEWEST_MIXES:
        return None
    result, expected, observed, later, remoteness = (
        chosen[name].to_numpy(float)
        for name in ("observed_early", "predicted_early", "observed", "predicted", "remoteness")
    )
    terms = _terms(result, expected, later)
    usual_gain = float(terms[:, 1].mean())
    terms[:, 1] -= usual_gain
    counts = specimen_weights(chosen["batch"].to_numpy())
    coefficients, held_out_corrections = _fit_coefficients(
        terms, _root(observed) - _root(later), counts
    )

    rms_residual = float(np.sqrt(np.mean(terms[:, 0] ** 2))) or 1.0
    largest_residual = max(_MOST_RMS_RESIDUALS * rms_residual, np.abs(terms[:, 0]).max())
    usual_remoteness = float(np.mean(remoteness)) or 1.0
    distance = np.hypot(terms[:, 0] / rms_residual, remoteness / usual_remoteness)
    forecast = _corrected(later, held_out_corrections, result)
    units = chosen.groupby(["batch", chosen["turn"] // _MOST_REPLICATES]).ngroup().to_numpy()
    calibration = calibrate(observed, forecast, units, level, distance, BATCHES)
    assert calibration is not None
    ages = chosen[["age_early", "age"]].value_counts().index[0]
    return EarlyLaw(
        ages,
        coefficients,
        usual_gain,
        rms_residual,
        largest_residual,
        usual_remoteness,
        calibration,
    )


def _batches(data: Data) -> Ints:
    """Return each row's batch: its line if that has several ages, or else its mix on one day."""
    conditions = [name for name in data.conditions if name in data.X and name != columns.AGE]
    has_ages = data.X[columns.AGE].groupby(data.lines).transform("nunique").to_numpy() > 1
    keys = [data.mix, np.where(has_ages, data.lines, 0), *(data.X[name] for name in conditions)]
    keys += [values for values in (data.study, data.date) if values is not None]
    return data.y.groupby(keys, dropna=False).ngroup().to_numpy()


def _fit_coefficients(terms: Floats, errors: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Fit the coefficients by ridge regression with Huber's weights.

    Return them, and each pair's leave-one-out correction.
    """
    left, weights = errors - terms @ _PRIOR_MEANS, counts
    penalty = np.diag(max(np.mean(left**2), 1e-12) / _PRIOR_DEVIATIONS**2)
    for _ in range(_REWEIGHTINGS):
        solver = np.linalg.solve(terms.T * weights @ terms + penalty, terms.T * weights)
        misfit = np.maximum(np.abs(left - terms @ (solver @ left)), 1e-12)
        weights = counts * np.minimum(1, _HUBER_THRESHOLD * np.median(misfit) / misfit)
    coefficients, leverage = _PRIOR_MEANS + solver @ left, (terms * solver.T).sum(axis=1)
    return coefficients, errors - (errors - terms @ coefficients) / (1 - leverage)


def _terms(result: Floats, expected: Floats, later: Floats) -> Floats:
    """Return the two regressors: the early residual and the predicted gain."""
    return np.column_stack([_root(result) - _root(expected), _root(later) - _root(expected)])


def _corrected(later: Floats, correction: Floats, result: Floats) -> Floats:
    """Return the corrected prediction, floored at the early result, as strength does not fall."""
    return np.maximum(np.maximum(_root(later) + correction, 0) ** 2, result)


def _root(strength: Floats) -> Floats:
    return np.sqrt(np.maximum(strength, 0))
