"""The covariance of the curves' coefficients between mixes, as a sum of terms, and its prior."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.spatial.distance import cdist

from concrete_bench.arrays import Floats
from concrete_bench_standard.physical.curves import COVARIANCES, GROUPS

#: The mixes that share a term's effect: all concretes, those of one study or series, or one mix.
Scope = Literal["all", "study", "series", "mix"]
#: How the effect varies among them. ``laplace`` is by city-block distance; ``matern`` has ν = 5/2.
Kernel = Literal["constant", "linear", "laplace", "matern"]

#: The prior median of the standard deviation of a single result.
NOISE = 0.04
# The prior standard deviations of logarithms: of each standard deviation, and of a factor on all.
DEVIATION_SPREAD, COMMON_SPREAD = 0.7, 0.5
# Those of factors on length scales: on all of a term's, on a coordinate's in every term, on each.
TERM_SPREAD, COORDINATE_SPREAD, LENGTH_SPREAD = 0.7, 0.4, 0.7
# No parameter's logarithm strays farther from its median, so the covariance stays well conditioned.
_MAX_STRAYING = 5.0


@dataclass(frozen=True)
class TermPrior:
    """A term's prior medians: the standard deviations of its coefficients, and its length scale."""

    scope: Scope
    kernel: Kernel
    level: float
    water: float
    age: float
    length: float = 1.0


@dataclass
class Term:
    """One effect on the coefficients: a variance for each of their groups, times a kernel.

    A kernel is a function of a *separation*, the weighted sum over the coordinates of two mixes'
    absolute differences, squared differences or products.
    """

    scope: Scope
    kernel: Kernel
    variances: Floats
    weights: Floats

    @property
    def among_coefficients(self) -> Floats:
        """The term's covariance among the coefficients of one mix, where its kernel is 1."""
        return np.tensordot(self.variances, COVARIANCES, axes=1)

    def between(self, left: Floats, right: Floats) -> Floats:
        """Return the kernel between each ``left`` and each ``right`` mix."""
        if self.kernel == "constant":
            return np.ones((len(left), len(right)))
        if self.kernel == "linear":
            return left * self.weights @ right.T
        is_laplace = self.kernel == "laplace"
        factors = self.weights if is_laplace else np.sqrt(self.weights)
        metric = "cityblock" if is_laplace else "sqeuclidean"
        return self.at(cdist(left * factors, right * factors, metric))[0]

    def at(self, separation: Floats) -> tuple[Floats, Floats | float]:
        """Return the kernel at some separations, and minus its derivative."""
        if self.kernel == "constant":
            return np.ones(len(separation)), 0.0
        if self.kernel == "linear":
            return separation, -1.0
        if self.kernel == "laplace":
            return (decay := np.exp(-separation)), decay
        decay = np.exp(-(distance := np.sqrt(5 * separation)))
        near = (1 + distance) * decay
        return near + 5 / 3 * separation * decay, 5 / 6 * near


def separation_parts(kernel: Kernel, left: Floats, right: Floats) -> Floats:
    """Return what each coordinate adds to the separation of pairs of mixes, before weighting."""
    if kernel == "linear":
        return left * right
    return np.abs(left - right) if kernel == "laplace" else (left - right) ** 2


class Parameters:
    """The map from standard normal scores to a covariance, which gives it a log-normal prior.

    The logarithms of the noise variance, and of each term's variances and weights, are their
    medians plus ``loadings @ scores``. Some scores move many at once, so that few mixes can still
    show that a table is noisy, or that a coordinate matters.
    """

    def __init__(self, priors: Sequence[TermPrior], width: int) -> None:
        self.priors = priors
        powers = np.array([1 if prior.kernel == "laplace" else 2 for prior in priors])
        medians = [
            np.r_[np.square([p.level, p.water, p.age]), [1 / (width * p.length**power)] * width]
            for p, power in zip(priors, powers, strict=True)
        ]
        self.medians = np.r_[NOISE**2, *medians]
        # A row for each parameter, which says what it is. The noise belongs to no term.
        term = np.r_[-1, np.repeat(np.arange(len(priors)), len(GROUPS) + width)][:, None]
        coordinate = np.r_[-1, np.tile(np.arange(-len(GROUPS), width), len(priors))][:, None]
        kernel = np.array([prior.kernel for prior in priors])[term]
        is_variance = coordinate < 0
        of_length = np.where(is_variance | (kernel == "constant"), 0, powers[term])
        own = np.where(is_variance, 2 * DEVIATION_SPREAD, LENGTH_SPREAD * of_length)
        loadings = np.c_[
            np.diag(own.ravel()),
            2 * COMMON_SPREAD * (is_variance & (term != 0)),
            TERM_SPREAD * of_length * (kernel != "linear") * (term == np.arange(len(priors))),
            COORDINATE_SPREAD * of_length * (coordinate == np.arange(width)),
        ]
        self.loadings = loadings[:, loadings.any(axis=0)]

    def at(self, scores: Floats) -> tuple[float, list[Term]]:
        """Return the noise variance and the terms."""
        logs = np.clip(self.loadings @ scores, -2 * _MAX_STRAYING, 2 * _MAX_STRAYING)
        values = self.medians * np.exp(logs)
        parts = zip(self.priors, np.split(values[1:], len(self.priors)), strict=True)
        groups = len(GROUPS)
        return values[0], [Term(p.scope, p.kernel, v[:groups], v[groups:]) for p, v in parts]
