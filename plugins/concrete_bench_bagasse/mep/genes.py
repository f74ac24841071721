"""The encoding of genes, and their evaluation on every row.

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
    """Return the number of operands that a symbol takes."""
    return int(symbol <= TERM) + int(symbol <= DIV)


@small_kernel
def is_weighted(symbol: int) -> bool:
    """Return whether a symbol is TERM or INTERCEPT, whose constant is a least-squares weight."""
    return TERM <= symbol <= INTERCEPT


@small_kernel
def same_form(gene: Any, other: Any) -> bool:
    """Return whether two genes are equal apart from their constants."""
    return (gene.symbol == other.symbol) & (gene.left == other.left) & (gene.right == other.right)


@small_kernel
def copy_genes(source: Genes, destination: Genes, length: int) -> None:
    """Copy the first ``length`` genes of ``source`` to ``destination``."""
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
    """Return the value table's row for a gene. Inputs are read in place, after the genes' rows."""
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
