"""Grow M5P's and REPTree's trees. They differ in how they choose a cut and when they stop.

Each column is sorted once. A node is a span of those sorted orders, and splitting it partitions
the span stably, so that nothing is ever sorted again.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import njit

from concrete_bench.arrays import Floats, Ints
from concrete_bench_bacterial.tree import LEAF, Tree

# WEKA takes numbers this close to be equal.
_SMALL = 1e-6

compiled = njit(cache=True, nogil=True, error_model="numpy")


def grow(
    matrix: Floats, y: Floats, min_rows: int, min_variance: float, min_leaf: int = 0
) -> tuple[Tree, Ints, Ints]:
    """Grow REPTree's tree if ``min_leaf`` is given, else M5P's.

    Also return an order of the rows in which each node's are consecutive, and each node's start.
    """
    columns = np.ascontiguousarray(matrix.T)
    orders = np.argsort(columns, axis=1, kind="stable")
    feature, cut, left, right, rows, start = _grow(
        columns, y, orders, min_rows, min_variance, min_leaf
    )
    return Tree(feature, cut, left, right, rows), orders[0], start


@compiled
def _grow(
    columns: Floats, y: Floats, orders: Ints, min_rows: int, min_variance: float, min_leaf: int
) -> Any:
    capacity = 2 * len(y)
    feature, left, right = np.full(capacity, LEAF), np.full(capacity, LEAF), np.full(capacity, LEAF)
    cut, start, rows = (
        np.zeros(capacity),
        np.zeros(capacity, np.int64),
        np.zeros(capacity, np.int64),
    )
    goes_left, spare = np.empty(len(y), np.bool_), np.empty(len(y), np.int64)
    rows[0], nodes, node = len(y), 1, -1
    while node + 1 < nodes:
        node += 1
        begin, end = start[node], start[node] + rows[node]
        if rows[node] < min_rows or _variance(y, orders[0, begin:end]) < min_variance:
            continue
        best_gain, best_column, left_rows = 0.0, LEAF, 0
        for column in range(len(columns)):
            order = orders[column, begin:end]
            if min_leaf:
                gain, count = _least_squares_cut(columns[column], y, order)
                is_better = gain > best_gain * (1 + 1e-12) and gain > _SMALL
            else:
                gain, count = _fifth_root_cut(columns[column], y, order)
                is_better = gain > best_gain + _SMALL
            if is_better:
                best_gain, best_column, left_rows = gain, column, count
        # REPTree tries no second choice when the best cut leaves a side too small.
        if best_column == LEAF or min(left_rows, rows[node] - left_rows) < min_leaf:
            continue
        order = orders[best_column, begin:end]
        below, above = (
            columns[best_column, order[left_rows - 1]],
            columns[best_column, order[left_rows]],
        )
        middle = (below + above) / 2
        feature[node], cut[node] = best_column, middle if middle < above else below
        for place in range(len(order)):
            goes_left[order[place]] = place < left_rows
        for column in range(len(columns)):
            _partition(orders[column, begin:end], goes_left, spare)
        left[node], right[node] = nodes, nodes + 1
        start[nodes], rows[nodes] = begin, left_rows
        start[nodes + 1], rows[nodes + 1] = begin + left_rows, rows[node] - left_rows
        nodes += 2
    return feature[:nodes], cut[:nodes], left[:nodes], right[:nodes], rows[:nodes], start[:nodes]


@compiled
def _partition(order: Ints, goes_left: Any, spare: Ints) -> None:
    lefts = rights = 0
    for row in order:
        # Writing to both sides spares the processor a branch that it cannot predict.
        order[lefts], spare[rights] = row, row
        lefts += goes_left[row]
        rights += not goes_left[row]
    for place in range(rights):
        order[lefts + place] = spare[place]


@compiled
def _variance(y: Floats, order: Ints) -> float:
    total = squares = 0.0
    for row in order:
        total += y[row] - y[order[0]]
        squares += (y[row] - y[order[0]]) ** 2
    return squares / len(order) - (total / len(order)) ** 2


@compiled
def _least_squares_cut(x: Floats, y: Floats, order: Ints) -> tuple[float, int]:
    """Return the greatest fall in squared error, and how many rows that cut sends left."""
    rows, shift, total = len(order), y[order[0]], 0.0
    for row in order:
        total += y[row] - shift
    best_gain, best_count, left = 0.0, 0, 0.0
    for count in range(1, rows):
        left += y[order[count - 1]] - shift
        if x[order[count]] > x[order[count - 1]]:
            gain = (left * rows - total * count) ** 2 / (float(rows) * count * (rows - count))
            if gain > best_gain * (1 + 1e-12):
                best_gain, best_count = gain, count
    return best_gain, best_count


@compiled
def _fifth_root_cut(x: Floats, y: Floats, order: Ints) -> tuple[float, int]:
    """M5P's criterion: the fall in the fifth root of the variance, with a fifth on each side.

    The sums are raw and taken in this order on purpose. The fifth root magnifies their rounding
    enough to decide ties, and centred sums decide those otherwise than WEKA does.
    """
    rows = len(order)
    margin = max(1, rows // 5)
    left = left_squares = right = right_squares = 0.0
    for row in order[:margin]:
        left += y[row]
        left_squares += y[row] * y[row]
    for row in order[margin:]:
        right += y[row]
        right_squares += y[row] * y[row]
    whole = _impurity(rows, left + right, left_squares + right_squares)
    best_gain, best_count = -np.inf, 0
    for count in range(margin + 1, rows - margin):
        value = y[order[count - 1]]
        left, left_squares = left + value, left_squares + value * value
        right, right_squares = right - value, right_squares - value * value
        if x[order[count]] - x[order[count - 1]] >= _SMALL:
            gain = (
                whole
                - count / rows * _impurity(count, left, left_squares)
                - (rows - count) / rows * _impurity(rows - count, right, right_squares)
            )
            if gain > best_gain:
                best_gain, best_count = gain, count
    return best_gain, best_count


@compiled
def _impurity(rows: int, total: float, squares: float) -> float:
    return (abs(rows * squares - total * total) / (float(rows) * rows)) ** 0.2
