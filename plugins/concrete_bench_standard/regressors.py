"""Linear and Gaussian process regressors that standardise their own inputs."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

from concrete_bench.arrays import Floats
from concrete_bench.estimators import TabularRegressor


class LinearRegressor(TabularRegressor):
    """Least squares on standardised inputs: b = (ZᵀZ + ridge·I)⁻¹ Zᵀ(y − ȳ).

    Perfectly collinear inputs share their weight instead of breaking the fit.

    Examples
    --------
    >>> print(LinearRegressor(ridge=0).fit([[300], [400]], [35, 45]).formula().evalf(3))
    0.1*x0 + 5.0
    """

    def __init__(self, ridge: float = 1e-8) -> None:
        self.ridge = ridge

    def _fit(self, matrix: Floats, y: Floats) -> None:
        if self.ridge < 0:
            raise ValueError(f"ridge must be 0 or more, not {self.ridge}.")
        varies = np.ptp(matrix, axis=0) > 0
        self.coef_ = np.zeros(matrix.shape[1])
        if varies.any():
            scale = matrix[:, varies].std(axis=0, ddof=1)
            standard = (matrix - matrix.mean(axis=0))[:, varies] / scale
            left, spread, right = np.linalg.svd(standard, full_matrices=False)
            spread[spread < 1e-9 * spread[0]] = np.inf
            shrunk = left.T @ (y - y.mean()) / (spread + self.ridge / spread)
            self.coef_[varies] = right.T @ shrunk / scale
        self.intercept_ = float(y.mean() - matrix.mean(axis=0) @ self.coef_)

    def _predict(self, matrix: Floats) -> Floats:
        return matrix @ self.coef_ + self.intercept_

    def formula(self) -> Any:
        """Return the equation as a SymPy expression in the inputs' names and units."""
        import sympy

        check_is_fitted(self)
        weighted = zip(self.coef_.tolist(), self.columns_, strict=True)
        return sympy.Add(self.intercept_, *(w * sympy.Symbol(name) for w, name in weighted if w))

    def __str__(self) -> str:
        return str(self.formula()) if hasattr(self, "coef_") else repr(self)


class GaussianProcess(TabularRegressor):
    """A Matérn Gaussian process with a length scale per input, chosen by marginal likelihood."""

    # The search for length scales costs rows³ a step, and a sample finds nearly the same ones.
    _SEARCH_ROWS = 350

    def __init__(self, nu: float = 1.5, min_noise: float = 0.02, random_state: int = 0) -> None:
        self.nu = nu
        self.min_noise = min_noise
        self.random_state = random_state

    def _fit(self, matrix: Floats, y: Floats) -> None:
        self.scaler_ = StandardScaler().fit(matrix)
        standard = self.scaler_.transform(matrix)
        shape = Matern(np.full(matrix.shape[1], 3.0), (0.3, 300), self.nu)
        noise = WhiteKernel(max(0.1, self.min_noise), (self.min_noise, 10))
        kernel = ConstantKernel(1, (0.01, 100)) * shape + noise
        rows = np.random.default_rng(self.random_state).permutation(len(y))[: self._SEARCH_ROWS]
        search = GaussianProcessRegressor(kernel, normalize_y=True).fit(standard[rows], y[rows])
        process = GaussianProcessRegressor(search.kernel_, optimizer=None, normalize_y=True)
        self.process_ = process.fit(standard, y)
        # Only the predictive spread needs this factor, and it would fill the saved model.
        del self.process_.L_

    def _predict(self, matrix: Floats) -> Floats:
        batches = np.array_split(self.scaler_.transform(matrix), 1 + len(matrix) // 2_000)
        return np.concatenate([self.process_.predict(batch) for batch in batches])
