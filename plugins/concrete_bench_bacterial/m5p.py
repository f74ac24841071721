"""The M5P model tree."""

from __future__ import annotations

from typing import Any

import numpy as np

from concrete_bench.arrays import Floats, Ints
from concrete_bench.estimators import TabularRegressor
from concrete_bench_bacterial.growth import grow
from concrete_bench_bacterial.tree import LEAF, bracketed, compiled

# M5's smoothing constant: a parent's equation counts as this many rows.
_SMOOTHING_ROWS = 15
# Splitting stops below the first standard deviation, and a node whose error is below the second is
# pruned. Both are shares of the target's standard deviation over all rows.
_STOP_SD, _PRUNE_ERROR = 0.05, 1e-5
# Raw sums of squares lose every digit once the mean is this many deviations from zero.
_MAX_MEAN_OVER_SD = 1e4

_RIDGE = 1e-8
# A larger standardised coefficient is taken as a sign of collinearity.
_MAX_COEFFICIENT = 1.5


class M5PRegressor(TabularRegressor):
    """A regression tree with a linear equation at each leaf, equal to WEKA 3.9's M5P.

    Parameters
    ----------
    min_samples : int
        The fewest rows in a node that may be split; WEKA's ``-M``.
    pruning : bool
        Whether to replace a subtree by its node's equation where that is no worse for its size.
    smoothing : bool
        Whether to blend each leaf's equation with those of its ancestors.

    Examples
    --------
    >>> age = np.arange(40.0)[:, None]
    >>> model = M5PRegressor(smoothing=False).fit(age, np.where(age[:, 0] < 20, 10, 30))
    >>> print(model)
    x0 <= 19.5 : LM1 (20 rows)
    x0 > 19.5 : LM2 (20 rows)
    <BLANKLINE>
    LM1 = 10.0
    LM2 = 30.0
    <BLANKLINE>
    """

    def __init__(self, min_samples: int = 4, pruning: bool = True, smoothing: bool = True) -> None:
        self.min_samples = min_samples
        self.pruning = pruning
        self.smoothing = smoothing

    def _fit(self, matrix: Floats, y: Floats) -> None:
        if self.min_samples < 1:
            raise ValueError(f"min_samples must be 1 or more, not {self.min_samples}.")
        spread = float(y.std())
        shift = y.mean() if abs(y.mean()) > _MAX_MEAN_OVER_SD * spread else 0.0
        flat = (_STOP_SD * spread) ** 2
        tree, order, start = grow(matrix, y - shift, max(int(self.min_samples), 4), flat)
        exact = _PRUNE_ERROR * spread
        equations = _fit_and_prune(
            matrix, y, order, start, tree.rows, tree.feature, tree.left, tree.right,
            bool(self.pruning), exact,
        )  # fmt: skip
        if self.smoothing:
            equations = _smooth(equations, tree.rows, tree.left, tree.right)
        self.tree_, self.equations_, self.gaps_ = tree, equations, tree.gaps(matrix)

    def _predict(self, matrix: Floats) -> Floats:
        equations = self.equations_[self.tree_.leaves(matrix)]
        return np.einsum("ij,ij->i", matrix, equations[:, :-1]) + equations[:, -1]

    def __str__(self) -> str:
        if not hasattr(self, "tree_"):
            return repr(self)
        leaves = [node for node, _, _ in self.tree_.walk() if self.tree_.left[node] == LEAF]
        names = {leaf: f"LM{number}" for number, leaf in enumerate(leaves, 1)}
        lines = [self.tree_.text(self.columns_, names.__getitem__, getattr(self, "gaps_", None))]
        for leaf, name in names.items():
            *slopes, intercept = self.equations_[leaf].tolist()
            terms = [
                f" {'-' if slope < 0 else '+'} {abs(slope)!r} * {bracketed(column)}"
                for slope, column in zip(slopes, self.columns_, strict=True)
                if slope
            ]
            lines.append(f"{name} = {intercept!r}{''.join(terms)}")
        return "\n".join(lines) + "\n"


