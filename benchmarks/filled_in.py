"""What the data check finds in real tables, and in tables that are filled in on purpose.

Each CSV file that is named is checked as well. Its last column is the strength, a ``study`` column
is optional, and a ``fold`` column is ignored.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline, PchipInterpolator, make_interp_spline
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVR
from threadpoolctl import threadpool_limits

from concrete_bench import Data, Dataset, build_model, load_dataset
from concrete_bench.core.data.filled_in.findings import filled_in_notes, interpolated_rows
from concrete_bench.core.registry import registry

CURVES: dict[str, Callable[..., Any]] = {
    "line": lambda x, y: make_interp_spline(x, y, k=1),
    "cubic spline": CubicSpline,
    "monotone spline": PchipInterpolator,
}
ROWS_A_GAP, DECIMALS, SEEDS = (2, 4, 9), (1, 2), range(5)
MIXES = 12


def real_tables(files: list[Path]) -> Iterator[tuple[str, Data]]:
    for dataset in (d for d in registry().every(Dataset) if d.about().origin == "measured"):
        for target in dataset.about().targets:
            yield f"{dataset.name}, {target}", load_dataset(dataset.name, target=target)
    for file in files:
        rows = pd.read_csv(file, na_values="-").drop(columns="fold", errors="ignore")
        study = rows.pop("study").to_numpy() if "study" in rows else None
        yield file.stem, Data(rows.iloc[:, :-1], rows.iloc[:, -1], study=study)


def filled_along_age(yeh: Data, curve: str, count: int, seed: int) -> pd.DataFrame:
    """Return some of Yeh's mixes with ``count`` further ages between each two, shuffled."""
    rows = yeh.X.assign(strength=yeh.y).groupby([yeh.mix, yeh.X["age"].to_numpy()]).mean()
    random, parts = np.random.default_rng(seed), []
    mixes = [mix for _, mix in rows.groupby(level=0) if len(mix) > 3]
    for mix in (mixes[place] for place in random.choice(len(mixes), MIXES, replace=False)):
        tested = mix["age"].to_numpy()
        ages = np.unique(np.linspace(tested[:-1], tested[1:], count + 2))
        filled = {"age": ages, "strength": CURVES[curve](tested, mix["strength"])(ages)}
        parts.append(pd.DataFrame(dict(mix.iloc[0]) | filled | {"is_new": ~np.isin(ages, tested)}))
    return pd.concat(parts).sample(frac=1, random_state=seed)


def by_curves(yeh: Data) -> Iterator[str]:
    for curve in CURVES:
        found, named, lost = [], [], []
        for count, decimals, seed in product(ROWS_A_GAP, DECIMALS, SEEDS):
            rows = filled_along_age(yeh, curve, count, seed)
            is_new = rows.pop("is_new").to_numpy()
            data = Data(rows.drop(columns="strength"), rows["strength"].round(decimals).to_numpy())
            is_named = np.isin(range(len(data)), interpolated_rows(data))
            found.append(bool(filled_in_notes(data)))
            named.append(is_named[is_new].mean())
            lost.append(is_named[~is_new].mean())
        yield (
            f"{curve}: found {sum(found)} of {len(found)}; named as interpolated "
            f"{np.mean(named):.0%} of the filled rows and {np.mean(lost):.0%} of the measured"
        )


def by_models(yeh: Data) -> Iterator[str]:
    models = {
        "quadratic": make_pipeline(StandardScaler(), PolynomialFeatures(2), Ridge()),
        "svr": make_pipeline(StandardScaler(), SVR(C=50)),
        **{n: build_model(n) for n in ("linear", "abrams", "mlp", "gaussian_process", "lightgbm")},
    }
    random = np.random.default_rng(0)
    drawn = random.uniform(yeh.X.quantile(0.1), yeh.X.quantile(0.9), (500, yeh.X.shape[1]))
    new = pd.DataFrame(drawn, columns=yeh.X.columns).round(1)
    new["age"] = random.choice([7, 28, 90], len(new))
    for name, model in models.items():
        model.fit(yeh.X, yeh.y)
        added = np.r_[yeh.y[:200], model.predict(new).round(2)]
        tables = (
            Data(yeh.X, model.predict(yeh.X).round(2)),
            Data(pd.concat([yeh.X[:200], new]), added),
        )
        whole, below = ("found" if filled_in_notes(data) else "missed" for data in tables)
        yield f"{name}: in place of Yeh's strengths, {whole}; added below 200 of its rows, {below}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*")
    with threadpool_limits(1):
        for title, table in real_tables(parser.parse_args().files):
            start = time.process_time()
            codes = ", ".join(note.code for note in filled_in_notes(table)) or "nothing"
            print(f"{title}, {len(table)} rows: {codes} ({time.process_time() - start:.2f} CPU s)")
        for part in (by_curves, by_models):
            print(*part(load_dataset("yeh")), sep="\n", flush=True)
