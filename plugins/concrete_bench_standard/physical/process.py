"""Training data for a Gaussian process on the residuals of √strength from Abrams' law."""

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
from concrete_bench_standard.physical.views import SurfaceInputs

# Time grows with the cube of the rows, so a kernel is fitted to blocks of similar mixes.
BLOCK_ROWS = 1000
MAX_KERNEL_ROWS = 1600
# Zero has no logarithm, so water and age are floored at this share of their least positive value.
FLOOR_SHARE = 0.25


class Process:
    """The residuals from Abrams' law, on standardised axes: composition, log water and log age."""

    def __init__(self, specimens: SurfaceInputs, mix: Ints, y: Floats) -> None:
        self.specimens, self.mix = specimens, mix
        self.law = AbramsLaw(*specimens.law_arguments, y)
        self.expected_root = np.sqrt(self.law.strength(*specimens.law_arguments))
        self.residual = np.sqrt(y) - self.expected_root
        self.scale = max(np.sqrt(np.mean(self.residual**2)), TINY)

        self.typical = np.maximum(np.abs(specimens.composition).mean(axis=0), TINY)
        logs = [_logs(values) for values in (specimens.water, specimens.age)]
        raw = [signed_log1p(specimens.composition / self.typical), *logs]
        self.scalers = [StandardScaler().fit(axis) for axis in raw]
        self.axes = [scaler.transform(axis) for scaler, axis in zip(self.scalers, raw, strict=True)]

    def log_scores(self, axis: int, values: Floats) -> Floats:
        """Return the logs of values, standardised as the training rows' were.

        The values are water contents if ``axis`` is 1, and ages if it is 2.
        """
        return self.scalers[axis].transform(np.log(values)[:, None])

    def sample(self, rows: Ints) -> Sample:
        """Return the given rows, with their scaled residuals, as a ``Sample``."""
        axes = [axis[rows] for axis in self.axes]
        return Sample(axes, self.mix[rows], self.residual[rows] / self.scale)

    def fit_kernel(
        self,
        priors: Sequence[TermPrior],
        seed: int,
        steps: int = MAX_EVALUATIONS,
        block_rows: int = BLOCK_ROWS,
    ) -> Kernel:
        """Fit a kernel on random blocks of similar mixes, up to about ``MAX_KERNEL_ROWS`` rows."""
        blocks = self.blocks(block_rows)
        shuffled = [blocks[place] for place in np.random.default_rng(seed).permutation(len(blocks))]
        count = np.searchsorted(np.cumsum([len(rows) for rows in shuffled]), MAX_KERNEL_ROWS) + 1
        return fit_kernel([self.sample(rows) for rows in shuffled[:count]], priors, steps)

    def blocks(self, max_rows: int) -> list[Ints]:
        """Split the rows into blocks of similar mixes, each of at most ``max_rows`` rows.

        The mixes are halved along their first principal component until each part is small enough.
        """
        points = np.c_[self.axes[COMPOSITION_AXIS], self.axes[WATER_AXIS]]
        points = points[np.unique(self.mix, return_index=True)[1]]
        blocks, pending = [], [np.arange(len(self.mix))]
        while pending:
            rows = pending.pop()
            if len(rows) <= max_rows:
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


def signed_log1p(doses: Floats) -> Floats:
    """Return sign(x) · log(1 + |x|) of each dose.

    The first kilogram of an admixture does more than the tenth.
    """
    return np.sign(doses) * np.log1p(np.abs(doses))


def positive(values: Floats) -> Floats:
    """Return the positive values, or a single 1 if there are none."""
    return values[values > TINY] if values.max() > TINY else np.ones(1)


def _logs(values: Floats) -> Floats:
    """Return the logarithms as one column, after flooring the values above 0."""
    return np.log(np.maximum(values, FLOOR_SHARE * positive(values).min()))[:, None]
