"""Find a study's series: the tested mixes in which one factor was varied."""

from __future__ import annotations

from functools import cache

import numpy as np
import pandas as pd

from concrete_bench.arrays import Floats, Ints
from concrete_bench.concrete.ingredient import AGGREGATE
from concrete_bench.explanation.factors import Factor, MixVariation

# As shares of an input's largest value: what is only rounding, and what is still the same mix.
_ROUNDING, _ALIKE = 0.0075, 0.03
# Water or sand may vary by the first share in any way, and by more if its rank correlation with
# the dose reaches the second figure.
_SLIGHT, _LEAST_CORRELATION = 0.12, 0.8
_LEAST_SPAN, _MOST_TRIED, _MOST_KEYS = 0.3, 500, 20

Members = tuple[int, ...]


def _tolerance(values: pd.Series) -> float:
    """Return the difference below which two values of an input count as the same.

    It shrinks with the input's span, since a study may vary an input by very little.
    """
    largest, span = values.abs().max(), values.max() - values.min()
    return float(np.clip(0.1 * span, _ROUNDING * largest, _ALIKE * largest)) or 1.0


def levels_of(values: pd.Series) -> Ints:
    """Return a code for each value's level. Close numbers share one, and gaps have their own."""
    if not pd.api.types.is_numeric_dtype(values):
        return pd.factorize(values, use_na_sentinel=False)[0]
    distinct, places = np.unique(values.to_numpy(float), return_inverse=True)
    # Doses often grow tenfold, so the slack shrinks with them.
    slack = np.minimum(_tolerance(values), _ALIKE * np.abs(distinct[1:]))
    return np.concatenate([[0], np.cumsum(~(np.diff(distinct) <= slack))])[places]


class SeriesFinder:
    """A search for one factor's series, which splits a small table by one input after another.

    In a series no level comes twice, and all else is fixed or could have been adjusted with it.
    """

    def __init__(self, mixes: pd.DataFrame, factor: Factor, laboratory: MixVariation) -> None:
        self._laboratory = laboratory
        names = [name for name in mixes if laboratory.kinds[name] != "condition"]
        self._mixes, self._values = mixes, mixes[factor.name].to_numpy()
        self._levels = levels_of(mixes[factor.name])
        others = {n: levels_of(mixes[n]) for n in names if n != factor.name}
        others = {name: levels for name, levels in others.items() if levels.any()}
        keys = [*others.items(), *(("", levels_of(t)) for t in laboratory.totals(mixes).values())]
        self._keys = keys[:_MOST_KEYS]
        self._properties = {name for name in others if laboratory.is_property(name)}
        free = {*factor.inputs, *laboratory.derived}
        # With the factor's own change undone, what still differs was changed besides.
        self._undone = laboratory.change(mixes, factor, self._values.min())
        watched = (n for n in others if n not in free and not laboratory.is_admixture(n))
        self._watched = {name: levels_of(self._undone[name]) for name in watched}
        is_amount = {n: laboratory.kinds[n] == "ingredient" and mixes[n].all() for n in others}
        self._adjustable = {name for name in others if laboratory.is_plain(name) or is_amount[name]}
        self._split = cache(self._split_uncached)

    def series(self, fewest: int) -> list[pd.DataFrame]:
        """Return the series of at least ``fewest`` levels, the longest first.

        Each has one mix for each level, in rising order.
        """
        found = self._split(tuple(range(len(self._mixes))), fewest)
        # Among unrelated mixes, a few line up by chance.
        if (
            2 * len({self._levels[row] for members in found for row in members})
            <= self._levels.max()
        ):
            return []
        return [self._mixes.iloc[list(members)] for members in sorted(found, key=len, reverse=True)]

    def _split_uncached(self, members: Members, fewest: int) -> list[Members]:
        """Return the members as one series, or else the best split of them into several."""
        rows = np.array(members)
        # A mix that was cast twice is no reason to split.
        ordered = rows[np.unique(self._levels[rows], return_index=True)[1]]
        if len(ordered) < fewest:
            return []
        whole = [tuple(ordered.tolist())]
        if self._is_series(rows, ordered, _ALIKE):
            return whole
        splits = [
            [
                series
                for part in self._parts(rows, name, key)
                for series in self._split(part, fewest)
            ]
            for name, key in self._keys
            if 1 < len(set(key[rows])) <= 1 + len(rows) / 2
        ]
        best = max(splits, key=lambda found: sum(len(series) ** 2 for series in found), default=[])
        # Two series with other doses would pass for one whose cement goes up and down.
        is_split_well = len({row for series in best for row in series}) > 0.6 * len(rows)
        return whole if not is_split_well and self._is_series(rows, ordered, _SLIGHT) else best

    def _parts(self, rows: Ints, name: str, key: Ints) -> list[Members]:
        """Split rows by an input's levels.

        A control to which the input does not apply, such as fibre length with no fibre, joins each
        part.
        """
        is_control = self._is_blank_control(rows, name, key)
        levels = dict.fromkeys(key[rows[~is_control]].tolist())
        parts = (tuple(rows[is_control | (key[rows] == level)].tolist()) for level in levels)
        return [part for part in parts if len(part) < len(rows)]

    def _is_blank_control(self, rows: Ints, name: str, key: Ints) -> np.ndarray:
        """Return which rows are controls with no dose, for which the input ``name`` has no meaning.

        For example, a mix with no fibre has no real kind or length of fibre.
        """
        is_control = self._values[rows] == 0
        own, others = set(key[rows[is_control]]), set(key[rows[~is_control]])
        return is_control & (name in self._properties and len(own) == 1 and own.isdisjoint(others))

    def _is_series(self, rows: Ints, ordered: Ints, slack: float) -> bool:
        """Return whether every other input is fixed or follows the factor, with few repeats."""
        for name, key in self._watched.items():
            if len(set(key[rows])) > 1 and not (
                self._are_repeats_alike(name, rows) and self._can_follow(name, rows, ordered, slack)
            ):
                return False
        return len(rows) < 1.5 * len(ordered)

    def _are_repeats_alike(self, name: str, rows: Ints) -> bool:
        """Return whether the mixes at each level of the factor agree in the input ``name``."""
        levels = self._levels[rows]
        if name not in self._adjustable:
            return len(set(zip(levels, self._watched[name][rows], strict=True))) == len(set(levels))
        values = self._undone[name].to_numpy()[rows]
        gaps = np.abs(values[:, None] - values)[levels[:, None] == levels]
        return not (gaps > _ALIKE * np.nanmax(values)).any()

    def _can_follow(self, name: str, rows: Ints, ordered: Ints, slack: float) -> bool:
        """Return whether the input ``name`` changes as if it had been adjusted with the factor."""
        values, key = self._undone[name], self._watched[name]
        if name in self._adjustable:
            own = values.iloc[ordered].dropna()
            slack = _SLIGHT if self._laboratory.is_of(name, AGGREGATE) else slack
            if own.max() - own.min() <= slack * own.max() or len(own) <= 2:
                return True
            # Two levels that merely fall in order are two series, unless nothing else will do.
            is_gradual = slack == _SLIGHT or len(set(key[ordered])) > 2
            return (
                is_gradual
                and abs(np.corrcoef(own.rank(), range(len(own)))[0, 1]) >= _LEAST_CORRELATION
            )
        dosed = rows[~self._is_blank_control(rows, name, key)]
        if len(dosed) > 1 and len(set(key[dosed])) == 1:
            return True
        # A second addition that rises at every step was dosed along with the first.
        steps = np.sign(np.diff(key[ordered]))
        is_number = pd.api.types.is_numeric_dtype(values)
        return is_number and len(steps) > 1 and abs(steps.sum()) == len(steps)


