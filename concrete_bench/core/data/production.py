"""Find a lasting change of level in a plant's dated results, such as a new cement brings."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from concrete_bench.arrays import Floats, Ints
from concrete_bench.columns import AGE
from concrete_bench.concrete.properties import STRENGTHS
from concrete_bench.core.data.rows import Data
from concrete_bench.notes import Note, Remedy

#: The code of the note that names a change.
PRODUCTION_CHANGE = "production_change"
# A change is at least this large, as a logarithm, and this many standard errors.
_LEAST_CHANGE, _LEAST_T = 0.08, 4.5
_FEWEST_BATCHES, _FEWEST_DAYS, _FEWEST_EARLIER_DAYS = 3, 2, 10
# This share of the days since must show it, and of the tests since be within the earlier ranges.
_NEARLY_ALL = 0.8
_RANGE_ALLOWANCE = 0.05
_MOST_CHANGES = 3
# Each of so many recent days is tried as the first of a change, and as many of the earlier ones.
_DAYS_TRIED = 100
# A residual counts for no more than this many robust deviations in the scatter of the results.
_CLIPPED_AT, _MAD_TO_DEVIATION = 4, 1.4826
_LEAST_SCATTER = 0.01


class ProductionChange(BaseModel):
    """A step in the level of one laboratory's results."""

    model_config = ConfigDict(frozen=True)

    #: None in a table without studies.
    study: str | None
    #: The first day of casting at the new level.
    since: datetime.date
    #: The new level over the old one.
    factor: float
    batches: int

    def rows_of(self, data: Data, are_since: bool) -> NDArray[np.bool_]:
        """Return a mask of the laboratory's rows since the change, or else of its other rows."""
        assert data.date is not None
        is_own = ~data.held_out & (self.study is None or data.study == self.study)
        return is_own & ((data.date >= np.datetime64(self.since)) == are_since)

    def note(self, data: Data) -> Note:
        """Return the warning that names the change."""
        where = f" at {self.study}" if self.study else ""
        how = f"{abs(self.factor - 1):.0%} {'higher' if self.factor > 1 else 'lower'}"
        return Note(
            f"PRODUCTION HAS CHANGED{where}: the results of the {self.batches} batches cast since "
            f"{self.since} are {how} than earlier ones of such mixes. Predictions and designs are "
            "for the present level.",
            PRODUCTION_CHANGE,
            sorted(set(data.lines[self.rows_of(data, True)].tolist())),
            [Remedy("Check the materials, the batching and the testing")],
        )


def to_present_level(data: Data, changes: Sequence[ProductionChange]) -> Floats:
    """Return the factor that brings each row's result to its laboratory's present level."""
    factors = np.ones(len(data))
    for change in changes:
        factors[change.rows_of(data, False)] *= change.factor
    return factors


def at_present_level(data: Data, changes: Sequence[ProductionChange]) -> Data:
    """Return the rows with the results that they would have if they were cast now."""
    if not changes:
        return data
    return replace(data.without([]), y=data.y * to_present_level(data, changes))


def find_changes(data: Data, rows: Ints) -> tuple[ProductionChange, ...]:
    """Return the changes that some rows of dated strengths show, the latest first."""
    if data.date is None or data.target_property.name not in STRENGTHS:
        return ()
    rows = rows[~np.isnat(data.date[rows]) & (data.y.to_numpy()[rows] > 0)]
    studies: Any = np.full(len(rows), None) if data.study is None else data.study[rows]
    terms, found = _terms(data), list[ProductionChange]()
    for study in pd.unique(studies):
        own = rows[studies == study]
        if len(np.unique(data.date[own])) >= _FEWEST_EARLIER_DAYS + _FEWEST_DAYS:
            log = _Log(terms[own], np.log(data.y.to_numpy()[own]), data.mix[own], data.date[own])
            found += log.changes(study)
    return tuple(sorted(found, key=lambda change: change.since, reverse=True))


def _terms(data: Data) -> Floats:
    """Return the terms in which log strength is roughly linear: the inputs, w/b and log age."""
    X = pd.get_dummies(data.X, dtype=float)
    if AGE in X:
        log_age = np.log(X[AGE].clip(lower=0.1))
        X = X.assign(**{AGE: log_age, f"{AGE} squared": log_age**2})
    terms = np.c_[X, np.broadcast_to(data.batching.complete(data.X).liquid_binder, len(X))]
    known = np.ma.masked_invalid(terms)
    return np.where(known.mask, known.mean(axis=0).filled(0), terms)


