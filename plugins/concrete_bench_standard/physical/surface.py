"""A Gaussian process around Abrams' law, read through a monotone water-by-age table."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from concrete_bench.arrays import Floats, Ints
from concrete_bench_standard.physical.abrams import AbramsLaw
from concrete_bench_standard.physical.kernels import (
    AGE_AXIS,
    COMPOSITION_AXIS,
    WATER_AXIS,
    Sample,
    fit_kernel,
    sum_by,
)
from concrete_bench_standard.physical.ordering import (
    blend,
    bracket,
    exact_product,
    isotonic,
    round_for_products,
)
from concrete_bench_standard.physical.recipes import TINY

# Time grows with the cube of the rows, and memory with the square. Sums are exact up to 8,192.
MAX_KERNEL_ROWS = 1200
MAX_POSTERIOR_ROWS = 4000
TABLES_AT_ONCE = 128

WATER_NODES = 20
AGE_NODES = 12
# Outer nodes, as multiples of the least and the greatest tested value, let the law extrapolate.
BELOW_TESTED = (0.25, 0.7)
ABOVE_TESTED = (1.3, 2.0, 5.0)
# An age node counts as this many specimens, on top of those tested near it.
UNTESTED_WEIGHT = 1e-3
# Water is never taken to be known from the composition to better than about 1%.
MIN_WATER_SPREAD = 0.01


@dataclass
class Specimens:
    """Rows as a surface sees them. Only ``water`` and ``age`` may depend on water or age.

    ``water`` may be on any scale: ``water / binder`` is the water-binder ratio.
    """

    composition: Floats
    shares: Floats
    binder: Floats
    water: Floats
    age: Floats

    def take(self, rows: NDArray[np.intp] | slice) -> Self:
        return type(self)(*(values[rows] for values in vars(self).values()))


class UsualWater:
    """How much water a composition is likely to be cast with; the rest of a mix nearly fixes it."""

    def __init__(self, composition: Floats, log_water: Floats) -> None:
        line = Ridge().fit(composition, log_water)
        self.slopes, self.intercept = line.coef_, line.intercept_
        self.spread = max(np.std(log_water - line.predict(composition)), MIN_WATER_SPREAD)
        self.limits = log_water.min(), log_water.max()

    def weights(self, composition: Floats, log_nodes: Floats) -> Floats:
        """Return each node's relative probability, by node and composition, from Student's t."""
        # Unlike a dot product, a running sum adds in one order however many rows there are.
        usual = self.intercept + (composition * self.slopes).cumsum(axis=1)[:, -1]
        score = (log_nodes[:, None] - np.clip(usual, *self.limits)) / self.spread
        return np.gradient(log_nodes)[:, None] / (1 + score**2 / 3) ** 2


class MonotoneSurface:
    """Strength over water and age for any composition; ``y`` should have a mean near 1.

    The process models what Abrams' law leaves of the root of strength. Its kernel is a product
    over composition, water and age, so a composition's whole table is one matrix product.
    """

    def __init__(
        self, specimens: Specimens, mix: Ints, y: Floats, rng: np.random.Generator
    ) -> None:
        quantities = specimens.shares, specimens.water / specimens.binder, specimens.age
        self.law = AbramsLaw(*quantities, y)
        residual = np.sqrt(y) - np.sqrt(self.law.strength(*quantities))
        scale = max(np.sqrt(np.mean(residual**2)), TINY)

        self.water_nodes = _nodes(specimens.water, WATER_NODES)
        self.age_nodes = _nodes(specimens.age, AGE_NODES)
        self.typical = np.maximum(np.abs(specimens.composition).mean(axis=0), TINY)
        self.centre, self.spread = _moments(_compress(specimens.composition / self.typical))
        water, water_nodes = _log_scores(specimens.water, self.water_nodes)
        age, age_nodes = _log_scores(specimens.age, self.age_nodes)
        axes = [self._standardise(specimens.composition), water, age]

        # A table too long for exact algebra is thinned by whole mixes.
        order = np.argsort(rng.permutation(mix.max() + 1)[mix], kind="stable")

        def sample_of(rows: NDArray[np.intp]) -> Sample:
            return Sample([axis[rows] for axis in axes], mix[rows], residual[rows] / scale)

        kernel = fit_kernel(sample_of(order[:MAX_KERNEL_ROWS]))
        rows = order[:MAX_POSTERIOR_ROWS]
        sample = sample_of(rows)
        coefficients = scale * sample.coefficients(kernel)

        self.terms = kernel.terms
        self.compositions = sample.points[COMPOSITION_AXIS]
        pool = sum_by(sample.point_of_row[COMPOSITION_AXIS])
        self.contributions = []
        for term in self.terms:
            by_water = term.correlation(WATER_AXIS, water[rows], water_nodes)
            by_age = term.correlation(AGE_AXIS, age[rows], age_nodes)
            tables = np.einsum("r,ra,rw->raw", term.variance * coefficients, by_age, by_water)
            self.contributions.append(round_for_products(pool @ tables.reshape(len(rows), -1)))

        log_water = np.log(np.maximum(specimens.water, self.water_nodes[0]))
        self.usual_water = UsualWater(axes[COMPOSITION_AXIS], log_water)
        age_node = np.abs(np.log(specimens.age[:, None] / self.age_nodes)).argmin(axis=1)
        self.age_weights = np.full(len(self.age_nodes), UNTESTED_WEIGHT)
        np.add.at(self.age_weights, age_node, 1)

    def predict(self, specimens: Specimens) -> Floats:
        fixed = np.column_stack([specimens.composition, specimens.shares, specimens.binder])
        _, first_row, recipe = np.unique(fixed, axis=0, return_index=True, return_inverse=True)
        strength = np.empty(len(recipe))
        for start in range(0, len(first_row), TABLES_AT_ONCE):
            recipes = specimens.take(first_row[start : start + TABLES_AT_ONCE])
            rows = np.flatnonzero((start <= recipe) & (recipe < start + TABLES_AT_ONCE))
            root = self._read(
                recipes, recipe[rows] - start, specimens.water[rows], specimens.age[rows]
            )
            strength[rows] = root**2
        return strength

    def _tables(self, recipes: Specimens, composition: Floats) -> Floats:
        """Return the posterior root of strength, by age node, water node and recipe."""
        water_binder = self.water_nodes[:, None] / recipes.binder
        ages = self.age_nodes[:, None, None]
        tables = np.sqrt(self.law.strength(recipes.shares, water_binder, ages))
        for term, contribution in zip(self.terms, self.contributions, strict=True):
            correlation = term.correlation(COMPOSITION_AXIS, composition, self.compositions)
            tables += exact_product(correlation, contribution).T.reshape(tables.shape)
        return tables

    def _read(
        self, recipes: Specimens, recipe: NDArray[np.intp], water: Floats, age: Floats
    ) -> Floats:
        """Impose each rule in turn, moving least the part of a table that the data support."""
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
        return (_compress(composition / self.typical) - self.centre) / self.spread


def _compress(doses: Floats) -> Floats:
    """Draw in large values: the first kilogram of an admixture does more than the tenth."""
    return np.sign(doses) * np.log1p(np.abs(doses))


def _moments(values: Floats) -> tuple[Floats, Floats]:
    scaler = StandardScaler().fit(values)
    return scaler.mean_, scaler.scale_


def _log_scores(values: Floats, nodes: Floats) -> tuple[Floats, Floats]:
    """Return the logs of both as columns, standardised by those of ``values``."""
    logs = np.log(np.maximum(values, nodes[0]))[:, None]
    mean, scale = _moments(logs)
    return (logs - mean) / scale, (np.log(nodes)[:, None] - mean) / scale


def _nodes(values: Floats, count: int) -> Floats:
    positive = values[values > TINY] if values.max() > TINY else np.ones(1)
    # Single precision merges ratios that differ only by rounding.
    tested = np.unique(positive.astype(np.float32)).astype(np.float64)
    if len(tested) > count:
        # Quantiles resolve the crowded middle; even steps keep the sparse ends from being skipped.
        quantiles = np.quantile(tested, np.linspace(0, 1, count))
        tested = np.sqrt(quantiles * np.geomspace(tested[0], tested[-1], count))
    return np.r_[tested[0] * np.array(BELOW_TESTED), tested, tested[-1] * np.array(ABOVE_TESTED)]
