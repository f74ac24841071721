"""The linear model at an M5P node: WEKA's LinearRegression, with its selection of columns."""

from __future__ import annotations

from typing import Any

import numpy as np

from concrete_bench.arrays import Floats, Ints
from concrete_bench_bacterial.tree import compiled

_RIDGE = 1e-8
_STRONGEST_ALLOWED = 1.5


@compiled
def fit_node(matrix: Floats, y: Floats, rows: Ints, allowed: Any, equation: Floats) -> float:
    """Fill ``equation`` with slopes, then the intercept. Return the sum of squared residuals."""
    count, target = len(rows), np.empty(len(rows))
    for place in range(count):
        target[place] = y[rows[place]]
    equation[-1], y_spread = _centre(target)

    # One row of `standard` for each allowed column that varies at this node.
    standard = np.empty((len(allowed), count))
    source, means, spreads = (
        np.empty(len(allowed), np.int64),
        np.empty(len(allowed)),
        np.empty(len(allowed)),
    )
    width = 0
    for column in range(len(allowed)):
        if allowed[column]:
            values = standard[width]
            for place in range(count):
                values[place] = matrix[rows[place], column]
            source[width] = column
            means[width], spreads[width] = _centre(values)
            if spreads[width] > 0:
                for place in range(count):
                    values[place] /= spreads[width]
                width += 1

    weights, residual = _select(standard[:width], target, y_spread)
    for kept in range(width):
        equation[source[kept]] = weights[kept] / spreads[kept]
        equation[-1] -= equation[source[kept]] * means[kept]
    return residual


@compiled
def _centre(values: Floats) -> tuple[float, float]:
    """Subtract the mean in place. Return it and the sample deviation, exactly 0 if all agree."""
    first, total, squares = values[0], 0.0, 0.0
    for value in values:
        total += value - first
    mean = first + total / len(values)
    for place in range(len(values)):
        values[place] -= mean
        squares += values[place] ** 2
    return mean, np.sqrt(squares / max(1, len(values) - 1))


@compiled
def _select(standard: Floats, target: Floats, y_spread: float) -> tuple[Floats, float]:
    """Screen out collinear columns, then drop the weakest while Akaike's criterion falls."""
    width, count = standard.shape
    products = np.empty((width, width + 1))
    for first in range(width):
        products[first, width] = _dot(standard[first], target)
        for second in range(first + 1):
            products[first, second] = products[second, first] = _dot(
                standard[first], standard[second]
            )
    used, parameters = np.ones(width, np.bool_), width + 1
    weights = _solve(products, used)
    while parameters > 1:
        strongest = _extreme(weights, used, 1.0)
        if abs(weights[strongest]) <= _STRONGEST_ALLOWED * y_spread:
            break
        used[strongest], parameters = False, parameters - 1
        weights = _solve(products, used)

    residual = full_residual = _residual(standard, target, weights)
    freedom = count - parameters
    score = freedom + 2.0 * parameters
    while parameters > 1:
        used[_extreme(weights, used, -1.0)], parameters = False, parameters - 1
        fewer = _solve(products, used)
        fewer_residual = _residual(standard, target, fewer)
        fewer_score = freedom * fewer_residual / full_residual + 2 * parameters
        if not fewer_score < score:
            break
        weights, residual, score = fewer, fewer_residual, fewer_score
    return weights, residual


@compiled
def _extreme(weights: Floats, used: Any, sign: float) -> int:
    found = -1
    for column in range(len(weights)):
        if used[column] and (found < 0 or sign * abs(weights[column]) > sign * abs(weights[found])):
            found = column
    return found


@compiled
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for place in range(len(first)):
        total += first[place] * second[place]
    return total


@compiled
def _solve(products: Floats, used: Any) -> Floats:
    """Solve the ridge equations of the used columns. Calling LAPACK costs more at this size."""
    width, system = len(used), products.copy()
    for pivot in range(width):
        system[pivot, pivot] += _RIDGE
        for row in range(pivot + 1, width):
            if used[pivot] and used[row]:
                factor = system[row, pivot] / system[pivot, pivot]
                for column in range(pivot, width + 1):
                    system[row, column] -= factor * system[pivot, column]
    weights = np.zeros(width)
    for row in range(width - 1, -1, -1):
        if used[row]:
            known = _dot(system[row, row + 1 : width], weights[row + 1 :])
            weights[row] = (system[row, width] - known) / system[row, row]
    return weights


@compiled
def _residual(standard: Floats, target: Floats, weights: Floats) -> float:
    # From the rows, since the shortcut through the normal equations cancels in near-exact fits.
    errors = target.copy()
    for column in range(len(weights)):
        if weights[column]:
            for place in range(len(errors)):
                errors[place] -= weights[column] * standard[column, place]
    return _dot(errors, errors)
