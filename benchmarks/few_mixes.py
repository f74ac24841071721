"""What `monotone` makes of a few mixes of one study, with no other rows.

``python benchmarks/few_mixes.py [CHECKOUT]`` also scores the `monotone` of another checkout.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from concrete_bench import Data, load_dataset, shuffled_groups
from concrete_bench.core.evaluation.intervals import MixSpace
from peers import Trial, peer_predictions
from runs import default_run

KNOWN_MIXES = (4, 8)
DRAWS = 6


def draws(known: int) -> Iterator[tuple[Data, Data]]:
    """Split each study of 10 to 99 mixes into the mixes that are known and the rest."""
    pooled = load_dataset("global_scm")
    for number, name in enumerate(pd.unique(pooled.study)):
        study = pooled.take(pooled.study == name)
        for draw in range(DRAWS * (10 <= study.mix_count <= 99)):
            is_known = shuffled_groups(study.mix, 1_000 * draw + number) < known
            yield study.take(is_known), study.take(~is_known)


def report(known: int, checkout: str | None) -> None:
    splits, predictions, held = list(draws(known)), [], []
    for tested, rest in splits:
        run, distance = default_run("monotone", tested), MixSpace(tested, list(tested.X))
        assert run.calibration is not None
        predicted, distances = run.regressor.predict(rest.X), distance.distance(rest.X)
        lower, upper = run.calibration.bounds(predicted, distances)
        reached = rest.y >= run.calibration.lower_bound(predicted, distances, 0.95)
        held.append(np.c_[rest.y.between(lower, upper), reached, upper - lower])
        predictions.append(predicted)
    trials = [Trial(tested.X, tested.y, rest.X) for tested, rest in splits]
    print(f"\n{known} mixes known, {len(splits)} draws")
    for name, each in ({"monotone": predictions} | peer_predictions(trials, checkout)).items():
        squares = [(p - rest.y) ** 2 for p, (_, rest) in zip(each, splits, strict=True)]
        mean, pooled = np.mean([s.mean() ** 0.5 for s in squares]), pd.concat(squares).mean() ** 0.5
        print(f"{name}: mean RMSE {mean:.2f} MPa; pooled {pooled:.2f}")
    covered, reached, _ = np.vstack(held).mean(axis=0)
    print(
        f"90% intervals hold {covered:.1%} of rows, at a median width of "
        f"{np.median(np.vstack(held)[:, 2]):.1f} MPa; 95% lower bounds {reached:.1%}"
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        for count in KNOWN_MIXES:
            report(count, sys.argv[1] if sys.argv[1:] else None)
