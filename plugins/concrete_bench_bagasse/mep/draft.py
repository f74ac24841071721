"""Write a chromosome gene by gene, then strip it to what its terms use."""

from __future__ import annotations

import numpy as np

from concrete_bench_bagasse.mep.genes import (
    ADD,
    CONSTANT,
    DIV,
    INPUT,
    LOG,
    MUL,
    SQRT,
    SUB,
    TERM,
    Genes,
    arity,
    is_weighted,
    mark_operands,
    same_form,
)
from concrete_bench_bagasse.mep.kernel import kernel, small_kernel
from concrete_bench_bagasse.mep.state import Draft

# A term brings a plus sign, a times sign and a weight.
TERM_NODES = 3
# The size given to a draft that does not fit in a chromosome.
TOO_LARGE = 1 << 40


@small_kernel
def append(draft: Draft, symbol: int, left: int, right: int, constant: float) -> int:
    """Add a gene and return its position."""
    position, typical = draft.length[0], draft.typical
    draft.length[0] += 1
    gene = draft.genes[position]
    gene.symbol, gene.left, gene.right, gene.constant = symbol, left, right, constant
    if symbol >= INPUT:
        typical[position] = draft.typical_inputs[symbol - INPUT]
    else:
        typical[position] = _apply(symbol, typical[left], typical[right], constant)
    return position


@kernel
def _apply(symbol: int, left: float, right: float, constant: float) -> float:
    if symbol == ADD:
        return left + right
    if symbol == SUB:
        return left - right
    if symbol == MUL:
        return left * right
    if symbol == DIV:
        return left / right
    if symbol == SQRT:
        return np.sqrt(left)
    return np.log(left) if symbol == LOG else constant


@kernel
def append_operator(draft: Draft, symbol: int, left: int, right: int) -> int:
    return append(draft, symbol, left, right, 0.0)


@kernel
def append_constant(draft: Draft, constant: float) -> int:
    return append(draft, CONSTANT, 0, 0, constant)


@kernel
def append_run(draft: Draft, genes: Genes, first: int, end: int) -> None:
    """Copy ``genes[first:end]``. Operands before ``first`` are taken to be in place already."""
    shift = draft.length[0] - first
    for position in range(first, end):
        gene = genes[position]
        left = gene.left + shift * (gene.left >= first)
        right = gene.right + shift * (gene.right >= first)
        append(draft, gene.symbol, left, right, gene.constant)


@kernel
def pack(draft: Draft, first_borrowed: int, end_borrowed: int, genes: Genes) -> tuple[int, int]:
    """Store the genes that the terms use, equal ones once. Return their number and the tree size.

    Terms in the borrowed stretch came along with another chromosome's genes, and do not count.
    """
    end = draft.length[0]
    for position in range(end):
        borrowed = first_borrowed <= position < end_borrowed
        draft.marked[position] = is_weighted(draft.genes[position].symbol) and not borrowed
    mark_operands(draft.genes, end - 1, draft.marked)
    length = size = 0
    for position in range(end):
        if not draft.marked[position]:
            continue
        if length == len(genes):
            return 0, TOO_LARGE
        old, new = draft.genes[position], genes[length]
        operands = arity(old.symbol)
        new.symbol, new.constant = old.symbol, old.constant if old.symbol >= TERM else 0.0
        new.left = draft.moved_to[old.left] if operands > 0 else 0
        new.right = draft.moved_to[old.right] if operands > 1 else 0
        draft.moved_to[position] = _first_equal(genes, length)
        if draft.moved_to[position] < length:
            continue
        nodes = TERM_NODES if new.symbol == TERM else 1
        nodes += draft.sizes[new.left] if operands > 0 else 0
        nodes += draft.sizes[new.right] if operands > 1 else 0
        draft.sizes[length] = nodes
        size += nodes if is_weighted(new.symbol) else 0
        length += 1
    return length, size


@small_kernel
def _first_equal(genes: Genes, last: int) -> int:
    gene = genes[last]
    for position in range(max(gene.left, gene.right), last):
        other = genes[position]
        if same_form(gene, other) and (gene.symbol != CONSTANT or other.constant == gene.constant):
            return position
    return last
