"""The search loop: evolve the islands on threads, and decode their best formulas."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat

import numpy as np
from tqdm import tqdm

from concrete_bench import Batching
from concrete_bench.arrays import Floats
from concrete_bench.columns import AGE
from concrete_bench_bagasse.mep.evolution import advance, best_member, migrate
from concrete_bench_bagasse.mep.guard import make_probes, widened_box
from concrete_bench_bagasse.mep.program import Program, decode_last, decode_sum
from concrete_bench_bagasse.mep.quantities import (
    building_blocks,
    plain_inputs,
    value_range,
    values_of,
)
from concrete_bench_bagasse.mep.settings import Settings
from concrete_bench_bagasse.mep.state import (
    Islands,
    Rules,
    make_islands,
    make_rules,
    make_workspace,
)

# Kernels cannot be interrupted, so they return after about this many children times rows.
SLICE_WORK = 10_000_000
# Breeding a child takes about as long as evaluating this many rows.
BREEDING_WORK = 200
# The share of the generations after which formulas may have their full size.
GROWING_SHARE = 0.3
GROWING_STAGES = 8


def search(
    matrix: Floats,
    columns: Sequence[str],
    batching: Batching,
    y: Floats,
    weights: Floats,
    settings: Settings,
    node_cost: float,
    seed: int,
    n_threads: int,
) -> tuple[list[Program], int]:
    """Return the best formulas from small to large, and the index of the best-scoring one.

    The rows' ``weights`` have a mean of 1. For the classic method each is 1.
    """
    random = np.random.default_rng(seed)
    blocks, box = plain_inputs(len(columns)), widened_box(matrix)
    if batching.ingredients:
        # Another laboratory's materials may lack an oxide, or whatever else is outside the batch.
        may_be_absent = np.array([name != AGE and name not in batching for name in columns])
        box[may_be_absent, 0] = np.minimum(box[may_be_absent, 0], 0)
    if settings.named_quantities and settings.method == "sum":
        blocks = building_blocks(columns, batching, matrix, box)
    rules = make_rules(settings, len(blocks), node_cost)
    if rules.classic:
        islands = _run(matrix, box, blocks, y, weights, settings, rules, random, n_threads)
        ratings = islands.ratings.ravel()
        best = best_member(ratings)
        genes = islands.genes.reshape(len(ratings), -1)[best]
        return [decode_last(genes[: ratings["length"][best]])], 0
    if np.ptp(y) == 0:
        return [Program([("constant", float(y[0]))])], 0
    mean = float(np.mean(weights * y))
    scale = float(np.sqrt(np.mean(weights * (y - mean) ** 2)))
    target = (y - mean) / scale
    islands = _run(matrix, box, blocks, target, weights, settings, rules, random, n_threads)
    programs, chosen = _read_front(islands, mean, scale)
    return [program.substitute(blocks) for program in programs], chosen


def _run(
    matrix: Floats,
    box: Floats,
    blocks: Sequence[Program],
    target: Floats,
    weights: Floats,
    settings: Settings,
    rules: Rules,
    random: np.random.Generator,
    n_threads: int,
) -> Islands:
    """Evolve the islands through all generations, with migration, and return them."""
    islands = make_islands(settings, random)
    # The quantities' ranges and probes follow from the inputs', so the guard checks real mixes.
    box = np.array([value_range(block, box) for block in blocks])
    matrix, probes = values_of(blocks, matrix), values_of(blocks, make_probes(matrix, random))
    shares = np.array_split(np.arange(settings.islands), min(n_threads, settings.islands))
    spaces = [
        make_workspace(matrix, target, weights, box, probes, settings.code_length) for _ in shares
    ]
    # Compile now, in the main thread, where Ctrl-C arrives.
    advance(islands, shares[0], 0, 0, rules, spaces[0])
    progress = tqdm(desc="MEP", total=settings.generations, delay=3, disable=None, leave=False)
    with progress, ThreadPoolExecutor(len(shares)) as pool:
        run_all = pool.map if len(shares) > 1 else map
        for first, end in _slices(settings, len(target)):
            limited = rules._replace(max_size=_size_limit(settings, first))
            alike = repeat(first), repeat(end), repeat(limited)
            list(run_all(advance, repeat(islands), shares, *alike, spaces))
            if end > 1 and end % settings.migration_interval == 0:
                migrate(islands, rules)
            progress.update(end - first)
    return islands


def _size_limit(settings: Settings, generation: int) -> int:
    """Return the largest formula size allowed in a generation.

    The limit rises in stages, or the search would hurry past the short formulas.
    """
    stage = generation // _stage_length(settings) + 1
    return math.ceil(min(1, stage / GROWING_STAGES) * settings.max_size)


def _stage_length(settings: Settings) -> int:
    """Return the number of generations between rises of the size limit."""
    return math.ceil(GROWING_SHARE * settings.generations / GROWING_STAGES)


def _slices(settings: Settings, n_rows: int) -> Iterator[tuple[int, int]]:
    """Yield short (first, end) ranges of generations that span no migration or new size limit."""
    work = settings.islands * settings.population * (n_rows + BREEDING_WORK)
    longest = max(SLICE_WORK // work, 1)
    periods = settings.migration_interval, _stage_length(settings)
    first = 0
    while first < settings.generations:
        breaks = (first - first % period + period for period in periods)
        end = int(min(first + longest, *breaks, settings.generations))
        yield first, end
        first = end


def _read_front(islands: Islands, mean: float, scale: float) -> tuple[list[Program], int]:
    """Return the archives' Pareto front of error against size, and its best-scoring index."""
    programs, scores, least = [], [], np.inf
    for size, island in enumerate(islands.archive_ratings["error"].argmin(axis=0)):
        rating = islands.archive_ratings[island, size]
        if rating["error"] < least:
            least = rating["error"]
            genes = islands.archive_genes[island, size, : rating["length"]]
            programs.append(decode_sum(genes, mean, scale))
            scores.append(rating["score"])
    return programs, int(np.argmin(scores))
