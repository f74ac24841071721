"""Variation for the ``sum`` method: edit a parent at one place, with new or borrowed genes.

The paper's operators would mostly wreck a formula whose constants are tuned. An edit keeps the
rest of the parent, and starts each new constant at a magnitude from which tuning can go on.
"""

from __future__ import annotations

from typing import Any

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
from concrete_bench_bagasse.mep.kernel import Stream, kernel, random_below, small_kernel, uniform
from concrete_bench_bagasse.mep.state import Draft, Rules

NEW_TERM, EXTEND, REPLACE, SHORTEN, MERGE, SWAP_OPERATOR = range(6)
# An edit is drawn uniformly from this tuple, so repeating a kind makes it more likely.
EDITS = (
    *(NEW_TERM,) * 3,
    *(EXTEND,) * 8,
    *(REPLACE,) * 4,
    *(SHORTEN,) * 3,
    MERGE,
    SWAP_OPERATOR,
)

# A term brings a plus sign, a times sign and a weight.
TERM_NODES = 3
# The size given to a draft that does not fit in a chromosome.
TOO_LARGE = 1 << 40


@small_kernel
def random_edit(stream: Stream) -> int:
    """Draw a kind of edit, with the weights in ``EDITS``."""
    return EDITS[random_below(stream, len(EDITS))]


@kernel
def edit(
    kind: int, parent: Genes, donor: Genes, child: Genes, draft: Draft, rules: Rules, stream: Stream
) -> tuple[int, int]:
    """Write an edited ``parent`` to ``child``, and return the child's length and tree size.

    ``child`` may be the same array as ``parent``. NEW_TERM adds a term. The other kinds act on one
    operand of a random gene, the site: EXTEND joins a new subexpression to it, REPLACE swaps it for
    one, SHORTEN cuts it down or drops a term, MERGE folds in another term before extending, and
    SWAP_OPERATOR redraws the site's operator. The new subexpression is a gene of ``donor``, with
    the crossover probability, and is otherwise random.
    """
    site = len(parent)
    if kind != NEW_TERM and len(parent) > 1:
        site = _pick_site(parent, kind == MERGE, stream)
    # New genes go just before the site, so that operands still precede their operators.
    draft.length[0] = 0
    _append_run(draft, parent, 0, site)
    borrowed = 0
    if kind != SHORTEN and len(donor) > 1 and uniform(stream) < rules.crossover_probability:
        last = _operand_gene(donor, stream)
        _append_run(draft, donor, 0, last + 1)
        borrowed = site + last
    end_borrowed = draft.length[0]

    if site == len(parent):
        operand: Any = borrowed or _random_operand(draft, 1.0, rules, stream)
        if site > 1 and uniform(stream) < 0.6:
            operand = _extend(draft, _operand_gene(parent, stream), operand, TERM, rules, stream)
        _append(draft, TERM, operand, 0, 0.0)
        return _pack(draft, site, end_borrowed, child)

    gene = parent[site]
    symbol = gene.symbol
    on_left = arity(symbol) == 1 or uniform(stream) < 0.5
    operand = np.int64(gene.left if on_left else gene.right)
    if kind == SHORTEN:
        if symbol == TERM and (arity(parent[operand].symbol) == 0 or uniform(stream) < 0.5):
            symbol = CONSTANT  # Nothing uses this constant, so packing drops the term.
        else:
            operand = _shorten(draft, operand, stream)
    elif kind == SWAP_OPERATOR and arity(symbol) == 2:
        symbol = _random_operator(rules, stream)
    else:
        if kind == MERGE:
            operand = _merge(draft, site, operand, gene.constant, rules, stream)
        other = borrowed or _random_operand(draft, draft.typical[operand], rules, stream)
        if kind == REPLACE:
            operand = other
        else:
            operand = _extend(draft, operand, other, symbol, rules, stream)
    edited = draft.genes[draft.length[0]]
    _append_run(draft, parent, site, len(parent))
    edited.symbol = symbol
    if on_left:
        edited.left = operand
    else:
        edited.right = operand
    return _pack(draft, site, end_borrowed, child)


@small_kernel
def _pick_site(genes: Genes, term_only: bool, stream: Stream) -> int:
    """Return the position of a random term or, unless ``term_only``, operator."""
    while True:
        position = random_below(stream, len(genes))
        symbol = genes[position].symbol
        if symbol == TERM or (symbol < TERM and not term_only):
            return position


@small_kernel
def _operand_gene(genes: Genes, stream: Stream) -> int:
    """Return the position of a random gene that can be an operand."""
    position = 1 + random_below(stream, len(genes) - 1)
    return genes[position].left if genes[position].symbol == TERM else position


@small_kernel
def _random_operator(rules: Rules, stream: Stream) -> int:
    return rules.operators[random_below(stream, len(rules.operators))]


@small_kernel
def _allows(rules: Rules, symbol: int) -> bool:
    """Return whether an operator is among those that the settings allow."""
    allowed = False
    for index in range(len(rules.operators)):
        allowed |= rules.operators[index] == symbol
    return allowed


@kernel
def _constant_near(draft: Draft, magnitude: float, stream: Stream) -> int:
    """Append a random constant of about the order of ``magnitude``, and usually of its sign."""
    sign = 1.0 if uniform(stream) < 0.75 else -1.0
    return _append_constant(draft, sign * magnitude * np.exp(5 * uniform(stream) - 3))


