"""A Gaussian process around Abrams' law, made monotone on a grid of water and age."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve
from sklearn.linear_model import Ridge

from concrete_bench.arrays import Floats, Ints
from concrete_bench_standard.physical.kernels import (
    AGE_AXIS,
    COMPOSITION_AXIS,
    WATER_AXIS,
    Kernel,
    Term,
    sum_by,
)
from concrete_bench_standard.physical.ordering import (
    blend,
    bracket,
    exact_product,
    isotonic,
    ordered_dot,
    round_for_products,
)
from concrete_bench_standard.physical.process import Process, positive, signed_log1p
from concrete_bench_standard.physical.recipes import Recipes
from concrete_bench_standard.physical.views import VIEWS, SurfaceInputs

# Time grows with the cube of the rows, and memory with the square. Sums are exact up to 8,192.
MAX_POSTERIOR_ROWS = 4000
TABLES_AT_ONCE = 128

WATER_NODES = 20
AGE_NODES = 12
# Outer nodes, as multiples of the least and the greatest training value, let the law extrapolate.
BELOW_TRAINING = (0.25, 0.7)
ABOVE_TRAINING = (1.3, 2.0, 5.0)
# An age node counts as this many specimens, on top of the training rows near it.
BASE_AGE_WEIGHT = 1e-3
# Water is never taken to be known from the composition to better than about 1%.
MIN_WATER_SPREAD = 0.01


class UsualWater:
    """A ridge regression of log water on composition, to weight the water nodes.

    The rest of a mix nearly fixes how much water it is cast with.
    """

    def __init__(self, composition: Floats, log_water: Floats) -> None:
        line = Ridge().fit(composition, log_water)
        self.slopes, self.intercept = line.coef_, line.intercept_
        self.spread = max(np.std(log_water - line.predict(composition)), MIN_WATER_SPREAD)
        self.limits = log_water.min(), log_water.max()

    def weights(self, composition: Floats, log_nodes: Floats) -> Floats:
        """Return each node's relative probability, by node and composition, from Student's t."""
        usual = self.intercept + ordered_dot(composition, self.slopes)
        score = (log_nodes[:, None] - np.clip(usual, *self.limits)) / self.spread
        return np.gradient(log_nodes)[:, None] / (1 + score**2 / 3) ** 2


class MonotoneSurface:
    """A Gaussian process for strength, projected to be monotone in water and age.

    Each composition has a table of predictions at fixed nodes of water and age, which is made
    monotone by isotonic regression and then interpolated. The kernel is a product over composition,
    water and age, so that whole table is one matrix product.
    """

    def fit(self, process: Process, kernel: Kernel, folds: Sequence[Ints], seed: int) -> Floats:
        """Fit, and return the out-of-fold predictions; NaN for rows that were thinned out."""
        specimens, mix, axes = process.specimens, process.mix, process.axes
        self.law, self.typical, self.terms = process.law, process.typical, kernel.terms
        scaler = process.scalers[COMPOSITION_AXIS]
        self.centre, self.spread = scaler.mean_, scaler.scale_
        self.water_nodes = _nodes(specimens.water, WATER_NODES)
        self.age_nodes = _nodes(specimens.age, AGE_NODES)

        log_water = np.log(np.maximum(specimens.water, self.water_nodes[0]))
        self.usual_water = UsualWater(axes[COMPOSITION_AXIS], log_water)
        age_node = np.abs(np.log(specimens.age[:, None] / self.age_nodes)).argmin(axis=1)
        self.age_weights = np.full(len(self.age_nodes), BASE_AGE_WEIGHT)
        np.add.at(self.age_weights, age_node, 1)

        # A table too long for exact algebra is thinned by whole mixes.
        order = np.argsort(
            np.random.default_rng(seed).permutation(mix.max() + 1)[mix], kind="stable"
        )
        rows = order[:MAX_POSTERIOR_ROWS]
        sample = process.sample(rows)
        self.compositions = sample.points[COMPOSITION_AXIS]
        pool = sum_by(sample.point_of_row[COMPOSITION_AXIS])
        row_tables = [self._row_tables(term, process, rows) for term in self.terms]

        def condition_on(coefficients: Floats) -> None:
            weighted = pool * coefficients
            self.contributions = [round_for_products(weighted @ table) for table in row_tables]

        precision = sample.precision(kernel)
        coefficients = precision @ process.residual[rows]
        held_out = np.full(len(mix), np.nan)
        for fold in folds:
            if len(out := np.flatnonzero(np.isin(rows, fold))):
                # Partitioning the inverse takes rows out of a fit, with no new inversion.
                errors = solve(precision[np.ix_(out, out)], coefficients[out], assume_a="pos")
                condition_on(coefficients - precision[:, out] @ errors)
                held_out[rows[out]] = self.predict(specimens.take(rows[out]))
        condition_on(coefficients)
        return held_out

    def _row_tables(self, term: Term, process: Process, rows: Ints) -> Floats:
        """Return each row's covariance with every node of the grid of age and water.

        The composition is taken to be the row's own, so that its correlation is 1.
        """
        by_water, by_age = (
            term.correlation(axis, process.axes[axis][rows], process.log_scores(axis, nodes))
            for axis, nodes in ((WATER_AXIS, self.water_nodes), (AGE_AXIS, self.age_nodes))
        )
        return np.einsum("ra,rw->raw", term.variance * by_age, by_water).reshape(len(rows), -1)

    def predict(self, specimens: SurfaceInputs) -> Floats:
        fixed = np.column_stack([specimens.composition, specimens.shares, specimens.binder])
        _, first_row, recipe = np.unique(fixed, axis=0, return_index=True, return_inverse=True)
        strength = np.empty(len(recipe))
        for start in range(0, len(first_row), TABLES_AT_ONCE):
            recipes = specimens.take(first_row[start : start + TABLES_AT_ONCE])
            rows = np.flatnonzero((start <= recipe) & (recipe < start + TABLES_AT_ONCE))
            root = self._interpolate(
                recipes, recipe[rows] - start, specimens.water[rows], specimens.age[rows]
            )
            strength[rows] = root**2
        return strength

    def _tables(self, recipes: SurfaceInputs, composition: Floats) -> Floats:
        """Return the posterior root of strength, by age node, water node and recipe."""
        water_binder = self.water_nodes[:, None] / recipes.binder
        ages = self.age_nodes[:, None, None]
        tables = np.sqrt(self.law.strength(recipes.shares, water_binder, ages))
        for term, contribution in zip(self.terms, self.contributions, strict=True):
            correlation = term.correlation(COMPOSITION_AXIS, composition, self.compositions)
            tables += exact_product(correlation, contribution).T.reshape(tables.shape)
        return tables

    def _interpolate(
        self, recipes: SurfaceInputs, recipe: NDArray[np.intp], water: Floats, age: Floats
    ) -> Floats:
        """Return √strength at each row's water and age, from its recipe's monotone table.

        Isotonic regression is applied over age and then over water. Its weights make it move least
        the part of a table that the data support.
        """
        composition = self._standardise(recipes.composition)
        tables = isotonic(self._tables(recipes, composition), self.age_weights[:, None, None])
        # The law is nearly straight in −1/√age, and a root, unlike a log, is rounded in order.
        node, fraction = bracket(-1 / np.sqrt(self.age_nodes), -1 / np.sqrt(age))
        curves = blend(tables[node, :, recipe].T, tables[node + 1, :, recipe].T, fraction)

        weights = self.usual_water.weights(composition, np.log(self.water_nodes))
        curves = -isotonic(np.ascontiguousarray(-curves), weights.take(recipe, axis=1))
        node, fraction = bracket(self.water_nodes, water)
        row = np.arange(len(recipe))
        return blend(curves[node, row], curves[node + 1, row], fraction)

    def _standardise(self, composition: Floats) -> Floats:
        return (signed_log1p(composition / self.typical) - self.centre) / self.spread


@dataclass
class ViewedSurface:
    """A fitted surface, with the name of the view in ``VIEWS`` that prepares its inputs."""

    recipes: Recipes
    view: str
    surface: MonotoneSurface

    def predict(self, matrix: Floats) -> Floats:
        return self.surface.predict(VIEWS[self.view](self.recipes, matrix))


def _nodes(values: Floats, count: int) -> Floats:
    """Return grid nodes: at most ``count`` across the training values, and a few beyond them."""
    # Single precision merges ratios that differ only by rounding.
    seen = np.unique(positive(values).astype(np.float32)).astype(np.float64)
    if len(seen) > count:
        # Quantiles resolve the crowded middle; even steps keep the sparse ends from being skipped.
        quantiles = np.quantile(seen, np.linspace(0, 1, count))
        seen = np.sqrt(quantiles * np.geomspace(seen[0], seen[-1], count))
    return np.r_[seen[0] * np.array(BELOW_TRAINING), seen, seen[-1] * np.array(ABOVE_TRAINING)]
