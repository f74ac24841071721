"""The marginal likelihood of a covariance on blocks of tests, and the search for the best one."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky, lapack
from scipy.optimize import minimize

from concrete_bench.arrays import Floats, Ints
from concrete_bench_standard.physical.covariance import (
    Kernel,
    Parameters,
    Scope,
    Term,
    separation_parts,
)
from concrete_bench_standard.physical.curves import COVARIANCES
from concrete_bench_standard.physical.sample import Sample
from concrete_bench_standard.physical.series import Series, sum_by

# Time grows with the cube of the tests, so the search takes blocks of them to be independent.
BLOCK_TESTS, MAX_BLOCKS = 600, 4
# A block keeps a number for each pair of points and each coordinate, so wide tables get small ones.
_MAX_NUMBERS = 6_000_000
# Keeps the covariance positive definite when the data have no noise.
_JITTER = 1e-5
_MAX_SCORE = 4.0
# Roughly the curvature that one test adds to the loss, along a parameter's logarithm.
_CURVATURE = 0.0025


def noise_variances(noise: float, counts: Ints) -> Floats:
    """Return the noise of the mean of each test. Its rows share part of their error."""
    return noise / np.sqrt(counts) + _JITTER


class Block:
    """Some tests of a sample. Kernels are computed only for the pairs of points in their scope."""

    def __init__(self, sample: Sample, series: Series, tests: Ints) -> None:
        self.tests, self.counts = tests, sample.counts[tests]
        self._basis = sample.tests.basis[tests]
        points, self._point = np.unique(sample.point[tests], return_inverse=True)
        self._coordinates, self._size = sample.points.coordinates[points], len(points)
        left, right = np.tril_indices(len(points))
        one, other = points[left], points[right]
        shares: dict[Scope, Floats] = {
            "all": np.ones(len(left)),
            "study": sample.study[one] == sample.study[other],
            "series": series.together(one, other),
            "mix": sample.mix[one] == sample.mix[other],
        }
        #: By scope, the pairs that are in it, and how far.
        self._pairs = {
            scope: (left[pairs], right[pairs], share[pairs].astype(float))
            for scope, share in shares.items()
            for pairs in [np.flatnonzero(share)]
        }
        self._parts: dict[tuple[Scope, Kernel], Floats] = {}

    @cached_property
    def _products(self) -> dict[int, Floats]:
        """By group of coefficients, the covariance that it gives tests at one point, unless 0."""
        basis = self._basis
        return {n: basis @ of @ basis.T for n, of in enumerate(COVARIANCES) if (basis @ of).any()}

    def precision(self, noise: float, terms: Sequence[Term]) -> Floats:
        """Return the inverse of the tests' covariance."""
        return self._inverse(noise, terms, [self._kernel(term)[0] for term in terms])[0]

    def loss(self, noise: float, terms: Sequence[Term], residuals: Floats) -> tuple[float, Floats]:
        """Return the negative log likelihood, and its gradient by the log of each parameter."""
        kernels, residuals = [self._kernel(term) for term in terms], residuals[self.tests]
        precision, half_log_determinant = self._inverse(noise, terms, [k for k, _ in kernels])
        solved = precision @ residuals
        # Each derivative is ½ Σ sensitivity · ∂covariance, and a pair stands for two entries.
        sensitivity, totals = precision - np.outer(solved, solved), sum_by(self._point)
        by_point = np.zeros((len(COVARIANCES), self._size, self._size))
        for group, product in self._products.items():
            by_point[group] = totals @ (totals @ (sensitivity * product)).T
            by_point[group][np.diag_indices(self._size)] /= 2
        by_pair = {
            scope: by_point[:, left, right] for scope, (left, right, _) in self._pairs.items()
        }
        gradient = [np.atleast_1d(noise * sensitivity.diagonal() @ self.counts**-0.5 / 2)]
        for term, (kernel, fall) in zip(terms, kernels, strict=True):
            by_weight = np.zeros(len(term.weights))
            if term.kernel != "constant":
                by_separation = -fall * (term.variances @ by_pair[term.scope])
                by_weight = term.weights * (by_separation @ self._parts[term.scope, term.kernel])
            gradient += [term.variances * (by_pair[term.scope] @ kernel), by_weight]
        return float(solved @ residuals / 2 + half_log_determinant), np.concatenate(gradient)

    def _kernel(self, term: Term) -> tuple[Floats, Floats]:
        """Return a term's kernel for each pair in its scope, and minus its derivative."""
        left, right, share = self._pairs[term.scope]
        if term.kernel == "constant":
            return share, share
        if (key := (term.scope, term.kernel)) not in self._parts:
            ends = self._coordinates[left], self._coordinates[right]
            self._parts[key] = separation_parts(term.kernel, *ends)
        kernel, fall = term.at(self._parts[key] @ term.weights)
        return share * kernel, share * fall

    def _inverse(
        self, noise: float, terms: Sequence[Term], kernels: Sequence[Floats]
    ) -> tuple[Floats, float]:
        """Return the inverse of the tests' covariance, and half the log of its determinant."""
        covariance = np.diag(noise_variances(noise, self.counts))
        for group, product in self._products.items():
            by_point = np.zeros((self._size, self._size))
            for scope, (left, right, _) in self._pairs.items():
                each = zip(terms, kernels, strict=True)
                by_point[left, right] += sum(
                    t.variances[group] * k for t, k in each if t.scope == scope
                )
            # The tests are sorted by point, so this fills the lower triangle, which is enough.
            covariance += by_point.take(self._point, axis=1)[self._point] * product
        factor = cholesky(covariance.T, overwrite_a=True, check_finite=False)
        half_log_determinant = np.log(factor.diagonal()).sum()
        upper, _ = lapack.dpotri(factor, overwrite_c=True)
        inverse = upper + upper.T
        inverse[np.diag_indices_from(inverse)] /= 2
        return inverse, half_log_determinant


