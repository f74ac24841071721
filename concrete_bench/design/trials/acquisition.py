"""Which candidates to cast next: Bayesian optimisation over a list of mixes.

For strength, a candidate's merit is its upper confidence bound, μ + 2σ (Srinivas et al., ICML
2010). For a saving, it is the saving times the chance of reaching the required strength (Gardner
et al., ICML 2014). A batch is picked one mix at a time, and each pick lowers the merit of the
candidates that it would tell about, as in local penalisation (González et al., AISTATS 2016).

The formulas are those of Rasmussen and Williams, Gaussian Processes for Machine Learning (2006),
sections 2.2, 4.2 and 5.4. The kernel is constant + linear + Matérn 3/2 + white noise.
A few mixes cannot show which inputs matter, so their kernel has fixed settings and works on the
inputs' leading principal components. With more, the settings are learned, input by input.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench.arrays import Floats, Ints

if TYPE_CHECKING:
    from sklearn.gaussian_process.kernels import Kernel


# The upper confidence bound lies this many standard deviations above the mean.
_UCB_BETA = 2.0
#: Beyond this many picks, the rest are ordered in one step.
_MOST_PICKED_IN_TURN = 48
# Keeps logarithms and divisions finite.
_TINY = 1e-9

_FEWEST_MIXES_TO_LEARN_FROM = 30
_COMPONENTS = 10
_MOST_CATEGORIES = 10
# A mix repeats another if no input differs by more than this many standard deviations.
_REPEAT_DISTANCE = 0.1
# The kernel's settings. Variances are shares of the strengths' variance; the length scale is in
# units of the mixes' root-mean-square distance from their centre.
_LINEAR_VARIANCE, _MATERN_VARIANCE, _NOISE_VARIANCE, _LENGTH_SCALE = 0.2, 0.8, 0.1, 0.7
# Learned settings have log-normal priors around those, with this deviation of the logarithm.
_PRIOR_WIDTH = 0.7
# A step of learning takes time in proportion to mixes² × settings.
_MOST_WORK_A_STEP, _MOST_STEPS, _MOST_LENGTHS = 1_200_000, 25, 50
# How much the strengths of different mixes vary, as a share of their mean, before any is seen.
_USUAL_VARIATION = 0.25


def choose_trials(
    tested: pd.DataFrame,
    strengths: Floats,
    candidates: pd.DataFrame,
    count: int,
    required: float,
    savings: Floats | None = None,
    prior_means: tuple[Floats | float, Floats | float] = (0.0, 0.0),
) -> pd.DataFrame:
    """Return the ``count`` candidates most worth casting, best first, indexed by their positions.

    Without ``savings`` the aim is strength, and ``required`` does not affect the order. With them,
    candidates that save something come before those that do not. Either way, repeats of a tested
    mix or of an earlier pick come last. ``prior_means`` is what a model that knows other
    laboratories expects of the tested mixes and of the candidates, but for a common level.

    The columns describe one test of the mix, its scatter included, before any of the batch is cast:
    ``expected``, ``deviation``, and ``chance`` = T((expected − required) / deviation). T is
    Student's distribution with a degree of freedom for each tested mix, since a few results leave
    the deviation itself in doubt.
    """
    from scipy.special import stdtr

    inputs = standardise(pd.concat([tested, candidates], ignore_index=True))
    known, untried = inputs[: len(tested)], inputs[len(tested) :]
    level = np.mean(prior_means[0])
    surrogate = Surrogate(known, np.asarray(strengths, float) - (prior_means[0] - level), untried)
    surrogate.expected += prior_means[1] - level
    chance = stdtr(len(tested), (surrogate.expected - required) / surrogate.deviation)
    if savings is None:
        bound = surrogate.expected + _UCB_BETA * np.sqrt(surrogate.variance)
        # A bound that is lower by one usual deviation has 1/e of the merit.
        log_merit, saves_nothing = (
            bound / np.median(surrogate.deviation),
            np.zeros(len(bound), bool),
        )
    else:
        savings = np.asarray(savings, float)
        # A candidate that saves nothing has a merit of chance / loss instead.
        saves_nothing, log_size = savings <= 0, np.log(np.abs(savings) + _TINY)
        log_chance = np.log(np.maximum(chance, np.finfo(float).tiny))
        log_merit = log_chance + np.where(saves_nothing, -log_size, log_size)
    picks = _pick(surrogate, log_merit, saves_nothing, known, untried, min(count, len(candidates)))
    forecast = {"expected": surrogate.expected, "deviation": surrogate.deviation}
    return pd.DataFrame(forecast | {"chance": chance}).iloc[picks]


def _pick(
    surrogate: Surrogate,
    log_merit: Floats,
    saves_nothing: NDArray[np.bool_],
    known: Floats,
    untried: Floats,
    count: int,
) -> Ints:
    """Pick a batch greedily, by merit × s², where s is the share of its variance that is left.

    The earlier picks count as tested without error. The share does not depend on how they turn out:
    it comes from a Cholesky factor of the covariance, which gains a row with each pick.
    """
    picks: list[int] = []
    repeats, left = _are_repeats(untried, known).any(axis=1), surrogate.variance
    factor = np.zeros((0, len(untried)))

    def ranking() -> Ints:
        share = np.maximum(left / surrogate.variance, _TINY)
        order = np.lexsort((-log_merit - 2 * np.log(share), saves_nothing, repeats))
        return order[~np.isin(order, picks)]

    for _ in range(min(count, _MOST_PICKED_IN_TURN)):
        picks.append(pick := int(ranking()[0]))
        repeats |= _are_repeats(untried, untried[[pick]])[:, 0]
        # A pick that the earlier ones have all but settled would add only rounding errors.
        if left[pick] > 1e-6 * surrogate.variance[pick]:
            row = (surrogate.covariance(pick) - factor[:, pick] @ factor) / np.sqrt(left[pick])
            factor, left = np.vstack([factor, row]), left - row**2
    return np.concatenate([np.array(picks, int), ranking()])[:count]


def standardise(mixes: pd.DataFrame) -> Floats:
    """Scale each input that varies to a mean of 0 and a variance of 1. A gap becomes 0.

    A text column becomes one input for each of its commonest values.
    """
    from sklearn.preprocessing import StandardScaler

    inputs = [np.zeros(len(mixes))]
    for _, column in mixes.infer_objects().items():
        if not pd.api.types.is_numeric_dtype(column):
            commonest = column.value_counts().index[:_MOST_CATEGORIES]
            inputs += [column.isin([value]).to_numpy(float) for value in commonest]
        elif column.notna().any():
            inputs.append(column.to_numpy(float, na_value=np.nan))
    scaled = np.nan_to_num(StandardScaler().fit_transform(np.column_stack(inputs)))
    varies = scaled.std(axis=0) > 1e-6
    # Mixes that are all alike keep the column of zeros, since a kernel needs an input.
    return scaled[:, varies] if varies.any() else scaled[:, :1]


def _are_repeats(mixes: Floats, others: Floats) -> NDArray[np.bool_]:
    """Return a matrix of whether each standardised mix nearly repeats each of the others."""
    from scipy.spatial.distance import cdist

    return cdist(mixes, others, "chebyshev") <= _REPEAT_DISTANCE


class Surrogate:
    """A Gaussian process's posterior for the candidates' strengths.

    The tested mixes and the candidates must have been standardised together.

    Attributes
    ----------
    expected : ndarray
        Each candidate's mean, k*ᵀ (K + σ²I)⁻¹ y.
    variance : ndarray
        The variance of its true strength, k** − k*ᵀ (K + σ²I)⁻¹ k*.
    deviation : ndarray
        The standard deviation of a test of it, √(variance + σ²).
    """

    def __init__(self, tested: Floats, strengths: Floats, candidates: Floats) -> None:
        from scipy.linalg import cholesky, solve_triangular

        count, scale = len(tested), _spread(strengths)
        targets = (strengths - strengths.mean()) / scale
        points, kernel = _points_and_kernel(np.vstack([tested, candidates]), targets)
        kernel = scale**2 * kernel
        self._kernel, self._points = kernel, points[count:]
        lower = cholesky(kernel(points[:count]), lower=True)
        # Given two sets of points, a scikit-learn kernel leaves out the noise.
        self._explained = solve_triangular(lower, kernel(points[:count], self._points), lower=True)
        weights = solve_triangular(lower, scale * targets, lower=True)
        of_a_test = kernel.diag(self._points) - np.sum(self._explained**2, axis=0)
        self.expected: Floats = strengths.mean() + weights @ self._explained
        self.variance: Floats = of_a_test - scale**2 * kernel.k2.k2.noise_level
        self.deviation: Floats = np.sqrt(of_a_test)

    def covariance(self, candidate: int) -> Floats:
        """Return the covariance of one candidate's true strength with every candidate's."""
        prior = self._kernel(self._points[[candidate]], self._points)[0]
        return prior - self._explained[:, candidate] @ self._explained


def _spread(strengths: Floats) -> float:
    """Return the strengths' standard deviation, with a prior that counts as one more mix."""
    prior = _USUAL_VARIATION * abs(strengths.mean()) or 1.0
    return math.sqrt((len(strengths) * strengths.var() + prior**2) / len(strengths))


