"""The ``prior`` member of ``monotone``: the shared prior, conditioned on a laboratory's mixes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from concrete_bench.arrays import Floats, Ints
from concrete_bench.columns import STANDARD_AGE
from concrete_bench_standard.physical.ordering import ordered_dot, round_to_single
from concrete_bench_standard.physical.prior import (
    COMPOSITION_TERMS,
    LEVELS,
    STAGE_ENDS,
    TERMS,
    Prior,
    Terms,
)
from concrete_bench_standard.physical.process import signed_log1p
from concrete_bench_standard.physical.recipes import TINY, Recipes
from concrete_bench_standard.physical.views import CONSTRAINED

#: The three hyperparameters of ``LEVELS``, with one entry for each of their combinations.
NOISE, DEPARTURE, STRAYING = np.transpose(list(product(*LEVELS.values())))
MAX_ROWS = 120
# A vague prior on a laboratory's intercept, which also depends on its unit and its test method.
LEVEL_VARIANCE = 4.0
# The Gaussian process's length scale for each of COMPOSITION_TERMS.
LENGTHS = np.array([0.6, np.inf, 0.4, np.inf, 0.8, 0.4, 1.5])
# For the inputs that the prior does not cover, across their training ranges: the length scale, and
# the standard deviation of their joint effect on log strength.
OTHER_LENGTH, OTHER_SPREAD = 0.33, 0.2
# Added to those ranges, so that an aggregate which only fills the volume does not seem to matter.
RANGE_ALLOWANCE = 0.1
# How far the gain in one stage of a laboratory's age curve strays from that of its neighbours.
STAGE_SPREAD = 0.1
# The variance of a specimen's own error, and of an error in the gain with age, each as a share of
# the variance of the mix's overall error.
SPECIMEN_SHARE, GAIN_SHARE = 0.6, 0.07
# Strengths are floored at this share of their mean, or a tiny one would dominate a fit on logs.
MIN_STRENGTH_SHARE = 0.03


class Laboratory:
    """A Bayesian model of one laboratory's log strength: a linear law plus a Gaussian process.

    The law's slopes start from the prior's. The model is averaged over the grid of hyperparameters
    in ``LEVELS``, by posterior probability. Water and age act through slopes that are never
    negative, so the monotonicity rules hold.
    """

    def __init__(self, recipes: Recipes, matrix: Floats) -> None:
        self.terms = Terms(recipes, matrix)
        others = self._others(matrix)
        self.typical = np.maximum(np.abs(others).mean(axis=0), TINY)
        others = signed_log1p(others / self.typical)
        self.middle, width = (others.min(axis=0) + others.max(axis=0)) / 2, np.ptp(others, axis=0)
        self.factors = (width > 0) / (width + RANGE_ALLOWANCE) / np.sqrt(max((width > 0).sum(), 1))

    def fit(
        self, prior: Prior, matrix: Floats, y: Floats, mix: Ints, folds: Sequence[Ints]
    ) -> Floats:
        """Fit on all rows, and return the out-of-fold predictions; NaN for rows in no fold."""
        every, held_out = np.arange(len(y)), np.full(len(y), np.nan)
        for fold in folds:
            rest = np.setdiff1d(every, fold)
            self._condition(prior, matrix[rest], y[rest], mix[rest])
            held_out[fold] = self.predict(matrix[fold])
        self._condition(prior, matrix, y, mix)
        return held_out

    def predict(self, matrix: Floats) -> Floats:
        terms, stages = self.terms, self.terms.stages(matrix)
        cuts = [1, 1 + len(COMPOSITION_TERMS), len(TERMS), len(TERMS) + stages.shape[1]]
        dryness, by_composition, gains, by_stage, by_others = np.split(self.slopes, cuts)
        similarity = np.exp(-cdist(self.coordinates(matrix), self.places))
        log_strength = self.level + ordered_dot(
            np.c_[terms.composition(matrix), self.scaled_others(matrix), similarity],
            np.r_[by_composition, by_others, self.departures],
        )
        log_strength += dryness * np.minimum(terms.dryness(matrix), self.driest)
        log_strength += self.slope_beyond * np.maximum(terms.dryness(matrix) - self.driest, 0)
        own_gain = ordered_dot(similarity, self.gain_departures)
        early, late = (ordered_dot(terms.gains(matrix), part) for part in np.split(gains, 2))
        for start, stage, extra in zip(STAGE_ENDS, stages.T, by_stage, strict=False):
            gain = (early if start < STANDARD_AGE else late) + own_gain + extra
            log_strength += np.maximum(gain, 0) * stage
        return np.exp(round_to_single(np.clip(log_strength, -50, 5)))

    def scaled_others(self, matrix: Floats) -> Floats:
        """Return the inputs that the prior does not cover, centred, scaled and clipped.

        Clipping lets their effect continue only a little beyond their training ranges.
        """
        others = signed_log1p(self._others(matrix) / self.typical)
        return np.clip((others - self.middle) * self.factors, -1, 1)

    def coordinates(self, matrix: Floats) -> Floats:
        """Return each row's coordinates for the Gaussian process, in units of its length scales."""
        others = self.scaled_others(matrix) / OTHER_LENGTH
        return np.c_[self.terms.composition(matrix) / LENGTHS, others]

    def _others(self, matrix: Floats) -> Floats:
        """Return the columns that neither the monotonicity rules nor the prior's terms cover."""
        return self.terms.recipes.without(matrix, (*CONSTRAINED, *self.terms.inputs))

    def _condition(self, prior: Prior, matrix: Floats, y: Floats, mix: Ints) -> None:
        """Set the slopes, intercept and Gaussian process weights to their posterior means."""
        rows = thin_rows(matrix, y, mix)
        posterior = Posterior(self, prior, *rows)
        if posterior.slopes[0] < 0:
            # Strength would rise with water. The nearest law that keeps the rule has a slope of 0.
            flat = replace(
                prior, means=np.r_[0, prior.means[1:]], spreads=np.r_[0, prior.spreads[1:]]
            )
            posterior = Posterior(self, flat, *rows)
        self.slopes, self.level = posterior.slopes, posterior.level
        # A steep slope from a few mixes would run away where it is drier than any of them.
        self.driest = self.terms.dryness(matrix).max()
        self.slope_beyond = min(self.slopes[0], prior.means[0])
        self.places = self.coordinates(rows[0])
        self.departures = posterior.probabilities * DEPARTURE**2 @ posterior.coefficients
        self.gain_departures = GAIN_SHARE * posterior.maturity * self.departures
        # A fit of logs gives the median, and a gain that was held at zero shifts the whole curve.
        self.level += np.log(max(rows[1].mean(), TINY) / self.predict(rows[0]).mean())


