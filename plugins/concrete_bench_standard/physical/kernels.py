"""The covariance of strengths over composition, water and age, and the fit of its parameters."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from concrete_bench.arrays import Floats, Ints

COMPOSITION_AXIS, WATER_AXIS, AGE_AXIS = AXES = range(3)

# Prior medians, for standardised data: a term's variance, then its length on each axis. One term
# carries broad trends; the other, what a family of similar mixes has in common.
TERM_PRIORS = ((0.7, 1.5, 3.0, 3.0), (0.2, 0.4, 2.0, 6.0))
NOISE_PRIOR = 0.1
# Prior standard deviations of the logarithms.
LENGTH_SPREADS = (0.7, 1.2)
VARIANCE_SPREAD = 1.5
# Keeps the covariance positive definite when the data have no noise.
JITTER = 1e-4
MAX_EVALUATIONS = 15


@dataclass
class Term:
    """A variance times one Matérn correlation for each axis, with a length for each input."""

    variance: float
    lengths: list[Floats]

    def correlation(self, axis: int, left: Floats, right: Floats) -> Floats:
        distance = self.distance(axis, left, right)
        if axis == AGE_AXIS:
            # Matérn 1/2: what is gained between two ages says little about the next interval.
            return np.exp(-distance)
        scaled = np.sqrt(5) * distance
        return (1 + scaled * (1 + scaled / 3)) * np.exp(-scaled)

    def distance(self, axis: int, left: Floats, right: Floats) -> Floats:
        return cdist(left / self.lengths[axis], right / self.lengths[axis])

    def length_gradient(self, axis: int, points: Floats, weights: Floats) -> Floats:
        """Differentiate ``½ Σ weights · log(correlation)`` by the log of each length."""
        distance = self.distance(axis, points, points)
        if axis == AGE_AXIS:
            return np.array([(weights * distance).sum() / 2])
        scaled = np.sqrt(5) * distance
        weights = weights * 5 * (1 + scaled) / (3 + 3 * scaled + scaled**2)
        points = points / self.lengths[axis]
        return weights.sum(axis=1) @ points**2 - (weights @ points * points).sum(axis=0)


@dataclass
class Kernel:
    """A sum of terms, plus an error that a mix's specimens share and one that they do not."""

    terms: list[Term]
    mix_variance: float
    specimen_variance: float

    @classmethod
    def from_values(cls, values: Floats) -> Self:
        """Unpack the two errors' variances, then each term's variance and lengths."""
        terms = [
            Term(part[0], [part[1:-2], part[-2:-1], part[-1:]])
            for part in np.split(values[2:], len(TERM_PRIORS))
        ]
        return cls(terms, mix_variance=values[0], specimen_variance=values[1])


class Sample:
    """Training rows. Each axis is kept as its distinct points, which are far fewer than rows."""

    def __init__(self, axes: Sequence[Floats], mix: Ints, y: Floats) -> None:
        distinct = [np.unique(axis, axis=0, return_inverse=True) for axis in axes]
        self.points = [points for points, _ in distinct]
        self.point_of_row = [index for _, index in distinct]
        self.same_mix = mix[:, None] == mix
        self.y = y

    def term_covariance(self, term: Term) -> Floats:
        covariance = np.full(self.same_mix.shape, term.variance)
        for axis, points, index in zip(AXES, self.points, self.point_of_row, strict=True):
            covariance *= term.correlation(axis, points, points).take(index, axis=1)[index]
        return covariance

    def cholesky(self, kernel: Kernel, term_covariances: Sequence[Floats]) -> Floats:
        covariance = kernel.mix_variance * self.same_mix
        for term_covariance in term_covariances:
            covariance += term_covariance
        covariance[np.diag_indices_from(covariance)] += kernel.specimen_variance + JITTER
        return cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)

    def coefficients(self, kernel: Kernel) -> Floats:
        """Return the weight of each row's covariance in the posterior mean."""
        factor = self.cholesky(kernel, [self.term_covariance(term) for term in kernel.terms])
        return cho_solve((factor, True), self.y)

    def loss(self, kernel: Kernel) -> tuple[float, Floats]:
        """Return the negative log likelihood and its gradient, by the log of each value."""
        covariances = [self.term_covariance(term) for term in kernel.terms]
        factor = self.cholesky(kernel, covariances)
        coefficients = cho_solve((factor, True), self.y, check_finite=False)
        loss = self.y @ coefficients / 2 + np.log(factor.diagonal()).sum()

        # Each derivative is ½ Σ sensitivity · ∂covariance.
        lower, _ = lapack.dpotri(factor, lower=True, overwrite_c=True)
        sensitivity = lower + lower.T - np.outer(coefficients, coefficients)
        sensitivity[np.diag_indices_from(lower)] -= lower.diagonal()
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


def fit_kernel(sample: Sample) -> Kernel:
    """Move from the prior towards the most probable kernel, within a fixed budget."""
    width = sample.points[COMPOSITION_AXIS].shape[1]
    medians, spreads = [NOISE_PRIOR] * 2, [VARIANCE_SPREAD] * 2
    for prior, spread in zip(TERM_PRIORS, LENGTH_SPREADS, strict=True):
        variance, composition, water, age = prior
        # Distances grow as the root of the number of inputs.
        medians += [variance, *[composition * np.sqrt(width)] * width, water, age]
        spreads += [VARIANCE_SPREAD, *[spread] * (width + 2)]

    def kernel_at(scores: Floats) -> Kernel:
        return Kernel.from_values(np.exp(scores * spreads) * medians)

    def objective(scores: Floats) -> tuple[float, Floats]:
        loss, gradient = sample.loss(kernel_at(scores))
        return loss + float(scores @ scores) / 2, gradient * spreads + scores

    result = minimize(
        objective,
        np.zeros(len(medians)),
        jac=True,
        method="L-BFGS-B",
        options={"maxfun": MAX_EVALUATIONS},
    )
    return kernel_at(result.x)
