"""A Gaussian process for the curves' coefficients: what all share, plus each study's own."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from concrete_bench.arrays import Floats, Ints
from concrete_bench_standard.physical.arithmetic import (
    exact_product,
    ordered_dot,
    round_for_products,
)
from concrete_bench_standard.physical.covariance import Parameters, Term, TermPrior
from concrete_bench_standard.physical.curves import COVARIANCES, SIZE
from concrete_bench_standard.physical.features import Rows
from concrete_bench_standard.physical.likelihood import (
    MAX_BLOCKS,
    Block,
    fit_scores,
    make_blocks,
    noise_variances,
)
from concrete_bench_standard.physical.sample import Sample
from concrete_bench_standard.physical.series import Series, SeriesSettings, sum_by

EVALUATIONS = 16
_POINTS_AT_ONCE = 256


@dataclass(frozen=True)
class Settings:
    """What sets one Gaussian process apart from another on the same tests."""

    terms: tuple[TermPrior, ...]
    series: SeriesSettings


class Setup:
    """A sample as one process sees it, ready for a search for the covariance in some studies."""

    def __init__(self, sample: Sample, settings: Settings, studies: Ints, seed: int) -> None:
        self.sample = sample
        self.series = Series(sample.points.amounts, sample.water, sample.studies, settings.series)
        has_studies = len(sample.studies) > 1
        priors = [term for term in settings.terms if has_studies or term.scope != "study"]
        self.parameters = Parameters(priors, sample.points.coordinates.shape[1])
        self._tests = make_blocks(sample, self.series, studies, seed)

    def blocks(self, count: int | None = None) -> Iterator[Block]:
        """Yield the first ``count`` blocks of tests, or all of them."""
        for tests in self._tests[:count]:
            yield Block(self.sample, self.series, tests)

    def fit_covariance(self, residuals: Floats, evaluations: int) -> tuple[float, list[Term]]:
        """Return the most probable noise variance and terms."""
        blocks = list(self.blocks(MAX_BLOCKS))
        return self.parameters.at(fit_scores(self.parameters, blocks, residuals, evaluations))


class Process:
    """The posterior mean of the coefficients' departure from the prior, for any mix and study.

    Attributes
    ----------
    terms : list of Term
        The fitted terms of the covariance.
    study_variance : float
        The variance of the level between studies, for a typical mix.
    """

    def __init__(self, setup: Setup, residuals: Floats) -> None:
        sample, self.series = setup.sample, setup.series
        self.coordinates = sample.points.coordinates
        self.starts = np.array([0, *(points.stop for points in sample.studies)])
        noise, self.terms = setup.fit_covariance(residuals, EVALUATIONS)
        covariance = self._covariance(sample)
        covariance[np.diag_indices_from(covariance)] += noise_variances(noise, sample.counts)
        solved = cho_solve(
            cho_factor(covariance.T, overwrite_a=True, check_finite=False), residuals
        )
        #: For each point, what its tests tell of each coefficient.
        self.evidence = sum_by(sample.point) @ (solved[:, None] * sample.tests.basis)
        self.study_variance = sum(
            term.variances[0]
            * (np.mean(self.coordinates**2 @ term.weights) if term.kernel == "linear" else 1)
            for term in self.terms
            if term.scope == "study"
        )

    def coefficients(self, mixes: Rows, study: Ints) -> Floats:
        """Return the departures of some mixes. A study of -1 is a new one."""
        coordinates = mixes.coordinates
        found = self._effect("all", coordinates, slice(None))
        # A study whose every result was set aside has no points.
        for number in np.intersect1d(study, np.flatnonzero(np.diff(self.starts))):
            rows, points = study == number, slice(*self.starts[number : number + 2])
            found[rows] += self._effect("study", coordinates[rows], points)
            if self.series.labels[0, points.start] >= 0:
                membership = self.series.membership(mixes.amounts[rows], points)
                found[rows] += self._effect("series", coordinates[rows], points, membership)
        return found

    def _effect(
        self, scope: str, coordinates: Floats, points: slice, shares: Floats | None = None
    ) -> Floats:
        """Return the effect of a scope's terms on some mixes, from the given training points.

        ``shares`` says how far each mix is in the scope of each point, if not wholly.
        """
        found, known = np.zeros((len(coordinates), SIZE)), self.coordinates[points]
        for term in (term for term in self.terms if term.scope == scope):
            effects = self.evidence[points] @ term.among_coefficients
            if term.kernel == "linear":
                slopes = (known * term.weights).T @ effects
                found += ordered_dot(coordinates[:, None, :], slopes.T)
            elif term.kernel == "constant" and shares is None:
                found += effects.sum(axis=0)
            else:
                kernel = term.between(coordinates, known)
                kernel = kernel if shares is None else kernel * shares
                found += exact_product(kernel, round_for_products(effects))
        return found

    def _covariance(self, sample: Sample) -> Floats:
        """Return the lower triangle of the covariance between all the tests, without the noise."""
        covariance = np.zeros((len(sample.point), len(sample.point)))
        every = np.arange(len(self.coordinates))
        for start in every[::_POINTS_AT_ONCE]:
            rows = every[start : start + _POINTS_AT_ONCE]
            # The points are sorted by study, so only those from here on can share one with these.
            near = every[self.starts[sample.study[start]] : rows[-1] + 1]
            shares = {
                "study": sample.study[rows, None] == sample.study[near],
                "series": self.series.together(rows[:, None], near),
                "mix": sample.mix[rows, None] == sample.mix[near],
            }
            by_point = np.zeros((len(COVARIANCES), len(rows), rows[-1] + 1))
            for term in self.terms:
                first = 0 if term.scope == "all" else near[0]
                kernel = term.between(
                    self.coordinates[rows], self.coordinates[first : rows[-1] + 1]
                )
                kernel *= shares.get(term.scope, 1)
                by_point[:, :, first:] += term.variances[:, None, None] * kernel
            begin, end = np.searchsorted(sample.point, [start, rows[-1] + 1])
            point, basis = sample.point[:end], sample.tests.basis[:end]
            for of_points, of_group in zip(by_point, COVARIANCES, strict=True):
                product = basis[begin:] @ of_group @ basis.T
                covariance[begin:end, :end] += of_points[point[begin:] - start][:, point] * product
        return covariance
