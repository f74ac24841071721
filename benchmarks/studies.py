"""What `monotone` makes of compilations, beside CatBoost that is given the study as a category.

``--table`` adds a CSV file with standard names, a ``strength`` and a ``study`` for each row.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from threadpoolctl import threadpool_limits

from concrete_bench import Data, Model, Split, Validator, load_dataset
from concrete_bench.arrays import Floats
from concrete_bench.core.evaluation.fitting import fit_and_test
from concrete_bench.core.evaluation.folds import evaluate
from concrete_bench.core.registry import registry
from runs import specification

FOLDS, SEEDS = 5, range(3)
KNOWN_MIXES = (1, 3, 6, 20)


def validator(known: int | None, seed: int) -> Validator:
    """Return the validator by study, with so many mixes known; for None, that by mix."""
    if known is None:
        return registry().create(Validator, "by_mix", folds=FOLDS, seed=seed)
    return registry().create(Validator, "by_study", folds=FOLDS, seed=seed, known=known)


def monotone(data: Data, split: Split) -> Floats:
    return fit_and_test(registry().create(Model, "monotone"), 0, data, split)


def catboost(data: Data, split: Split) -> Floats:
    X = data.X.assign(study=data.study)
    texts = list(X.select_dtypes(exclude="number"))
    X = X.fillna(dict.fromkeys(texts, "")).astype(dict.fromkeys(texts, object))
    model = CatBoostRegressor(thread_count=1, verbose=False, allow_writing_files=False)
    model.fit(X.iloc[split.train], data.y.iloc[split.train], cat_features=texts)
    return model.predict(X.iloc[split.test])


def alone(data: Data, split: Split) -> Floats:
    """Predict each test study with a model of its own known mixes, and of nothing else."""
    study, predicted = np.asarray(data.study), np.empty(len(split.test))
    for name in np.unique(study[split.test]):
        is_own = study[split.test] == name
        own = Split(split.train[study[split.train] == name], split.test[is_own])
        predicted[is_own] = monotone(data, own)
    return predicted


def squared_errors(
    predict: Callable[[Data, Split], Floats], data: Data, known: int | None
) -> pd.DataFrame:
    """Return each test row's squared error, with its study and the seed of its folds."""
    study = np.asarray(data.study)
    return pd.concat(
        pd.DataFrame({"squared": (predict(data, s) - data.y.iloc[s.test]) ** 2}).assign(
            seed=seed, study=study[s.test]
        )
        for seed in SEEDS
        for s in validator(known, seed).split(data)
    )


def rmse_by(errors: pd.DataFrame, *keys: str) -> pd.Series:
    return errors.groupby(list(keys))["squared"].mean() ** 0.5


def accuracy(data: Data) -> Iterator[str]:
    for title, known in (("no mixes known", 0), ("3 known", 3), ("by mix", None)):
        ours, theirs = (
            rmse_by(squared_errors(predict, data, known), "seed")
            for predict in (monotone, catboost)
        )
        each = ", ".join(f"{ratio:.2f}" for ratio in ours / theirs)
        yield (
            f"{title}: monotone {ours.mean():.2f}, CatBoost {theirs.mean():.2f}, "
            f"ratio {ours.mean() / theirs.mean():.3f} (by seed {each})"
        )


def pooling(data: Data) -> Iterator[str]:
    for known in KNOWN_MIXES:
        pooled, own = (
            rmse_by(squared_errors(predict, data, known), "seed", "study")
            for predict in (monotone, alone)
        )
        yield (
            f"{known} known, mean RMSE of {len(own) // len(SEEDS)} studies: pooled "
            f"{pooled.mean():.2f}, alone {own.mean():.2f}"
        )


def coverage(data: Data) -> Iterator[str]:
    spec = specification("model=monotone", "intervals=true")
    for title, known in (("a new study", 0), ("3 mixes known", 3), ("a known study", None)):
        run = evaluate(spec, data, registry().create(Model, "monotone"), validator(known, 0))
        rows = run.predictions
        covered = rows["observed"].between(rows["lower"], rows["upper"]).mean()
        width = (rows["upper"] - rows["lower"]).median()
        yield f"{title}: 90% intervals cover {covered:.1%}, at a median width of {width:.1f}"


def read_table(path: Path) -> Data:
    rows = pd.read_csv(path)
    X = rows.drop(columns=["strength", "fold", "study"], errors="ignore")
    return Data(X, rows["strength"], study=rows["study"].to_numpy(), name=path.stem)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, pooling, coverage)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", type=Path, action="append", default=[])
    parser.add_argument("--dataset", action="append", help="default: the built-in compilations")
    parser.add_argument("--part", choices=parts, action="append")
    options = parser.parse_args()
    built_in = options.dataset or ["global_scm", "natural_fibre_rac"]
    with threadpool_limits(1):
        for table in [*map(read_table, options.table), *map(load_dataset, filter(None, built_in))]:
            for part in options.part or parts:
                for line in parts[part](table):
                    print(f"{table.name}, {line}", flush=True)
