"""A Gaussian process for what Abrams' law leaves of the root of strength."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from sklearn.preprocessing import StandardScaler

from concrete_bench.arrays import Floats, Ints
from concrete_bench_standard.physical.abrams import AbramsLaw
from concrete_bench_standard.physical.kernels import (
    COMPOSITION_AXIS,
    MAX_EVALUATIONS,
    WATER_AXIS,
    Kernel,
    Sample,
    TermPrior,
    fit_kernel,
)
from concrete_bench_standard.physical.recipes import TINY
from concrete_bench_standard.physical.views import Specimens

# Time grows with the cube of the rows, so a kernel is fitted to blocks of similar mixes.
BLOCK_ROWS = 1000
MAX_KERNEL_ROWS = 1600
# As a share of the least tested water or age. A zero has no logarithm.
LEAST_SHARE = 0.25


class Process:
    """The training rows on standardised axes: composition, log water and log age."""

    def __init__(self, specimens: Specimens, mix: Ints, y: Floats) -> None:
        self.specimens, self.mix = specimens, mix
        self.law = AbramsLaw(*specimens.for_the_law, y)
        self.expected_root = np.sqrt(self.law.strength(*specimens.for_the_law))
        self.residual = np.sqrt(y) - self.expected_root
        self.scale = max(np.sqrt(np.mean(self.residual**2)), TINY)

        self.typical = np.maximum(np.abs(specimens.composition).mean(axis=0), TINY)
        logs = [_logs(values) for values in (specimens.water, specimens.age)]
        raw = [compress(specimens.composition / self.typical), *logs]
        self.scalers = [StandardScaler().fit(axis) for axis in raw]
        self.axes = [scaler.transform(axis) for scaler, axis in zip(self.scalers, raw, strict=True)]

    def log_scores(self, axis: int, values: Floats) -> Floats:
        """Place amounts of water, or ages, on their axis."""
        return self.scalers[axis].transform(np.log(values)[:, None])

    def sample(self, rows: Ints) -> Sample:
        axes = [axis[rows] for axis in self.axes]
        return Sample(axes, self.mix[rows], self.residual[rows] / self.scale)

    def fit_kernel(
        self,
        priors: Sequence[TermPrior],
        seed: int,
        steps: int = MAX_EVALUATIONS,
        block_rows: int = BLOCK_ROWS,
    ) -> Kernel:
        blocks = self.blocks(block_rows)
        shuffled = [blocks[place] for place in np.random.default_rng(seed).permutation(len(blocks))]
        count = np.searchsorted(np.cumsum([len(rows) for rows in shuffled]), MAX_KERNEL_ROWS) + 1
        return fit_kernel([self.sample(rows) for rows in shuffled[:count]], priors, steps)

    def blocks(self, most_rows: int) -> list[Ints]:
        """Halve the mixes along their longest direction until each part is small enough."""
        points = np.c_[self.axes[COMPOSITION_AXIS], self.axes[WATER_AXIS]]
        points = points[np.unique(self.mix, return_index=True)[1]]
        blocks, pending = [], [np.arange(len(self.mix))]
        while pending:
            rows = pending.pop()
            if len(rows) <= most_rows:
                blocks.append(rows)
                continue
            mixes, mix_of_row = np.unique(self.mix[rows], return_inverse=True)
            if len(mixes) == 1:
                pending += np.array_split(rows, 2)
                continue
            centred = points[mixes] - points[mixes].mean(axis=0)
            along = centred @ np.linalg.svd(centred, full_matrices=False)[2][0]
            is_low = (along.argsort(kind="stable").argsort() < len(mixes) // 2)[mix_of_row]
            pending += [rows[is_low], rows[~is_low]]
        return blocks


def compress(doses: Floats) -> Floats:
    """Draw in large values: the first kilogram of an admixture does more than the tenth."""
    return np.sign(doses) * np.log1p(np.abs(doses))


def positive(values: Floats) -> Floats:
    return values[values > TINY] if values.max() > TINY else np.ones(1)


def _logs(values: Floats) -> Floats:
    return np.log(np.maximum(values, LEAST_SHARE * positive(values).min()))[:, None]
