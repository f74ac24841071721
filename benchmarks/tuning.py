"""Set tuning's presets beside the untuned models and an equal random search.

    python benchmarks/tuning.py errors.csv [--models lightgbm,m5p] [--small] [--presets quick]

Each measured built-in data set is split into three folds of whole mixes, twice if it is small.
The random search is scikit-learn's ``ParameterSampler`` on the model's own space, with the
preset's trials and inner folds. Errors are added to the file as they come, and none that it holds
is measured again.
"""

from __future__ import annotations

import argparse
import logging
import time
import warnings
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import stats
from sklearn.model_selection import ParameterSampler

import concrete_bench as cb
from concrete_bench.core.evaluation.fitting import fit_and_test
from concrete_bench.core.evaluation.objectives import InnerFolds, TrialCache
from concrete_bench.core.evaluation.tuning import Search
from concrete_bench.core.registry import registry
from runs import specification

#: The spaces and the first trials were chosen on these, under other folds.
DEVELOPED_ON = ("yeh", "boxcrete", "aab_binders", "onepart_geopolymer")
#: The strengths of ``slump`` are no measurements, and tuning seems to do wonders on them.
OTHERS = ("global_scm", "natural_fibre_rac", "alkali_activated")
MODELS = (
    "linear,m5p,rep_tree,random_tree,svr_rbf,svr_puk,svr_npoly,svr_poly,lightgbm,random_forest,"
    "xgboost,mlp"
)
SMALL = 300


def distribution(dimension: cb.FloatRange | cb.IntRange | cb.Choice) -> Any:
    """Return a range as ``ParameterSampler`` takes it. Whole numbers are rounded afterwards."""
    if isinstance(dimension, cb.Choice):
        return dimension.values
    margin = 0.499 if isinstance(dimension, cb.IntRange) else 0
    low, high = dimension.low - margin, dimension.high + margin
    return stats.loguniform(low, high) if dimension.log else stats.uniform(low, high - low)


def random_search(inner: InnerFolds) -> cb.Model:
    space, spec = inner.model.space, inner.spec
    draws = ParameterSampler(
        {name: distribution(d) for name, d in space.items()},
        spec.tuning.trials,
        random_state=spec.seed,
    )
    errors = {}
    for draw in draws:
        options = {k: round(v) if isinstance(space[k], cb.IntRange) else v for k, v in draw.items()}
        if (model := replace(inner.model, **options)) not in errors:
            try:
                errors[model] = list(inner.steps(options))[-1].scores[0]
            except cb.UserError:
                errors[model] = np.inf
    return min(errors, key=errors.__getitem__)


def preset_search(inner: InnerFolds) -> cb.Model:
    return Search("0", inner, TrialCache(), lambda _: None).run()


def measure(name: str, table: str, preset: str) -> list[dict[str, Any]]:
    """Return a model's squared errors on each fold of a table, untuned and after each search."""
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    model, data, rows = registry().create(cb.Model, name), cb.load_dataset(table), []
    spec = specification(f"model={name}", f"tuning={preset}")
    shuffles = range(2 if len(data) < SMALL else 1)
    for seed, split in enumerate(s for n in shuffles for s in cb.grouped_folds(data.mix, 3, n)):
        training = data.take(split.train)
        splits = cb.grouped_folds(training.mix, spec.tuning.folds, seed)
        inner = InnerFolds(model, spec.model_copy(update={"seed": seed}), training, splits)
        row: dict[str, Any] = {"model": name, "table": table, "preset": preset, "fold": seed}
        searches = {"untuned": lambda _: model, "tuned": preset_search, "random": random_search}
        for way, search in searches.items():
            started = time.process_time()
            chosen = search(inner)
            row[f"{way}_seconds"] = time.process_time() - started
            try:
                errors = fit_and_test(chosen, seed, data, split) - data.y.to_numpy()[split.test]
                row[way] = float(errors @ errors)
            except cb.UserError:  # A classic formula can have a pole at a held-out row.
                row[way] = np.nan
        rows.append(row)
    return rows


def summary(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the geometric mean of each ratio of RMSEs, by model and over groups of tables."""
    failures = rows[["untuned", "tuned", "random"]].isna().sum().to_dict()
    print(f"Of {len(rows)} folds, those with a failed fit are left out: {failures}")
    sums = rows.dropna().groupby(["preset", "model", "table"], sort=False).sum()
    logs = pd.DataFrame(
        {way: np.log(sums["tuned"] / sums[way]) / 2 for way in ("untuned", "random")}
    )
    table = np.exp(logs.groupby(["model", "preset"], sort=False).mean()).round(3).astype(str)
    for title, tables in (("all", DEVELOPED_ON + OTHERS), ("not developed on", OTHERS)):
        chosen = logs[logs.index.get_level_values("table").isin(tables)]
        for preset, own in chosen.groupby("preset"):
            # The tables are the independent units.
            means = own.groupby("table").mean()
            margin = stats.t.ppf(0.975, len(means) - 1) * means.sem()
            mid, low, high = (np.exp(means.mean() + side * margin) for side in (0, -1, 1))
            texts = [f"{mid[w]:.3f} ({low[w]:.3f} to {high[w]:.3f})" for w in means]
            table.loc[(title, preset), :] = texts
    seconds = sums.groupby("preset").sum()
    print(
        "CPU time over random's:",
        (seconds["tuned_seconds"] / seconds["random_seconds"]).round(2).to_dict(),
    )
    return table.unstack(sort=False).swaplevel(axis=1).sort_index(axis=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--models", default=MODELS)
    parser.add_argument("--presets", default="quick,thorough")
    parser.add_argument("--small", action="store_true", help=f"only tables under {SMALL} rows")
    options = parser.parse_args()
    rows = pd.read_csv(options.file).to_dict("records") if options.file.exists() else []
    done = {(row["preset"], row["model"], row["table"]) for row in rows}
    tables = [
        t for t in DEVELOPED_ON + OTHERS if not options.small or len(cb.load_dataset(t)) < SMALL
    ]
    models = options.models.split(",")
    wanted = product(options.presets.split(","), models, tables)
    jobs = (delayed(measure)(m, t, p) for p, m, t in wanted if (p, m, t) not in done)
    for found in Parallel(-1, return_as="generator_unordered")(jobs):
        rows += found
        pd.DataFrame(rows).to_csv(options.file, index=False)
    print("RMSE of each preset, over that of the untuned model and of the random search:")
    asked = [row for row in rows if row["model"] in models and row["table"] in tables]
    print(summary(pd.DataFrame(asked)).to_string())


if __name__ == "__main__":
    main()
