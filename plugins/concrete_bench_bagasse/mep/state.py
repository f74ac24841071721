"""The arrays on which the kernels work, all allocated before the search starts."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from concrete_bench.arrays import Floats, Ints
from concrete_bench_bagasse.mep.genes import GENE, Genes
from concrete_bench_bagasse.mep.settings import OPERATORS, Settings

# A chromosome's fitness. Selection compares `score`, then `size`. The formula takes up the first
# `length` genes.
RATING = np.dtype([("score", "f8"), ("error", "f8"), ("size", "i8"), ("length", "i8")])
MEMO = np.dtype([("key", "u8"), ("error", "f8")])
Ratings = NDArray[Any]

# Must be a power of two, as a key is masked to find its slot.
MEMO_SLOTS = 1 << 18
# Rows are padded to whole unrolled vector loops, because the leftovers would run one at a time.
ROW_BLOCK = 32
CACHE_LINE = 64
# The most genes that one edit creates, beyond those that it copies.
NEW_GENES = 24


class Rules(NamedTuple):
    """The settings, in types that numba takes."""

    classic: bool
    n_inputs: int
    operators: Ints
    tournament_size: int
    crossover_probability: float
    mutation_probability: float
    operator_probability: float
    constant_probability: float
    max_size: int
    node_cost: float
    tuning_steps: int


class Islands(NamedTuple):
    """The populations, random streams and archives, which alone decide the result.

    The first axis of each array is the island.
    """

    streams: NDArray[np.uint64]
    genes: Genes
    ratings: Ratings
    archive_genes: Genes  # the most accurate chromosome of each size
    archive_ratings: Ratings


class ValueTable(NamedTuple):
    """One thread's values of every gene and input on the training rows."""

    # One slot for each gene, input, the target, and each gene's slope, in that order.
    values: Floats
    target_slot: int
    root_weights: Floats  # the root of a training row's weight, and 0 for padding
    n_rows: int


class Memo(NamedTuple):
    """One thread's cache of gene errors, keyed by a hash of each gene's structure."""

    entries: NDArray[Any]
    keys: NDArray[np.uint64]
    computed: NDArray[np.bool_]
    marked: NDArray[np.bool_]


class Draft(NamedTuple):
    """A chromosome being edited, with room for the genes of two."""

    genes: Genes
    length: Ints
    typical: Floats  # each gene's value at `typical_inputs`
    typical_inputs: Floats
    marked: NDArray[np.bool_]
    moved_to: Ints
    sizes: Ints


class Solver(NamedTuple):
    """Scratch arrays for the normal equations and their Cholesky factor."""

    unknowns: Ints  # the genes whose constants are fitted, weights first
    slots: Ints  # where in the value table the column of each unknown is
    factor: Floats
    projected: Floats
    solution: Floats
    best: Floats
    tunable: NDArray[np.bool_]


class Guard(NamedTuple):
    """The region and limits within which a formula must be valid, with scratch arrays."""

    box: Floats  # the least and greatest value of each input
    bounds: Floats  # the same for each gene
    probes: Floats  # a value table of synthetic rows
    predictions: Floats
    lowest: float  # a plausible prediction is at most the target's range beyond that range
    highest: float


class SearchWorkspace(NamedTuple):
    """One thread's scratch memory. What it held before never changes a result."""

    children: Genes
    ratings: Ratings
    table: ValueTable
    memo: Memo
    draft: Draft
    solver: Solver
    guard: Guard


def make_rules(settings: Settings, n_inputs: int, node_cost: float) -> Rules:
    """Convert the settings to ``Rules``."""
    return Rules(
        classic=settings.method == "classic",
        n_inputs=n_inputs,
        operators=np.unique([OPERATORS.index(word) for word in settings.operators]),
        tournament_size=int(settings.tournament_size),
        crossover_probability=float(settings.crossover_probability),
        mutation_probability=float(settings.mutation_probability),
        operator_probability=float(settings.operator_probability),
        constant_probability=float(settings.constant_probability),
        max_size=int(settings.max_size),
        node_cost=float(node_cost),
        tuning_steps=int(settings.tuning_steps),
    )


