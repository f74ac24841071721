"""Compare the physical models with default tree ensembles on unseen mixes.

Prints the tables of docs/benchmarks.md. Needs the ``boosters`` extra.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import root_mean_squared_error
from threadpoolctl import threadpool_limits
from xgboost import XGBRegressor

from concrete_bench import Data, Split, grouped_folds, load_dataset
from concrete_bench.columns import AGE, WATER, WATER_BINDER
from concrete_bench.estimators import Encoded
from concrete_bench_standard.physical.abrams import AbramsRegressor
from concrete_bench_standard.physical.monotone import MonotoneRegressor

YEH_FOLDS = Path(__file__).parents[1] / "tests" / "samples" / "yeh_folds.csv"
FIXED_FOLDS = "yeh, fixed folds"

MODELS = {
    "monotone": MonotoneRegressor(),
    "abrams": AbramsRegressor(),
    "CatBoost": Encoded(CatBoostRegressor(allow_writing_files=False, thread_count=1, verbose=0)),
    "XGBoost": Encoded(XGBRegressor(n_jobs=1)),
    "Random forest": Encoded(RandomForestRegressor(random_state=0)),
}

# Along each sweep, strength must not fall.
AGES = (1, 3, 7, 14, 28, 56, 90, 180, 365)
WATER_FACTORS = (1.1, 1.05, 1.0, 0.95, 0.9)


def cases() -> Iterator[tuple[str, Data, list[Split]]]:
    fold = pd.read_csv(YEH_FOLDS)["fold_by_mix"].to_numpy()
    yield FIXED_FOLDS, load_dataset("yeh"), [Split.testing(fold == k) for k in np.unique(fold)]
    measured = {n: load_dataset(n) for n in ("yeh", "boxcrete", "slump", "alkali_activated")}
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


def cross_validate(model: Any, data: Data, splits: list[Split]) -> dict[str, float]:
    predicted = np.empty(len(data.y))
    seconds, violations, mixes = 0.0, 0, 0
    for split in splits:
        start = time.process_time()
        fitted = clone(model).fit(data.X.iloc[split.train], data.y.iloc[split.train])
        seconds += time.process_time() - start
        predicted[split.test] = fitted.predict(data.X.iloc[split.test])
        _, first_rows = np.unique(data.mix[split.test], return_index=True)
        violations += count_violations(fitted, data.X.iloc[split.test[first_rows]])
        mixes += len(first_rows)
    return {
        "rmse": root_mean_squared_error(data.y, predicted),
        "seconds": seconds / len(splits),
        "violations": violations,
        "mixes": mixes,
    }


def print_table(title: str, table: pd.DataFrame, number_format: str) -> None:
    print(f"\n{title}\n")
    print("| Data set |", " | ".join(table.columns), "|")
    print("|---|" + "--:|" * len(table.columns))
    for name, row in table.iterrows():
        print(f"| {name} |", " | ".join(format(value, number_format) for value in row), "|")


def main() -> None:
    with threadpool_limits(1):
        scores = {
            (case, name): cross_validate(model, data, splits)
            for case, data, splits in cases()
            for name, model in MODELS.items()
        }
    results = pd.DataFrame(scores).T.unstack(sort=False)

    rmse = results["rmse"].copy()
    # Yeh counts once in the mean.
    ratios = rmse.div(rmse["CatBoost"], axis=0).drop(FIXED_FOLDS)
    rmse.loc["Geometric mean, relative to CatBoost"] = np.exp(np.log(ratios).mean())
    print_table("RMSE in MPa, pooled over the folds", rmse, ".3f")
    violations = results["violations"].assign(**{"Mixes tested": results["mixes", "monotone"]})
    print_table("Held-out mixes that break a rule", violations, ".0f")
    print_table("CPU seconds for one fit", results["seconds"], ".2f")


if __name__ == "__main__":
    main()
