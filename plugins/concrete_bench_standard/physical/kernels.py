"""The covariance of strengths over composition, water and age, and the fit of its parameters."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import block_diag, cho_solve, cholesky, lapack
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from concrete_bench.arrays import Floats, Ints

COMPOSITION_AXIS, WATER_AXIS, AGE_AXIS = AXES = range(3)

# The prior median of each of the two noise variances.
NOISE_PRIOR = 0.1
# The prior standard deviation of a variance's logarithm.
VARIANCE_SPREAD = 1.5
# Amounts that differ by this many standard deviations count as half different.
SAME_AMOUNT = 0.03
# Keeps the covariance positive definite when the data have no noise.
JITTER = 1e-4
MAX_EVALUATIONS = 16


@dataclass
class Term:
    """A variance times one Matérn correlation for each axis, with a length scale per input."""

    variance: float
    lengths: list[Floats]

    def correlation(self, axis: int, left: Floats, right: Floats) -> Floats:
        """Return the correlation along one axis between each ``left`` and each ``right`` point."""
        distance = self.distance(axis, left, right)
        if axis == AGE_AXIS:
            # Matérn 1/2: what is gained between two ages says little about the next interval.
            return np.exp(-distance)
        scaled = np.sqrt(5) * distance
        return (1 + scaled * (1 + scaled / 3)) * np.exp(-scaled)

    def distance(self, axis: int, left: Floats, right: Floats) -> Floats:
        """Return the pairwise distances along one axis, in units of its length scales."""
        return cdist(left / self.lengths[axis], right / self.lengths[axis])

    def length_gradient(self, axis: int, points: Floats, weights: Floats) -> Floats:
        """Return the gradient of ``½ Σ weights · log(correlation)`` by each log length scale."""
        distance = self.distance(axis, points, points)
        if axis == AGE_AXIS:
            return np.array([(weights * distance).sum() / 2])
        scaled = np.sqrt(5) * distance
        weights = weights * 5 * (1 + scaled) / (3 + 3 * scaled + scaled**2)
        points = points / self.lengths[axis]
        return weights.sum(axis=1) @ points**2 - (weights @ points * points).sum(axis=0)


class FamilyTerm(Term):
    """A kernel term that correlates the mixes of one test series, by the amounts that they share.

    A laboratory varies one or two amounts and keeps the others to the kilogram, so an equal amount
    says far more than a similar one. Water is left out: a term that recognised a series by its
    water would make a bump there, which the rule on water forbids.
    """

    def correlation(self, axis: int, left: Floats, right: Floats) -> Floats:
        if axis == WATER_AXIS:
            return np.ones((len(left), len(right)))
        if axis == AGE_AXIS:
            return super().correlation(axis, left, right)
        distance = np.zeros((len(left), len(right)))
        for difference in _differences(left, right, 1 / self.lengths[axis]):
            distance += difference
        return np.exp(-distance)

    def length_gradient(self, axis: int, points: Floats, weights: Floats) -> Floats:
        if axis == WATER_AXIS:
            return np.zeros(1)
        if axis == AGE_AXIS:
            return super().length_gradient(axis, points, weights)
        differences = _differences(points, points, 0.5 / self.lengths[axis])
        return np.array([np.vdot(weights, difference) for difference in differences])


@dataclass(frozen=True)
class TermPrior:
    """A log-normal prior on a term's variance and length scales, for standardised data.

    ``variance``, ``composition``, ``water`` and ``age`` are medians. ``spread`` is the standard
    deviation of each log length scale.
    """

    kind: type[Term]
    variance: float
    composition: float
    water: float
    age: float
    spread: float
    #: The spread of a factor on all the composition's lengths at once.
    common_spread: float = 0.0

    def medians(self, width: int) -> list[float]:
        """Return the median variance and length scales, for a composition of ``width`` inputs."""
        # Differences add up input by input, and distances as the root of their number.
        length = self.composition * (width if self.kind is FamilyTerm else np.sqrt(width))
        return [self.variance, *[length] * width, self.water, self.age]


#: One term carries broad trends; the other, what similar mixes have in common.
SMOOTH = (TermPrior(Term, 0.7, 1.5, 3.0, 3.0, 0.7), TermPrior(Term, 0.2, 0.4, 2.0, 6.0, 1.2))
#: For tables that are gathered from many series of tests.
FAMILIES = (
    TermPrior(Term, 0.7, 1.5, 3.0, 3.0, 0.7, common_spread=1.0),
    TermPrior(FamilyTerm, 0.3, 0.6, 1.0, 6.0, 1.2, common_spread=1.0),
)


@dataclass
class Kernel:
    """A sum of terms, plus noise that a mix's specimens share and noise of each specimen."""

    terms: list[Term]
    mix_variance: float
    specimen_variance: float

    @classmethod
    def from_values(cls, values: Floats, priors: Sequence[TermPrior]) -> Self:
        """Build a kernel from a flat vector: two noise variances, then each term's parameters."""
        terms = [
            prior.kind(part[0], [part[1:-2], part[-2:-1], part[-1:]])
            for prior, part in zip(priors, np.split(values[2:], len(priors)), strict=True)
        ]
        return cls(terms, mix_variance=values[0], specimen_variance=values[1])


