"""Run the islands on threads, and read the formulas off them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat

import numpy as np
from tqdm import tqdm

from concrete_bench.arrays import Floats
from concrete_bench_bagasse.mep.evolution import advance, best_member, migrate
from concrete_bench_bagasse.mep.guard import make_probes, widened_box
from concrete_bench_bagasse.mep.program import Program, decode_last, decode_sum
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
# What breeding a child costs, in rows.
BREEDING_WORK = 200
# The share of the generations after which formulas may have their full size.
GROWING_SHARE = 0.3


def search(
    matrix: Floats,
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
    rules = make_rules(settings, matrix.shape[1], node_cost)
    if rules.classic:
        islands = _run(matrix, y, weights, settings, rules, random, n_threads)
        ratings = islands.ratings.ravel()
        best = best_member(ratings)
        genes = islands.genes.reshape(len(ratings), -1)[best]
        return [decode_last(genes[: ratings["length"][best]])], 0
    if np.ptp(y) == 0:
        return [Program([("constant", float(y[0]))])], 0
    mean = float(np.mean(weights * y))
    scale = float(np.sqrt(np.mean(weights * (y - mean) ** 2)))
    islands = _run(matrix, (y - mean) / scale, weights, settings, rules, random, n_threads)
    return _read_front(islands, mean, scale)


def _run(
    matrix: Floats,
    target: Floats,
    weights: Floats,
    settings: Settings,
    rules: Rules,
    random: np.random.Generator,
    n_threads: int,
) -> Islands:
    islands = make_islands(settings, random)
    box = widened_box(matrix)
    probes = make_probes(matrix, random)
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
    """Raise the limit at each migration, or the search would hurry past the short formulas."""
    next_migration = (generation // settings.migration_interval + 1) * settings.migration_interval
    share = min(1, next_migration / (GROWING_SHARE * settings.generations))
    return math.ceil(share * settings.max_size)


def _slices(settings: Settings, n_rows: int) -> Iterator[tuple[int, int]]:
    """Cut the generations into short runs, none of which spans a migration."""
    work = settings.islands * settings.population * (n_rows + BREEDING_WORK)
    longest = max(SLICE_WORK // work, 1)
    first, interval = 0, int(settings.migration_interval)
    while first < settings.generations:
        end = int(min(first + longest, first - first % interval + interval, settings.generations))
        yield first, end
        first = end


def _read_front(islands: Islands, mean: float, scale: float) -> tuple[list[Program], int]:
    programs, scores, least = [], [], np.inf
    for size, island in enumerate(islands.archive_ratings["error"].argmin(axis=0)):
        rating = islands.archive_ratings[island, size]
        if rating["error"] < least:
            least = rating["error"]
            genes = islands.archive_genes[island, size, : rating["length"]]
            programs.append(decode_sum(genes, mean, scale))
            scores.append(rating["score"])
    return programs, int(np.argmin(scores))
