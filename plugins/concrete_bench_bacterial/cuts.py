"""Where to cut a column. ``order`` lists a node's rows by rising value of that column."""

from __future__ import annotations

from concrete_bench.arrays import Floats, Ints
from concrete_bench_bacterial.tree import compiled

#: WEKA takes numbers this close to be equal.
SMALL = 1e-6


@compiled
def least_squares_cut(x: Floats, y: Floats, order: Ints) -> tuple[float, int]:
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
def fifth_root_cut(x: Floats, y: Floats, order: Ints, to_beat: float) -> tuple[float, int]:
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
    known_left = known_right = _variance(rows, left + right, left_squares + right_squares)
    whole = left_root = right_root = known_left**0.2
    best_gain, best_count = to_beat, 0
    for count in range(margin + 1, rows - margin):
        value = y[order[count - 1]]
        left, left_squares = left + value, left_squares + value * value
        right, right_squares = right - value, right_squares - value * value
        if x[order[count]] - x[order[count - 1]] < SMALL:
            continue
        on_left = _variance(count, left, left_squares)
        on_right = _variance(rows - count, right, right_squares)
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
def _variance(rows: int, total: float, squares: float) -> float:
    return abs(rows * squares - total * total) / (float(rows) * rows)