def make_blocks(sample: Sample, series: Series, studies: Ints, seed: int) -> list[Ints]:
    """Divide some studies' tests into blocks, in a random order, that keep most series whole."""
    shuffled = np.random.default_rng(seed).permutation(len(sample.studies))[sample.study]
    order = np.lexsort([sample.point, *series.labels[::-1, sample.point], shuffled[sample.point]])
    order = order[np.isin(sample.study[sample.point[order]], studies)]
    size = min(BLOCK_TESTS, int(np.sqrt(2 * _MAX_NUMBERS / sample.points.coordinates.shape[1])))
    return [np.sort(tests) for tests in np.array_split(order, -(-len(order) // size))]


def fit_scores(
    parameters: Parameters, blocks: Sequence[Block], residuals: Floats, evaluations: int
) -> Floats:
    """Return approximate maximum a posteriori scores, by a fixed budget of L-BFGS-B."""
    loadings, tests = parameters.loadings, sum(len(block.tests) for block in blocks)
    # A score that moves many parameters has a steeper loss, and so takes shorter steps.
    steps = 1 / np.sqrt(1 + _CURVATURE * tests * (loadings**2).sum(axis=0))

    def objective(scaled: Floats) -> tuple[float, Floats]:
        scores = scaled * steps
        noise, terms = parameters.at(scores)
        losses, gradients = zip(*(b.loss(noise, terms, residuals) for b in blocks), strict=True)
        gradient = sum(gradients) @ loadings + scores
        return sum(losses) + float(scores @ scores) / 2, gradient * steps

    found = minimize(
        objective,
        np.zeros(len(steps)),
        jac=True,
        method="L-BFGS-B",
        bounds=np.outer(1 / steps, [-_MAX_SCORE, _MAX_SCORE]),
        options={"maxfun": evaluations},
    )
    return found.x * steps
