"""Tree growing for M5P and REPTree. A node is a span of rows, which a split partitions stably.

REPTree sorts each column once, and keeps an order of the rows for each. M5P keeps one order and
sorts it by each column in turn at every node, because its ties depend on that history.

That order changes sums in their last digit, and M5P's fifth root lets the last digit decide ties.
With any other sort, about one tree in twelve on Yeh predicts differently from WEKA's.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from concrete_bench.arrays import Floats, Ints
from concrete_bench_bacterial.tree import LEAF, Tree, compiled

#: WEKA treats numbers this close as equal.
SMALL = 1e-6

# Indices are cast to unsigned, because numba checks a signed one for being negative at every use.
_at = np.uint64


def grow(
    matrix: Floats, y: Floats, min_rows: int, min_variance: float, min_leaf: int = 0
) -> tuple[Tree, Ints, Ints]:
    """Grow REPTree's tree if ``min_leaf`` is given, else M5P's.

    Return the tree, an ordering of the rows in which each node's are consecutive, and each node's
    start in that ordering. A node with fewer than ``min_rows`` rows, or a variance below
    ``min_variance``, is not split.
    """
    columns = np.ascontiguousarray(matrix.T)
    orders = np.argsort(columns, axis=1, kind="stable") if min_leaf else np.arange(len(y))[None]
    *shape, start = _grow(columns, y, orders, min_rows, min_variance, min_leaf)
    return Tree(*shape), orders[0], start


@compiled
def _grow(
    columns: Floats, y: Floats, orders: Ints, min_rows: int, min_variance: float, min_leaf: int
) -> Any:
    """Split nodes breadth first. Return the arrays of ``Tree``, then each node's start."""
    capacity = 2 * len(y)
    feature, left, right = np.full(capacity, LEAF), np.full(capacity, LEAF), np.full(capacity, LEAF)
    cut, start, rows = np.zeros(capacity), np.zeros(capacity, np.int64), np.zeros_like(left)
    keys, scratch = np.empty(len(y)), np.empty((3, len(y) + 1), np.int64)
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
                gain, count = _least_squares_cut(x, y, order)
                is_better = gain > best_gain * (1 + 1e-12) and gain > SMALL
            else:
                for place in range(len(order)):
                    keys[place] = x[order[place]]
                _quicksort(keys[: len(order)], order, scratch)
                gain, count = _fifth_root_cut(x, y, order, best_gain + SMALL)
                is_better = count > 0
            if is_better:
                best_gain, feature[node], left_rows = gain, column, count
                below, above = x[order[count - 1]], x[order[count]]
                cut[node] = (below + above) / 2 if (below + above) / 2 < above else below
        # REPTree tries no second choice when the best cut leaves a side too small.
        if min(left_rows, rows[node] - left_rows) < max(min_leaf, 1):
            continue
        for kept in range(len(orders)):
            _partition(orders[kept, begin:end], columns[feature[node]], cut[node], scratch[0])
        left[node], right[node] = nodes, nodes + 1
        start[nodes], rows[nodes] = begin, left_rows
        start[nodes + 1], rows[nodes + 1] = begin + left_rows, rows[node] - left_rows
        nodes += 2
    return feature[:nodes], cut[:nodes], left[:nodes], right[:nodes], rows[:nodes], start[:nodes]


@compiled
def _partition(order: Ints, x: Floats, cut: float, spare: Ints) -> None:
    """Reorder ``order`` in place, stably, so that the rows with ``x <= cut`` come first."""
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
    """Return the population variance of ``y`` over the rows in ``order``."""
    total = squares = 0.0
    for row in order:
        total += y[row] - y[order[0]]
        squares += (y[row] - y[order[0]]) ** 2
    return squares / len(order) - (total / len(order)) ** 2


@compiled
def _least_squares_cut(x: Floats, y: Floats, order: Ints) -> tuple[float, int]:
    """Return REPTree's best cut: its fall in squared error, and how many rows it sends left."""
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
def _fifth_root_cut(x: Floats, y: Floats, order: Ints, to_beat: float) -> tuple[float, int]:
    """Return M5P's best cut: its gain, and how many rows it sends left.

    The gain is the fall in the fifth root of the variance, and each side keeps at least a fifth of
    the rows. The count is 0 if no gain exceeds ``to_beat``.

    The sums are uncentred and taken in this order on purpose. The fifth root magnifies their
    rounding enough to decide ties, and centred sums break those ties differently from WEKA.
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
    known_left = known_right = _variance_from_sums(rows, left + right, left_squares + right_squares)
    whole = left_root = right_root = known_left**0.2
    best_gain, best_count = to_beat, 0
    for count in range(margin + 1, rows - margin):
        value = y[order[count - 1]]
        left, left_squares = left + value, left_squares + value * value
        right, right_squares = right - value, right_squares - value * value
        if x[order[count]] - x[order[count - 1]] < SMALL:
            continue
        on_left = _variance_from_sums(count, left, left_squares)
        on_right = _variance_from_sums(rows - count, right, right_squares)
        # Roots are slow. The last two bound the next from below: t^0.2 >= 1.2 - 0.2 / t.
        least = count * left_root * (1.2 - 0.2 * known_left / on_left)
        least += (rows - count) * right_root * (1.2 - 0.2 * known_right / on_right)
        if least > rows * (whole - best_gain + SMALL):
            continue
        known_left, known_right = on_left, on_right
        left_root, right_root = on_left**0.2, on_right**0.2
        gain = whole - count / rows * left_root - (rows - count) / rows * right_root
        if gain > best_gain:
            best_gain, best_count = gain, count
    return best_gain, best_count


@compiled
def _variance_from_sums(rows: int, total: float, squares: float) -> float:
    return abs(rows * squares - total * total) / (float(rows) * rows)


@compiled
def _quicksort(keys: Floats, rows: Ints, scratch: Ints) -> None:
    """Sort ``keys`` in place, and permute ``rows`` in the same way.

    ``scratch`` is scratch space of three rows, each longer than ``keys``.
    """
    large, small, waiting = scratch[0], scratch[1], scratch[2]

    def swap(first: int, second: int) -> None:
        one, other = _at(first), _at(second)
        keys[one], keys[other] = keys[other], keys[one]
        rows[one], rows[other] = rows[other], rows[one]

    def order(first: int, second: int) -> None:
        swap(first, second if keys[_at(first)] > keys[_at(second)] else first)

    low, high, depth = 0, len(keys) - 1, 0
    while True:
        middle = (low + high) >> 1
        if high - low > 1:
            order(low, middle)
            order(low, high)
        if high > low:
            order(middle, high)
        if high - low <= 2:
            if depth == 0:
                return
            depth -= 2
            low, high = waiting[depth], waiting[depth + 1]
            continue
        swap(middle, high - 1)
        # Hoare's scans pair the nth key from the left that is not below the pivot with the nth
        # from the right that is not above it. Listing both first spares unpredictable branches.
        pivot, n_large = keys[high - 1], 0
        small[0], n_small = low, 1
        for place in range(low + 1, high):
            large[_at(n_large)], small[_at(n_small)] = place, place
            n_large += keys[_at(place)] >= pivot
            n_small += keys[_at(place)] <= pivot
        pair, up = 0, high - 1
        while large[_at(pair)] < small[_at(n_small - 2 - pair)]:
            up = small[_at(n_small - 2 - pair)]
            swap(large[_at(pair)], up)
            pair += 1
        up = min(up, large[_at(pair)])
        swap(up, high - 1)
        waiting[depth], waiting[depth + 1], high = up + 1, high, up - 1
        depth += 2
