"""Multi expression programming as a scikit-learn regressor."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numba
import numpy as np
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from concrete_bench.arrays import Floats, Ints
from concrete_bench.estimators import MixRegressor
from concrete_bench_bagasse.mep.search import search
from concrete_bench_bagasse.mep.settings import Settings, check_count, check_settings

if TYPE_CHECKING:
    import sympy

# Each of a mix's n rows has the weight n to minus this power: 0 for independent rows, 1 for copies.
SHARED_ERROR = 0.5


class MEPRegressor(MixRegressor):
    """Find a formula for the target by multi expression programming.

    The defaults are those of ``Settings``; pass ``ClassicSettings`` for the paper's Table 1.

    Parameters
    ----------
    method : {"sum", "classic"}
        ``classic`` takes a chromosome's best gene as it is, by mean absolute error. ``sum`` takes
        a least-squares sum of several genes, tunes its constants and refuses poles.
    islands, population : int
        The number of subpopulations, and the members of each.
    code_length : int
        The genes in a chromosome; for ``sum``, the most that it may have.
    generations : int
        Each makes one child for every member. The first is the starting population.
    migration_interval : int
        The generations from one migration to the next.
    tournament_size : int
        A parent is the best of this many random members.
    operators : sequence of str
        Any of ``add``, ``sub``, ``mul``, ``div``, ``sqrt`` and ``log``. The weighted sum that
        joins the terms of ``sum`` is there whatever the choice.
    crossover_probability : float
        The chance that a child takes genes from its second parent.
    mutation_probability : float
        ``classic``: the chance of redrawing each field of each gene. ``sum``: the chance that
        each gene adds one more edit to the one that every child gets.
    operator_probability, constant_probability : float
        The chances that a new gene is an operator or a constant. Otherwise it is an input.
    max_size : int
        ``sum`` only: the most nodes that a formula may have.
    size_penalty : float
        ``sum`` only: the formula that minimises ``mixes * log(MSE) + size_penalty * size`` on the
        training rows is chosen. Raise it for shorter formulas.
    tuning_steps : int
        ``sum`` only: the most Gauss-Newton steps for the constants of one child.
    named_quantities : bool
        ``sum`` only: whether w/b, the binders' shares, ln(age) and the like may be used as inputs,
        as far as the table gives a batch.
    n_threads : int, optional
        By default ``NUMBA_NUM_THREADS``, which is all cores. It never changes the result.
    random_state : int or RandomState, optional
        Seeds the search.

    Attributes
    ----------
    size_ : int
        The nodes of the formula written out as a tree: one for each operator, input and constant,
        weights and intercept included, and a shared gene again for every use. A named quantity
        counts as one.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"cement": [300, 350, 400, 450] * 3, "water": [160, 175, 190] * 4})
    >>> model = MEPRegressor(generations=30, random_state=0).fit(X, 25 * X.cement / X.water - 10)
    >>> model.formula().n(3), model.size_
    (25.0*cement/water - 10.0, 5)
    >>> short, where = model.short_formula()
    >>> short.n(3), where
    (25.0*binder_water - 10.0, {'binder_water': cement/water})
    """

    def __init__(
        self,
        *,
        method: str = Settings.method,
        islands: int = Settings.islands,
        population: int = Settings.population,
        code_length: int = Settings.code_length,
        generations: int = Settings.generations,
        migration_interval: int = Settings.migration_interval,
        tournament_size: int = Settings.tournament_size,
        operators: Sequence[str] = Settings.operators,
        crossover_probability: float = Settings.crossover_probability,
        mutation_probability: float = Settings.mutation_probability,
        operator_probability: float = Settings.operator_probability,
        constant_probability: float = Settings.constant_probability,
        max_size: int = Settings.max_size,
        size_penalty: float = Settings.size_penalty,
        tuning_steps: int = Settings.tuning_steps,
        named_quantities: bool = Settings.named_quantities,
        n_threads: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.method = method
        self.islands = islands
        self.population = population
        self.code_length = code_length
        self.generations = generations
        self.migration_interval = migration_interval
        self.tournament_size = tournament_size
        self.operators = operators
        self.crossover_probability = crossover_probability
        self.mutation_probability = mutation_probability
        self.operator_probability = operator_probability
        self.constant_probability = constant_probability
        self.max_size = max_size
        self.size_penalty = size_penalty
        self.tuning_steps = tuning_steps
        self.named_quantities = named_quantities
        self.n_threads = n_threads
        self.random_state = random_state

    def formula(self) -> sympy.Expr:
        """Return the formula that ``predict`` computes, in the names and units of ``columns_``."""
        check_is_fitted(self)
        return self.program_.expression(self.columns_)

    def short_formula(self) -> tuple[sympy.Expr, dict[str, sympy.Expr]]:
        """Return the formula in named quantities such as w/b, and the definition of each.

        A definition may use the names before it.
        """
        check_is_fitted(self)
        return self.program_.short_expression(self.columns_)

    def front(self) -> list[tuple[int, float, sympy.Expr]]:
        """Return (size, training RMSE, formula) for the best formula of each size, smallest first.

        Rows are weighted as in the search.
        A size is left out if a smaller formula is as accurate. ``classic`` has only one entry.
        """
        check_is_fitted(self)
        return [
            (program.size, rmse, program.expression(self.columns_)) for rmse, program in self.front_
        ]

    def _fit_mixes(self, matrix: Floats, y: Floats, mix: Ints) -> None:
        settings = Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})
        check_settings(settings)
        n_threads = numba.config.NUMBA_NUM_THREADS if self.n_threads is None else self.n_threads
        check_count("n_threads", n_threads, least=1)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        # Specimens of one mix share much of their error. So each counts for less, and the penalty
        # on size is set against the number of mixes, not of rows.
        node_cost = settings.size_penalty / (mix.max() + 1)
        power = SHARED_ERROR if self.method == "sum" else 0.0
        weights: Floats = np.power(np.bincount(mix)[mix], -power, dtype=np.float64)
        weights /= weights.mean()
        programs, chosen = search(
            matrix, self.columns_, self.batching_, y, weights, settings, node_cost, seed, n_threads
        )
        self.front_ = [
            (float(np.sqrt(np.mean(weights * (program.predict(matrix) - y) ** 2))), program)
            for program in programs
        ]
        self.program_ = programs[chosen]
        self.size_ = self.program_.size

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A model saved without this option used no named quantities.
        super().__setstate__({"named_quantities": False} | state)

    def _predict(self, matrix: Floats) -> Floats:
        return self.program_.predict(matrix)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Without weights or constants, the classic method cannot fit an arbitrary linear target.
        tags.regressor_tags.poor_score = self.method == "classic"
        return tags
