"""How often the 90% intervals hold, and what the tested domain tells, on mixes that no fit saw."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from concrete_bench import Data, Model, Split, Validator, load_dataset, shuffled_groups
from concrete_bench.core.evaluation.folds import evaluate
from concrete_bench.core.evaluation.intervals import MixSpace
from concrete_bench.core.registry import registry
from concrete_bench.prediction.domain import TestedDomain
from runs import default_run, specification

YEH_FOLDS = Path(__file__).parents[1] / "tests" / "samples" / "yeh_folds.csv"


@dataclass(frozen=True)
class FixedFolds(Validator):
    name = "fixed"

    def split(self, data: Data) -> list[Split]:
        fold = pd.read_csv(YEH_FOLDS)["fold_by_mix"].to_numpy()
        return [Split.testing(fold == k) for k in np.unique(fold)]


def on_fixed_folds() -> None:
    spec = specification("model=monotone", "intervals=true")
    with threadpool_limits(1):
        model = registry().create(Model, "monotone")
        rows = evaluate(spec, load_dataset("yeh"), model, FixedFolds()).tables["predictions"]
    inside = rows["observed"].between(rows["lower"], rows["upper"])
    print(f"coverage of the 90% intervals: {inside.mean():.1%}")
    print(f"mean width: {(rows['upper'] - rows['lower']).mean():.2f} MPa")
    print(f"coverage above 50 MPa: {inside[rows['predicted'] > 50].mean():.1%}")


def on_the_rest(model: str, data: Data, known: NDArray[np.bool_]) -> pd.DataFrame:
    """Make a default run on some rows, and answer for the others as ``predict`` would."""
    tested, rest = data.take(known), data.take(~known)
    with threadpool_limits(1):
        run = default_run(model, tested)
        predicted = run.regressor.predict(rest.X)
    assert run.calibration is not None
    margins = TestedDomain(tested, list(tested.X), {}).margins(rest.X)
    distance = MixSpace(tested, list(tested.X)).distance(rest.X)
    return pd.DataFrame(
        {
            "covered": rest.y.between(*run.calibration.bounds(predicted, distance)),
            "reached": rest.y >= run.calibration.lower_bound(predicted, distance, 0.95),
            "squared": (predicted - rest.y) ** 2,
            "inside": margins.min(axis=1) >= 0,
        }
    )


def summary(title: str, draws: list[pd.DataFrame]) -> None:
    rows, each = pd.concat(draws), [draw["covered"].mean() for draw in draws]
    by_place = rows.groupby("inside").agg({"covered": "mean", "squared": lambda s: s.mean() ** 0.5})
    inside, outside = (f"{p.covered:.0%}, {p.squared:.1f}" for p in by_place[::-1].itertuples())
    spread = f"{min(each):.0%} to {max(each):.0%}"
    covered, reached, share = (f"{rows[n].mean():.0%}" for n in ("covered", "reached", "inside"))
    print(f"| {title} | {covered} | {spread} | {reached} | {share} | {inside} | {outside} |")


def main() -> None:
    on_fixed_folds()
    print("| Known | Covered | In one draw | Bound | Inside | Inside: covered, RMSE | Outside |")
    yeh, studies = load_dataset("yeh"), load_dataset("global_scm")
    for count, draws in ((4, 20), (12, 20), (30, 10), (250, 3)):
        known = (shuffled_groups(yeh.mix, seed) < count for seed in range(draws))
        summary(f"{count} of Yeh's mixes", [on_the_rest("monotone", yeh, rows) for rows in known])
    folds = shuffled_groups(np.asarray(studies.study), 0) % 5
    summary("Other studies", [on_the_rest("lightgbm", studies, folds != k) for k in range(5)])


if __name__ == "__main__":
    main()
