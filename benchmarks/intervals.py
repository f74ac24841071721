"""Score the 90% intervals of `monotone` on Yeh's unseen mixes, by the product's own evaluation."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from concrete_bench import Data, Model, Split, Validator, load_dataset
from concrete_bench.config.composed_study import compose_study
from concrete_bench.evaluation.folds import evaluate
from concrete_bench.plugin.registry import registry

YEH_FOLDS = Path(__file__).parents[1] / "tests" / "samples" / "yeh_folds.csv"


@dataclass(frozen=True)
class FixedFolds(Validator):
    name = "fixed"

    def split(self, data: Data) -> list[Split]:
        fold = pd.read_csv(YEH_FOLDS)["fold_by_mix"].to_numpy()
        return [Split.testing(fold == k) for k in np.unique(fold)]


def main() -> None:
    with compose_study(["model=monotone", "intervals=true"], multirun=False) as composed:
        spec = composed.runs[0].spec
    with threadpool_limits(1):
        model = registry().create(Model, "monotone")
        rows = evaluate(spec, load_dataset("yeh"), model, FixedFolds()).tables["predictions"]
    inside = rows["observed"].between(rows["lower"], rows["upper"])
    print(f"coverage: {inside.mean():.1%} (target: 88 to 94%)")
    print(f"mean width: {(rows['upper'] - rows['lower']).mean():.2f} MPa (target: under 19)")
    print(f"coverage above 50 MPa: {inside[rows['predicted'] > 50].mean():.1%} (target: 86%)")


if __name__ == "__main__":
    main()
