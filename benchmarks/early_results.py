"""Forecast the 28-day strength of unseen mixes from an early result, as `predict` does.

For each of the default folds, a whole run is made on the other nine, and asked about the mixes.
"""

from __future__ import annotations

import sys
from tempfile import TemporaryDirectory

import pandas as pd

from concrete_bench import Data, grouped_folds, load_dataset, run_study

CASES = {"yeh": 7, "boxcrete": 5}
TEMPERATURE = "curing_temperature"


def batches(data: Data, early_age: int) -> pd.DataFrame:
    """Give a row for each mix that was tested at both ages, at room temperature."""
    rows = data.X.assign(mix=data.mix, strength=data.y)
    keys = ["mix", TEMPERATURE] if TEMPERATURE in rows else ["mix"]
    rows = rows[rows[TEMPERATURE].between(18, 25)] if TEMPERATURE in rows else rows
    early, late = (rows[rows["age"] == age].groupby(keys) for age in (early_age, 28))
    results = {f"{early_age}-day strength (MPa)": early["strength"].mean()}
    paired = late.first().assign(strength=late["strength"].mean(), **results)
    return paired.dropna(subset=list(results)).reset_index().drop(columns="mix")


def report(name: str, early_age: int) -> None:
    data, answers = load_dataset(name), []
    for split in grouped_folds(data.mix, 10, 0):
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            quiet = {"output_dir": folder, "figures": False, "report": False}
            study = run_study(dataset=data.take(split.train), model="monotone", **quiet)
            mixes = batches(data.take(split.test), early_age)
            observed = mixes.pop("strength")
            answers.append(study.predictor().predict(mixes).assign(observed=observed))
    rows = pd.concat(answers)
    alone, both = (
        ((rows[column] - rows["observed"]) ** 2).mean() ** 0.5
        for column in ("from_mix_alone", "predicted")
    )
    covered = rows["observed"].between(rows["lower"], rows["upper"]).mean()
    print(
        f"{name}, {len(rows)} mixes: RMSE {alone:.3f} MPa from the mix alone, {both:.3f} with the "
        f"result at {early_age} days. The 90% intervals hold {covered:.0%}, at a mean width of "
        f"{(rows['upper'] - rows['lower']).mean():.1f} MPa."
    )


if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        report(case, CASES[case])