def _points_and_kernel(inputs: Floats, targets: Floats) -> tuple[Floats, Kernel]:
    """Return the mixes' coordinates and the kernel. The tested mixes come first in ``inputs``."""
    count, width = len(targets), inputs.shape[1]
    if count < _FEWEST_MIXES_TO_LEARN_FROM:
        return _components(inputs, _COMPONENTS), _kernel(_LENGTH_SCALE)
    points = inputs / math.sqrt(width)
    if width > _MOST_LENGTHS:
        points = _components(inputs, _MOST_LENGTHS)
    prior = _kernel(np.full(points.shape[1], _LENGTH_SCALE))
    # Tables often hold one result twice, rounded differently, which would pass for exact tests.
    distinct = ~np.tril(_are_repeats(inputs[:count], inputs[:count]), -1).any(axis=1)
    return points, _fit_kernel(prior, points[:count][distinct], targets[distinct])


def _components(inputs: Floats, most: int) -> Floats:
    """Return the leading principal components, half whitened, with a total variance of 1.

    Unwhitened, a property that many columns repeat outweighs the rest; fully whitened, rounding
    counts as much as cement. So each component's standard deviation becomes its square root.
    """
    directions, sizes, _ = np.linalg.svd(inputs, full_matrices=False)
    components = directions[:, :most] * np.sqrt(sizes[:most])
    return components / (math.sqrt(components.var(axis=0).sum()) or 1.0)