@kernel
def _random_operand(draft: Draft, magnitude: float, rules: Rules, stream: Stream) -> int:
    """Append a random constant, input, or operator on inputs, and return its position."""
    draw = uniform(stream)
    if draw < rules.constant_probability:
        return _constant_near(draft, magnitude, stream)
    left = _append(draft, INPUT + random_below(stream, rules.n_inputs), 0, 0, 0.0)
    if draw >= rules.constant_probability + rules.operator_probability:
        return left
    right = _append(draft, INPUT + random_below(stream, rules.n_inputs), 0, 0, 0.0)
    return _append_operator(draft, _random_operator(rules, stream), left, right)


@kernel
def _extend(draft: Draft, old: int, new: int, user: int, rules: Rules, stream: Stream) -> int:
    """Join ``old`` and ``new`` by a random operator, and return the result's position.

    ``user`` is the symbol of the gene that will take the result as its operand.
    """
    symbol = _random_operator(rules, stream)
    typical = draft.typical
    varies = draft.genes[new].symbol != CONSTANT
    can_shift = _allows(rules, ADD) and rules.constant_probability > 0
    can_scale = _allows(rules, MUL) and rules.constant_probability > 0
    if arity(symbol) == 1:
        if can_shift and uniform(stream) < 0.4:
            old = _append_operator(draft, ADD, old, _constant_near(draft, typical[old], stream))
        return _append_operator(draft, symbol, old, 0)
    if symbol <= SUB:
        if varies and can_scale and uniform(stream) < 0.6:
            weight = _constant_near(draft, 0.1 * typical[old] / typical[new], stream)
            scaling = MUL
            if _allows(rules, DIV) and uniform(stream) < 0.25:
                draft.genes[weight].constant *= typical[new] ** 2
                scaling = DIV
            new = _append_operator(draft, scaling, weight, new)
        return _append_operator(draft, symbol, old, new)
    if not varies:
        # A constant factor starts near 1. A constant divisor becomes the curve old / (old + c).
        new = old if symbol == DIV else _constant_near(draft, 1.0, stream)
    if can_shift and (new == old or (varies and uniform(stream) < 0.5)):
        new = _append_operator(draft, ADD, new, _constant_near(draft, 2 * typical[new], stream))
    undo = typical[new] if symbol == DIV else 1 / typical[new]
    if draft.genes[old].symbol == CONSTANT:
        old = _append_constant(draft, typical[old] * undo)
    elif user <= SUB and varies and can_scale and uniform(stream) < 0.5:
        # Inside a sum no least-squares weight absorbs the change of magnitude, so undo it here.
        old = _append_operator(draft, MUL, _append_constant(draft, undo), old)
    elif symbol == DIV and uniform(stream) < 0.15:
        old, new = new, old
    return _append_operator(draft, symbol, old, new)


@kernel
def _shorten(draft: Draft, old: int, stream: Stream) -> int:
    """Return a simpler stand-in for a gene: one of its operands, or its typical value."""
    gene = draft.genes[old]
    if arity(gene.symbol) == 0 or uniform(stream) < 0.15:
        return _append_constant(draft, draft.typical[old])
    return gene.left if arity(gene.symbol) == 1 or uniform(stream) < 0.5 else gene.right


@kernel
def _merge(
    draft: Draft, site: int, operand: int, weight: float, rules: Rules, stream: Stream
) -> int:
    """Absorb an earlier term of the sum into the term at ``site``, and return the new operand.

    The terms ``a·x`` and ``b·y`` become ``b·(y + (a/b)·x)``, so that a later edit can scale both.
    """
    if not (_allows(rules, ADD) and _allows(rules, MUL) and rules.constant_probability > 0):
        return operand
    start = random_below(stream, site)
    for offset in range(site):
        term = draft.genes[(start + offset) % site]
        if term.symbol == TERM:
            term.symbol = CONSTANT
            ratio = _append_constant(draft, term.constant / weight)
            folded: Any = np.int64(term.left)
            scaled = _append_operator(draft, MUL, ratio, folded)
            return _append_operator(draft, ADD, operand, scaled)
    return operand


@small_kernel
def _append(draft: Draft, symbol: int, left: int, right: int, constant: float) -> int:
    """Append a gene to the draft, record its typical value, and return its position."""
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
    """Return a gene's value for scalar operands."""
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
def _append_operator(draft: Draft, symbol: int, left: int, right: int) -> int:
    """Append an operator gene, and return its position."""
    return _append(draft, symbol, left, right, 0.0)


@kernel
def _append_constant(draft: Draft, constant: float) -> int:
    """Append a constant gene, and return its position."""
    return _append(draft, CONSTANT, 0, 0, constant)


@kernel
def _append_run(draft: Draft, genes: Genes, first: int, end: int) -> None:
    """Append ``genes[first:end]``. Operands before ``first`` must be in the draft already."""
    shift = draft.length[0] - first
    for position in range(first, end):
        gene = genes[position]
        left = gene.left + (shift if gene.left >= first else 0)
        right = gene.right + (shift if gene.right >= first else 0)
        _append(draft, gene.symbol, left, right, gene.constant)


@kernel
def _pack(draft: Draft, first_borrowed: int, end_borrowed: int, genes: Genes) -> tuple[int, int]:
    """Copy the genes that the terms use to ``genes``, and return their number and the tree size.

    Equal genes are stored once. Terms in the borrowed stretch came along with another chromosome's
    genes, and are dropped.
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
    """Return the position of the first gene that equals the one at ``last``."""
    gene = genes[last]
    for position in range(max(gene.left, gene.right), last):
        other = genes[position]
        if same_form(gene, other) and (gene.symbol != CONSTANT or other.constant == gene.constant):
            return position
    return last
