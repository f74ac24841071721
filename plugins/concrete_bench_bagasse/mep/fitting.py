"""Fit the weights of a sum of genes by least squares, and its inner constants by Gauss-Newton.

The weights are solved exactly for each trial of the constants (variable projection). One Cholesky
factor serves both: its first rows belong to the weights, and it is extended by the constants.
"""

from __future__ import annotations

import numpy as np

from concrete_bench_bagasse.mep.genes import (
    ADD,
    CONSTANT,
    DIV,
    INTERCEPT,
    MUL,
    SQRT,
    SUB,
    TERM,
    Genes,
    arity,
    compute_gene,
    is_weighted,
    slot_of,
)
from concrete_bench_bagasse.mep.guard import is_defined, is_plausible
from concrete_bench_bagasse.mep.kernel import kernel, small_kernel, summing_kernel
from concrete_bench_bagasse.mep.state import Guard, Solver, ValueTable

# A column is linearly dependent if the earlier ones leave less than this share of its square.
RANK_TOLERANCE = 1e-9
# Tuning stops when a step promises less than this share of the error.
CONVERGENCE_TOLERANCE = 2e-4
# Most children cannot reach the threshold. Tuning stops if the error is this many times above it,
MAX_ERROR_RATIO = 1.15
# or if it would miss it even with this many times the gain that the next step promises.
GAIN_ALLOWANCE = 1.5
# A step changes no constant by more than this many times itself, or some would run off to 1e20.
MAX_STEP = 20
# A step that does not lower the error is shortened by this factor.
BACKTRACK = 0.3


@kernel
def fit(
    genes: Genes,
    length: int,
    steps: int,
    threshold: float,
    table: ValueTable,
    solver: Solver,
    guard: Guard,
) -> float:
    """Fit all constants in place, and return the mean squared error. The target has variance 1.

    The result is infinite if the guard rejects the formula, or if the error will not get below
    ``threshold``.
    """
    n_weights, n_unknowns = _list_unknowns(genes, length, table, solver)
    least, stride = np.inf, 1.0
    for step in range(steps + 1):
        error = np.inf
        if is_defined(genes, length, guard.box, guard.bounds):
            _compute(genes, length, step == 0, table, solver)
            error = _fit_weights(genes, n_weights, table, solver)
        if error < least:
            least = error
            for unknown in range(n_unknowns):
                solver.best[unknown] = genes[solver.unknowns[unknown]].constant
            if step == steps or n_unknowns == n_weights or error > MAX_ERROR_RATIO * threshold:
                break
            _differentiate(genes, length, table, solver)
            gain = _solve(n_weights, n_unknowns, table, solver)
            if error - GAIN_ALLOWANCE * gain > threshold or gain < CONVERGENCE_TOLERANCE * error:
                break
            stride = _first_stride(n_weights, n_unknowns, solver)
        elif step == 0:
            break
        else:
            stride *= BACKTRACK
        for unknown in range(n_weights, n_unknowns):
            moved = solver.best[unknown] + stride * solver.solution[unknown]
            genes[solver.unknowns[unknown]].constant = moved
    if least >= threshold:
        return np.inf
    for unknown in range(n_unknowns):
        genes[solver.unknowns[unknown]].constant = solver.best[unknown]
    if not is_plausible(genes, length, guard):
        return np.inf
    # Evolution would exploit the rounding errors of the normal equations, so measure afresh.
    _compute(genes, length, False, table, solver)
    return _measure_error(genes, n_weights, table, solver)


@kernel
def _first_stride(first: int, end: int, solver: Solver) -> float:
    """Return the fraction of the Gauss-Newton step to try first, limited by ``MAX_STEP``."""
    stride = 1.0
    for unknown in range(first, end):
        reach = MAX_STEP * abs(solver.best[unknown])
        if reach > 0:
            stride = min(stride, reach / abs(solver.solution[unknown]))
    return stride


@small_kernel
def _slope_slot(position: int, table: ValueTable) -> int:
    """Return the value table's row for the derivative of the formula with respect to a gene."""
    return len(table.values) - 1 - position


@kernel
def _list_unknowns(genes: Genes, length: int, table: ValueTable, solver: Solver) -> tuple[int, int]:
    """List the weights, then the inner constants, in ``solver``.

    Return the number of weights and the total. Genes that depend on a constant are marked tunable.
    """
    count = 0
    for position in range(length):
        if is_weighted(genes[position].symbol):
            solver.unknowns[count] = solver.slots[count] = position
            count += 1
    n_weights = count
    for position in range(length):
        gene = genes[position]
        solver.tunable[position] = (
            gene.symbol == CONSTANT
            or (arity(gene.symbol) > 0 and solver.tunable[gene.left])
            or (arity(gene.symbol) > 1 and solver.tunable[gene.right])
        )
        if gene.symbol == CONSTANT:
            solver.unknowns[count] = position
            solver.slots[count] = _slope_slot(position, table)
            count += 1
    return n_weights, count


@kernel
def _compute(
    genes: Genes, length: int, everything: bool, table: ValueTable, solver: Solver
) -> None:
    """Evaluate the tunable genes on all rows, or every gene if ``everything`` is true."""
    root_weights = table.root_weights
    for position in range(length):
        if not (everything or solver.tunable[position]):
            continue
        gene, column = genes[position], table.values[position]
        if gene.symbol == INTERCEPT:
            for row in range(len(root_weights)):
                column[row] = root_weights[row]
        elif gene.symbol == TERM:
            operand = table.values[slot_of(genes, gene.left)]
            for row in range(len(root_weights)):
                column[row] = root_weights[row] * operand[row]
        else:
            compute_gene(genes, position, table.values)