class _Log:
    """One laboratory's tests, as a ridge regression with a random effect for each mix."""

    def __init__(self, terms: Floats, logs: Floats, mix: Ints, days: NDArray[Any]) -> None:
        # A test is the median of one batch's specimens, so that one slip of the pen is lost.
        tests = pd.DataFrame(np.c_[mix, days.astype(int), terms, logs])
        tests = tests.groupby(list(tests)[:-1], as_index=False).median().to_numpy()
        self.mix, self.terms, self.logs = pd.factorize(tests[:, 0])[0], tests[:, 2:-1], tests[:, -1]
        self.days, self.day = np.unique(tests[:, 1].astype(int), return_inverse=True)
        spreads = self.terms.std(axis=0)
        self.standard = (self.terms - self.terms.mean(axis=0)) / np.where(
            spreads > 1e-9, spreads, 1
        )

    def changes(self, study: str | None) -> list[ProductionChange]:
        """Find the clearest step, remove it, and look again."""
        found: list[ProductionChange] = []
        while len(found) < _MOST_CHANGES and (step := self._clearest_step()):
            first, size = step
            self.logs = np.where(self.day < first, self.logs + size, self.logs)
            since = np.datetime64(int(self.days[first]), "D").item()
            facts: Any = {"study": study, "since": since, "batches": self._batches(first)}
            found.append(ProductionChange(factor=np.exp(size), **facts))
        return found

    def _clearest_step(self) -> tuple[int, float] | None:
        """Return the first day and the size of the most significant step that is a change."""
        last = len(self.days) - _FEWEST_DAYS
        spread_out = np.linspace(_FEWEST_EARLIER_DAYS, last, _DAYS_TRIED).astype(int)
        firsts = np.union1d(spread_out, np.arange(max(spread_out[0], last - _DAYS_TRIED), last))
        left = self._residuals(np.c_[self.logs, self.day[:, None] >= firsts])
        residuals, steps = left[:, 0], left[:, 1:]
        sizes = residuals @ steps / np.maximum((steps**2).sum(axis=0), 1e-9)
        significance = np.abs(sizes) * np.linalg.norm(steps, axis=0)
        for best in np.argsort(-significance)[:_DAYS_TRIED]:
            rest = residuals - sizes[best] * steps[:, best]
            is_clear = significance[best] >= _LEAST_T * _scatter(rest)
            if is_clear and self._is_a_change(firsts[best], sizes[best]):
                return firsts[best], sizes[best]
        return None

    def _is_a_change(self, first: int, size: float) -> bool:
        """Return whether a step is large, shows day after day, and is not due to new mixes."""
        if abs(size) < _LEAST_CHANGE or self._batches(first) < _FEWEST_BATCHES:
            return False
        is_since = self.day >= first
        earlier, later = self.terms[~is_since], self.terms[is_since]
        allowance = _RANGE_ALLOWANCE * np.ptp(earlier, axis=0) + 1e-9
        is_like = (later >= earlier.min(axis=0) - allowance) & (
            later <= earlier.max(axis=0) + allowance
        )
        if is_like.all(axis=1).mean() < _NEARLY_ALL:
            return False
        # The batches of one day share much of their error.
        left = self._residuals((self.logs - size * is_since)[:, None])[:, 0]
        by_day = pd.Series(left).groupby(self.day).median().to_numpy()
        standard_error = _scatter(by_day) * np.hypot(first**-0.5, (len(by_day) - first) ** -0.5)
        is_shown = by_day[first:] / size > -0.5
        return is_shown.mean() >= _NEARLY_ALL and abs(size) >= _LEAST_T * standard_error

    def _batches(self, first: int) -> int:
        return len(np.unique(np.c_[self.mix, self.day][self.day >= first], axis=0))

    def _residuals(self, columns: Floats) -> Floats:
        """Return what the terms and the mixes' effects leave of each column.

        A mix's effect is taken to vary as much as one test does.
        """
        counts = np.bincount(self.mix)[self.mix, None]
        every = np.c_[np.ones(len(columns)), self.standard, columns]
        means = pd.DataFrame(every).groupby(self.mix).transform("mean").to_numpy()
        design, columns = np.hsplit(every - (1 - (1 + counts) ** -0.5) * means, [-columns.shape[1]])
        penalty = np.diag(np.r_[0, np.full(self.standard.shape[1], 0.1)])
        return columns - design @ np.linalg.solve(design.T @ design + penalty, design.T @ columns)


def _scatter(residuals: Floats) -> float:
    """Return the root mean square of some residuals, with any wild ones clipped."""
    most = _CLIPPED_AT * _MAD_TO_DEVIATION * np.median(np.abs(residuals))
    return max(np.sqrt(np.mean(np.minimum(np.abs(residuals), most) ** 2)), _LEAST_SCATTER)