def make_islands(settings: Settings, random: np.random.Generator) -> Islands:
    """Allocate empty islands, each with a random stream of its own."""
    members = (settings.islands, settings.population)
    sizes = (settings.islands, 0 if settings.method == "classic" else settings.max_size + 1)
    archive_ratings = np.zeros(sizes, RATING)
    archive_ratings["error"] = np.inf
    return Islands(
        # Only the first word of each is used; the rest keeps threads off each other's cache lines.
        streams=random.integers(2**64, size=(settings.islands, CACHE_LINE), dtype=np.uint64),
        genes=np.zeros((*members, settings.code_length), GENE),
        ratings=np.zeros(members, RATING),
        archive_genes=np.zeros((*sizes, settings.code_length), GENE),
        archive_ratings=archive_ratings,
    )


def make_workspace(
    matrix: Floats, target: Floats, weights: Floats, box: Floats, probes: Floats, length: int
) -> SearchWorkspace:
    """Allocate one thread's scratch memory, for chromosomes of up to ``length`` genes."""
    values = _value_table(np.column_stack([matrix, target]), before=length, after=length)
    root_weights = _aligned(np.pad(np.sqrt(weights), (0, values.shape[1] - len(target))))
    target_slot = length + matrix.shape[1]
    values[target_slot] *= root_weights
    probe_values = _value_table(probes, before=length, after=0)
    room = 2 * length + NEW_GENES
    spread = float(np.ptp(target))
    return SearchWorkspace(
        children=np.zeros((2, length), GENE),
        ratings=np.zeros(2, RATING),
        table=ValueTable(values, target_slot, root_weights, n_rows=len(target)),
        memo=Memo(
            entries=np.zeros(MEMO_SLOTS, MEMO),
            keys=np.zeros(length, np.uint64),
            computed=np.zeros(length, np.bool_),
            marked=np.zeros(length, np.bool_),
        ),
        draft=Draft(
            genes=np.zeros(room, GENE),
            length=np.zeros(1, np.int64),
            typical=np.zeros(room),
            typical_inputs=np.abs(matrix).mean(axis=0),
            marked=np.zeros(room, np.bool_),
            moved_to=np.zeros(room, np.int64),
            sizes=np.zeros(length, np.int64),
        ),
        solver=Solver(
            unknowns=np.zeros(length, np.int64),
            slots=np.zeros(length, np.int64),
            factor=np.zeros((length, length + 4)),  # rows are filled four entries at a time
            projected=np.zeros(length),
            solution=np.zeros(length),
            best=np.zeros(length),
            tunable=np.zeros(length, np.bool_),
        ),
        guard=Guard(
            box,
            bounds=np.zeros((length, 2)),
            probes=probe_values,
            predictions=np.zeros(probe_values.shape[1]),
            lowest=float(target.min()) - spread,
            highest=float(target.max()) + spread,
        ),
    )


def _value_table(matrix: Floats, before: int, after: int) -> Floats:
    """Return ``matrix`` transposed and padded, with empty slots ``before`` and ``after`` it."""
    # Padding repeats a real row, so it can fail only where that row does.
    inputs = np.pad(matrix.T, ((0, 0), (0, -len(matrix) % ROW_BLOCK)), mode="edge")
    return _aligned(np.pad(inputs, ((before, after), (0, 0))))


def _aligned(array: Floats) -> Floats:
    """Return a copy that starts on a cache line, so that no SIMD vector straddles two."""
    memory = np.empty(array.size + CACHE_LINE // array.itemsize)
    start = -memory.ctypes.data % CACHE_LINE // array.itemsize
    copy = memory[start : start + array.size].reshape(array.shape)
    copy[...] = array
    return copy
