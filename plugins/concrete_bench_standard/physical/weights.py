"""How far to trust each member of ``monotone``, from its errors on held-out training mixes."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from concrete_bench.arrays import Floats, Ints
from concrete_bench.measures import specimen_weights
from concrete_bench_standard.physical.recipes import TINY

PROCESSES = ("amounts", "proportions", "families")
#: From this many mixes the prior has no say, and below this many the errors have none.
PRIOR_FADED, FEWEST_TO_JUDGE = 64, 10
# A weight goes as the mean squared error to minus this power, which is half as much at these mixes.
POWER, HALF_POWER_MIXES = 3.5, 25
# An error beyond this many times the median counts by its size, and not by its square.
LARGE_ERROR = 3
# A member that has less is not worth its time in every prediction.
LEAST_WEIGHT = 0.02


def expected_shares(mixes: int, suits_the_prior: bool) -> dict[str, float]:
    """Return the weights before any error is seen. Trees need many mixes, and the prior few."""
    own = dict.fromkeys(PROCESSES, 1.0) | {"trees": 2 * (mixes + 6) / (mixes + 16)}
    prior = (0.9 if suits_the_prior else 0.4) * max(1 - mixes / PRIOR_FADED, 0) ** 2
    rest = (1 - prior) / sum(own.values())
    return {name: rest * share for name, share in own.items()} | {"prior": prior}


def learned_weights(
    shares: Mapping[str, float], errors: Mapping[str, Floats], mix: Ints, inputs: int
) -> dict[str, float]:
    """Move the shares towards the members with the least ``errors``, in which NaN is unknown.

    Least squares would follow the luck of the folds: this cannot, as it has nothing to fit.
    """
    names, table = list(errors), np.column_stack(list(errors.values()))
    weights, mixes = np.array([shares[name] for name in names]), mix.max() + 1
    if (known := ~np.isnan(table).any(axis=1)).any():
        size = np.maximum(np.sqrt((table[known] ** 2).mean(axis=1)), TINY)
        counts = specimen_weights(mix)[known]
        counts *= np.minimum(1, LARGE_ERROR * np.median(size) / size)
        mse = np.maximum(counts @ table[known] ** 2, TINY)
        # A process's kernel was fitted on the held-out mixes too, with lengths for every input.
        mse *= np.exp(np.isin(names, PROCESSES) * min(inputs / mixes, 0.25))
        weights *= (mse / mse.min()) ** -(POWER * mixes / (mixes + HALF_POWER_MIXES))
    weights[weights < LEAST_WEIGHT * weights.sum()] = 0
    return {name: float(w / weights.sum()) for name, w in zip(names, weights, strict=True) if w}
