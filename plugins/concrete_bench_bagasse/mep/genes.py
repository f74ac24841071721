"""What a gene is, and its value on every row.

A chromosome is an array of genes. A gene is an input, a constant, or an operator whose operands
are earlier genes, so every gene is a formula. The ``sum`` method adds two kinds, whose constants
are least-squares weights: its formula is the INTERCEPT plus each TERM's weight times its operand.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from concrete_bench.arrays import Floats
from concrete_bench_bagasse.mep.kernel import kernel, small_kernel

# Ordered by number of operands, and the operators as in settings.OPERATORS.
# Input number i has the symbol INPUT + i.
ADD, SUB, MUL, DIV, SQRT, LOG, TERM, INTERCEPT, CONSTANT, INPUT = range(10)

GENE = np.dtype([("symbol", "i4"), ("left", "i2"), ("right", "i2"), ("constant", "f8")])

Genes = NDArray[Any]


@small_kernel
def arity(symbol: int) -> int:
    return int(symbol <= TERM) + int(symbol <= DIV)


@small_kernel
def is_weighted(symbol: int) -> bool:
    return TERM <= symbol <= INTERCEPT


@small_kernel
def same_form(gene: Any, other: Any) -> bool:
    """Compare two genes in all but their constants."""
    return (gene.symbol == other.symbol) & (gene.left == other.left) & (gene.right == other.right)


@small_kernel
def copy_genes(source: Genes, destination: Genes, length: int) -> None:
    for position in range(length):
        destination[position] = source[position]


@small_kernel
def mark_operands(genes: Genes, last: int, marked: NDArray[np.bool_]) -> None:
    """Mark every gene on which a marked gene, up to ``last``, depends."""
    for position in range(last, 0, -1):
        gene = genes[position]
        marked[gene.left] |= marked[position] & (gene.symbol <= TERM)
        marked[gene.right] |= marked[position] & (gene.symbol <= DIV)


@small_kernel
def slot_of(genes: Genes, position: int) -> int:
    """Say which row of a value table holds a gene. Inputs are read in place, after the genes."""
    symbol = genes[position].symbol
    return len(genes) + symbol - INPUT if symbol >= INPUT else position


@kernel
def compute_gene(genes: Genes, position: int, table: Floats) -> None:
    """Fill in the values of an operator or a constant. Its operands must be in the table."""
    gene = genes[position]
    result = table[position]
    left, right = table[slot_of(genes, gene.left)], table[slot_of(genes, gene.right)]
    rows = range(len(result))
    if gene.symbol == ADD:
        for row in rows:
            result[row] = left[row] + right[row]
    elif gene.symbol == SUB:
        for row in rows:
            result[row] = left[row] - right[row]
    elif gene.symbol == MUL:
        for row in rows:
            result[row] = left[row] * right[row]
    elif gene.symbol == DIV:
        for row in rows:
            result[row] = left[row] / right[row]
    elif gene.symbol == SQRT:
        for row in rows:
            result[row] = np.sqrt(left[row])
    elif gene.symbol == LOG:
        for row in rows:
            result[row] = np.log(left[row])
    elif gene.symbol == CONSTANT:
        constant = gene.constant
        for row in rows:
            result[row] = constant
