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
_FEWEST_BATCHES, _FEWEST_EARLIER_BATCHES, _FEWEST_EARLIER_DAYS = 3, 10, 5
# A fall is believed from its first day. A rise would save cement, so it must last this long.
_FEWEST_DAYS_OF_A_RISE = 5
# This share of the days since must show it.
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
    #: The ingredient whose mixes alone have changed; None if all have.
    ingredient: str | None = None

    def rows_of(self, data: Data, are_since: bool) -> NDArray[np.bool_]:
        """Return a mask of the laboratory's rows since the change, or else of its other rows."""
        assert data.date is not None
        is_own = ~data.held_out & (self.study is None or data.study == self.study)
        if self.ingredient is not None:
            is_own &= data.X[self.ingredient].to_numpy() > 0
        return is_own & ((data.date >= np.datetime64(self.since)) == are_since)

    def note(self, data: Data) -> Note:
        """Return the warning that names the change."""
        where = f" at {self.study}" if self.study else ""
        which = f" with {data.display_name(self.ingredient).lower()}" if self.ingredient else ""
        how = f"{abs(self.factor - 1):.0%} {'higher' if self.factor > 1 else 'lower'}"
        return Note(
            f"PRODUCTION HAS CHANGED{where}: the results of the {self.batches} batches{which} "
            f"cast since {self.since} are {how} than earlier ones of such mixes. Predictions and "
            "designs are for the present level.",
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
    holds = data.numeric[[n for n in data.numeric if data.description.kinds[n] == "ingredient"]] > 0
    for study in pd.unique(studies):
        own = rows[studies == study]
        if len(np.unique(data.date[own])) > _FEWEST_EARLIER_DAYS:
            logs = np.log(data.y.to_numpy()[own])
            log = _Log(terms[own], logs, data.mix[own], data.date[own], holds.iloc[own])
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

    def __init__(
        self, terms: Floats, logs: Floats, mix: Ints, days: NDArray[Any], holds: pd.DataFrame
    ) -> None:
        """Gather the tests. ``holds`` marks the rows that have some of each ingredient."""
        # A test is the median of one batch's specimens, so that one slip of the pen is lost.
        keys = pd.DataFrame(np.c_[mix, days.astype(int), terms])
        test = keys.groupby(list(keys)).ngroup().to_numpy()
        first = np.unique(test, return_index=True)[1]
        self.logs = pd.Series(logs).groupby(test).median().to_numpy()
        self.mix, self.terms = pd.factorize(mix[first])[0], terms[first]
        self.days, self.day = np.unique(days[first], return_inverse=True)
        spreads = self.terms.std(axis=0)
        self.standard = (self.terms - self.terms.mean(axis=0)) / np.maximum(spreads, 1e-9)
        #: The tests that may change together: all, or those with an ingredient that some lack.
        self.subsets: dict[str | None, NDArray[np.bool_]] = {None: np.ones(len(first), bool)}
        self.subsets |= {
            str(n): has.to_numpy()[first] for n, has in holds.items() if 0 < has.mean() < 1
        }

    def changes(self, study: str | None) -> list[ProductionChange]:
        """Find the clearest step, remove it, and look again."""
        found: list[ProductionChange] = []
        while len(found) < _MOST_CHANGES and (step := self._clearest_step()):
            ingredient, first, size = step
            is_in, is_since = self.subsets[ingredient], self.day >= first
            self.logs = np.where(is_in & ~is_since, self.logs + size, self.logs)
            facts: Any = {
                "study": study,
                "since": self.days[first].item(),
                "ingredient": ingredient,
            }
            batches = self._batches(is_in & is_since)
            found.append(ProductionChange(factor=np.exp(size), batches=batches, **facts))
        return found

    def _clearest_step(self) -> tuple[str | None, int, float] | None:
        """Return the subset, first day and size of the most significant step that is a change."""
        count, candidates = len(self.days), []
        spread_out = np.linspace(_FEWEST_EARLIER_DAYS, count - 1, _DAYS_TRIED).astype(int)
        firsts = np.union1d(spread_out, np.arange(max(spread_out[0], count - _DAYS_TRIED), count))
        for ingredient, is_in in self.subsets.items():
            left = self._residuals(np.c_[self.logs, is_in[:, None] & (self.day[:, None] >= firsts)])
            residuals, steps = left[:, 0], left[:, 1:]
            sizes = residuals @ steps / np.maximum((steps**2).sum(axis=0), 1e-9)
            significance = np.abs(sizes) * np.linalg.norm(steps, axis=0)
            for best in np.argsort(-significance):
                if abs(sizes[best]) < _LEAST_CHANGE:
                    continue
                if significance[best] < _LEAST_T * _scatter(
                    residuals - sizes[best] * steps[:, best]
                ):
                    break
                if self._is_a_change(is_in, firsts[best], sizes[best]):
                    candidates.append((significance[best], (ingredient, firsts[best], sizes[best])))
                    break
        return max(candidates, key=lambda found: found[0])[1] if candidates else None

    def _is_a_change(self, is_in: NDArray[np.bool_], first: int, size: float) -> bool:
        """Return whether a step shows day after day, in mixes like those that were cast before."""
        is_earlier, is_since = is_in & (self.day < first), is_in & (self.day >= first)
        if self._batches(is_earlier) < _FEWEST_EARLIER_BATCHES:
            return False
        earlier = self.terms[is_earlier]
        allowance = _RANGE_ALLOWANCE * np.ptp(earlier, axis=0) + 1e-9
        low, high = earlier.min(axis=0) - allowance, earlier.max(axis=0) + allowance
        is_evidence = is_since & ((low <= self.terms) & (self.terms <= high)).all(axis=1)
        if self._batches(is_evidence) < _FEWEST_BATCHES:
            return False
        # The batches of one day share much of their error.
        left = pd.Series(self._residuals((self.logs - size * is_since)[:, None])[:, 0])
        before, since = (
            left[rows].groupby(self.day[rows]).median() for rows in (is_earlier, is_evidence)
        )
        if size > 0 and len(since) < _FEWEST_DAYS_OF_A_RISE:
            return False
        standard_error = _scatter(np.r_[before, since]) * np.hypot(
            len(before) ** -0.5, len(since) ** -0.5
        )
        is_shown = since / size > -0.5
        return is_shown.mean() >= _NEARLY_ALL and abs(size) >= _LEAST_T * standard_error

    def _batches(self, tests: NDArray[np.bool_]) -> int:
        return len(np.unique(self.mix[tests] * len(self.days) + self.day[tests]))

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
