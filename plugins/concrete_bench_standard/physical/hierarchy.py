"""The hierarchical model behind ``monotone``: all concretes, then studies, series and mixes."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from concrete_bench.arrays import Floats, Ints
from concrete_bench_standard.physical import curves
from concrete_bench_standard.physical.arithmetic import (
    exact_product,
    ordered_dot,
    round_for_products,
    round_to_single,
)
from concrete_bench_standard.physical.covariance import Kernel, TermPrior
from concrete_bench_standard.physical.features import Features, Rows
from concrete_bench_standard.physical.process import Process, Settings, Setup
from concrete_bench_standard.physical.recipes import TINY
from concrete_bench_standard.physical.sample import Sample
from concrete_bench_standard.physical.series import SeriesSettings
from concrete_bench_standard.physical.wrong_rows import find_wrong_rows

#: The model is of log(result + this share of the mean), so that a result near 0 cannot dominate.
OFFSET_SHARE = 0.5
#: Borrowed rows have a say in the covariance only if they are of so many studies that they show how
#: laboratories differ, and the user's mixes are too few to show how tidy their own results are.
MIN_STUDIES, MIN_OWN_MIXES = 20, 6
_MIXES_AT_ONCE = 512
_MAX_LOG = 6.0


def _terms(shared: Kernel) -> tuple[TermPrior, ...]:
    """Return the terms of a covariance, with the given kernel for what all concretes share."""
    return (
        TermPrior("all", "constant", level=2.0, water=0.18, age=0.2),
        TermPrior("all", "linear", level=0.08, water=0.06, age=0.08),
        TermPrior("all", shared, level=0.2, water=0.12, age=0.1, length=1.5),
        TermPrior("study", "constant", level=0.18, water=0.35, age=0.13),
        TermPrior("study", "linear", level=0.08, water=0.02, age=0.03),
        TermPrior("study", "laplace", level=0.05, water=0.1, age=0.05),
        TermPrior("series", "constant", level=0.1, water=0.1, age=0.13),
        TermPrior("series", "laplace", level=0.05, water=0.06, age=0.05),
        TermPrior("mix", "constant", level=0.03, water=0.001, age=0.05),
    )


#: The model is fitted twice, and the two are averaged. The first suits uneven tables and broad
#: series, and the second smooth tables and narrow series. Neither is better on most.
MEMBERS = (
    Settings(_terms("laplace"), SeriesSettings(0.005, (0.2, 0.33, 0.45))),
    Settings(_terms("matern"), SeriesSettings(0.001, (0.15, 0.45, 0.75))),
)


class HierarchicalModel:
    """The prior's curves, plus the mean of the ``MEMBERS``, with each slope held to its sign.

    Attributes
    ----------
    wrong_rows : ndarray of int
        The positions of the training rows that were set aside.
    """

    def __init__(
        self,
        features: Features,
        masses: Floats,
        y: Floats,
        mix: Ints,
        study: Ints,
        is_own: NDArray[np.bool_],
        seed: int,
    ) -> None:
        self.features = features
        # A result can be negative only if some were in training.
        self.least = 2 * min(y.min(), 0)
        self.unit = max(np.median(y - self.least), np.mean(y - self.least) / 2, TINY)
        rows, values = self._describe(masses), np.log((y - self.least) / self.unit + OFFSET_SHARE)

        sample = Sample(rows, study, mix, seed)
        setup = Setup(sample, MEMBERS[0], study, seed)
        is_wrong = find_wrong_rows(setup, values, self._to_result)
        # Borrowed rows cannot make all of the user's wrong.
        is_wrong &= ~(is_own & is_wrong[is_own].all())
        self.wrong_rows, kept = np.flatnonzero(is_wrong), np.flatnonzero(~is_wrong)
        if is_wrong.any():
            sample = Sample(rows.take(kept), study[kept], mix[kept], seed)
        residuals = sample.residuals(values[kept])
        self.level = residuals.mean()
        needs_others = study.max() >= MIN_STUDIES and len(np.unique(mix[is_own])) < MIN_OWN_MIXES
        telling = study if needs_others else study[is_own]
        setups = (Setup(sample, settings, telling, seed) for settings in MEMBERS)
        self.processes = [Process(setup, residuals - self.level) for setup in setups]
        self.metric = curves.distance_metric(sample.tests.basis)
        self.places, self.bases = sample.points.coordinates, round_for_products(sample.points.basis)

    def predict(self, masses: Floats, study: Ints) -> Floats:
        """Return each row's expected result in its study. A study of -1 is a new one."""
        rows = self._describe(masses)
        # Rows that differ only in water and age have one set of coefficients.
        alike = np.c_[study, rows.amounts, rows.coordinates]
        _, first, mix = np.unique(alike, axis=0, return_index=True, return_inverse=True)
        parts = np.array_split(first, 1 + len(first) // _MIXES_AT_ONCE)
        coefficients = np.vstack([self._coefficients(rows.take(p), study[p]) for p in parts])
        return self._to_result(ordered_dot(coefficients[mix], rows.basis))

    def _describe(self, masses: Floats) -> Rows:
        rows = self.features.describe(masses)
        rows.prior /= 1 + OFFSET_SHARE
        return rows

    def _to_result(self, values: Floats) -> Floats:
        relative = np.exp(round_to_single(np.clip(values, -_MAX_LOG, _MAX_LOG))) - OFFSET_SHARE
        return self.least + self.unit * np.maximum(relative, 0)

    def _coefficients(self, mixes: Rows, study: Ints) -> Floats:
        """Return the coefficients of each mix's curves, which keep the rules."""
        found = mixes.prior + np.mean(
            [p.coefficients(mixes, study) for p in self.processes], axis=0
        )
        # The mean over laboratories of a log-normal result lies above its median.
        variance = np.mean([process.study_variance for process in self.processes])
        found[:, 0] += self.level + np.where(study < 0, variance / 2, 0)
        signs = self.features.signs
        if (is_wrong := (found * signs < 0).any(axis=1)).any():
            mended = curves.nearest_with_signs(found[is_wrong], signs, self.metric)
            # Each curve turns about the water and age at which mixes like it were tested.
            pivots = self._usual_basis(mixes.coordinates[is_wrong])
            mended[:, 0] += ordered_dot(found[is_wrong] - mended, pivots)
            found[is_wrong] = mended
        return found

    def _usual_basis(self, coordinates: Floats) -> Floats:
        """Return the mean basis of the training mixes near each of some mixes."""
        distances = 4 * cdist(coordinates, self.places, "sqeuclidean") / self.places.shape[1] ** 0.5
        sums = exact_product(np.exp(distances.min(axis=1, keepdims=True) - distances), self.bases)
        return sums / sums[:, curves.LEVEL]
