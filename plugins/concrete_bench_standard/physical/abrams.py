"""Abrams' law, with an efficiency factor for each binder and an age curve."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

import numpy as np
from scipy.optimize import least_squares
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from concrete_bench.arrays import Floats
from concrete_bench.columns import AGE, STANDARD_AGE, WATER, WATER_BINDER
from concrete_bench.estimators import BatchRegressor
from concrete_bench_standard.physical.recipes import (
    TINY,
    TYPICAL_WATER_BINDER,
    Recipes,
)

if TYPE_CHECKING:
    import sympy

# Weak priors, as (mean, standard deviation). They decide what the data cannot, such as the age
# curve of a table with one age, and fade as the residuals shrink.
SLOPE_PRIOR = (2.0, 2.0)
LOG_EFFICIENCY_PRIOR = (0.0, 1.0)
GAIN_PRIOR = (0.3, 0.3)


class AbramsLaw:
    """Abrams' law, fitted by least squares on strength; see :class:`AbramsRegressor`.

    ``shares`` has the binders on its last axis, and the first binder has efficiency 1.
    """

    def __init__(self, shares: Floats, water_binder: Floats, age: Floats, y: Floats) -> None:
        count = shares.shape[1]
        priors = [SLOPE_PRIOR] + [GAIN_PRIOR] * count + [LOG_EFFICIENCY_PRIOR] * (count - 1)
        prior_mean, prior_spread = np.transpose(priors)
        typical = max(y.mean(), TINY)

        def errors(parameters: Floats) -> Floats:
            self.intercept, self.slope = np.log(typical) + parameters[0], parameters[1]
            self.gains = parameters[2 : 2 + count]
            self.efficiencies = np.exp(np.r_[0, parameters[2 + count :]])
            return (self.strength(shares, water_binder, age) - y) / typical

        def penalised(parameters: Floats, residual_rmse: float) -> Floats:
            pull = residual_rmse * (parameters[1:] - prior_mean) / prior_spread
            return np.r_[errors(parameters), pull]

        parameters = np.r_[1.0, prior_mean]
        # Starting at a typical strength keeps a ratio given in per cent from underflowing.
        parameters[1] /= max(1.0, 2 * np.median(water_binder))
        lower = np.r_[-np.inf, np.zeros(1 + count), np.full(count - 1, -np.inf)]
        # The second pass weighs the priors by the RMSE of the first.
        for _ in range(2):
            residual_rmse = np.sqrt(np.mean(errors(parameters) ** 2))
            parameters = least_squares(
                penalised, parameters, bounds=(lower, np.inf), args=(residual_rmse,)
            ).x
        errors(parameters)  # Leaves the attributes at the solution.

    def efficiency(self, shares: Floats) -> Floats:
        """Return the mean efficiency factor of each mix's binders, weighted by their shares."""
        return np.maximum((shares * self.efficiencies).sum(axis=-1), TINY)

    def log_strength(self, shares: Floats, water_binder: Floats, age: Floats) -> Floats:
        gain = (shares * self.gains).sum(axis=-1)
        maturity = 1 - np.sqrt(STANDARD_AGE / age)
        return (
            self.intercept - self.slope * water_binder / self.efficiency(shares) + gain * maturity
        )

    def strength(self, shares: Floats, water_binder: Floats, age: Floats) -> Floats:
        return np.exp(self.log_strength(shares, water_binder, age))


class AbramsRegressor(BatchRegressor):
    """Abrams' law, with an efficiency factor for each binder and an age curve.

    For binder contents ``bᵢ``, water ``w`` and age ``t``::

        strength = exp(A − B w / Σ kᵢbᵢ) · exp(s (1 − √(28 / t))),    s = Σ sᵢbᵢ / Σ bᵢ

    The masses are those of the batch. The first binder present, usually cement, has ``k = 1``.
    ``B`` and each ``sᵢ`` are at least 0.
    ``water_binder`` is used where water or the binders are absent. Any other absent quantity is
    held constant, and inputs that are not in the law are ignored.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"water_binder": [0.3, 0.4, 0.5, 0.6]})
    >>> model = AbramsRegressor().fit(X, 100 * np.exp(-2 * X["water_binder"]))
    >>> round(float(model.formula().subs("water_binder", 0.45)), 1)
    40.7
    """

    def _fit(self, matrix: Floats, y: Floats) -> None:
        self.recipes_ = Recipes(self.columns_, self.batching_, matrix)
        if not self.recipes_.binders and not {AGE, WATER, WATER_BINDER} & {*self.recipes_.columns}:
            warnings.warn(
                f"Abrams' law can use none of these columns and will predict a constant. Name "
                f"the columns {WATER!r} or {WATER_BINDER!r}, 'cement' and {AGE!r}.",
                stacklevel=3,
            )
        self.law_ = AbramsLaw(*self._quantities(matrix), y)

    def _predict(self, matrix: Floats) -> Floats:
        return self.law_.strength(*self._quantities(matrix))

    def _quantities(self, matrix: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the law's arguments for each row: binder shares, w/b and age."""
        recipes = self.recipes_
        matrix = recipes.to_masses(matrix)
        return recipes.shares(matrix), recipes.law_water_binder(matrix), recipes.age(matrix)

    def formula(self) -> sympy.Expr:
        """Return the fitted law in SymPy. It equals ``predict`` unless age or binder is near 0."""
        import sympy

        check_is_fitted(self)
        law, recipes = self.law_, self.recipes_
        symbols = {name: sympy.Symbol(name) for name in self.columns_}
        symbols = recipes.weighing.formulas(symbols) if recipes.weighing else symbols
        amounts = [symbols[name] for name in recipes.binders] or [recipes.nominal_binder]
        binder = sympy.Add(*amounts)

        def weighted(factors: Floats) -> sympy.Expr:
            pairs = zip(factors.tolist(), amounts, strict=True)
            return sympy.Add(*(amount if k == 1 else k * amount for k, amount in pairs))

        if recipes.divides_water:
            water = symbols[WATER]
        elif WATER_BINDER in recipes:
            water = symbols[WATER_BINDER] * binder
        else:
            water = TYPICAL_WATER_BINDER * binder
        exponent = float(law.intercept) - float(law.slope) * (water / weighted(law.efficiencies))
        if AGE in recipes:
            maturity = 1 - sympy.sqrt(STANDARD_AGE / symbols[AGE])
            exponent += weighted(law.gains) / binder * maturity
        return sympy.exp(exponent)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        # scikit-learn's test data has no column that the law knows.
        tags.regressor_tags.poor_score = True
        return tags