def fullest_exact_series(
    mixes: pd.DataFrame, factor: Factor, laboratory: MixVariation
) -> pd.DataFrame | None:
    """Return the fullest set of mixes that differ in the factor alone, or None.

    Nothing else may have been adjusted: in a compilation, such a mix is from another source.
    """
    levels = mixes[factor.name].to_numpy()
    moved = laboratory.change(mixes, factor, np.median(levels))
    free = {factor.name, *laboratory.derived}
    compared = [
        _in_tolerances(moved[name], mixes[name])
        for name in mixes
        if laboratory.kinds[name] != "condition" and name not in free
    ]
    points, (low, high) = (
        np.column_stack([levels * 0, *compared]),
        np.quantile(levels, [0.05, 0.95]),
    )
    fewest, best, best_score = min(3, len(np.unique(levels))), None, 0.0
    for first in np.unique(points, axis=0, return_index=True)[1][:_MOST_TRIED]:
        gaps = np.abs(points - points[first]).max(axis=1)
        alike = np.argsort(gaps, kind="stable")[: np.count_nonzero(gaps <= 1)]
        members = alike[np.unique(levels[alike], return_index=True)[1]]
        span = np.ptp(levels[members])
        is_worthy = len(members) >= fewest and span >= _LEAST_SPAN * (high - low)
        if is_worthy and len(members) * span > best_score:
            best, best_score = mixes.iloc[members], len(members) * span
    return best


def _in_tolerances(moved: pd.Series, tested: pd.Series) -> Floats:
    """Return an input scaled so that values which count as the same differ by at most 1."""
    if not pd.api.types.is_numeric_dtype(tested):
        return 2.0 * pd.factorize(moved)[0]
    return (moved / _tolerance(tested)).fillna(-1e9).to_numpy()
