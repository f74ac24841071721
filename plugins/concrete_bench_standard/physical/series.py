"""Find the series of tests within each study, by the amounts that their mixes share.

A laboratory varies one or two amounts and keeps the others to the kilogram. So two mixes are
*similar* by the evidence of their amounts: an amount counts for more the nearer it is in the two,
compared with the study's other mixes, and one that differs costs little however much it does.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import squareform

from concrete_bench.arrays import Floats, Ints
from concrete_bench_standard.physical.recipes import TINY

#: Among several studies, one with fewer mixes is a single series, which the study's terms cover.
MIN_MIXES = 150
# The prior probability that an amount is kept from one mix of a series to another.
KEPT_SHARE = 0.5
# A new mix is placed by amounts that are within this many standard deviations of a tested mix's.
# Exact matches would place it better, but would put a needle in a curve at each tested amount.
PLACING_RESOLUTION = 0.035
# It goes to the most similar tested mixes by a softmax with this inverse temperature. It has none
# of their series' effects at the first similarity, and all from the second.
SHARPNESS, STRANGER, MEMBER = 20.0, 0.1, 0.4


@dataclass(frozen=True)
class SeriesSettings:
    """How finely series are told apart."""

    #: Amounts within this many standard deviations count as the same.
    resolution: float
    #: The similarities at which the tree of mixes is cut into series, from loose to strict.
    cuts: tuple[float, ...]


class Series:
    """The series of the training mixes, at several levels of an average-linkage clustering.

    Attributes
    ----------
    labels : ndarray of int
        For each cut, each mix's series; -1 in a study that has none. No series spans two studies.
    """

    def __init__(
        self, amounts: Floats, water: Floats, studies: list[slice], settings: SeriesSettings
    ) -> None:
        """Find the series. ``studies`` has the mixes of each.

        The water helps to cluster, but never to place a new mix: the rule on water would not hold.
        """
        self.amounts, self.own_evidence = amounts, np.ones(len(amounts))
        self.labels = np.full((len(settings.cuts), len(amounts)), -1)
        fewest = MIN_MIXES if len(studies) > 1 else 2
        for mixes in (study for study in studies if study.stop - study.start >= fewest):
            known = amounts[mixes]
            with_itself = _evidence(known, known, PLACING_RESOLUTION).diagonal()
            self.own_evidence[mixes] = np.maximum(with_itself, TINY)
            with_water = np.c_[known, water[mixes]]
            evidence = _evidence(with_water, with_water, settings.resolution)
            own = np.sqrt(np.maximum(evidence.diagonal(), TINY))
            similarity = (evidence + evidence.T) / 2 / np.outer(own, own)
            tree = linkage(squareform(np.maximum(1 - similarity, 0), checks=False), "average")
            for labels, cut in zip(self.labels, settings.cuts, strict=True):
                labels[mixes] = mixes.start + fcluster(tree, 1 - cut, "distance") - 1

    def together(self, left: Ints, right: Ints) -> Floats:
        """Return, for pairs of training mixes, the share of cuts that put both in one series."""
        shares = np.mean([labels[left] == labels[right] for labels in self.labels], axis=0)
        return np.where(self.labels[0, left] < 0, 0, shares)

    def membership(self, amounts: Floats, mixes: slice) -> Floats:
        """Return how far each new mix is in the series of each of a study's ``mixes``, 0 to 1."""
        own = self.own_evidence[mixes]
        evidence = _evidence(amounts, self.amounts[mixes], PLACING_RESOLUTION)
        scores = SHARPNESS * evidence / np.median(own)
        weights = np.exp(scores - scores.max(axis=1, keepdims=True))
        weights /= weights.sum(axis=1, keepdims=True)
        similarity = (weights * evidence / own).sum(axis=1, keepdims=True)
        weights *= np.clip((similarity - STRANGER) / (MEMBER - STRANGER), 0, 1) / len(self.labels)
        labels = self.labels[:, mixes] - mixes.start
        return np.transpose(sum((sum_by(series) @ weights.T)[series] for series in labels))


def _evidence(amounts: Floats, known: Floats, resolution: float) -> Floats:
    """Return the log likelihood ratio that each mix is in the series of each known one."""
    evidence = np.zeros((len(amounts), len(known)))
    for column in np.flatnonzero((spreads := known.std(axis=0)) > TINY):
        # Amounts recur, so the distinct ones are far fewer than the mixes.
        ours, row = np.unique(amounts[:, column], return_inverse=True)
        theirs, mix, counts = np.unique(known[:, column], return_inverse=True, return_counts=True)
        gaps = (ours[:, None] - theirs) / (resolution * spreads[column])
        nearness = 1 / np.sqrt(1 + gaps**2)
        nearness /= (nearness * counts).sum(axis=1, keepdims=True) / len(known)
        evidence += np.log(KEPT_SHARE * nearness + 1 - KEPT_SHARE).take(mix, axis=1)[row]
    return evidence


def sum_by(group: Ints) -> csr_array:
    """Return the matrix that adds up the rows of each group."""
    return csr_array((np.ones(len(group)), (group, np.arange(len(group)))))
