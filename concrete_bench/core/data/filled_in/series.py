"""Find the series of a table: rows whose inputs change along one straight line."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree

from concrete_bench.arrays import Floats, Ints
from concrete_bench.columns import AGE
from concrete_bench.core.data.rows import Data

_NEIGHBOURS = 10
# A path counts as straight up to a bend of 25°, since a ratio such as w/c does not change evenly.
_LEAST_COSINE = 0.9
# Scaling the conditions by these makes the neighbours other ages of a mix, or other mixes.
_WEIGHTS_OF_CONDITIONS = (0.001, 1000)
_ROWS_AT_ONCE = 2_000


@dataclass(frozen=True, eq=False)
class Series:
    """Some series, one after another in each array."""

    rows: Ints
    #: Where each row lies along its series, in ascending order and in any unit.
    position: Floats
    #: The number of each row's series.
    number: Ints
    #: In the file's order, a label that one mix's ages share; None along the inputs.
    age_curve: Ints | None = None

    @classmethod
    def of(cls, parts: list[tuple[Ints, Floats]]) -> Series:
        """Join series that are each given as their rows and those rows' positions."""
        rows = np.concatenate([np.zeros(0, int), *(rows for rows, _ in parts)])
        position = np.concatenate([np.zeros(0), *(position for _, position in parts)])
        return cls(rows, position, np.repeat(np.arange(len(parts)), [len(r) for r, _ in parts]))


def series_in_inputs(data: Data) -> Series:
    """Return the series of three rows or more along any direction, in whatever order they stand.

    Of rows with equal inputs, only the first is used.
    """
    first = np.flatnonzero(~data.X.duplicated())
    numbers = data.numeric.iloc[first]
    numbers = numbers.loc[:, numbers.nunique() > 1]
    if len(first) < 3 or numbers.columns.empty:
        return Series.of([])
    points = ((numbers - numbers.min()) / (numbers.max() - numbers.min())).fillna(-1).to_numpy()
    labels = data.X.select_dtypes(exclude="number").assign(**{"": data.study}).iloc[first]
    kind = labels.groupby(list(labels), dropna=False).ngroup().to_numpy()
    near = _neighbours(points, kind, numbers.columns.isin(data.conditions))
    chains = _chains(_straight_paths(points, near))
    return Series.of([(first[chain], _positions(points[chain])) for chain in chains])


def series_in_file(data: Data) -> Series:
    """Return the rows in the file's order, as a spreadsheet's fill would run down them.

    Ages that stand side by side in the file are each a series.
    """
    column = pd.Series(data.lines).groupby(data.lines).cumcount()
    if column.any():
        tests = data.X[[name for name in data.conditions if name in data.X]]
        column = pd.util.hash_pandas_object(tests.assign(**{"": 0}), index=False)
    parts = column.groupby(column).indices.values()
    series = Series.of([(rows, np.arange(len(rows), dtype=float)) for rows in parts])
    has_ages = AGE in data.X and data.X[AGE].groupby(data.mix).transform("nunique") > 1
    labels = np.where(has_ages, data.mix, -1 - np.arange(len(data)))
    return replace(series, age_curve=labels[series.rows])


def _neighbours(points: Floats, kind: Ints, is_condition: NDArray[np.bool_]) -> Ints:
    """Return candidates for each point's neighbours in a series. A point itself fills any gaps."""
    own, count = np.arange(len(points))[:, None], min(_NEIGHBOURS + 1, len(points))
    beside = np.clip(own + np.array([-1, 1]), 0, len(points) - 1)
    # Where the steps change their size, all the nearest points lie on one side. Sorting helps.
    order = np.lexsort([*points.T[is_condition], *points.T[~is_condition], kind])
    found = [beside, order[beside[np.argsort(order)]]]
    for weight in _WEIGHTS_OF_CONDITIONS if is_condition.any() else (1,):
        places = np.c_[points * np.where(is_condition, weight, 1), kind * 1e6]
        found.append(KDTree(places).query(places, count)[1][:, 1:])
    near = np.hstack(found)
    return np.where(kind[near] == kind[own], near, own)


def _straight_paths(points: Floats, near: Ints) -> dict[tuple[int, int], int]:
    """Map a step from one point to another to the next point straight ahead, if there is one."""
    ahead: dict[tuple[int, int], int] = {}
    for start in range(0, len(points), _ROWS_AT_ONCE):
        some = near[start : start + _ROWS_AT_ONCE]
        steps = points[some] - points[start : start + len(some), None]
        length = np.linalg.norm(steps, axis=2)
        heading = steps / np.where(length > 0, length, np.inf)[..., None]
        cosine = heading @ heading.transpose(0, 2, 1)
        # A neighbour that lies behind a nearer one is no next step.
        is_hidden = ((cosine > 0.99) & (length[:, None, :] < length[..., None])).any(axis=2)
        cosine[is_hidden[:, None, :] | is_hidden[..., None]] = 0
        opposite, straightest = cosine.argmin(axis=2), cosine.min(axis=2)
        # Each must be the other's best partner, so that no slanting step joins a straight series.
        is_mutual = straightest <= np.take_along_axis(straightest, opposite, axis=1) + 1e-9
        middle, behind = np.nonzero(is_mutual & (straightest < -_LEAST_COSINE))
        arrivals = zip(some[middle, behind].tolist(), (middle + start).tolist(), strict=True)
        ahead.update(zip(arrivals, some[middle, opposite[middle, behind]].tolist(), strict=True))
    return ahead


def _chains(ahead: dict[tuple[int, int], int]) -> Iterator[list[int]]:
    """Yield the longest paths, each in one direction only. No point is passed twice on one line."""
    continued = {(middle, last) for (_, middle), last in ahead.items()}
    passed: set[tuple[int, int]] = set()
    for step in (step for step in ahead if step not in continued):
        chain = list(step)
        while step in ahead and step not in passed:
            chain.append(ahead[step])
            passed |= {step, (chain[-1], chain[-2])}
            step = chain[-2], chain[-1]
        if len(chain) > 2:
            yield chain


def _positions(points: Floats) -> Floats:
    """Return where a chain's points lie along it, by the input that agrees best with the others."""
    steps = np.diff(points, axis=0)
    is_steady = (steps > 0).all(axis=0) | (steps < 0).all(axis=0)
    if not is_steady.any():
        return np.r_[0, np.linalg.norm(steps, axis=1).cumsum()]
    shares = (points - points[0])[:, is_steady] / steps[:, is_steady].sum(axis=0)
    return shares[:, np.argsort(shares.sum(axis=0))[(is_steady.sum() - 1) // 2]]
