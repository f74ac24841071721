"""The metrics of the paper's Eqs. 6 to 9 and its Table 5. M is measured, P predicted."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, ClassVar

from concrete_bench import Metric, Part
from concrete_bench.measures import (
    correlation,
    ratio,
    relative_rmse,
    sum_of_products,
    sum_of_squares,
)

if TYPE_CHECKING:
    from concrete_bench.arrays import Floats


def _slope_through_origin(x: Floats, y: Floats) -> float:
    """Return the least-squares slope of ``y`` against ``x``, with no intercept."""
    return ratio((x * y).sum(), (x * x).sum())


def _share_explained(values: Floats, line: Floats) -> float:
    """Return the share of the variance of ``values`` that the fitted ``line`` explains."""
    return 1 - ratio(((values - line) ** 2).sum(), sum_of_squares(values))


class Rse(Metric):
    """Relative squared error: Σ(P − M)² / Σ(M − M̄)², which is 1 − nse."""

    name = "rse"
    display_name = "RSE"

    def compute(self, observed: Floats, predicted: Floats) -> float:
        return ratio(((predicted - observed) ** 2).sum(), sum_of_squares(observed))


class Rrmse(Metric):
    """Relative RMSE: RMSE / |M̄|."""

    name = "rrmse"
    display_name = "RRMSE"

    def compute(self, observed: Floats, predicted: Floats) -> float:
        return relative_rmse(observed, predicted)


class Rho(Metric):
    """Performance index: rrmse / (1 + r)."""

    name = "rho"
    display_name = "ρ"

    def compute(self, observed: Floats, predicted: Floats) -> float:
        return ratio(relative_rmse(observed, predicted), 1 + correlation(observed, predicted))


class ObjectiveFunction(Metric):
    """Objective function: [(n_train − n_test) rho_train + 2 n_test rho_test] / n."""

    name = "of"
    display_name = "OF"

    def score(self, part: Part) -> float | None:
        if (training := part.training) is None:
            return None
        # Pooled over folds, these counts keep the proportions of one fold.
        n_train, n_test = len(training.observed), len(part.observed)
        if n_test > n_train:
            return math.nan
        rho_train, rho_test = (Rho().compute(p.observed, p.predicted) for p in (training, part))
        return ((n_train - n_test) * rho_train + 2 * n_test * rho_test) / (n_train + n_test)


class Slope(Metric):
    """The slope of the least-squares line of P against M."""

    name = "slope"
    display_name = "Slope"
    ideal = 1.0

    def compute(self, observed: Floats, predicted: Floats) -> float:
        return ratio(sum_of_products(observed, predicted), sum_of_squares(observed))


class K(Metric):
    """The slope of P against M through the origin: ΣMP / ΣM²."""

    name = "k"
    display_name = "k"
    ideal = 1.0
    accepted = (0.85, 1.15)

    def compute(self, observed: Floats, predicted: Floats) -> float:
        return _slope_through_origin(observed, predicted)


class KPrime(K):
    """The slope of M against P through the origin: ΣMP / ΣP²."""

    name = "k_prime"
    display_name = "k′"

    def compute(self, observed: Floats, predicted: Floats) -> float:
        return _slope_through_origin(predicted, observed)


class _NearOne(Metric):
    """Base class of the metrics that are accepted if they are near 1."""

    ideal = 1.0
    # The paper asks only for "about 1".
    accepted = (0.9, math.inf)


class R0Squared(_NearOne):
    """R² of the line through the origin: 1 − Σ(P − kM)² / Σ(P − P̄)²."""

    name = "r0_squared"
    display_name = "R₀²"

    def compute(self, observed: Floats, predicted: Floats) -> float:
        return _share_explained(predicted, K().compute(observed, predicted) * observed)


class R0PrimeSquared(_NearOne):
    """R² of M against P through the origin: 1 − Σ(M − k′P)² / Σ(M − M̄)²."""

    name = "r0_prime_squared"
    display_name = "R₀′²"

    def compute(self, observed: Floats, predicted: Floats) -> float:
        return R0Squared().compute(predicted, observed)


class PaperR0Squared(_NearOne):
    """The paper's form, 1 − Σ(P − kP)² / Σ(P − P̄)², which is near 1 whenever k is."""

    name = "r0_squared_paper"
    display_name = "R₀² (paper's form)"

    def compute(self, observed: Floats, predicted: Floats) -> float:
        return _share_explained(predicted, K().compute(observed, predicted) * predicted)


class PaperR0PrimeSquared(_NearOne):
    """The paper's form, 1 − Σ(M − k′M)² / Σ(M − M̄)², which is near 1 whenever k′ is."""

    name = "r0_prime_squared_paper"
    display_name = "R₀′² (paper's form)"

    def compute(self, observed: Floats, predicted: Floats) -> float:
        return PaperR0Squared().compute(predicted, observed)


class Rm(Metric):
    """Roy's index, of M against P: r² (1 − √|r² − r0_prime_squared|)."""

    name = "rm"
    display_name = "Rm"
    ideal = 1.0
    accepted = (0.5, math.inf)
    through_origin: ClassVar[Metric] = R0PrimeSquared()

    def compute(self, observed: Floats, predicted: Floats) -> float:
        r_squared = correlation(observed, predicted) ** 2
        gap = abs(r_squared - self.through_origin.compute(observed, predicted))
        return r_squared * (1 - math.sqrt(gap))


class ReverseRm(Rm):
    """Roy's reverse index, of P against M: r² (1 − √|r² − r0_squared|)."""

    name = "rm_reverse"
    display_name = "Rm (reverse)"
    through_origin = R0Squared()


class PaperRm(Rm):
    """rm with the paper's form of R₀²."""

    name = "rm_paper"
    display_name = "Rm (paper's form)"
    through_origin = PaperR0Squared()


class RowsPerInput(Metric):
    """Rows for each input. The paper asks for more than five, in training and in test."""

    name = "rows_per_input"
    display_name = "Rows per input"
    ideal = math.inf
    accepted = (5, math.inf)

    def score(self, part: Part) -> float | None:
        return part.rows / part.inputs


METRICS = (
    Rse, Rrmse, Rho, ObjectiveFunction, Slope, K, KPrime, R0Squared, R0PrimeSquared, Rm,
    ReverseRm, PaperR0Squared, PaperR0PrimeSquared, PaperRm, RowsPerInput,
)  # fmt: skip