@kernel
def _fit_weights(genes: Genes, n_weights: int, table: ValueTable, solver: Solver) -> float:
    """Set the least-squares weights, and return the mean squared error; infinity if singular."""
    explained = _solve(0, n_weights, table, solver)
    for unknown in range(n_weights):
        if solver.factor[unknown, unknown] == 0:
            return np.inf
        genes[solver.unknowns[unknown]].constant = solver.solution[unknown]
    return max(1 - explained, 0.0)


@kernel
def _solve(first: int, end: int, table: ValueTable, solver: Solver) -> float:
    """Add unknowns to the Cholesky factor, solve, and return the mean square that they explain.

    The diagonal holds reciprocals, with zero for a column that adds nothing to the earlier ones.
    """
    factor, projected, solution = solver.factor, solver.projected, solver.solution
    explained = 0.0
    for new in range(first, end):
        products = factor[new]
        _multiply_columns(new, table, solver)
        square, along_target = products[new], products[new + 1]
        remainder = square
        for old in range(new):
            product = products[old]
            for older in range(old):
                product -= products[older] * factor[old, older]
            products[old] = product * factor[old, old]
            remainder -= products[old] ** 2
            along_target -= products[old] * projected[old]
        if remainder > RANK_TOLERANCE * square:
            products[new] = 1 / np.sqrt(remainder)
            projected[new] = along_target * products[new]
        else:
            for old in range(new + 1):
                products[old] = 0.0
            projected[new] = 0.0
        explained += projected[new] ** 2
    for unknown in range(end - 1, first - 1, -1):
        total = projected[unknown]
        for later in range(unknown + 1, end):
            total -= factor[later, unknown] * solution[later]
        solution[unknown] = total * factor[unknown, unknown]
    return explained / table.n_rows


@summing_kernel
def _multiply_columns(new: int, table: ValueTable, solver: Solver) -> None:
    """Store a column's dot products with the earlier columns, itself and then the target."""
    values, slots, products = table.values, solver.slots, solver.factor[new]
    column = values[slots[new]]
    # Four at a time, because loading the columns takes longer than multiplying them.
    for old in range(0, new + 2, 4):
        a = values[slots[old] if old <= new else table.target_slot]
        b = values[slots[old + 1] if old + 1 <= new else table.target_slot]
        c = values[slots[old + 2] if old + 2 <= new else table.target_slot]
        d = values[slots[old + 3] if old + 3 <= new else table.target_slot]
        with_a = with_b = with_c = with_d = 0.0
        for row in range(len(column)):
            with_a += column[row] * a[row]
            with_b += column[row] * b[row]
            with_c += column[row] * c[row]
            with_d += column[row] * d[row]
        products[old], products[old + 1] = with_a, with_b
        products[old + 2], products[old + 3] = with_c, with_d


@kernel
def _differentiate(genes: Genes, length: int, table: ValueTable, solver: Solver) -> None:
    """Compute the formula's derivative with respect to every tunable gene, in reverse mode."""
    for position in range(length):
        if solver.tunable[position] and genes[position].symbol != TERM:
            slope = table.values[_slope_slot(position, table)]
            for row in range(len(slope)):
                slope[row] = 0.0
    for position in range(length - 1, 0, -1):
        gene = genes[position]
        if arity(gene.symbol) > 0 and solver.tunable[gene.left]:
            _backpropagate(genes, position, True, table)
        if arity(gene.symbol) > 1 and solver.tunable[gene.right]:
            _backpropagate(genes, position, False, table)


@kernel
def _backpropagate(genes: Genes, position: int, to_left: bool, table: ValueTable) -> None:
    """Add a gene's contribution to the derivative of its left or right operand (chain rule)."""
    gene, values = genes[position], table.values
    slope, result = values[_slope_slot(position, table)], values[position]
    left, right = values[slot_of(genes, gene.left)], values[slot_of(genes, gene.right)]
    total = values[_slope_slot(gene.left if to_left else gene.right, table)]
    rows = range(len(total))
    if gene.symbol == TERM:
        weight = gene.constant
        for row in rows:
            total[row] += weight * table.root_weights[row]
    elif ADD <= gene.symbol <= SUB:
        sign = 1.0 if to_left or gene.symbol == ADD else -1.0
        for row in rows:
            total[row] += sign * slope[row]
    elif gene.symbol == MUL:
        other = right if to_left else left
        for row in rows:
            total[row] += slope[row] * other[row]
    elif gene.symbol == DIV and to_left:
        for row in rows:
            total[row] += slope[row] / right[row]
    elif gene.symbol == DIV:
        for row in rows:
            total[row] -= slope[row] * result[row] / right[row]
    elif gene.symbol == SQRT:
        # A zero operand stays zero whatever the constants, as in sqrt(c * slag), so its slope is 0.
        for row in rows:
            total[row] += 0.5 * slope[row] / result[row] if result[row] > 0 else 0.0
    else:
        for row in rows:
            total[row] += slope[row] / left[row]


@summing_kernel
def _measure_error(genes: Genes, n_weights: int, table: ValueTable, solver: Solver) -> float:
    """Return the weighted mean squared error, computed from the residuals."""
    # The intercept is never tunable, so the row for its slope is free.
    residuals = table.values[_slope_slot(0, table)]
    for row in range(len(residuals)):
        residuals[row] = table.values[table.target_slot, row]
    for unknown in range(n_weights):
        position = solver.unknowns[unknown]
        weight, column = genes[position].constant, table.values[position]
        for row in range(len(residuals)):
            residuals[row] -= weight * column[row]
    total = 0.0
    for row in range(len(residuals)):
        total += residuals[row] ** 2
    return total / table.n_rows
