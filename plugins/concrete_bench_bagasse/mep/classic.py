"""The paper's breeding and scoring: a chromosome is as good as its best gene, taken as it is."""

from __future__ import annotations

import numpy as np

from concrete_bench.arrays import Floats
from concrete_bench_bagasse.mep.genes import (
    CONSTANT,
    DIV,
    INPUT,
    Genes,
    arity,
    compute_gene,
    mark_operands,
    slot_of,
)
from concrete_bench_bagasse.mep.kernel import (
    Stream,
    below,
    kernel,
    misses,
    random_word,
    scramble,
    small_kernel,
    summing_kernel,
    uniform,
)
from concrete_bench_bagasse.mep.state import Memo, Rules, Table

SMALLEST_DIVISOR = 1e-10
# Mutation treats the symbol and the two operands of a gene separately.
SYMBOL, LEFT, RIGHT = range(3)
FIELDS = 3


@kernel
def randomise(genes: Genes, rules: Rules, stream: Stream) -> None:
    for position in range(len(genes)):
        for field in range(FIELDS):
            _redraw(genes, position, field, rules, stream)


@kernel
def cross(mother: Genes, father: Genes, children: Genes, rules: Rules, stream: Stream) -> None:
    """Make two complementary children by uniform crossover, or else copy the parents."""
    crossing = uniform(stream) < rules.crossover_probability
    coins = np.uint64(0)
    for position in range(len(mother)):
        if crossing and position % 64 == 0:
            coins = random_word(stream)
        coin = coins & np.uint64(1)
        children[coin, position] = mother[position]
        children[coin ^ np.uint64(1), position] = father[position]
        coins >>= np.uint64(1)


@kernel
def mutate(genes: Genes, rules: Rules, stream: Stream) -> None:
    field = misses(stream, rules.mutation_probability)
    while field < FIELDS * len(genes):
        _redraw(genes, field // FIELDS, field % FIELDS, rules, stream)
        field += 1 + misses(stream, rules.mutation_probability)


@small_kernel
def _redraw(genes: Genes, position: int, field: int, rules: Rules, stream: Stream) -> None:
    gene = genes[position]
    if field == LEFT:
        gene.left = below(stream, position)
    elif field == RIGHT:
        gene.right = below(stream, position)
    elif position > 0 and uniform(stream) < rules.operator_probability:
        gene.symbol = rules.operators[below(stream, len(rules.operators))]
    elif uniform(stream) * (1 - rules.operator_probability) < rules.constant_probability:
        gene.symbol = CONSTANT
        gene.constant = uniform(stream)
    else:
        gene.symbol = INPUT + below(stream, rules.n_inputs)


@kernel
def best_gene(
    genes: Genes, n_inputs: int, table: Table, memo: Memo, stream: Stream
) -> tuple[int, float]:
    """Return the earliest gene with the least mean absolute error, and that error.

    A gene that fails on a training row is turned into a random input for good.
    """
    for position in range(len(genes)):
        memo.computed[position] = False
    best, least = 0, np.inf
    for position in range(len(genes)):
        error = _recall_error(genes, position, table, memo)
        if error == np.inf:
            genes[position].symbol = INPUT + below(stream, n_inputs)
            error = _recall_error(genes, position, table, memo)
        if error < least:
            best, least = position, error
    return best, least


@kernel
def count_used(genes: Genes, output: int, memo: Memo) -> int:
    """Count the genes on which ``output`` depends, itself included."""
    _mark_used(genes, output, memo)
    count = 0
    for position in range(output + 1):
        count += memo.marked[position]
    return count


@small_kernel
def _mark_used(genes: Genes, output: int, memo: Memo) -> None:
    for position in range(output + 1):
        memo.marked[position] = position == output
    mark_operands(genes, output, memo.marked)


@small_kernel
def _recall_error(genes: Genes, position: int, table: Table, memo: Memo) -> float:
    """Look a gene up by its structure. Most of a child's genes were met in its ancestors."""
    gene = genes[position]
    operands = arity(gene.symbol)
    # Multiplying by 0 or 1 drops the unused fields without a branch, which would be unpredictable.
    key = scramble(
        np.uint64(gene.symbol + 1)
        + np.uint64(operands > 0) * np.uint64(0x9E3779B97F4A7C15) * memo.keys[gene.left]
        + np.uint64(operands > 1) * np.uint64(0xD1B54A32D192ED03) * memo.keys[gene.right]
        + np.uint64(gene.symbol == CONSTANT) * np.uint64(np.int64(gene.constant * 2.0**62))
    )
    memo.keys[position] = key
    entry = memo.entries[key & np.uint64(len(memo.entries) - 1)]
    if entry.key != key:
        entry.key = key
        entry.error = _measure_error(genes, position, table, memo)
    return entry.error


@kernel
def _measure_error(genes: Genes, output: int, table: Table, memo: Memo) -> float:
    _mark_used(genes, output, memo)
    for position in range(output + 1):
        if memo.marked[position] & ~memo.computed[position]:
            compute_gene(genes, position, table.values)
            memo.computed[position] = True
    gene = genes[output]
    if gene.symbol == DIV and _nears_zero(table.values[slot_of(genes, gene.right)]):
        return np.inf
    values, target = table.values[slot_of(genes, output)], table.values[table.target_slot]
    error = _absolute_error(values, target, table.root_weights) / table.n_rows
    return error if np.isfinite(error) else np.inf


@kernel
def _nears_zero(divisors: Floats) -> bool:
    count = 0
    for row in range(len(divisors)):
        count += abs(divisors[row]) < SMALLEST_DIVISOR
    return count > 0


@summing_kernel
def _absolute_error(values: Floats, target: Floats, root_weights: Floats) -> float:
    total = 0.0
    for row in range(len(values)):
        total += root_weights[row] * abs(values[row] - target[row])
    return total
