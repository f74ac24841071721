"""Score `monotone` beside default CatBoost through a bare ``fit(X, y)``, and check its curves.

``--checkout`` adds the `monotone` of another checkout. ``--table`` adds a CSV file with standard
names, a ``strength`` and a ``fold`` for each row. No model is told the study.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import root_mean_squared_error
from threadpoolctl import threadpool_limits

from concrete_bench import Data, Split, build_model, grouped_folds, load_dataset
from concrete_bench.arrays import Floats
from concrete_bench.columns import AGE, CEMENT, WATER, WATER_BINDER
from peers import Trial, peer_predictions

YEH_FOLDS = Path(__file__).parents[1] / "tests" / "samples" / "yeh_folds.csv"

# Along each sweep, strength must not fall.
AGES = (1, 3, 7, 14, 28, 56, 90, 180, 365)
WATER_FACTORS = (1.1, 1.05, 1.0, 0.95, 0.9)


def cases(tables: Sequence[Path]) -> Iterator[tuple[str, Data, list[Split]]]:
    def splits_by(fold: pd.Series) -> list[Split]:
        return [Split.testing(fold.to_numpy() == k) for k in np.unique(fold)]

    for path in tables:
        rows = pd.read_csv(path)
        X = rows.drop(columns=["strength", "fold", "study"], errors="ignore")
        yield path.stem, Data(X, rows["strength"]), splits_by(rows["fold"])
    yield "yeh, fixed folds", load_dataset("yeh"), splits_by(pd.read_csv(YEH_FOLDS)["fold_by_mix"])
    measured = {n: load_dataset(n) for n in ("yeh", "boxcrete", "alkali_activated")}
    for target in ("compressive", "splitting", "flexural"):
        measured[f"global_scm, {target}"] = load_dataset("global_scm", target=target)
    for name, data in measured.items():
        yield name, data, grouped_folds(data.mix, 10, 0)


def count_violations(model: Any, mixes: pd.DataFrame) -> int:
    """Count the mixes with a negative strength or a step the wrong way, however small."""
    wet = [name for name in (WATER, WATER_BINDER) if name in mixes]
    sweeps = [[mixes.assign(**{n: mixes[n] * factor for n in wet}) for factor in WATER_FACTORS]]
    if AGE in mixes:
        sweeps.append([mixes.assign(**{AGE: age}) for age in AGES])
    broken = np.zeros(len(mixes), dtype=bool)
    for sweep in sweeps:
        curves = model.predict(pd.concat(sweep)).reshape(len(sweep), -1)
        broken |= (np.diff(curves, axis=0) < 0).any(axis=0) | (curves < 0).any(axis=0)
    return int(broken.sum())


def bumps(model: Any, mixes: pd.DataFrame) -> Floats:
    """Return how far each prediction is from the mean of those with 10 kg more and less cement."""
    if CEMENT not in mixes:
        return np.zeros(len(mixes))
    less, own, more = (
        model.predict(mixes.assign(cement=mixes[CEMENT] + kg)) for kg in (-10, 0, 10)
    )
    return np.abs(own - (less + more) / 2) / np.maximum(own, 1e-9)


def compare(data: Data, splits: list[Split], checkout: str | None) -> str:
    trials = [
        Trial(data.X.iloc[s.train], data.y.iloc[s.train], data.X.iloc[s.test]) for s in splits
    ]
    predictions, seconds, violations = [], [], 0
    for X, y, new in trials:
        start = time.process_time()
        fitted = build_model("monotone").fit(X, y)
        seconds.append(time.process_time() - start)
        predictions.append(fitted.predict(new))
        violations += count_violations(fitted, new.groupby(data.mix[new.index]).head(1))
    observed = data.y.iloc[np.concatenate([split.test for split in splits])]
    errors = [
        f"{name} {root_mean_squared_error(observed, np.concatenate(each)):.3f}"
        for name, each in ({"monotone": predictions} | peer_predictions(trials, checkout)).items()
    ]
    bump = np.quantile(bumps(build_model("monotone").fit(data.X, data.y), data.X), 0.95)
    return (
        f"{', '.join(errors)}; {violations} mixes break a rule; 95% of bumps are under {bump:.1%}; "
        f"{max(seconds):.1f} CPU s at most"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkout")
    parser.add_argument("--table", type=Path, action="append", default=[])
    options = parser.parse_args()
    with threadpool_limits(1):
        for case, rows, folds in cases(options.table):
            print(f"{case}: {compare(rows, folds, options.checkout)}", flush=True)
