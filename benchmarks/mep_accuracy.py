"""Score `mep` on unseen mixes of Yeh: python benchmarks/mep_accuracy.py [REPORT ...].

The reports are mep, plain (without named quantities), operon and few_rows. To choose settings, draw
other folds with --folds SEED, and leave the fixed ones for the end.

Operon needs `pip install pyoperon`. Its limit is in wall time, so run it on an idle core.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.metrics import root_mean_squared_error as rmse

from concrete_bench import shuffled_groups
from concrete_bench_bagasse.mep.regressor import MEPRegressor
from concrete_bench_bagasse.mep.settings import Settings

ROOT = Path(__file__).parents[1]
X = pd.read_csv(ROOT / "plugins/concrete_bench_standard/data/yeh.csv")
Y = X.pop("strength")
FOLDS = pd.read_csv(ROOT / "tests/samples/yeh_folds.csv")
SECONDS = 12


def cross_validate(
    name: str, model: Any, size_of: Callable[[Any], int], dtype: type = float
) -> float:
    inputs, target = X.astype(dtype), Y.to_numpy(dtype, copy=True)
    predicted, sizes, seconds = np.empty(len(Y)), [], []
    for fold in range(10):
        test = (FOLDS["fold_by_mix"] == fold).to_numpy()
        start = time.process_time()
        model.fit(inputs[~test], target[~test])
        seconds.append(time.process_time() - start)
        predicted[test] = model.predict(inputs[test])
        sizes.append(size_of(model))
    print(
        f"{name}: pooled RMSE {rmse(Y, predicted):.2f} MPa; nodes: median {np.median(sizes):.0f}, "
        f"most {max(sizes)}; CPU s a fit: mean {np.mean(seconds):.1f}, most {max(seconds):.1f}"
    )
    return float(rmse(Y, predicted))


def report_mep(first_seed: int, **options: Any) -> None:
    """Use several seeds, because one mix at the edge of the data can move the score by 0.5."""
    errors = []
    for seed in range(first_seed, first_seed + 5):
        model = MEPRegressor(n_threads=1, random_state=seed, **options)
        errors.append(cross_validate(f"mep, seed {seed}", model, lambda fitted: fitted.size_))
    print(f"median {np.median(errors):.2f} MPa")


def report_operon(seed: int) -> None:
    from pyoperon.sklearn import SymbolicRegressor

    model = SymbolicRegressor(
        allowed_symbols=",".join([*Settings.operators, "constant", "variable"]),
        optimizer_iterations=5,
        objectives=["r2", "length"],
        model_selection_criterion="mean_squared_error",
        generations=10**6,
        max_evaluations=10**9,
        max_time=SECONDS,
        random_state=seed,
    )
    # Its "complexity" counts a weighted input as three nodes, as size_ does; its "length", as one.
    cross_validate("Operon", model, lambda fitted: fitted.stats_["model_complexity"], np.float32)


def report_few_rows(first_seed: int) -> None:
    """Train on 100 random rows, and test on all the mixes that are not among them."""
    errors, seconds = [], []
    for seed in range(first_seed, first_seed + 20):
        train = X.sample(100, random_state=seed).index
        test = ~FOLDS["mix"].isin(FOLDS["mix"][train])
        start = time.process_time()
        models = MEPRegressor(n_threads=1, random_state=seed), LinearRegression()
        fitted = [model.fit(X.loc[train], Y[train]) for model in models]
        seconds.append(time.process_time() - start)
        errors.append([rmse(Y[test], model.predict(X[test])) for model in fitted])
    mep, linear = np.transpose(errors)
    print(
        f"100 rows, 20 seeds: median RMSE {np.median(mep):.2f} MPa (linear {np.median(linear):.2f})"
        f", {np.mean(seconds):.1f} CPU s a fit; worst ratio to linear {max(mep / linear):.2f}"
    )


if __name__ == "__main__":
    reports: dict[str, Callable[[int], None]] = {
        "mep": report_mep,
        "plain": partial(report_mep, named_quantities=False),
        "operon": report_operon,
        "few_rows": report_few_rows,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="*", default=list(reports))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folds", type=int, help="the seed of other folds than the fixed ones")
    arguments = parser.parse_args()
    if arguments.folds is not None:
        FOLDS["fold_by_mix"] = shuffled_groups(FOLDS["mix"].to_numpy(), arguments.folds) % 10
    MEPRegressor(generations=2).fit(X, Y)  # compile before any timing
    for name in arguments.reports:
        reports[name](arguments.seed)
