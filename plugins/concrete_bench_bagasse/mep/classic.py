"""Crossover, mutation and fitness of the paper's classic MEP.

A chromosome's fitness is the error of its best gene, with no fitted weights or constants.
"""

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
    geometric,
    kernel,
    mix_bits,
    random_below,
    random_word,
    small_kernel,
    summing_kernel,
    uniform,
)
from concrete_bench_bagasse.mep.state import Memo, Rules, ValueTable

SMALLEST_DIVISOR = 1e-10
# Mutation treats the symbol and the two operands of a gene separately.
SYMBOL, LEFT, RIGHT = range(3)
FIELDS = 3


@kernel
def randomise(genes: Genes, rules: Rules, stream: Stream) -> None:
    """Fill a chromosome with random genes."""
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
    """Redraw each field of each gene with the mutation probability."""
    field = geometric(stream, rules.mutation_probability)
    while field < FIELDS * len(genes):
        _redraw(genes, field // FIELDS, field % FIELDS, rules, stream)
        field += 1 + geometric(stream, rules.mutation_probability)


@small_kernel
def _redraw(genes: Genes, position: int, field: int, rules: Rules, stream: Stream) -> None:
    """Give one field of one gene a new random value."""
    gene = genes[position]
    if field == LEFT:
        gene.left = random_below(stream, position)
    elif field == RIGHT:
        gene.right = random_below(stream, position)
    elif position > 0 and uniform(stream) < rules.operator_probability:
        gene.symbol = rules.operators[random_below(stream, len(rules.operators))]
    elif uniform(stream) * (1 - rules.operator_probability) < rules.constant_probability:
        gene.symbol = CONSTANT
        gene.constant = uniform(stream)
    else:
        gene.symbol = INPUT + random_below(stream, rules.n_inputs)


@kernel
def best_gene(
    genes: Genes, n_inputs: int, table: ValueTable, memo: Memo, stream: Stream
) -> tuple[int, float]:
    """Return the earliest gene with the least mean absolute error, and that error.

    A gene that is undefined on a training row is permanently replaced by a random input.
    """
    for position in range(len(genes)):
        memo.computed[position] = False
    best, least = 0, np.inf
    for position in range(len(genes)):
        error = _cached_error(genes, position, table, memo)
        if error == np.inf:
            genes[position].symbol = INPUT + random_below(stream, n_inputs)
            error = _cached_error(genes, position, table, memo)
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
    """Set ``memo.marked`` for ``output`` and the genes on which it depends."""
    for position in range(output + 1):
        memo.marked[position] = position == output
    mark_operands(genes, output, memo.marked)


@small_kernel
def _cached_error(genes: Genes, position: int, table: ValueTable, memo: Memo) -> float:
    """Return a gene's error, cached by a hash of its structure.

    Most of a child's genes were already evaluated in its ancestors.
    """
    gene = genes[position]
    operands = arity(gene.symbol)
    # Multiplying by 0 or 1 drops the unused fields without a branch, which would be unpredictable.
    key = mix_bits(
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
def _measure_error(genes: Genes, output: int, table: ValueTable, memo: Memo) -> float:
    """Return a gene's mean absolute error, or infinity if it is undefined on any row."""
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
    """Return whether any divisor is too close to zero."""
    count = 0
    for row in range(len(divisors)):
        count += abs(divisors[row]) < SMALLEST_DIVISOR
    return count > 0


@summing_kernel
def _absolute_error(values: Floats, target: Floats, root_weights: Floats) -> float:
    """Return the weighted sum of absolute errors."""
    total = 0.0
    for row in range(len(values)):
        total += root_weights[row] * abs(values[row] - target[row])
    return total
