"""A model whose strength never falls with age, never rises with water and is never negative."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Tags, check_random_state

from concrete_bench import grouped_folds
from concrete_bench.arrays import Floats, Ints
from concrete_bench.estimators import MixRegressor
from concrete_bench.measures import specimen_weights
from concrete_bench_standard.physical.kernels import FAMILIES, SMOOTH
from concrete_bench_standard.physical.laboratory import Laboratory
from concrete_bench_standard.physical.migration import migrated
from concrete_bench_standard.physical.process import Process
from concrete_bench_standard.physical.recipes import TINY, Recipes
from concrete_bench_standard.physical.shipped_priors import prior_without, sources_of
from concrete_bench_standard.physical.surface import MonotoneSurface, ViewedSurface
from concrete_bench_standard.physical.trees import MonotoneTrees
from concrete_bench_standard.physical.views import VIEWS, by_amount
from concrete_bench_standard.physical.wrong_rows import find_wrong_rows

FOLDS = 5
# Comparing amounts one by one is slow, and few of so many would be equal.
MAX_FAMILY_INPUTS = 60

PROCESSES = ("amounts", "proportions", "families")
#: The prior's weight falls to 0 at this many mixes.
PRIOR_FADE_MIXES = 64
#: With fewer mixes, the members are not cross-validated, and keep their initial weights.
MIN_MIXES_FOR_FOLDS = 10
# A member's weight is proportional to MSE ** -power. The power tends to POWER with many mixes, and
# is half of that at HALF_POWER_MIXES.
POWER, HALF_POWER_MIXES = 3.5, 25
# An error beyond this many times the median counts by its size, and not by its square.
LARGE_ERROR = 3
# A member with less weight is dropped, to save its time in every prediction.
MIN_WEIGHT = 0.02


class MonotoneRegressor(MixRegressor):
    """Strength that never falls with age, never rises with water and is never negative.

    The prediction is a weighted mean of members, each of which obeys those rules for any input:
    three Gaussian processes, boosted trees and, for few mixes, a prior from other laboratories.
    The rules bind the age and every input that gives water, such as ice or a w/c; all other
    inputs are used freely. A negative target counts as zero. See ``docs/models.md``.

    Parameters
    ----------
    random_state : int or None
        Seeds the trees, the members' folds, and the choice of mixes from a very long table.
    leave_out : sequence of str
        Data sets that the prior must not have seen, besides any that hold a training mix.

    Attributes
    ----------
    weights_ : dict
        The weight of each member that has any.
    prior_ : str
        The sources of the prior; empty if it has no weight.
    wrong_rows_ : array of int
        The positions of the training rows that were set aside, because the rest contradict them.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"cement": 350, "water": [150, 150, 200, 200], "age": [7, 28, 7, 28]})
    >>> model = MonotoneRegressor().fit(X, [35, 50, 28, 27])
    >>> young, old = model.predict(X[2:])
    >>> bool(young <= old)
    True
    """

    def __init__(self, random_state: int | None = 0, leave_out: Sequence[str] = ()) -> None:
        self.random_state = random_state
        self.leave_out = leave_out

    def _fit_mixes(self, matrix: Floats, y: Floats, mix: Ints) -> None:
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        y, self.recipes_ = np.maximum(y, 0), Recipes(self.columns_, self.batching_, matrix)
        matrix = self.recipes_.to_masses(matrix)
        is_wrong = find_wrong_rows(
            by_amount(self.recipes_, matrix),
            mix,
            y / max(y.mean(), TINY),
            FAMILIES if len(self.columns_) <= MAX_FAMILY_INPUTS else SMOOTH,
            seed,
        )
        self.wrong_rows_ = np.flatnonzero(is_wrong)
        matrix, y, mix = matrix[~is_wrong], y[~is_wrong], pd.factorize(mix[~is_wrong])[0]
        self.unit_ = max(y.mean(), TINY)
        y, mixes = y / self.unit_, int(mix.max()) + 1

        seen = sources_of(pd.DataFrame(matrix, columns=self.recipes_.columns))
        asked = [self.leave_out] if isinstance(self.leave_out, str) else self.leave_out
        sources, prior = prior_without({*asked, *seen})
        laboratory = Laboratory(self.recipes_, matrix)
        shares = initial_weights(mixes, laboratory.terms.prior_applies)
        splits = grouped_folds(mix, FOLDS, seed) if mixes >= MIN_MIXES_FOR_FOLDS else []
        folds = [split.test for split in splits]
        fits = list(self._fit_own_members(matrix, y, mix, folds, seed))
        if shares["prior"]:
            fits.append(("prior", laboratory, laboratory.fit(prior, matrix, y, mix, folds)))

        errors = {name: held_out - y for name, _, held_out in fits}
        self.weights_ = _learned_weights(shares, errors, mix, len(self.columns_))
        self.members_ = {name: member for name, member, _ in fits if name in self.weights_}
        self.prior_ = sources if "prior" in self.weights_ else ""

    def _fit_own_members(
        self, matrix: Floats, y: Floats, mix: Ints, folds: Sequence[Ints], seed: int
    ) -> Iterator[tuple[str, Any, Floats]]:
        """Yield (name, fitted member, out-of-fold predictions) for each member but the prior."""
        processes = {view: Process(VIEWS[view](self.recipes_, matrix), mix, y) for view in VIEWS}
        kinds = {"amounts": ("amounts", SMOOTH), "proportions": ("proportions", SMOOTH)}
        if len(self.columns_) <= MAX_FAMILY_INPUTS:
            kinds["families"] = ("amounts", FAMILIES)
        for name, (view, priors) in kinds.items():
            process, surface = processes[view], MonotoneSurface()
            held_out = surface.fit(process, process.fit_kernel(priors, seed), folds, seed)
            yield name, ViewedSurface(self.recipes_, view, surface), held_out
        trees = MonotoneTrees(self.recipes_)
        yield "trees", trees, trees.fit(matrix, y, mix, folds, seed)

    def _predict(self, matrix: Floats) -> Floats:
        matrix, strength = self.recipes_.to_masses(matrix), np.zeros(len(matrix))
        for name, member in self.members_.items():
            strength += self.weights_[name] * member.predict(matrix)
        return self.unit_ * strength

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(migrated(state))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags


def initial_weights(mixes: int, prior_applies: bool) -> dict[str, float]:
    """Return the members' initial weights, before their errors are known.

    The trees gain weight with the number of mixes, and the prior loses it.
    """
    own = dict.fromkeys(PROCESSES, 1.0) | {"trees": 2 * (mixes + 6) / (mixes + 16)}
    prior = (0.9 if prior_applies else 0.4) * max(1 - mixes / PRIOR_FADE_MIXES, 0) ** 2
    rest = (1 - prior) / sum(own.values())
    return {name: rest * share for name, share in own.items()} | {"prior": prior}


def _learned_weights(
    shares: Mapping[str, float], errors: Mapping[str, Floats], mix: Ints, inputs: int
) -> dict[str, float]:
    """Return the final weights: the initial ``shares``, moved towards the members that err least.

    ``errors`` are out-of-fold, with NaN where unknown. Stacking by least squares would overfit the
    folds; this rule has no parameters to fit.
    """
    names, table = list(errors), np.column_stack(list(errors.values()))
    weights, mixes = np.array([shares[name] for name in names]), mix.max() + 1
    if (known := ~np.isnan(table).any(axis=1)).any():
        size = np.maximum(np.sqrt((table[known] ** 2).mean(axis=1)), TINY)
        counts = specimen_weights(mix)[known]
        counts *= np.minimum(1, LARGE_ERROR * np.median(size) / size)
        mse = np.maximum(counts @ table[known] ** 2, TINY)
        # Penalise the Gaussian processes, whose length scales were fitted on held-out mixes too.
        mse *= np.exp(np.isin(names, PROCESSES) * min(inputs / mixes, 0.25))
        weights *= (mse / mse.min()) ** -(POWER * mixes / (mixes + HALF_POWER_MIXES))
    weights[weights < MIN_WEIGHT * weights.sum()] = 0
    return {name: float(w / weights.sum()) for name, w in zip(names, weights, strict=True) if w}
