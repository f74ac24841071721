"""Checks that reject formulas that fit the training rows but break between or just beyond them."""

from __future__ import annotations

import numpy as np

from concrete_bench.arrays import Floats
from concrete_bench_bagasse.mep.genes import (
    ADD,
    CONSTANT,
    DIV,
    INPUT,
    INTERCEPT,
    LOG,
    MUL,
    SQRT,
    SUB,
    TERM,
    Genes,
    compute_gene,
    slot_of,
)
from concrete_bench_bagasse.mep.kernel import kernel
from concrete_bench_bagasse.mep.state import Guard

# New rows often fall outside the range of a small training set. As shares of an input's range,
# no pole may come closer to it than the first margin, and probes reach out to the second.
POLE_MARGIN = 1.0
PROBE_MARGIN = 0.1
# An input that never reaches zero is widened no closer to it than this share, to stay a divisor.
TOWARDS_ZERO = 1 / 3
PROBES = 512
# The share of a probe's inputs that are moved to an end of their range, besides the first.
PROBE_SHARE = 0.15


def widened_box(matrix: Floats, share: float = POLE_MARGIN) -> Floats:
    """Return the range of each input with a margin, which never changes an input's sign."""
    low, high = matrix.min(axis=0), matrix.max(axis=0)
    margin = share * (high - low)
    floor = np.where(low >= 0, TOWARDS_ZERO * low, -np.inf)
    ceiling = np.where(high <= 0, TOWARDS_ZERO * high, np.inf)
    return np.column_stack([np.maximum(low - margin, floor), np.minimum(high + margin, ceiling)])


def make_probes(matrix: Floats, random: np.random.Generator) -> Floats:
    """Return synthetic rows: training rows with a few inputs moved just beyond their range."""
    box = widened_box(matrix, PROBE_MARGIN)
    rows = matrix[random.integers(len(matrix), size=PROBES)]
    moved = random.random(rows.shape) < PROBE_SHARE
    moved[np.arange(PROBES), np.arange(PROBES) % len(box)] = True
    edges = np.where(random.random(rows.shape) < 0.5, box[:, 0], box[:, 1])
    return np.where(moved, edges, rows)


@kernel
def is_defined(genes: Genes, length: int, box: Floats, bounds: Floats) -> bool:
    """Return whether interval arithmetic proves every gene finite everywhere in the box.

    The bounds can be too wide, so a harmless formula may be refused, but a pole never passes.
    """
    for position in range(length):
        gene = genes[position]
        a, b = bounds[gene.left, 0], bounds[gene.left, 1]
        c, d = bounds[gene.right, 0], bounds[gene.right, 1]
        if gene.symbol >= INPUT:
            low, high = box[gene.symbol - INPUT, 0], box[gene.symbol - INPUT, 1]
        elif gene.symbol == CONSTANT:
            low = high = gene.constant
        elif gene.symbol == ADD:
            low, high = a + c, b + d
        elif gene.symbol == SUB:
            low, high = a - d, b - c
        elif gene.symbol == MUL:
            low, high = min(a * c, a * d, b * c, b * d), max(a * c, a * d, b * c, b * d)
            if gene.left == gene.right:
                low = max(low, 0.0)
        elif gene.symbol == DIV:
            if c <= 0 <= d:
                return False
            low, high = min(a / c, a / d, b / c, b / d), max(a / c, a / d, b / c, b / d)
        elif gene.symbol == SQRT:
            low, high = np.sqrt(a), np.sqrt(b)
        elif gene.symbol == LOG:
            low, high = np.log(a), np.log(b)
        else:
            low = high = 0.0
        if not np.isfinite(high - low):
            return False
        bounds[position, 0], bounds[position, 1] = low, high
    return True


@kernel
def is_plausible(genes: Genes, length: int, guard: Guard) -> bool:
    """Return whether the predictions for all probes lie within the guard's limits.

    Predictions near a pole do not.
    """
    predictions = guard.predictions
    for position in range(length):
        gene = genes[position]
        weight = gene.constant
        if gene.symbol == INTERCEPT:
            for row in range(len(predictions)):
                predictions[row] = weight
        elif gene.symbol == TERM:
            values = guard.probes[slot_of(genes, gene.left)]
            for row in range(len(predictions)):
                predictions[row] += weight * values[row]
        else:
            compute_gene(genes, position, guard.probes)
    plausible = 0
    for row in range(len(predictions)):
        plausible += (guard.lowest <= predictions[row]) & (predictions[row] <= guard.highest)
    return plausible == len(predictions)
