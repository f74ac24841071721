"""The codes' predictions for a table's rows, the rows to which they apply, and their scores."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from concrete_bench import Data, Repeats
from concrete_bench.arrays import Floats
from concrete_bench.measures import rmse


@dataclass(frozen=True, eq=False)
class Baseline:
    code: str
    equation: str
    given: str
    #: For each row of the data; NaN where the equation does not apply.
    predicted: Floats
    #: Meant to lie under the tests, and not among them.
    is_design_value: bool = False


@dataclass(frozen=True, eq=False)
class Baselines:
    title: str
    every: list[Baseline]
    #: What the codes know of each mix, to follow "The codes are given".
    advantage: str
    notes: list[str]
    #: The input that gives a model the same knowledge, if there is one.
    input: str = ""

    @property
    def applies(self) -> NDArray[np.bool_]:
        """Mark the rows that every equation answers, so that all are scored on the same."""
        return np.isfinite(np.sum([baseline.predicted for baseline in self.every], axis=0))


def outside_scope(data: Data, otherwise_scored: NDArray[np.bool_]) -> tuple[NDArray[np.bool_], str]:
    """Mark the mortars and the mixes with no cement, and say what a reader should know of them."""
    numeric = data.numeric
    batching, is_mortar = data.batching, np.zeros(len(data), bool)
    batch, has_stone = batching.complete(data.X), bool(batching.names("coarse_aggregate"))
    if has_stone:
        is_mortar |= batch.total("coarse_aggregate") == 0
    for name in data.X.columns.difference(numeric.columns):
        is_mortar |= data.X[name].str.fullmatch("mortars?|paste", case=False).to_numpy(bool)
    lacks_cement = batch.total("cement") == 0 if batching.names("cement") else False
    is_outside = is_mortar | lacks_cement
    said = []
    if count := (is_outside & otherwise_scored).sum():
        said.append(f"{count} row(s) of mortar, or with no stone or no cement, are left out.")
    if batching.names("fine_aggregate") and not has_stone:
        said.append("The table has sand and no stone: if it is of mortar, the codes do not apply.")
    return is_outside, " ".join(said)


class Score(NamedTuple):
    rows: float
    rmse: float
    #: Predicted less observed.
    bias: float


def score(
    model: Repeats, applies: NDArray[np.bool_], instead: Floats | None = None
) -> Score | None:
    """Average over the repeats, each on its own held-out rows, as the ranking does.

    ``instead`` has a code's prediction for each row of the data, to be scored in the model's place.
    """
    scores, weights = [], []
    for run, weight in zip(model.runs, model.weights, strict=True):
        rows, observed, own = (
            run.predictions[name].to_numpy() for name in ("row", "observed", "predicted")
        )
        if (kept := applies[rows]).any():
            observed, predicted = observed[kept], (own if instead is None else instead[rows])[kept]
            scores.append((kept.sum(), rmse(observed, predicted), (predicted - observed).mean()))
            weights.append(weight)
    return Score(*np.average(scores, axis=0, weights=weights).tolist()) if scores else None