def _kernel(lengths: float | Floats) -> Kernel:
    from sklearn.gaussian_process import kernels

    constant = kernels.ConstantKernel(1.0, "fixed")
    linear = _LINEAR_VARIANCE * kernels.DotProduct(0.0, "fixed")
    matern = _MATERN_VARIANCE * kernels.Matern(lengths, nu=1.5)
    return constant + linear + matern + kernels.WhiteKernel(_NOISE_VARIANCE)


def _fit_kernel(prior: Kernel, points: Floats, targets: Floats) -> Kernel:
    """Return the kernel that maximises the marginal likelihood times its settings' priors."""
    from scipy.optimize import minimize
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.gaussian_process import GaussianProcessRegressor

    def most_probable(
        loss: Callable[[Floats], tuple[float, Floats]], start: Floats, bounds: Floats
    ) -> tuple[Floats, float]:
        def penalised(log_settings: Floats) -> tuple[float, Floats]:
            (value, gradient), z_scores = loss(log_settings), (log_settings - start) / _PRIOR_WIDTH
            return value + float(z_scores @ z_scores) / 2, gradient + z_scores / _PRIOR_WIDTH

        options = {"maxfun": _MOST_STEPS, "ftol": 1e-4}
        found = minimize(penalised, start, jac=True, bounds=bounds, options=options)
        return found.x, found.fun

    affordable = math.isqrt(_MOST_WORK_A_STEP // prior.n_dims)
    sample = np.random.default_rng(0).permutation(len(points))[:affordable]
    process = GaussianProcessRegressor(prior, optimizer=most_probable)
    # Results without noise drive a setting to its bound, which does no harm.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return process.fit(points[sample], targets[sample]).kernel_
