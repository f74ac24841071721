"""WEKA's SMOreg: its scaling and kernels, on scikit-learn's solver."""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.svm import SVR

from concrete_bench.arrays import Floats
from concrete_bench.estimators import TabularRegressor

# These bring predictions within 0.1% of the target's range of the optimum. Polynomial kernels need
# the tightest, as their objective has long, flat valleys.
_TOLERANCES = {"poly": 2e-5, "npoly": 2e-4, "puk": 5e-4, "rbf": 2e-4}
# Low-rank kernels with a large C can take the solver hours, for no visible gain.
_MAX_ITERATIONS = 2_500_000
_BATCH_ROWS = 2_000


class SMOregRegressor(TabularRegressor):
    """ε-insensitive support vector regression, with inputs and target scaled to [0, 1].

    With u, v scaled rows and d = ‖u − v‖, the kernels are

    - ``poly``: (u·v)^degree, or (u·v + 1)^degree with ``lower_order``
    - ``npoly``: that kernel divided by √(k(u,u)·k(v,v))
    - ``puk``: [1 + 4·(2^(1/omega) − 1)·d²/sigma²]^(−omega)
    - ``rbf``: exp(−gamma·d²)
    """

    def __init__(
        self,
        kernel: str = "poly",
        C: float = 1.0,
        epsilon: float = 0.001,
        degree: int = 1,
        lower_order: bool = False,
        omega: float = 1.0,
        sigma: float = 1.0,
        gamma: float = 1.0,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.epsilon = epsilon
        self.degree = degree
        self.lower_order = lower_order
        self.omega = omega
        self.sigma = sigma
        self.gamma = gamma

    def _fit(self, matrix: Floats, y: Floats) -> None:
        if self.kernel not in _TOLERANCES:
            raise ValueError(f"kernel must be one of {list(_TOLERANCES)}, not {self.kernel!r}.")
        if min(self.degree, self.omega, self.sigma, self.gamma) <= 0:
            raise ValueError("degree, omega, sigma and gamma must be above 0.")
        self.low_, spread = matrix.min(axis=0), np.ptp(matrix, axis=0)
        # An infinite range scales a constant column to 0, whatever it holds at prediction.
        self.range_ = np.where(spread > 0, spread, np.inf)
        scaled, y_range = (matrix - self.low_) / self.range_, np.ptp(y) or 1.0
        solver = SVR(
            kernel="precomputed",
            C=self.C,
            epsilon=self.epsilon,
            tol=_TOLERANCES[self.kernel],
            max_iter=_MAX_ITERATIONS,
        ).fit(self._kernel_matrix(scaled, scaled), (y - y.min()) / y_range)
        self.support_vectors_ = scaled[solver.support_]
        self.weights_ = solver.dual_coef_[0] * y_range
        self.intercept_ = float(solver.intercept_[0] * y_range + y.min())

    def _predict(self, matrix: Floats) -> Floats:
        scaled = (matrix - self.low_) / self.range_
        batches = np.array_split(scaled, 1 + len(scaled) // _BATCH_ROWS)
        sums = [
            self._kernel_matrix(batch, self.support_vectors_) @ self.weights_ for batch in batches
        ]
        return np.concatenate(sums) + self.intercept_

    def _kernel_matrix(self, u: Floats, v: Floats) -> Floats:
        """Return the kernel between each row of ``u`` and each row of ``v``."""
        if self.kernel == "rbf":
            return np.exp(-self.gamma * cdist(u, v, "sqeuclidean"))
        if self.kernel == "puk":
            base = cdist(u, v, "sqeuclidean")
            base *= 4 * (2 ** (1 / self.omega) - 1) / self.sigma**2
            base += 1
            base **= -self.omega
            return base
        products = u @ v.T + self.lower_order
        if self.kernel == "npoly":
            lengths = np.sqrt(np.outer(*((w * w).sum(axis=1) + self.lower_order for w in (u, v))))
            products /= np.where(lengths > 0, lengths, np.inf)
        return products**self.degree
