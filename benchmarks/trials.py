"""How many trials `choose_trials` needs to find one of a table's strongest mixes.

``python benchmarks/trials.py FOLDER [FIRST_SEED]`` reads each CSV file in the folder: a name, the
inputs, CO₂ and the strength, as in the tables of Völker et al. (J. Cleaner Production 2023). By
their protocol, a search starts from four random rows outside the best 5%, reveals one row at a
time, and counts those until one is among the best 5%.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from concrete_bench.arrays import Floats
from concrete_bench.design.trials.acquisition import choose_trials

PUBLISHED_BEST = 8.4
STARTS = 100
STARTING_ROWS = 4
BEST_SHARE = 0.05

#: From the tested mixes, their strengths and the candidates, the position of the next trial.
Method = Callable[[pd.DataFrame, Floats, pd.DataFrame], int]


def ours(tested: pd.DataFrame, strengths: Floats, candidates: pd.DataFrame) -> int:
    return choose_trials(tested, strengths, candidates, count=1, required=0.0).index[0]


def plain_process(tested: pd.DataFrame, strengths: Floats, candidates: pd.DataFrame) -> int:
    """Take the highest mean + 2σ of a process with fixed settings on standardised inputs."""
    inputs = StandardScaler().fit_transform(np.vstack([tested, candidates]))
    kernel = RBF(np.sqrt(inputs.shape[1])) + WhiteKernel(0.05)
    process = GaussianProcessRegressor(kernel, optimizer=None, normalize_y=True)
    process.fit(inputs[: len(tested)], strengths)
    mean, deviation = process.predict(inputs[len(tested) :], return_std=True)
    return int(np.argmax(mean + 2 * deviation))


def among_the_best(strengths: Floats) -> np.ndarray:
    return strengths >= np.quantile(strengths, 1 - BEST_SHARE)


def trials_needed(method: Method, mixes: pd.DataFrame, strengths: Floats, seed: int) -> int:
    best, random = among_the_best(strengths), np.random.default_rng(seed)
    revealed = list(random.choice(np.flatnonzero(~best), STARTING_ROWS, replace=False))
    while not best[revealed[-1]]:
        # Shuffled, so that no tie is settled by the order of the file.
        hidden = random.permutation(np.setdiff1d(np.arange(len(mixes)), revealed))
        chosen = method(mixes.iloc[revealed], strengths[revealed], mixes.iloc[hidden])
        revealed.append(hidden[chosen])
    return len(revealed) - STARTING_ROWS


def score(file: Path, seeds: range) -> dict[str, float]:
    table = pd.read_csv(file)
    mixes, strengths = table.iloc[:, 1:-2], table.iloc[:, -1].to_numpy(float)
    # Drawing from n rows, of which w win, takes (n + 1) / (w + 1) draws on average.
    scores = {"random": (len(table) - STARTING_ROWS + 1) / (among_the_best(strengths).sum() + 1)}
    for name, method in {"plain process": plain_process, "choose_trials": ours}.items():
        counts = pd.Series([trials_needed(method, mixes, strengths, seed) for seed in seeds])
        scores |= {name: counts.mean(), f"{name} ±": counts.sem()}
    return scores


def main(folder: str, first_seed: str = "0") -> None:
    if not (files := sorted(Path(folder).glob("*.csv"))):
        raise SystemExit(f"There is no CSV file in {folder}.")
    # Each table has seeds of its own, so that the tables' errors are independent.
    seeds = range(int(first_seed), int(first_seed) + STARTS * len(files))
    scores = pd.DataFrame(
        [score(file, seeds[number :: len(files)]) for number, file in enumerate(files)],
        index=[file.stem for file in files],
    )
    errors = np.sqrt((scores.filter(like="±") ** 2).sum()) / len(files)
    scores.loc["mean"] = errors.combine_first(scores.mean())
    print(f"Mean trials from {STARTS} starts, with standard errors\n{scores.round(2).to_string()}")
    print(f"The best of the twelve published methods: {PUBLISHED_BEST}")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        raise SystemExit(__doc__)
    with threadpool_limits(1):
        main(*sys.argv[1:])