class Posterior:
    """A Gaussian process for each combination of ``LEVELS``, with its posterior probability."""

    def __init__(
        self, laboratory: Laboratory, prior: Prior, matrix: Floats, y: Floats, mix: Ints
    ) -> None:
        stages, others = laboratory.terms.stages(matrix), laboratory.scaled_others(matrix)
        own_spreads = [STAGE_SPREAD] * stages.shape[1] + [OTHER_SPREAD] * others.shape[1]
        means = np.r_[prior.means, np.zeros(len(own_spreads))]
        spreads = np.r_[prior.spreads, own_spreads]
        terms = np.c_[laboratory.terms.all(matrix), stages, others]
        centred, logs = terms - terms.mean(axis=0), np.log(np.maximum(y, _strength_floor(y)))
        residual = logs - logs.mean() - centred @ means
        #: The prior covariance of each row with each slope, when STRAYING is 1.
        self.slope_covariance = centred * spreads**2

        self.maturity = np.add(*laboratory.terms.maturity(matrix))
        over_age = 1 + GAIN_SHARE * np.outer(self.maturity, self.maturity)
        places = laboratory.coordinates(matrix)
        parts = [
            ((mix[:, None] == mix) + SPECIMEN_SHARE * np.eye(len(y))) * over_age,
            np.exp(-cdist(places, places)) * over_age,
            self.slope_covariance @ centred.T,
        ]
        variances = np.c_[NOISE, DEPARTURE, STRAYING] ** 2
        self.covariances = LEVEL_VARIANCE + np.tensordot(variances, parts, axes=1)
        self.coefficients = np.linalg.solve(self.covariances, residual)
        misfits = (self.coefficients @ residual + np.linalg.slogdet(self.covariances)[1]) / 2
        self.probabilities = softmax(
            np.log(list(product(*prior.probabilities))).sum(axis=1) - misfits
        )

        #: By combination of levels, how far each slope is from the prior's.
        self.changes = STRAYING[:, None] ** 2 * self.coefficients @ self.slope_covariance
        self.slopes = means + self.probabilities @ self.changes
        offset = LEVEL_VARIANCE * self.probabilities @ self.coefficients.sum(axis=1)
        self.level = logs.mean() + offset - terms.mean(axis=0) @ self.slopes


def thin_rows(matrix: Floats, y: Floats, mix: Ints) -> tuple[Floats, Floats, Ints]:
    """Average replicate specimens, and keep at most ``MAX_ROWS`` evenly spaced results."""
    _, first, test = np.unique(np.c_[mix, matrix], axis=0, return_index=True, return_inverse=True)
    means = np.bincount(test, y) / np.bincount(test)
    kept = np.unique(np.linspace(0, len(first) - 1, MAX_ROWS, dtype=int))
    return matrix[first[kept]], means[kept], mix[first[kept]]


def _strength_floor(y: Floats) -> float:
    """Return the floor that is put on strengths before their logarithm is taken."""
    return max(MIN_STRENGTH_SHARE * y.mean(), TINY)
