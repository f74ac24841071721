"""The steady-state loop and the migration between islands, for ``mep`` and ``mep_classic``."""

from __future__ import annotations

from typing import Any

import numpy as np

from concrete_bench.arrays import Ints
from concrete_bench_bagasse.mep import classic
from concrete_bench_bagasse.mep.edits import SHORTEN, edit, random_edit
from concrete_bench_bagasse.mep.fitting import fit
from concrete_bench_bagasse.mep.genes import INTERCEPT, Genes, copy_genes, same_form
from concrete_bench_bagasse.mep.kernel import Stream, geometric, kernel, random_below, small_kernel
from concrete_bench_bagasse.mep.state import Islands, Ratings, Rules, SearchWorkspace

# Scores this close count as equal, and the smaller formula wins.
TIE_TOLERANCE = 1e-6
# Sums whose scores are this close count as duplicates: one formula, tuned a little differently.
DUPLICATE_TOLERANCE = 3e-4
# Errors below this share of the variance are all exact fits, between which size alone decides.
ERROR_FLOOR = 1e-14


@kernel
def advance(
    islands: Islands, share: Ints, first: int, end: int, rules: Rules, space: SearchWorkspace
) -> None:
    """Evolve the islands listed in ``share`` from generation ``first`` to just before ``end``."""
    for index in range(len(share)):
        for generation in range(first, end):
            if generation == 0:
                _populate(islands, share[index], rules, space)
            else:
                _evolve(islands, share[index], rules, space)


@kernel
def _populate(islands: Islands, island: int, rules: Rules, space: SearchWorkspace) -> None:
    """Fill an island with its first generation: random chromosomes, or sums without a term."""
    for member in range(islands.genes.shape[1]):
        genes, rating = islands.genes[island, member], islands.ratings[island, member]
        if rules.classic:
            classic.randomise(genes, rules, islands.streams[island])
            _rate_classic(genes, rating, rules, space, islands.streams[island])
        else:
            genes[0].symbol = INTERCEPT
            rating.length = rating.size = 1
            _rate_sum(genes, rating, np.inf, islands, island, rules, space)


