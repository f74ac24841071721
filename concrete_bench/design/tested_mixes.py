"""The mixes of a run's training rows, with their measured strengths."""

from __future__ import annotations

import numpy as np
import pandas as pd

from concrete_bench import columns
from concrete_bench.arrays import Floats
from concrete_bench.design.conditions import Conditions, condition_names, has_levels
from concrete_bench.prediction.predictor import Predictor, mix_label


class TestedMixes:
    """The distinct training mixes, one a row. A mix that was cured in two ways has two rows.

    Attributes
    ----------
    X : DataFrame
        Each mix's inputs, at the design's age and under its own other conditions.
    names : list of str
        Each mix's name and first line in the table's file; for a new laboratory, its study too.
    is_comparable : ndarray of bool
        Whether each mix was tested under the design's conditions, at any age.
    """

    __test__ = False  # Otherwise pytest would collect it, because of its name.

    def __init__(self, predictor: Predictor, conditions: Conditions) -> None:
        self._predictor, self._age = predictor, conditions.age
        self._rows = rows = predictor.tested
        self._results = predictor.laboratory.results
        # A recommendation must not rest on a result that the model set aside as an outlier.
        self._is_inlier = ~predictor.laboratory.are_set_aside & self._results.notna().to_numpy()
        others = [name for name in condition_names(rows) if name != columns.AGE]
        kinds = [name for name in others if has_levels(rows.X[name])]
        keys = [rows.mix, *(rows.X[name] for name in kinds)]
        self._mix = rows.y.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()
        first = np.unique(self._mix, return_index=True)[1]
        self.X = rows.X.iloc[first].reset_index(drop=True)
        if columns.AGE in self.X:
            self.X[columns.AGE] = conditions.age
        called = pd.Series(rows.in_file.mix_names, dtype=object).reindex(rows.lines)
        names = called.groupby(self._mix).first().fillna("")
        self.names = [mix_label(*pair) for pair in zip(rows.lines[first], names, strict=True)]
        if predictor.studies and predictor.laboratory.is_new:
            studies = np.asarray(rows.study)[first]
            self.names = [
                f"{name} of {study}" for name, study in zip(self.names, studies, strict=True)
            ]
        self.is_comparable = np.ones(len(first), bool)
        for name in kinds:
            if (self.is_comparable & (is_alike := self.X[name] == conditions.values[name])).any():
                self.is_comparable &= is_alike.to_numpy()

    def measured(self, age: float | None = None) -> Floats:
        """Return each mix's mean result at ``age``, by default the design's; NaN if it has none."""
        ages = self._rows.X.get(columns.AGE)
        is_at_age = True if ages is None else np.isclose(ages, age or self._age or 0)
        return self._results.where(is_at_age & self._is_inlier).groupby(self._mix).mean().to_numpy()

    def at_design_age(self) -> Floats:
        """Return each mix's strength at the design's age, measured or else estimated.

        The estimate is the result at the nearest age, times the gain that the model predicts.
        """
        rows, measured = self._rows, self.measured()
        if columns.AGE not in rows.X:
            return measured
        remoteness = np.log(rows.X[columns.AGE] / self._age).abs().where(self._is_inlier)
        is_nearest = remoteness == remoteness.groupby(self._mix).transform("min")
        needed = is_nearest.to_numpy() & np.isnan(measured)[self._mix]
        if not needed.any():
            return measured
        X = rows.X[needed]
        then, now = (
            self._predictor.bounds(mixes)["predicted"].clip(lower=1)
            for mixes in (X, X.assign(**{columns.AGE: self._age}))
        )
        carried = (self._results[needed] * now / then).groupby(self._mix[needed]).mean()
        return pd.Series(measured).fillna(carried).to_numpy()
