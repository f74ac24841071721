"""Training results for a Gaussian process: one for each test, sorted by study and by mix."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench.arrays import Floats, Ints
from concrete_bench_standard.physical.arithmetic import ordered_dot
from concrete_bench_standard.physical.curves import WATER_SLOPES
from concrete_bench_standard.physical.features import Rows
from concrete_bench_standard.physical.series import sum_by

#: Time grows with the cube of the tests, and memory with their square.
MAX_TESTS = 5000
# Rows of one mix are one test if they agree to within these, in coordinates and in the basis. Batch
# weights that vary by a per cent do.
_SAME_COORDINATE, _SAME_BASIS = 0.25, 0.05


class Sample:
    """The rows, with those of one study, mix, age and conditions joined into one *test*.

    So repeated batches of a recipe cost no more than one. Tests that differ only in their water or
    age lie at one *point*.

    Attributes
    ----------
    test_of_row : ndarray of int
        Each row's test; -1 if the table is so long that it was left out.
    tests, points : Rows
        The mean description of the rows of each test, and of each point.
    point, counts : ndarray of int
        Each test's point, and its number of rows.
    study, mix : ndarray of int
        Those of each point.
    studies : list of slice
        The points of each study.
    """

    def __init__(self, rows: Rows, study: Ints, mix: Ints, seed: int) -> None:
        mix = _labels(study, mix)
        point = _labels(mix, _cells(rows.coordinates, mix, _SAME_COORDINATE))
        test = _labels(point, _cells(rows.basis, point, _SAME_BASIS))
        kept = np.flatnonzero(_thinned(study, point, test, seed))
        rows, point, test = rows.take(kept), _labels(point[kept]), _labels(test[kept])
        self.test_of_row = np.full(len(mix), -1)
        self.test_of_row[kept] = test
        self.tests, self.points = _means(rows, test), _means(rows, point)
        self.counts = np.bincount(test)
        self.point = point[np.unique(test, return_index=True)[1]]
        first = kept[np.unique(point, return_index=True)[1]]
        self.study, self.mix = study[first], mix[first]
        starts = np.searchsorted(self.study, np.arange(study.max() + 2)).tolist()
        self.studies = [slice(*ends) for ends in pairwise(starts)]

    @property
    def water(self) -> Floats:
        """Each point's water, as a logarithm."""
        return self.points.basis[:, WATER_SLOPES].sum(axis=1)

    def residuals(self, values: Floats, summary: str = "mean") -> Floats:
        """Return each test's mean or median of the rows' ``values``, less the prior's value."""
        by_test = pd.Series(values).groupby(self.test_of_row).agg(summary).loc[0:].to_numpy()
        return by_test - ordered_dot(self.tests.prior, self.tests.basis)


def _labels(*keys: Ints) -> Ints:
    """Number the distinct combinations of some keys from 0, in their sorted order."""
    table = pd.DataFrame(np.column_stack(keys))
    return table.groupby(list(table)).ngroup().to_numpy()


def _cells(values: Floats, group: Ints, step: float) -> Ints:
    """Return each row's cell in a grid that is centred on the median of its group."""
    centres = pd.DataFrame(values).groupby(group).transform("quantile", 0.5, "lower").to_numpy()
    return np.rint((values - centres) / step).astype(int)


def _means(rows: Rows, group: Ints) -> Rows:
    totals, counts = sum_by(group), np.bincount(group)[:, None]
    return Rows(*(totals @ values / counts for values in vars(rows).values()))


def _thinned(study: Ints, point: Ints, test: Ints, seed: int) -> NDArray[np.bool_]:
    """Return a mask of the rows of at most ``MAX_TESTS`` tests. The largest studies lose most."""
    first = np.unique(test, return_index=True)[1]
    shuffled = np.random.default_rng(seed).permutation(point.max() + 1)[point[first]]
    rank = pd.Series(shuffled).groupby(study[first]).rank(method="first")
    return np.isin(test, np.argsort(rank.to_numpy(), kind="stable")[:MAX_TESTS])