class Sample:
    """Training rows for a Gaussian process, with their covariance and marginal likelihood.

    Each axis is kept as its distinct points, which are far fewer than the rows.
    """

    def __init__(self, axes: Sequence[Floats], mix: Ints, y: Floats) -> None:
        distinct = [np.unique(axis, axis=0, return_inverse=True) for axis in axes]
        self.points = [points for points, _ in distinct]
        self.point_of_row = [index for _, index in distinct]
        self.same_mix = mix[:, None] == mix
        self.y = y

    def term_covariance(self, term: Term) -> Floats:
        """Return one term's covariance between all pairs of rows."""
        covariance = np.full(self.same_mix.shape, term.variance)
        for axis, points, index in zip(AXES, self.points, self.point_of_row, strict=True):
            covariance *= term.correlation(axis, points, points).take(index, axis=1)[index]
        return covariance

    def cholesky(self, kernel: Kernel, term_covariances: Sequence[Floats]) -> Floats:
        """Return the lower Cholesky factor of the rows' covariance, including the noise."""
        covariance = kernel.mix_variance * self.same_mix
        for term_covariance in term_covariances:
            covariance += term_covariance
        covariance[np.diag_indices_from(covariance)] += kernel.specimen_variance + JITTER
        return cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)

    def precision(self, kernel: Kernel) -> Floats:
        """Return the inverse of the rows' covariance."""
        return _inverse(self.cholesky(kernel, [self.term_covariance(t) for t in kernel.terms]))

    def loss(self, kernel: Kernel) -> tuple[float, Floats]:
        """Return the negative log likelihood, and its gradient by the log of each parameter."""
        covariances = [self.term_covariance(term) for term in kernel.terms]
        factor = self.cholesky(kernel, covariances)
        coefficients = cho_solve((factor, True), self.y, check_finite=False)
        loss = self.y @ coefficients / 2 + np.log(factor.diagonal()).sum()

        # Each derivative is ½ Σ sensitivity · ∂covariance.
        sensitivity = _inverse(factor) - np.outer(coefficients, coefficients)
        gradient = [
            kernel.mix_variance * sensitivity[self.same_mix].sum() / 2,
            kernel.specimen_variance * sensitivity.trace() / 2,
        ]
        for term, covariance in zip(kernel.terms, covariances, strict=True):
            weights = sensitivity * covariance
            gradient.append(weights.sum() / 2)
            for axis in AXES:
                pool = sum_by(self.point_of_row[axis])
                pooled = pool @ (pool @ weights).T
                gradient.extend(term.length_gradient(axis, self.points[axis], pooled))
        return float(loss), np.array(gradient)


def sum_by(group: Ints) -> csr_array:
    """Return the matrix that adds up the rows of each group."""
    return csr_array((np.ones(len(group)), (group, np.arange(len(group)))))


def fit_kernel(
    samples: Sequence[Sample], priors: Sequence[TermPrior], evaluations: int = MAX_EVALUATIONS
) -> Kernel:
    """Return an approximate maximum a posteriori kernel, by a few steps of L-BFGS-B.

    The search starts at the priors' medians and has a fixed budget of ``evaluations``. The samples
    are taken to be independent of each other.
    """
    width = samples[0].points[COMPOSITION_AXIS].shape[1]
    medians = np.concatenate([[NOISE_PRIOR] * 2, *(prior.medians(width) for prior in priors)])
    # Standard normal scores, times these loadings, give each value's log ratio to its median.
    loadings = block_diag(
        VARIANCE_SPREAD * np.eye(2), *(_loadings(prior, width) for prior in priors)
    )

    def kernel_at(scores: Floats) -> Kernel:
        return Kernel.from_values(medians * np.exp(loadings @ scores), priors)

    def objective(scores: Floats) -> tuple[float, Floats]:
        losses, gradients = zip(*(s.loss(kernel_at(scores)) for s in samples), strict=True)
        return sum(losses) + float(scores @ scores) / 2, sum(gradients) @ loadings + scores

    start = np.zeros(loadings.shape[1])
    options = {"maxfun": evaluations}
    return kernel_at(minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x)


def _loadings(prior: TermPrior, width: int) -> Floats:
    """Return the matrix that maps standard normal scores to a term's log ratios to its medians."""
    own = np.diag([VARIANCE_SPREAD, *[prior.spread] * (width + 2)])
    return np.c_[own, [0, *[prior.common_spread] * width, 0, 0]]


def _inverse(factor: Floats) -> Floats:
    """Return the inverse of a matrix from its lower Cholesky factor, which may be overwritten."""
    lower, _ = lapack.dpotri(factor, lower=True, overwrite_c=True)
    return lower + np.tril(lower, -1).T


def _differences(left: Floats, right: Floats, factors: Floats) -> Iterator[Floats]:
    """Yield, for each input, its factor times the pairwise differences, squashed to [0, 1)."""
    for ours, theirs, factor in zip(left.T, right.T, factors, strict=True):
        # Amounts recur, so the distinct ones are far fewer than the mixes.
        amounts, index = np.unique(ours, return_inverse=True)
        gaps = np.abs(amounts[:, None] - theirs)
        yield (factor * gaps / (gaps + SAME_AMOUNT))[index]
