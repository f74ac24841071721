"""Grow M5P's and REPTree's trees. A node is a span of rows, which a split partitions stably.

REPTree sorts each column once, and keeps an order of the rows for each. M5P keeps one order and
sorts it by each column in turn at every node, because its ties depend on that history.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from concrete_bench.arrays import Floats, Ints
from concrete_bench_bacterial.cuts import SMALL, fifth_root_cut, least_squares_cut
from concrete_bench_bacterial.sorting import quicksort
from concrete_bench_bacterial.tree import LEAF, Tree, compiled


def grow(
    matrix: Floats, y: Floats, min_rows: int, min_variance: float, min_leaf: int = 0
) -> tuple[Tree, Ints, Ints]:
    """Grow REPTree's tree if ``min_leaf`` is given, else M5P's.

    Also return an order of the rows in which each node's are consecutive, and each node's start.
    """
    columns = np.ascontiguousarray(matrix.T)
    orders = np.argsort(columns, axis=1, kind="stable") if min_leaf else np.arange(len(y))[None]
    *shape, start = _grow(columns, y, orders, min_rows, min_variance, min_leaf)
    return Tree(*shape), orders[0], start


@compiled
def _grow(
    columns: Floats, y: Floats, orders: Ints, min_rows: int, min_variance: float, min_leaf: int
) -> Any:
    capacity = 2 * len(y)
    feature, left, right = np.full(capacity, LEAF), np.full(capacity, LEAF), np.full(capacity, LEAF)
    cut, start, rows = np.zeros(capacity), np.zeros(capacity, np.int64), np.zeros_like(left)
    keys, room = np.empty(len(y)), np.empty((3, len(y) + 1), np.int64)
    rows[0], nodes, node = len(y), 1, -1
    while node + 1 < nodes:
        node += 1
        begin, end = start[node], start[node] + rows[node]
        if rows[node] < min_rows or _variance(y, orders[0, begin:end]) < min_variance:
            continue
        best_gain, left_rows = 0.0, 0
        for column in range(len(columns)):
            x, order = columns[column], orders[column if min_leaf else 0, begin:end]
            if min_leaf:
                gain, count = least_squares_cut(x, y, order)
                is_better = gain > best_gain * (1 + 1e-12) and gain > SMALL
            else:
                for place in range(len(order)):
                    keys[place] = x[order[place]]
                quicksort(keys[: len(order)], order, room)
                gain, count = fifth_root_cut(x, y, order, best_gain + SMALL)
                is_better = count > 0
            if is_better:
                best_gain, feature[node], left_rows = gain, column, count
                below, above = x[order[count - 1]], x[order[count]]
                cut[node] = (below + above) / 2 if (below + above) / 2 < above else below
        # REPTree tries no second choice when the best cut leaves a side too small.
        if min(left_rows, rows[node] - left_rows) < max(min_leaf, 1):
            continue
        for kept in range(len(orders)):
            _partition(orders[kept, begin:end], columns[feature[node]], cut[node], room[0])
        left[node], right[node] = nodes, nodes + 1
        start[nodes], rows[nodes] = begin, left_rows
        start[nodes + 1], rows[nodes + 1] = begin + left_rows, rows[node] - left_rows
        nodes += 2
    return feature[:nodes], cut[:nodes], left[:nodes], right[:nodes], rows[:nodes], start[:nodes]


@compiled
def _partition(order: Ints, x: Floats, cut: float, spare: Ints) -> None:
    lefts = rights = 0
    for row in order:
        # Writing to both sides spares the processor a branch that it cannot predict.
        order[lefts], spare[rights] = row, row
        lefts += x[row] <= cut
        rights += x[row] > cut
    for place in range(rights):
        order[lefts + place] = spare[place]


@compiled
def _variance(y: Floats, order: Ints) -> float:
    total = squares = 0.0
    for row in order:
        total += y[row] - y[order[0]]
        squares += (y[row] - y[order[0]]) ** 2
    return squares / len(order) - (total / len(order)) ** 2