@kernel
def _evolve(islands: Islands, island: int, rules: Rules, space: SearchWorkspace) -> None:
    """Run one generation on one island. Each mating makes two children; the better may stay."""
    genes, ratings, stream = islands.genes[island], islands.ratings[island], islands.streams[island]
    worst = _worst(ratings)
    for _ in range(len(ratings) // 2):
        mother = _tournament(ratings, rules.tournament_size, stream)
        father = _tournament(ratings, rules.tournament_size, stream)
        if rules.classic:
            classic.cross(genes[mother], genes[father], space.children, rules, stream)
        for index in range(2):
            child, rating = space.children[index], space.ratings[index]
            if rules.classic:
                classic.mutate(child, rules, stream)
                _rate_classic(child, rating, rules, space, stream)
            else:
                parent = genes[mother, : ratings[mother].length]
                donor = genes[father, : ratings[father].length]
                _breed_sum(parent, donor, child, rating, rules, space, stream)
                _rate_sum(child, rating, ratings[worst].score, islands, island, rules, space)
                mother, father = father, mother
        best = int(_is_better(space.ratings[1], space.ratings[0]))
        if _admit(space.children[best], space.ratings[best], genes, ratings, worst, rules):
            worst = _worst(ratings)


@kernel
def migrate(islands: Islands, rules: Rules) -> None:
    """Offer a random member of each island to the next island in the ring."""
    count = len(islands.genes)
    for source in range(count if count > 1 else 0):
        member = random_below(islands.streams[source], islands.genes.shape[1])
        migrant, rating = islands.genes[source, member], islands.ratings[source, member]
        genes, ratings = islands.genes[(source + 1) % count], islands.ratings[(source + 1) % count]
        _admit(migrant, rating, genes, ratings, _worst(ratings), rules)


@kernel
def best_member(ratings: Ratings) -> int:
    """Return the index of the best-rated member."""
    best = 0
    for member in range(len(ratings)):
        if _is_better(ratings[member], ratings[best]):
            best = member
    return best


@small_kernel
def _is_better(rating: Any, other: Any) -> bool:
    """Return whether ``rating`` has the lower score or, in a tie, the smaller formula."""
    if abs(rating.score - other.score) <= TIE_TOLERANCE:
        return rating.size < other.size
    return rating.score < other.score


@kernel
def _worst(ratings: Ratings) -> int:
    """Return the index of the worst-rated member."""
    worst = 0
    for member in range(len(ratings)):
        if _is_better(ratings[worst], ratings[member]):
            worst = member
    return worst


@kernel
def _tournament(ratings: Ratings, entrants: int, stream: Stream) -> int:
    """Return the index of the best of ``entrants`` random members."""
    winner = random_below(stream, len(ratings))
    for _ in range(entrants - 1):
        entrant = random_below(stream, len(ratings))
        if _is_better(ratings[entrant], ratings[winner]):
            winner = entrant
    return winner


@kernel
def _admit(
    child: Genes, rating: Any, genes: Genes, ratings: Ratings, worst: int, rules: Rules
) -> bool:
    """Replace the worst member by the child if the child is better, and return whether it was."""
    if not _is_better(rating, ratings[worst]):
        return False
    rival = worst
    if not rules.classic:
        # A child competes with its duplicate, if it has one, so that clones cannot fill the island.
        for member in range(len(ratings)):
            if abs(rating.score - ratings[member].score) < DUPLICATE_TOLERANCE:
                if not _is_better(rating, ratings[member]):
                    return False
                rival = member
    copy_genes(child, genes[rival], len(child))
    ratings[rival] = rating
    return True


@small_kernel
def _rate_classic(
    genes: Genes, rating: Any, rules: Rules, space: SearchWorkspace, stream: Stream
) -> None:
    """Fill in ``rating`` from the chromosome's best gene."""
    output, error = classic.best_gene(genes, rules.n_inputs, space.table, space.memo, stream)
    rating.score = rating.error = error
    rating.size = classic.count_used(genes, output, space.memo)
    rating.length = output + 1


@small_kernel
def _breed_sum(
    parent: Genes,
    donor: Genes,
    child: Genes,
    rating: Any,
    rules: Rules,
    space: SearchWorkspace,
    stream: Stream,
) -> None:
    """Write an edited ``parent`` to ``child``, and its length and size to ``rating``."""
    length, size = edit(random_edit(stream), parent, donor, child, space.draft, rules, stream)
    # Each gene of the parent triggers one more edit, with the mutation probability.
    position = geometric(stream, rules.mutation_probability)
    while length > 0 and position < len(parent):
        kind = random_edit(stream)
        length, size = edit(kind, child[:length], donor, child, space.draft, rules, stream)
        position += 1 + geometric(stream, rules.mutation_probability)
    while length > 0 and size > rules.max_size:
        length, size = edit(SHORTEN, child[:length], donor, child, space.draft, rules, stream)
    # A length of 0 marks a child that is not worth fitting.
    rating.length = 0 if _is_clone(child[:length], parent) else length
    rating.size = size


@small_kernel
def _is_clone(genes: Genes, others: Genes) -> bool:
    """Return whether two chromosomes are equal apart from their constants."""
    if len(genes) != len(others):
        return False
    for position in range(len(genes)):  # noqa: SIM110 - numba compiles no generators here
        if not same_form(genes[position], others[position]):
            return False
    return True


@small_kernel
def _rate_sum(
    genes: Genes,
    rating: Any,
    score_to_beat: float,
    islands: Islands,
    island: int,
    rules: Rules,
    space: SearchWorkspace,
) -> None:
    """Fit and score a sum, and archive it if it is the most accurate of its size."""
    rating.score = rating.error = np.inf
    if rating.length == 0:
        return
    archive = islands.archive_ratings[island]
    cost = rules.node_cost * rating.size
    # A child is of use if it can join the island, or beats all formulas that are no larger.
    record = np.inf
    for size in range(rating.size + 1):
        record = min(record, archive[size].error)
    threshold = max(np.exp(score_to_beat - cost), record)
    rating.error = ERROR_FLOOR + fit(
        genes, rating.length, rules.tuning_steps, threshold, space.table, space.solver, space.guard
    )
    rating.score = np.log(rating.error) + cost
    if rating.error < record:
        archive[rating.size] = rating
        copy_genes(genes, islands.archive_genes[island, rating.size], rating.length)
