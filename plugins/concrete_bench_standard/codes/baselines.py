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
    """One design-code equation, with its prediction for each row."""

    code: str
    equation: str
    #: The equation's inputs, in words.
    given: str
    #: For each row of the data; NaN where the equation does not apply.
    predicted: Floats
    #: Whether the equation is meant as a safe, low estimate, and not as the mean.
    is_design_value: bool = False


@dataclass(frozen=True, eq=False)
class Baselines:
    """All the design-code equations for one target, with the text that explains them."""

    title: str
    every: list[Baseline]
    #: The measurement that the codes use, worded to follow "The codes are given".
    advantage: str
    notes: list[str]
    #: The model input that holds the same measurement, if there is one.
    input: str = ""

    @property
    def applies(self) -> NDArray[np.bool_]:
        """A mask of the rows that every equation predicts, so that all are scored on the same."""
        return np.isfinite(np.sum([baseline.predicted for baseline in self.every], axis=0))


def outside_scope(data: Data, otherwise_scored: NDArray[np.bool_]) -> tuple[NDArray[np.bool_], str]:
    """Return a mask of the mortars and cement-free mixes, and a remark on them for the reader.

    The remark counts only the rows that are ``otherwise_scored``.
    """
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
    """The number of held-out rows that were scored, and their RMSE and bias."""

    rows: float
    rmse: float
    #: The mean of predicted minus observed.
    bias: float


def score(
    model: Repeats, applies: NDArray[np.bool_], instead: Floats | None = None
) -> Score | None:
    """Score a model on the held-out rows where ``applies`` is true; None if there are none.

    Scores are averaged over the repeats, each on its own held-out rows, as in the ranking.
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