@compiled
def _fit_and_prune(
    matrix: Floats,
    y: Floats,
    order: Ints,
    start: Ints,
    rows: Ints,
    feature: Ints,
    left: Ints,
    right: Ints,
    pruning: bool,
    exact: float,
) -> Floats:
    """Fit each node's equation, children first, and prune by setting ``left`` in place.

    A node may use the columns that are split on at or beneath it before pruning. Return one row for
    each node: the slopes, then the intercept.
    """
    nodes, width = len(rows), matrix.shape[1]
    equations, split_on = np.zeros((nodes, width + 1)), np.zeros((nodes, width), np.bool_)
    residual, parameters = np.zeros(nodes), np.ones(nodes, np.int64)
    for node in range(nodes - 1, -1, -1):
        first, second, count = left[node], right[node], rows[node]
        if first != LEAF:
            for column in range(width):
                split_on[node, column] = split_on[first, column] or split_on[second, column]
            split_on[node, feature[node]] = True
        members = order[start[node] : start[node] + count]
        residual[node] = _fit_node(matrix, y, members, split_on[node], equations[node])
        if first == LEAF or not pruning:
            continue
        for column in range(width):
            parameters[node] += equations[node, column] != 0
        below, size = residual[first] + residual[second], parameters[first] + parameters[second] + 1
        own_error = _adjusted_error(residual[node], count, parameters[node])
        if own_error <= _adjusted_error(below, count, size) or own_error < exact:
            left[node] = LEAF
        else:
            residual[node], parameters[node] = below, size
    return equations


@compiled
def _adjusted_error(residual: float, rows: int, parameters: int) -> float:
    """Return the RMSE times M5's penalty for the number of parameters."""
    penalty = (rows + 2 * parameters) / (rows - parameters) if rows > parameters else 10.0
    return np.sqrt(residual / rows) * penalty


@compiled
def _smooth(equations: Floats, rows: Ints, left: Ints, right: Ints) -> Floats:
    """Return each node's equation blended with those of its ancestors.

    M5 climbs from a leaf, and at each child of n rows takes (n·child + 15·parent) / (n + 15). This
    computes the same blend from the top down.
    """
    inherited, own_share = np.zeros_like(equations), np.ones(len(rows))
    for node in range(len(rows)):
        if left[node] != LEAF:
            for child in (left[node], right[node]):
                own_share[child] = own_share[node] * rows[child] / (rows[child] + _SMOOTHING_ROWS)
                given_up = own_share[node] - own_share[child]
                for term in range(equations.shape[1]):
                    inherited[child, term] = (
                        inherited[node, term] + given_up * equations[node, term]
                    )
        for term in range(equations.shape[1]):
            inherited[node, term] += own_share[node] * equations[node, term]
    return inherited


@compiled
def _fit_node(matrix: Floats, y: Floats, rows: Ints, allowed: Any, equation: Floats) -> float:
    """Fit a linear model on the ``allowed`` columns, and return its residual sum of squares.

    ``equation`` is filled with the slopes, then the intercept.
    """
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

    weights, residual = _select_columns(standard[:width], target, y_spread)
    for kept in range(width):
        equation[source[kept]] = weights[kept] / spreads[kept]
        equation[-1] -= equation[source[kept]] * means[kept]
    return residual


@compiled
def _centre(values: Floats) -> tuple[float, float]:
    """Centre ``values`` in place, and return their mean and sample standard deviation.

    The deviation is exactly 0 if all the values are equal.
    """
    first, total, squares = values[0], 0.0, 0.0
    for value in values:
        total += value - first
    mean = first + total / len(values)
    for place in range(len(values)):
        values[place] -= mean
        squares += values[place] ** 2
    return mean, np.sqrt(squares / max(1, len(values) - 1))


@compiled
def _select_columns(standard: Floats, target: Floats, y_spread: float) -> tuple[Floats, float]:
    """Select columns, and return their coefficients and the residual sum of squares.

    Collinear columns are screened out first. Then the weakest column is dropped for as long as
    Akaike's criterion falls.
    """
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
        if abs(weights[strongest]) <= _MAX_COEFFICIENT * y_spread:
            break
        used[strongest], parameters = False, parameters - 1
        weights = _solve(products, used)

    residual = full_residual = _residual_squares(standard, target, weights)
    freedom = count - parameters
    score = freedom + 2.0 * parameters
    while parameters > 1:
        used[_extreme(weights, used, -1.0)], parameters = False, parameters - 1
        fewer = _solve(products, used)
        fewer_residual = _residual_squares(standard, target, fewer)
        fewer_score = freedom * fewer_residual / full_residual + 2 * parameters
        if not fewer_score < score:
            break
        weights, residual, score = fewer, fewer_residual, fewer_score
    return weights, residual


@compiled
def _extreme(weights: Floats, used: Any, sign: float) -> int:
    """Return the used column with the largest absolute weight (``sign`` 1) or smallest (-1)."""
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
    """Solve the ridge normal equations for the used columns, by Gaussian elimination.

    Calling LAPACK costs more at this size.
    """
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
def _residual_squares(standard: Floats, target: Floats, weights: Floats) -> float:
    """Return the residual sum of squares."""
    # Computed from the rows: the shortcut by the normal equations loses digits in near-exact fits.
    errors = target.copy()
    for column in range(len(weights)):
        if weights[column]:
            for place in range(len(errors)):
                errors[place] -= weights[column] * standard[column, place]
    return _dot(errors, errors)
